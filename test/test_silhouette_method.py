"""The second paper's equations, against plain restatements of them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.special import expit
from scipy.stats import bernoulli, entropy

from depth_body_detector.silhouette import LogisticPCA
from depth_body_detector.silhouette.edge_filter import EdgeFilter, iterate, kernel_matrix
from depth_body_detector.silhouette.edges import WINDOW, Edges, colour_edges, texture
from depth_body_detector.silhouette.shape_space import Cells, ShapeSpace


def edges_at(rows, features):
    rows = np.asarray(rows)
    return Edges(rows, np.zeros_like(rows), np.zeros(len(rows)), np.asarray(features, np.float32))


def planted(seed=0):
    random = np.random.default_rng(seed)
    basis = random.normal(size=(3, 100))
    truth = expit(random.normal(size=(300, 3)) @ basis - 1)
    return random.random(truth.shape) < truth, truth, basis


def test_the_matrix_form_equals_equations_1_and_3_as_loops():
    random = np.random.default_rng(0)
    count, features, h = 25, random.normal(size=(25, 5)), random.uniform(0.3, 2, 5)
    prior = random.uniform(0.05, 0.95, count)
    looped = matrix = np.array([prior, 1 - prior])
    for _ in range(3):
        previous, looped = looped, np.zeros((2, count))
        for side in range(2):
            for j in range(count):
                for n in range(count):
                    kernel = np.prod(
                        [np.exp(-0.5 * (features[n, d] - features[j, d]) ** 2 / h[d]) / h[d] for d in range(5)]
                    )
                    looped[side, j] += previous[side, j] * previous[side, n] * kernel / (count * np.prod(h))
        looped /= looped.sum(axis=0)
        matrix = iterate(matrix, kernel_matrix(features, h))
        np.testing.assert_allclose(matrix, looped, rtol=1e-4)


@settings(max_examples=40, deadline=None)
@given(st.integers(0, 999), st.integers(1, 60), st.sampled_from([0, 1e-3, 1, 255]), st.floats(0.01, 100))
def test_probabilities_sum_to_one_and_never_underflow(seed, count, spread, bandwidth):
    random = np.random.default_rng(seed)
    prior = random.choice([0, 1e-30, 0.3, 0.9, 1], WINDOW).astype(np.float32)
    edges = edges_at(np.arange(count), random.normal(0, spread, (count, 5)))
    with np.errstate(all="raise"):
        probabilities = EdgeFilter(prior, bandwidth, iterations=100).probabilities(edges)
    assert probabilities.min() > 0
    np.testing.assert_allclose(probabilities.sum(axis=0), 1, atol=1e-6)


def test_an_edge_joins_those_that_look_like_it_against_its_prior():
    prior = np.zeros(WINDOW, np.float32)
    prior[:10, 0] = [0.9, 0.9, 0.9, 0.9, 0.4, 0.1, 0.1, 0.1, 0.1, 0.6]
    edges = edges_at(np.arange(10), [[0]] * 5 + [[1]] * 5)
    assert EdgeFilter(prior, 0.2, iterations=0)(edges).rows.tolist() == [0, 1, 2, 3, 9]
    assert EdgeFilter(prior, 0.2, iterations=2)(edges).rows.tolist() == [0, 1, 2, 3, 4]


def test_texture_is_the_entropy_of_7x7_and_the_deviation_of_5x5():
    grey = np.random.default_rng(0).integers(0, 256, (20, 20), np.uint8)
    bits, deviation = texture(grey)
    assert bits[9, 12] == pytest.approx(entropy(np.bincount(grey[6:13, 9:16].ravel() // 16), base=2), rel=1e-5)
    assert deviation[9, 12] == pytest.approx(grey[7:12, 10:15].std(), rel=1e-4)


def test_a_border_between_colours_of_one_brightness_is_an_edge():
    picture = np.full((*WINDOW, 3), (0, 0, 200), np.uint8)
    picture[:, 32:] = (0, 102, 0)
    edges = colour_edges(picture).strongest(600)
    assert len(edges.rows) == 128 and set(edges.columns) <= {31, 32} and edges.features.shape == (128, 5)


def test_cells_keep_place_and_direction_but_not_polarity():
    edges = Edges(np.array([0, 1, 9]), np.array([0, 7, 17]), np.array([0, np.pi, -np.pi / 2]), np.zeros((3, 0)))
    cells = Cells(8, 4)
    assert np.argwhere(cells(edges).reshape(cells.shape)).tolist() == [[0, 0, 0], [2, 1, 2]]


def test_distances_as_written_and_repaired():
    space = ShapeSpace(np.full(4, 0.5), np.array([[0.5, 0.5, -0.5, -0.5]]), np.zeros(4), np.array([[40.0], [-30]]))
    vectors = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 0]], np.float32)
    np.testing.assert_allclose(space.project(vectors), [[1], [0], [0]])
    np.testing.assert_allclose(space.coefficient_distances(vectors), [31, 30, 30])
    np.testing.assert_allclose(space.distances(vectors), [0, 0.5, 1], atol=1e-5)


@pytest.mark.parametrize("rank", [1, 3, 8])
def test_the_likelihood_never_falls_and_is_that_of_equation_13(rank):
    binary = planted()[0]
    estimator = LogisticPCA(rank, max_iter=25, tol=0)
    coefficients = estimator.fit_transform(binary)
    assert estimator.n_iter_ == 25 and np.diff(estimator.log_likelihoods_).min() >= 0
    expected = bernoulli.logpmf(binary, estimator.inverse_transform(coefficients)).sum()
    assert estimator.log_likelihoods_[-1] == pytest.approx(expected)


def test_a_planted_low_rank_model_is_recovered():
    binary, truth, basis = planted()
    estimator = LogisticPCA(3).fit(binary[:250])
    assert np.degrees(subspace_angles(estimator.components_.T, basis.T)).max() < 20
    np.testing.assert_allclose(estimator.components_ @ estimator.components_.T, np.eye(3), atol=1e-9)
    assert np.abs(estimator.inverse_transform(estimator.transform(binary[250:])) - truth[250:]).mean() < 0.07


def test_scikit_learn_can_clone_and_tune_the_estimator():
    clone = pytest.importorskip("sklearn.base").clone
    assert clone(LogisticPCA(4, tol=0.1)).get_params() == {
        "n_components": 4,
        "max_iter": 30,
        "tol": 0.1,
        "random_state": 0,
    }
    search = (
        pytest.importorskip("sklearn.model_selection")
        .GridSearchCV(LogisticPCA(max_iter=8), {"n_components": [1, 3]}, cv=2)
        .fit(planted()[0])
    )
    assert search.best_params_ == {"n_components": 3}


@pytest.mark.parametrize(("matrix", "cause"), [(np.full((20, 20), 0.5), "zeros and ones"), (np.eye(4), "n_components")])
def test_the_estimator_refuses_what_it_cannot_fit(matrix, cause):
    with pytest.raises(ValueError, match=cause):
        LogisticPCA().fit(matrix)
