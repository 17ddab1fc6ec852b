"""Starting from an encoder, tags and sampling."""

from collections import Counter

import pytest
import tiny
import torch

from course_kit.encoders.loading import load_encoder
from course_kit.encoders.xlmr import XLMR, from_xlm_roberta
from course_kit.translation.translator import Translator, save_translator
from course_kit.xlm_t import new_translator, with_target_language, xlm_t_recipe
from course_lib.data.sampling import SampledBatches, shares, temperature_at
from course_lib.data.subwords import BOS, EOS, PAD
from course_lib.errors import CourseError
from course_lib.models.xlm_t import STARTS, xlm_t
from course_tools.experiments.xlm_t.trimmed_xlmr import trimmed


def encoder_states(model, ids):
    return model.encoder(model.source_embedding(ids), (ids != PAD)[:, None, None])[0]


def assert_reads_as(theirs, xlm, ids, tolerance=1e-4):
    """`ids` are theirs, padded with their 1."""
    real, ours = ids != 1, torch.where(ids < 2, 1 - ids, ids)
    with torch.no_grad():
        expected = theirs(ids, attention_mask=real.long(), output_hidden_states=True).hidden_states
        found = xlm(ours, torch.arange(ids.size(1)), torch.zeros_like(ids), real[:, None])
        found.append(encoder_states(xlm_t(xlm, 1).to(xlm.norm.bias.dtype).eval(), ours))
    for a, b in zip(found, [*expected, expected[-1]], strict=True):
        torch.testing.assert_close(a[real], b[real], atol=tolerance, rtol=0)
    torch.testing.assert_close(found[-1][real], expected[-1][real], atol=1e-4, rtol=0)


def small_xlm_roberta(**changes):
    import transformers

    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 24}
    options = {"num_hidden_layers": 3, "type_vocab_size": 1, "layer_norm_eps": 1e-5} | changes
    model = transformers.XLMRobertaModel(
        transformers.XLMRobertaConfig(vocab_size=30, **sizes, **options)
    )
    for weight in model.parameters():  # so that no norm or bias is at its default
        weight.data.normal_(std=0.5)
    return model.eval()


def test_a_small_xlm_roberta_gives_the_same_states():
    theirs, ids = small_xlm_roberta(), torch.tensor([[0, 7, 29, 9, 2], [0, 5, 2, 1, 1]])
    assert_reads_as(theirs, from_xlm_roberta(theirs), ids)
    with pytest.raises(CourseError, match="not built as"):
        from_xlm_roberta(small_xlm_roberta(hidden_act="relu"))


def test_the_language_tags_of_xlm_roberta_do_not_depend_on_when_it_is_loaded():
    theirs = small_xlm_roberta()
    first = from_xlm_roberta(theirs).tokens.weight
    torch.rand(5)
    assert torch.equal(from_xlm_roberta(theirs).tokens.weight, first)
    assert not torch.equal(first[-1], first[-2])


@pytest.mark.pretrained
def test_the_real_xlm_roberta_gives_the_same_states(tmp_path):
    from course_kit.huggingface import load_pretrained

    (tokenizer, theirs), encoder = load_pretrained(XLMR), load_encoder(XLMR)
    sentences = ["Ein kleiner Hund läuft über die Straße.", "你好", "Bonjour !"]
    ids = tokenizer(sentences, padding=True, return_tensors="pt")["input_ids"]
    # Some middle layers' features are so large that float32's rounding can pass 1e-4.
    assert_reads_as(theirs, encoder.model, ids, tolerance=1e-3)
    assert_reads_as(theirs.double(), encoder.model.double(), ids)
    assert encoder.encode(sentences[0]) == [BOS, *ids[0, 1:].tolist()]
    subwords = encoder.subwords
    assert subwords.decode([subwords.tags[0], *subwords.encode("你好")]) == "你好"
    with pytest.raises(CourseError, match="cannot hold XLM-R's vocabulary"):
        save_translator(Translator(tiny.transformer(), subwords, subwords), tmp_path / "model")


@pytest.mark.pretrained
def test_a_trimmed_xlm_roberta_reads_its_corpus_as_the_lower_layers_did():
    from course_kit.huggingface import load_pretrained

    tokenizer, theirs = load_pretrained(XLMR)
    sentences = ["Ein kleiner Hund läuft über die Straße.", "¿Dónde está el niño?"]
    with torch.no_grad():
        inputs = [tokenizer(x, return_tensors="pt") for x in sentences]
        expected = [theirs(**x, output_hidden_states=True).hidden_states[2] for x in inputs]
        encoder = trimmed(tokenizer, theirs, sentences, layers=2)
        model, subwords = xlm_t(encoder.model, 1).eval(), encoder.subwords
        for sentence, states in zip(sentences, expected, strict=True):
            assert subwords.pieces(subwords.encode(sentence)) == tokenizer.tokenize(sentence)
            found = encoder_states(model, torch.tensor([encoder.encode(sentence)]))
            torch.testing.assert_close(found, states, atol=1e-3, rtol=0)
    assert len(subwords) < 100
    # A new word is spelled from the corpus's characters.
    assert subwords.decode([subwords.tags[0], *subwords.encode("die Sterne")]) == "die Sterne"


@pytest.mark.parametrize("start", STARTS)
def test_what_each_start_inherits(start):
    xlm = tiny.xlm()
    for weight in xlm.parameters():
        weight.data.normal_()
    model, theirs = xlm_t(xlm, 2, start), {x.sum().item() for x in xlm.parameters()}
    inherited = {name for name, x in model.state_dict().items() if x.sum().item() in theirs}
    table = {"target_embedding.tokens.weight", "output.weight"}
    assert (
        inherited
        == {
            "none": set(),
            "encoder": {x for x in model.state_dict() if x.startswith(("source", "encoder"))}
            | table,
            "both": {x for x in model.state_dict() if ".cross_" not in x},
        }[start]
    )
    assert not {x.data_ptr() for x in xlm.parameters()} & {x.data_ptr() for x in model.parameters()}


def test_a_tag_comes_first_and_no_text_can_forge_one():
    translator = new_translator(xlm_t_recipe())
    tags, text = translator.source.tags, "<0xF6> öÿ \U0010ffff"
    assert len(set(tags)) == 11 and not set(tags) & set(translator.source.encode(text))
    assert with_target_language(translator, "de").encode(text) == [
        tags[2],
        *translator.source.encode(text),
        EOS,
    ]
    assert with_target_language(translator, "de").translate([""]) == [""]


def test_each_epoch_follows_its_temperature():
    sizes = [900, 90, 10]
    corpora = [[([tag, 5], [6])] * size for tag, size in enumerate(sizes)]
    batches = SampledBatches(corpora, lambda n: shares(sizes, temperature_at(n)), 200, 100)
    for epoch, expected in {0: [900, 90, 10], 5: [491, 310, 200], 9: [491, 310, 200]}.items():
        drawn = Counter(batches.examples[i][0][0] for group in batches.plan(epoch) for i in group)
        assert [drawn[tag] for tag in range(3)] == expected
