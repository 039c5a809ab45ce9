from typing import Literal, Self

from pydantic import Field, model_validator

from veriroute.messages.identity import attribute_name
from veriroute.messages.tasks import Asks
from veriroute.settings.base import Duration, RelativePath, Section, Share
from veriroute.settings.llm import LlmSettings

Period = Literal["total", "window", "hour", "day"]


class AgentSettings(LlmSettings):
    kind: Literal["external", "replay", "llm"] = "external"
    """`external` answers by topic, HTTP or the review page; `replay` answers from `file`."""
    file: RelativePath | None = None
    """A replay agent's answers, in rows like `verdicts.jsonl`. No row means abstain."""
    trusted: bool = False
    """Its verdict counts as truth."""
    asks: Asks = "yes-no"
    """A task is a yes or no on one value, or a `choice` among rivals that takes corrections."""
    capacity: int | None = Field(None, ge=0)
    """The most tasks per period, audits included. Unset means no limit."""
    per: Period = "total"
    """The period of `capacity`. Hours and days follow UTC."""
    paced: bool = True
    """Release an hour's or a day's capacity gradually, starting with a quarter."""
    cost: float = Field(1.0, ge=0)
    """The price of a task, in the unit of `assigner.budget`."""
    max_open: int | None = Field(None, ge=1)
    """The most tasks offered or claimed at once. Unset, it follows from the capacity."""
    lease: Duration = 600.0
    """How long a claim holds a task."""
    categories: list[str] | None = None
    """Ask only about these categories."""
    attributes: list[str] | None = None
    """Ask only about these attributes."""
    assumed_accuracy: float = Field(0.75, ge=0.5, lt=1)
    """An untrusted agent's accuracy at the start. Known truth moves it as far as it shows."""

    @model_validator(mode="after")
    def _kind_is_complete(self) -> Self:
        if (self.kind == "replay") != (self.file is not None):
            raise ValueError('`kind = "replay"` and `file` go together')
        if self.kind == "llm" and not (self.base_url and self.model):
            raise ValueError('`kind = "llm"` needs `base_url` and `model`')
        return self

    def handles(self, category: str, attribute: str) -> bool:
        return (self.categories is None or category in self.categories) and (
            self.attributes is None or attribute in map(attribute_name, self.attributes)
        )


class AssignerSettings(Section):
    objective: Literal["gain", "affinity"] = "gain"
    """Maximise the expected fall in loss, or the routing paper's affinity."""
    window: Duration = 10.0
    """How often waiting candidates compete for capacity."""
    offer_time: Duration = 120.0
    """How long an unclaimed offer stands before it can move to another agent."""
    min_gain: float | None = Field(None, ge=0)
    """Send no task of less gain per unit of cost. Unset, 0.005 per task of the dearest agent."""
    budget: float | None = Field(None, ge=0)
    """The most that all agents together may cost per `budget_per`."""
    budget_per: Period = "total"
    """The period of `budget`."""
    audit_share: Share = 0.1
    """The share of trusted agents' tasks that are drawn at random."""
    aimed_audits: bool = True
    """Audit doubtful facts up to three times as often as sure ones."""
    precision_width: float | None = Field(None, gt=0, lt=1)
    """While the precision's 95% interval is wider than this, audits go before other tasks."""
    probe_share: Share = 0.1
    """The share of untrusted agents' tasks whose truth is already known."""
    solver_timeout: Duration = 20.0
    """When CBC is ended, and the window is assigned greedily instead."""
    context: int = Field(300, ge=0, le=100_000)
    """The characters of text on each side of a task's value."""
    keep_tasks: Duration = 90 * 86400.0
    """How long an ended task still takes a late or revised answer. Its verdict stays for good."""


class TrainerSettings(Section):
    retrain: bool = True
    """Refit while running. `veriroute models retrain` works either way."""
    min_labels: int = Field(40, ge=1)
    """Refit after this many new labels, or a quarter of those of the last fit if that is more."""
    interval: Duration = 3600.0
    """Refit after this long if there is any new label."""
    keep_models: int = Field(10, ge=2)
    """Keep so many of the models that have been live, and so many of the newest."""
