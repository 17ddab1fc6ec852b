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

# %% [markdown] slides=["Suppose that you ...", "This is the", "Its loss never", "So will translations"]
# # 02 · LASER: one vector for a meaning
#
# Suppose that you must send the sentence *A dog jumps into a lake* to a friend, who will write it down in English or in French. You are not told which language. You may send only a list of numbers. Tomorrow you get the same sentence in German, and the day after in Czech. Would you use a different code each day?
#
# Your friend's task is easier if you always use the same code. This is the idea of **LASER** (Artetxe and Schwenk 2019), which maps sentences in 93 languages into one vector space. Its loss never compares the vectors of two languages. So **will translations still get similar vectors, even in two languages that were never paired in training?** You will build a small LASER, train it from random weights, and measure this.
#
# By the end you can:
#
# - explain the gates of an LSTM, and build a stacked bidirectional LSTM;
# - pool the states of a padded batch into sentence vectors;
# - give a decoder a sentence vector and a target language;
# - evaluate sentence vectors by similarity search.
#
# **Before you start.** Allow about 90 minutes, including five for training. You need PyTorch tensors, broadcasting and `nn.Linear`, and the idea of training by gradient descent. [Lesson 00](../00_welcome/00_welcome.ipynb) explains subwords, padding and the cosine in more detail. The [glossary](../../docs/glossary.md) defines the terms and symbols.
#
# **How to work.** In each exercise, replace `raise NotImplementedError()` with your code and run the cell. Then run the folded test cell below it. A failing test shows what it expected, and names your mistake if it recognises it. Use Python and PyTorch, but not the course's packages (`course_lib`, `course_kit`). Grading also tries other inputs, under the same rules.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from course_kit.checks import expect, expect_several, expect_shape, require
from course_kit.lesson import Lesson

lesson = Lesson("02_laser", version=2)
PAD = 0  # the id of padding


def flip(x: Tensor, mask: Tensor) -> Tensor:
    """Reverse each row's real tokens, and leave its padding at the end: [batch, time, dim]."""
    position = torch.arange(x.size(1), device=x.device)
    mirror = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - position, position)
    return x.gather(1, mirror[..., None].expand_as(x))


# %% [markdown] slides=["We want a", "After training we ...", "All languages share ...", "LASER uses max", "Here $h_{t,j}$ is", "The sentences of", "The states at", "Setting them to"]
# ## 1. Learning sentence vectors by translating
#
# [Lesson 01](../01_parallel_data/01_parallel_data.ipynb) compared sentences by looking up their words in a dictionary. A dictionary cannot tell that *it is pouring* translates *es regnet stark*. We want a function that turns any sentence into a **sentence vector** (also called a *sentence embedding*), so that sentences with similar meanings get similar vectors.
#
# We cannot train this function directly, because nobody knows the correct vectors. But we do have translations. So we train a model to translate, and design it so that it needs good sentence vectors for that task.
#
# ![An encoder pools a sentence into one vector; a decoder, told the target language, translates from that vector alone](figures/laser.svg)
#
# An **encoder** (a *BiLSTM*, explained in section 3) reads the **source** sentence and turns it into one vector. A **decoder** must generate the translation, the **target** sentence, from that vector alone. It starts from the special token `<s>`. After training we keep only the encoder. Three design choices encourage the encoder to treat all languages alike:
#
# - **All languages share one encoder and one vocabulary.** Its tokens are *subwords*: frequent words stay whole, and rare words are split.
# - **The encoder is not told any language**, neither that of the source nor that of the target. Only the decoder is told the target language.
# - **The sentence vector is a bottleneck**: it is the decoder's only information about the source. (The models of [lesson 08](../08_transformer/08_transformer.ipynb) avoid this bottleneck with *attention*, which lets the decoder use the encoder's output for every source token.)
#
# The German *Ein Hund springt* and the Czech *Pes skáče* must both make the same decoder generate *A dog jumps*. The simplest solution is to give them nearly the same vector. This needs no German–Czech pairs. The paper translates all its languages into only two, English and Spanish. We will use English and French.
#
# ## 2. Max pooling: from many states to one vector
#
# For each token, the encoder produces a **state**: a vector that describes the token in its context. The numbers in a state are its *features*. Sentences differ in length, but we need one vector of a fixed size. Lesson 00 took the mean of the states. LASER uses **max pooling**: for each feature, it takes the largest value in the sentence.
#
# $$v_j = \max_{t\ \text{real}} h_{t,j}$$
#
# Here $h_{t,j}$ is feature $j$ of the state at position $t$, and $v$ is the sentence vector. Suppose that feature $j$ is high at words for animals. Then $v_j$ records that the sentence mentions an animal, but not at which position. This is useful when languages have different word orders.
#
# The sentences of a batch are filled to the same length with **padding**, and a **mask** is `True` at the real tokens. The states at the padding have no meaning, so they must not affect the maximum. Setting them to zero is not enough, because zero is larger than a negative feature:
#
# ![With padding set to zero, a feature that is negative at every real token wrongly pools to zero](figures/max_pool.svg)
#
# ### Exercise 1: max pooling
#
# Return the sentence vectors. The result must not depend on the states at the padding, whatever values they have. Do not change `states`. Use only tensor operations, so that gradients can flow back to `states`. Every sentence has at least one real token.
#
# <details><summary>Hint 1</summary>
#
# Before you take the maximum, replace the states at the padding by a value that is lower than any feature can be. PyTorch's infinity is `torch.inf`.
# </details>
# <details><summary>Hint 2</summary>
#
# The mask has one dimension fewer than the states, so give it a last dimension of size 1. `masked_fill` returns a changed copy; check where it fills, at `True` or at `False`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "max_pool", "locked": false, "schema_version": 3, "solution": true, "task": false}
def max_pool(states: Tensor, mask: Tensor) -> Tensor:
    """states [batch, time, dim], mask [batch, time] -> [batch, dim].

    Example: the sentence in the picture gives [0.9, -0.2, 0.4].
    """
    ### BEGIN SOLUTION
    return states.masked_fill(~mask[..., None], -torch.inf).amax(dim=1)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_max_pool", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test max_pool.
