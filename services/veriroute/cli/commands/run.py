from collections import Counter, deque
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from veriroute.cli.opening import take_over
from veriroute.cli.options import (
    DEFAULT_HOME,
    ConfigFile,
    DataFolder,
    Encoding,
    HomeFolder,
    Moved,
    settings_for,
)
from veriroute.cli.output import printable
from veriroute.inputs.problems import grouped
from veriroute.runtime.dead_letters import read_letters
from veriroute.runtime.home import Home
from veriroute.telemetry.progress import stderr

if TYPE_CHECKING:
    from veriroute.runtime.embedded import Embedded

app = typer.Typer()

REJECTED_RECORDS = 3
_SHOWN = 10


@app.command()
def run(
    data: DataFolder,
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Exit when only people or the clock are left.")
    ] = False,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
    encoding: Encoding = None,
    moved: Moved = False,
) -> None:
    """Run every service in this process. Run again, it resumes.

    Exits with 3 if this run rejected records, and with 1 if an agent needs repair.
    """
    from veriroute.cli.running import drain, fit_if_untrained
    from veriroute.inputs.layout import sources_in
    from veriroute.inputs.rule_checks import require_known_names
    from veriroute.queries.status import dead_letter_count
    from veriroute.runtime.embedded import Embedded

    settings = settings_for(data, config, encoding)
    require_known_names(sources_in(data), settings)
    with Home(home, settings) as opened, opened.exclusive():
        embedded = Embedded(opened, data)
        take_over(opened, data, moved=moved)
        earlier = dead_letter_count(opened.view, opened.settings)
        fit_if_untrained(opened, data, more_to_come=not until_idle)
        if until_idle:
            drain(opened, embedded)
        else:
            _run_live(opened, embedded)
        _summarise(opened)
        if rejected := dead_letter_count(opened.view, opened.settings) - earlier:
            _show_rejected(opened, rejected)
        if _show_troubles(opened) and until_idle:
            raise typer.Exit(1)
        if rejected:
            raise typer.Exit(REJECTED_RECORDS)


def _run_live(home: Home, embedded: "Embedded") -> None:
    from prometheus_client import REGISTRY

    from veriroute.cli.running import stop_on_signal
    from veriroute.gateway.server import serve
    from veriroute.queries.collector import StatusCollector
    from veriroute.runtime.monitor import monitor, url_of

    stop = stop_on_signal()
    REGISTRY.register(StatusCollector(home))
    with monitor(home.settings.metrics, lambda: not stop.is_set()) as port:
        url = url_of(home.settings.metrics.host, port)
        stderr.print(f"Running until Ctrl-C. Metrics: {url}/metrics")
        embedded.run_until(stop, [partial(serve, home, stop)])


def _summarise(home: Home) -> None:
    from veriroute.core.profile.summary import conclusions
    from veriroute.inputs.verdict_checks import unmatched_warning
    from veriroute.queries.status import read_status
    from veriroute.resolver.tables import UNMATCHED

    status = read_status(home)
    stderr.print(
        f"{status.resolved:,} documents, {status.candidates:,} candidates, "
        f"{status.verdicts:,} verdicts, {status.accepted:,} facts accepted."
    )
    if not status.model.calibrated:
        stderr.print(
            f"Confidences are not calibrated: that takes about {status.model.labels_missing:,} "
            "more candidates in gold, or audits by a trusted agent."
        )
    if status.detached:
        stderr.print(f"{status.detached:,} decisions lost their place, and are asked again.")
    warnings = unmatched_warning(home.view.scan(UNMATCHED))
    for line in (*conclusions(status.profile), *warnings):
        stderr.print(printable(line))


def _show_troubles(home: Home) -> bool:
    """Reports the agents that do not answer, and tells whether any needs repair."""
    from veriroute.queries.status import read_status

    agents = read_status(home).agents
    troubles = {name: agent.trouble for name, agent in agents.items() if agent.trouble}
    for name, trouble in troubles.items():
        stderr.print(printable(f"agents.{name}: {trouble.cause} Its tasks were handed back."))
    return any(trouble.needs_repair for trouble in troubles.values())


def _show_rejected(home: Home, count: int) -> None:
    stderr.print(f"{count:,} records rejected; `veriroute dead-letters list` shows them all.")
    letters = [letter.content for letter in deque(read_letters(home.backend), maxlen=count)]
    causes = [letter for letter in letters if not letter.waits]
    # Rows that wait for a refused document are only its consequences.
    waiting = Counter(letter.doc_id for letter in letters if letter.waits)
    causes.sort(key=lambda letter: letter.doc_id not in waiting)
    refused = {letter.doc_id for letter in causes}
    causes += [letter for letter in letters if letter.waits and letter.doc_id not in refused]
    for cause in grouped(causes)[:_SHOWN]:
        stderr.print(printable(f"  {cause}"))
    if following := sum(waiting[doc_id] for doc_id in refused):
        stderr.print(f"  {following:,} more rows only wait for a document that was refused.")
