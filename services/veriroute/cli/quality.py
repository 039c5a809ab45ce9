"""The table of quality in words, for `status` and `evaluate`."""

from collections.abc import Sequence

from veriroute.cli.output import percent, print_line, print_table
from veriroute.core.belief.estimate import Interval
from veriroute.core.quality.table import Comparison, QualityRow

_MOST_ROWS = 40
_CHECKS = {"audits": "audits", "gold": "candidates in gold"}


def print_quality(rows: Sequence[QualityRow]) -> None:
    """Prints the rows that have been checked or, of many, those that were checked most."""
    for kind in ("attribute", "system"):
        own = [row for row in rows if row.checked and getattr(row, kind) is not None]
        shown = sorted(own, key=lambda row: -row.checked)[:_MOST_ROWS]
        shown.sort(key=lambda row: -row.f1.value if row.f1 and row.system else 0)
        if shown:
            print_table(
                [kind, "precision", "recall", "F1", "from"],
                (
                    [
                        getattr(row, kind),
                        *map(_in_words, (row.precision, row.recall, row.f1)),
                        f"{row.checked:,} {_CHECKS[row.basis]}",
                    ]
                    for row in shown
                ),
            )
        if len(own) > len(shown):
            print_line(f"--json has all {len(own):,}.")
    if any(row.checked and row.basis == "audits" for row in rows):
        print_line("Intervals are 95%. From audits, recall is among the values that someone found.")


def print_comparison(one: Comparison) -> None:
    value, low, high = (
        f"{100 * x:+z.1f}" for x in (one.difference.value, one.difference.low, one.difference.high)
    )
    unit = "audits" if one.basis == "audits" else "labelled documents"
    outlook = (
        f"About {one.more:,} more {unit} would tell." if one.more else "They are level so far."
    )
    print_line(
        f"On the {one.documents:,} documents that both read, {one.first} less {one.second} is "
        f"{value} F1 (95% interval {low} to {high}). "
        + (f"{one.better} is better." if one.better else outlook)
    )


def _in_words(own: Interval | None) -> str:
    return f"{percent(own.value)} ({percent(own.low)} to {percent(own.high)})" if own else ""
