"""Serves a whole deployment from one process. It runs on the earlier releases' source too.

Once the home has a file named `behind`, ingest and the resolver leave their messages unread.
"""

import sys
import threading
import time
from pathlib import Path

from veriroute.cli.options import settings_for
from veriroute.gateway.server import serve as serve_gateway
from veriroute.runtime import wiring
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home
from veriroute.runtime.worker import Worker

try:
    from veriroute.cli.opening import take_over
except ImportError:  # in release 0.1.0

    def take_over(home, data):
        home.save_settings()


def consume_unless_behind(worker, batch, consume=Worker.consume):
    if worker.service.name in ("ingest", "resolver") and (folder / "behind").exists():
        # Kafka's worker acknowledges a batch on return, and an embedded one shares its thread.
        time.sleep(0.05 if embedded else 3600)
    else:
        consume(worker, batch)


Worker.consume = consume_unless_behind
data, folder = map(Path, sys.argv[1:])
with Home(folder, settings_for(data, None)) as home:
    embedded = home.settings.runtime == "embedded"
    take_over(home, data)
    stop = threading.Event()
    gateway = threading.Thread(target=serve_gateway, args=[home, stop], daemon=True)
    if embedded:
        services = Embedded(home, data)
        gateway.start()
        with home.exclusive():
            services.run_until(stop)
    else:
        from veriroute.runtime.kafka.serve import serve

        names = [*wiring.PIPELINE, *getattr(wiring, "UPKEEP", ())]
        services = [wiring.build_service(name, home, data) for name in names]
        home.backend.declare()
        gateway.start()
        serve(services, home, lambda: None)
