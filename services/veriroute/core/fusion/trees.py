"""Boosted trees: fitted by LightGBM, and written as ONNX so that serving does not load it."""

from collections import defaultdict
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from veriroute.core.arrays import Floats
from veriroute.core.fusion.labelled import Labelled
from veriroute.core.fusion.learned import DenseFeatures
from veriroute.errors import VerirouteError

try:
    import lightgbm
except OSError as error:  # its wheels link to OpenMP, and do not bring it
    raise VerirouteError(
        "fitting on labels needs OpenMP: `brew install libomp` on macOS, "
        f"or `apt install libgomp1` on Debian ({error})"
    ) from error

ROUNDS = 250
_ML = "ai.onnx.ml"
_PARAMETERS = {
    "learning_rate": 0.04,
    "num_leaves": 16,
    "min_data_in_leaf": 20,
    "lambda_l2": 20,
    "feature_fraction": 0.25,
    "max_bin": 63,
    "feature_pre_filter": False,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}


def fit_trees(
    features: DenseFeatures, scores: Floats, labelled: Labelled, seed: int
) -> lightgbm.Booster:
    """Trees whose sum corrects the `scores`, under the same likelihood."""
    rows, choices = labelled.observed, labelled.choices()

    def objective(corrected: Floats, data: lightgbm.Dataset) -> tuple[Floats, Floats]:
        _, slopes, chances = choices.slopes(corrected)
        return slopes, chances * (1 - chances)

    data = lightgbm.Dataset(features[rows], np.zeros(rows.sum()), init_score=scores[rows])
    return lightgbm.train(
        {**_PARAMETERS, "objective": objective, "seed": seed % 2**31}, data, ROUNDS
    )


def correction(booster: lightgbm.Booster, features: DenseFeatures) -> Floats:
    return np.asarray(booster.predict(features, raw_score=True, num_threads=1))


def to_onnx(booster: lightgbm.Booster) -> bytes:
    """The trees' plain sum, as one operator."""
    columns: dict[str, list[Any]] = defaultdict(list)
    for number, tree in enumerate(booster.dump_model()["tree_info"]):
        nodes = [tree["tree_structure"]]
        for at, node in enumerate(nodes):  # it grows as children are met
            for name, value in _attributes_of(node, number, at, len(nodes)).items():
                columns[name].append(value)
            nodes += [node[side] for side in ("left_child", "right_child") if side in node]
    operator = helper.make_node(
        "TreeEnsembleRegressor", ["features"], ["sum"], domain=_ML, n_targets=1
    )
    operator.attribute.extend(helper.make_attribute(name, own) for name, own in columns.items())
    features, total = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width])
        for name, width in (("features", booster.num_feature()), ("sum", 1))
    )
    graph = helper.make_graph([operator], "trees", [features], [total])
    opsets = [helper.make_opsetid(_ML, 1), helper.make_opsetid("", 13)]
    model: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=7).SerializeToString()
    return model


def _attributes_of(node: dict[str, Any], tree: int, at: int, first_child: int) -> dict[str, Any]:
    is_leaf, threshold = "leaf_value" in node, float(node.get("threshold", 0))
    # Rounded down, a threshold divides float32 features just as it does at full precision.
    single = np.float32(np.clip(threshold, -1e38, 1e38))
    single = np.nextafter(single, np.float32(-np.inf)) if float(single) > threshold else single
    # Where training saw no NaN, LightGBM reads one as 0.
    nan_goes_left = node["default_left"] if node.get("missing_type") == "NaN" else threshold >= 0
    attributes = {
        "nodes_treeids": tree,
        "nodes_nodeids": at,
        "nodes_modes": "LEAF" if is_leaf else "BRANCH_LEQ",
        "nodes_featureids": node.get("split_feature", 0),
        "nodes_values": float(single),
        "nodes_truenodeids": 0 if is_leaf else first_child,
        "nodes_falsenodeids": 0 if is_leaf else first_child + 1,
        "nodes_missing_value_tracks_true": int(nan_goes_left),
    }
    if is_leaf:
        attributes |= {"target_treeids": tree, "target_nodeids": at, "target_ids": 0}
        attributes["target_weights"] = float(node["leaf_value"])
    return attributes
