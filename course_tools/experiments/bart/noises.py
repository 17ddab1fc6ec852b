"""Which noise is the best pretraining for another task?

Each noise's own loss says only how hard it is to undo. So BARTs of the shipped one's size read the
same passages for its number of updates. Each is then fine-tuned to convergence on two tasks:
summarising an abstract, and finding the answer to a question.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from course_kit.bart.denoising import CONDITIONS, EXAMPLE, SINGLE_NOISES, denoise
from course_kit.bart.pretrained import BART_BASE, PretrainedBart
from course_kit.bart.pretraining import BartRecipe, bart_recipe, new_denoiser, pretrain_denoiser
from course_kit.data.english import load_abstracts, load_english
from course_kit.data.tasks import load_task
from course_kit.findings import Finding, condition_name
from course_kit.huggingface import pretrained_for_scale
from course_kit.scale import held_out_size
from course_kit.training.progress import progress_bar
from course_lib.objectives.noising import Noise
from course_tools.experiments.bart import downstream
from course_tools.experiments.bart.train_bart import RECIPE
from course_tools.experiments.conditions import Run, run_seeds
from course_tools.experiments.contrasts import Contrast, conclude, mean, perplexity, scores_of
from course_tools.experiments.convergence import Schedule

CLAIM = (
    "Text infilling is the best single noise, and rotation and permutation alone are poor "
    "(Lewis et al. 2020)."
)
QA = "answer F1"
CONTRASTS = [
    *(
        Contrast(f"summaries' perplexity: {x} − infilling", [x], ["infilling"], 2.0)
        for x in ("masking", "deletion", "rotation", "permutation")
    ),
    *(
        Contrast(f"{QA}: infilling − {x}", [f"infilling @ {QA}"], [f"{x} @ {QA}"], 2.0)
        for x in ("rotation", "permutation")
    ),
]
COMPARED = ("no pretraining", *SINGLE_NOISES)
SUMMARIES = Schedule(1e-3, 0.1, 2048, 40, 120, 3000)
ANSWERS = Schedule(1e-3, 0.1, 1536, 60, 120, 4000)


def pretraining(scale: str) -> BartRecipe:
    """The shipped BART's recipe with longer passages, or else the lesson's."""
    if scale in ("full", "gpu"):
        return replace(RECIPE, passage=downstream.SUBWORDS)
    return bart_recipe(scale)


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    texts, abstracts, size = load_english(), load_abstracts(), held_out_size(scale)
    parts = abstracts.train, abstracts.valid[: size // 5], abstracts.test[:size]
    questions, recipe = load_task("xquad", 6 * size, size, ["en"]), pretraining(scale)
    questions = replace(questions, valid=questions.valid[: size // 4])

    def train(kinds: tuple[str, ...], seed: int) -> Run:
        bart, found = new_denoiser(recipe.model, texts.train, seed), dict[str, Any]()
        if kinds:
            with progress_bar("pretraining", recipe.settings.steps) as callback:
                history = pretrain_denoiser(
                    bart, texts.train, texts.valid[:20], Noise(kinds), recipe,
                    seed=seed, callback=callback,
                )  # fmt: skip
            found["own loss"] = round(history.curves["validation"][-1][1], 2)
        return found | {
            "summaries": downstream.summarise(bart, parts, SUMMARIES.at(scale), seed),
            "answers": downstream.answer(bart, questions, ANSWERS.at(scale), seed),
        }

    key = texts.name, recipe, SUMMARIES, ANSWERS, size
    found = run_seeds({x: partial(train, CONDITIONS[x]) for x in COMPARED}, key, seeds, work)
    summaries, answers = (
        {name: [x[task] | {"seed": x["seed"]} for x in found[name]] for name in found}
        for task in ("summaries", "answers")
    )
    answers = {condition_name(name, QA): runs for name, runs in answers.items()}
    details: dict[str, Any] = {
        "own loss": {name: [x["own loss"] for x in found[name]] for name in SINGLE_NOISES}
    }
    if pretrained_for_scale(texts, scale):  # for lessons that cannot run it
        pretrained = PretrainedBart(BART_BASE)
        details["bart-base"] = {
            name: denoise(pretrained, EXAMPLE, Noise(x)) for name, x in CONDITIONS.items() if x
        }
    return conclude(
        "noises", CLAIM, CONTRASTS, scores_of(summaries, perplexity), summaries | answers,
        metric="perplexity per subword of the summaries", data=texts.name, scale=scale,
        seeds=seeds, details=details, other_scores=scores_of(answers, mean),
    )  # fmt: skip
