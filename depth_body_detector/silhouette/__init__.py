"""Upright people by their outline: the iterative edge filter and logistic PCA of Abd-Almageed and Davis."""

from .detector import SilhouetteDetector
from .logistic_pca import LogisticPCA

__all__ = ["LogisticPCA", "SilhouetteDetector"]
