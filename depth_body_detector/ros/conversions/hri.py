"""A body in the messages and tf2 frames of REP 155. Only this module and `ros.humans` need `hri_msgs`."""

from __future__ import annotations

import numpy as np
from geometry_msgs.msg import TransformStamped
from hri_msgs.msg import BodyPosture, NormalizedRegionOfInterest2D, Skeleton2D
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from ...arrays import Array
from ...io.messages.image import image_message
from ...skeleton import KEYPOINTS, VISIBLE
from ..placement import set_rotation
from ..result import Result
from .boxes import set_xyz

POSTURE_CODES = {
    "standing": BodyPosture.STANDING,
    "sitting": BodyPosture.SITTING,
    "crouching": BodyPosture.CROUCHING,
    "lying": BodyPosture.LAYING,
}
SLOTS = [getattr(Skeleton2D, name.upper()) for name in KEYPOINTS]
# Each link lies midway between two keypoints. Its z axis runs from the first link named to the second, as in
# human_description, where a limb hangs along -z.
LINKS = {
    "body": ("left_hip", "right_hip", "body", "torso"),
    "torso": ("left_shoulder", "right_shoulder", "body", "torso"),
    "head": ("left_ear", "right_ear", "torso", "head"),
    **{
        f"{side[0]}_{part}": (f"{side}_{part}", f"{side}_{part}", f"{side[0]}_{lower}", f"{side[0]}_{upper}")
        for side in ("left", "right")
        for top, middle, end in (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))
        for part, lower, upper in ((top, middle, top), (middle, end, middle), (end, end, middle))
    },
}
ORIGINS = np.array([[KEYPOINTS.index(name) for name in link[:2]] for link in LINKS.values()])
AXES = np.array([[list(LINKS).index(name) for name in link[2:]] for link in LINKS.values()])
SHOULDERS = ORIGINS[1]


def roi(result: Result, index: int) -> NormalizedRegionOfInterest2D:
    left, top, right, bottom = (result.people.boxes[index] / np.tile(result.image.shape[1::-1], 2)).clip(0, 1).tolist()
    score = float(result.people.scores[index])
    return NormalizedRegionOfInterest2D(header=result.header, xmin=left, ymin=top, xmax=right, ymax=bottom, c=score)


def cropped(result: Result, index: int) -> Image:
    left, top, right, bottom = result.people.boxes[index].clip(0).astype(int).tolist()
    return image_message(result.header, result.image[top : max(bottom, top + 1), left : max(right, left + 1)])


def skeleton_2d(result: Result, index: int) -> Skeleton2D | None:
    if result.people.keypoints is None:
        return None
    keypoints = result.people.keypoints[index] / (*result.image.shape[1::-1], 1)
    table = np.empty((len(KEYPOINTS) + 1, 3))
    table[SLOTS] = keypoints
    table[Skeleton2D.NECK] = *keypoints[SHOULDERS, :2].mean(axis=0), keypoints[SHOULDERS, 2].min()
    message = Skeleton2D(header=result.header)
    for point, values in zip(message.skeleton, np.nan_to_num(table).clip(0, 1).tolist(), strict=True):
        point.x, point.y, point.c = values
    return message


def posture(result: Result, index: int) -> BodyPosture | None:
    """The track's, which is smoothed."""
    tracks = result.unplaced_tracks
    names = tracks.postures[tracks.detection_indices == index].tolist()
    return BodyPosture(header=result.header, posture=POSTURE_CODES[names[0]]) if any(names) else None


def body_frames(result: Result, index: int, body_id: str) -> list[TransformStamped]:
    """`body_<id>` in the camera's frame, and in it the links that are seen."""
    people, to_sensor = result.people, result.to_sensor[:3, :3]
    if people.joints is None or people.keypoints is None or people.facing is None or not result.header.frame_id:
        return []
    joints = people.joints[index] @ to_sensor.T
    origins = joints[ORIGINS].mean(axis=1)
    upward = _unit(origins[AXES[:, 1]] - origins[AXES[:, 0]])
    # The line across the body stays square to the spine in any posture; the facing of somebody lying does not.
    across = (joints[ORIGINS[:2, 0]] - joints[ORIGINS[:2, 1]]).sum(axis=0)
    leftward = _unit(across - upward * (upward @ across)[:, None])
    forward = leftward[:, [1, 2, 0]] * upward[:, [2, 0, 1]] - leftward[:, [2, 0, 1]] * upward[:, [1, 2, 0]]
    rotations = np.stack([forward, leftward, upward], axis=2)
    usable = np.isfinite(rotations).all(axis=(1, 2))
    if not usable[0]:
        return []
    origins[1:], rotations[1:] = (origins[1:] - origins[0]) @ rotations[0], rotations[0].T @ rotations[1:]
    usable[1:] &= people.keypoints[index, ORIGINS[1:], 2].max(axis=1) >= VISIBLE
    in_body = Header(stamp=result.header.stamp, frame_id=f"body_{body_id}")
    frames: list[TransformStamped] = []
    for name, is_usable, origin, rotation in zip(LINKS, usable, origins.tolist(), rotations.tolist(), strict=True):
        if is_usable:
            frame = TransformStamped(header=in_body if frames else result.header, child_frame_id=f"{name}_{body_id}")
            set_xyz(frame.transform.translation, origin)
            set_rotation(frame.transform.rotation, rotation)
            frames.append(frame)
    return frames


def _unit(vectors: Array) -> Array:
    """NaN for a vector without a direction."""
    lengths = np.sqrt(np.square(vectors).sum(axis=1, keepdims=True))
    return vectors / np.where(lengths > 1e-6, lengths, np.nan)
