# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#     notebook_metadata_filter: kernelspec,jupytext,-jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown] slides=["Today it holds", "You can reconstruct", "The second sentence", "Its mask (▢)", "How can we ..."]
# # 11 · BART: pretraining by denoising
#
# > *Today it holds ▢ books. The library ▢ in 1902.*
#
# You can reconstruct this text. The second sentence belongs first. Its mask (▢) probably replaces one word, and the other mask could replace one word or several. To see that, you used grammar, some knowledge of libraries, and the usual order of events in a story. Nobody had to label anything, because the original text is the answer.
#
# [Lesson 10](../10_parent_child/10_parent_child.ipynb) started from a model that had been trained on parallel text, which is scarce. Monolingual text is plentiful. **How can we pretrain a whole encoder-decoder on monolingual text, and which kind of corruption teaches it most?** BART (Lewis et al. 2020) corrupts a document, and trains the model to reconstruct the original.
#
# By the end you can write all five of BART's noising functions, pretrain a small BART with them, and compare pretraining objectives fairly. Allow about 90 minutes, four of them for training.
#
# **Before you start.** You need subwords ([lesson 00](../00_welcome/00_welcome.ipynb)), masked language modelling ([lesson 04](../04_xlm/04_xlm.ipynb)), teacher forcing and cross-entropy ([lesson 07](../07_seq2seq/07_seq2seq.ipynb)), and the Transformer ([lesson 08](../08_transformer/08_transformer.ipynb)). The [glossary](../../docs/glossary.md) defines the terms and symbols.
#
# **How to work.** In each exercise, replace `raise NotImplementedError()` with your code, run the cell, then run the folded test cell below it. A failing test shows what it expected, and names your mistake if it recognises it. Use Python and PyTorch, but not the functions of the course's packages (`course_lib`, `course_kit`). Grading also tries other inputs, under the same rules.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
from collections.abc import Callable

import torch
from torch import Tensor

from course_kit.checks import expect, expect_several, require
from course_kit.lesson import Lesson

lesson = Lesson("11_bart_noising", version=2)
PAD, BOS, EOS, MASK = range(4)


