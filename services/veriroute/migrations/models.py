"""Models of formats 1 and 2, whose fusion was a stack of stages, as today's sum and trees.

The first stage's features are today's, so its weights carry over. For spans and elements the later
stages become one ONNX graph that corrects the sum. On fields they changed little, and are dropped.
"""

import json
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import onnx
from numpy.typing import ArrayLike

from veriroute.core.fusion import features
from veriroute.core.fusion.hashing import hashed, joined
from veriroute.core.fusion.learned import Learned, attribute_codes
from veriroute.core.fusion.linear import SparseWeights, keys_of, slots_of
from veriroute.core.fusion.model import Ensemble
from veriroute.core.fusion.options import Kind
from veriroute.core.fusion.system_changes import SystemChanges
from veriroute.core.fusion.terms import PRIORS
from veriroute.core.fusion.vote import Vote
from veriroute.core.model_files import DamagedModelError, Files
from veriroute.migrations.step import Plain, Upgrade
from veriroute.storage.blobs import Blobs
from veriroute.storage.models import Models

_OLD_FILE, _OLD_TREES = "ensemble.json", "ensemble-trees.onnx"
_OUTDATED = "outdated"  # in place of a digest of the settings, which makes the trainer refit
_SPAN_TERMS = (
    "found",
    "share of the votes",
    "few voters",
    "votes for a rival",
    "votes for another mention",
)
# The places of today's last blocks of features, and of today's last columns for the trees.
_TERMS, _BY_KIND = 72, 74
_SUM, _MARGIN, _SHARE, _PRIOR, _KIND, _ATTRIBUTE = 0, 6, 7, 58, 60, 61
_LONGEST_WAIT = 30.0


def upgrade_models(blobs: Blobs, attributes: Sequence[str] = ()) -> None:
    """Rewrites each version in place. A damaged one stays as it is, and is refused as before.

    The second regression's weights for an attribute carry over only if it is among `attributes`.
    """
    models = Models(blobs)
    for version in models.versions():
        with suppress(DamagedModelError):
            if _OLD_FILE in (files := models.open(version)):
                models.rewrite(version, _bundle(files, attributes))


def refit(key: str, journal: Plain, upgrade: Upgrade) -> Plain:
    """Schedules a refit for when all is idle or a wait is over, so that labels are fused anew."""
    wait = {"first_new_at": upgrade.now, "last_new_at": upgrade.now + _LONGEST_WAIT}
    return journal | wait | {"settings": _OUTDATED} if journal.get("settings") else journal


def upgrade_header(header: Plain) -> Plain:
    """Upgrades a saved model's header, in which systems had a `weight` and no rule for silence."""
    if header.get("format") != 1:
        return header
    profile = header.get("profile", {})
    objects = all(own.get("single_valued") for own in profile.get("attributes", {}).values())
    for own in profile.get("systems", {}).values():
        own["error"] = 0.1 ** own.pop("weight", 1.0)
        own["sparse"] = objects or own.get("coverage", 1.0) < 0.9
    return header | {"format": 2}


def _bundle(files: Files, attributes: Sequence[str]) -> Files:
    old = json.loads(files[_OLD_FILE])
    line = {"below": 5.0, "above": 5.0, "intercept": 0.0} | old["calibration"]
    scaling = {"slope": line["above"], "intercept": line["intercept"]}
    learned = None
    if stages := old.get("stages"):
        later = old.get("blend") and _later_stages(
            files[_OLD_TREES], stages, old["blend"], line, attributes
        )
        learned = Learned(_first_stage(stages), later or None, stages["systems"])
    ensemble = Ensemble(
        method=old["method"],
        vote=msgspec.convert(old["vote"] | scaling, Vote),
        threshold=old["threshold"],
        calibrated=old["calibrated"],
        trained=old.get("trained", True),
        learned=learned,
        system_changes=SystemChanges.from_files(files),
    )
    kept = {name: data for name, data in files.items() if name not in (_OLD_FILE, _OLD_TREES)}
    return kept | ensemble.to_files()


def _weights(stored: Plain) -> SparseWeights:
    return SparseWeights.from_bytes(b64decode(stored["keys"]) + b64decode(stored["weights"]))


def _first_stage(stages: Plain) -> SparseWeights:
    """Converts the first stage. It had its own priors for spans, so added weights undo today's."""
    old, span = _weights(stages["first"]), np.array([[Kind.SPAN]], dtype=np.uint64)
    element = np.array([[Kind.ELEMENT]], dtype=np.uint64)
    keys = [
        keys_of(joined(span, hashed(_SPAN_TERMS)), _TERMS),
        keys_of(np.vstack([span, element]), _BY_KIND),
        keys_of(span, _BY_KIND + 1),
    ]
    undone = [-PRIORS[name] / features.TERM_SPREAD for name in _SPAN_TERMS]
    new = np.concatenate(keys).ravel()
    kept = ~np.isin(slots_of(old.keys), slots_of(new))
    numbers = np.r_[old.numbers[kept], undone, -1, -1, 5].astype(np.float32)
    return SparseWeights(np.r_[old.keys[kept], new], numbers)


