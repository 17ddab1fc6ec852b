"""XLM-T's recipe: one translator for several directions, started from a crosslingual encoder."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import torch

from course_kit.data.corpora import Corpus, load_parallel
from course_kit.data.text import Pair
from course_kit.encoders.loading import load_encoder
from course_kit.encoders.pretraining import LANGUAGES
from course_kit.huggingface import XLMR, ModelUnavailable, load_pretrained
from course_kit.notes import note
from course_kit.scale import current_scale
from course_kit.training.presets import short_run
from course_kit.translation.recipe import score
from course_kit.translation.translator import Translator
from course_lib.data.batching import Example
from course_lib.models.xlm_t import xlm_t
from course_lib.training import Settings

__all__ = [
    "RESOURCES",
    "direction",
    "load_unbalanced",
    "score_all",
    "with_target_language",
    "xlm_t_recipe",
]


# Each language, beside English, from most text to least; and where that text is from. The smallest
# corpus has captions, because so little everyday text gives a BLEU too near 0 to compare.
RESOURCES = {"de": "high", "es": "medium", "fr": "low"}
_SETS = {"de": "multi30k", "es": "tatoeba-challenge", "fr": "multi30k"}


@dataclass(frozen=True)
class XLMTRecipe:
    """Which encoder to start from, how much data to use, and how to train."""

    settings: Settings  # a checkpoint is kept at each validation
    max_tokens: int
    pairs: tuple[int, int, int]  # to train on, for each of the `RESOURCES`
    test: int  # sentences in each direction
    encoder: str = "xlm-tlm"
    decoder_layers: int = 2
    peak_temperature: float = 5.0
    smoothing: float = 0.1


def xlm_t_recipe(scale: str | None = None) -> XLMTRecipe:
    """To train one translator on three corpora of different sizes.

    If no `scale` is named and the current one needs XLM-R, but that cannot be had, the recipe is
    the laptop's, under a note.
    """
    if scale is None and current_scale() == "gpu":
        try:
            load_pretrained(XLMR)
        except ModelUnavailable as error:
            note(f"{error} This run uses the course's small encoder instead, as a laptop does.")
            scale = "laptop"
    chosen, steps = current_scale(scale), {"binder": 200, "laptop": 400, "gpu": 3000}
    learning_rate, accumulate = (3e-4, 4) if chosen == "gpu" else (2e-3, 2)
    settings = short_run(
        scale, steps, learning_rate, 20, warmup=0.15, accumulate=accumulate, decay="root"
    )
    if chosen == "gpu":
        return XLMTRecipe(settings, 1024, (120_000, 12_000, 1200), 1000, XLMR, decoder_layers=6)
    if chosen == "smoke":
        return XLMTRecipe(settings, 128, (200, 40, 8), 8)
    return XLMTRecipe(settings, 256, (20_000, 3000, 500), 120 if chosen == "binder" else 250)


def load_unbalanced(recipe: XLMTRecipe) -> list[Corpus]:
    """Three corpora into English: one high-resource, one medium and one low."""
    sizes = zip(RESOURCES, recipe.pairs, strict=True)
    whole = [load_parallel(_SETS[x], x, "en", train=size) for x, size in sizes]
    return [
        replace(x, valid=x.valid[: recipe.test // 8], test=x.test[: recipe.test]) for x in whole
    ]


def both_ways(corpora: Sequence[Corpus]) -> list[Corpus]:
    return [*corpora, *(corpus.reversed() for corpus in corpora)]


def direction(corpus: Corpus) -> str:
    """The name of a corpus's direction, such as de→en."""
    return f"{corpus.source}→{corpus.target}"


def new_translator(recipe: XLMTRecipe, start: str = "both", seed: int = 1) -> Translator:
    """A translator of the encoder's size and vocabulary. `start` says which half is pretrained."""
    encoder = load_encoder(recipe.encoder)
    torch.manual_seed(seed)
    model = xlm_t(encoder.model, recipe.decoder_layers, start)
    return Translator(model, encoder.subwords, encoder.subwords)


def with_target_language(translator: Translator, language: str) -> Translator:
    """The same model, with the tag that asks for `language`."""
    return replace(translator, tag=translator.source.tags[LANGUAGES[language]])


def tagged_examples(translator: Translator, pairs: Iterable[Pair], language: str) -> list[Example]:
    """Each source begins with the tag of `language`, which is that of the targets."""
    encode = with_target_language(translator, language).encode
    return [(encode(a), encode(b)[1:-1]) for a, b in pairs]


def score_all(translator: Translator, corpora: Sequence[Corpus]) -> dict[str, float]:
    """BLEU in each direction, with a beam of 5 and a length penalty."""
    return {
        direction(x): score(with_target_language(translator, x.target).translate, x.test)
        for x in corpora
    }


def back_translated(
    sentences: Sequence[str], translate: Callable[[list[str]], list[str]]
) -> list[Pair]:
    """Pairs of a synthetic source and a real target. Empty sources and copies are left out."""
    pairs = zip(translate(list(sentences)), sentences, strict=True)
    return [(synthetic, target) for synthetic, target in pairs if synthetic and synthetic != target]


def win_ratio(scores: Mapping[str, float], baseline: Mapping[str, float]) -> float:
    """The per cent of directions in which `scores` is above `baseline`."""
    return 100 * sum(value > baseline[name] for name, value in scores.items()) / len(scores)
