"""Transfer with one shared vocabulary, from a large corpus to a small one and the other way.

A model is trained to convergence on each corpus alone. It then goes on with the other corpus, with
nothing remapped or frozen, and converges again.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from course_kit.data.corpora import load_parallel
from course_kit.findings import Finding, condition_name, data_of
from course_kit.transfer.children import child_corpus, child_recipe, new_child
from course_kit.translation.translator import load_translator
from course_lib.data.subwords import Subwords
from course_lib.transfer import shared_text
from course_tools.experiments.conditions import Condition, Run, run_conditions
from course_tools.experiments.contrasts import Contrast, bleu, conclude, scores_of
from course_tools.experiments.convergence import Schedule
from course_tools.experiments.transfer.children import MATTERS, SCHEDULES
from course_tools.experiments.translators import (
    batches_of,
    keep,
    new_lstm,
    tested,
    train_to_convergence,
)

CLAIM = (
    "With a shared vocabulary, transfer pays from the larger corpus to the smaller, and hardly or "
    "not at all the other way (Kocmi and Bojar 2018)."
)
SMALL, LARGE = "Spanish (small)", "French (large)"
OTHER = {SMALL: LARGE, LARGE: SMALL}
SCRATCH, CHILD = (
    {x: condition_name(way, x) for x in OTHER} for way in ("from scratch", "with a parent")
)
CONTRASTS = [
    Contrast("the small corpus's gain", [CHILD[SMALL]], [SCRATCH[SMALL]], MATTERS),
    Contrast(
        "the small corpus's gain − the large one's",
        [CHILD[SMALL], SCRATCH[LARGE]],
        [SCRATCH[SMALL], CHILD[LARGE]],
        MATTERS,
    ),
]
LARGER = 10  # the large corpus's pairs, over the small one's
TO_CHOOSE_FROM = {
    SMALL: [replace(x, max_updates=12_000) for x in SCHEDULES],
    LARGE: [Schedule(1e-2, dropout, 1024, 250, 1200, 20_000) for dropout in (0.15, 0.3)],
}


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    small = child_corpus("es", scale)
    large = load_parallel("tatoeba", "fr", "en", train=LARGER * len(small.train))
    large = replace(
        large, valid=large.valid[: len(small.valid)], test=large.test[: len(small.test)]
    )
    corpora = {SMALL: small, LARGE: large}
    text = shared_text(large.train, small.train, torch.Generator().manual_seed(0))
    size = 2 * child_recipe(scale).model.source_vocab
    subwords = Subwords.learn([sentence for pair in text for sentence in pair], size)

    def train(name: str, parents: list[Run], schedule: Schedule, seed: int, folder: Path) -> Run:
        """With no `parents`, from scratch. Otherwise each seed starts from that seed's parent."""
        if parents:
            parent = load_translator(work / parents[seeds.index(seed)]["stem"])
            translator = new_child(parent, dropout=schedule.dropout)
        else:
            translator = new_lstm(subwords, subwords, schedule, seed)
        batches = batches_of(translator, corpora[name].train, schedule, seed)
        found = train_to_convergence(translator, batches, [corpora[name].valid], schedule)
        if not parents:
            keep(translator, folder)
        return found | tested(translator, {"": corpora[name].test})

    def condition(name: str, parents: list[Run]) -> Condition:
        key = corpora, size, name, [x["schedule"] for x in parents[:1]]
        return Condition(key, partial(train, name, parents), TO_CHOOSE_FROM[name])

    runs = run_conditions({SCRATCH[x]: condition(x, []) for x in corpora}, scale, seeds, work)
    children = {CHILD[x]: condition(x, runs[SCRATCH[OTHER[x]]]) for x in corpora}
    runs |= run_conditions(children, scale, seeds, work)
    details = {"pairs": {name: len(corpus.train) for name, corpus in corpora.items()}}
    return conclude(
        "direction", CLAIM, CONTRASTS, scores_of(runs, bleu), runs,
        metric="BLEU", data=data_of([small, large]), scale=scale, seeds=seeds, details=details,
    )  # fmt: skip
