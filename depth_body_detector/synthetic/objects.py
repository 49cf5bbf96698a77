"""Generated free-standing objects, many of them about the size and outline of a person."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from .meshes import Mesh, blob, block, box, lathe, loft, merged, rod, rotation, sheet, wheel
from .rng import Rng

Parts = list[Mesh]


def turned(rng: Rng, radius: float, height: float) -> Mesh:
    """A vase, bottle, urn or extinguisher: any profile that a lathe could make."""
    count = rng.randint(2, 7)
    heights, radii = np.linspace(0, height, count), [radius * rng(0.25, 1) for _ in range(count)]
    fine = np.linspace(0, height, 3 * count)
    profile = np.convolve(np.pad(np.interp(fine, heights, radii), 1, "edge"), [0.3, 0.4, 0.3], "valid")
    return lathe(list(zip(profile, fine, strict=True)), 14, rng.choice([1, 1, 1, 0.5]))


def small_item(rng: Rng) -> Parts:
    """What stands on tables and shelves."""
    size = np.array([rng.log_uniform(0.08, 0.45), rng.log_uniform(0.08, 0.35), rng.log_uniform(0.08, 0.5)])
    style = rng.weighted({"box": 3, "turned": 3, "soft": 3, "lamp": 1, "ball": 1, "plant": 1})
    if style == "box":
        return [block(size)]
    if style == "turned":
        return [turned(rng, size[1] / 2, size[2])]
    if style == "soft":
        return [blob(size * 1.2, (0, 0, size[2] / 2), rng(0.4, 1)).crumpled(rng, 0.02)]
    if style == "ball":
        return [blob(np.full(3, rng(0.15, 0.3)), (0, 0, 0.1 + size[2] / 2)), turned(rng, 0.08, size[2] / 2)]
    return [merged(lamp(rng) if style == "lamp" else plant(rng)).moved(turn=np.eye(3) * rng(0.3, 0.5))]


def garment(rng: Rng, length: float, width: float) -> Mesh:
    """Empty cloth that hangs down from the origin."""
    drops = np.array([0, 0.04, 0.12, 0.3, 0.5, 0.75, 1]) * length
    widths = np.array([0.1, rng(0.25, 0.9), rng(0.5, 1), rng(0.8, 1), 1, rng(0.9, 1.1), rng(0.6, 1.15)]) * width / 2
    radii = np.column_stack([widths, np.minimum(widths, rng(0.04, 0.13))])
    parts = [loft(np.outer(drops, (0, 0, -1)), radii, 20)]
    if rng.bernoulli(0.6):
        parts += [blob((0.1, 0.06, min(length, 0.62)), (side * width * 0.46, -0.04, -0.42)) for side in (-1, 1)]
    return merged(parts).crumpled(rng, rng(0.008, 0.025), 16)


def coat_stand(rng: Rng) -> Parts:
    height = rng(1.4, 1.9)
    parts = [rod((0, 0, 0), (0, 0, height), 0.02), lathe([(0.2, 0), (0.02, 0.06)])]
    for _ in range(rng.randint(1, 5)):
        coat = garment(rng, rng(0.6, 1.3), rng(0.25, 0.52)).moved((0, -rng(0.03, 0.15), height - rng(0.03, 0.3)))
        parts.append(coat.moved(turn=rotation(z=rng.angle())))
    return (
        [*parts, merged(small_item(rng)).moved((rng.normal(0.1), 0, height - 0.12))] if rng.bernoulli(0.25) else parts
    )


def clothes_rail(rng: Rng) -> Parts:
    length, height = rng(0.3, 1.4), rng(1.3, 1.9)
    turn = rotation(z=rng.choice([0, math.pi / 2]))
    hung = [
        garment(rng, rng(0.6, 1.2), rng(0.35, 0.5)).moved((rng(-0.5, 0.5) * length, 0, height), turn)
        for _ in range(rng.randint(1, 6))
    ]
    return hung + [rod((x, 0, 0), (x, 0, height), 0.015) for x in (-length / 2, length / 2)]


def plant(rng: Rng) -> Parts:
    pot, height, spread = rng(0.2, 0.55), rng(0.7, 2.0), rng(0.12, 0.5)
    parts = [turned(rng, rng(0.15, 0.3), pot), rod((0, 0, 0), (0, 0, height * 0.8), rng(0.01, 0.04))]
    low, leaf = rng(pot, 0.75 * height), rng.log_uniform(0.04, 0.2)
    if rng.bernoulli(0.3):  # clipped or dense
        crowns = np.linspace(low, height, rng.randint(1, 3))
        parts += [
            blob(np.array([1, 1, rng(0.8, 1.8)]) * spread * rng(1, 2), (0, 0, z)).crumpled(rng, 0.03, 25)
            for z in crowns
        ]
    count = int(np.clip(rng(0.5, 3) * spread * (height - low + 0.2) / leaf**2, 8, 250))
    centres = rng.normals(count, 3).clip(-2, 2) * (spread / 2, spread / 2, (height - low) / 4) + (
        0,
        0,
        (low + height) / 2,
    )
    along, across = rng.normals(count, 3) * leaf * rng(0.6, 1.4), rng.normals(count, 3) * leaf * 0.35
    vertices = np.stack([centres - along, centres + across, centres + along, centres - across], axis=1)
    faces = np.arange(count)[:, None, None] * np.array([4, 4, 4, 0]) + np.array([[0, 1, 2, 0], [0, 2, 3, 0]])
    return [*parts, Mesh(vertices.reshape(-1, 3), faces.reshape(-1, 4).astype(np.int32))]


def tree(rng: Rng) -> Parts:
    fork, radius = (rng.normal(0.1), rng.normal(0.1), rng(0.5, 2.2)), rng(0.06, 0.25)
    boughs = [
        rod(fork, (rng.normal(0.6), rng.normal(0.6), rng(2, 3.2)), radius * rng(0.3, 0.7))
        for _ in range(rng.randint(1, 4))
    ]
    return [rod((0, 0, 0), fork, radius), *boughs, blob((2, 2, 1.5), (0, 0, 3)).crumpled(rng, 0.2, 6)]


def lamp(rng: Rng) -> Parts:
    height, radius = rng(0.9, 1.8), rng(0.09, 0.25)
    cone = lathe([(radius, -0.12), (radius * rng(0.4, 1.3), rng(0.05, 0.25))])
    shade = cone if rng.bernoulli(0.6) else blob(np.full(3, 2 * radius))
    stem = rod((0, 0, 0), (0, 0, height), 0.015) if rng.bernoulli(0.6) else turned(rng, rng(0.06, 0.2), height)
    return [
        stem,
        lathe([(0.15, 0), (0.02, 0.05)]),
        shade.moved((0, 0, height), rotation(x=rng.choice([0, rng.normal(0.6)]))),
    ]


def fan(rng: Rng) -> Parts:
    height, size = rng(0.5, 1.4), rng(0.25, 0.5)
    head = [blob((size, 0.12, size), (0, -0.08, height)), blob((0.13, 0.2, 0.13), (0, 0.05, height))]
    return [rod((0, 0, 0), (0, 0, height), rng(0.02, 0.05)), lathe([(0.2, 0), (0.03, 0.07)]), *head]


def tripod(rng: Rng) -> Parts:
    hub, spread, radius = rng(0.4, 1.4), rng(0.2, 0.5), rng(0.012, 0.035)
    top = hub + rng(0.05, 0.7)
    feet = [rod((0, 0, hub), (spread * math.cos(a), spread * math.sin(a), 0), radius) for a in (0, 2.09, 4.19)]
    return [*feet, rod((0, 0, hub), (0, 0, top), 0.02), merged(small_item(rng)).moved((0, 0, top))]


def vessel(rng: Rng) -> Parts:
    """Barrels, bins, bollards, gas bottles, cones and water coolers."""
    radius, height = rng.log_uniform(0.08, 0.35), rng(0.4, 1.6)
    drum = lathe(
        [(radius * rng(0.75, 1), 0), (radius, height * 0.85), (radius * rng(0.2, 1.05), height)],
        16,
        rng.choice([1, 1, 0.4]),
    )
    parts = [drum if rng.bernoulli(0.6) else turned(rng, radius * 1.3, height)]
    return [*parts, merged(small_item(rng)).moved((0, 0, height))] if rng.bernoulli(0.45) else parts


def stack(rng: Rng) -> Parts:
    """Boxes, crates, sacks or machinery, piled up."""
    parts, level, soft, width = [], 0.0, rng.choice([0, 0, 0.5, 1]), rng(0.3, 0.8)
    goal = rng(0.4, 1.9)
    while level < goal:
        size = np.array([width * rng(0.45, 1.1), width * rng(0.4, 1), rng(0.12, 0.55)])
        piece = (
            blob(size * 1.15, squareness=rng(0.3, 1)).crumpled(rng, rng(0, 0.025)) if rng.bernoulli(soft) else box(size)
        )
        parts.append(
            piece.moved((rng.normal(0.05), rng.normal(0.05), level + size[2] / 2), rotation(z=rng.normal(0.4)))
        )
        level += size[2]
    return parts


def heap(rng: Rng) -> Parts:
    """Bags, laundry, bean bags and rolled carpets on the floor."""
    length, parts = rng(0, 0.8), []
    for _ in range(rng.randint(1, 6)):
        size = np.array([rng.log_uniform(0.2, 1.1), rng.log_uniform(0.2, 0.7), rng.log_uniform(0.12, 0.7)])
        lump = blob(size, squareness=rng(0.4, 1)).crumpled(rng, rng(0.005, 0.04), rng(6, 16))
        parts.append(
            lump.moved(
                (rng(-length, length), rng.normal(0.15), size[2] * rng(0.3, 0.7)),
                rotation(rng.normal(0.3), 0, rng.normal(0.7)),
            )
        )
    return [*parts, rod((-0.9, 0, 0.1), (0.9, 0.2, 0.1), rng(0.06, 0.16))] if rng.bernoulli(0.15) else parts


def luggage(rng: Rng) -> Parts:
    size = (rng(0.3, 0.55), rng(0.18, 0.35), rng(0.4, 0.85))
    handle = [rod((x, 0.1, 0.3), (x, 0.1, 1.0), 0.012) for x in (-0.08, 0.08)] if rng.bernoulli(0.5) else []
    return [blob(size, (0, 0, size[2] / 2), rng(0.2, 0.7)).crumpled(rng, rng(0, 0.012)), *handle]


def jointed_arm(rng: Rng, start: tuple[float, float, float]) -> Parts:
    radius, count = rng(0.025, 0.08), rng.randint(2, 4)
    joints = start + np.cumsum(np.vstack([(0, 0, 0), rng.normals(count, 3) * 0.2 + (0, 0, rng(-0.15, 0.25))]), axis=0)
    return [rod(a, b, radius) for a, b in pairwise(joints)] + [
        blob(np.full(3, radius * 2.8), joint, 0.6) for joint in joints
    ]


def machine(rng: Rng) -> Parts:
    """Mobile robots, manipulators and gym or laboratory equipment."""
    base, top = rng(0.15, 0.8), rng(0.8, 1.6)
    parts = [blob((rng(0.35, 0.8), rng(0.35, 0.7), base), (0, 0, base / 2), rng(0.1, 0.6))]
    parts.append(block((rng.log_uniform(0.05, 0.35), rng.log_uniform(0.05, 0.3), top), rng.normal(0.08)))
    for _ in range(rng.randint(1, 3)):
        parts.append(
            merged(small_item(rng)).moved(
                (rng.normal(0.12), rng.normal(0.1), rng(base, top)), rotation(x=rng.normal(0.3))
            )
        )
    for _ in range(rng.randint(0, 2)):
        parts += jointed_arm(rng, (rng.normal(0.15), 0, rng(base, top)))
    return parts


def sculpture(rng: Rng) -> Parts:
    """Any assembly of solids, for all the objects that have no family here."""
    height, spread, parts = rng(0.5, 2), rng(0.05, 0.3), []
    for _ in range(rng.randint(3, 11)):
        size = np.array([rng.log_uniform(0.07, 0.55), rng.log_uniform(0.07, 0.4), rng.log_uniform(0.12, 0.9)])
        piece = rng.choice(
            [box(size), blob(size, squareness=rng(0.3, 1)), rod((0, 0, -size[2]), (0, 0, size[2] / 2), size[1] / 3)]
        )
        turn = rotation(rng.normal(0.4), rng.normal(0.4), rng.angle())
        parts.append(piece.moved((rng.normal(spread), rng.normal(spread), rng(0.1, height)), turn))
    whole = merged(parts).crumpled(rng, rng.choice([0, rng(0.005, 0.03)]))
    return [whole, whole.moved(turn=np.diag([-1.0, 1, 1]))] if rng.bernoulli(0.3) else [whole]


def shrouded(rng: Rng) -> Parts:
    """A smooth upright mass: something under a sheet, a folded parasol, a punching bag, a rock."""
    count, height = rng.randint(4, 9), rng(0.6, 2.1)
    radii = np.exp(np.cumsum(rng.normals(count, 2) * 0.28, axis=0)) * (rng(0.12, 0.35), rng(0.1, 0.25))
    radii[-1] *= 0.2
    centres = np.column_stack(
        [np.cumsum(rng.normals(count, 2) * 0.04, axis=0), np.linspace(rng.choice([0, 0, 0.5]), height, count)]
    )
    knots, fine = np.arange(count), np.linspace(0, count - 1, 2 * count + 3)
    rings = np.column_stack([np.interp(fine, knots, column) for column in np.hstack([centres, radii.clip(0, 0.6)]).T])
    return [loft(rings[:, :3], rings[:, 3:], 18, rng(0.5, 1)).crumpled(rng, rng(0.003, 0.03), rng(6, 18))]


def animal(rng: Rng) -> Parts:
    length, height = rng(0.35, 0.85), rng(0.2, 0.6)
    paws = [
        rod((x * length * 0.35, y, height), (x * length * 0.35 + rng.normal(0.06), y, 0), 0.03)
        for x in (-1, 1)
        for y in (-0.07, 0.07)
    ]
    head = blob((0.24, 0.14, 0.15), (length * 0.6, 0, height + rng(0, 0.22)))
    return [blob((length * 1.1, length * 0.35, length * 0.4), (0, 0, height), 0.8), head, *paws]


def cart(rng: Rng) -> Parts:
    """A shopping cart or a wheeled bin, with its load."""
    width, length, height = rng(0.4, 0.6), rng(0.5, 1.0), rng(0.7, 1.05)
    corners = [(x * width / 2, y * length / 2) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1))]
    frame = [rod((x, y, height), (0.8 * x, y, 0), 0.015) for x, y in corners[:4]]
    rim = [rod((*start, height), (*end, height), 0.02) for start, end in pairwise(corners)]
    load = [
        blob(
            rng.normals(3).clip(-1.5, 1.5) * 0.08 + 0.3,
            (rng.normal(0.08), rng(-0.3, 0.3) * length, rng(0.5, height + 0.1)),
            rng(0.3, 1),
        )
        for _ in range(rng.randint(0, 5))
    ]
    return [block((0.9 * width, length, rng.log_uniform(0.03, 0.5)), bottom=0.4), *frame, *rim, *load]


def car(rng: Rng) -> Parts:
    wheels = [wheel((x, y, 0.32), 0.32, 0.1) for x in (-0.8, 0.8) for y in (-1.3, 1.3)]
    return [blob((1.75, 4.2, 0.75), (0, 0, 0.6), 0.3), blob((1.5, rng(2, 3), 0.9), (0, 0.3, rng(1, 1.3)), 0.5), *wheels]


def basin(rng: Rng) -> Parts:
    """A toilet, washbasin or drinking fountain."""
    height = rng(0.4, 0.9)
    bowl = blob((rng(0.36, 0.6), 0.5, 0.28), (0, 0, height - 0.1), 0.7)
    return [bowl, turned(rng, 0.18, height), blob((0.42, 0.2, rng(0.1, 0.45)), (0, 0.3, height + 0.15), 0.3)]


def flag(rng: Rng) -> Parts:
    """Cloth, foil or cardboard of any outline, on a pole."""
    height, rows = rng(1, 2.2), 9
    left, right = np.cumsum(rng.normals(2, rows) * 0.07, axis=1) + np.array([[-rng(0.05, 0.3)], [rng(0.05, 0.3)]])
    x, z = (
        np.linspace(left, right, 6, axis=1),
        np.linspace(rng(0, 0.6) * height, height, rows)[:, None].repeat(6, axis=1),
    )
    return [sheet(np.dstack([x, 0 * x, z])).crumpled(rng, rng(0, 0.05), 8), rod((0, 0, 0), (0, 0, height), 0.015)]


def slats(rng: Rng) -> Parts:
    """Pallets, benches, radiators, pipes and hoses: long objects, low down, that must not pass for somebody lying."""
    length, count, gap = rng(0.8, 2), rng.randint(2, 7), rng(0.1, 0.3)
    height, thickness = rng.log_uniform(0.05, 0.5), rng.log_uniform(0.03, 0.2)
    rows = (np.arange(count) - count / 2) * gap
    if rng.bernoulli(0.5):
        parts = [block((length, gap * 0.7, thickness), y=y, bottom=height) for y in rows]
    else:
        parts = [rod((-length / 2, y, height), (length / 2, y + rng.normal(0.1), height), thickness / 2) for y in rows]
    parts += [block((0.08, count * gap, height), x * length) for x in (-0.4, 0.4)]
    return [merged(parts).moved(turn=rotation(x=rng.choice([0, 0, rng(0.8, 1.6)])))]


def plush(rng: Rng) -> Parts:
    """A sitting soft toy: all head and belly."""
    parts = [blob((0.42, 0.36, 0.46), (0, 0, 0.22)), blob((0.38, 0.32, 0.32), (0, -0.02, 0.55))]
    for side in (-1, 1):
        parts += [blob((0.13, 0.06, 0.13), (side * 0.15, 0, 0.7)), blob((0.16, 0.34, 0.16), (side * 0.17, -0.22, 0.08))]
        parts.append(blob((0.26, 0.14, 0.14), (side * 0.25, -0.08, rng(0.22, 0.35))))
    return [merged(parts).moved(turn=np.eye(3) * rng(0.4, 1.1)).crumpled(rng, 0.008)]


def scooter(rng: Rng) -> Parts:
    """Or an exercise bicycle or a floor cleaner: a seat, a column and a handlebar."""
    bar, size = rng(0.9, 1.3), rng(0.15, 0.3)
    body = [
        blob((rng(0.15, 0.45), rng(0.5, 1.2), rng(0.3, 0.6)), (0, 0.2, 0.5), 0.7),
        blob((0.3, 0.4, 0.12), (0, 0.3, 0.85)),
    ]
    column = [
        rod((0, -0.6, size), (0, -0.35, bar), rng(0.03, 0.13)),
        rod((-0.32, -0.35, bar), (0.32, -0.35, bar), 0.02),
    ]
    console = blob((rng(0.12, 0.4), 0.14, rng(0.1, 0.35)), (0, -0.42, bar + 0.08), rng(0.3, 1))
    return [*body, *column, console, *(wheel((0, y, size), size, 0.05) for y in (-0.6, 0.6))]


def bicycle(rng: Rng) -> Parts:
    saddle, bar = (0, 0.2, rng(0.8, 1)), (0, -0.4, rng(0.9, 1.1))
    tubes = [
        ((0, 0.52, 0.34), saddle),
        (saddle, (0, 0.05, 0.3)),
        ((0, 0.05, 0.3), bar),
        (saddle, bar),
        (bar, (0, -0.52, 0.34)),
    ]
    frame = [rod(a, b, 0.022) for a, b in tubes] + [rod((-0.3, *bar[1:]), (0.3, *bar[1:]), 0.018)]
    return [*frame, blob((0.16, 0.27, 0.07), saddle), *(wheel((0, y, 0.34), 0.34, 0.022) for y in (-0.52, 0.52))]


def cello(rng: Rng) -> Parts:
    """Or a guitar or a double bass, on its stand."""
    parts = [blob((0.45, 0.2, 0.45), (0, 0, 0.35), 0.7), blob((0.36, 0.2, 0.4), (0, 0, 0.7), 0.7)]
    parts += [rod((0, 0, 0), (0, 0, 1.3), 0.03), blob((0.08, 0.1, 0.16), (0, 0, 1.33))]
    return [merged(parts).moved(turn=rotation(x=-rng(0, 0.3)) * rng(0.75, 1.35))]


def hydrant(rng: Rng) -> Parts:
    """Or a parking meter or a letter box: a post with a head and stubs."""
    height, radius = rng(0.7, 1.4), rng(0.09, 0.16)
    stubs = rod((-2 * radius, 0, height * 0.72), (2 * radius, 0, height * 0.72), radius / 2)
    return [rod((0, 0, 0), (0, 0, height), radius), blob(np.full(3, 2.5 * radius), (0, 0, height)), stubs]


def pram(rng: Rng) -> Parts:
    wheels = [wheel((x, y, 0.13), 0.13, 0.02) for x in (-0.26, 0.26) for y in (-0.3, 0.3)]
    bars = [rod((x, -0.3, 0.13), (x, 0.5, 1.03), 0.014) for x in (-0.23, 0.23)]
    return [blob((0.42, 0.8, 0.3), (0, 0, 0.6), 0.5), blob((0.44, 0.45, rng(0.4, 0.6)), (0, 0.2, 0.78)), *wheels, *bars]
