"""Progress bars on standard error, for work that takes long."""

import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")

stderr = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Silent in background threads and without a terminal."""
    shown = stderr.is_terminal and threading.current_thread() is threading.main_thread()
    if not shown:
        return iter(items)
    return iter(track(items, description, total=total, console=stderr, transient=True))