def seeded(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(seed)


# %% [markdown] slides=["BERT is a", "GPT is an", "BART is lesson", "Let $x$ be ...", "For example, let ...", "A model that", "The function that", "Token masking is ...", "Both noises choose"]
# ## 1. An encoder, a decoder, or both
#
# BERT is a **bidirectional encoder**: every position attends to the whole input. That suits tasks such as classification, where the model only has to understand a text. But BERT predicts the token at each **masked position** independently of its other predictions, and it cannot generate a text of a different length.
#
# GPT is an **autoregressive decoder**: it generates one token after another, and predicts each token from the tokens before it. That suits text generation, but no position can attend to the tokens on its right.
#
# Translation and summarisation need both abilities, because the model must read all of one text and then generate another. BART is [lesson 08](../08_transformer/08_transformer.ipynb)'s Transformer: a bidirectional encoder and an autoregressive decoder, joined by cross-attention. Both are pretrained together. The encoder reads a corrupted text. The decoder attends to the encoder's states, and generates the original text.
#
# ![BERT predicts masked tokens, GPT the next token, and BART's decoder the whole original text from the encoder's states for a corrupted text](figures/three.svg)
#
# Let $x$ be the original text, and $\tilde{x}$ its corrupted version. The **reconstruction loss** is the cross-entropy of the original tokens. It is the loss of a translation model whose source is $\tilde{x}$ and whose target is $x$:
#
# $$\mathcal{L} = -\sum_{t} \log p(x_t \mid x_{<t},\ \tilde{x})$$
#
# Here $x_{<t}$ stands for the original tokens before position $t$. For example, let $x$ be `A B C` and $\tilde{x}$ be `A ▢ C`. Suppose that the decoder gives the probability 0.9 to `A` and to `C`, which it can copy, and 0.2 to `B`, which it must predict from the context. These three tokens add $0.105 + 1.609 + 0.105 \approx 1.82$ to the loss, so most of the loss comes from the masked token.
#
# A model that is trained to reconstruct its input from a corrupted version is a **denoising autoencoder**. The training is **self-supervised**: the targets come from the text itself, and not from labels. The function that corrupts the text is the **noising function**, or **noise** for short. BERT has one output for each input position, so its noise must keep the length of the text. BART's input and output may differ in length, so any noise can be used. The paper compares five.
#
# ![The original A B C . D E . after masking, deletion, infilling, permutation and rotation, and what the model must predict in each case](figures/noises.svg)
#
# In all the exercises, a text is a list of token ids, and a token is a subword. The list has no special tokens: we add those after the noise, so that the noise cannot change them. These rules hold for every noise:
#
# - The text may be empty.
# - Return a new list, and do not change the lists that you are given.
# - Take all random numbers from `generator`.
#
# ## 2. Masking and deletion
#
# **Token masking** is BERT's noise: some tokens are replaced by a special token, the **mask**. **Token deletion** removes tokens and puts nothing in their place. Deletion is harder to undo, because the model must also find the positions where tokens are missing. In *the library in 1902*, nothing marks the missing verb.
#
# Both noises choose each token independently, with a probability that we call the **rate**. So the number of chosen tokens is random too. At a rate of 0.3, a text of 10 tokens has 3 chosen tokens on average, but it has none with probability $0.7^{10} \approx 0.03$.

# %% [markdown]
# ### Exercise 1: token masking
#
# Replace each token by `mask` with probability `rate`, independently of the other tokens.
#
# This is simpler than [lesson 04](../04_xlm/04_xlm.ipynb)'s masking. A chosen token always becomes the mask. You also need not return the masked positions, because BART's loss covers all positions. (The mask's id is an argument because the released BART, which you will use later, has a different id for it.)
#
# <details><summary>Hint 1</summary>
#
# `torch.rand(len(tokens), generator=generator)` draws one number from 0 to 1 for each token.
# </details>
# <details><summary>Hint 2</summary>
#
# Such a number is below 0.3 in 30% of all draws. How can each token use its own number to decide?
# </details>


# %% nbgrader={"grade": false, "grade_id": "mask_tokens", "locked": false, "schema_version": 3, "solution": true, "task": false}
def mask_tokens(tokens: list[int], rate: float, mask: int, generator: torch.Generator) -> list[int]:
    """A list of the same length, with about a share `rate` of masks.

    Example: [10, 11, 12, 13] with mask=3 may become [10, 3, 12, 13].
    """
    ### BEGIN SOLUTION
    draws = torch.rand(len(tokens), generator=generator).tolist()
    return [mask if draws[i] < rate else token for i, token in enumerate(tokens)]
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_mask_tokens", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test mask_tokens.
with lesson.test(mask_tokens, on_error="`tokens` is a plain list, and may be empty."):
    tokens = list(range(10, 2010))
    got = mask_tokens(tokens, 0.3, 7, seeded(1))
    require(
        isinstance(got, list) and tokens == list(range(10, 2010)),
        "Return a new list, and leave `tokens` as it is.",
    )
    expect("The length", len(got), 2000, hint="a masked token keeps its place.")
    require(
        all(a in (b, 7) for a, b in zip(got, tokens, strict=True)),
        "The result has an unexpected id. A token should stay, "
        "or become the `mask` that was passed in.",
    )
    share = got.count(7) / 2000
    require(
        not 0.65 < share < 0.75,
        f"{share:.0%} of the tokens are masked at a rate of 0.3. "
        "`rate` is the probability to be masked, not to stay.",
    )
    require(
        0.25 < share < 0.35,
        f"{share:.0%} of the tokens are masked at a rate of 0.3. It should be about 30%, "
        "with a decision made once for each token.",
    )
    require(
        got != mask_tokens(tokens, 0.3, 7, seeded(2)),
        "Two seeds mask the same tokens: draw with `generator`.",
    )
    require(
        mask_tokens(tokens, 0.3, 7, seeded(1)) == got,
        "The same seed gives another result: pass `generator` to whatever draws.",
    )
    got = mask_tokens(tokens[:20], 1.0, 7, seeded(1))
    expect("At a rate of 1", got, [7] * 20, hint="use the given `rate`.")
    generator = seeded(3)
    results = [mask_tokens([9, 9, 9], 0.4, 7, generator) for _ in range(600)]
    for pattern in [[a, b, c] for a in (7, 9) for b in (7, 9) for c in (7, 9)]:
        share = results.count(pattern) / 600
        right = 0.4 ** pattern.count(7) * 0.6 ** pattern.count(9)
        require(
            abs(share - right) < 0.08,
            f"With mask=7 and rate=0.4, [9, 9, 9] becomes {pattern} in {share:.0%} of the calls. "
            f"If each position is masked independently, that happens in {right:.0%}.",
        )
    ### BEGIN HIDDEN TESTS
    expect(
        "Rates of 0 and 1, and no tokens",
        [
            mask_tokens(x, rate, 3, seeded(1))
            for x, rate in [([8, 9], 0.0), ([8, 9], 1.0), ([], 0.5)]
        ],
        [[8, 9], [3, 3], []],
    )
    require(mask_tokens(tokens, 0.0, 7, seeded(1)) is not tokens, "Return a new list.")
    for rate in (0.045, 0.955):
        share = mask_tokens([0, 9] * 2000, rate, 7, seeded(4)).count(7) / 4000
        require(abs(share - rate) < 0.02, f"{share:.1%} are masked at a rate of {rate}.")
    ### END HIDDEN TESTS

# %% [markdown]
# ### Exercise 2: token deletion
#
# Delete each token with probability `rate`, independently of the others.
#
# <details><summary>Hint 1</summary>
#
# Draw one random number for each token, as for masking. This time the chosen tokens are left out of the result.
# </details>
# <details><summary>Hint 2</summary>
#
# Decide for each position, and not for each token id. If *the* occurs twice, one may be deleted and the other kept.
# </details>


# %% nbgrader={"grade": false, "grade_id": "delete_tokens", "locked": false, "schema_version": 3, "solution": true, "task": false}
def delete_tokens(tokens: list[int], rate: float, generator: torch.Generator) -> list[int]:
    """The tokens that are kept, in their order.

    Example: [10, 11, 12, 13] may become [10, 12, 13].
    """
    ### BEGIN SOLUTION
    draws = torch.rand(len(tokens), generator=generator).tolist()
    return [token for i, token in enumerate(tokens) if draws[i] >= rate]
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_delete_tokens", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test delete_tokens.
with lesson.test(delete_tokens, on_error="`tokens` is a plain list, and may be empty."):
    tokens = list(range(10, 2010))
    got = delete_tokens(tokens, 0.3, seeded(1))
    require(
        isinstance(got, list) and tokens == list(range(10, 2010)),
        "Return a new list, and leave `tokens` as it is.",
    )
    require(
        got == sorted(set(got) & set(tokens)),
        "The result has new, repeated or reordered ids. The kept tokens should stay in order, "
        "with nothing in place of the deleted tokens.",
    )
    share = 1 - len(got) / 2000
    require(
        not 0.65 < share < 0.75,
        f"{share:.0%} of the tokens are deleted at a rate of 0.3. "
        "`rate` is the probability to be deleted, not to stay.",
    )
    require(
        0.25 < share < 0.35,
        f"{share:.0%} of the tokens are deleted at a rate of 0.3. It should be about 30%, "
        "with a decision made once for each token.",
    )
    require(
        got != delete_tokens(tokens, 0.3, seeded(2)),
        "Two seeds delete the same tokens: draw with `generator`.",
    )
    require(
        delete_tokens(tokens, 0.3, seeded(1)) == got,
        "The same seed gives another result: pass `generator` to whatever draws.",
    )
    got = delete_tokens(tokens[:20], 1.0, seeded(1))
    expect("At a rate of 1", got, [], hint="use the given `rate`.")
    generator = seeded(3)
    results = [delete_tokens([6, 0, 5], 0.4, generator) for _ in range(600)]
    for kept in ([], [6], [0], [5], [6, 0], [6, 5], [0, 5], [6, 0, 5]):
        share = results.count(kept) / 600
        right = 0.6 ** len(kept) * 0.4 ** (3 - len(kept))
        require(
            abs(share - right) < 0.08,
            f"With rate=0.4, [6, 0, 5] becomes {kept} in {share:.0%} of the calls. "
            f"If each position is deleted independently, that happens in {right:.0%}.",
        )
    ### BEGIN HIDDEN TESTS
    require(
        400 < len(delete_tokens([9] * 1000, 0.5, seeded(3))) < 600,
        "Of 1,000 equal tokens, far too many or too few are kept. Decide for each position.",
    )
    expect(
        "Rates of 0 and 1, and no tokens",
        [
            delete_tokens(x, rate, seeded(1))
            for x, rate in [([8, 9], 0.0), ([8, 9], 1.0), ([], 0.5)]
        ],
        [[8, 9], [], []],
    )
    require(delete_tokens(tokens, 0.0, seeded(1)) is not tokens, "Return a new list.")
    for rate in (0.045, 0.955):
        share = 1 - len(delete_tokens(tokens * 2, rate, seeded(4))) / 4000
        require(abs(share - rate) < 0.02, f"{share:.1%} are deleted at a rate of {rate}.")
    ### END HIDDEN TESTS

# %% [markdown] slides=["A span is", "Text infilling replaces", "The mask shows", "Length $k$ 0", "For example, $p(2) ...", "To mask 30% ..."]
# ## 3. Text infilling
#
# A **span** is a sequence of neighbouring tokens. **Text infilling** replaces a whole span by *one* mask. The mask shows where tokens are missing, but not how many. This makes the task harder than token masking. A single masked subword can often be predicted from the other subwords of the same word. For a span, the decoder must generate a whole phrase, and must also decide where the phrase ends.
#
# The **span length** $k$ is drawn from a **Poisson distribution** with mean $\lambda = 3$:
#
# $$p(k) = \frac{\lambda^k e^{-\lambda}}{k!}$$
#
# | Length $k$ | 0 | 1 | 2 | 3 | 4 | 5 | 6 or more |
# |---|---|---|---|---|---|---|---|
# | Probability | 5% | 15% | 22% | 22% | 17% | 10% | 8% |
#
# For example, $p(2) = 3^2 e^{-3} / 2 = 0.22$. The length can be 0. A span of length 0 removes no token, and *inserts* a mask. So a mask does not always mean that something is missing.
#
# We build this noise in two steps: first the lengths of the spans, and then their positions. To mask 30% of 20 tokens, we draw lengths until they add up to 6. Suppose that the draws are 2, 0 and 5. Their sum is 7, so we shorten the last one, and the lengths are 2, 0 and 4.

# %% [markdown]
# ### Exercise 3: span lengths
#
# Draw lengths from Poisson(3) until their sum reaches `total`, and then stop. Keep the lengths of 0. If the sum is too large, shorten the last length so that the sum is exactly `total`; do not draw it again. Return a list of Python `int`s. A `total` of 0 gives an empty list.
#
# <details><summary>Hint 1</summary>
#
# `int(torch.poisson(torch.tensor(3.0), generator=generator))` is one draw.
# </details>
# <details><summary>Hint 2</summary>
#
# You do not know in advance how many draws you need, so use a `while` loop. Keep track of how many tokens are still missing from `total`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "span_lengths", "locked": false, "schema_version": 3, "solution": true, "task": false}
def span_lengths(total: int, generator: torch.Generator) -> list[int]:
    """Lengths that add up to `total`.

    Example: with total=6, the draws 2, 0, 5 give [2, 0, 4].
    """
    ### BEGIN SOLUTION
    lengths, missing = [], total
    while missing > 0:
        draw = int(torch.poisson(torch.tensor(3.0), generator=generator))
        lengths.append(min(draw, missing))
        missing -= draw
    return lengths
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_span_lengths", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test span_lengths.
with lesson.test(
    span_lengths, on_error="`torch.poisson` takes a tensor of floats, and returns floats."
):
    got = span_lengths(6000, seeded(1))
    require(
        isinstance(got, list) and all(isinstance(x, int) and x >= 0 for x in got),
        "Return a list of Python ints, none below 0.",
    )
    expect(
        "The sums for totals of 1 to 8",
        [sum(span_lengths(total, seeded(total))) for total in range(1, 9)],
        list(range(1, 9)),
        hint="draw until the total is reached, and shorten the last span if the sum is too large.",
    )
    require(0 in got, "No span has length 0. Keep those: each will insert a mask.")
    mean = sum(got) / len(got)
    variance = float(torch.tensor(got).float().var())
    zeros = got.count(0) / len(got)
    require(2.8 < mean < 3.2, f"The mean length is {mean:.2f}, and should be near 3.")
    require(
        2.5 < variance < 3.5 and 0.03 < zeros < 0.07,
        f"The variance is {variance:.1f} and {zeros:.0%} are 0. "
        "Poisson(3) has a variance of 3, and 5% zeros.",
    )
    require(
        span_lengths(60, seeded(2)) == span_lengths(60, seeded(2)),
        "The same seed gives other lengths: pass `generator` to whatever draws.",
    )
    require(
        span_lengths(60, seeded(2)) != span_lengths(60, seeded(3)),
        "Two seeds give the same lengths: draw with `generator`.",
    )
    ### BEGIN HIDDEN TESTS
    require(
        all(span_lengths(0, seeded(seed)) == [] for seed in range(5)),
        "A total of 0 gives no spans.",
    )
    require(
        all(span_lengths(5, seeded(seed))[-1] > 0 for seed in range(60)),
        "The last length is sometimes 0. Stop as soon as the total is reached.",
    )
    for length, right in enumerate([0.05, 0.149, 0.224, 0.224, 0.168, 0.101, 0.05]):
        share = got.count(length) / len(got)
        require(
            abs(share - right) < 0.045,
            f"{share:.0%} of the spans have length {length}. Poisson(3) gives {right:.0%}.",
        )
    require(max(got) >= 8, "No span has 8 tokens or more. Poisson(3) has no upper limit.")
    # The first draw above 0 is 3 or more with probability 0.577 / 0.950 = 0.61.
    generator = seeded(4)
    share = sum(3 in span_lengths(3, generator) for _ in range(500)) / 500
    require(
        abs(share - 0.61) < 0.1,
        f"A total of 3 is a single span in {share:.0%} of the calls. "
        "If a draw that is too long is shortened, that happens in 61%.",
    )
    ### END HIDDEN TESTS

# %% [markdown] slides=["If we picked ...", "To avoid both ...", "In the picture, ..."]
# The second step chooses the positions. If we picked a random start for each span, two spans could overlap, and fewer tokens would be masked than we intended. Two spans could also be neighbours, and act as one longer span.
#
# To avoid both problems, start from the tokens that are *kept*. We know their number: the length of the text minus the sum of the span lengths. There is one possible place for a span before each kept token, and one after the last. We call these places **slots**. If every span gets a different slot, there is always a kept token between two spans.
#
# In the picture, the text has 7 tokens and the span lengths are 2, 0 and 1. So $7 - 3 = 4$ tokens are kept, and there are 5 slots.
#
# ![Four kept tokens have five slots; spans of 2, 0 and 1 go into slots 1, 2 and 4, and A B C D E F G becomes A ▢ D ▢ E F ▢](figures/slots.svg)

# %% [markdown]
# ### Exercise 4: text infilling
#
# For each number in `lengths`, replace one span of that length by one `mask`. Choose the positions at random. A span may lie anywhere, including the start and the end of the text, and the spans may come in any order. At least one token must be kept between any two spans. You may assume that there are enough slots.
#
# <details><summary>Hint 1</summary>
#
# There are `len(tokens) - sum(lengths) + 1` slots. The first few numbers of `torch.randperm(slots, generator=generator)` are different slots, one for each span.
# </details>
# <details><summary>Hint 2</summary>
#
# Build the result from left to right, one slot at a time, and keep an index into `tokens`. How far does that index move for a span, and how far for a kept token? Take care with the last slot.
# </details>


# %% nbgrader={"grade": false, "grade_id": "infill", "locked": false, "schema_version": 3, "solution": true, "task": false}
def infill(
    tokens: list[int], lengths: list[int], mask: int, generator: torch.Generator
) -> list[int]:
    """A list with len(lengths) masks, and sum(lengths) fewer real tokens.

    Example: in the picture, [A, B, C, D, E, F, G] with lengths [2, 0, 1] becomes
    [A, mask, D, mask, E, F, mask].
    """
    ### BEGIN SOLUTION
    slots = len(tokens) - sum(lengths) + 1
    chosen = torch.randperm(slots, generator=generator).tolist()
    span_in = {chosen[i]: length for i, length in enumerate(lengths)}  # slot -> span length
    result = []
    position = 0
    for slot in range(slots):
        if slot in span_in:
            result.append(mask)
            position += span_in[slot]
        # Copy the token that follows this slot. The last slot has none.
        result += tokens[position : position + 1]
        position += 1
    return result
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_infill", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 3} tags=["raises-exception"]
# Run this cell to test infill.
with lesson.test(
    infill,
    on_error="there is one slot more than there are kept tokens; no token follows the last slot.",
):

    def spans_of(got, size):
        """The length of the span that each mask replaces, in a text that was 100, 101, ..."""
        kept = [x for x in got if x != 7]
        require(
            kept == sorted(set(kept) & set(range(100, 100 + size))),
            "Only the given `mask` may be new, and the other tokens keep their order.",
        )
        row = [99, *got, 100 + size]
        require(
            all(row[i : i + 2] != [7, 7] for i in range(len(row))),
            f"Two masks touch in {got}. Each span should get one mask, "
            "with a kept token between any two spans.",
        )
        return sorted(row[i + 1] - row[i - 1] - 1 for i, x in enumerate(row) if x == 7)

    tokens = list(range(100, 112))
    results = [infill(tokens, [3, 0, 2], 7, seeded(seed)) for seed in range(150)]
    require(tokens == list(range(100, 112)), "Return a new list, and leave `tokens` as it is.")
    for got in results:
        expect(
            f"The lengths of the masked spans in {got}",
            spans_of(got, 12),
            [0, 2, 3],
            {
                "the span of length 0 is skipped; it must insert a mask.": [2, 3],
                "the masks are inserted, but nothing is removed.": [0, 0, 0],
            },
            "each span needs its own slot, and removes exactly its length.",
        )
        expect(
            "The length of the result", len(got), 10, hint="no token outside the spans may be lost."
        )
    require(
        len(set(map(tuple, results))) > 20,
        "The spans are nearly always in the same places: choose them with `generator`.",
    )
    require(
        any(got[0] == 7 for got in results) and any(got[-1] == 7 for got in results),
        "A span is never at the start, or never at the end. Count both of those slots.",
    )
    require(
        results[:5] == [infill(tokens, [3, 0, 2], 7, seeded(seed)) for seed in range(5)],
        "The same seed gives another result: pass `generator` to whatever draws.",
    )
    lengths = [2, 0, 3]
    infill(tokens, lengths, 7, seeded(1))
    require(lengths == [2, 0, 3], "`lengths` has changed. Leave the given lists as they are.")
    ### BEGIN HIDDEN TESTS
    cases = [
        ([], []),
        ([], [0]),
        ([8], [1]),
        ([8], [0, 0]),
        ([8, 9], []),
        ([8, 9], [2]),
        ([8, 9, 10], [1, 1]),
    ]
    expect(
        "Very short texts",
        [infill(x, lengths, 3, seeded(1)) for x, lengths in cases],
        [[], [3], [3], [3, 8, 3], [8, 9], [3], [3, 9, 3]],
    )
    require(infill(tokens, [], 7, seeded(1)) is not tokens, "Return a new list.")
    expect(
        "The places of one span in five equal tokens, in 150 draws",
        sorted({tuple(infill([0] * 5, [2], 7, seeded(seed))) for seed in range(150)}),
        [(0, 0, 0, 7), (0, 0, 7, 0), (0, 7, 0, 0), (7, 0, 0, 0)],
    )
    generator = seeded(2)
    for count in [1, 2, 3, 4, 5, 6] * 5:
        lengths = torch.randint(5, (count,), generator=generator).tolist()
        size = sum(lengths) + count - 1 + int(torch.randint(4, (), generator=generator))
        got = infill(list(range(100, 100 + size)), list(lengths), 7, generator)
        expect(f"The span lengths in {got}", spans_of(got, size), sorted(lengths))
        expect(f"The length of {got}", len(got), size - sum(lengths) + count)
    ### END HIDDEN TESTS

# %% [markdown] slides=["The last two ...", "Take a text ..."]
# ## 4. Permutation and rotation
#
# The last two noises remove no tokens, and change only their order. **Sentence permutation** shuffles the sentences, so the decoder must find their original order. **Document rotation** chooses a random token, and moves all the tokens before it to the end. The decoder must then find where the original text started.
#
# Once a model can copy tokens, how much is left to learn from each noise? Take a text of five sentences, each of twenty tokens, and count the predictions that copying cannot solve. Permutation leaves four: which sentence comes first, second, third and fourth. Rotation leaves one: the first token. Infilling at a rate of 30% leaves thirty. So infilling gives much more training signal from the same text.

# %% [markdown]
# ### Exercise 5: sentence permutation
#
# Here the text is a list of sentences, and each sentence is a list of token ids. Shuffle the sentences, and return all their tokens as *one* list. Every order must be equally likely, including the original order.
#
# <details><summary>Hint 1</summary>
#
# `torch.randperm(len(sentences), generator=generator).tolist()` is a random order.
# </details>
# <details><summary>Hint 2</summary>
#
# Shuffle the sentences first, and join them afterwards. Note that `result.append(sentence)` and `result.extend(sentence)` give different lists.
# </details>


# %% nbgrader={"grade": false, "grade_id": "permute_sentences", "locked": false, "schema_version": 3, "solution": true, "task": false}
def permute_sentences(sentences: list[list[int]], generator: torch.Generator) -> list[int]:
    """The sentences in a random order, joined.

    Example: [[10, 11], [12]] becomes [10, 11, 12] or [12, 10, 11].
    """
    ### BEGIN SOLUTION
    order = torch.randperm(len(sentences), generator=generator).tolist()
    return [token for i in order for token in sentences[i]]
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_permute_sentences", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test permute_sentences.
with lesson.test(permute_sentences, on_error="`sentences` is a list of lists."):
    sentences = [[10, 11, 12], [20], [30, 31]]
    results = [permute_sentences(sentences, seeded(seed)) for seed in range(120)]
    require(sentences == [[10, 11, 12], [20], [30, 31]], "Leave `sentences` as it is.")
    require(all(isinstance(x, int) for x in results[0]), "Return one flat list of tokens.")
    orders = {
        tuple(a + b + c)
        for a in sentences
        for b in sentences
        for c in sentences
        if a != b != c != a
    }
    require(
        all(tuple(got) in orders for got in results),
        "Each sentence must occur once, whole, with its tokens in their order.",
    )
    expect(
        "Different orders of three sentences, in 120 draws",
        len(set(map(tuple, results))),
        6,
        {
            "the order is always the same, so nothing is shuffled at random.": 1,
            "one of the six orders never occurs; all should, including the original order.": 5,
        },
    )
    require(
        results[:9] == [permute_sentences(sentences, seeded(seed)) for seed in range(9)],
        "The same seed gives another order: pass `generator` to whatever draws.",
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "No sentence, one, and two equal ones",
        [permute_sentences(x, seeded(1)) for x in ([], [[8, 9]], [[8], [8]])],
        [[], [8, 9], [8, 8]],
    )
    expect("An empty sentence", permute_sentences([[], [0, 9, 0]], seeded(1)), [0, 9, 0])
    only = [8, 9]
    require(permute_sentences([only], seeded(1)) is not only, "Return a new list.")
    generator, counts = seeded(2), {}
    for _ in range(4000):
        order = tuple(permute_sentences([[4], [5], [6], [7]], generator))
        counts[order] = counts.get(order, 0) + 1
    # Pearson's χ² test. A fair shuffle exceeds 70 about once in a million runs.
    chi_squared = sum((count - 4000 / 24) ** 2 for count in counts.values()) / (4000 / 24)
    require(
        len(counts) == 24 and chi_squared < 70,
        f"Four sentences came in {len(counts)} orders, each between {min(counts.values())} and "
        f"{max(counts.values())} times. All 24 orders should be equally likely.",
    )
    ### END HIDDEN TESTS

# %% [markdown]
# ### Exercise 6: document rotation
#
# Choose one position of the text at random. Every position must be equally likely, including the first. Rotate the text so that the token at this position comes first. As with the other noises, return a new list. An empty text stays empty.
#
# <details><summary>Hint 1</summary>
#
# `int(torch.randint(n, (), generator=generator))` is a number from 0 to n − 1. It fails for n = 0.
# </details>
# <details><summary>Hint 2</summary>
#
# The chosen position divides the text into two parts. What happens to each part in the docstring's example?
# </details>


# %% nbgrader={"grade": false, "grade_id": "rotate", "locked": false, "schema_version": 3, "solution": true, "task": false}
def rotate(tokens: list[int], generator: torch.Generator) -> list[int]:
    """The text from a random token on, and then what came before it.

    Example: starting [10, 11, 12, 13] at 12 gives [12, 13, 10, 11].
    """
    ### BEGIN SOLUTION
    if not tokens:
        return []
    start = int(torch.randint(len(tokens), (), generator=generator))
    return tokens[start:] + tokens[:start]
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_rotate", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test rotate.
with lesson.test(rotate, on_error="an empty text has no token to choose."):
    tokens = [10, 11, 12, 13]
    results = [rotate(tokens, seeded(seed)) for seed in range(80)]
    require(tokens == [10, 11, 12, 13], "Leave `tokens` as it is.")
    for got in results:
        require(
            sorted(got) == tokens,
            f"{got} has lost or gained a token. What came before the start goes to the end.",
        )
        expect(
            f"The rotation that starts at {got[0]}",
            got,
            [10 + (got[0] - 10 + i) % 4 for i in range(4)],
            hint="both pieces keep their order.",
        )
    expect(
        "The tokens that came first, in 80 draws",
        sorted({got[0] for got in results}),
        tokens,
        {
            "the text never keeps its start; the first token may be chosen too.": tokens[1:],
            "the last token never comes first; it may be chosen too.": tokens[:3],
            "nothing is rotated.": [10],
        },
    )
    require(
        results[:9] == [rotate(tokens, seeded(seed)) for seed in range(9)],
        "The same seed gives another start: pass `generator` to whatever draws.",
    )
    generator = seeded(2)
    starts = [rotate(tokens, generator)[0] for _ in range(800)]
    for token in tokens:
        share = starts.count(token) / 800
        require(
            abs(share - 0.25) < 0.075,
            f"{token} comes first in {share:.0%} of the calls. "
            "Each of the four tokens should be equally likely.",
        )
    ### BEGIN HIDDEN TESTS
    expect("No token, and one", [rotate(x, seeded(1)) for x in ([], [8])], [[], [8]])
    for text in ([], [8], tokens):
        require(all(rotate(text, seeded(n)) is not text for n in range(40)), "Return a new list.")
    expect(
        "The rotations of a text with repeats",
        sorted({tuple(rotate([9, 0, 9, 9, 5], seeded(seed))) for seed in range(100)}),
        [(0, 9, 9, 5, 9), (5, 9, 0, 9, 9), (9, 0, 9, 9, 5), (9, 5, 9, 0, 9), (9, 9, 5, 9, 0)],
    )
    ### END HIDDEN TESTS

# %% [markdown] slides=["After the noise,", "It uses teacher ...", "Sequence Example Made", "BERT's loss counts"]
# ## 5. A batch for denoising
#
# After the noise, training is the same as for translation. It uses **teacher forcing**, as in [lesson 07](../07_seq2seq/07_seq2seq.ipynb): the decoder reads the original tokens up to some position, and predicts the next one. For the text `A B C D`:
#
# | Sequence | Example | Made from |
# |---|---|---|
# | Source, which the encoder reads | `A ▢ D </s>` | the corrupted text, then `EOS` |
# | Decoder input | `<s> A B C D` | `BOS`, then the original text |
# | Target, which the decoder must predict | `A B C D </s>` | the original text, then `EOS` |
#
# BERT's loss counts only the masked positions, but this loss counts *every* token. We draw new noise for each batch, which is called **dynamic masking**. The model therefore sees a different corruption each time that a text is repeated. (The released BART starts its decoder input with `</s>`, which is a convention of the toolkit that trained it. Any fixed token would work.)

# %% [markdown]
# ### Exercise 7: a denoising batch
#
# Build the three tensors of the table for a list of texts. Call `corrupt` exactly once on each text, and use its result only for the source. Pad each tensor on the right with `PAD`, to the length of its own longest row. There is at least one text. Do not change the given texts.
#
# <details><summary>Hint 1</summary>
#
# Corrupt first, and add the special tokens afterwards. Otherwise a noise might delete or move them.
# </details>
# <details><summary>Hint 2</summary>
#
# The corrupted texts may be longer or shorter than the originals. Which of the three tensors must have the same width, and which needs its own?
# </details>


# %% nbgrader={"grade": false, "grade_id": "denoising_batch", "locked": false, "schema_version": 3, "solution": true, "task": false}
def denoising_batch(
    texts: list[list[int]], corrupt: Callable[[list[int]], list[int]]
) -> tuple[Tensor, Tensor, Tensor]:
    """source [batch, source time], decoder_input [batch, target time], target [batch, target time].

    Example: if `corrupt` turns [10, 11, 12] into [10, 3], the rows are
    [10, 3, 2], [1, 10, 11, 12] and [10, 11, 12, 2].
    """

    ### BEGIN SOLUTION
    def pad(rows: list[list[int]]) -> Tensor:
        tensors = [torch.tensor(row) for row in rows]
        return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True)

    source = pad([[*corrupt(text), EOS] for text in texts])
    decoder_input = pad([[BOS, *text] for text in texts])
    target = pad([[*text, EOS] for text in texts])
    return source, decoder_input, target
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_denoising_batch", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test denoising_batch.
with lesson.test(
    denoising_batch, on_error="rows differ in length, so pad them before you stack them."
):

    def corrupt(text):
        require(min(text) > MASK, "`corrupt` was given a special token; add those afterwards.")
        return [text[0], MASK] if len(text) > 2 else [MASK, *text]

    source, decoder_input, target = expect_several(
        "denoising_batch",
        denoising_batch([[10, 11, 12, 13], [20, 21]], corrupt),
        "source, decoder_input, target",
    )
    expect(
        "The source",
        source,
        torch.tensor([[10, 3, 2, 0], [3, 20, 21, 2]]),
        {
            "this is the original text; the encoder must read the corrupted text.": torch.tensor(
                [[10, 11, 12, 13, 2], [20, 21, 2, 0, 0]]
            ),
            "EOS is missing; each source row ends with EOS.": torch.tensor(
                [[10, 3, 0], [3, 20, 21]]
            ),
        },
    )
    expect(
        "The decoder's input",
        decoder_input,
        torch.tensor([[1, 10, 11, 12, 13], [1, 20, 21, 0, 0]]),
        {
            "this is the corrupted text; the decoder reads the original.": torch.tensor(
                [[1, 10, 3, 0], [1, 3, 20, 21]]
            ),
            "these rows end with EOS; only the source and the target should.": torch.tensor(
                [[1, 10, 11, 12, 13, 2], [1, 20, 21, 2, 0, 0]]
            ),
        },
    )
    expect(
        "The target",
        target,
        torch.tensor([[10, 11, 12, 13, 2], [20, 21, 2, 0, 0]]),
        {"this is the corrupted text; the target is the original.": source},
    )
    calls = []

    def corrupt_and_record(text):
        calls.append(list(text))
        return text[1:]

    texts = [[10, 11], [20], [10, 11]]
    denoising_batch(texts, corrupt_and_record)
    require(texts == [[10, 11], [20], [10, 11]], "`texts` has changed. Build new lists.")
    expect(
        "The texts that `corrupt` was called on",
        sorted(calls),
        sorted(texts),
        hint="call `corrupt` exactly once on each text, because each call draws new noise.",
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "A text of which nothing is left",
        denoising_batch([[8]], lambda text: []),
        [torch.tensor([row]) for row in ([2], [1, 8], [8, 2])],
    )
    generator = seeded(1)
    for sizes in ([0], [1, 6, 0, 3], [2, 2, 5]):
        texts = [torch.randint(4, 9, (size,), generator=generator).tolist() for size in sizes]
        width = max(sizes) + 1
        right = [torch.full((len(texts), size), PAD) for size in (2 * width - 1, width, width)]
        for i, text in enumerate(texts):
            rows = ([*text, *text, EOS], [BOS, *text], [*text, EOS])
            for tensor, row in zip(right, rows, strict=True):
                tensor[i, : len(row)] = torch.tensor(row)
        got = denoising_batch(texts, lambda text: text * 2)
        expect(f"Texts of {sizes} tokens, and a noise that doubles them", got, right)
    ### END HIDDEN TESTS

