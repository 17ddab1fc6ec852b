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

# %% [markdown] slides=["Cover one word", "Could you guess", "A dog, a", "Now put the", "XLM (Conneau and", "Is that enough"]
# # 04 · XLM: a mask that only the translation can fill
#
# Cover one word of a caption: *A boy feeds a ▢.* Could you guess it? A dog, a duck, a goat? Now put the German beside it: *Ein Junge füttert ein Pferd.* If you know that *Pferd* means *horse*, the answer is easy. If you do not, a million such examples will teach you.
#
# Multilingual BERT (mBERT) is a model that learns by predicting hidden words in many languages. It never sees a sentence beside its translation, so nothing in its training asks it to connect *horse* and *Pferd*. **XLM** (Conneau and Lample 2019) adds a second task: it predicts hidden words while it sees the sentence's translation.
# **Is that enough to make an encoder crosslingual?** You will train one encoder twice on the same sentences, with and without the translation in view, and compare the two runs.
#
# By the end you can explain self-attention, build the inputs, attention masks and losses of three pretraining objectives, and measure how much a model gains from a translation. Allow about two hours, five minutes of them for training.
#
# **Before you start.** You need to know matrix products, the softmax and training by gradient descent, and how to index PyTorch tensors. [Lesson 00](../00_welcome/00_welcome.ipynb) introduces subwords, padding and cosine similarity. You do not need to know the Transformer: section 1 explains it. The [glossary](../../docs/glossary.md) lists the course's terms and symbols.
#
# **How to work.** In each exercise, replace `raise NotImplementedError()` with your code, run the cell, then run the folded test cell below it. A failing test shows what it expected, and names your mistake if it
# recognises it. Use Python and PyTorch, but not the functions of the course's packages (`course_lib`, `course_kit`). Grading also tries other inputs, under the same rules.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from course_kit.checks import expect, expect_several, expect_shape, require
from course_kit.lesson import Lesson

lesson = Lesson("04_xlm", version=2)
PAD, BOS, EOS, MASK = 0, 1, 2, 3  # padding, a sentence's start and end, and the mask
FIRST_WORD = 4  # the ids from here on are subwords

# %% [markdown] slides=["Three learned matrices", "the query $q_i ...", "A softmax turns these ...", "Take an input ...", "Token $j$ Key", "The weight of", "The output is", "An attention mask", "A forbidden score", "If we forbid", "Objective A token", "MLM chooses a ...", "As in BERT,", "So a chosen", "Replacement Share of"]
# ## 1. One encoder, three objectives
#
# An **encoder** turns each token of its input into a vector, the token's **hidden state** (*state* for short). Our tokens are *subwords*: whole words, or pieces of rare words, from one vocabulary that all languages share. At first a token's vector is only an **embedding**, a row of a learned table, which knows nothing of the other tokens. The encoder's layers then add information about the context.
#
# ### Self-attention
#
# Our encoder is a **Transformer** (Vaswani et al. 2017), like BERT. The only part of it that moves information between tokens is **self-attention**. Three learned matrices turn the state $h_i$ at each position $i$ into three vectors:
#
# - the **query** $q_i = W_Q h_i$ describes the information that position $i$ needs;
# - the **key** $k_i = W_K h_i$ is what the queries are compared with;
# - the **value** $v_i = W_V h_i$ is the information that position $i$ passes on.
#
# Position $i$ compares its query with the key of every position $j$, including its own. A softmax turns these scores into **attention weights** $a_{ij}$, which are positive and sum to 1. The output $o_i$ is the weighted mean of the values:
#
# $$s_{ij} = \frac{q_i \cdot k_j}{\sqrt d} \qquad a_{ij} = \frac{\exp s_{ij}}{\sum_{j'} \exp s_{ij'}} \qquad o_i = \sum_j a_{ij}\, v_j$$
#
# Here $d$ is the number of entries in a key. Dividing by $\sqrt d$ stops the scores from growing with $d$. If $a_{ij}$ is large, we say that $i$ *attends to* $j$.
#
# Take an input of only three tokens: *feeds*, the hidden word ▢, and *Pferd*. Suppose that the query of ▢ is $(1, 1, 0, 0)$, so that $\sqrt d = 2$.
#
# | Token $j$ | Key $k_j$ | Score | Weight | Value $v_j$ |
# |---|---|---|---|---|
# | *feeds* | (1, 1, 0, 0) | 2 / 2 = 1 | 0.24 | (1, 0) |
# | ▢ | (0, 0, 1, 1) | 0 / 2 = 0 | 0.09 | (0, 0) |
# | *Pferd* | (2, 2, 0, 0) | 4 / 2 = 2 | 0.67 | (0, 1) |
#
# The weight of *Pferd* is $e^2 / (e^1 + e^0 + e^2) = 0.67$. The output is $0.24\,(1, 0) + 0.09\,(0, 0) + 0.67\,(0, 1) = (0.24, 0.67)$, so most of what ▢ receives comes from *Pferd*. Nobody sets these weights by hand. Training changes the three matrices in whatever way lowers the loss.
#
# ![The hidden word takes most of its output from Pferd; when the attention mask forbids Pferd, its weight is zero](figures/self_attention.svg)
#
# An **attention mask** says which positions each position may attend to. A forbidden score is set to $-\infty$ before the softmax, so its weight is 0. If we forbid *Pferd* in the example, the other two weights become 0.73 and 0.27, and the output is $(0.73, 0)$. Nothing of the German word reaches ▢.
#
# A Transformer **layer** runs several such attentions side by side, each with its own matrices. They are called **attention heads**. The layer combines their outputs and adds the result to each token's state. It then updates each state separately with a small feed-forward network. The encoder is a stack of these layers, and you will build one in [lesson 08](../08_transformer/08_transformer.ipynb).
#
# To predict a token, a last linear map turns a state into **logits**, one score for each subword of the vocabulary. A softmax turns the logits into probabilities.
#
# ### The three objectives
#
# In **pretraining**, a model learns from plain text before it is trained for any task. An **objective** says what it must predict, and from what. XLM has three objectives, which all use the same encoder.
#
# ![CLM sees the words to the left, MLM the whole sentence, and TLM the translation too](figures/objectives.svg)
#
# | Objective | A token attends to | The model predicts | Data |
# |---|---|---|---|
# | **CLM**, causal language modelling | itself and the tokens before it | the next token | monolingual text |
# | **MLM**, masked language modelling | its whole sentence | the tokens that were hidden | monolingual text |
# | **TLM**, translation language modelling | its sentence and the translation | the tokens that were hidden in both | parallel text |
#
# *Monolingual* text is in one language. *Parallel* text consists of sentences with their translations. Parallel text is scarce, so TLM is never used alone: it is added to CLM or, in the paper's experiments, to MLM. Most of the paper's translations come from OPUS, the collection in [lesson 01](../01_parallel_data/01_parallel_data.ipynb).
#
# BERT has one more objective, *next sentence prediction*: it must say whether one passage followed another. XLM leaves it out. For MLM, XLM cuts running text into pieces of equal length, which may hold any number of sentences. We use single sentences.
#
# ## 2. Masked language modelling
#
# MLM chooses a set $M$ of positions in the text $x$, the **masked positions**. It corrupts the tokens there, which gives the input $\tilde x$. The loss is the **cross-entropy** at those positions: minus the logarithm of the probability that the model gives to the original token $x_i$, averaged over $M$.
#
# $$\mathcal L_\text{MLM} = -\frac{1}{|M|}\sum_{i \in M} \log p(x_i \mid \tilde x)$$
#
# In this course, $\log$ is always the natural logarithm, $\ln$. As in BERT, each token is chosen with a probability of 15%, the **masking rate**. (XLM chooses rare tokens more often than frequent ones.)
#
# The simplest corruption is to replace every chosen token by the special token `MASK`, which we draw as ▢. But then the model would only need good states at `MASK` tokens, and the texts that it reads after pretraining contain none. So a chosen token gets one of three **replacements**. It counts as a masked position in all three cases.
#
# | Replacement | Share of the chosen tokens | Of 1,000 tokens | The model learns that |
# |---|---|---|---|
# | becomes `MASK` | 80% | 120 | it must predict the token from the context |
# | becomes a random subword | 10% | 15 | a visible token may be wrong |
# | stays as it is | 10% | 15 | a visible token is often right |
#
# Do not confuse the `MASK` token with the attention mask. The first changes the input. The second limits which positions may attend to each other.
#
# ### Exercise 1: 80/10/10
#
# Choose each token independently with probability `rate`, but never a special token (an id below `FIRST_WORD`). Draw the replacement separately for each chosen token. Draw each random subword separately too, with equal probability for all ids from `FIRST_WORD` to `vocab - 1`. Take all random numbers from `generator`, and do not change `ids`.
#
# <details><summary>Hint 1</summary>
#
# `torch.rand(ids.shape, generator=generator)` gives each token a number between 0 and 1. You need two such draws: one to choose, and a fresh one for the replacement.
# </details>
# <details><summary>Hint 2</summary>
#
# `torch.randint(low, high, ids.shape, generator=generator)` excludes `high`. `torch.where(condition, a, b)` takes `a` where the condition holds, and `b` elsewhere.
# </details>


