import sys
from datetime import UTC, datetime
from typing import Annotated

import msgspec
import typer

from veriroute.cli.commands.run import REJECTED_RECORDS
from veriroute.cli.options import DEFAULT_HOME, ConfigFile, HomeFolder, existing_home
from veriroute.cli.output import print_line, printable
from veriroute.errors import VerirouteError
from veriroute.runtime.dead_letters import Letter, read_letters
from veriroute.telemetry.progress import stderr

app = typer.Typer()
dead_letters = typer.Typer(no_args_is_help=True, help="List and replay what was refused.")
app.add_typer(dead_letters, name="dead-letters")

Service = Annotated[str | None, typer.Option(help="Only what this service refused.")]


@dead_letters.command("list")
def list_letters(
    service: Service = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON Lines, with each payload in base64.")
    ] = False,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Every refused record and message, oldest first, with its place and its cause."""
    with existing_home(home, config) as opened:
        for letter in read_letters(opened.backend):
            if service not in (None, letter.content.service):
                continue
            if as_json:
                row = {"id": letter.id} | msgspec.structs.asdict(letter.content)
                sys.stdout.buffer.write(msgspec.json.encode(row) + b"\n")
            else:
                print_line(_describe(letter))


@dead_letters.command("replay")
def replay_letters(
    ids: Annotated[list[int] | None, typer.Argument(metavar="[ID]...", help="From `list`.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every letter that holds a message.")
    ] = False,
    service: Service = None,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Publish refused messages again, once their cause is fixed. Exits with 3 if some cannot be."""
    from veriroute.runtime.replay import replay

    wanted = set(ids or ())
    if bool(wanted) == everything:
        raise VerirouteError("name the letters' ids from `dead-letters list`, or pass --all")
    with existing_home(home, config) as opened:
        letters = [
            letter
            for letter in read_letters(opened.backend)
            if service in (None, letter.content.service)
            and (letter.content.payload is not None if everything else letter.id in wanted)
        ]
        if unknown := wanted - {letter.id for letter in letters}:
            raise VerirouteError(f"there is no dead letter {min(unknown)}; nothing was replayed")
        sent, left = replay(opened.backend, letters)
    for number, reason in left.items():
        stderr.print(printable(f"{number} was not replayed: {reason}"))
    print_line(f"Published {sent:,} messages again.")
    if left:
        raise typer.Exit(REJECTED_RECORDS)


def _describe(letter: Letter) -> str:
    content = letter.content
    unit = "line" if content.payload is None else "offset"
    place = content.source + ("" if content.line is None else f", {unit} {content.line}")
    at = datetime.fromtimestamp(content.at, UTC)
    return f"{letter.id}  {at:%Y-%m-%dT%H:%M:%SZ}  {content.service}  {place}: {content.cause}"
