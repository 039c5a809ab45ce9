from pathlib import Path
from typing import Annotated

import msgspec
import typer
from pydantic import TypeAdapter, ValidationError

from veriroute.cli.commands.run import REJECTED_RECORDS
from veriroute.cli.options import DEFAULT_HOME, ConfigFile, HomeFolder, existing_home
from veriroute.cli.output import print_line, printable
from veriroute.errors import VerirouteError
from veriroute.messages.tasks import MAX_LEASE_SECONDS
from veriroute.settings.base import Duration
from veriroute.telemetry.progress import stderr

app = typer.Typer()
label_studio = typer.Typer(no_args_is_help=True, help="Exchange tasks with Label Studio, by files.")
app.add_typer(label_studio, name="label-studio")

Agent = Annotated[str, typer.Argument(metavar="AGENT", help="An external agent in the settings.")]


@label_studio.command("export")
def export_tasks(
    agent: Agent,
    out: Annotated[Path, typer.Option(help="Where to write tasks.json and config.xml.")] = Path(
        "label-studio"
    ),
    count: Annotated[
        int | None, typer.Option(min=0, help="The most tasks to claim. By default, all on offer.")
    ] = None,
    lease: Annotated[str, typer.Option(help="How long the tasks are held.")] = "7d",
    only_new: Annotated[
        bool, typer.Option("--only-new", help="Leave out the tasks of earlier exports.")
    ] = False,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Claim an agent's tasks, and write them and a labelling config for Label Studio."""
    from veriroute.labelstudio.exchange import Exchange
    from veriroute.labelstudio.tasks import import_item, labelling_config

    seconds = _lease_seconds(lease)
    with existing_home(home, config) as opened:
        exchange = Exchange(opened, agent)
        # Written first, so that a folder that cannot be written costs no capacity.
        out.mkdir(parents=True, exist_ok=True)
        (out / "config.xml").write_bytes(labelling_config())
        new, earlier = exchange.claim(count, seconds)
    tasks = new if only_new else earlier + new
    items = msgspec.json.encode(list(map(import_item, tasks)))
    (out / "tasks.json").write_bytes(msgspec.json.format(items) + b"\n")
    print_line(
        f"Wrote {len(tasks):,} tasks to {out / 'tasks.json'}, for {out / 'config.xml'}. "
        f"{len(new):,} are new, and {len(earlier):,} were held already."
    )
    if not new and count != 0:
        stderr.print("Nothing is on offer. The assigner makes offers while capacity is left.")


@label_studio.command("import")
def import_verdicts(
    agent: Agent,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Label Studio's JSON export.")],
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Take an export's annotations as verdicts. Exits with 3 if some were refused."""
    from veriroute.labelstudio.annotations import read_export
    from veriroute.labelstudio.exchange import Exchange

    with existing_home(home, config) as opened:
        exchange, export = Exchange(opened, agent), read_export(file, agent)
        submitted = exchange.submit(export.verdicts)
    refusals = export.refusals + submitted.refusals
    for refusal in refusals:
        stderr.print(printable(f"{file}, {refusal}"))
    print_line(
        f"{submitted.new:,} new or revised verdicts, {submitted.unchanged:,} unchanged, "
        f"{export.unanswered:,} tasks without an annotation, {len(refusals):,} refused."
    )
    if refusals:
        raise typer.Exit(REJECTED_RECORDS)


def _lease_seconds(lease: str) -> float:
    try:
        seconds: float = TypeAdapter(Duration).validate_python(lease)
    except ValidationError:
        seconds = 0.0
    if not 0 < seconds <= MAX_LEASE_SECONDS:
        raise VerirouteError(
            f"--lease: write a duration such as 12h or 7d, of at most {MAX_LEASE_SECONDS // 86400}d"
        )
    return seconds