# %% [markdown]
# ## 6. The experiment: pretrain a BART
#
# Your functions now run the experiment. Where one has not passed its test, the course's own version is used instead; to use yours anyway, list it in `insist`.
#
# The corpus has about 600,000 words of English: paragraphs of Wikipedia, and abstracts of papers on machine learning. It is cut into **passages**. A passage consists of whole sentences, often only one or two.
#
# Our model has BART's architecture, but only two narrow layers in the encoder and two in the decoder. The released models have six or twelve wide layers in each, and were trained on tens of thousands of times as much text. To save training time we use **mimetic initialisation**: the cross-attention weights start with values that make a query attend to the keys that are similar to it. This helps the model to learn copying sooner.
#
# The experiment uses these files of the library:
#
# - [The noises](../../course_lib/objectives/noising.py): `Noise.__call__` applies your functions, one after another.
# - [BART](../../course_lib/models/bart.py): `bart_config` and `new_bart` show that it is [the Transformer](../../course_lib/models/transformer.py) with other settings.
# - [Batching](../../course_lib/data/batching.py): `Batches` groups passages of similar length.
# - [The loss](../../course_lib/objectives/translation.py): `translation_loss` is the same as for translation.
# - [The training loop](../../course_lib/training.py): `train` runs `training_loop`. Find the backward pass and the update.

