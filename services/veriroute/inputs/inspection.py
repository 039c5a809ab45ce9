"""Everything that `veriroute check` reports on a data folder."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from veriroute.core.candidates.tally import tally_of
from veriroute.core.profile.inference import profile_of, with_profile
from veriroute.core.profile.sample import sample_of, sample_order
from veriroute.core.profile.summary import conclusions, readings
from veriroute.core.rules.learning import suggestions_for
from veriroute.errors import VerirouteError
from veriroute.inputs.descriptions import FileReading, readings_of
from veriroute.inputs.folder import FolderScan
from veriroute.inputs.formats.lines import is_gzipped, printable
from veriroute.inputs.layout import KINDS, Source
from veriroute.inputs.problems import CommonCause, grouped
from veriroute.inputs.rule_checks import unknown_in_rules
from veriroute.inputs.soundness import mismatches_in, several_answers_in, warnings_in
from veriroute.inputs.verdict_checks import unknown_agents, unmatched_in, unmatched_warning
from veriroute.inputs.verdicts import read_verdicts
from veriroute.messages.candidates import Snapshot
from veriroute.originals.records import without_ocr
from veriroute.settings import Settings

_PILE_BYTES = 32 << 20
_MAX_PILES = 200  # each is an open file
_GZIP_RATIO = 8
_THINNED_EVERY = 200  # documents
_TRIED_FOR_RULES = 60  # documents


class RowProblem(Struct):
    file: str
    line: int | None
    cause: str


class SystemCoverage(Struct):
    """`coverage` is the share of all documents on which the system has a row."""

    extractions: int
    documents: int
    coverage: float
    labelled: int
    attributes: int


class Inspection(Struct):
    """Each of the `rules` and `suggested_rules` has the share of its cases in which it holds."""

    documents: int
    labelled: int
    categories: dict[str, int]
    extractions: int
    gold: int
    verdicts: int
    systems: dict[str, SystemCoverage]
    files: list[FileReading]
    attributes: list[str]
    conclusions: list[str]
    rules: dict[str, float]
    suggested_rules: dict[str, float]
    problems: list[RowProblem]
    causes: list[CommonCause]
    mismatches: list[str]
    warnings: list[str]


def inspect_folder(folder: Path, settings: Settings) -> Inspection:
    """A large folder is sorted through temporary files, so that it need not fit in memory."""
    settings = without_ocr(settings)
    reading = FolderScan(folder, settings)
    paths = [source.path for source in reading.sources]
    size = sum(path.stat().st_size * (_GZIP_RATIO if is_gzipped(path) else 1) for path in paths)
    documents = reading.documents(piles=min(size // _PILE_BYTES + 1, _MAX_PILES))
    labelled, sample = 0, []
    for number, (snapshot, _) in enumerate(documents, 1):
        labelled += snapshot.gold is not None
        sample.append(snapshot)
        if number % _THINNED_EVERY == 0:
            sample = _thinned(sample)
    profile = profile_of(sample, settings)
    counted, tried = reading.counted, _thinned(sample)[:_TRIED_FOR_RULES]
    tallies = (tally_of(with_profile(one, profile, ()), "", settings) for one in tried)
    return Inspection(
        documents=len(counted.categories),
        labelled=labelled,
        categories=dict(sorted(Counter(counted.categories.values()).items())),
        extractions=sum(system.values for system in counted.systems.values()),
        gold=counted.gold.values,
        verdicts=counted.verdicts.values,
        systems={
            name: SystemCoverage(
                extractions=system.values,
                documents=system.documents,
                coverage=system.documents / max(len(counted.categories), 1),
                labelled=system.labelled,
                attributes=len(system.attributes),
            )
            for name, system in sorted(counted.systems.items())
        },
        files=[
            described
            for source in reading.sources
            for described in readings_of(source, counted.files[source.name], settings)
        ],
        attributes=list(readings(profile)),
        conclusions=[
            *conclusions(profile),
            *several_answers_in(counted),
            *unknown_agents(counted.agents, settings),
        ],
        rules={rule: own.holds for rule, own in profile.rules.items() if own.cases},
        suggested_rules=suggestions_for(tallies, profile, settings),
        causes=grouped(reading.problems),
        problems=[
            RowProblem(letter.source, letter.line, letter.cause) for letter in reading.problems
        ],
        mismatches=[
            *mismatches_in(counted),
            *_replay_faults(settings, reading),
            *unknown_in_rules(reading.sources, settings),
        ],
        warnings=[
            *warnings_in(counted),
            *unmatched_warning(unmatched_in(reading.sources, profile, settings)),
            *_stray_originals(reading),
            *_unread(folder, reading.sources, settings),
        ],
    )


def _thinned(snapshots: list[Snapshot]) -> list[Snapshot]:
    """Keeps the snapshots that may yet be in one of the profile's two samples."""
    ordered = sorted(snapshots, key=lambda snapshot: sample_order(snapshot.doc_id))
    labelled = (snapshot for snapshot in ordered if snapshot.gold is not None)
    return list({one.doc_id: one for one in (*sample_of(ordered), *sample_of(labelled))}.values())


def _replay_faults(settings: Settings, reading: FolderScan) -> Iterator[str]:
    for name, agent in settings.agents.items():
        if agent.file is not None:
            try:
                ids = {doc_id for doc_id, _ in read_verdicts(agent.file, settings, name)}
            except VerirouteError as error:
                yield str(error)
            else:
                if ids and ids.isdisjoint(reading.counted.categories):
                    yield f"{agent.file} does not match the document list: it names none of them"


def _stray_originals(reading: FolderScan) -> Iterator[str]:
    known = reading.counted.categories
    if stray := [file.name for file in reading.originals.values() if file.doc_id not in known]:
        yield f"{len(stray):,} originals, such as {stray[0]}, are not named after any `doc_id`"


def _unread(folder: Path, sources: list[Source], settings: Settings) -> Iterator[str]:
    """Warns of the files that look like input, but are not read."""
    read = {source.path.resolve() for source in sources}
    read |= {agent.file.resolve() for agent in settings.agents.values() if agent.file}
    read |= {path.with_suffix(".txt") for path in read if path.suffix == ".ann"}
    stems = tuple(kind.removesuffix("s") for kind in KINDS)
    for entry in sorted(folder.iterdir()):
        if entry.name.lower().startswith(stems):
            for path in sorted(entry.rglob("[!.]*")) if entry.is_dir() else [entry]:
                if path.is_file() and path.resolve() not in read and path.suffix != ".conf":
                    yield (
                        f"{printable(str(path.relative_to(folder)))} is not read; input is "
                        f"{', '.join(KINDS)}, each a .jsonl, .json, .csv, .tsv, .parquet or "
                        ".xlsx file, or a folder of them"
                    )
