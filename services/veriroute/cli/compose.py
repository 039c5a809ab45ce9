"""What docker-compose.yml runs before all else: the servers' passwords, and the data folder."""

import os
import secrets
import sys
from pathlib import Path

from veriroute.cli.commands.init import init
from veriroute.errors import VerirouteError
from veriroute.inputs.layout import sources_in
from veriroute.settings.file import SETTINGS_FILE

assert sys.platform != "win32"  # this runs in the containers


def make_passwords(folder: Path) -> None:
    """Neither server stores its password with its data, so a lost one is just made anew."""
    for name in ("kafka", "redis"):
        if not (folder / name).exists():
            _share(folder / name, secrets.token_hex(24))
    _share(folder / "redis.conf", f"requirepass {(folder / 'redis').read_text()}\n")


def _share(file: Path, content: str) -> None:
    """Writes a file whole or not at all, readable by the group that the servers run in."""
    draft = file.with_name(".draft")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o640), "w") as opened:
        opened.write(content)
        opened.flush()
        os.fsync(opened.fileno())
    draft.replace(file)


def require_readable(data: Path, name: str) -> None:
    """Checks the folder once, or each service would fail over and over, naming only `/data`."""
    if not data.is_dir():
        raise VerirouteError(f"DATA={name} is not a folder")
    try:
        if not any(data.iterdir()):  # Docker Desktop may make a folder that is missing
            raise VerirouteError(f"DATA={name} is empty; `veriroute init {name}` starts a folder")
        for file in (*data.glob(SETTINGS_FILE), *(source.path for source in sources_in(data))):
            file.open("rb").close()
    except PermissionError as error:
        raise VerirouteError(
            f"the services run as user {os.geteuid()}, who may not read "
            f"{Path(name) / Path(error.filename).relative_to(data)}. "
            f"To allow it: setfacl -R -m u:{os.geteuid()}:rX,d:u:{os.geteuid()}:rX {name}"
        ) from error


def prepare(passwords: Path, data: Path, name: str) -> None:
    """`name` is the user's DATA. Without one, `data` is the demo's volume."""
    make_passwords(passwords)
    if name:
        require_readable(data, name)
    elif not any(data.iterdir()):
        init(data, sample=True)


if __name__ == "__main__":
    try:
        prepare(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
    except VerirouteError as error:
        sys.exit(f"error: {error}")
