from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from veriroute.cli.commands.token import open_home, require_external
from veriroute.cli.options import DEFAULT_HOME, ConfigFile, HomeFolder
from veriroute.cli.output import print_line, print_table
from veriroute.errors import VerirouteError
from veriroute.messages.documents import ReadyDocument
from veriroute.messages.facts import Facts
from veriroute.messages.records import RECORDS
from veriroute.messages.tasks import Grant, Offer, Verdict
from veriroute.settings import Settings
from veriroute.telemetry.progress import stderr

if TYPE_CHECKING:
    from veriroute.runtime.kafka.credentials import Credentials

app = typer.Typer()
credential = typer.Typer(no_args_is_help=True, help="Create, list and revoke logins to Kafka.")
app.add_typer(credential, name="credential")


@credential.command()
def create(
    agent: Annotated[str | None, typer.Option(help="To do this agent's tasks.")] = None,
    ingest: Annotated[bool, typer.Option("--ingest", help="To write to `records`.")] = False,
    facts: Annotated[bool, typer.Option("--facts", help="To read `facts` and `ready`.")] = False,
    group: Annotated[
        str | None, typer.Option(help="Its consumer group. Unset, that is its user's name.")
    ] = None,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Print a new login as variables. It works at once, and cannot be shown again."""
    from veriroute.runtime.kafka.credentials import MECHANISM

    if (agent is not None) + ingest + facts != 1:
        raise VerirouteError("give one of --agent NAME, --ingest and --facts")
    if ingest and group:
        raise VerirouteError("--ingest reads nothing, so it takes no --group")
    settings = _settings(home, config)
    if agent is not None:
        require_external(agent, settings)
        holder = agent
        reads, writes = [Offer.topic_of(agent), Grant.topic_of(agent)], [Verdict.topic_of(agent)]
    elif ingest:
        holder, reads, writes = "ingest", [], [RECORDS]
    else:
        holder, reads, writes = "facts", [Facts.TOPIC, ReadyDocument.TOPIC], []
    with _credentials(settings) as credentials:
        user, password = credentials.create(holder, reads, writes, group)
    encrypted = settings.kafka.security_protocol.endswith("SSL")
    print_line(f"VERIROUTE_KAFKA__SECURITY_PROTOCOL=SASL_{'SSL' if encrypted else 'PLAINTEXT'}")
    print_line(f"VERIROUTE_KAFKA__SASL_MECHANISM={MECHANISM}")
    print_line(f"VERIROUTE_KAFKA__USERNAME={user}")
    print_line(f"VERIROUTE_KAFKA__PASSWORD={password}")
    stderr.print("Keep it safe: only its hash is stored.")


@credential.command("list")
def list_credentials(home: HomeFolder = DEFAULT_HOME, config: ConfigFile = None) -> None:
    """Show the logins that work, and what each reaches."""
    with _credentials(_settings(home, config)) as credentials:
        print_table(
            ["user", "reads", "writes", "group"],
            ([user, *map(", ".join, access)] for user, *access in credentials.all()),
        )


@credential.command()
def revoke(
    user: Annotated[str, typer.Argument(help="From `veriroute credential list`.")],
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Refuse a login from now on, on its open connections too."""
    with _credentials(_settings(home, config)) as credentials:
        credentials.revoke(user)


def _settings(home: Path, config: Path | None) -> Settings:
    with open_home(home, config) as opened:
        if opened.settings.runtime != "kafka":
            raise VerirouteError('credentials are for runtime = "kafka"; use `veriroute token`')
        return opened.settings


@contextmanager
def _credentials(settings: Settings) -> Iterator["Credentials"]:
    from veriroute.runtime.kafka.cluster import Cluster
    from veriroute.runtime.kafka.credentials import Credentials

    with closing(Cluster(settings.kafka)) as cluster:
        yield Credentials(cluster, settings.kafka)
