"""Fine-tuning an encoder in one language, and testing it on every pair of languages."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import torch

from course_kit.data.tasks import LABELS, Item, Task, mixed_pairs
from course_kit.finetuning.pair_encoders import BartPairs, PretrainedPairs, load_pair_encoder
from course_kit.finetuning.predictor import Answer, Predictor
from course_kit.scale import current_scale
from course_kit.training import History, train
from course_kit.training.progress import progress_bar
from course_lib.devices import best_device
from course_lib.metrics import Grid, token_f1
from course_lib.models import Classifier, SpanExtractor
from course_lib.models.heads import mean_pool
from course_lib.models.rnn import last_real_state
from course_lib.objectives.tasks import task_loss
from course_lib.training import Settings, evaluate

ItemScores = dict[str, dict[str, list[float]]]  # as a `Grid`, but with each item's score


@dataclass(frozen=True)
class TaskRecipe:
    """How to fine-tune, and on how many training and test items."""

    settings: Settings
    max_tokens: int
    train: int  # items
    test: int
    languages: tuple[str, ...] | None = None  # all of them
    upper_half: bool = False  # train only that half of a pretrained encoder, as always for ours


_PRESETS = {
    "smoke": TaskRecipe(Settings(6, 1e-3, report_every=3, validate_every=3), 256, 60, 6),
    "binder": TaskRecipe(Settings(200, 2e-3, validate_every=100), 1024, 6000, 60),
    "laptop": TaskRecipe(Settings(300, 2e-3, validate_every=100), 1024, 9000, 120),
    "full": TaskRecipe(Settings(300, 2e-3, validate_every=100), 1024, 9000, 120),
    "gpu": TaskRecipe(Settings(1000, 2e-3), 2048, 30_000, 900),
}


def task_recipe(scale: str | None = None) -> TaskRecipe:
    """To fine-tune a shipped encoder on a built-in task."""
    return _PRESETS[current_scale(scale)]


def fine_tune(
    encoder: Path | str,
    task: Task,
    recipe: TaskRecipe,
    *,
    seed: int = 1,
    callback: Callable[[History], None] | None = None,
    checkpoint: Path | None = None,
) -> tuple[Predictor, History]:
    """Train on `task.train`. `encoder` is a shipped name, a folder, or a name on Hugging Face."""
    torch.manual_seed(seed)
    body = load_pair_encoder(encoder)
    if recipe.upper_half and isinstance(body, PretrainedPairs):
        body.freeze_lower_half()
    nli, pool = task.kind == "nli", last_real_state if isinstance(body, BartPairs) else mean_pool
    model = Classifier(body, body.dim, len(LABELS), pool) if nli else SpanExtractor(body, body.dim)
    predictor = Predictor(model.to(best_device()), body.layout)
    batches, valid = (
        predictor.batches(x, recipe.max_tokens, seed) for x in (task.train, task.valid)
    )
    history = train(
        model,
        batches,
        task_loss,
        recipe.settings,
        validate=lambda: evaluate(model, valid, task_loss),
        callback=callback,
        checkpoint=checkpoint,
    )
    return predictor, history


def score_answer(answer: Answer, item: Item) -> float:
    """Out of 100: for the right label, or the F1 of a span."""
    if isinstance(answer, int) or isinstance(item.answer, int):
        return 100.0 * (answer == item.answer)
    return 100.0 * token_f1(item.first[slice(*answer)], item.first[slice(*item.answer)])


def score_items(predictor: Predictor, items: Sequence[Item]) -> list[float]:
    """Each item's score out of 100: for the right label, or the F1 of its answer."""
    return list(map(score_answer, predictor.answers(items), items))


def score_language_pairs(predictor: Predictor, task: Task) -> ItemScores:
    """Each test item's score, for each language of its first text and each of its second."""
    item_scores: ItemScores = {language: {} for language in task.test}
    for a, b in product(task.test, repeat=2):
        item_scores[a][b] = score_items(predictor, mixed_pairs(task.test, a, b))
    return item_scores


def grid_of(item_scores: ItemScores) -> Grid:
    return {
        a: {b: round(statistics.fmean(x), 2) for b, x in item_scores[a].items()}
        for a in item_scores
    }


def transfer_grid(encoder: Path | str, task: Task, recipe: TaskRecipe, *, seed: int = 1) -> Grid:
    """Fine-tune on English, and score each language of the first part with each of the second."""
    with progress_bar(str(encoder), recipe.settings.steps) as callback:
        predictor, _ = fine_tune(encoder, task, recipe, seed=seed, callback=callback)
    return grid_of(score_language_pairs(predictor, task))
