"""Table 1 of the FV-SCNN paper: body against non-body on windows that are already cut. Run by paper.py."""

import numpy as np
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from depth_body_detector.training.paper.classifier import COMPONENTS, NON_BODIES_PER_BODY, PENALTY
from depth_body_detector.training.paper.export import compiled
from depth_body_detector.training.paper.hog import hog_visualisations
from depth_body_detector.training.paper.samples import WINDOW_SIZES, non_body_windows, sample_images
from depth_body_detector.training.paper.stack import feature_stack, train_layer
from depth_body_detector.training.svm import fit_svm

BODY_COUNTS = (100, 300)  # to train on; the first is the paper's
TESTED = 300  # of each class


def centred_bodies(example):
    """For each person, the best fitting window around the middle of the box."""
    for index in np.flatnonzero(~example.ignored):
        corners = example.people[index].reshape(2, 2)
        left, top, right, bottom = np.rint(corners * 0.75 + corners[::-1] * 0.25).astype(int).ravel()
        middle = example.depth[top : bottom + 1, left : right + 1]
        if middle.any():
            distance = np.percentile(middle[middle > 0], [40]) / 1000  # some of the box is background
            windows = WINDOW_SIZES(example.frame, corners.mean(axis=0)[None], distance)
            yield example.images(windows)[example.overlaps(windows)[index].argmax()]


def tested_windows(examples):
    rng = np.random.default_rng(0)
    bodies = rng.permutation([image for example in examples for image in centred_bodies(example)])[:TESTED]
    images = np.concatenate([bodies, sample_images(non_body_windows(examples, rng)[:TESTED])])
    return images, np.arange(len(images)) < len(bodies)


def compare_windows(layers, inversions, bodies, others, test_sets):
    """Accuracy and ROC area by method, count of training bodies and test set."""
    most = min(max(BODY_COUNTS), len(bodies))
    images = sample_images([*bodies[:most], *others[: most * NON_BODIES_PER_BODY]])
    tests = {name: tested_windows(examples) for name, examples in test_sets.items()}
    hog_layer = train_layer(hog_visualisations(images[:: max(most // BODY_COUNTS[0], 1)]), np.random.default_rng(0))
    after_hog = compiled(feature_stack([hog_layer], []))
    methods = {
        "SAE-CNN": compiled(feature_stack(layers[:1], [])),
        "HOG-FV-CNN": lambda windows: after_hog(hog_visualisations(windows)),
        "FV-SCNN": compiled(feature_stack(layers, inversions)),
    }
    results = {}
    for method, describe in methods.items():
        features = describe(images)
        tested = {name: describe(windows) for name, (windows, _) in tests.items()}
        for count in np.minimum(BODY_COUNTS, most):
            chosen = np.r_[:count, most : most + count * NON_BODIES_PER_BODY]
            weights, bias = fit_svm(features[chosen], chosen < most, COMPONENTS, PENALTY)
            results[method, int(count)] = {
                name: (balanced_accuracy_score(truth, margins > 0), roc_auc_score(truth, margins))
                for name, (_, truth) in tests.items()
                for margins in [tested[name] @ weights + bias]
            }
    return results
