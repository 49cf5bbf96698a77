"""Generated furniture. Each function gives the parts of one piece, standing on the origin and facing -y."""

from __future__ import annotations

import math

import numpy as np

from .meshes import Mesh, blob, block, box, lathe, merged, rod, rotation, sheet, wheel
from .objects import Parts, garment, small_item
from .rng import Rng


def legs(rng: Rng, width: float, depth: float, height: float) -> Parts:
    radius, splay = rng(0.01, 0.035), rng(1, 1.2) if rng.bernoulli(0.3) else 1
    corners = [(x * (width / 2 - 0.03), y * (depth / 2 - 0.03)) for x in (-1, 1) for y in (-1, 1)]
    return [rod((x, y, height), (x * splay, y * splay, 0), radius) for x, y in corners]


def pedestal(rng: Rng, height: float) -> Parts:
    spokes = [rod((0, 0, 0.1), (0.3 * math.cos(a), 0.3 * math.sin(a), 0.04), 0.02) for a in np.arange(5) * 1.257]
    foot = spokes if rng.bernoulli(0.7) else [lathe([(rng(0.15, 0.28), 0), (0.03, rng(0.03, 0.15))])]
    return [rod((0, 0, 0), (0, 0, height), rng(0.02, 0.04)), *foot]


def chair(rng: Rng, seat: float | None = None) -> Parts:
    """Dining, office or gaming chair. One that is made for a given `seat` height is left bare."""
    height, width, office = seat or rng(0.4, 0.52), rng(0.38, 0.56), rng.bernoulli(0.5)
    tall = rng(0.4, 0.85) if office else rng(0.32, 0.6)
    parts = [blob((width, 0.46, rng(0.04, 0.12)), (0, 0, height - 0.04), 0.4)]
    parts += pedestal(rng, height - 0.04) if office else legs(rng, width, 0.44, height - 0.04)
    gap = rng(0, 0.5) * tall if rng.bernoulli(0.6) else 0
    back = [
        rod((x, 0.02, 0), (x, 0.02, tall * 0.8), 0.016) for x in ((0,) if office else (-width * 0.44, width * 0.44))
    ]
    if office or rng.bernoulli(0.6):
        panel = blob((width * rng(0.85, 1.1), rng(0.03, 0.14), tall - gap), (0, 0, (tall + gap) / 2), rng(0.2, 0.8))
        back.append(Mesh(panel.vertices - np.outer(panel.vertices[:, 0] ** 2, (0, rng(0, 1.5), 0)), panel.faces))
    else:
        back += [block((0.03, 0.02, tall), x) for x in np.linspace(-0.45, 0.45, rng.randint(2, 6)) * width]
        back.append(block((width, 0.03, rng(0.04, 0.15)), bottom=tall - 0.1))
    if office and rng.bernoulli(0.35):
        back.append(blob((rng(0.2, 0.34), 0.09, rng(0.12, 0.24)), (0, -0.02, tall + rng(0.03, 0.13)), rng(0.4, 0.9)))
    if rng.bernoulli(0.2):
        back.append(garment(rng, rng(0.45, 0.8), width + 0.06).moved((0, 0.01, tall + 0.03)))
    parts.append(merged(back).moved((0, 0.22, height), rotation(x=-rng(0.02, 0.3))))
    if rng.bernoulli(0.6 if office else 0.2):
        for x in (-width / 2 - 0.03, width / 2 + 0.03):
            parts += [
                box((0.05, 0.3, 0.03), (x, 0, height + 0.21)),
                rod((x, 0.05, height), (x, 0.05, height + 0.2), 0.015),
            ]
    if seat is None and rng.bernoulli(0.25):
        parts.append(merged(small_item(rng)).moved((0, 0.05, height), rotation(z=rng.angle()) * rng(1, 1.5)))
    return parts


def stool(rng: Rng) -> Parts:
    height, radius = rng(0.4, 0.8), rng(0.14, 0.22)
    base = pedestal(rng, height) if rng.bernoulli(0.4) else legs(rng, 1.6 * radius, 1.6 * radius, height)
    return [lathe([(radius, height - rng(0.03, 0.1)), (radius, height)]), *base]


def sofa(rng: Rng, seat: float | None = None, places: int | None = None) -> Parts:
    places = places or rng.choice([1, 1, 2, 3])
    height, each, soft = seat or rng(0.36, 0.48), rng(0.52, 0.68), rng(0.2, 0.6)
    width, back, arm = places * each, rng(0.35, 0.7), rng(0.1, 0.28)
    parts = [
        block((width, 0.75, height - 0.16), y=0.08, bottom=0.06),
        blob((width + arm, 0.2, height + back - 0.08), (0, 0.46, (height + back) / 2), 0.3),
    ]
    for x in (np.arange(places) - (places - 1) / 2) * each:
        parts.append(blob((each, 0.66, 0.18), (x, 0, height - 0.09), soft))
        parts.append(blob((each, 0.2, back), (0, 0, back / 2), soft).moved((x, 0.26, height - 0.03), rotation(x=-0.25)))
    rise = height + rng(0.1, 0.28)
    parts += [
        blob((arm, 0.85, rise), (side * (width + arm) / 2, 0.08, rise / 2), soft)
        for side in (-1, 1)
        if rng.bernoulli(0.9)
    ]
    for _ in range(rng.choice([0, 0, 1, 2, 3])):
        cushion = blob((rng(0.3, 0.55), rng(0.12, 0.2), rng(0.3, 0.5)), squareness=rng(0.4, 0.9)).crumpled(rng, 0.015)
        parts.append(
            cushion.moved(
                (rng(-0.5, 0.5) * width, 0.15, height + 0.2), rotation(-rng(0.1, 0.7), rng.normal(0.4), rng.normal(0.4))
            )
        )
    return parts


