from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from veriroute.cli.options import DEFAULT_HOME, ConfigFile, HomeFolder, existing_home
from veriroute.cli.output import print_line, print_table
from veriroute.errors import VerirouteError
from veriroute.gateway.tokens import Role, Tokens
from veriroute.inputs.fields import BadRowError, as_name
from veriroute.runtime.home import Home
from veriroute.settings import Settings
from veriroute.settings.file import load_settings
from veriroute.telemetry.progress import stderr

app = typer.Typer()
token = typer.Typer(no_args_is_help=True, help="Create, list and revoke the gateway's tokens.")
app.add_typer(token, name="token")


@token.command()
def create(
    agent: Annotated[str | None, typer.Option(help="To do this agent's tasks.")] = None,
    ingest: Annotated[
        bool, typer.Option("--ingest", help="To post documents, reports and gold.")
    ] = False,
    operator: Annotated[
        bool, typer.Option("--operator", help="To read status and facts, and to overrule.")
    ] = False,
    person: Annotated[
        str | None, typer.Option(help="Record its verdicts under this name, and no other.")
    ] = None,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Print a new token. It works at once, and cannot be shown again."""
    chosen: dict[Role, bool] = {"agent": agent is not None, "ingest": ingest, "operator": operator}
    roles = [role for role, given in chosen.items() if given]
    if len(roles) != 1:
        raise VerirouteError("give one of --agent NAME, --ingest and --operator")
    try:
        person = None if person is None else as_name("--person", person)
    except BadRowError as error:
        raise VerirouteError(str(error)) from None
    with open_home(home, config) as opened:
        if agent is not None:
            require_external(agent, opened.settings)
        print_line(Tokens(opened.blobs).create(roles[0], agent, person))
    stderr.print("Keep it safe: only its hash is stored.")


@token.command("list")
def list_tokens(home: HomeFolder = DEFAULT_HOME, config: ConfigFile = None) -> None:
    """Show the tokens that work. A token begins with `vr_` and its id."""
    with open_home(home, config) as opened:
        rows = [
            [t.id, t.role, t.agent, t.person, f"{datetime.fromtimestamp(t.created_at, UTC):%F %R}"]
            for t in Tokens(opened.blobs).all()
        ]
    print_table(["id", "role", "agent", "person", "created (UTC)"], rows)


@token.command()
def revoke(
    token_id: Annotated[str, typer.Argument(metavar="ID", help="From `veriroute token list`.")],
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Refuse a token from its next request on."""
    with open_home(home, config) as opened:
        Tokens(opened.blobs).revoke(token_id)


def open_home(home: Path, config: Path | None) -> Home:
    """With a settings file, tokens can be made before the first run."""
    return Home(home, load_settings(config)) if config else existing_home(home, None)


def require_external(agent: str, settings: Settings) -> None:
    external = [name for name, one in settings.agents.items() if one.kind == "external"]
    if agent not in external:
        raise VerirouteError(
            f"there is no external agent {agent} (the settings have: "
            f"{', '.join(external) or 'none'}); add [agents.{agent}] and restart"
        )
