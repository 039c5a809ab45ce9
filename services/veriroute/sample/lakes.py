"""Synthetic articles about invented lakes, with simulated systems and agents."""

import json
import random
import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

TRUTH_FILE = "truth.jsonl"

# A field in capitals is a decoy: it looks like that attribute, and is not the lake's.
_SENTENCES = (
    ("{name} lies in the district of {district}.", "{name} is a lake in upland {district}."),
    ("It covers {area}.", "Its surface measures {area}.", "Its catchment spreads over {AREA}."),
    ("It is {depth} deep.", "Soundings reached {depth}.", "The dam beside it is {DEPTH} high."),
    ("It is fed by the {inflow}.", "The {inflow} enters it from the north."),
    ("The {outflow} drains it.", "Its water leaves by the {outflow}."),
    ("Anglers catch {fish} and {fish} there.", "It holds {fish}, but no {FISH}."),
    ("The road from {DISTRICT} follows the {INFLOW}.", "The next valley is that of the {OUTFLOW}."),
    ("A smaller pond nearby is {DEPTH} deep.", "Markets in {DISTRICT} sell imported {FISH}."),
)
_SYLLABLES = ("ar", "bel", "cor", "dun", "el", "fen", "gal", "hol", "is", "kel", "mor", "tev")
_FISH = ("brown trout", "perch", "pike", "arctic char", "roach", "tench", "whitefish", "bream")
_MIRROR = {"inflow": "outflow", "outflow": "inflow"}


class Span(NamedTuple):
    attribute: str
    start: int
    end: int


class Habits(NamedTuple):
    """A simulated system's chances of finding a value, taking a decoy, and slipping on a value."""

    finds: float
    decoys: float
    slips: float
    weak_at: tuple[str, ...]


_SYSTEMS = {
    "rules": Habits(0.70, 0.15, 0.05, ("district", "fish")),
    "tagger": Habits(0.80, 0.45, 0.20, ("area", "depth")),
    "reader": Habits(0.75, 0.35, 0.15, ("inflow", "outflow")),
    "llm": Habits(0.90, 0.60, 0.25, ()),
}
_CROWD_ACCURACY = 0.8


@dataclass(frozen=True)
class Article:
    doc_id: str
    title: str
    text: str
    truth: list[Span]
    decoys: list[Span]

    def row(self, span: Span) -> dict[str, object]:
        value = self.text[span.start : span.end]
        return {"doc_id": self.doc_id, "value": value, **span._asdict()}


def write_sample(folder: Path, documents: int = 150, labelled: int = 40, seed: int = 0) -> None:
    """A data folder, the simulated agents' answers, and the truth of every document."""
    rng = random.Random(seed)
    articles = [_article(f"lake-{number:04}", rng) for number in range(documents)]
    extractions, expert, crowd = [], [], []
    for article in articles:
        candidates = set()
        for system, habits in _SYSTEMS.items():
            spans = list(_extract(article, habits, rng))
            rows = [article.row(span) for span in spans] or [{"doc_id": article.doc_id}]
            extractions += [{"system": system, **row} for row in rows]
            candidates.update(spans)
        for span in sorted(candidates):
            true = span in article.truth
            crowd.append({**article.row(span), "verdict": true == (rng.random() < _CROWD_ACCURACY)})
        # The expert also knows the values that no system found.
        for span in sorted(candidates.union(article.truth)):
            expert.append({**article.row(span), "verdict": span in article.truth})
    folder.mkdir(parents=True, exist_ok=True)
    _write(
        folder / "documents.jsonl",
        (
            {"doc_id": a.doc_id, "category": "lake", "title": a.title, "text": a.text}
            for a in articles
        ),
    )
    _write(folder / "extractions.jsonl", extractions)
    _write(folder / "gold.jsonl", (a.row(span) for a in articles[:labelled] for span in a.truth))
    _write(folder / TRUTH_FILE, (a.row(span) for a in articles for span in a.truth))
    _write(folder / "expert.jsonl", expert)
    _write(folder / "crowd.jsonl", crowd)


def _write(path: Path, rows: Iterable[object]) -> None:
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    path.write_text("".join(lines), encoding="utf-8")


def _article(doc_id: str, rng: random.Random) -> Article:
    title, text = f"Lake {_name(rng)}", ""
    truth: list[Span] = []
    decoys: list[Span] = []
    opening, *rest = map(rng.choice, _SENTENCES)
    sentences = " ".join([opening, *rng.sample(rest, len(rest))])
    for literal, field, _, _ in string.Formatter().parse(sentences):
        text += literal
        if field == "name":
            text += title
        elif field:
            value = _value(field.lower(), rng)
            span = Span(field.lower(), len(text), len(text) + len(value))
            (decoys if field.isupper() else truth).append(span)
            text += value
    return Article(doc_id, title, text, truth, decoys)


def _name(rng: random.Random) -> str:
    return "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3))).capitalize()


def _value(attribute: str, rng: random.Random) -> str:
    match attribute:
        case "area":
            return f"{rng.uniform(0.5, 90):.1f} km²"
        case "depth":
            return f"{rng.randint(4, 180)} m"
        case "fish":
            return rng.choice(_FISH)
        case "district":
            return f"{rng.choice(('North', 'South', 'Upper', 'Lower'))} {_name(rng)}"
    return f"{_name(rng)} River"


def _extract(article: Article, habits: Habits, rng: random.Random) -> Iterator[Span]:
    yield from (span for span in article.decoys if rng.random() < habits.decoys)
    for span in article.truth:
        weak = span.attribute in habits.weak_at
        if rng.random() > habits.finds - 0.25 * weak:
            continue
        if rng.random() > habits.slips + 0.3 * weak:
            yield span
        elif span.attribute in _MIRROR:
            yield span._replace(attribute=_MIRROR[span.attribute])
        elif (space := article.text.find(" ", span.start, span.end)) > 0:
            yield span._replace(end=space)
