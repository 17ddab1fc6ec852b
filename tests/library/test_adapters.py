"""The shipped LoRA adapters, their recorded predictions, and the finding that is made from them."""

import random
import statistics
from dataclasses import replace
from itertools import product

import pytest
import safetensors.torch
import torch

from course_kit.data.benchmarks import load_benchmark
from course_kit.data.tasks import REAL, Item, load_task, mixed_pairs
from course_kit.findings import load_finding
from course_kit.finetuning import live, load_fine_tuned, recorded_items, recorded_predictions
from course_kit.finetuning.adapters import (
    ENCODERS,
    AdapterConfig,
    adapter_path,
    load_adapted_model,
    new_adapted_model,
    read_adapter_header,
    save_adapted_model,
)
from course_kit.finetuning.predictions import Prediction, predictions_as_text, predictions_from_text
from course_kit.finetuning.recipe import score_answer
from course_kit.huggingface import MINILM, ModelUnavailable
from course_lib.errors import CourseError
from course_lib.metrics import across, within
from course_tools.experiments.contrasts import judge
from course_tools.experiments.finetuning import grids, within_across
from course_tools.experiments.finetuning.train_adapters import AdapterRecipe, train_adapter

every_adapter = pytest.mark.parametrize(("encoder", "task"), list(product(ENCODERS, REAL)))
TEST_ITEMS = {"xnli": 510, "xquad": 240}


@pytest.fixture(scope="module")
def finding():
    return load_finding("within_across")


def test_predictions_survive_being_stored():
    rng = random.Random(0)
    for _ in range(50):
        answers = [rng.choice([rng.randrange(3), (0, rng.randrange(999))]) for _ in range(9)]
        predictions = [Prediction(x, round(rng.uniform(0, 100), 2)) for x in answers]
        predictions = predictions[: rng.randrange(10)]
        assert predictions_from_text(predictions_as_text(predictions)) == predictions


@every_adapter
def test_the_recorded_scores_follow_from_the_predictions(finding, encoder, task):
    cells = recorded_predictions(finding, task)[encoder]
    grid = {a: {b: statistics.fmean(x.score for x in cells[a][b]) for b in cells} for a in cells}
    assert {len(x) for row in cells.values() for x in row.values()} == {TEST_ITEMS[task]}
    table = finding.details["grids"][task][encoder]
    assert table["languages"] == list(grid)
    assert table["scores"] == [pytest.approx([*row.values()], abs=0.006) for row in grid.values()]
    for score in (within, across):
        mean = statistics.fmean(score(grid, x) for x in grid)
        name = f"{encoder} @ {REAL[task].upper()} {score.__name__}"
        assert finding.arms[name] == [pytest.approx(mean, abs=0.006)]


@every_adapter
def test_a_shipped_adapter_has_learned_its_task(finding, encoder, task):
    header = read_adapter_header(adapter_path(encoder, task))
    assert header["config"] == AdapterConfig(ENCODERS[encoder], REAL[task])
    if task == "xnli":
        control = finding.details["baselines"]["hypothesis only"]["en"]
        assert finding.details["grids"][task][encoder]["scores"][0][0] > control + 10


@every_adapter
def test_a_shipped_adapter_reaches_its_aim_in_english(finding, encoder, task, request):
    if (encoder, task) == ("mBERT", "xnli"):
        request.applymarker(pytest.mark.xfail(strict=True, reason="It falls short; see its card."))
    english = finding.details["grids"][task][encoder]["scores"][0][0]
    assert english >= {"xnli": 70, "xquad": 65}[task]


@pytest.mark.real_data
@pytest.mark.parametrize("task", REAL)
def test_the_recorded_predictions_fit_the_test_items(finding, task):
    test = recorded_items(finding, task)
    for cells, a, b in product(recorded_predictions(finding, task).values(), test, test):
        for item, (answer, score) in zip(mixed_pairs(test, a, b), cells[a][b], strict=True):
            assert score_answer(answer, item) == pytest.approx(score, abs=0.006)


@pytest.mark.real_data
@pytest.mark.parametrize("name", REAL)
def test_no_premise_or_passage_is_in_two_splits_or_tested_twice(name):
    task = load_benchmark(name)
    train, valid, test = ({x.first for x in y} for y in (task.train, task.valid, task.test["en"]))
    assert len(test) == len(task.test["en"]) == TEST_ITEMS[name]
    assert valid and not (train & valid or train & test or valid & test)


def test_without_the_data_there_are_predictions_but_no_items(finding):
    assert recorded_predictions(finding, "XQuAD") and recorded_items(finding, "XQuAD") == {}
    with pytest.raises(CourseError, match="no predictions for 'squad'; it has xnli, xquad"):
        recorded_predictions(finding, "squad")


@pytest.mark.pretrained
@pytest.mark.real_data
@pytest.mark.parametrize("task", REAL)
def test_the_shipped_adapter_repeats_its_recorded_predictions(finding, task):
    items = mixed_pairs(recorded_items(finding, task), "de", "zh")[:8]
    recorded = recorded_predictions(finding, task)["XLM-R"]["de"]["zh"][:8]
    predictor = load_adapted_model(adapter_path("XLM-R", task))
    assert predictor.answers(items) == [x.answer for x in recorded]


