"""One vector for a whole text, from a pretrained model's token states."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..backend import tf
from ..data.files import read_json
from ..errors import KgembedError, require
from ..text_encoder import load_text_encoder

_BATCH_TOKENS = 2**10


class Pooling:
    """A sentence embedding is made as the model's sentence-transformers files say. Without them, it is the mean."""

    def __init__(self, name: str, revision: str | None, device: str | None) -> None:
        self._name, self._revision = name, revision
        self._model = load_text_encoder(name, device, revision)
        self._uses_first_token = False
        self._layers: list[Callable[[np.ndarray], np.ndarray]] = []
        for module in self._json("modules.json") or []:
            if module["type"].endswith(".Pooling"):
                self._uses_first_token = self._json(f"{module['path']}/config.json").get("pooling_mode_cls_token")
            elif module["type"].endswith(".Dense"):
                self._layers.append(self._dense_layer(module["path"]))
        self._run = tf.function(self._pool, input_signature=[tf.TensorSpec([None, None], tf.int32)])

    def __call__(self, texts: Sequence[str], on_batch: Callable[[int], Any]) -> tuple[np.ndarray, np.ndarray]:
        """The mean token states, and the sentence embeddings. `on_batch` is told of the characters done."""
        pieces = self._model.tokenizer(list(texts), truncation=True, max_length=self._model.max_length)["input_ids"]
        pieces = [each or [0] for each in pieces]  # some tokenizers add no special pieces
        lengths = np.array([len(each) for each in pieces])
        order, results = [], []
        for length in np.unique(lengths):  # a batch has one length, so nothing is padded
            rows = np.flatnonzero(lengths == length)
            for batch in np.array_split(rows, min(len(rows), 1 + len(rows) * length // _BATCH_TOKENS)):
                with tf.device(self._model.device):
                    results.append(self._run(np.array([pieces[row] for row in batch], np.int32)))
                order.append(batch)
                on_batch(sum(len(texts[row]) for row in batch))
        means, firsts = (np.concatenate(each)[np.concatenate(order).argsort()] for each in zip(*results, strict=True))
        sentences = firsts if self._uses_first_token else means
        for layer in self._layers:
            sentences = layer(sentences)
        return means, sentences

    def _pool(self, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        states = self._model.network(input_ids=ids, attention_mask=tf.ones_like(ids), training=False)[0]
        return tf.reduce_mean(states, axis=1), states[:, 0]

    def _dense_layer(self, folder: str) -> Callable[[np.ndarray], np.ndarray]:
        activation = self._json(f"{folder}/config.json").get("activation_function", "").rpartition(".")[2]
        file = self._file(f"{folder}/model.safetensors")
        if not file or activation not in ("Tanh", "Identity"):
            raise KgembedError(f"cannot load {self._name}: {folder} needs safetensors, and tanh or no activation")
        weights = require("safetensors.numpy", "text").load_file(file)

        def layer(vectors: np.ndarray) -> np.ndarray:
            outputs = vectors @ weights["linear.weight"].T + weights.get("linear.bias", 0)
            return np.tanh(outputs) if activation == "Tanh" else outputs

        return layer

    def _json(self, name: str) -> Any:
        return read_json(Path(file)) if (file := self._file(name)) else {}

    def _file(self, name: str) -> str | None:
        if self._revision is None:
            return str(file) if (file := Path(self._name, name)).is_file() else None
        hub = require("huggingface_hub", "text")
        try:
            return hub.hf_hub_download(self._name, name, revision=self._revision)
        except hub.errors.LocalEntryNotFoundError as error:  # which says only that the hub cannot be reached
            if hub.try_to_load_from_cache(self._name, name, revision=self._revision) is None:
                raise KgembedError(f"cannot get {name} of {self._name}: no connection") from error
            return None
        except hub.errors.EntryNotFoundError:
            return None
