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

# %% [markdown] slides=["Here are three", "Mtoto anasoma. The", "Now translate Mwalimu", "How much parallel"]
# # 09 · Data hunger: how much text does a translator need?
#
# Here are three sentences of Swahili, with their English.
#
# > *Mtoto anasoma.* The child is reading. *Mwalimu anasoma.* The teacher is reading. *Mtoto anacheza.* The child is playing.
#
# Now translate *Mwalimu anacheza.* You have just learned a little Swahili from twelve English words. You could do that because you made strong assumptions: that words have translations, and that a word keeps its translation from one sentence to the next. Assumptions that a learner makes before it sees any data are its **inductive bias**. A neural network has a much weaker inductive bias, and must learn even these facts from its data.
#
# For most of the world's language pairs, there is little data to learn from. **How much parallel text does a neural translation system need before it beats a statistical one, which only counts words?** You will compare the two on corpora of growing size.
#
# By the end you can build a fair learning curve, explain how a statistical system translates, say where two curves cross, and test whether a difference in BLEU is statistically significant. Allow about 100 minutes, five of them for training.
#
# **Before you start.** You need conditional probability and Bayes' rule, word alignment with IBM Model 1 ([lesson 01](../01_parallel_data/01_parallel_data.ipynb)), BLEU ([lesson 07](../07_seq2seq/07_seq2seq.ipynb)), and beam search and the LSTM with attention ([lesson 08](../08_transformer/08_transformer.ipynb)). The [glossary](../../docs/glossary.md) defines the terms and symbols.
#
# **How to work.** In each exercise, replace `raise NotImplementedError()` with your code, run the cell, then run the folded test cell below it. A failing test shows what it expected, and names your mistake if it recognises it. Use Python and PyTorch, but not the course's packages (`course_lib`, `course_kit`). Grading also tries other inputs, under the same rules.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import math
from collections.abc import Callable

import torch
from torch import Tensor

from course_kit.checks import expect, require
from course_kit.lesson import Lesson
from course_kit.statistical import Step, Weights

lesson = Lesson("09_data_hunger", version=2)
Pair = tuple[str, str]  # a sentence, and its English translation


