"""Long training runs: with a progress bar, resumed if interrupted, and not repeated if done."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

import filelock

from course_kit.files import write_atomically
from course_kit.training import History
from course_kit.training.progress import progress_bar


class RunOptions(TypedDict):
    """The keywords that every training function of the kit takes."""

    callback: Callable[[History], None]
    checkpoint: Path


@contextmanager
def resumable(name: str, steps: int, checkpoint: Path) -> Iterator[RunOptions]:
    """Options for a run that shows a progress bar, and resumes from `checkpoint`."""
    with progress_bar(name, steps) as callback:
        yield {"callback": callback, "checkpoint": checkpoint}


def training_into(folder: Path, steps: int) -> AbstractContextManager[RunOptions]:
    """`resumable`, for a model that will be saved in `folder`. The checkpoint lies beside it."""
    return resumable(folder.name, steps, folder.with_name(f"{folder.name}.progress.safetensors"))


class Job(NamedTuple):
    """`make(stem)` returns a result for JSON, and may keep files whose names start as `stem`."""

    name: str
    key: object  # its repr must change with anything that the result depends on
    make: Callable[[Path], Any]

    def stem(self, work: Path) -> Path:
        return work / hashlib.sha256(repr(self.key).encode()).hexdigest()[:16]


def run_jobs(jobs: Sequence[Job], work: Path) -> list[Any]:
    """Their results. A finished job is kept in `work`, and one in progress is locked.

    So an interrupted finding resumes, and several processes that reproduce it share the work.
    """
    work.mkdir(parents=True, exist_ok=True)
    stems = [job.stem(work) for job in jobs]
    for timeout in (0, -1):  # first the jobs that no other process has begun, then wait for those
        for job, stem in zip(jobs, stems, strict=True):
            with suppress(filelock.Timeout), filelock.FileLock(f"{stem}.lock", timeout=timeout):
                if not (result := stem.with_suffix(".json")).exists():
                    print(job.name, file=sys.stderr, flush=True)
                    write_atomically(result, json.dumps(job.make(stem)).encode())
    return [json.loads(stem.with_suffix(".json").read_bytes()) for stem in stems]
