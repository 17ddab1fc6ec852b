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

# %% [markdown] slides=["A human translator", "They keep looking", "What changes when"]
# # 08 · Attention, the Transformer and beam search
#
# A human translator does not read a page once and then write from memory. They keep looking back at the source: for example, at the end of a German clause when the English sentence needs its verb. [Lesson 07](../07_seq2seq/07_seq2seq.ipynb)'s LSTM could not do that. Its decoder received the whole source as one vector of fixed size, and this limit is called the **bottleneck**.
#
# **What changes when the decoder may look back at every word?** You will write the mechanism that allows this, which is called attention. You will build a Transformer from it, and train it to translate German into English. Then you will improve its translations with a better search, without changing any weight.
#
# By the end you can compute attention by hand and in code, explain positional encoding and each part of a decoder layer, and say why a wider beam does not always give better translations. Allow about two hours, five minutes of them for training.
#
# **Before you start.** You need matrix multiplication, the softmax, and broadcasting in PyTorch. From [lesson 07](../07_seq2seq/07_seq2seq.ipynb) you need the LSTM encoder-decoder, teacher forcing, greedy decoding and BLEU. The [glossary](../../docs/glossary.md) defines the terms and symbols.
#
# **How to work.** In each exercise, replace `raise NotImplementedError()` with your code, run the cell, then run the folded test cell below it (click it to read the tests). A failing test shows what it expected, and names your mistake if it recognises it. Use Python and PyTorch, but not the course's packages (`course_lib`, `course_kit`). Grading also tries other inputs, under the same rules.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from course_kit.checks import expect, expect_several, expect_shape, require, same
from course_kit.lesson import Lesson

lesson = Lesson("08_transformer", version=2)


