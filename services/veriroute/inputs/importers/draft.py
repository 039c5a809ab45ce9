"""What the importers share: systems' names, and a data folder that appears whole or not at all."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import msgspec

from veriroute.errors import VerirouteError
from veriroute.inputs.formats.lines import plain_name, printable
from veriroute.messages.limits import MAX_DOCUMENT_CHARACTERS

Value = tuple[str, str, int | None, int | None]  # attribute, value, start and end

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

    def __init__(self, files: dict[str, IO[bytes]], tell: Callable[[str], None]) -> None:
        self.documents = self.refused = 0
        self.values: Counter[str | None] = Counter()
        self.tell, self._files = tell, files

    def document(self, doc_id: str, text: str, category: str = "", title: str = "") -> None:
        if len(text) > MAX_DOCUMENT_CHARACTERS:
            raise VerirouteError(
                f"document {doc_id} has {len(text):,} characters; "
                f"the limit is {MAX_DOCUMENT_CHARACTERS:,}"
            )
        self.documents += 1
        about = {"category": category or None, "title": title or None}
        self._row("documents", doc_id=doc_id, **about, text=text)

    def report(
        self, system: str | None, doc_id: str, values: Sequence[Value], *, is_partial: bool = False
    ) -> None:
        """Gold that `is_partial` says nothing of what it leaves out."""
        file = "gold" if system is None else "extractions"
        self.values[system] += len(values)
        if is_partial or not values:
            self._row(file, system=system, doc_id=doc_id, partial=is_partial or None)
        for attribute, value, start, end in values:
            found = {"attribute": attribute, "value": value, "start": start, "end": end}
            self._row(file, system=system, doc_id=doc_id, **found)

    def _row(self, file: str, **row: object) -> None:
        given = {field: value for field, value in row.items() if value is not None}
        self._files[file].write(msgspec.json.encode(given) + b"\n")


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
            yield Draft(dict(opened), tell)
        out.mkdir(exist_ok=True)
        for name, target in targets.items():
            Path(scratch, name).replace(target)
