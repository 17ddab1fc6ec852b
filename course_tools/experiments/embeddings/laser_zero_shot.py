"""Do two languages that were never paired find each other?

German and Czech are each translated into English and French, never into each other. They even get
different halves of the captions, so no German training sentence means the same as a Czech one.
The control reads the same sentences, but learns to copy each: it is multilingual, with no parallel
data.
"""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from course_kit.data.corpora import load_multiway
from course_kit.embeddings.laser import laser_recipe, train_laser, translation_tasks
from course_kit.findings import Finding, condition_name
from course_kit.scale import held_out_size
from course_kit.training.progress import progress_bar
from course_tools.experiments.conditions import Run, run_seeds
from course_tools.experiments.contrasts import Contrast, conclude, mean, scores_of

CLAIM = (
    "Languages that are only ever translated into others share one space with each other too "
    "(Artetxe and Schwenk 2019)."
)
UNPAIRED = "German–Czech (never paired)"
CONTRASTS = [
    Contrast(
        "German–Czech error: copying − translating",
        [condition_name("copying", UNPAIRED)],
        [condition_name("translating", UNPAIRED)],
        matters=5.0,
    )
]


def search_errors(a: Tensor, b: Tensor) -> list[list[int]]:
    """A row for each pair: 100 for each of its two searches that finds another sentence, and 2."""
    cosines, own = F.normalize(a) @ F.normalize(b).T, torch.arange(len(a), device=a.device)
    wrong = torch.stack([cosines.argmax(dim=side) != own for side in (0, 1)]).sum(dim=0)
    return [[100 * count, 2] for count in wrong.tolist()]


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    data, recipe = load_multiway(), laser_recipe(scale)
    english, _, german, czech = data.languages
    searches = {
        "German–English": (german, english),
        "Czech–English": (czech, english),
        UNPAIRED: (german, czech),
    }
    rows = [
        {x: sentence for x, sentence in row.items() if x != (german, czech)[number % 2]}
        for number, row in enumerate(data.train)
    ]
    translating = translation_tasks(rows)
    tasks = {"translating": translating, "copying": [(0, a, a) for _, a, _ in translating]}
    test = data.test[: held_out_size(scale)]

    def train(condition: str, seed: int) -> Run:
        steps = recipe.settings.steps
        with progress_bar(condition, steps) as callback:
            embed, _ = train_laser(recipe, tasks[condition], seed=seed, callback=callback)
        items = {
            search: search_errors(*(embed([row[x] for row in test]) for x in languages))
            for search, languages in searches.items()
        }
        return {"updates": steps, "best_update": steps, "items": items}

    conditions = {x: partial(train, x) for x in tasks}
    runs = run_seeds(conditions, (data.name, recipe, len(test)), seeds, work)
    return conclude(
        "laser_zero_shot", CLAIM, CONTRASTS, scores_of(runs, mean), runs,
        metric="similarity-search error (%), the mean of both directions",
        data=data.name, scale=scale, seeds=seeds,
        details={"languages": data.languages, "candidates": len(test)},
    )  # fmt: skip
