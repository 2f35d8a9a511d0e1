import numpy as np
from conftest import graph_of

from kgembed.training.pools import PopularDraw


def test_a_popular_draw_follows_each_sides_degrees_and_its_weights_undo_that():
    graph = graph_of(["a r b", "a r c", "a r d", "b r d"])
    random = np.random.default_rng(0)
    drawn, weights = PopularDraw(graph.train, 4, 0.6).mixed(random.integers(4, size=(200, 2, 1, 100)), random)
    for side, degrees in enumerate(np.array([[0, 1, 1, 2], [3, 1, 0, 0]])):  # as objects, then as subjects
        ids = drawn[:, side].ravel()
        np.testing.assert_allclose(np.bincount(ids) / len(ids), 0.4 / 4 + 0.6 * degrees / 4, atol=0.02)
        np.testing.assert_allclose(np.bincount(ids, weights[:, side].ravel()) / len(ids), 1 / 4, atol=0.02)
