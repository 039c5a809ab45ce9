"""The affinity network of Moriyama, Nakayama and Baba, trained with their loss.

    L = -Σ_i Σ_j r[i,j] · log f_j(x_i),   r[i,j] = (1 - α) + α / n_i if agent j was right, else 0

where n_i counts the agents that were right. An agent that did not answer is left out of that
candidate's softmax. As a program, this trains on the arrays in a folder and writes ONNX there.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from veriroute.core.arrays import Floats

_HIDDEN = 128
_BATCH = 128
_EPOCHS = 10
_MIN_STEPS = 200


def rewards(right: Floats, alpha: float) -> Floats:
    """`right[i, j]` is 1, 0, or NaN where agent j gave no answer. NaN stays NaN."""
    count = np.nansum(right, axis=1, keepdims=True)
    reward: Floats = right * (1 - alpha + alpha / np.maximum(count, 1))
    return reward


def paper_loss(scores: Any, reward: Any) -> Any:
    log_affinities = scores.masked_fill(reward.isnan(), -1e9).log_softmax(dim=1)
    return -(reward.nan_to_num() * log_affinities).sum()


def train(inputs: NDArray[np.float32], right: Floats, alpha: float, seed: int) -> Any:
    """A network from inputs to affinities. It starts out uniform."""
    torch.manual_seed(seed)
    last = torch.nn.Linear(_HIDDEN, right.shape[1])
    torch.nn.init.zeros_(last.weight)
    torch.nn.init.zeros_(last.bias)
    network = torch.nn.Sequential(
        torch.nn.Linear(inputs.shape[1], _HIDDEN), torch.nn.ReLU(), torch.nn.Dropout(0.3), last
    )
    rows, reward = torch.from_numpy(inputs), torch.from_numpy(rewards(right, alpha)).float()
    optimiser = torch.optim.AdamW(network.parameters(), lr=1e-3, weight_decay=0.1, fused=True)
    for _ in range(max(_MIN_STEPS, _EPOCHS * len(rows) // _BATCH)):
        batch = torch.randint(len(rows), (_BATCH,))
        optimiser.zero_grad()
        paper_loss(network(rows[batch]), reward[batch]).backward()
        optimiser.step()
    return network.append(torch.nn.Softmax(dim=1)).eval().requires_grad_(False)


def apply(network: Any, inputs: NDArray[np.float32]) -> Floats:
    affinities: Floats = network(torch.from_numpy(inputs)).double().numpy()
    return affinities


def _train_and_export(folder: Path) -> None:
    with np.load(folder / "examples.npz") as stored:
        inputs = stored["inputs"]
        network = train(inputs, stored["right"], float(stored["alpha"]), int(stored["seed"]))
    program = torch.onnx.export(
        network,
        (torch.zeros(2, inputs.shape[1]),),
        input_names=["inputs"],
        dynamic_shapes=({0: torch.export.Dim.DYNAMIC},),
    )
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.save(folder / "network.onnx", external_data=False)


if __name__ == "__main__":
    _train_and_export(Path(sys.argv[1]))
