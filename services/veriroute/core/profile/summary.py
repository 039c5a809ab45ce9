"""A profile in words, for `check`, `run` and `status`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from veriroute.messages.profile import AttributeProfile, Profile

_MOST_NAMED = 12
_PARTIAL = 0.9
_SELDOM_HOLDS = 0.5


def readings(profile: Profile) -> Iterator[str]:
    """A line for each way in which attributes are read."""
    alike = defaultdict(list)
    for name, own in profile.attributes.items():
        alike[_reading(own)].append(name)
    for reading, names in sorted(alike.items()):
        yield f"{reading}: {_some(names)}"


def conclusions(profile: Profile) -> Iterator[str]:
    """What was concluded from silence, which the user may know better."""
    if unlabelled := [name for name, own in profile.attributes.items() if not own.labelled]:
        yield (
            f"The gold never labels {_some(unlabelled)}, so the votes decide there. If such values "
            "are false, set `labelled = true` under [attributes.NAME]."
        )
    if together := [name for name, own in profile.attributes.items() if own.run_together]:
        yield (
            f"The systems write as one text what the gold lists under {_some(together)}, so the "
            "gold is joined too. To keep it apart, set `single_valued = false` under "
            "[attributes.NAME]."
        )
    sole = [
        f"{name} ({own.sole_system})" for name, own in profile.attributes.items() if own.sole_system
    ]
    if sole:
        yield (
            f"Only one system gives {_some(sole)}, so such values are marked as unconfirmed. If "
            "the others have another name for it, set `attributes` under [systems.NAME]."
        )
    shares = {name: own.coverage for name, own in profile.systems.items()}
    if partial := [f"{name} ({share:.0%})" for name, share in shares.items() if share < _PARTIAL]:
        yield (
            f"Some systems seem to have seen only part of the documents: {_some(partial)}. Their "
            "silence on the rest is no vote. An empty report says that a system found nothing."
        )
    if renamed := [f"{name} as {usual}" for name, usual in profile.renamed.items()]:
        yield f"Names that differ only in style are one attribute: {_some(renamed)}."
    if joined := [_joined(old, new) for old, new in profile.joined.items()]:
        yield f"Values in other shapes vote together: {_some(joined)}."
    if alike := [" and ".join(pair) for pair in profile.look_alikes]:
        yield (
            f"These look alike, and do not vote together: {_some(alike)}. To join two, set "
            '`attributes = { old = "new" }` under [systems.NAME].'
        )
    for rule, own in profile.rules.items():
        if not own.cases:
            yield f"The rule {rule} was never tested: a cell that it needs is empty, or is text."
        elif own.holds < _SELDOM_HOLDS:
            yield f"The rule {rule} holds in only {own.holds:.0%} of {own.cases:,} cases."


def _joined(old: str, new: list[str]) -> str:
    return f"{old} in a list or not" if new == [old] else f"{old} as {' or '.join(new[:3])}"


def _reading(own: AttributeProfile) -> str:
    usual = own.convention("")
    remarks = [
        "free text" if own.free_text else own.checksum or own.type,
        "one value" if own.single_valued else "any number of values",
        {",": "decimal comma"}.get(usual.decimal or ""),
        {True: "day first", False: "month first", None: None}[usual.day_first],
    ]
    return ", ".join(filter(None, remarks))


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
    return ", ".join(names[:_MOST_NAMED]) + more
