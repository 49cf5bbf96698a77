"""Logistic principal component analysis (Eq. 9-14), by the alternating least squares of Schein, Saul and Ungar."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Array


def logistic(log_odds: Array) -> Array:
    """The σ of Eq. 10, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def log_likelihood(binary: Array, log_odds: Array) -> float:
    """Eq. 13."""
    return -float(np.logaddexp(0, (1 - 2 * binary) * log_odds).sum())


class LogisticPCA:
    """Models a binary (K, M) matrix by the log-odds `U @ components_ + bias_`. Follows scikit-learn's conventions.

    Each step maximises a quadratic bound that touches the likelihood, so the likelihood never falls. `fit` stops
    after `max_iter` rounds, or when a round gains less than `tol` of it. The fitted attributes are `components_`
    (V: orthonormal rows, by falling variance), `bias_`, `log_likelihoods_` (one a round) and `n_iter_`.
    """

    def __init__(self, n_components: int = 10, max_iter: int = 30, tol: float = 1e-4, random_state: int | None = 0):
        self.n_components, self.max_iter, self.tol, self.random_state = n_components, max_iter, tol, random_state

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("n_components", "max_iter", "tol", "random_state")}

    def set_params(self, **params: Any) -> LogisticPCA:
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"LogisticPCA has no parameter {', '.join(sorted(unknown))}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so the import costs nobody else anything.
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False), transformer_tags=TransformerTags())

    def fit(self, X: Array, y: object = None) -> LogisticPCA:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Array, y: object = None) -> Array:
        """Fit, and return the (K, n_components) coefficients U."""
        binary = _checked(X)
        count, self.n_features_in_ = binary.shape
        if not 1 <= self.n_components <= min(binary.shape):
            raise ValueError(f"n_components must be from 1 to {min(binary.shape)}, not {self.n_components}")
        signs = binary - 0.5
        share = (binary.sum(axis=0) + 0.5) / (count + 1)
        bias = np.log(share / (1 - share))
        basis = np.random.default_rng(self.random_state).normal(size=(self.n_components, len(bias)))
        for _ in range(4):  # start near linear PCA, which saves many rounds
            basis = np.linalg.qr((binary - share).T @ ((binary - share) @ basis.T))[0].T
        coefficients = np.zeros((count, self.n_components))

        self.log_likelihoods_: list[float] = []
        log_odds = coefficients @ basis + bias
        for _ in range(self.max_iter):
            coefficients = _least_squares(signs, log_odds, basis, bias)
            with_bias = np.column_stack([coefficients, np.ones(count)])
            solved = _least_squares(signs.T, (coefficients @ basis + bias).T, with_bias.T, 0.0).T
            basis, bias, log_odds = solved[:-1], solved[-1], with_bias @ solved
            self.log_likelihoods_.append(log_likelihood(binary, log_odds))
            recent = self.log_likelihoods_[-2:]
            if len(recent) == 2 and recent[1] - recent[0] < self.tol * -recent[1]:
                break
        self.n_iter_ = len(self.log_likelihoods_)

        # The same log-odds, in the one form that is unique up to signs.
        centre = coefficients.mean(axis=0)
        axes, triangle = np.linalg.qr(basis.T)
        left, spread, right = np.linalg.svd((coefficients - centre) @ triangle.T, full_matrices=False)
        self.components_: Array = right @ axes.T
        self.bias_: Array = bias + centre @ basis
        return left * spread

    def transform(self, X: Array) -> Array:
        """The likeliest coefficients of each row."""
        signs = _checked(X) - 0.5
        if signs.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {signs.shape[1]} features, but LogisticPCA was fitted on {self.n_features_in_}")
        coefficients = np.zeros((len(signs), self.n_components))
        for _ in range(self.max_iter):
            log_odds = coefficients @ self.components_ + self.bias_
            coefficients = _least_squares(signs, log_odds, self.components_, self.bias_)
        return coefficients

    def inverse_transform(self, X: Array) -> Array:
        """The probability of a 1 in each feature, for these coefficients (Eq. 10 and 14)."""
        return logistic(X @ self.components_ + self.bias_)

    def score(self, X: Array, y: object = None) -> float:
        """The mean log-likelihood of a row."""
        return log_likelihood(_checked(X), self.transform(X) @ self.components_ + self.bias_) / len(X)


def _least_squares(signs: Array, log_odds: Array, fixed: Array, offset: Array | float) -> Array:
    """The factor that, times the (L, M) `fixed` one, maximises the bound which touches at `log_odds`."""
    magnitude = np.maximum(np.abs(log_odds), 1e-6)
    curvature = np.tanh(magnitude / 2) / (2 * magnitude)
    size = len(fixed)
    normal = (curvature @ (fixed[:, None] * fixed).reshape(size * size, -1).T).reshape(-1, size, size)
    target = (signs - curvature * offset) @ fixed.T
    # The tiny ridge serves data of a lower rank than was asked for.
    return np.linalg.solve(normal + 1e-9 * np.eye(size), target[..., None])[..., 0]


def _checked(X: Array) -> Array:
    binary = np.asarray(X, float)
    if binary.ndim != 2 or not ((binary == 0) | (binary == 1)).all():
        raise ValueError("X must be a matrix of zeros and ones")
    return binary
