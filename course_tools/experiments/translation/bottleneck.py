"""Does attention help most on long inputs?

Captions are short, so long inputs are made by joining them, in training and in testing. Every
length is tested on the same captions: only how many come at once differs. Single captions are also
scored in two groups, the shortest third and the longest.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from course_kit.data.corpora import load_parallel
from course_kit.data.text import Pair
from course_kit.findings import Finding, condition_name
from course_kit.scale import held_out_size
from course_kit.translation.recipe import Recipe
from course_lib.models import RNNConfig, TransformerConfig
from course_lib.training import Settings
from course_tools.experiments.conditions import Condition, Run, run_conditions
from course_tools.experiments.contrasts import Contrast, Scores, bleu, conclude, scores_of
from course_tools.experiments.convergence import Schedule
from course_tools.experiments.translators import (
    batches_of,
    learn_subwords,
    tested,
    train_to_convergence,
)

CLAIM = "Attention helps most on long sentences (Bahdanau, Cho and Bengio 2015)."
LENGTHS = (1, 2, 3, 4)  # captions in one input
BLOCK = 12  # captions that are resampled together: a multiple of every length
PLAIN, ATTENTION, TRANSFORMER = "LSTM", "LSTM + attention", "Transformer"
CONTRASTS = [
    Contrast("one caption: attention's gain", [f"{ATTENTION} @ 1"], [f"{PLAIN} @ 1"], 1.0),
    Contrast(
        "attention's gain on four captions − on one",
        [f"{ATTENTION} @ 4", f"{PLAIN} @ 1"],
        [f"{PLAIN} @ 4", f"{ATTENTION} @ 1"],
        1.0,
    ),
]
# The better of two for each model, by validation loss after 500 updates: 1e-2 or 2e-2 for the
# LSTMs, and 3e-3 or 6e-3 for the Transformer. A high rate can look best early and end worst, so
# the baseline also tries a low one to convergence.
LEARNING_RATES = {PLAIN: (2e-2, 5e-3), ATTENTION: (1e-2,), TRANSFORMER: (3e-3,)}


def join(pairs: Sequence[Pair], count: int) -> list[Pair]:
    """Every `count` pairs become one; any left over are dropped."""
    groups = [pairs[i : i + count] for i in range(0, len(pairs) - count + 1, count)]
    return [(" ".join(a for a, _ in group), " ".join(b for _, b in group)) for group in groups]


def all_lengths(pairs: Sequence[Pair]) -> list[Pair]:
    """Each pair once at each length, joined with other pairs every time."""
    return [p for n in LENGTHS for p in join(random.Random(n).sample(pairs, len(pairs)), n)]


def in_blocks(scores: Scores, length: int) -> Scores:
    """One test item for each `BLOCK`, so that the items of all lengths hold the same captions."""
    seeds, _, numbers = scores.rows.shape
    return scores._replace(rows=scores.rows.reshape(seeds, -1, BLOCK // length, numbers).sum(2))


def configs(scale: str) -> dict[str, RNNConfig | TransformerConfig]:
    """The three models have about the same number of weights."""
    vocab, lstm_dim, dim = (600, 32, 32) if scale == "smoke" else (2000, 192, 128)
    return {
        PLAIN: RNNConfig(vocab, vocab, lstm_dim),
        ATTENTION: RNNConfig(vocab, vocab, lstm_dim, attention=True),
        TRANSFORMER: TransformerConfig(vocab, vocab, dim, feed_forward=4 * dim, tie="none"),
    }


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    corpus, size = load_parallel("multi30k", "de", "en"), held_out_size(scale)
    training, valid = all_lengths(corpus.train), all_lengths(corpus.valid[: size // 6])
    test = corpus.test[: size // BLOCK * BLOCK]
    by_length, third = sorted(test, key=lambda pair: len(pair[0].split())), len(test) // 3
    tests = {str(n): join(test, n) for n in LENGTHS}
    tests |= {"shortest third": by_length[:third], "longest third": by_length[-third:]}

    def train(config: RNNConfig | TransformerConfig, schedule: Schedule, seed: int, _: Path) -> Run:
        subwords = learn_subwords(corpus.train, config.source_vocab)
        torch.manual_seed(seed)
        model = replace(config, dropout=schedule.dropout)
        recipe = Recipe(model, Settings(schedule.max_updates), schedule.max_tokens)
        translator = recipe.build(*subwords)
        batches = batches_of(translator, training, schedule, seed)
        found = train_to_convergence(translator, batches, [valid], schedule)
        parameters = sum(weight.numel() for weight in translator.model.parameters())
        return found | tested(translator, tests, beam=1) | {"parameters": parameters}

    conditions = {
        name: Condition(
            (corpus, len(test), config),
            partial(train, config),
            [Schedule(rate, 0.1, 1024, 400, 2400, 32_000) for rate in LEARNING_RATES[name]],
        )
        for name, config in configs(scale).items()
    }
    runs = run_conditions(conditions, scale, seeds, work)
    others = scores_of(runs, bleu)
    joined = {
        condition_name(x, n): in_blocks(others.pop(condition_name(x, n)), n)
        for x in runs
        for n in LENGTHS
    }
    details = {
        "x": "captions joined into one input",
        "search": "greedy",
        "parameters": {name: found[0]["parameters"] for name, found in runs.items()},
    }
    return conclude(
        "bottleneck", CLAIM, CONTRASTS, joined, runs, metric="BLEU", data=corpus.name,
        scale=scale, seeds=seeds, details=details, other_scores=others,
    )  # fmt: skip
