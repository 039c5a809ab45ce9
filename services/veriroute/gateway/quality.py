"""How good each attribute and each system is."""

from fastapi import HTTPException
from msgspec import Struct

from veriroute.core.quality.table import (
    Comparison,
    NoComparisonError,
    QualityRow,
    compared,
    quality_table,
)
from veriroute.gateway.access import Operator
from veriroute.gateway.routes import Routes
from veriroute.queries.quality import checked_in

routes = Routes("quality")


class Quality(Struct):
    rows: list[QualityRow]


@routes.add("GET", "/quality")
def read_quality(caller: Operator, crossed: bool = False) -> Quality:
    """With 95% intervals. `crossed` adds each system on each attribute."""
    return Quality(quality_table(checked_in(caller.home), crossed))


@routes.add("GET", "/quality/comparison")
def compare_systems(caller: Operator, first: str, second: str) -> Comparison:
    """Two systems' F1, on the documents that both read."""
    try:
        return compared(checked_in(caller.home), first, second)
    except NoComparisonError as error:
        raise HTTPException(422, str(error)) from None
