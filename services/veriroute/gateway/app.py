"""The gateway as an ASGI application: the API, the pages, and how errors become replies."""

from importlib.metadata import version
from pathlib import Path

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader
from msgspec import Struct

from veriroute.errors import BadAnswerError, TooLargeError, VerirouteError
from veriroute.gateway import (
    aliases,
    export,
    facts,
    forms,
    originals,
    quality,
    records,
    rulings,
    tasks,
)
from veriroute.gateway.access import Anyone
from veriroute.gateway.claims import Claims
from veriroute.gateway.routes import Problem, Routes, reply, schemas_of
from veriroute.gateway.tokens import Role
from veriroute.inputs.fields import BadRowError
from veriroute.runtime.home import Home

_PAGES = Path(__file__).with_name("pages")
_TEMPLATES = Environment(loader=PackageLoader("veriroute.gateway"), autoescape=True)

log = structlog.get_logger()
routes = Routes("tokens")


class Identity(Struct):
    role: Role
    agent: str | None
    person: str | None


@routes.add("GET", "/me")
def identify(caller: Anyone) -> Identity:
    """What the token is for."""
    return Identity(caller.token.role, caller.token.agent, caller.token.person)


def build_app(home: Home, claims: Claims) -> FastAPI:
    app = described_app()
    app.state.home, app.state.claims = home, claims
    return app


def described_app() -> FastAPI:
    """Its routes and their OpenAPI document, with no home behind them."""
    # FastAPI's own documentation pages load their scripts from another host.
    app = FastAPI(
        title="veriroute",
        version=version("veriroute"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={
            BadAnswerError: _bad_value,
            BadRowError: _bad_value,
            RequestValidationError: _bad_parameter,
            TooLargeError: _too_large,
            VerirouteError: _unavailable,
        },
    )
    modules = (records, tasks, forms, facts, rulings, aliases, quality, export)
    groups = (routes, *(module.routes for module in modules), *originals.groups)
    for group in groups:
        app.include_router(group.router)
    app.add_route("/", lambda _: RedirectResponse("review"))
    app.add_route("/review", lambda _: _page("review"))
    app.add_route("/overview", lambda _: _page("overview"))
    app.mount("/pages", StaticFiles(directory=_PAGES))
    document = app.openapi()
    document["components"]["schemas"] = schemas_of(groups)
    return app


def _page(name: str) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(f"{name}.html").render(name=name))


async def _bad_value(request: Request, error: Exception) -> Response:
    return reply(Problem(str(error)), 422)


async def _bad_parameter(request: Request, error: RequestValidationError) -> Response:
    causes = (f"`{problem['loc'][-1]}`: {problem['msg']}" for problem in error.errors())
    return reply(Problem("; ".join(causes)), 422)


async def _too_large(request: Request, error: TooLargeError) -> Response:
    return reply(Problem(str(error)), 413)


async def _unavailable(request: Request, error: VerirouteError) -> Response:
    # The cause names files and hosts, which are for the operator alone.
    log.error("a request failed", cause=str(error))
    return reply(Problem("a store cannot be used now; the log has the cause"), 503)