with lesson.test(
    max_pool,
    on_error=(
        "the mask needs a third dimension, [batch, time, 1]; "
        "`max(dim=...)` returns values and indices, `amax` only values."
    ),
):
    numbers = torch.tensor(
        [[[0.1, -0.7, 0.4], [0.9, -0.2, -0.3], [0.2, -0.5, 0.1], [0.6, 0.8, 0.7]]]
    )
    mask, leaf = torch.tensor([[True, True, True, False]]), numbers.clone().requires_grad_()
    states = leaf * 1
    got = max_pool(states, mask)
    expect(
        "`states` afterwards",
        states,
        numbers,
        hint="do not change `states`; `masked_fill` without the underscore makes a copy.",
    )
    expect_shape(
        "the result",
        got,
        (1, 3),
        {
            "the maximum is over the features; it should be over time.": (1, 4),
            "a time dimension of size 1 remains; remove it.": (1, 1, 3),
        },
    )
    with_zero_padding = torch.tensor([[0.9, 0.0, 0.4]])
    expect(
        "The picture's sentence",
        got,
        torch.tensor([[0.9, -0.2, 0.4]]),
        {
            "the padding takes part in the maximum; use the mask to exclude it.": torch.tensor(
                [[0.9, 0.8, 0.7]]
            ),
            (
                "the padding is set to zero, which beats a negative feature; use -inf."
            ): with_zero_padding,
            "the mask is inverted; True marks a real token.": torch.tensor([[0.6, 0.8, 0.7]]),
        },
    )
    require(
        got.requires_grad,
        "No gradient can flow back: avoid `.item()`, `.detach()` and `torch.tensor` on states.",
    )
    ### BEGIN HIDDEN TESTS
    states = 30 * torch.randn(3, 5, 4, generator=torch.Generator().manual_seed(0)) - 40
    mask = torch.arange(5) < torch.tensor([[1], [5], [3]])
    expect(
        "Lengths 1, 5 and 3",
        max_pool(states, mask),
        torch.stack([states[0, 0], states[1].amax(0), states[2, :3].amax(0)]),
    )
    for padding in (torch.inf, torch.nan, 1e30):
        leaf = (states * 1e9).masked_fill(~mask[..., None], padding).requires_grad_()
        got = max_pool(leaf * 1, mask)
        right = torch.stack([row[real].amax(0) for row, real in zip(leaf, mask, strict=True)])
        expect(f"Large features, and padding that holds {padding}", got, right)
        expect(
            "The gradient, which goes only to each maximum",
            torch.autograd.grad(got.sum(), leaf),
            torch.autograd.grad(right.sum(), leaf),
        )
    states, mask = torch.tensor([[[-1.0], [0.0], [0.0]]]), torch.ones(1, 3, dtype=torch.bool)
    expect("A maximum of zero that occurs twice", max_pool(states, mask), torch.zeros(1, 1))
    expect("One token", max_pool(states[:, :1], mask[:, :1]), -torch.ones(1, 1))
    ### END HIDDEN TESTS

# %% [markdown] slides=["A long short-term", "It keeps two ...", "The forget gate ...", "For example, take ...", "A bidirectional LSTM ...", "If you reverse"]
# ## 3. The encoder: a bidirectional LSTM
#
# ### The LSTM and its gates
#
# The states come from a **recurrent neural network** (RNN), which reads one token at a time. At position $t$, it computes a new state from the previous state and the token's vector $x_t$, its **embedding**. A simple RNN transforms its whole state at every step. As a result, the gradient from a distant token tends to shrink towards zero (the **vanishing gradient** problem), and the network hardly learns to use distant tokens.
#
# A **long short-term memory** network (LSTM) reduces this problem. It keeps two vectors: the **cell state** $c_t$, which is its memory, and the **hidden state** $h_t$, which is its output. Three **gates** control them. A gate is a vector of numbers between 0 and 1, computed by a linear layer and the sigmoid function $\sigma$:
#
# $$\begin{aligned}
# f_t &= \sigma(W_f\,[\,h_{t-1}\,;\ x_t\,] + b_f) && \text{forget gate} \\
# i_t &= \sigma(W_i\,[\,h_{t-1}\,;\ x_t\,] + b_i) && \text{input gate} \\
# o_t &= \sigma(W_o\,[\,h_{t-1}\,;\ x_t\,] + b_o) && \text{output gate} \\
# g_t &= \tanh(W_g\,[\,h_{t-1}\,;\ x_t\,] + b_g) && \text{candidate values}
# \end{aligned}$$
#
# The semicolon means that two vectors are *concatenated*: joined end to end. The weights $W$ and the biases $b$ are learned. With $\odot$ for multiplication feature by feature, the new states are
#
# $$c_t = f_t \odot c_{t-1} + i_t \odot g_t \qquad\qquad h_t = o_t \odot \tanh(c_t)$$
#
# - The **forget gate** decides how much of the old cell state is kept. Despite its name, 1 means "keep everything".
# - The **input gate** decides how much of the candidate values is added to the cell state.
# - The **output gate** decides how much of the cell state is passed on as the hidden state.
#
# For example, take one feature with $c_{t-1} = 2$, $f_t = 0.9$, $i_t = 0.5$, $g_t = -0.4$ and $o_t = 0.5$. Then $c_t = 0.9 \cdot 2 + 0.5 \cdot (-0.4) = 1.6$, and $h_t = 0.5 \cdot \tanh(1.6) = 0.46$.
#
# ![One step of an LSTM: the forget gate scales the old cell state, the input gate scales the candidate value, and the output gate scales the output](figures/lstm.svg)
#
# If $f_t$ is near 1 and $i_t$ is near 0, the cell state is copied almost unchanged. Information and gradients can then pass through many steps. PyTorch's `nn.LSTM` computes these equations for a whole sentence, and returns $h_t$ for every position. These are the states that we pool.
#
# ### Reading in both directions
#
# An LSTM's state at the word *bank* depends only on that word and the words before it. But a later word may be needed to tell whether it is the bank of a river. A **bidirectional** LSTM (BiLSTM) therefore has a second LSTM that reads from right to left. At each position, it concatenates the two hidden states:
#
# $$h_t = [\,\overrightarrow{h}_t\,;\ \overleftarrow{h}_t\,]$$
#
# So $h_t$ has twice as many features as the state of one direction. BiLSTM layers can be **stacked**: each layer reads the concatenated states of the layer below it.
#
# Padding needs care here too. If you reverse the whole row, the backward LSTM reads the padding first. A sentence's vector then depends on the lengths of the other sentences in its batch. The function `flip`, defined in the first code cell, reverses only the real tokens.
#
# ![Flip the real tokens, run the backward LSTM, and flip its states back so that they line up with the forward ones](figures/flip.svg)
#
# ### Exercise 2: a stacked BiLSTM
#
# Layer `i` consists of `forwards[i]` and `backwards[i]`. Both are ordinary left-to-right LSTMs, which you call as `states, _ = lstm(inputs)` on a tensor of shape `[batch, time, features]`. Return the states of the last layer, with the forward half first. The values that you return at the padding do not matter. Gradients must flow back to `x` and to the weights of every LSTM.
#
# <details><summary>Hint 1</summary>
#
# Write one layer first. To make a left-to-right LSTM read backwards, `flip` its input. At which positions are its states then?
# </details>
# <details><summary>Hint 2</summary>
#
# Both LSTMs of a layer read the same input. Their states, concatenated along the last dimension with `torch.cat`, are the input of the next layer.
# </details>


