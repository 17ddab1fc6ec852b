"""What the findings on parent–child transfer share: a child's data, its training and its score."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from course_kit.data.corpora import Corpus
from course_kit.transfer.children import new_child
from course_kit.translation.recipe import Recipe
from course_kit.translation.translator import Translator, load_translator
from course_lib.data.subwords import Subwords
from course_lib.transfer import GROUPS, TARGET_EMBEDDINGS, remap
from course_tools.experiments import conditions
from course_tools.experiments.convergence import Schedule
from course_tools.experiments.translators import batches_of, tested, train_to_convergence

FRENCH_PARENT, GERMAN_PARENT = "parent-fr-en", "parent-de-en"
SCHEDULES = [
    Schedule(rate, dropout, max_tokens=512, validate_every=150, min_updates=400, max_updates=6000)
    for rate, dropout in ((1e-2, 0.5), (5e-3, 0.3))
]
MATTERS = 0.5  # BLEU


@dataclass(frozen=True)
class Condition:
    """One way to make a child. With nothing `copied`, only the parent's architecture is used."""

    corpus: Corpus
    recipe: Recipe
    parent: str = FRENCH_PARENT
    copied: Collection[str] = GROUPS
    frozen: Collection[str] = TARGET_EMBEDDINGS

    def from_scratch(self) -> "Condition":
        """Both parents have the same architecture and English subwords, so either will do."""
        return replace(self, parent=GERMAN_PARENT, copied=(), frozen=())

    def build(self, seed: int, dropout: float) -> Translator:
        parent, sentences = load_translator(self.parent), [a for a, _ in self.corpus.train]
        source = Subwords.learn(sentences, self.recipe.model.source_vocab)
        torch.manual_seed(seed)
        return new_child(
            parent, source, remap(parent.source, source, sentences),
            copied=self.copied, frozen=self.frozen, dropout=dropout,
        )  # fmt: skip

    def to_convergence(self) -> conditions.Condition:
        """With the best of `SCHEDULES`, in place of the recipe's fixed number of steps."""

        def train(schedule: Schedule, seed: int, _: Path) -> conditions.Run:
            child = self.build(seed, schedule.dropout)
            batches = batches_of(child, self.corpus.train, schedule, seed)
            run = train_to_convergence(child, batches, [self.corpus.valid], schedule)
            return run | tested(child, {"": self.corpus.test})

        return conditions.Condition(self, train, SCHEDULES)


def converged_runs(
    children: Mapping[str, Condition], scale: str, seeds: list[int], work: Path
) -> dict[str, list[conditions.Run]]:
    """They are kept in a folder beside `work`, because findings have children in common."""
    converging = {name: child.to_convergence() for name, child in children.items()}
    return conditions.run_conditions(converging, scale, seeds, work.with_name("children"))
