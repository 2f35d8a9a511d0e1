"""Texts as vectors, each encoded once and then kept on disk."""

import hashlib
import io
import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock

from ..data.files import check_writable, read_json, replace_file, write_json
from ..errors import KgembedError, require
from ..progress import log, progress_bar
from .vectors import unit

if TYPE_CHECKING:
    from .pooling import Pooling

DEFAULT_ENCODER = "sentence-transformers/LaBSE"
SHORT_NAMES = {"labse": DEFAULT_ENCODER, "minilm": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}
MANIFEST = "manifest.json"
FORMAT = 1
SHARD_SIZE = 2**12  # texts; an interrupted run loses one shard at most


class Encoder:
    """A model by its name on Hugging Face, or a folder. TensorFlow starts only for a text that the cache lacks."""

    def __init__(self, name: str | Path, cache: str | Path | None = None, device: str | None = None) -> None:
        folder = Path(name).expanduser()
        self.name = str(folder.resolve()) if folder.is_dir() else SHORT_NAMES.get(str(name).lower(), str(name))
        self.revision = _folder_revision(folder) if folder.is_dir() else _hub_revision(self.name)
        self._device = device
        short_name = re.sub(r"[^\w.-]", "-", Path(self.name).name)
        self._folder = Path(cache or _default_cache()).expanduser() / f"{short_name}-{self.revision[:12]}"

    def sentences(self, texts: Sequence[str]) -> np.ndarray:
        """The model's own sentence embeddings, of length 1: [texts, width]."""
        return self._vectors(texts, "sentences")

    def means(self, texts: Sequence[str]) -> np.ndarray:
        """The means of the final token states, of length 1: [texts, width]."""
        return self._vectors(texts, "means")

    def _vectors(self, texts: Sequence[str], kind: str) -> np.ndarray:
        keys = {text: _key(text) for text in dict.fromkeys(texts)}
        found = self._read(set(keys.values()), kind)
        missing = sorted((text for text, key in keys.items() if key not in found), key=len)
        if missing:
            check_writable(self._folder / MANIFEST)
            pooling = self._pooling
            with progress_bar(desc="Encoding", total=sum(map(len, missing)), unit="char", unit_scale=True) as bar:
                for start in range(0, len(missing), SHARD_SIZE):
                    shard = missing[start : start + SHARD_SIZE]
                    arrays = self.store(shard, *pooling(shard, bar.update))
                    found |= dict(zip(map(keys.get, shard), arrays[kind], strict=True))
        return unit(np.array([found[keys[text]] for text in texts]).astype(np.float32))

    def store(self, texts: Sequence[str], means: np.ndarray, sentences: np.ndarray) -> dict[str, np.ndarray]:
        """Add a shard. It holds the texts' hashes, and not the texts."""
        arrays: dict[str, Any] = {
            "keys": np.array([_key(text) for text in texts], "S"),
            "means": unit(means).astype(np.float16),
            "sentences": unit(sentences).astype(np.float16),
        }
        content = io.BytesIO()
        np.savez(content, **arrays)
        digest = hashlib.sha256(content.getbuffer()).hexdigest()
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / ".lock"):
            with replace_file(self._folder / f"{digest[:16]}.npz", "wb") as file:
                file.write(content.getbuffer())
            self._write_manifest(self._shards() | {f"{digest[:16]}.npz": {"texts": len(texts), "sha256": digest}})
        return arrays

    def _read(self, keys: set[bytes], kind: str) -> dict[Any, np.ndarray]:
        found: dict[bytes, np.ndarray] = {}
        for name, entry in self._shards().items():
            try:
                found |= _read_shard(self._folder / Path(name).name, entry["sha256"], keys, kind)
            except Exception:  # damage takes many forms, and encoding again mends them all
                log.warning("%s is damaged; its texts will be encoded again", self._folder / name)
                with FileLock(self._folder / ".lock"):
                    self._write_manifest({other: each for other, each in self._shards().items() if other != name})
        return found

    def _shards(self) -> dict[str, Any]:
        try:
            manifest = read_json(self._folder / MANIFEST)
            return (
                dict(manifest["shards"])
                if (manifest["format"], manifest["revision"]) == (FORMAT, self.revision)
                else {}
            )
        except (OSError, ValueError, KeyError, TypeError):
            return {}

    def _write_manifest(self, shards: dict[str, Any]) -> None:
        count = sum(entry["texts"] for entry in shards.values())
        head = {"format": FORMAT, "model": self.name, "revision": self.revision, "texts": count}
        write_json(self._folder / MANIFEST, head | {"shards": shards})

    @cached_property
    def _pooling(self) -> "Pooling":
        from .pooling import Pooling

        log.info("Loading %s; what it encodes is kept in %s", self.name, self._folder)
        return Pooling(self.name, None if Path(self.name).is_dir() else self.revision, self._device)


def _read_shard(path: Path, sha256: str, wanted: set[bytes], kind: str) -> dict[bytes, np.ndarray]:
    with np.load(path, allow_pickle=False) as arrays:
        rows = {key: row for row, key in enumerate(arrays["keys"].tolist()) if key in wanted}
        if not rows:
            return {}
        if hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
            raise ValueError("another hash")
        return dict(zip(rows, arrays[kind][list(rows.values())], strict=True))


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:32].encode()


def _default_cache() -> Path:
    if configured := os.environ.get("KGEMBED_CACHE"):
        return Path(configured)
    import pooch

    return pooch.os_cache("kgembed") / "encodings"


def _folder_revision(folder: Path) -> str:
    """Changes with any file. Hashing gigabytes of weights would take longer than many a run."""
    files = sorted(file for file in folder.rglob("*") if file.is_file() and file.suffix not in (".npz", ".lock"))
    facts = [(str(file.relative_to(folder)), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr([fact for fact in facts if not fact[0].endswith(MANIFEST)]).encode()).hexdigest()


def _hub_revision(name: str) -> str:
    """The commit that was downloaded earlier, so that a cached run needs no network; or else the newest."""
    hub = require("huggingface_hub", "text")
    try:
        config = hub.try_to_load_from_cache(name, "config.json")
        return Path(config if isinstance(config, str) else hub.hf_hub_download(name, "config.json")).parent.name
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise KgembedError(
            f"cannot get the encoder {name}, which is no folder here: {cause} (--encoder none needs no download)"
        ) from error