# %% nbgrader={"grade": false, "grade_id": "bilstm", "locked": false, "schema_version": 3, "solution": true, "task": false}
def bilstm(
    x: Tensor, mask: Tensor, forwards: Sequence[nn.LSTM], backwards: Sequence[nn.LSTM]
) -> Tensor:
    """Embedded tokens [batch, time, dim], mask [batch, time] -> states [batch, time, 2 * hidden].

    Example: with LSTMs of 3 hidden units, 2 sentences of 5 tokens give a shape of [2, 5, 6].
    """
    ### BEGIN SOLUTION
    for forward, backward in zip(forwards, backwards, strict=True):
        forward_states, _ = forward(x)
        backward_states, _ = backward(flip(x, mask))
        x = torch.cat([forward_states, flip(backward_states, mask)], dim=-1)
    return x
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_bilstm", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 4} tags=["raises-exception"]
# Run this cell to test bilstm.
with lesson.test(
    bilstm,
    on_error=(
        "an LSTM returns (states, memory), and every layer but the first reads the joined states "
        "of the layer below."
    ),
):
    torch.manual_seed(0)
    forwards = [nn.LSTM(size, 3, batch_first=True) for size in (4, 6, 6)]
    backwards = [nn.LSTM(size, 3, batch_first=True) for size in (4, 6, 6)]

    def one_by_one(x, lengths, layers):
        """The real tokens' states, from each sentence alone and so with no padding."""
        sentences = [row[:length] for row, length in zip(x, lengths, strict=True)]
        for f, b in zip(forwards[:layers], backwards, strict=False):
            sentences = [torch.cat([f(s)[0], b(s.flip(0))[0].flip(0)], dim=1) for s in sentences]
        return torch.cat(sentences)

    x, mask = torch.randn(2, 5, 4), torch.arange(5) < torch.tensor([[5], [2]])
    got = bilstm(x, mask, forwards[:1], backwards[:1])
    expect_shape(
        "the states",
        got,
        (2, 5, 6),
        {
            "the result has the width of one direction; concatenate the two.": (2, 5, 3),
            "the directions are joined along time; join them along the features.": (2, 10, 3),
            "there is one vector for each sentence; return the state of every token.": (2, 6),
        },
    )
    f, b, right = forwards[0], backwards[0], one_by_one(x, [5, 2], 1)

    def beside_forward(other):
        return torch.cat([f(x)[0], other], dim=-1)[mask]

    not_flipped_back = beside_forward(b(flip(x, mask))[0])
    padding_first = beside_forward(b(x.flip(1))[0].flip(1))
    input_not_flipped = beside_forward(flip(b(x)[0], mask))
    forward_twice = beside_forward(flip(f(flip(x, mask))[0], mask))
    expect(
        "One layer's states at the real tokens",
        got[mask],
        right,
        {
            "the backward states are not flipped back; flip them to match their tokens.": (
                not_flipped_back
            ),
            "the backward LSTM starts on the padding; use this lesson's `flip`, not `x.flip`.": (
                padding_first
            ),
            "the backward LSTM reads from left to right; flip its input.": beside_forward(b(x)[0]),
            (
                "the backward LSTM's states are flipped, but its input is not; flip both."
            ): input_not_flipped,
            "the forward LSTM is used for both directions; use `backwards` too.": forward_twice,
            "the halves are swapped; the forward half comes first.": right.roll(3, dims=1),
        },
    )
    got = bilstm(x, mask, forwards[:2], backwards[:2])
    expect(
        "Two layers' states",
        got[mask],
        one_by_one(x, [5, 2], 2),
        {"only the first layer is run; run all the layers.": right},
    )
    require(got.requires_grad, "No gradient can flow back: do not detach the states.")
    ### BEGIN HIDDEN TESTS
    x, mask = torch.randn(3, 4, 4), torch.arange(4) < torch.tensor([[1], [3], [4]])
    expect("Three layers", bilstm(x, mask, forwards, backwards)[mask], one_by_one(x, [1, 3, 4], 3))
    leaves = [x.requires_grad_(), *nn.ModuleList(forwards + backwards).parameters()]
    got, right = bilstm(x, mask, forwards, backwards)[mask], one_by_one(x, [1, 3, 4], 3)
    expect(
        "The gradients for `x` and for the weights of every LSTM",
        torch.autograd.grad(got.sum(), leaves, materialize_grads=True),
        torch.autograd.grad(right.sum(), leaves),
    )
    x, mask = torch.randn(1, 1, 4), torch.tensor([[True]])
    expect("One token", bilstm(x, mask, forwards, backwards), one_by_one(x, [1], 3)[None])
    ### END HIDDEN TESTS

# %% [markdown] slides=["First, $v$ sets ...", "If this layer"]
# ## 4. A decoder that has only the vector
#
# The decoder is another LSTM, which generates the translation one token at a time. In training, it reads the previous token of the *correct* translation at each step, and is scored on the probability that it gives to the next token. This is called **teacher forcing**, and [lesson 07](../07_seq2seq/07_seq2seq.ipynb) explains it in detail. Here the course's library computes the loss. Your task is to give the sentence vector $v$ to the decoder, which LASER does in two ways.
#
# **First, $v$ sets the decoder's initial state.** The decoder needs a hidden state $h_0$ and a cell state $c_0$ before its first step. Their size may differ from that of $v$, so a learned linear layer computes both from $v$:
#
# $$[\,h_0\,;\ c_0\,] = W v + b$$
#
# If this layer turns some $v$ into $(1, 2, 3, 4)$, then $h_0 = (1, 2)$ and $c_0 = (3, 4)$.
#
# ### Exercise 3: the decoder's first state
#
# `start` is that linear layer. Return $h_0$ and $c_0$. PyTorch's LSTM expects each with the shape `[layers, batch, size]`, and our decoder has one layer. Do not apply an activation function. Gradients must flow back to `vector` and to the weights of `start`.
#
# <details><summary>Hint 1</summary>
#
# Each row of the layer's output holds one sentence's $h_0$, followed by its $c_0$. Split the last dimension in the middle, with slices or with `chunk`.
# </details>
# <details><summary>Hint 2</summary>
#
# `unsqueeze` adds a dimension of size 1. Do not reshape the output directly to `[2, batch, size]`, because that mixes the numbers of different sentences.
# </details>


