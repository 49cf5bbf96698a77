"""What the node says about itself: diagnostics, and a log that cannot flood."""

from __future__ import annotations

import statistics
import time
import traceback
from collections import Counter
from collections.abc import Hashable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from ..errors import InputError
from .advice import as_arguments

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
COUNTS = ("received", "answered", "rejected", "dropped", "lost")
LOG_PERIOD = 30.0  # seconds before a line is repeated
LINES_A_PERIOD = 20
LONGEST_TEXT = 600  # characters; a message can put anything into an error


class Diagnostics:
    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self.counts: Counter[str] = Counter()
        self._logged_at: dict[Hashable, float] = {}
        self._notes: dict[str, tuple[Any, str]] = {}
        self.restart()

    def forget_notes(self) -> None:
        self._notes.clear()

    def restart(self) -> None:
        """Forget the problems and rates of an earlier activation."""
        self._reported_counts = self.counts.copy()
        self._reported_at = self.last_frame_at = time.monotonic()
        self._latencies: list[float] = []
        self._standing: dict[str, tuple[Any, str]] = {}
        self._passing: dict[str, tuple[Any, str]] = {}

    def count_frame(self, missed: int, in_transport: bool) -> None:
        """A frame has come. Those missed before it were lost on the way, or pushed out of the full queue."""
        self.last_frame_at = time.monotonic()
        self.counts["received"] += 1 if in_transport else 1 + missed
        self.counts["lost" if in_transport else "dropped"] += missed

    def count_result(self, latency: float) -> None:
        self.counts["answered"] += 1
        self._latencies.append(latency)

    def recent(self, name: str) -> int:
        """A count since the last status."""
        return self.counts[name] - self._reported_counts[name]

    def report(self, subject: str, level: Any, text: str, cause: Hashable = None) -> None:
        """Log a problem, once a period for each cause, and show it in diagnostics until its subject is cleared."""
        text = as_arguments(text[:LONGEST_TEXT])
        self._standing[subject] = (level, text)
        self._passing[subject] = (WARN, text)
        if self._is_due((subject, cause)):
            self._log(WARN if subject in ("blind", "silence") else level, text)

    def note(self, subject: str, level: Any, text: str) -> None:
        """Log what was found out, once, and show it in diagnostics until its subject is cleared."""
        self._notes[subject] = (level, as_arguments(text))
        if self._is_due((subject, text)):
            self._log(*self._notes[subject])

    def clear(self, *subjects: str) -> None:
        """A problem that ends between two statuses still shows in the second, as a warning."""
        for subject in subjects:
            self._standing.pop(subject, None)
            self._notes.pop(subject, None)

    def status(self, name: str, source: str, **more: object) -> DiagnosticStatus:
        """The state now, with rates and latencies since the last call."""
        now = time.monotonic()
        seconds = max(now - self._reported_at, 1e-3)
        values = {
            "rate_in_hz": f"{self.recent('received') / seconds:.1f}",
            "rate_out_hz": f"{self.recent('answered') / seconds:.1f}",
            "delay_ms": f"{statistics.median(self._latencies or [0]) * 1000:.2f}",
            "max_delay_ms": f"{max(self._latencies, default=0) * 1000:.2f}",
            **{f"frames_{count}": str(self.counts[count]) for count in COUNTS},
            **{key: str(value) for key, value in more.items()},
        }
        problems = sorted((self._passing | self._standing).values(), reverse=True)
        self._reported_at, self._reported_counts, self._latencies, self._passing = now, self.counts.copy(), [], {}
        if not problems and all(level == OK for level, _ in self._notes.values()):
            problems = [(OK, "detecting") if self.counts["answered"] else (WARN, f"waiting for frames on {source}")]
        problems = sorted([*problems, *self._notes.values()], key=lambda problem: problem[0], reverse=True)
        return DiagnosticStatus(
            level=problems[0][0],
            name=name,
            message=" | ".join(text for _, text in problems),
            hardware_id=source,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )

    def _is_due(self, cause: Hashable) -> bool:
        now = time.monotonic()
        self._logged_at = {other: at for other, at in self._logged_at.items() if now - at < LOG_PERIOD}
        if cause in self._logged_at or len(self._logged_at) >= LINES_A_PERIOD:
            return False
        self._logged_at[cause] = now
        return True

    def _log(self, level: Any, text: str) -> None:
        # rclpy ties a severity to each line of code.
        if level == ERROR:
            self._logger.error(text)
        elif level == WARN:
            self._logger.warning(text)
        else:
            self._logger.info(text)


def cause_of(error: BaseException) -> Hashable:
    """Where an error was first raised. Its text may quote anything that a message holds."""
    while isinstance(error.__cause__, InputError):
        error = error.__cause__
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return frame.f_code, line
