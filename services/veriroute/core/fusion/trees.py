"""Boosted trees: fitted by LightGBM, and written as ONNX so that serving does not load it."""

import re

import lightgbm
import numpy as np
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType

from veriroute.core.arrays import Floats
from veriroute.core.fusion.stacker import DenseFeatures

ROUNDS = 250
_PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.04,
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


def fit_trees(
    features: DenseFeatures, truth: Floats, so_far: Floats, seed: int
) -> lightgbm.Booster:
    """Trees whose sum corrects the log-odds `so_far`."""
    data = lightgbm.Dataset(features, truth, init_score=so_far)
    return lightgbm.train({**_PARAMETERS, "seed": seed % 2**31}, data, ROUNDS)


def correction(booster: lightgbm.Booster, features: DenseFeatures) -> Floats:
    return np.asarray(booster.predict(features, raw_score=True, num_threads=1))


def to_onnx(booster: lightgbm.Booster) -> bytes:
    # As a classifier it would be exported with a sigmoid, and only the trees' sum is wanted.
    text = re.sub(r"binary( sigmoid:1)?\b", "regression", booster.model_to_string())
    features = [("features", FloatTensorType([None, booster.num_feature()]))]
    graph = convert_lightgbm(lightgbm.Booster(model_str=text), "stacker", features)
    model: bytes = graph.SerializeToString()
    return model
