"""Boosted trees: fitted by LightGBM, and written as ONNX so that serving does not load it."""

import lightgbm
import numpy as np
from onnxmltools import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType

from veriroute.core.arrays import Floats
from veriroute.core.fusion.labelled import Labelled
from veriroute.core.fusion.learned import DenseFeatures

ROUNDS = 250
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
    # The converter needs the name of an objective, and a regression gives the trees' plain sum.
    text = booster.model_to_string().replace("[objective: custom]", "[objective: regression]")
    text = text.replace("\nfeature_names=", "\nobjective=regression\nfeature_names=")
    features = [("features", FloatTensorType([None, booster.num_feature()]))]
    graph = convert_lightgbm(lightgbm.Booster(model_str=text), "trees", features)
    model: bytes = graph.SerializeToString()
    return model
