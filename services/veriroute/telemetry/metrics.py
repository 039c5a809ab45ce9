"""The catalogue of metrics. No label holds a document's id or text.

Services record the first half as they work, each process for itself. The second half describes
the whole deployment, and `runtime.collector` reads it from committed state.
"""

from typing import Literal, NamedTuple

from prometheus_client import Counter, Gauge, Histogram

_WORK = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_WAIT = (0.5, 1, 2.5, 5, 10, 15, 30, 60, 300, 900, 3600, 4 * 3600, 86400, 7 * 86400)

MESSAGES_IN = Counter("veriroute_messages_in", "Messages that a service consumed.", ["service"])
MESSAGES_OUT = Counter("veriroute_messages_out", "Messages that a service sent.", ["service"])
DEAD_LETTERS = Counter("veriroute_dead_letters", "Records and messages refused.", ["service"])
TURN_SECONDS = Histogram(
    "veriroute_turn_seconds", "Time to handle and commit a batch.", ["service"], buckets=_WORK
)
UNHELD_SHARDS = Gauge(
    "veriroute_unheld_shards", "A service's shards that no worker holds, on Kafka.", ["service"]
)
SOLVE_SECONDS = Histogram(
    "veriroute_solve_seconds", "Time to solve a window's assignment.", buckets=_WORK
)
SOLVER_FAILURES = Counter("veriroute_solver_failures", "Windows assigned greedily as CBC failed.")
INGEST_TO_TASK_SECONDS = Histogram(
    "veriroute_ingest_to_task_seconds",
    "Time from a document's arrival to an offer, the wait for capacity included.",
    ["agent"],
    buckets=_WAIT,
)
TASK_TO_VERDICT_SECONDS = Histogram(
    "veriroute_task_to_verdict_seconds",
    "Time from an offer to its first verdict.",
    ["agent"],
    buckets=_WAIT,
)
LLM_TASKS = Counter("veriroute_llm_tasks", "An LLM agent's tasks.", ["agent", "outcome"])
LLM_TOKENS = Counter(
    "veriroute_llm_tokens", "Tokens of every reply, whether or not it counted.", ["agent"]
)
LLM_REQUEST_SECONDS = Histogram(
    "veriroute_llm_request_seconds", "Time of a request to the endpoint.", ["agent"], buckets=_WORK
)


class StateMetric(NamedTuple):
    """A metric that is read from state. It has no sample while its value is unknown."""

    name: str
    documentation: str
    labels: tuple[str, ...]
    type: Literal["gauge", "counter"]


READINGS: list[StateMetric] = []


def _reading(name: str, documentation: str, *labels: str) -> StateMetric:
    kind: Literal["gauge", "counter"] = "counter" if name.endswith("_total") else "gauge"
    READINGS.append(StateMetric(f"veriroute_{name}", documentation, labels, kind))
    return READINGS[-1]


STATE_READABLE = _reading("state_readable", "1 if state could be read. If 0, the rest is absent.")
DOCUMENTS = _reading(
    "documents",
    "Documents that are `ingested`, `resolved`, `labelled`, `ready`, `checked`.",
    "stage",
)
CANDIDATES = _reading("candidates", "Candidates in resolved documents.")
ACCEPTED = _reading("accepted_facts", "Facts that are accepted.")
DISPUTED = _reading("disputed_facts", "Facts on which trusted verdicts conflict.")
LAG = _reading("lag_messages", "Messages that a service has yet to commit.", "service")
BACKLOG = _reading("backlog_candidates", "Candidates that are worth a task and have none.")
BACKLOG_AGE = _reading("backlog_age_seconds", "Age of the oldest document in the backlog.")
DEAD_LETTERS_KEPT = _reading("kept_dead_letters", "Dead letters since the deployment began.")
BUDGET = _reading("budget_limit", "The most that all agents may cost in a period.")
BUDGET_SPENT = _reading("budget_spent", "What all agents have cost in this period.")

PRECISION = _reading(
    "estimated_precision_ratio",
    "Precision of the accepted facts: its `value`, and its 95% interval's `low` and `high`.",
    "bound",
)
RECALL = _reading("estimated_recall_ratio", "The same for recall among candidates.", "bound")
AUDITS = _reading("audits", "Audits behind the estimates: `accepted`, `rejected`.", "stratum")

READY_THRESHOLD = _reading(
    "ready_threshold_ratio", "The confidence from which documents go through."
)
DOCUMENT_AUDITS = _reading("document_audits", "For `max_error`: `done`, and `missing`.", "state")
READY_DRIFTED = _reading(
    "ready_drift_timestamp_seconds", "When ready documents were found wrong too often, or 0."
)

AGENT_CAPACITY = _reading("agent_capacity_tasks", "The most tasks in a period.", "agent", "per")
AGENT_CHARGED = _reading("agent_charged_tasks", "Tasks charged in this period.", "agent", "per")
AGENT_OPEN = _reading("agent_open_tasks", "Tasks now `offered` or `claimed`.", "agent", "state")
AGENT_ANSWERED = _reading("agent_answered_tasks_total", "Tasks that got a verdict.", "agent")
AGENT_EXPIRED = _reading("agent_expired_leases_total", "Leases that ran out.", "agent")
AGENT_SPEND = _reading("agent_spend", "The cost of all its tasks, less refunds.", "agent")
AGENT_ACCURACY = _reading(
    "agent_accuracy_ratio", "An untrusted agent's accuracy on known truth.", "agent"
)
AGENT_TESTED = _reading("agent_tested_answers", "The answers behind that accuracy.", "agent")
AGENT_WEIGHT = _reading(
    "agent_weight", "Log-odds between its yes and its no. At 0 it is ignored.", "agent"
)
AGENT_CHANGED = _reading(
    "agent_change_timestamp_seconds", "When its accuracy last changed, or 0.", "agent"
)
SYSTEM_WEIGHT = _reading("system_weight_ratio", "A system's share of the pooled vote.", "system")
SYSTEM_CHANGED = _reading(
    "system_change_timestamp_seconds", "When its agreement with others changed, or 0.", "system"
)

MODEL_VERSION = _reading("model_version", "The live model. 0 is the untrained vote.")
MODEL_CALIBRATED = _reading("model_calibrated", "1 if confidences are calibrated.")
MODEL_DAMAGED = _reading("model_damaged", "1 if an older model serves for a damaged one.")
TRAINING_FAILED = _reading("training_failed", "1 if the last training failed.")
CHALLENGERS = _reading("challengers_total", "Models `promoted` or `refused`.", "outcome")
