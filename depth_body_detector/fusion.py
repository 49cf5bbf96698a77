"""Track-to-track fusion: the tracks of several cameras as one list, with one id a person."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from .arrays import Array
from .errors import InputError
from .tracks import NO_DETECTION, Tracks

MEMORY = 10.0  # seconds for which a camera's track that comes back has its fused id again
WALKING_SPEED = 1.5  # m/s
VELOCITY_ERROR = 0.5  # m/s; what extrapolating a late report may be off by
HEIGHT_GAP = 0.25  # metres by which the heights of two reports of one person do not differ
HANDOVER = 1.0  # seconds that a person may have been tracked by one camera before the other loses them


@dataclass(eq=False)
class _Report:
    """The last that one camera said of one of its tracks."""

    source: str
    stamp: float
    row: dict[str, Any]
    since: float  # when it was first reported
    id: int = 0  # the fused one; 0 until it has one
    former_id: int = 0  # before it was merged into another
    current: bool = True  # whether the camera's newest message holds it

    @property
    def seen(self) -> bool:
        return not self.row["unseen"] > 0

    def position(self, seconds: float) -> Array:
        return self.row["positions"] + self.row["velocities"] * (seconds - self.stamp)


class Fusion:
    """Takes each camera's `Tracks` as they arrive, in one fixed frame whose z is up, on one clock.

    Tracks of different cameras within `merge_distance` metres are one person, until they are twice as far apart.
    A camera counts for `timeout` seconds after the stamp of its newest message.
    """

    def __init__(self, merge_distance: float = 0.5, timeout: float = 1.0) -> None:
        for name, value in (("merge_distance", merge_distance), ("timeout", timeout)):
            if not 0 < value < math.inf:
                raise InputError(f"{name} must be a positive number, not {value}")
        self.merge_distance, self.timeout = merge_distance, timeout
        self._last_id = 0
        self.reset()

    def reset(self) -> None:
        self._reports: dict[tuple[str, int], _Report] = {}
        self._stamps: dict[str, float] = {}

    def update(self, source: str, tracks: Tracks, seconds: float) -> None:
        """Take one message. One that a newer message of its camera has overtaken is ignored."""
        needed = (
            seconds,
            tracks.positions,
            tracks.velocities,
            tracks.position_covariances,
            tracks.velocity_covariances,
        )
        if not all(np.isfinite(values).all() for values in needed):
            raise InputError(f"{source}: a track's stamp, position, velocity and covariances must be finite")
        behind = self._stamps.get(source, seconds) - seconds
        if behind > self.timeout:  # the clock was set back, as when a recording starts again
            self.reset()
        elif behind > 0:
            return
        self._stamps[source] = seconds
        fresh = self._store(source, tracks, seconds)
        self._reassign(fresh, seconds)
        self._split(fresh, seconds)
        self._merge(seconds)

    def tracks(self, seconds: float | None = None) -> Tracks:
        """Everybody at this time; by default at the newest stamp."""
        seconds = self._newest() if seconds is None else seconds
        people = sorted(self._people(seconds), key=lambda reports: reports[0].id)
        return Tracks.from_rows([_fused(reports, seconds) for reports in people])

    def stale_sources(self, seconds: float | None = None) -> list[str]:
        """The cameras that `tracks` leaves out at this time: silent, too late or on another clock."""
        seconds = self._newest() if seconds is None else seconds
        return [source for source, stamp in self._stamps.items() if abs(seconds - stamp) > self.timeout]

    def _newest(self) -> float:
        return max(self._stamps.values(), default=0.0)

    def _store(self, source: str, tracks: Tracks, seconds: float) -> list[_Report]:
        for key, report in list(self._reports.items()):
            if report.source == source:
                report.current = False
                if seconds - report.stamp > MEMORY:
                    del self._reports[key]
        fresh = []
        for row in tracks.rows():
            key = source, int(row["ids"])
            known = self._reports.get(key)
            # A detector that was restarted uses its ids again, for other people.
            if known is None or _apart(known.row["positions"], row["positions"]) > 2 + WALKING_SPEED * (
                seconds - known.stamp
            ):
                known = self._reports[key] = _Report(source, seconds, row, seconds)
            known.stamp, known.row, known.current = seconds, row, True
            fresh.append(known)
        return fresh

    def _people(self, seconds: float) -> list[list[_Report]]:
        people = defaultdict(list)
        for key, report in self._reports.items():
            if report.current and abs(seconds - report.stamp) <= self.timeout:
                people[report.id or key].append(report)
        return list(people.values())

    def _reassign(self, fresh: list[_Report], seconds: float) -> None:
        """Follow a camera's track that has jumped to a neighbour, by where the other cameras have the two."""
        others = [report for reports in self._people(seconds) for report in reports if report not in fresh]
        for report in fresh:
            distances = [(_apart(report.position(seconds), other.position(seconds)), other.id) for other in others]
            own = min((distance for distance, fused_id in distances if fused_id == report.id), default=0)
            distance, fused_id = min(distances, default=(math.inf, 0))
            taken = any(other.seen and other.id == fused_id for other in fresh)
            if report.seen and not taken and distance < min(own / 2, self.merge_distance / 2):
                report.id = fused_id

    def _split(self, fresh: list[_Report], seconds: float) -> None:
        """Take from its person each new report that another sighting of that person contradicts."""
        for reports in self._people(seconds):
            for report in reversed(reports):
                others = [other for other in reports if other is not report and other.seen and other.id == report.id]
                if (
                    report in fresh
                    and report.seen
                    and any(
                        other.source == report.source or self._gap([report], [other], seconds) > 2 for other in others
                    )
                ):
                    in_use = any(other.current and other.id == report.former_id for other in self._reports.values())
                    report.id, report.former_id = (0 if in_use else report.former_id), 0

    def _merge(self, seconds: float) -> None:
        """Join people whom different cameras report in one place, the closest first; then name the new ones."""
        people = self._people(seconds)
        while True:
            best = [_best_evidence(reports) for reports in people]
            pairs = [
                (self._gap(best[a], best[b], seconds), a, b)
                for a, b in combinations(range(len(people)), 2)
                if _may_be_one(best[a], best[b], seconds) and not _told_apart(people[a], people[b])
            ]
            gap, a, b = min(pairs, default=(math.inf, 0, 0))
            if gap > 1:
                break
            people[a] += people.pop(b)
        for reports in people:
            oldest = min((report.id for report in reports if report.id), default=0)
            if not oldest:
                oldest = self._last_id = self._last_id + 1
            for report in reports:
                if report.id != oldest:
                    report.id, report.former_id = oldest, report.id

    def _gap(self, first: list[_Report], second: list[_Report], seconds: float) -> float:
        """The least distance between two sets of reports, as a share of what may lie between those of one person."""
        return min(
            _apart(a.position(seconds), b.position(seconds))
            / (self.merge_distance + VELOCITY_ERROR * (abs(a.stamp - b.stamp) + a.row["unseen"] + b.row["unseen"]))
            for a in first
            for b in second
        )


