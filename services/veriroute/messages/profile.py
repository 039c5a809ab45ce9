"""What the documents, taken together, show of their attributes and systems."""

from typing import Literal

from msgspec import Struct

from veriroute.messages.base import Part

ValueType = Literal["text", "code", "number", "money", "quantity", "date", "time", "boolean"]
Meeting = tuple[str, str, int]


class Convention(Struct, kw_only=True, frozen=True, omit_defaults=True):
    """What settles `1.234`, `03/04/2026`, the year '58, and a bare 0.5 among percentages.

    `years` are the first and the last that are likely. `None` leaves a thing open.
    """

    decimal: str | None = None
    day_first: bool | None = None
    years: tuple[int, int] | None = None
    percent: Literal["points", "fraction"] | None = None


class AttributeProfile(Part, kw_only=True):
    """How an attribute's values are read.

    `conventions` has the usual one under "", and those of the systems that differ. The systems in
    `ignored_by` never extract it, and none but a `sole_system` does. `labelled` is false if the
    gold never mentions it. The data has shown that its `placeholders` stand for null. `unit` is the
    one unit or currency that most documents name and none contradicts. It is `listed` if systems
    write it as a JSON list, and `run_together` if they write as one text what the gold lists. A
    code may have a `checksum`, such as "iban".

    Systems word `free_text` in their own ways. `meetings` are keys that are often rivals, with how
    many fields, up to a few, an alias would change. `aliases` lead from keys to the spellings that
    people prefer.
    """

    type: ValueType = "text"
    single_valued: bool = False
    listed: bool = False
    run_together: bool = False
    conventions: dict[str, Convention] = {}
    several_currencies: bool = False
    unit: list[str] = []
    ignored_by: list[str] = []
    sole_system: str | None = None
    labelled: bool = True
    placeholders: list[str] = []
    checksum: str | None = None
    free_text: bool = False
    meetings: list[Meeting] = []
    aliases: dict[str, str] = {}

    def convention(self, system: str) -> Convention:
        return self.conventions.get(system) or self.conventions.get("") or Convention()


class SystemProfile(Part, kw_only=True):
    """A system as its agreement with the others shows it.

    `error` is the share of its values for fields that are wrong, and `errors` has the attributes
    that differ. `recall` is its share of the spans and elements that others agree on. It has a
    `share` of a vote, which is less than 1 among copies, or divides one with its `group`.

    A `sparse` system has no say on a document for which it wrote nothing. `coverage` is the share
    of its categories' documents on which it has one, and `reach` that of those without gold over
    that of those with. `scores` are quantiles of its own scores.
    """

    error: float = 0.1
    errors: dict[str, float] = {}
    recall: float = 0.8
    share: float = 1.0
    group: str | None = None
    sparse: bool = False
    coverage: float = 1.0
    reach: float = 1.0
    scores: list[float] = []


class LabelProfile(Part, kw_only=True):
    """The few values of an attribute, by key: their `shares`, and how `near` two are, up to 1."""

    shares: dict[str, float]
    near: dict[str, dict[str, float]] = {}


class RuleProfile(Part, kw_only=True):
    """A rule's likelihood `ratios`: where it is broken, kept, and kept only with rounding.

    It `holds` for this share of the true values, as far as so many `cases` show.
    """

    ratios: list[float]
    holds: float = 0.0
    cases: int = 0


class Profile(Part, kw_only=True):
    """`renamed` gives the usual name of an attribute that some write in another style.

    `joined` has what an attribute became where shapes met. `look_alikes` were left apart.
    `filled` has, by category, the share of documents that have each of its usual fields.
    """

    renamed: dict[str, str] = {}
    joined: dict[str, list[str]] = {}
    look_alikes: list[tuple[str, str]] = []
    attributes: dict[str, AttributeProfile] = {}
    systems: dict[str, SystemProfile] = {}
    filled: dict[str, dict[str, float]] = {}
    labels: dict[str, LabelProfile] = {}
    rules: dict[str, RuleProfile] = {}
