"""Which props stand where, and how often."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from . import furniture, objects
from .meshes import Mesh, merged
from .rng import Rng

Family = Callable[[Rng], list[Mesh]]
VARIANTS = 1500  # of each family; each is built once and then stretched, mirrored and turned anew

ALONG_WALLS: dict[Family, float] = {
    furniture.shelves: 4,
    furniture.cabinet: 4,
    furniture.table: 4,
    furniture.sofa: 2,
    furniture.curtain: 2,
    furniture.door: 1.5,
    furniture.pillar: 1.5,
    furniture.board: 1,
    furniture.chair: 2,
    furniture.bed: 0.7,
    furniture.stairs: 0.4,
    objects.clothes_rail: 1.5,
    objects.basin: 0.4,
    objects.stack: 1.5,
    objects.plant: 1,
}
FREE_STANDING: dict[Family, float] = {
    furniture.chair: 8,
    furniture.table: 4,
    furniture.sofa: 2,
    furniture.stool: 1,
    furniture.shelves: 1,
    furniture.cabinet: 1.5,
    furniture.wheelchair: 0.5,
    furniture.trolley: 1,
    furniture.board: 1.2,
    furniture.ladder: 0.7,
    furniture.railing: 0.5,
    furniture.curtain: 0.7,
    furniture.door: 0.6,
    furniture.pillar: 1.2,
    furniture.bed: 0.4,
    objects.coat_stand: 1.5,
    objects.clothes_rail: 0.6,
    objects.plant: 3,
    objects.tree: 0.5,
    objects.lamp: 1.3,
    objects.fan: 0.8,
    objects.tripod: 1.3,
    objects.vessel: 2.5,
    objects.stack: 3,
    objects.heap: 2.5,
    objects.luggage: 1,
    objects.machine: 2.5,
    objects.sculpture: 4,
    objects.shrouded: 2.5,
    objects.animal: 0.5,
    objects.car: 0.15,
    objects.basin: 0.4,
    objects.flag: 1,
    objects.slats: 1.2,
    objects.plush: 0.5,
    objects.scooter: 0.7,
    objects.cart: 0.7,
}
# From above, these are the blobs that are not people.
UNDER_CEILINGS = FREE_STANDING | {
    objects.animal: 6,
    objects.cart: 5,
    furniture.trolley: 3,
    objects.luggage: 3,
    objects.vessel: 4,
    furniture.door: 2,
}
# Never trained on, to measure generalisation.
UNSEEN_PROPS: dict[Family, float] = {objects.bicycle: 1, objects.cello: 1, objects.hydrant: 1, objects.pram: 1}


def pick(rng: Rng, families: dict[Family, float]) -> Mesh:
    return _variant(rng.weighted(families), rng.randrange(VARIANTS))


@cache
def _variant(family: Family, number: int) -> Mesh:
    return merged(family(Rng(f"{family.__name__} {number}")))
