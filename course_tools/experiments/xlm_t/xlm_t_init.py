"""Which half of a many-to-many translator gains from starting at a pretrained encoder?

The encoder is XLM-R's lowest layers, which have read no parallel text. A translator of that width
may simply be too large for so few pairs, so a small one from scratch is compared too.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from course_kit.data.corpora import Corpus
from course_kit.encoders.loading import load_encoder
from course_kit.encoders.text_encoder import TextEncoder
from course_kit.findings import Finding, condition_name, data_of, lines_of
from course_kit.huggingface import XLMR, load_pretrained, pretrained_for_scale
from course_kit.translation.recipe import score
from course_kit.translation.translator import Translator
from course_kit.xlm_t import (
    both_ways,
    direction,
    load_unbalanced,
    tagged_examples,
    with_target_language,
    xlm_t_recipe,
)
from course_lib.data.sampling import SampledBatches, shares, temperature_at
from course_lib.data.subwords import Subwords
from course_lib.devices import best_device
from course_lib.fast import Dropout
from course_lib.models import Transformer, TransformerConfig
from course_lib.models.xlm_t import STARTS, xlm_t
from course_lib.objectives.translation import translation_loss
from course_tools.experiments.conditions import Condition, Run, run_conditions
from course_tools.experiments.contrasts import Contrast, Scores, bleu, conclude, scores_of
from course_tools.experiments.convergence import Schedule, converge
from course_tools.experiments.translators import SMOOTHING, tested
from course_tools.experiments.xlm_t.trimmed_xlmr import trimmed

CLAIM = (
    "Starting the encoder from a crosslingual encoder helps translation into English, and starting "
    "the decoder from it too helps translation out of English (Ma et al. 2020)."
)
INTO, OUT, SMALL = "into English", "out of English", "small, from scratch"
MATTERS = 1.0  # BLEU
CONTRASTS = [
    Contrast(f"{way}: {a} − {b}", [condition_name(a, way)], [condition_name(b, way)], MATTERS)
    for way, a, b in [(INTO, "encoder", "none"), (INTO, "encoder", SMALL), (OUT, "both", "encoder")]
]
PAIRS, VALID, TEST = (1500, 1500, 500), 60, 250
ENCODER_LAYERS, DECODER_LAYERS = 3, 1
OFFLINE_ENCODER = "xlm-mlm"
# The wide models can stay at one score for hundreds of updates before they improve again, and the
# stopping rule would take that for convergence. So every start trains for at least 4,000.
SCHEDULE = Schedule(4e-4, 0.2, 640, validate_every=100, min_updates=4000, max_updates=8000)
SMALL_SCHEDULES = [Schedule(4e-3, dropout, 1024, 200, 400, 8000) for dropout in (0.3, 0.15)]
SMALL_VOCAB = 2000
TEN_EPOCHS = 1000  # updates, so the temperature reaches its peak after 500


def load_corpora(scale: str) -> list[Corpus]:
    """The lesson's languages and test sets, in both directions."""
    recipe = xlm_t_recipe("smoke")
    if scale != "smoke":
        recipe = replace(recipe, pairs=PAIRS, test=8 * VALID)
    return both_ways([replace(x, test=x.test[:TEST]) for x in load_unbalanced(recipe)])


def train_many_to_many(
    translator: Translator, corpora: Sequence[Corpus], schedule: Schedule, seed: int
) -> Run:
    """The validation score is the mean BLEU of greedy search over the directions."""
    translators = [with_target_language(translator, x.target) for x in corpora]

    def validate() -> float:
        scores = [
            score(partial(x.translate, beam=1), corpus.valid)
            for x, corpus in zip(translators, corpora, strict=True)
        ]
        return sum(scores) / len(scores)

    def shares_at(epoch: int) -> list[float]:
        return shares([len(x.train) for x in corpora], temperature_at(epoch))

    examples = [tagged_examples(translator, x.train, x.target) for x in corpora]
    batches = SampledBatches(examples, shares_at, TEN_EPOCHS, schedule.max_tokens, seed)
    loss = partial(translation_loss, smoothing=SMOOTHING)
    run = converge(translator.model, batches, loss, schedule, validate)
    items: dict[str, list[list[int]]] = {}
    for x, corpus in zip(translators, corpora, strict=True):
        items |= tested(x, {direction(corpus): corpus.test})["items"]
    return run | {"items": items, "weights": sum(x.numel() for x in translator.model.parameters())}


