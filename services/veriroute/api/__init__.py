"""The Python API. Each input is a DataFrame, a list of dicts, a file, or a dict of those by name.

`extractions` may instead be a data folder. `settings` is a dict like `veriroute.toml`, or its path.
`schema` is a Pydantic model, a JSON Schema or its path, or a dict of those by category.
"""

import pandas as pd
import structlog
from msgspec.structs import asdict

from veriroute.api.batch import Batch
from veriroute.api.model import Model, load
from veriroute.api.precision import warn_of_facts_left_out
from veriroute.api.reading import GivenSchema, GivenSettings, read, settings_of
from veriroute.api.result import Result
from veriroute.errors import VerirouteError
from veriroute.inputs.memory import Given
from veriroute.telemetry.logs import configure_logs

__all__ = ["Model", "Result", "evaluate", "fit", "fuse", "load"]

if not structlog.is_configured():  # left alone, it would write to the caller's standard output
    configure_logs()


def fuse(
    extractions: Given,
    documents: Given | None = None,
    gold: Given | None = None,
    verdicts: Given | None = None,
    settings: GivenSettings = None,
    *,
    schema: GivenSchema = None,
    strict: bool = True,
) -> Result:
    """The facts that `veriroute run --until-idle` would come to, learned from whatever is given.

    A bad row raises `VerirouteError`. With `strict=False` it is left out, and listed in `problems`.
    """
    own = settings_of(settings, extractions, schema)
    batch = Batch(read(own, extractions, documents, gold, verdicts, strict=strict), own)
    if any(agent.kind != "external" for agent in own.agents.values()):
        from veriroute.api.agents import ask_agents

        ask_agents(batch)
    else:
        batch.fit()
    warn_of_facts_left_out(batch)
    return Result(batch)


def fit(
    extractions: Given,
    documents: Given | None = None,
    gold: Given | None = None,
    verdicts: Given | None = None,
    settings: GivenSettings = None,
    *,
    schema: GivenSchema = None,
    strict: bool = True,
) -> Model:
    """What `fuse` would learn, to save and to apply to other documents."""
    return fuse(
        extractions, documents, gold, verdicts, settings, schema=schema, strict=strict
    ).model


def evaluate(
    extractions: Given,
    documents: Given | None = None,
    gold: Given | None = None,
    settings: GivenSettings = None,
    *,
    folds: int = 2,
    schema: GivenSchema = None,
    strict: bool = True,
) -> pd.DataFrame:
    """Precision, recall and F1 of each system and each method, cross-validated on the gold.

    The method `auto` is what `fuse` gives on documents without gold.
    """
    from veriroute.evaluation.fusion import evaluate_fusion

    if folds < 2:
        raise VerirouteError(f"`folds` must be at least 2, not {folds}")
    own = settings_of(settings, extractions, schema)
    batch = Batch(read(own, extractions, documents, gold, None, strict=strict), own)
    fusion = evaluate_fusion(batch.examples(), batch.features, own, folds)
    rows = [
        {"name": name, "kind": kind, **asdict(score)}
        for kind, scores in (("method", fusion.methods), ("system", fusion.systems))
        for name, score in scores.items()
    ]
    return pd.DataFrame(rows).set_index("name").sort_values("f1", ascending=False, kind="stable")
