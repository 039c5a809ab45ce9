"""Blobs for work that should leave no file behind."""

from collections.abc import Mapping

from veriroute.storage.blobs import Blobs


class MemoryBlobs(Blobs):
    def __init__(self, held: Mapping[str, bytes]) -> None:
        self.held = dict(held)

    def write(self, name: str, data: bytes) -> None:
        self.held[name] = data

    def read(self, name: str) -> bytes | None:
        return self.held.get(name)

    def names(self, folder: str) -> list[str]:
        inside = (name[len(folder) + 1 :] for name in self.held if name.startswith(f"{folder}/"))
        return sorted({name.partition("/")[0] for name in inside})

    def delete(self, name: str) -> None:
        self.held = {k: data for k, data in self.held.items() if not f"{k}/".startswith(f"{name}/")}
