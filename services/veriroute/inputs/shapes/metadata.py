"""Tells an object's attributes from what a script logged beside them."""

import re
from collections.abc import Collection

from veriroute.inputs.fields import is_score
from veriroute.inputs.formats.headers import bare
from veriroute.inputs.shapes.presets import ANYWHERE, METADATA, FieldFinder, bare_names
from veriroute.inputs.shapes.shape import Shape, getter, is_blank

_ALWAYS = bare_names(METADATA["always"], ANYWHERE["annotator"], ["system", "finished", "text"])
_MODELS = bare_names(METADATA["models"])
_WITH_OTHERS = {bare(key): re.compile(usual) for key, usual in METADATA["with_others"].items()}
_ERRORS = bare_names(ANYWHERE["error"])
_SOMETIMES = bare_names(["comments", "warnings", "statistics", "prompt", "tokens", "usage"])
_LOGGED = bare_names(METADATA["always"]) - {"comments", "warnings", "meta", "metadata"}
_SURELY = (_ALWAYS - _SOMETIMES) | _MODELS | _ERRORS
_PERHAPS = _SURELY | _SOMETIMES | _WITH_OTHERS.keys()
_CALL_ID = re.compile(METADATA["call_ids"])
_MODEL_NAME = re.compile(METADATA["model_names"])


def is_metadata(key: str) -> bool:
    """Whether a key may tell of the call, whatever the rows hold."""
    return key[:1] == "_" or bare(key) in _PERHAPS


def is_call_id(value: object) -> bool:
    return type(value) is str and _CALL_ID.match(value) is not None


def doubtful_keys(body: Collection[str], shape: Shape, has_failed: bool) -> tuple[str, ...]:
    """Lists a row's keys that may be metadata, including those that the first rows lacked."""
    return tuple(
        key
        for key in body
        if key in shape.doubtful
        or (
            (is_metadata(key) if has_failed else bare(key) in _SURELY)
            and bare(key) not in shape.kept
        )
    )


def sort_keys(
    finder: FieldFinder, keys: Collection[str], is_gold: bool
) -> tuple[list[str], list[str]]:
    """Picks a bare object's keys to ignore and those in doubt. The rest are attributes."""
    ignored = [key for key in keys if key[:1] == "_" or bare(key) in _ALWAYS - _SOMETIMES]
    doubtful = [key for key in keys if bare(key) in _MODELS and _names_llm(finder, key, is_gold)]
    for key in keys:
        # As text or a list of texts these may be attributes; as counts or objects they are not.
        if bare(key) in _SOMETIMES:
            is_words = all(map(_is_words, finder.values(key))) and bare(key) != "prompt"
            ignored += [] if is_words else [key]
        elif bare(key) in _ERRORS and not _stands_beside_values(finder, key, keys):
            doubtful.append(key)
    if doubtful or any(bare(key) in _LOGGED for key in ignored):
        doubtful += [key for key in keys if not is_gold and _is_usual(finder, key)]
    return ignored, doubtful


def score_key(finder: FieldFinder) -> str | None:
    """In a bare object `score` may be a match's or a review's, unless it looks like a share."""
    if key := finder.first(["confidence", "confidence_score"], is_score):
        return key
    scores = finder.values(key := finder.spelled("score"))
    shares = [str(score) for score in scores if re.fullmatch(r"0?[.,]\d+|[01](\.0+)?", str(score))]
    return key if len(shares) == len(scores) and any(s.strip("01.") for s in shares) else None


def _is_usual(finder: FieldFinder, key: str) -> bool:
    usual = _WITH_OTHERS.get(bare(key))
    return usual is not None and all(usual.match(str(value)) for value in finder.values(key))


def _is_words(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_words, value))
    return type(value) is str and not is_score(value)


def _names_llm(finder: FieldFinder, key: str, is_gold: bool) -> bool:
    """Tells whether `model` names an LLM: it is always the same, or a well-known one."""
    names = {str(value) for value in finder.values(key)}
    return (len(names) < 2 and not is_gold) or any(map(_MODEL_NAME.search, names))


def _stands_beside_values(finder: FieldFinder, key: str, keys: Collection[str]) -> bool:
    """A call that failed gives no values, so an `error` that comes with some is one itself."""
    others = [getter(other) for other in keys if not is_metadata(other)]
    with_error = [row for row in finder.rows if row.get(key)]
    beside = [row for row in with_error if not all(is_blank(get(row)) for get in others)]
    return 2 * len(beside) > len(with_error)
