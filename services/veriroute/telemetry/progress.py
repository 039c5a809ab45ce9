"""Progress bars on standard error, for work that takes long."""

import threading
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console

Item = TypeVar("Item")

stderr = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def watched() -> bool:
    """Whether a person is waiting for this thread, at a terminal or in a notebook."""
    shown = stderr.is_terminal or stderr.is_jupyter
    return shown and threading.current_thread() is threading.main_thread()


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """A bar appears once the work has taken a second."""
    if not watched():
        return iter(items)
    from tqdm import tqdm

    bar: Iterable[Item] = tqdm(items, description, total, leave=False, delay=1.0, unit="")
    return iter(bar)
