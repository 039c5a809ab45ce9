import tempfile
from typing import TYPE_CHECKING, Annotated

import typer

from veriroute.cli.options import (
    DEFAULT_HOME,
    AsJson,
    ConfigFile,
    DataFolder,
    Encoding,
    HomeFolder,
    settings_for,
)
from veriroute.cli.output import percent, print_json, print_line, print_table
from veriroute.storage.blobs import Blobs, Texts

if TYPE_CHECKING:
    from veriroute.evaluation.plan import Point

app = typer.Typer()

Target = Annotated[float | None, typer.Option(min=0, max=1, help="A target, such as 0.9.")]

_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)


@app.command()
def plan(
    data: DataFolder,
    budget: Annotated[
        list[float] | None, typer.Option(min=0, help="A total cost to predict. May be repeated.")
    ] = None,
    f1: Target = None,
    precision: Target = None,
    recall: Target = None,
    ready: Annotated[
        float | None, typer.Option(min=0, max=1, help="A target for the share of ready documents.")
    ] = None,
    as_json: AsJson = False,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
    encoding: Encoding = None,
) -> None:
    """Predict from your gold what each budget buys, and the cheapest agents for a target."""
    from msgspec.structs import replace

    from veriroute.evaluation.plan import cheapest, dearest_task, make_plan
    from veriroute.evaluation.workload import unlabelled_in
    from veriroute.inputs.folder import read_folder
    from veriroute.scorer.features import FeatureCache
    from veriroute.trainer.folder import labelled_examples

    settings = settings_for(data, config, encoding)
    with tempfile.TemporaryDirectory(prefix="veriroute-plan-") as scratch:
        texts = Texts(Blobs(scratch))
        examples = labelled_examples(data, settings, texts)
        curves, _, promise = make_plan(examples, FeatureCache(settings, texts), settings)
    profile = read_folder(data, settings, labelled_only=True).profile
    unlabelled = unlabelled_in(data, profile, settings).candidates
    size = unlabelled or sum(len(example.truth) for example in examples)

    def scaled(point: "Point") -> "Point":
        tasks = {agent: round(share * size) for agent, share in point.tasks.items() if share}
        return replace(point, tasks=tasks, cost=round(point.cost * size, 6))

    dearest = dearest_task(settings)
    budgets = sorted(budget or (round(share * size) * dearest for share in _SHARES))
    best = [
        scaled(max((curve.at(total / size) for curve in curves), key=lambda point: point.f1))
        for total in budgets
    ]
    rows = [scaled(curves[0].points[0]), *best]
    wanted = {"f1": f1, "precision": precision, "recall": recall, "ready": ready}
    targets = {name: value for name, value in wanted.items() if value is not None}
    found = cheapest(curves, targets) if targets else None
    if as_json:
        summary = {"candidates": size, "budgets": rows, "cheapest": found and scaled(found)}
        print_json(summary | {"promise": promise})
        return
    print_line(
        f"For {size:,} {'unlabelled ' if unlabelled else ''}candidates, "
        f"simulated on {len(examples):,} labelled documents:"
    )
    _show(rows)
    print_line(promise)
    if found:
        print_line("The cheapest way to the target:")
        _show([scaled(found)])
    elif targets:
        print_line("No budget reaches the target with these agents and systems.")


def _show(points: list["Point"]) -> None:
    print_table(
        ["cost", "tasks", "precision", "recall", "F1", "documents ready", "of those, wrong"],
        (
            [
                f"{point.cost:,.6g}",
                ", ".join(f"{count:,} {agent}" for agent, count in point.tasks.items()),
                *map(percent, (point.precision, point.recall, point.f1, point.ready)),
                percent(point.ready_error) if point.ready else "",
            ]
            for point in points
        ),
    )
