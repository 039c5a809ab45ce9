from typing import TYPE_CHECKING

import msgspec
import typer

from veriroute.cli.options import DEFAULT_HOME, AsJson, ConfigFile, HomeFolder, existing_home
from veriroute.cli.output import percent, print_json, print_line, print_table
from veriroute.core.profile.summary import readings

if TYPE_CHECKING:
    from veriroute.queries.status import AgentStatus, Status

app = typer.Typer()

_AGENT_COLUMNS = (
    "agent", "capacity used", "offered", "claimed", "answered", "spend", "accuracy", "weight",
)  # fmt: skip


@app.command()
def status(
    as_json: AsJson = False, home: HomeFolder = DEFAULT_HOME, config: ConfigFile = None
) -> None:
    """Show progress, estimated quality, and each agent's load and record."""
    from veriroute.cli.quality import print_quality
    from veriroute.core.quality.table import quality_table
    from veriroute.queries.quality import checked_in
    from veriroute.queries.status import read_status

    with existing_home(home, config) as opened:
        current = read_status(opened)
        audits = current.estimate.accepted_audits + current.estimate.rejected_audits
        quality = quality_table(checked_in(opened)) if audits or current.labelled else []
    if as_json:
        print_json(msgspec.to_builtins(current) | {"quality": quality})
        return
    for name, value in _lines(current).items():
        if value:
            print_line(f"{name:<13}{value}")
    for name, lines in (("attributes", readings(current.profile)), ("note", current.warnings)):
        for number, line in enumerate(lines):
            print_line(f"{'' if number else name:<13}{line}")
    print_quality(quality)
    if current.agents:
        print_table(_AGENT_COLUMNS, (_agent_row(*pair) for pair in current.agents.items()))


def _agent_row(name: str, agent: "AgentStatus") -> list[object]:
    limit = "" if agent.capacity is None else f" of {agent.capacity} ({agent.per})"
    accuracy = None if agent.accuracy is None else f"{percent(agent.accuracy)}% of {agent.tested}"
    weight = None if agent.weight is None else f"{agent.weight:.2f}"
    load = f"{agent.charged}{limit}", agent.offered, agent.claimed, agent.answered
    return [name, *load, f"{agent.spend:g}", accuracy, "trusted" if agent.trusted else weight]


def _lines(status: "Status") -> dict[str, str]:
    from veriroute.cli.intervals import estimate_lines

    model, estimate, readiness = status.model, status.estimate, status.readiness
    return {
        "documents": f"{status.resolved:,} of {status.documents:,} resolved, "
        f"{status.labelled:,} labelled",
        "ready": f"{readiness.ready:,}, with {readiness.checked:,} checked. {readiness.promise}",
        "facts": f"{status.accepted:,} accepted; {status.candidates:,} candidates, "
        f"{status.verdicts:,} verdicts, {status.disputed:,} disputed",
        **estimate_lines(estimate, any(agent.trusted for agent in status.agents.values())),
        "model": f"{model.version} ({model.method})",
        "backlog": f"{status.backlog:,} candidates worth a task" if status.agents else "",
        "budget": "" if status.budget is None else f"{status.spent:g} of {status.budget:g} spent",
        "lag": ", ".join(f"{name} {lag:,}" for name, lag in status.lag.items() if lag),
    }