def monitor(rng: Rng) -> Parts:
    width, lift = rng(0.32, 0.65), rng(0.05, 0.2)
    if rng.bernoulli(0.3):  # a laptop
        return [block((0.33, 0.23, 0.02)), block((0.33, 0.01, 0.22)).moved((0, 0.11, 0), rotation(x=-0.3))]
    screen = block((width, rng(0.03, 0.08) if rng.bernoulli(0.85) else 0.35, width * rng(0.55, 0.8)), bottom=lift)
    return [screen, block((0.06, 0.04, lift + 0.1), y=0.04), block((0.22, 0.18, 0.02))]


def table(rng: Rng, width: float | None = None, depth: float | None = None, height: float | None = None) -> Parts:
    """A table, desk or counter, with what lies on it."""
    width, depth = width or rng(0.6, 2.0), depth or rng(0.5, 1.0)
    height = height or rng.weighted({rng(0.7, 0.78): 5, rng(0.35, 0.55): 1, rng(0.85, 1.1): 1})
    parts = [block((width, depth, rng(0.02, 0.06)), bottom=height - 0.04)]
    if rng.bernoulli(0.65):
        parts += legs(rng, width, depth, height - 0.03)
    else:
        parts += [block((rng.choice([0.03, 0.03, 0.4]), depth, height - 0.03), side * width * 0.45) for side in (-1, 1)]
    if rng.bernoulli(0.3):
        drop = rng(0.25, height)
        parts.append(block((width, 0.02, drop), y=depth / 2, bottom=height - drop))
    for _ in range(rng.choice([0, 1, 2, 3, 6])):
        item = merged(monitor(rng) if rng.bernoulli(0.35) else small_item(rng))
        parts.append(
            item.moved((rng(-0.45, 0.45) * width, rng(-0.2, 0.4) * depth, height), rotation(z=rng.normal(0.5)))
        )
    return parts


def shelves(rng: Rng) -> Parts:
    width, depth, height = rng(0.4, 1.6), rng(0.25, 0.6), rng(0.8, 2.3)
    sides = [block((0.025, depth, height), side * width / 2) for side in (-1, 1)]
    parts = sides if rng.bernoulli(0.6) else legs(rng, width, depth, height)
    if rng.bernoulli(0.5):
        parts.append(block((width, 0.02, height), y=depth / 2))
    for level in np.linspace(0.06, height, max(int(height / rng(0.3, 0.6)), 2)):
        parts.append(block((width, depth, 0.025), bottom=level))
        for _ in range(rng.randint(0, 3)):
            item = (
                merged(small_item(rng))
                if rng.bernoulli(0.4)
                else block((rng(0.08, 0.4), depth * rng(0.5, 1), rng(0.12, 0.3)))
            )
            parts.append(item.moved((rng(-0.4, 0.4) * width, 0, level)))
    return parts


def cabinet(rng: Rng) -> Parts:
    """Also fridges, lockers, loudspeakers and machines."""
    size = (rng.log_uniform(0.25, 1.5), rng(0.25, 0.7), rng(0.5, 2.1))
    parts = [block(size) if rng.bernoulli(0.7) else blob(size, (0, 0, size[2] / 2), 0.2)]
    if rng.bernoulli(0.2):
        parts.append(
            block((size[0] / 2, 0.02, size[2]), size[0] / 4).moved(
                (-size[0] / 2, -size[1] / 2, 0), rotation(z=-rng(0.3, 2))
            )
        )
    return parts + [
        merged(small_item(rng)).moved((rng(-0.3, 0.3) * size[0], 0, size[2])) for _ in range(rng.randint(0, 2))
    ]


def bed(rng: Rng) -> Parts:
    width, height = rng(0.9, 1.8), rng(0.3, 0.6)
    x, y = np.meshgrid(np.linspace(-0.53, 0.53, 14) * width, np.linspace(-1, rng(0, 0.7), 14))
    cover = sheet(np.dstack([x, y, np.full_like(x, height + 0.03)])).crumpled(rng, rng(0.01, 0.06), 7)
    pillows = [
        blob((0.6, 0.4, 0.16)).moved((rng(-0.3, 0.3) * width, 0.75, height + 0.1), rotation(x=rng(0, 1)))
        for _ in range(rng.randint(1, 3))
    ]
    return [
        blob((width, 2, height), (0, 0, height / 2), 0.2),
        block((width, 0.06, rng(0.6, 1.3)), y=1),
        cover,
        *pillows,
    ]


