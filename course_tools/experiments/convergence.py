"""Training until the validation score stops improving, and choosing a schedule to do it with."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from course_lib.data.batching import Batches
from course_lib.devices import device_of
from course_lib.snapshots import WeightSnapshots
from course_lib.training import Loss, Settings, training_loop

PATIENCE = 4  # validations without a new best score
COOL_DOWN = 0.2  # its length, as a share of the updates up to the best score


@dataclass(frozen=True)
class Schedule:
    """A finding's own budget for one run. It does not depend on the lessons' presets."""

    learning_rate: float
    dropout: float
    max_tokens: int
    validate_every: int  # updates; the warm-up is twice as long
    min_updates: int  # at least those of the lesson's live run
    max_updates: int

    def at(self, scale: str) -> "Schedule":
        """`full` and `gpu` have the whole budget. A smaller scale may stop before convergence."""
        if scale == "smoke":
            return replace(self, max_tokens=256, validate_every=2, min_updates=2, max_updates=2)
        share = {"binder": 8, "laptop": 4}.get(scale, 1)
        return replace(self, max_updates=self.max_updates // share)

    def __str__(self) -> str:
        return f"learning rate {self.learning_rate:g}, dropout {self.dropout:g}"


def converge(
    model: nn.Module,
    batches: Batches,
    loss: Loss,
    schedule: Schedule,
    validate: Callable[[], float],
) -> dict[str, Any]:
    """Leave `model` with the weights for which `validate()` was highest, and say how it went.

    The learning rate decays with the inverse square root, so no length is fixed in advance. Once
    the score has stopped improving, training goes on from the best weights for a short cool-down,
    in which the learning rate falls to zero.
    """
    every, stream = schedule.validate_every, batches.stream()
    best, scores = WeightSnapshots(model, 1, device_of(model)), dict[int, float]()
    bar = tqdm(desc=str(schedule), unit="update", leave=False)

    def best_update() -> int:
        return max(scores, key=lambda update: (scores[update], update))

    def train(settings: Settings, stop: Callable[[], bool]) -> None:
        updates = training_loop(model, stream, loss, settings)
        while count := len(list(islice(updates, every))):
            model.eval()
            score = validate()
            scores[max(scores, default=0) + count] = -math.inf if math.isnan(score) else score
            best.update(score)
            bar.set_postfix(validation=score, refresh=False)
            bar.update(count)
            if stop():
                break
        best.restore()

    def stopped_improving() -> bool:
        waited = max(scores) - best_update() >= PATIENCE * every
        return waited and max(scores) >= schedule.min_updates

    torch.manual_seed(batches.seed)
    warmup = min(1.0, 2 * every / schedule.max_updates)
    settings = Settings(
        schedule.max_updates, schedule.learning_rate, warmup, cpu_half=True, decay="root"
    )
    with bar:
        train(settings, stopped_improving)
        converged = stopped_improving()
        length = every * max(2, round(COOL_DOWN * best_update() / every))
        learning_rate = settings.learning_rate_at(best_update())
        train(Settings(length, learning_rate, cpu_half=True), lambda: False)
    model.eval()
    return {
        "updates": max(scores),
        "best_update": best_update(),
        "converged": converged,
        "valid": round(scores[best_update()], 3),
    }