class _Graph:
    """Adds steps to an ONNX graph. Each takes names or constants, and gives its output's name."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph

    def __call__(self, operator: str, *inputs: str | ArrayLike, **options: Any) -> str:
        graph, names = self._graph, []
        for one in inputs:
            if not isinstance(one, str):
                constant = np.asarray(one, np.int64 if operator == "Gather" else np.float32)
                one = f"constant {len(graph.initializer)}"
                graph.initializer.append(onnx.numpy_helper.from_array(constant, one))
            names.append(one)
        output = f"step {len(graph.node)}"
        graph.node.append(onnx.helper.make_node(operator, names, [output], **options))
        return output

    def column(self, place: int) -> str:
        return self("Gather", "features", [place], axis=1)

    def kinds_before(self, kind: Kind) -> str:
        return self("Cast", self("Less", self.column(_KIND), kind), to=onnx.TensorProto.FLOAT)

    def bent(self, score: str, below: float, above: float) -> str:
        """Multiplies a score by one slope below 0, and by another above."""
        low, high = self("Min", score, 0), self("Max", score, 0)
        return self("Add", self("Mul", low, below), self("Mul", high, above))


def _later_stages(
    trees: bytes, stages: Plain, blend: Plain, line: Plain, names: Sequence[str]
) -> bytes:
    """The mean of the second regression and the trees, blended and calibrated, less today's sum."""
    model, voters = onnx.load_from_string(trees), len(stages["systems"])
    graph, step, width = model.graph, _Graph(model.graph), _ATTRIBUTE + 1 + voters
    tree_nodes, by_trees = list(graph.node), graph.output[0].name
    del graph.node[:]

    # The log-odds without labels take the place of today's prior, which is close enough elsewhere.
    sure = voters / (voters + 2)
    agreed = step.bent(step("Sub", step.column(_SHARE), 0.33), 11 * sure, 5 * sure)
    change = step("Mul", step("Sub", agreed, step.column(_PRIOR)), step.kinds_before(Kind.ELEMENT))
    inputs = step("Add", "features", step("Mul", change, np.arange(width) == _PRIOR))
    columns = np.r_[: _PRIOR - 4, _PRIOR, _PRIOR - 4 : _PRIOR, _PRIOR + 1, _ATTRIBUTE + 1 : width]
    old = step("Gather", inputs, columns, axis=1)
    for node in tree_nodes:
        node.input[:] = [old if name == "features" else name for name in node.input]
    graph.node.extend(tree_nodes)

    second, count = _weights(stages["second"]), len(columns) - voters
    places, names = np.arange(count, dtype=np.uint64), ["", *names]
    by_attribute = 0.07 * second[keys_of(joined(hashed(names), places), 2)]
    which = step("Equal", step.column(_ATTRIBUTE), attribute_codes(names))
    slopes = step("MatMul", step("Cast", which, to=onnx.TensorProto.FLOAT), by_attribute)
    slopes = step("Add", slopes, 0.14 * second[keys_of(places, 1)])
    standard = step("Div", step("Sub", old, stages["centre"]), stages["spread"])
    standard = step("Gather", step("Clip", standard, -4, 4), places, axis=1)
    linear = step("MatMul", step("Mul", standard, slopes), np.ones((count, 1)))
    linear = step("Add", linear, 0.5 * second[keys_of(np.zeros(1, np.uint64), 0)])

    stack, vote, mix = blend.get("stack", 0.0), blend.get("vote", 0.0), np.zeros((width, 1))
    mix[[_SUM, _MARGIN, _PRIOR], 0] = (
        stack * (1 + stages["head_start"]) / 2,
        5 * vote,
        1 - stack - vote,
    )
    score = step("Mul", step("Add", linear, by_trees), stack / 2)
    score = step("Sub", step("Add", score, step("MatMul", inputs, mix)), blend.get("centre", 0.0))
    score = step("Add", step.bent(score, line["below"], line["above"]), line["intercept"])
    correction = step("Mul", step("Sub", score, step.column(_SUM)), 2)  # it will be halved
    graph.output[0].name = step("Mul", correction, step.kinds_before(Kind.VALUE))

    graph.input[0].type.tensor_type.shape.dim[1].dim_value = width
    imports = [one for one in model.opset_import if one.domain]
    del model.opset_import[:]
    model.opset_import.extend([*imports, onnx.helper.make_opsetid("", 13)])
    model.ir_version = max(model.ir_version, 7)
    converted: bytes = model.SerializeToString()
    return converted
