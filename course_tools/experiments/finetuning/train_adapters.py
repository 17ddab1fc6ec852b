"""Fine-tunes mBERT, XLM-R and LaBSE in English, for NLI and for QA: the shipped adapters.

python -m course_tools.experiments.finetuning.train_adapters FOLDER [xnli|xquad] [ENCODER]
"""

import statistics
import sys
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import safetensors.torch
import torch

from course_kit.data.benchmarks import load_benchmark
from course_kit.data.tasks import Item, Task, crop_contexts
from course_kit.finetuning.adapters import (
    ENCODERS,
    AdapterConfig,
    adapter_path,
    new_adapted_model,
    read_adapter_header,
    save_adapted_model,
)
from course_kit.finetuning.recipe import score_items
from course_kit.training import train
from course_lib.objectives.tasks import task_loss
from course_lib.training import Settings
from course_tools.experiments.runs import resumable


@dataclass(frozen=True)
class AdapterRecipe:
    """All encoders have the same training items."""

    items: int
    # NLI leaves out pairs with more characters. QA crops each passage to about as many, beside its
    # answer. Both let a CPU see more items in the same time.
    characters: int
    max_tokens: int
    learning_rates: tuple[float, ...]  # one for each pass, which has its own warm-up and decay


RECIPES = {
    "xnli": AdapterRecipe(15_000, characters=250, max_tokens=640, learning_rates=(6e-4,)),
    "xquad": AdapterRecipe(4800, characters=290, max_tokens=800, learning_rates=(6e-4,)),
}
WHOLE_PASSAGES = 8  # one in so many is not cropped, so that the model also sees long inputs


def recipe_for(task: str, encoder: str) -> AdapterRecipe:
    """XLM-R's NLI model can collapse to one output if it starts at the usual learning rate."""
    if (task, encoder) == ("xnli", "XLM-R"):
        return replace(RECIPES[task], learning_rates=(3e-4, 6e-4))
    return RECIPES[task]


def training_items(task: Task, recipe: AdapterRecipe) -> list[Item]:
    if task.kind == "qa":
        whole = recipe.items // WHOLE_PASSAGES
        return task.train[:whole] + crop_contexts(
            task.train[whole : recipe.items], recipe.characters
        )
    short = [x for x in task.train if len(x.first) + len(x.second) <= recipe.characters]
    return short[: recipe.items]


def train_adapter(
    path: Path, config: AdapterConfig, task: Task, recipe: AdapterRecipe, seed: int = 1
) -> None:
    """On all of `task.train`, unless `path` exists. An interrupted run resumes."""
    if path.exists():
        return
    *earlier, learning_rate = recipe.learning_rates
    start = path.with_suffix(f".pass{len(earlier)}")
    if earlier:
        train_adapter(start, config, task, replace(recipe, learning_rates=tuple(earlier)), seed)
    torch.manual_seed(seed)
    predictor, updates = new_adapted_model(config), 0
    if earlier:
        predictor.model.load_state_dict(safetensors.torch.load(start.read_bytes()))
        updates = read_adapter_header(start)["training"]["updates"]
    batches = predictor.batches(task.train, recipe.max_tokens, seed + len(earlier))
    settings = Settings(len(batches.plan(0)), learning_rate, validate_every=25)
    updates += settings.steps
    checkpoint = path.with_suffix(".progress")
    with resumable(path.stem, settings.steps, checkpoint) as options:
        train(predictor.model, batches, task_loss, settings, **options)
    valid = round(statistics.fmean(score_items(predictor, task.valid)), 1)
    training = {"items": len(task.train), "updates": updates, "seed": seed, "valid": valid}
    save_adapted_model(path, predictor, config, training)
    checkpoint.unlink()
    start.unlink(missing_ok=True)
    print(f"{path}: {valid} on {len(task.valid)} validation items", file=sys.stderr)


def main(folder: str, only_task: str = "", only_encoder: str = "") -> None:
    names, encoders = (
        [only_task] if only_task else RECIPES,
        [only_encoder] if only_encoder else ENCODERS,
    )
    for name, encoder in product(names, encoders):
        task, recipe = load_benchmark(name), recipe_for(name, encoder)
        path, config = (
            adapter_path(encoder, name, Path(folder)),
            AdapterConfig(ENCODERS[encoder], task.kind),
        )
        train_adapter(path, config, replace(task, train=training_items(task, recipe)), recipe)


if __name__ == "__main__":
    main(*sys.argv[1:])
