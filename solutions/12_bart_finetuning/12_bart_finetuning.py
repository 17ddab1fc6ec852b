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

# %% [markdown] slides=["A pretrained BART ...", "How do you"]
# # 12 · One BART, four tasks
#
# A pretrained BART can do just one thing: take corrupted English and restore the original. That is rarely useful in itself. But other tasks can be seen in the same way. An article is a summary with far too many words in it. *Un chien court* is *a dog runs*, very heavily corrupted.
#
# **How do you turn one denoising model into a classifier, a question-answering system, a summariser, and a translator from a language that it has never seen?** You will do all four with the small BART that comes with the course.
#
# By the end you can put task heads on a decoder, compute ROUGE and explain what it rewards, and connect a new encoder to a frozen model. Allow about two hours, five minutes of them for training.
#
# **Before you start.** You should know the Transformer encoder-decoder ([lesson 08](../08_transformer/08_transformer.ipynb)), the cross-entropy loss and BLEU ([lesson 07](../07_seq2seq/07_seq2seq.ipynb)), and precision, recall and F1 ([lesson 03](../03_alignment_and_mining/03_alignment_and_mining.ipynb)). [Lesson 11](../11_bart_noising/11_bart_noising.ipynb) shows how BART is pretrained. Here you need only know that it is a **denoising autoencoder**: an encoder-decoder that has learned to restore corrupted English. The [glossary](../../docs/glossary.md) explains every term and symbol.
#
# **How to work.** In each exercise, replace `raise NotImplementedError()` with your code, run the cell, then run the folded test cell below it. A failing test shows what it expected, and names your mistake if it recognises it. Use Python and PyTorch, but not the functions of the course's packages (`course_lib`, `course_kit`). Grading also tries other inputs, under the same rules.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import re
from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor, nn

from course_kit.checks import expect, expect_shape, require
from course_kit.lesson import Lesson

lesson = Lesson("12_bart_finetuning", version=2)
PAD, BOS, EOS = range(3)

# %% [markdown] slides=["When the task's", "Lewis et al.", "The decoder's self-attention", "So BART classifies ..."]
# ## 1. Classification and span prediction
#
# To **fine-tune** a pretrained model is to continue its training on the data of a task, which is called a **downstream task**. When the task's output is not a text, we add a **task head**: one new linear layer, which turns the model's **hidden states** (its output vectors, one for each token) into scores. A task head has nothing to do with the heads of multi-head attention.
#
# But which hidden states? BERT has only an encoder, while BART has an encoder and a decoder. Lewis et al. (2020) give the same uncorrupted text to *both*, and use the decoder's hidden states. In this way, the task uses all the pretrained layers.
#
# ![The encoder and the decoder both read "it is blue"; the decoder's last state gives a label, and all of its states give span scores](figures/heads.svg)
#
# BERT classifies from its *first* token, `[CLS]`. That would be a poor choice here. The decoder's self-attention is causal: a position attends only to itself and to earlier positions. The first position could therefore learn about the text only through the encoder. So BART classifies from the *last* token, the `</s>` (`EOS`) at the end of the input, which attends to all the others. With its hidden state $h_\text{last}$, and the head's weights $W$ and bias $b$:
#
# $$p(\text{label} \mid x) = \operatorname{softmax}(W h_\text{last} + b)$$
#
# The scores $W h_\text{last} + b$ are the **logits**. The model is trained with the cross-entropy of the correct label.
#
# An input with two texts, such as a paragraph and a question, has the form `<s> first </s> second </s>`, so it contains `EOS` twice. In a batch, shorter inputs are filled up with padding. Our padding comes after the text, but code that generates with a decoder often puts it before the text.

# %% [markdown]
# ### Exercise 1: classify from the last decoder state
#
# Apply `head` to each row's hidden state at the row's **last** `EOS`. Every row has at least one `EOS`. The padding may be on either side, so you cannot find the position by counting the tokens that are not padding. Return the logits, without a softmax. Gradients must be able to flow to `states` and to `head`.
#
# <details><summary>Hint 1</summary>
#
# Multiply `ids == EOS` by the positions 0, 1, 2, … Where is each row's largest product? Create new tensors with `device=ids.device`, so that your code also runs on a GPU.
# </details>
# <details><summary>Hint 2</summary>
#
# Indexing with two integer tensors picks one entry for each pair of indices: `x[[0, 1], [4, 2]]` holds `x[0, 4]` and `x[1, 2]`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "classify", "locked": false, "schema_version": 3, "solution": true, "task": false}
def classify(states: Tensor, ids: Tensor, head: nn.Linear) -> Tensor:
    """The decoder's states [batch, time, dim] and ids [batch, time] -> logits [batch, classes].

    Example: for the ids [BOS, 7, EOS, 8, EOS, PAD], the state at position 4 is classified.
    For [PAD, BOS, 7, EOS], it is the state at position 3.
    """
    ### BEGIN SOLUTION
    positions = torch.arange(ids.size(1), device=ids.device)
    last = ((ids == EOS) * positions).argmax(dim=1)
    rows = torch.arange(len(ids), device=ids.device)
    return head(states[rows, last])
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_classify", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test classify.
with lesson.test(classify, on_error="find one position for each row, and index the rows too."):
    ids = torch.tensor([[1, 7, 2, 8, 2, 0], [1, 7, 7, 2, 8, 2]])
    states, head = torch.arange(12.0).view(2, 6, 1) ** 2, nn.Linear(1, 3)
    head.weight.data, head.bias.data = torch.tensor([[1.0], [-1.0], [0.5]]), torch.zeros(3)
    got = classify(states, ids, head)
    expect_shape(
        "the logits",
        got,
        (2, 3),
        {
            "every position is classified; only one in each row should be.": (2, 6, 3),
            "each row gets every row's position; index the rows too.": (2, 2, 3),
        },
    )
    expect(
        "The logits",
        got,
        head(states[[0, 1], [4, 5]]),
        {
            "this is the last position, even if it is padding; use the last EOS.": head(
                states[:, -1]
            ),
            "this is the first position; it should be the last EOS.": head(states[:, 0]),
            "this is the first EOS; it should be the last.": head(states[[0, 1], [2, 3]]),
            "these are probabilities; return logits, without a softmax.": head(
                states[[0, 1], [4, 5]]
            ).softmax(dim=1),
        },
    )
    expect(
        "With padding on the left",
        classify(states, torch.tensor([[0, 0, 1, 7, 7, 2], [0, 1, 7, 2, 8, 2]]), head),
        head(states[:, 5]),
        {"this counts the real tokens; it should find the last EOS.": head(states[[0, 1], [3, 4]])},
    )
    ### BEGIN HIDDEN TESTS
    states, head = torch.randn(3, 4, 5, requires_grad=True), nn.Linear(5, 2)
    got = classify(states, torch.tensor([[1, 2, 0, 0], [0, 1, 9, 2], [0, 1, 2, 0]]), head)
    expect("Single texts", got, head(states[[0, 1, 2], [1, 3, 2]]))
    require(got.requires_grad, "The logits have no gradient; they should have one.")
    generator = torch.Generator().manual_seed(0)
    rows = [
        [1, 2, 7, 2, 8, 2, 0],
        [2, 0, 0, 0, 0, 0, 0],
        [0, 0, 1, 9, 2, 0, 0],
        [1, 2, 2, 0, 0, 0, 0],
    ]
    states = torch.randn(4, 7, 5, generator=generator).requires_grad_()
    for count in (4, 1):
        got = classify(states[:count], torch.tensor(rows[:count]), head)
        wanted = head(states[range(count), [5, 0, 4, 2][:count]])
        expect(f"The ids {rows[:count]}", got, wanted)
        expect(
            "The gradients of the states, the head's weight and its bias",
            torch.autograd.grad(got.sum(), [states, *head.parameters()], allow_unused=True),
            torch.autograd.grad(wanted.sum(), [states, *head.parameters()]),
        )
    ### END HIDDEN TESTS

