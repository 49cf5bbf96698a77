"""The array type of all annotations; shapes and units stand in the docstrings."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def ragged(parts: list[Array]) -> Array:
    """An (N,) array of objects, which indexing keeps parallel to others, from N arrays of any lengths."""
    array = np.empty(len(parts), object)
    for index, part in enumerate(parts):
        array[index] = part
    return array
