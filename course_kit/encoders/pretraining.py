"""Pretraining an encoder on parallel text, with any of XLM's and InfoXLM's objectives."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from course_kit.data.corpora import Corpus
from course_kit.data.text import Pair
from course_kit.encoders.text_encoder import TextEncoder
from course_kit.scale import current_scale
from course_kit.training import History, train
from course_lib.data.batching import Batches
from course_lib.data.subwords import Subwords
from course_lib.devices import best_device
from course_lib.models import XLM, InfoXLM, XLMConfig
from course_lib.objectives.contrastive import infoxlm_loss
from course_lib.objectives.masking import Collator, PairExample, token_loss
from course_lib.training import Loss, Settings

LANGUAGES = {"en": 1, "de": 2, "fr": 3, "es": 4, "tr": 5}  # rows of the language embeddings
# Each condition's options for the `Collator`.
CONDITIONS: dict[str, dict[str, Any]] = {
    "CLM": {"monolingual": "clm"},
    "MLM": {},
    "CLM+TLM": {"monolingual": "clm", "tlm_share": 0.5},
    "MLM+TLM": {"tlm_share": 0.5},
    "MLM+TLM, no restart": {"tlm_share": 0.5, "restart_positions": False},
    "MLM+TLM+XLCo": {"tlm_share": 0.5},
}
SHIPPED_ENCODERS = {"MLM": "xlm-mlm", "MLM+TLM": "xlm-tlm", "MLM+TLM+XLCo": "xlm-xlco"}


@dataclass(frozen=True)
class XLMRecipe:
    """How to pretrain an encoder."""

    settings: Settings
    max_tokens: int
    mask_rate: float = 0.3  # twice the papers', which gives a short run more to learn from
    temperature: float = 0.1  # XLCo's


_SHALLOW = XLMConfig(4000, languages=5, layers=2)

_FROM_SCRATCH = {
    "smoke": (XLMConfig(600, 5, 32, 2, 64, layers=2), XLMRecipe(Settings(20, 5e-3), 512)),
    "binder": (_SHALLOW, XLMRecipe(Settings(600, 3e-3), 1024)),
    "laptop": (_SHALLOW, XLMRecipe(Settings(900, 3e-3), 1024)),
    "full": (_SHALLOW, XLMRecipe(Settings(1200, 3e-3, validate_every=400), 1024)),
    "gpu": (
        XLMConfig(8000, 5, 512, 8, 2048, layers=6, dropout=0.1),
        XLMRecipe(Settings(6000, 5e-4, validate_every=1000), 8192, mask_rate=0.15),
    ),
}

_CONTINUING = {
    "smoke": XLMRecipe(Settings(4, 1e-3, report_every=2, validate_every=2), 256),
    "binder": XLMRecipe(Settings(250, 3e-3, validate_every=50), 1024),
    "laptop": XLMRecipe(Settings(500, 3e-3, validate_every=100), 1024),
    "full": XLMRecipe(Settings(500, 3e-3, validate_every=100, cpu_half=True), 1024),
    "gpu": XLMRecipe(Settings(3000, 2e-3, validate_every=300), 8192),
}


def xlm_recipe(scale: str | None = None) -> tuple[XLMConfig, XLMRecipe]:
    """An encoder's sizes, and how to pretrain it from scratch."""
    return _FROM_SCRATCH[current_scale(scale)]


def continuing_recipe(scale: str | None = None) -> XLMRecipe:
    """To continue the pretraining of a shipped encoder."""
    return _CONTINUING[current_scale(scale)]


def new_encoder(config: XLMConfig, sentences: Sequence[str], seed: int = 1) -> TextEncoder:
    """Learn subwords, and make an XLM whose output bias is their log unigram probabilities."""
    subwords = Subwords.learn(sorted(set(sentences)), config.vocab)
    torch.manual_seed(seed)
    model = XLM(replace(config, vocab=len(subwords)))
    model.output.bias.data = subwords.log_frequencies(sentences[::7])
    return TextEncoder(model.to(best_device()).eval(), subwords)


def pair_examples(encoder: TextEncoder, corpus: Corpus, pairs: Iterable[Pair]) -> list[PairExample]:
    """`pairs` of `corpus` as ids with their languages, ready for a `Collator`."""
    numbers = [LANGUAGES[corpus.source], LANGUAGES[corpus.target]]
    return [(numbers, encoder.encode(a) + encoder.encode(b)) for a, b in pairs]


def batches_for(
    encoder: TextEncoder,
    examples: Sequence[PairExample],
    condition: str,
    recipe: XLMRecipe,
    seed: int,
) -> Batches:
    """With one seed, all `CONDITIONS` get the same pairs in the same batches."""
    collator = Collator(
        len(encoder.subwords),
        mask_rate=recipe.mask_rate,
        mask_second_only=True,
        **CONDITIONS[condition],
    )
    return Batches(examples, recipe.max_tokens, collator, seed)


def pretrain(
    encoder: TextEncoder,
    examples: Sequence[PairExample],
    condition: str,
    recipe: XLMRecipe,
    *,
    seed: int = 1,
    callback: Callable[[History], None] | None = None,
    checkpoint: Path | None = None,
) -> History:
    """Train `encoder` in place, with the objectives of one of `CONDITIONS`."""
    batches = batches_for(encoder, examples, condition, recipe, seed)
    model: nn.Module = encoder.model
    loss: Loss = token_loss
    if "XLCo" in condition:
        model, loss = InfoXLM(encoder.model, temperature=recipe.temperature), infoxlm_loss
    return train(model, batches, loss, recipe.settings, callback=callback, checkpoint=checkpoint)
