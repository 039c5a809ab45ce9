"""The encoder that tests use, and a synthetic set in which only the text tells true from false."""

import numpy as np

from veriroute.core.examples import Example
from veriroute.core.text.encoder import PassageTokens
from veriroute.messages.candidates import Candidate, Fused, Tally
from veriroute.messages.identity import revision_of
from veriroute.settings import Settings

ENCODER = "distilbert/distilroberta-base"

CITIES = "Paris London Tokyo Berlin Madrid Rome Vienna Dublin Oslo Cairo Boston Sydney".split()  # noqa: SIM905
FOODS = "bread cheese rice soup apples butter onions pasta beans honey eggs salad".split()  # noqa: SIM905


def encoder_settings(**sections):
    """The export is kept in the user's cache, so only the first test ever pays for it."""
    return Settings(**{**sections, "scorer": {"encoder": ENCODER, **sections.get("scorer", {})}})


def states_of(encoder, text):
    tokens = np.array(encoder.tokenizer.encode(text, add_special_tokens=False).ids)
    return next(encoder.encode([PassageTokens(tokens, np.ones(len(tokens) + 2, dtype=bool))]))


def tally_on(text, values, texts=None, doc_id="d", attribute="city", gold=None):
    """A value is a (start, end) pair, or a string without offsets. `texts` gets the text."""
    candidates = []
    for index, value in enumerate(values):
        start, end = (None, None) if isinstance(value, str) else value
        candidates.append(
            Candidate(
                id=f"{doc_id}/{index}",
                attribute=attribute,
                value=value if start is None else text[start:end],
                start=start,
                end=end,
                systems=["a"],
            )
        )
    revision = revision_of(doc_id, text)
    if texts:
        texts.write(revision, text)
    ids = None if gold is None else [candidates[index].id for index in gold]
    return Tally(doc_id=doc_id, revision=revision, voters=["a"], candidates=candidates, gold=ids)


def cities_and_foods(texts, count, seed=0):
    """Labelled documents with two candidates for `city`: a city, and something to eat."""
    rng, examples = np.random.default_rng(seed), []
    for number in range(count):
        words = [rng.choice(CITIES), rng.choice(FOODS)]
        text = "We talked about {} and {}.".format(*rng.permutation(words))
        spans = [(text.index(word), text.index(word) + len(word)) for word in words]
        examples.append(Example.of(tally_on(text, spans, texts, f"{seed}-{number}", gold=[0])))
    return examples


def fused_from(tally, priors=None, model=0, **more):
    priors = [0.5] * len(tally.candidates) if priors is None else list(map(float, priors))
    return Fused(
        doc_id=tally.doc_id,
        tally=tally,
        priors=priors,
        threshold=0.5,
        calibrated=True,
        model=model,
        **more,
    )
