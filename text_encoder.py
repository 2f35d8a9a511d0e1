"""Pretrained text models from Hugging Face, run by TensorFlow."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .backend import tf
from .errors import KgembedError, UsageError, require

_USUAL_LENGTH = 512


@dataclass(frozen=True)
class TextEncoder:
    tokenizer: Any
    network: Any  # a Keras model of input_ids and attention_mask [batch, pieces], without a task's head
    max_length: int  # in pieces, special ones included
    device: str  # for tf.device


def load_text_encoder(name: str | Path, device: str | None = None, revision: str | None = None) -> TextEncoder:
    """A model by its name on the hub, or from a folder. No code that comes with it is run."""
    device = find_device(device)
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # or it warns in every forked process
    os.environ.setdefault("TF_USE_LEGACY_KERAS", "0")  # transformers would set it to 1, which breaks tf.keras in 2.15
    transformers = require("transformers", "text")
    source = {"revision": revision or "main", "trust_remote_code": False}
    try:
        config = transformers.AutoConfig.from_pretrained(name, **source)
        if type(config) not in transformers.TF_MODEL_MAPPING:
            raise KgembedError(f"cannot load {name}: transformers has no TensorFlow version of {config.model_type}")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
        with tf.device(device), tf.variable_creator_scope(_without_random_start):
            network, loading = transformers.TFAutoModel.from_pretrained(
                name, config=config, output_loading_info=True, **source
            )
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise KgembedError(f"cannot load the language model {name}: {cause}") from error
    # transformers goes on without the weights that it does not find.
    if missing := [key for key in loading["missing_keys"] if "pooler" not in key]:
        raise KgembedError(f"cannot load {name}: it lacks {len(missing)} of its weights, such as {missing[0]}")
    # RoBERTa's positions start after the padding id.
    positions = getattr(config, "max_position_embeddings", _USUAL_LENGTH) - 2 * ("roberta" in config.model_type)
    network = network.get_encoder() if config.is_encoder_decoder else network
    return TextEncoder(tokenizer, network, min(tokenizer.model_max_length, positions), device)


def find_device(name: str | None) -> str:
    """TensorFlow's name for cpu, gpu, gpu:1 or cuda:1. Without a name, a GPU if there is one."""
    present = [device.name.removeprefix("/device:") for device in tf.config.list_logical_devices()]
    if name is None:
        return "GPU:0" if "GPU:0" in present else "CPU:0"
    kind, _, number = name.upper().lstrip("/").replace("CUDA", "GPU").partition(":")
    device = f"{kind}:{number or 0}"
    if device not in present:
        raise UsageError(f"there is no device {name!r}; TensorFlow sees {', '.join(present)}")
    return device


def _without_random_start(create: Callable[..., tf.Variable], **options: Any) -> tf.Variable:
    """Drawing weights only to overwrite them would take a third of the loading time."""
    initializer = getattr(options["initial_value"], "func", None)
    if isinstance(initializer, tf.keras.initializers.TruncatedNormal):
        options["initial_value"] = tf.zeros(options["initial_value"].args[0], options["dtype"])
    return create(**options)