def wheelchair(rng: Rng, seat: float | None = None) -> Parts:
    height, back, radius = seat or 0.5, rng(0.35, 0.55), rng(0.26, 0.31) if rng.bernoulli(0.75) else 0.17
    parts = [block((0.44, 0.44, 0.06), bottom=height - 0.06), block((0.44, 0.04, back), y=0.23, bottom=height)]
    for x in (-0.26, 0.26):
        parts += [
            wheel((x * 1.15, 0.12, radius), radius, 0.02),
            wheel((x, -0.28, 0.08), 0.08, 0.02),
            rod((x, 0.25, 0.2), (x, 0.27, height + back + 0.05), 0.014),
            rod((x, -0.2, height), (x * 0.7, -0.42, 0.08), 0.014),
            block((0.05, 0.35, rng(0.03, 0.2)), x, bottom=height + 0.05),
            block((0.16, 0.16, 0.02), x / 2, -0.45, 0.05),
        ]
    return parts if radius > 0.2 else [*parts, block((0.45, 0.55, 0.28), bottom=0.1)]


def trolley(rng: Rng) -> Parts:
    width, depth, height = rng(0.4, 0.7), rng(0.4, 1.0), rng(0.7, 1.5)
    parts = legs(rng, width, depth, height)
    for level in (0.15, rng(0.4, height)):
        parts += [
            block((width, depth, rng(0.03, 0.25)), bottom=level),
            merged(small_item(rng)).moved((0, 0, level + 0.03)),
        ]
    return [*parts, merged(monitor(rng)).moved((0, 0, height))] if rng.bernoulli(0.4) else parts


def board(rng: Rng) -> Parts:
    """A whiteboard, easel, sign, banner or screen on a stand."""
    width, low = rng.log_uniform(0.3, 1.8), rng(0.1, 1.3)
    top = min(low + rng(0.3, 1.6), 2.1)
    stand = pedestal(rng, low + 0.1) if rng.bernoulli(0.4) else legs(rng, width, 0.1, low + 0.1)
    return [blob((width, rng(0.03, 0.1), top - low), (0, 0, (low + top) / 2), rng.choice([0.1, 0.1, 0.5, 1])), *stand]


def ladder(rng: Rng) -> Parts:
    height, width, spread = rng(0.8, 2.2), rng(0.18, 0.28), rng(0.15, 0.45)
    rails = [
        rod((x * width * 1.2, y * spread, 0), (x * width * 0.8, 0, height), rng(0.02, 0.03))
        for x in (-1, 1)
        for y in (-1, 1)
    ]
    return rails + [
        box((2 * width, 0.08, 0.03), (0, -spread * (1 - z / height), z)) for z in np.arange(0.25, height, 0.26)
    ]


def railing(rng: Rng) -> Parts:
    length, height, radius = rng(0.8, 3), rng(0.7, 1.2), rng.log_uniform(0.01, 0.07)
    posts = [
        rod((x, 0, 0), (x, 0, height), radius) for x in np.arange(-length / 2, length / 2, rng.log_uniform(0.15, 1))
    ]
    return [*posts, rod((-length / 2, 0, height), (length / 2, 0, height), 0.025)]


def curtain(rng: Rng) -> Parts:
    width, top = rng.log_uniform(0.25, 2), rng(1.8, 2.6)
    x, z = np.meshgrid(np.linspace(-0.5, 0.5, 40), np.linspace(rng(0, 0.9), top, 9))
    gathered = 1 - rng.choice([0, rng(0.3, 0.7)]) * np.exp(-(((z - rng(0.8, 1.4)) / 0.4) ** 2))
    folds = rng(0.02, 0.07) * np.sin(x * min(width * rng(25, 50), 60))
    return [sheet(np.dstack([x * width * gathered, folds, z])).crumpled(rng, 0.015, 5)]


def door(rng: Rng) -> Parts:
    frame = [block((rng.log_uniform(0.08, 1), 0.14, 2.1)).moved((x, 0, 0)) for x in (-0.75, 0.75)]
    leaf = block((0.85, 0.04, 2.03), 0.42).moved((-0.45, 0, 0), rotation(z=-rng(0, 2.2)))
    return [*frame, block((1.6, 0.14, 0.5), bottom=2.05), leaf]


def pillar(rng: Rng) -> Parts:
    radius, height = rng.log_uniform(0.05, 0.35), rng.choice([3.2, 3.2, rng(0.7, 2)])
    column = lathe([(radius, 0), (radius, height)], rng.choice([4, 16]))
    return [column, merged(small_item(rng)).moved((0, -radius, rng(0.6, 1.6)))] if rng.bernoulli(0.3) else [column]


def stairs(rng: Rng) -> Parts:
    width = rng(0.8, 1.6)
    return [block((width, 0.28, 0.18 * (step + 1)), y=0.28 * step - 0.6) for step in range(rng.randint(3, 10))]
