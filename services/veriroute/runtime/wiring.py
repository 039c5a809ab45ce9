"""The one place where services meet their stores and settings."""

from functools import partial
from pathlib import Path

import structlog

from veriroute.agents.builtin import BrokenAgent
from veriroute.agents.replay import ReplayAgent, recorded_verdicts
from veriroute.errors import VerirouteError
from veriroute.ingest.reader import FolderReader
from veriroute.ingest.release import Downstream
from veriroute.ingest.service import Ingest
from veriroute.ingest.tables import PROGRESS, known_attributes
from veriroute.messages.tasks import Grant, Offer
from veriroute.resolver.aliases import current_aliases
from veriroute.runtime.dead_letters import LetterKeeper
from veriroute.runtime.home import Home
from veriroute.runtime.originals import HeldOriginal
from veriroute.runtime.pacing import room_for_rescoring
from veriroute.runtime.scrubber import Scrubber
from veriroute.service import Service
from veriroute.service.state import View
from veriroute.settings import Settings
from veriroute.trainer.tables import LABELS

PIPELINE = ("reader", "ingest", "ensemble", "scorer", "resolver", "assigner", "trainer")
UPKEEP = ("letters", "scrubber")  # on Kafka, they run beside the assigner

log = structlog.get_logger()


def builtin_agents(settings: Settings) -> list[str]:
    """The names of their services."""
    return [f"agent.{name}" for name, agent in settings.agents.items() if agent.kind != "external"]


def build_service(name: str, home: Home, data: Path | None = None) -> Service:
    """A process imports only its own service's libraries, so that it restarts quickly."""
    settings, texts, models = home.settings, home.texts, home.models
    match name:
        case "reader":
            if data is None:
                raise VerirouteError("the reader needs a data folder; pass --data")
            return FolderReader(data, settings, texts)
        case "ingest":
            room = partial(room_for_rescoring, home.backend)
            return Ingest(
                settings, texts, models, Downstream(_fitted_revision, room, current_aliases)
            )
        case "ensemble":
            from veriroute.ensemble.service import EnsembleService

            return EnsembleService(settings, texts, models)
        case "scorer":
            from veriroute.scorer.service import ScorerService

            return ScorerService(settings, texts, models)
        case "resolver":
            from veriroute.resolver.service import Resolver

            # Embedded, nothing could read the topic; `export` and the gateway read the state.
            publish = settings.runtime == "kafka"
            return Resolver(settings, texts, models, known_attributes, publish_facts=publish)
        case "assigner":
            from veriroute.assigner.service import Assigner

            return Assigner(
                settings,
                texts,
                _share_resolved,
                missing_audits=partial(_missing_audits, settings),
                attributes=known_attributes,
            )
        case "trainer":
            from veriroute.trainer.service import Trainer

            return Trainer(settings, texts, models)
        case "letters":
            return LetterKeeper()
        case "scrubber":
            agents = settings.agents if settings.runtime == "embedded" else ()
            notices = [kind.topic_of(agent) for agent in agents for kind in (Offer, Grant)]
            return Scrubber(home.backend, home.index.scrub, notices)
        case _ if name in builtin_agents(settings):
            return _agent(name.removeprefix("agent."), home)
    known = ", ".join([*PIPELINE, "gateway", "agents", *builtin_agents(settings)])
    raise VerirouteError(f"there is no service {name!r}; choose from {known}")


def _agent(name: str, home: Home) -> Service:
    settings = home.settings
    agent = settings.agents[name]
    if agent.file is None:
        from veriroute.agents.llm import LlmAgent  # its client takes a second to import

        return LlmAgent(name, agent, partial(_original, home))
    try:
        return ReplayAgent(name, recorded_verdicts(agent.file, name, settings), settings)
    except VerirouteError as error:
        log.error("the agent cannot read its file", agent=name)
        return BrokenAgent(name, f"{error}.")


def _original(home: Home, doc_id: str) -> tuple[bytes, int]:
    held = HeldOriginal.of(home, doc_id)
    return (content, len(held.pages())) if held and (content := held.content()) else (b"", 0)


def _share_resolved(view: View) -> float:
    from veriroute.resolver.tables import current_totals

    documents = sum(shard.documents for shard in view.each(PROGRESS, "all"))
    return min(current_totals(view).documents / documents, 1.0) if documents else 1.0


def _missing_audits(settings: Settings, view: View) -> int:
    from veriroute.resolver.tables import current_estimate

    width = settings.assigner.precision_width
    return current_estimate(view, width).missing_for_width if width else 0


def _fitted_revision(view: View, doc_id: str) -> str | None:
    labels = view.get(LABELS, doc_id)
    return labels.tally.revision if labels and labels.tally else None