# %% nbgrader={"grade": false, "grade_id": "first_state", "locked": false, "schema_version": 3, "solution": true, "task": false}
def first_state(vector: Tensor, start: nn.Linear) -> tuple[Tensor, Tensor]:
    """vector [batch, dim] -> h0 and c0, each [1, batch, size]. `start` maps dim to 2 * size.

    Example: if start(vector) is [[1, 2, 3, 4]], h0 is [[[1, 2]]] and c0 is [[[3, 4]]].
    """
    ### BEGIN SOLUTION
    hidden, cell = start(vector)[None].chunk(2, dim=-1)
    return hidden, cell
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_first_state", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test first_state.
with lesson.test(first_state):
    torch.manual_seed(0)
    start, vector = nn.Linear(4, 4), torch.randn(3, 4, requires_grad=True)
    hidden, cell = expect_several("first_state", first_state(vector, start), "h0, c0")
    expect_shape(
        "h0",
        hidden,
        (1, 3, 2),
        {
            "the dimension for layers is missing; add it at the front.": (3, 2),
            (
                "the dimensions are swapped; the one for layers comes first, "
                "even in a batch-first LSTM."
            ): (3, 1, 2),
            "this is the whole output of `start`; h0 is its first half.": (1, 3, 4),
        },
    )
    both = start(vector)[None]
    reshaped = both.reshape(2, 3, 2)[:1]
    expect(
        "h0",
        hidden,
        both[..., :2],
        {
            "the halves are swapped; h0 is the first.": both[..., 2:],
            "`start` is not applied; split its output, not the vector.": vector[None, :, :2],
            "a reshape has mixed up the sentences; cut along the last dimension.": reshaped,
            "tanh is applied; there should be no activation function.": both[..., :2].tanh(),
        },
    )
    expect_shape(
        "c0", cell, (1, 3, 2), {"c0 has no dimension for layers; add it at the front.": (3, 2)}
    )
    expect(
        "c0",
        cell,
        both[..., 2:],
        {
            "c0 is a copy of h0; it should be the second half.": both[..., :2],
            "c0 is zero; it should be the second half.": 0 * both[..., :2],
        },
    )
    require(
        hidden.requires_grad and cell.requires_grad,
        "No gradient can flow back to the encoder: do not detach.",
    )
    ### BEGIN HIDDEN TESTS
    start, vector = nn.Linear(3, 10), torch.randn(1, 3)
    expect(
        "Other sizes",
        first_state(vector, start),
        (start(vector)[None, :, :5], start(vector)[None, :, 5:]),
    )
    start, vector = nn.Linear(5, 2), (9 * torch.randn(4, 5)).requires_grad_()
    leaves = [vector, start.weight, start.bias]
    for half, got in enumerate(first_state(vector, start)):
        right = (vector @ start.weight[half] + start.bias[half]).view(1, 4, 1)
        expect("States of size 1", got, right)
        expect(
            "The gradients for the vector and for the weights of `start`",
            torch.autograd.grad(got.sum(), leaves, retain_graph=True, materialize_grads=True),
            torch.autograd.grad(right.sum(), leaves),
        )
    ### END HIDDEN TESTS

# %% [markdown] slides=["Second, $v$ is ...", "Each $E$ is", "With $v ="]
# **Second, $v$ is part of the input at every step**, because the effect of the initial state becomes weaker during a long sentence. With $y_{t-1}$ for the previous target token, the decoder's input at step $t$ has three parts:
#
# $$\text{input}_t = [\ \underbrace{v}_{\text{the sentence vector}}\ ;\ \underbrace{E_\text{token}[y_{t-1}]}_{\text{the previous token}}\ ;\ \underbrace{E_\text{language}[\ell]}_{\text{the target language}}\ ]$$
#
# Each $E$ is an **embedding** table, with a learned vector for each token, or for each target language $\ell$. With $v = (1, 2)$, a **language embedding** of $(9)$ and tokens embedded as $(5, 6)$ and $(7, 8)$, the two inputs are $(1, 2, 5, 6, 9)$ and $(1, 2, 7, 8, 9)$. Only the token's part changes from step to step.
#
# ### Exercise 4: the decoder's inputs
#
# Build the inputs of all the steps at once, with the parts in the order of the formula. The tokens are already embedded, and already shifted so that step $t$ holds the previous token. Each sentence of a batch may have its own target language. Gradients must flow back to all three arguments.
#
# <details><summary>Hint 1</summary>
#
# `torch.cat` needs its parts to agree in every other dimension, so `vector` and `language` must first become `[batch, time, ...]`.
# </details>
# <details><summary>Hint 2</summary>
#
# First add a time dimension of size 1 in the middle. `expand` or `repeat` can then repeat the values along it.
# </details>


# %% nbgrader={"grade": false, "grade_id": "decoder_inputs", "locked": false, "schema_version": 3, "solution": true, "task": false}
def decoder_inputs(vector: Tensor, tokens: Tensor, language: Tensor) -> Tensor:
    """vector [batch, a], tokens [batch, time, b], language [batch, c] -> [batch, time, a + b + c].

    Example: [[1, 2]], [[[5, 6], [7, 8]]] and [[9]] give [[[1, 2, 5, 6, 9], [1, 2, 7, 8, 9]]].
    """
    ### BEGIN SOLUTION
    time = tokens.size(1)
    vectors = vector[:, None].expand(-1, time, -1)
    languages = language[:, None].expand(-1, time, -1)
    return torch.cat([vectors, tokens, languages], dim=-1)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_decoder_inputs", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test decoder_inputs.
with lesson.test(
    decoder_inputs,
    on_error=(
        "before `torch.cat` along the last dimension, all three parts must be [batch, time, ...]."
    ),
):
    vector = torch.tensor([[1.0, 2], [3, 4]], requires_grad=True)
    language = torch.tensor([[9.0], [0]])
    tokens = torch.tensor([[[5.0, 6], [7, 8]], [[-5, -6], [-7, -8]]])
    right = torch.tensor(
        [[[1.0, 2, 5, 6, 9], [1, 2, 7, 8, 9]], [[3, 4, -5, -6, 0], [3, 4, -7, -8, 0]]]
    )
    got = decoder_inputs(vector, tokens, language)
    expect_shape(
        "the inputs",
        got,
        (2, 2, 5),
        {
            "the language is missing; concatenate it after the token.": (2, 2, 4),
            "two features are missing; concatenate all three parts.": (2, 2, 3),
        },
    )
    token_first = right[..., [2, 3, 0, 1, 4]]
    first_language = right.index_fill(2, torch.tensor(4), 9)
    expect(
        "The inputs",
        got,
        right,
        {
            "the token comes first; the order is vector, token, language.": token_first,
            "the language is in the middle; the language comes last.": right[..., [0, 1, 4, 2, 3]],
            (
                "the vectors run along time, not along the batch; "
                "add the new dimension in the middle."
            ): torch.cat([vector.expand(2, 2, 2), right[..., 2:]], -1),
            "every sentence gets the first one's language; each has its own.": first_language,
        },
        hint="sentence b's vector and language are repeated at each of its steps.",
    )
    expect(
        "The inputs for one sentence of two steps",
        decoder_inputs(vector[:1], tokens[:1], language[:1]),
        right[:1],
    )
    require(
        got.requires_grad, "No gradient can flow back to the encoder: do not detach the vector."
    )
    ### BEGIN HIDDEN TESTS
    torch.manual_seed(0)
    vector, tokens, language = torch.randn(3, 6), torch.randn(3, 4, 5), torch.randn(3, 2)
    expect(
        "Other sizes",
        decoder_inputs(vector, tokens, language),
        torch.stack([torch.cat([vector, step, language], 1) for step in tokens.unbind(1)], 1),
    )
    leaves = [x.requires_grad_() for x in (vector, tokens, language)]
    weights = torch.randn(3, 4, 13)
    expect(
        "The gradients for the vector, the tokens and the language",
        torch.autograd.grad(decoder_inputs(*leaves), leaves, weights, materialize_grads=True),
        (weights[..., :6].sum(1), weights[..., 6:11], weights[..., 11:].sum(1)),
    )
    expect(
        "One step",
        decoder_inputs(vector, tokens[:, :1], language),
        torch.cat([vector, tokens[:, 0], language], 1)[:, None],
    )
    ### END HIDDEN TESTS

