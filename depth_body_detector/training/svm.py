"""scikit-learn's PCA and linear SVM, folded into one weight for each feature."""

from __future__ import annotations

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from ..arrays import Array

Linear = tuple[Array, float]  # weights and bias


def fit_svm(features: Array, is_person: Array, components: int, penalty: float = 1.0) -> Linear:
    """`penalty` is the SVM's C, for components whose variances sum to 1."""
    pca = PCA(min(components, *features.shape), random_state=0).fit(features)
    spread = np.sqrt(pca.explained_variance_.sum())
    svm = LinearSVC(C=penalty, dual=False, tol=1e-3).fit(pca.transform(features) / spread, is_person)
    weights = svm.coef_[0] @ pca.components_ / spread
    return weights, float(svm.intercept_[0] - weights @ pca.mean_)


def calibrated(svm: Linear, features: Array, is_person: Array) -> Linear:
    """Platt's scaling: afterwards the sigmoid of the margin is a probability."""
    weights, bias = svm
    platt = LogisticRegression().fit((features @ weights + bias)[:, None], is_person)
    slope = float(platt.coef_[0, 0])
    return weights * slope, bias * slope + float(platt.intercept_[0])
