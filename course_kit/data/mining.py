"""Data sets for bitext mining: two monolingual corpora that share a few translations."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from course_kit.data.corpora import load_parallel, one_to_one
from course_kit.data.download import read_lines
from course_kit.data.origin import Named, real_or_builtin
from course_kit.data.text import Pair

__all__ = ["load_bucc", "load_tatoeba_mining"]


_Sides = tuple[list[str], list[str], set[tuple[int, int]]]  # source, target and gold
PARALLEL_SHARE = 0.1  # of each side's sentences, in the data sets that are made here


@dataclass(frozen=True, repr=False)
class MiningDataset(Named):
    """Two monolingual corpora. `gold` has the indices of the sentences that are translations."""

    source: list[str]
    target: list[str]
    gold: set[tuple[int, int]]

    def __repr__(self) -> str:
        return (
            f"{self.label}: {len(self.gold):,} pairs hidden among {len(self.source):,} and "
            f"{len(self.target):,} sentences"
        )


def load_tatoeba_mining(size: int) -> MiningDataset:
    """At most `size` German and as many English sentences, from Tatoeba's test split."""
    corpus = load_parallel("tatoeba", "de", "en")
    return MiningDataset(corpus.name, *_from_parallel(corpus.test, size))


def load_language_mining(language: str, size: int) -> MiningDataset:
    """From LASER's test set of `language`: at most `size` a side, and half of them translated."""
    corpus = load_parallel("laser-tatoeba", language, "en")
    pairs = corpus.train + corpus.valid + corpus.test
    return MiningDataset(corpus.name, *_from_parallel(pairs, size, share=0.5))


def load_bucc(size: int | None = None) -> MiningDataset:
    """BUCC's Chinese–English sample from Wikipedia and news, whole or cut to `size` a side."""

    def read() -> _Sides:
        chinese, english = (
            dict(line.partition(" ")[::2] for line in read_lines("bucc", f"zh-en.dev.{side}"))
            for side in ("zh", "en")
        )
        gold = [line.split() for line in read_lines("bucc", "zh-en.dev.gold")]
        pairs = [(chinese.pop(a), english.pop(b)) for a, b in gold]
        parallel = round(size * PARALLEL_SHARE) if size else len(pairs)
        unpaired = size - parallel if size else None
        return _shuffle_together(
            pairs[:parallel], list(chinese.values())[:unpaired], list(english.values())[:unpaired]
        )

    def generate() -> _Sides:
        return _from_parallel(load_parallel("builtin", "tr", "en").test, size or 500)

    name, sides = real_or_builtin("bucc", read, generate)
    return MiningDataset(name, *sides)


def _from_parallel(pairs: Sequence[Pair], size: int, share: float = PARALLEL_SHARE) -> _Sides:
    # One sentence may have several translations, which would be true pairs that gold lacks.
    distinct = one_to_one(pairs)
    size = min(size, len(distinct) // 2)
    parallel = round(size * share)
    sources, targets = zip(*distinct[parallel : 2 * size - parallel], strict=True)
    return _shuffle_together(distinct[:parallel], sources[::2], targets[1::2])


def _shuffle_together(
    pairs: Sequence[Pair], sources: Sequence[str], targets: Sequence[str]
) -> _Sides:
    rng = random.Random(0)
    source, target = [*sources, *(a for a, _ in pairs)], [*targets, *(b for _, b in pairs)]
    rng.shuffle(source)
    rng.shuffle(target)
    return source, target, {(source.index(a), target.index(b)) for a, b in pairs}