# %% [markdown] slides=["Our goal is", "To test this, ...", "The similarity-search error", "So we also", "cosine A dog", "In the second", "The correct sentence", "From English to"]
# ## 5. Evaluation by similarity search
#
# Our goal is not a good decoder, but an encoder that gives similar vectors to translations. To test this, we embed **held-out** sentences, which were not used in training, and their translations. For each source sentence, we rank all the target sentences by their **cosine** with it:
#
# $$\cos(a, b) = \frac{a \cdot b}{\lVert a \rVert\, \lVert b \rVert}$$
#
# The **similarity-search error** (called *xsim* in LASER's code) is the fraction of source sentences whose nearest target is not their translation. It equals 1 minus the retrieval accuracy of lesson 00. It does not distinguish a translation in second place from one in last place. So we also use the **error at $k$**: the fraction of source sentences whose translation is not among the $k$ nearest targets.
#
# | cosine | A dog runs | A cat runs | It is raining |
# |---|---|---|---|
# | *Ein Hund rennt* | **0.9** | 0.6 | 0.1 |
# | *Eine Katze rennt* | **0.8** | 0.7 | 0.2 |
# | *Es regnet* | 0.1 | 0.2 | **0.6** |
#
# In the second row, the nearest target is the wrong sentence, so the error from German to English is 1/3. The correct sentence is in second place, so the error at 2 is 0. From English to German we read the table by columns, and even the error at 1 is 0. So the error depends on the direction. It also depends on the number of candidates: with a thousand, random guessing has an error of 99.9%.
#
# ### Exercise 5: the search error at k
#
# Return the error at `k` from source to target, as a Python `float` from 0 to 1. Row `i` of `target` translates row `i` of `source`, and there are at least `k` rows. The vectors are not scaled to length 1, and none is all zeros. Equal cosines may be ranked in any order.
#
# <details><summary>Hint 1</summary>
#
# If every row has length 1, one matrix product gives all the cosines. Look up `nn.functional.normalize`, and `topk`, which returns the largest values and their indices.
# </details>
# <details><summary>Hint 2</summary>
#
# Row `i` is correct if the number `i` is among the indices of its `k` nearest targets. You can test this with a loop, or by comparing the indices with a column of row numbers.
# </details>


# %% nbgrader={"grade": false, "grade_id": "search_error", "locked": false, "schema_version": 3, "solution": true, "task": false}
def search_error(source: Tensor, target: Tensor, k: int) -> float:
    """source and target [sentences, dim] -> the error at k, from source to target.

    Example: vectors with the cosines in the table give 0.333... for k = 1, and 0.0 for k = 2.
    """
    ### BEGIN SOLUTION
    cosines = nn.functional.normalize(source, dim=1) @ nn.functional.normalize(target, dim=1).T
    nearest = cosines.topk(k, dim=1).indices
    found = (nearest == torch.arange(len(source), device=source.device)[:, None]).any(dim=1)
    return (~found).float().mean().item()
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_search_error", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 3} tags=["raises-exception"]
# Run this cell to test search_error.
with lesson.test(
    search_error,
    on_error=(
        "`topk` returns values and indices, and the right answers must be a column; "
        "a mean needs floats, not booleans."
    ),
):
    source, target = torch.eye(7), torch.eye(7)
    source[0, 1], source[2, 1], source[1, 3], source[3, 3] = 2, 3, 0.5, 5
    got = search_error(source, target, 1)
    expect(
        "The error at 1, when two of seven sources are nearest to a wrong target",
        got,
        2 / 7,
        {
            "this is the accuracy; return the fraction that is wrong.": 5 / 7,
            "this searches from target to source; each source should look for a target.": 1 / 7,
            "this is a count; divide it by the number of sentences.": 2.0,
            "this is a percentage; return a fraction from 0 to 1.": 200 / 7,
        },
        hint="normalise each row of both matrices, and find each source's highest cosine.",
    )
    require(type(got) is float, f"Return a plain float, not a {type(got).__name__}: use `.item()`.")
    ranked = torch.tensor([[4.0, 3, 2, 1], [4, 3, 2, 1], [1, 2, 4, 3], [4, 3, 2, 1]])
    expect(
        "The error at 2, when the translations come first, second, first and fourth",
        search_error(ranked, torch.eye(4), 2),
        1 / 4,
        {
            "this is the error at 1, as if `k` is not used; accept any of the k nearest.": 2 / 4,
            "only the k-th nearest counts; accept any of the k nearest.": 3 / 4,
            "this counts every wrong neighbour; a row needs only one that is right.": 5 / 8,
        },
    )
    expect(
        "The error when one target is very long",
        search_error(torch.tensor([[1, 0.5], [0.5, 1]]), torch.tensor([[1.0, 0], [0, 10]]), 1),
        0.0,
        {
            "the vectors' norms affect the result; normalise each row first.": 0.5,
        },
    )
    ### BEGIN HIDDEN TESTS
    generator = torch.Generator().manual_seed(0)
    source = torch.randn(40, 6, generator=generator) * torch.tensor([1, 1, 1, 1, 3, 9])
    noise = 2 * torch.randn(40, 6, generator=generator)
    target = (source + noise) * torch.rand(40, 1, generator=generator)
    ranks = [
        torch.cosine_similarity(row, target).argsort(descending=True).tolist().index(i)
        for i, row in enumerate(source)
    ]
    for k in (1, 3, 40):
        expect(
            f"Forty noisy pairs, at {k}",
            search_error(source, target, k),
            sum(rank >= k for rank in ranks) / 40,
        )
    expect("One sentence", search_error(torch.ones(1, 2), -torch.ones(1, 2), 1), 0.0)
    source = torch.tensor([[-1.0, -2], [-2, -1]])
    expect("Only negative cosines", search_error(source, torch.eye(2), 1), 0.0)
    ### END HIDDEN TESTS

