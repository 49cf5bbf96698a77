"""The samples that PCA and the SVM learn from, and the threshold on their result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ...arrays import Array
from ...evaluation.metrics import Metrics
from ..svm import calibrated, fit_svm
from .samples import Describer, Example, Sample, all_windows, described, detection_figures

COMPONENTS = 1000
NON_BODIES_PER_BODY = 6
SEARCHED_PER_BODY = 15  # non-bodies among which the hard ones are sought
PENALTY = 0.5


def draw_samples(bodies: Sequence[Sample], others: Sequence[Sample], describe: Describer) -> tuple[list[Sample], Array]:
    """Bodies and non-bodies 1:6, and which are bodies. Half the non-bodies are those that fool a first SVM most."""
    half = len(bodies) * NON_BODIES_PER_BODY // 2
    easy, searched = [*bodies, *others[:half]], others[half : half + len(bodies) * SEARCHED_PER_BODY]
    weights, _ = fit_svm(described(easy, describe), np.arange(len(easy)) < len(bodies), COMPONENTS // 5, PENALTY)
    margins = described(searched, lambda images: describe(images) @ weights)
    samples = easy + [searched[index] for index in np.argsort(-margins)[:half]]
    return samples, np.arange(len(samples)) < len(bodies)


@dataclass(frozen=True)
class Classifier:
    weights: Array
    bias: float
    threshold: float
    held_back: Metrics

    def scores(self, features: Array) -> Array:
        return expit(features @ self.weights + self.bias)


def fit_classifier(features: Array, is_body: Array, describe: Describer, held_back: Sequence[Example]) -> Classifier:
    """Held-back frames scale the SVM's margins to probabilities, and set the threshold at the best F1."""
    tried = described(all_windows(held_back), describe)
    fits = [example.overlaps(example.windows).max(axis=0, initial=0) >= 0.5 for example in held_back]
    weights, bias = calibrated(fit_svm(features, is_body, COMPONENTS, PENALTY), tried, np.concatenate(fits))
    metrics = detection_figures(held_back, expit(tried @ weights + bias))
    f1 = 2 * metrics.true_positives / (metrics.true_positives + metrics.false_positives + metrics.people)
    return Classifier(weights, bias, round(float(metrics.thresholds[f1[1:].argmax()]), 3), metrics)
