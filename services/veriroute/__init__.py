"""Fuse disagreeing extractors into facts, and verify where it buys the most.

>>> result = veriroute.fuse(extractions)
>>> result.facts
"""

from importlib import import_module
from typing import TYPE_CHECKING

from veriroute.errors import VerirouteError

if TYPE_CHECKING:
    from veriroute.api import Model, Result, evaluate, fit, fuse, load

__all__ = ["Model", "Result", "VerirouteError", "evaluate", "fit", "fuse", "load"]


def __getattr__(name: str) -> object:
    """The API is imported on first use, so that commands and services start without pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'veriroute' has no attribute {name!r}")
    return getattr(import_module("veriroute.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
