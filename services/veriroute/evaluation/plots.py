"""The report's plots, each as the data URL of an SVG image. They hold no text from documents."""

import base64
import io
import math
import textwrap
from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from veriroute.evaluation.plan import Curve
from veriroute.evaluation.scores import CalibrationCurve
from veriroute.evaluation.throughput import Throughput

_ACCENT, _MUTED = "#0b6bcb", "#8a94a0"
_PANELS_ACROSS = 3


def methods_plot(f1: Mapping[str, float], intervals: Mapping[str, tuple[float, float]]) -> str:
    axes = _axes("F1 (%), with its 95% interval", "", height=2.4)
    for row, (method, (low, high)) in enumerate(intervals.items()):
        colour = _ACCENT if method == "auto" else _MUTED
        axes.hlines(row, 100 * low, 100 * high, color=colour, linewidth=2)
        axes.plot(100 * f1[method], row, "o", color=colour)
    axes.set_yticks(range(len(intervals)), list(intervals))
    axes.set_ylim(len(intervals) - 0.5, -0.5)
    return _data_url(axes)


def calibration_plot(methods: Mapping[str, CalibrationCurve]) -> str:
    axes = _axes("Confidence", "Share that is true")
    axes.plot([0, 1], [0, 1], ":", color="black", linewidth=1)
    for method, bins in methods.items():
        colour = _ACCENT if method == "auto" else _MUTED
        axes.plot(bins.confidence, bins.true, color=colour, label=method)
        areas = 8 + 400 * bins.size / bins.size.sum()
        axes.scatter(bins.confidence, bins.true, areas, color=colour)
    axes.legend(frameon=False)
    return _data_url(axes)


def alpha_plot(accuracy: Mapping[float, float], random: float) -> str:
    axes = _axes("α", "Accuracy of the chosen agent (%)")
    percents = 100 * np.array(list(accuracy.values()))
    axes.plot(list(accuracy), percents, "o-", color=_ACCENT, label="affinity")
    axes.axhline(100 * random, linestyle="--", color=_MUTED, label="random")
    axes.legend(frameon=False)
    return _data_url(axes)


def ready_plot(through: Throughput) -> str:
    axes = _axes("Documents that go through, the surest first (%)", "Of those, with an error (%)")
    axes.plot(100 * through.share, 100 * through.error, ".-", color=_ACCENT, markersize=3)
    axes.set_xlim(0, 100)
    axes.set_ylim(bottom=0)
    return _data_url(axes)


def budget_plot(curves: Sequence[Curve], costs: Sequence[float]) -> str:
    """A panel for each mix, since curves may coincide, on a scale with room for cheap ones."""
    columns = min(len(curves), _PANELS_ACROSS)
    rows = math.ceil(len(curves) / columns)
    figure = Figure(figsize=(9, 0.4 + 2.6 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    lines = [100 * np.array([(p.cost, p.f1) for p in curve.points]).T for curve in curves]
    ends = [spent[-1] for spent, _ in lines if spent[-1]]
    right = 1.3 * max([100 * costs[-1], *ends])
    linear = 10 ** math.floor(math.log10(min([right / 30, *(end / 3 for end in ends)])))
    for axes, curve, (spent, f1) in zip(panels, curves, lines, strict=False):
        for other in lines:
            axes.plot(*other, color=_MUTED, linewidth=0.8, alpha=0.6)
        axes.plot(spent, f1, "o-", color=_ACCENT, linewidth=2, markevery=[-1])
        axes.plot([spent[-1], right], [f1[-1]] * 2, ":", color=_ACCENT)
        axes.set_xscale("symlog", linthresh=linear, linscale=0.5)
        axes.set_xlim(-linear / 3, right)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_title(textwrap.fill(" + ".join(curve.agents), 32), size=10, parse_math=False)
        _quieten(axes)
    for unused in panels[len(curves) :]:
        unused.remove()
    figure.supxlabel("Cost per 100 candidates, in the unit of the agents’ costs", size=10)
    figure.supylabel("F1 (%)", size=10)
    return _data_url(panels[0])


def _axes(x_label: str, y_label: str, height: float = 3.6) -> Axes:
    axes = Figure(figsize=(6.4, height), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    _quieten(axes)
    return axes


def _quieten(axes: Axes) -> None:
    axes.set_axisbelow(True)
    axes.grid(color="#e8ebef")
    axes.spines[["top", "right"]].set_visible(False)


def _data_url(axes: Axes) -> str:
    image, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure is not None
    with matplotlib.rc_context({"svg.hashsalt": "veriroute"}):  # the same data gives the same page
        figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
