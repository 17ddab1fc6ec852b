"""From each test item's result to paired differences, their intervals, and a verdict."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import bootstrap

from course_kit.findings import Finding, condition_name, verdict_of
from course_kit.translation.scores import bleu_of_counts
from course_tools.experiments.conditions import Run

RULE = "The 95% interval of every contrast is above zero."
RESAMPLES = 2000
Metric = Callable[[NDArray], float]  # the sum of some test items' rows -> their score


def bleu(total: NDArray) -> float:
    """For the rows of `bleu_counts`."""
    return bleu_of_counts(torch.from_numpy(total).long())


def mean(total: NDArray) -> float:
    """For rows [a score, 1]."""
    return float(total[0] / total[1])


def perplexity(total: NDArray) -> float:
    """For rows [the sum of some tokens' losses, their number]."""
    return math.exp(mean(total))


class Scores(NamedTuple):
    """One condition's results on one test set."""

    rows: NDArray  # [seeds, test items, numbers]
    metric: Metric

    def by_seed(self) -> list[float]:
        return [round(self.metric(rows.sum(axis=0)), 2) for rows in self.rows]


def item_scores(values: Sequence[float]) -> Scores:
    """Of a system that has no seed, and whose score is the mean over the test items."""
    return Scores(np.array([[[value, 1] for value in values]], dtype=float), mean)


@dataclass(frozen=True)
class Contrast:
    """The scores of `plus` less those of `minus`. The paper's claim says that it is above zero."""

    name: str
    plus: Sequence[str]
    minus: Sequence[str]
    matters: float  # the smallest difference that would matter


def scores_of(runs: Mapping[str, Sequence[Run]], metric: Metric) -> dict[str, Scores]:
    """For each condition and test set, named `CONDITION @ TEST` unless the test's name is empty."""
    return {
        condition_name(name, test) if test else name: Scores(
            np.array([run["items"][test] for run in seeds], dtype=float), metric
        )
        for name, seeds in runs.items()
        for test in seeds[0]["items"]
    }


def measure(contrast: Contrast, scores: Mapping[str, Scores]) -> dict[str, Any]:
    """The difference, with a percentile interval from resampling the seeds and the test items.

    All conditions get the same resampled seeds, and those with one test set the same items.
    """
    terms = [(1, scores[x]) for x in contrast.plus] + [(-1, scores[x]) for x in contrast.minus]
    sizes = sorted({term.rows.shape[1] for _, term in terms})

    def difference(seeds: NDArray, *items: NDArray) -> float:
        times = {
            n: np.bincount(x.astype(int), minlength=n) for n, x in zip(sizes, items, strict=True)
        }
        total = 0.0
        for sign, (rows, metric) in terms:
            by_seed = np.array([metric(x) for x in times[rows.shape[1]] @ rows])
            total += sign * by_seed[seeds.astype(int)].mean()
        return total

    seeds = len(terms[0][1].rows)
    # SciPy needs two observations, so a single seed is listed twice.
    everything = (np.arange(max(2, seeds)) % seeds, *map(np.arange, sizes))
    result = bootstrap(
        everything, difference, n_resamples=RESAMPLES, vectorized=False, method="percentile", rng=0
    )
    numbers = (difference(*everything), *result.confidence_interval)
    ends = {
        key: round(float(x), 3) for key, x in zip(("mean", "low", "high"), numbers, strict=True)
    }
    return {"name": contrast.name, **ends, "matters": contrast.matters}


def judge(contrasts: Sequence[Contrast], scores: Mapping[str, Scores]) -> dict[str, Any]:
    """The fields of a `Finding` that give its verdict."""
    measured = [measure(contrast, scores) for contrast in contrasts]
    verdict = verdict_of(measured)
    return {"rule": RULE, "holds": verdict == "holds", "verdict": verdict, "contrasts": measured}


def conclude(
    finding: str,
    claim: str,
    contrasts: Sequence[Contrast],
    scores: Mapping[str, Scores],
    runs: Mapping[str, Sequence[Run]],
    *,
    metric: str,
    data: str,
    scale: str,
    seeds: list[int],
    details: dict[str, Any],
    other_scores: Mapping[str, Scores] | None = None,
) -> Finding:
    """`scores` are the finding's conditions. `other_scores` go into its details."""
    if other_scores:
        details = details | {"other scores": {x: y.by_seed() for x, y in other_scores.items()}}
    kept = ("seed", "schedule", "updates", "best_update", "converged")
    lengths = {
        name: [{key: run[key] for key in kept if key in run} for run in seeds]
        for name, seeds in runs.items()
    }
    return Finding(
        finding, claim, metric=metric, data=data, scale=scale, seeds=seeds,
        arms={name: x.by_seed() for name, x in scores.items()}, details=details, runs=lengths,
        **judge(contrasts, {**scores, **(other_scores or {})}),
    )  # fmt: skip