# %% [markdown] slides=["The answer is ...", "Only the paragraph's ..."]
# In **extractive question answering**, as in the SQuAD data set, the input is a paragraph and a question. The answer is a **span** of the paragraph: a sequence of consecutive tokens. For **span prediction**, the head gives every token two scores: one for being the answer's first token, and one for being its last. The softmax is taken over the *positions*, once for the start and once for the end. With the hidden state $h_i$ at position $i$, and the head's weight vector $w_\text{start}$:
#
# $$p(\text{start} = i) = \frac{\exp(w_\text{start} \cdot h_i)}{\sum_{j \text{ eligible}} \exp(w_\text{start} \cdot h_j)}$$
#
# Only the paragraph's tokens are **eligible**, which means that they can be part of the answer. The question's tokens and the padding get probability 0. If three tokens have the start scores 2, 2 and 9, and the third is in the question, the probabilities are 0.5, 0.5 and 0.
#
# The paragraph comes before the question, so causal self-attention does not show it the question. Its hidden states still depend on the question, because the decoder also attends to the encoder, which has read the whole input.

# %% [markdown]
# ### Exercise 2: a span head
#
# `head` maps a hidden state to two scores, for the start and the end. [Lesson 06](../06_within_across/06_within_across.ipynb) picked the best span from such scores. To train the head, we need log-probabilities.
#
# Return the log-probabilities over the eligible positions, which are `True` in `span_mask`. Each row has at least one. Their log-probabilities must stay finite when the scores are very large, and gradients must be able to flow through them. All other positions get exactly $-\infty$.
#
# <details><summary>Hint 1</summary>
#
# A position with the score `-torch.inf` gets probability 0 in a softmax. `span_mask[..., None]` adds an axis, so that the mask applies to both scores.
# </details>
# <details><summary>Hint 2</summary>
#
# `log_softmax` takes a `dim`. Which axis holds the positions?
# </details>


# %% nbgrader={"grade": false, "grade_id": "span_log_probs", "locked": false, "schema_version": 3, "solution": true, "task": false}
def span_log_probs(states: Tensor, span_mask: Tensor, head: nn.Linear) -> Tensor:
    """states [batch, time, dim], span_mask [batch, time] (bool) -> [batch, time, 2].

    Example: start scores [2, 2, 9] with span_mask [True, True, False] give
    [log 0.5, log 0.5, -inf] in column 0.
    """
    ### BEGIN SOLUTION
    scores = head(states).masked_fill(~span_mask[..., None], -torch.inf)
    return scores.log_softmax(dim=1)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_span_log_probs", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test span_log_probs.
with lesson.test(span_log_probs, on_error="`span_mask` has one axis fewer than the scores."):
    states = torch.tensor([[[2.0, 0.0], [2.0, 1.0], [9.0, 3.0]]])
    span_mask = torch.tensor([[True, True, False]])
    head = nn.Linear(2, 2)
    head.weight.data, head.bias.data = torch.eye(2), torch.zeros(2)
    got = span_log_probs(states, span_mask, head)
    expect_shape("the result", got, (1, 3, 2))

    excluded = ~span_mask[..., None]
    masked_late = states.softmax(dim=1).masked_fill(excluded, 0)
    wrong_axis = states.softmax(dim=2).masked_fill(excluded, 0)
    masked_with_zero = states.masked_fill(excluded, 0).softmax(dim=1)
    expect(
        "The probabilities (the exp of your result)",
        got.exp().nan_to_num(),
        torch.tensor([[[0.5, 0.26894], [0.5, 0.73106], [0.0, 0.0]]]),
        {
            "the mask has no effect; only eligible positions should count.": states.softmax(dim=1),
            "the mask comes after the softmax; it should come before.": masked_late,
            "this softmax is over start and end; take it over the positions.": wrong_axis,
            "masked scores are set to 0; they should be set to -inf.": masked_with_zero,
            "these are probabilities; return their logarithms.": states.masked_fill(
                excluded, -torch.inf
            )
            .softmax(dim=1)
            .exp(),
        },
    )
    expect("The position that is not eligible", got[0, 2], torch.full((2,), -torch.inf))
    ### BEGIN HIDDEN TESTS
    states = torch.randn(2, 4, 3)
    span_mask = torch.tensor([[False, True, True, True], [True, False, False, True]])
    head = nn.Linear(3, 2)
    weights = head(states).exp() * span_mask[..., None]
    expect(
        "A batch, with a real head",
        span_log_probs(states, span_mask, head).exp(),
        weights / weights.sum(dim=1, keepdim=True),
    )
    generator = torch.Generator().manual_seed(0)
    head.weight.data = torch.randn(2, 3, generator=generator)
    span_mask = torch.tensor([[0, 1, 1, 0, 1], [0, 0, 1, 0, 0], [1, 1, 1, 1, 1]]).bool()
    for scale in (1, 100):
        states = (scale * torch.randn(3, 5, 3, generator=generator)).requires_grad_()
        got = span_log_probs(states, span_mask, head)[span_mask]
        by_row = [head(row[mask]) for row, mask in zip(states, span_mask, strict=True)]
        wanted = torch.cat([x - x.logsumexp(dim=0) for x in by_row])
        expect(f"The eligible positions, with states of about ±{scale}", got, wanted)
        require(got.requires_grad, "The result has no gradient; it should have one.")
        if scale == 1:
            expect(
                "The gradients of the states and the head's weight",
                torch.autograd.grad(got[0].sum(), [states, head.weight], allow_unused=True),
                torch.autograd.grad(wanted[0].sum(), [states, head.weight]),
            )
    ### END HIDDEN TESTS

# %% [markdown] slides=["Summarisation needs no", "The encoder reads", "We begin with ..."]
# ## 2. Summarisation
#
# **Summarisation** needs no task head. The encoder reads the text and the decoder generates the summary, with the same cross-entropy loss as in pretraining. The hard part is the evaluation.
#
# We begin with a baseline that has no weights at all. Journalists put the main facts first, so **Lead-3** simply copies the first three sentences. This is an **extractive** summary, which consists of pieces of the text. An **abstractive** summary is written in new words.

# %% [markdown]
# ### Exercise 3: Lead-3
#
# Return the first `count` sentences of `text` unchanged, or the whole text if it has fewer. `count` is at least 1. For this exercise, a sentence ends at `.`, `!` or `?` when exactly one space and then a capital letter from `A` to `Z` follow. That space belongs to neither sentence, so the result does not end with it.
#
# <details><summary>Hint 1</summary>
#
# `re.split` cuts a text at a pattern, and removes what the pattern matches. Match only the space, so that the punctuation mark and the capital letter are kept.
# </details>
# <details><summary>Hint 2</summary>
#
# Only the space between two sentences should disappear in the split. Look up *lookahead* and *lookbehind* in the documentation of `re`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "lead", "locked": false, "schema_version": 3, "solution": true, "task": false}
def lead(text: str, count: int) -> str:
    """The first `count` sentences, as one text.

    >>> lead("It costs 3.5 euros, i.e. little. Why? Nobody knows.", 2)
    'It costs 3.5 euros, i.e. little. Why?'
    """
    ### BEGIN SOLUTION
    sentences = re.split(r"(?<=[.!?]) (?=[A-Z])", text)
    return " ".join(sentences[:count])
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_lead", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test lead.
with lesson.test(lead, on_error="`text` is one string."):
    text = "It costs 3.5 euros, i.e. little. Why? Nobody knows."
    expect(
        "lead(text, 1)",
        lead(text, 1),
        "It costs 3.5 euros, i.e. little.",
        {
            (
                "this cuts before a small letter; cut only if a capital follows."
            ): "It costs 3.5 euros, i.e.",
            "the full stop is lost; it should be kept.": "It costs 3.5 euros, i.e. little",
            "this is a list; it should be one string.": ["It costs 3.5 euros, i.e. little."],
        },
    )
    expect(
        "lead(text, 2)",
        lead(text, 2),
        "It costs 3.5 euros, i.e. little. Why?",
        {
            "this goes on after the question mark; it should stop there.": text,
            (
                "the space between the sentences is lost; it should be kept."
            ): "It costs 3.5 euros, i.e. little.Why?",
        },
    )
    expect("lead('Go! Now.', 1)", lead("Go! Now.", 1), "Go!", hint="`!` ends a sentence too.")
    ### BEGIN HIDDEN TESTS
    expect(
        "Other texts",
        [lead("Go! Now! Please. Do.", 3), lead("One. Two", 3), lead("", 3)],
        ["Go! Now! Please.", "One. Two", ""],
    )
    import random

    rng = random.Random(0)
    # Only the end of each of these is the end of a sentence.
    samples = [
        "A.B. 3 is odd.",
        "Zoe?  No!",
        "It.\nGoes on...",
        "So: Yes; No, Or?!",
        "Oh. Élan.",
        "I.",
    ]
    for _ in range(30):
        sentences, count = rng.choices(samples, k=rng.randint(1, 5)), rng.randint(1, 5)
        text = " ".join(sentences)
        expect(f"lead({text!r}, {count})", lead(text, count), " ".join(sentences[:count]))
    ### END HIDDEN TESTS

