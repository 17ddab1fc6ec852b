"""A lesson's own training code and its recorded finding must run the same algorithm."""

import copy

import pytest
import torch
from harness import harnesses

from course_kit.encoders.pretraining import batches_for
from course_lib.data.subwords import BOS, MASK
from course_lib.models import InfoXLM
from course_lib.objectives.masking import Collator
from course_lib.transfer import remap
from course_tools.experiments.encoders import xlco

pytestmark = pytest.mark.slow


def variables(name, until):
    """The solved lesson's variables, once its experiment has defined `until`."""
    [lesson] = [x for x in harnesses() if x.name == name]
    return next(names for names in lesson.run_experiment() if until in names)


def masking_rates(ids, chosen, attention_mask):
    """For the MLM rows and then the TLM rows: the first sentence's rate, and the second's."""
    second = (ids == BOS).cumsum(dim=1) > 1
    is_tlm = (attention_mask[:, 0] & second).any(dim=1, keepdim=True)
    words = ids >= MASK
    return [
        chosen[words & rows & sentence].float().mean().item()
        for rows in (~is_tlm, is_tlm)
        for sentence in (~second, second)
    ]


def test_lesson_04_masks_as_the_library_does():
    names = variables("04_xlm", until="make_batch")
    pairs, start = (names["train_pairs"] * 600)[:600], names["start"]
    torch.manual_seed(0)
    own = names["make_batch"](pairs, tlm_share=0.5)
    examples = [([1, 2], a + b) for a, b in pairs]
    batch = batches_for(start, examples, "MLM+TLM", names["recipe"], 0).collate(examples)
    chosen = torch.zeros(batch.ids.numel()).index_fill(0, batch.loss_positions, 1)
    for ids, where, mask in [
        (own.ids, own.chosen, own.attention_mask),
        (batch.ids, chosen.view_as(batch.ids), batch.attention_mask),
    ]:
        assert masking_rates(ids, where, mask) == pytest.approx([0.3, 0.3, 0, 0.6], abs=0.03)


def test_lesson_05_has_the_batches_and_the_loss_of_its_finding():
    names = variables("05_infoxlm", until="step_loss")
    start, recipe = names["start"], names["recipe"]
    batches = batches_for(start, names["examples"], xlco.XLCO, recipe, 0)
    assert isinstance(batches.collate, Collator) and batches.collate == names["collate"]

    model = InfoXLM(start.model, temperature=recipe.temperature).train()
    names |= {"momentum_encoder": copy.deepcopy(model.momentum_encoder), "queue": model.queue}
    optimizer = torch.optim.SGD(start.model.parameters(), lr=0.1)
    # Later steps also depend on the queue and on the momentum encoder.
    for with_xlco, batch in zip([False, True, True, True], batches.stream(), strict=False):
        own, _ = names["step_loss"](start.model, batch, with_xlco)
        recorded, _ = xlco.step_loss(model, batch, with_xlco)
        assert recorded.item() == pytest.approx(own.item(), rel=1e-4)
        recorded.backward()
        optimizer.step()
        optimizer.zero_grad()


def test_lesson_10_gives_each_subword_of_the_training_text_the_row_that_its_findings_do():
    names = variables("10_parent_child", until="parent_weights")
    parent, child, text = names["parent"].source, names["spanish"], names["spanish_text"]
    rows = remap(parent, child, text)
    occurring = sorted({i for sentence in text for i in child.encode(sentence)})
    assert {child.pieces([i]) == parent.pieces([rows[i]]) for i in occurring} == {True, False}
    own = names["parent_weights"]["source_embedding.weight"]
    assert own[occurring].equal(names["french_table"][rows][occurring])
