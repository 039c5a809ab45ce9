"""Serves a whole Kafka deployment from one process. It runs on release 0.1.0's source too."""

import sys
import threading
from pathlib import Path

from veriroute.cli.options import settings_for
from veriroute.gateway.server import serve as serve_gateway
from veriroute.runtime import wiring
from veriroute.runtime.home import Home
from veriroute.runtime.kafka.serve import serve

try:
    from veriroute.cli.opening import take_over
except ImportError:  # in release 0.1.0

    def take_over(home, data):
        home.save_settings()


data, folder = map(Path, sys.argv[1:])
with Home(folder, settings_for(data, None)) as home:
    take_over(home, data)
    names = [*wiring.PIPELINE, *getattr(wiring, "UPKEEP", ())]
    services = [wiring.build_service(name, home, data) for name in names]
    home.backend.declare()
    threading.Thread(target=serve_gateway, args=[home, threading.Event()], daemon=True).start()
    serve(services, home, lambda: None)
