"""Probes of how crosslingual an encoder is: its sentence vectors, its loss and its words."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar, cast

import torch
from torch import Tensor
from torch.nn import functional as F

from course_kit.data.corpora import load_parallel
from course_kit.data.origin import Collection
from course_kit.data.text import Pair
from course_kit.encoders.text_encoder import PretrainedEncoder, TextEncoder
from course_kit.scale import held_out_size
from course_lib.data.batching import Batches
from course_lib.metrics import search_error
from course_lib.models.heads import mean_pool
from course_lib.objectives.masking import Collator, PairExample, token_loss
from course_lib.training import evaluate

Entry = TypeVar("Entry", bound=tuple[str, str] | tuple[str, str, float])


def tatoeba_pairs(language: str, scale: str | None = None) -> Collection[Pair]:
    """English and `language` from LASER's Tatoeba set: those that no shipped model trained on."""
    corpus = load_parallel("laser-tatoeba", "en", language, train=0)
    return Collection(corpus.name, (corpus.test + corpus.valid)[: min(250, held_out_size(scale))])


def centred_pairs(encoder: TextEncoder, pairs: Sequence[Pair], *, first: bool = False) -> Tensor:
    """Unit vectors [2 languages, 1 + layers, sentences, dim], less each language's mean."""
    sides = (encoder.vectors(side, first=first) for side in zip(*pairs, strict=True))
    return torch.stack([F.normalize(x - x.mean(dim=1, keepdim=True), dim=2) for x in sides])


def retrieval_by_layer(
    encoder: TextEncoder, pairs: Sequence[Pair], *, first: bool = False
) -> list[float]:
    """Retrieval accuracy at each layer, from layer 0: sources whose nearest target is right (%).

    A sentence vector is the mean state, or with `first` the `[CLS]` vector. Each language's mean is
    subtracted, so that an encoder is not penalised for a constant offset between languages.
    """
    sources, targets = centred_pairs(encoder, pairs, first=first)
    return [round(100 - 100 * search_error(a, b), 2) for a, b in zip(sources, targets, strict=True)]


def retrieval(
    encoder: TextEncoder, valid: Sequence[Pair], test: Sequence[Pair], *, first: bool = False
) -> float:
    """`retrieval_by_layer` on `test`, at the layer that is best on `valid`."""
    return retrieval_by_layer(encoder, test, first=first)[best_layer(encoder, valid, first=first)]


def best_layer(encoder: TextEncoder, pairs: Sequence[Pair], *, first: bool = False) -> int:
    found = retrieval_by_layer(encoder, pairs, first=first)
    return found.index(max(found))


def centred_means(encoder: TextEncoder | PretrainedEncoder, sentences: Sequence[str]) -> Tensor:
    """Mean-pooled states minus their mean, as unit vectors: [1 + layers, sentences, dim]."""
    means = mean_pool(*encoder.states(sentences))
    return F.normalize(means - means.mean(dim=1, keepdim=True), dim=2)


def cosines_by_layer(encoder: TextEncoder, sentences: Sequence[str]) -> Tensor:
    """The cosines of centred, mean-pooled states: [1 + layers, sentences, sentences]."""
    vectors = centred_means(encoder, sentences)
    return vectors @ vectors.mT


def masked_loss(encoder: TextEncoder, examples: Sequence[PairExample], *, together: bool) -> float:
    """The MLM loss with 15% of the tokens masked; or with `together`, the TLM loss.

    Every call masks the same tokens, and leaves the caller's random number generator unchanged.
    """
    collator = Collator(len(encoder.subwords), tlm_share=float(together), language_dropout=0.0)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return evaluate(encoder.model, Batches(examples, 4096, collator), token_loss)


def known_words(entries: Iterable[Entry], sentences: Iterable[str]) -> list[Entry]:
    """The entries whose two words differ and occur at least five times, in their usual case."""
    counts = Counter(word for sentence in sentences for word in re.findall(r"\w+", sentence))
    spelling = {w.lower(): w for w, n in reversed(counts.most_common()) if n >= 5}
    spelt = ((*(spelling.get(word.lower()) for word in x[:2]), *x[2:]) for x in entries)
    return [cast(Entry, entry) for entry in spelt if None not in entry and entry[0] != entry[1]]


def word_vectors(encoder: TextEncoder, words: Iterable[str]) -> Tensor:
    """The mean of each word's token embeddings: [words, dim], on the CPU."""
    table = encoder.model.tokens.weight.detach().cpu()
    return torch.stack([table[encoder.subwords.encode(word)].mean(dim=0) for word in words])
