"""From the visible points of each body to its nearest point, place on the floor, height, 3D box and covariance."""

from __future__ import annotations

import math
import operator
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np

from .arrays import Array
from .detections import Detections
from .floor import Floor
from .frame import QUARTER_TURNS, Frame
from .stages.bodies import BODY_DEPTH
from .vectors import Vector, combine, covariance, dot

# Metres, fitted on rendered people.
SKIN_TO_CENTRE = 0.15  # a camera sees the front of a body
CROWN = 0.065  # from the highest sampled point to the top of the head
MARGIN = 0.04  # from the outermost ones to the sides of the box
LIMB = 0.15  # points within about this distance belong to one part of the body
GAP = 0.15  # in range, between a body and whatever else its mask takes in
BODY_RADIUS = 0.4
LEAST_SIDE = 0.36  # of the box
LYING_LENGTH = 1.1  # a longer footprint turns the box along it
ACROSS_DEVIATION, ALONG_DEVIATION, VERTICAL_DEVIATION = 0.045, 0.09, 0.12  # of a position, by the line of sight
OVERHEAD_DEVIATIONS = 0.04, 0.35  # more across and vertically from above, where only the top of a body shows
RANGE_NOISE = 0.003  # more along it at 1 m; it grows with the square of the distance
TRUNCATED_DEVIATION = 0.1  # more across it, when a side of the view cuts the body

CLEARANCE = 0.15  # around the top of a head, in which nothing is
OCCLUDER = 0.3  # this much nearer
RANK_WEIGHTS = [math.exp(-rank / 3) for rank in range(6)]  # of the nearest points
SUM = np.ones(3)
BORDER = 0.12  # share of the frame, at most, that a sensor leaves without readings along a side
EDGE = 0.015  # share of the frame within which a box touches a side


class _Body(NamedTuple):
    """One row of the columns of these names."""

    nearest: Vector
    floor_position: Vector
    height: float
    box_pose: list[float]  # row by row
    box_size: Vector
    covariance: list[Vector]
    highest: Vector  # of the visible points


def measure_bodies(
    people: Detections, frame: Frame, floor: Floor | None, gravity_up: Array | None = None
) -> Detections:
    """Fill in the columns of body geometry. Without a floor, boxes stand along `gravity_up`, or the image's up."""
    assert people.points is not None
    up = (floor.up if floor else -QUARTER_TURNS[frame.turns][1] if gravity_up is None else gravity_up).tolist()
    camera_height = floor.camera_height if floor else math.nan
    view = _view(frame) if len(people) else (0, 0, 0, 0)
    boxes = (frame.upright_boxes(people.boxes) if frame.turns else people.boxes).tolist()
    truncated = [[box[0] < view[0], box[1] < view[1], box[2] > view[2], box[3] > view[3]] for box in boxes]
    positions = people.positions.tolist()
    rows = zip(people.points, positions, truncated, strict=True)
    bodies = [_measure(*row, positions, up, camera_height) for row in rows]
    heights, seen_from_above = [body.height for body in bodies], up[2] < -0.7
    for index, sides in enumerate(truncated if floor else ()):
        if (sides[1] and not seen_from_above) or not _in_plain_view(frame, view, bodies[index].highest):
            heights[index] = math.nan
    return people.with_columns(
        nearest=np.array([body.nearest for body in bodies]).reshape(-1, 3),
        floor_positions=np.array([body.floor_position for body in bodies]).reshape(-1, 3),
        heights=np.array(heights),
        box_poses=np.array([body.box_pose for body in bodies]).reshape(-1, 4, 4),
        box_sizes=np.array([body.box_size for body in bodies]).reshape(-1, 3),
        covariances=np.array([body.covariance for body in bodies]).reshape(-1, 3, 3),
        truncated=np.array(truncated, bool).reshape(-1, 4),
        occluded=np.array(_occluded(boxes, positions), bool),
    )


