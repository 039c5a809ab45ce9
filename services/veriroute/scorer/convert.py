"""A program that turns a Hugging Face encoder into ONNX. `exports.py` runs it."""

import shutil
import sys
from pathlib import Path
from typing import Any

import msgspec
import onnx
import torch
from filelock import FileLock
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoConfig, AutoModel, AutoTokenizer

from veriroute.core.text.passages import PASSAGE_TOKENS
from veriroute.scorer.exports import Recipe
from veriroute.scorer.packed import is_packable, packed_graph


class _TokenStates(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Any) -> Any:
        return self.model(input_ids=ids).last_hidden_state


def export_once(recipe: Recipe) -> None:
    """Exports take turns, so what is in the scratch folder was left by one that was killed."""
    scratch = Path(recipe.cache) / "scratch"
    with FileLock(Path(recipe.cache) / "export.lock"):
        if recipe.exported():
            return
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            recipe.keep(*_convert(recipe, scratch))
        finally:
            shutil.rmtree(scratch)


def _convert(recipe: Recipe, scratch: Path) -> tuple[bytes, bytes]:
    config = AutoConfig.from_pretrained(recipe.encoder, trust_remote_code=False)
    config.num_hidden_layers = min(config.num_hidden_layers, recipe.layers)
    tokenizer = AutoTokenizer.from_pretrained(recipe.encoder, trust_remote_code=False)
    model = AutoModel.from_pretrained(
        recipe.encoder,
        config=config,
        dtype=torch.float32,
        attn_implementation="eager",
        trust_remote_code=False,
    ).requires_grad_(False)
    # A whole passage as the example also refuses an encoder that cannot take one.
    example = torch.tensor([tokenizer("a " * PASSAGE_TOKENS)["input_ids"]])
    states = _TokenStates(model).eval()
    states(example)
    if recipe.precision == "int8" and is_packable(config):
        graph = packed_graph(model)
    else:
        graph = _traced(states, example, recipe.precision, scratch)
    return graph.SerializeToString(), tokenizer.backend_tokenizer.to_str().encode()


def _traced(states: _TokenStates, example: Any, precision: str, scratch: Path) -> onnx.ModelProto:
    """A graph that takes one passage, from any encoder that PyTorch can export."""
    path = scratch / "fp32.onnx"
    torch.onnx.export(
        states,
        (example,),
        path,
        input_names=["ids"],
        output_names=["states"],
        dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
        external_data=True,
    )
    if precision == "int8":
        # Without reduce_range, products overflow on CPUs that lack VNNI.
        quantize_dynamic(
            path,
            path := scratch / "int8.onnx",
            op_types_to_quantize=["MatMul", "Gather"],
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,
        )
    graph = onnx.load(path)
    for node in graph.graph.node:
        del node.metadata_props[:]  # stack traces, which would tie the version to this machine
    return graph


if __name__ == "__main__":
    try:
        export_once(msgspec.json.decode(sys.argv[1], type=Recipe))
    except Exception as error:
        sys.exit("\n" + " ".join(f"{type(error).__name__}: {error}".split())[:600])
