"""A fully labelled data folder with some labels hidden, and the scores of facts on the rest."""

import json
import random
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from tests.support.measures import key


def read_rows(path):
    with open(path, encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_rows(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def never_labelled(source):
    """The lakes' gold lacks the coordinates, which the published measure counts as false.

    The measure is kept, and the product is told so, as a user with such gold would tell it.
    """
    return ["座標・経度", "座標・緯度"] if source.name == "shinra2022-lake" else []


@dataclass
class Fold:
    """`labelled` is 0 or 1, for every second document in id order, or `None` for no gold."""

    source: Path
    labelled: int | None
    told: bool = True

    @cached_property
    def hidden(self):
        ids = sorted(row["doc_id"] for row in read_rows(self.source / "documents.jsonl"))
        return set(ids if self.labelled is None else ids[1 - self.labelled :: 2])

    @cached_property
    def truth(self):
        return {key(row) for row in read_rows(self.source / "gold.jsonl") if "value" in row}

    @cached_property
    def candidates(self):
        rows = read_rows(self.source / "extractions.jsonl")
        fields = ("doc_id", "subject", "attribute", "value", "start", "end")
        return list(
            {
                key(r): {name: r[name] for name in fields if name in r}
                for r in rows
                if "value" in r
            }.values()
        )

    @property
    def tenth(self):
        return sum(row["doc_id"] in self.hidden for row in self.candidates) // 10

    def write(self, folder, settings=""):
        """The folder also gets the answers of simulated agents: expert, coin, yes and crowd."""
        folder.mkdir(parents=True)
        for name in ("documents.jsonl", "extractions.jsonl"):
            shutil.copyfile(self.source / name, folder / name)
        for name in ("gold.jsonl", "verdicts.jsonl"):
            if self.labelled is not None and (self.source / name).exists():
                rows = read_rows(self.source / name)
                write_rows(folder / name, (r for r in rows if r["doc_id"] not in self.hidden))
        coin, found = random.Random(0), set(map(key, self.candidates))
        gold = (row for row in read_rows(self.source / "gold.jsonl") if "value" in row)
        # The expert also knows what no system found, and offers it where a choice allows.
        missed = {"expert": [row for row in gold if key(row) not in found]}
        for agent, answer in {
            "expert": lambda row: key(row) in self.truth,
            "coin": lambda row: coin.random() < 0.5,
            "yes": lambda row: True,
        }.items():
            rows = [*self.candidates, *missed.get(agent, ())]
            write_rows(folder / f"{agent}.jsonl", ({**r, "verdict": answer(r)} for r in rows))
        if (self.source / "verdicts.jsonl").exists():
            rows = read_rows(self.source / "verdicts.jsonl")
            write_rows(folder / "crowd.jsonl", (row for row in rows if row["agent"] == "crowd"))
        for name in never_labelled(self.source) if self.told else ():
            settings += f'\n[attributes."{name}"]\nlabelled = true\n'
        (folder / "veriroute.toml").write_text(settings, encoding="utf-8")
        return folder

    def score(self, facts):
        """`facts` are the rows of `export --all`."""
        facts = [fact for fact in facts if fact["doc_id"] in self.hidden]
        hits = [key(fact) for fact in facts if fact["accepted"] and key(fact) in self.truth]
        return Score(
            [fact["confidence"] for fact in facts],
            [fact["accepted"] for fact in facts],
            [key(fact) in self.truth for fact in facts],
            sum(value[0] in self.hidden for value in self.truth),
            len(hits) - len(set(hits)),
        )


@dataclass
class Score:
    confidence: list
    accepted: list
    true: list
    gold: int
    repeats: int = 0  # second accepted spellings of true values, which are no hits

    def __add__(self, other):
        return Score(
            *(
                mine + theirs
                for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
            )
        )

    @property
    def hits(self):
        return int(np.logical_and(self.accepted, self.true).sum()) - self.repeats

    @property
    def f1(self):
        return 200 * self.hits / (sum(self.accepted) + self.gold)

    @property
    def calibration_error(self):
        """Over ten bins of equal width."""
        confidence = np.array(self.confidence)
        bins = np.minimum(confidence * 10, 9).astype(int)
        return np.abs(np.bincount(bins, confidence - self.true)).sum() / len(bins)


def replayed(agent, **keys):
    """The settings of a replay agent that answers from its file in a `Fold`'s folder."""
    lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in keys.items())
    return f'[agents.{agent}]\nkind = "replay"\nfile = "{agent}.jsonl"\n{lines}'
