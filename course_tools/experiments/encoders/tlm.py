"""Does seeing a translation make an encoder crosslingual?

Five encoders start from nothing, and read the same English and German sentences in the same
batches, for the same number of updates. They differ in their objective alone.
"""

import statistics
from dataclasses import replace
from functools import partial
from pathlib import Path

from torch.nn import functional as F

from course_kit.data.corpora import load_parallel
from course_kit.data.lexicons import load_dictionary, load_word_similarity
from course_kit.encoders.pretraining import new_encoder, pair_examples, pretrain, xlm_recipe
from course_kit.encoders.probes import known_words, masked_loss, word_vectors
from course_kit.encoders.text_encoder import TextEncoder
from course_kit.findings import Finding, condition_name
from course_kit.scale import held_out_size
from course_kit.training.progress import progress_bar
from course_tools.experiments.conditions import Run, run_seeds
from course_tools.experiments.contrasts import Contrast, conclude, scores_of
from course_tools.experiments.encoders.evaluation import (
    GERMAN,
    MATTERS,
    MEAN_STATE,
    percent,
    tested,
)

CLAIM = "Adding TLM to CLM or MLM aligns an encoder's languages (Conneau and Lample 2019)."
CONDITIONS = ("CLM", "CLM+TLM", "MLM", "MLM+TLM", "MLM+TLM, no restart")
CONTRASTS = [
    Contrast(
        f"{name}: {x}+TLM − {x}",
        [condition_name(f"{x}+TLM", test)],
        [condition_name(x, test)],
        MATTERS,
    )
    for name, test in {"retrieval": MEAN_STATE, "German classification": GERMAN}.items()
    for x in ("CLM", "MLM")
]
FULL_UPDATES = 3000


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    corpus, (config, recipe) = load_parallel("multi30k", "en", "de"), xlm_recipe(scale)
    if scale == "full":
        recipe = replace(recipe, settings=replace(recipe.settings, steps=FULL_UPDATES))
    size, text = held_out_size(scale), [sentence for pair in corpus.train for sentence in pair]
    lexicons = load_dictionary("de"), load_word_similarity()
    translations, judged = (
        known_words(lexicons[0].items, text),
        known_words(lexicons[1].items, text),
    )

    def train(condition: str, seed: int) -> Run:
        encoder, steps = new_encoder(config, text, seed), recipe.settings.steps
        training, test = (
            pair_examples(encoder, corpus, x) for x in (corpus.train, corpus.test[:size])
        )
        with progress_bar(condition, steps) as callback:
            pretrain(encoder, training, condition, recipe, seed=seed, callback=callback)
        others = _word_scores(encoder, translations, judged) | {
            "masked loss alone": masked_loss(encoder, test, together=False),
            "masked loss with the translation": masked_loss(encoder, test, together=True),
        }
        items = tested(encoder, corpus, size)
        return {"updates": steps, "best_update": steps, "items": items, "others": others}

    conditions = {x: partial(train, x) for x in CONDITIONS}
    runs = run_seeds(conditions, (corpus, config, recipe, size), seeds, work)
    scores = scores_of(runs, percent)
    others = {
        score: {x: [round(run["others"][score], 3) for run in runs[x]] for x in runs}
        for score in runs["MLM"][0]["others"]
    }
    sizes = {"candidates": size, "translations": len(translations), "judged pairs": len(judged)}
    return conclude(
        "tlm", CLAIM, CONTRASTS, {x: scores[condition_name(x, MEAN_STATE)] for x in runs}, runs,
        metric="English sentences that find their German at rank 1 (%), by their mean states",
        data=", ".join(dict.fromkeys(x.name for x in (corpus, *lexicons))),
        scale=scale, seeds=seeds, details={**others, **sizes}, other_scores=scores,
    )  # fmt: skip


def _word_scores(
    encoder: TextEncoder, translations: list[tuple[str, str]], judged: list[tuple[str, str, float]]
) -> dict[str, float]:
    a, b = (word_vectors(encoder, side) for side in zip(*translations, strict=True))
    *sides, judgements = zip(*judged, strict=True)
    english, german = (word_vectors(encoder, side) for side in sides)
    cosines = F.cosine_similarity(english, german)
    return {
        "cosine": F.cosine_similarity(a, b).mean().item(),
        "cosine of any two words": (F.normalize(a) @ F.normalize(b).T).mean().item(),
        "L2 distance": (a - b).norm(dim=1).mean().item(),
        "correlation": statistics.correlation(cosines.tolist(), judgements),
    }
