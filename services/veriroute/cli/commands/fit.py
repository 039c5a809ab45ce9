import time
from typing import Annotated

import typer

from veriroute.cli.opening import take_over
from veriroute.cli.options import (
    DEFAULT_HOME,
    ConfigFile,
    DataFolder,
    Encoding,
    HomeFolder,
    settings_for,
)
from veriroute.cli.output import percent, print_line
from veriroute.errors import VerirouteError
from veriroute.ingest.tables import erased_ids
from veriroute.messages.candidates import Labels
from veriroute.runtime.home import Home

app = typer.Typer()


@app.command()
def fit(
    data: DataFolder,
    force: Annotated[
        bool, typer.Option("--force", help="Make it live even if it does worse on held-out gold.")
    ] = False,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
    encoding: Encoding = None,
) -> None:
    """Fit a model on a data folder's gold, and make it live if it is no worse."""
    from veriroute.core.training.fit import Training
    from veriroute.scorer.features import FeatureCache
    from veriroute.trainer.contest import challenge
    from veriroute.trainer.folder import labelled_examples

    with Home(home, settings_for(data, config, encoding)) as opened, opened.exclusive():
        settings = opened.settings
        examples = labelled_examples(data, settings, opened.texts, erased_ids(opened.view))
        if not any(example.known.any() for example in examples):
            raise VerirouteError(
                f"{data} has no labelled document with a candidate. Add gold, or use "
                "`veriroute run`, which learns from a trusted agent."
            )
        take_over(opened)
        # The trainer keeps this gold, so that refits on another folder's verdicts build on it.
        opened.backend.publish([Labels(doc_id=e.tally.doc_id, tally=e.tally) for e in examples])
        training = Training(examples, FeatureCache(settings, opened.texts), settings, time.time())
        outcome = challenge(training, opened.models, force=force)
    card = outcome.card
    print_line(
        f"Model {outcome.version} ({card.method}) is {'live' if outcome.promoted else 'not live'}: "
        f"{card.note}. Held-out F1 {percent(card.f1)} on {card.documents:,} documents."
    )
