"""What `run`, `demo` and `serve` share: the first fit, the progress bar and stopping."""

import signal
import threading
import time
from pathlib import Path

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from veriroute.assigner.tables import LEDGER, Ledger
from veriroute.core.training.fit import Training
from veriroute.errors import VerirouteError
from veriroute.ingest.tables import PROGRESS, erased_ids
from veriroute.inputs.layout import sources_in
from veriroute.resolver.tables import current_totals
from veriroute.runtime.embedded import Embedded
from veriroute.runtime.home import Home
from veriroute.scorer.features import FeatureCache
from veriroute.telemetry.progress import stderr
from veriroute.trainer.contest import challenge
from veriroute.trainer.folder import labelled_examples


def fit_if_untrained(home: Home, data: Path, *, more_to_come: bool = False) -> None:
    """Fitting first spares a pass over every document with the untrained vote.

    With `more_to_come`, files that do not match may yet do so, and the trainer fits once they do.
    """
    if home.models.live() or all(source.kind != "gold" for source in sources_in(data)):
        return
    try:
        examples = labelled_examples(data, home.settings, home.texts, erased_ids(home.view))
    except VerirouteError as mismatch:
        if not more_to_come:
            raise
        stderr.print(f"Not fitting yet: {mismatch}")
        return
    if any(example.known.any() for example in examples):
        stderr.print(f"Fitting on {len(examples):,} labelled documents")
        features = FeatureCache(home.settings, home.texts)
        challenge(Training(examples, features, home.settings, time.time()), home.models)


def drain(home: Home, embedded: Embedded) -> None:
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn())
    with Progress(
        *columns,
        TimeElapsedColumn(),
        console=stderr,
        transient=True,
        disable=not stderr.is_terminal,
    ) as bars:
        documents = bars.add_task("Documents", total=None)
        verdicts = bars.add_task("Verdicts", total=None, visible=bool(home.settings.agents))

        def show() -> None:
            known = sum(shard.documents for shard in home.view.each(PROGRESS, "all"))
            accounts = (home.view.get(LEDGER, "all") or Ledger()).accounts.values()
            bars.update(documents, total=known, completed=current_totals(home.view).documents)
            bars.update(verdicts, completed=sum(account.answered for account in accounts))

        embedded.run_until_idle(show if stderr.is_terminal else lambda: None)


def stop_on_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
