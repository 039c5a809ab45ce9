"""A model as named bytes. `storage.models` keeps them."""

from collections.abc import Mapping
from typing import TypeVar

import msgspec

from veriroute.errors import VerirouteError

Files = Mapping[str, bytes]
Parsed = TypeVar("Parsed")


class DamagedModelError(VerirouteError):
    pass


def parse_file(files: Files, name: str, kind: type[Parsed]) -> Parsed | None:
    """One JSON file of a bundle, or `None` if the bundle has no such file."""
    try:
        return msgspec.json.decode(files[name], type=kind) if name in files else None
    except msgspec.DecodeError as error:
        raise DamagedModelError(f"a model's {name} cannot be read: {error}") from error
