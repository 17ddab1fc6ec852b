import json
import random
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from course_kit.bart.pretraining import bart_recipe
from course_kit.data.corpora import Corpus
from course_kit.data.mining import MiningDataset
from course_kit.encoders import load_encoder
from course_kit.findings import FINDINGS, load_finding, verdict_of
from course_kit.training import History
from course_kit.translation.presets import hunger_budgets
from course_kit.translation.scores import bleu_counts
from course_lib.alignment.mining import Mined
from course_lib.data.batching import Batches
from course_lib.metrics import search_error, strict_f1
from course_lib.models import Transformer, TransformerConfig
from course_lib.objectives.masking import Collator, token_loss
from course_lib.training import evaluate
from course_tools.cli.learning import reproduce
from course_tools.experiments import experiment
from course_tools.experiments.conditions import run_seeds
from course_tools.experiments.contrasts import Scores, bleu, mean, perplexity
from course_tools.experiments.embeddings import embedding_alignment, laser_zero_shot, margin
from course_tools.experiments.encoders import evaluation, related_lm
from course_tools.experiments.runs import training_into
from course_tools.experiments.translation import bottleneck
from course_tools.experiments.xlm_t import xlm_t_init

# Their conditions have equal updates, and need not converge.
EQUAL_COMPUTE = ("laser_zero_shot", "tlm", "xlco")


@pytest.mark.slow
def test_reproduce_writes_a_finding(course, tmp_path):
    done = course("reproduce", "beam", "--seeds", "4, 5", "--out", "mine")
    assert done.returncode == 0, done.stderr
    facts = json.loads((tmp_path / "mine" / "beam.json").read_bytes())
    assert (facts["data"], facts["scale"], facts["seeds"]) == ("builtin", "smoke", [4, 5])
    assert {len(values) for values in facts["arms"].values()} == {2}


