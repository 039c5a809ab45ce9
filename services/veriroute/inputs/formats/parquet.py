"""Parquet files, whose size once unpacked is known before a row is built."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from veriroute.inputs.formats.headers import column_name
from veriroute.inputs.formats.json_text import NumberedRows
from veriroute.inputs.formats.lines import BrokenFileError
from veriroute.inputs.formats.native import native_rows
from veriroute.messages.limits import MAX_UNPACKED_BYTES, MAX_WHOLE_CELLS

_TOO_LARGE = (
    f"the file unpacks to more than the limit of {MAX_WHOLE_CELLS:,} cells or "
    f"{MAX_UNPACKED_BYTES:,} bytes; split it, or write JSON Lines"
)


def parquet_rows(path: Path) -> NumberedRows:
    try:
        yield from native_rows(_records(path))
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise BrokenFileError(f"the file is not Parquet, or is damaged: {error}"[:300]) from None


def _records(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        metadata = pq.read_metadata(file)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        parts = [group.column(n) for group in groups for n in range(group.num_columns)]
        cells = max(sum(part.num_values for part in parts), metadata.num_rows)
        size = sum(part.total_uncompressed_size for part in parts)
        if cells > MAX_WHOLE_CELLS or size > MAX_UNPACKED_BYTES:
            raise BrokenFileError(_TOO_LARGE)
        # Repeated strings stay shared until they have been counted.
        shared = {part.path_in_schema for part in parts if part.has_dictionary_page}
        table = pq.ParquetFile(file, read_dictionary=sorted(shared))
        size = 0
        for batch in _batches(table):
            size += sum(map(_unpacked_size, batch.columns))
            if size > MAX_UNPACKED_BYTES:
                raise BrokenFileError(_TOO_LARGE)
            named = batch.rename_columns(list(map(column_name, batch.schema.names)))
            yield from named.to_pylist(maps_as_pydicts="lossy")


def _batches(table: pq.ParquetFile) -> Iterator[pa.RecordBatch]:
    """A batch cannot span two row groups' dictionaries."""
    for group in range(table.num_row_groups):
        yield from table.iter_batches(8192, [group], use_threads=False)


def _unpacked_size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    if pa.types.is_nested(array.type):
        return _unpacked_size(array.values)
    return int(array.nbytes)
