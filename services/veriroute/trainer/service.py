"""The trainer service: labels in; model versions out, through the model store."""

from collections import Counter
from collections.abc import Sequence

import structlog

from veriroute.core.examples import Example
from veriroute.core.fusion.system_changes import SystemChanges
from veriroute.core.reliability.rates import answers_on_known_truth
from veriroute.core.training.card import Card
from veriroute.core.training.drift import Readings, agreements
from veriroute.core.training.fit import Training, settings_digest
from veriroute.errors import VerirouteError
from veriroute.messages.base import Message
from veriroute.messages.candidates import Labels, Retrain
from veriroute.messages.identity import unit_interval
from veriroute.scorer.features import FeatureCache
from veriroute.service import Service, Turn
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.storage.models import Loaded, Models
from veriroute.trainer.contest import challenge, refresh_rates
from veriroute.trainer.pruning import prune
from veriroute.trainer.tables import JOURNAL, LABELS, OWNER, TRACKS, Journal

# Every promotion rescores every document, so the labels needed for a refit grow geometrically.
_GROWTH = 0.25
_ANSWERS_PER_REFRESH = 20
_QUIET_SECONDS = 2.0
_LONGEST_WAIT_FOR_QUIET = 30.0
_MOST_CANDIDATES = 300_000
_AGENT_STEP = 0.15  # in accuracy
_SYSTEM_STEP = 0.4  # in agreement, which differs far more between documents

log = structlog.get_logger()


