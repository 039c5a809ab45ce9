from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from veriroute.cli.commands.run import REJECTED_RECORDS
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
from veriroute.runtime.backend import FencedError
from veriroute.runtime.home import Home
from veriroute.telemetry.progress import stderr

app = typer.Typer()

_SECONDS_BETWEEN_LOOKS = 0.5


@app.command()
def ingest(
    data: DataFolder,
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on, with new files and appended lines.")
    ] = False,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
    encoding: Encoding = None,
    moved: Moved = False,
) -> None:
    """Send what is new in a data folder to the services. Exits with 3 if rows were refused.

    Offsets are checked later, by the ingest service: see `veriroute dead-letters list`.
    """
    from veriroute.cli.running import stop_on_signal
    from veriroute.inputs.layout import sources_in
    from veriroute.inputs.rule_checks import require_known_names
    from veriroute.runtime.dead_letters import OUTBOX, read_letters
    from veriroute.runtime.wiring import build_service
    from veriroute.runtime.worker import Worker, refusals_of

    stop = stop_on_signal()
    settings = settings_for(data, config, encoding)
    require_known_names(sources_in(data), settings)
    with Home(home, settings) as opened, ExitStack() as held:
        if opened.settings.runtime == "embedded":
            held.enter_context(opened.exclusive())

        def rejected() -> int:
            unread = sum(row.total for row in opened.view.each(refusals_of("reader"), "all"))
            return unread + sum(x.content.service == OUTBOX for x in read_letters(opened.backend))

        take_over(opened, data, moved=moved)
        earlier, reader = rejected(), Worker(build_service("reader", opened, data), opened.backend)
        with stderr.status("Reading"):
            while not stop.is_set():
                with suppress(FencedError):
                    if not reader.tick(draining=not watch):
                        if not watch:
                            break
                        stop.wait(_SECONDS_BETWEEN_LOOKS)
        if (count := rejected() - earlier) > 0:
            stderr.print(f"{count:,} records rejected; see `veriroute dead-letters list`.")
            raise typer.Exit(REJECTED_RECORDS)
