"""Work through many recordings: in turn, in several processes or on a Dask cluster. Finished work is kept."""

from __future__ import annotations

import errno
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from tqdm import tqdm

from .. import __version__
from ..atomic import replacing, workspace, write_errors
from ..errors import InputError
from ..io.options import BatchSettings
from ..io.recordings import Source
from ..processes import end_with_parent
from .status import JobStatus

CONNECT_SECONDS = 10


class Job(Protocol):
    """The work on one recording. Its `repr` must tell it from any job with other results."""

    @property
    def source(self) -> Source: ...

    def reads(self) -> Iterable[Path]:
        """Files besides the recording on which the results depend."""

    def writes(self) -> Iterable[Path]:
        """Outputs besides the lines."""

    def __call__(self, source: Source, write: Callable[[str], object], progress: bool) -> JobStatus: ...


@dataclass(frozen=True)
class Part:
    """What a job left."""

    status: JobStatus
    path: Path | None

    def lines(self) -> Iterator[str]:
        if self.path:
            with self.path.open(encoding="utf-8") as file:
                yield from file


@contextmanager
def run_all(jobs: Sequence[Job], settings: BatchSettings, output: Path | None) -> Iterator[list[Part]]:
    """Give each job's part, in order. With several jobs, the parts stay in a hidden folder beside `output`."""
    name = str(output or "the results")
    with ExitStack() as stack:
        if output and len(jobs) > 1:
            folder = output.absolute().with_name(f".{output.name}.parts")
            with write_errors(output):
                folder.mkdir(parents=True, exist_ok=True)
        else:
            elsewhere = Path.cwd() if settings.cluster else Path(tempfile.gettempdir())
            folder = stack.enter_context(workspace(output.absolute().parent if output else elsewhere, name))
        paths = [folder / _fingerprint(job) for job in jobs]
        statuses = {index: status for index, job in enumerate(jobs) if (status := _finished(job, paths[index]))}
        waiting = [(index, job, paths[index]) for index, job in enumerate(jobs) if index not in statuses]
        statuses |= dict(_run(waiting, settings, name))
        yield [Part(statuses[index], path if statuses[index].frames else None) for index, path in enumerate(paths)]
        current = {path.name for path in paths}
        for path in folder.iterdir():
            if re.fullmatch(r"[0-9a-f]{24}(\.done)?", path.name) and path.stem not in current:
                path.unlink()


def _run(waiting: list[tuple[int, Job, Path]], settings: BatchSettings, output: str) -> Iterator[tuple[int, JobStatus]]:
    if not waiting or (not settings.cluster and min(settings.jobs, len(waiting)) == 1):
        yield from (_attempt(index, job, job.source, path, output, True) for index, job, path in waiting)
        return
    import joblib

    count = -1 if settings.cluster else min(max(settings.jobs or joblib.cpu_count(), 2), len(waiting))
    left = {
        index: joblib.delayed(_attempt)(index, job, job.source.absolute(), path, output, False)
        for index, job, path in waiting
    }
    local = partial(joblib.parallel_config, "loky", initializer=end_with_parent, initargs=(os.getpid(),))
    with _cluster(settings.cluster) if settings.cluster else local():
        # A job's own errors are caught in `_attempt`; these are of workers that died, and stop the whole pool.
        with suppress(Exception):
            pool = joblib.Parallel(count, return_as="generator_unordered", batch_size=1, pre_dispatch="all")
            for index, status in tqdm(
                pool(list(left.values())), total=len(left), unit="recording", leave=False, disable=None
            ):
                del left[index]
                yield index, status
        for index, job, _ in waiting:
            if index in left:
                try:  # alone, a recording can take only itself down
                    yield joblib.Parallel(count)([left[index]])[0]
                except Exception as error:
                    yield index, JobStatus(failure=f"{job.source}: its worker was lost: {str(error).split('. ')[0]}")


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    import joblib

    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--cluster needs Dask: install this package with its `cluster` extra") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler {address}: {error}") from error
    with client, joblib.parallel_config(backend="dask"):
        yield


def _attempt(index: int, job: Job, source: Source, path: Path, output: str, progress: bool) -> tuple[int, JobStatus]:
    try:
        if not path.parent.is_dir():
            raise InputError(f"{source}: the worker does not see {path.parent}; workers must share the file system")
        with replacing(path, output) as draft, draft.open("w", encoding="utf-8") as lines:
            # Named at once, or the error would pass for one of the job's other outputs.
            status = job(source, write_errors(output)(lines.write), progress)
        if not status.errors:
            with replacing(path.with_suffix(".done"), output) as draft:
                draft.write_text(json.dumps(asdict(status)))
    except InputError as error:
        # On a full disk, any of the outputs may be the first to notice.
        is_full = getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        others = ", ".join(str(path) for path in job.writes() if is_full and str(path) not in str(error))
        return index, JobStatus(failure=f"{error}; that stops {others} too" if others else str(error))
    except Exception as error:  # whatever it was, the other recordings finish
        return index, JobStatus(failure=f"{source}: {type(error).__name__}: {error}")
    return index, status


def _finished(job: Job, path: Path) -> JobStatus | None:
    with suppress(OSError, ValueError, TypeError):
        if all(output.exists() for output in (path, *job.writes())):
            return replace(JobStatus(**json.loads(path.with_suffix(".done").read_bytes())), reused=True)
    return None


def _fingerprint(job: Job) -> str:
    digest = hashlib.sha256(os.fsencode(f"{__version__} {job!r}"))
    with suppress(InputError, OSError):  # the job itself reports it
        for file in filter(Path.exists, (*job.reads(), *job.source.files())):
            status = file.stat()
            digest.update(os.fsencode(f"{file.absolute()} {status.st_size} {status.st_mtime_ns}"))
    return digest.hexdigest()[:24]
