"""The FV-SCNN paper's equations, and the graph that carries them."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")

from depth_body_detector.settings import Settings  # noqa: E402
from depth_body_detector.stages.network import Network  # noqa: E402
from depth_body_detector.training.paper import autoencoder  # noqa: E402
from depth_body_detector.training.paper.hog import hog_visualisations  # noqa: E402
from depth_body_detector.training.paper.inversion import Inversion  # noqa: E402
from depth_body_detector.training.paper.layers import ConvolutionLayer  # noqa: E402
from depth_body_detector.training.paper.stack import Visualisation, WindowClassifier, feature_stack  # noqa: E402


@pytest.fixture(scope="module")
def images():
    """Noisy ellipses."""
    rng = np.random.default_rng(0)
    rows, columns = np.indices((120, 64))
    row, column, height, width, level = rng.uniform((40, 20, 20, 8, 0.3), (80, 44, 55, 20, 0.9), (30, 5)).T[
        ..., None, None
    ]
    shapes = level * (np.hypot((rows - row) / height, (columns - column) / width) < 1)
    return (shapes + rng.normal(0, 0.02, shapes.shape)).astype(np.float32)


@pytest.fixture(scope="module")
def patches(images):
    return autoencoder.random_patches(images, 2000, np.random.default_rng(0))


@pytest.fixture(scope="module")
def weights(patches):
    return autoencoder.train_autoencoder(patches, np.random.default_rng(0), iterations=120)


def plain_features(weights, image):
    """Φ as the paper words it, in the layer's layout."""
    filters, biases = torch.tensor(weights.filters).to(image), torch.tensor(weights.biases).to(image)
    responses = torch.nn.functional.conv2d(image[None], filters[:, None], biases)
    return torch.nn.functional.avg_pool2d(responses.sigmoid(), 7).permute(2, 0, 1).flatten(0, 1)


def test_the_divergence_is_that_of_equation_1():
    values = autoencoder.divergence(0.5, torch.tensor([0.5, 0.25]))
    assert values.tolist() == pytest.approx([0, 0.5 * np.log(2) + 0.5 * np.log(2 / 3)])


def test_mean_activation_reaches_the_sparsity_target_and_patches_are_rebuilt(weights, patches):
    hidden = 1 / (1 + np.exp(-np.tensordot(patches, weights.filters, ((1, 2), (1, 2))) - weights.biases))
    assert hidden.mean(axis=0) == pytest.approx(np.full(64, autoencoder.SPARSITY), abs=0.01)
    rebuilt = np.tensordot(hidden, weights.decoder, 1) + weights.decoder_biases
    assert np.square(rebuilt - patches).mean() < 0.15 * patches.var()


def test_the_layer_is_convolution_sigmoid_and_pooling(weights, images):
    image = torch.from_numpy(images[0])
    features = ConvolutionLayer(weights)(image)
    assert features.numel() == 6720
    torch.testing.assert_close(features, plain_features(weights, image), atol=1e-5, rtol=0)


def test_the_gradient_agrees_with_automatic_differentiation(weights, images):
    layer, inversion = ConvolutionLayer(weights), Inversion(range_weight=0.01, variation_weight=0.03)
    target, image = layer(torch.from_numpy(images[0])), torch.from_numpy(images[1])
    x = image.double().requires_grad_()
    variation = (x[:, 1:] - x[:, :-1]).square().sum() + (x[1:] - x[:-1]).square().sum()
    objective = (plain_features(weights, x) - target).square().sum() + 0.01 * x.abs().pow(6).sum() + 0.03 * variation
    objective.backward()
    assert float(inversion.objective(layer, target, image)) == pytest.approx(objective.item(), rel=1e-4)
    torch.testing.assert_close(inversion.gradient(layer, target, image), x.grad.float(), atol=1e-5, rtol=1e-4)


def test_the_objective_falls_and_the_image_comes_back(weights, images):
    objectives = Visualisation(weights, Inversion(steps=40)).objectives(images[:3])
    assert (np.diff(objectives[:, :17:4]) < 0).all()
    assert (objectives[:, Inversion.steps] < 1.1 * objectives[:, -1]).all()
    rebuilt = Visualisation(weights, Inversion())(torch.from_numpy(images[0])).numpy()
    assert np.square(rebuilt - images[0]).mean() < 0.1 * images[0].var()


def test_hog_is_inverted_to_a_like_image(images):
    for image, rebuilt in zip(images[:2], hog_visualisations(images[:2]), strict=True):
        assert np.corrcoef(image.ravel(), rebuilt.ravel())[0, 1] > 0.5


@pytest.mark.parametrize("stages", [1, 2, 3])
def test_onnx_agrees_with_the_trainer(weights, images, stages):
    features = feature_stack([weights] * stages, [Inversion(steps=4)] * (stages - 1))
    classifier = WindowClassifier(features, np.random.default_rng(0).normal(0, 0.2, 6720), 0.3)
    graph = classifier.export()
    onnx.checker.check_model(graph, full_check=True)
    depth, geometry = 4 - 2 * images[:3], np.float32([[1, 2, 2.5], [1, 2, 3], [1, 2, 2.8]])
    depth[:, :9], depth[:, 50:55] = -1, 0
    outputs = Network(graph, Settings()).run(depth, geometry)
    for index in range(3):
        expected = classifier(torch.from_numpy(depth[index, None]), torch.from_numpy(geometry[index]))
        for output, value in zip(outputs, expected, strict=True):
            assert output[index] == pytest.approx(value.numpy(), abs=1e-4)
    assert np.ptp(outputs[0]) > 0.01
