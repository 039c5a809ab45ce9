"""Models of formats 1 and 2, whose fusion was a stack of stages, as today's sum and trees.

The first stage's features are today's, so its weights carry over. For spans and elements the later
stages become one ONNX graph that corrects the sum. On fields they changed little, and are dropped.
"""

import json
from base64 import b64decode
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from veriroute.core.arrays import Floats
from veriroute.core.fusion import features
from veriroute.core.fusion.hashing import hashed, joined
from veriroute.core.fusion.learned import Learned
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
_PRIOR, _KIND = 58, 60
_LONGEST_WAIT = 30.0


def upgrade_models(blobs: Blobs) -> None:
    """Each version in place. A damaged one stays as it is, and is refused as before."""
    models = Models(blobs)
    for version in models.versions():
        with suppress(DamagedModelError):
            if _OLD_FILE in (files := models.open(version)):
                models.rewrite(version, _bundle(files))


def refit(key: str, journal: Plain, upgrade: Upgrade) -> Plain:
    """Once the labelled documents have been fused again: when all is idle, or after a wait."""
    wait = {"first_new_at": upgrade.now, "last_new_at": upgrade.now + _LONGEST_WAIT}
    return journal | wait | {"settings": _OUTDATED} if journal.get("settings") else journal


def upgrade_header(header: Plain) -> Plain:
    """That of a saved model, whose systems had a `weight` of about 1, and no rule for silence."""
    if header.get("format") != 1:
        return header
    profile = header.get("profile", {})
    objects = all(own.get("single_valued") for own in profile.get("attributes", {}).values())
    for own in profile.get("systems", {}).values():
        own["error"] = 0.1 ** own.pop("weight", 1.0)
        own["sparse"] = objects or own.get("coverage", 1.0) < 0.9
    return header | {"format": 2}


def _bundle(files: Files) -> Files:
    old = json.loads(files[_OLD_FILE])
    line = {"below": 5.0, "above": 5.0, "intercept": 0.0} | old["calibration"]
    scaling = {"slope": line["above"], "intercept": line["intercept"]}
    learned = None
    if stages := old.get("stages"):
        later = old.get("blend") and _later_stages(files[_OLD_TREES], stages, old["blend"], line)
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
    """It started spans from 5 · (share − 0.33) − 0.5, so more weights undo today's priors."""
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


def _later_stages(trees: bytes, stages: Plain, blend: Plain, line: Plain) -> bytes:
    """The mean of the second regression and the trees, blended, calibrated, less today's sum."""
    import onnx  # slow to load

    model, voters = onnx.load_from_string(trees), len(stages["systems"])
    graph, width = model.graph, _KIND + 1 + voters
    columns = np.r_[: _PRIOR - 4, _PRIOR, _PRIOR - 4 : _PRIOR, _PRIOR + 1, _KIND + 1 : width]
    for node in graph.node:
        node.input[:] = ["old" if name == "features" else name for name in node.input]
    nodes, by_trees = list(graph.node), graph.output[0].name
    del graph.node[:]

    def apply(operator: str, *inputs: str | float | Floats, name: str = "", **options: Any) -> str:
        names = []
        for one in inputs:
            if not isinstance(one, str):
                constant = np.asarray(one, np.int64 if operator == "Gather" else np.float32)
                one = f"constant {len(graph.initializer)}"
                graph.initializer.append(onnx.numpy_helper.from_array(constant, one))
            names.append(one)
        name = name or f"step {len(graph.node)}"
        graph.node.append(onnx.helper.make_node(operator, names, [name], **options))
        return name

    def column(place: int) -> str:
        return apply("Gather", "features", np.array([place]), axis=1)

    old = apply("Gather", "features", columns, axis=1, name="old")
    graph.node.extend(nodes)
    second, count = _weights(stages["second"]), len(columns) - voters
    slopes = 0.14 * second[keys_of(np.arange(count, dtype=np.uint64), 1)]
    standard = apply(
        "Div", apply("Sub", old, np.array(stages["centre"])), np.array(stages["spread"])
    )
    standard = apply("Min", apply("Max", standard, -4.0), 4.0)
    linear = apply("MatMul", standard, np.r_[slopes, np.zeros(voters)][:, None])
    linear = apply("Add", linear, 0.5 * second[keys_of(np.zeros(1, np.uint64), 0)].item())
    stack, vote = blend.get("stack", 0.0), blend.get("vote", 0.0)
    mix = np.zeros((width, 1))  # of the sum so far, the GA vote's margin, and the prior
    mix[[0, 6, _PRIOR], 0] = stack * (1 + stages["head_start"]) / 2, 5 * vote, 1 - stack - vote
    score = apply("Mul", apply("Add", linear, by_trees), stack / 2)
    score = apply(
        "Sub", apply("Add", score, apply("MatMul", "features", mix)), blend.get("centre", 0.0)
    )
    below, above = (
        apply("Mul", apply(o, score, 0.0), line[s]) for o, s in (("Min", "below"), ("Max", "above"))
    )
    score = apply("Add", apply("Add", below, above), line["intercept"])
    found = apply(
        "Cast", apply("Less", column(_KIND), float(Kind.VALUE)), to=onnx.TensorProto.FLOAT
    )
    graph.output[0].name = apply("Mul", apply("Sub", score, column(0)), found)
    graph.input[0].type.tensor_type.shape.dim[1].dim_value = width
    imports = [one for one in model.opset_import if one.domain]
    del model.opset_import[:]
    model.opset_import.extend([*imports, onnx.helper.make_opsetid("", 13)])
    model.ir_version = max(model.ir_version, 7)
    converted: bytes = model.SerializeToString()
    return converted
