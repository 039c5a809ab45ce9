from pathlib import Path
from typing import Annotated

import typer

from veriroute.cli.exchanging import Agent, Lease, lease_seconds, report_import
from veriroute.cli.options import DEFAULT_HOME, ConfigFile, HomeFolder, existing_home
from veriroute.cli.output import print_line
from veriroute.errors import VerirouteError
from veriroute.messages.limits import MAX_NAME_CHARACTERS
from veriroute.storage.drafts import whole_files
from veriroute.telemetry.progress import stderr

app = typer.Typer()
spreadsheet = typer.Typer(no_args_is_help=True, help="Have questions answered in a spreadsheet.")
app.add_typer(spreadsheet, name="spreadsheet")

_MOST_QUESTIONS = 10_000


@spreadsheet.command("export")
def export_questions(
    agent: Agent,
    count: Annotated[
        int, typer.Option(min=1, max=_MOST_QUESTIONS, help="The most questions in the file.")
    ] = 100,
    out: Annotated[Path, typer.Option(help="The workbook to write.")] = Path("questions.xlsx"),
    person: Annotated[
        str, typer.Option(help="Who will answer. Each person gets different questions.")
    ] = "spreadsheet",
    lease: Lease = "7d",
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Write the most valuable questions to a workbook, after those that the person still holds."""
    from veriroute.exchange.exchange import Exchange
    from veriroute.exchange.offline import make_offers, update_facts
    from veriroute.spreadsheet.originals import folder_beside, links_to
    from veriroute.spreadsheet.questions import write_questions

    seconds = lease_seconds(lease)
    if not (0 < len(person) <= MAX_NAME_CHARACTERS and person.isprintable()):
        raise VerirouteError(f"--person: give a name of 1 to {MAX_NAME_CHARACTERS} characters")
    if out.suffix.lower() != ".xlsx":
        raise VerirouteError(f"--out: name a file that ends in .xlsx, not {out}")
    if out.exists():
        raise VerirouteError(
            f"{out} exists, and may hold answers; remove it, or pass another --out"
        )
    with (
        existing_home(home, config) as opened,
        whole_files() as create,
        whole_files() as create_copy,
    ):
        # Opened first, so that a file that cannot be written costs no capacity.
        exchange, file = Exchange(opened, agent, person), create(out)
        update_facts(opened)
        tasks = exchange.renew(seconds)[:count]
        earlier = len(tasks)
        while missing := count - len(tasks):
            make_offers(opened, agent, exchange.out_of_reach() + missing)
            if not (new := exchange.claim(missing, seconds)):
                break
            tasks += new
        short = (
            f"{agent} has no more questions on offer. Its `capacity` or `max_open` is reached, "
            "or nothing else is worth asking."
        )
        if not tasks:
            raise VerirouteError(f"nothing was written: {short}")
        links = links_to((task.doc_id for task in tasks), opened, out, create_copy)
        write_questions(tasks, file, links)
    print_line(
        f"Wrote {len(tasks):,} questions to {out}. "
        f"{len(tasks) - earlier:,} are new, and {earlier:,} were held already."
    )
    if folder_beside(out).is_dir():
        print_line(f"Send the folder {folder_beside(out)} with it. It has the originals.")
    if len(tasks) < count:
        stderr.print(short)


@spreadsheet.command("import")
def import_answers(
    agent: Agent,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The workbook, filled in.")],
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Take a workbook's answers and corrections. Exits with 3 if some rows were refused."""
    from veriroute.exchange.exchange import Exchange
    from veriroute.exchange.offline import update_facts
    from veriroute.spreadsheet.answers import read_answers

    with existing_home(home, config) as opened:
        exchange, rows = Exchange(opened, agent), read_answers(file, agent)
        submitted = exchange.submit(rows.verdicts)
        update_facts(opened)
    report_import(file, submitted, f"{rows.unanswered:,} rows without an answer", rows.refusals)
