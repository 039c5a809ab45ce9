"""Rows of values as the bytes that a stored document keeps them in."""

from collections.abc import Sequence
from itertools import starmap
from operator import attrgetter

import msgspec

from veriroute.messages.values import Extraction, Hint, JsonKind, JsonPath


class PackedRow(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """An extraction by position, without the defaults at its end. Add fields only there."""

    attribute: str
    value: str
    start: int | None
    end: int | None
    line: int | None
    subject: str | None = None
    score: float | None = None
    kind: JsonKind = "string"
    path: JsonPath = ()
    hints: tuple[Hint, ...] = ()


_packed_fields = attrgetter(*PackedRow.__struct_fields__)


def pack_rows(rows: Sequence[Extraction]) -> bytes:
    return msgspec.msgpack.encode(list(starmap(PackedRow, map(_packed_fields, rows))))


unpack_rows = msgspec.msgpack.Decoder(list[PackedRow]).decode
