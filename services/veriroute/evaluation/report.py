"""The evaluation as one HTML page that needs no other file and runs no script."""

from collections.abc import Sequence

import jinja2

from veriroute.core.quality.checked import Checked
from veriroute.core.quality.table import quality_table
from veriroute.evaluation import analysis, plots
from veriroute.evaluation.ablation import MOST_FITTED_IN_FULL, Contribution
from veriroute.evaluation.fusion import Fusion
from veriroute.evaluation.plan import Plan, dearest_task, with_an_expert
from veriroute.evaluation.purchase import Purchase, prices_of
from veriroute.evaluation.routing import Routing
from veriroute.evaluation.scores import RESAMPLES, CalibrationCurve, interval, resampled_f1
from veriroute.evaluation.throughput import Throughput
from veriroute.evaluation.workload import Workload
from veriroute.settings import Settings

_MOST_PARTS = 200
_NO_WORK = Workload()
_USUAL_ERRORS = (0.01, 0.02, 0.05, 0.1, 0.2)
_SHARES_VERIFIED = (0, 0.02, 0.05, 0.1, 0.2, 0.5)


def render_report(
    name: str,
    fusion: Fusion,
    contributions: Sequence[Contribution],
    routing: Routing | None,
    plan: Plan | None,
    settings: Settings,
    purchases: Sequence[Purchase] = (),
    unlabelled: Workload = _NO_WORK,
) -> str:
    key, outcomes, methods = fusion.key, fusion.outcomes, fusion.methods
    counts = {method: key.by_document(one.accepted) for method, one in outcomes.items()}
    resampled = {method: resampled_f1(own, settings.seed) for method, own in counts.items()}
    intervals = {method: interval(f1) for method, f1 in resampled.items()}
    reliability = {
        m: CalibrationCurve.of(outcomes[m].confidence, key.truth) for m in ("ga", "auto")
    }
    costs = [share * dearest_task(settings) for share in _SHARES_VERIFIED]
    curves, trials, promise = plan or Plan([], [], "")
    through = Throughput.of(trials, len(key.examples))
    return _template().render(
        name=name,
        fusion=fusion,
        key=key,
        methods=methods,
        systems=fusion.systems,
        intervals=intervals,
        gains={method: interval(resampled["auto"] - f1) for method, f1 in resampled.items()},
        resamples=RESAMPLES,
        whole=analysis.parts(fusion, [""] * len(key.values))[0],
        categories=analysis.by_category(fusion),
        attributes=analysis.by_attribute(fusion),
        most_parts=_MOST_PARTS,
        contributions=contributions,
        rough=len(contributions) > MOST_FITTED_IN_FULL,
        reliability=reliability,
        routing=routing,
        curves=curves,
        costs=costs,
        through=through,
        promise=promise,
        errors=sorted(filter(None, {*_USUAL_ERRORS, settings.documents.max_error})),
        agents=with_an_expert(settings),
        unlabelled=unlabelled,
        quality=quality_table(Checked(fusion.documents(), ())),
        purchases=purchases,
        unpriced=sorted(key.votes.keys() - prices_of(fusion, settings)),
        plots={
            "methods": plots.methods_plot({m: score.f1 for m, score in methods.items()}, intervals),
            "calibration": plots.calibration_plot(reliability),
            "alpha": routing and plots.alpha_plot(routing.by_alpha, routing.random),
            "ready": trials and plots.ready_plot(through),
            "budget": curves and plots.budget_plot(curves, costs),
        },
    )


def _template() -> jinja2.Template:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("veriroute.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    pages.filters |= {
        "count": "{:,}".format,
        "percent": lambda share: f"{100 * share:.1f}",
        "amount": lambda cost: f"{cost:,.0f}" if cost >= 100 else f"{cost:.3g}",
        "signed": lambda share: f"{100 * share:+z.1f}",
    }
    return pages.get_template("report.html")