@pytest.mark.pretrained
def test_a_trained_adapter_is_small_and_loads_with_the_same_output(tmp_path):
    task, config = load_task("builtin-nli", 12, 3), AdapterConfig(MINILM, "nli", frozen_layers=10)
    path = tmp_path / "adapter.safetensors"
    train_adapter(path, config, task, AdapterRecipe(12, 0, 128, (1e-2,)))
    assert [x.name for x in tmp_path.iterdir()] == [path.name] and path.stat().st_size < 300_000
    state = safetensors.torch.load(path.read_bytes())
    assert {name.split(".")[4] for name in state if "lora" in name} == {"10", "11"}
    assert all(weight.any() for weight in state.values())

    unmerged, pair = new_adapted_model(config), task.test["de"][0][:2]
    unmerged.model.load_state_dict(state)
    expected = unmerged.probabilities(*pair)
    assert load_adapted_model(path).probabilities(*pair) == pytest.approx(expected, abs=0.02)
    unmerged.model.load_state_dict({x: y * ("lora" not in x) for x, y in state.items()})
    assert unmerged.probabilities(*pair) != pytest.approx(expected, abs=0.02)


@pytest.mark.pretrained
def test_a_second_pass_goes_on_from_the_first(tmp_path):
    task, config = load_task("builtin-nli", 12, 3), AdapterConfig(MINILM, "nli", frozen_layers=11)
    one, two = tmp_path / "one.safetensors", tmp_path / "two.safetensors"
    train_adapter(one, config, task, AdapterRecipe(12, 0, 128, (1e-2,)))
    train_adapter(two, config, task, AdapterRecipe(12, 0, 128, (1e-2, 1e-4)))
    assert sorted(tmp_path.iterdir()) == [one, two]
    first, second = (safetensors.torch.load(x.read_bytes()) for x in (one, two))
    assert 0 < max((first[x] - second[x]).abs().max() for x in first) < 2e-3
    updates = [read_adapter_header(x)["training"]["updates"] for x in (one, two)]
    assert updates[1] > updates[0]


def test_a_damaged_or_newer_adapter_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "adapter.safetensors"
    path.write_bytes(adapter_path("XLM-R", "xnli").read_bytes()[:999])
    with pytest.raises(CourseError, match="missing or damaged"):
        load_adapted_model(path)
    with monkeypatch.context() as patch:
        patch.setattr("course_kit.finetuning.adapters.FORMAT", 99)
        predictor = type("Predictor", (), {"model": torch.nn.Linear(1, 1)})
        save_adapted_model(path, predictor, AdapterConfig("any", "nli"), {})
    with pytest.raises(CourseError, match="newer version"):
        load_adapted_model(path)


@pytest.mark.real_data
def test_without_xlm_r_the_small_encoder_is_fine_tuned_under_a_note(monkeypatch, capsys):
    def unavailable(_):
        raise ModelUnavailable("No network.")

    monkeypatch.setitem(live._ITEMS, "smoke", {"xnli": 3})
    monkeypatch.setattr(live, "load_adapted_model", lambda _: "XLM-R's predictor")
    real = load_fine_tuned("XNLI", [" EN", "ru", "en"])
    assert (real.predictor, list(real.test), real.data) == (
        "XLM-R's predictor",
        ["en", "ru"],
        "XNLI",
    )
    monkeypatch.setattr(live, "load_adapted_model", unavailable)
    assert "synthetic" in load_fine_tuned("xnli", ["en", "ru"]).data
    assert "No network. The course's small encoder" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("task", "languages", "message"),
    [("squad", ["en", "de"], "no adapter for 'squad'"), ("xnli", ["en", "EN"], "two languages")],
)
def test_a_live_grid_needs_a_task_and_two_languages(task, languages, message):
    with pytest.raises(CourseError, match=message):
        load_fine_tuned(task, languages)


def test_a_grid_is_made_in_parts_and_a_longer_one_reuses_them(tmp_path, monkeypatch):
    seen = []

    class Parrot:
        def answers(self, items):
            seen.extend(items)
            return [int(item.first[2:]) * (item.first[:2] == item.second[:2]) for item in items]

    monkeypatch.setattr(grids, "PART", 2)
    test = {x: [Item(f"{x}{n}", f"{x}{n}", n) for n in range(5)] for x in ("en", "de")}
    grids.predict_grid("", "key", Parrot, {x: y[:2] for x, y in test.items()}, tmp_path)
    grid = grids.predict_grid("", "key", Parrot, test, tmp_path)
    assert grid["de"]["de"] == [Prediction(n, 100) for n in range(5)]
    assert grid["de"]["en"] == [Prediction(0, 100)] + [Prediction(0, 0)] * 4
    assert len(seen) == 4 * 5


@pytest.mark.parametrize(
    ("crosslingual", "verdict"), [(60, "holds"), (40, "inconclusive"), (20, "contradicted")]
)
def test_the_claim_needs_gaps_and_a_smaller_one_with_parallel_text(crosslingual, verdict):
    def grid(mixed):
        return {a: {b: [Prediction(0, 80 if a == b else mixed)] * 4 for b in "xyz"} for a in "xyz"}

    scores = {
        f"{model} @ {kind} {name}": values
        for (model, mixed), kind in product({"a": 40, "b": crosslingual}.items(), ("NLI", "QA"))
        for name, values in within_across.within_and_across([grid(mixed)]).items()
    }
    judged = judge(within_across.contrasts(dict.fromkeys(REAL, "ab")), scores)
    gaps = [40, 80 - crosslingual, crosslingual - 40]
    assert ([x["mean"] for x in judged["contrasts"]], judged["verdict"]) == (gaps * 2, verdict)


def test_one_seed_has_no_range(finding):
    assert ": one seed. " in finding.caption and finding.caption.endswith("--seeds 1")
    assert "range of 2 seeds" in replace(finding, seeds=[1, 2]).caption


def test_released_results_are_added_to_the_details_and_replace_none(finding, tmp_path):
    path = replace(finding, details={"kept": "new"}).save(tmp_path)
    assert load_finding("within_across", tmp_path).details == {"kept": "new"}
    path.with_suffix(".released.json").write_text('{"kept": "old", "added": 1}')
    assert load_finding("within_across", tmp_path).details == {"kept": "new", "added": 1}
