"""What every kind of recording gives: frames that are decoded only when asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from ..arrays import Array
from ..camera import Camera
from ..errors import InputError
from .calibration import camera_from_info
from .calibration_files import read_calibration
from .faults import error_context
from .labels import Label
from .options import ReadingSettings

Loaded = tuple[Array, Camera | None]  # colour has no camera
NO_INTRINSICS = "set `calibration` to a file such as camera_info.yaml, or `field_of_view` to the degrees across"


@dataclass(frozen=True)
class RecordedFrame:
    source: str  # the bag or the image file
    index: int  # within the recording, from 0
    place: str  # names this frame in messages
    stamp_ns: int | None
    decode: Callable[[], Loaded]
    name: str = ""  # an image's path within its folder or set
    scene: str = ""
    labels: Sequence[Label] | None = None
    image_id: int | str | None = None  # in a labelled set
    frame_id: str = ""
    recorded_ns: int | None = None  # when a bag got it
    pose: Array | None = None  # 4x4, from the optical frame to the target frame

    def load(self) -> Loaded:
        """The image and its camera. An error here leaves the other frames readable."""
        with error_context(self.place):
            return self.decode()


@dataclass(frozen=True)
class Recording:
    """Iterate for its frames. A damaged bag raises `DamagedBagError` after the last sound one."""

    total: int
    frames: Callable[[], Iterator[RecordedFrame]]
    every: int

    @property
    def count(self) -> int:
        return len(range(0, self.total, self.every))

    def __iter__(self) -> Iterator[RecordedFrame]:
        return islice(self.frames(), 0, None, self.every)


def given_camera(settings: ReadingSettings, topic: str = "") -> Callable[[tuple[int, ...]], Camera] | None:
    """The camera for a frame's shape, where the user has given one."""
    if settings.camera and settings.field_of_view:
        raise InputError("set either `calibration` or `field_of_view`, not both")
    if settings.field_of_view:
        return lambda shape: Camera.from_field_of_view(settings.field_of_view, shape)
    if not settings.camera:
        return None
    calibration, rectified = read_calibration(settings.camera), settings.is_rectified(topic)

    def camera(shape: tuple[int, ...]) -> Camera:
        with error_context(f"calibration {settings.camera}"):
            return camera_from_info(calibration, shape, rectified)

    return camera
