import tempfile
from pathlib import Path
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
from veriroute.errors import VerirouteError
from veriroute.storage.blobs import Blobs, Texts
from veriroute.telemetry.progress import stderr

if TYPE_CHECKING:
    from veriroute.evaluation.fusion import Fusion
    from veriroute.evaluation.routing import Routing

app = typer.Typer()

_ALPHAS = [step / 10 for step in range(11)]


@app.command()
def evaluate(
    data: DataFolder,
    as_json: AsJson = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with plots.")
    ] = None,
    alpha_sweep: Annotated[
        bool, typer.Option("--alpha-sweep", help="Repeat the routing for α from 0 to 1.")
    ] = False,
    folds: Annotated[int, typer.Option(min=2, help="The folds of the fusion's comparison.")] = 2,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
    encoding: Encoding = None,
) -> None:
    """Compare the systems, the fusion methods and the routing, cross-validated on your gold."""
    from veriroute.evaluation.fusion import evaluate_fusion
    from veriroute.evaluation.routing import evaluate_routing
    from veriroute.scorer.features import FeatureCache
    from veriroute.trainer.folder import labelled_examples

    settings = settings_for(data, config, encoding)
    if report and (report.is_dir() or not report.parent.is_dir()):
        raise VerirouteError(f"--report {report}: name a file in a folder that exists")
    with tempfile.TemporaryDirectory(prefix="veriroute-evaluate-") as scratch:
        texts = Texts(Blobs(scratch))
        examples, features = labelled_examples(data, settings, texts), FeatureCache(settings, texts)
        fusion = evaluate_fusion(examples, features, settings, folds)
        alphas = _ALPHAS if alpha_sweep or report else []
        routing = evaluate_routing(examples, features, settings, alphas)
        if as_json:
            print_json(_summary(fusion, routing))
        else:
            _show(fusion, routing)
        if report:
            from veriroute.evaluation.ablation import contributions
            from veriroute.evaluation.plan import plan_curves
            from veriroute.evaluation.report import render_report
            from veriroute.inputs.folder import read_folder

            curves = plan_curves(examples, features, settings) if fusion.key.truth.any() else []
            folder = read_folder(data, settings, labelled_only=True)
            lost = contributions(folder, fusion, texts, settings)
            page = render_report(data.resolve().name, fusion, lost, routing, curves, settings)
            report.write_text(page, encoding="utf-8")
            stderr.print(f"Wrote {report}")


def _summary(fusion: "Fusion", routing: "Routing | None") -> dict[str, object]:
    summary: dict[str, object] = {"fusion": fusion.methods, "systems": fusion.systems}
    if routing is None:
        return summary | {"routing": None}
    summary["routing"] = {
        "random": {"accuracy": routing.random},
        "affinity": {"accuracy": routing.affinity},
    }
    if len(routing.by_alpha) > 1:
        summary["alpha_sweep"] = [{"alpha": a, "accuracy": v} for a, v in routing.by_alpha.items()]
    return summary


def _show(fusion: "Fusion", routing: "Routing | None") -> None:
    key = fusion.key
    print_line(
        f"{len(key.examples):,} labelled documents, {key.gold:,} gold values, "
        f"{len(key.candidates):,} candidates"
    )
    if fusion.unlabelled:
        print_line(f"Left out, since the gold never labels them: {', '.join(fusion.unlabelled)}")
    systems = sorted(fusion.systems.items(), key=lambda item: -item[1].f1)
    for heading, scores in (("system", systems), ("method", list(fusion.methods.items()))):
        print_table(
            [heading, "precision", "recall", "F1"],
            ([name, *map(percent, (s.precision, s.recall, s.f1))] for name, s in scores),
        )
    used = " and ".join(dict.fromkeys(fusion.chosen))
    print_line(f"auto is what `veriroute run` gives before any verification. It used {used}.")
    if routing is None:
        print_line("Routing was not tried: it needs an encoder, and two agents or systems.")
        return
    print_line(f"Routing among {', '.join(routing.agents)}:")
    rows = [("random", routing.random)]
    rows += [(f"affinity, α = {alpha:g}", accuracy) for alpha, accuracy in routing.by_alpha.items()]
    print_table(["routing", "accuracy"], ([name, percent(accuracy)] for name, accuracy in rows))
