import time
from pathlib import Path
from typing import Annotated

import typer

from veriroute.cli.opening import take_over
from veriroute.cli.options import DEFAULT_HOME, ConfigFile, HomeFolder, settings_for
from veriroute.errors import VerirouteError
from veriroute.runtime.home import Home

app = typer.Typer()

_SECONDS_UNTIL_UNHEALTHY = 30


@app.command()
def serve(
    service: Annotated[
        str,
        typer.Argument(
            help="reader, ingest, ensemble, scorer, resolver, assigner, trainer, gateway, "
            "agents (all the built-in ones) or agent.NAME."
        ),
    ],
    data: Annotated[
        Path | None,
        typer.Option(
            envvar="VERIROUTE_DATA", help="The data folder, for its settings and the reader."
        ),
    ] = None,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Run one service on Kafka and Redis, with /metrics and /healthz."""
    settings = settings_for(data, config)
    if settings.runtime != "kafka":
        raise VerirouteError('`serve` needs runtime = "kafka"; embedded, use `veriroute run`')
    with Home(home, settings) as opened:
        take_over(opened, data if service == "reader" else None)
        if service == "gateway":
            _serve_gateway(opened)
        else:
            _serve_workers(service, opened, data)


def _serve_gateway(home: Home) -> None:
    from veriroute.cli.running import stop_on_signal
    from veriroute.gateway.server import serve
    from veriroute.runtime.monitor import monitor

    def stores_answer() -> bool:
        try:
            home.backend.lag("ingest", ["records"])
        except VerirouteError:
            return False
        return True

    stop = stop_on_signal()
    with monitor(home.settings.metrics, stores_answer):
        serve(home, stop)


def _serve_workers(name: str, home: Home, data: Path | None) -> None:
    from prometheus_client import REGISTRY

    from veriroute.runtime.kafka.serve import serve
    from veriroute.runtime.monitor import monitor
    from veriroute.runtime.wiring import UPKEEP, build_service, builtin_agents

    names = builtin_agents(home.settings) if name == "agents" else [name]
    names += UPKEEP if name == "assigner" else ()
    services = [build_service(one, home, data) for one in names]
    if name == "assigner":  # there is one of it, so the deployment's gauges appear once
        from veriroute.queries.collector import StatusCollector

        REGISTRY.register(StatusCollector(home))
    healthy_until = 0.0

    def beat() -> None:
        nonlocal healthy_until
        healthy_until = time.monotonic() + _SECONDS_UNTIL_UNHEALTHY

    with monitor(home.settings.metrics, lambda: time.monotonic() < healthy_until):
        serve(services, home, beat)
