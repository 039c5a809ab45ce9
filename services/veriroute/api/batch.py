"""Documents that are all at hand, taken through the core without services or files."""

import dataclasses
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from veriroute.api.allocation import collector_paused
from veriroute.core.answers.aliases import Aliases, aliases_in
from veriroute.core.answers.matching import Matching, unscored
from veriroute.core.answers.rows import VerdictRows, recorded_aliases
from veriroute.core.belief.belief import Belief
from veriroute.core.candidates.locating import located
from veriroute.core.candidates.tally import tally_of
from veriroute.core.examples import Example
from veriroute.core.resolution import resolve
from veriroute.core.training.bundle import Bundle
from veriroute.core.training.fit import Training
from veriroute.inputs.folder import Folder
from veriroute.messages.answers import Alias, Answer
from veriroute.messages.candidates import Scored, Snapshot, Tally
from veriroute.messages.values import CollectedVerdict
from veriroute.scorer.features import FeatureCache
from veriroute.settings import Settings
from veriroute.storage.blobs import Texts
from veriroute.storage.memory import MemoryBlobs
from veriroute.storage.models import Models
from veriroute.telemetry.progress import progress, stderr, watched
from veriroute.trainer.contest import challenge

_SCORED_AT_ONCE = 256


class Batch:
    """A folder in memory. `blobs` may bring a model or features, and `logs` earlier answers."""

    def __init__(
        self,
        folder: Folder,
        settings: Settings,
        blobs: Mapping[str, bytes] | None = None,
        logs: Mapping[str, Sequence[Answer]] | None = None,
        inherited: Sequence[Alias] = (),
    ) -> None:
        self.inherited = inherited
        self._counted: dict[str, Tally] = {}
        self.folder, self.settings, self.logs = folder, settings, logs or {}
        self.blobs = MemoryBlobs(blobs or {})
        self.models, texts = Models(self.blobs), Texts(self.blobs)
        self.features = FeatureCache(settings, texts)
        for revision, text in folder.texts.items() if self.features.enabled else ():
            texts.write(revision, text)

    @cached_property
    def aliases(self) -> Aliases:
        """Gathers the aliases that came with a model, and then those in the verdicts' rows."""
        logs = (recorded_aliases(one.doc_id, one.collected) for one in self.folder.snapshots)
        said = (alias for log in logs for alias in aliases_in(log, self.settings.trusted))
        return Aliases([*self.inherited, *said], self.settings)

    @cached_property
    @collector_paused()
    def tallies(self) -> list[Tally]:
        snapshots = progress(self.folder.snapshots, "Counting votes")
        return [self._counted.get(one.doc_id) or self._tally(one) for one in snapshots]

    def _tally(self, given: Snapshot) -> Tally:
        snapshot = self.aliases.applied(given)
        tally = tally_of(snapshot, self.folder.texts[snapshot.revision], self.settings)
        return located(tally, snapshot, self.folder.pages.get(snapshot.original or "", []))

    def with_rows(
        self,
        collected: Mapping[str, list[CollectedVerdict]],
        settings: Settings,
        blobs: Mapping[str, bytes],
        inherited: Sequence[Alias],
    ) -> "Batch":
        """The same documents, some with other verdicts. `settings` differ only in their agents.

        Votes are counted again only in those, and in the documents that a new alias touches.
        """
        snapshots = [
            replace(one, collected=collected[one.doc_id]) if one.doc_id in collected else one
            for one in self.folder.snapshots
        ]
        folder = dataclasses.replace(self.folder, snapshots=snapshots)
        batch = Batch(folder, settings, blobs, self.answers, inherited)
        batch._counted = {
            one.doc_id: tally
            for one, tally in zip(self.folder.snapshots, self.tallies, strict=True)
            if one.doc_id not in collected
            and batch.aliases.applied(one) == self.aliases.applied(one)
        }
        return batch

    @cached_property
    @collector_paused()
    def answers(self) -> dict[str, Sequence[Answer]]:
        """Gathers each document's earlier answers and the rows of its verdicts."""
        answers = dict(self.logs)
        for tally in (tally for tally in self.tallies if tally.verdicts):
            matching = Matching(unscored(tally), self.folder.texts[tally.revision], self.settings)
            answers[tally.doc_id] = VerdictRows(matching).added_to(answers.get(tally.doc_id, ()))
        return answers

    def examples(self) -> list[Example]:
        """The documents with gold, or with a trusted verdict."""
        texts, answers = self.folder.texts, self.answers
        examples = (
            Example.answered(one, texts[one.revision], self.settings, answers.get(one.doc_id, ()))
            for one in self.tallies
            if one.gold is not None or one.doc_id in answers
        )
        return [one for one in examples if one.tally.gold is not None or one.known.any()]

    def fit(self, *, gold_only: bool = False) -> None:
        """Fits as `run` does: first on the gold, then a challenger that has the verdicts too."""
        labelled = self.examples()
        gold = [example for example in labelled if example.tally.gold is not None]
        more = self.settings.trainer.retrain and not gold_only and len(labelled) > len(gold)
        for examples in (gold, labelled if more else []):
            if any(example.known.any() for example in examples):
                if watched():
                    stderr.print(f"Fitting on {len(examples):,} labelled documents")
                challenge(
                    Training(examples, self.features, self.settings, time.time()), self.models
                )

    @cached_property
    def bundle(self) -> Bundle:
        """The live model. Ask only once all fitting is done."""
        return Bundle.from_files(self.models.open(self.models.live()))

    @cached_property
    @collector_paused()
    def scored(self) -> list[Scored]:
        scored, version = [], self.models.live()
        for start in progress(range(0, len(self.tallies), _SCORED_AT_ONCE), "Fusing"):
            tallies = self.tallies[start : start + _SCORED_AT_ONCE]
            scored += self.bundle.score(tallies, self.features, self.settings)
        for one in scored:
            one.model = version
        return scored

    def beliefs(self, settings: Settings) -> Iterator[Belief]:
        folder, links, rates = self.folder, self.bundle.links, self.bundle.scorer.rates
        for one in self.scored:
            answers, text = self.answers.get(one.doc_id, ()), folder.texts[one.tally.revision]
            yield resolve(
                one, answers, text, links, rates, settings, folder.profile.attributes
            ).belief
