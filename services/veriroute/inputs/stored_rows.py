"""A report's stored rows, as they are to be counted."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from veriroute.core.candidates.mentions import find_mentions
from veriroute.inputs.document import FileRows
from veriroute.inputs.packing import PackedRow, unpack_rows

Filed = tuple[FileRows, PackedRow]


def rows_of(share: FileRows) -> list[PackedRow]:
    if len(share.packs) == 1:
        return unpack_rows(share.packs[0])
    return [row for pack in share.packs for row in unpack_rows(pack)]


def only_failed(shares: list[FileRows]) -> bool:
    """Whether no attempt gave an answer, even an empty one."""
    attempts = (unpack_rows(pack) for share in shares for pack in share.packs)
    return all(rows and "failed" in rows[-1].hints for rows in attempts)


def rename(row: PackedRow, names: Mapping[str, str]) -> None:
    """`names` are by the old name in lower case. One of a list or an object renames its cells."""
    steps = [step for step in row.path if isinstance(step, str)] or [row.attribute]
    whole = names.get(row.attribute.casefold())
    new = (
        [names.get(step.casefold(), step) for step in steps] if whole is None else whole.split(".")
    )
    row.attribute = ".".join(new) if all(new) else ""
    if len(new) == len(steps):
        remaining = iter(new)
        row.path = tuple(next(remaining) if isinstance(step, str) else step for step in row.path)
    elif int not in map(type, row.path):
        row.path = tuple(new) if len(new) > 1 else ()


def stands_in(value: str, text: str) -> bool:
    """A value of a character or two would be there by chance."""
    return len(value) > 2 and value in find_mentions([value], text)


def number_items(filed: list[Filed]) -> None:
    """Each object counts its items from 0, so those of several, as of a page each, are renumbered.

    An object that only repeats another adds no items.
    """
    objects: dict[object, list[PackedRow]] = defaultdict(list)
    for share, row in filed:
        if int in map(type, row.path):
            objects[share.file, row.line].append(row)
    alike: dict[str, list[PackedRow]] = defaultdict(list)
    for cells in objects.values():
        alike[repr([(row.subject, row.path, row.value) for row in cells])] += cells
    numbers: dict[object, dict[tuple[str, int], int]] = defaultdict(dict)
    for content in sorted(alike):
        for row, at, index in sorted(_first_indices(alike[content]), key=lambda cell: cell[2]):
            items = numbers[row.subject, row.path[:at]]
            row.path = (
                *row.path[:at],
                items.setdefault((content, index), len(items)),
                *row.path[at + 1 :],
            )


def _first_indices(rows: list[PackedRow]) -> Iterator[tuple[PackedRow, int, int]]:
    for row in rows:
        yield next((row, at, step) for at, step in enumerate(row.path) if isinstance(step, int))
