"""Synthetic documents, with simulated systems whose habits a test can choose."""

import random

import numpy as np
from msgspec.structs import replace

from veriroute.core.candidates.tally import tally_of
from veriroute.core.examples import Example
from veriroute.evaluation.scores import AnswerKey, CalibrationCurve
from veriroute.messages.candidates import Snapshot
from veriroute.messages.values import Extraction
from veriroute.settings import Settings

SETTINGS = Settings(scorer={"encoder": "none"})
# Each system's chances of finding a true value and of taking a decoy.
SYSTEMS = {"good": (0.8, 0.1), "fair": (0.7, 0.3), "loose": (0.7, 0.5), "shy": (0.4, 0.2)}


def settings_with(**ensemble):
    return Settings(scorer={"encoder": "none"}, ensemble=ensemble)


def document(number, systems=SYSTEMS, category="", attribute="name", cue=0.5, offsets=True):
    """Twenty words, of which two in five are true. With chance `cue`, the word before tells."""
    draw = random.Random(number)
    text, words = "", []
    for _ in range(20):
        true, value = draw.random() < 0.4, "".join(draw.choices("abcdefghijklmnop", k=6))
        text += ("yes " if true else "not ") if draw.random() < cue else "and "
        span = {"start": len(text), "end": len(text) + 6} if offsets else {}
        words.append((Extraction(attribute=attribute, value=value, **span), true))
        text += value + ". "
    reports = {}
    for system, (finds, errs) in systems.items():
        # A clone's name begins with its original's, and gives the same draws.
        draw = random.Random(f"{number} {system.split('/')[0]}")
        reports[system] = [w for w, true in words if draw.random() < (finds if true else errs)]
    gold = [word for word, true in words if true]
    snapshot = Snapshot(
        doc_id=f"{number:04}", revision="r", category=category, reports=reports, gold=gold
    )
    return snapshot, text


def world(numbers, **options):
    return [Example.of(tally_of(*document(number, **options), SETTINGS)) for number in numbers]


def partly_known(example, known):
    """The example as if only these candidates had a trusted verdict."""
    tally = replace(example.tally, gold=None, unfound=[])
    return Example(tally, np.where(known, example.truth, np.nan), [])


def priors(ensemble, examples):
    return np.concatenate(ensemble.predict([example.tally for example in examples]))


def f1(ensemble, examples):
    return AnswerKey(examples).score(priors(ensemble, examples) >= ensemble.threshold).f1


def calibration_error(ensemble, examples):
    return CalibrationCurve.of(priors(ensemble, examples), AnswerKey(examples).truth).error
