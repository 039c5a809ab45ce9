"""What the commands that exchange tasks by files share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from veriroute.cli.commands.run import REJECTED_RECORDS
from veriroute.cli.output import print_line, printable
from veriroute.errors import VerirouteError
from veriroute.messages.tasks import MAX_LEASE_SECONDS
from veriroute.settings.base import Duration
from veriroute.telemetry.progress import stderr

if TYPE_CHECKING:
    from veriroute.exchange.exchange import Submitted

Agent = Annotated[str, typer.Argument(metavar="AGENT", help="An external agent in the settings.")]
Lease = Annotated[str, typer.Option(help="How long the tasks are held.")]


def lease_seconds(lease: str) -> float:
    try:
        seconds: float = TypeAdapter(Duration).validate_python(lease)
    except ValidationError:
        seconds = 0.0
    if not 0 < seconds <= MAX_LEASE_SECONDS:
        raise VerirouteError(
            f"--lease: write a duration such as 12h or 7d, of at most {MAX_LEASE_SECONDS // 86400}d"
        )
    return seconds


def report_import(file: Path, submitted: "Submitted", blank: str, unread: Sequence[str]) -> None:
    refusals = [*unread, *submitted.refusals]
    for refusal in refusals:
        stderr.print(printable(f"{file}, {refusal}"))
    if submitted.outdated:
        stderr.print(f"{submitted.outdated:,} answers are left as a later file gave them.")
    print_line(
        f"{submitted.new:,} new or revised verdicts, "
        f"{submitted.unchanged + submitted.outdated:,} unchanged, "
        f"{blank}, {len(refusals):,} refused."
    )
    if refusals:
        raise typer.Exit(REJECTED_RECORDS)
