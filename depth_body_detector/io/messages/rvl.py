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
BLOCK = 2**15  # nibbles; fresh memory for a whole frame's indices would cost more than the decoding


def decode_rvl(payload: Array) -> Array:
    """The (rows, columns) `uint16` frame in a `uint8` payload."""
    if len(payload) < HEADER.size:
        raise InputError("the RVL data is cut off")
    columns, rows = HEADER.unpack_from(payload.data)
    check_size(rows, columns)
    numbers = _numbers(payload[HEADER.size :][: rows * columns * MOST_BYTES_A_PIXEL])
    starts, end = _runs(numbers, rows * columns)

    counts = np.column_stack([starts, starts + 1]).ravel()
    is_reading = np.ones(end, bool)
    is_reading[counts] = False
    zigzag = numbers[:end]
    steps = np.right_shift(zigzag, 1, out=np.empty(end, np.uint16), casting="unsafe")
    signs = zigzag.astype(np.uint16)
    signs &= 1
    steps ^= np.negative(signs, out=signs)
    steps = steps[is_reading]
    has_reading = np.tile([False, True], len(starts)).repeat(numbers[counts])
    depth = np.zeros(rows * columns, np.uint16)
    depth[has_reading] = np.cumsum(steps, dtype=np.uint16, out=steps)
    return depth.reshape(rows, columns)


def _numbers(stream: Array) -> Array:
    """All variable-length numbers at once. A number's nibbles start with its lowest bits."""
    pairs = stream[: len(stream) // 4 * 4].view("<u4").astype(">u4").view(np.uint8)
    count = 2 * len(pairs)
    bits = np.zeros(count + MOST_NIBBLES + 1, np.uint8)  # the spare ones end a number that is cut off
    bits[:count:2], bits[1:count:2] = pairs >> 4, pairs & 15
    goes_on = bits >= 8
    bits &= 7
    is_first = np.ones(count, bool)
    np.logical_not(goes_on[:count][:-1], out=is_first[1:])
    # Most numbers have one or two nibbles, which are joined everywhere at once; the top bit marks longer ones.
    joined = goes_on[1 : count + 1] * np.uint8(16)
    joined += bits[1 : count + 1]
    joined *= np.uint8(8)
    joined *= goes_on[:count]
    joined += bits[:count]
    parts, long_places, done = [], [], 0
    for start in range(0, count + 1, BLOCK):
        places = is_first[start : start + BLOCK].nonzero()[0]
        parts.append(joined[start:].take(places))
        is_long = (parts[-1] >= 128).nonzero()[0]
        long_places.append((is_long + done, places.take(is_long) + (start + 2)))
        done += len(places)
    short, (longer, places) = np.concatenate(parts), np.concatenate(long_places, axis=1)
    short &= 63
    numbers = short.astype(np.int32)
    for shift in range(6, 3 * MOST_NIBBLES, 3):
        numbers[longer] |= bits[places].astype(np.int32) << shift
        further = np.flatnonzero(goes_on[places])
        longer, places = longer[further], places[further] + 1
        if not len(longer):
            return numbers
    raise InputError("the RVL data is damaged: it holds an impossible number")


def _runs(numbers: Array, pixels: int) -> tuple[Array, int]:
    """Where each pair of counts (zeros, readings) stands among the numbers, and where the frame ends."""
    counts, found, place, last = numbers.data, [], 1, len(numbers)
    while place < last:
        found.append(place)
        if not (readings := counts[place]):  # only the last run has none
            break
        place += readings + 2
    starts = np.array(found, int) - 1
    filled = np.cumsum(numbers[starts] + numbers[starts + 1], dtype=np.int64)
    runs = int(filled.searchsorted(pixels))
    if runs == len(starts) or filled[runs] != pixels or (end := starts[runs] + 2 + counts[found[runs]]) > last:
        raise InputError("the RVL data is cut off or damaged: its runs do not fill the frame")
    return starts[: runs + 1], int(end)