# %% [markdown] slides=["The usual metric", "ROUGE-N counts the", "Take the summary", "Matches Precision $P$"]
# The usual metric is **ROUGE** (Lin 2004), which compares a summary with a **reference** summary that a person wrote. ROUGE-N counts the **$n$-grams**, the sequences of $n$ consecutive words, that the two share. As in BLEU, the counts are **clipped**: if an $n$-gram occurs twice in one text and once in the other, that is one match. BLEU is based on the precision $P$. ROUGE also uses the recall $R$:
#
# $$P = \frac{\text{matches}}{n\text{-grams in the summary}}, \qquad R = \frac{\text{matches}}{n\text{-grams in the reference}}, \qquad F_1 = \frac{2PR}{P + R}$$
#
# Take the summary *the dog bit the dog* and the reference *the dog ran*.
#
# | | Matches | Precision $P$ | Recall $R$ | $F_1$ |
# |---|---|---|---|---|
# | ROUGE-1 | *the*, *dog*: once each | 2/5 | 2/3 | 0.5 |
# | ROUGE-2 | *the dog*: once | 1/4 | 1/2 | 0.333 |
#
# Recall alone would reward a copy of the whole text. Precision alone would reward a summary of one very common word. So we report $F_1$, their harmonic mean. The formula is that of Google's `rouge-score` package.

# %% [markdown]
# ### Exercise 4: ROUGE-N
#
# Return the $F_1$ of ROUGE-N, from 0 to 1. For `n = 1` this is the token F1 of lesson 06. For a larger `n`, the order of the words matters too. The texts are already lists of lower-case words. Either may be empty, or shorter than `n`. If nothing matches, the score is 0.
#
# <details><summary>Hint 1</summary>
#
# A `Counter` can count the n-grams if each one is a tuple of words. How many n-grams does a text of five words have for `n = 2`?
# </details>
# <details><summary>Hint 2</summary>
#
# If the summary has an n-gram three times and the reference has it twice, how many matches is that? Think also about which denominators can be zero.
# </details>


# %% nbgrader={"grade": false, "grade_id": "rouge_n", "locked": false, "schema_version": 3, "solution": true, "task": false}
def rouge_n(summary: list[str], reference: list[str], n: int) -> float:
    """The F1 of the shared n-grams, from 0 to 1.

    >>> rouge_n("the dog bit the dog".split(), "the dog ran".split(), 1)
    0.5
    """

    ### BEGIN SOLUTION
    def count_ngrams(words: list[str]) -> Counter:
        return Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))

    summary_ngrams = count_ngrams(summary)
    reference_ngrams = count_ngrams(reference)
    matches = (summary_ngrams & reference_ngrams).total()
    if matches == 0:
        return 0.0
    precision = matches / summary_ngrams.total()
    recall = matches / reference_ngrams.total()
    return 2 * precision * recall / (precision + recall)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_rouge_n", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test rouge_n.
with lesson.test(
    rouge_n,
    forbid=["rouge_score"],
    on_error="a text may have no n-grams, and there may be no match; the score is then 0.",
):
    expect(
        "ROUGE-1 of 'a a a b c d' against 'a a b b x'",
        rouge_n(list("aaabcd"), list("aabbx"), 1),
        6 / 11,
        {
            "this is the recall; it should be the F1.": 0.6,
            "this is the precision; it should be the F1.": 0.5,
            "the matches are not clipped; take the smaller of the two counts.": 8 / 11,
            "this compares sets of words; repeated words should count.": 4 / 7,
            "each shared word matches once; it should match as often as both have it.": 4 / 11,
            "this is the arithmetic mean of P and R; F1 is their harmonic mean.": 0.55,
            "this is a percentage; it should be between 0 and 1.": 600 / 11,
        },
    )
    summary, reference = ["the", "dog", "bit", "the", "dog"], ["the", "dog", "ran"]
    expect("ROUGE-1 of the example", rouge_n(summary, reference, 1), 0.5)
    expect(
        "ROUGE-2 of the example",
        rouge_n(summary, reference, 2),
        1 / 3,
        {"this divides by the numbers of words; it should use the bigrams.": 0.25},
    )
    expect("No shared word", rouge_n(["a"], ["b"], 1), 0.0)
    ### BEGIN HIDDEN TESTS
    expect("Repeats on both sides", rouge_n(list("aaab"), list("aabb"), 1), 0.75)
    expect(
        "Trigrams, and texts that are too short",
        [rouge_n(list("abcd"), list("xabc"), 3), rouge_n(["a"], ["a"], 2), rouge_n([], ["a"], 1)],
        [0.5, 0.0, 0.0],
    )
    expect("The same letters in other words", rouge_n(["ab", "c"], ["a", "bc"], 2), 0.0)
    import random

    rng = random.Random(0)
    for _ in range(40):
        summary, reference = (rng.choices("ab", k=rng.randrange(9)) for _ in range(2))
        n = rng.randint(1, 4)
        left, right = ([x[i - n : i] for i in range(n, len(x) + 1)] for x in (summary, reference))
        total = len(left) + len(right)
        for ngram in left:  # each one uses up an equal n-gram of the reference
            if ngram in right:
                right.remove(ngram)
        matches = total - len(left) - len(right)
        expect(
            f"rouge_n({summary}, {reference}, {n})",
            rouge_n(summary, reference, n),
            2 * matches / max(total, 1),
        )
    ### END HIDDEN TESTS

# %% [markdown] slides=["ROUGE-L rewards words", "It replaces the", "Let $L_{i,j}$ be ...", "Here is $L_{i,j}$ ...", "the dog ran", "The last cell ..."]
# **ROUGE-L** rewards words that are in the right order, even if they are not next to each other. It replaces the number of matches by the length of the **longest common subsequence** (LCS). This is the longest sequence of words that occurs in both texts in the same order, where other words may come in between. The precision is this length divided by the summary's length, and the recall is this length divided by the reference's.
#
# We compute it by dynamic programming, as [lesson 03](../03_alignment_and_mining/03_alignment_and_mining.ipynb) did for sentence alignment. Let $L_{i,j}$ be the length of the LCS of the summary's first $i$ words and the reference's first $j$ words. It is 0 when $i$ or $j$ is 0. Otherwise, we compare the summary's word $i$ with the reference's word $j$:
#
# $$L_{i,j} = \begin{cases} L_{i-1,\,j-1} + 1 & \text{if word } i \text{ equals word } j \\ \max(L_{i-1,\,j},\ L_{i,\,j-1}) & \text{if not} \end{cases}$$
#
# Here is $L_{i,j}$ for the summary *home the cat ran* (rows) and the reference *the dog ran home* (columns). Bold numbers mark equal words.
#
# | | *the* | *dog* | *ran* | *home* |
# |---|---|---|---|---|
# | *home* | 0 | 0 | 0 | **1** |
# | *the* | **1** | 1 | 1 | 1 |
# | *cat* | 1 | 1 | 1 | 1 |
# | *ran* | 1 | 1 | **2** | 2 |
#
# The last cell is the length of the LCS. The texts share three words, but only *the* and *ran* are in the same order in both. So $P = R = F_1 = 2/4$.

# %% [markdown]
# ### Exercise 5: ROUGE-L
#
# Return the $F_1$ of ROUGE-L, from 0 to 1. Either text may be the longer one, and either may be empty. If they have no word in common, the score is 0.
#
# <details><summary>Hint 1</summary>
#
# Give the table an extra row and an extra column of zeros, for $i = 0$ and $j = 0$. Word $i$ of the formula is then `summary[i - 1]`.
# </details>
# <details><summary>Hint 2</summary>
#
# Build the rows with a comprehension. `[[0] * k] * n` would repeat one and the same list.
# </details>


