"""How much text does a neural translator need to catch up with a statistical one?

A seed draws the nested corpora and starts the networks. The big language model has read the
English of all the training pairs, which at the largest size is little more than the plain one has.
"""

import statistics
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import torch

from course_kit.data.corpora import load_parallel
from course_kit.data.splitting import nested_subsets
from course_kit.data.text import Pair
from course_kit.findings import Finding, condition_name
from course_kit.scale import held_out_size
from course_kit.statistical import StatisticalTranslator
from course_kit.translation.presets import hunger_budgets, hunger_recipe
from course_kit.translation.scores import bleu_counts
from course_lib.metrics import crossing
from course_tools.experiments.conditions import Condition, Run, run_conditions, run_seeds
from course_tools.experiments.contrasts import Contrast, bleu, conclude, scores_of
from course_tools.experiments.convergence import Schedule
from course_tools.experiments.translators import (
    batches_of,
    learn_subwords,
    new_lstm,
    tested,
    train_to_convergence,
)

CLAIM = (
    "With little parallel text a neural translator is far behind a statistical one, and it gains "
    "more from more text (Koehn and Knowles 2017)."
)
WORDS = [2500, 10_000, 40_000, 160_000, 320_000]  # of English; the last is nearly all of Multi30k
NEURAL, STATISTICAL, BIG_LM = SYSTEMS = "neural", "statistical", "statistical + big LM"


def contrasts(smallest: int, largest: int) -> list[Contrast]:
    neural, counted = ([condition_name(x, n) for n in (smallest, largest)] for x in SYSTEMS[:2])
    return [
        Contrast("smallest corpus: statistical − neural", counted[:1], neural[:1], 1.0),
        Contrast(
            "the neural gain from more text − the statistical gain",
            [neural[1], counted[0]],
            [neural[0], counted[1]],
            1.0,
        ),
    ]


def schedules(words: int) -> list[Schedule]:
    """To choose from. A small corpus gets smaller batches and more dropout."""
    live = hunger_recipe(min(words, 40_000), "laptop").settings.steps
    if words < 100_000:
        return [Schedule(1e-2, dropout, 384, 150, live, 12_000) for dropout in (0.3, 0.5)]
    return [Schedule(1e-2, dropout, 1024, 250, live, 20_000) for dropout in (0.15, 0.3)]


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    corpus, size = load_parallel("multi30k", "de", "en"), held_out_size(scale)
    budgets = WORDS if scale in ("full", "gpu") else hunger_budgets(scale)
    valid, test = corpus.valid[: size // 4], corpus.test[:size]

    def subset(words: int, seed: int) -> list[Pair]:
        return nested_subsets(corpus.train, [words], torch.Generator().manual_seed(seed))[0]

    @cache
    def big() -> StatisticalTranslator:
        english = [sentence for _, sentence in corpus.train]
        return StatisticalTranslator.learn(corpus.train[:1]).with_language_model(english)

    def neural(words: int, schedule: Schedule, seed: int, _: Path) -> Run:
        pairs, vocab = subset(words, seed), hunger_recipe(words, scale).model.source_vocab
        translator = new_lstm(*learn_subwords(pairs, vocab), schedule, seed)
        batches = batches_of(translator, pairs, schedule, seed)
        found = train_to_convergence(translator, batches, [valid], schedule)
        return found | tested(translator, {"": test})

    def statistical(words: int, seed: int) -> Run:
        plain = StatisticalTranslator.learn(subset(words, seed))
        systems = {STATISTICAL: plain, BIG_LM: replace(big(), options=plain.options)}
        sources, references = zip(*test, strict=True)
        counts = {x: bleu_counts(y.translate(sources), references) for x, y in systems.items()}
        return {"items": {name: rows.tolist() for name, rows in counts.items()}}

    networks = {
        condition_name(NEURAL, n): Condition((corpus, size, n), partial(neural, n), schedules(n))
        for n in budgets
    }
    runs = run_conditions(networks, scale, seeds, work)
    counting = {str(n): partial(statistical, n) for n in budgets}
    found = scores_of(runs | run_seeds(counting, (corpus, size), seeds, work), bleu)
    scores = {
        condition_name(x, n): found[
            condition_name(x, n) if x == NEURAL else condition_name(str(n), x)
        ]
        for n in budgets
        for x in SYSTEMS
    }
    curve, *others = (
        [statistics.fmean(scores[condition_name(x, n)].by_seed()) for n in budgets] for x in SYSTEMS
    )
    details = {
        "x": "English words of parallel text",
        "neural catches up at": {
            x: crossing(budgets, curve, other) for x, other in zip(SYSTEMS[1:], others, strict=True)
        },
    }
    return conclude(
        "data_hunger", CLAIM, contrasts(budgets[0], budgets[-1]), scores, runs,
        metric="BLEU", data=corpus.name, scale=scale, seeds=seeds, details=details,
    )  # fmt: skip
