"""One CNN of section 2.1: convolution with an auto-encoder's filters, a sigmoid, and mean pooling."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from scipy.signal import convolve
from torch import Tensor, nn
from torch.nn import functional

from ...arrays import Array
from .autoencoder import PATCH, UNITS, AutoEncoder

WINDOW = HEIGHT, WIDTH = 120, 64
POOL = 7
ROWS, COLUMNS = HEIGHT - PATCH + 1, WIDTH - PATCH + 1  # of a filter's response
CELL_ROWS, CELL_COLUMNS = ROWS // POOL, COLUMNS // POOL
FREQUENCIES = WIDTH // 2 + 1


class ConvolutionLayer(nn.Module):
    """Φ: a (120, 64) image to 6,720 features, laid out as (cell columns × units, cell rows).

    Across the image the convolution is a product of spectra, which gives the same result for 0.4 of the
    multiplications. One window at a time keeps the responses in the processor's cache.
    """

    def __init__(self, weights: AutoEncoder) -> None:
        super().__init__()
        waves = np.fft.rfft(np.eye(WIDTH))
        basis = np.stack([waves.real, waves.imag], axis=2).reshape(WIDTH, -1)
        spectra = np.fft.rfft(weights.filters, WIDTH).transpose(2, 0, 1)
        products = np.block([[spectra.real, spectra.imag], [-spectra.imag, spectra.real]])
        self.to_spectrum = constant(basis.T)
        self.products, self.products_back = constant(products), constant(products.transpose(0, 2, 1))
        from_spectrum = np.linalg.pinv(basis).T[:COLUMNS]
        self.from_spectrum, self.from_spectrum_back = constant(from_spectrum), constant(from_spectrum.T)
        self.biases = constant(weights.biases.repeat(ROWS))
        pool_rows = np.eye(CELL_ROWS).repeat(POOL, axis=0) / POOL**2
        self.pool_rows, self.pool_rows_back = constant(pool_rows), constant(pool_rows.T)
        self.pool_columns = constant(np.eye(CELL_COLUMNS).repeat(POOL, axis=1))
        self.padding = constant(np.zeros((FREQUENCIES, 2 * PATCH, PATCH)))

        coverage = convolve(np.ones((ROWS, COLUMNS)), np.ones((PATCH, PATCH)))
        self.cell_decoder = constant(convolve(weights.decoder, np.ones((1, POOL, POOL)))[:, None])
        self.decoded_biases = constant(convolve(np.ones((ROWS, COLUMNS)), weights.decoder_biases))
        self.coverage = constant(coverage)

    def forward(self, image: Tensor) -> Tensor:
        return self.linearised(image)[0]

    def linearised(self, image: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """The features, and the function that takes a gradient by them back to the image."""
        spectrum = self.to_spectrum @ image.T
        # Repeated, and read back in lines one longer, the spectrum appears shifted by each of the filter's rows.
        shifted = spectrum.repeat(1, PATCH + 1)[:, : PATCH * (HEIGHT + 1)].reshape(-1, HEIGHT + 1)[:, :ROWS]
        responses = (self.products @ shifted.reshape(FREQUENCIES, 2 * PATCH, ROWS)).reshape(2 * FREQUENCIES, -1)
        activations = torch.sigmoid(torch.addmm(self.biases, self.from_spectrum, responses))
        features = (self.pool_columns @ activations).reshape(-1, ROWS) @ self.pool_rows
        return features, lambda gradient: self._pull_back(activations, gradient)

    def decode(self, features: Tensor) -> Tensor:
        """A blurred image from the features alone: the mean of the patches that the auto-encoder makes of them."""
        cells = features.reshape(1, CELL_COLUMNS, UNITS, CELL_ROWS).permute(0, 2, 3, 1)
        sums = functional.conv_transpose2d(cells, self.cell_decoder, stride=POOL).reshape(WINDOW)
        return (sums + self.decoded_biases) / self.coverage

    def _pull_back(self, activations: Tensor, gradient: Tensor) -> Tensor:
        unpooled = (gradient @ self.pool_rows_back).reshape(CELL_COLUMNS, 1, -1)
        slopes = (activations - activations * activations).reshape(CELL_COLUMNS, POOL, -1)
        responses = self.from_spectrum_back @ (slopes * unpooled).reshape(COLUMNS, -1)
        shifted = self.products_back @ responses.reshape(FREQUENCIES, 2 * UNITS, ROWS)
        aligned = torch.cat([shifted, self.padding], dim=2).reshape(2 * FREQUENCIES, -1)[:, : PATCH * HEIGHT]
        return aligned.reshape(-1, PATCH, HEIGHT).sum(dim=1).T @ self.to_spectrum


def constant(values: Array) -> nn.Parameter:
    """A fixed weight. As a parameter it is exported once, however many steps use it."""
    return nn.Parameter(torch.tensor(np.ascontiguousarray(values), dtype=torch.float32), requires_grad=False)