def test_reproduce_says_how_long_each_finding_takes_before_any_starts(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("course_tools.experiments.experiment", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        reproduce(["layers", "beam", "within_across"], "full", out=tmp_path)
    said = capsys.readouterr().err
    assert re.fullmatch(
        r"layers takes less than a minute .*\n"
        r"beam takes about \d+ minutes .*\nwithin_across takes about \d+ hours .*\n",
        said,
    )


@pytest.mark.parametrize(
    ("last_run", "warned"),
    [({"converged": False}, True), ({"converged": True}, False), ({}, False)],
)
def test_reproduce_warns_of_runs_that_did_not_converge(
    tmp_path, monkeypatch, capsys, last_run, warned
):
    finding = replace(load_finding("beam"), runs={"a": [{"converged": True}, last_run]})
    monkeypatch.setattr(experiment("beam"), "run", lambda *_: finding)
    reproduce(["beam"], "laptop", out=tmp_path)
    assert ("1 of 2 runs were still improving" in capsys.readouterr().err) is warned


@pytest.mark.slow
@pytest.mark.parametrize("name", FINDINGS)
def test_an_experiment_gives_the_recorded_conditions(tmp_path, name):
    module = experiment(name)
    facts = json.loads(module.run("smoke", [4], tmp_path).save(tmp_path).read_bytes())
    assert (facts["data"], facts["scale"], facts["seeds"]) == ("builtin", "smoke", [4])
    assert {len(values) for values in facts["arms"].values()} == {1}
    # The built-in corpus is for working without downloads.
    own = [x for x in load_finding(name).arms if not re.search("MiniLM|LaBSE|DistilBERT|CNN", x)]
    if name == "data_hunger":  # whose sizes follow the scale
        own = [f"{x.partition(' @ ')[0]} @ {n}" for n in hunger_budgets("smoke") for x in own[:3]]
    if name == "zero_shot_translation":  # with our own encoders, and without Finnish
        conditions = [module.SCRATCH, *module.SHIPPED]
        own = [f"{x} @ {language}" for x in conditions for language in ("de", "fr", "es", "tr")]
    if name == "within_across":  # with our own encoders
        kinds, scores = ("NLI", "QA"), ("within", "across")
        own = [f"{x} @ {k} {s}" for k in kinds for x in module.SMALL_ENCODERS for s in scores]
    assert list(facts["arms"]) == own


@pytest.mark.parametrize("name", FINDINGS)
def test_a_recorded_verdict_follows_from_its_numbers(name):
    finding = load_finding(name)
    module = experiment(name)
    # Two fine-tune large pretrained models, which take an hour or more each.
    count = {"within_across": 1, "xlm_t_init": 1, "freezing": 10}.get(name, 3)
    assert (finding.scale, finding.seeds) == ("full", list(range(1, count + 1)))
    assert "builtin" not in finding.data
    assert finding.contrasts
    assert (finding.claim, finding.verdict) == (module.CLAIM, verdict_of(finding.contrasts))
    assert finding.holds == (finding.verdict == "holds")
    runs = [run for each in finding.runs.values() for run in each]
    if name in EQUAL_COMPUTE:
        assert len({run["updates"] for run in runs}) == 1
    else:
        assert all(run["converged"] for run in runs)


@pytest.mark.parametrize("seed", range(5))
def test_the_rows_of_a_search_add_up_to_its_error_in_both_directions(seed):
    a, noise = torch.randn(2, 50, 4, generator=torch.Generator().manual_seed(seed))
    b = a + 0.4 * noise
    found = mean(np.sum(laser_zero_shot.search_errors(a, b), axis=0))
    assert 0 < found == pytest.approx(50 * (search_error(a, b) + search_error(b, a)))


@pytest.mark.parametrize("seed", range(20))
def test_the_documents_counts_add_up_to_their_strict_f1(seed):
    rng, sides = random.Random(seed), [(), (0,), (1,), (0, 1)]
    links = [(a, b) for a in sides for b in sides if a or b]
    documents = [(rng.sample(links, 6), rng.sample(links, 8)) for _ in range(3)]
    total = np.sum([embedding_alignment.link_counts(*x) for x in documents], axis=0)
    assert embedding_alignment.f1_of_counts(total) == pytest.approx(strict_f1(documents))


def test_mining_counts_each_kept_and_each_missed_pair_for_its_source_sentence():
    dataset = MiningDataset("toy", [""] * 40, [""] * 40, {(i, i) for i in range(30)})
    pairs = [Mined(1.0, i, i) for i in range(20)] + [Mined(1.0, 20, 39), Mined(1.0, 39, 20)]
    rows = margin.held_out_counts(pairs, dataset, seed=1)
    assert rows[[0, 20, 21, 38, 39]].tolist() == [
        [1, 1, 1], [0, 1, 1], [0, 0, 1], [0, 0, 0], [0, 1, 0],
    ]  # fmt: skip
    assert margin.f1_of_counts(rows.sum(0)) == pytest.approx(100 * 2 * 20 / (22 + 30))


def test_a_mining_threshold_is_not_chosen_on_the_pairs_that_it_scores():
    dataset = MiningDataset("toy", [""] * 40, [""] * 40, {(i, i) for i in range(20)})
    pairs = [Mined(1 - i / 100, i, i) for i in range(40)]
    counts = [margin.held_out_counts(pairs, dataset, seed) for seed in range(10)]
    scores = [margin.f1_of_counts(rows.sum(0)) for rows in counts]
    assert 80 < min(scores) < max(scores) == 100  # its own best threshold would always give 100


@pytest.mark.parametrize("norm", ["pre", "post"])
def test_long_embeddings_do_not_make_a_new_decoder_confident(norm):
    torch.manual_seed(0)
    model = Transformer(TransformerConfig(500, 500, dim=64, norm=norm, tie="all")).eval()
    torch.nn.init.normal_(model.output.weight, std=1.0)
    source, target = torch.randint(5, 500, (2, 4, 9))
    assert model(source, target).std() > 6
    xlm_t_init.scale_logits(model)
    assert model(source, target).std().item() == pytest.approx(1, abs=0.2)


def test_the_mean_over_directions_is_not_the_bleu_of_their_pooled_counts():
    references = ["a b c d e", "f g h i j k l m n o p q"]
    rows = [bleu_counts([x], [y]) for x, y in zip(["a b c d e", "z"], references, strict=True)]
    directions = [Scores(x.numpy()[None], bleu) for x in rows]
    assert [x.by_seed() for x in directions] == [[100], [0]]
    assert xlm_t_init.mean_bleu(directions).by_seed() == [50]


def test_joining_captions():
    pairs = [(letter, letter.upper()) for letter in "abcde"]
    assert bottleneck.join(pairs, 2) == [("a b", "A B"), ("c d", "C D")]


def test_the_rows_of_a_perplexity_add_up_to_the_mean_loss():
    encoder, sentences = load_encoder("xlm-mlm"), ["A dog runs.", "Two men sit. " * 15, "A cat."]
    total = np.sum(related_lm.token_losses(encoder, sentences), axis=0)
    examples = related_lm._examples(encoder, {1: sentences})
    batches = Batches(examples, 4096, Collator(len(encoder.subwords), "clm", language_dropout=0))
    loss = evaluate(encoder.model, batches, token_loss)
    assert np.log(perplexity(total)) == pytest.approx(loss, rel=1e-4)


def test_a_captions_label_is_its_first_whole_word_that_is_one():
    english = ["A Woman and a man.", "A German policeman's dog.", "Two women.", "A snowman."]
    labels = evaluation.labels_of([(x, "Ein Mann.") for x in english]).tolist()
    assert [evaluation.LABELS[x] for x in labels[:3]] == ["woman", "dog", "women"]
    assert labels[3] == -1


@pytest.mark.parametrize("aligned", [True, False])
def test_only_an_aligned_encoder_retrieves_and_classifies_in_german(aligned):
    words = evaluation.LABELS * 12
    pairs = [(f"{word} {i}", f"Deutsch {i}") for i, word in enumerate(words)]
    generator = torch.Generator().manual_seed(0)
    meanings = torch.eye(10, 40).repeat(12, 1) + 0.05 * torch.randn(120, 40, generator=generator)
    noise = torch.randn(120, 40, generator=generator)

    def vectors(sentences, first):
        numbers = [int(x.split()[1]) for x in sentences]
        if not sentences[0].startswith("Deutsch"):
            return meanings[numbers].expand(2, -1, -1)
        # Only the last layer can be aligned, and a constant offset must not count against it.
        return torch.stack([noise[numbers], (meanings if aligned else noise)[numbers] + 3])

    corpus = Corpus("toy", "en", "de", pairs[:60], pairs[60:90], pairs[90:])
    items = evaluation.tested(SimpleNamespace(vectors=vectors), corpus, 30)
    scores = {name: evaluation.percent(np.sum(rows, axis=0)) for name, rows in items.items()}
    assert (scores[evaluation.ENGLISH], scores[evaluation.MAJORITY]) == (100, 10)
    for test in (evaluation.MEAN_STATE, evaluation.GERMAN):
        assert scores[test] == 100 if aligned else scores[test] < 30


def test_each_condition_gets_the_runs_of_its_own_seeds(tmp_path):
    conditions = {name: lambda seed, name=name: {"made": f"{name}{seed}"} for name in "abc"}
    runs = run_seeds(conditions, "key", [7, 4], tmp_path)
    assert runs == {x: [{"made": f"{x}{s}", "seed": s} for s in (7, 4)] for x in "abc"}


def test_a_shipped_model_trains_with_a_bar_and_a_checkpoint_beside_its_folder(tmp_path, capsys):
    with training_into(tmp_path / "de-en", 8) as options:
        options["callback"](History(8, step=8))
    assert options["checkpoint"] == tmp_path / "de-en.progress.safetensors"
    assert re.search("de-en.*8/8", capsys.readouterr().err)


def test_bart_is_pretrained_no_less_at_the_full_scale_than_on_a_laptop():
    steps = {scale: bart_recipe(scale).settings.steps for scale in ("laptop", "full")}
    assert steps["full"] >= steps["laptop"]
