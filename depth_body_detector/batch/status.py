"""How the work on one recording went: its frames, and those that gave no result."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tqdm import tqdm

from ..errors import BlindFrameError, InputError
from ..io.faults import DamagedBagError
from ..io.frames import RecordedFrame, Recording

MOST_FAULTY_FRAMES = 100  # faulty frames without a good one, after which the fault is the recording's
MOST_FINDINGS = 3  # of one check; unrelated stills may each bring their own


@dataclass
class JobStatus:
    """How a recording went."""

    frames: int = 0
    people: int = 0
    blind: int = 0
    unreadable: int = 0
    first_blind: str = ""
    first_fault: str = ""
    failure: str = ""  # why the recording, or the rest of it, is missing
    note: str = ""
    # By the name of the check: the level and the first frame of each thing that it found, by its text.
    findings: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    reused: bool = False  # from an earlier run

    @property
    def errors(self) -> list[str]:
        more = f" (and {self.unreadable - 1} more frames)" if self.unreadable > 1 else ""
        return [text for text in (self.first_fault + more, self.failure) if text]

    @property
    def warnings(self) -> list[str]:
        more = f" (and {self.blind - 1} more frames)" if self.blind > 1 else ""
        return [text for text in (*self._found("warning", "error"), self.first_blind + more, self.note) if text]

    @property
    def notes(self) -> list[str]:
        return self._found("info")

    def add_finding(self, check: str, level: str, text: str, place: str) -> None:
        if len(texts := self.findings.setdefault(check, {})) < MOST_FINDINGS:
            texts.setdefault(text, [level, place])

    def _found(self, *levels: str) -> list[str]:
        found = (entry for texts in self.findings.values() for entry in texts.items())
        return [
            f"{place}: {text}" for text, (level, place) in found if level in levels and text not in self.first_blind
        ]

    def stream(self, recording: Recording, title: str | None) -> Iterator[RecordedFrame]:
        """The frames up to any damage, under a progress bar with this title."""
        with tqdm(desc=title, total=recording.count, unit="frame", leave=False, disable=None if title else True) as bar:
            try:
                for frame in recording:
                    yield frame
                    bar.update()
            except DamagedBagError as error:
                if not self.frames:
                    raise
                self.failure = f"{error}; the results before the damage are kept, marked as partial"
        if self.frames and self.frames == self.blind + self.unreadable:
            raise InputError(self.first_fault or self.first_blind)

    @contextmanager
    def attempt(self) -> Iterator[list[str]]:
        """Count one frame. If the block raises an input error, its text is put in the list and the run goes on."""
        problems: list[str] = []
        self.frames += 1
        try:
            yield problems
        except BlindFrameError as error:
            problems.append(str(error))
            self.blind, self.first_blind = self.blind + 1, self.first_blind or str(error)
        except InputError as error:
            problems.append(str(error))
            self.unreadable, self.first_fault = self.unreadable + 1, self.first_fault or str(error)
            if self.unreadable == self.frames == MOST_FAULTY_FRAMES:
                raise InputError(self.first_fault) from error
