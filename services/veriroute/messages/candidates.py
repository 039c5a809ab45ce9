"""A document on its way from reports to facts."""

from typing import ClassVar

from veriroute.messages.base import DocumentMessage, Message, Part
from veriroute.messages.evidence import Evidence
from veriroute.messages.identity import normal_form
from veriroute.messages.profile import (
    AttributeProfile,
    LabelProfile,
    Profile,
    RuleProfile,
    SystemProfile,
    ValueType,
)
from veriroute.messages.rates import Rates
from veriroute.messages.values import CollectedVerdict, Extraction, JsonKind, JsonPath, Place


class Snapshot(DocumentMessage, kw_only=True):
    """Everything valid that ingest holds on a document. It replaces the snapshot before it.

    `reports` has an entry, perhaps empty, for each system that has voted; any other is missing.
    `model` is the version to fuse and score with, 0 before there is one. A deleted document has a
    last snapshot with `deleted` set, which every stage passes on. Attributes are in NFKC, and
    `spellings` has those that were written otherwise. The `silent` systems' reports are empty
    because they have no row here. `partial_gold` says nothing of what it leaves out. `profile` is
    the part of the deployment's profile that concerns this document. `original` is the revision
    of its file, if it has one.
    """

    TOPIC: ClassVar[str] = "snapshots"
    revision: str
    original: str | None = None
    category: str = ""
    title: str = ""
    received_at: float = 0.0
    reports: dict[str, list[Extraction]] = {}
    gold: list[Extraction] | None = None
    collected: list[CollectedVerdict] = []
    spellings: dict[str, str] = {}
    silent: list[str] = []
    partial_gold: bool = False
    unreviewed_gold: bool = False
    rejected: list[Extraction] = []
    profile: Profile | None = None
    model: int = 0
    deleted: bool = False


class Candidate(Place, kw_only=True):
    """A distinct value of a document's attribute, with the systems that voted for it.

    `value` and `kind` are its commonest spelling, `spellings` has the others, and `printed` is the
    text's own. `before` and `after` are the characters around it. `item` is the id of the list
    element that it is a cell of, and `path` its place in the fused document. Rivals for one place
    share a `field`. `nulls` are the systems that said that the place has no value, and `scores`
    rank the voters' own scores from 0 to 1. One that is `barred` is not among the allowed values.
    A `verbatim` value does not fit its type, or leaves its standard spelling open.
    `repeat` counts the equal values before it in its list. An alias or a list of known values may
    have given it its `preferred` spelling, and the list its `known_id`.
    """

    id: str
    value: str
    systems: list[str] = []
    in_text: bool = True
    before: str = ""
    after: str = ""
    key: str = ""
    type: ValueType = "text"
    normalized: str | None = None
    spellings: list[str] = []
    printed: str | None = None
    kind: JsonKind = "string"
    item: str | None = None
    field: int | None = None
    nulls: list[str] = []
    scores: dict[str, float] = {}
    barred: bool = False
    verbatim: bool = False
    repeat: int = 0
    preferred: bool = False
    known_id: str | None = None

    @property
    def match_key(self) -> str:
        """Is equal for an attribute's values that mean the same. `key` is stored only if needed."""
        return self.key or normal_form(self.value)


class Item(Part, kw_only=True):
    """An element of a list of objects, the systems that list it, and its place when fused."""

    systems: list[str]
    path: JsonPath


class Tally(Part, kw_only=True):
    """A document's candidates and votes.

    `voters` are the systems that saw it, with or without extractions. On a labelled document
    `gold` lists the ids of the true candidates, and `unfound` the gold that no system found. The
    rest is false, unless the gold is `partial` or the attribute `unlabelled`. A candidate without
    systems was proposed by an agent. `blanks` are the paths at which systems said that there is no
    value, and none gave one. `systems` and `ignored_by` are from the profile, and so are the fields
    that are `usually_filled` but have no vote here.
    Gold that is an `unreviewed` export measures nothing.
    `attributes` says how each is read, and `verdicts` are the rows of the verdicts files.
    With `ocr` the text was read from a scan, and a value that it lacks may yet be on the page.
    """

    doc_id: str
    revision: str
    category: str = ""
    title: str = ""
    length: int = 0
    ocr: bool = False
    received_at: float = 0.0
    voters: list[str] = []
    candidates: list[Candidate] = []
    gold: list[str] | None = None
    rejected: list[str] = []
    unfound: list[Candidate] = []
    spellings: dict[str, str] = {}
    blanks: list[JsonPath] = []
    key_order: dict[str, list[str]] = {}
    items: dict[str, Item] = {}
    systems: dict[str, SystemProfile] = {}
    labels: dict[str, LabelProfile] = {}
    rules: dict[str, RuleProfile] = {}
    unknown: dict[int, float] = {}
    ignored_by: dict[str, list[str]] = {}
    partial: bool = False
    unreviewed: bool = False
    unlabelled: list[str] = []
    usually_filled: dict[str, float] = {}
    attributes: dict[str, AttributeProfile] = {}
    verdicts: list[CollectedVerdict] = []

    @property
    def all_values(self) -> list[Candidate]:
        """Lists the candidates and then the unfound gold, which is the order of the facts."""
        return [*self.candidates, *self.unfound]

    @property
    def has_complete_gold(self) -> bool:
        return self.gold is not None and not self.partial

    def as_written(self, attribute: str) -> str:
        return self.spellings.get(attribute, attribute)

    def gold_truth(self) -> list[bool | None]:
        """What the gold says of each candidate."""
        if self.gold is None:
            return [None] * len(self.candidates)
        unlabelled = set(self.unlabelled)
        said = dict.fromkeys(self.rejected, False) | dict.fromkeys(self.gold, True)
        return [
            said.get(c.id, None if self.partial or c.attribute in unlabelled else False)
            for c in self.candidates
        ]


class Fused(DocumentMessage, kw_only=True):
    """A tally with each candidate's probability of being true, from the votes.

    `exists` has the same for each item. The model is `trained` once it has had enough labels to
    know where it is in doubt.
    """

    TOPIC: ClassVar[str] = "candidates"
    tally: Tally
    priors: list[float]
    threshold: float
    calibrated: bool
    model: int
    deleted: bool = False
    trained: bool = False
    exists: dict[str, float] = {}


class Scored(Fused, kw_only=True):
    """A fused tally with refined priors, untrusted agents' rates, and the paper's affinities.

    `earlier_rates` weigh the verdicts that an agent gave before the time in `changed_at`. The rates
    are those of `model` unless another has `rated` it since. If they have raised the threshold,
    `plain_threshold` is what it was.
    """

    TOPIC: ClassVar[str] = "evidence"
    rates: dict[str, Rates] = {}
    earlier_rates: dict[str, Rates] = {}
    changed_at: dict[str, float] = {}
    affinities: dict[str, list[float]] = {}
    plain_threshold: float | None = None
    rated: int | None = None

    @property
    def rated_by(self) -> int:
        return self.model if self.rated is None else self.rated


class Labels(DocumentMessage, kw_only=True):
    """A document with gold or a trusted verdict, for the trainer. Without `tally`, forget it."""

    TOPIC: ClassVar[str] = "labels"
    tally: Tally | None = None
    evidence: list[Evidence] = []


class Retrain(Message, kw_only=True):
    """Refit now, however few labels are new. The records of the agents in `afresh` start again."""

    TOPIC: ClassVar[str] = "labels"
    afresh: list[str] = []
