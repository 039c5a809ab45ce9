"""The report's plots, each as the data URL of an SVG image. They hold no text from documents."""

import base64
import io
from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from veriroute.evaluation.plan import Curve
from veriroute.evaluation.scores import CalibrationCurve

_ACCENT, _MUTED = "#0b6bcb", "#8a94a0"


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


def budget_plot(curves: Sequence[Curve]) -> str:
    axes = _axes("Cost per 100 candidates", "F1 (%)")
    for curve in curves:
        costs, f1 = np.array([(point.cost, point.f1) for point in curve.points]).T
        axes.plot(100 * costs, 100 * f1, label=" + ".join(curve.agents))
    axes.legend(frameon=False)
    return _data_url(axes)


def _axes(x_label: str, y_label: str, height: float = 3.6) -> Axes:
    axes = Figure(figsize=(6.4, height), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.grid(color="#e8ebef")
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _data_url(axes: Axes) -> str:
    image, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure is not None
    with matplotlib.rc_context({"svg.hashsalt": "veriroute"}):  # the same data gives the same page
        figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
