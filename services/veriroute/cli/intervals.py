"""The live estimate in words, for `status` and the demo."""

from veriroute.cli.output import percent
from veriroute.core.belief.estimate import Estimate, Interval


def estimate_lines(estimate: Estimate, trusted_agent: bool = True) -> dict[str, str]:
    audits = estimate.accepted_audits + estimate.rejected_audits
    precision = _in_words(
        estimate.precision, estimate.accepted_audits, estimate.missing_for_precision
    )
    if estimate.wanted_width and estimate.missing_for_width:
        precision += (
            f"; about {estimate.missing_for_width:,} more would narrow the interval to "
            f"{percent(estimate.wanted_width)} points"
        )
    if estimate.missing_for_precision and not trusted_agent:
        precision += "; only a trusted agent is given audits"
    recall = _in_words(estimate.recall, audits, estimate.missing_for_recall)
    return {"precision": precision, "recall": f"among candidates: {recall}"}


def _in_words(interval: Interval | None, audits: int, missing: int) -> str:
    if missing:
        return f"too few audits to tell ({audits} so far, {missing} missing)"
    if interval is None:
        return "no fact to measure"
    return (
        f"{percent(interval.value)}% (95% interval {percent(interval.low)} to "
        f"{percent(interval.high)}, from {audits:,} audits)"
    )
