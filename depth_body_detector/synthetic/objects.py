"""Generated free-standing things, many of them about the size and outline of a person."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from .chance import Chance
from .meshes import Mesh, blob, block, box, lathe, loft, merged, rod, rotation, sheet, wheel

Parts = list[Mesh]


def turned(c: Chance, radius: float, height: float) -> Mesh:
    """A vase, bottle, urn or extinguisher: any profile that a lathe could make."""
    count = c.randint(2, 7)
    heights, radii = np.linspace(0, height, count), [radius * c(0.25, 1) for _ in range(count)]
    fine = np.linspace(0, height, 3 * count)
    profile = np.convolve(np.pad(np.interp(fine, heights, radii), 1, "edge"), [0.3, 0.4, 0.3], "valid")
    return lathe(list(zip(profile, fine, strict=True)), 14, c.choice([1, 1, 1, 0.5]))


def small_item(c: Chance) -> Parts:
    """What stands on tables and shelves."""
    size = np.array([c.log(0.08, 0.45), c.log(0.08, 0.35), c.log(0.08, 0.5)])
    style = c.weighted({"box": 3, "turned": 3, "soft": 3, "lamp": 1, "ball": 1, "plant": 1})
    if style == "box":
        return [block(size)]
    if style == "turned":
        return [turned(c, size[1] / 2, size[2])]
    if style == "soft":
        return [blob(size * 1.2, (0, 0, size[2] / 2), c(0.4, 1)).crumpled(c, 0.02)]
    if style == "ball":
        return [blob(np.full(3, c(0.15, 0.3)), (0, 0, 0.1 + size[2] / 2)), turned(c, 0.08, size[2] / 2)]
    return [merged(lamp(c) if style == "lamp" else plant(c)).moved(turn=np.eye(3) * c(0.3, 0.5))]


def garment(c: Chance, length: float, width: float) -> Mesh:
    """Empty cloth that hangs down from the origin."""
    drops = np.array([0, 0.04, 0.12, 0.3, 0.5, 0.75, 1]) * length
    widths = np.array([0.1, c(0.25, 0.9), c(0.5, 1), c(0.8, 1), 1, c(0.9, 1.1), c(0.6, 1.15)]) * width / 2
    radii = np.column_stack([widths, np.minimum(widths, c(0.04, 0.13))])
    parts = [loft(np.outer(drops, (0, 0, -1)), radii, 20)]
    if c.odds(0.6):
        parts += [blob((0.1, 0.06, min(length, 0.62)), (side * width * 0.46, -0.04, -0.42)) for side in (-1, 1)]
    return merged(parts).crumpled(c, c(0.008, 0.025), 16)


def coat_stand(c: Chance) -> Parts:
    height = c(1.4, 1.9)
    parts = [rod((0, 0, 0), (0, 0, height), 0.02), lathe([(0.2, 0), (0.02, 0.06)])]
    for _ in range(c.randint(1, 5)):
        coat = garment(c, c(0.6, 1.3), c(0.25, 0.52)).moved((0, -c(0.03, 0.15), height - c(0.03, 0.3)))
        parts.append(coat.moved(turn=rotation(z=c.angle())))
    return [*parts, merged(small_item(c)).moved((c.about(0.1), 0, height - 0.12))] if c.odds(0.25) else parts


def clothes_rail(c: Chance) -> Parts:
    length, height = c(0.3, 1.4), c(1.3, 1.9)
    turn = rotation(z=c.choice([0, math.pi / 2]))
    hung = [
        garment(c, c(0.6, 1.2), c(0.35, 0.5)).moved((c(-0.5, 0.5) * length, 0, height), turn)
        for _ in range(c.randint(1, 6))
    ]
    return hung + [rod((x, 0, 0), (x, 0, height), 0.015) for x in (-length / 2, length / 2)]


def plant(c: Chance) -> Parts:
    pot, height, spread = c(0.2, 0.55), c(0.7, 2.0), c(0.12, 0.5)
    parts = [turned(c, c(0.15, 0.3), pot), rod((0, 0, 0), (0, 0, height * 0.8), c(0.01, 0.04))]
    low, leaf = c(pot, 0.75 * height), c.log(0.04, 0.2)
    if c.odds(0.3):  # clipped or dense
        crowns = np.linspace(low, height, c.randint(1, 3))
        parts += [
            blob(np.array([1, 1, c(0.8, 1.8)]) * spread * c(1, 2), (0, 0, z)).crumpled(c, 0.03, 25) for z in crowns
        ]
    count = int(np.clip(c(0.5, 3) * spread * (height - low + 0.2) / leaf**2, 8, 250))
    centres = c.normals(count, 3).clip(-2, 2) * (spread / 2, spread / 2, (height - low) / 4) + (
        0,
        0,
        (low + height) / 2,
    )
    along, across = c.normals(count, 3) * leaf * c(0.6, 1.4), c.normals(count, 3) * leaf * 0.35
    vertices = np.stack([centres - along, centres + across, centres + along, centres - across], axis=1)
    faces = np.arange(count)[:, None, None] * np.array([4, 4, 4, 0]) + np.array([[0, 1, 2, 0], [0, 2, 3, 0]])
    return [*parts, Mesh(vertices.reshape(-1, 3), faces.reshape(-1, 4).astype(np.int32))]


def tree(c: Chance) -> Parts:
    fork, radius = (c.about(0.1), c.about(0.1), c(0.5, 2.2)), c(0.06, 0.25)
    boughs = [rod(fork, (c.about(0.6), c.about(0.6), c(2, 3.2)), radius * c(0.3, 0.7)) for _ in range(c.randint(1, 4))]
    return [rod((0, 0, 0), fork, radius), *boughs, blob((2, 2, 1.5), (0, 0, 3)).crumpled(c, 0.2, 6)]


def lamp(c: Chance) -> Parts:
    height, radius = c(0.9, 1.8), c(0.09, 0.25)
    cone = lathe([(radius, -0.12), (radius * c(0.4, 1.3), c(0.05, 0.25))])
    shade = cone if c.odds(0.6) else blob(np.full(3, 2 * radius))
    stem = rod((0, 0, 0), (0, 0, height), 0.015) if c.odds(0.6) else turned(c, c(0.06, 0.2), height)
    return [
        stem,
        lathe([(0.15, 0), (0.02, 0.05)]),
        shade.moved((0, 0, height), rotation(x=c.choice([0, c.about(0.6)]))),
    ]


def fan(c: Chance) -> Parts:
    height, size = c(0.5, 1.4), c(0.25, 0.5)
    head = [blob((size, 0.12, size), (0, -0.08, height)), blob((0.13, 0.2, 0.13), (0, 0.05, height))]
    return [rod((0, 0, 0), (0, 0, height), c(0.02, 0.05)), lathe([(0.2, 0), (0.03, 0.07)]), *head]


def tripod(c: Chance) -> Parts:
    hub, spread, radius = c(0.4, 1.4), c(0.2, 0.5), c(0.012, 0.035)
    top = hub + c(0.05, 0.7)
    feet = [rod((0, 0, hub), (spread * math.cos(a), spread * math.sin(a), 0), radius) for a in (0, 2.09, 4.19)]
    return [*feet, rod((0, 0, hub), (0, 0, top), 0.02), merged(small_item(c)).moved((0, 0, top))]


def vessel(c: Chance) -> Parts:
    """Barrels, bins, bollards, gas bottles, cones and water coolers."""
    radius, height = c.log(0.08, 0.35), c(0.4, 1.6)
    drum = lathe(
        [(radius * c(0.75, 1), 0), (radius, height * 0.85), (radius * c(0.2, 1.05), height)], 16, c.choice([1, 1, 0.4])
    )
    parts = [drum if c.odds(0.6) else turned(c, radius * 1.3, height)]
    return [*parts, merged(small_item(c)).moved((0, 0, height))] if c.odds(0.45) else parts


def stack(c: Chance) -> Parts:
    """Boxes, crates, sacks or machinery, piled up."""
    parts, level, soft, width = [], 0.0, c.choice([0, 0, 0.5, 1]), c(0.3, 0.8)
    goal = c(0.4, 1.9)
    while level < goal:
        size = np.array([width * c(0.45, 1.1), width * c(0.4, 1), c(0.12, 0.55)])
        piece = blob(size * 1.15, squareness=c(0.3, 1)).crumpled(c, c(0, 0.025)) if c.odds(soft) else box(size)
        parts.append(piece.moved((c.about(0.05), c.about(0.05), level + size[2] / 2), rotation(z=c.about(0.4))))
        level += size[2]
    return parts


def heap(c: Chance) -> Parts:
    """Bags, laundry, bean bags and rolled carpets on the floor."""
    length, parts = c(0, 0.8), []
    for _ in range(c.randint(1, 6)):
        size = np.array([c.log(0.2, 1.1), c.log(0.2, 0.7), c.log(0.12, 0.7)])
        lump = blob(size, squareness=c(0.4, 1)).crumpled(c, c(0.005, 0.04), c(6, 16))
        parts.append(
            lump.moved(
                (c(-length, length), c.about(0.15), size[2] * c(0.3, 0.7)), rotation(c.about(0.3), 0, c.about(0.7))
            )
        )
    return [*parts, rod((-0.9, 0, 0.1), (0.9, 0.2, 0.1), c(0.06, 0.16))] if c.odds(0.15) else parts


def luggage(c: Chance) -> Parts:
    size = (c(0.3, 0.55), c(0.18, 0.35), c(0.4, 0.85))
    handle = [rod((x, 0.1, 0.3), (x, 0.1, 1.0), 0.012) for x in (-0.08, 0.08)] if c.odds(0.5) else []
    return [blob(size, (0, 0, size[2] / 2), c(0.2, 0.7)).crumpled(c, c(0, 0.012)), *handle]


def jointed_arm(c: Chance, start: tuple[float, float, float]) -> Parts:
    radius, count = c(0.025, 0.08), c.randint(2, 4)
    joints = start + np.cumsum(np.vstack([(0, 0, 0), c.normals(count, 3) * 0.2 + (0, 0, c(-0.15, 0.25))]), axis=0)
    return [rod(a, b, radius) for a, b in pairwise(joints)] + [
        blob(np.full(3, radius * 2.8), joint, 0.6) for joint in joints
    ]


def machine(c: Chance) -> Parts:
    """Mobile robots, manipulators and gym or laboratory equipment."""
    base, top = c(0.15, 0.8), c(0.8, 1.6)
    parts = [blob((c(0.35, 0.8), c(0.35, 0.7), base), (0, 0, base / 2), c(0.1, 0.6))]
    parts.append(block((c.log(0.05, 0.35), c.log(0.05, 0.3), top), c.about(0.08)))
    for _ in range(c.randint(1, 3)):
        parts.append(merged(small_item(c)).moved((c.about(0.12), c.about(0.1), c(base, top)), rotation(x=c.about(0.3))))
    for _ in range(c.randint(0, 2)):
        parts += jointed_arm(c, (c.about(0.15), 0, c(base, top)))
    return parts


def sculpture(c: Chance) -> Parts:
    """Any assembly of solids, for all the things that have no family here."""
    height, spread, parts = c(0.5, 2), c(0.05, 0.3), []
    for _ in range(c.randint(3, 11)):
        size = np.array([c.log(0.07, 0.55), c.log(0.07, 0.4), c.log(0.12, 0.9)])
        piece = c.choice(
            [box(size), blob(size, squareness=c(0.3, 1)), rod((0, 0, -size[2]), (0, 0, size[2] / 2), size[1] / 3)]
        )
        turn = rotation(c.about(0.4), c.about(0.4), c.angle())
        parts.append(piece.moved((c.about(spread), c.about(spread), c(0.1, height)), turn))
    whole = merged(parts).crumpled(c, c.choice([0, c(0.005, 0.03)]))
    return [whole, whole.moved(turn=np.diag([-1.0, 1, 1]))] if c.odds(0.3) else [whole]


def shrouded(c: Chance) -> Parts:
    """A smooth upright mass: something under a sheet, a folded parasol, a punching bag, a rock."""
    count, height = c.randint(4, 9), c(0.6, 2.1)
    radii = np.exp(np.cumsum(c.normals(count, 2) * 0.28, axis=0)) * (c(0.12, 0.35), c(0.1, 0.25))
    radii[-1] *= 0.2
    centres = np.column_stack(
        [np.cumsum(c.normals(count, 2) * 0.04, axis=0), np.linspace(c.choice([0, 0, 0.5]), height, count)]
    )
    knots, fine = np.arange(count), np.linspace(0, count - 1, 2 * count + 3)
    rings = np.column_stack([np.interp(fine, knots, column) for column in np.hstack([centres, radii.clip(0, 0.6)]).T])
    return [loft(rings[:, :3], rings[:, 3:], 18, c(0.5, 1)).crumpled(c, c(0.003, 0.03), c(6, 18))]


def animal(c: Chance) -> Parts:
    length, height = c(0.35, 0.85), c(0.2, 0.6)
    paws = [
        rod((x * length * 0.35, y, height), (x * length * 0.35 + c.about(0.06), y, 0), 0.03)
        for x in (-1, 1)
        for y in (-0.07, 0.07)
    ]
    head = blob((0.24, 0.14, 0.15), (length * 0.6, 0, height + c(0, 0.22)))
    return [blob((length * 1.1, length * 0.35, length * 0.4), (0, 0, height), 0.8), head, *paws]


def car(c: Chance) -> Parts:
    wheels = [wheel((x, y, 0.32), 0.32, 0.1) for x in (-0.8, 0.8) for y in (-1.3, 1.3)]
    return [blob((1.75, 4.2, 0.75), (0, 0, 0.6), 0.3), blob((1.5, c(2, 3), 0.9), (0, 0.3, c(1, 1.3)), 0.5), *wheels]


def basin(c: Chance) -> Parts:
    """A toilet, washbasin or drinking fountain."""
    height = c(0.4, 0.9)
    bowl = blob((c(0.36, 0.6), 0.5, 0.28), (0, 0, height - 0.1), 0.7)
    return [bowl, turned(c, 0.18, height), blob((0.42, 0.2, c(0.1, 0.45)), (0, 0.3, height + 0.15), 0.3)]


def flag(c: Chance) -> Parts:
    """Cloth, foil or cardboard of any outline, on a pole."""
    height, rows = c(1, 2.2), 9
    left, right = np.cumsum(c.normals(2, rows) * 0.07, axis=1) + np.array([[-c(0.05, 0.3)], [c(0.05, 0.3)]])
    x, z = np.linspace(left, right, 6, axis=1), np.linspace(c(0, 0.6) * height, height, rows)[:, None].repeat(6, axis=1)
    return [sheet(np.dstack([x, 0 * x, z])).crumpled(c, c(0, 0.05), 8), rod((0, 0, 0), (0, 0, height), 0.015)]


def slats(c: Chance) -> Parts:
    """Pallets, benches, radiators, pipes and hoses: long things, low down, that must not pass for somebody lying."""
    length, count, gap = c(0.8, 2), c.randint(2, 7), c(0.1, 0.3)
    height, thickness = c.log(0.05, 0.5), c.log(0.03, 0.2)
    rows = (np.arange(count) - count / 2) * gap
    if c.odds(0.5):
        parts = [block((length, gap * 0.7, thickness), y=y, bottom=height) for y in rows]
    else:
        parts = [rod((-length / 2, y, height), (length / 2, y + c.about(0.1), height), thickness / 2) for y in rows]
    parts += [block((0.08, count * gap, height), x * length) for x in (-0.4, 0.4)]
    return [merged(parts).moved(turn=rotation(x=c.choice([0, 0, c(0.8, 1.6)])))]


def plush(c: Chance) -> Parts:
    """A sitting soft toy: all head and belly."""
    parts = [blob((0.42, 0.36, 0.46), (0, 0, 0.22)), blob((0.38, 0.32, 0.32), (0, -0.02, 0.55))]
    for side in (-1, 1):
        parts += [blob((0.13, 0.06, 0.13), (side * 0.15, 0, 0.7)), blob((0.16, 0.34, 0.16), (side * 0.17, -0.22, 0.08))]
        parts.append(blob((0.26, 0.14, 0.14), (side * 0.25, -0.08, c(0.22, 0.35))))
    return [merged(parts).moved(turn=np.eye(3) * c(0.4, 1.1)).crumpled(c, 0.008)]


def scooter(c: Chance) -> Parts:
    """Or an exercise bicycle or a floor cleaner: a seat, a column and a handlebar."""
    bar, size = c(0.9, 1.3), c(0.15, 0.3)
    body = [blob((c(0.15, 0.45), c(0.5, 1.2), c(0.3, 0.6)), (0, 0.2, 0.5), 0.7), blob((0.3, 0.4, 0.12), (0, 0.3, 0.85))]
    column = [rod((0, -0.6, size), (0, -0.35, bar), c(0.03, 0.13)), rod((-0.32, -0.35, bar), (0.32, -0.35, bar), 0.02)]
    console = blob((c(0.12, 0.4), 0.14, c(0.1, 0.35)), (0, -0.42, bar + 0.08), c(0.3, 1))
    return [*body, *column, console, *(wheel((0, y, size), size, 0.05) for y in (-0.6, 0.6))]


def bicycle(c: Chance) -> Parts:
    saddle, bar = (0, 0.2, c(0.8, 1)), (0, -0.4, c(0.9, 1.1))
    tubes = [
        ((0, 0.52, 0.34), saddle),
        (saddle, (0, 0.05, 0.3)),
        ((0, 0.05, 0.3), bar),
        (saddle, bar),
        (bar, (0, -0.52, 0.34)),
    ]
    frame = [rod(a, b, 0.022) for a, b in tubes] + [rod((-0.3, *bar[1:]), (0.3, *bar[1:]), 0.018)]
    return [*frame, blob((0.16, 0.27, 0.07), saddle), *(wheel((0, y, 0.34), 0.34, 0.022) for y in (-0.52, 0.52))]


def cello(c: Chance) -> Parts:
    """Or a guitar or a double bass, on its stand."""
    parts = [blob((0.45, 0.2, 0.45), (0, 0, 0.35), 0.7), blob((0.36, 0.2, 0.4), (0, 0, 0.7), 0.7)]
    parts += [rod((0, 0, 0), (0, 0, 1.3), 0.03), blob((0.08, 0.1, 0.16), (0, 0, 1.33))]
    return [merged(parts).moved(turn=rotation(x=-c(0, 0.3)) * c(0.75, 1.35))]


def hydrant(c: Chance) -> Parts:
    """Or a parking meter or a letter box: a post with a head and stubs."""
    height, radius = c(0.7, 1.4), c(0.09, 0.16)
    stubs = rod((-2 * radius, 0, height * 0.72), (2 * radius, 0, height * 0.72), radius / 2)
    return [rod((0, 0, 0), (0, 0, height), radius), blob(np.full(3, 2.5 * radius), (0, 0, height)), stubs]


def pram(c: Chance) -> Parts:
    wheels = [wheel((x, y, 0.13), 0.13, 0.02) for x in (-0.26, 0.26) for y in (-0.3, 0.3)]
    bars = [rod((x, -0.3, 0.13), (x, 0.5, 1.03), 0.014) for x in (-0.23, 0.23)]
    return [blob((0.42, 0.8, 0.3), (0, 0, 0.6), 0.5), blob((0.44, 0.45, c(0.4, 0.6)), (0, 0.2, 0.78)), *wheels, *bars]
