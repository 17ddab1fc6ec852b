"""Pretraining a small BART as a denoising autoencoder. It is stored as a `Translator`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from course_kit.data.english import Document
from course_kit.scale import current_scale
from course_kit.training import History, train
from course_kit.training.presets import short_run
from course_kit.translation.translator import Translator
from course_lib.data.batching import Batches
from course_lib.data.subwords import Subwords
from course_lib.devices import best_device
from course_lib.models import TransformerConfig
from course_lib.models.bart import bart_config, new_bart
from course_lib.objectives.noising import Noise, Passage
from course_lib.objectives.translation import translation_loss
from course_lib.training import Settings, evaluate


@dataclass(frozen=True)
class BartRecipe:
    """A BART's sizes, and how to pretrain it."""

    model: TransformerConfig
    settings: Settings
    max_tokens: int
    passage: int  # the most subwords that are corrupted and restored as one text


def bart_recipe(scale: str | None = None) -> BartRecipe:
    """To pretrain a BART from scratch."""
    steps = {"binder": 1000, "laptop": 2200, "gpu": 10_000}
    if (chosen := current_scale(scale)) == "gpu":
        model = bart_config(8000, 768, 6, dropout=0.1)
        return BartRecipe(model, short_run(scale, steps, 3e-4, 10), 8192, 250)
    model = bart_config(600, 32, 1) if chosen == "smoke" else bart_config(2000, 96)
    return BartRecipe(model, short_run(scale, steps, 3e-3, 5), 512, 72)


def passages(documents: Iterable[Document], subwords: Subwords, size: int) -> list[Passage]:
    """Runs of whole sentences of at most `size` ids. A longer sentence is split between several."""
    found: list[Passage] = []
    for document in documents:
        room = 0
        for ids in map(subwords.encode, document):
            for part in (ids[i : i + size] for i in range(0, len(ids), size)):
                if len(part) > room:
                    found.append(([], []))
                found[-1][0].append(len(part))
                found[-1][1].extend(part)
                room = size - len(found[-1][1])
    return found


def new_denoiser(
    config: TransformerConfig, documents: Sequence[Document], seed: int = 1
) -> Translator:
    """Learn subwords, and make a BART whose output bias is their log unigram probabilities."""
    sentences = [sentence for document in documents for sentence in document]
    subwords = Subwords.learn(sentences, config.source_vocab)
    torch.manual_seed(seed)
    model = new_bart(replace(config, source_vocab=len(subwords), target_vocab=len(subwords)))
    model.output.bias.data = subwords.log_frequencies(sentences[::7])
    return Translator(model.to(best_device()).eval(), subwords, subwords)


def pretrain_denoiser(
    bart: Translator,
    documents: Sequence[Document],
    held_out: Sequence[Document],
    noise: Noise,
    recipe: BartRecipe,
    *,
    seed: int = 1,
    callback: Callable[[History], None] | None = None,
    checkpoint: Path | None = None,
) -> History:
    """Train in place. With one seed, every noise gets the same passages in the same order."""
    training, valid = (passages(x, bart.source, recipe.passage) for x in (documents, held_out))
    generator = torch.Generator().manual_seed(0)
    fixed = Batches([noise.example(x, generator) for x in valid], recipe.max_tokens)
    return train(
        bart.model, Batches(training, recipe.max_tokens, noise.collate, seed), translation_loss,
        recipe.settings, validate=lambda: evaluate(bart.model, fixed, translation_loss),
        callback=callback, checkpoint=checkpoint,
    )  # fmt: skip