@torch.no_grad()
def scale_logits(model: Transformer) -> None:
    """Give a new decoder over pretrained embeddings logits of the size that a random start has.

    XLM-R's embeddings are about six times as long as random ones, and they are the output layer
    too. Without this the decoder starts with very confident, wrong predictions.
    """
    layout = model.config
    last = (
        "norm" if layout.norm == "pre" else f"layers.{layout.decoder_layers - 1}.feed_forward_norm"
    )
    model.decoder.get_parameter(f"{last}.weight").mul_(layout.dim**-0.5 / model.output.weight.std())


def conditions(corpora: Sequence[Corpus], encoder_name: str) -> dict[str, Condition]:
    sentences = [source for corpus in corpora for source, _ in corpus.train]

    @cache
    def encoder() -> TextEncoder:
        if encoder_name != XLMR:
            return load_encoder(encoder_name)
        return trimmed(*load_pretrained(XLMR), sentences, ENCODER_LAYERS)

    def from_encoder(start: str, schedule: Schedule, seed: int, _: Path) -> Run:
        xlm, subwords = encoder().model, encoder().subwords
        torch.manual_seed(seed)
        model = xlm_t(xlm, DECODER_LAYERS, start)
        if start == "encoder":
            scale_logits(model)
        for module in model.modules():
            if isinstance(module, Dropout):
                module.rate = schedule.dropout
        return train_many_to_many(Translator(model, subwords, subwords), corpora, schedule, seed)

    def small(schedule: Schedule, seed: int, _: Path) -> Run:
        subwords = Subwords.learn(sentences, SMALL_VOCAB)
        torch.manual_seed(seed)
        sizes = len(subwords), len(subwords)
        model = Transformer(TransformerConfig(*sizes, dropout=schedule.dropout, tie="all"))
        translator = Translator(model.to(best_device()), subwords, subwords)
        return train_many_to_many(translator, corpora, schedule, seed)

    key = corpora, encoder_name, ENCODER_LAYERS, DECODER_LAYERS
    return {SMALL: Condition((corpora, SMALL_VOCAB), small, SMALL_SCHEDULES)} | {
        start: Condition((key, start), partial(from_encoder, start), [SCHEDULE]) for start in STARTS
    }


def mean_bleu(scores: Sequence[Scores]) -> Scores:
    """Over test sets of one size, whose rows are put side by side."""

    def metric(total: NDArray) -> float:
        return sum(map(bleu, np.split(total, len(scores)))) / len(scores)

    return Scores(np.concatenate([x.rows for x in scores], axis=2), metric)


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    corpora = load_corpora(scale)
    encoder = XLMR if pretrained_for_scale(corpora[0], scale) else OFFLINE_ENCODER
    runs = run_conditions(conditions(corpora, encoder), scale, seeds, work)
    each = scores_of(runs, bleu)
    ways = {INTO: corpora[: len(PAIRS)], OUT: corpora[len(PAIRS) :]}
    means = {
        condition_name(name, way): mean_bleu([each[condition_name(name, direction(x))] for x in xs])
        for name in runs
        for way, xs in ways.items()
    }
    details = {
        "directions": lines_of({name: x.by_seed() for name, x in each.items()}),
        "encoder": encoder,
        "weights": {name: first["weights"] for name, [first, *_] in runs.items()},
    }
    return conclude(
        "xlm_t_init", CLAIM, CONTRASTS, means, runs,
        metric="BLEU", data=data_of(corpora), scale=scale, seeds=seeds, details=details,
    )  # fmt: skip
