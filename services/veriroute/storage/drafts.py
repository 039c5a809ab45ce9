"""Files for users, which appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from veriroute.errors import VerirouteError


def is_stream(path: Path) -> bool:
    """A pipe or a device. `/dev/stdout` is one even when the shell has pointed it at a file."""
    descriptor = path.absolute().parent.resolve().name == "fd" or path.parent == Path("/dev")
    return path.exists() and not path.is_dir() and (descriptor or not path.is_file())


@contextmanager
def whole_files() -> Iterator[Callable[[Path], BinaryIO]]:
    """Gives a way to open files in turn. They replace the old ones once all are written."""
    drafts: dict[Path, BinaryIO] = {}

    def create(path: Path) -> BinaryIO:
        if is_stream(path):
            return cleanup.enter_context(path.open("ab"))
        target = path.resolve()
        if target.is_dir() or not target.parent.is_dir():
            raise VerirouteError(f"{path}: name a file in a folder that exists")
        for earlier in drafts.values():
            _finish(earlier)
        draft = target.with_name(f".{uuid.uuid4().hex}.part")
        cleanup.callback(draft.unlink, missing_ok=True)
        drafts[target] = cleanup.enter_context(draft.open("xb"))
        if target.exists():
            shutil.copymode(target, draft)
        return drafts[target]

    with ExitStack() as cleanup:
        yield create
        for file in drafts.values():
            _finish(file)
        for target, file in reversed(drafts.items()):
            os.replace(file.name, target)


def _finish(file: BinaryIO) -> None:
    if not file.closed:
        file.flush()
        os.fsync(file.fileno())
        file.close()
