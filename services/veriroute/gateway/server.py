"""Serves the gateway until it is told to stop."""

import asyncio
import socket
import threading
from collections.abc import Callable

import structlog
import uvicorn
from anyio import to_thread

from veriroute.errors import VerirouteError
from veriroute.gateway.app import build_app
from veriroute.gateway.claims import Claims
from veriroute.runtime.home import Home
from veriroute.runtime.index import FactIndex
from veriroute.runtime.monitor import url_of
from veriroute.settings.gateway import GatewaySettings
from veriroute.telemetry.progress import stderr

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_THREADS = 200  # a claim keeps one while it waits for the assigner
_WATCH_SECONDS = 0.1
_FOLLOW_SECONDS = 0.5
_RETRY_SECONDS = 10
_SECONDS_TO_STOP = 2

log = structlog.get_logger()


def _announce(url: str) -> None:
    stderr.print(f"Review: {url}/review  Overview: {url}/overview  API: {url}/openapi.json")
    stderr.print("Each needs a token from `veriroute token create`.")


def serve(home: Home, stop: threading.Event, listening: Callable[[str], None] = _announce) -> None:
    """Blocks, in any thread. `listening` is given the gateway's URL."""
    # The backend and the index are opened here, before requests race to do so.
    index, claims = home.index, Claims(home)
    config = uvicorn.Config(
        build_app(home, claims),
        log_config=None,
        log_level="error",
        access_log=False,  # a search's URL holds document text
        server_header=False,
        headers=list(_HEADERS.items()),
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_SECONDS_TO_STOP,
    )
    with _listen(home.settings.gateway) as listener:
        threading.Thread(target=_follow, args=[index, stop], daemon=True).start()
        listening(url_of(*listener.getsockname()[:2]))
        asyncio.run(_run(uvicorn.Server(config), listener, claims, stop))


def _follow(index: FactIndex, stop: threading.Event) -> None:
    """Keeps the index current, so that a search seldom waits for it."""
    while not stop.wait(_FOLLOW_SECONDS):
        try:
            with index.current():
                pass
        except VerirouteError as error:
            if not stop.is_set():
                log.warning("the index is behind", cause=str(error))
            stop.wait(_RETRY_SECONDS)


def _listen(settings: GatewaySettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise VerirouteError(
            f"cannot serve the gateway on {settings.host}:{settings.port}: {error.strerror}; "
            "set gateway.port (VERIROUTE_GATEWAY__PORT) or gateway.host"
        ) from error
    # Connections inherit it. Without it, a reply's body waits for the headers' acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _run(
    server: uvicorn.Server, listener: socket.socket, claims: Claims, stop: threading.Event
) -> None:
    to_thread.current_default_thread_limiter().total_tokens = _THREADS
    serving = asyncio.create_task(server.serve([listener]))
    while not (serving.done() or await asyncio.to_thread(stop.wait, _WATCH_SECONDS)):
        try:
            await asyncio.to_thread(claims.release_orphans)
        except VerirouteError as error:
            log.warning("the tasks of a claim that timed out are still held", cause=str(error))
            await asyncio.sleep(1)
    server.should_exit = True
    await serving
