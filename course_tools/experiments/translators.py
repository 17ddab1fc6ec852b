"""What the findings about translators share: training one to convergence, and testing it."""

import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import torch

from course_kit.data.text import Pair
from course_kit.translation.recipe import score
from course_kit.translation.scores import bleu_counts
from course_kit.translation.translator import Translator, encode_pairs, save_translator
from course_lib.data.batching import Batches
from course_lib.data.subwords import Subwords
from course_lib.devices import best_device
from course_lib.models import RNN, RNNConfig
from course_lib.objectives.translation import translation_loss
from course_tools.experiments.conditions import Run
from course_tools.experiments.convergence import Schedule, converge

SMOOTHING = 0.1
LSTM_DIM = 128


def new_lstm(source: Subwords, target: Subwords, schedule: Schedule, seed: int) -> Translator:
    """With attention, and random weights. Of our translators it converges soonest on a CPU."""
    torch.manual_seed(seed)
    config = RNNConfig(len(source), len(target), LSTM_DIM, dropout=schedule.dropout, attention=True)
    return Translator(RNN(config).to(best_device()), source, target)


def learn_subwords(pairs: Sequence[Pair], size: int) -> tuple[Subwords, Subwords]:
    source, target = (Subwords.learn(side, size) for side in zip(*pairs, strict=True))
    return source, target


def batches_of(
    translator: Translator, pairs: Sequence[Pair], schedule: Schedule, seed: int
) -> Batches:
    examples = encode_pairs(pairs, translator.source, translator.target)
    return Batches(examples, schedule.max_tokens, seed=seed)


def train_to_convergence(
    translator: Translator,
    batches: Batches,
    valid: Sequence[Sequence[Pair]],
    schedule: Schedule,
) -> Run:
    """The validation score is the mean BLEU of greedy search over the sets in `valid`."""

    def validate() -> float:
        return sum(score(partial(translator.translate, beam=1), x) for x in valid) / len(valid)

    loss = partial(translation_loss, smoothing=SMOOTHING)
    return converge(translator.model, batches, loss, schedule, validate)


def tested(translator: Translator, tests: Mapping[str, Sequence[Pair]], beam: int = 5) -> Run:
    """The `items` of a run: BLEU's counts for each sentence of each test set."""
    items = {}
    for name, pairs in tests.items():
        sources, references = zip(*pairs, strict=True)
        items[name] = bleu_counts(translator.translate(sources, beam), references).tolist()
    return {"items": items}


def keep(translator: Translator, folder: Path) -> None:
    """Save a run's model for later runs, in place of any that an interrupted run has left."""
    shutil.rmtree(folder, ignore_errors=True)
    save_translator(translator, folder)
