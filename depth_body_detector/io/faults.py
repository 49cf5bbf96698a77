"""Errors in reading, and where they happened."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError


class DamagedBagError(InputError):
    """A bag ends early or is corrupt. What was read before is sound."""


@contextmanager
def error_context(place: object) -> Iterator[None]:
    """Put the name of a file or topic before the text of any input error, which keeps its type."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from error
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from error