# %% tags=["skip-execution"]
import copy
from statistics import fmean

from course_kit.bart import (
    CONDITIONS,
    EXAMPLE,
    bart_recipe,
    denoise,
    live_bart,
    new_denoiser,
    passages,
)
from course_kit.data.english import load_english
from course_kit.findings import load_finding
from course_kit.published import published
from course_kit.training import train
from course_kit.translation import load_translator
from course_kit.widgets import LiveCurve, bar_chart, interval_chart, noise_playground, show_table
from course_lib.data.batching import Batch, Batches
from course_lib.objectives.noising import NOISES, Noise
from course_lib.objectives.translation import translation_loss
from course_lib.training import evaluate

student = lesson.your_code(globals(), insist=[])  # for example, insist=["infill"]

# %% [markdown]
# The first cell loads the corpus, builds a model with random weights, and cuts the corpus into passages.

# %% tags=["skip-execution"]
texts = load_english()
live = f"Live, on {texts.label}"
recipe = bart_recipe()  # the model's size and the training settings

# Learn a subword vocabulary from the text, and build the model.
untrained = new_denoiser(recipe.model, texts.train)

# A passage is a pair: the lengths of its sentences, and all their token ids.
train_passages = passages(texts.train, untrained.source, recipe.passage)
valid_passages = passages(texts.valid[:30], untrained.source, recipe.passage)

