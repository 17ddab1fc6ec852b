"""Two tasks that test a pretrained BART. Each fine-tunes a copy of it to convergence.

Validation is by the loss.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch.nn import functional as F

from course_kit.data.english import Abstract
from course_kit.data.tasks import Task, crop_contexts
from course_kit.finetuning import BartPairs, Predictor, score_items
from course_kit.translation.translator import Translator, encode_pairs
from course_lib.data.batching import Batches, Example, collate
from course_lib.data.subwords import EOS, PAD
from course_lib.devices import device_of, to_device
from course_lib.models import SpanExtractor, Transformer
from course_lib.objectives.tasks import task_loss
from course_lib.objectives.translation import translation_loss
from course_lib.training import evaluate
from course_tools.experiments.conditions import Run
from course_tools.experiments.convergence import Schedule, converge

SUBWORDS = 128  # of an abstract, which is its first three or four sentences
CONTEXT = 120  # characters around each answer, as in the lesson


def with_dropout(bart: Translator, dropout: float) -> Translator:
    """A copy to fine-tune."""
    assert isinstance(bart.model, Transformer)
    model = Transformer(replace(bart.model.config, dropout=dropout))
    model.load_state_dict(bart.model.state_dict())
    return replace(bart, model=model.to(device_of(bart.model)))


@torch.no_grad()
def token_losses(bart: Translator, examples: Sequence[Example]) -> list[list[float]]:
    """For each example, the sum of its target tokens' losses, and their number."""
    rows = []
    for start in range(0, len(examples), 64):
        batch = to_device(collate(examples[start : start + 64]), device_of(bart.model))
        logits = bart.model(batch.source, batch.decoder_input).mT
        losses = F.cross_entropy(logits, batch.target, ignore_index=PAD, reduction="none")
        rows += torch.stack([losses.sum(dim=1), (batch.target != PAD).sum(dim=1)], 1).tolist()
    return rows


def summarise(
    bart: Translator, parts: Sequence[Sequence[Abstract]], schedule: Schedule, seed: int
) -> Run:
    """From the start of an abstract to its summary. `parts` are to train, validate and test on."""

    def examples(part: Sequence[Abstract]) -> list[Example]:
        pairs = [(" ".join(x.sentences), x.summary) for x in part]
        encoded = encode_pairs(pairs, bart.source, bart.target)
        return [([*source[:-1][:SUBWORDS], EOS], target[:SUBWORDS]) for source, target in encoded]

    bart = with_dropout(bart, schedule.dropout)
    training, valid, test = map(examples, parts)
    batches, held_out = Batches(training, schedule.max_tokens, seed=seed), Batches(valid, 8192)
    run = converge(
        bart.model, batches, translation_loss, schedule,
        lambda: -evaluate(bart.model, held_out, translation_loss),
    )  # fmt: skip
    return run | {"items": {"": token_losses(bart, test)}}


def answer(bart: Translator, task: Task, schedule: Schedule, seed: int) -> Run:
    """Find the answer to an English question in a short context. A row is [its F1, 1]."""
    training, valid, test = (
        crop_contexts(part, CONTEXT) for part in (task.train, task.valid, task.test["en"])
    )
    body = BartPairs(with_dropout(bart, schedule.dropout))
    torch.manual_seed(seed)
    model = SpanExtractor(body, body.dim).to(device_of(bart.model))
    predictor = Predictor(model, body.layout)
    batches = predictor.batches(training, schedule.max_tokens, seed)
    held_out = predictor.batches(valid, 8192)
    run = converge(
        model, batches, task_loss, schedule, lambda: -evaluate(model, held_out, task_loss)
    )
    return run | {"items": {"": [[f1, 1] for f1 in score_items(predictor, test)]}}