def _apart(first: Array, second: Array) -> float:
    return math.hypot(first[0] - second[0], first[1] - second[1])


def _best_evidence(reports: list[_Report]) -> list[_Report]:
    """A prediction counts only while no camera sees the person."""
    return [report for report in reports if report.seen] or reports


def _told_apart(first: list[_Report], second: list[_Report]) -> bool:
    """Whether several cameras have a track for each, although each may just now see only one of them."""
    return len({report.source for report in first} & {report.source for report in second}) > 1


def _may_be_one(first: list[_Report], second: list[_Report], seconds: float) -> bool:
    if {report.source for report in first} & {report.source for report in second}:
        return False
    for hidden, other in ((first[0], second), (second[0], first)):
        if hidden.seen:
            continue
        # Somebody tracked long before this person vanished only passes the place, as does one of another height.
        if seconds - min(report.since for report in other) > hidden.row["unseen"] + HANDOVER:
            return False
        if abs(hidden.row["heights"] - other[0].row["heights"]) > HEIGHT_GAP:
            return False
    return True


def _fused(reports: list[_Report], seconds: float) -> dict[str, Any]:
    """The reports of one person as a row of `Tracks`."""
    since, reports = min(report.since for report in reports), _best_evidence(reports)
    spreads = [
        report.row["position_covariances"] + report.row["velocity_covariances"] * (seconds - report.stamp) ** 2
        for report in reports
    ]
    position, position_covariance = _intersection([report.position(seconds) for report in reports], spreads)
    velocity, velocity_covariance = _intersection(
        [report.row["velocities"] for report in reports], [report.row["velocity_covariances"] for report in reports]
    )
    # All else comes from the camera that knows best where the person is, or from the next that knows it at all.
    rows = [reports[index].row for index in np.argsort([spread.trace() for spread in spreads])]
    row = dict(rows[0])
    for other in rows[1:]:
        if np.isnan(row["heights"]) and not np.isnan(other["heights"]):
            row.update(heights=other["heights"], sizes=other["sizes"])
        if np.isnan(row["facing"][0]) and not np.isnan(other["facing"][0]):
            row.update(facing=other["facing"], rotations=other["rotations"], sizes=other["sizes"])
        row["postures"] = row["postures"] or other["postures"]
    shift = position - row["positions"]
    return row | {
        "ids": reports[0].id,
        "scores": max(report.row["scores"] for report in reports),
        "positions": position,
        "velocities": velocity,
        "position_covariances": position_covariance,
        "velocity_covariances": velocity_covariance,
        "floor_positions": row["floor_positions"] + shift * (1, 1, 0),
        "nearest": row["nearest"] + shift,
        "ages": max(seconds - since, 0),
        "unseen": min(report.row["unseen"] for report in reports),
        "detection_indices": NO_DETECTION,
    }


def _intersection(means: list[Array], covariances: list[Array]) -> tuple[Array, Array]:
    """Covariance intersection, which stays consistent although the cameras' errors are correlated."""
    if len(means) == 1:
        return means[0], covariances[0]
    informations = np.linalg.inv(np.array(covariances) + 1e-9 * np.eye(3))
    covariance = np.linalg.inv(informations.mean(axis=0))
    return covariance @ np.einsum("nab,nb->a", informations, np.array(means)) / len(means), covariance
