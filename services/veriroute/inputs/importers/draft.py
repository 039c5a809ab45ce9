"""What the importers share: systems' names, and a data folder that appears whole or not at all."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec

from veriroute.errors import VerirouteError
from veriroute.inputs.formats.lines import plain_name, printable
from veriroute.messages.identity import attribute_name
from veriroute.messages.limits import MAX_DOCUMENT_CHARACTERS

_FILES = ("documents", "extractions", "gold")


def name_systems(runs: Sequence[Path]) -> dict[str, Path]:
    """A system takes its file's name, without the extension if that still tells it apart."""
    stems = Counter(plain_name(run).stem for run in runs)
    systems: dict[str, Path] = {}
    for run in runs:
        name = plain_name(run)
        system = printable(name.stem if stems[name.stem] == 1 else name.name)
        if system in systems:
            raise VerirouteError(
                f"{systems[system]} and {run} would both be the system {system}; rename one"
            )
        systems[system] = run
    return systems


class Draft:
    """A data folder being written. Gold goes under the system `None`."""

    def __init__(self, write: dict[str, Callable[[bytes], int]], tell: Callable[[str], None]):
        self.documents = self.refused = 0
        self.values: Counter[str | None] = Counter()
        self.tell = tell
        self._write = write
        self._attributes: dict[str | None, set[str]] = defaultdict(set)

    def document(self, doc_id: str, text: str, category: str = "", title: str = "") -> None:
        if len(text) > MAX_DOCUMENT_CHARACTERS:
            raise VerirouteError(
                f"document {doc_id} has {len(text):,} characters; "
                f"the limit is {MAX_DOCUMENT_CHARACTERS:,}"
            )
        self.documents += 1
        row = {"doc_id": doc_id, "category": category or None, "title": title or None, "text": text}
        self._row("documents", row)

    def value(
        self,
        system: str | None,
        doc_id: str,
        attribute: str,
        value: str,
        start: int | None = None,
        end: int | None = None,
    ) -> None:
        self.values[system] += 1
        self._attributes[system].add(attribute_name(attribute))
        found = {"attribute": attribute, "value": value, "start": start, "end": end}
        self._row(_file_of(system), {"system": system, "doc_id": doc_id, **found})

    def nothing(self, system: str | None, doc_id: str) -> None:
        """An empty report, or gold without values."""
        self.values[system] += 0
        self._row(_file_of(system), {"system": system, "doc_id": doc_id})

    def partial(self, doc_id: str) -> None:
        """The document's gold says nothing of what it leaves out."""
        self._row("gold", {"doc_id": doc_id, "partial": True})

    def refuse(self, place: str, cause: str) -> None:
        self.refused += 1
        self.tell(f"{place}: {cause}")

    def compare_attributes(self) -> None:
        gold = self._attributes.pop(None, set())
        for system, own in self._attributes.items():
            if gold and gold.isdisjoint(own):
                self.tell(
                    f"the run {system} does not match the gold: it has attributes such as "
                    f"{min(own)!r}, and the gold such as {min(gold)!r}"
                )

    def _row(self, file: str, row: Mapping[str, object]) -> None:
        given = {field: value for field, value in row.items() if value is not None}
        self._write[file](msgspec.json.encode(given) + b"\n")


def _file_of(system: str | None) -> str:
    return "gold" if system is None else "extractions"


@contextmanager
def drafting(out: Path, tell: Callable[[str], None], replace: bool = False) -> Iterator[Draft]:
    """Other files in `out`, such as its settings, stay."""
    targets = {name: out / f"{name}.jsonl" for name in _FILES}
    if not replace and (taken := [path for path in targets.values() if path.exists()]):
        raise VerirouteError(f"{taken[0]} exists; choose another --out, or pass --replace")
    out.parent.mkdir(parents=True, exist_ok=True)
    beside = out if out.is_dir() else out.parent
    with tempfile.TemporaryDirectory(prefix=".import-", dir=beside) as scratch:
        with ExitStack() as files:
            opened = {name: files.enter_context(Path(scratch, name).open("wb")) for name in _FILES}
            draft = Draft({name: file.write for name, file in opened.items()}, tell)
            yield draft
        draft.compare_attributes()
        out.mkdir(exist_ok=True)
        for name, target in targets.items():
            Path(scratch, name).replace(target)
