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
from veriroute.settings import Settings
from veriroute.storage.blobs import Blobs, Texts
from veriroute.telemetry.progress import stderr

if TYPE_CHECKING:
    from veriroute.core.quality.checked import Checked
    from veriroute.evaluation.fusion import Fusion
    from veriroute.evaluation.purchase import Purchase
    from veriroute.evaluation.routing import Routing

app = typer.Typer()

Pair = tuple[str, str] | None

_ALPHAS = [step / 10 for step in range(11)]


@app.command()
def evaluate(
    data: DataFolder,
    as_json: AsJson = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with plots.")
    ] = None,
    compare: Annotated[
        Pair, typer.Option(metavar="SYSTEM SYSTEM", help="Tell which of two is better.")
    ] = None,
    alpha_sweep: Annotated[
        bool, typer.Option("--alpha-sweep", help="Repeat the routing for α from 0 to 1.")
    ] = False,
    folds: Annotated[int, typer.Option(min=2, help="The folds of the fusion's comparison.")] = 2,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
    encoding: Encoding = None,
) -> None:
    """Measure the attributes, systems, fusion methods and routing on your gold, or on audits."""
    from veriroute.core.quality.checked import Checked
    from veriroute.evaluation.ablation import Refitter, contributions
    from veriroute.evaluation.fusion import evaluate_fusion
    from veriroute.evaluation.purchase import prices_of, purchases
    from veriroute.evaluation.routing import evaluate_routing
    from veriroute.inputs.folder import read_folder
    from veriroute.scorer.features import FeatureCache
    from veriroute.trainer.folder import labelled_examples

    settings = settings_for(data, config, encoding)
    if report and (report.is_dir() or not report.parent.is_dir()):
        raise VerirouteError(f"--report {report}: name a file in a folder that exists")
    with tempfile.TemporaryDirectory(prefix="veriroute-evaluate-") as scratch:
        texts = Texts(Blobs(scratch))
        examples, features = labelled_examples(data, settings, texts), FeatureCache(settings, texts)
        if not (report or alpha_sweep or any(example.complete for example in examples)):
            summary = _quality(_audited(data, home, settings), compare, as_json)
            return print_json(summary) if as_json else None
        fusion = evaluate_fusion(examples, features, settings, folds)
        checked = Checked(fusion.documents(), ())
        if not as_json:
            _show(fusion)
        summary = _quality(checked, compare, as_json)
        alphas = _ALPHAS if alpha_sweep or report else []
        routing = evaluate_routing(examples, features, settings, alphas)
        sets = []
        if report or prices_of(fusion, settings):
            folder = read_folder(data, settings, labelled_only=True)
            refitter = Refitter(folder, fusion, texts, settings)
            sets = purchases(fusion, refitter, settings)
        if as_json:
            print_json(_summary(fusion, routing) | summary | {"purchases": sets})
        else:
            _show_purchases(sets)
            _show_routing(routing)
        if report:
            from veriroute.evaluation.plan import make_plan
            from veriroute.evaluation.report import render_report
            from veriroute.evaluation.workload import unlabelled_in

            plan = make_plan(examples, features, settings) if fusion.key.truth.any() else None
            lost = contributions(fusion, refitter, settings)
            rest = unlabelled_in(data, folder.profile, settings)
            name = data.resolve().name
            page = render_report(name, fusion, lost, routing, plan, settings, sets, rest)
            report.write_text(page, encoding="utf-8")
            stderr.print(f"Wrote {report}")
    return None


def _audited(data: Path, folder: Path, settings: Settings) -> "Checked":
    """The audits in the data's home or else, as Python saves them, in its verdicts files."""
    from veriroute.api import quality as at_hand
    from veriroute.api.batch import Batch
    from veriroute.inputs.folder import read_folder
    from veriroute.inputs.layout import sources_in
    from veriroute.queries.quality import checked_in
    from veriroute.runtime.home import Home, saved_settings
    from veriroute.runtime.project import is_home_of

    if saved_settings(folder) or settings.runtime == "kafka":
        with Home(folder, settings) as home:
            if is_home_of(home, data) and len((checked := checked_in(home)).audits.row):
                return checked
    if any(source.kind == "verdicts" for source in sources_in(data)):
        batch = Batch(read_folder(data, settings), settings)
        batch.fit()
        if len((checked := at_hand.checked_in(batch)).audits.row):
            return checked
    raise VerirouteError(
        f"{data} has no labelled documents, and neither it nor {folder} has a trusted agent's "
        "audits. Other verdicts are no random sample, so they cannot measure"
    )


def _quality(checked: "Checked", pair: Pair, as_json: bool) -> dict[str, object]:
    from veriroute.cli.quality import print_comparison, print_quality
    from veriroute.core.quality.table import compared, quality_table

    comparison, rows = pair and compared(checked, *pair), quality_table(checked, crossed=as_json)
    if not as_json:
        print_quality(rows)
        if comparison:
            print_comparison(comparison)
    return {"quality": rows, "comparison": comparison}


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


def _show(fusion: "Fusion") -> None:
    key = fusion.key
    print_line(
        f"{len(key.examples):,} labelled documents, {key.gold:,} gold values, "
        f"{len(key.candidates):,} candidates"
    )
    if fusion.unlabelled:
        print_line(f"Left out, since the gold never labels them: {', '.join(fusion.unlabelled)}")
    print_table(
        ["method", "precision", "recall", "F1"],
        (
            [name, *map(percent, (s.precision, s.recall, s.f1))]
            for name, s in fusion.methods.items()
        ),
    )
    print_line("auto is what `veriroute run` gives with your settings, before any verification.")
    print_line("With 95% intervals: auto on each attribute, and each system on what it read.")


def _show_purchases(sets: list["Purchase"]) -> None:
    if sets:
        print_line("The best systems for a budget, measured on documents that did not choose them:")
        print_table(
            ["budget a document", "cost", "F1", "against all", "systems"],
            (
                [
                    f"{one.budget:.3g}",
                    f"{one.cost:.3g}",
                    percent(one.f1),
                    "{:+z.1f} ({:+z.1f} to {:+z.1f})".format(
                        *(100 * x for x in (one.gain, *one.gain_interval))
                    ),
                    f"all {len(one.systems)} with a cost"
                    if one is sets[-1]
                    else ", ".join(one.systems),
                ]
                for one in sets
            ),
        )


def _show_routing(routing: "Routing | None") -> None:
    if routing is None:
        print_line("Routing was not tried: it needs an encoder, and two agents or systems.")
        return
    print_line(f"Routing among {', '.join(routing.agents)}:")
    rows = [("random", routing.random)]
    rows += [(f"affinity, α = {alpha:g}", accuracy) for alpha, accuracy in routing.by_alpha.items()]
    print_table(["routing", "accuracy"], ([name, percent(accuracy)] for name, accuracy in rows))
