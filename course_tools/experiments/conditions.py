"""Running a finding's conditions: each is tuned on validation data, then run with every seed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from course_tools.experiments.convergence import Schedule
from course_tools.experiments.runs import Job, run_jobs

# `updates`, `best_update`, the `valid` score, and `items`: test set -> a row of numbers for each
# test item. `run_conditions` adds `seed`, `schedule` and `stem`.
Run = dict[str, Any]


@dataclass(frozen=True)
class Condition:
    """`train(schedule, seed, folder)` makes one run, and may save a model as `folder`."""

    key: object  # its repr must change with anything else that a run depends on
    train: Callable[[Schedule, int, Path], Run]
    schedules: Sequence[Schedule]  # to choose from


def run_conditions(
    conditions: Mapping[str, Condition], scale: str, seeds: Sequence[int], work: Path
) -> dict[str, list[Run]]:
    """A run for each condition and seed. The first seed's validation score chooses the schedule."""
    tries = 1 if scale == "smoke" else None
    candidates = {
        name: [schedule.at(scale) for schedule in condition.schedules[:tries]]
        for name, condition in conditions.items()
    }
    trials = [(name, x, seeds[0]) for name, schedules in candidates.items() for x in schedules]
    untuned = [(name, x[0], s) for name, x in candidates.items() if len(x) == 1 for s in seeds]
    tried = _run_all(trials + untuned, conditions, work)
    chosen = {
        name: max(schedules, key=lambda schedule: tried[name, schedule, seeds[0]]["valid"])
        for name, schedules in candidates.items()
    }
    runs = _run_all([(name, chosen[name], s) for s in seeds for name in chosen], conditions, work)
    return {name: [runs[name, chosen[name], seed] for seed in seeds] for name in chosen}


def run_seeds(
    conditions: Mapping[str, Callable[[int], Run]], key: object, seeds: Sequence[int], work: Path
) -> dict[str, list[Run]]:
    """A run for each condition and seed, where all have one fixed budget and nothing is tuned."""
    jobs = [
        Job(f"{name}, seed {seed}", (key, name, seed), partial(_with_seed, train, seed))
        for seed in seeds
        for name, train in conditions.items()
    ]
    runs = run_jobs(jobs, work)
    return {name: runs[i :: len(conditions)] for i, name in enumerate(conditions)}


def _with_seed(train: Callable[[int], Run], seed: int, _: Path) -> Run:
    return train(seed) | {"seed": seed}


def _run_all(
    jobs: list[tuple[str, Schedule, int]], conditions: Mapping[str, Condition], work: Path
) -> dict[tuple[str, Schedule, int], Run]:
    def make(name: str, schedule: Schedule, seed: int, stem: Path) -> Run:
        run = conditions[name].train(schedule, seed, stem)
        return run | {"seed": seed, "schedule": str(schedule), "stem": stem.name, "condition": name}

    listed = [
        Job(
            f"{name}, seed {seed}: {x}",
            (conditions[name].key, x, seed),
            partial(make, name, x, seed),
        )
        for name, x, seed in jobs
    ]
    return dict(zip(jobs, run_jobs(listed, work), strict=True))