# %% [markdown]
# ## 6. The experiment
#
# The experiment trains an encoder with your functions. `student.max_pool` is your `max_pool` if it has passed its test; otherwise it is the course's own version. To use a function of yours that fails its test, and see the effect of the mistake, put its name in `insist`.
#
# The data is **Multi30k**: captions of photographs in English, French, German and Czech. If it cannot be downloaded, a note says so and a synthetic corpus is used instead, with Turkish in the place of Czech.
#
# The experiment uses these library files:
#
# - [The LASER model](../../course_lib/models/laser.py): `Laser` lists the layers whose weights you train. The file also has the course's versions of exercises 1 to 4, so try those first.
# - [Subwords](../../course_lib/data/subwords.py): `Subwords.learn` makes a vocabulary, and `encode` turns a sentence into ids.
# - [Batching](../../course_lib/data/batching.py): `TaggedBatch` lists what a batch holds, and `pad_batch` adds the padding.
# - [Cross-entropy](../../course_lib/objectives/cross_entropy.py): `output_cross_entropy` turns the decoder's states into the loss.
# - [The training loop](../../course_lib/training.py): `train` runs its `training_loop`. Find the backward pass and the optimiser's step.

# %% tags=["skip-execution"]
from course_kit.data.corpora import load_multiway
from course_kit.embeddings import TARGETS, laser_recipe, load_embedder, translation_tasks
from course_kit.findings import load_finding
from course_kit.published import published
from course_kit.scale import held_out_size
from course_kit.training import train
from course_kit.widgets import (
    LiveCurve,
    LiveFigure,
    bar_chart,
    heatmap,
    interval_chart,
    line_chart,
    sentence_map,
    show_table,
)
from course_lib.data.batching import TaggedBatch, pad_batch
from course_lib.data.subwords import EOS
from course_lib.devices import device_of
from course_lib.objectives.cross_entropy import output_cross_entropy
from course_lib.training import evaluate

# To use a function that failed its test, list its name: insist=["max_pool"].
student = lesson.your_code(globals(), insist=[])

data = load_multiway()  # each row is one caption in four languages
recipe = laser_recipe()  # the model's sizes and the training settings
english, french, german, czech = data.languages
live = f"Live, on {data.label}"
data

# %% [markdown]
# Each caption gives six training examples: every language is translated into English and into French, but never into itself. German and Czech are only source languages, so they never appear in the same example. In the subwords, `▁` marks the start of a word.

# %% tags=["skip-execution"]
# Each example is (the target language's number, source sentence, target sentence).
train_examples = translation_tasks(data.train)
valid_examples = translation_tasks(data.valid[:200])

# Learn one vocabulary for the encoder and one for the decoder, then make the batches.
source_subwords, target_subwords = recipe.learn_subwords(train_examples)
train_batches = recipe.batches(train_examples, source_subwords, target_subwords)
valid_batches = recipe.batches(valid_examples, source_subwords, target_subwords)

# Show the six examples that one caption gives.
rows = []
for language_number, source, target in translation_tasks(data.train[2:3]):
    pieces = source_subwords.pieces(source_subwords.encode(source))
    row = {
        "the encoder reads": " ".join(pieces),
        "the decoder is told": TARGETS[language_number],
        "and must write": target,
    }
    rows.append(row)
show_table(rows, live)

# %% [markdown]
# The training cell below creates `model`, which holds the layers and their weights. Your functions compute with these layers. The encoder has a single layer, so that training takes only a few minutes on a laptop.
#
# We add one thing that the paper does not use: **word dropout**. During training, `embed_target` hides some of the decoder's previous tokens. The decoder can then rely less on them, so it learns sooner to use the sentence vector. It is off during **validation**, when we measure the model on held-out captions. So the validation loss will be lower than the training loss.


# %% tags=["skip-execution"]
def encode(source: Tensor) -> Tensor:
    """Token ids [batch, time] -> sentence vectors [batch, dim]."""
    encoder = model.encoder
    mask = source != PAD
    embedded = encoder.embedding(source)
    states = student.bilstm(embedded, mask, encoder.forwards, encoder.backwards)
    return student.max_pool(states, mask)


# %% [markdown]
# The loss is the **cross-entropy** of the true translation: the mean negative log probability that the decoder gives to each of its tokens.


# %% tags=["skip-execution"]
def batch_loss(model: nn.Module, batch: TaggedBatch) -> tuple[Tensor, int]:
    """The mean loss for a target token, and the number of target tokens."""
    vector = encode(batch.source)

    # At each step the decoder reads the vector, the previous token and the target language.
    previous_tokens = model.embed_target(batch.decoder_input)
    language = model.language_embedding(batch.language)
    inputs = student.decoder_inputs(vector, previous_tokens, language)

    # The vector also sets its first state. On a GPU, an LSTM needs that to be contiguous.
    hidden, cell = student.first_state(vector, model.start)
    states, _ = model.decoder(inputs, (hidden.contiguous(), cell.contiguous()))

    # Score only the positions that are not padding.
    states = states.flatten(0, 1)[batch.loss_positions]
    targets = batch.target.flatten()[batch.loss_positions]
    loss = output_cross_entropy(model.output, states, targets)
    return loss, len(targets)


# %% [markdown]
# To test the encoder, we need the vectors of sentences that are given as text. (`EOS` is the token that ends every sentence.)


# %% tags=["skip-execution"]
@torch.no_grad()
def embed(sentences: Sequence[str]) -> Tensor:
    """Sentences -> their vectors [sentences, dim], on the CPU."""
    encoded = [[*source_subwords.encode(sentence), EOS] for sentence in sentences]
    ids, _ = pad_batch(encoded)
    # Encode 200 sentences at a time, to save memory.
    vectors = []
    for batch_ids in ids.split(200):
        batch_ids = batch_ids.to(device_of(model))
        vectors.append(encode(batch_ids).cpu())
    return torch.cat(vectors)


# %% [markdown]
# At regular intervals during training, we embed the validation captions in all four languages, and measure the similarity-search error for three language pairs. We also keep the vectors of the eight shortest captions, to draw them on a two-dimensional map.

# %% tags=["skip-execution"]
held_out = data.valid[: held_out_size()]
held_out = sorted(held_out, key=lambda row: len(row[english]))  # shortest first

directions = [(german, english), (czech, english), (german, czech)]


def evaluate_search(step: int) -> None:
    """Add the encoder's present results to `errors` and `map_vectors`."""
    vectors = {}
    for language in data.languages:
        vectors[language] = embed([row[language] for row in held_out])

    for source, target in directions:
        error = student.search_error(vectors[source], vectors[target], 1)
        errors[f"{source} → {target}"][step] = 100 * error

    map_vectors[str(step)] = {language: vectors[language][:8].clone() for language in vectors}


# %% [markdown]
# These two functions draw the results so far. Our **callback**, a function that the training loop calls as it goes, will use them to update the figures.


# %% tags=["skip-execution"]
def draw_errors():
    """The three search errors, against the training step."""
    return line_chart(
        errors,
        title="Translations become each other's nearest neighbours",
        caption=f"{live}, among {len(held_out):,} validation captions",
        x_title="training step",
        y_title="similarity-search error (%)",
    )


