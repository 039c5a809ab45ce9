from datetime import UTC, datetime
from typing import Annotated

import typer

from veriroute.cli.options import DEFAULT_HOME, AsJson, ConfigFile, HomeFolder, existing_home
from veriroute.cli.output import percent, print_json, print_line, print_table
from veriroute.core.model_files import DamagedModelError
from veriroute.core.training.card import Card
from veriroute.errors import VerirouteError
from veriroute.messages.candidates import Retrain

app = typer.Typer()
models = typer.Typer(help="List, compare and roll back models.")
app.add_typer(models, name="models")

Version = Annotated[int, typer.Argument(min=0)]


@models.callback(invoke_without_command=True)
def _list_by_default(
    context: typer.Context, home: HomeFolder = DEFAULT_HOME, config: ConfigFile = None
) -> None:
    if context.invoked_subcommand is None:
        list_models(False, home, config)
    else:
        shared = {"home": home, "config": config}
        context.default_map = {context.invoked_subcommand: shared}


@models.command("list")
def list_models(
    as_json: AsJson = False, home: HomeFolder = DEFAULT_HOME, config: ConfigFile = None
) -> None:
    """Every stored version, and why it did or did not go live."""
    cards = {}
    with existing_home(home, config) as opened:
        live = opened.models.live()
        for version in opened.models.versions():
            try:
                cards[version] = Card.from_files(opened.models.open(version))
            except DamagedModelError as error:
                cards[version] = Card(method="damaged", note=str(error))
    if as_json:
        print_json({"live": live, "models": cards})
        return
    print_table(
        ["version", "trained (UTC)", "method", "labels", "held-out F1", "note"],
        (
            [
                f"{version} (live)" if version == live else version,
                f"{datetime.fromtimestamp(card.trained_at, UTC):%Y-%m-%d %H:%M}"
                if card.trained_at
                else None,
                card.method,
                card.labels,
                percent(card.f1),
                card.note,
            ]
            for version, card in cards.items()
        ),
    )


@models.command("compare")
def compare_models(
    first: Version, second: Version, home: HomeFolder = DEFAULT_HOME, config: ConfigFile = None
) -> None:
    """Score two versions on today's labels, each held out from that model's training."""
    from veriroute.core.examples import Example
    from veriroute.core.training.bundle import Bundle
    from veriroute.core.training.comparison import compare_fairly
    from veriroute.scorer.features import FeatureCache
    from veriroute.trainer.tables import LABELS

    with existing_home(home, config) as opened:
        settings, features = opened.settings, FeatureCache(opened.settings, opened.texts)
        examples = [
            Example.of(labels.tally, labels.evidence, settings)
            for _, labels in opened.view.scan(LABELS)
            if labels.tally
        ]
        bundles = [Bundle.from_files(opened.models.open(version)) for version in (first, second)]
        result, f1 = compare_fairly(bundles, examples, features, settings)
    if not result.labels:
        raise VerirouteError("the trainer holds no labels that neither model was trained on")
    rows = zip((first, second), bundles, (result.incumbent, result.challenger), f1, strict=True)
    print_table(
        ["version", "method", "Brier score", "F1 on gold"],
        (
            [version, one.card.method, f"{brier:.4f}", percent(own)]
            for version, one, brier, own in rows
        ),
    )
    print_line(
        f"Lower is better. On {result.labels:,} labels, the difference has a standard error of "
        f"{result.standard_error:.4f}."
    )


@models.command()
def rollback(
    version: Annotated[
        int | None, typer.Argument(min=1, help="By default, the one that was live before.")
    ] = None,
    home: HomeFolder = DEFAULT_HOME,
    config: ConfigFile = None,
) -> None:
    """Make another version live. Running services take it up, and rescore the facts."""
    with existing_home(home, config) as opened:
        if version is None:
            opened.models.roll_back()
        else:
            opened.models.promote(version)
        print_line(f"Model {opened.models.live()} is live.")


@models.command()
def retrain(home: HomeFolder = DEFAULT_HOME, config: ConfigFile = None) -> None:
    """Ask the trainer for a challenger: now if it is running, else at the next run."""
    with existing_home(home, config) as opened:
        opened.backend.publish([Retrain()])
    print_line("Requested. `veriroute models list` will show the result.")
