"""What zero-shot NLI is compared with: machine translation, and a model without the premise."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from course_kit.data.tasks import Item, Task, load_mnli
from course_kit.finetuning.adapters import ENCODERS, AdapterConfig, adapter_path, load_adapted_model
from course_kit.finetuning.recipe import score_items
from course_kit.huggingface import load_pretrained
from course_kit.memory import PRETRAINED_TOKENS, map_by_length
from course_kit.translation.recipe import score
from course_kit.translation.translator import load_translator
from course_kit.translation.zero_shot import MANY_EN
from course_tools.experiments.finetuning.train_adapters import (
    recipe_for,
    train_adapter,
    training_items,
)
from course_tools.experiments.runs import Job, run_jobs

ENCODER = "XLM-R"
RECIPE = recipe_for("xnli", ENCODER)
FLAN_T5 = "google/flan-t5-base"


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def zero_shot(task: Task, work: Path) -> list[float]:
    """Each German item's score with the shipped adapter."""
    adapter, german = adapter_path(ENCODER, "xnli"), task.test["de"]

    def test(_: Path) -> list[float]:
        return score_items(load_adapted_model(adapter), german)

    return run_jobs([Job("zero-shot", (digest(adapter), german), test)], work)[0]


def translate_train(task: Task, work: Path) -> list[float]:
    """Each German item's score, after the same recipe on a machine's German of the same pairs."""
    german = dict(zip(load_mnli("en"), load_mnli("de"), strict=True))
    train = [german[item] for item in training_items(task, RECIPE)]
    tests = {"de": task.test["de"]}
    return _train_and_test("translate-train", replace(task, train=train, test=tests), work)["de"]


def hypothesis_only(task: Task, work: Path) -> dict[str, list[float]]:
    """Each item's score in each language, after the same recipe with empty premises."""

    def without_premises(items: Sequence[Item]) -> list[Item]:
        return [item._replace(first="") for item in items]

    train, valid = map(without_premises, (training_items(task, RECIPE), task.valid))
    test = {language: without_premises(items) for language, items in task.test.items()}
    return _train_and_test("hypothesis only", Task(task.name, "nli", train, valid, test), work)


def _train_and_test(name: str, task: Task, work: Path) -> dict[str, list[float]]:
    config = AdapterConfig(ENCODERS[ENCODER], "nli")

    def train(stem: Path) -> None:
        train_adapter(stem.with_suffix(".safetensors"), config, task, RECIPE)

    def test(_: Path) -> dict[str, list[float]]:
        predictor = load_adapted_model(training.stem(work).with_suffix(".safetensors"))
        return {language: score_items(predictor, items) for language, items in task.test.items()}

    training = Job(f"{name}: training", (config, RECIPE, task.train), train)
    run_jobs([training], work)
    return run_jobs([Job(f"{name}: test", (training.key, task.test), test)], work)[0]


def translate_test(task: Task, work: Path) -> dict[str, dict[str, Any]]:
    """For each translator: the `scores` of the translated German items, and its `BLEU`."""
    german, adapter = task.test["de"], adapter_path(ENCODER, "xnli")
    sources, references = (
        [x for item in items for x in item[:2]] for items in (german, task.test["en"])
    )

    def measure(translate: Callable[[list[str]], Sequence[str]], _: Path) -> dict[str, Any]:
        english = list(translate(sources))
        items = list(map(Item, english[::2], english[1::2], [item.answer for item in german]))
        bleu = score(lambda _: english, list(zip(sources, references, strict=True)))
        return {"scores": score_items(load_adapted_model(adapter), items), "BLEU": round(bleu, 1)}

    translators: Mapping[str, Callable[[list[str]], Sequence[str]]] = {
        "Flan-T5": _translate_with_flan_t5,
        MANY_EN: lambda sentences: load_translator(MANY_EN).translate(sentences),
    }
    jobs = [
        Job(f"translate-test with {name}", (name, digest(adapter), german), partial(measure, x))
        for name, x in translators.items()
    ]
    return dict(zip(translators, run_jobs(jobs, work), strict=True))


def _translate_with_flan_t5(sentences: list[str]) -> list[str]:
    """German into English, by greedy search."""
    tokenizer, model = load_pretrained(FLAN_T5, "AutoModelForSeq2SeqLM")
    rows = tokenizer([f"translate German to English: {x}" for x in sentences])["input_ids"]

    def generate(group: list[int]) -> list[str]:
        batch = tokenizer.pad({"input_ids": [rows[i] for i in group]}, return_tensors="pt")
        longest = batch["input_ids"].size(1) + 5  # T5 needs far fewer tokens for English
        found = model.generate(**batch.to(model.device), num_beams=1, max_new_tokens=longest)
        return tokenizer.batch_decode(found, skip_special_tokens=True)

    return map_by_length(generate, rows, 2 * PRETRAINED_TOKENS[model.device.type])
