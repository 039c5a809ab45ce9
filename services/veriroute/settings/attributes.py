from functools import cached_property
from typing import Literal

from pydantic import Field

from veriroute.messages.identity import normal_form
from veriroute.messages.profile import ValueType
from veriroute.settings.base import Section


class AttributeSettings(Section):
    description: str = ""
    """What the attribute means. Reviewers and LLM agents see it with every task."""
    type: ValueType | Literal["string"] | None = None
    """How its values are read. Unset, it is inferred. A `string` is text or a code."""
    single_valued: bool | None = None
    """A document, item or subject has at most one true value. Unset, it is inferred."""
    labelled: bool | None = None
    """Whether gold covers it, so that what gold leaves out is false. Unset, it is inferred."""
    aliases: dict[str, list[str]] = {}
    """Other spellings of a value, as in `{ Germany = ["DE", "Deutschland"] }`."""
    allowed: list[str] | None = None
    """The only values that votes can get accepted."""
    placeholders: list[str] = []
    """Spellings that mean "no value" here, such as `["x", "TBD"]`."""
    opinions: int = Field(1, ge=1, le=9)
    """How many different trusted people must answer before their verdict settles a value."""
    weight: float = Field(1, ge=0)
    """What an error here costs. At 0 it is never asked about, and holds no document back."""

    def standard(self, value: str) -> str | None:
        """The allowed or aliased value that this one is a spelling of."""
        if not self._standards:
            return None
        return self._standards.get(value) or self._standards.get(normal_form(value))

    @cached_property
    def _standards(self) -> dict[str, str]:
        spellings = {**{value: list[str]() for value in self.allowed or ()}, **self.aliases}
        folded = {normal_form(one): name for name, own in spellings.items() for one in (name, *own)}
        return folded | {name: name for name in spellings}  # m and M may both be allowed
