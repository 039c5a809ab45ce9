"""The types of number that carry a check digit, by python-stdnum."""

import re
from functools import lru_cache
from importlib import import_module
from typing import Any

from stdnum import get_cc_module
from stdnum.exceptions import ValidationError

# Those that are inferred, each with the distinct valid values that are unlikely to pass by chance.
USUAL_CHECKSUMS = {"iban": 2, "lei": 3, "vat": 3, "isin": 3, "isbn": 4, "ean": 5, "issn": 5}

_MODULES = {"vat": "vatin", "gtin": "ean"}
_LONGEST = 80  # characters; some checks take quadratic time


@lru_cache(maxsize=256)
def checker_of(name: str) -> Any:
    """The module for a name such as `iban` or `br.cnpj`, if there is one."""
    if not re.fullmatch(r"([a-z]{2}\.)?[a-z][a-z\d_]*", name):
        return None
    country, _, number = _MODULES.get(name, name).rpartition(".")
    try:
        module = get_cc_module(country, number) if country else import_module(f"stdnum.{number}")
    except ImportError:
        return None
    return module if hasattr(module, "validate") else None


@lru_cache(maxsize=1 << 14)
def checked(name: str, value: str) -> str | None:
    """The number in its compact form, or `None` if it is not valid."""
    try:
        return str(checker_of(name).validate(value)) if len(value) <= _LONGEST else None
    except ValidationError:
        return None
