"""Translating French captions through an English BART: fixed, tuned, and without it.

The fixed BART trains only what the paper's first stage trains. The tuned one goes on from there
with all its weights. The baseline is a Transformer of BART's size, from scratch. Each trains to
convergence.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from course_kit.bart.tasks import NEW_LAYERS, bart_translation_recipe, few_captions
from course_kit.findings import Finding
from course_kit.translation.translator import Translator, load_translator
from course_lib.models import BartTranslator, Transformer
from course_lib.models.bart import stage_one
from course_tools.experiments.conditions import Condition, Run, run_conditions
from course_tools.experiments.contrasts import Contrast, bleu, conclude, scores_of
from course_tools.experiments.convergence import Schedule
from course_tools.experiments.translators import batches_of, keep, tested, train_to_convergence

CLAIM = "A BART translates better if it is tuned than if it stays fixed (Lewis et al. 2020)."
BASELINE, FIXED, TUNED = "baseline", "fixed BART", "tuned BART"
CONTRASTS = [Contrast(f"{TUNED} − {FIXED}", [TUNED], [FIXED], matters=0.5)]
SCHEDULES = {
    name: [Schedule(rate, dropout, 768, 150, 600, 12_000) for dropout in (0.1, 0.25)]
    for name, rate in {BASELINE: 3e-3, FIXED: 3e-3, TUNED: 1.5e-3}.items()
}


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    corpus, recipe = few_captions(scale), bart_translation_recipe(scale)
    bart, (french, english) = load_translator("bart"), recipe.learn_subwords(corpus.train)

    def build(name: str, dropout: float, seed: int) -> Translator:
        torch.manual_seed(seed)
        if name == BASELINE:
            model = replace(recipe.model, dropout=dropout)
            return replace(recipe, model=model).build(french, english)
        assert isinstance(bart.model, Transformer)
        joined = BartTranslator.from_bart(bart.model, len(french), NEW_LAYERS, dropout)
        if name == TUNED:
            fixed = load_translator(work / runs[FIXED][seeds.index(seed)]["stem"])
            joined.load_state_dict(fixed.model.state_dict())
        for weight_name, weight in joined.named_parameters():
            weight.requires_grad_(name == TUNED or stage_one(weight_name))
        return Translator(joined, french, bart.target)

    def train(name: str, schedule: Schedule, seed: int, folder: Path) -> Run:
        translator = build(name, schedule.dropout, seed)
        batches = batches_of(translator, corpus.train, schedule, seed)
        found = train_to_convergence(translator, batches, [corpus.valid], schedule)
        if name == FIXED:
            keep(translator, folder)
        return found | tested(translator, {"": corpus.test})

    def condition(name: str, start: str = "") -> Condition:
        return Condition((corpus, recipe.model, name, start), partial(train, name), SCHEDULES[name])

    runs = run_conditions({x: condition(x) for x in (BASELINE, FIXED)}, scale, seeds, work)
    tuned = condition(TUNED, runs[FIXED][0]["schedule"])
    runs |= run_conditions({TUNED: tuned}, scale, seeds, work)
    return conclude(
        "bart_translation", CLAIM, CONTRASTS, scores_of(runs, bleu), runs, metric="BLEU",
        data=corpus.name, scale=scale, seeds=seeds, details={"pairs": len(corpus.train)},
    )  # fmt: skip
