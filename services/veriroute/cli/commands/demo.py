import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Set
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from veriroute.cli.commands.init import make_folder
from veriroute.cli.intervals import estimate_lines
from veriroute.cli.options import settings_for
from veriroute.cli.output import percent, print_line, print_table
from veriroute.errors import VerirouteError
from veriroute.messages.facts import Fact
from veriroute.resolver.tables import CASES, current_estimate
from veriroute.runtime.home import Home
from veriroute.sample.lakes import TRUTH_FILE
from veriroute.settings import Settings
from veriroute.settings.ensemble import EnsembleSettings
from veriroute.settings.scorer import ScorerSettings
from veriroute.telemetry.progress import stderr

app = typer.Typer()

_Value = tuple[str, str, int | None, int | None]


@app.command()
def demo(
    keep: Annotated[
        Path | None, typer.Option(help="A new folder in which to keep the data and the home.")
    ] = None,
) -> None:
    """Run the whole pipeline on a synthetic sample, and print what each step gained."""
    if keep and any(keep.glob("*")):
        raise VerirouteError(f"{keep} is not empty; name another folder")
    with tempfile.TemporaryDirectory(prefix="veriroute-demo-") as scratch:
        data, home = (keep or Path(scratch)) / "data", (keep or Path(scratch)) / "home"
        make_folder(data, sample=True)
        settings, no_text = settings_for(data, None), {"scorer": ScorerSettings(encoder="none")}
        if find_spec("torch") is None:
            stderr.print('Running without the encoder, which needs `pip install ".[train]"`.')
            settings = settings.model_copy(update=no_text)
        alone = settings.model_copy(update={"agents": {}})
        paper = alone.model_copy(update={**no_text, "ensemble": EnsembleSettings(method="ga")})
        stages = {
            "GA-weighted vote": _facts(data, Path(scratch, "vote"), paper),
            "veriroute, no verification": _facts(data, home, alone),
            "veriroute, verified": _facts(data, home, settings),
        }
        with (data / TRUTH_FILE).open(encoding="utf-8") as lines:
            rows = map(json.loads, lines)
            truth = {(r["doc_id"], r["attribute"], r["start"], r["end"]) for r in rows}
        _report(stages, truth)
        with Home(home, settings) as opened:
            _report_estimate(opened, truth)
    if keep:
        print_line(f"Next: veriroute status --home {home}")


def _facts(data: Path, home: Path, settings: Settings) -> list[Fact]:
    """Runs the pipeline to its end, and returns the facts of the unlabelled documents."""
    from veriroute.cli.running import drain, fit_if_untrained
    from veriroute.runtime.embedded import Embedded

    with Home(home, settings) as opened:
        opened.save_settings()
        fit_if_untrained(opened, data)
        drain(opened, Embedded(opened, data))
        cases = (case for _, case in opened.view.scan(CASES) if case.scored.tally.gold is None)
        return [fact for case in cases for fact in case.facts()]


def _report(stages: dict[str, list[Fact]], truth: Set[_Value]) -> None:
    final = list(stages.values())[-1]
    documents = {fact.doc_id for fact in final}
    truth = {value for value in truth if value[0] in documents}
    by_system = defaultdict(list)
    for fact in final:
        for system in fact.systems:
            by_system[system].append(fact)
    best = max(by_system, key=lambda system: _scores(by_system[system], truth)[-1])
    rows = [[f"best single system ({best})", *map(percent, _scores(by_system[best], truth)), ""]]
    for name, facts in stages.items():
        asked = Counter(verdict.agent for fact in facts for verdict in fact.verdicts)
        scores = _scores([fact for fact in facts if fact.accepted], truth)
        tasks = ", ".join(f"{count} {agent}" for agent, count in sorted(asked.items()))
        rows.append([name, *map(percent, scores), tasks])
    print_line(
        f"{len(documents)} unlabelled synthetic documents, {len(final):,} candidates, "
        f"{len(by_system)} simulated systems, simulated agents."
    )
    print_table(["", "precision", "recall", "F1", "verdicts"], rows)


def _report_estimate(home: Home, truth: Set[_Value]) -> None:
    facts = [fact for _, case in home.view.scan(CASES) for fact in case.facts()]
    found = {_value(fact) for fact in facts if fact.systems} & truth
    precision = _scores([fact for fact in facts if fact.accepted], truth)[0]
    recall = _scores([fact for fact in facts if fact.accepted], found)[1]
    print_line("What `veriroute status` estimates for all documents, without knowing the truth:")
    lines = estimate_lines(current_estimate(home.view))
    for name, actual in (("precision", precision), ("recall", recall)):
        print_line(f"{name:<11}{lines[name]}; in truth {percent(actual)}%")


def _value(fact: Fact) -> _Value:
    return fact.doc_id, fact.attribute, fact.start, fact.end


def _scores(facts: list[Fact], truth: Set[_Value]) -> tuple[float, float, float]:
    hits = sum(_value(fact) in truth for fact in facts)
    return hits / len(facts), hits / len(truth), 2 * hits / (len(facts) + len(truth))
