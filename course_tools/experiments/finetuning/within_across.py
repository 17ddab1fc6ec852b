"""Do encoders lose when an input mixes two languages, and does parallel text narrow that gap?

At the `full` and `gpu` scales, with real data, the shipped adapters are tested on XNLI and XQuAD.
Each was trained with one seed. Otherwise the course's small encoders are fine-tuned on the
built-in tasks.
"""

import statistics
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from course_kit.data.benchmarks import load_benchmark
from course_kit.data.origin import real_or_builtin
from course_kit.data.tasks import REAL, Task, load_task
from course_kit.findings import Finding, condition_name
from course_kit.finetuning.adapters import ENCODERS, adapter_path, load_adapted_model
from course_kit.finetuning.predictions import PredictionGrid, predictions_as_text
from course_kit.finetuning.predictor import Predictor
from course_kit.finetuning.recipe import fine_tune, task_recipe
from course_tools.experiments.contrasts import (
    Contrast,
    Scores,
    conclude,
    item_scores,
    mean,
    measure,
)
from course_tools.experiments.finetuning import baselines
from course_tools.experiments.finetuning.grids import predict_grid

CLAIM = (
    "Encoders do worse when an input mixes two languages, and crosslingual objectives narrow that "
    "gap (Rajaee and Monz 2024)."
)
METRIC = "NLI accuracy or QA F1 (%)"
MATTERS = 2.0  # points
SMALL_ENCODERS = {"MLM": "xlm-mlm", "MLM+TLM+XLCo": "xlm-xlco"}
Grids = Mapping[str, Mapping[str, Sequence[PredictionGrid]]]  # task -> model -> one for each seed


def contrasts(tasks: Mapping[str, Collection[str]]) -> list[Contrast]:
    """The last of a task's models is the one that was pretrained with parallel text."""
    found = []
    for task, models in tasks.items():
        kind, (*others, crosslingual) = REAL[task].upper(), models
        within, across = (
            {model: condition_name(model, f"{kind} {score}") for model in models}
            for score in ("within", "across")
        )
        found += [Contrast(f"{kind}: {x}'s gap", [within[x]], [across[x]], MATTERS) for x in models]
        found += [
            Contrast(
                f"{kind}: {x}'s gap − {crosslingual}'s gap",
                [within[x], across[crosslingual]],
                [across[x], within[crosslingual]],
                MATTERS,
            )
            for x in others
        ]
    return found


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    tasks: dict[str, Task] = {}
    if scale in ("full", "gpu"):
        _, tasks = real_or_builtin("xnli", lambda: {x: load_benchmark(x) for x in REAL}, dict)
    if not tasks:
        return _finding(_small_grids(scale, seeds, work), "builtin", scale, seeds, {})
    grids = {
        name: {encoder: [adapter_grid(encoder, task, work)] for encoder in ENCODERS}
        for name, task in tasks.items()
    }
    details = {"baselines": _baselines(tasks["xnli"], work)}
    return _finding(grids, ", ".join(tasks), scale, [1], details)


def adapter_grid(encoder: str, task: Task, work: Path) -> PredictionGrid:
    path = adapter_path(encoder, task.name)
    load = partial(load_adapted_model, path)
    return predict_grid(f"{encoder} on {task.label}", baselines.digest(path), load, task.test, work)


def _small_grids(scale: str, seeds: list[int], work: Path) -> Grids:
    recipe = task_recipe(scale)

    def grid(encoder: str, task: Task, seed: int) -> PredictionGrid:
        def train() -> Predictor:
            return fine_tune(encoder, task, recipe, seed=seed)[0]

        name = f"{encoder}, {task.kind.upper()}, seed {seed}"
        return predict_grid(name, (name, recipe), train, task.test, work)

    tasks = {x: load_task(f"builtin-{kind}", recipe.train, recipe.test) for x, kind in REAL.items()}
    return {
        name: {x: [grid(y, task, seed) for seed in seeds] for x, y in SMALL_ENCODERS.items()}
        for name, task in tasks.items()
    }


def within_and_across(grids: Sequence[PredictionGrid]) -> dict[str, Scores]:
    """Each item's mean score over the diagonal, and over the other cells, for each seed."""
    scores = np.array([[[[x.score for x in g[a][b]] for b in g] for a in g] for g in grids])
    diagonal = np.eye(scores.shape[1], dtype=bool)
    means = {
        "within": scores[:, diagonal].mean(axis=1),
        "across": scores[:, ~diagonal].mean(axis=1),
    }
    return {name: Scores(np.dstack([x, np.ones_like(x)]), mean) for name, x in means.items()}


def _finding(
    grids: Grids, data: str, scale: str, seeds: list[int], details: dict[str, Any]
) -> Finding:
    """`details` has the first seed's grids and predictions."""
    scores = {
        condition_name(model, f"{REAL[name].upper()} {score}"): values
        for name in grids
        for model, of_seeds in grids[name].items()
        for score, values in within_and_across(of_seeds).items()
    }
    details = details | {"grids": {x: {} for x in grids}, "predictions": {x: {} for x in grids}}
    for name in grids:
        for model, [grid, *_] in grids[name].items():
            table = [list(row.values()) for row in _cell_means(grid).values()]
            details["grids"][name][model] = {"languages": list(grid), "scores": table}
            details["predictions"][name][model] = {
                a: {b: predictions_as_text(cell) for b, cell in row.items()}
                for a, row in grid.items()
            }
    return conclude(
        "within_across", CLAIM, contrasts(grids), scores, {},
        metric=METRIC, data=data, scale=scale, seeds=seeds, details=details,
    )  # fmt: skip


def _cell_means(grid: PredictionGrid) -> dict[str, dict[str, float]]:
    return {
        a: {b: round(statistics.fmean(x.score for x in cell), 2) for b, cell in row.items()}
        for a, row in grid.items()
    }


def _interval(scores: Mapping[str, Scores], plus: str, *minus: str) -> list[float]:
    """The mean, and the ends of its 95% interval."""
    measured = measure(Contrast("", [plus], minus, MATTERS), scores)
    return [round(measured[key], 1) for key in ("mean", "low", "high")]


def _baselines(task: Task, work: Path) -> dict[str, Any]:
    control, translated = (
        baselines.hypothesis_only(task, work),
        baselines.translate_test(task, work),
    )
    german = {
        "zero-shot": baselines.zero_shot(task, work),
        "translate-train": baselines.translate_train(task, work),
        **{f"translate-test, {name}": x["scores"] for name, x in translated.items()},
        "hypothesis only": control["de"],
    }
    scores = {name: item_scores(values) for name, values in german.items()}
    return {
        "encoder": baselines.ENCODER,
        "test items": len(task.test["de"]),
        "German": {name: round(statistics.fmean(x), 1) for name, x in german.items()},
        "minus zero-shot": {x: _interval(scores, x, "zero-shot") for x in list(german)[1:]},
        "BLEU": {name: x["BLEU"] for name, x in translated.items()},
        "hypothesis only": {name: round(statistics.fmean(x), 1) for name, x in control.items()},
    }