def seeded(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(seed)


# %% [markdown] slides=["The quality of", "Property The question", "A learning curve", "The corpora of"]
# ## 1. Amount, variety and domain
#
# The quality of a translation system depends on three properties of its training data.
#
# | Property | The question | An example of the problem |
# |---|---|---|
# | **Amount** | How many words are there? | In a small corpus, most words occur once or never. |
# | **Variety** | How many different words and topics are there? | A million weather reports contain only a few hundred different words. |
# | **Domain** | Is it the kind of text that you will translate? | A model trained on parliamentary debates must translate a doctor's notes. |
#
# Translation is called **low-resource** when the data lacks any of the three. Two cases have their own names. If there is plenty of text, but from the wrong domain, the task is **domain adaptation**. If there is little text from any domain, we speak of a **low-resource language pair**.
#
# We start with the amount. A **learning curve** plots a system's score against the size of its training corpus. Our score is **BLEU** ([lesson 07](../07_seq2seq/07_seq2seq.ipynb)), which measures the n-gram overlap with a human translation, from 0 to 100. We measure the size in words of the English side. A count of sentences would mislead, because sentences differ in length. A count of source words would too, because some languages put more into one word than others.
#
# The corpora of a learning curve must be **nested**: each contains all the smaller ones. If each were an independent sample, a difference between two points could come from *different* text as well as from *more* text. The corpora must also be random samples, because files are often sorted by length or by origin.
#
# ### Exercise 1: nested subsets
#
# A *budget* is the largest number of English words that a subset may have. Shuffle the pairs once, using `generator`, and do not change the given list. For each budget, return the longest prefix of the shuffled list that fits the budget. Words are what `str.split()` gives. Budgets may come in any order, and may be larger than the corpus.
#
# <details><summary>Hint 1</summary>
#
# `torch.randperm(len(pairs), generator=generator).tolist()` is a random order. Draw it once, before you look at any budget.
# </details>
# <details><summary>Hint 2</summary>
#
# Keep a running total of words. Suppose that one pair does not fit, but a later, shorter pair would. If you took that later pair, would the subset still be a prefix of the shuffled list?
# </details>


# %% nbgrader={"grade": false, "grade_id": "nested_subsets", "locked": false, "schema_version": 3, "solution": true, "task": false}
def nested_subsets(
    pairs: list[Pair], budgets: list[int], generator: torch.Generator
) -> list[list[Pair]]:
    """One list of pairs for each budget of English words.

    Example: if the shuffled pairs have 3, 4, 5 and 1 English words, budgets of 7 and 11 both give
    the first two.
    """
    ### BEGIN SOLUTION
    order = torch.randperm(len(pairs), generator=generator).tolist()
    subsets = []
    for budget in budgets:
        subset, words = [], 0
        for i in order:
            words += len(pairs[i][1].split())
            if words > budget:
                break
            subset.append(pairs[i])
        subsets.append(subset)
    return subsets
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_nested_subsets", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test nested_subsets.
with lesson.test(
    nested_subsets, on_error="a pair is a tuple of two strings, and the English is the second."
):
    pairs = [(f"Satz{n} hier", f"this is sentence {n}") for n in range(50)]
    given = list(pairs)
    got = nested_subsets(given, [20, 42], seeded(1))
    require(
        given == pairs,
        "The list that was passed in has changed; shuffle a copy, or a list of indices.",
    )
    require(
        isinstance(got, list) and len(got) == 2,
        "Return a list with one list of pairs for each budget.",
    )
    expect(
        "Pairs in each subset, with 4 English words a pair and budgets of 20 and 42",
        [len(x) for x in got],
        [5, 10],
        {
            "the source's words are counted; count the English.": [10, 21],
            "pairs are counted; the budget is in words, not pairs.": [20, 42],
            "the last pair is missing; a pair that meets the budget exactly still fits.": [4, 10],
            "each subset has one pair too many; leave out the pair that exceeds the budget.": [
                6,
                11,
            ],
        },
    )
    require(
        set(got[1]) <= set(pairs) and len(set(got[1])) == 10,
        "A subset holds pairs of the corpus, each at most once.",
    )
    require(
        got[0] == got[1][:5],
        "The small subset is not the start of the large one: shuffle once, "
        "not once for each budget.",
    )
    require(
        got != nested_subsets(pairs, [20, 42], seeded(2)),
        "Two seeds give the same subsets: shuffle with `generator`.",
    )
    require(
        got == nested_subsets(pairs, [20, 42], seeded(1)),
        "The same seed gives other subsets: pass `generator` to whatever draws the order.",
    )
    pairs = [(str(n), " ".join("w" * (1 + n * 7 % 9))) for n in range(30)]
    *subsets, whole = nested_subsets(pairs, [*range(5, 60), 10_000], seeded(3))
    require(
        all(x == whole[: len(x)] for x in subsets),
        "With sentences of different lengths, the subsets are not nested: "
        "stop at the first pair that does not fit.",
    )
    [got] = nested_subsets([("eins", "one")] * 5, [3], seeded(1))
    expect("Five equal pairs of one English word, and a budget of 3", got, [("eins", "one")] * 3)
    ### BEGIN HIDDEN TESTS
    require(sorted(whole) == sorted(pairs), "A budget above the corpus's size gives all of it.")
    large, nothing, small = nested_subsets(pairs, [10_000, 0, 33], seeded(4))
    words = [len(english.split()) for _, english in large]
    require(
        nothing == []
        and small == large[: len(small)]
        and sum(words[: len(small)]) <= 33 < sum(words[: len(small) + 1]),
        "The subsets do not fit the budgets 10,000, 0 and 33. Keep the budgets' order.",
    )
    pairs = [(str(n), ["", " a  b ", "a\tb\nc", "a"][n % 4]) for n in range(12)]
    budgets = [100, 7, 7, *range(19)]
    for seed in range(4):
        subsets = nested_subsets(pairs, budgets, seeded(seed))
        words = [len(english.split()) for _, english in subsets[0]]
        ends = [max(n for n in range(13) if sum(words[:n]) <= budget) for budget in budgets]
        expect("Subset sizes, with empty sentences and odd spaces", list(map(len, subsets)), ends)
    orders = {tuple(nested_subsets(pairs[:3], [99], seeded(seed))[0]) for seed in range(100)}
    expect("The number of different orders of three pairs, in 100 shuffles", len(orders), 6)
    ### END HIDDEN TESTS

# %% [markdown] slides=["A word of", "For example, let ..."]
# A word of the test set that never occurs in the training data is **out-of-vocabulary** (OOV), or *unknown*. No system can have learned its translation as a whole word. So the **OOV rate**, which is easy to compute, predicts much of a learning curve:
#
# $$\text{OOV rate} = \frac{\text{number of test tokens that do not occur in the training data}}{\text{number of test tokens}}$$
#
# A **token** is one occurrence of a word, and a **type** is a distinct word. We count tokens, because an OOV word causes an error every time that it occurs. For example, let the training data be *ein hund*, and the test set *ein pferd* and *pferd und hund*. Three of the five test tokens are OOV (*pferd* twice, and *und*), so the rate is 0.6.
#
# ### Exercise 2: the out-of-vocabulary rate
#
# The sentences are already lists of words. Compare the words exactly as they are, without changing their case. `test` has at least one word.
#
# <details><summary>Hint 1</summary>
#
# Put the training words in a `set`, or the experiment will be slow.
# </details>
# <details><summary>Hint 2</summary>
#
# Every test token should have the same weight. Is that true if you compute a rate for each sentence, and then take the mean?
# </details>


# %% nbgrader={"grade": false, "grade_id": "unknown_rate", "locked": false, "schema_version": 3, "solution": true, "task": false}
def unknown_rate(train: list[list[str]], test: list[list[str]]) -> float:
    """The share of the test tokens that do not occur in `train`, from 0 to 1.

    >>> unknown_rate([["ein", "hund"]], [["ein", "pferd"], ["pferd", "und", "hund"]])
    0.6
    """
    ### BEGIN SOLUTION
    known = {word for sentence in train for word in sentence}
    tokens = [word for sentence in test for word in sentence]
    return sum(word not in known for word in tokens) / len(tokens)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_unknown_rate", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test unknown_rate.
with lesson.test(
    unknown_rate,
    on_error="both arguments are lists of sentences, and a sentence is a list of words.",
):
    expect(
        "Training on “a b”, and testing on “a x x”, “x y” and “b z”",
        unknown_rate([["a", "b"]], [["a", "x", "x"], ["x", "y"], ["b", "z"]]),
        5 / 7,
        {
            "this counts types; count every token.": 3 / 5,
            "this is the share of known words; count the OOV words.": 2 / 7,
            "this is the mean of the sentences' rates; divide once, for all tokens.": 13 / 18,
            "this is a percentage; return a share from 0 to 1, not per cent.": 500 / 7,
            "each OOV word is counted once; count every occurrence.": 3 / 7,
            "this is a count; divide it by the number of test tokens.": 5.0,
        },
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "Several training sentences",
        unknown_rate([["a"], ["b", "b"], ["c"]], [["c", "b", "a", "A"]]),
        0.25,
    )
    expect("No training text", unknown_rate([], [["a"], []]), 1.0)
    expect("No OOV word", unknown_rate([["A", "b."]], [[], ["b.", "A", "A"]]), 0.0)
    expect("Parts of words", unknown_rate([["hunde", "."]], [["hund", "hunde.", "."]]), 2 / 3)
    ### END HIDDEN TESTS

# %% [markdown] slides=["SMT starts from ...", "The translation model checks", "The translation model is", "The table is", "Align the words ...", "Suppose that these", "German $\\bar{x}$ English", "Our language model ...", "If wearing a", "But any sentence", "Smoothing prevents this,", "Languages order their", "In the picture,", "The decoder combines ...", "The last term,"]
# ## 2. Statistical machine translation
#
# Until about 2016, the best systems used **statistical machine translation** (SMT). They were then replaced by **neural machine translation** (NMT). SMT starts from the **noisy-channel model**. It treats the German sentence $x$ as if it had been produced from an English sentence $y$ by a random process, the *channel*. To translate is to find the most probable $y$. We apply Bayes' rule, and leave out $p(x)$, which is the same for every $y$:
#
# $$\hat{y} = \underset{y}{\text{arg max}}\ p(y \mid x) = \underset{y}{\text{arg max}}\ \underbrace{p(x \mid y)}_{\text{translation model}}\ \underbrace{p(y)}_{\text{language model}}$$
#
# (The papers write $f$ for $x$ and $e$ for $y$, from *French* and *English*.) The **translation model** checks that $y$ has the meaning of $x$, and the **language model** checks that $y$ is fluent English. Each is estimated separately, by counting.
#
# ![Parallel text is word-aligned and counted into a phrase table; English text is counted into a language model; the decoder combines both with a distortion cost](figures/statistical.svg)
#
# ### The phrase table
#
# The translation model is stored in a **phrase table**, which lists translations with their scores. A *phrase* is any sequence of neighbouring words, and need not be a grammatical unit. The table is built in three steps:
#
# 1. **Align** the words of each sentence pair. We run [lesson 01](../01_parallel_data/01_parallel_data.ipynb)'s IBM Model 1 in both directions, and combine the results.
# 2. **Extract** the phrase pairs that the alignment links give, such as *liest* → *is reading*.
# 3. **Count** them. For a German phrase $\bar{x}$ and an English phrase $\bar{y}$, the relative frequencies are
#
# $$p(\bar{x} \mid \bar{y}) = \frac{\text{count}(\bar{x}, \bar{y})}{\text{count}(\bar{y})} \qquad p(\bar{y} \mid \bar{x}) = \frac{\text{count}(\bar{x}, \bar{y})}{\text{count}(\bar{x})}$$
#
# Suppose that these are all the extracted pairs:
#
# | German $\bar{x}$ | English $\bar{y}$ | count | $p(\bar{x} \mid \bar{y})$ | $p(\bar{y} \mid \bar{x})$ |
# |---|---|:-:|:-:|:-:|
# | liest | is reading | 6 | 6 / 8 = 0.75 | 6 / 10 = 0.6 |
# | liest | reads | 4 | 4 / 4 = 1 | 4 / 10 = 0.4 |
# | lese | is reading | 2 | 2 / 8 = 0.25 | 2 / 2 = 1 |
#
# The noisy-channel model needs only $p(\bar{x} \mid \bar{y})$, but real systems work better with both directions. Estimates from small counts are unreliable: the last row rests on only two examples, and still has a probability of 1. So systems also use **lexical weights**, which score a phrase pair by the translation probabilities of its single words. Our table stores the geometric mean of four estimates: the two relative frequencies, with slightly reduced counts, and a lexical weight for each direction. We call this number the **channel score**.
#
# In a full **phrase-based** system, both sides of an entry may have several words. Ours is simpler: the German side is always one word, and the English side has from zero to three words.
#
# An out-of-vocabulary word has no entry. Our system then looks for the longest known word, of at least four letters, with which the OOV word starts or ends. For example, *Schäferhund* can use the entries of *Hund*. If there is no such word, the OOV word is copied to the output, which is often right for a name.
#
# ### The language model
#
# Our language model (LM) is a **trigram model**: it predicts each word from the two words before it. The simplest estimate is again a relative frequency:
#
# $$p(y_t \mid y_{t-2}, y_{t-1}) = \frac{\text{count}(y_{t-2}\ y_{t-1}\ y_t)}{\text{count}(y_{t-2}\ y_{t-1})}$$
#
# If *wearing a* occurs 50 times and *wearing a hat* 10 times, then $p(\text{hat} \mid \text{wearing, a}) = 0.2$. But any sentence with an unseen trigram would get the probability 0. **Smoothing** prevents this, by moving some probability from seen trigrams to unseen ones. We use the standard method, Kneser–Ney smoothing, whose details you do not need here. The LM needs no translations, so it can be trained on any amount of **monolingual** English text.
#
# ### The decoder and distortion
#
# In SMT, the **decoder** is a search algorithm, and not a network. It generates the English from left to right. At each **step** it chooses a German word that it has not translated yet, and appends one of that word's translations from the phrase table. Like [lesson 08](../08_transformer/08_transformer.ipynb)'s beam search, it keeps only the best few hypotheses.
#
# Languages order their words differently, so the decoder may take the German words out of order. Such **reordering** has a cost. If one step translates the word at position $a$, and the next step the word at position $b$, the **distortion** of that next step is
#
# $$\text{distortion} = |b - a - 1|$$
#
# So moving on to the next word costs nothing. Positions count from 0, and the first step has $a = -1$.
#
# ![Four steps translate "er hat Brot gekauft"; taking the verb before its object gives distortions of 1 and 2](figures/steps.svg)
#
# In the picture, the decoder takes the positions 0, 1, 3 and 2, so the total distortion is $0 + 0 + 1 + 2 = 3$. The German order, *he has bread bought*, has no distortion. The decoder reorders only if the gain in the LM's score is larger than the distortion cost. A **distortion limit** keeps the search small: our decoder may go at most four positions beyond the first untranslated word.
#
# ### The score of a translation
#
# The decoder combines all these parts in a weighted sum, which is called a **log-linear model**. A translation with $m$ English words has the score
#
# $$\sum_{\text{steps}} \log \text{channel} \;+\; w_\text{LM} \sum_{t=1}^{m+1} \log p(y_t \mid y_{t-2}, y_{t-1}) \;-\; w_\text{distortion} \sum_{\text{steps}} \text{distortion} \;+\; w_\text{bonus} \cdot m$$
#
# The context of the first word is two `"<s>"` tokens. The last token $y_{m+1}$ is `"</s>"`, so the LM also judges whether the sentence may end there. Every word adds a negative log-probability, so the other terms favour translations that omit words. The last term, the **word bonus**, corrects this. (Papers often call it the *word penalty*, with the opposite sign.) The three weights are tuned on validation data.
#
# ### Exercise 3: the noisy-channel score
#
# Compute the log-linear score above, with natural logarithms. `steps` is in the order in which the decoder took them.
#
# - Each `Step` has a `position` in the source, a tuple of English `words` (which may be empty), and a `channel` score.
# - `weights` has the fields `language_model`, `distortion` and `word_bonus`.
# - `model(word, (two_back, one_back))` is the LM's probability of `word` after those two words.
#
# <details><summary>Hint 1</summary>
#
# Join all the steps' words into one list first, with `"<s>", "<s>"` before it and `"</s>"` after it. The LM's context continues from one step to the next.
# </details>
# <details><summary>Hint 2</summary>
#
# Compute the four terms separately, and check each against the docstring's example. A step with no words still has a channel score and a distortion.
# </details>


# %% nbgrader={"grade": false, "grade_id": "noisy_channel", "locked": false, "schema_version": 3, "solution": true, "task": false}
def noisy_channel(
    steps: list[Step], model: Callable[[str, tuple[str, str]], float], weights: Weights
) -> float:
    """The score of the translation that these steps write.

    Example: take the picture's steps, a model that always says 0.1, and
    Weights(language_model=1, distortion=0.5, word_bonus=2). The score is
    log(0.8 * 0.5 * 0.6 * 0.9) + 1 * 5 * log(0.1) - 0.5 * 3 + 2 * 4 = -6.545.
    """
    ### BEGIN SOLUTION
    score, last, english = 0.0, -1, []
    for step in steps:
        score += math.log(step.channel) - weights.distortion * abs(step.position - last - 1)
        last = step.position
        english += step.words
    padded = ["<s>", "<s>", *english, "</s>"]
    for i in range(2, len(padded)):
        score += weights.language_model * math.log(model(padded[i], (padded[i - 2], padded[i - 1])))
    return score + weights.word_bonus * len(english)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_noisy_channel", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 3} tags=["raises-exception"]
# Run this cell to test noisy_channel.
with lesson.test(
    noisy_channel,
    on_error=(
        "use `step.position`, `step.words` and `step.channel`; "
        "the model's second argument is a tuple of two words."
    ),
):
    steps = [
        Step(0, ("he",), 0.8),
        Step(1, ("has",), 0.5),
        Step(3, ("bought",), 0.6),
        Step(2, ("bread",), 0.9),
    ]
    queries = set()

    def model(word, context):
        require(
            isinstance(context, tuple) and len(context) == 2,
            f"The model's context must be a tuple of two words, not {context!r}.",
        )
        queries.add((*context, word))
        return 0.1

    channel = math.log(0.216)
    expect(
        "The picture's steps, with all three weights at 0",
        noisy_channel(steps, model, Weights(0, 0, 0)),
        channel,
        {
            "the channel scores themselves are added; add the logarithms.": 2.8,
            "the logarithm has base 10; use the natural logarithm.": math.log10(0.216),
            "the language model's term is not multiplied by its weight.": channel
            + 5 * math.log(0.1),
        },
    )
    expect(
        "The same, with a distortion weight of 1",
        noisy_channel(steps, model, Weights(0, 1, 0)),
        channel - 3,
        {
            "the distortions are added; they are a cost, so subtract them.": channel + 3,
            (
                "the distortion is |b - a|; the next word is free, so it should be |b - a - 1|."
            ): channel - 5,
            "the absolute value is missing; moving backwards costs too.": channel + 1,
        },
        hint="the distortions should be 0, 0, 1 and 2. The first step comes from position -1.",
    )
    expect(
        "The same, with only a language-model weight of 1",
        noisy_channel(steps, model, Weights(1, 0, 0)),
        channel + 5 * math.log(0.1),
        {
            "one token is not scored; there should be five: the four words and </s>.": channel
            + 4 * math.log(0.1)
        },
    )
    expect(
        "What the model was asked, as (two back, one back, word)",
        sorted(queries),
        sorted(
            [
                ("<s>", "<s>", "he"),
                ("<s>", "he", "has"),
                ("he", "has", "bought"),
                ("has", "bought", "bread"),
                ("bought", "bread", "</s>"),
            ]
        ),
        hint="the context is the two English words before, the earlier one first.",
    )
    steps = [Step(0, ("is", "reading", "it"), 1.0), Step(1, (), 1.0)]
    expect(
        "Two steps that write three words, with only a word bonus of 1",
        noisy_channel(steps, model, Weights(0, 0, 1)),
        3.0,
        {
            "the bonus is given twice; count the three English words, not steps.": 2.0,
            "the bonus is given six times; <s> and </s> do not count as words.": 6.0,
            "the bonus is given four times; </s> does not count as a word.": 4.0,
        },
    )
    ### BEGIN HIDDEN TESTS
    steps = [Step(2, ("a", "bb"), 0.5), Step(0, (), 0.25), Step(1, ("ccc",), 0.5)]
    expect(
        "A late start and an empty step",
        noisy_channel(
            steps,
            lambda word, context: 1 / (len(word) + 2 * len(context[0]) + 5 * len(context[1])),
            Weights(0.5, 0.3, 1.5),
        ),
        math.log(1 / 16) - 0.5 * math.log(22 * 13 * 15 * 23) - 1.5 + 4.5,
    )
    expect("No steps", noisy_channel([], model, Weights(2, 1, 1)), 2 * math.log(0.1))
    steps = [Step(position, ("a", "a"), 0.5) for position in (7, 0, 1)]
    expect(
        "Repeated trigrams, long distortions and a negative word bonus",
        noisy_channel(steps, lambda word, context: 1e-12, Weights(0.25, 2, -0.5)),
        3 * math.log(0.5) + 0.25 * 7 * math.log(1e-12) - 2 * (7 + 8) - 0.5 * 6,
    )
    ### END HIDDEN TESTS

# %% [markdown] slides=["Over a wide ...", "Suppose that system ...", "In the picture, ..."]
# ## 3. Comparing two systems
#
# Over a wide range of sizes, each doubling of the corpus adds about the same amount of BLEU. So learning curves are drawn on a **logarithmic** axis, where all doublings are equally wide. We join the measured points by straight lines *on that axis*, which is **linear interpolation** in the logarithm of the size.
#
# ![One curve is 6 behind at 1,000 words and 2 ahead at 16,000; they cross three quarters of the way along, at 8,000](figures/crossing.svg)
#
# Suppose that system A is behind by $d_0$ at size $s_0$, and ahead by $d_1$ at the next size, $s_1$. The lines meet at the size $s$, which lies a fraction $t$ of the way from $s_0$ to $s_1$ on this axis:
#
# $$t = \frac{d_0}{d_0 + d_1} \qquad \log s = (1 - t) \log s_0 + t \log s_1$$
#
# In the picture, $t = 6 / (6 + 2) = 3/4$. There are four doublings from 1,000 to 16,000, so the lines meet after three of them, at 8,000.
#
# ### Exercise 4: where two curves cross
#
# `sizes` is in increasing order, and `a` and `b` hold the scores of systems A and B at those sizes. Find the first two neighbouring sizes such that `a` is below `b` at the smaller size, and equal to or above `b` at the larger size. Return the size between them at which the lines meet, without rounding. If there are no such neighbours, return `None`: we do not extend a curve beyond what was measured.
#
# <details><summary>Hint 1</summary>
#
# Loop over `i`, and look at `b[i] - a[i]` and `a[i + 1] - b[i + 1]`. These are $d_0$ and $d_1$.
# </details>
# <details><summary>Hint 2</summary>
#
# The formula gives $\log s$, and you must return $s$. Check the conditions on $d_0$ and $d_1$ before you divide: which of them may be 0?
# </details>


# %% nbgrader={"grade": false, "grade_id": "crossing", "locked": false, "schema_version": 3, "solution": true, "task": false}
def crossing(sizes: list[int], a: list[float], b: list[float]) -> float | None:
    """The size at which `a` first catches up with `b`.

    Example: the picture's crossing([1000, 16000], [4, 22], [10, 20]) is 8000, up to rounding.
    """
    ### BEGIN SOLUTION
    for i in range(len(sizes) - 1):
        behind, ahead = b[i] - a[i], a[i + 1] - b[i + 1]
        if behind > 0 and ahead >= 0:
            t = behind / (behind + ahead)
            return math.exp((1 - t) * math.log(sizes[i]) + t * math.log(sizes[i + 1]))
    return None
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_crossing", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test crossing.
with lesson.test(
    crossing,
    on_error=(
        "the last size has no neighbour to its right, "
        "and two level points have no difference to divide by."
    ),
):
    expect(
        "The picture's example",
        crossing([1000, 16000], [4, 22], [10, 20]),
        8000.0,
        {
            "this is a straight line on an ordinary axis; interpolate the logarithms.": 12250.0,
            "t is measured from the larger size; measure it from the smaller size.": 2000.0,
            "this is the first measured size at which a is ahead; look between the two.": 16000.0,
            "this is the size's logarithm.": math.log(8000),
        },
    )
    expect(
        "A curve that stays behind",
        crossing([10, 20, 40], [1, 3, 5], [6, 6, 6]),
        None,
        hint="return None when no two neighbours fit.",
    )
    expect(
        "A curve that draws level at the last size",
        crossing([10, 20, 40], [1, 3, 6], [6, 6, 6]),
        40.0,
        {"no crossing is found, but being level at the larger size counts.": None},
    )
    expect(
        "A curve that is ahead from the start",
        crossing([10, 20], [7, 9], [6, 6]),
        None,
        hint="`a` must be below `b` at the smaller size.",
    )
    expect(
        "Curves that meet halfway between the sizes 2 and 3",
        crossing([2, 3], [0.25, 0.75], [0.5, 0.5]),
        math.sqrt(6),
        {"the result is a whole number; return the size without rounding.": 2.0},
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "Ahead, behind, and two catches",
        crossing([1, 10, 1000, 2000, 4000], [5, 1, 3, 1, 9], [2, 2, 2, 2, 2]),
        100.0,
    )
    expect("Level throughout", crossing([10, 20], [1, 1], [1, 1]), None)
    expect("Level, and then ahead", crossing([10, 20], [1, 2], [1, 1]), None)
    expect("A single size", crossing([10], [1], [2]), None)
    generator = seeded(0)
    for case in range(12):
        # Build two curves that first meet at a known size.
        sizes, i = [2, 3, 7, 20, 45], case % 4
        b = (10 * torch.randn(5, generator=generator)).tolist()
        size = sizes[i] + (sizes[i + 1] - sizes[i]) * (case + 1) / 13
        a = [score + math.log(x / size) for score, x in zip(b, sizes, strict=True)]
        expect(f"Curves that meet after size {sizes[i]}", crossing(sizes, a, b), size)
    ### END HIDDEN TESTS

# %% [markdown] slides=["The usual test", "From a test ...", "Paired means that"]
# Near a crossing the two scores are close, and another test set might reverse their order. A **significance test** estimates how likely that is. The usual test in translation is **paired bootstrap resampling** (Koehn 2004), which simulates new test sets from the one that we have:
#
# 1. From a test set of $n$ sentences, draw $n$ sentences at random *with replacement*. Some sentences are drawn several times, and some are not drawn. The result is a **resample**.
# 2. Score both systems on this resample.
# 3. Repeat this many times. If A has the higher score in at least 95% of the resamples, its lead is called **statistically significant**.
#
# *Paired* means that both systems are scored on the same resample. A resample with many easy sentences then raises both scores, and has little effect on their difference.
#
# BLEU is not an average of sentence scores. It first adds up counts over the whole test set, such as matching n-grams and lengths, and then computes one score from the sums. So we keep a row of counts for each sentence, add the rows that were drawn, and score the sum. For example, let `[7, 10]` mean seven correct words out of ten. A resample with the rows `[7, 10]`, `[7, 10]` and `[1, 5]` has the sum `[15, 25]`, so its share of correct words is 0.6.
#
# ### Exercise 5: the paired bootstrap
#
# `a` and `b` hold the rows of counts of systems A and B, and `score` turns a sum of rows into a score. `resamples` says how many resamples to draw. Return the share of them in which A's score is higher than B's. A tie does not count as a win. Take all random numbers from `generator`.
#
# <details><summary>Hint 1</summary>
#
# `torch.randint(n, (n,), generator=generator)` gives the row numbers of one resample.
# </details>
# <details><summary>Hint 2</summary>
#
# Indexing a tensor with a tensor of row numbers selects those rows, including repeats. How many sets of row numbers do you need for one resample of both systems?
# </details>


# %% nbgrader={"grade": false, "grade_id": "paired_bootstrap", "locked": false, "schema_version": 3, "solution": true, "task": false}
def paired_bootstrap(
    a: Tensor,
    b: Tensor,
    score: Callable[[Tensor], float],
    resamples: int,
    generator: torch.Generator,
) -> float:
    """How often A beats B.

    `a` and `b` are [sentences, counts], and `score` takes a sum of rows, [counts].

    Example: of two sentences, A is better on the first and B is as much better on the second.
    A wins only when the first is drawn twice, so the result is near 0.25.
    """
    ### BEGIN SOLUTION
    wins = 0
    for _ in range(resamples):
        draw = torch.randint(len(a), (len(a),), generator=generator)
        wins += score(a[draw].sum(dim=0)) > score(b[draw].sum(dim=0))
    return wins / resamples
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_paired_bootstrap", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test paired_bootstrap.
with lesson.test(
    paired_bootstrap,
    on_error="`score` takes one vector: the sum of the drawn rows over dimension 0.",
):

    def score(counts):
        require(
            counts.shape == (2,),
            f"`score` got a tensor of shape {list(counts.shape)}; "
            "it takes the sum of the rows, of shape [2].",
        )
        return counts[0].item() / counts[1].item()

    b = torch.tensor([[n * 37 % 90, 100] for n in range(20)])
    a = b + torch.tensor([1, 0])
    got = paired_bootstrap(a, b, score, 200, seeded(1))
    expect(
        "A is a little better on every sentence",
        got,
        1.0,
        {"A never wins. Is this how often B wins?": 0.0, "this is a count; return a share.": 200.0},
        hint="both systems must be scored on the same draw.",
    )
    expect(
        "Two equal systems",
        paired_bootstrap(b, b, score, 50, seeded(1)),
        0.0,
        {"ties are counted for A, but a tie is no win.": 1.0},
    )
    a, b = torch.tensor([[1, 1], [0, 1]]), torch.tensor([[0, 1], [1, 1]])
    got = paired_bootstrap(a, b, score, 1500, seeded(1))
    require(
        got not in (0, 1),
        "In the docstring's example, every resample came out the same. "
        "Draw with replacement, and afresh for each resample.",
    )
    require(
        abs(got - 0.25) < 0.06,
        f"The docstring's example should give about 0.25, not {float(got):.2f}. "
        "Each resample should have as many sentences as the test set, drawn with replacement.",
    )
    require(
        all(
            paired_bootstrap(a, b, score, 99, seeded(n))
            == paired_bootstrap(a, b, score, 99, seeded(n))
            for n in range(4)
        ),
        "The same seed gives another result: pass `generator` to the draw.",
    )
    # With these rows, a sum shows how often each of the five sentences was drawn.
    sums = []

    def record(counts):
        sums.append(counts.tolist())
        return 0.0

    paired_bootstrap(torch.eye(5), torch.eye(5), record, 400, seeded(1))
    for counts in sums:
        require(
            abs(sum(counts) - 5) < 1e-4,
            f"For five sentences with one count each, `score` got {counts}. It should get the sum "
            "of five rows, in which a sentence that is drawn twice counts twice.",
        )
    ### BEGIN HIDDEN TESTS
    a, b = torch.tensor([[0, 1], [0, 1], [60, 100]]), torch.tensor([[1, 1], [1, 1], [50, 100]])
    require(
        abs(paired_bootstrap(a, b, score, 1500, seeded(2)) - 19 / 27) < 0.06,
        "Score the sum of the drawn rows, not each sentence by itself.",
    )
    require(
        (torch.tensor(sums).float().mean(dim=0) - 1).abs().max() < 0.25,
        "Some sentences are drawn more often than others. All should be equally likely.",
    )
    # One row of A has a lead of 0.003, so A wins exactly when that row is drawn.
    b = torch.full((4, 2), 0.5)
    a = b + torch.tensor([[0, 0], [0, 0], [0, 0], [0.003, 0]])
    got = float(paired_bootstrap(a, b, score, 1000, seeded(3)))
    require(
        abs(got - (1 - 0.75**4)) < 0.07,
        f"A is slightly better on one sentence of four, and wins {got:.0%} of the resamples. "
        "That sentence should be in about 68% of them.",
    )
    expect(
        "The results of a single resample, over 60 seeds",
        sorted({float(paired_bootstrap(a, b, score, 1, seeded(n))) for n in range(60)}),
        [0.0, 1.0],
    )
    ### END HIDDEN TESTS

# %% [markdown]
# ## 4. The experiment: learning curves on small corpora
#
# Your functions now run the experiment. If one has not passed its test, the course's own version is used instead of yours. To use yours anyway, put its name in `insist`. The text is **Multi30k**, German captions of photographs with their English.
#
# The experiment uses these files of the library:
#
# - [Word alignment](../../course_lib/alignment/lexical.py): `em_step` is IBM Model 1, the method behind the statistical system's phrase table.
# - [The LSTM translator](../../course_lib/models/rnn.py): the neural system is `RNN`. See what `attention=True` adds to its decoder.
# - [The translation loss](../../course_lib/objectives/translation.py) and [the training loop](../../course_lib/training.py): `train_translator` runs `training_loop` on `translation_loss`.
# - [Beam search](../../course_lib/decoding.py): how the neural system finds its translation.

# %% tags=["skip-execution"]
from operator import itemgetter
from statistics import mean

from course_kit.data.corpora import load_parallel
from course_kit.data.documents import load_news
from course_kit.findings import load_finding
from course_kit.published import published
from course_kit.scale import held_out_size
from course_kit.statistical import StatisticalTranslator, tokenise
from course_kit.translation import (
    bleu,
    bleu_counts,
    bleu_of_counts,
    hunger_budgets,
    hunger_recipe,
    train_translator,
)
from course_kit.widgets import (
    LiveCurve,
    LiveFigure,
    bar_chart,
    heatmap,
    interval_chart,
    line_chart,
    show_table,
    size_playground,
)

# %% tags=["skip-execution"]
student = lesson.your_code(globals(), insist=[])  # for example, insist=["crossing"]

data = load_parallel("multi30k", "de", "en")
live = f"Live, on {data.label}"  # the caption of our results

# Cut one training corpus for each budget of English words.
budgets = hunger_budgets()
nested = student.nested_subsets(data.train, budgets, seeded(1))
subsets = dict(zip(budgets, nested, strict=True))

# Every system is scored on the same test set.
test = data.test[: held_out_size() // 2]
sources = [german for german, _ in test]
references = [english for _, english in test]


# %% [markdown]
# For each training corpus, what is the OOV rate of the German test sentences?


# %% tags=["skip-execution"]
def unknown_percent(train: list[Pair], test: list[Pair]) -> float:
    """The OOV rate of the German side, in lower case, as a percentage."""
    train_words = [tokenise(german.lower()) for german, _ in train]
    test_words = [tokenise(german.lower()) for german, _ in test]
    return 100 * student.unknown_rate(train_words, test_words)


rows = []
for size, pairs in subsets.items():
    unknown = unknown_percent(pairs, test)
    rows.append({"English words": size, "pairs": len(pairs), "German OOV rate (%)": unknown})
show_table(rows, live)

# %% [markdown]
# These corpora are very small: the smallest would fill a few pages. The statistical system learns from each in seconds. Before we compare systems, look at how it translates one sentence. Its search ends with up to twelve candidates, called an **n-best list**, and your score chooses among them.

# %% tags=["skip-execution"]
# Learn a statistical system from each corpus. `systems` maps a name and a size to a system.
systems = {"statistical": {}}
for size, pairs in subsets.items():
    systems["statistical"][size] = StatisticalTranslator.learn(pairs)

# Score the largest system's candidates for one sentence.
largest = systems["statistical"][budgets[-1]]
sentence = "Ein Mann, der einen Hut trägt, spielt Gitarre."
candidates = []
for steps in largest.candidates(sentence):
    total = student.noisy_channel(steps, largest.language_model, largest.weights)
    candidates.append((total, steps))

# Show the six with the highest scores.
candidates.sort(key=itemgetter(0), reverse=True)
rows = []
for total, steps in candidates[:6]:
    text = largest.to_text(steps)
    positions = " ".join(str(step.position) for step in steps)
    row = {"translation": text, "German words taken": positions, "score": f"{total:.2f}"}
    rows.append(row)
show_table(rows, f"{live}: {sentence}")

# %% [markdown]
# Look at the positions, which count from 0. The decoder takes word 6, *trägt*, before *einen Hut*. It has no grammar rules. It reorders because the LM's gain for *wearing a hat* is larger than the distortion cost. (Offline, a synthetic corpus with other words is used instead, so this example may not work.)
#
# Now we compare three systems:
#
# - The **statistical** system is the one that you have just seen.
# - **Statistical + big LM** has the same phrase table, but its LM is trained on the English side of *all* the training captions.
# - The **neural** system is the LSTM with attention from [lesson 08](../08_transformer/08_transformer.ipynb). To make the comparison fair, we adapt it to small corpora. It has a small subword vocabulary and strong **dropout** (in training, random features are set to zero). We keep the weights that did best on validation data.
#
# **Guess first:** how many words will the neural system need to match what the statistical one does with the smallest corpus?


# %% tags=["skip-execution"]
def translate(name: str, size: int, sentences: list[str]) -> list[str]:
    """Translate with one of the systems. The statistical ones rank candidates by your score."""
    system = systems[name][size]
    if name == "neural":
        return system.translate(sentences)
    return system.translate(sentences, score=student.noisy_channel)


# Learn the big LM from all the English, and combine it with each system's phrase table (`options`).
all_english = [english for _, english in data.train]
big_lm = largest.with_language_model(all_english).language_model
systems["statistical + big LM"] = {}
for size, system in systems["statistical"].items():
    systems["statistical + big LM"][size] = StatisticalTranslator(system.options, big_lm)

# %% [markdown]
# The next cell trains a neural system on each corpus, and adds one point to each learning curve as it goes. The training loss is measured with dropout and label smoothing, so it can lie above the validation loss.

# %% tags=["skip-execution"]
systems["neural"] = {}
hypotheses = {name: {} for name in systems}  # name -> size -> translations of the test set
curves = {name: {} for name in systems}  # name -> size -> BLEU
validation = data.valid[: len(test) // 4]
figure = LiveFigure()
for size, pairs in subsets.items():
    # Train the neural system of this size.
    callback = LiveCurve(f"The neural system learns from {size:,} words", live, small=True)
    neural, _ = train_translator(hunger_recipe(size), pairs, validation, callback=callback)
    systems["neural"][size] = neural
    # Score all three systems of this size.
    for name in systems:
        hypotheses[name][size] = translate(name, size, sources)
        curves[name][size] = bleu(hypotheses[name][size], references).value
    # Redraw the learning curves.
    chart = line_chart(
        curves,
        title="With little text, the statistical system is ahead",
        caption=f"{live}, {len(test)} test captions",
        x_title="English words of parallel text",
        y_title="BLEU",
        log_x=True,
    )
    chart.update_xaxes(tickvals=budgets)
    figure.show(chart)

# %% [markdown]
# The statistical system is far ahead. The neural system needs roughly ten times as much text to match its first point. A likely reason is that it has to learn from examples that the output depends on the source at all, while the statistical system has that assumption built in. But between the last two sizes, the neural curve is the steeper one. (We train the neural system only briefly here. Section 7 shows what it reaches when training goes on until it stops improving.)
#
# Which of these differences are statistically significant? Your bootstrap compares each of the other two systems with the plain statistical system.

# %% tags=["skip-execution"]
comparisons = []
for size in budgets:
    # BLEU's counts have one row for each test sentence.
    baseline_counts = bleu_counts(hypotheses["statistical"][size], references)
    for name in ("neural", "statistical + big LM"):
        counts = bleu_counts(hypotheses[name][size], references)
        # In what share of 1,000 resamples does this system beat the baseline?
        wins = student.paired_bootstrap(counts, baseline_counts, bleu_of_counts, 1000, seeded(1))
        row = {
            "English words": size,
            "system": name,
            "lead over statistical (BLEU)": curves[name][size] - curves["statistical"][size],
            "resamples won (%)": 100.0 * float(wins),
        }
        comparisons.append(row)
show_table(comparisons, f"{live}, 1,000 resamples")

# %% [markdown]
# The neural system is behind, whichever test sentences are drawn. The big LM changes the score only a little, and need not raise it at every size. A difference as small as this needs a significance test: at which sizes does the big LM win at least 95% of the resamples?
#
# The bootstrap measures only the variation that comes from the choice of test sentences. Another seed would give another training corpus and another network, and the bootstrap says nothing about that variation.
#
# ## 5. Playground: the errors of each system
#
# Choose a corpus size with the slider, and type your own German. Try a sentence that could not be the caption of a photograph, and one that contains a name. Suppose that a reader knows no German. Which system's errors would that reader notice?


# %% slides=["koehn2017"] tags=["skip-execution"]
def translate_with_all(size: int, sentence: str) -> dict[str, str]:
    """Each system's translation of one sentence."""
    translations = {}
    for name in systems:
        translations[name] = translate(name, size, [sentence])[0]
    return translations


# The published learning curves are drawn beside ours: name -> size -> BLEU.
rows, koehn_citation = published("koehn2017")
published_curves = {}
for name in ("statistical", "statistical + big LM", "neural"):
    published_curves[name] = {int(row["words"]): float(row[name]) for row in rows}

size_playground(
    translate_with_all,
    (curves, live),
    (published_curves, "Published: Koehn and Knowles (2017)"),
    "Eine Frau mit einem roten Hut füttert ein Pferd.",
)

# %% [markdown]
# ## 6. Variety and domain
#
# Now hold the amount fixed, and change the kind of text. We train the statistical system, since it is quick, on three corpora of the middle size: any captions, only captions with a dog in them, and everyday sentences from **Tatoeba**. Each is tested on captions, on everyday sentences, and on news from **NTREX**. (Offline, the same synthetic corpus is used for all three sets, so there are no domains to compare.)

# %% tags=["skip-execution"]
everyday = load_parallel("tatoeba", "de", "en")
news = load_news("de", "en")

# Three training corpora, all cut to the middle budget.
dog_captions = [(german, english) for german, english in data.train if " dog" in english]
domains = {"captions": data.train, "dog captions": dog_captions, "everyday": everyday.train}
train_sets = {}
for domain, pairs in domains.items():
    train_sets[domain] = student.nested_subsets(pairs, [budgets[1]], seeded(1))[0]

# Three test sets. The news comes as whole stories, of which we take every 15th sentence.
news_pairs = []
for story in news.items:
    news_pairs.extend(zip(story.source, story.target, strict=True))
news_pairs = news_pairs[::15]
test_sets = {
    "captions": test[: len(test) // 2],
    "everyday": everyday.test[: len(test) // 2],
    "news": news_pairs[: len(test) // 4],
}

# %% [markdown]
# Train on each corpus, and score on each test set. That fills two grids, with a row for each corpus: one of BLEU, and one of OOV rates.

# %% tags=["skip-execution"]
bleu_grid, unknown_grid = [], []
for train_pairs in train_sets.values():
    system = StatisticalTranslator.learn(train_pairs)
    bleu_row, unknown_row = [], []
    for test_pairs in test_sets.values():
        # Translate this test set, and measure it in both ways.
        test_sources = [german for german, _ in test_pairs]
        test_references = [english for _, english in test_pairs]
        translations = system.translate(test_sources, score=student.noisy_channel)
        bleu_row.append(bleu(translations, test_references).value)
        unknown_row.append(unknown_percent(train_pairs, test_pairs))
    bleu_grid.append(bleu_row)
    unknown_grid.append(unknown_row)


# %% [markdown]
# Draw both grids.


# %% tags=["skip-execution"]
def show_grid(grid: list[list[float]], title: str, unit: str) -> None:
    """Draw a grid as a heatmap of whole numbers."""
    rounded = []
    for row in grid:
        rounded.append([round(value) for value in row])
    labels = dict.fromkeys([data.label, everyday.label, news.label])  # without repeats
    heatmap(
        rounded,
        list(train_sets),
        list(test_sets),
        title=title,
        caption=f"Live, on {', '.join(labels)}; {budgets[1]:,} words each",
        row_title="trained on",
        column_title="tested on",
        value=unit,
    ).show()


show_grid(bleu_grid, "A system does best in its training domain", "BLEU")
show_grid(unknown_grid, "A high OOV rate goes with a low BLEU", "OOV rate (%)")

# %% [markdown]
# The amount of text is the same in every row, but the scores are very different. Less variety has a small cost: with the dog captions, more words are OOV, even in other captions. A **domain mismatch** between training and test data has a very large cost. Captions hardly ever contain *I*, *you* or a question, so about half of an everyday sentence is OOV for a system trained on captions. News is **out-of-domain** for all three corpora, and none of the systems translates it well.
#
# ## 7. The papers' results beside ours
#
# First, our own learning curves over a wider range, up to nearly all of Multi30k. There are three seeds, each with its own corpora. For a fair comparison, each network was trained until its validation BLEU stopped improving, with the better of two dropout rates.

# %% slides=true tags=["skip-execution"]
# The recorded curves: name -> size -> one BLEU score for each seed.
finding = load_finding("data_hunger")
recorded = {}
for name, line in finding.lines().items():
    recorded[name] = {int(size): scores for size, scores in line.items()}

line_chart(
    recorded,
    title="With more text and longer training, the neural system catches up",
    caption=finding.caption,
    x_title="English words of parallel text",
    y_title="BLEU",
    log_x=True,
)

# %% [markdown]
# Compare the left part with your own curves. Longer training adds several BLEU to the neural system, but it is still far behind on small corpora. Its curve is steeper, however, and at the largest size it is a little ahead with every seed.
#
# The claim that we set out to test has two parts: the neural system starts behind, and it gains more from more text. The next chart shows each part as a difference in BLEU. Its **confidence interval** is the range that holds 95% of the differences when the bootstrap resamples both the seeds and the test sentences.

# %% slides=true tags=["skip-execution"]
interval_chart(finding, title="Both parts of the claim hold")

# %% [markdown]
# Both intervals lie far above zero. Koehn and Knowles (2017) ran this comparison with up to a thousand times as much text as Multi30k has, and a *phrase-based* statistical system, whose phrase table has source phrases of several words.

# %% tags=["skip-execution"]
line_chart(
    published_curves,
    title="The neural system starts far behind, and ends ahead",
    caption=koehn_citation,
    x_title="English words of parallel text",
    y_title="BLEU",
    log_x=True,
)

# %% [markdown]
# Your `crossing` says where the neural system catches up, in the paper's curves and in ours.

# %% tags=["skip-execution"]
# Average the recorded curves over their seeds.
recorded_means = {}
for name, line in recorded.items():
    recorded_means[name] = {size: mean(scores) for size, scores in line.items()}

all_curves = {"published": published_curves, "recorded": recorded_means, live: curves}
crossings = []
for origin, lines in all_curves.items():
    for baseline in ("statistical", "statistical + big LM"):
        # Where does the neural curve reach this baseline's?
        sizes = list(lines[baseline])
        neural_scores = list(lines["neural"].values())
        baseline_scores = list(lines[baseline].values())
        size = student.crossing(sizes, neural_scores, baseline_scores)
        if size:
            rounded = float(f"{size:.2g}")  # two significant digits
            where = f"{rounded:,.0f}"
        else:
            where = "no size that was measured"
        row = {"curves": origin, "neural catches up with": baseline, "at (English words)": where}
        crossings.append(row)
show_table(crossings)

# %% [markdown]
# In the paper, the neural system needs well over ten million words to catch up, and nearly ten times as many when the statistical system has a big LM. Our recorded curves have the same shape, but they cross with less than a hundredth of that text. So the size at which two curves cross is not a constant. Here are three differences that probably matter:
#
# - Captions are short and much alike, so both systems need far less text than the paper's for the same BLEU.
# - Our statistical system is simpler than theirs, and our neural system is adapted to small corpora.
# - Our big LM adds little. It is trained only on more captions, and at the largest size there are hardly any more. Theirs was trained on far more text than the parallel corpus.
#
# Most real text is more varied than captions, and low-resource pairs lie far to the left of the paper's crossing. Zoph et al. (2016) had four such pairs, and compared a neural system with a statistical one that also uses English syntax.

# %% slides=true tags=["skip-execution"]
# One bar for each system and language.
rows, citation = published("zoph2016")
bars = {"statistical": {}, "neural": {}}
for row in rows:
    label = f"{row['language']}, {row['English words (millions)']} million words"
    for name in bars:
        bars[name][label] = float(row[name])

bar_chart(
    bars,
    title="On four small corpora, the neural system loses by 7 to 13 BLEU",
    caption=citation,
    y_title="BLEU",
)

# %% [markdown]
# The gap is widest for Urdu, which has the least text. Careful tuning for small corpora can move the crossing to a much smaller size (Sennrich and Zhang 2019), but the neural system still depends strongly on the amount of data.
#
# ### Can we translate between all languages yet?
#
# WikiMatrix (Schwenk et al. 2019) mined Wikipedia for translations, as in [lesson 03](../03_alignment_and_mining/03_alignment_and_mining.ipynb), and trained a neural system for each translation direction that had enough text. Here are 25 languages, into and out of English.


# %% slides=true tags=["skip-execution"]
def bleu_into_english(row: dict[str, str]) -> float:
    return float(row["into English"])


# One bar for each direction and language, with the best language first.
rows, citation = published("wikimatrix")
rows.sort(key=bleu_into_english, reverse=True)
bars = {}
for direction in ("into English", "out of English"):
    bars[direction] = {row["language"]: float(row[direction]) for row in rows}

chart = bar_chart(
    bars,
    title="Even with English on one side, quality varies tenfold",
    caption=citation,
    y_title="BLEU",
)
chart.update_traces(texttemplate="")  # there is no room for a number on each bar
chart.update_xaxes(title="language")

# %% [markdown]
# In both directions, Norwegian, Danish, Portuguese, French and Spanish lead, and Korean and Japanese come last. (BLEU counts words, so scores *into different languages* compare only roughly.) Yet these directions are among those with the most data. Among 26 languages there are $26 \times 25 = 650$ directions, and only 50 involve English. Most of the others score between 5 and 25, except between closely related languages such as Danish and Norwegian. Many had too little text to train on at all. Christof Monz's lecture *Cross-Lingual NLP*, where we read these figures, judges 86% of the directions to be poor.
#
# Two causes are likely. Most directions have little parallel text: of WikiMatrix's 135 million pairs, a quarter have English on one side, and the rest are spread over some 1,500 other language pairs. And a model for one direction generalises little beyond its own training text, and shares nothing with the model for another direction. The Turkish system must learn to write English from scratch, although the French one already knows how. Reusing that knowledge is called **transfer learning**, and is [lesson 10](../10_parent_child/10_parent_child.ipynb)'s subject.
#
# ## 8. Check your understanding
#
# Return the letter of your choice, as in `return "a"`.

# %% [markdown]
# **Question 1.** You have 5,000 Uzbek–English pairs, and find a billion words of monolingual English. Which part of this lesson's systems can use that English as it is?
#
# - (a) The statistical system's phrase table.
# - (b) The statistical system's language model.
# - (c) The neural system's decoder and output layer.
# - (d) None: every part needs sentence pairs.


# %% nbgrader={"grade": false, "grade_id": "plain_english", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def plain_english() -> str:
    ### BEGIN SOLUTION
    # a: The phrase table is extracted from aligned sentence pairs, and this text has only one language.
    # b: It models English alone. The noisy-channel model separates the language model from the translation model, so each can have its own data.
    # c: They are trained to predict English from a source sentence, and this text has none. Using monolingual text needs a further method, such as pretraining.
    # d: One of the three systems in the experiment used English sentences without their German.
    return "b"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_plain_english", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(plain_english)

# %% [markdown]
# **Question 2.** System A leads B by 0.4 BLEU, and wins 99% of the bootstrap's resamples. What may you conclude?
#
# - (a) A's method would almost certainly beat B's with another training seed.
# - (b) A's translation is better than B's for about 99% of the test sentences.
# - (c) The difference is large enough for most readers to notice it.
# - (d) This A would very likely beat this B on other text of the same kind.


# %% nbgrader={"grade": false, "grade_id": "significant", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def significant() -> str:
    ### BEGIN SOLUTION
    # a: The bootstrap resamples test sentences. It never trains a system again.
    # b: Each resample is scored as a whole. A may be worse on nearly half of the sentences.
    # c: A difference can be statistically significant and still too small to matter.
    # d: Resampling the test set shows only this. It says nothing about other seeds or other domains, or about whether the difference matters.
    return "d"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_significant", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(significant)

# %% [markdown]
# **Question 3.** A system scores 10 BLEU with 10,000 words, and 14 with 20,000. If its curve stays straight on a logarithmic axis, how many words does it need for 26?
#
# - (a) 50,000.
# - (b) 80,000.
# - (c) 160,000.
# - (d) 260,000.


# %% nbgrader={"grade": false, "grade_id": "doubling", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def doubling() -> str:
    ### BEGIN SOLUTION
    # a: That assumes 4 BLEU for each further 10,000 words. On this axis, it is 4 BLEU for each doubling.
    # b: That is two more doublings, which give 22.
    # c: It needs three more doublings. Each gain of 4 BLEU needs as much new text as the whole corpus so far, and real curves also flatten.
    # d: BLEU is not proportional to size: twice the text did not give twice the score.
    return "c"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_doubling", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(doubling)

# %% [markdown]
# ### Reflection
#
# A clinic needs German → English for its leaflets. It has 40,000 words of translated leaflets, and can pay for one thing: 40,000 more, a million translated words of news, or a million words of monolingual English medical text. In 100 to 200 words, advise it.
#
# | Points | For |
# |---|---|
# | 1 | a choice of system, with figures from your run, and how its mistakes would look |
# | 2 | what each of the three offers would bring, argued from this lesson's results |
# | 1 | how to check the choice before paying, and one reason why our results may not carry over |

# %% [markdown] nbgrader={"grade": true, "grade_id": "reflection", "locked": false, "schema_version": 3, "solution": true, "task": false, "points": 4}
# I would start with the statistical system. At 40,000 words it scored 32 BLEU in my run, and the neural system scored 21. It also copies OOV words, so a reader can see the error, whereas the neural system always generates English words. In a clinic, a visible error is safer.
#
# I would buy more leaflets. Each doubling of in-domain text gave the statistical system about 3.5 BLEU. The news is 25 times as much text, but domain mattered greatly in my run: the system trained on captions scored 25 on captions and 2 on news. Monolingual English improves only the language model, which gained about one point at best, and it adds nothing to the phrase table.
#
# Before paying, I would hold out some leaflets, and draw a learning curve on nested subsets of the rest. If it still rises and the OOV rate is high, more leaflets will help. Our results may not apply, because we never compared a small in-domain corpus with a large out-of-domain one, and leaflets vary more than captions. A person must check every leaflet anyway.

# %% [markdown]
# **Your score.** This cell adds up the tests that have passed, and lists what is left.

# %% tags=["skip-execution"]
lesson.score()

# %% [markdown] slides=["Summary ..."]
# ## Summary
#
# - A statistical system combines a phrase table, a language model and a distortion cost. Its strong inductive bias lets it learn from little text.
# - A neural system needs more parallel text. In the published learning curves, and in our recorded ones, it starts lower, rises more steeply, and ends higher.
# - The domain and variety of the training data matter as well as its amount. The OOV rate is a quick check of all three.
# - A small difference in BLEU needs a significance test. The bootstrap covers the choice of test sentences, but not the training seed.
#
# | Term | What it means |
# |---|---|
# | low-resource | Having too little training data, or too little of the right kind. |
# | learning curve | A system's score, plotted against the size of its training data. |
# | out-of-vocabulary (OOV) | Not occurring in the training data. |
# | domain mismatch | Training data and test data are different kinds of text. |
# | SMT, NMT | Statistical and neural machine translation. |
# | noisy-channel model | Choosing the $y$ that maximises $p(x \mid y)\,p(y)$. |
# | phrase table | A list of source phrases, their translations and their scores. |
# | n-gram language model | A model that predicts a word from the $n - 1$ words before it, by counting. |
# | smoothing | Giving some probability to events that were not seen in training. |
# | distortion | The distance by which the decoder departs from the source order; it has a cost. |
# | log-linear model | A score that is a weighted sum of features, such as log-probabilities. |
# | n-best list | The best few translations that a search found. |
# | paired bootstrap resampling | A significance test that scores two systems on the same resamples of the test set. |
# | inductive bias | The assumptions that a model makes before it sees any data. |
#
# ## Further reading
#
# - Koehn and Knowles (2017), [Six Challenges for Neural Machine Translation](https://arxiv.org/abs/1706.03872): amount and domain are the first two.
# - Sennrich and Zhang (2019), [Revisiting Low-Resource Neural Machine Translation](https://arxiv.org/abs/1905.11901), a reply.
# - Brown et al. (1993), [The Mathematics of Statistical Machine Translation](https://aclanthology.org/J93-2003/), for the noisy channel.
# - Koehn (2004), [Statistical Significance Tests for Machine Translation Evaluation](https://aclanthology.org/W04-3250/).
# - Zoph et al. (2016), [Transfer Learning for Low-Resource Neural Machine Translation](https://arxiv.org/abs/1604.02201), and Schwenk et al. (2019), [WikiMatrix](https://arxiv.org/abs/1907.05791).
# - The data: [Multi30k](https://arxiv.org/abs/1605.00459), [Tatoeba](https://tatoeba.org) and [NTREX](https://aclanthology.org/2022.sumeval-1.4/).
#
# **Next:** [lesson 10](../10_parent_child/10_parent_child.ipynb) starts a low-resource model from one that was trained on a large corpus.