def _occluded(boxes: list[list[float]], positions: list[Vector]) -> list[bool]:
    rows = list(zip(boxes, positions, strict=True))
    return [
        any(
            other_position[2] < position[2] - OCCLUDER
            and min(right, other[2]) - max(left, other[0]) > 0.3 * (right - left)
            and other[1] < top < other[3]
            for other, other_position in rows
        )
        for (left, top, right, _), position in rows
    ]


def _view(frame: Frame) -> tuple[float, float, float, float]:
    """The box in which the upright frame has readings, less a margin; many sensors leave a border without any."""
    (rows, columns), (down, across) = frame.shape, frame.unfiltered.shape
    x, y, width, height = cv2.boundingRect((frame.unfiltered > 0).view(np.uint8))
    return (
        (min((x + 0.5) / across, BORDER) + EDGE) * columns,
        (min((y + 0.5) / down, BORDER) + EDGE) * rows,
        (max((x + width - 0.5) / across, 1 - BORDER) - EDGE) * columns,
        (max((y + height - 0.5) / down, 1 - BORDER) - EDGE) * rows,
    )


def _in_plain_view(frame: Frame, view: tuple[float, ...], top: Vector) -> bool:
    """Whether a body's highest visible point is its top, or only where an edge or something nearer cuts it off."""
    depth = top[2]
    (column, row), reach = frame.upright_pixels(np.array([top]))[0].tolist(), CLEARANCE * frame.camera.fx / depth
    if not (view[0] < column - reach / 4 < view[2] - reach / 2 and view[1] < row - reach / 4 < view[3] - reach / 2):
        return False
    step = math.ceil(reach / 3)
    rows, columns = (slice(max(round(middle - reach), 0), round(middle + reach) + 1, step) for middle in (row, column))
    around = frame.metres(frame.values[rows, columns])
    return np.count_nonzero(around[around < depth - OCCLUDER]) < 0.05 * around.size


