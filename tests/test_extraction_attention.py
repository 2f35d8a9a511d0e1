"""Word attention, the path search, and language models."""

import json
import os
import shutil
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
from text_support import NeighbourModel, downloaded, needs_spacy, parsed, triples

from kgembed import KgembedError, UsageError
from kgembed.extraction.attention import word_attention
from kgembed.extraction.generator import GraphGenerator
from kgembed.extraction.language_models import load_language_model
from kgembed.extraction.paths import find_paths
from kgembed.extraction.settings import make_settings

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [["Joe", "is", "curious", "about", "zeppelins"], ["Mira", "sings"]]


def test_pooling_sums_columns_and_averages_rows():
    model = NeighbourModel()
    ids = np.array([[1, *(piece for word in model.tokenize(["Joe", "admires", "cars"]) for piece in word), 2]])
    matrix = model.attention(ids, np.ones_like(ids))[0]
    pieces = [[1], [2, 3, 4], [5, 6]]
    expected = [[matrix[np.ix_(rows, columns)].sum() / len(rows) for columns in pieces] for rows in pieces]
    np.testing.assert_allclose(word_attention(model, [*SENTENCES, ["Joe", "admires", "cars"]])[2], expected, rtol=1e-5)


def test_every_word_of_a_long_sentence_is_read_with_its_neighbours():
    model = NeighbourModel()
    model.max_length = 12
    (matrix,) = word_attention(model, [["word"] * 40])
    assert all((np.diagonal(matrix, offset) > 0).all() for offset in (-2, -1, 0, 1, 2))
    (matrix,) = word_attention(model, [["a", "b" * 200, "c"]])
    assert (np.diagonal(matrix) > 0).all()


@pytest.mark.parametrize(
    ("change", "cause"), [(lambda matrices: matrices[0], "shape"), (lambda matrices: matrices * np.nan, "not a number")]
)
def test_a_faulty_plug_in_is_named(change, cause):
    class Faulty(NeighbourModel):
        def attention(self, ids, mask):
            return change(super().attention(ids, mask))

    with pytest.raises(KgembedError, match=f"Faulty.attention .*{cause}"):
        word_attention(Faulty(), SENTENCES)


@needs_spacy
def test_worked_example():
    (sentence,) = parsed("Mira has founded Acme")
    attention = np.zeros((4, 4))
    for (start, end), gain in {(0, 1): 0.1, (0, 2): 0.3, (1, 2): 0.2, (2, 1): 0.06, (1, 3): 0.04, (2, 3): 0.4}.items():
        attention[end, start] = gain

    def scores(**options):
        found = find_paths(sentence, attention, make_settings("attention", relation_length=2, **options))
        return {each.relation: each.confidence for each in found if each.subject.head.index == 0}

    assert scores() == pytest.approx({"found": 0.7, "have found": 0.35, "have": 0.14})
    assert scores(forward_tokens=False)["found have"] == pytest.approx(0.2)
    assert scores(top_k=1) == pytest.approx({"found": 0.7})


@needs_spacy
@pytest.mark.parametrize(("top_k", "contiguous", "forward"), list(product((2, 4), (True, False), (True, False))))
def test_search_against_brute_force(top_k, contiguous, forward):
    (sentence,) = parsed("The firm has been trying to sell old cars")
    attention = np.random.default_rng(top_k).random((9, 9))
    outside = range(2, 7)
    expected = {}
    for path in (path for length in (1, 2, 3) for path in product(outside, repeat=length)):
        steps = list(pairwise((0, *path)))
        in_beam = all(sum(attention[other, j] > attention[i, j] for other in outside) < top_k for j, i in steps)
        moves = {i - j for j, i in steps[1:]}
        if in_beam and (not contiguous or moves <= {1, -1}) and (not forward or moves <= {1}):
            lemmas = [["have", "be", "try", "", "sell"][i - 2] for i in path if i != 5]
            name = " ".join(lemma for before, lemma in pairwise(["", *lemmas]) if lemma != before)
            score = (sum(attention[i, j] for j, i in steps) + attention[7:, path[-1]].sum()) / len(path)
            expected[name] = max(score, expected.get(name, 0))
    expected.pop("", None)
    options = {"top_k": top_k, "contiguous_tokens": contiguous, "forward_tokens": forward, "relation_length": 3}
    found = find_paths(sentence, attention, make_settings("attention", **options))
    assert {each.relation: each.confidence for each in found if each.subject.head.index == 1} == pytest.approx(expected)


@needs_spacy
def test_paths_keep_their_denial_and_drop_the_reversed_triple():
    assert triples("Joe is not a singer.", "attention", model=NeighbourModel) == [("joe", "be not", "a singer")]
    found = triples("Joe is neither a singer nor a poet.", "attention", model=NeighbourModel)
    assert ("joe", "be not", "a poet") in found
    assert ("joe", "be", "a poet") not in found


@needs_spacy
@pytest.mark.parametrize("method", ["attention", "joint"])
def test_workers_change_nothing(method):
    generator = GraphGenerator(method=method, model=NeighbourModel)
    text = "Mira founded Acme in Oslo. She sold it to Joe. He makes rockets."
    assert generator(text, workers=2) == generator(text) != []


