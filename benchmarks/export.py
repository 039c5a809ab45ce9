"""The xlsx export of synthetic objects whose keys vary, at one size and at ten times that."""

import tempfile
import time
from pathlib import Path

import veriroute

SIZES = (200, 2000)


def objects(count):
    """Each has three usual keys, and two that no other has."""
    usual = ({"name": f"Item {n}", "code": f"C-{n}", "price": n + 0.5} for n in range(count))
    return [
        {"doc_id": str(n), "output": one | {f"spec{n}": "steel", f"note{n}": "boxed"}}
        for n, one in enumerate(usual)
    ]


def seconds(count, file):
    result = veriroute.fuse(dict.fromkeys("ab", objects(count)))
    taken = []
    for _ in range(3):
        started = time.process_time()
        result.export(file, by="document")
        taken.append(time.process_time() - started)
    return min(taken)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (seconds(count, Path(scratch, "out.xlsx")) for count in SIZES)
    print(f"{SIZES[0]:,} objects: {small:.2f} CPU s")
    print(f"{SIZES[1]:,} objects: {large:.2f} CPU s, {large / small:.1f} times as long")
