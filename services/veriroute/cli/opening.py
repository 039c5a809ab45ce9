"""What a command checks before its settings and its data folder become the home's."""

from pathlib import Path

from veriroute.errors import VerirouteError
from veriroute.ingest.tables import ALL, PROGRESS
from veriroute.runtime.home import Home
from veriroute.runtime.project import bind_project
from veriroute.runtime.trust import withdrawal_of
from veriroute.telemetry.progress import stderr


def take_over(home: Home, data: Path | None = None, *, moved: bool = False) -> None:
    """A refusal leaves the home's settings as they were."""
    _require_blobs(home)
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


def _require_blobs(home: Home) -> None:
    """A document whose text is missing would be passed over as stale."""
    if not home.blobs.names("") and any(shard.documents for shard in home.view.each(PROGRESS, ALL)):
        raise VerirouteError(
            f"{home.settings.blobs or home.folder / 'blobs'} is empty, but {home.folder} has "
            "documents. Restore the `blobs` setting, or copy the earlier store's v1 folder there"
        )