# %% nbgrader={"grade": false, "grade_id": "rouge_l", "locked": false, "schema_version": 3, "solution": true, "task": false}
def rouge_l(summary: list[str], reference: list[str]) -> float:
    """The F1 of the longest common subsequence, from 0 to 1.

    >>> rouge_l("home the cat ran".split(), "the dog ran home".split())
    0.5
    """
    ### BEGIN SOLUTION
    table = [[0] * (len(reference) + 1) for _ in range(len(summary) + 1)]
    for i, summary_word in enumerate(summary, 1):
        for j, reference_word in enumerate(reference, 1):
            if summary_word == reference_word:
                table[i][j] = table[i - 1][j - 1] + 1
            else:
                table[i][j] = max(table[i - 1][j], table[i][j - 1])
    common = max(map(max, table))
    return 2 * common / (len(summary) + len(reference)) if common else 0.0
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_rouge_l", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test rouge_l.
with lesson.test(
    rouge_l,
    forbid=["rouge_score"],
    on_error="the texts may differ in length, and either may be empty.",
):
    expect(
        "'a x b y c' against 'a p b q c'",
        rouge_l(list("axbyc"), list("apbqc")),
        0.6,
        {"this finds only one word; other words may come between those of the LCS.": 0.2},
    )
    expect(
        "The table's example",
        rouge_l(["home", "the", "cat", "ran"], ["the", "dog", "ran", "home"]),
        0.5,
        {
            "this counts all shared words; they should be in the same order.": 0.75,
            "this is the length of the LCS; turn it into an F1.": 2,
        },
    )
    expect(
        "'a a a' against 'a b'",
        rouge_l(["a", "a", "a"], ["a", "b"]),
        0.4,
        {
            "one word is matched several times; it should match only once.": 1.2,
            "this is the recall; return the F1.": 0.5,
            "this is the precision; return the F1.": 1 / 3,
        },
    )
    expect(
        "'a b' against 'a a a'",
        rouge_l(["a", "b"], ["a", "a", "a"]),
        0.4,
        {"one word is matched several times; it should match only once.": 1.2},
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "Texts whose first match is not part of the LCS",
        rouge_l(list("abcbdab"), list("bdcaba")),
        8 / 13,
    )
    expect(
        "Empty texts", [rouge_l([], []), rouge_l(["a"], []), rouge_l(["a"], ["b"])], [0.0, 0.0, 0.0]
    )
    import itertools
    import random

    def subsequences(text):
        return {x for size in range(len(text) + 1) for x in itertools.combinations(text, size)}

    rng = random.Random(0)
    for _ in range(60):
        summary, reference = (rng.choices(["a", "b", "ab"], k=rng.randint(1, 6)) for _ in range(2))
        length = max(map(len, subsequences(summary) & subsequences(reference)))
        expect(
            f"rouge_l({summary}, {reference})",
            rouge_l(summary, reference),
            2 * length / (len(summary) + len(reference)),
        )
    ### END HIDDEN TESTS

# %% [markdown] slides=["BART's decoder generates", "So it is", "Lewis et al.", "The new encoder", "For the French ..."]
# ## 3. Translation, by a model that knows only English
#
# BART's decoder generates fluent English, and its encoder was trained on corrupted English. So it is enough to map French to vectors that look like corrupted English. Lewis et al. remove the encoder's English token embeddings, and put a small **new encoder** in their place. It has random initial weights, and its own French vocabulary of subwords ([lesson 00](../00_welcome/00_welcome.ipynb)). As in the transfer learning of [lesson 10](../10_parent_child/10_parent_child.ipynb), we keep a model that generates English, and teach it a new source language.
#
# ![French embeddings and a new encoder feed BART's positions, encoder and decoder](figures/translation.svg)
#
# The new encoder never outputs English *words*. For the French source $x$, it outputs one vector $z_t$ for each position $t$. BART treats these vectors like its own token embeddings: it adds its position embeddings $E_\text{position}$, and applies its layer norm. The result $e_t$ is the input of BART's first encoder layer.
#
# $$z = \text{NewEncoder}(x), \qquad e_t = \text{LayerNorm}\!\left(\frac{z_t}{\sqrt{d}} + E_\text{position}[t]\right)$$
#
# The division by $\sqrt{d}$, where $d$ is the number of features, is our addition. Each feature of $z_t$ has a magnitude of about 1, but in BART's embeddings it is about $1/\sqrt{d}$. Without the division, $z_t$ would be much larger than the position embedding, and BART would get almost no information about positions.

# %% [markdown]
# ### Exercise 6: the new source encoder
#
# Compute $e_t$ for a whole batch. `embed(source)` gives the French embeddings. `new_encoder(embeddings, attention_mask)` turns them into $z$. The **attention mask** has the shape `[batch, time]`, and is `True` where the source is not `PAD`. `positions` and `norm` are BART's position embeddings and layer norm. Positions count from 0. Gradients must be able to flow to the weights of all four parts.
#
# <details><summary>Hint 1</summary>
#
# Follow the formula from the inside out. $d$ is the size of the last axis.
# </details>
# <details><summary>Hint 2</summary>
#
# `positions` is a table that takes position numbers, and not token ids. Which numbers does it need, and on which device? Check which part of the sum is scaled, and which is not.
# </details>


# %% nbgrader={"grade": false, "grade_id": "foreign_input", "locked": false, "schema_version": 3, "solution": true, "task": false}
def foreign_input(
    source: Tensor, embed: Callable, new_encoder: Callable, positions: nn.Embedding, norm: nn.Module
) -> Tensor:
    """French ids [batch, time] -> what BART's first encoder layer reads, [batch, time, dim].

    Example: with dim = 4, a z of [2, 4, 6, 8] at a position whose embedding is [0, 0, 0, 1]
    gives norm([1, 2, 3, 5]).
    """
    ### BEGIN SOLUTION
    z = new_encoder(embed(source), source != PAD)
    position_embeddings = positions(torch.arange(source.size(1), device=source.device))
    return norm(z / z.size(-1) ** 0.5 + position_embeddings)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_foreign_input", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test foreign_input.
with lesson.test(
    foreign_input,
    on_error=(
        "`new_encoder` takes embeddings and a mask; `positions` takes the numbers 0, 1, 2, …, "
        "not the ids."
    ),
):
    torch.manual_seed(0)
    embed, positions, norm = nn.Embedding(9, 4), nn.Embedding(9, 4), nn.LayerNorm(4)
    source = torch.tensor([[5, 6, 2], [7, 2, 0]])

    def new_encoder(x, attention_mask=None, *, real=None):  # either keyword gives the mask
        require(
            attention_mask is not None or real is not None,
            "`new_encoder` was called without a mask; it takes embeddings and a mask.",
        )
        expect(
            "The new encoder's mask",
            real if attention_mask is None else attention_mask,
            source != PAD,
            {"the mask is True at padding; it should be True at real tokens.": source == PAD},
        )
        return x.cumsum(dim=1).tanh()

    z, p = new_encoder(embed(source), source != PAD), positions.weight[:3]
    expect(
        "The result",
        foreign_input(source, embed, new_encoder, positions, norm),
        norm(z / 2 + p),
        {
            "z is not scaled; it should be divided by √d.": norm(z + p),
            "z is multiplied by √d; it should be divided by it.": norm(2 * z + p),
            "z is divided by d; it should be divided by √d.": norm(z / 4 + p),
            "the position embeddings are missing; they should be added.": norm(z / 2),
            "the layer norm is missing; it should come last.": z / 2 + p,
            "the positions are added after the norm; add them before it.": norm(z / 2) + p,
            "the new encoder is skipped; z should be its output.": norm(embed(source) / 2 + p),
        },
    )
    ### BEGIN HIDDEN TESTS
    embed, positions, norm = nn.Embedding(9, 9), nn.Embedding(7, 9), nn.LayerNorm(9)
    norm.weight.data, norm.bias.data = torch.randn(9), torch.randn(9)
    parameters = [embed.weight, positions.weight, *norm.parameters()]
    for source in map(torch.tensor, ([[5, 6, 1, 8, 2], [4, 2, 0, 0, 0]], [[2]])):
        got = foreign_input(source, embed, new_encoder, positions, norm)
        z = new_encoder(embed(source), source != PAD)
        wanted = norm(z / 3 + positions.weight[: source.size(1)])
        expect(f"The source {source.tolist()}, with dim = 9", got, wanted)
        require(got.requires_grad, "The result has no gradient; it should have one.")
        expect(
            "The gradients of `embed`, `positions` and `norm`",
            torch.autograd.grad(got.sum(), parameters, allow_unused=True),
            torch.autograd.grad(wanted.sum(), parameters),
        )
    ### END HIDDEN TESTS