parameter_count = sum(weight.numel() for weight in untrained.model.parameters())
print(f"{len(train_passages):,} passages, and a model of {parameter_count:,} weights")

# %% [markdown]
# `Noise` calls your functions. We train with infilling alone, at the paper's rate of 30%. A **collate function** turns a list of passages into one batch of tensors. Ours also applies the noise, so every batch gets new noise.

# %% tags=["skip-execution"]
infilling = Noise(["infilling"], rate=0.3, implementation=student)


def collate(examples: list, generator: torch.Generator = torch.default_generator) -> Batch:
    """A batch from a list of passages, with new noise at every call."""

    def corrupt(ids: list[int]) -> list[int]:
        return infilling([ids], MASK, generator)

    originals = [ids for sentence_lengths, ids in examples]
    source, decoder_input, target = student.denoising_batch(originals, corrupt)
    # The loss counts every position of the flattened target that is not padding.
    is_token = (target != PAD).flatten()
    loss_positions = is_token.nonzero()[:, 0]
    return Batch(source, decoder_input, target, loss_positions)


def collate_with_fixed_noise(examples: list) -> Batch:
    """The same noise at every call, so that validation losses can be compared."""
    return collate(examples, seeded(0))


train_batches = Batches(train_passages, recipe.max_tokens, collate)
valid_batches = Batches(valid_passages, recipe.max_tokens, collate_with_fixed_noise)