def draw_map():
    """The eight captions in two dimensions, with a slider for the training step."""
    return sentence_map(
        map_vectors,
        held_out[:8],
        title="Eight captions in four languages; lines join translations",
        caption=live,
    )


# %% [markdown]
# **Guess first:** German and Czech are both translated into English, but never into each other. How much higher will the error from German to Czech be?
#
# The stop button (■) ends training early and keeps the model so far. Each run of this cell starts with a new model.

# %% tags=["skip-execution"]
curve = LiveCurve("The decoder learns to translate from one vector", live)
error_figure = LiveFigure()
map_figure = LiveFigure()


def callback(history) -> None:
    """The training loop calls this as it goes."""
    curve(history)
    # Measure the search at each validation, and when training is stopped.
    if history.step % recipe.settings.validate_every == 0 or history.stopped:
        evaluate_search(history.step)
        error_figure.show(draw_errors())
        map_figure.show(draw_map())


def validation_loss() -> float:
    return evaluate(model, valid_batches, batch_loss)


# Start with a new model, and with no results.
torch.manual_seed(1)
model = recipe.build(source_subwords, target_subwords, train_batches)
errors = {f"{source} → {target}": {} for source, target in directions}  # each: step -> error (%)
map_vectors = {}  # step -> language -> the vectors of eight captions

evaluate_search(0)  # the untrained encoder
history = train(
    model, train_batches, batch_loss, recipe.settings, validate=validation_loss, callback=callback
)

# %% [markdown]
# The error falls, although the loss never compares two sentence vectors. It also falls for the language pair that never occurred in training.
#
# ## 7. Playground: the map, and every pair of languages
#
# Move the slider under the map above back to step 0, and then forward. Point at a marker to read its sentence. At the start of training, what decides the position of a point? Which captions are the last to separate from each other?
#
# The map shows only two of hundreds of dimensions: the two directions in which these points vary most, their *principal components*. Points that are close on the map may therefore be far apart in the full space. The similarity search uses all the dimensions.
#
# The next figure shows the error on the test set for every pair of languages. Its slider switches to the *shipped* encoder, the LASER that comes with this course. That model has the same design, but it is a little wider, and was trained on more text for much longer. When you have compared the two, set `k` to 5. For how many of the errors was the translation still among the five nearest?

# %% tags=["skip-execution"]
k = 1
test = data.test[: held_out_size()]


def error_grid(embedder) -> list[list[float]]:
    """The error at k, in per cent: [source language][target language]."""
    vectors = {}
    for language in data.languages:
        vectors[language] = embedder([row[language] for row in test])

    grid = []
    for source in data.languages:
        grid_row = []
        for target in data.languages:
            if source == target:
                grid_row.append(float("nan"))  # the diagonal stays blank
            else:
                error = student.search_error(vectors[source], vectors[target], k)
                grid_row.append(round(100 * error, 1))
        grid.append(grid_row)
    return grid


# %% [markdown]
# We fill one grid for each encoder. If you change `k`, run both cells again.

# %% tags=["skip-execution"]
grids = {
    "the encoder trained here": error_grid(embed),
    "the shipped encoder": error_grid(load_embedder("laser")),
}
heatmap(
    grids,
    data.languages,
    data.languages,
    title="Similarity search works between all pairs of languages",
    caption=f"{live}, among {len(test):,} test captions",
    row_title="a sentence in",
    column_title="looks for its translation in",
    value=f"error at {k} (%)",
    limits=(0, 100),
)

# %% [markdown]
# Now try your own sentence. Change `query` to a description of a scene in any of the four languages. The cell compares it with the German test captions. Then look for the encoder's limits: swap the subject and the object, add *not*, or write about something that a photograph cannot show.

# %% tags=["skip-execution"]
query = "Two dogs are playing in the snow."
require(query.strip(), "The query is empty. Type a sentence between the quotation marks.")

# Compare the query with every German test caption.
query_vector = embed([query])
german_vectors = embed([row[german] for row in test])
cosines = torch.cosine_similarity(query_vector, german_vectors)

# Show the five nearest.
rows = []
for i in cosines.topk(5).indices.tolist():
    row = {
        "cosine": f"{cosines[i]:.2f}",
        "nearest in German": test[i][german],
        "which means": test[i][english],
    }
    rows.append(row)
show_table(rows, live)

# %% [markdown]
# ## 8. Is the translation objective the cause?
#
# There are two other possible explanations for the German–Czech result. First, the two languages share an encoder and some subwords, so perhaps any training would make their vectors similar. Second, the German and the Czech training sentences were translations of the same captions, so the two languages were indirectly paired.
#
# The recorded experiment below tests both explanations. To rule out the second, German gets one half of the training captions, and Czech gets the other half. To test the first, we also train a **control** model on exactly the same source sentences, for the same number of steps. The control is an **autoencoder**: its decoder learns to *copy* each sentence instead of translating it, and is not told the language.

# %% slides=true tags=["skip-execution"]
finding = load_finding("laser_zero_shot")
bar_chart(
    finding.lines(),
    title="Sharing an encoder is not enough: translation aligns the languages",
    caption=finding.caption,
    y_title="similarity-search error (%)",
).show()
interval_chart(finding, title="How much lower the error is with translation", unit="error (%)")

# %% [markdown]
# The autoencoder is multilingual, but it is almost useless for similarity search. Its decoder can find out which language to generate only from the sentence vector, so training pushes the vectors of different languages apart. (This puts the control at a disadvantage. If its decoder were told the language, the languages might mix a little more.)
#
# The encoder that was trained to translate works even between German and Czech, although its error there is somewhat higher than for the pairs with English. Success on a language pair that has no training data of its own is called **zero-shot**. The second chart gives this encoder's advantage over the control with a 95% **confidence interval**: the range of differences that fit our seeds and test sentences. It is far above zero, so the paper's claim **holds**.
#
# ## 9. The paper's result beside ours
#
# LASER's authors publish the same kind of grid with their code, for news sentences.

# %% slides=true tags=["skip-execution"]
rows, caption = published("laser_similarity")
show_table(rows, caption)

# %% [markdown]
# As in our grid, the pairs without English are not much worse than the pairs with English. The published errors are far lower than those of your encoder, but the two models are very different in scale. The paper's encoder has five layers and vectors of 1,024 features. It was trained on 223 million sentence pairs, for about five days on 16 GPUs. Yours was trained on captions for a few minutes.
#
# The encoder that comes with the course seems to be almost as good as the paper's, but its test is easier. There are fewer candidates, and they are from the same domain as its training data. [Lesson 03](../03_alignment_and_mining/03_alignment_and_mining.ipynb) shows how much worse it does on other text.
#
# A vector space that all languages share has two main uses. First, a classifier that is trained on the vectors of English sentences can be applied unchanged to other languages ([lesson 06](../06_within_across/06_within_across.ipynb)). Second, we can search for translations, in documents or on the web ([lesson 03](../03_alignment_and_mining/03_alignment_and_mining.ipynb)).
#
# ## 10. Check your understanding
#
# Return the letter of your choice, as in `return "a"`.
#
# **Question 1.** With attention (lesson 08), a decoder can use every encoder state, and it translates far better. Why does LASER not use attention?
#
# - (a) The sentence vector would no longer need to hold the meaning.
# - (b) Each pair of languages would need its own attention weights.
# - (c) Attention needs a Transformer, and cannot read LSTM states.
# - (d) The decoder would copy the source instead of translating it.


