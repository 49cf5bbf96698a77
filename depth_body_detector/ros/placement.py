"""Where the camera is, and which way the axes of its tf2 frame point."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import Quaternion, Transform
from std_msgs.msg import Header

from ..arrays import Array
from ..errors import InputError
from ..tracks import Tracks

IDENTITY = np.eye(4)
# From the optical frame to one with x forward, y left and z up (REP 103).
X_FORWARD = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


@dataclass(frozen=True)
class Placement:
    """Each matrix is 4x4 and starts in the optical frame."""

    header: Header  # of the 3D outputs
    to_output: Array  # to that header's frame
    to_fixed: Array | None = None  # to the frame in which people are tracked, whose z points up

    def place(self, points: Array) -> Array:
        return transformed(self.to_output, points)

    def place_tracks(self, tracks: Tracks) -> Tracks:
        if self.to_output is (IDENTITY if self.to_fixed is None else self.to_fixed) or not len(tracks):
            return tracks
        matrix = self.to_output if self.to_fixed is None else self.to_output @ np.linalg.inv(self.to_fixed)
        rotation, columns = matrix[:3, :3], vars(tracks)
        return tracks.with_columns(
            rotations=rotation @ tracks.rotations,
            **{name: transformed(matrix, columns[name]) for name in ("positions", "floor_positions", "nearest")},
            **{name: columns[name] @ rotation.T for name in ("velocities", "facing")},
            **{
                name: rotation @ columns[name] @ rotation.T for name in ("position_covariances", "velocity_covariances")
            },
        )


def transformed(matrix: Array, points: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def is_x_forward(frame_id: str, to_fixed: Array, holds_floats: bool) -> bool:
    """Whether an image's header names the x-forward frame of its camera, as Gazebo's do, and not the optical one."""
    x_up, y_up, z_up = to_fixed[2, :3]
    if "optical" in frame_id.lower() or abs(y_up) > 0.5:
        return False
    if z_up > 0.5:  # as an optical frame it would look at the ceiling
        return True
    if x_up < -0.5 and holds_floats:  # Gazebo sends no integers
        raise InputError(
            f"the frame {frame_id} may be the optical one of a camera on its side, or the x-forward one of a camera "
            "that looks down, so no 3D outputs; set `frame_axes` to optical or x_forward"
        )
    return False


def matrix_of(transform: Transform) -> Array:
    matrix, shift = np.eye(4), transform.translation
    matrix[:3, :3], matrix[:3, 3] = rotation_of(transform.rotation), (shift.x, shift.y, shift.z)
    return matrix


def rotation_of(quaternion: Quaternion) -> Array:
    x, y, z, w = quaternion.x, quaternion.y, quaternion.z, quaternion.w
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * (w * cross + cross @ cross) / (x * x + y * y + z * z + w * w or 1)


def set_rotation(quaternion: Quaternion, rotation: list[list[float]]) -> None:
    """By Shepperd's method. SciPy's takes ten times as long, and a third of a second to import."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation
    candidates = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    _, (x, y, z, w) = max(enumerate(candidates), key=lambda entry: entry[1][entry[0]])
    length = math.copysign(math.hypot(x, y, z, w), w)
    quaternion.x, quaternion.y, quaternion.z, quaternion.w = x / length, y / length, z / length, w / length