# %% nbgrader={"grade": false, "grade_id": "mask_tokens", "locked": false, "schema_version": 3, "solution": true, "task": false}
def mask_tokens(
    ids: Tensor, vocab: int, rate: float, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """ids [batch, time] -> the corrupted ids, and booleans that are True at the chosen tokens.

    Example: [[1, 7, 8, 9, 2]] might give [[1, 3, 8, 9, 2]] and [[False, True, False, True, False]],
    where 7 was masked, and 9 was chosen but kept.
    """
    ### BEGIN SOLUTION
    chosen = (torch.rand(ids.shape, generator=generator) < rate) & (ids >= FIRST_WORD)
    replacement = torch.rand(ids.shape, generator=generator)
    random_ids = torch.randint(FIRST_WORD, vocab, ids.shape, generator=generator)
    corrupted = torch.where(replacement < 0.9, random_ids, ids)
    corrupted = torch.where(replacement < 0.8, MASK, corrupted)
    return torch.where(chosen, corrupted, ids), chosen
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_mask_tokens", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 3} tags=["raises-exception"]
# Run this cell to test mask_tokens.
with lesson.test(
    mask_tokens, on_error="`&` binds more tightly than `<`, so put each comparison in brackets."
):
    clean = torch.tensor([BOS, *[9] * 100, EOS, PAD]).repeat(1000, 1)
    ids, words = clean.clone(), clean == 9
    corrupted, chosen = expect_several(
        "mask_tokens",
        mask_tokens(ids, 500, 0.15, torch.Generator().manual_seed(0)),
        "corrupted, chosen",
    )
    require(torch.equal(ids, clean), "Your code changes `ids`. It should work on a copy.")
    expect_shape("`corrupted`", corrupted, (1000, 103))
    expect_shape("`chosen`", chosen, (1000, 103))
    require(
        (corrupted.dtype, chosen.dtype) == (torch.long, torch.bool),
        "The results have the wrong types. The ids (integers) come first, and the booleans second.",
    )
    require(
        not chosen[~words].any(), "A special token was chosen. Only ids from FIRST_WORD on may be."
    )
    require(
        torch.equal(corrupted[~chosen], clean[~chosen]),
        "A token changed although `chosen` is False there.",
    )
    share = chosen[words].float().mean().item()
    require(
        abs(share - 0.15) < 0.008,
        f"{share:.1%} of the words are chosen. It should be 15%, counting all three replacements.",
    )
    masked, kept = ((corrupted[chosen] == x).float().mean().item() for x in (MASK, 9))
    require(
        masked < 0.99,
        "Every chosen token is masked. Only 80% should be, by a draw that is independent of "
        "the draw that chose the token.",
    )
    require(
        abs(masked - 0.8) < 0.02 and abs(kept - 0.1) < 0.015,
        f"Of the chosen tokens, {masked:.0%} are masked, {1 - masked - kept:.0%} random and "
        f"{kept:.0%} kept. All three shares are of the chosen tokens: 80%, 10% and 10%.",
    )
    require(
        corrupted[chosen].min() >= MASK and corrupted.max() < 500,
        "A random subword is out of range. It should be from FIRST_WORD to vocab - 1.",
    )
    require(
        len(corrupted.unique()) > 400,
        "Few different random subwords occur. Each token should draw its own random subword, "
        "from the whole vocabulary.",
    )
    # With independent draws, the counts in the rows and in the columns have a binomial variance.
    outcomes = {"chosen": chosen, "`MASK`": corrupted == MASK, "kept": chosen & (corrupted == 9)}
    for outcome, where in outcomes.items():
        hits = where[:, 1:101].float()
        for dim, line in [(1, "row"), (0, "column")]:
            ratio = hits.sum(dim).var() / (hits.size(dim) * hits.var())
            require(
                0.4 < ratio < 2,
                f"The number of {outcome} tokens varies too {'little' if ratio < 1 else 'much'} "
                f"from {line} to {line}. Each token should be drawn independently of the others.",
            )
    again, _ = mask_tokens(ids, 500, 0.15, torch.Generator().manual_seed(0))
    require(
        torch.equal(again, corrupted),
        "The same seed gave another result. Pass `generator=generator` to every random function.",
    )
    other, _ = mask_tokens(ids, 500, 0.15, torch.Generator().manual_seed(1))
    require(
        not torch.equal(other, corrupted),
        "Another seed gave the same result. The random numbers should come from `generator`.",
    )
    _, chosen = mask_tokens(ids, 500, 0.0, torch.Generator().manual_seed(0))
    require(not chosen.any(), "Tokens are chosen at a rate of 0. The share should follow `rate`.")
    ### BEGIN HIDDEN TESTS
    ids = torch.tensor([BOS, MASK, *[FIRST_WORD] * 50]).repeat(800, 1)
    corrupted, chosen = mask_tokens(ids, 6, 0.4, torch.Generator().manual_seed(1))
    require(
        abs(chosen[:, 2:].float().mean() - 0.4) < 0.015 and not chosen[:, :2].any(),
        "With a rate of 0.4, 40% of the words should be chosen, and no special token.",
    )
    expect(
        "The ids that chosen tokens become, with a vocabulary of 6",
        corrupted[chosen].unique().tolist(),
        [MASK, 4, 5],
    )
    generator = torch.Generator().manual_seed(2)
    corrupted, chosen = mask_tokens(torch.full((40, 1000), 4), 8, 1.0, generator)
    shares = F.one_hot(corrupted, 8).float().mean(dim=(0, 1))
    require(
        chosen.all()
        and (shares[MASK:] - torch.tensor([0.8, 0.125, 0.025, 0.025, 0.025])).abs().max() < 0.012,
        "At a rate of 1, every word should be chosen, and all random subwords equally likely.",
    )
    require(
        all(len(row.unique()) == 5 for row in corrupted),
        "The tokens of a row share their random subword. Each should draw its own.",
    )
    times = sum(mask_tokens(torch.tensor([[5]]), 8, 0.4, generator)[1].item() for _ in range(150))
    require(28 < times < 92, "A single word should also be chosen with probability `rate`.")
    ### END HIDDEN TESTS

# %% [markdown] slides=["Its attention mask, ...", "Take BOS dogs", "The state of ...", "The exponential of"]
# ## 3. Causal language modelling
#
# CLM needs no `MASK` tokens. Its attention mask, the **causal mask**, lets each token attend only to itself and to earlier tokens. The state at each position predicts the next token, and the loss is again the cross-entropy. For a sentence of $n$ tokens:
#
# $$\mathcal L_\text{CLM} = -\frac{1}{n-1}\sum_{t=1}^{n-1} \log p(x_{t+1} \mid x_1, \dots, x_t)$$
#
# Take `BOS dogs bark EOS`. The special tokens `BOS` and `EOS`, also written `<s>` and `</s>`, mark the beginning and the end of the sentence. The state of `BOS` predicts *dogs*, the state of *dogs* predicts *bark*, and the state of *bark* predicts `EOS`. If the model gives these three **targets** the probabilities ½, ¼ and ⅛, the loss is $(\ln 2 + \ln 4 + \ln 8)/3 = \ln 4$.
#
# The unit of this loss is the *nat*. The exponential of the loss, here 4, is the **perplexity**: on average, the model is as unsure as if it chose among four equally likely tokens. [Lesson 07](../07_seq2seq/07_seq2seq.ipynb) trains a translation model with the same loss.
#
# ### Exercise 2: the causal loss
#
# Return the mean loss over all predictions in the batch. Leave out the predictions whose target is the padding token `PAD`. Use only tensor operations, so that gradients can flow back to `logits`.
#
# <details><summary>Hint 1</summary>
#
# The last position has nothing to predict, and the first token is never predicted. Slice one position off each tensor.
# </details>
# <details><summary>Hint 2</summary>
#
# `F.cross_entropy` wants one row of logits for each target, and applies the softmax itself. Its documentation says how to leave targets out.
# </details>


# %% nbgrader={"grade": false, "grade_id": "causal_loss", "locked": false, "schema_version": 3, "solution": true, "task": false}
def causal_loss(logits: Tensor, ids: Tensor) -> Tensor:
    """logits [batch, time, vocab], ids [batch, time] -> one number.

    logits[:, t] has seen ids[:, : t + 1].

    Example: if every logit is 0 and the vocabulary has 8 entries, the loss is ln 8 = 2.079.
    """
    ### BEGIN SOLUTION
    return F.cross_entropy(logits[:, :-1].flatten(0, 1), ids[:, 1:].flatten(), ignore_index=PAD)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_causal_loss", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test causal_loss.
with lesson.test(
    causal_loss, on_error="`cross_entropy` wants logits [n, vocab] and ids [n], with the same n."
):
    logits = torch.randn(2, 4, 7, generator=torch.Generator().manual_seed(0)).requires_grad_()
    ids = torch.tensor([[BOS, 4, 5, EOS], [BOS, 6, EOS, PAD]])
    losses = -logits.detach().log_softmax(dim=2)
    next_token = losses[:, :-1].gather(2, ids[:, 1:, None])[..., 0]
    real = next_token[ids[:, 1:] != PAD]
    own_token = losses.gather(2, ids[..., None])[ids != PAD].mean().item()
    previous_token = losses[:, 1:].gather(2, ids[:, :-1, None]).mean().item()
    by_sentence = (real[:3].mean() + real[3:].mean()).item() / 2
    shifted, targets = logits.detach()[:, :-1], ids[:, 1:]
    twice = F.cross_entropy(shifted.softmax(2).mT, targets, ignore_index=PAD).item()
    reshaped = F.cross_entropy(shifted.reshape(2, 7, 3), targets, ignore_index=PAD).item()
    got = causal_loss(logits, ids)
    expect_shape("the loss", got, ())
    expect(
        "The loss of two sentences",
        got,
        real.mean().item(),
        {
            "each position predicts its own token; it should predict the next.": own_token,
            "the shift goes the wrong way: each position predicts the one before.": previous_token,
            "padding is counted as a target; it should be left out.": next_token.mean().item(),
            "this is the sum; take the mean.": real.sum().item(),
            "this averages the sentences' means; each token should weigh the same.": by_sentence,
            "a softmax is applied twice; `cross_entropy` should get raw logits.": twice,
            "`reshape` mixes time and vocabulary; `transpose` swaps two dimensions.": reshaped,
        },
        hint="the logits at position t predict the id at t + 1, and `PAD` is never a target.",
    )
    require(got.requires_grad, "No gradient can flow back: avoid `.item()` and `.detach()`.")
    ### BEGIN HIDDEN TESTS
    ids = torch.tensor([[BOS, EOS, PAD, PAD, PAD], [BOS, 4, 4, 5, EOS], [BOS, 7, EOS, PAD, PAD]])
    expect(
        "A model that is sure of every next token",
        causal_loss(200 * F.one_hot(ids.roll(-1, 1).clamp(min=1), 8).float(), ids),
        0.0,
    )
    expect("A model that knows nothing", causal_loss(torch.zeros(3, 5, 8), ids), 2.07944)
    generator = torch.Generator().manual_seed(1)
    for batch, time in [(1, 2), (3, 5)]:
        logits = (3 * torch.randn(batch, time, 8, generator=generator)).requires_grad_()
        rows = ids[:batch, :time]
        terms = [
            logits[i, t].logsumexp(0) - logits[i, t, rows[i, t + 1]]
            for i, t in (rows[:, 1:] != PAD).nonzero()
        ]
        got, right = causal_loss(logits, rows), sum(terms) / len(terms)
        expect("Random logits", got, right)
        expect("The gradient", torch.autograd.grad(got, logits), torch.autograd.grad(right, logits))
    ### END HIDDEN TESTS

# %% [markdown] slides=["TLM needs no ...", "To predict a ...", "The positions restart", "The language id"]
# ## 4. Translation language modelling
#
# TLM needs no new loss. It is MLM on a sentence $x$ joined to its translation $y$, with masked positions in both:
#
# $$\mathcal L_\text{TLM} = \mathcal L_\text{MLM} \text{ on } [x; y]$$
#
# To predict a masked English token, the model can attend to the English context, which often allows many words. It can also attend to the German sentence, which usually contains the answer. But the German helps only if the model has learned which words correspond. So TLM rewards the model for relating the two languages, and MLM does not.
#
# The formula of self-attention does not depend on the order of the tokens: if you shuffle the rows of the table in section 1, the output stays the same. So the input itself must say where each token is. XLM gives every token three numbers: its id, its position and its language.
#
# ![Each input vector is the sum of a token's, a position's and a language's embedding; the positions restart for the second sentence](figures/tlm_input.svg)
#
# The **positions restart** at 0 for the second sentence. A translation often keeps roughly the order of the original, so corresponding words get similar positions, and that helps attention to find them. The second sentence also gets the same positions as it would have alone.
# After the restart, two tokens can have the same position. The **language id** says which sentence each belongs to.
#
# ### Exercise 3: a TLM input
#
# Join two sentences into one input. Both already have their `BOS` and `EOS`. Return three new lists, with one entry for each token: the ids, the positions and the language ids. Do not change the arguments.
#
# <details><summary>Hint 1</summary>
#
# Each of the three lists is something for the first sentence, plus the same thing for the second.
# </details>
# <details><summary>Hint 2</summary>
#
# Try your plan on two sentences of different lengths. Which of the three lists depend only on those lengths, and not on the tokens?
# </details>


# %% nbgrader={"grade": false, "grade_id": "tlm_input", "locked": false, "schema_version": 3, "solution": true, "task": false}
def tlm_input(
    first: list[int], second: list[int], first_language: int, second_language: int
) -> tuple[list[int], list[int], list[int]]:
    """The ids, the positions and the languages of the joined sentences.

    >>> tlm_input([1, 7, 2], [1, 8, 9, 2], 1, 2)
    ([1, 7, 2, 1, 8, 9, 2], [0, 1, 2, 0, 1, 2, 3], [1, 1, 1, 2, 2, 2, 2])
    """
    ### BEGIN SOLUTION
    positions = [*range(len(first)), *range(len(second))]
    languages = [first_language] * len(first) + [second_language] * len(second)
    return first + second, positions, languages
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_tlm_input", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test tlm_input.
with lesson.test(
    tlm_input, on_error="a `range` must become a list before it can be joined with `+`."
):
    first, second = [BOS, 7, 8, EOS], [BOS, 9, EOS]
    ids, positions, languages = expect_several(
        "tlm_input", tlm_input(first, second, 5, 3), "ids, positions, languages"
    )
    require(
        (first, second) == ([BOS, 7, 8, EOS], [BOS, 9, EOS]),
        "An argument was changed. `+=` and `extend` change a list; `+` makes a new one.",
    )
    expect(
        "The ids",
        ids,
        [1, 7, 8, 2, 1, 9, 2],
        {"the second BOS is dropped; both sentences should keep theirs.": [1, 7, 8, 2, 9, 2]},
    )
    running_on = list(range(7))
    expect(
        "The positions",
        positions,
        [0, 1, 2, 3, 0, 1, 2],
        {
            "the second sentence's positions run on from 4; they should restart at 0.": running_on,
            "the positions count from 1; they should count from 0.": [1, 2, 3, 4, 1, 2, 3],
            "one length is used twice; the sentences may differ in length.": [0, 1, 2, 3] * 2,
        },
    )
    expect(
        "The languages, given 5 and 3",
        languages,
        [5, 5, 5, 5, 3, 3, 3],
        {"the second sentence has the first one's language.": [5] * 7},
        hint="use the two numbers that are passed in, once for each token.",
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "An empty first sentence",
        tlm_input([BOS, EOS], [BOS, 4, 5, 6, EOS], 2, 1),
        ([1, 2, 1, 4, 5, 6, 2], [0, 1, 0, 1, 2, 3, 4], [2, 2, 1, 1, 1, 1, 1]),
    )
    expect(
        "The same sentence twice, in language 0",
        tlm_input([BOS, 4, 4, EOS], [BOS, 4, 4, EOS], 0, 0),
        ([1, 4, 4, 2] * 2, [0, 1, 2, 3] * 2, [0] * 8),
    )
    ### END HIDDEN TESTS

# %% [markdown] slides=["These rows are ...", "With the rows"]
# Each of the three numbers selects a row from its own learned table. These rows are the **token embedding**, the **position embedding** and the **language embedding**. They have the same size, and the encoder's input at position $t$ is their sum:
#
# $$e_t = E_\text{token}[x_t] + E_\text{position}[\text{pos}_t] + E_\text{language}[\ell_t]$$
#
# With the rows (1, 0), (0, 2) and (3, 3), the sum is (4, 5). In two dimensions, the three parts cannot be recovered from their sum. With a hundred dimensions or more, each table can use its own directions, so the model can still tell the parts apart.
#
# Information about position that is added in this way is called a **positional encoding**. XLM learns it, and [lesson 08](../08_transformer/08_transformer.ipynb) shows a fixed one.
#
# ### Exercise 4: the sum of three embeddings
#
# Return $e_t$ for every token of the batch. Do not scale or normalise the sum, because the encoder does that next. Gradients must be able to flow back to all three tables.
#
# <details><summary>Hint 1</summary>
#
# An `nn.Embedding` is called like a function: `table(numbers)` turns `[batch, time]` into `[batch, time, dim]`.
# </details>
# <details><summary>Hint 2</summary>
#
# Look up the `positions` that you are given. Counting from 0 to `time - 1` yourself would undo the restart.
# </details>


# %% nbgrader={"grade": false, "grade_id": "embed", "locked": false, "schema_version": 3, "solution": true, "task": false}
def embed(
    ids: Tensor,
    positions: Tensor,
    languages: Tensor,
    token_table: nn.Embedding,
    position_table: nn.Embedding,
    language_table: nn.Embedding,
) -> Tensor:
    """Three of [batch, time] -> [batch, time, dim].

    Example: a token whose rows are (1, 0), (0, 2) and (3, 3) gets (4, 5).
    """
    ### BEGIN SOLUTION
    return token_table(ids) + position_table(positions) + language_table(languages)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_embed", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test embed.
with lesson.test(embed, on_error="call each table on its own numbers, as in `token_table(ids)`."):
    tables = [
        nn.Embedding.from_pretrained(unit * torch.arange(5.0)[:, None].repeat(1, 2), freeze=False)
        for unit in (100, 10, 1)
    ]
    got = embed(
        torch.tensor([[1, 4, 1, 3]]),
        torch.tensor([[0, 1, 0, 1]]),
        torch.tensor([[2, 2, 3, 3]]),
        *tables,
    )
    expect_shape(
        "the result",
        got,
        (1, 4, 2),
        {"the embeddings are joined; they should be added.": (1, 4, 6)},
    )
    recounted = [102.0, 412.0, 123.0, 333.0]
    expect(
        "The first feature, where tokens count hundreds, positions tens and languages ones",
        got[0, :, 0].tolist(),
        [102.0, 412.0, 103.0, 313.0],
        {
            "the language is left out.": [100.0, 410.0, 100.0, 310.0],
            "the position is left out.": [102.0, 402.0, 103.0, 303.0],
            "the positions are counted again; use the ones that are passed in.": recounted,
            "the position and language tables are swapped.": [120.0, 421.0, 130.0, 331.0],
        },
    )
    if got.requires_grad:
        got.sum().backward()
    for kind, table in zip(["token", "position", "language"], tables, strict=True):
        require(
            table.weight.grad is not None,
            f"No gradient reaches the {kind} table. All three tables should get one.",
        )
    ### BEGIN HIDDEN TESTS
    numbers = torch.randint(5, (3, 3, 6), generator=torch.Generator().manual_seed(0))
    expect(
        "A batch of three",
        embed(*numbers, *tables),
        (100.0 * numbers[0] + 10 * numbers[1] + numbers[2])[..., None].repeat(1, 1, 2),
    )
    weights = torch.randn(3, 5, 4, generator=torch.Generator().manual_seed(1))
    expect(
        "Tables with negative and fractional entries",
        embed(*numbers, *map(nn.Embedding.from_pretrained, weights)),
        sum(weights[i][numbers[i]] for i in range(3)),
    )
    ### END HIDDEN TESTS

# %% [markdown] slides=["Joining two sentences ...", "Here are both ...", "Query MLM", "Padding is never"]
# ### The attention mask
#
# Joining two sentences is not yet TLM. What matters is whether one may *attend* to the other. If the attention mask keeps each token within its own sentence, the encoder computes the same states as for two separate inputs, and the objective is plain MLM. So one batch can hold **MLM rows** and **TLM rows**, which differ only in their masks.
#
# Here are both masks for a row with two English tokens, one German token and one `PAD`. Each line is a query, each column is a key, and ✓ means that the query may attend to the key.
#
# | Query | MLM: en | en | de | `PAD` | TLM: en | en | de | `PAD` |
# |---|---|---|---|---|---|---|---|---|
# | en | ✓ | ✓ | | | ✓ | ✓ | ✓ | |
# | en | ✓ | ✓ | | | ✓ | ✓ | ✓ | |
# | de | | | ✓ | | ✓ | ✓ | ✓ | |
# | `PAD` | ✓ | ✓ | ✓ | | ✓ | ✓ | ✓ | |
#
# Padding is never a key. Otherwise a sentence's states would depend on the length of the others in its batch. But padding is still a query. Nobody reads its output, yet a softmax over no keys at all is 0/0, and the resulting NaN (*not a number*) would spread to the gradients. So we let padding attend to every real token.
#
# ### Exercise 5: the attention mask of MLM and TLM
#
# Return the masks of a batch. `is_tlm` says which rows are TLM rows. The two sentences of a row have different language ids. A position is padding if its id is `PAD`; its language id may then be anything.
#
# <details><summary>Hint 1</summary>
#
# Read the table as rules. One rule forbids a whole column. In the other columns, there are three separate reasons for a ✓.
# </details>
# <details><summary>Hint 2</summary>
#
# Give every rule three dimensions, in the order batch, query, key, with size 1 for those that it does not depend on. Broadcasting then combines them without a loop.
# </details>


# %% nbgrader={"grade": false, "grade_id": "tlm_mask", "locked": false, "schema_version": 3, "solution": true, "task": false}
def tlm_mask(ids: Tensor, languages: Tensor, is_tlm: Tensor) -> Tensor:
    """ids and languages [batch, time], is_tlm [batch] -> booleans [batch, queries, keys].

    Example: in an MLM row of the languages [1, 1, 2], query 0 gets [True, True, False].
    """
    ### BEGIN SOLUTION
    is_padding = ids == PAD
    same_sentence = languages[:, :, None] == languages[:, None, :]
    allowed = same_sentence | is_tlm[:, None, None] | is_padding[:, :, None]
    return allowed & ~is_padding[:, None, :]
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_tlm_mask", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test tlm_mask.
with lesson.test(tlm_mask, on_error="`is_tlm` has one value for each row; add two dimensions."):
    # The table above: an MLM row and a TLM row.
    ids, languages = torch.tensor([[5, 6, 7, PAD]] * 2), torch.tensor([[1, 1, 2, 0]] * 2)
    got = tlm_mask(ids, languages, torch.tensor([False, True]))
    expect_shape(
        "the mask", got, (2, 4, 4), {"all queries share one line; each needs its own.": (2, 1, 4)}
    )
    mlm = torch.tensor([[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [1, 1, 1, 0]]).bool()
    tlm = torch.tensor([[1, 1, 1, 0]] * 4).bool()
    expect(
        "The MLM row, without the padding's line",
        got[0, :3],
        mlm[:3],
        {
            "True marks what is forbidden; it should mark what is allowed.": ~mlm[:3],
            "both sentences are visible; in an MLM row only the token's own should be.": tlm[:3],
            "queries and keys are swapped; padding should be hidden as a key.": mlm.T[:3],
        },
    )
    expect(
        "The TLM row, without the padding's line",
        got[1, :3],
        tlm[:3],
        {
            "the translation is hidden; in a TLM row it should be visible.": mlm[:3],
            "padding is a key; no query should attend to it.": torch.ones(3, 4).bool(),
        },
    )
    expect(
        "The padding's line in the MLM row",
        got[0, 3],
        mlm[3],
        {"padding has no key at all; it should get every real token.": torch.zeros(4).bool()},
    )
    ### BEGIN HIDDEN TESTS
    ids = torch.tensor([[1, 2, 1, 9, 2], [1, 2, 1, 2, 0], [1, 3, 1, 0, 0], [1, 2, 1, 2, 0]])
    languages = torch.tensor([[4, 4, 0, 0, 0], [2, 2, 1, 1, 1], [0, 0, 3, 0, 0], [1, 1, 2, 2, 1]])
    for is_tlm in ([False, True, False, False], [True, False, True, True]):
        right = torch.zeros(4, 5, 5).bool()
        for row, query, key in torch.ones(4, 5, 5).nonzero().tolist():
            own = languages[row, query] == languages[row, key]
            right[row, query, key] = ids[row, key] != PAD and (
                own or is_tlm[row] or ids[row, query] == PAD
            )
        expect("Other rows", tlm_mask(ids, languages, torch.tensor(is_tlm)), right)
    ### END HIDDEN TESTS

# %% [markdown] slides=["To find out ...", "If horse has", "A gain of"]
# ## 5. Did it work? Two measures
#
# A model that may attend to a translation does not necessarily use it. To find out whether it does, we predict the same masked positions twice: once with the translation, and once without. We call the mean difference between the log-probabilities of the original tokens the **translation gain**. (This measure is the course's own, and is not in the paper.)
#
# $$\text{gain} = \frac{1}{|M|}\sum_{i \in M} \big(\log p(x_i \mid \tilde x, \tilde y) - \log p(x_i \mid \tilde x)\big)$$
#
# If *horse* has a probability of 5% without the German sentence and 40% with it, its gain is $\ln(0.4 / 0.05) = \ln 8 = 2.08$ nats. A gain of 0 means that the translation did not help. A negative gain means that it made the predictions worse. The masked positions in $y$ count in the same way.
#
# ### Exercise 6: the translation gain
#
# Return the mean gain over the masked positions, as a Python `float`. It must stay finite even when a probability is very close to 0.
#
# <details><summary>Hint 1</summary>
#
# Logits are not log-probabilities. `log_softmax` turns them into log-probabilities, and stays finite where `softmax` followed by `log` does not.
# </details>
# <details><summary>Hint 2</summary>
#
# You need one entry from each row. Indexing with two tensors does that: `table[rows, columns]`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "translation_gain", "locked": false, "schema_version": 3, "solution": true, "task": false}
def translation_gain(alone: Tensor, together: Tensor, answers: Tensor) -> float:
    """The mean gain, in nats, at n masked positions.

    `alone` and `together` [n, vocab] are the logits without and with the translation.
    `answers` [n] holds the original ids.

    Example: one position, whose answer has the probabilities 0.05 and 0.4, gives 2.079.
    """
    ### BEGIN SOLUTION
    return (F.cross_entropy(alone, answers) - F.cross_entropy(together, answers)).item()
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_translation_gain", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test translation_gain.
with lesson.test(
    translation_gain, on_error="take one entry from each row: the one at that row's answer."
):
    alone = torch.tensor([[0.05, 0.9, 0.05], [0.25, 0.25, 0.5]]).log() + 1
    together = torch.tensor([[0.4, 0.5, 0.1], [0.1, 0.65, 0.25]]).log() + 3
    got = translation_gain(alone, together, torch.tensor([0, 2]))
    require(isinstance(got, float), "Return a plain float; `.item()` takes one out of a tensor.")
    expect(
        "One answer rises from 0.05 to 0.4, and one falls from 0.5 to 0.25",
        got,
        0.693147,
        {
            "the sign is reversed; a helpful translation has a positive gain.": -0.693147,
            "these are raw logits; turn them into log-probabilities first.": 2.693147,
            "this compares probabilities; it should compare their logarithms.": 0.05,
            "this is the sum over the masked positions; take the mean.": 1.386294,
        },
    )
    ### BEGIN HIDDEN TESTS
    logits = 300 * torch.eye(4)[:3]
    expect(
        "An answer whose probability was almost 0",
        translation_gain(logits.roll(1, 1), logits, torch.arange(3)),
        300.0,
    )
    alone, together = 3 * torch.randn(2, 7, 5, generator=torch.Generator().manual_seed(0))
    answers = torch.tensor([0, 4, 4, 1, 3, 0, 2])
    gains = (together.log_softmax(1) - alone.log_softmax(1))[range(7), answers]
    for n in (1, 7):
        for sign, pair in [(1, (alone[:n], together[:n])), (-1, (together[:n], alone[:n]))]:
            got = translation_gain(*pair, answers[:n])
            expect("Random logits", got, sign * gains[:n].mean().item())
    ### END HIDDEN TESTS

# %% [markdown]
# The paper also examines the token embeddings. It takes a bilingual dictionary, and measures how close each word's embedding $a$ is to the embedding $b$ of its translation. The **cosine similarity** $a \cdot b \,/\, (\lVert a\rVert \lVert b\rVert)$ compares only the directions, and is 1 when they are the same.
# The **L2 distance**, or Euclidean distance, $\lVert a - b\rVert = \sqrt{\sum_i (a_i - b_i)^2}$ also depends on the lengths, and is 0 when the vectors are equal. For (3, 0) and (3, 4), the cosine is $9/15 = 0.6$ and the distance is 4.
#
# ### Exercise 7: distances between translations
#
# Row `i` of `a` is the embedding of a word, and row `i` of `b` is that of its translation. Compare each row only with its own translation. Return the mean cosine similarity and the mean L2 distance, as two Python `float`s.
#
# <details><summary>Hint 1</summary>
#
# You need one number for each row, and not a table of every row against every other.
# </details>
# <details><summary>Hint 2</summary>
#
# `F.cosine_similarity` and the method `norm` both take an argument `dim`: the dimension that holds the entries of one vector.
# </details>


# %% nbgrader={"grade": false, "grade_id": "word_distances", "locked": false, "schema_version": 3, "solution": true, "task": false}
def word_distances(a: Tensor, b: Tensor) -> tuple[float, float]:
    """Two of [words, dim] -> the mean cosine, and the mean L2 distance.

    Example: [[3, 0]] and [[3, 4]] give (0.6, 4.0).
    """
    ### BEGIN SOLUTION
    return F.cosine_similarity(a, b, dim=1).mean().item(), (a - b).norm(dim=1).mean().item()
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_word_distances", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test word_distances.
with lesson.test(
    word_distances, on_error="work along dimension 1, then take the mean of the rows."
):
    a, b = torch.tensor([[3.0, 0.0], [0.0, 1.0]]), torch.tensor([[3.0, 4.0], [0.0, 3.0]])
    cosine, distance = expect_several("word_distances", word_distances(a, b), "cosine, distance")
    require(
        isinstance(cosine, float) and isinstance(distance, float),
        "Return two plain floats; `.item()` takes one out of a tensor.",
    )
    expect(
        "The mean cosine",
        cosine,
        0.8,
        {
            "this is the dot product; divide by both lengths.": 6.0,
            "the distance is returned first; the cosine should come first.": 3.0,
            "this compares every row with every other; compare row i with row i only.": 0.6,
        },
    )
    expect(
        "The mean distance",
        distance,
        3.0,
        {
            "this is the squared distance; take its square root.": 10.0,
            "this is the norm of the whole matrix; take one for each row.": 4.472136,
        },
    )
    cosine, distance = word_distances(torch.tensor([[4.0, 3.0]]), torch.tensor([[0.0, 6.0]]))
    expect(
        "The distance between (4, 3) and (0, 6)",
        distance,
        5.0,
        {
            "this is the L1 distance, a sum of absolute differences; it should be L2.": 7.0,
            "this is the difference of the lengths; take the length of the difference.": 1.0,
        },
    )
    expect(
        "The cosine of (4, 3) and (0, 6)",
        cosine,
        0.6,
        {"this compares the columns; each row is one vector.": 0.5},
    )
    ### BEGIN HIDDEN TESTS
    a = torch.tensor([[1.0, 2.0, 2.0], [0.0, 3.0, 4.0], [2.0, 3.0, 6.0], [1.0, 0.0, 0.0]])
    expect("Opposite vectors", word_distances(a, -a), (-1.0, 8.0))
    a, b = torch.randn(2, 7, 5, generator=torch.Generator().manual_seed(0))
    cosines = [x @ y / (x @ x * (y @ y)).sqrt() for x, y in zip(a, b, strict=True)]
    lengths = [(x @ x).sqrt() for x in a - b]
    expect(
        "Random vectors", word_distances(a, b), (float(sum(cosines)) / 7, float(sum(lengths)) / 7)
    )
    ### END HIDDEN TESTS

# %% [markdown]
# ## 6. The experiment: one encoder, trained twice
#
# Pretraining from random weights takes longer than a lesson, so we start from a small encoder that comes with the course (a *shipped* encoder). It was pretrained with MLM alone, in five languages. We continue its training on **Multi30k**, a parallel corpus of English and German captions of photographs.
#
# The experiment uses these files of the library:
#
# - [The XLM encoder](../../course_lib/models/xlm.py): see how `embed` adds three embeddings, and how `hidden_states` passes the attention mask to every layer.
# - [Batching](../../course_lib/data/batching.py): `Batches` groups sentences of similar length, and `pad_batch` pads them.
# - [The training loop](../../course_lib/training.py): `train` runs its `training_loop`. Find the backward pass and the optimiser's step.
# - [The masking objectives](../../course_lib/objectives/masking.py), which trained the shipped encoders: compare `Collator` with `make_batch` below.
#
# Your functions now run the experiment. If one has not passed its test, the course's own version is used instead of yours. To use yours anyway, put its name in `insist`.

# %% tags=["skip-execution"]
import math
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import NamedTuple

from course_kit.data.corpora import load_parallel
from course_kit.data.lexicons import load_dictionary
from course_kit.encoders import (
    LANGUAGES,
    continuing_recipe,
    fill_masks,
    known_words,
    load_encoder,
    retrieval_by_layer,
    word_vectors,
)
from course_kit.findings import load_finding
from course_kit.published import published
from course_kit.scale import held_out_size
from course_kit.training import History, train
from course_kit.widgets import (
    LiveCurve,
    LiveFigure,
    bar_chart,
    interval_chart,
    line_chart,
    masking_playground,
    show_table,
)
from course_lib.data.batching import Batches, pad_batch
from course_lib.devices import device_of, to_device
from course_lib.training import evaluate

student = lesson.your_code(globals(), insist=[])  # for example, insist=["tlm_input"]

# %% [markdown]
# We load the captions and the starting encoder, and turn the text into subword ids. An encoder that `load_encoder` returns holds the network, `model`, and its vocabulary, `subwords`.

# %% tags=["skip-execution"]
data = load_parallel("multi30k", "en", "de")
recipe = continuing_recipe()  # the number of steps, the learning rate and the batch size
start = load_encoder("xlm-mlm")
EN, DE = LANGUAGES["en"], LANGUAGES["de"]  # their rows in the table of language embeddings


def encode_pairs(pairs: list[tuple[str, str]]) -> list[tuple[list[int], list[int]]]:
    """Each sentence as subword ids, with its BOS and EOS."""
    return [(start.encode(english), start.encode(german)) for english, german in pairs]


train_pairs = encode_pairs(data.train)
valid_text = data.valid[: held_out_size() // 2]
valid_pairs = encode_pairs(valid_text)
live = f"Live, on {data.label}"  # the caption of the figures
data

# %% [markdown]
# We compare two **conditions**, or ways to train: MLM, and MLM+TLM. To make the comparison fair, both get the same sentences in the same batches, with about the same number of masked positions. Each row of a batch holds a sentence *and* its translation, which your `tlm_input` joins. Which language comes first is chosen at random.


# %% tags=["skip-execution"]
def join_pairs(pairs: list) -> tuple[Tensor, Tensor, Tensor]:
    """One padded row for each pair: its ids, positions and languages, each [batch, time]."""
    id_rows, position_rows, language_rows = [], [], []
    for english, german in pairs:
        if torch.rand(1) < 0.5:
            ids, positions, languages = student.tlm_input(english, german, EN, DE)
        else:
            ids, positions, languages = student.tlm_input(german, english, DE, EN)
        id_rows.append(ids)
        position_rows.append(positions)
        language_rows.append(languages)

    # Pad every row to the length of the longest.
    ids, _ = pad_batch(id_rows)
    positions, _ = pad_batch(position_rows)
    languages, _ = pad_batch(language_rows)
    return ids, positions, languages


# %% [markdown]
# In the MLM+TLM condition, three rows in four are TLM rows. Your `tlm_mask` lets their two sentences attend to each other. In all other rows, each sentence attends only to itself, as if it were alone.
#
# We choose the masked positions differently from the paper, because our run is short. First, our masking rate is 30%, so that each batch has more tokens to learn from. Second, a TLM row has all its masked positions in one sentence (`mask_second_only`): we mask nothing in the first sentence, and 60% of the second. With masks in both, a small model predicts them from their own sentence, and it takes far longer than a lesson to learn to use the translation.


# %% tags=["skip-execution"]
class MaskedBatch(NamedTuple):
    ids: Tensor  # [batch, time], corrupted
    positions: Tensor  # [batch, time]
    languages: Tensor  # [batch, time]
    attention_mask: Tensor  # [batch, queries, keys]
    chosen: Tensor  # [batch, time], True at the masked positions
    target: Tensor  # [masked positions], the original tokens there


def make_batch(
    pairs: list, tlm_share: float, rate: float = 0.3, mask_second_only: bool = True
) -> MaskedBatch:
    original, positions, languages = join_pairs(pairs)

    # The first rows of the batch are the TLM rows.
    is_tlm = torch.arange(len(original)) < tlm_share * len(original)
    attention_mask = student.tlm_mask(original, languages, is_tlm)

    # Corrupt the tokens with your function.
    vocab, generator = len(start.subwords), torch.default_generator
    ids, chosen = student.mask_tokens(original, vocab, rate, generator)

    if mask_second_only:
        # For the TLM rows, corrupt at twice the rate instead, and only the second sentence.
        # That is the sentence whose language differs from that of the row's first token.
        tlm_ids, tlm_chosen = student.mask_tokens(original, vocab, 2 * rate, generator)
        in_second = languages != languages[:, :1]
        ids[is_tlm] = torch.where(in_second, tlm_ids, original)[is_tlm]
        chosen[is_tlm] = (tlm_chosen & in_second)[is_tlm]

    return MaskedBatch(ids, positions, languages, attention_mask, chosen, original[chosen])


# %% [markdown]
# The forward pass starts with your `embed`. The loss is the cross-entropy at the masked positions, and is the same for MLM and TLM.


# %% tags=["skip-execution"]
def last_states(
    model: nn.Module, ids: Tensor, positions: Tensor, languages: Tensor, attention_mask: Tensor
) -> Tensor:
    """The states of the last layer: [batch, time, dim]."""
    x = student.embed(ids, positions, languages, model.tokens, model.positions, model.languages)
    layers = model.hidden_states(model.norm(x), attention_mask)
    return layers[-1]


def masked_logits(model: nn.Module, batch: MaskedBatch) -> Tensor:
    """The predictions at the masked positions: [masked positions, vocab]."""
    states = last_states(model, batch.ids, batch.positions, batch.languages, batch.attention_mask)
    return model.output(states[batch.chosen])


def masked_loss(model: nn.Module, batch: MaskedBatch) -> tuple[Tensor, int]:
    """What `train` needs: the mean loss, and the number of tokens that it is the mean of."""
    loss = F.cross_entropy(masked_logits(model, batch), batch.target)
    return loss, len(batch.target)


# %% [markdown]
# At regular intervals we measure the translation gain on the validation pairs, which are not used for training. Here we mask as the paper does: 15% of both sentences.


# %% tags=["skip-execution"]
@torch.no_grad()
def predict_masked(model: nn.Module, pairs: list, tlm_share: float) -> tuple[Tensor, Tensor]:
    """The logits and the original tokens at all masked positions of `pairs`."""
    torch.manual_seed(0)  # every call masks the same positions
    batches = []
    for first in range(0, len(pairs), 100):
        batch = make_batch(pairs[first : first + 100], tlm_share, 0.15, mask_second_only=False)
        batches.append(to_device(batch, device_of(model)))

    logits = [masked_logits(model, batch) for batch in batches]
    targets = [batch.target for batch in batches]
    return torch.cat(logits), torch.cat(targets)


def gain_of(model: nn.Module, pairs: list) -> float:
    # Predict the same tokens without the translation, and then with it.
    alone, targets = predict_masked(model, pairs, tlm_share=0)
    together, _ = predict_masked(model, pairs, tlm_share=1)
    return student.translation_gain(alone, together, targets)


# %% [markdown]
# We also measure **crosslingual sentence retrieval**, a task that neither objective trains. Each sentence is encoded *alone*, and the mean of its states is its sentence vector. For each English sentence, we find the German sentence with the highest cosine similarity. The **retrieval accuracy** is the share of sentences for which that is the right translation. We report it for the best layer.


# %% tags=["skip-execution"]
def measure(condition: str, step: int) -> None:
    """Record one condition's gain and retrieval accuracy, and redraw both charts."""
    encoder = encoders[condition]
    gains[condition][step] = gain_of(encoder.model, valid_pairs)
    accuracies[condition][step] = max(retrieval_by_layer(encoder, valid_text))

    caption = f"{live}, {len(valid_pairs)} validation pairs"
    gain_chart = line_chart(
        gains,
        title="How much the translation helps each encoder to predict masked tokens",
        caption=caption,
        x_title="training step",
        y_title="gain (nats)",
    )
    retrieval_chart = line_chart(
        accuracies,
        title="How often the nearest German sentence is the translation",
        caption=f"{caption}, best layer",
        x_title="training step",
        y_title="retrieval accuracy (%)",
    )
    gain_figure.show(gain_chart)
    retrieval_figure.show(retrieval_chart)


# %% [markdown]
# Now we train. A **callback** is a function that `train` calls as it goes; ours draws the loss and calls `measure`. (`partial` fixes some of a function's arguments in advance.)
#
# **Guess first:** before any TLM training, is the gain positive, zero or negative? The stop button (■) ends the whole cell. The results below are then marked as incomplete, until you run it again.


# %% tags=["skip-execution"]
def report(condition: str, curve: LiveCurve, history: History) -> None:
    curve(history)
    if history.step % recipe.settings.validate_every == 0 or history.stopped:
        measure(condition, history.step)


encoders, gains, accuracies = {}, {}, {}  # each has one entry for each condition
gain_figure, retrieval_figure = LiveFigure(), LiveFigure()

for condition, tlm_share in [("MLM", 0.0), ("MLM+TLM", 0.75)]:
    # Both conditions start from the same weights.
    encoder = load_encoder("xlm-mlm")
    encoders[condition] = encoder
    curve = LiveCurve(f"{condition}: the loss at the masked positions", live, small=True)

    # A row holds two sentences, so each may take half of the batch's tokens.
    collate = partial(make_batch, tlm_share=tlm_share)
    batches = Batches(train_pairs, recipe.max_tokens // 2, collate)

    # Measure once before training, and then through the callback.
    gains[condition], accuracies[condition] = {}, {}
    measure(condition, step=0)
    callback = partial(report, condition, curve)
    train(encoder.model, batches, masked_loss, recipe.settings, callback=callback)

# %% [markdown]
# The gain starts well below zero. An MLM encoder has never seen two sentences in one input, so the second sentence makes its predictions worse. More MLM training does not change that. TLM soon removes that harm. After that the gain rises slowly above zero, as the encoder learns to use the translation.
#
# The second chart is the more important one. There every sentence is encoded *alone*, just as in MLM, and yet the TLM encoder becomes clearly better. To predict a token from a translation, it had to give similar states to corresponding words. It still does so when the translation is absent.
#
# Have the token embeddings changed too? We take the entries of the **MUSE** dictionary whose two words both occur in our captions. (For a word of several subwords, we take the mean of their embeddings.) A cosine means little without a baseline, so we also pair each word with a wrong translation.

# %% tags=["skip-execution"]
# Keep the entries whose two words both occur in the training captions.
dictionary = load_dictionary("de")
sentences = []
for pair in data.train:
    sentences.extend(pair)
entries = known_words(dictionary.items, sentences)
german_words = [german for german, english in entries]
english_words = [english for german, english in entries]

distances = []
for condition, encoder in encoders.items():
    german = word_vectors(encoder, german_words)  # [entries, dim]
    english = word_vectors(encoder, english_words)
    # The baseline: shift the rows, so that each German word meets another entry's English word.
    shifted = english.roll(len(entries) // 2, dims=0)

    for partner, vectors in [("its translation", english), ("another word", shifted)]:
        cosine, distance = student.word_distances(german, vectors)
        row = {"encoder": condition, "a German word and": partner}
        row["cosine"] = f"{cosine:.3f}"
        row["L2 distance"] = f"{distance:.3f}"
        distances.append(row)
show_table(distances, f"{live}, with {len(entries):,} entries from {dictionary.label}")

# %% [markdown]
# The token embeddings have hardly changed. Translations are a little closer than other words, and such a short run makes very little difference to that. Notice why we needed the baseline. The cosine between translations looks high, but so does the cosine between unrelated words, because all these vectors point in a similar direction.
#
# ## 7. Playground: predict with and without the translation
#
# Click subwords to mask them. (`▁` marks the start of a word.) The bars show the predictions for the subword that you clicked last. The strip below them shows the attention weights of the masked positions. The playground starts with the shipped MLM+TLM encoder, which was trained for much longer than yours.
#
# Mask a noun, and find the layer in which it attends to its translation. Then mask that translation too: how much of the gain is left? Which words can be predicted without the translation? Finally, switch to your two encoders.

# %% tags=["skip-execution"]
# Offer the shipped encoder first, and then your two.
all_encoders = {"shipped MLM+TLM": load_encoder("xlm-tlm")}
all_encoders.update(encoders)

# Take twelve test pairs, short ones if there are any, and split them into subwords.
short_pairs = [pair for pair in data.test if 25 < len(pair[0]) < 36]
examples = (short_pairs or data.test)[:12]
example_pieces = [(start.pieces(english), start.pieces(german)) for english, german in examples]


def fill_example(name: str, number: int, masked: list[int]) -> tuple:
    """One encoder's predictions and attention for one example. Called on each click."""
    return fill_masks(all_encoders[name], examples[number], [EN, DE], masked)


masking_playground(
    fill_example,
    list(all_encoders),  # the names in the menu
    example_pieces,
    live,
)

# %% [markdown]
# One pair can mislead, so here is the gain over the test set. The *factor* is $e^\text{gain}$. It says by how much the translation multiplies the probability of the original token (as a geometric mean).

# %% tags=["skip-execution"]
test_pairs = encode_pairs(data.test[: held_out_size()])
rows = []
for name, encoder in all_encoders.items():
    gain = gain_of(encoder.model, test_pairs)
    factor = math.exp(gain)  # from a difference of logarithms to a ratio of probabilities
    rows.append({"encoder": name, "gain (nats)": f"{gain:.2f}", "factor": f"{factor:.2f}"})
show_table(rows, f"{live}, {len(test_pairs):,} test pairs")

# %% [markdown]
# ## 8. The same encoder as a causal language model
#
# Nothing in the network is specific to MLM. With the causal mask and your `causal_loss`, the same weights learn CLM. At first their predictions are very poor, because they were trained to predict the token *at* a position, and not the next one.


# %% tags=["skip-execution"]
def clm_loss(model: nn.Module, ids: Tensor) -> tuple[Tensor, Tensor]:
    """ids [batch, time] -> the mean loss, and the number of tokens that it is the mean of."""
    positions = torch.arange(ids.size(1), device=ids.device)
    languages = torch.full_like(ids, EN)

    # A query (row) may attend to the keys (columns) up to its own position.
    causal_mask = positions[None, :] <= positions[:, None]

    # `[None]` adds a batch dimension of size 1: all sentences share the positions and the mask.
    states = last_states(model, ids, positions[None], languages, causal_mask[None])
    loss = student.causal_loss(model.output(states), ids)
    return loss, (ids[:, 1:] != PAD).sum()


def pad_sentences(examples: list[tuple[list[int]]]) -> Tensor:
    """Examples of one sentence each -> ids [batch, time]."""
    ids, _ = pad_batch([example[0] for example in examples])
    return ids


# %% [markdown]
# We train on the English captions alone, and measure the perplexity before and after. `evaluate`, from the same file as [the training loop](../../course_lib/training.py), gives the mean loss over all batches.

# %% tags=["skip-execution"]
causal_model = load_encoder("xlm-mlm").model

# `Batches` takes each example as a tuple of sentences. Here the tuple has only one.
train_english = [(english,) for english, german in train_pairs]
valid_english = [(english,) for english, german in valid_pairs]
train_batches = Batches(train_english, recipe.max_tokens // 2, pad_sentences)
valid_batches = Batches(valid_english, recipe.max_tokens // 2, pad_sentences)

# Train for a sixth of the steps that the runs above had.
short_settings = replace(recipe.settings, steps=max(1, recipe.settings.steps // 6))
loss_before = evaluate(causal_model, valid_batches, clm_loss)
train(causal_model, train_batches, clm_loss, short_settings)
loss_after = evaluate(causal_model, valid_batches, clm_loss)

# The perplexity is the exponential of the loss.
perplexity = {
    "before CLM": math.exp(loss_before),
    "after a few seconds of it": math.exp(loss_after),
}
show_table([perplexity], f"{live}: perplexity on English validation captions")

# %% [markdown]
# ## 9. The paper's results beside ours
#
# One run proves little, because its result depends on the starting encoder and on the **seed**, the number that fixes its random choices. The recorded experiment uses three seeds. It trains a smaller encoder from random weights for each objective, on the same sentences in the same batches.

# %% slides=true tags=["skip-execution"]
finding = load_finding("tlm")  # `arms` holds the result of each condition, for each seed
bar_chart(
    {"retrieval": finding.arms},
    title="With TLM, retrieval accuracy is over four times as high",
    caption=finding.caption,
    y_title="retrieval accuracy among 1,000 (%)",
).show()
interval_chart(finding, title="What TLM adds, on two tests", unit="accuracy (%)")

# %% [markdown]
# Adding TLM improves both CLM and MLM. The last bar is MLM+TLM without the restart of the positions, and it loses about a third of TLM's gain in retrieval. A likely reason is that similar positions help a small model to find the corresponding word.
#
# The second chart gives each gain a 95% **confidence interval**: the range of gains that fit our seeds and test sentences. It also has a second test, *German classification*. There, a simple classifier learns to predict from an English caption's vector who the caption is about. It is then tested on German captions ([lesson 05](../05_infoxlm/05_infoxlm.ipynb) has the details). All four intervals are far above zero, so the claim that TLM aligns the languages **holds**.
#
# **The paper's main test is XNLI**, crosslingual natural language inference: given two sentences, say whether the second follows from the first, contradicts it, or neither. In the *zero-shot* setting, a model is *fine-tuned*, or trained further, on English examples, and tested in fifteen languages. The other two settings use machine translation:
# *translate-train* translates the training examples into each language, and *translate-test* translates the test examples into English. [Lesson 06](../06_within_across/06_within_across.ipynb) measures all three for German.

# %% slides=true tags=["skip-execution"]
results, source = published("xlm_xnli")

# Show nine of the fifteen languages.
columns = ["setting", "model", "en", "fr", "de", "tr", "ar", "vi", "zh", "sw", "ur", "mean"]
rows = []
for result in results:
    rows.append({column: result[column] for column in columns})
show_table(rows, f"{source}; the mean is of all 15 languages")

# %% [markdown]
# Compare the last two rows. TLM adds 3.6 points on average. English gains least, and languages far from it, such as Vietnamese and Turkish, gain most. On average, zero-shot XLM beats zero-shot mBERT and LASER ([lesson 02](../02_laser/02_laser.ipynb)), and even XLM with translate-test. Only XLM with translate-train is better, and that needs a translation system for every language.
#
# **Words.** The paper compares XLM's token embeddings with two kinds of word vectors from fastText, a method that gives each word one fixed vector. *MUSE* trains the vectors of each language separately, and then rotates one set to match the other. (Our dictionary comes from the same project.) *Concat* trains them on the text of both languages together. The last column is the correlation of cosines with human judgements of how alike two words are (SemEval-2017).

# %% slides=true tags=["skip-execution"]
# The paper's table.
results, source = published("xlm_words")
show_table(results, source)

# Ours: for each objective, the mean of each measure over the seeds.
rows = []
for objective in finding.arms:
    row = {"objective": objective}
    for column in ["cosine", "cosine of any two words", "L2 distance", "correlation"]:
        by_seed = finding.details[column][objective]
        row[column] = f"{fmean(by_seed):.2f}"
    rows.append(row)
show_table(rows, finding.caption.replace(" and range", ""))

# %% [markdown]
# In the paper, XLM's embeddings are the best of the three on every measure. When we add TLM to our encoders, translations get a higher cosine and a smaller distance. The cosine of any two words rises too, but by less. The correlation with human judgements stays low. (It is also uncertain, because only 124 of the judged word pairs occur in our captions.) So a few minutes of training on captions align the token embeddings only a little. (Do not compare our distances with the paper's. Question 3 asks why.)
#
# **A low-resource language.** Sharing a model can help even without translations. The paper trains a causal language model on Nepali, which has little text, and adds text in English or in Hindi. Hindi is closely related to Nepali, and has the same script (writing system).

# %% slides=true tags=["skip-execution"]
results, source = published("xlm_nepali")
show_table(results, source)

# %% [markdown]
# Both languages lower the perplexity. Hindi lowers it more than twice as much as English does, and the two together lower it most. Hindi shares many subwords with Nepali, so their embeddings get far more training. [Lesson 10](../10_parent_child/10_parent_child.ipynb) asks whether a related language also helps more in translation.
#
# Our small version of this experiment has 600 sentences of Nepali, from Wikipedia. The English and the Hindi that we add are translations of each other, so only the language differs. Beside either, the Nepali is repeated until it is a third of the text. All three conditions have the same vocabulary. Each is trained until its loss on Nepali validation text stops improving.

# %% slides=true tags=["skip-execution"]
related = load_finding("related_lm")
names = {"alone": "Nepali alone", "+ unrelated": "with English", "+ related": "with Hindi"}

# Each condition has one perplexity for each seed.
bars = {names[condition]: by_seed for condition, by_seed in related.arms.items()}
bar_chart(
    {"perplexity": bars},
    title="Hindi helps a model of Nepali, and English does not",
    caption=related.caption,
    y_title="Nepali perplexity (lower is better)",
).show()
interval_chart(related, title="How much lower the perplexity is with Hindi (+ related)")

# %% [markdown]
# Both intervals are far above zero, so the claim **holds**. Hindi lowers the perplexity by almost a third. Unlike in the paper, English does not help: it even raises the perplexity slightly. It shares almost no subwords with Nepali. It could still teach the model about names and topics, but that may need a larger model and more text than ours. (Perplexity depends on the vocabulary, so do not compare these bars with the paper's table.)
#
# TLM relates languages token by token, and no term of its loss compares whole sentences. [Lesson 05](../05_infoxlm/05_infoxlm.ipynb) adds such a term.
#
# ## 10. Check your understanding
#
# Return the letter of your choice, as in `return "a"`.
#
# **Question 1.** By mistake, your TLM data pairs each English sentence with a *random* German one. What do you expect of the trained model?
#
# - (a) It is as crosslingual as before, since it still sees both languages in one input.
# - (b) It learns to ignore the other sentence, and behaves much like an MLM model.
# - (c) It learns a wrong translation for each word, and predicts it with high confidence.
# - (d) Its loss cannot fall, since the other sentence never contains the answer.


# %% nbgrader={"grade": false, "grade_id": "random_partners", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def random_partners() -> str:
    ### BEGIN SOLUTION
    # a: Both languages are in the input, but does attending to the German sentence lower the loss?
    # b: An unrelated sentence says nothing about the masked token, so attending to it does not lower the loss. TLM works only because the sentences correspond.
    # c: To learn a wrong translation, the model would have to see the same wrong pair of words many times. These pairs are random.
    # d: The model can still predict a masked token from its own sentence, as in MLM.
    return "b"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_random_partners", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(random_partners)

# %% [markdown]
# **Question 2.** You restart the positions but leave out the language embeddings. What can the model no longer read directly from its input?
#
# - (a) How far a token is from the start of its own sentence.
# - (b) Which tokens of the two sentences were replaced by `MASK`.
# - (c) Which of the two sentences a `MASK` token belongs to.
# - (d) How many tokens the longer of the two sentences has.


# %% nbgrader={"grade": false, "grade_id": "without_languages", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def without_languages() -> str:
    ### BEGIN SOLUTION
    # a: The position embedding says exactly that, because the positions restart.
    # b: `MASK` has its own id, so the token embedding shows it.
    # c: A `MASK` at position 3 has the same input vector in both sentences, so the model cannot tell which language to predict there. Without the restart, the position would show the sentence.
    # d: The largest position still shows that.
    return "c"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_without_languages", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(without_languages)

# %% [markdown]
# **Question 3.** Encoder A has a mean L2 distance of 2.6 between translations, and encoder B has 0.9. What follows?
#
# - (a) B is better aligned, since its translations are closer together.
# - (b) A is better aligned, since its embeddings have not collapsed to one point.
# - (c) B has the higher cosine similarity, since its distance is smaller.
# - (d) Nothing yet, since all of B's embeddings may simply be shorter.


# %% nbgrader={"grade": false, "grade_id": "smaller_distance", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def smaller_distance() -> str:
    ### BEGIN SOLUTION
    # a: Divide all of A's embeddings by ten. The distance falls, but has the alignment improved?
    # b: A distance of 0.9 does not show a collapse, and a larger distance is not better in itself.
    # c: The distance depends on the lengths of the vectors, and the cosine does not.
    # d: Shrinking a table shrinks every distance. Compare with the distance between unrelated words in the same table.
    return "d"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_smaller_distance", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(smaller_distance)

# %% [markdown]
# ### Reflection
#
# In the playground, find one masked position where the translation helps a great deal, and one where it hardly helps. In 100 to 200 words, explain the difference, and propose a better way to choose TLM's masked positions.
#
# | Points | For |
# |---|---|
# | 1 | the two masked tokens, with their probabilities without and with the translation |
# | 2 | why they differ, and what each can teach the model about the other language |
# | 1 | a way to choose masked positions, and a fair test of it |

# %% [markdown] nbgrader={"grade": true, "grade_id": "reflection", "locked": false, "schema_version": 3, "solution": true, "task": false, "points": 4}
# I used the shipped encoder on *A guy works on a building. / Ein Typ arbeitet an einem Gebäude.* With *building* masked, the right word got 0.2% alone and 50.5% with the translation. With the last *a* masked, it got 90% and 99%.
#
# After *works on a*, hundreds of nouns would fit, and only *Gebäude* says which. The loss at that position can fall only if the model links the two words, so it learns a word translation. The article follows from English grammar. Its loss is low already, so it gives almost no gradient, and no reason to attend to the German.
#
# I would mask tokens in proportion to the loss that an MLM encoder has on them, or more cheaply by how rare they are. To test that, I would train two encoders from the same start, on the same pairs, with the same masking rate, and with three seeds each. I would compare retrieval on held-out pairs, and not the training losses, since one encoder has harder tokens to predict.

# %% [markdown]
# **Your score.** This cell adds up the tests that have passed, and lists what is left.

# %% tags=["skip-execution"]
lesson.score()

# %% [markdown] slides=["Summary ..."]
# ## Summary
#
# - Self-attention gives each token a weighted mean of the values of the tokens that it may attend to.
# - CLM, MLM and TLM train the same encoder with a cross-entropy loss. They differ in the input, the attention mask and the targets.
# - TLM is MLM on a sentence joined to its translation. It rewards the model for relating the two languages, and improves retrieval even when each sentence is encoded alone.
# - A similarity between translations means little without a baseline of unrelated words.
#
# | Term | What it means |
# |---|---|
# | self-attention | Each position compares its *query* with all *keys*, and takes a weighted mean of the *values*. |
# | attention mask | The table that says which positions may attend to which. A *causal* mask forbids later positions. |
# | hidden state | The vector that a layer gives a token in its context. |
# | pretraining objective | What a model must predict from plain text, before it is trained for a task. |
# | CLM, MLM, TLM | Causal, masked and translation language modelling. |
# | masked position | A position whose token is chosen for corruption, and must be predicted. |
# | cross-entropy | Minus the log-probability of the target, averaged over the predictions. |
# | perplexity | The exponential of the cross-entropy. |
# | position embedding | A learned positional encoding: a vector that tells the model where a token is. |
# | language embedding | A learned vector that tells the model which language a token is in. |
# | zero-shot transfer | Fine-tuning on a task in one language, and testing in another. |
#
# ## Further reading
#
# - Conneau and Lample (2019), [Cross-lingual Language Model Pretraining](https://arxiv.org/abs/1901.07291). §3 has the three objectives.
# - Vaswani et al. (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762), for self-attention and the Transformer.
# - Devlin et al. (2019), [BERT](https://arxiv.org/abs/1810.04805), for 80/10/10, and Wettig et al. (2023), [Should You Mask 15% in Masked Language Modeling?](https://arxiv.org/abs/2202.08005)
# - Conneau et al. (2020), [Unsupervised Cross-lingual Representation Learning at Scale](https://arxiv.org/abs/1911.02116): XLM-R, which drops TLM and adds far more text.
# - The data: [Multi30k](https://arxiv.org/abs/1605.00459), [MUSE](https://arxiv.org/abs/1710.04087), [SemEval-2017 Task 2](https://aclanthology.org/S17-2002/), and [FLoRes](https://arxiv.org/abs/1902.01382) for Nepali.
#
# **Next:** [lesson 05](../05_infoxlm/05_infoxlm.ipynb) adds a loss on whole sentences. The [glossary](../../docs/glossary.md) has every term and symbol.