# %% [markdown]
# Now train the model. A **callback** is a function that `train` calls at regular intervals. This one draws the loss curves. Below them, it shows how the model reconstructs one sentence that is not in the training data. (Offline, a synthetic corpus is used instead. A model trained on it does not know the words of this sentence, so the remarks below may not apply.)

# %% tags=["skip-execution"]
# Train a copy, so that each run of this cell starts from the same random weights.
bart = copy.deepcopy(untrained)
model = bart.model

sentence = (
    "In this paper, we propose a new method for training deep neural networks on small data sets."
)
# `denoise` returns two texts: the corrupted input, and the model's output.
corrupted, output = denoise(bart, sentence, infilling)
print("The encoder reads:", corrupted)


def sample_output() -> str:
    return denoise(bart, sentence, infilling)[1]


def validate() -> float:
    return evaluate(model, valid_batches, translation_loss)


callback = LiveCurve("A small BART learns to fill in spans", live, sample_output)
history = train(
    model, train_batches, translation_loss, recipe.settings, validate=validate, callback=callback
)

# %% [markdown]
# The model learns to copy first. Early in training it often loses its place in the source, and repeats a word many times. Later it copies more reliably, and writes short, frequent words in place of the masks. A model of this size seldom recovers a longer span, and it may still continue from the wrong position of the source.
#
# Can the model reconstruct any corrupted English, or has it learned to undo only this one noise? We measure its loss on the same validation passages, with each noise in turn. The unit is the **nat**, which means that the cross-entropy uses the natural logarithm.

# %% tags=["skip-execution"]
# The conditions to compare: no noise at all, and each noise made from your functions.
noises = {"no noise": Noise([])}
for name, kinds in CONDITIONS.items():
    if kinds:
        noises[name] = Noise(kinds, implementation=student)

# Corrupt the validation passages with each noise, and measure the loss.
losses = {}
for name, noise in noises.items():
    generator = seeded(0)
    examples = [noise.example(passage, generator) for passage in valid_passages]
    batches = Batches(examples, recipe.max_tokens)
    losses[name] = evaluate(model, batches, translation_loss)

bar_chart(
    {"loss": losses},
    title="A small model reconstructs best under the noise that it was trained with",
    caption=f"{live}: the model trained above, with infilling",
    y_title="loss (nats per token)",
    digits=2,
)

