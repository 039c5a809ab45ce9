import difflib
from functools import cached_property
from typing import Annotated, Literal, Self, cast, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from veriroute.messages.identity import normal_form
from veriroute.messages.profile import ValueType
from veriroute.settings.base import Section
from veriroute.settings.checksums import USUAL_CHECKSUMS, checker_of
from veriroute.settings.known import KnownValues, known_values

_TYPES = (*get_args(ValueType), "string")


def _known_type(name: str) -> str:
    if name in _TYPES or checker_of(name):
        return name
    close = difflib.get_close_matches(name.lower(), [*_TYPES, *USUAL_CHECKSUMS], n=1)
    raise ValueError(
        f"{name!r} is no type{f' (did you mean {close[0]}?)' if close else ''}; there are "
        f"{', '.join([*_TYPES, *USUAL_CHECKSUMS])}, and python-stdnum's modules, such as br.cnpj"
    )


class AttributeSettings(Section):
    description: str = ""
    """What the attribute means. Reviewers and LLM agents see it with every task."""
    type: Annotated[str, AfterValidator(_known_type)] | None = None
    """How its values are read: as a [kind of value](values.md), as a `string`, which is text or a
    code, or as a number with a [checksum](rules.md#checksums). Unset, it is inferred."""
    single_valued: bool | None = None
    """A document, item or subject has at most one true value. Unset, it is inferred."""
    labelled: bool | None = None
    """Whether gold covers it, so that what gold leaves out is false. Unset, it is inferred."""
    aliases: dict[str, list[str]] = {}
    """Other spellings of a value, as in `{ Germany = ["DE", "Deutschland"] }`."""
    known: Annotated[KnownValues | None, BeforeValidator(known_values)] = None
    """A CSV file of [known values](aliases.md#known-values), with `value`, `id` and `aliases`."""
    review_unlisted: bool = False
    """A value that is not `known` holds its document back, until someone has confirmed it."""
    free_text: bool | None = None
    """Systems word it in their own ways, so two wordings are no dispute. Unset, it is inferred."""
    allowed: list[str] | None = None
    """The only values that votes can get accepted."""
    placeholders: list[str] = []
    """Spellings that mean "no value" here, such as `["x", "TBD"]`."""
    opinions: int = Field(1, ge=1, le=9)
    """How many different trusted people must answer before their verdict settles a value."""
    weight: float = Field(1, ge=0)
    """What an error here costs. At 0 it is never asked about, and holds no document back."""

    @model_validator(mode="after")
    def _has_a_list_to_review(self) -> Self:
        if self.review_unlisted and self.known is None:
            raise ValueError("`review_unlisted` needs a list of `known` values")
        return self

    @property
    def checksum(self) -> str | None:
        return None if self.type in _TYPES else self.type

    @property
    def value_type(self) -> ValueType | Literal["string"] | None:
        """A number with a checksum is a code."""
        return "code" if self.checksum else cast("ValueType | None", self.type)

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
