from typing import TYPE_CHECKING, Annotated

import typer

from veriroute.cli.options import DEFAULT_HOME, AsJson, ConfigFile, HomeFolder, existing_home
from veriroute.cli.output import print_json, print_line, print_table
from veriroute.errors import VerirouteError
from veriroute.messages.facts import Fact
from veriroute.resolver.tables import CASES

if TYPE_CHECKING:
    from veriroute.queries.explain import Explanation

app = typer.Typer()

_ANSWERS = {True: "yes", False: "no", None: "abstain"}


@app.command("explain")
def explain_fact(
    fact_id: Annotated[str, typer.Argument(metavar="ID", help="A fact's id, from `export`.")],
    doc: Annotated[str | None, typer.Option(help="Its document, which saves a search.")] = None,
    as_json: AsJson = False,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Show a fact's votes, why each agent was asked, and how each verdict moved it."""
    from veriroute.queries.explain import explain

    with existing_home(home, config) as opened:
        view = opened.view
        cases = view.each(CASES, doc) if doc else (case for _, case in view.scan(CASES))
        found = next(filter(None, (explain(opened, case, fact_id) for case in cases)), None)
    if found is None:
        raise VerirouteError(f"no fact has the id {fact_id}; `veriroute export --all` lists them")
    if as_json:
        print_json(found)
    else:
        _show(found)


def _name(fact: Fact) -> str:
    span = "" if fact.start is None else f" at {fact.start}–{fact.end}"
    owner = f' of "{fact.subject}"' if fact.subject else ""
    return f'{fact.attribute}{owner} = "{fact.value}"{span}'


def _show(explanation: "Explanation") -> None:
    fact = explanation.fact
    print_line(f"{_name(fact)} in document {fact.doc_id}")
    if explanation.cells:
        cells = (f'{name} = "{value}"' for name, value in explanation.cells.items())
        print_line(f"In the item with {', '.join(cells)}")
    if explanation.spellings:
        print_line("Also written " + ", ".join(f'"{one}"' for one in explanation.spellings))
    if fact.normalized != fact.value:
        print_line(f'Read as the {explanation.type} "{fact.normalized}"')
    print_line(
        f"{'Accepted' if fact.accepted else 'Rejected'} {explanation.grounds}, with confidence "
        f"{fact.confidence:.3f}{'' if fact.calibrated else ' (not calibrated)'}. "
        f"The threshold is {explanation.threshold:.3f}."
    )
    rows = [
        [vote.system, _ANSWERS[vote.voted], None if vote.weight is None else f"{vote.weight:.3f}"]
        for vote in explanation.votes
    ]
    print_table(["system", "voted", "weight"], rows)
    for rival in explanation.rivals:
        voters = ", ".join(rival.systems) or "no system"
        print_line(f'Rival "{rival.value}", from {voters}, has {rival.confidence:.3f}.')
    if explanation.prior is not None:
        print_line(f"Model {fact.model} ({explanation.method}) gave {explanation.prior:.3f}.")
    for step in explanation.steps:
        who = f"{step.agent} ({step.person})" if step.person else step.agent
        score = "" if step.score is None else f", score {step.score:g}"
        print_line(
            f"{who} said {_ANSWERS[step.verdict]}{score}: {step.before:.3f} → {step.after:.3f}"
        )
        print_line(f"  Why: {step.reason}")
    if explanation.related:
        print_line(f"Verdicts on related candidates took it to {fact.confidence:.3f}:")
    for other in explanation.related:
        said = ", ".join(f"{v.agent} {_ANSWERS[v.verdict]}" for v in other.verdicts)
        print_line(f"  {_name(other)}: {said}")