# %% [markdown] slides=["At first the ...", "In stage 1, ..."]
# At first the new encoder has random weights, so its output is only noise. If all of BART were trained on this noise, it would learn to ignore its input, and lose what it learned in pretraining. This is called **catastrophic forgetting**. To avoid it, training has two stages.
#
# In **stage 1**, most of BART is **frozen**, which means that its weights are not updated. Only a few of its weights are **trainable**: its position embeddings, and the first projections that are applied to the new vectors. The gradient of the loss still passes *through* the frozen layers to the new encoder. In **stage 2**, all weights are trainable. A system that stays in stage 1 is called **fixed BART**, and one that goes on to stage 2 is called **tuned BART**.
#
# | Trainable in stage 1 | The names of these parameters begin with |
# |---|---|
# | The French embeddings and the new encoder | `source_embedding.tokens.` or `new_encoder.` |
# | BART's position embeddings | `source_embedding.positions.` or `target_embedding.positions.` |
# | The input projections of the self-attention in the *first* layer of BART's encoder | `encoder.layers.0.self_attention.`, and then `query.`, `key.` or `value.` |

# %% [markdown]
# ### Exercise 7: what trains in each stage
#
# Return `True` if the parameter with this `name` is trainable in the given `stage`, which is 1 or 2. Otherwise return `False`. In stage 1, every parameter that is not in the table is frozen.
#
# <details><summary>Hint 1</summary>
#
# `name.startswith((a, b, c))` tests several prefixes at once.
# </details>
# <details><summary>Hint 2</summary>
#
# An attention block has a fourth projection, `out`. It is not an input projection.
# </details>


# %% nbgrader={"grade": false, "grade_id": "learns", "locked": false, "schema_version": 3, "solution": true, "task": false}
def learns(name: str, stage: int) -> bool:
    """
    >>> learns("output.bias", 1), learns("output.bias", 2)
    (False, True)
    """
    ### BEGIN SOLUTION
    trainable_in_stage_1 = (
        "source_embedding.tokens.",
        "new_encoder.",
        "source_embedding.positions.",
        "target_embedding.positions.",
        "encoder.layers.0.self_attention.query.",
        "encoder.layers.0.self_attention.key.",
        "encoder.layers.0.self_attention.value.",
    )
    return stage == 2 or name.startswith(trainable_in_stage_1)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_learns", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test learns.
with lesson.test(learns, on_error="`name` is a string, and `stage` is the number 1 or 2."):
    for name, trainable, why in [
        (
            "new_encoder.layers.1.feed_forward.0.weight",
            True,
            "all of the new encoder is trainable.",
        ),
        ("source_embedding.tokens.weight", True, "the French embeddings are new."),
        ("target_embedding.positions.weight", True, "all position embeddings are trainable."),
        ("target_embedding.tokens.weight", False, "BART's English embeddings stay frozen."),
        (
            "encoder.layers.0.self_attention.key.bias",
            True,
            "query, key and value are the input projections.",
        ),
        ("encoder.layers.0.self_attention.out.weight", False, "`out` is not an input projection."),
        (
            "encoder.layers.1.self_attention.query.weight",
            False,
            "only the first layer's projections are trainable.",
        ),
        (
            "decoder.layers.0.self_attention.query.weight",
            False,
            "the decoder's layers are frozen.",
        ),
    ]:
        expect(f"learns({name!r}, 1)", learns(name, 1), trainable, hint=why)
        expect(
            f"learns({name!r}, 2)",
            learns(name, 2),
            True,
            hint="in stage 2 all weights are trainable.",
        )
    ### BEGIN HIDDEN TESTS
    names = [
        "source_embedding.norm.weight",
        "source_embedding.positions.weight",
        "encoder.layers.0.feed_forward.0.bias",
        "encoder.layers.0.self_attention.value.weight",
        "encoder.layers.0.self_attention.query.bias",
    ]
    expect(
        "Other names, in stage 1",
        [learns(name, 1) for name in names],
        [False, True, False, True, True],
    )
    blocks = ["self_attention.query", "self_attention.key", "self_attention.value"]
    others = ["self_attention.out", "cross_attention.key", "self_norm", "feed_forward.0"]
    for side in ("new_encoder", "encoder", "decoder"):
        for layer in (0, 1, 10):
            for block in blocks + others:
                name = f"{side}.layers.{layer}.{block}.weight"
                trainable = side == "new_encoder" or (
                    (side, layer) == ("encoder", 0) and block in blocks
                )
                expect(
                    f"{name}, in stages 1 and 2",
                    [learns(name, 1), learns(name, 2)],
                    [trainable, True],
                )
    for name in ("output.bias", "target_embedding.norm.bias", "encoder.norm.weight"):
        expect(f"{name}, in stages 1 and 2", [learns(name, 1), learns(name, 2)], [False, True])
    ### END HIDDEN TESTS

# %% [markdown]
# ## 4. The experiment: classification and span prediction
#
# Your functions now run the experiments. Where one has not passed its test, the course's own version is used instead; to use yours anyway, list it in `insist`.
#
# Our BART has under two million weights, and was pretrained on under a million words of Wikipedia, abstracts of papers and English captions. So we give it two small tasks:
#
# - **Genre classification.** Is a sentence from Wikipedia, from an abstract or from the news? The score is the accuracy.
# - **Span prediction.** Answer SQuAD's questions, given only about twenty words around the answer. The score is the token F1 between the predicted answer and the correct one.
#
# For comparison, the same model with random initial weights gets the same training. (Offline, synthetic text is used throughout, and the remarks below may not fit it.)
#
# The experiment uses these files of the library:
#
# - [The heads](../../course_lib/models/heads.py): we replace the `forward` of `Classifier` and of `SpanExtractor` with your functions.
# - [The task loss](../../course_lib/objectives/tasks.py): one cross-entropy serves both labels and spans. `TaskBatch` explains the four inputs.
# - [The training loop](../../course_lib/training.py): `train` runs `training_loop`, the same loop as in pretraining.

# %% tags=["skip-execution"]
import copy
from dataclasses import replace

from course_kit.bart import (
    NEW_LAYERS,
    bart_translation_recipe,
    few_captions,
    head_recipe,
    passages,
    summary_recipe,
    words,
)
from course_kit.data.english import load_abstracts, load_genres
from course_kit.data.summaries import load_news_summaries
from course_kit.data.tasks import crop_contexts, load_task
from course_kit.findings import load_finding
from course_kit.finetuning import BartPairs, Predictor, score_items
from course_kit.published import published
from course_kit.training import History, train
from course_kit.translation import Recipe, Translator, fit, load_translator, score, train_translator
from course_kit.widgets import (
    LiveCurve,
    bar_chart,
    interval_chart,
    line_chart,
    overlap_playground,
    show_table,
)
from course_lib.devices import best_device
from course_lib.models import BartTranslator, Classifier, SpanExtractor
from course_lib.models.bart import new_bart
from course_lib.objectives.tasks import task_loss

student = lesson.your_code(globals(), insist=[])  # for example, insist=["lead"]
bart = load_translator("bart")

# %% [markdown]
# Each task's model is a **backbone**, the network that computes the states, with a head on top. The classes call their backbone `encoder`. Here it is the whole of BART, and its states are the decoder's.


# %% tags=["skip-execution"]
class BartClassifier(Classifier):
    def forward(self, ids, attention_mask, segments, span_mask):
        states = self.encoder(ids, attention_mask, segments)  # [batch, time, dim]
        logits = student.classify(states, ids, self.head)  # [batch, classes]
        return logits[..., None]  # `task_loss` expects [batch, classes, 1]


class BartSpanExtractor(SpanExtractor):
    def forward(self, ids, attention_mask, segments, span_mask):
        states = self.encoder(ids, attention_mask, segments)  # [batch, time, dim]
        return student.span_log_probs(states, span_mask, self.head)  # [batch, time, 2]


# %% [markdown]
# Next come the data of both tasks, and a function that fine-tunes one model and tests it.