class Trainer(Service):
    name = OWNER
    topics = (Labels.TOPIC,)

    def __init__(self, settings: Settings, texts: Texts, models: Models) -> None:
        self._settings = settings
        self._models = models
        self._cards = Loaded(models, Card.from_files)
        self._features = FeatureCache(settings, texts)
        self._wanted = settings_digest(settings)

    def handle(self, messages: Sequence[Message], turn: Turn) -> None:
        journal = turn.state.get(JOURNAL, "all") or Journal()
        tracks: dict[str, Readings] = {}
        for message in messages:
            if isinstance(message, Retrain):
                journal.requested = True
                journal.agent_changes |= dict.fromkeys(message.afresh, turn.now)
            elif isinstance(message, Labels):
                self._file(message, journal, tracks, turn)
        for key, track in tracks.items():
            turn.state.put(TRACKS, key, track)
            _look_for_change(key, track, journal)
        turn.state.put(JOURNAL, "all", journal)

    def tick(self, turn: Turn) -> None:
        journal = turn.state.get(JOURNAL, "all")
        if journal is None or not (due := self._due(journal, turn)):
            return
        examples = self._examples(journal, turn)
        training = Training(
            examples,
            self._features,
            self._settings,
            turn.now,
            SystemChanges(changes=journal.system_changes),
            journal.agent_changes,
        )
        only_rates = all(source.startswith("agent/") for source in due)
        journal.failure = ""
        try:
            self._train(training, journal, only_rates)
            prune(self._models, self._settings.trainer.keep_models)
        except (VerirouteError, OSError):
            raise
        except Exception as error:
            # The live model still works, so the stream should not stop for this.
            journal.failure = type(error).__name__
            log.exception("training failed")
        counts = Counter(source for example in examples for source, *_ in self._labels(example))
        for source in due if only_rates else list(journal.new):
            journal.fitted[source] = counts[source]
            journal.new.pop(source, None)
        journal.first_new_at = turn.now if journal.new else None
        journal.requested, journal.settings = False, self._wanted
        journal.trusted = sorted(self._settings.trusted)
        turn.state.put(JOURNAL, "all", journal)

    def _train(self, training: Training, journal: Journal, only_rates: bool) -> None:
        live = self._cards[self._models.live()]
        unchanged = (live.data, live.settings) == (training.digest(), self._wanted)
        if not any(example.known.any() for example in training.examples):
            if any(journal.fitted.values()):  # all that the model learned from has been taken back
                self._models.promote(0)
            return
        if unchanged and not journal.requested:
            return
        if only_rates:
            refresh_rates(training, self._models)
            return
        outcome = challenge(training, self._models)
        journal.promoted += outcome.promoted
        journal.refused += not outcome.promoted
        log.info("trained", model=outcome.version, live=outcome.promoted, why=outcome.card.note)

    def _due(self, journal: Journal, turn: Turn) -> list[str]:
        """The reasons to train now: sources with enough new labels, or "request"."""
        options, live = self._settings.trainer, self._models.live()
        fitted_for = journal.settings or self._cards[live].settings
        if journal.requested or not self._settings.trusted.issuperset(journal.trusted):
            return ["request"]
        waited = turn.now - (journal.first_new_at or turn.now)
        busy = turn.now - journal.last_new_at < _QUIET_SECONDS
        if busy and waited < _LONGEST_WAIT_FOR_QUIET and not turn.draining:
            return []
        if live and fitted_for != self._wanted:
            return ["settings"]
        if "gold" in journal.new and (not live or (turn.draining and options.retrain)):
            return ["gold"]
        if not options.retrain:
            return []
        if waited >= options.interval or (turn.draining and not live):
            return list(journal.new)
        return [
            source
            for source, count in journal.new.items()
            if count >= self._enough(source, journal.fitted.get(source, 0))
        ]

    def _enough(self, source: str, fitted: int) -> float:
        """Verdicts are on doubtful candidates, so a few teach something beside much gold."""
        least = self._settings.trainer.min_labels
        if source.startswith("agent/"):
            least = min(least, _ANSWERS_PER_REFRESH)
        return max(least, _GROWTH * fitted)

    def _file(
        self, labels: Labels, journal: Journal, tracks: dict[str, Readings], turn: Turn
    ) -> None:
        old, new = self._example(turn.state.get(LABELS, labels.doc_id)), self._example(labels)
        turn.state.put(LABELS, labels.doc_id, labels if new else None)
        journal.candidates += len(new.truth if new else ()) - len(old.truth if old else ())
        for source, *_ in self._labels(old) ^ self._labels(new):
            journal.new[source] = journal.new.get(source, 0) + 1
            journal.first_new_at = journal.first_new_at or turn.now
            journal.last_new_at = turn.now
        if new is None:
            return

        def track(key: str) -> Readings:
            return tracks.setdefault(key, turn.state.get(TRACKS, key) or Readings())

        tally = new.tally
        for index, item in answers_on_known_truth(new):
            # Collected verdicts were given on other candidates than tasks are, so do not compare.
            if item.task and item.agent not in self._settings.trusted:
                right = float(item.verdict == new.truth[index])
                track(f"agent/{item.agent}").note(item.task, item.at, right)
        if old is None:
            for system, share in agreements(tally):
                track(f"system\n{system}\n{tally.category}").note(
                    tally.doc_id, tally.received_at, share
                )

    def _example(self, labels: Labels | None) -> Example | None:
        if labels is None or labels.tally is None:
            return None
        return Example.of(labels.tally, labels.evidence, self._settings)

    def _examples(self, journal: Journal, turn: Turn) -> list[Example]:
        """Reads all the examples or, past a size at which more only cost time, a fixed sample."""
        share = _MOST_CANDIDATES / max(journal.candidates, 1)
        kept = (row for key, row in turn.state.scan(LABELS) if unit_interval("fit", key) < share)
        return list(filter(None, map(self._example, kept)))

    def _labels(self, example: Example | None) -> set[tuple[str, str, object]]:
        """What an example teaches, as comparable items that each begin with their source."""
        if example is None:
            return set()
        source = "gold" if example.complete else "trusted"
        labels: set[tuple[str, str, object]] = {
            (source, candidate.id, (truth, *candidate.systems))
            for candidate, truth, known in zip(
                example.tally.candidates, example.truth, example.known, strict=True
            )
            if known
        }
        return labels | {
            (f"agent/{item.agent}", item.candidate, item.verdict)
            for _, item in answers_on_known_truth(example)
            if item.agent not in self._settings.trusted
        }


def _look_for_change(key: str, track: Readings, journal: Journal) -> None:
    if key.startswith("agent/"):
        agent = key.removeprefix("agent/")
        if (at := track.change(journal.agent_changes.get(agent, 0), _AGENT_STEP)) is None:
            return
        journal.agent_changes[agent] = at
        log.warning("an agent's accuracy changed", agent=agent)
    else:
        system = key.split("\n")[1]
        changes = journal.system_changes.get(system, [])
        if (at := track.change(max(changes, default=0), _SYSTEM_STEP)) is None:
            return
        journal.system_changes[system] = [*changes, at]
        log.warning("a system's agreement with the others changed", system=system)
    journal.requested = True