# %% nbgrader={"grade": false, "grade_id": "why_one_vector", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def why_one_vector() -> str:
    ### BEGIN SOLUTION
    # a: The bottleneck is deliberate. If the decoder had another way to read the source, nothing would force the vector to represent the whole sentence.
    # b: One model with attention can translate many language pairs. Think about what we keep after training.
    # c: Attention was first used with recurrent networks. Think about what we keep after training.
    # d: The loss still requires the translation, so copying would not lower it. Think about what we keep after training.
    return "a"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_why_one_vector", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(why_one_vector)

# %% [markdown]
# **Question 2.** You move the *target* language's embedding from the decoder to the encoder's input. What happens to the vectors?
#
# - (a) They stay the same, because the whole model has the same inputs.
# - (b) They lose the meaning, and encode only the target language.
# - (c) They encode the target language as well as the meaning.
# - (d) They depend less on language, as the encoder can now remove it.


# %% nbgrader={"grade": false, "grade_id": "language_in_encoder", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def language_in_encoder() -> str:
    ### BEGIN SOLUTION
    # a: The model has the same inputs, but they reach the decoder in a different way. How does the decoder now know which language to generate?
    # b: The vector is still the decoder's only source for the meaning, so it must keep the meaning.
    # c: The vector is the decoder's only input from the encoder, so it must carry the target language. One sentence then has a different vector for each target language.
    # d: The embedding names the target language, not the source language. The encoder must pass it on, or the decoder cannot know what to generate.
    return "c"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_language_in_encoder", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(language_in_encoder)

# %% [markdown]
# **Question 3.** One report gives an encoder a search error of 5% among 100 candidates. Another gives its encoder 8% among 10,000. What follows?
#
# - (a) The first encoder is better, because its error is lower.
# - (b) The second is better, because its error per candidate is lower.
# - (c) They are equally good, because 3% is within sampling noise.
# - (d) They cannot be ranked, because the two tests are different.


# %% nbgrader={"grade": false, "grade_id": "comparing_errors", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def comparing_errors() -> str:
    ### BEGIN SOLUTION
    # a: Each additional candidate is another chance for a wrong sentence to be the nearest, so the second test is harder.
    # b: The error grows with the number of candidates, but not in proportion. It also depends on how similar the candidates are.
    # c: Sampling noise is not the main difference between these two tests. Look at the numbers of candidates.
    # d: The error depends on both the encoder and the test set, and more candidates make errors more likely. Compare encoders on the same candidates.
    return "d"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_comparing_errors", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(comparing_errors)

# %% [markdown]
# ### Reflection
#
# Find a pair of queries with different meanings that your encoder treats as nearly the same. In 100 to 200 words, explain why, and propose a change that should help.
#
# | Points | For |
# |---|---|
# | 1 | the two queries, and what each retrieved |
# | 2 | an explanation from the pooling, the training data or the loss, with a reason to prefer it to the others |
# | 1 | one change, and the measurement that would show whether it helped |

# %% [markdown] nbgrader={"grade": true, "grade_id": "reflection", "locked": false, "schema_version": 3, "solution": true, "task": false, "points": 4}
# A model answer, with the shipped encoder. *A man is riding a bike* and *A man is not riding a bike* have a cosine of 0.89, and both retrieve *Ein Mann fährt auf einem Berg Fahrrad*. Max pooling is one possible cause, since a single
# extra word changes few of the maxima. But swapping the nouns of *A dog chases a man* adds no word at all, and lowers the cosine to 0.72, so max pooling can represent a small change when the decoder needs it. I think that the cause is the training data. People describe what a photograph
# shows, so only 44 of the 29,000 English training captions contain *not* or *n't*, and the decoder hardly ever needs to know whether a caption is negated. I would add a negated copy of one caption in ten, in all four languages. To measure the effect, I would put each
# test caption's negation among the candidates, and count how often it comes first, before and after the change. The usual test set could not show a gain, because it has almost no negations either.

# %% [markdown]
# **Your score.** This cell adds up the tests that have passed, and lists what is left.

# %% tags=["skip-execution"]
lesson.score()

# %% [markdown] slides=["Summary ..."]
# ## Summary
#
# - LASER trains one encoder for all languages, by translating through a single sentence vector. After training, only the encoder is kept.
# - The encoder is a stacked BiLSTM with max pooling. Both must ignore the padding.
# - The decoder receives the sentence vector in its initial state and at every step. Only the decoder is told the target language.
# - Translations get similar vectors, even for language pairs that never occurred in training. Sharing an encoder is not enough for this.
#
# | Term | What it means |
# |---|---|
# | sentence embedding | One vector that represents a whole sentence. |
# | bottleneck | A single vector through which all information about the source must pass. |
# | LSTM | A recurrent network whose memory is controlled by gates. |
# | cell state, hidden state | An LSTM's memory $c_t$, and its output $h_t$. |
# | forget, input and output gates | Factors between 0 and 1 for what the cell state keeps, adds and passes on. |
# | BiLSTM | Two LSTMs that read in opposite directions, with their states concatenated. |
# | max pooling | The largest value of each feature over the real tokens. |
# | language embedding | A learned vector that tells the decoder which language to generate. |
# | teacher forcing | Giving the decoder the correct previous token during training. |
# | similarity-search error (xsim) | The fraction of sentences whose nearest candidate is not their translation. |
# | zero-shot | Without training data for that language or language pair. |
#
# ## Further reading
#
# - Artetxe and Schwenk (2019), [Massively Multilingual Sentence Embeddings for Zero-Shot Cross-Lingual Transfer and Beyond](https://arxiv.org/abs/1812.10464). Start with §3, on the model and its training.
# - Schwenk and Douze (2017), [Learning Joint Multilingual Sentence Representations with Neural Machine Translation](https://arxiv.org/abs/1704.04154): an earlier model, with an encoder for each language.
# - Feng et al. (2022), [Language-agnostic BERT Sentence Embedding](https://arxiv.org/abs/2007.01852): LaBSE, which does compare the two vectors in its loss.
# - Elliott et al. (2016), [Multi30k](https://arxiv.org/abs/1605.00459): the data.
#
# **Next:** [lesson 03](../03_alignment_and_mining/03_alignment_and_mining.ipynb) uses such vectors to align documents and to mine translations. The [glossary](../../docs/glossary.md) has every term and symbol.
