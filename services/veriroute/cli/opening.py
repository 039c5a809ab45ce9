"""What a command checks before its settings and its data folder become the home's."""

from pathlib import Path

from veriroute.errors import VerirouteError
from veriroute.runtime.home import Home
from veriroute.runtime.project import bind_project
from veriroute.runtime.trust import withdrawal_of
from veriroute.telemetry.progress import stderr


def take_over(home: Home, data: Path | None = None, *, moved: bool = False) -> None:
    """A refusal leaves the home's settings as they were."""
    if data is not None:
        bind_project(home, data, moved=moved)
    for agent in sorted(home.trusted_before - home.settings.trusted):
        settled, changed = withdrawal_of(agent, home.view, home.models, home.settings)
        effect = (
            f"reopens the {settled:,} facts that it settled, and {changed:,} of them go the other "
            "way until its verdicts are weighed as an untrusted agent's"
        )
        if "trusted" in home.settings.agents[agent].model_fields_set:
            stderr.print(f"Withdrawing trust from {agent} {effect}.")
        elif settled:
            raise VerirouteError(
                f"{agent} was trusted, and the settings no longer say. Withdrawing trust {effect}. "
                f"Write `trusted = false` under [agents.{agent}] to do that, or `trusted = true`."
            )
    home.save_settings()
