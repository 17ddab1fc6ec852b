"""Answers to try lesson 04's tests with. docs/writing-a-lesson.md describes this file."""

WRONG = {
    "mask_tokens": [
        ("replacement < 0.8", "replacement < 1", "Every chosen token is masked"),
        (" & (ids >= FIRST_WORD)", "", "special token was chosen"),
        ("torch.where(chosen, corrupted, ids)", "corrupted", "although `chosen` is False"),
        ("replacement < 0.9", "replacement < 0.1", "0% random"),
        ("randint(FIRST_WORD,", "randint(0,", "from FIRST_WORD"),
        ("vocab, ids.shape,", "vocab, (1,),", "its own random subword"),
        (
            "replacement = torch.rand(ids.shape, generator=generator)",
            "replacement = torch.rand(ids.shape)",
            "same seed",
        ),
        ("< rate", "< 0.15", "follow `rate`"),
        (">= FIRST_WORD", "> FIRST_WORD", None),
        (
            "(torch.rand(ids.shape, generator=generator) < rate)",
            "(torch.rand(ids.shape, generator=generator).add(ids < FIRST_WORD).argsort(1).argsort(1) < (rate * (ids >= FIRST_WORD).sum(1, keepdim=True)).round())",
            "too little from row to row",
        ),
        (
            "replacement = torch.rand(ids.shape,",
            "replacement = torch.rand((len(ids), 1),",
            "varies too much",
        ),
        ("vocab, ids.shape,", "vocab, (len(ids), 1),", "its own random subword"),
        (
            "    chosen = (",
            "    generator = torch.Generator().manual_seed(7)\n    chosen = (",
            "Another seed",
        ),
    ],
    "causal_loss": [
        ("logits[:, :-1].flatten(0, 1), ids[:, 1:]", "logits.flatten(0, 1), ids", "its own token"),
        ("[:, :-1].flatten(0, 1), ids[:, 1:]", "[:, 1:].flatten(0, 1), ids[:, :-1]", "wrong way"),
        (", ignore_index=PAD", "", "padding is counted"),
        ("=PAD", "=PAD, reduction='sum'", "the sum"),
        ("logits[:, :-1]", "logits[:, :-1].softmax(-1)", "applied twice"),
        (
            "logits[:, :-1].flatten(0, 1), ids[:, 1:].flatten()",
            "logits[:, :-1].reshape(len(ids), logits.size(2), -1), ids[:, 1:]",
            "`reshape` mixes",
        ),
    ],
    "tlm_input": [
        ("*range(len(first)), *range(len(second))", "*range(len(first + second))", "restart at 0"),
        ("*range(len(second))", "*range(len(first))", "differ in length"),
        ("[second_language]", "[first_language]", "first one's language"),
        ("return first + second", "first += second\n    return first", "was changed"),
    ],
    "embed": [
        (" + language_table(languages)", "", "language is left out"),
        (
            "position_table(positions)",
            "position_table(torch.arange(ids.size(1)))",
            "counted again",
        ),
        (
            "(positions) + language_table(languages)",
            "(languages) + language_table(positions)",
            "swapped",
        ),
        ("language_table(languages)", "language_table(languages).detach()", "the language table"),
        ("token_table(ids)", "token_table(ids).abs()", None),
    ],
    "tlm_mask": [
        (" | is_tlm[:, None, None]", "", "the translation is hidden"),
        ("is_tlm[:, None, None]", "is_tlm.any()", "both sentences are visible"),
        (" | is_padding[:, :, None]", "", "padding has no key at all"),
        (" & ~is_padding[:, None, :]", "", "padding is a key"),
        (
            "allowed & ~is_padding[:, None, :]",
            "~allowed | is_padding[:, None, :]",
            "True marks what is forbidden",
        ),
        (
            "allowed & ~is_padding[:, None, :]",
            "(allowed & ~is_padding[:, None, :]).mT",
            "queries and keys are swapped",
        ),
        ("ids == PAD", "languages == 0", None),
    ],
    "translation_gain": [
        ("return (", "return -(", "sign is reversed"),
        (
            "cross_entropy(alone, answers) - F.cross_entropy",
            "nll_loss(alone, answers) - F.nll_loss",
            "raw logits",
        ),
        (".item()", "", "plain float"),
        (".item()", ".item() * len(answers)", "the sum"),
        (").item()", ").abs().item()", None),
    ],
    "word_distances": [
        ("F.cosine_similarity(a, b, dim=1)", "(a * b).sum(dim=1)", "dot product"),
        ("norm(dim=1)", "square().sum(dim=1)", "squared"),
        ("norm(dim=1)", "norm()", "whole matrix"),
        ("F.cosine_similarity(a, b, dim=1)", "(F.normalize(a) @ F.normalize(b).T)", "every row"),
        ("norm(dim=1)", "abs().sum(dim=1)", "L1 distance"),
        ("(a, b, dim=1)", "(a, b, dim=0)", "the columns"),
    ],
}

RIGHT = """
def mask_tokens(ids, vocab, rate, generator):
    def coin(p):
        return torch.bernoulli(torch.full(ids.shape, p), generator=generator).bool()
    chosen = coin(rate) & (ids > MASK)
    masked = chosen & coin(0.8)
    swapped = chosen & ~masked & coin(0.5)
    out = ids.masked_fill(masked, MASK)
    out[swapped] = torch.randint(4, vocab, (int(swapped.sum()),), generator=generator)
    return out, chosen

def causal_loss(logits, ids):
    steps = [(b, t) for b in range(len(ids)) for t in range(1, ids.size(1)) if ids[b, t]]
    return -sum(logits[b, t - 1].log_softmax(0)[ids[b, t]] for b, t in steps) / len(steps)

def tlm_input(first, second, first_language, second_language):
    rows = [(x, i, n) for s, n in ((first, first_language), (second, second_language)) for i, x in enumerate(s)]
    return [list(column) for column in zip(*rows)]

def embed(ids, positions, languages, token_table, position_table, language_table):
    return language_table.weight[languages] + position_table.weight[positions] + token_table.weight[ids]

def tlm_mask(ids, languages, is_tlm):
    masks = []
    for row, language, both in zip(ids, languages, is_tlm):
        mask = (row != PAD).repeat(len(row), 1)
        if not both:
            mask[row != PAD] &= language[row != PAD, None] == language
        masks.append(mask)
    return torch.stack(masks)

def translation_gain(alone, together, answers):
    rise = together.log_softmax(1) - alone.log_softmax(1)
    return float(rise[torch.arange(len(answers)), answers].mean())

def word_distances(a, b):
    return float((F.normalize(a) * F.normalize(b)).sum() / len(a)), float(torch.cdist(a, b).diag().mean())
"""

# A test cell has a `gains` too, so the experiment's is read through `encoders`.
RESULT = "[gains[x] for x in encoders], distances, perplexity"
