"""Does sampling at a temperature help the smallest corpus? And does sharing one model?

Every model is an LSTM with attention, and trains to convergence, the bilingual ones too. They start
from scratch, because the shipped encoders have read all of Multi30k's French. The French and the
German captions describe different photographs.
"""

from dataclasses import replace
from pathlib import Path

from course_kit.data.corpora import Corpus, load_parallel
from course_kit.findings import Finding, condition_name, data_of
from course_kit.scale import held_out_size
from course_kit.translation.translator import encode_pairs
from course_kit.xlm_t import direction
from course_lib.data.sampling import SampledBatches, shares, temperature_at
from course_tools.experiments.conditions import Condition, Run, run_conditions
from course_tools.experiments.contrasts import Contrast, Scores, bleu, conclude, scores_of
from course_tools.experiments.convergence import Schedule
from course_tools.experiments.translators import (
    batches_of,
    learn_subwords,
    new_lstm,
    tested,
    train_to_convergence,
)

CLAIM = (
    "Simply concatenating the corpora serves the smallest one badly, and sampling at a "
    "temperature helps it (Ma et al. 2020)."
)
PROPORTIONAL, TEMPERED = "many-to-English, T = 1", "many-to-English, T → 5"
CONTRASTS = [
    Contrast(
        "French: T → 5 − T = 1",
        [condition_name(TEMPERED, "fr→en")],
        [condition_name(PROPORTIONAL, "fr→en")],
        matters=1.0,
    )
]
PAIRS = {"de": 20_000, "es": 3000, "fr": 500}
TEN_EPOCHS = 2000  # updates, so the temperature reaches its peak after 1,000
LARGE = [Schedule(1e-2, dropout, 1024, 250, 400, 20_000) for dropout in (0.15, 0.3)]
SMALL = [Schedule(1e-2, dropout, 512, 150, 400, 12_000) for dropout in (0.3, 0.5)]


def load_corpora(scale: str) -> list[Corpus]:
    sizes = {x: count // 25 if scale == "smoke" else count for x, count in PAIRS.items()}
    german = load_parallel("multi30k", "de", "en", train=sizes["de"])
    spanish = load_parallel("tatoeba-challenge", "es", "en", train=sizes["es"])
    french = load_parallel("multi30k", "fr", "en")
    size = held_out_size(scale)
    return [
        replace(x, valid=x.valid[: size // 6], test=x.test[:size])
        for x in (german, spanish, replace(french, train=french.train[-sizes["fr"] :]))
    ]


def condition(corpora: list[Corpus], peak: float = 1.0) -> Condition:
    """One model for all the `corpora`. They have one target language, so it needs no tags."""
    pairs, sizes = [pair for x in corpora for pair in x.train], [len(x.train) for x in corpora]
    vocab = 400 + round(16 * len(pairs) ** 0.5)

    def shares_at(epoch: int) -> list[float]:
        return shares(sizes, temperature_at(epoch, peak=peak))

    def train(schedule: Schedule, seed: int, _: Path) -> Run:
        translator = new_lstm(*learn_subwords(pairs, vocab), schedule, seed)
        if len(corpora) == 1:
            batches = batches_of(translator, pairs, schedule, seed)
        else:
            subwords = translator.source, translator.target
            examples = [encode_pairs(x.train, *subwords) for x in corpora]
            batches = SampledBatches(examples, shares_at, TEN_EPOCHS, schedule.max_tokens, seed)
        found = train_to_convergence(translator, batches, [x.valid for x in corpora], schedule)
        return found | tested(translator, {direction(x): x.test for x in corpora})

    return Condition((corpora, peak, vocab), train, LARGE if len(pairs) > 10_000 else SMALL)


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    corpora = load_corpora(scale)
    bilingual = {condition_name("bilingual", direction(x)): condition([x]) for x in corpora}
    shared = {PROPORTIONAL: condition(corpora), TEMPERED: condition(corpora, peak=5.0)}
    runs = run_conditions(shared | bilingual, scale, seeds, work)
    scores: dict[str, Scores] = {}
    for name in bilingual:
        scores |= scores_of({"bilingual": runs[name]}, bleu)
    scores |= scores_of({name: runs[name] for name in shared}, bleu)
    return conclude(
        "temperature", CLAIM, CONTRASTS, scores, runs, metric="BLEU", data=data_of(corpora),
        scale=scale, seeds=seeds, details={"pairs": [len(x.train) for x in corpora]},
    )  # fmt: skip