# %% [markdown]
# In our runs, the loss is higher on *uncorrupted* text than on text with infilling, although the model would only have to copy. In training it has hardly ever seen a source that is as long as its target, and it probably uses positions to decide which source token to copy next. The loss is highest for rotation, which changes the position of every token. A model learns its training objective, including any shortcuts that the objective allows. That is why the choice of noise matters.
#
# ## 7. Playground: corrupt a text
#
# You can compare three models. The first comes with the course: it is larger than yours, and was trained for longer with infilling and permutation. The second is the one that you have just trained. The third is the released `facebook/bart-base`, if it can be downloaded (560 MB). Your noising functions are applied to each model's own subwords. The next cell gives bart-base one text with each noise.

# %% slides=["finding ="] tags=["skip-execution"]
pretrained = live_bart(texts)  # name -> model; empty if bart-base is not available
finding = load_finding("noises")

# For each noise: the corrupted text, and bart-base's reconstruction.
if pretrained:
    origin = "Live"
    outputs = {}
    for name, noise in noises.items():
        if noise.kinds:
            outputs[name] = denoise(pretrained["bart-base"], EXAMPLE, noise)
else:
    origin = "Recorded"
    outputs = finding.details["bart-base"]

rows = []
for name, (corrupted, output) in outputs.items():
    rows.append({"noise": name, "bart-base reads": corrupted, "and writes": output})
show_table(rows, f"{origin}. The original: {EXAMPLE}")

# %% [markdown]
# bart-base replaces the masks with fluent English. But compare its words with the original: where a mask replaced a fact, the model often invents a plausible one. Such output, which is fluent but not supported by the input, is called **hallucination**. When the input has no mask, the model mostly copies it. In our recorded run it restored neither the deleted words nor the order. (The paper says that its *large* model was pretrained with permutation too. It does not say that about bart-base.)
#
# Now try your own text. Find the rate at which each model begins to fail. Does it fail by omitting information, or by hallucinating?

# %% tags=["skip-execution"]
models = {"the course's BART": load_translator("bart"), "trained here": bart}
models.update(pretrained)


def denoise_with(name: str, text: str, kinds: list[str], rate: float, seed: int) -> tuple[str, str]:
    """The playground calls this whenever you change one of its controls."""
    noise = Noise(kinds, rate, implementation=student)
    return denoise(models[name], text, noise, seed)


noise_playground(denoise_with, list(models), NOISES, EXAMPLE)

# %% [markdown]
# ## 8. Which noise is best?
#
# We could pretrain one model with each noise, and compare the pretraining losses. But that would only show which objective is easiest, and an easy objective may teach the model little. A fair comparison **fine-tunes** every pretrained model: it continues the training on a **downstream task**, the task that we really want to solve. The models are then compared on that task. An experiment that changes one component and keeps the rest fixed is called an **ablation**.
#
# Lewis et al. ran such an ablation on six downstream tasks. They also included five older objectives: those of BERT (masked language model), MASS (masked seq2seq), GPT (language model), XLNet (permuted language model, which predicts the tokens in a random order) and UniLM (multitask). The table's first row is the released BERT, which has scores for two tasks only.
#
# In SQuAD the model must find the span that answers a question, and its score is the token F1 of [lesson 06](../06_within_across/06_within_across.ipynb): how well the predicted answer's words overlap with the right answer's. In MNLI it must classify a pair of sentences. The other four are generation tasks: long answers (ELI5), dialogue (ConvAI2), and two kinds of news summary (XSum and CNN/DM). They are scored by **perplexity** ([lesson 07](../07_seq2seq/07_seq2seq.ipynb)), the exponential of the mean cross-entropy of a token. Lower perplexity is better.

# %% slides=true tags=["skip-execution"]
rows, citation = published("bart_objectives")
show_table(rows, citation)

# Draw one column of the table, for BART's noises only.
xsum_perplexity = {}
for row in rows:
    if row["objective"].startswith("BART"):
        name = row["objective"].removeprefix("BART: ")
        xsum_perplexity[name] = float(row["XSum perplexity"])

bar_chart(
    {"published": xsum_perplexity},
    title="Noises that remove tokens beat noises that only reorder them",
    caption=citation,
    y_title="perplexity on XSum (lower is better)",
    digits=2,
)

# %% [markdown]
# Read down the columns. Of the single noises, **infilling** is best on every task but MNLI, where it is a tenth of a point behind. **Deletion** is slightly better than masking on all four generation tasks. **Rotation** and **permutation** alone are far behind, as our count in section 4 suggested. Yet permutation *added to* infilling gives the lowest perplexity on CNN/DM, and the large BART uses that pair.
#
# The results of the older objectives depend on the task. A left-to-right language model is the best on ELI5, whose answers follow only loosely from the question. It is the worst on SQuAD, where a token's representation needs the context on its right.
#
# For our ablation, we pretrained one BART with each noise. All have the size of the course's BART, and read the same passages for 7,000 steps. We then fine-tuned each of them, and a model without pretraining, on two tasks, until the validation loss stopped falling. The first task is generation: read the start of a paper's abstract, and write its one-line summary. The second is span prediction, as in SQuAD, on very short passages. Its score is the token F1 of the answers.

# %% slides=true tags=["skip-execution"]
# After fine-tuning on summaries: the perplexity of each condition, with several seeds.
bar_chart(
    {"ours": finding.arms},
    title="Every noise helps, and infilling and deletion help most",
    caption=finding.caption,
    y_title="perplexity of summaries (lower is better)",
).show()

# The same models: the loss on their own noise, and their scores after fine-tuning on each task.
own_losses = finding.details["own loss"]
rows = []
for name in finding.arms:
    row = {"noise": name, "pretraining loss (nats)": "none"}
    if name in own_losses:
        row["pretraining loss (nats)"] = f"{fmean(own_losses[name]):.2f}"
    row["summaries' perplexity"] = f"{fmean(finding.arms[name]):.1f}"
    f1 = finding.details["other scores"][f"{name} @ answer F1"]
    row["answer F1"] = f"{fmean(f1):.1f} ({min(f1):.1f} to {max(f1):.1f})"
    rows.append(row)
show_table(rows, "Recorded on the same models: means over the seeds, with the range of F1")

# %% [markdown]
# On summaries, we get much of the paper's order. Every noise beats no pretraining by far. Infilling and deletion are best, masking comes next, and rotation and permutation are worst. Two differences from the paper stand out: our masking is far behind infilling, and our rotation beats permutation. We have not tested why.
#
# The table shows that a low pretraining loss is no sign of a good model. The two lowest belong to rotation and permutation, which a model can almost solve by copying. A high loss is no goal either: it says only that the noise is hard to undo.
#
# The paper's claim is that infilling is the best single noise, and that rotation and permutation alone are poor. We test it with six differences, which we chose before the runs. Each is above zero if infilling is better. Other seeds and other test examples would give other scores, so each has a 95% **confidence interval**: a range of plausible values for that difference. The claim holds if all six intervals lie above zero.

# %% slides=true tags=["skip-execution"]
interval_chart(
    finding,
    title="Infilling beats three noises on summaries; the other differences are uncertain",
    unit="perplexity or in answer F1",
)

# %% [markdown]
# Three intervals lie far above zero: on summaries, infilling beats masking, rotation and permutation. The other three contain zero. So our test of the whole claim is **inconclusive**: it neither confirms nor contradicts it.
#
# One of those three compares infilling with deletion. Deletion is slightly ahead, by an amount that could be chance. In the paper, infilling is slightly ahead on five of the six tasks.
#
# The other two are for span prediction, which does not separate the noises. Every pretrained model is better than the one without pretraining, but the noises differ by only a few points, and so do the seeds of one noise. In the paper, rotation is more than 13 points behind infilling on SQuAD. We have not tested why our gap is so much smaller. Perhaps our small models find an answer mostly by matching the question's words in the passage, and all five noises teach such matching.
#
# ## 9. Check your understanding
#
# Return the letter of your choice, as in `return "a"`.

