"""`/metrics` and `/healthz`, which every service process serves."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from veriroute.errors import VerirouteError
from veriroute.settings import MetricsSettings


class _Unlogged(WSGIRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def url_of(host: str, port: int) -> str:
    """A link that works on this machine, even to a server that listens on every address."""
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def monitor(settings: MetricsSettings, healthy: Callable[[], bool]) -> Iterator[int]:
    """Serves for the length of the block, and gives the port."""
    metrics = make_wsgi_app()

    def app(environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"] == "/metrics":
            body: Iterable[bytes] = metrics(environ, respond)
            return body
        if environ["PATH_INFO"] != "/healthz":
            status = "404 Not Found"
        else:
            status = "200 OK" if healthy() else "503 Service Unavailable"
        respond(status, [("Content-Type", "text/plain")])
        return [f"{status}\n".encode()]

    try:
        server = make_server(settings.host, settings.port, app, ThreadingWSGIServer, _Unlogged)
    except OSError as error:
        raise VerirouteError(
            f"cannot serve metrics on {settings.host}:{settings.port}: {error.strerror}; "
            "set metrics.port (VERIROUTE_METRICS__PORT)"
        ) from error
    threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
    try:
        yield server.server_port
    finally:
        server.shutdown()
        server.server_close()
