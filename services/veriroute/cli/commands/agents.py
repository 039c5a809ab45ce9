from typing import Annotated

import typer

from veriroute.cli.options import DEFAULT_HOME, ConfigFile, HomeFolder, existing_home
from veriroute.cli.output import print_line
from veriroute.errors import VerirouteError
from veriroute.messages.candidates import Retrain

app = typer.Typer()
agents = typer.Typer(no_args_is_help=True, help="Steer the agents.")
app.add_typer(agents, name="agents")


@agents.command()
def retry(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="An untrusted agent.")],
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Test an agent afresh, as after a repair. Its earlier verdicts keep the weight they had."""
    with existing_home(home, config) as opened:
        untrusted = sorted(opened.settings.agents.keys() - opened.settings.trusted)
        if agent not in untrusted:
            known = ", ".join(untrusted) or "none"
            raise VerirouteError(f"{agent} is not an untrusted agent (there are: {known})")
        opened.backend.publish([Retrain(afresh=[agent])])
    print_line(f"{agent} will be tested afresh: now if veriroute is running, else at the next run.")
