"""Errors that a user can act on. Their text is complete: commands print it without a traceback."""


class InputError(ValueError):
    """A frame, calibration, file or setting cannot be used."""


class ModelError(InputError):
    """A model is missing, damaged or cannot run here."""


class BlindFrameError(InputError):
    """A frame holds no depth, so it cannot tell whether anybody is there."""
