import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from veriroute.cli.options import DEFAULT_HOME, ConfigFile, HomeFolder, existing_home
from veriroute.messages.identity import attribute_name
from veriroute.resolver.tables import CASES

app = typer.Typer()


@app.command()
def export(
    everything: Annotated[
        bool, typer.Option("--all", help="Add the rejected: one row per candidate.")
    ] = False,
    form: Annotated[
        Literal["jsonl", "csv", "parquet", "shinra"], typer.Option("--format")
    ] = "jsonl",
    out: Annotated[Path | None, typer.Option(help="A file, instead of standard output.")] = None,
    min_confidence: Annotated[float, typer.Option(min=0, max=1)] = 0.0,
    category: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    attribute: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Write the accepted facts. It works while the services run."""
    from veriroute.queries.export import DocumentFacts, write_facts

    attributes = set(map(attribute_name, attribute or ()))
    with existing_home(home, config) as opened, ExitStack() as files:

        def documents() -> Iterator[DocumentFacts]:
            for _, case in opened.view.scan(CASES):
                tally = case.scored.tally
                if category and tally.category not in category:
                    continue
                facts = [
                    fact
                    for fact in case.facts()
                    if (everything or fact.accepted)
                    and fact.confidence >= min_confidence
                    and (not attributes or attribute_name(fact.attribute) in attributes)
                ]
                yield DocumentFacts(facts, tally.title, partial(opened.texts.read, tally.revision))

        stream = files.enter_context(out.open("wb")) if out else sys.stdout.buffer
        write_facts(documents(), form, stream)
