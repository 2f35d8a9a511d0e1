"""The text encoder and its cache, with a tiny model made here; and one run with a real multilingual one."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from alignment_support import found
from text_support import downloaded

import kgembed
from kgembed.alignment.encoding import SHORT_NAMES, Encoder
from kgembed.alignment.vectors import unit
from kgembed.text_encoder import load_text_encoder

TEXTS = ["a b c", "c", "", "b a", "c", "a " * 40]
DENSE = {"linear.weight": np.arange(24, dtype=np.float32).reshape(3, 8) % 5 / 9, "linear.bias": np.float32([0, 1, -1])}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Laid out like LaBSE: the first token's state goes through a dense layer."""
    safetensors = pytest.importorskip("safetensors.numpy", reason="needs the extra `text`")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TF_USE_LEGACY_KERAS", "0")
        from transformers import BertConfig, BertTokenizerFast, TFBertModel
    folder = tmp_path_factory.mktemp("model")
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\nc\n")
    BertTokenizerFast(str(folder / "vocab.txt")).save_pretrained(folder)
    model = TFBertModel(BertConfig(8, 8, 1, 2, 8, max_position_embeddings=16, initializer_range=1.0))
    model(model.dummy_inputs)
    model.save_pretrained(folder, safe_serialization=True)
    modules = {"Pooling": {"pooling_mode_cls_token": True}, "Dense": {"activation_function": "torch.nn.Tanh"}}
    (folder / "modules.json").write_text(json.dumps([{"path": name, "type": f"models.{name}"} for name in modules]))
    for name, config in modules.items():
        (folder / name).mkdir()
        (folder / name / "config.json").write_text(json.dumps(config))
    safetensors.save_file(DENSE, folder / "Dense" / "model.safetensors")
    return folder


def test_vectors_equal_those_of_one_padded_batch_and_are_cached(folder, caplog):
    model = load_text_encoder(folder)
    batch = model.tokenizer(TEXTS, padding=True, truncation=True, max_length=16, return_tensors="np")
    states, mask = model.network(**batch)[0].numpy(), batch["attention_mask"][..., None]
    sentences = unit(np.tanh(states[:, 0] @ DENSE["linear.weight"].T + DENSE["linear.bias"]))
    encoder = Encoder(folder, "cache")
    np.testing.assert_allclose(encoder.means(TEXTS), unit((states * mask).sum(axis=1)), atol=1e-3)

    (file,) = Path("cache").glob("*/manifest.json")
    manifest = json.loads(file.read_text())
    (shard,) = file.parent.glob("*.npz")
    assert (manifest["model"], manifest["revision"], manifest["texts"]) == (str(folder), encoder.revision, 5)
    assert manifest["shards"] == {shard.name: {"texts": 5, "sha256": hashlib.sha256(shard.read_bytes()).hexdigest()}}
    later = Encoder(folder, "cache")
    later._pooling = None  # the cache must do
    np.testing.assert_allclose(later.sentences(TEXTS), sentences, atol=1e-3)

    shard.write_bytes(shard.read_bytes()[:-30])
    np.testing.assert_allclose(encoder.sentences(TEXTS), sentences, atol=1e-3)
    assert "is damaged" in caplog.text
    (folder / "config.json").touch()
    assert Encoder(folder, "cache").revision != encoder.revision


def test_a_multilingual_model_matches_across_scripts():
    english = [("Berlin", "capital of", "Germany"), ("Tokyo", "capital of", "Japan"), ("Japan", "exports", "cars")]
    chinese = [("柏林", "首都", "德国"), ("东京", "首都", "日本"), ("德国", "出口", "啤酒")]
    alignment = kgembed.align(english, chinese, encoder=downloaded(SHORT_NAMES["minilm"]), cache="cache")
    assert found(alignment) == {"Berlin": "柏林", "Germany": "德国", "Tokyo": "东京", "Japan": "日本"}
