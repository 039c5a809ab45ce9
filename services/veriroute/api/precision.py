"""Says so when `min_precision` leaves out values that would otherwise be accepted."""

import warnings

from veriroute.api.batch import Batch


def warn_of_facts_left_out(batch: Batch) -> None:
    if (least := batch.settings.ensemble.min_precision) is None:
        return
    beliefs = batch.beliefs(batch.settings)
    if count := sum(int((~one.accepted & (one.confidence >= 0.5)).sum()) for one in beliefs):
        warnings.warn(
            f"min_precision = {least} leaves out {count:,} values that are probably right. A value "
            "is accepted only where gold or audits show that precision with 95% confidence",
            stacklevel=3,
        )
