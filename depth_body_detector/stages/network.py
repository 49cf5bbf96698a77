"""One ONNX graph that judges windows."""

from __future__ import annotations

import numpy as np
import onnxruntime

from ..arrays import Array
from ..errors import ModelError
from ..frame import Frame
from ..settings import Settings
from .windows import Windows

BATCH = 64  # windows a run, which bounds memory however many there are


class Network:
    """Inputs: `depth` (N, 1, rows, columns) from `Windows.cut`, and `geometry` (N, 3) from `Windows.geometry`."""

    def __init__(self, graph: bytes, settings: Settings, required: tuple[str, ...] = ()) -> None:
        """A graph that does not name its outputs as `required` gives them first, in that order."""
        available = onnxruntime.get_available_providers()
        if settings.provider not in available:
            raise ModelError(f"provider {settings.provider} is not available; there are {', '.join(available)}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = settings.threads, 1
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=[settings.provider])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"ONNX Runtime cannot load the model: {error}") from error
        if settings.provider not in self._session.get_providers():
            raise ModelError(f"provider {settings.provider} is installed but could not start")
        self._session.disable_fallback()
        self._outputs = [output.name for output in self._session.get_outputs()]
        if len(self._outputs) < len(required):
            raise ModelError(f"the graph gives {', '.join(self._outputs)}; it must give {', '.join(required)}")
        self._names = self._outputs if set(required) <= set(self._outputs) else required
        self.shape: tuple[int, ...] = tuple(self._session.get_inputs()[0].shape[2:])

    def __call__(self, frame: Frame, windows: Windows, mirrored: bool = False) -> dict[str, Array]:
        if len(windows) <= BATCH:
            depth = windows.cut(frame, self.shape)
            outputs = self.run(depth[:, :, ::-1].copy() if mirrored else depth, windows.geometry(frame))
            return dict(zip(self._names, outputs, strict=False))
        parts = [self(frame, windows[start : start + BATCH], mirrored) for start in range(0, len(windows), BATCH)]
        return {name: np.concatenate([part[name] for part in parts]) for name in self._names}

    def run(self, depth: Array, geometry: Array) -> list[Array]:
        """The graph's outputs for (N, rows, columns) windows that are already cut."""
        outputs: list[Array] = self._session.run(self._outputs, {"depth": depth[:, None], "geometry": geometry})
        return outputs
