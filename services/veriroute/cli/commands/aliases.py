from typing import Annotated

import typer

from veriroute.cli.options import DEFAULT_HOME, AsJson, ConfigFile, HomeFolder, existing_home
from veriroute.cli.output import print_json, print_line, print_table
from veriroute.errors import VerirouteError
from veriroute.messages.answers import Alias

app = typer.Typer()

_COLUMNS = "id", "attribute", "preferred", "also spelled", "said by", "on document"


@app.command()
def aliases(
    undo: Annotated[str | None, typer.Option(metavar="ID", help="Take this alias back.")] = None,
    as_json: AsJson = False,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """List the spellings that people have called the same, or undo one."""
    from veriroute.queries.aliases import rulings_against, standing_aliases

    with existing_home(home, config) as opened:
        standing = standing_aliases(opened)
        if undo is not None:
            if not (rulings := rulings_against(opened, undo)):
                raise VerirouteError(
                    f"there is no alias {undo[:40]!r}; `veriroute aliases` lists them"
                )
            opened.backend.publish(rulings)
            print_line("Undoing it. The facts follow as soon as the services run.")
        elif as_json:
            print_json(standing)
        elif not standing:
            print_line("There are no aliases.")
        else:
            print_table(_COLUMNS, map(_row, standing))


def _row(alias: Alias) -> list[str]:
    spellings, author = " | ".join(alias.spellings), alias.person or alias.agent
    return [alias.id, alias.attribute, alias.preferred, spellings, author, alias.doc_id]
