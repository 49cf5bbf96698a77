"""The camera's pose at any stamp, from a bag's /tf and /tf_static."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress

import numpy as np
from scipy.spatial.transform import Rotation

from ...arrays import Array
from ...errors import InputError
from ..faults import DamagedBagError
from ..messages.image import stamp_ns
from .reader import Bag

TRANSFORMS = "tf2_msgs/msg/TFMessage"
LONGEST_GAP = 5 * 10**8  # nanoseconds from a frame to the nearest transform


class RecordedTransforms:
    def __init__(self, bag: Bag, target_frame: str) -> None:
        self._target, self._parents, self._static = target_frame.strip("/"), dict[str, str](), set[str]()
        samples: dict[str, dict[int, tuple[float, ...]]] = defaultdict(dict)
        with suppress(DamagedBagError):  # reported with the frames
            for topic, _, message in bag.messages([name for name, kind in bag.types.items() if kind == TRANSFORMS]):
                for link in message.transforms:
                    child, shift, turn = (
                        link.child_frame_id.strip("/"),
                        link.transform.translation,
                        link.transform.rotation,
                    )
                    self._parents[child] = link.header.frame_id.strip("/")
                    samples[child][stamp_ns(link)] = (shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w)
                    if topic.endswith("static"):
                        self._static.add(child)
        self._stamps = {child: np.array(sorted(values)) for child, values in samples.items()}
        self._values = {child: np.array([values[at] for at in sorted(values)]) for child, values in samples.items()}

    def check_connected(self, frame_id: str) -> None:
        if self._chain(frame_id.strip("/"))[-1] != self._chain(self._target)[-1]:
            known = ", ".join(sorted({*self._parents, *self._parents.values()})[:20]) or "none"
            raise InputError(
                f"no transforms lead from {frame_id!r} to `target_frame` {self._target!r}; frames: {known}"
            )

    def pose(self, frame_id: str, stamp: int) -> Array | None:
        """4x4, from `frame_id` to the target frame; None where transforms are missing."""
        up, down = self._chain(frame_id.strip("/")), self._chain(self._target)
        ours, targets = (
            self._along([it for it in one if it not in other], stamp) for one, other in ((up, down), (down, up))
        )
        return None if up[-1] != down[-1] or ours is None or targets is None else np.linalg.solve(targets, ours)

    def _chain(self, frame: str) -> list[str]:
        """The frame and its ancestors."""
        chain = [frame]
        while (parent := self._parents.get(chain[-1])) is not None and parent not in chain:
            chain.append(parent)
        return chain

    def _along(self, children: list[str], stamp: int) -> Array | None:
        pose = np.eye(4)
        for child in filter(self._parents.__contains__, children):
            values = self._values[child][-1] if child in self._static else self._interpolated(child, stamp)
            if values is None or not (np.isfinite(values).all() and values[3:].any()):
                return None
            link = np.eye(4)
            link[:3, :3], link[:3, 3] = Rotation.from_quat(values[3:]).as_matrix(), values[:3]
            pose = link @ pose
        return pose

    def _interpolated(self, child: str, stamp: int) -> Array | None:
        stamps = self._stamps[child]
        before, after = (stamps.searchsorted(stamp) - np.array([1, 0])).clip(0, len(stamps) - 1)
        if np.abs(stamps[[before, after]] - stamp).min() > LONGEST_GAP:
            return None
        first, second = self._values[child][[before, after]]
        second[3:] *= np.copysign(1, first[3:] @ second[3:])  # q and -q are the same rotation
        return first + (second - first) * ((stamp - stamps[before]) / (stamps[after] - stamps[before] or np.inf))
