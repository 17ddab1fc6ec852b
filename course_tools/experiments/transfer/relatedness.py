"""Does a related parent help more, and does a parent help without any shared words?

The shipped parents had the same number of pairs and updates, but the French one translates better,
which might explain its advantage. So Spanish also gets a French parent that was stopped early, at
the German one's validation BLEU.
"""

from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from course_kit.data.corpora import Corpus
from course_kit.findings import Finding, condition_name, data_of
from course_kit.scale import held_out_size
from course_kit.transfer.children import child_corpus, child_recipe, cipher_source, unseen_french
from course_kit.translation.recipe import validation_score
from course_kit.translation.translator import Translator, encode_pairs, load_translator
from course_lib.data.batching import Batches
from course_lib.objectives.translation import translation_loss
from course_lib.training import training_loop
from course_tools.experiments.contrasts import Contrast, bleu, conclude, scores_of
from course_tools.experiments.runs import Job, run_jobs
from course_tools.experiments.transfer.children import (
    FRENCH_PARENT,
    GERMAN_PARENT,
    MATTERS,
    Condition,
    converged_runs,
)
from course_tools.experiments.transfer.train_parents import RECIPE, parent_corpus
from course_tools.experiments.translators import keep

CLAIM = (
    "A parent with a related source language helps more, and a parent helps even if it shares only "
    "its grammar with the child (Zoph et al. 2016)."
)
SCRATCH, GERMAN, FRENCH = "from scratch", "German parent", "French parent"
WEAKER = "weaker French parent"
CONTRASTS = [
    Contrast(f"{child}: {a} − {b}", [condition_name(a, child)], [condition_name(b, child)], MATTERS)
    for child, a, b in [
        ("Spanish", GERMAN, SCRATCH),
        ("Spanish", FRENCH, GERMAN),
        ("Spanish", WEAKER, GERMAN),
        ("French′", FRENCH, SCRATCH),
    ]
]
VALIDATE_EVERY = 100  # updates of the weaker parent


def train_weaker_parent(french: Corpus, scale: str, folder: Path) -> dict[str, Any]:
    """The shipped French parent's recipe, stopped once it reaches the German parent's score."""

    def validate(parent: Translator, corpus: Corpus) -> float:
        parent.model.eval()
        return validation_score(parent, corpus.valid[: held_out_size(scale)], metric=None)

    goal = validate(load_translator(GERMAN_PARENT), parent_corpus("de"))
    shipped = load_translator(FRENCH_PARENT)
    torch.manual_seed(1)
    parent = RECIPE.build(shipped.source, shipped.target)
    batches = Batches(encode_pairs(french.train, parent.source, parent.target), RECIPE.max_tokens)
    loss = partial(translation_loss, smoothing=RECIPE.smoothing)
    settings = replace(RECIPE.settings, steps=2) if scale == "smoke" else RECIPE.settings
    updates, done, reached = training_loop(parent.model, batches, loss, settings), 0, -1.0
    while reached < goal and (count := len(list(islice(updates, VALIDATE_EVERY)))):
        done, reached = done + count, validate(parent, french)
    keep(parent, folder)
    return {"updates": done, "validation BLEU": reached, "the German parent's": goal}


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    large = parent_corpus("fr")
    job = Job(WEAKER, (large, RECIPE, scale), partial(train_weaker_parent, large, scale))
    [weaker] = run_jobs([job], work)
    spanish, french = child_corpus("es", scale), cipher_source(unseen_french(scale), 1)
    child, ciphered = (Condition(corpus, child_recipe(scale)) for corpus in (spanish, french))
    children = {
        condition_name(SCRATCH, "Spanish"): child.from_scratch(),
        condition_name(GERMAN, "Spanish"): replace(child, parent=GERMAN_PARENT),
        condition_name(WEAKER, "Spanish"): replace(child, parent=str(job.stem(work))),
        condition_name(FRENCH, "Spanish"): child,
        condition_name(SCRATCH, "French′"): ciphered.from_scratch(),
        condition_name(FRENCH, "French′"): ciphered,
    }
    runs = converged_runs(children, scale, seeds, work)
    return conclude(
        "relatedness", CLAIM, CONTRASTS, scores_of(runs, bleu), runs,
        metric="BLEU", data=data_of([spanish, french]), scale=scale, seeds=seeds,
        details={"pairs": len(french.train), WEAKER: weaker},
    )  # fmt: skip