# %% [markdown]
# **Question 1.** What does infilling hide from the model that masking does not?
#
# - (a) The fact that the text was corrupted.
# - (b) The ids of the removed tokens.
# - (c) The number of tokens that were removed.
# - (d) The original order of the tokens that are kept.


# %% nbgrader={"grade": false, "grade_id": "what_is_hidden", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def what_is_hidden() -> str:
    ### BEGIN SOLUTION
    # a: Both noises leave masks in the text. It is deletion that leaves no mark.
    # b: Token masking hides the ids too.
    # c: In infilling, one mask may replace no token, or six. In token masking, it always replaces exactly one.
    # d: Infilling does not change the order of the kept tokens. Permutation and rotation do.
    return "c"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_what_is_hidden", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(what_is_hidden)

# %% [markdown]
# **Question 2.** Model R is pretrained with rotation and ends with a loss of 0.1. Model I is pretrained with infilling and ends with 1.2. What follows?
#
# - (a) R has learned more about English, because it predicts the same tokens better.
# - (b) I is undertrained, and would reach the loss of R with enough further steps.
# - (c) R will be better after fine-tuning, because it starts from a lower loss.
# - (d) The losses do not show which model is better, because the objectives differ.


# %% nbgrader={"grade": false, "grade_id": "lowest_loss", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def lowest_loss() -> str:
    ### BEGIN SOLUTION
    # a: R's input contains every token, so it can reach a low loss by copying, with little knowledge of English.
    # b: The input does not determine the content of a masked span, so the loss of I on new text cannot approach zero.
    # c: That loss belongs to the pretraining objective, and not to the downstream task. In the paper, rotation is the worst noise.
    # d: A pretraining loss depends on the difficulty of the objective as well as on the model. Compare the models after fine-tuning on the same task.
    return "d"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_lowest_loss", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(lowest_loss)

# %% [markdown]
# **Question 3.** Suppose that infilling replaced the *whole* text by one mask, every time. What would BART become?
#
# - (a) A masked language model like BERT, with a masking rate of 100%.
# - (b) A language model like GPT, whose encoder gives it no information.
# - (c) A plain autoencoder, which learns to copy its input to its output.
# - (d) A model that learns nothing, because all its inputs are equal.


# %% nbgrader={"grade": false, "grade_id": "mask_everything", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def mask_everything() -> str:
    ### BEGIN SOLUTION
    # a: BERT predicts all masked positions independently. BART's decoder still predicts each token from the earlier tokens.
    # b: The source is always the same, so the decoder predicts each token from the earlier tokens alone. The rate moves BART between copying and language modelling.
    # c: A rate of 0 gives that. Here the input contains nothing to copy.
    # d: Only the encoder's inputs are equal. With teacher forcing, the decoder still reads the earlier original tokens, and learns from them.
    return "b"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_mask_everything", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(mask_everything)

# %% [markdown]
# ### Reflection
#
# You will fine-tune a model to clean up a speech recogniser's output, which has no punctuation, drops short words, and confuses words that sound alike. In 100 to 200 words, design its pretraining noise.
#
# | Points | For |
# |---|---|
# | 1 | which of BART's noises you would keep or drop, argued from this lesson's results |
# | 2 | one new noise, described precisely enough to be coded, and what it forces the model to learn |
# | 1 | an experiment that would show whether it helps, and one comparison that would mislead |

# %% [markdown] nbgrader={"grade": true, "grade_id": "reflection", "locked": false, "schema_version": 3, "solution": true, "task": false, "points": 4}
# I would keep deletion, because the recogniser drops words without marking their positions, and because deletion beat masking on every generation task in the paper. I would also keep some infilling, which was the best single noise there. I would drop rotation and permutation: a recogniser never moves sentences, and alone they teach little except copying.
#
# My new noise removes all punctuation. It then replaces each word, with probability 0.1, by a random word whose pronunciation differs in at most one sound. None of BART's noises shows a *wrong* token, so the model learns to trust every token that is not a mask. My noise forces it to check each word against its context, and to use the wrong word as a clue.
#
# To test it, I would pretrain twice on the same text for the same number of steps, with and without the new noise. I would fine-tune both models on the same real transcripts, with three seeds, and compare word error rates on held-out speakers. Comparing the pretraining losses would mislead, because the objectives differ. So would testing on text that my own noise had corrupted.

# %% [markdown]
# **Your score.** This cell adds up the tests that have passed, and lists what is left.

# %% tags=["skip-execution"]
lesson.score()

# %% [markdown] slides=["Summary ..."]
# ## Summary
#
# - BART is a Transformer encoder-decoder that is pretrained as a denoising autoencoder. It needs only monolingual text.
# - The encoder reads the corrupted text. The decoder is trained by teacher forcing to generate the whole original text.
# - Input and output may differ in length, so the noise may mask, delete, insert or reorder tokens.
# - For generation, infilling and deletion are the best single noises, in the paper and in our runs. Noises that only reorder tokens are the worst.
# - The pretraining losses of different noises cannot be compared. Compare the models after fine-tuning on the same downstream task.
#
# | Term | What it means |
# |---|---|
# | denoising autoencoder | A model that is trained to reconstruct a text from a corrupted version of it. |
# | self-supervised | Trained on targets that come from the text itself, and not from labels. |
# | noising function (noise) | The random function that corrupts the text. |
# | reconstruction loss | The cross-entropy of the original tokens, given the corrupted text. |
# | bidirectional encoder | An encoder in which every position attends to the whole input. |
# | autoregressive decoder | A decoder that predicts each token from the tokens before it. |
# | token masking, token deletion | Replacing random tokens by the mask, or removing them. |
# | text infilling | Replacing each of several spans, of Poisson-distributed length, by one mask. |
# | sentence permutation | Shuffling the sentences of a text. |
# | document rotation | Starting a text at a random token, and moving the earlier tokens to the end. |
# | dynamic masking | Drawing new noise each time that a text is used. |
# | downstream task | The task on which a pretrained model is fine-tuned and evaluated. |
# | ablation | An experiment that changes one component and keeps the rest fixed. |
# | hallucination | Fluent output that the input does not support. |
#
# ## Further reading
#
# - Lewis et al. (2020), [BART: Denoising Sequence-to-Sequence Pre-training for Natural Language Generation, Translation, and Comprehension](https://arxiv.org/abs/1910.13461).
# - Liu et al. (2020), [Multilingual Denoising Pre-training for Neural Machine Translation](https://arxiv.org/abs/2001.08210): mBART, the same idea in 25 languages.
# - Trockman and Kolter (2023), [Mimetic Initialization of Self-Attention Layers](https://arxiv.org/abs/2305.09828), for our model's initialisation.
# - The data: [WikiText-2](https://arxiv.org/abs/1609.07843), [SciTLDR](https://arxiv.org/abs/2004.15011) and the paragraphs of [SQuAD](https://arxiv.org/abs/1606.05250).
#
# **Next:** [lesson 12](../12_bart_finetuning/12_bart_finetuning.ipynb) fine-tunes a pretrained BART on four downstream tasks.
