"""Boosted trees: fitted by LightGBM, and written as ONNX so that serving does not load it."""

from collections import defaultdict
from typing import Any

import lightgbm
import numpy as np
from onnx import TensorProto, helper

from veriroute.ensemble.stacker import Features
from veriroute.examples import Floats

ROUNDS = 150
_PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 16,
    "min_data_in_leaf": 20,
    "lambda_l2": 20,
    "feature_fraction": 0.4,
    "extra_trees": True,
    "max_bin": 63,
    "feature_pre_filter": False,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}


def fit_trees(features: Features, truth: Floats, so_far: Floats, seed: int) -> lightgbm.Booster:
    """Trees whose sum corrects the log-odds `so_far`."""
    data = lightgbm.Dataset(features, truth, init_score=so_far)
    return lightgbm.train({**_PARAMETERS, "seed": seed % 2**31}, data, ROUNDS)


def correction(booster: lightgbm.Booster, features: Features) -> Floats:
    return np.asarray(booster.predict(features, raw_score=True, num_threads=1))


def to_onnx(booster: lightgbm.Booster) -> bytes:
    lists: dict[str, list[Any]] = defaultdict(list)
    for tree, info in enumerate(booster.dump_model()["tree_info"]):
        nodes = [info["tree_structure"]]
        for number, node in enumerate(nodes):
            entry = {"nodes_treeids": tree, "nodes_nodeids": number, **_describe(node, len(nodes))}
            if "leaf_value" in node:
                entry |= {"target_treeids": tree, "target_nodeids": number, "target_ids": 0}
            else:
                nodes += [node["left_child"], node["right_child"]]
            for name, item in entry.items():
                lists[name].append(item)
    forest = helper.make_node("TreeEnsembleRegressor", ["features"], ["sum"], domain="ai.onnx.ml")
    for name, value in {**lists, "n_targets": 1}.items():
        forest.attribute.append(helper.make_attribute(name, value))
    width = booster.num_feature()
    graph = helper.make_graph(
        [forest],
        "stacker",
        [helper.make_tensor_value_info("features", TensorProto.FLOAT, [None, width])],
        [helper.make_tensor_value_info("sum", TensorProto.FLOAT, [None, 1])],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    model: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
    return model


def _describe(node: dict[str, Any], first_child: int) -> dict[str, Any]:
    leaf, exact = "leaf_value" in node, float(node.get("threshold", 0))
    # Rounded down, a float32 threshold splits float32 features just as the exact one does.
    threshold = np.float32(exact)
    if float(threshold) > exact:
        threshold = np.nextafter(threshold, np.float32(-np.inf))
    return {
        "nodes_modes": "LEAF" if leaf else "BRANCH_LEQ",
        "nodes_featureids": node.get("split_feature", 0),
        "nodes_values": float(threshold),
        "nodes_truenodeids": 0 if leaf else first_child,
        "nodes_falsenodeids": 0 if leaf else first_child + 1,
        **({"target_weights": float(node["leaf_value"])} if leaf else {}),
    }