@needs_spacy
def test_nothing_past_the_length_limit_is_lost():
    model = NeighbourModel()
    model.max_length = 16
    text = "Mira founded Acme, and " + "the firm sold cars, and " * 8 + "Joe owns a boat."
    for method in ("attention", "joint"):
        assert {("mira", "found", "acme"), ("joe", "own", "a boat")} <= set(triples(text, method, model=model))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "workers must be a whole number of at least 1"),
        ({"threshold": float("nan")}, "threshold must be a number"),
        ({"top_k": 2}, "--top-k steers the search of the method 'attention'"),
        ({"method": "atention"}, "did you mean attention"),
        ({"method": "syntax", "model": "bert"}, "runs no language model"),
        ({"linked_only": True}, "give --link-entity"),
        ({"link_entity": True}, "needs a table"),
        ({"method": "attention", "top_k": 9, "forward_tokens": False, "contiguous_tokens": False}, r"9\^8 paths"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(UsageError, match=message):
        GraphGenerator(**options)


def test_a_plug_in_from_a_file_gets_the_device():
    Path("mine.py").write_text("from text_support import NeighbourModel\nclass Mine(NeighbourModel): pass\n")
    assert load_language_model("mine.py:Mine", "gpu:1").device == "gpu:1"
    with pytest.raises(UsageError, match="not a subclass"):
        load_language_model("mine.py:Other")
    Path("half.py").write_text("import kgembed\nclass Half(kgembed.LanguageModel): tokenize = list\n")
    with pytest.raises(UsageError, match="must define attention"):
        load_language_model("half.py:Half")


@pytest.fixture(scope="module")
def minilm():
    return load_language_model(downloaded(MINILM), "cpu")


def test_padding_changes_nothing(minilm):
    assert (minilm.leading_ids, minilm.trailing_ids, minilm.max_length) == ([101], [102], 512)
    np.testing.assert_allclose(
        word_attention(minilm, SENTENCES)[1], word_attention(minilm, SENTENCES[1:])[0], atol=1e-5
    )


def test_transformers_does_not_redirect_keras(minilm):
    """With this set to 1, tf.keras fails on first use: here, or in any process that this one starts."""
    assert os.environ["TF_USE_LEGACY_KERAS"] == "0"


def test_attention_against_the_weights_in_numpy(minilm):
    from safetensors.numpy import load_file
    from scipy.special import erf, softmax

    weights = load_file(Path(downloaded(MINILM)) / "model.safetensors")

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        standard = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return standard * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    ids = np.array([101, 3533, 2003, 8025, 2055, 3765, 102], np.int32)
    tables = {"word": ids, "position": np.arange(7), "token_type": 0}
    x = norm(sum(weights[f"embeddings.{kind}_embeddings.weight"][rows] for kind, rows in tables.items()), "embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(6)):
        q, k, v = (
            dense(x, f"{layer}.attention.self.{part}").reshape(7, 12, 32).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        heads = softmax(q @ k.swapaxes(1, 2) / 32**0.5, axis=-1)
        mixed = (heads @ v).swapaxes(0, 1).reshape(7, -1)
        x = norm(x + dense(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        wide = dense(x, f"{layer}.intermediate.dense")
        x = norm(x + dense(wide * (1 + erf(wide / 2**0.5)) / 2, f"{layer}.output.dense"), f"{layer}.output")
    np.testing.assert_allclose(minilm.attention(ids[None], np.ones_like(ids)[None])[0], heads.mean(0), atol=1e-4)


@needs_spacy
def test_the_two_examples(minilm):
    assert triples("John Lennon is a famous singer.", "attention", model=minilm) == [
        ("john lennon", "be", "a famous singer")
    ]
    assert ("joe", "curious", "cars") in triples("Joe is curious about cars", "attention", model=minilm)


def tiny_model(source, folder, **sizes):
    """The tokenizer and architecture of a model on the hub, with a few random weights."""
    transformers = pytest.importorskip("transformers")
    config = transformers.AutoConfig.from_pretrained(source, **sizes)
    network = transformers.TFAutoModel.from_config(config)
    network.build_in_name_scope()
    network.save_pretrained(folder, safe_serialization=True)
    for file in Path(source).glob("tokenizer*"):
        shutil.copy(file, folder)
    return folder


def test_a_causal_model_looks_back_only(minilm):
    source = downloaded("distilbert/distilgpt2", weights=False)
    model = load_language_model(tiny_model(source, "causal", n_layer=1, n_embd=8, n_head=2))
    assert (model.leading_ids, model.trailing_ids) == ([50256], [])
    assert model.tokenize(["Joe", "is"]) == [[5689], [318]]  # with their spaces
    for matrix in word_attention(model, SENTENCES):
        assert np.array_equal(matrix > 1e-6, np.tri(len(matrix), dtype=bool))


def test_models_that_cannot_be_used(minilm):
    folder = tiny_model(downloaded(MINILM), Path("tiny"), num_hidden_layers=1, hidden_size=12, intermediate_size=8)
    config = json.loads((folder / "config.json").read_text())
    for change, message in (
        ({"num_hidden_layers": 2}, "lacks 16 of its weights"),
        ({"model_type": "mpt"}, "no TensorFlow"),
    ):
        (folder / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(KgembedError, match=message):
            load_language_model(folder)
    with pytest.raises(KgembedError, match="cannot load the language model"):
        load_language_model(Path.cwd())
    with pytest.raises(UsageError, match="no device 'cuda:7'"):
        load_language_model(folder, "cuda:7")
