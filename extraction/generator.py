"""The whole of extraction: text in, triples out, a batch at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import UsageError
from ..progress import log, progress_bar
from .attention import word_attention
from .confidence import rated_statements
from .documents import Passage, TextFiles, split_passages
from .language_models import ModelChoice, load_language_model
from .linking import Labels, Linker
from .parser import load_spacy, parse
from .paths import find_paths
from .sentences import Sentence, Statement
from .settings import Settings, make_settings
from .triples import ExtractedTriple, Namer, with_frequent_relations, without_repeats

CHARACTERS_PER_BATCH = 16_000

Texts = str | Iterable[str] | Mapping[str, str] | TextFiles


class GraphGenerator:
    """Turns English text into triples. docs/extraction.md describes the options; None is the method's default.

    >>> [each.triple for each in GraphGenerator()("John Lennon is a famous singer.")]
    [('john lennon', 'be', 'a famous singer')]
    """

    def __init__(
        self,
        *,
        method: str = "joint",
        model: ModelChoice | None = None,
        device: str | None = None,
        threshold: float | None = None,
        relation_length: int | None = None,
        frequency: int | None = None,
        resolve_reference: bool | None = None,
        link_entity: Labels | None = None,
        link_relation: Labels | None = None,
        linked_only: bool | None = None,
        top_k: int | None = None,
        contiguous_tokens: bool | None = None,
        forward_tokens: bool | None = None,
        workers: int | None = None,
    ) -> None:
        self.settings = make_settings(
            method,
            threshold=threshold,
            relation_length=relation_length,
            frequency=frequency,
            resolve_reference=resolve_reference,
            linked_only=linked_only,
            top_k=top_k,
            contiguous_tokens=contiguous_tokens,
            forward_tokens=forward_tokens,
            workers=workers,
        )
        needs_model = self.settings.method != "syntax"
        if (model or device) and not needs_model:
            raise UsageError("the method 'syntax' runs no language model, so it takes no model or device")
        if linked_only and not link_entity:
            raise UsageError("--linked-only needs labels to link to: give --link-entity or --link-graph")
        self._entities = Linker(link_entity) if link_entity else None
        self._relations = Linker(link_relation, of_relations=True) if link_relation else None
        load_spacy()
        self.model = load_language_model(model or "bert", device) if needs_model else None

    def __call__(self, texts: Texts, workers: int | None = None) -> list[ExtractedTriple]:
        return list(self.stream(texts, workers))

    def stream(self, texts: Texts, workers: int | None = None) -> Iterator[ExtractedTriple]:
        """Triples as they are found, from one text, several, a mapping from their names to texts, or files."""
        settings = self.settings if workers is None else replace(self.settings, workers=workers)
        triples = self._triples(*_passages(texts), settings)
        if settings.frequency > 1:
            triples = with_frequent_relations(triples, settings.frequency)
        return without_repeats(triples)

    def stream_files(self, *paths: str | Path, encoding: str | None = None) -> Iterator[ExtractedTriple]:
        """From text files and folders of them. "-" is standard input."""
        return self.stream(TextFiles(paths, encoding))

    def _triples(self, passages: Iterable[Passage], size: int | None, settings: Settings) -> Iterator[ExtractedTriple]:
        namer, find = Namer(settings, self._entities, self._relations), partial(_statements, settings)
        with (
            ProcessPoolExecutor(settings.workers) if settings.workers > 1 else nullcontext() as pool,
            progress_bar(desc="Extracting", total=size, unit=" characters", unit_scale=True) as bar,
        ):
            for batch in _batches(passages):
                sentences = parse(batch)
                for sentence, statements in (pool.map if pool else map)(find, sentences, self._attention(sentences)):
                    yield from namer.triples(sentence, statements)
                bar.update(sum(len(passage.text) for passage in batch))
        for linker in (self._entities, self._relations):
            if linker and linker.ambiguous:
                examples = ", ".join(map(repr, sorted(linker.ambiguous)[:5]))
                log.warning("names that fit several ids stay unlinked (%d): %s", len(linker.ambiguous), examples)
                linker.ambiguous.clear()

    def _attention(self, sentences: list[Sentence]) -> Sequence[np.ndarray | None]:
        if self.model is None:
            return [None] * len(sentences)
        return word_attention(self.model, [[word.text for word in sentence.words] for sentence in sentences])


def _statements(
    settings: Settings, sentence: Sentence, attention: np.ndarray | None
) -> tuple[Sentence, list[Statement]]:
    """The sentence goes back too: from another process, the statements hold the words of a copy."""
    if settings.method == "attention" and attention is not None:
        found = find_paths(sentence, attention, settings)
    else:
        rated = rated_statements(sentence, attention)
        found = (each for each in rated if each.relation and len(each.relation_words) <= settings.relation_length)
    return sentence, [statement for statement in found if statement.confidence >= settings.threshold]


def _passages(texts: Texts) -> tuple[Iterable[Passage], int | None]:
    """With their length in characters, where that is known."""
    if isinstance(texts, TextFiles):
        return texts, texts.size
    if isinstance(texts, str):
        texts = {"text": texts}
    named = texts.items() if isinstance(texts, Mapping) else ((f"text {n}", text) for n, text in enumerate(texts, 1))
    whole = texts.values() if isinstance(texts, Mapping) else texts if isinstance(texts, Sequence) else None
    passages = (passage for source, text in named for passage in split_passages(source, [text]))
    return passages, None if whole is None else sum(map(len, whole))


def _batches(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    batch, size = [], 0
    for passage in passages:
        batch.append(passage)
        size += len(passage.text)
        if size >= CHARACTERS_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
