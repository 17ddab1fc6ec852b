"""Does the ratio margin mine better than the cosine?

Nothing is trained. Each seed splits a set's source sentences in two, and each half's pairs are kept
at the threshold that is best for the other half. Every language has thresholds of its own.

The sample of BUCC has too few pairs to decide, so its intervals are given beside the verdict's.
"""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from course_kit.alignment.mining import mine
from course_kit.alignment.presets import mining_sizes
from course_kit.data.mining import (
    MiningDataset,
    load_bucc,
    load_language_mining,
    load_tatoeba_mining,
)
from course_kit.data.tatoeba import LANGUAGES
from course_kit.embeddings.embedder import Embed
from course_kit.embeddings.loading import load_embedder, pretrained_encoders
from course_kit.findings import Finding, condition_name, data_of
from course_lib.alignment.mining import Mined, best_threshold
from course_tools.experiments.contrasts import Contrast, Scores, conclude, measure

CLAIM = "A margin finds translations better than a fixed cosine does (Artetxe and Schwenk 2019)."
SCORES = ("cosine", "margin")
MATTERS = 1.0  # points of F1


def held_out_counts(pairs: list[Mined], dataset: MiningDataset, seed: int) -> NDArray:
    """For each source sentence, 0 or 1: its kept pair is right, it has one, it has a gold one."""
    rng = random.Random(seed)
    side = [rng.randrange(2) for _ in dataset.source]
    other_halves = [
        ([p for p in pairs if side[p.source] != k], {g for g in dataset.gold if side[g[0]] != k})
        for k in (0, 1)
    ]
    thresholds = [best_threshold(*half) for half in other_halves]
    rows = np.zeros((len(side), 3))
    rows[[source for source, _ in dataset.gold], 2] = 1
    for score, source, target in pairs:
        if score >= thresholds[side[source]]:
            rows[source, :2] = (source, target) in dataset.gold, 1
    return rows


def f1_of_counts(total: NDArray) -> float:
    return float(200 * total[0] / max(1, total[1] + total[2]))


def mined(embed: Embed, datasets: Sequence[MiningDataset], seeds: list[int]) -> dict[str, Scores]:
    """For each of `SCORES`. Each set is mined alone, and their counts are pooled."""
    parts: dict[str, list[NDArray]] = {score: [] for score in SCORES}
    for dataset in datasets:
        vectors = embed(dataset.source), embed(dataset.target)
        for score, rows in parts.items():
            pairs = mine(*vectors, margin=score == "margin")
            rows.append(np.array([held_out_counts(pairs, dataset, seed) for seed in seeds]))
    return {x: Scores(np.concatenate(rows, axis=1), f1_of_counts) for x, rows in parts.items()}


def _sizes(datasets: Sequence[MiningDataset]) -> str:
    counts = Counter(map(repr, datasets))
    return "; ".join(f"{n} times {size}" if n > 1 else size for size, n in counts.items())


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    everyday, sample = mining_sizes(scale)
    bucc = load_bucc(None if scale in ("full", "gpu") else sample)
    tests = {"our LASER on Tatoeba": (load_embedder("laser"), [load_tatoeba_mining(everyday)])}
    beside = {}
    for name, embed in pretrained_encoders(bucc, scale, work):
        languages = [load_language_mining(x, sample) for x in LANGUAGES["laser-tatoeba"]]
        tests[f"{name} on ten languages"] = embed, languages
        beside[f"{name} on BUCC"] = embed, [bucc]
    everything = tests | beside
    scores = {
        condition_name(score, test): found
        for test, (embed, datasets) in everything.items()
        for score, found in mined(embed, datasets, seeds).items()
    }

    def contrast(test: str) -> Contrast:
        cosine, margin = (condition_name(score, test) for score in SCORES)
        return Contrast(f"{test}: margin − cosine", [margin], [cosine], MATTERS)

    details = {
        "resampled": "the halves that choose each other's threshold",
        "heaps": {test: _sizes(sets) for test, (_, sets) in everything.items()},
        "other contrasts": [measure(contrast(test), scores) for test in beside],
    }
    return conclude(
        "margin", CLAIM, [contrast(test) for test in tests], scores, {}, metric="F1", scale=scale,
        data=data_of(x for _, sets in everything.values() for x in sets), seeds=seeds,
        details=details,
    )  # fmt: skip
