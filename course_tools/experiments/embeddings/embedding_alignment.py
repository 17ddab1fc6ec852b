"""Do sentence embeddings align documents better than lengths alone?

Nothing is trained. The intervals resample Text+Berg's seven test documents, because the links of
one document depend on each other. Each seed is one such resample.
"""

import random
from collections.abc import Collection
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from course_kit.alignment.sentences import align
from course_kit.data.documents import load_textberg
from course_kit.embeddings.embedder import Embed
from course_kit.embeddings.loading import load_embedder, pretrained_encoders
from course_kit.findings import Finding
from course_lib.alignment.sentences import AlignmentLink
from course_lib.metrics import f1, strict_f1
from course_tools.experiments.contrasts import Contrast, Scores, judge

CLAIM = "Sentence embeddings align documents better than lengths do (Thompson and Koehn 2019)."
MATTERS = 0.01  # strict F1


def link_counts(found: Collection[AlignmentLink], gold: Collection[AlignmentLink]) -> list[int]:
    """The two terms of one document's precision, and the two of its recall, as in `strict_f1`."""
    right = set(found) & set(gold)
    return [len(right), len(found), sum(map(all, right)), sum(map(all, gold))]


def f1_of_counts(total: NDArray) -> float:
    return float(f1(total[0] / max(1, total[1]), total[2] / max(1, total[3])))


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    data = load_textberg("test")
    pretrained = dict(pretrained_encoders(data, scale, work))
    encoders: dict[str, Embed | None] = {"lengths": None, "our LASER": load_embedder("laser")}
    results, whole, by_document = {}, {}, {}
    for condition, embed in (encoders | pretrained).items():
        found = [(align(d.source, d.target, embed), d.gold) for d in tqdm(data.items, condition)]
        resamples = (random.Random(seed).choices(found, k=len(found)) for seed in seeds)
        results[condition] = [round(strict_f1(resample), 4) for resample in resamples]
        whole[condition] = round(strict_f1(found), 4)
        by_document[condition] = Scores(np.array([[link_counts(*x) for x in found]]), f1_of_counts)
    # The claim is about encoders that know the text's words. Ours has read only captions.
    judged = list(pretrained) or ["our LASER"]
    contrasts = [Contrast(f"{x} − lengths", [x], ["lengths"], MATTERS) for x in judged]
    return Finding(
        "embedding_alignment", CLAIM, metric="strict F1", data=data.name, scale=scale, seeds=seeds,
        arms=results, details={"resampled": "documents", "whole test set": whole},
        **judge(contrasts, by_document),
    )  # fmt: skip
