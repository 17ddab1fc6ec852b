"""Does a related language help a language model more than an unrelated one?

All conditions share one vocabulary, so their perplexities can be compared. The two added texts
translate each other. Beside either, the low-resource language is repeated until it is a third of
the text, much as XLM upsamples small languages.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from course_kit.data.relatives import load_related_languages
from course_kit.encoders.pretraining import new_encoder, xlm_recipe
from course_kit.encoders.text_encoder import TextEncoder
from course_kit.findings import Finding
from course_kit.scale import held_out_size
from course_lib.data.batching import Batches
from course_lib.data.subwords import BOS, EOS
from course_lib.devices import device_of, to_device
from course_lib.objectives.masking import Collator, PairExample, token_loss
from course_lib.training import evaluate
from course_tools.experiments.conditions import Condition, Run, run_conditions
from course_tools.experiments.contrasts import Contrast, conclude, perplexity, scores_of
from course_tools.experiments.convergence import Schedule, converge

CLAIM = (
    "Text in a related language lowers the perplexity of a language with little text, by more than "
    "unrelated text does (Conneau and Lample 2019)."
)
ALONE, UNRELATED, RELATED = "alone", "+ unrelated", "+ related"
# A lower perplexity is better, so the related language's is the one that is subtracted.
CONTRASTS = [Contrast(f"({x}) − ({RELATED})", [x], [RELATED], 5.0) for x in (ALONE, UNRELATED)]
SCHEDULES = [Schedule(3e-3, dropout, 1024, 50, 200, 4000) for dropout in (0.1, 0.3)]
MAX_SEGMENT = 40  # the most tokens that are read as one sentence
PARTS = ("train", "related", "unrelated")


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    data, (config, _), size = load_related_languages(), xlm_recipe(scale), held_out_size(scale)
    added = {ALONE: {}, UNRELATED: {3: data.unrelated}, RELATED: {2: data.related}}

    def train(condition: str, schedule: Schedule, seed: int, _: Path) -> Run:
        text = [*data.train, *data.related, *data.unrelated]
        encoder = new_encoder(replace(config, dropout=schedule.dropout), text, seed)
        own, other = (
            sum(len(encoder.subwords.encode(x)) for text in texts for x in text)
            for texts in ([data.train], added[condition].values())
        )
        texts = {1: data.train * max(1, round(other / own / 2))} | added[condition]
        model, collator = encoder.model, _collator(encoder)
        training, valid = (
            Batches(_examples(encoder, x), schedule.max_tokens, collator, seed)
            for x in (texts, {1: data.valid[: size // 10]})
        )
        found = converge(
            model, training, token_loss, schedule, lambda: -evaluate(model, valid, token_loss)
        )
        return found | {"items": {"": token_losses(encoder, data.test[:size])}}

    conditions = {
        x: Condition((data.name, config, size, x), partial(train, x), SCHEDULES) for x in added
    }
    runs = run_conditions(conditions, scale, seeds, work)
    details = {"words": {part: len(" ".join(getattr(data, part)).split()) for part in PARTS}}
    return conclude(
        "related_lm", CLAIM, CONTRASTS, scores_of(runs, perplexity), runs,
        metric="perplexity per subword", data=data.name, scale=scale, seeds=seeds, details=details,
    )  # fmt: skip


@torch.no_grad()
def token_losses(encoder: TextEncoder, sentences: list[str]) -> list[list[float]]:
    """The rows of `perplexity`: one for every two segments of the low-resource language."""
    rows = []
    for example in _examples(encoder, {1: sentences}):
        batch = to_device(_collator(encoder)([example]), device_of(encoder.model))
        loss, count = token_loss(encoder.model, batch)
        rows.append([loss.item() * count, count])
    return rows


def _collator(encoder: TextEncoder) -> Collator:
    return Collator(len(encoder.subwords), "clm", language_dropout=0.0)


def _examples(encoder: TextEncoder, texts: dict[int, list[str]]) -> list[PairExample]:
    """Of each language's text. An example holds two segments, which are encoded separately."""
    examples = []
    for language, sentences in texts.items():
        encoded = map(encoder.subwords.encode, sentences)
        segments = [
            ids[i : i + MAX_SEGMENT] for ids in encoded for i in range(0, len(ids), MAX_SEGMENT)
        ]
        examples += [
            ([language] * 2, [BOS, *a, EOS, BOS, *b, EOS])
            for a, b in zip(segments[::2], segments[1::2], strict=False)
        ]
    return examples