# %% tags=["skip-execution"]
task_recipe = head_recipe()  # the numbers of examples, and the training settings
genres = load_genres(task_recipe.test, task_recipe.test)
squad = load_task("xquad", task_recipe.train, task_recipe.test, ["en"])
task_caption = f"Live, on {genres.label} and {squad.label}"

# Keep only a short part of each paragraph, around the answer.
span_train = crop_contexts(squad.train, 120)
span_test = crop_contexts(squad.test["en"], 120)


def fine_tune_and_test(
    task_model: nn.Module, train_items: list, test_items: list, steps: int
) -> float:
    """The mean score on the test items, in per cent."""
    # A predictor turns items into batches, and the model's scores into answers.
    predictor = Predictor(task_model.to(best_device()), task_model.encoder.layout)
    batches = predictor.batches(train_items, task_recipe.max_tokens)
    settings = replace(task_recipe.settings, steps=steps)
    task_history = train(task_model, batches, task_loss, settings)
    task_curves.append(task_history.curves)
    item_scores = score_items(predictor, test_items)
    return sum(item_scores) / len(test_items)


# %% [markdown]
# Now run both tasks from both initialisations. The genre task gets a third of the steps.

# %% tags=["skip-execution"]
steps = task_recipe.settings.steps
task_scores = {}
task_curves = []  # the training curves of every run, in case you want to draw them
for initialisation in ("random weights", "pretrained"):
    torch.manual_seed(1)
    if initialisation == "pretrained":
        backbone = BartPairs(bart)
    else:
        random_model = new_bart(bart.model.config)
        backbone = BartPairs(replace(bart, model=random_model))

    # Each task fine-tunes its own copy of the backbone.
    classifier = BartClassifier(copy.deepcopy(backbone), backbone.dim, classes=3)
    span_extractor = BartSpanExtractor(copy.deepcopy(backbone), backbone.dim)
    accuracy = fine_tune_and_test(classifier, genres.train, genres.test["en"], steps // 3)
    span_f1 = fine_tune_and_test(span_extractor, span_train, span_test, steps)
    task_scores[initialisation] = {"genre (accuracy)": accuracy, "answer span (F1)": span_f1}

bar_chart(
    task_scores,
    title="Pretrained weights help on both tasks",
    caption=f"{task_caption}: {len(span_test)} test items each, one seed",
    y_title="score (%)",
    digits=0,
)

# %% [markdown]
# After the same few steps, the pretrained model is much better at both tasks. Random guessing would get a third of the genres right. The genre task favours the pretrained model, because two of the three genres are in its pretraining data. And our span task is far easier than real SQuAD, where the answer must be found in a whole paragraph.
#
# ## 5. The experiment: summarisation
#
# **SciTLDR** has abstracts of papers, each with a one-line summary by its authors. Our BART was pretrained on short passages, so its input is only the first sentences of an abstract. We also add a **constant baseline**, which ignores the abstract and gives the same sentence for every paper.
#
# Fine-tuning needs no new code. `fit` runs [the training loop](../../course_lib/training.py) with [the translation loss](../../course_lib/objectives/translation.py), whose target is here the summary. The training loss is measured with dropout and label smoothing, so it can lie above the validation loss. [Beam search](../../course_lib/decoding.py) then generates the summaries. We use a beam size of 1, which is greedy decoding: each step adds the most probable token.


# %% tags=["skip-execution"]
def first_passage(abstract) -> str:
    """The abstract's opening sentences, as a short text."""
    all_passages = passages([abstract.sentences], bart.source, 120)
    ids = all_passages[0][1]  # a passage is a pair: its sentences' lengths, and its ids
    return bart.source.decode(ids)


abstracts = load_abstracts()
summary_caption = f"Live, on {abstracts.label}"

# The source is the start of an abstract, and the target is its summary.
train_pairs = [(first_passage(paper), paper.summary) for paper in abstracts.train]
valid_pairs = [(first_passage(paper), paper.summary) for paper in abstracts.valid[:20]]

# Fine-tune a copy, so that `bart` stays as it was pretrained.
summariser = copy.deepcopy(bart)
callback = LiveCurve("BART learns to summarise", summary_caption, small=True)
summary_history = fit(summariser, summary_recipe(), train_pairs, valid_pairs, callback=callback)

# %% [markdown]
# Four systems now summarise the test abstracts.

# %% tags=["skip-execution"]
test_abstracts = abstracts.test[: task_recipe.test // 2]
texts = [" ".join(paper.sentences) for paper in test_abstracts]
first_passages = [first_passage(paper) for paper in test_abstracts]
references = [paper.summary for paper in test_abstracts]

# Each system's summaries, in the order of the abstracts.
slogan = "We propose a new method for training deep neural networks."
summaries = {
    "Lead-3": [student.lead(text, 3) for text in texts],
    "Lead-1": [student.lead(text, 1) for text in texts],
    "our BART": summariser.translate(first_passages, beam=1),
    "always the same": [slogan] * len(texts),
}

# %% [markdown]
# Your ROUGE functions score each summary against its reference, and we take the mean over the abstracts.

# %% tags=["skip-execution"]
rouge = {}
for system, hypotheses in summaries.items():
    totals = {"ROUGE-1": 0.0, "ROUGE-2": 0.0, "ROUGE-L": 0.0}
    for hypothesis, reference in zip(hypotheses, references, strict=True):
        # ROUGE compares lists of lower-case words.
        hypothesis_words = words(hypothesis)
        reference_words = words(reference)
        totals["ROUGE-1"] += student.rouge_n(hypothesis_words, reference_words, 1)
        totals["ROUGE-2"] += student.rouge_n(hypothesis_words, reference_words, 2)
        totals["ROUGE-L"] += student.rouge_l(hypothesis_words, reference_words)
    # The means, in per cent.
    rouge[system] = {metric: 100 * total / len(references) for metric, total in totals.items()}

bar_chart(
    rouge,
    title="Even a constant sentence gets much of a summary's ROUGE",
    caption=f"{summary_caption}: {len(references)} abstracts",
    y_title="F1 (%)",
)

# %% [markdown]
# The constant baseline knows nothing about the paper, and still gets about two thirds of the others' ROUGE-1, from words such as *we*, *a* and *for*. ROUGE-2 separates it better from the others. Our small BART scores about the same as the Lead baselines or a little higher, but read its summaries below before you trust this score. How many of them begin like the constant baseline, and how much of the rest is copied from the abstract?
#
# ### Playground: what ROUGE counts
#
# The matching $n$-grams are highlighted. Look at a few abstracts, and raise $n$. Then type your own summary. Can you write a *false* one that scores higher than a true one?

# %% tags=["skip-execution"]
overlap_playground(student.rouge_n, texts[:20], references[:20], summaries, summary_caption)

# %% [markdown]
# ## 6. The experiment: translation
#
# The data is 3,000 French captions with their English translations, from **Multi30k**. BART was pretrained on other English captions, but not on these. We run stage 1, and then continue with two copies of the model: fixed BART stays in stage 1, and tuned BART enters stage 2. The **baseline** is an ordinary Transformer of BART's size. It is trained from scratch, that is from random weights, for as many steps as both stages together.
#
# The experiment uses these files of the library:
#
# - [BART](../../course_lib/models/bart.py): `BartTranslator.from_bart` copies the pretrained weights. We replace its `embed_source` with your function.
# - [The Transformer](../../course_lib/models/transformer.py): `Transformer.encode` calls `embed_source`, and the new encoder is a `Stack`.
# - [The training loop](../../course_lib/training.py): `make_optimizer` leaves out the weights that are frozen.


# %% tags=["skip-execution"]
class YourTranslator(BartTranslator):
    def embed_source(self, source, mask):
        """French ids [batch, time] -> the input of BART's encoder, [batch, time, dim]."""

        def new_encoder(x, attention_mask=None, *, real=None):  # either keyword gives the mask
            key_mask = real if attention_mask is None else attention_mask
            # [batch, time] -> [batch, 1, 1, time]: the same mask for every head and query.
            outputs = self.new_encoder(x, key_mask[:, None, None])
            return outputs[0]  # the states

        # BART's own position embeddings, layer norm and dropout.
        embedding = self.source_embedding
        vectors = student.foreign_input(
            source, self.embed_foreign, new_encoder, embedding.positions, embedding.norm
        )
        return embedding.dropout(vectors)


# %% [markdown]
# Your `learns` decides which weights are trainable and which are frozen. Here is stage 1.

# %% tags=["skip-execution"]
data = few_captions()
live = f"Live, on {data.label}"
recipe = bart_translation_recipe()


def train_stage(
    translator: Translator, stage: int, title: str, recipe: Recipe, seed: int
) -> History:
    """Train the weights that are trainable in this stage, and freeze the others."""
    for name, weight in translator.model.named_parameters():
        trainable = bool(student.learns(name, stage))
        weight.requires_grad_(trainable)
    callback = LiveCurve(title, live, small=True)
    return fit(translator, recipe, data.train, data.valid, seed=seed, callback=callback)


# The source gets a new French vocabulary. The target keeps BART's English one.
french_subwords = recipe.learn_subwords(data.train)[0]
torch.manual_seed(1)
model = YourTranslator.from_bart(bart.model, len(french_subwords), NEW_LAYERS, recipe.model.dropout)
first_stage = Translator(model, french_subwords, bart.target)

history = train_stage(first_stage, 1, "Stage 1: training the new encoder", recipe, seed=1)

# %% [markdown]
# Both systems continue from a copy of these weights, at half the learning rate. Then we train the baseline.

# %% tags=["skip-execution"]
fixed = copy.deepcopy(first_stage)
tuned = copy.deepcopy(first_stage)

# As many steps again, at half the learning rate.
second_recipe = recipe.longer(1, learning_rate=recipe.settings.learning_rate / 2)
second_histories = {
    "fixed BART": train_stage(fixed, 1, "Fixed: more of stage 1", second_recipe, seed=2),
    "tuned BART": train_stage(tuned, 2, "Tuned: stage 2", second_recipe, seed=2),
}

# The baseline gets the steps of both stages.
callback = LiveCurve("The baseline, from scratch", live, small=True)
baseline, baseline_history = train_translator(
    recipe.longer(2), data.train, data.valid, callback=callback
)

# %% [markdown]
# A history's `scores` maps a step to the validation BLEU at that step. We draw all three systems on one axis.

# %% tags=["skip-execution"]
curves = {"baseline": baseline_history.scores}
for name, second_history in second_histories.items():
    # Both BARTs share the curve of stage 1. The steps of their second run continue from its end.
    curve = dict(history.scores)
    for step, bleu in second_history.scores.items():
        curve[history.steps + step] = bleu
    curves[name] = curve

chart = line_chart(
    curves,
    title="Tuned BART pulls ahead once stage 2 begins (dotted line)",
    caption=live,
    x_title="training step",
    y_title="validation BLEU",
)
chart.add_vline(history.steps, line={"dash": "dot", "width": 1})  # the end of stage 1
chart.show()

# %% [markdown]
# Last, each system's BLEU on the test set, and its translations of two test sentences.

# %% tags=["skip-execution"]
systems = {"baseline": baseline, "fixed BART": fixed, "tuned BART": tuned}
example_sources = [source for source, target in data.test[:2]]

rows = []
for name, system in systems.items():
    row = {"system": name, "test BLEU": score(system.translate, data.test)}
    # One more column for each example, with the French as its heading.
    for source in example_sources:
        row[source] = system.translate([source])[0]
    rows.append(row)
show_table(rows, live)

# %% [markdown]
# Stage 1 works. Although nearly all of BART is frozen, the new encoder learns to produce vectors that BART can turn into a rough translation, and at first it improves faster than the baseline. But then its progress slows down. In stage 2, where all weights are trainable, tuned BART becomes clearly better than fixed BART.
#
# On the test set, fixed BART and the baseline may be much closer than their curves suggest. The curves use greedy decoding on a small validation set, and the table uses beam search on more sentences. All three systems still make serious errors, above all where a sentence has rare words.
#
# ## 7. The paper's results beside ours
#
# ### Translation
#
# Your runs were short, and none of the three systems had finished learning. Our recorded runs use the same pairs, but train each system to **convergence**: until its validation BLEU stops improving. That takes several thousand steps. Tuned BART continues from the converged fixed BART. Each system has three seeds, and gets the better of two dropout rates. The second chart shows what tuning adds to fixed BART. Its 95% **confidence interval** is the range of gains that fit our seeds and test sentences.

# %% slides=true tags=["skip-execution"]
rows, citation = published("bart_translation")
finding = load_finding("bart_translation")

# For each system: the paper's BLEU, and ours with several seeds.
bars = {}
for row in rows:
    system = row["system"]
    bars[system] = {
        "published: Romanian → English": float(row["BLEU"]),
        "ours, recorded: French → English": finding.arms[system],
    }

bar_chart(
    bars,
    title="Tuned BART beats fixed BART, in the paper and here",
    caption=f"{citation}.",
    y_title="BLEU",
).show()
print(finding.caption)
interval_chart(finding, title="Ours: what tuning all the weights adds").show()

# %% [markdown]
# In the paper, fixed BART is a little *worse* than an ordinary Transformer, and tuned BART is about one BLEU point better. Our means have the same order, but fixed BART and the baseline are less than a point apart. We test one claim, that tuned BART beats fixed BART. It **holds**: the gain is about three BLEU, and the whole interval is above zero.
#
# Now compare these bars with your live table. All three systems score much higher after full training, and the baseline improves most. In our own live run, tuned BART's lead over the baseline was about twice as large, and fixed BART also beat the baseline. So a short run makes pretraining look more useful than it is: part of BART's advantage was that it learns *sooner*.
#
# Even after convergence, tuned BART is about three BLEU above our baseline, against one in the paper. One possible reason is how much English each baseline has read. The paper's baseline learned English from over half a million pairs, and from more pairs made by back-translation ([lesson 13](../13_xlm_t/13_xlm_t.ipynb)). Ours has only 3,000 pairs, while our BART has also read 20,000 other English captions.
#
# ### Span prediction
#
# One might expect a causal decoder to be a disadvantage in tasks that need understanding and no generation. On SQuAD it is not. With a similar size and the same pretraining data, BART is within a few tenths of a point of RoBERTa, which has only an encoder.

# %% slides=true tags=["skip-execution"]
rows, citation = published("bart_squad")
show_table(rows, citation)

# %% [markdown]
# ### Summarisation
#
# The paper uses two data sets of news. The reference summaries of CNN/DailyMail (CNN/DM) are largely extractive, and those of XSum are single abstractive sentences. **PTGEN**, the pointer-generator network, is an LSTM that can also copy words from the article. **+COV** adds a *coverage* loss, which penalises attending to the same words again. The other systems are pretrained Transformers; the two **BertSum** systems use BERT as their encoder.

# %% slides=true tags=["skip-execution"]
published_rows, citation = published("bart_summaries")
show_table(published_rows, citation)

# %% [markdown]
# BART is best in every published column. On CNN/DM, though, Lead-3 is only about four points behind, and beats three of the trained systems on ROUGE-1. On XSum, Lead-3 is far behind, and BART's advantage over the next system is largest. Always report a trivial baseline such as Lead-3: it tells you what kind of task you have.
#
# You can rebuild much of this table. Bhandari et al. (2020) collected the summaries that six of these systems wrote for 100 of CNN/DM's test articles. Your `lead` adds a seventh system, and your `rouge_n` scores them all. (Offline, only Lead-3 is scored, on synthetic stories.)

# %% tags=["skip-execution"]
news = load_news_summaries()
news_summaries = {"Lead-3": [student.lead(article, 3) for article in news.articles]}
news_summaries.update(news.outputs)
published_by_system = {row["system"]: row for row in published_rows}

rows = []
for system, hypotheses in news_summaries.items():
    row = {"system": system}
    for n in (1, 2):
        total = 0.0
        for hypothesis, reference in zip(hypotheses, news.references, strict=True):
            total += student.rouge_n(words(hypothesis), words(reference), n)
        row[f"ROUGE-{n}, live"] = f"{100 * total / len(hypotheses):.1f}"
        row[f"ROUGE-{n}, published"] = published_by_system[system][f"CNN/DM ROUGE-{n}"]
    rows.append(row)
show_table(rows, f"Live, on {news.label}: {len(news.articles)} articles. {citation}")

# %% [markdown] slides=["Before you compare"]
# On the real articles, every live score is within about a point and a half of the published one. BART is first again, and Lead-3 again beats both pointer-generator networks on ROUGE-1. The two BertSum systems have changed places: a sample this small cannot separate systems that are less than a point apart. Published scores use all 11,490 test articles, and usually reduce each word to its stem, so that *runs* matches *running*.
#
# We left out ROUGE-L, because the paper computes it sentence by sentence, which gives much higher scores than your version for whole texts. Before you compare two ROUGE scores, check that they were computed in the same way.
#
# Could BART's advantage over Lead-3 come from a lucky choice of articles? The recorded run draws new samples from the same articles, with replacement, and scores each sample. The first chart shows three such samples. The second uses many more, and gives the difference between the two systems with its 95% confidence interval.

# %% slides=true tags=["skip-execution"]
finding = load_finding("summaries")
bar_chart(
    finding.lines(),
    title="BART beats Lead-3 on every kind of ROUGE",
    caption=finding.caption,
    y_title="F1 (%)",
)

# %% tags=["skip-execution"]
interval_chart(finding, title="BART's advantage is not an accident of the articles", unit="F1 (%)")

# %% [markdown]
# The paper's claim **holds**: all three intervals lie above zero. Note also that Lead-1 is far behind Lead-3 here, although it did well on SciTLDR. These references have several sentences, and SciTLDR's have one. ROUGE's $F_1$ rewards a summary for having the length of its reference.
#
# ## 8. Check your understanding
#
# Return the letter of your choice, as in `return "a"`.

# %% [markdown]
# **Question 1.** In stage 1, the layers of BART's decoder are frozen. How does the new encoder learn what to output?
#
# - (a) A second loss compares its vectors with BART's English embeddings.
# - (b) The translation loss is backpropagated through the frozen layers.
# - (c) It learns only in stage 2, because frozen layers stop the gradient.
# - (d) It is trained with BART's denoising loss on the French text.


# %% nbgrader={"grade": false, "grade_id": "frozen_gradients", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def frozen_gradients() -> str:
    ### BEGIN SOLUTION
    # a: There is no such loss. Nothing says which English word a vector should resemble.
    # b: Frozen weights are not updated, but gradients with respect to their inputs still pass through them. That is also why stage 1 saves less time than one might hope.
    # c: Freezing stops the updates, and not the gradient. The validation BLEU rose during stage 1.
    # d: BART's decoder has no French vocabulary, and is never asked to generate French.
    return "b"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_frozen_gradients", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(frozen_gradients)

# %% [markdown]
# **Question 2.** You append a sentence to a good summary, and none of the new words is in the reference. What happens to ROUGE-1?
#
# - (a) Recall stays the same, and precision and F1 fall.
# - (b) Precision stays the same, and recall and F1 fall.
# - (c) All three stay the same, because the matches are the same.
# - (d) Recall rises, precision falls, and F1 stays.


# %% nbgrader={"grade": false, "grade_id": "longer_summary", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def longer_summary() -> str:
    ### BEGIN SOLUTION
    # a: The number of matches is the same, and precision divides it by more words. That is why Lead-3 has more matches than Lead-1, and still no better ROUGE-1 against a one-line reference.
    # b: Recall divides by the reference's length, which has not changed. Precision divides by the summary's length.
    # c: The matches are the same, but precision divides them by the summary's length, which has grown.
    # d: A longer summary raises recall only if some of its new words match.
    return "a"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_longer_summary", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(longer_summary)

# %% [markdown]
# **Question 3.** Why can this method, a new encoder in front of BART, not give you English → French?
#
# - (a) The new encoder can be trained only on languages other than English.
# - (b) The French–English pairs can be used in only one direction.
# - (c) BART's decoder and output layer were pretrained only on English.
# - (d) BART's position embeddings allow only the word order of English.


# %% nbgrader={"grade": false, "grade_id": "other_way", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def other_way() -> str:
    ### BEGIN SOLUTION
    # a: It could learn any source language, and BART's own embeddings already handle English.
    # b: Parallel text serves both directions: you only swap the source and the target.
    # c: The method reuses a decoder that generates English. For another target language you need a model that was pretrained on it, such as mBART, or lesson 13's XLM-T.
    # d: Position embeddings only number the positions. They are also trainable in both stages.
    return "c"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_other_way", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(other_way)

# %% [markdown]
# ### Reflection
#
# A colleague reports that a new summariser of abstracts reaches a ROUGE-1 of 22, and wants to release it. In 100 to 200 words, reply.
#
# | Points | For |
# |---|---|
# | 2 | two baselines that the number must be compared with, and their figures from your run |
# | 1 | a pair of summaries, from the playground or your own, that ROUGE ranks wrongly, and why |
# | 1 | what you would measure before the release |

# %% [markdown] nbgrader={"grade": true, "grade_id": "reflection", "locked": false, "schema_version": 3, "solution": true, "task": false, "points": 4}
# A ROUGE-1 of 22 means little alone, so I compared it with two baselines on SciTLDR. Copying the abstract's first sentence scored about 25 in my run, which is better than your system and costs nothing. One fixed sentence, which never reads the abstract, scored about 16. If your test set is like mine, your system is between a constant sentence and a copy. Please run both on yours.
#
# A higher score would not settle it either. Against the reference *The method improves accuracy on small data sets*, the false *The method never improves accuracy on small data sets* has a ROUGE-1 of 94, and the true *It helps when examples are few* has 0. ROUGE counts shared words, and one word can reverse a meaning.
#
# Before the release, I would have people read a hundred summaries beside their abstracts, mixed with first sentences and without knowing which is which. They should count the statements that the abstract does not support, and say which summary they would prefer.

# %% [markdown]
# **Your score.** This cell adds up the tests that have passed, and lists what is left.

# %% tags=["skip-execution"]
lesson.score()

# %% [markdown] slides=["Summary ..."]
# ## Summary
#
# - For classification and span prediction, the encoder and the decoder both read the text, and a task head scores the decoder's hidden states.
# - For summarisation, BART is fine-tuned as it is. ROUGE measures the overlap with a reference, and not whether a summary is true. Compare it with Lead-3.
# - For translation into English, a new encoder replaces BART's source embeddings. It is trained first with most of BART frozen, and then together with all of BART.
#
# | Term in the papers | What it means |
# |---|---|
# | Fine-tuning | Continuing the training of a pretrained model on the data of a task. |
# | Downstream task | A task for which a pretrained model is used. |
# | Task head | A new layer that turns hidden states into the scores of a task. |
# | Backbone | The pretrained network below a task head. |
# | Span prediction | Choosing the first and the last token of an answer in a text. |
# | Extractive, abstractive | A summary made of pieces of the text, or written in new words. |
# | Lead-3 | The baseline that copies the first three sentences. |
# | ROUGE-N | The overlap of $n$-grams with a reference, with clipped counts. |
# | ROUGE-L | The overlap with a reference, measured by the longest common subsequence. |
# | Frozen, trainable | A weight that training does not update, or does update. |
# | Catastrophic forgetting | Losing what was learned earlier, through training on something new. |
#
# ## Further reading
#
# - Lewis et al. (2020), [BART: Denoising Sequence-to-Sequence Pre-training for Natural Language Generation, Translation, and Comprehension](https://arxiv.org/abs/1910.13461), sections 3 and 5.
# - Lin (2004), [ROUGE: A Package for Automatic Evaluation of Summaries](https://aclanthology.org/W04-1013/).
# - Maynez et al. (2020), [On Faithfulness and Factuality in Abstractive Summarization](https://arxiv.org/abs/2005.00661), on what ROUGE misses.
# - The data: [SciTLDR](https://arxiv.org/abs/2004.15011), [CNN/DailyMail](https://arxiv.org/abs/1506.03340) with the summaries of [REALSumm](https://arxiv.org/abs/2010.07100), [SQuAD](https://arxiv.org/abs/1606.05250), [XQuAD](https://arxiv.org/abs/1910.11856), [NTREX](https://aclanthology.org/2022.sumeval-1.4/), [WikiText-2](https://arxiv.org/abs/1609.07843) and [Multi30k](https://arxiv.org/abs/1605.00459).
#
# **Next:** [lesson 13](../13_xlm_t/13_xlm_t.ipynb) initialises a translator for many languages from one encoder.