def _measure(
    points: Array, position: Vector, truncated: list[bool], everybody: list[Vector], up: Vector, camera_height: float
) -> _Body:
    """For three numbers, plain floats are faster than arrays."""
    ahead, aside = _horizontal_axes(position, up)
    distance = math.hypot(*position)
    coordinates = np.array([ahead, aside, up]).dot(points.T)
    ranges = np.sqrt(SUM.dot(coordinates * coordinates))
    order = ranges.argsort()
    ranges = ranges.take(order)
    front, body = min(int(ranges.searchsorted(distance - BODY_DEPTH)), len(ranges) - 1), _connected(ranges)
    if front < body.start and _somebody_elses(points[order[front]].tolist(), position, everybody, up):
        front = body.start
    closest = _densest(points.take(order[front : front + len(RANK_WEIGHTS)], axis=0).tolist())
    scale = float(ranges[min(front + 1, len(ranges) - 1)]) / math.hypot(*closest)  # one point alone may be noise

    coordinates = coordinates.take(order[body], axis=1)
    count = coordinates.shape[1]
    spared = count // 50  # a mask's rim takes in a few points of whatever is next to it
    highest, ordered = coordinates[:, coordinates[2].argmax()].tolist(), np.sort(coordinates)
    (near, left, low), (far, right, _) = ordered[:, spared].tolist(), ordered[:, -1 - spared].tolist()
    x, y, _ = (np.add.reduce(ordered[:, count // 8 : count - count // 8], axis=1) / (count - count // 8 * 2)).tolist()
    level = min(math.hypot(x, y) / distance, 1)  # 1 for a body seen from the side, 0 from above
    x += SKIN_TO_CENTRE * level
    top = float(ordered[2, -1 - min(spared, 1)]) + CROWN * level**2

    forward, sideways = ahead, aside
    length, width = 2 * max(x - near, far - x), 2 * max(y - left, right - y)
    if math.hypot(far - near, right - left) > LYING_LENGTH:
        (cos, sin), length, width = _footprint(coordinates[:2] - [[x], [y]], spared // 4)
        forward, sideways = combine(cos, ahead, sin, aside), combine(-sin, ahead, cos, aside)
    bottom = low - MARGIN if math.isnan(camera_height) else min(-camera_height, top - 0.1)
    under, middle = combine(x, ahead, y, aside), (top + bottom) / 2

    centre = combine(1, under, middle, up)
    return _Body(
        nearest=[scale * value for value in closest],
        floor_position=combine(1, under, -camera_height, up),
        height=top + camera_height,
        box_pose=[*chain(*zip(forward, sideways, up, centre, strict=True)), 0.0, 0.0, 0.0, 1.0],
        box_size=[max(length + 2 * MARGIN, LEAST_SIDE), max(width + 2 * MARGIN, LEAST_SIDE), top - bottom],
        covariance=_covariance(position, up, level, truncated[0] or truncated[2]),
        highest=combine(1, combine(highest[0], ahead, highest[1], aside), highest[2], up),
    )


def _covariance(position: Vector, up: Vector, level: float, cut_at_a_side: bool) -> list[Vector]:
    distance = math.hypot(*position)
    across = ACROSS_DEVIATION**2 + (TRUNCATED_DEVIATION**2 if cut_at_a_side else 0)
    along, vertical = (ALONG_DEVIATION**2 + (RANGE_NOISE * distance**2) ** 2) / distance**2, VERTICAL_DEVIATION**2
    across += (1 - level**2) * OVERHEAD_DEVIATIONS[0] ** 2
    vertical += (1 - level**2) * OVERHEAD_DEVIATIONS[1] ** 2
    return covariance(across, (along, position), (vertical, up))


def _somebody_elses(point: Vector, position: Vector, everybody: list[Vector], up: Vector) -> bool:
    """Whether a point before a body is on the person in front. Otherwise it may be a hand, and must count."""
    offsets = (combine(1, point, -1, other) for other in everybody if other is not position)
    return any(dot(offset, offset) - dot(offset, up) ** 2 < BODY_RADIUS**2 for offset in offsets)


def _densest(points: list[Vector]) -> Vector:
    """A vector towards the mode of the nearest points, since noise picks among a chest, a hand and a knee."""
    ranked = list(zip(points, RANK_WEIGHTS, strict=False))
    weights = max(
        (
            [weight * math.exp(-((math.dist(point, other) / LIMB) ** 2)) for other, weight in ranked]
            for point in points[:3]
        ),
        key=sum,
    )
    return [sum(map(operator.mul, weights, axis)) for axis in zip(*points, strict=True)]


def _connected(ranges: Array) -> slice:
    """Of sorted ranges, the run around the median: without what lies beyond a gap that hardly any points span."""
    start, middle, stop, bridge = 0, len(ranges) // 2, len(ranges), len(ranges) // 100 + 1
    for index in (ranges[bridge:] - ranges[:-bridge] > GAP).nonzero()[0].tolist():
        if index + bridge <= middle:
            start = index + bridge
        elif index >= middle:
            stop = min(stop, index + 1)
    return slice(start, stop)


def _horizontal_axes(position: Vector, up: Vector) -> tuple[Vector, Vector]:
    """Away from the camera, and to the left of that."""
    for x, y, z in (position, (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)):  # the others serve straight under the camera
        rise = x * up[0] + y * up[1] + z * up[2]
        x, y, z = x - rise * up[0], y - rise * up[1], z - rise * up[2]
        if (length := math.hypot(x, y, z)) > 1e-3:
            break
    x, y, z = x / length, y / length, z / length
    return [x, y, z], [up[1] * z - up[2] * y, up[2] * x - up[0] * z, up[0] * y - up[1] * x]


def _footprint(offsets: Array, spared: int) -> tuple[tuple[float, float], float, float]:
    """The principal direction of (2, M) offsets from a centre, and the sides of a rectangle there that holds them."""
    (xx, xy), (_, yy) = (offsets @ offsets.T).tolist()
    angle = math.atan2(2 * xy, xx - yy) / 2
    cos, sin = math.cos(angle), math.sin(angle)
    length, width = np.sort(np.abs(np.array([[cos, sin], [-sin, cos]]) @ offsets))[:, -1 - spared].tolist()
    return (cos, sin), 2 * length, 2 * width
