"""Does monolingual English help a translator into English, once it is back-translated?

An English→German model learns from a sixth of Multi30k, and translates the English of the rest.
German→English models then learn from that sixth alone, with the back-translated pairs added, and,
as a ceiling, with the real German in place of the model's.

All start from scratch, because the shipped encoders have read the German that is withheld. They are
LSTMs with attention, like the recurrent models of Sennrich et al., and learn quickly on a CPU.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from course_kit.data.corpora import Corpus, load_parallel
from course_kit.data.text import Pair
from course_kit.findings import Finding
from course_kit.scale import held_out_size
from course_kit.translation.translator import Translator
from course_kit.xlm_t import back_translated
from course_tools.experiments.conditions import Condition, Run, run_conditions
from course_tools.experiments.contrasts import Contrast, bleu, conclude, scores_of
from course_tools.experiments.convergence import Schedule
from course_tools.experiments.translators import (
    LSTM_DIM,
    batches_of,
    learn_subwords,
    new_lstm,
    tested,
    train_to_convergence,
)

CLAIM = "Back-translated text improves a translator (Sennrich et al. 2016; Ma et al. 2020)."
REAL, ADDED, CEILING = "real pairs", "+ back-translated", "+ the real translations"
BACKWARD = "backward model"
CONTRASTS = [Contrast(f"{ADDED} − {REAL}", [ADDED], [REAL], matters=1.0)]
REAL_PAIRS, VOCAB = 5000, 2000


def schedules(validate_every: int, *dropouts: float) -> list[Schedule]:
    return [Schedule(1e-2, x, 1024, validate_every, 400, 80 * validate_every) for x in dropouts]


# A small corpus needs more dropout than a large one, and its score changes sooner.
SMALL, LARGE = schedules(150, 0.3, 0.45), schedules(250, 0.15, 0.3)


def trained(
    corpus: Corpus, added: Sequence[Pair], schedule: Schedule, seed: int
) -> tuple[Translator, Run]:
    """From scratch, on the pairs of `corpus` and the `added` ones, with subwords of its own."""
    pairs = [*corpus.train, *added]
    translator = new_lstm(*learn_subwords(pairs, VOCAB), schedule, seed)
    batches = batches_of(translator, pairs, schedule, seed)
    run = train_to_convergence(translator, batches, [corpus.valid], schedule)
    return translator, run | tested(translator, {"": corpus.test})


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    whole = load_parallel("multi30k", "de", "en", train=120 if scale == "smoke" else None)
    count, size = min(REAL_PAIRS, len(whole.train) // 5), held_out_size(scale)
    withheld = whole.train[count:]
    corpus = replace(
        whole, train=whole.train[:count], valid=whole.valid[: size // 4], test=whole.test[:size]
    )

    def backward(schedule: Schedule, seed: int, _: Path) -> Run:
        translator, found = trained(corpus.reversed(), [], schedule, seed)
        english = [sentence for _, sentence in withheld]
        return found | {"pairs": back_translated(english, partial(translator.translate, beam=1))}

    def forward(name: str, schedule: Schedule, seed: int, _: Path) -> Run:
        added = withheld if name == CEILING else []
        if name == ADDED:  # each seed has its own backward model
            added = [(a, b) for a, b in runs[BACKWARD][seeds.index(seed)]["pairs"]]
        return trained(corpus, added, schedule, seed)[1]

    key = corpus, len(withheld), VOCAB, LSTM_DIM
    first = {
        BACKWARD: Condition((key, BACKWARD), backward, SMALL),
        REAL: Condition((key, REAL), partial(forward, REAL), SMALL),
    }
    runs = run_conditions(first, scale, seeds, work)
    second = {
        x: Condition((key, x, runs[BACKWARD][0]["schedule"]), partial(forward, x), LARGE)
        for x in (ADDED, CEILING)
    }
    runs |= run_conditions(second, scale, seeds, work)
    scores = scores_of(runs, bleu)
    details = {
        "pairs": count,
        "plain sentences": len(withheld),
        "en→de BLEU": scores.pop(BACKWARD).by_seed(),
    }
    return conclude(
        "back_translation", CLAIM, CONTRASTS, scores, runs,
        metric="BLEU", data=corpus.name, scale=scale, seeds=seeds, details=details,
    )  # fmt: skip
