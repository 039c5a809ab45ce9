from pathlib import Path
from typing import Annotated

import msgspec
import typer

from veriroute.cli.exchanging import Agent, Lease, lease_seconds, report_import
from veriroute.cli.options import DEFAULT_HOME, ConfigFile, HomeFolder, existing_home
from veriroute.cli.output import print_line
from veriroute.errors import VerirouteError
from veriroute.telemetry.progress import stderr

app = typer.Typer()
label_studio = typer.Typer(no_args_is_help=True, help="Exchange tasks with Label Studio, by files.")
app.add_typer(label_studio, name="label-studio")


@label_studio.command("export")
def export_tasks(
    agent: Agent,
    out: Annotated[Path, typer.Option(help="Where to write tasks.json and config.xml.")] = Path(
        "label-studio"
    ),
    count: Annotated[
        int | None, typer.Option(min=0, help="The most tasks to claim. By default, all on offer.")
    ] = None,
    lease: Lease = "7d",
    only_new: Annotated[
        bool, typer.Option("--only-new", help="Leave out the tasks of earlier exports.")
    ] = False,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Claim an agent's tasks, and write them and a labelling config for Label Studio."""
    from veriroute.exchange.exchange import Exchange
    from veriroute.labelstudio.tasks import HOLDER, import_item, labelling_config

    seconds = lease_seconds(lease)
    with existing_home(home, config) as opened:
        exchange = Exchange(opened, agent, HOLDER)
        # Written first, so that a folder that cannot be written costs no capacity.
        out.mkdir(parents=True, exist_ok=True)
        (out / "config.xml").write_bytes(labelling_config(opened.settings.agents[agent].asks))
        earlier, new = exchange.renew(seconds), exchange.claim(count, seconds)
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
    complete: Annotated[
        bool,
        typer.Option(
            "--complete", help="FILE has every annotation: withdraw the verdicts of others."
        ),
    ] = False,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Take an export's annotations as verdicts. Exits with 3 if some were refused."""
    from veriroute.exchange.exchange import Exchange
    from veriroute.labelstudio.annotations import read_export
    from veriroute.labelstudio.tasks import HOLDER

    with existing_home(home, config) as opened:
        exchange, export = Exchange(opened, agent, HOLDER), read_export(file, agent)
        own = exchange.ever_held()
        standing = [t.verdict for t in own if t.verdict and t.verdict.verdict is not None]
        if complete and export.named and export.named.isdisjoint(t.id for t in own):
            raise VerirouteError(f"{file} has no task of {agent}, so it is not their whole project")
        withdrawals = export.withdrawals(standing, complete=complete)
        submitted = exchange.submit({f"task {v.task}": v for v in export.verdicts + withdrawals})
    if withdrawals:
        stderr.print(f"{len(withdrawals):,} verdicts were withdrawn with their annotations.")
    if not complete and (absent := export.absent(standing)):
        stderr.print(
            f"{len(absent):,} earlier verdicts are not in this file, and still count. "
            "If their annotations were deleted, import the whole project with --complete."
        )
    blank = f"{export.unanswered:,} tasks without an annotation"
    report_import(file, submitted, blank, export.refusals)
