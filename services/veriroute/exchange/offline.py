"""What a running deployment would do between two files, for a home that nothing runs in."""

from contextlib import suppress

from veriroute.assigner.tables import OWNER
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home, HomeInUseError
from veriroute.runtime.wiring import build_service
from veriroute.runtime.worker import Worker


def update_facts(home: Home) -> None:
    """Take the verdicts that wait through the services. Training is left to the next `run`."""
    if home.settings.runtime == "embedded":
        with suppress(HomeInUseError), home.exclusive():
            Embedded(home, None).pass_on_records()


def make_offers(home: Home, agent: str, most_open: int) -> None:
    """Close a window now. `most_open` takes the place of the agent's default `max_open`."""
    settings, own = home.settings, home.settings.agents[agent]
    if settings.runtime != "embedded":
        return
    wider = own.model_copy(update={"max_open": own.max_open or most_open})
    settings = settings.model_copy(update={"agents": {**settings.agents, agent: wider}})
    with suppress(HomeInUseError), home.exclusive(), Home(home.folder, settings) as widened:
        Worker(build_service(OWNER, widened), widened.backend).tick(draining=True)
