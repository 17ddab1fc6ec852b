"""Does a Turkish child do better if the parent's target embeddings are frozen?

A run is cheap, so the finding is recorded with ten seeds.
"""

from dataclasses import replace
from pathlib import Path

from course_kit.findings import Finding
from course_kit.transfer.children import child_corpus, child_recipe
from course_tools.experiments.contrasts import Contrast, bleu, conclude, scores_of
from course_tools.experiments.transfer.children import MATTERS, Condition, converged_runs

CLAIM = "A child does best when all but its target embeddings may learn (Zoph et al. 2016)."
FROZEN, FREE = "target embeddings frozen", "nothing frozen"
CONTRASTS = [Contrast(f"{FROZEN} − {FREE}", [FROZEN], [FREE], MATTERS)]


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    corpus = child_corpus("tr", scale)
    child = Condition(corpus, child_recipe(scale))
    runs = converged_runs({FROZEN: child, FREE: replace(child, frozen=())}, scale, seeds, work)
    return conclude(
        "freezing", CLAIM, CONTRASTS, scores_of(runs, bleu), runs,
        metric="BLEU", data=corpus.name, scale=scale, seeds=seeds,
        details={"child": "tr→en", "pairs": len(corpus.train)},
    )  # fmt: skip
