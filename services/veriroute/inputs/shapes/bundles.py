"""One JSON object that holds many rows, as a service's response or `DataFrame.to_json` does."""

from typing import Any

from veriroute.inputs.formats.json_text import Row
from veriroute.inputs.shapes.presets import ANYWHERE
from veriroute.inputs.shapes.shape import getter

_NAMES_A_DOCUMENT = {*ANYWHERE["id"], "text"}
_WHO, _SPANS = getter("completed_by.id || completed_by"), getter("result[?value.labels].value")
# Azure AI Language answers a call with `results`, and a job with those of each of its tasks.
_AZURE_RESULTS = getter("[results, tasks.items[].results][] | [?documents].[documents, errors][][]")
_LISTS = (
    "documents", "errors", "ResultList", "ErrorList", "reports", "gold", "verdicts", "data", "rows",
    "records", "results", "items", "examples", "extractions", "predictions",
)  # fmt: skip


def rows_within(row: Row, keyed_by_id: bool) -> list[Any] | None:
    """Unpacks an object of rows, or returns `None` for a row. `keyed_by_id` allows ids as keys."""
    if isinstance(ids := row.get("doc_id"), dict | list):
        return _from_columns(row, ids)
    if isinstance(row.get("data"), dict) and _is_list_of(dict, row.get("annotations")):
        return _annotations(row)
    if not _NAMES_A_DOCUMENT.isdisjoint(row):
        return None
    if results := _AZURE_RESULTS(row):
        return [one for one in results if isinstance(one, dict)]
    if isinstance(columns := row.get("columns"), list) and _is_list_of(list, row.get("data")):
        return [dict(zip(map(str, columns), cells, strict=False)) for cells in row["data"]]
    lists = [row[key] for key in _LISTS if _is_list_of(dict, row.get(key))]
    if any(not _NAMES_A_DOCUMENT.isdisjoint(held[0].keys() - {"text"}) for held in lists if held):
        return [inner for held in lists for inner in held] if keyed_by_id else None
    if (
        keyed_by_id
        and row
        and all(isinstance(v, dict) or _is_list_of(dict, v) for v in row.values())
    ):
        return [
            one if "doc_id" in one else {"doc_id": key, "output": one} for key, one in row.items()
        ]
    return None


def _annotations(task: Row) -> list[Row]:
    """A Label Studio task has each annotator's spans."""
    about = {"id": task.get("id"), **task["data"]}
    return [
        about | {"annotator": _WHO(one), "spans": _SPANS(one) or []}
        for one in task["annotations"]
        if not one.get("was_cancelled")
    ]


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(element, kind) for element in value)


def _from_columns(table: Row, ids: dict[str, Any] | list[Any]) -> list[Row] | None:
    if not ids or not all(type(c) is type(ids) and len(c) == len(ids) for c in table.values()):
        return None
    if isinstance(ids, dict):
        return [{name: column.get(key) for name, column in table.items()} for key in ids]
    return [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]
