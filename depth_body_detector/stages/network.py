"""One ONNX graph that judges windows."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
import onnxruntime

from ..arrays import Array
from ..errors import ModelError
from ..frame import Frame
from ..settings import Settings
from .windows import Windows

BATCH = 64  # windows a run, which bounds memory however many there are
INPUTS = ("depth", "geometry")
Binding = tuple[Any, Array, Array, list[Array]]  # ONNX Runtime's, and the buffers of its two inputs and its outputs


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
        self._buffers: list[Array] = []
        self._bindings: dict[int, Binding] = {}
        self._lock = threading.Lock()  # threads may share a detector, but only one at a time the buffers

    def __call__(self, frame: Frame, windows: Windows, mirrored: bool = False) -> dict[str, Array]:
        if len(windows) <= BATCH:
            depth = windows.cut(frame, self.shape)
            outputs = self.run(depth[:, :, ::-1] if mirrored else depth, windows.geometry(frame))
            return dict(zip(self._names, outputs, strict=False))
        parts = [self(frame, windows[start : start + BATCH], mirrored) for start in range(0, len(windows), BATCH)]
        return {name: np.concatenate([part[name] for part in parts]) for name in self._names}

    def run(self, depth: Array, geometry: Array) -> list[Array]:
        """The graph's outputs for (N, rows, columns) windows that are already cut."""
        count = len(depth)
        if count > BATCH or not self._lock.acquire(blocking=False):
            return self._run_unbound(depth, geometry)
        try:
            binding, depth_input, geometry_input, outputs = self._bindings.get(count) or self._bind(depth, geometry)
            depth_input[...], geometry_input[...] = depth, geometry
            self._session.run_with_iobinding(binding)
            return [output.copy() for output in outputs]
        finally:
            self._lock.release()

    def _run_unbound(self, depth: Array, geometry: Array) -> list[Array]:
        return list(self._session.run(self._outputs, {"depth": depth[:, None], "geometry": geometry}))

    def _bind(self, depth: Array, geometry: Array) -> Binding:
        """Bind buffers for this count of windows once, which spares every run their conversion."""
        count = len(depth)
        if not self._buffers:
            samples = [depth[:1, None], geometry[:1], *self._run_unbound(depth[:1], geometry[:1])]
            self._buffers = [np.empty((BATCH, *sample.shape[1:]), sample.dtype) for sample in samples]
        binding, buffers = self._session.io_binding(), [buffer[:count] for buffer in self._buffers]
        for name, buffer in zip([*INPUTS, *self._outputs], buffers, strict=True):
            bind = binding.bind_input if name in INPUTS else binding.bind_output
            bind(name, "cpu", 0, buffer.dtype.type, buffer.shape, buffer.ctypes.data)
        self._bindings[count] = binding, buffers[0][:, 0], buffers[1], buffers[2:]
        return self._bindings[count]