def accepts_synonyms(sublayer: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Lets an attention sublayer take `query` and `memory` under a second keyword each."""
    synonyms = {"looking": "query", "looked_at": "memory"}

    def call(*arguments: Any, **keywords: Any) -> Tensor:
        renamed = {synonyms.get(name, name): value for name, value in keywords.items()}
        return sublayer(*arguments, **renamed)

    return call


# %% [markdown] slides=["Attention computes a ...", "For example, let ...", "Follow the row ...", "Why divide by ..."]
# ## 1. Scaled dot-product attention
#
# **Attention** computes a weighted average of some vectors, the **values**. Each value has a **key**. The weight of a value depends on how similar its key is to another vector, the **query**. With the queries, keys and values as the rows of the matrices $Q$, $K$ and $V$, and $d$ features in each key:
#
# $$\text{weights} = \text{softmax}\!\left(\frac{Q K^\top}{\sqrt{d}}\right) \qquad \text{output} = \text{weights}\; V$$
#
# The softmax is applied to each row, so the **attention weights** of one query add up to 1. Compare this with a Python dictionary, which returns the value of the one key that equals the query. Attention uses all the values, and it is differentiable. So a network can learn which queries and keys to produce.
#
# For example, let the source be *der Hund bellt* (the dog barks). The decoder has generated *the*, and its query $q$ means something like "which noun?". Each source word has a key $k$ and a value $v$.
#
# ![A query is scored against three keys; the softmax of the scores gives the weights of three values](figures/attention.svg)
#
# Follow the row for *Hund*. The dot product is $q \cdot k = 4$. The keys have $d = 4$ features, so dividing by $\sqrt{d}$ gives the **attention score** 2. The softmax over all three scores gives the weight $e^2 / (e^0 + e^2 + e^1) = 0.67$. So the value of *Hund* contributes most to the output.
#
# Why divide by $\sqrt{d}$? If the features are independent, with mean 0 and variance 1, their dot product has a standard deviation of $\sqrt{d}$. Without scaling, a large $d$ would give large scores. The softmax would then put nearly all the weight on one key, and its gradient would be close to zero.
#
# Some keys, such as those of padding, must be ignored. An **attention mask** says which keys a query may use. In this course, **`True` means "may be attended to"**. A masked key gets a weight of 0, and the other weights still add up to 1.
#
# ### Exercise 1: scaled dot-product attention
#
# Return the output and the weights. Gradients must be able to flow from the output to `query`, `key` and `value`. In the shapes, `...` stands for any number of leading dimensions. Every query has at least one key that is not masked. Do not use PyTorch's `scaled_dot_product_attention`.
#
# <details><summary>Hint 1</summary>
#
# `key.transpose(-2, -1)` swaps the last two dimensions, however many come before. The softmax runs over the keys.
# </details>
# <details><summary>Hint 2</summary>
#
# Mask *before* the softmax. `scores.masked_fill(where, value)` overwrites the places that are `True` in `where`. Which score has $e^\text{score} = 0$?
# </details>


# %% nbgrader={"grade": false, "grade_id": "attention", "locked": false, "schema_version": 3, "solution": true, "task": false}
def attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Output [..., queries, d_value] and weights [..., queries, keys].

    query [..., queries, d], key [..., keys, d], value [..., keys, d_value];
    mask is boolean and broadcasts to [..., queries, keys].

    Example: the figure above has the weights [0.09, 0.67, 0.24] and the output [0.33, 0.91].
    """
    ### BEGIN SOLUTION
    scores = query @ key.transpose(-2, -1) / math.sqrt(query.size(-1))
    weights = scores.masked_fill(~mask, -math.inf).softmax(dim=-1)
    return weights @ value, weights
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_attention", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 3} tags=["raises-exception"]
# Run this cell to test attention.
with lesson.test(
    attention,
    forbid=["scaled_dot_product_attention"],
    on_error=(
        "there may be leading dimensions, so count from the end: `transpose(-2, -1)`, not `.T`."
    ),
):
    query = torch.tensor([[2.0, 0, 2, 0]], requires_grad=True)  # the figure's numbers
    key = torch.tensor([[0.0, 1, 0, 1], [1, 0, 1, 0], [1, 1, 0, 0]])
    value = torch.tensor([[1.0, 0], [0, 1], [1, 1]])
    output, weights = expect_several(
        "attention", attention(query, key, value, torch.tensor([[True] * 3])), "output, weights"
    )
    expect_shape(
        "the weights",
        weights,
        (1, 3),
        {"the two results are swapped; the output comes first.": (1, 2)},
    )
    require(
        not weights.isnan().any(),
        "The weights are NaN. Likely mistake: the mask is inverted (True means “may be "
        "attended to”), or infinity was multiplied by 0.",
    )
    expect(
        "The weights in the figure",
        weights,
        torch.tensor([[0.0900, 0.6652, 0.2447]]),
        {
            "the scores are not divided by √d.": torch.tensor([[0.0159, 0.8668, 0.1173]]),
            "the scores are divided by d, not by √d.": torch.tensor([[0.1863, 0.5065, 0.3072]]),
            "d is taken to be the number of keys; it is the size of one key.": torch.tensor(
                [[0.0702, 0.7070, 0.2228]]
            ),
            "the scores are divided by √2; d is the size of a key, which is 4.": torch.tensor(
                [[0.0454, 0.7679, 0.1867]]
            ),
            (
                "every weight is 1, as in a softmax over the one query; "
                "it should run over the keys."
            ): torch.ones(1, 3),
            "these are the scores, before the softmax.": torch.tensor([[0.0, 2, 1]]),
            (
                "all keys get the same weight. Is the mask inverted? True means “may be "
                "attended to”."
            ): torch.ones(1, 3) / 3,
        },
    )
    expect(
        "The output in the figure",
        output,
        torch.tensor([[0.3348, 0.9100]]),
        hint="the output is the weighted sum of the values.",
    )
    require(output.requires_grad, "No gradient can flow back: avoid `.item()` and `.detach()`.")
    _, weights = attention(query, key, value, torch.tensor([[True, False, True]]))
    expect(
        "The weights with “Hund” masked",
        weights,
        torch.tensor([[0.2689, 0, 0.7311]]),
        {
            "the mask is not applied. (`masked_fill` returns a new tensor.)": torch.tensor(
                [[0.0900, 0.6652, 0.2447]]
            ),
            (
                "the mask is applied after the softmax, so the weights no longer add up to 1."
            ): torch.tensor([[0.0900, 0, 0.2447]]),
            (
                "a masked score is set to 0, but exp(0) is 1; it should be minus infinity."
            ): torch.tensor([[0.2119, 0.2119, 0.5761]]),
        },
        hint="a masked key's score should be minus infinity.",
    )
    torch.manual_seed(0)
    query, key, value = torch.randn(2, 3, 4, 8), torch.randn(2, 3, 5, 8), torch.randn(2, 3, 5, 6)
    mask = torch.arange(5) < torch.tensor([5, 3]).view(2, 1, 1, 1)
    right = nn.functional.scaled_dot_product_attention(query, key, value, mask)
    expect(
        "The output for a batch with heads",
        attention(query, key, value, mask)[0],
        right,
        hint="count dimensions from the end, as -1 and -2.",
    )
    inputs = {"query": query, "key": key, "value": value}
    for tensor in inputs.values():
        tensor.requires_grad_()
    attention(query, key, value, mask)[0].square().sum().backward()
    right = nn.functional.scaled_dot_product_attention(query, key, value, mask)
    for name, tensor in inputs.items():
        [gradient] = torch.autograd.grad(right.square().sum(), tensor, retain_graph=True)
        require(
            same(tensor.grad, gradient),
            f"The output is right, but the gradient of `{name}` is missing or wrong. "
            "Gradients should flow to all three inputs: avoid `.detach()`.",
        )
    ### BEGIN HIDDEN TESTS
    query, key, value = torch.randn(3, 4, 9), torch.randn(3, 4, 9), torch.randn(3, 4, 2)
    mask = torch.eye(4, dtype=torch.bool) | (torch.rand(3, 4, 4) < 0.5)
    output, weights = attention(query, key, value, mask)
    expect(
        "A mask that differs by query",
        output,
        nn.functional.scaled_dot_product_attention(query, key, value, mask),
    )
    expect(
        "Its weights",
        weights,
        nn.functional.scaled_dot_product_attention(query, key, torch.eye(4).expand(3, 4, 4), mask),
    )
    key, mask = torch.tensor([[-60.0], [-61], [60]]), torch.tensor([True, True, False])
    expect(
        "The weights for the scores -60 and -61, beside a masked score of 60",
        attention(torch.ones(1, 1), key, torch.eye(3), mask)[1],
        torch.tensor([[0.7311, 0.2689, 0]]),
    )
    expect(
        "The weights for two scores of 0, beside a masked one",
        attention(torch.zeros(1, 1), key, torch.eye(3), mask)[1],
        torch.tensor([[0.5, 0.5, 0]]),
    )
    ### END HIDDEN TESTS


# %% [markdown] slides=["At target position ...", "The result $c_t$", "In the picture, ...", "Vaswani et al.", "Their model is", "It computes the ...", "A weighted average", "So self-attention alone ...", "For $d =", "position $t$ $\\sin", "The first pair", "But it repeats:", "The second pair", "As in lesson", "It reads the", "But with self-attention", "A causal mask ...", "query ↓ &ensp;"]
# ## 2. The LSTM with attention
#
# Attention was first used in translation as an addition to a recurrent encoder-decoder (Bahdanau, Cho and Bengio 2015). Lessons 09, 10 and 14 use such a model, because it learns well from small corpora.
#
# Lesson 07's encoder computes a hidden state $h_j$ for each source position $j$, but only the last state reaches the decoder. Here we keep all of them. At target position $t$, the decoder LSTM first computes its hidden state $s_t$ as before. Then $s_t$ gives the query, and the encoder states give the keys and the values:
#
# $$a_{tj} = \underset{j}{\text{softmax}}\left(\frac{(W_Q s_t) \cdot (W_K h_j)}{\sqrt{d}}\right) \qquad c_t = W_O \sum_j a_{tj}\, W_V h_j$$
#
# The matrices $W$ are learned, and we leave their biases out of the formulas. The result $c_t$ is the **context vector**. (It is not the LSTM's cell state, although papers use the same letter for both.) The output layer predicts the next token from the decoder state and the context vector together:
#
# $$p(y_t \mid y_{<t},\ x) = \text{softmax}\big(W_\text{out}\,(s_t + c_t)\big)$$
#
# ![The decoder state attends to three encoder states; their weighted average, the context vector, is added to it before the output layer](figures/lstm_attention.svg)
#
# In the picture, $d = 2$, and the four attention matrices are the identity. The decoder has read *the*, and its state is $s_t = (0, 1)$. The dot products with the three encoder states are 0, 2 and 1. Dividing by $\sqrt{2}$ and applying the softmax gives the weights 0.14, 0.58 and 0.28. So $c_t = 0.14\,(1, 0) + 0.58\,(0, 2) + 0.28\,(1, 1) = (0.42, 1.44)$, and the output layer receives $(0.42, 2.44)$.
#
# The next position has a new query, and therefore a new context vector. So the source no longer has to fit into one vector.
#
# The papers differ in the details. Bahdanau et al. compute the scores with a small feed-forward network (**additive attention**), and give the context vector to the recurrent decoder as an input. Luong, Pham and Manning (2015) attend after the LSTM's step, and can use dot products as scores (**multiplicative attention**). Our model is close to theirs, but it adds $s_t$ and $c_t$, where they concatenate them and apply one more layer. In [the library's `RNN`](../../course_lib/models/rnn.py), find the line of `decode` that adds the context vector.
#
# ## 3. Self-attention and positions
#
# Vaswani et al. (2017) removed the LSTMs, and kept attention. Their model is the **Transformer**. It computes the state of a token by **self-attention**, in which the queries, keys and values all come from the same sequence. An LSTM must finish one position before it starts the next, but self-attention computes all positions in parallel.
#
# Without an LSTM, two problems appear: the model does not know the order of the tokens, and the decoder can see future tokens.
#
# ### Positional encoding
#
# A weighted average does not depend on the order of its terms. So self-attention alone would give *dog* the same state in *dog bites man* and in *man bites dog*. The Transformer therefore adds a **positional encoding** $\text{PE}(t)$ to the embedding of the token at position $t$. This vector has as many features as the embedding, and here $d$ is that number. The features come in pairs, and each pair $i = 0, \dots, d/2 - 1$ has its own frequency $\omega_i$:
#
# $$\text{PE}(t)_{2i} = \sin(\omega_i t) \qquad \text{PE}(t)_{2i+1} = \cos(\omega_i t) \qquad \omega_i = 10000^{-2i/d}$$
#
# For $d = 4$, the two frequencies are 1 and 0.01:
#
# | position $t$ | $\sin t$ | $\cos t$ | $\sin 0.01t$ | $\cos 0.01t$ |
# |:-:|:-:|:-:|:-:|:-:|
# | 0 | 0.00 | 1.00 | 0.00 | 1.00 |
# | 1 | 0.84 | 0.54 | 0.01 | 1.00 |
# | 2 | 0.91 | −0.42 | 0.02 | 1.00 |
# | 44 | 0.02 | 1.00 | 0.43 | 0.90 |
#
# ![The four features over positions 0 to 50: the first pair repeats about every six positions, and the second changes slowly](figures/positions.svg)
#
# The first pair changes quickly, so it distinguishes neighbouring positions. But it repeats: it is almost the same at positions 0 and 44. The second pair changes slowly, and distinguishes those distant positions. If the embedding of *dog* is $(1, 0, 0, 1)$, the model receives $(1, 1, 0, 2)$ for *dog* at position 0, and $(1.91, -0.42, 0.02, 2.00)$ at position 2.
#
# Sines and cosines also make distances easy to measure. The dot product $\text{PE}(t) \cdot \text{PE}(t + n) = \sum_i \cos(\omega_i n)$ depends only on the distance $n$. In the table it is 1.54 for positions 0 and 1, and also for positions 1 and 2. This can help the model to learn rules such as "attend to the previous token".
#
# This **sinusoidal** encoding has no parameters. The alternative, which BERT and BART use, is a **learned position embedding**: a trained table with one row for each position. Our Transformer uses the sinusoidal encoding. As in the paper, it multiplies the token embeddings by $\sqrt{d}$ before the addition.
#
# ### The causal mask
#
# As in lesson 07, the decoder is trained by **teacher forcing**. It reads the reference translation after a start token, `<s> the dog barks`, and must predict the next token at every position. But with self-attention it could simply copy that token from the next position of its input. A **causal mask** prevents this. It lets each position attend only to itself and to earlier positions:
#
# | query ↓ &ensp; key → | `<s>` | the | dog | barks | must predict |
# |---|:-:|:-:|:-:|:-:|---|
# | `<s>` | ✓ | | | | the |
# | the | ✓ | ✓ | | | dog |
# | dog | ✓ | ✓ | ✓ | | barks |
# | barks | ✓ | ✓ | ✓ | ✓ | `</s>` |
#
# ### Exercise 2: the causal mask
#
# Return the mask as a boolean tensor, for any length. It is `True` where the table has a ✓.
#
# <details><summary>Hint 1</summary>
#
# Rows are queries, and columns are keys. For which columns `j` does row `i` of the table have a ✓?
# </details>
# <details><summary>Hint 2</summary>
#
# Make one tensor of the row numbers, with shape [length, 1], and one of the column numbers, with shape [1, length]. When you compare them, broadcasting gives an answer for every row and column. Is the diagonal included?
# </details>


# %% nbgrader={"grade": false, "grade_id": "causal_mask", "locked": false, "schema_version": 3, "solution": true, "task": false}
def causal_mask(length: int) -> Tensor:
    """[length, length], boolean; rows are queries and columns are keys.

    >>> causal_mask(2)
    tensor([[True, False], [True, True]])
    """
    ### BEGIN SOLUTION
    positions = torch.arange(length)
    return positions[None, :] <= positions[:, None]
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_causal_mask", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test causal_mask.
with lesson.test(causal_mask):
    right = torch.tensor([[True, False, False], [True, True, False], [True, True, True]])
    expect(
        "causal_mask(3)",
        causal_mask(3),
        right,
        {
            "the mask is inverted. True means “may be attended to”.": ~right,
            "the mask is transposed, so each position sees the future and not the past.": right.T,
            "the diagonal is masked, but a position may attend to itself.": ~right.T,
        },
    )
    ### BEGIN HIDDEN TESTS
    for length in (1, 6):
        right = torch.tensor([[j <= i for j in range(length)] for i in range(length)])
        expect(f"causal_mask({length})", causal_mask(length), right)
    expect("The number of True entries for length 600", int(causal_mask(600).sum()), 600 * 601 // 2)
    ### END HIDDEN TESTS


# %% [markdown] slides=["One set of ...", "With six features"]
# ## 4. Multi-head attention
#
# One set of attention weights often concentrates on one position. But to generate *calls* for *sie ruft morgen an* (she calls tomorrow), the decoder needs both *ruft* and *an*. **Multi-head attention** therefore splits the features of the queries, keys and values into equal slices, one for each **head**. Each head computes its own attention weights, and the outputs of the heads are concatenated.
#
# With six features and three heads, head 0 gets features 0 and 1 *of every token*, head 1 gets features 2 and 3, and head 2 gets features 4 and 5. If the heads are a leading dimension of the tensors, your `attention` computes all of them in one call.
#
# ### Exercise 3: split into heads
#
# Give each head its slice of the features of every token. `dim` is always a multiple of `heads`. Gradients must be able to flow back to `x`.
#
# <details><summary>Hint 1</summary>
#
# A single reshape to the final shape gives the right shape but the wrong contents: each head gets some of the *tokens*, and not some of the features.
# </details>
# <details><summary>Hint 2</summary>
#
# You need two steps. A reshape can split the last dimension in two without moving any number. Which dimensions are then in the wrong order?
# </details>


# %% nbgrader={"grade": false, "grade_id": "split_heads", "locked": false, "schema_version": 3, "solution": true, "task": false}
def split_heads(x: Tensor, heads: int) -> Tensor:
    """[batch, time, dim] -> [batch, heads, time, dim // heads].

    Example: with two heads, the tokens [0, 1, 2, 3] and [4, 5, 6, 7] give
    head 0 = [[0, 1], [4, 5]] and head 1 = [[2, 3], [6, 7]].
    """
    ### BEGIN SOLUTION
    batch, time, dim = x.shape
    return x.reshape(batch, time, heads, dim // heads).transpose(1, 2)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_split_heads", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test split_heads.
with lesson.test(split_heads):
    x = torch.arange(24.0).view(1, 4, 6).requires_grad_()
    got = split_heads(x, 3)
    expect_shape(
        "the result for 4 tokens, 6 features and 3 heads",
        got,
        (1, 3, 4, 2),
        {
            "the heads dimension comes after time; it should come before time.": (1, 4, 3, 2),
            "the number of heads and their size are swapped.": (1, 2, 4, 3),
        },
    )
    expect(
        "Head 0",
        got[0, 0],
        torch.tensor([[0.0, 1], [6, 7], [12, 13], [18, 19]]),
        {
            (
                "a single reshape mixes up the tokens; cut the features first, then transpose."
            ): torch.arange(8.0).view(4, 2),
            "the heads take features in turn; each should get neighbouring ones.": x[0, :, ::3],
        },
    )
    expect("Head 2", got[0, 2], x[0, :, 4:])
    require(got.requires_grad, "No gradient can flow back: avoid `.tolist()` and `.detach()`.")
    ### BEGIN HIDDEN TESTS
    x = torch.randn(2, 5, 8, generator=torch.Generator().manual_seed(0))
    for heads in (1, 2, 8):
        expect(f"{heads} heads", split_heads(x, heads), torch.stack(x.chunk(heads, dim=-1), dim=1))
    token = x[:1, :1]
    expect("A single token", split_heads(token, 4), torch.stack(token.chunk(4, dim=-1), dim=1))
    ### END HIDDEN TESTS


# %% [markdown] slides=["A decoder layer", "Masked self-attention lets ...", "This addition is", "The norm is"]
# ## 5. A decoder layer
#
# A decoder layer applies three **sublayers**, one after another:
#
# 1. **Masked self-attention** lets each target position attend to the target tokens so far.
# 2. **Cross-attention**, also called encoder-decoder attention, lets it attend to the source. The queries come from the decoder. The keys and values come from the **memory**, which holds each source token's state from the encoder's last layer. So there is no bottleneck: every position, in every layer, can attend to every source token.
# 3. A **feed-forward network**, two linear maps with a non-linear function between them, transforms each position separately.
#
# ![The encoder's memory feeds the cross-attention of every decoder layer; each sublayer's output is added to its input](figures/decoder_layer.svg)
#
# In this section, as in the code, $x$ is the hidden state of a position, and not the source sentence. Each sublayer reads a normalised copy of $x$, and its output is *added* to $x$:
#
# $$x \leftarrow x + \text{sublayer}\big(\text{norm}(x)\big)$$
#
# This addition is a **residual connection**. Through it, gradients reach the lower layers directly, which makes a deep network easier to train. The norm is **layer normalisation** (`nn.LayerNorm`). It brings the features of each vector to mean 0 and variance 1, and then applies a learned scale and shift. So a sublayer's input has a similar size in every layer.
#
# Normalising before the sublayer is called **pre-norm**. The 2017 paper used **post-norm**, $\text{norm}(x + \text{sublayer}(x))$, with which training is less stable. An encoder layer is like a decoder layer without cross-attention, and its mask hides only padding.
#
# ### Exercise 4: a decoder layer
#
# Apply the three sublayers in order, each with pre-norm and a residual connection. Gradients must be able to flow back to `x` and `memory`. The object `layer` holds the parts:
#
# | sublayer | its norm | call it as |
# |---|---|---|
# | `layer.self_attention` | `layer.self_norm` | `(query, memory, mask)` |
# | `layer.cross_attention` | `layer.cross_norm` | `(query, memory, mask)` |
# | `layer.feed_forward` | `layer.feed_forward_norm` | `(h)` |
#
# An attention sublayer makes queries from its first argument, and keys and values from its second. It returns one tensor shaped like the first. So the name `memory` has two uses here:
#
# - In the table, it is whatever that sublayer attends to. In self-attention, that is the target sequence itself.
# - As an argument of your function, it is the encoder's output. This is already normalised: pass it as it is.
#
# Write `x = x + ...`, since `x += ...` would overwrite a tensor that the backward pass needs.
#
# <details><summary>Hint 1</summary>
#
# Apply the formula three times. Each sublayer starts from the `x` that the one before it produced.
# </details>
# <details><summary>Hint 2</summary>
#
# In self-attention the normalised `x` is both the first and the second argument. A mask belongs to the sequence that gives the keys.
# </details>


# %% nbgrader={"grade": false, "grade_id": "decoder_layer", "locked": false, "schema_version": 3, "solution": true, "task": false}
def decoder_layer(
    layer: Any, x: Tensor, memory: Tensor, target_mask: Tensor, source_mask: Tensor
) -> Tensor:
    """x [batch, target time, dim], memory [batch, source time, dim] -> [batch, target time, dim].

    `target_mask` is the causal mask, and `source_mask` hides the source's padding.
    Example: if all three sublayers return zeros, the result equals x.
    """
    ### BEGIN SOLUTION
    normed = layer.self_norm(x)
    x = x + layer.self_attention(normed, normed, target_mask)
    x = x + layer.cross_attention(layer.cross_norm(x), memory, source_mask)
    return x + layer.feed_forward(layer.feed_forward_norm(x))
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_decoder_layer", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 3} tags=["raises-exception"]
# Run this cell to test decoder_layer.
with lesson.test(
    decoder_layer,
    on_error=(
        "each sublayer returns one tensor, not a pair, "
        "and the attention sublayers take three arguments."
    ),
):

    def compare_with_pytorch(target_time, source_time):
        """Give your function the parts of PyTorch's own layer, and check each part's input."""
        theirs = nn.TransformerDecoderLayer(
            8, 2, 16, dropout=0.0, batch_first=True, norm_first=True
        )
        for norm in (theirs.norm1, theirs.norm2, theirs.norm3):
            nn.init.normal_(norm.weight)
        x = torch.randn(3, target_time, 8, requires_grad=True)
        encoded = torch.randn(3, source_time, 8, requires_grad=True)
        target_mask = ~nn.Transformer.generate_square_subsequent_mask(target_time).isinf()
        source_lengths = torch.tensor([source_time, 2, 1]).view(3, 1, 1, 1)
        source_mask = torch.arange(source_time) < source_lengths
        padding = ~source_mask[:, 0, 0]
        right = theirs(x, encoded, ~target_mask, memory_key_padding_mask=padding)
        used, sums = [], [x]  # the sublayers called, and what x should be after each

        def record(output):
            sums.append(sums[-1] + output)
            return output

        @accepts_synonyms
        def self_attention(query, memory, mask):
            require(not used, "Self-attention should come first, and only once.")
            used.append("self_attention")
            require(
                same(mask, target_mask),
                "Self-attention got another mask. It needs `target_mask`, "
                "or it can read the future.",
            )
            require(
                not query.equal(x),
                "Self-attention got x itself. Normalise before the sublayer: this is pre-norm.",
            )
            require(
                query.equal(theirs.norm1(x)),
                "Self-attention should get x normalised by `self_norm`.",
            )
            require(
                not memory.equal(encoded),
                "Self-attention got the encoder's memory. It should attend to the normalised x.",
            )
            require(
                memory.equal(query),
                "Self-attention's keys and values should come from the normalised x too.",
            )
            return record(theirs.self_attn(query, query, query, attn_mask=~target_mask)[0])

        @accepts_synonyms
        def cross_attention(query, memory, mask):
            used.append("cross_attention")
            require(
                query.shape == x.shape,
                "Cross-attention's `query` is not shaped like x; it should come from the decoder.",
            )
            require(memory.equal(encoded), "Cross-attention should attend to `memory`, as it is.")
            require(
                same(mask, source_mask),
                "Cross-attention got another mask. It attends to the source, "
                "so it needs `source_mask`.",
            )
            require(
                same(query, theirs.norm2(sums[-1])),
                "Cross-attention should get x plus self-attention's result, through `cross_norm`.",
            )
            return record(theirs.multihead_attn(query, memory, memory, key_padding_mask=padding)[0])

        def feed_forward(h):
            used.append("feed_forward")
            require(
                same(h, theirs.norm3(sums[-1])),
                "The feed-forward network should get x plus both attention results, "
                "through `feed_forward_norm`.",
            )
            return theirs.linear2(theirs.linear1(h).relu())

        def zeros(*arguments, **keywords):
            return torch.zeros_like(x)

        norms = {
            "self_norm": theirs.norm1,
            "cross_norm": theirs.norm2,
            "feed_forward_norm": theirs.norm3,
        }
        layer = SimpleNamespace(
            self_attention=self_attention,
            cross_attention=cross_attention,
            feed_forward=feed_forward,
            **norms,
        )
        zero_layer = SimpleNamespace(
            self_attention=zeros, cross_attention=zeros, feed_forward=zeros, **norms
        )
        unchanged = decoder_layer(zero_layer, x.clone(), encoded, target_mask, source_mask)
        expect_shape("the result", unchanged, x.shape)
        require(
            unchanged.allclose(x),
            "When the sublayers return zeros, x should come out unchanged.\nLikely mistake: "
            "a residual connection is missing, or the sum itself is normalised.",
        )
        got = decoder_layer(layer, x.clone(), encoded, target_mask, source_mask)
        order = ["self_attention", "cross_attention", "feed_forward"]
        expect("The sublayers that were called", used, order)
        expect(
            "The output, against PyTorch's layer",
            got,
            right,
            hint="each sublayer's result is added to x once.",
        )
        require(got.requires_grad, "No gradient can flow back: avoid `.detach()`.")
        try:
            gradients = torch.autograd.grad(got.sum(), [x, encoded], allow_unused=True)
        except RuntimeError:
            require(
                False,
                "The backward pass fails. Likely mistake: x is changed in place. "
                "Write `x = x + ...`, not `x += ...`.",
            )
        require(
            same(gradients, torch.autograd.grad(right.sum(), [x, encoded])),
            "The output is right, but the gradient of x or of `memory` is not. "
            "Gradients should flow through every sublayer and every residual connection.",
        )

    torch.manual_seed(0)
    compare_with_pytorch(target_time=3, source_time=5)
    ### BEGIN HIDDEN TESTS
    compare_with_pytorch(target_time=4, source_time=4)
    compare_with_pytorch(target_time=1, source_time=3)
    ### END HIDDEN TESTS


# %% [markdown] slides=["Greedy decoding takes ...", "Beam search keeps", "The number $k$", "At each step,"]
# ## 6. Beam search
#
# **Greedy decoding** takes the most probable token at each step, and never changes that choice. It can therefore miss the most probable sentence. In the picture it chooses *A*, and then *A dog*, with probability $0.5 \times 0.4 = 0.20$. It misses *The dog*, whose probability is $0.4 \times 0.9 = 0.36$.
#
# ![Two steps of a beam of two: the second-best first word leads to the best pair](figures/beam.svg)
#
# There are far too many sentences to score them all. **Beam search** keeps the $k$ best partial translations, which are called **hypotheses**. The number $k$ is the **beam width**, or beam size. (It has nothing to do with the keys.) At each step, the search extends every hypothesis by every token of the vocabulary, and keeps the $k$ best of *all* these candidates.
#
# A product of many probabilities is too small for floating-point numbers. So the **score** of a hypothesis is the sum of the log-probabilities of its tokens:
#
# $$\text{score}(y_1, \dots, y_t) = \text{score}(y_1, \dots, y_{t-1}) + \log p(y_t \mid y_{<t},\ x)$$
#
# ### Exercise 5: one step of the beam
#
# For each sentence in the batch, find the `k` best candidates, best first. Return their scores, the index of the hypothesis that each one extends (its *parent*), and the token that it adds. Candidates with equal scores may come in any order. `k` need not equal the present number of hypotheses. The library's loop does the rest, and stores the hypotheses that have generated `</s>` as finished.
#
# <details><summary>Hint 1</summary>
#
# Add each hypothesis's score to its row of `log_probs`: `scores[..., None]` broadcasts over the vocabulary. Flatten to `[batch, beam * vocab]`, so that one `topk` compares all of a sentence's candidates.
# </details>
# <details><summary>Hint 2</summary>
#
# A flat index is `parent * vocab + token`. With 3 tokens in the vocabulary, which parent and which token does the index 4 stand for? Which two integer operations give them?
# </details>


# %% nbgrader={"grade": false, "grade_id": "beam_step", "locked": false, "schema_version": 3, "solution": true, "task": false}
def beam_step(scores: Tensor, log_probs: Tensor, k: int) -> tuple[Tensor, Tensor, Tensor]:
    """scores [batch, beam], log_probs [batch, beam, vocab] -> scores, parents, tokens.

    Each of the three results is [batch, k].

    Example: in the figure, with A, The = 0, 1 and cat, dog, man = 0, 1, 2, the second step
    gives the scores [[ln 0.36, ln 0.20]], the parents [[1, 0]] and the tokens [[1, 1]].
    """
    ### BEGIN SOLUTION
    vocab = log_probs.size(-1)
    candidates = scores[:, :, None] + log_probs
    best, index = candidates.flatten(1).topk(k)
    return best, index // vocab, index % vocab
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_beam_step", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 3} tags=["raises-exception"]
# Run this cell to test beam_step.
with lesson.test(
    beam_step,
    on_error=(
        "`scores` needs a third dimension before it can be added to `log_probs`, "
        "and `topk` should see [batch, beam * vocab]."
    ),
):
    scores = torch.tensor([[0.5, 0.4]]).log()  # the figure's numbers
    log_probs = torch.tensor([[[0.35, 0.40, 0.25], [0.04, 0.90, 0.06]]]).log()
    best, parents, tokens = expect_several(
        "beam_step", beam_step(scores, log_probs.clone(), 2), "scores, parents, tokens"
    )
    expect_shape(
        "the scores",
        best,
        (1, 2),
        {
            "each hypothesis kept its own k best; they should all compete.": (1, 2, 2),
            "the batch was flattened too; each sentence has a beam of its own.": (2,),
        },
    )
    expect(
        "The scores in the figure",
        best,
        torch.tensor([[0.36, 0.20]]).log(),
        {
            "the scores so far are left out; add them to the log-probabilities.": torch.tensor(
                [[0.9, 0.4]]
            ).log(),
            "they are not sorted, or each hypothesis just kept its own best token.": torch.tensor(
                [[0.20, 0.36]]
            ).log(),
            "log-probabilities are multiplied; they should be added.": torch.tensor(
                [[2.9494, 2.5779]]
            ),
            "these are the worst candidates; a higher score is better.": torch.tensor(
                [[0.016, 0.024]]
            ).log(),
        },
        hint="both inputs are logarithms already.",
    )
    expect(
        "The parents",
        parents,
        torch.tensor([[1, 0]]),
        {
            "parents and tokens are swapped.": torch.tensor([[1, 1]]),
            (
                "the flat index is divided by the beam's size or by k; "
                "divide by the vocabulary's size."
            ): torch.tensor([[2, 0]]),
        },
    )
    expect(
        "The tokens",
        tokens,
        torch.tensor([[1, 1]]),
        {
            "this is the flat index; take it modulo the vocabulary's size.": torch.tensor([[4, 1]]),
            (
                "the flat index is taken modulo k or the beam's size; use the vocabulary's size."
            ): torch.tensor([[0, 1]]),
        },
    )
    # A second sentence, in which “The” starts far behind.
    _, parents, tokens = beam_step(
        torch.tensor([[0.5, 0.4], [0.5, 0.1]]).log(), log_probs.repeat(2, 1, 1), 3
    )
    expect(
        "The parents for two sentences and k=3",
        parents,
        torch.tensor([[1, 0, 0], [0, 0, 0]]),
        hint="a parent may have several children, and counts from 0 within its own sentence.",
    )
    expect("Their tokens", tokens, torch.tensor([[1, 1, 0], [1, 0, 2]]))
    ### BEGIN HIDDEN TESTS
    generator = torch.Generator().manual_seed(0)
    for beam, k in [(1, 4), (4, 4), (5, 2)]:
        scores = -torch.rand(3, beam, generator=generator)
        log_probs = torch.randn(3, beam, 7, generator=generator).log_softmax(-1)
        kept = []  # for each sentence, its k best (score, parent, token)
        for s, p in zip(scores, log_probs, strict=True):
            candidates = [((s[b] + p[b, t]).item(), b, t) for b in range(beam) for t in range(7)]
            kept.append(sorted(candidates, reverse=True)[:k])
        right = [torch.tensor([[entry[i] for entry in row] for row in kept]) for i in range(3)]
        expect(f"A beam of {beam} with k={k}", beam_step(scores, log_probs, k), right)
    # Equal scores may come in any order, but no candidate may come twice.
    scores = torch.tensor([[-1.0, -1.0, -math.inf]])
    log_probs = torch.tensor([0.5, 0.25, 0.25]).log().repeat(1, 3, 1)
    best, parents, tokens = beam_step(scores.clone(), log_probs.clone(), 6)
    expect("Tied scores", best, torch.tensor([[0.5] * 2 + [0.25] * 4]).log() - 1)
    expect(
        "The (parent, token) pairs of the tied candidates",
        sorted(zip(parents[0].tolist(), tokens[0].tolist(), strict=True)),
        [(parent, token) for parent in range(2) for token in range(3)],
    )
    expect("The scores of those pairs", scores[0, parents] + log_probs[0, parents, tokens], best)
    expect(
        "A very low score, with k=1",
        beam_step(torch.tensor([[-500.0]]), torch.tensor([[[0.2, 0.7, 0.1]]]).log(), 1),
        [torch.tensor([[-500 + math.log(0.7)]]), torch.tensor([[0]]), torch.tensor([[1]])],
    )
    ### END HIDDEN TESTS


# %% [markdown] slides=["Every token makes", "hypothesis tokens $n$,", "Without the penalty,", "With it, the"]
# Every token makes a score more negative, so the highest scores tend to belong to *short* sentences. The usual correction is **length normalisation**. Wu et al. (2016) divide the score of each finished hypothesis by a **length penalty**, which grows with its number of tokens $n$. The exponent $\alpha$ sets how fast it grows:
#
# $$\text{lp}(n) = \left(\frac{5 + n}{6}\right)^{\alpha}$$
#
# | hypothesis | tokens $n$, with `</s>` | score | lp, for $\alpha = 1$ | score / lp |
# |---|:-:|:-:|:-:|:-:|
# | A dog runs | 4 | **−3.0** | 1.5 | −2.0 |
# | A dog runs through the snow | 7 | −3.6 | 2.0 | **−1.8** |
#
# Without the penalty, the short hypothesis has the higher score. With it, the long one does. Dividing a negative score by a larger number brings it closer to zero, so despite its name the penalty *helps* long sentences. With $\alpha = 0$, the penalty is 1 and has no effect.
#
# ### Exercise 6: the length penalty
#
# Return $\text{lp}(n)$ as a Python `float`. `length` is $n$, and `alpha` is $\alpha$.
#
# <details><summary>Hint 1</summary>
#
# Return the divisor alone. The search does the dividing.
# </details>
# <details><summary>Hint 2</summary>
#
# The exponent applies to the whole fraction. For a length of 1 the result is 1, whatever `alpha` is.
# </details>


# %% nbgrader={"grade": false, "grade_id": "length_penalty", "locked": false, "schema_version": 3, "solution": true, "task": false}
def length_penalty(length: int, alpha: float) -> float:
    """What the score of a finished hypothesis is divided by. `length` already counts </s>.

    >>> length_penalty(7, 1.0)
    2.0
    """
    ### BEGIN SOLUTION
    return ((5 + length) / 6) ** alpha
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_length_penalty", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test length_penalty.
with lesson.test(length_penalty):
    expect(
        "length_penalty(19, 0.5)",
        length_penalty(19, 0.5),
        2.0,
        {
            "alpha is not used.": 4.0,
            "only the numerator is raised to alpha.": 24**0.5 / 6,
            "only the denominator is raised to alpha.": 24 / 6**0.5,
            "the bare length is raised to alpha; the 5 and the 6 are missing.": 19**0.5,
            "this is one over the penalty; return the divisor itself.": 0.5,
            "only the length is divided by 6; put brackets round 5 + length.": (5 + 19 / 6) ** 0.5,
            "1 is added to the length; `length` already counts </s>.": (25 / 6) ** 0.5,
        },
    )
    expect(
        "length_penalty(4, 0.0)",
        length_penalty(4, 0.0),
        1.0,
        {"alpha is a factor here; it should be the exponent.": 0.0},
    )
    expect(
        "length_penalty(4, 1.0)",
        length_penalty(4, 1.0),
        1.5,
        {"the fraction is rounded down, as by `//`; use `/`.": 1.0},
    )
    got = length_penalty(7, 1.0)
    require(
        isinstance(got, float), f"The result is a {type(got).__name__}. It should be a `float`."
    )
    ### BEGIN HIDDEN TESTS
    for length, alpha, right in [(1, 0.6, 1.0), (13, 2.0, 9.0), (20, 0.6, 2.35436)]:
        expect(f"length_penalty({length}, {alpha})", length_penalty(length, alpha), right)
    expect("length_penalty(295, 1.5)", length_penalty(295, 1.5), 50 * math.sqrt(50))
    ### END HIDDEN TESTS

# %% [markdown]
# ## 7. The experiment
#
# Now assemble a Transformer from your parts. If one has not passed its test, the course's own version is used instead of yours. To use yours anyway, put its name in `insist`.
#
# The data is **Multi30k**, captions of photographs in German and English, cut into subwords (`▁` starts a word). If it cannot be downloaded, a synthetic corpus is used instead. Then expect higher scores, and a smaller gain from beam search.
#
# The experiment uses these files of the library:
#
# - [The Transformer](../../course_lib/models/transformer.py): `Embedding` adds the positional encoding. Compare its `Layer` with yours.
# - [The encoder-decoder interface](../../course_lib/models/seq2seq.py): `Seq2Seq` names the two methods that a search calls, `encode` and `decode`.
# - [Batching](../../course_lib/data/batching.py): see what a `Batch` holds.
# - [The loss](../../course_lib/objectives/cross_entropy.py): the output layer, the cross-entropy and label smoothing.
# - [The training loop](../../course_lib/training.py): `train` runs `training_loop`. Find the backward pass and the optimiser's step.
# - [Beam search](../../course_lib/decoding.py): find where `beam_search` calls `step` and `penalty`, which will be your functions.

# %% tags=["skip-execution"]
from typing import NamedTuple

from course_kit.data.corpora import load_parallel
from course_kit.findings import load_finding
from course_kit.published import published
from course_kit.scale import held_out_size
from course_kit.training import train
from course_kit.translation import (
    Translator,
    bleu,
    encode_pairs,
    load_translator,
    trace_translation,
    transformer_recipe,
)
from course_kit.widgets import (
    LiveCurve,
    interval_chart,
    line_chart,
    show_table,
    translation_playground,
)
from course_lib.data.batching import Batch, Batches
from course_lib.data.subwords import PAD
from course_lib.devices import best_device
from course_lib.fast import Dropout
from course_lib.models import Seq2Seq
from course_lib.models.transformer import Embedding, initialise
from course_lib.objectives.cross_entropy import output_cross_entropy
from course_lib.training import evaluate

# %% tags=["skip-execution"]
student = lesson.your_code(globals(), insist=[])  # for example, insist=["causal_mask"]

corpus = load_parallel("multi30k", "de", "en")
recipe = transformer_recipe()  # the model's sizes and the training settings
device = best_device()
live = f"Live, on {corpus.label}, German → English"  # the caption of our results

# Learn a subword vocabulary for each language. The model's configuration needs their sizes.
german, english = recipe.learn_subwords(corpus.train)
config = recipe.config(german, english)
print(corpus)
print(config)

# %% [markdown]
# An attention sublayer uses your `split_heads` and `attention`, and four linear maps. Three of the maps compute the queries, keys and values. The fourth combines the concatenated outputs of the heads.


# %% tags=["skip-execution"]
class MultiHeadAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Linear(config.dim, config.dim)
        self.key = nn.Linear(config.dim, config.dim)
        self.value = nn.Linear(config.dim, config.dim)
        self.out = nn.Linear(config.dim, config.dim)
        self.dropout = Dropout(config.dropout)

    @accepts_synonyms
    def forward(self, query: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        """query [batch, time, dim] attends to memory [batch, keys, dim] -> [batch, time, dim]."""
        # Project, and give each head its slice of the features.
        queries = student.split_heads(self.query(query), config.heads)
        keys = student.split_heads(self.key(memory), config.heads)
        values = student.split_heads(self.value(memory), config.heads)
        # Attend in all heads at once. The playground draws the latest weights.
        output, weights = student.attention(queries, keys, values, mask)
        self.attention_weights = weights.detach()
        # Concatenate the heads, and apply the output projection.
        output = output.transpose(1, 2).flatten(2)
        return self.dropout(self.out(output))


# %% [markdown]
# A layer holds the sublayers and their norms, and a stack is a few layers with one last norm.


# %% tags=["skip-execution"]
class Layer(nn.Module):
    def __init__(self, cross: bool) -> None:
        super().__init__()
        self.self_attention = MultiHeadAttention()
        self.self_norm = nn.LayerNorm(config.dim)
        if cross:  # only a decoder layer attends to the source
            self.cross_attention = MultiHeadAttention()
            self.cross_norm = nn.LayerNorm(config.dim)
        self.feed_forward = nn.Sequential(
            nn.Linear(config.dim, config.feed_forward),
            nn.ReLU(),
            nn.Linear(config.feed_forward, config.dim),
            Dropout(config.dropout),
        )
        self.feed_forward_norm = nn.LayerNorm(config.dim)


class Stack(nn.Module):
    def __init__(self, depth: int, cross: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList([Layer(cross) for _ in range(depth)])
        self.norm = nn.LayerNorm(config.dim)


# %% [markdown]
# A search gives the decoder one token at a time, so everything else must be stored between two steps. It is stored in the decoder's **state**, which is not a hidden state but has three parts: the memory, its mask, and the **prefix**, the target tokens read so far. Each hypothesis has one row. After each step, the search calls `select` with the rows of the parents that it keeps.


# %% tags=["skip-execution"]
class State(NamedTuple):
    memory: Tensor  # [rows, source time, dim]
    memory_mask: Tensor  # [rows, 1, 1, source time]
    prefix: Tensor  # [rows, target time so far]

    def select(self, rows: Tensor, sentences: Tensor | None = None) -> "State":
        """Keep these rows. Each has its own copy of the memory, so `sentences` is not needed."""
        return State(self.memory[rows], self.memory_mask[rows], self.prefix[rows])


# %% [markdown]
# Here is the whole model. Training calls `decode` once, with the whole reference; a search calls it once for each token. `Embedding` adds the positional encoding. The target's padding is on the right, where the causal mask already hides it.


# %% tags=["skip-execution"]
class MyTransformer(Seq2Seq):
    def __init__(self) -> None:
        super().__init__()
        self.source_embedding = Embedding(len(german), config.dim, config.dropout)
        self.target_embedding = Embedding(len(english), config.dim, config.dropout)
        self.encoder = Stack(config.encoder_layers, cross=False)
        self.decoder = Stack(config.decoder_layers, cross=True)
        self.output = nn.Linear(config.dim, len(english))  # decoder states -> logits
        self.apply(initialise)

    def encode(self, source: Tensor) -> State:
        """Read the source ids [batch, source time]. The prefix starts empty."""
        source_mask = (source != PAD)[:, None, None, :]  # the same for every head and query
        x = self.source_embedding(source)
        for layer in self.encoder.layers:
            normed = layer.self_norm(x)
            x = x + layer.self_attention(normed, normed, source_mask)
            x = x + layer.feed_forward(layer.feed_forward_norm(x))
        return State(self.encoder.norm(x), source_mask, prefix=source[:, :0])

    def decode(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Read further target ids [rows, time] -> their states [rows, time, dim], the new state."""
        prefix = torch.cat([state.prefix, tokens], dim=1)
        target_mask = student.causal_mask(prefix.size(1))
        target_mask = target_mask.to(prefix.device, non_blocking=True)  # a GPU need not wait
        # Run the decoder over the whole prefix.
        x = self.target_embedding(prefix)
        for layer in self.decoder.layers:
            x = student.decoder_layer(layer, x, state.memory, target_mask, state.memory_mask)
        # Return the states of the new tokens only.
        states = self.decoder.norm(x[:, -tokens.size(1) :])
        return states, State(state.memory, state.memory_mask, prefix)


# %% [markdown]
# The loss is the **cross-entropy**: the mean of $-\log p$ over the reference's tokens. With natural logarithms, its unit is the *nat*. `output_cross_entropy` applies the output layer and computes this loss.
#
# Training also uses **label smoothing**, which you write in [lesson 13](../13_xlm_t/13_xlm_t.ipynb). It spreads a tenth of the target probability over the whole vocabulary, so that the model does not become overconfident. The validation loss is not smoothed, so its curve can lie *below* the training curve.
#
# The stop button (■) ends training early and keeps the model so far.


# %% tags=["skip-execution"]
def batch_loss(model: MyTransformer, batch: Batch) -> tuple[Tensor, int]:
    """The mean loss of a target token, and the number of those tokens."""
    # Teacher forcing: the decoder reads the whole reference in one call.
    states, _ = model.decode(batch.decoder_input, model.encode(batch.source))
    # Keep the positions of real tokens, and drop the padding.
    states = states.flatten(0, 1)[batch.loss_positions]  # [tokens, dim]
    target = batch.target.flatten()[batch.loss_positions]  # [tokens]
    smoothing = recipe.smoothing if model.training else 0.0
    return output_cross_entropy(model.output, states, target, smoothing), len(target)


def validation_loss() -> float:
    return evaluate(model, validation, batch_loss)


# Turn the text into batches of ids.
training = Batches(encode_pairs(corpus.train, german, english), recipe.max_tokens)
validation = Batches(encode_pairs(corpus.valid, german, english), recipe.max_tokens)

# Train a new model, and draw its loss as it goes.
torch.manual_seed(1)
model = MyTransformer().to(device)
curve = LiveCurve("The Transformer learns to predict the next subword", live)
history = train(
    model, training, batch_loss, recipe.settings, validate=validation_loss, callback=curve
)

# %% [markdown]
# ### Greedy against beam
#
# The search runs the model that you have just trained, with your layers and your functions. To generate token 20, its `decode` computes the states of all earlier positions again. But because of the causal mask, their keys and values never change. So real systems store them in a **key-value cache**, together with the keys and values of the memory, and compute only the newest token. For a translation of 20 tokens, the layers then process 20 positions, where yours process $1 + 2 + \dots + 20 = 210$. The logits are the same. To see such a cache, follow `past` through [the library's Transformer](../../course_lib/models/transformer.py).
#
# Now search with your `beam_step` and `length_penalty`. A beam of one is greedy decoding. The score is **BLEU** (lesson 07): n-gram overlap with the references, from 0 to 100. **Guess first:** will a beam without the penalty
# write longer or shorter sentences than greedy decoding?

# %% tags=["skip-execution"]
translator = Translator(model, german, english)  # your model, with its two vocabularies
test = corpus.test[: held_out_size()]
sources = [source for source, _ in test]
references = [reference for _, reference in test]
reference_words = len(" ".join(references).split())

# Each search has a beam width and an alpha.
searches = {"greedy": (1, 0.0), "beam of 5, no penalty": (5, 0.0), "beam of 5, α = 1": (5, 1.0)}
outputs = {}
rows = []
for name, (beam, alpha) in searches.items():
    # Translate the test set with your two search functions.
    outputs[name] = translator.translate(
        sources, beam, alpha, step=student.beam_step, penalty=student.length_penalty
    )
    # Compare the translations with the references, in n-grams and in length.
    score = bleu(outputs[name], references)
    words = len(" ".join(outputs[name]).split())
    length = 100 * words / reference_words
    rows.append({"search": name, "BLEU": score.value, "length (% of the references')": length})
show_table(rows, f"{live}, test set. {score.signature}")

# %% [markdown]
# Here are some sentences on which the beam and greedy decoding differ.

# %% tags=["skip-execution"]
disagreements = []
for i, reference in enumerate(references):
    greedy = outputs["greedy"][i]
    with_beam = outputs["beam of 5, α = 1"][i]
    if greedy != with_beam:
        row = {"reference": reference, "greedy": greedy, "beam of 5, α = 1": with_beam}
        disagreements.append(row)
count = f"{len(disagreements)} of {len(sources)}"
show_table(disagreements[:6], f"The two searches disagree on {count} sentences. The first few:")

# %% [markdown]
# All three rows of the first table come from the same weights. Compare the length column with BLEU. Beam search finds more probable sentences, and these tend to be shorter. The length penalty corrects much of that.
#
# ## 8. Playground: attention weights and the beam
#
# Type a German sentence and press Enter. The slider goes through the cross-attention weights of each layer and head. For your Transformer, these are the weights that your `attention` returned. The tree shows the search, and its blue path is the chosen translation. The *shipped* model comes with the course. It was trained for longer, and also on everyday sentences from the Tatoeba corpus.
#
# - The first sentence means *A man read a newspaper in the park*. Its verb, *gelesen*, comes last and English needs it early. Does any head attend to it at that early step, or does the model leave the verb out?
# - Try other sentences, until the blue path is not in first place at some step. Does a beam of 1 still find that translation?
# - Give both models *Ich habe keine Ahnung, wo mein Schlüssel ist.* (I have no idea where my key is.) What does a model that knows only captions do?

# %% tags=["skip-execution"]
translators = {
    f"trained here, on {corpus.label}": translator,
    "shipped, trained on Multi30k and Tatoeba": load_translator("de-en"),
}


def trace(name: str, sentence: str, beam: int, alpha: float) -> Any:
    """Translate one sentence, and record each step of the search and the attention weights."""
    return trace_translation(
        translators[name],
        sentence,
        beam,
        alpha,
        step=student.beam_step,
        penalty=student.length_penalty,
    )


translation_playground(trace, list(translators), "Ein Mann hat im Park eine Zeitung gelesen.")

# %% [markdown]
# Attention weights are not a word alignment. After self-attention, each encoder state also contains information about other source tokens. So a head can get information about one word by attending to the position of another.
#
# ## 9. The papers' results beside ours
#
# ### Does attention help most on long sentences?
#
# Bahdanau, Cho and Bengio found that it does. Without attention, BLEU fell steeply as the test sentences got longer. With attention, and training sentences of up to 50 words, it did not fall. The table shows their scores over all lengths.

# %% slides=true tags=["skip-execution"]
rows, citation = published("bahdanau2015")
show_table(rows, citation)

# %% [markdown]
# Captions are too short to show this clearly, so we joined one to four of them into each input, in training and in testing. Every point below is scored on the *same* captions. We compare three models: a plain LSTM as in lesson 07, an LSTM with attention, and a Transformer. They have about the same number of weights. Each was trained with three seeds, until its validation BLEU stopped improving.

# %% slides=true tags=["skip-execution"]
bottleneck = load_finding("bottleneck")  # scores recorded from longer runs
line_chart(
    bottleneck.lines(),
    title="Without attention, BLEU falls as inputs grow; with it, BLEU stays high",
    caption=bottleneck.caption,
    x_title="captions joined into one input",
    y_title="BLEU",
)

# %% [markdown]
# The plain LSTM is far behind on single captions, and falls further on joined ones, probably because its one vector has to encode more. (It is also worse than lesson 07's LSTM, which has larger states and is trained on single captions only.) The second LSTM is the same network with attention added, and its line does not fall. It even rises, which need not mean better translation: in joined captions, BLEU also counts easy n-grams across the joins, such as a full stop followed by *A man*.
#
# Could the differences be chance? Other seeds and other test captions would give other scores. The next chart shows two differences in BLEU: the gain from attention on one caption, and how much larger that gain is on four. Each has a 95% **confidence interval**, a range of plausible values for the difference. We get it by scoring many random samples of the seeds and the test captions. The claim holds if both intervals lie above zero.

# %% slides=true tags=["skip-execution"]
interval_chart(bottleneck, title="Attention helps, and it helps more on joined captions").show()

# The same models on single captions, grouped by the length of the source.
rows = []
for model_name in bottleneck.lines():
    row = {"model": model_name}
    for group in ("shortest third", "longest third"):
        seed_scores = bottleneck.details["other scores"][f"{model_name} @ {group}"]
        row[group] = f"{sum(seed_scores) / len(seed_scores):.1f}"
    rows.append(row)
show_table(rows, "Recorded on Multi30k: BLEU of the same runs on single captions, as a mean")

# %% [markdown]
# The claim **holds** for joined captions. (They are easier than real long sentences, because no word has to move far.) Most of the extra gain on four captions comes from the fall of the plain LSTM, and about a quarter from the rise of the other line. The table checks the claim on single test captions. From the shortest captions to the longest, the plain LSTM loses more than the one with attention does. We have no interval for this effect. It is small, probably because even the longest captions are short.
#
# Our gap between the two LSTMs is much wider than the paper's, probably because our plain LSTM's one vector is far smaller than theirs.
#
# The Transformer does **not** win. It is close to the LSTM with attention on single captions, and further behind on joined ones. Too little tuning may explain the gap: we tried only two learning rates for each of these two models, and a Transformer may need more. Another possible reason is that an LSTM has an **inductive bias**, an assumption built into its architecture, that neighbouring tokens matter most. A Transformer has to learn this from the positional encoding. Vaswani et al. showed the Transformer's advantage on millions of sentence pairs, with GPUs to compute all positions at once. On our small corpus, the important step is attention itself.
#
# ### Is a wider beam always better?
#
# Sutskever et al. (2014) got most of their gain from a beam of two: see the last three rows of the table. The chart below it shows our shipped model, with $\alpha$ chosen on the validation set. We scored it on three random samples of the test sentences, in which a sentence may occur more than once. This is the *bootstrap* of [lesson 09](../09_data_hunger/09_data_hunger.ipynb).

# %% slides=true tags=["skip-execution"]
# The paper's scores.
rows, citation = published("sutskever2014")
show_table(rows, citation)

# Our recorded scores, for each beam width.
beam_finding = load_finding("beam")
line_chart(
    beam_finding.lines(),
    title="A narrow beam gives most of the gain; a wide one needs the length penalty",
    caption=beam_finding.caption,
    x_title="beam width",
    y_title="BLEU",
    from_zero=False,
).show()
interval_chart(beam_finding, title="The beam's gain on the whole test set, with the penalty")


# %% [markdown]
# With the penalty we see what they saw: most of the gain comes with the second hypothesis, and then the line is flat. The ranges of the three samples overlap, because some samples are easier than others for *every* search. So the second chart compares two searches on the *same* samples, and on many more of them. Its 95% confidence interval lies above zero, so the beam's gain is unlikely to be chance.
#
# Without the penalty, the widest beam is worse than greedy decoding. The search has not failed. It finds sentences to which the model gives a higher probability, and those are too short. Stahlberg and Byrne (2019) ran an exact search: for more than half of their
# sentences, the model's most probable translation was the empty one.
#
# ## 10. Check your understanding
#
# Return the letter of your choice, as in `return "a"`.
#
# **Question 1.** You forget the causal mask, in training and in decoding. What do you see?
#
# - (a) The training loss stays high because future tokens add noise, and the translations are poor.
# - (b) The training loss falls almost as low as it can, and the translations are poor.
# - (c) The training loss falls very low, and the extra context improves the translations.
# - (d) Nothing changes, because the positional encoding marks the later tokens.


# %% nbgrader={"grade": false, "grade_id": "no_causal_mask", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def no_causal_mask() -> str:
    ### BEGIN SOLUTION
    # a: Training becomes easier, not harder. Where in the decoder's input is the token that it must predict?
    # b: In training, the decoder copies the next token from its input. In decoding, that token is not there yet.
    # c: Think about what the decoder's input holds while it is still generating a translation.
    # d: The positional encoding says where a token is. It does not prevent attention to that token.
    return "b"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_no_causal_mask", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(no_causal_mask)


# %% [markdown]
# **Question 2.** The source has 12 tokens and the decoder's input has 7, with no padding. What is the shape of one head's *cross*-attention weights, as [queries, keys]?
#
# - (a) [7, 7], with zeros above the diagonal
# - (b) [12, 7], with no weights forced to zero
# - (c) [7, 12], with zeros above the diagonal
# - (d) [7, 12], with no weights forced to zero


# %% nbgrader={"grade": false, "grade_id": "cross_attention_shape", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def cross_attention_shape() -> str:
    ### BEGIN SOLUTION
    # a: That is the decoder's self-attention, in which the target attends to itself.
    # b: That would be the source attending to the target. Which side gives the queries?
    # c: A causal mask hides tokens that have not been generated yet. Is any of the source unknown when decoding starts?
    # d: The queries come from the target, and the keys from the source. Even the first target position may attend to the whole source.
    return "d"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_cross_attention_shape", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(cross_attention_shape)


# %% [markdown]
# **Question 3.** With no length penalty, you widen the beam. The translations that it finds have higher probabilities, yet BLEU falls. What is at fault?
#
# - (a) The model: it gives some short, poor translations the highest probability.
# - (b) The search: a wider beam more often drops the most probable translation.
# - (c) The training: a wider beam makes the weights overfit the training data.
# - (d) The arithmetic: the summed log-probabilities of long hypotheses underflow to zero.


# %% nbgrader={"grade": false, "grade_id": "wider_but_worse", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def wider_but_worse() -> str:
    ### BEGIN SOLUTION
    # a: This is a model error. The search found more probable sentences, and the narrow beam had only hidden the model's preference for short ones.
    # b: The probabilities went up, so there are fewer search errors than before.
    # c: Search happens after training, and changes no weight.
    # d: Products of probabilities underflow. We add logarithms to avoid that.
    return "a"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_wider_but_worse", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(wider_but_worse)

# %% [markdown]
# ### Reflection
#
# Find a sentence that one of the playground's models translates wrongly. In 100 to 200 words, decide whether this is a **search error** (the model gives a better translation a higher score, but the search did not find it) or a **model error** (the model gives the wrong translation the higher score). Say what would correct it.
#
# | Points | For |
# |---|---|
# | 1 | the sentence, the model used, its output, and what is wrong with it |
# | 2 | a verdict backed by the tree, the heatmap, or a change of beam or $\alpha$ |
# | 1 | a remedy that fits the verdict, and one thing that your evidence cannot show |

# %% [markdown] nbgrader={"grade": true, "grade_id": "reflection", "locked": false, "schema_version": 3, "solution": true, "task": false, "points": 4}
# A model answer. The shipped model translates *Ich habe keine Ahnung, wo mein Schlüssel ist* as *I have no idea where my keys is*. The noun should be singular, as the verb shows.
#
# This is a model error. With a beam of 6, the tree keeps both *key* and *keys*, and follows both to the end. So the search found the correct sentence, but the model gives it a lower score. The two are equally long, so no value of α can help, and beams of 1 and 6 agree. *Schlüssel* is the same in the singular and the plural, and the model seems to miss the evidence in *mein* and *ist*.
#
# A wider beam will not correct this, but more training data with such nouns might. One sentence cannot show how common this error is, or that there are no search errors in other sentences.

# %% [markdown]
# **Your score.** This cell adds up the tests that have passed, and lists what is left.

# %% tags=["skip-execution"]
lesson.score()

# %% [markdown] slides=["Summary ..."]
# ## Summary
#
# - Attention is a weighted average of values, with weights from the similarity of a query to the keys. It removes the bottleneck, in an LSTM as well as in a Transformer.
# - A Transformer has no recurrence. It needs a positional encoding for the order of the tokens, and a causal mask to hide future tokens from the decoder.
# - Beam search usually finds more probable translations than greedy decoding. Without length normalisation, they tend to be too short.
#
# | Term | What it means |
# |---|---|
# | scaled dot-product attention | $\text{softmax}(QK^\top / \sqrt{d})\,V$, for queries $Q$, keys $K$ and values $V$. |
# | context vector | The result of attending to the encoder states from one decoder state. |
# | additive, multiplicative attention | Attention whose scores come from a feed-forward network, or from dot products. |
# | self-attention | Attention in which queries, keys and values come from the same sequence. |
# | cross-attention | Attention from the decoder to the encoder's states, the memory. |
# | multi-head attention | Several attention computations in parallel, each on a slice of the features. |
# | positional encoding | A vector that depends on a token's position, and is added to its embedding. |
# | causal mask | A mask that lets a position attend only to itself and to earlier positions. |
# | residual connection | Adding a sublayer's output to its input. |
# | pre-norm, post-norm | Layer normalisation before the sublayer, or after the residual connection. |
# | beam search | A search that keeps the $k$ best hypotheses at each step; $k$ is the beam width. |
# | length normalisation | Dividing a hypothesis's score by a length penalty. |
# | key-value cache | The stored keys and values of earlier positions, reused during decoding. |
# | search error, model error | The search misses the highest-scoring translation, or that translation is wrong. |
#
# ## Further reading
#
# - Bahdanau, Cho and Bengio (2015), [Neural Machine Translation by Jointly Learning to Align and Translate](https://arxiv.org/abs/1409.0473). Start with Figures 2 and 3.
# - Luong, Pham and Manning (2015), [Effective Approaches to Attention-based Neural Machine Translation](https://arxiv.org/abs/1508.04025). Our LSTM with attention is close to their *global* attention.
# - Vaswani et al. (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762). You have now built most of their section 3.
# - Wu et al. (2016), [Google's Neural Machine Translation System](https://arxiv.org/abs/1609.08144): the length penalty.
# - Stahlberg and Byrne (2019), [On NMT Search Errors and Model Errors](https://arxiv.org/abs/1908.10090): what an exact search finds.
#
# **Next:** [lesson 09](../09_data_hunger/09_data_hunger.ipynb) asks how much parallel text a translation model needs.
