"""Texts as weighted bags of character n-grams, or of other tokens."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from .vectors import incidence, unit


def ngram_vectors(texts: Sequence[str]) -> sparse.csr_array:
    """TF-IDF of the 2- and 3-grams within words, which spaces separate: unit rows [texts, distinct grams]."""
    codes = np.frombuffer(f" {' '.join(texts)}  ".encode("utf-32-le", "replace"), np.uint32).astype(np.int64)
    owners = np.arange(len(texts)).repeat([len(text) + 1 for text in texts])
    first, second, third = codes[:-2], codes[1:-1], codes[2:]
    # Each gram belongs to the text of its second character, or of the space after that text.
    is_pair = (first != ord(" ")) | (second != ord(" "))
    is_triple = second != ord(" ")
    pairs = first << 42 | second << 21
    grams, columns = np.unique(np.concatenate([pairs[is_pair], (pairs | third)[is_triple]]), return_inverse=True)
    counts = incidence(np.concatenate([owners[is_pair], owners[is_triple]]), columns, (len(texts), max(len(grams), 1)))
    # The ten imagined texts keep a tiny graph's shared grams from counting as common.
    rarity = np.log((len(texts) + 10) / np.bincount(counts.indices, minlength=counts.shape[1]).clip(1))
    counts.data *= rarity[counts.indices].astype(np.float32)
    return unit(counts)


def token_sets(tokens_by_row: Iterable[Iterable[str]]) -> sparse.csr_array:
    """1 where a row has a token: [rows, distinct tokens]."""
    numbers: dict[str, int] = {}
    rows = [[numbers.setdefault(token, len(numbers)) for token in dict.fromkeys(tokens)] for tokens in tokens_by_row]
    columns = np.array([column for row in rows for column in row], np.int64)
    return incidence(np.arange(len(rows)).repeat([len(row) for row in rows]), columns, (len(rows), len(numbers) + 1))
