import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest

from tests.support.encoder import ENCODER, encoder_settings, states_of
from veriroute.core.text.encoder import Encoder
from veriroute.core.training.scorer_fit import fit_scorer
from veriroute.errors import VerirouteError
from veriroute.scorer.exports import Exports, Recipe
from veriroute.scorer.features import FeatureCache


def likeness(encoder, model, text="We flew to Tokyo."):
    """The correlation of the served states with PyTorch's."""
    import torch

    ids = torch.tensor([encoder.tokenizer.encode(text).ids])
    exact, served = model(ids).last_hidden_state[0].detach().numpy(), states_of(encoder, text)
    exact, served = exact - exact.mean(axis=0), served - served.mean(axis=0)
    return np.corrcoef(exact.ravel(), served.ravel())[0, 1]


def test_int8_states_are_close_to_pytorchs(features, version):
    from transformers import AutoModel

    assert likeness(features.encoder(version), AutoModel.from_pretrained(ENCODER)) > 0.98


@pytest.mark.parametrize("kind", ["bert", "camembert", "xlm-roberta", "distilbert"])
def test_each_kind_of_encoder_is_served_as_pytorch_runs_it(kind, tmp_path, blobs):
    """DistilBERT cannot be packed, so it gets the kind of graph that release 0.1.0 stored."""
    import torch
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    from veriroute.scorer.convert import export_once

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = AutoConfig.for_model(kind, vocab_size=50_265, initializer_range=0.1, **sizes)
    model, folder = AutoModel.from_config(config).eval(), tmp_path / "model"
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(ENCODER).save_pretrained(folder)
    settings = encoder_settings(scorer={"encoder": str(folder), "cache": tmp_path}).scorer
    export_once(Recipe.of(settings))
    exports = Exports(settings, blobs)
    assert likeness(Encoder(*exports.read(exports.export())), model) > 0.995


def test_after_a_killed_export_two_at_once_agree_on_one_encoder(tmp_path, blobs):
    from transformers import AutoTokenizer, RobertaConfig, RobertaModel

    tiny = RobertaConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=1)
    RobertaModel(tiny).save_pretrained(tmp_path / "tiny")
    AutoTokenizer.from_pretrained(ENCODER).save_pretrained(tmp_path / "tiny")
    cache = tmp_path / "cache"
    settings = encoder_settings(scorer={"encoder": str(tmp_path / "tiny"), "cache": cache}).scorer
    recipe = Recipe.of(settings)
    command = [sys.executable, "-m", "veriroute.scorer.convert", msgspec.json.encode(recipe)]
    with subprocess.Popen(command) as doomed:
        while doomed.poll() is None and not (cache / "scratch").exists():
            time.sleep(0.01)
        doomed.kill()
    assert (cache / "scratch").exists()
    assert recipe.exported() is None

    with ThreadPoolExecutor(2) as pool:
        (version,) = set(pool.map(lambda _: Exports(settings, blobs).export(), range(2)))
    assert Encoder(*Exports(settings, blobs).read(version)).width == 8
    assert not (cache / "scratch").exists()
    (tmp_path / "tiny" / "config.json").write_text("{}")
    assert recipe.exported() is None


def test_a_folder_that_holds_no_encoder_is_named(tmp_path, blobs):
    settings = encoder_settings(scorer={"encoder": str(tmp_path), "cache": tmp_path / "a" / "b"})
    (tmp_path / "a").mkdir()
    with pytest.raises(VerirouteError, match=r"exporting the encoder .* failed: .*config\.json"):
        Exports(settings.scorer, blobs).export()


def test_a_missing_train_extra_is_named_before_there_is_any_label(tmp_path, texts, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    settings = encoder_settings(scorer={"cache": tmp_path})
    with pytest.raises(VerirouteError, match="needs torch: install the `train` extra"):
        fit_scorer([], [], 0.5, FeatureCache(settings, texts), settings)


def test_a_damaged_encoder_is_refused_unless_the_blob_store_has_it(tmp_path, blobs):
    settings = encoder_settings(scorer={"cache": tmp_path / "cache"}).scorer
    Recipe.of(settings).keep(b"graph", b"tokenizer")
    exports = Exports(settings, blobs)
    version = exports.export()
    exports.share(version)
    next((tmp_path / "cache").rglob("encoder.onnx")).write_bytes(b"grapH")
    assert exports.read(version) == (b"graph", b"tokenizer")
    blobs.delete("encoders")
    with pytest.raises(VerirouteError, match="missing or damaged"):
        exports.read(version)
