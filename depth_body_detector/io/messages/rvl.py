"""RVL, the run-length and variable-length depth codec of `compressedDepth` (Wilson 2017)."""

from __future__ import annotations

import struct

import numpy as np

from ...arrays import Array
from ...depth import check_size
from ...errors import InputError

HEADER = struct.Struct("<II")  # columns, rows
MOST_NIBBLES = 9  # of one number: enough for a run as long as the largest frame
MOST_BYTES_A_PIXEL = 4


def decode_rvl(payload: Array) -> Array:
    """The (rows, columns) `uint16` frame in a `uint8` payload."""
    if len(payload) < HEADER.size:
        raise InputError("the RVL data is cut off")
    columns, rows = HEADER.unpack_from(payload.data)
    check_size(rows, columns)
    numbers = _numbers(payload[HEADER.size :][: rows * columns * MOST_BYTES_A_PIXEL])
    starts, end = _runs(numbers, rows * columns)

    is_count = np.zeros(end, bool)
    is_count[starts] = is_count[starts + 1] = True
    zigzag = numbers[:end][~is_count]
    steps = (zigzag >> 1).astype(np.uint16) ^ -(zigzag.astype(np.uint16) & 1)
    has_reading = np.tile([False, True], len(starts)).repeat(numbers[:end][is_count])
    depth = np.zeros(rows * columns, np.uint16)
    depth[has_reading] = np.cumsum(steps, dtype=np.uint16)
    return depth.reshape(rows, columns)


def _numbers(stream: Array) -> Array:
    """All variable-length numbers at once. Each is read from its last nibble, which holds the highest bits."""
    ordered = stream[: len(stream) // 4 * 4].view("<u4").astype(">u4").view(np.uint8)
    nibbles = np.zeros(2 * len(ordered) + 1, np.uint8)  # the spare one is what index -1 finds
    nibbles[:-1:2], nibbles[1::2] = ordered >> 4, ordered & 15
    places = np.flatnonzero(nibbles[:-1] < 8)
    numbers = nibbles[places].astype(np.int32)
    places -= 1
    longer = np.flatnonzero(nibbles[places] >= 8)
    places = places[longer]
    for _ in range(MOST_NIBBLES):
        if not len(longer):
            return numbers
        numbers[longer] = numbers[longer] << 3 | nibbles[places] & 7
        goes_on = nibbles[places - 1] >= 8
        longer, places = longer[goes_on], places[goes_on] - 1
    raise InputError("the RVL data is damaged: it holds an impossible number")


def _runs(numbers: Array, pixels: int) -> tuple[Array, int]:
    """Where each pair of counts (zeros, readings) stands among the numbers, and where the frame ends."""
    counts, starts, place = numbers.data, [], 0
    while pixels > 0 and place + 1 < len(counts):
        starts.append(place)
        readings = counts[place + 1]
        length = counts[place] + readings
        if not length:
            break
        pixels -= length
        place += 2 + readings
    if pixels or place > len(counts):
        raise InputError("the RVL data is cut off or damaged: its runs do not fill the frame")
    return np.array(starts), place
