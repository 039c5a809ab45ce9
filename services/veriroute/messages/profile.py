"""What the documents, taken together, show of their attributes and systems."""

from typing import Literal

from veriroute.messages.base import Part

ValueType = Literal["text", "code", "number", "money", "quantity", "date", "time", "boolean"]


class AttributeProfile(Part, kw_only=True):
    """How an attribute's values are read.

    `decimal` and `day_first` settle `1.234` and `03/04/2026`, and `unit` is the one currency or
    unit that its values name. The systems in `ignored_by` never extract it. `labelled` is false if
    the gold never mentions it.
    """

    type: ValueType = "text"
    single_valued: bool = False
    decimal: str | None = None
    day_first: bool | None = None
    unit: str | None = None
    ignored_by: tuple[str, ...] = ()
    labelled: bool = True


class SystemProfile(Part, kw_only=True):
    """A system as its agreement with the others shows it."""


class Profile(Part, kw_only=True):
    attributes: dict[str, AttributeProfile] = {}
    systems: dict[str, SystemProfile] = {}
