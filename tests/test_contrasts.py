"""What makes a finding fair: converged runs, equal tuning, and paired intervals."""

import numpy as np
import pytest
import torch
from torch import nn

from course_kit.findings import Finding, load_finding, verdict_of
from course_kit.widgets import interval_chart
from course_kit.widgets.style import BLUE, GREY, RED
from course_lib.data.batching import Batches
from course_tools.experiments.conditions import Condition, run_conditions
from course_tools.experiments.contrasts import Contrast, Scores, measure
from course_tools.experiments.convergence import PATIENCE, Schedule, converge

A_LESS_B = Contrast("a − b", ["a"], ["b"], 1)


def scores(values):
    """[seeds, items] -> the scores of a metric that is their mean."""
    rows = np.stack([values, np.ones_like(values)], axis=-1)
    return Scores(rows, lambda total: total[0] / total[1])


def interval(a, b):
    found = measure(A_LESS_B, {"a": scores(a), "b": scores(b)})
    return found["low"], found["mean"], found["high"]


def test_an_interval_is_paired_over_items_and_seeds():
    rng = np.random.default_rng(0)
    base = rng.normal(0, 10, (3, 50)) + rng.normal(0, 10, (3, 1))
    assert interval(base + 0.5, base) == (0.5, 0.5, 0.5)


def test_an_interval_has_the_width_of_the_items_standard_error():
    gains = np.random.default_rng(0).normal(1, 2, (1, 400))
    low, mean, high = interval(gains, 0 * gains)
    assert mean == pytest.approx(gains.mean(), abs=1e-3)
    assert high - low == pytest.approx(2 * 1.96 * gains.std() / 20, rel=0.1)


def test_seeds_that_disagree_leave_a_claim_undecided():
    gains = np.array([[3.0], [-2.0], [1.0]]).repeat(200, axis=1)
    low, mean, high = interval(gains, 0 * gains)
    assert low < 0 < mean < high


@pytest.mark.parametrize(
    ("intervals", "verdict"),
    [
        ([(1, 2), (0.1, 5)], "holds"),
        ([(1, 2), (0, 5)], "inconclusive"),
        ([(-1, 0)], "inconclusive"),
        ([], "inconclusive"),
        ([(1, 2), (-1, 1), (-2, -1)], "contradicted"),
    ],
)
def test_the_verdict(intervals, verdict):
    assert verdict_of([{"low": low, "high": high} for low, high in intervals]) == verdict


def test_contrasts_are_saved_and_drawn(tmp_path):
    ends = {"<b>up": (1, 3), "either": (-1, 2), "down": (-4, -2)}
    contrasts = [{"name": x, "mean": a + 0.5, "low": a, "high": b} for x, (a, b) in ends.items()]
    facts = "beam", "A claim.", "", "BLEU", "multi30k", "full", [7], {}, False
    finding = Finding(*facts, verdict="contradicted", contrasts=contrasts)
    finding.save(tmp_path)
    assert load_finding("beam", tmp_path) == finding
    assert finding.caption.endswith("--scale full --seeds 7")
    points = interval_chart(finding, title="").data
    assert [x.marker.color for x in points] == [BLUE, GREY, RED]
    assert points[0].y == ("&lt;b&gt;up",)
    drawn = [(x.x[0] - x.error_x.arrayminus[0], x.x[0] + x.error_x.array[0]) for x in points]
    assert drawn == list(ends.values())


def test_a_difference_between_shares_is_not_rounded_away():
    contrasts = [{"name": "", "mean": 0.04, "low": 0.012, "high": 0.07, "matters": 0.01}]
    finding = Finding("beam", "", "", "F1", "textberg", "full", [1], {}, True, contrasts=contrasts)
    assert interval_chart(finding, title="").data[0].text == ("0.040 (0.012 to 0.070)",)


@pytest.mark.parametrize(("most", "converged"), [(100, True), (8, False)])
def test_training_ends_on_its_best_validation_and_says_if_it_was_cut_short(most, converged):
    model, weights = nn.Linear(1, 1), []

    def validate():
        weights.append(model.bias.item())
        return -abs(len(weights) - 3)  # best at the third validation

    def loss(model, batch):
        return model(batch).mean(), 1

    batches = Batches([([1],)], 8, lambda _: torch.ones(1, 1))
    run = converge(model, batches, loss, Schedule(0.1, 0, 8, 2, 0, most), validate)
    cool_down = 4
    assert run["updates"] == min(most, 6 + 2 * PATIENCE) + cool_down
    assert (run["best_update"], run["converged"]) == (6, converged)
    assert model.bias.item() == weights[2] != weights[-1]


def test_each_condition_is_tuned_on_the_first_seed_and_no_run_is_repeated(tmp_path):
    schedules, calls = [Schedule(rate, 0, 8, 2, 0, 8) for rate in (0.1, 0.2)], []

    def condition(name, best_rate):
        def train(schedule, seed, _):
            calls.append((name, schedule.learning_rate, seed))
            return {"valid": -abs(schedule.learning_rate - best_rate)}

        return Condition(name, train, schedules)

    conditions = {"a": condition("a", 0.1), "b": condition("b", 0.2)}
    first, again = (run_conditions(conditions, "full", [1, 2], tmp_path) for _ in range(2))
    assert first == again
    assert calls[4:] == [("a", 0.1, 2), ("b", 0.2, 2)]
    assert [run["schedule"] for run in first["b"]] == [str(schedules[1])] * 2
