"""Count the people who cross a line on the floor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from std_msgs.msg import Bool, UInt32

from ...counting import LineCounter
from ...settings import SettingGroup, setting
from ..consumer import ConsumerNode
from ..conversions.tracks import ObjectWithCovarianceArray, tracks_in

METRES = (-1e7, 1e7)
TIMEOUT = 1.0  # seconds


@dataclass(frozen=True)
class DoorwaySettings(SettingGroup):
    start_x: float = setting(-1.0, "Where the line starts, in the tracks' frame.", limits=METRES)
    start_y: float = setting(0.0, "Where the line starts.", limits=METRES)
    end_x: float = setting(1.0, "Where the line ends; whoever crosses to its left has entered.", limits=METRES)
    end_y: float = setting(0.0, "Where the line ends.", limits=METRES)


class DoorwayNode(ConsumerNode):
    def __init__(self, **options: Any) -> None:
        super().__init__("doorway", DoorwaySettings, 0.25, **options)
        line = self.settings
        self._counter = LineCounter((line.start_x, line.start_y), (line.end_x, line.end_y))
        self._show_entered, self._show_left = self.latch(UInt32, "doorway/entered"), self.latch(UInt32, "doorway/left")
        self._show_counting = self.latch(Bool, "doorway/counting")
        self.listen(ObjectWithCovarianceArray, "tracks", self._on_tracks)

    def tick(self) -> None:
        self._show_counting(self.silence("tracks") <= TIMEOUT)

    def _on_tracks(self, message: ObjectWithCovarianceArray) -> None:
        self._counter.update(tracks_in(message))
        self._show_entered(self._counter.entered)
        self._show_left(self._counter.left)
