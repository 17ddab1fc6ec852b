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

# %% [markdown] slides=["Read this, and", "Kız bir sepet", "Now try the", "How much of"]
# # 06 · Within and across: does the model connect its languages?
#
# Read this, and answer the question.
#
# > *Kız bir sepet tutuyor. Öğrenci şarkı söylüyor.* **Kim şarkı söylüyor?**
#
# You need no Turkish. The question ends with two words that are also in the text. Find them there, and take the word before them: *Öğrenci*, the student, is singing. You answered by **lexical overlap**, that is, by matching identical words. Now try the same text with the question **Who is holding a basket?** No words match. To answer *Kız*, the girl, you must know that *sepet* means *basket*.
#
# A model that is trained to answer in English, and then answers in Turkish, is said to show **crosslingual transfer**. But it may only have learned to use lexical overlap, which works inside any language. **How much of a multilingual model's score survives when its input mixes two languages?**
# You will read six published heatmaps. Then you will compute such heatmaps for real encoders that were pretrained with and without translations, read their mistakes, and run one of them on your own sentences.
#
# By the end you can build mixed-language test sets, extract and score answers in several scripts, and check a table of results against its own data. Allow about two hours, three minutes of them for running a model.
#
# **Before you start.** You need Python's lists and dictionaries, and the indexing of PyTorch tensors. Lessons [04](../04_xlm/04_xlm.ipynb) and [05](../05_infoxlm/05_infoxlm.ipynb) explain the encoders and their pretraining objectives; this lesson repeats what you need of them. The [glossary](../../docs/glossary.md) lists the course's terms and symbols.
#
# **How to work.** In each exercise, replace `raise NotImplementedError()` with your code, run the cell, then run the folded test cell below it. A failing test shows what it expected, and names your mistake if it
# recognises it. Use Python and PyTorch, but not the functions of the course's packages (`course_lib`, `course_kit`). Grading also tries other inputs, under the same rules.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import unicodedata
from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

from course_kit.checks import expect, expect_several, require
from course_kit.lesson import Lesson

lesson = Lesson("06_within_across", version=2)
Grid = dict[str, dict[str, float]]  # grid[first part's language][second part's language] is a score


def is_punctuation(character: str) -> bool:
    return unicodedata.category(character).startswith("P")


def is_unspaced(character: str) -> bool:
    """Whether it is Chinese or Thai, which are written without spaces between words."""
    return "\u4e00" <= character <= "\u9fff" or "\u0e00" <= character <= "\u0e7f"


# %% [markdown] slides=["In natural language ...", "Task First part", "So the usual", "In that evaluation,", "But item $n$ ..."]
# ## 1. Two tasks with two parts
#
# Both of our tasks have an input with two parts. In **natural language inference** (NLI), the model reads a *premise* and a *hypothesis*. It must say whether the hypothesis follows from the premise (*entailment*), conflicts with it (*contradiction*), or does neither (*neutral*). In **extractive question answering** (QA), it reads a text, the *context*, and a *question*. It must mark the answer as a **span**: a sequence of consecutive tokens of the context.
#
# | Task | First part | Second part | Answer | Test set |
# |---|---|---|---|---|
# | NLI | premise: *The old man is reading.* | hypothesis: *The man is not reading.* | contradiction | XNLI, in 15 languages |
# | QA | context: *The old man sings.* | question: *Who sings?* | *old man* | XQuAD, of which we use 11 languages |
#
# **A reminder.** The model is a pretrained Transformer **encoder**. It reads the two parts as one sequence, and gives each token a vector, the token's **hidden state** (*state* for short). In each layer, **self-attention** lets every token take a weighted mean of information from the other tokens. This is how a word of the question can be related to a word of the context. Section 1 of [lesson 04](../04_xlm/04_xlm.ipynb) has the formula and an example.
#
# To **fine-tune** an encoder, we add a small output layer, the **task head**, and train both on labelled examples of the task. Such examples are expensive, and most are in English (MultiNLI and SQuAD, for our two tasks). Only small test sets have been translated by people. So the usual evaluation is **zero-shot transfer**: fine-tune on English, and test in other languages without any training examples in them.
#
# In that evaluation, the two parts are always in the same language. But item $n$ of the test set has the same meaning in every language, so we can take its first part from one language and its second part from another (Rajaee and Monz 2024). With $K$ languages, this gives a $K \times K$ table of scores, which we call a **grid** and draw as a heatmap.
#
# ### Exercise 1: mixed-language pairs
#
# `test[language]` is a list of items, and each item is a tuple `(first part, second part, answer)`. For NLI, the answer is a label. For QA, it is a pair of character **offsets** `(start, end)`, such that the answer's text is `context[start:end]`. The offsets differ from language to language, and must fit the context that you take.
#
# Return a new list of the mixed items, in the same order. Do not change `test`.
#
# <details><summary>Hint 1</summary>
#
# `zip` goes through the lists of the two languages together.
# </details>
# <details><summary>Hint 2</summary>
#
# The offsets count characters of the context. Which language's offsets fit the context that you took?
# </details>


# %% nbgrader={"grade": false, "grade_id": "mixed_pairs", "locked": false, "schema_version": 3, "solution": true, "task": false}
def mixed_pairs(test: dict[str, list[tuple]], first: str, second: str) -> list[tuple]:
    """Items whose first part is in the language `first`, and whose second is in `second`.

    >>> test = {
    ...     "en": [("The dog barks.", "Who barks?", (4, 7))],
    ...     "de": [("Der Hund bellt.", "Wer bellt?", (4, 8))],
    ... }
    >>> mixed_pairs(test, "de", "en")
    [('Der Hund bellt.', 'Who barks?', (4, 8))]
    """
    ### BEGIN SOLUTION
    return [(a[0], b[1], a[2]) for a, b in zip(test[first], test[second], strict=True)]
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_mixed_pairs", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test mixed_pairs.
with lesson.test(
    mixed_pairs, on_error="`test[language]` is a list of tuples, each with three entries."
):
    test = {
        "en": [("A cat eats.", "Who eats?", (2, 5)), ("It is red.", "What colour?", (6, 9))],
        "fr": [
            ("Un chat mange.", "Qui mange ?", (3, 7)),
            ("Il est rouge.", "Quelle couleur ?", (7, 12)),
        ],
    }
    before = {language: list(items) for language, items in test.items()}
    got = mixed_pairs(test, "fr", "en")
    require(isinstance(got, list), f"The result is a {type(got).__name__}. It should be a list.")
    require(test == before, "Your code changes `test`. It should build a new list.")
    expect(
        "The number of items",
        len(got),
        2,
        {"every context is paired with every question; item n goes with item n only.": 4},
    )
    english_offsets = ("Un chat mange.", "Who eats?", (2, 5))
    expect(
        "The first item, with French first and English second",
        got[0],
        ("Un chat mange.", "Who eats?", (3, 7)),
        {
            "the offsets are in the question's language; take the context's.": english_offsets,
            "the languages are swapped.": ("A cat eats.", "Qui mange ?", (2, 5)),
            "both parts come from one language; the second should be in `second`.": test["fr"][0],
        },
    )
    expect("The second item", got[1], ("Il est rouge.", "What colour?", (7, 12)))
    ### BEGIN HIDDEN TESTS
    test = {
        x: [(f"{x} premise {n}", f"{x} hypothesis {n}", n) for n in (2, 0, 0, 1)]
        for x in ("en", "de", "tr")
    }
    expect(
        "NLI, Turkish and German",
        mixed_pairs(test, "tr", "de"),
        [(f"tr premise {n}", f"de hypothesis {n}", n) for n in (2, 0, 0, 1)],
    )
    got = mixed_pairs(test, "de", "de")
    expect("One language twice", got, test["de"])
    require(got is not test["de"], "The result is a list of `test`. It should be a new list.")
    ### END HIDDEN TESTS

# %% [markdown] slides=["Write $S(a, b)$ ...", "The gap is", "Always read the"]
# ## 2. Within-language and across-language scores
#
# Write $S(a, b)$ for the score with the first part in language $a$ and the second part in language $b$. It is in row $a$ and column $b$ of the grid. We summarise the grid by two scores for each language $\ell$:
#
# $$\text{within}(\ell) = S(\ell, \ell) \qquad \text{across}(\ell) = \frac{1}{2(K-1)} \sum_{\ell' \ne \ell} \big(S(\ell, \ell') + S(\ell', \ell)\big)$$
#
# ![The within score is the diagonal cell; the across score is the mean of the rest of that row and column](figures/grid.svg)
#
# The **within score** has both parts in $\ell$. It is the usual zero-shot score. The **across score** is the mean of the cells that have exactly one part in $\ell$. It needs both the row and the column, because a grid is not symmetric. A model may answer an English question about a Turkish text, and fail on a Turkish question about an English text.
#
# The **gap** is the within score minus the across score: in the picture, $80 - 45 = 35$ for German. It says how much the model loses when the languages are mixed. Always read the gap together with the scores, because a model that guesses at random has no gap.
#
# ### Exercise 2: within
#
# Return the within score of `language`. A grid is a dictionary of dictionaries, whose keys are the names of the languages.
#
# <details><summary>Hint 1</summary>
#
# `grid["de"]` is the row of German. It is a dictionary too, with one entry for each column.
# </details>
# <details><summary>Hint 2</summary>
#
# The within score is a single cell, and not a mean. In which row and column is it?
# </details>


# %% nbgrader={"grade": false, "grade_id": "within", "locked": false, "schema_version": 3, "solution": true, "task": false}
def within(grid: Grid, language: str) -> float:
    """The score with both parts in `language`.

    Example: in the picture, within(grid, "de") is 80.
    """
    ### BEGIN SOLUTION
    return grid[language][language]
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_within", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test within.
with lesson.test(within, on_error="index the grid with language names, as in `grid[row][column]`."):
    grid = {
        "en": {"en": 90, "de": 60, "tr": 40},
        "de": {"en": 70, "de": 80, "tr": 30},
        "tr": {"en": 50, "de": 20, "tr": 75},
    }
    expect(
        "within(grid, 'de') for the picture's grid",
        within(grid, "de"),
        80.0,
        {
            "the second part is in English; both parts should be in `language`.": 70.0,
            "this is the row's mean, or the English row's cell; take the diagonal cell.": 60.0,
            "this is the mean of the whole diagonal; take one cell.": 245 / 3,
        },
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "A diagonal that is not the row's best",
        within({"a": {"b": 9, "a": 1}, "b": {"b": 2, "a": 7}}, "a"),
        1.0,
    )
    grid = {"a": {"a": 0.0, "b": 3.5}, "b": {"a": 8.25, "b": -41.237}}
    expect("Zero, and a fraction", [within(grid, x) for x in "ab"], [0.0, -41.237])
    ### END HIDDEN TESTS

# %% [markdown]
# ### Exercise 3: across
#
# Return the across score of `language`, without rounding. A grid has at least two languages. Its rows may list their columns in different orders.
#
# <details><summary>Hint 1</summary>
#
# First list the other languages. Each gives two cells.
# </details>
# <details><summary>Hint 2</summary>
#
# For one other language, one cell is in the row of `language` and the other is in its column. How many cells does that make in all?
# </details>


# %% nbgrader={"grade": false, "grade_id": "across", "locked": false, "schema_version": 3, "solution": true, "task": false}
def across(grid: Grid, language: str) -> float:
    """The mean score with exactly one part in `language`.

    Example: in the picture, across(grid, "de") is (70 + 30 + 60 + 20) / 4 = 45.
    """
    ### BEGIN SOLUTION
    others = [other for other in grid if other != language]
    return sum(grid[language][x] + grid[x][language] for x in others) / (2 * len(others))
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_across", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test across.
with lesson.test(across, on_error="index the grid with language names, as in `grid[row][column]`."):
    grid = {
        "en": {"en": 90, "de": 60, "tr": 40},
        "de": {"en": 70, "de": 80, "tr": 30},
        "tr": {"en": 50, "de": 20, "tr": 75},
    }
    expect(
        "across(grid, 'de') for the picture's grid",
        across(grid, "de"),
        45.0,
        {
            "this is the row alone; add the column.": 50.0,
            "this is the column alone; add the row.": 40.0,
            "the diagonal is counted twice; it should be left out.": 340 / 6,
            "the diagonal is counted once; it should be left out.": 52.0,
            "the sum is divided by 2K; it has only 2(K - 1) cells.": 30.0,
            (
                "the sum is divided by the number of other languages; divide by twice their number."
            ): 90.0,
        },
    )
    expect(
        "across(grid, 'tr') after grid['tr']['en'] = 51",
        across(grid | {"tr": {"en": 51, "de": 20, "tr": 75}}, "tr"),
        35.25,
        {"the result is a whole number; it should not be rounded.": 35.0},
    )
    ### BEGIN HIDDEN TESTS
    expect("Two languages", across({"a": {"b": 9, "a": 1}, "b": {"b": 2, "a": 7}}, "b"), 8.0)
    grid = {a: {b: 10.0 * i + j for j, b in enumerate("wxyz")} for i, a in enumerate("wxyz")}
    expect("Four languages", across(grid, "w"), 11.0)
    scores = torch.randn(5, 5, generator=torch.Generator().manual_seed(0)).round(decimals=3)
    scores[0, 1], scores[2, 0], scores[3, 3], scores[3, 4] = 0.0, 0.0, 1.5, 1.5
    grid = {
        str(i): {str(j % 5): scores[i, j % 5].item() for j in range(i, i + 5)} for i in range(5)
    }
    expect(
        "Random scores, with zeros and repeats",
        [across(grid, x) for x in grid],
        ((scores.sum(0) + scores.sum(1) - 2 * scores.diagonal()) / 8).tolist(),
    )
    ### END HIDDEN TESTS

# %% [markdown]
# Results are often published twice: as a heatmap, and as a table that summarises it. You can then check one against the other. Expect small differences, because both were rounded. If the cells have one decimal, their mean may be wrong by 0.05, and rounding the mean for the table may add another 0.05.
#
# ### Exercise 4: does the table match its heatmap?
#
# `printed` holds the table's score for some of the languages. `score(grid, language)` computes the same score from the grid. Return a list of the languages for which the two differ by more than `tolerance`. The sign of a difference does not matter. Sort the list by the size of the difference, the largest first. Equal differences may come in any order.
#
# <details><summary>Hint 1</summary>
#
# A printed score can be too high or too low. Go through `printed`, which may have fewer languages than the grid.
# </details>
# <details><summary>Hint 2</summary>
#
# Compute each language's difference once, and keep it in a dictionary. Then look up the arguments `key` and `reverse` of `sorted`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "disagreements", "locked": false, "schema_version": 3, "solution": true, "task": false}
def disagreements(
    printed: dict[str, float], grid: Grid, score: Callable[[Grid, str], float], tolerance: float
) -> list[str]:
    """The languages whose printed score does not follow from the grid, largest difference first.

    Example: if the picture's within scores are printed as en 90.1, de 79 and tr 78,
    a tolerance of 0.5 gives ["tr", "de"].
    """
    ### BEGIN SOLUTION
    differences = {}
    for language, value in printed.items():
        differences[language] = abs(value - score(grid, language))
    languages = [x for x in differences if differences[x] > tolerance]
    return sorted(languages, key=differences.get, reverse=True)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_disagreements", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test disagreements.
with lesson.test(
    disagreements, on_error="call `score(grid, language)` for each language in `printed`."
):
    grid = {x: dict.fromkeys(["en", "de", "tr", "fr"], 50.0) for x in ["en", "de", "tr", "fr"]}
    got = disagreements(
        {"en": 50.25, "fr": 51.0, "tr": 47.0, "de": 52.0}, grid, lambda grid, x: grid[x][x], 0.5
    )
    expect(
        "Every cell is 50, and the table has en 50.25, fr 51, tr 47 and de 52",
        got,
        ["tr", "de", "fr"],
        {
            "scores that are too low are missed; take the absolute difference.": ["de", "fr"],
            "scores that are too high are missed; take the absolute difference.": ["tr"],
            "the order is reversed; the largest difference comes first.": ["fr", "de", "tr"],
            "the list is in the table's order; sort it by the difference.": ["fr", "tr", "de"],
            "the list is sorted by name; sort it by the difference.": ["tr", "fr", "de"],
            "the tolerance is not used; leave out smaller differences.": ["tr", "de", "fr", "en"],
        },
    )
    expect(
        "A difference of exactly the tolerance, in a table with one language",
        disagreements({"en": 50.5}, grid, lambda grid, x: grid[x][x], 0.5),
        [],
        {"an equal difference counts; it should be more than the tolerance.": ["en"]},
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "Another score, on a shorter table",
        disagreements({"fr": 100.0, "de": 50.0}, grid, lambda grid, x: 2 * grid[x][x], 1),
        ["de"],
    )
    grid = {x: dict.fromkeys("abcdef", 7.0 * i) for i, x in enumerate("abcdef")}
    printed = {"e": 28.04, "a": -2.5, "f": 35.0, "c": 16.5, "b": 6.98, "d": 12.0}
    for tolerance, count in [(0, 5), (0.03, 4), (2.4, 3), (3, 1), (10, 0)]:
        got = disagreements(printed, grid, lambda grid, x: grid[x][x], tolerance)
        expect(
            f"A tolerance of {tolerance}, with a tie between a and c",
            [got[:1], sorted(got[1:3]), got[3:]],
            [["d"][:count], ["a", "c"] if count > 1 else [], ["e", "b"][: max(0, count - 3)]],
        )
    expect("An empty table", disagreements({}, grid, lambda grid, x: grid[x][x], 0.5), [])
    ### END HIDDEN TESTS

# %% [markdown] slides=["For QA, the", "The span from ...", "In the picture, ..."]
# ## 3. Finding and scoring an answer
#
# For NLI, the task head takes the mean of the encoder's states, and turns it into one score for each of the three labels. We measure the **accuracy**: the share of items whose label is predicted correctly.
#
# For QA, the task head gives two scores to each token $i$ of the context: a **start score** $s_i$ and an **end score** $e_i$. (A token is a *subword* here: a word or a piece of one, as in [lesson 00](../00_welcome/00_welcome.ipynb).) The span from token $i$ to token $j$ has the score $s_i + e_j$. We choose the best span that does not end before it starts, and whose number of tokens is at most a limit, `longest`:
#
# $$\text{answer} = \underset{i \le j < i + \text{longest}}{\text{arg max}}\ (s_i + e_j)$$
#
# ![The best start and the best end may be in the wrong order; the best span is the best allowed sum](figures/span.svg)
#
# In the picture, *sings* has the best start score and *The* has the best end score, but they are in the wrong order. The best allowed span is *old man*, with $3 + 4 = 7$.
#
# An encoder has a maximum input length. A longer context is read in overlapping pieces, called **sliding windows**, each with the whole question. The answer is the best span of any window. *Truncating* the context, or cutting off its end, would be easier. But that would lose more answers in the languages that need the most subwords, and the comparison would be unfair.
#
# ### Exercise 5: the best span
#
# Return the positions of the span's first and last token, as two Python `int`s. Both tokens belong to the span (unlike the `end` offset of exercise 1). A span has at least one token, and at most `longest`. Scores may be negative. If two spans have the same score, return either.
#
# <details><summary>Hint 1</summary>
#
# Two nested loops are enough. The experiment runs faster with a table of all sums: `starts[:, None] + ends` has a row for each start and a column for each end.
# </details>
# <details><summary>Hint 2</summary>
#
# The span in row `i` and column `j` has `j - i + 1` tokens. Give the spans that are not allowed a score that can never be the best. `argmax()` counts through a table row by row, and `divmod` can turn its result into a row and a column.
# </details>


# %% nbgrader={"grade": false, "grade_id": "best_span", "locked": false, "schema_version": 3, "solution": true, "task": false}
def best_span(starts: Tensor, ends: Tensor, longest: int) -> tuple[int, int]:
    """Two of [tokens] -> (i, j).

    Example: starts [0, 3, 1, 4] and ends [5, 0, 4, 1], as in the picture,
    give (1, 2) if `longest` is 2 or more.
    """
    ### BEGIN SOLUTION
    positions = torch.arange(len(starts), device=starts.device)
    length = positions - positions[:, None] + 1  # [start, end]
    forbidden = (length < 1) | (length > longest)
    sums = (starts[:, None] + ends).masked_fill(forbidden, -torch.inf)
    return divmod(int(sums.argmax()), len(ends))
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_best_span", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 3} tags=["raises-exception"]
# Run this cell to test best_span.
with lesson.test(
    best_span, on_error="`argmax()` on a table gives one number, its place in the flattened table."
):
    got = expect_several(
        "best_span",
        best_span(torch.tensor([0.0, 3, 1, 4]), torch.tensor([5.0, 0, 4, 1]), 4),
        "i, j",
    )
    require(
        all(isinstance(x, int) for x in got),
        "Return plain integers; `int(...)` takes one out of a tensor.",
    )
    expect(
        "The picture's scores",
        got,
        (1, 2),
        {
            "the span ends before it starts; allow only i <= j.": (3, 0),
            "the best start is chosen first; compare the sums of all allowed spans.": (3, 3),
            "the end is one too high; it should be the span's last token.": (1, 3),
            "the end is returned first; the start should come first.": (2, 1),
        },
    )
    starts, ends = torch.tensor([9.0, 0, 0, 0, 0]), torch.tensor([0.0, 1, 2, 3, 4])
    expect(
        "A limit of 3 tokens",
        best_span(starts, ends, 3),
        (0, 2),
        {
            "the span is one token too long; i to j has j - i + 1 tokens.": (0, 3),
            "the limit is not used; a span should have at most `longest` tokens.": (0, 4),
            "the span is one token too short; it may have exactly `longest` tokens.": (0, 1),
        },
    )
    expect(
        "Negative scores, of which token 1 has the best start and end",
        best_span(torch.tensor([-5.0, -1, -9]), torch.tensor([-7.0, -1, -3]), 3),
        (1, 1),
        {
            "spans of one token are left out; an answer may be a single token.": (1, 2),
            "this span is not allowed; such spans should score -inf, not 0.": (1, 0),
        },
    )
    ### BEGIN HIDDEN TESTS
    starts, ends = torch.randn(2, 30, generator=torch.Generator().manual_seed(3)) - 4
    for longest in (1, 5, 99):
        expect(
            f"At most {longest} of 30 tokens",
            best_span(starts, ends, longest),
            max(
                ((i, j) for i in range(30) for j in range(i, min(30, i + longest))),
                key=lambda x: starts[x[0]] + ends[x[1]],
            ),
        )
    generator = torch.Generator().manual_seed(0)
    for tokens, longest, offset in [(1, 1, 0), (1, 4, 0), (2, 2, 0), (6, 2, -1e5), (7, 3, 0)] * 4:
        starts, ends = torch.randint(-4, 5, (2, tokens), generator=generator) / 4 + offset
        spans = [(i, j) for i in range(tokens) for j in range(i, min(tokens, i + longest))]
        sums = {(i, j): float(starts[i] + ends[j]) for i, j in spans}
        got = tuple(best_span(starts, ends, longest))
        require(
            sums.get(got) == max(sums.values()),
            f"With {tokens} tokens and a limit of {longest}, {got} is not a best allowed span.",
        )
    # The best span need not begin at one of the best starts.
    starts, ends = torch.arange(40.0), torch.cat([torch.tensor([99.0]), torch.zeros(39)])
    expect("The worst start with the best end", best_span(starts, ends, 5), (0, 0))
    ### END HIDDEN TESTS

# %% [markdown] slides=["Suppose that the ..."]
# Suppose that the right answer, the **reference**, is *old man*, and the model predicts *the old man.* By **exact match**, which compares the whole texts, the prediction is simply wrong. **Token F1** gives it partial credit. The *precision* $P$ is the share of the predicted tokens that are in the reference, here 2/3. The *recall* $R$ is the share of the reference's tokens that were predicted, here 2/2. $F_1$ is their harmonic mean:
#
# $$F_1 = \frac{2PR}{P + R} = \frac{2 \cdot \text{shared tokens}}{\text{tokens in the prediction} + \text{tokens in the reference}} = \frac{2 \cdot 2}{3 + 2} = 0.8$$
#
# For this score, a token is a word, and not a subword. But Chinese and Thai are written without spaces between words. If we split them at spaces, most answers would be a single token, and an almost correct answer would score 0. These languages would look harder than they are. So in these scripts, each character is a token. (The usual scorer, which was made for English, also removes *a*, *an* and *the*. We treat all languages alike, and keep articles.)
#
# ### Exercise 6: token F1
#
# `found` is the prediction, and `right` is the reference. Split each into tokens as follows:
#
# 1. Apply `.lower()`.
# 2. Delete every character for which `is_punctuation` is true.
# 3. Make each character for which `is_unspaced` is true a token of its own. Split the remaining text at white space.
#
# Then return $F_1$. If a token occurs three times in one text and twice in the other, it counts as two shared tokens: take the smaller count. If neither text has a token, return `1.0`.
#
# <details><summary>Hint 1</summary>
#
# If every Chinese or Thai character had a space on each side, `split()` would find all the tokens.
# </details>
# <details><summary>Hint 2</summary>
#
# A `Counter` counts the tokens of one text. Look up what the operator `&` does with two of them.
# </details>


# %% nbgrader={"grade": false, "grade_id": "token_f1", "locked": false, "schema_version": 3, "solution": true, "task": false}
def token_f1(found: str, right: str) -> float:
    """The token F1 of the prediction `found` against the reference `right`, from 0 to 1.

    >>> token_f1("The old man.", "old man"), token_f1("1990年", "1990年代")
    (0.8, 0.8)
    """

    ### BEGIN SOLUTION
    def tokens(text: str) -> Counter:
        kept = [c for c in text.lower() if not is_punctuation(c)]
        spaced = [f" {c} " if is_unspaced(c) else c for c in kept]
        return Counter("".join(spaced).split())

    a, b = tokens(found), tokens(right)
    return 2 * (a & b).total() / (a.total() + b.total()) if a or b else 1.0
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_token_f1", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 3} tags=["raises-exception"]
# Run this cell to test token_f1.
with lesson.test(token_f1, on_error="a text may have no tokens, so take care when you divide."):
    expect(
        "'the old man' against 'old man'",
        token_f1("the old man", "old man"),
        0.8,
        {
            "the factor 2 is missing; the shared tokens count twice in the formula.": 0.4,
            "this is the precision; combine it with the recall.": 2 / 3,
            "this is the recall, or articles are removed; return F1 over all tokens.": 1.0,
            "this is a percentage; return a number from 0 to 1.": 80.0,
        },
    )
    expect(
        "'Old Man' against 'old man'",
        token_f1("Old Man", "old man"),
        1.0,
        {"the case is not lowered; apply `.lower()` to both texts.": 0.0},
    )
    expect(
        "'«l'homme».' against 'lhomme'",
        token_f1("«l'homme».", "lhomme"),
        1.0,
        hint="delete punctuation, as `is_punctuation` defines it, and put no space in its place.",
    )
    expect(
        "'1990年' against '1990年代'",
        token_f1("1990年", "1990年代"),
        0.8,
        {
            "the texts are split only at spaces; each Chinese character is a token.": 0.0,
            "every digit is a token; only unspaced characters should be.": 10 / 11,
        },
    )
    expect(
        "'no no no' against 'no no yes yes'",
        token_f1("no no no", "no no yes yes"),
        4 / 7,
        {
            "“no” is shared three times; the reference has it only twice.": 6 / 7,
            "“no” is shared only once; repeats should count.": 2 / 7,
            "only distinct tokens are counted; repeats should count.": 2 / 3,
        },
    )
    expect("Two texts without tokens", token_f1("", "?"), 1.0)
    expect(
        "'dog' against a text without tokens",
        token_f1("dog", "?"),
        0.0,
        {"one empty text gives 1; that should happen only if both are empty.": 1.0},
    )
    ### BEGIN HIDDEN TESTS
    expect("Thai", token_f1("แมว", "แมวดำ"), 0.75)
    expect("An empty answer", token_f1("", "Hund"), 0.0)
    expect("Mixed scripts", token_f1("用 NFL的。", "nfl  的"), 0.8)
    expect("Symbols, and `.lower()`", token_f1("5 $ Straße", "5 STRASSE"), 0.4)
    generator = torch.Generator().manual_seed(0)
    forms = [("Öl", "öl,"), ("(a)", "A"), ("e-mail", "EMAIL"), ("猫。", "猫"), ("7", "„7“")]
    for space in [" ", "\n", "\t", " - ", "\u00a0"] * 3:
        a, b = (torch.randint(5, (n,), generator=generator).tolist() for n in (4, 7))
        found = space.join(forms[i][0] for i in a)
        right = space.join(forms[i][1] for i in b)
        shared = sum(min(a.count(i), b.count(i)) for i in range(5))
        got = [token_f1(found, right), token_f1(right, found)]
        expect(f"{found!r} against {right!r}, and the reverse", got, [2 * shared / 11] * 2)
    ### END HIDDEN TESTS

# %% [markdown]
# ## 4. Six published heatmaps
#
# From here on, the cells use your functions. If one has not passed its test, the course's own version is used instead of yours. To use yours anyway, add its name to the list `insist` in the next cell.
#
# The published grids hold the accuracy on XNLI and the token F1 on XQuAD, in per cent. They are for three encoders of a hundred million weights or more, each fine-tuned on English:
#
# - **mBERT** (multilingual BERT) was pretrained by **masked language modelling** (MLM): predicting masked tokens from the tokens around them. Each of its inputs was in a single language.
# - **XLM-R** was pretrained in the same way, on far more text.
# - **InfoXLM** is XLM-R with further pretraining on **parallel text**, which consists of sentences with their translations. This allows two more objectives. **Translation language modelling** (TLM, [lesson 04](../04_xlm/04_xlm.ipynb)) is MLM on a sentence joined to its translation. **Crosslingual contrast** (XLCo, [lesson 05](../05_infoxlm/05_infoxlm.ipynb)) trains the encoder to choose a sentence's translation among many other sentences.

# %% slides=true tags=["skip-execution"]
from functools import partial
from statistics import fmean

from course_kit.data.tasks import LABELS, Item
from course_kit.findings import load_finding
from course_kit.finetuning import Predictor, load_fine_tuned, recorded_items, recorded_predictions
from course_kit.published import published, published_grids
from course_kit.widgets import (
    LiveCurve,
    bar_chart,
    grid_explorer,
    grid_heatmap,
    interval_chart,
    mistake_explorer,
    nli_playground,
    qa_playground,
    show_table,
)

student = lesson.your_code(globals(), insist=[])  # for example, insist=["across"]
source = "Published in Christof Monz's lecture Cross-Lingual NLP, after Rajaee and Monz (2024)"
papers = {  # task -> its kind, each model's grid, and their source
    "XNLI": ("nli", published_grids("xnli"), source),
    "XQuAD": ("qa", published_grids("xquad"), source),
}

# %% [markdown]
# Your `within` and `across` reduce each grid to two means. The library's versions of both, and of `token_f1`, are in [the metrics](../../course_lib/metrics.py), for you to compare.


# %% slides=true tags=["skip-execution"]
def summary(task: str, grids: dict[str, Grid]) -> list[dict]:
    """One table row for each model: its means over the languages."""
    rows = []
    for model_name, grid in grids.items():
        row = {"task": task, "model": model_name}
        row["within"] = fmean(student.within(grid, language) for language in grid)
        row["across"] = fmean(student.across(grid, language) for language in grid)
        row["gap"] = row["within"] - row["across"]
        rows.append(row)
    return rows


rows = summary("XNLI", published_grids("xnli")) + summary("XQuAD", published_grids("xquad"))
show_table(rows, source)

# %% [markdown]
# Look at XQuAD. XLM-R has a far better within score than mBERT, but a *worse* across score. So being better in each language did not make it better at connecting them. InfoXLM's within score is hardly better than XLM-R's, but its gap is much smaller.
#
# ### Playground: the cells behind a score
#
# Darker cells have higher scores. The black frame marks the cell of the chosen language's within score. The orange frames mark the cells of its across score. Try to answer these questions:
#
# - On XQuAD, with which question language does XLM-R still do well when the context is in another language?
# - On XNLI, which column is the darkest, and which is the palest? Is Swahili harder in the premise or in the hypothesis?
# - On XQuAD, in which language does mBERT have a low within score, while XLM-R does not?
# - Show InfoXLM minus XLM-R. Where is the difference nearly zero?

# %% slides=true tags=["skip-execution"]
grid_explorer(papers, student.within, student.across)

# %% [markdown]
# In every grid, the scores are highest in the English column, where the hypothesis or the question is in English. That is no surprise: English has the most pretraining text, and all the fine-tuning examples. On XNLI, a French premise with an English hypothesis does as well as French in both parts. In contrast, mBERT is less than ten points above guessing when only the hypothesis is in Swahili, and on XQuAD it fails on most Thai questions.
#
# QA loses more than NLI when the languages are mixed. A likely reason is that the rough meaning of each sentence is often enough to choose a label. To find a span, the model must match single words, and that is what TLM trains.
#
# The same source also has tables of within and across scores. Do they follow from the heatmaps? We use a tolerance of 0.15, a little more than rounding can explain.

# %% tags=["skip-execution"]
score_functions = {"within": student.within, "across": student.across}

mismatches = []
for task in ["XNLI", "XQuAD"]:
    grids = published_grids(task.lower())
    table, _ = published(f"{task.lower()}_summary")

    # A row of the table has one model's within scores, or its across scores.
    for row in table:
        grid = grids[row["model"]]
        score_function = score_functions[row["score"]]
        printed = {language: float(row[language]) for language in grid}

        # List each score that does not follow from the grid, beside the one that does.
        for language in student.disagreements(printed, grid, score_function, 0.15):
            mismatch = {"task": task, "model": row["model"], "score": row["score"]}
            mismatch["language"] = language
            mismatch["printed"] = printed[language]
            mismatch["from the heatmap"] = float(score_function(grid, language))
            mismatches.append(mismatch)
show_table(mismatches, source)

# %% [markdown]
# Nearly all the scores agree. The table lists those that do not, and most of them differ by a few tenths of a point. But mBERT's score for Spanish on XNLI differs by almost six points, and we cannot tell which version is right. There is one more difference, which our check does not list. The source also prints a mean over the languages, and for XLM-R's across scores on XNLI this mean is a little too low. We keep all scores as they were printed. None of our conclusions depends on these differences.
#
# ## 5. The experiment: grids of real models
#
# Can we find the same pattern ourselves? We downloaded three pretrained encoders, and fine-tuned them in English: for NLI on a part of MultiNLI, and for QA on a part of SQuAD. Each task has its own fine-tuned model.
#
# | Encoder | Pretraining objectives | Has it read parallel text? |
# |---|---|---|
# | mBERT | MLM | no |
# | XLM-R | MLM | no |
# | LaBSE (Feng et al. 2022) | MLM and TLM, then a contrastive loss | yes |
#
# **LaBSE** takes the place of InfoXLM, which we could not download. Both have 12 layers, and hidden states of the same size. Both were trained with MLM, TLM and a **contrastive loss**, which, like XLCo, teaches an encoder to choose a sentence's translation among other sentences. But InfoXLM continues from XLM-R's weights, and trains with all three losses together. LaBSE has its own vocabulary and its own text, and its last stage of training uses the contrastive loss alone. So parallel text is an important difference between LaBSE and XLM-R, but it is not the only one.
#
# To fine-tune on a CPU, we used **low-rank adaptation** (LoRA). It freezes all the pretrained weights, and adds the product of two small trainable matrices to each weight matrix in the upper layers. These additions, the **adapters**, have about a million weights. You can write LoRA yourself in [assignment 17](../17_build_finetuning/17_build_finetuning.ipynb).
#
# Fine-tuning and testing these models takes hours on a laptop. So we recorded each model's answer to each test item, in each pair of languages. You will turn these **predictions** into grids, which needs no download. In section 7 you will run one of the models yourself.
#
# The models use these files of the library:
#
# - [The task heads](../../course_lib/models/heads.py): `Classifier` takes the mean of the states for NLI, and `SpanExtractor` scores each token as a start and as an end.
# - [The task loss](../../course_lib/objectives/tasks.py): both tasks use the cross-entropy.
# - [The training loop](../../course_lib/training.py): fine-tuning runs the same `training_loop` as pretraining does.
#
# A prediction has an `answer`, which is a label's number or a span's offsets. Its `score` is 100 for a right label, and 0 for a wrong one. For a span, it is 100 times the token F1. A cell of the grid is the mean of its items' scores.

# %% slides=true tags=["skip-execution"]
finding = load_finding("within_across")
KINDS = {"XNLI": "nli", "XQuAD": "qa"}

# predictions[task][model][first language][second language] is a list, with one entry for each item.
predictions = {task: recorded_predictions(finding, task) for task in KINDS}


def mean_scores(cells: dict) -> Grid:
    """One model's grid, from the predictions in each of its cells."""
    grid = {}
    for first, row in cells.items():
        grid[first] = {}
        for second, cell in row.items():
            grid[first][second] = fmean(prediction.score for prediction in cell)
    return grid


ours = {}  # in the same form as `papers`
for task, kind in KINDS.items():
    grids = {model_name: mean_scores(cells) for model_name, cells in predictions[task].items()}
    count = len(predictions[task]["XLM-R"]["en"]["en"])
    ours[task] = (kind, grids, f"Recorded on {task}, with {count} items in each cell and one seed")

# %% [markdown]
# Our grids have six languages: English, German, Turkish, Chinese and Thai, with Swahili for XNLI and Spanish for XQuAD. The published grids have more. For a fair comparison, we keep only the rows and columns of our languages. The slider under each heatmap goes through the models.
#
# **Guess first:** our models were fine-tuned on far fewer examples than the published ones, so expect lower scores. Will their gaps be larger or smaller?

# %% slides=true tags=["skip-execution"]
rows = []
for task, (kind, our_grids, caption) in ours.items():
    grids = {f"{model_name}, ours": grid for model_name, grid in our_grids.items()}

    # Add the published grids, with our languages only.
    languages = list(our_grids["XLM-R"])
    for model_name, grid in published_grids(task.lower()).items():
        part = {a: {b: grid[a][b] for b in languages} for a in languages}
        grids[f"{model_name}, published"] = part

    title = f"{task}: mixing the languages lowers the mean score"
    grid_heatmap(grids, kind, title=title, caption=f"{caption}. The others: {source}").show()
    rows.extend(summary(task, grids))
show_table(rows, f"{finding.caption}. The others: {source}")

# %% [markdown]
# Our scores are lower than the published ones, but the gaps are of a similar size, and the pattern is the same. Every model loses when the languages are mixed, and QA loses more than NLI. LaBSE, which has read parallel text, loses the least.
#
# The clearest case is XQuAD. By the within score, you would choose our XLM-R or our mBERT, which are almost equal. By the across score, LaBSE is the best, and XLM-R is by far the worst. Still, LaBSE's gap on XQuAD is larger than InfoXLM's. Our experiment cannot tell whether its pretraining or our short fine-tuning is the cause.
#
# Could these differences be chance? Other test items would give other scores. The next chart shows each difference with its 95% **confidence interval**. We get it by scoring many random samples of the test items, a method called the *bootstrap* ([lesson 09](../09_data_hunger/09_data_hunger.ipynb)). If an interval does not include zero, the choice of test items is unlikely to explain the difference.

# %% slides=true tags=["skip-execution"]
title = "Every model has a gap, and LaBSE's is the smallest"
interval_chart(finding, title=title, unit="accuracy or F1 (points)")

# %% [markdown]
# A row such as *XLM-R's gap* is one model's within score minus its across score. A row such as *XLM-R's gap − LaBSE's gap* says how much more XLM-R loses than LaBSE. All the intervals are above zero: each model has a gap, and LaBSE's is smaller than the others on both tasks.
#
# These intervals cover only the choice of test items. We fine-tuned each model once, and another random seed would give somewhat different scores.
#
# ### Playground: the mistakes behind a cell
#
# A score says how often a model fails, but not how. To see that, we need the texts of the test items, so the next cell downloads XNLI and XQuAD (10 MB). Your `mixed_pairs` rebuilds the items of a cell, and your `token_f1` scores the recorded spans.


# %% tags=["skip-execution"]
def mixed_items(test: dict[str, list[Item]], first: str, second: str) -> list[Item]:
    """Your mixed pairs, as items with the fields `first`, `second` and `answer`."""
    return [Item(*item) for item in student.mixed_pairs(test, first, second)]


def answer_text(item: Item, answer: int | tuple[int, int]) -> str:
    """The name of a label, or the text of a span in the item's context."""
    if isinstance(answer, int):
        return LABELS[answer]
    start, end = answer
    return item.first[start:end]


def score_answer(item: Item, answer: int | tuple[int, int]) -> float:
    """Out of 100: for the right label, or for the token F1 of a span."""
    if isinstance(answer, int):
        return 100 * (answer == item.answer)
    return 100 * student.token_f1(answer_text(item, answer), answer_text(item, item.answer))


# Task -> language -> items. Without a network, a task has no languages.
test_sets = {task: recorded_items(finding, task) for task in KINDS}

# %% [markdown]
# Click a cell of the grid to list its mistakes: the items with a score below 50. Each comes with its English original, so you need not know the language.
#
# - On XQuAD, choose XLM-R with an English context and a Chinese question. Is the wrong answer at least of the right kind, such as a number for *how many*?
# - Look at the same cell for LaBSE. How many of its mistakes are nearly right?
# - On XNLI, choose a Swahili premise with an English hypothesis. Which label does the model predict most often when it is wrong?
# - On XNLI, choose English for both parts. In each mistake, do you agree with the *reference*, which is the test set's label?


# %% tags=["skip-execution"]
def mistakes(task: str, model_name: str, first: str, second: str) -> list[dict] | None:
    """A table row for each item of this cell that the model got wrong."""
    test = test_sets[task]
    if not test:
        return None
    items, cell = mixed_items(test, first, second), predictions[task][model_name][first][second]
    rows = []
    for item, english, prediction in zip(items, test["en"], cell, strict=True):
        if score_answer(item, prediction.answer) >= 50:
            continue
        reference = answer_text(item, item.answer)
        if task == "XNLI":
            row = {"premise": item.first, "hypothesis": item.second}
            row["in English"] = f"{english.first} → {english.second}"
        else:
            row = {"question": item.second}
            row["in English"] = f"{english.second} → {answer_text(english, english.answer)}"
        row["reference"], row["prediction"] = reference, answer_text(item, prediction.answer)
        rows.append(row)
    return rows


mistake_explorer(ours, mistakes)

# %% [markdown] slides=["Does NLI really", "To check this,"]
# ## 6. Baselines
#
# ### Without the premise
#
# Does NLI really need both parts? If the label could be predicted from the hypothesis alone, mixing the languages would test nothing. To check this, we fine-tuned a **hypothesis-only baseline**: XLM-R again, with every premise replaced by an empty text. It is a *control*: a version of the experiment that shows what score is possible without the ability that we want to test.
#
# The three labels are about equally common, so random guessing gets one item in three right. That is **chance level**. The chart compares the control with the full model, for each language of the hypothesis.

# %% slides=true tags=["skip-execution"]
baselines = finding.details["baselines"]
grid = ours["XNLI"][1]["XLM-R"]

bars = {"premise in the same language": {}, "premise in another language": {}}
for second in grid:
    others = [grid[first][second] for first in grid if first != second]
    bars["premise in the same language"][second] = student.within(grid, second)
    bars["premise in another language"][second] = fmean(others)
bars["no premise"] = baselines["hypothesis only"]

bar_chart(
    bars,
    title="A premise in another language is only a little better than no premise",
    caption=ours["XNLI"][2],
    y_title="XLM-R's accuracy (%)",
    digits=0,
)

# %% [markdown] slides=["Could machine translation", "In translate-test,", "In translate-train,"]
# The control is well above chance level, although it never sees a premise. The reason is the way in which the data was made. People were shown a premise, and asked to write one hypothesis for each label. For a contradiction, they often added a word such as *not* or *never*. Such an unintended clue to the label is an **annotation artefact** (Gururangan et al. 2018). The control learned the clues in English, and they transfer to the other languages too.
#
# So the fair comparison for a cell of the grid is this control, and not chance level. With the premise in the same language, XLM-R is clearly above the control. With the premise in another language, most of that advantage is lost. An English hypothesis keeps the largest part of it. With a Swahili or a Thai hypothesis, almost nothing is left.
#
# ### With machine translation
#
# Could machine translation replace crosslingual transfer? In **translate-test**, a translation model translates each test item into English, and the model that was fine-tuned on English answers it. (We must not use the English originals of the test items, because the input of a real user has no English original.) In **translate-train**, the translation model translates the English training examples into the test language, and the model is fine-tuned on those.
#
# Section 9 of [lesson 04](../04_xlm/04_xlm.ipynb) has published scores for both. We tried both for German. For translate-train, we fine-tuned XLM-R again in the same way, on German machine translations of the same training examples, which XNLI's authors provide. For translate-test, we used two translators: Flan-T5, a general model with 250 million weights, and `many-en`, the course's small translator for everyday sentences ([lesson 13](../13_xlm_t/13_xlm_t.ipynb)).

# %% slides=true tags=["skip-execution"]
bar_chart(
    {"XLM-R": baselines["German"]},
    title="For German, machine translation does not beat zero-shot transfer",
    caption=f"Recorded on XNLI, with {baselines['test items']} German items and one seed",
    y_title="accuracy (%)",
)

# %% [markdown]
# With a few hundred test items, a small difference may be chance. The table gives each bar's difference from zero-shot transfer, with a 95% confidence interval.

# %% tags=["skip-execution"]
rows = []
for name, (difference, low, high) in baselines["minus zero-shot"].items():
    rows.append({"system": name, "difference": difference, "interval": f"{low} to {high}"})
show_table(rows, "Recorded: the same runs, in points of accuracy")

# %% [markdown]
# The interval of translate-train includes zero, so its difference from zero-shot transfer may be chance. XLM, the older encoder of lesson 04, gains 2.5 points in German from translate-train. It had many more training examples than our model, but we have not tested whether this is the reason.
#
# Translate-test is clearly worse than zero-shot transfer, with both translators. One wrong word, such as a lost negation, can change the label. A stronger translator would probably do better, but it would still add the cost of a second model.
#
# ## 7. Run a model yourself
#
# Our grids have six languages, but the test sets have more. Here you test XLM-R, with our adapters, on languages of your choice. XLM-R is downloaded on first use (1.1 GB).
#
# Both test sets have English (`en`), Arabic (`ar`), German (`de`), Greek (`el`), Spanish (`es`), Hindi (`hi`), Russian (`ru`), Thai (`th`), Turkish (`tr`), Vietnamese (`vi`) and Chinese (`zh`). The number of cells is the square of the number of languages, so begin with three.
#
# If XLM-R cannot be downloaded or does not fit in memory, as on Binder, a note says so. The small encoder of [lesson 05](../05_infoxlm/05_infoxlm.ipynb) is then fine-tuned instead, and `live_languages` is not used. It is too small for real tasks, so it gets **synthetic** ones: a grammar generates each item in English, German, French, Spanish and Turkish.

# %% tags=["skip-execution"]
live_languages = ["en", "ru", "hi"]

models = {}
for task in KINDS:
    models[task] = load_fine_tuned(task, live_languages, partial(LiveCurve, small=True))
    print(models[task])

# %% [markdown]
# A `Predictor` is a fine-tuned encoder with its task head. Your `mixed_pairs` makes its inputs, your `best_span` chooses its answers, and your `token_f1` scores them. The cell takes two to three minutes.


# %% tags=["skip-execution"]
def fill_grid(predictor: Predictor, test: dict[str, list[Item]]) -> Grid:
    """The score for each language of the first part, with each language of the second."""
    predictor.best_span = student.best_span
    grid = {}
    for first in test:
        grid[first] = {}
        for second in test:
            items = mixed_items(test, first, second)
            grid[first][second] = fmean(map(score_answer, items, predictor.answers(items)))
    return grid


live_grids, rows = {}, []
for task, fine_tuned in models.items():
    kind, live = KINDS[task], f"Live, on {fine_tuned.data}"
    live_grids[task] = {fine_tuned.name: fill_grid(fine_tuned.predictor, fine_tuned.test)}

    title = f"{fine_tuned.name} on {kind.upper()}, after fine-tuning in English"
    grid_heatmap(live_grids[task], kind, title=title, caption=live, limits=(0, 100)).show()
    rows.extend(summary(kind.upper(), live_grids[task]))
show_table(rows, "Live: the means of the two grids above")

# %% [markdown]
# Each cell has only a few items, so a single cell may be off by ten points or more. Compare the means: is the within score above the across score, as it was in section 5? If you ran the small encoder, remember that its tasks are synthetic. Its scores and its gaps cannot be compared with those of the real models.
#
# ### Playground: your own input, in any two languages
#
# Type a premise and a hypothesis, and press Enter. Begin with both in English. Then translate one of them, and then both. When does the model become less sure?


# %% tags=["skip-execution"]
def label_probabilities(premise: str, hypothesis: str) -> dict[str, list[float]]:
    nli = models["XNLI"]
    return {nli.name: nli.predictor.probabilities(premise, hypothesis)}


nli_playground(label_probabilities, "The old man is reading a book.", "Der Mann schläft.")

# %% [markdown]
# The second playground has the text from the start of this lesson. Ask *Kim şarkı söylüyor?* and *Kim bir sepet tutuyor?*, whose words are in the text. Then ask the same in English: *Who is singing?* and *Who is holding a basket?* You can also paste a paragraph of your own. The model always marks a span, even if the text has no answer.


# %% tags=["skip-execution"]
def answer_spans(context: str, question: str) -> dict[str, tuple[int, int]]:
    qa = models["XQuAD"]
    [span] = qa.predictor.answers([Item(context, question, (0, 0))])  # no reference is known
    return {qa.name: span}


qa_playground(answer_spans, "Kız bir sepet tutuyor. Öğrenci şarkı söylüyor.", "Kim şarkı söylüyor?")

# %% [markdown]
# With a GPU, you can fine-tune all the weights of any encoder on Hugging Face, and test it in all the languages. Copy this into a cell:
#
# ```python
# from course_kit.data.tasks import load_task
# from course_kit.finetuning import TaskRecipe, transfer_grid
# from course_lib.training import Settings
#
# settings = Settings(steps=1200, learning_rate=2e-5)
# large = TaskRecipe(settings, max_tokens=1536, train=15_000, test=2490)
# xnli = load_task("xnli", large.train, large.test)
# transfer_grid("FacebookAI/xlm-roberta-base", xnli, large)
# ```
#
# ### So how much survives?
#
# On XQuAD, our XLM-R keeps about half of its score when the languages are mixed, and LaBSE keeps about three quarters. On XNLI, XLM-R falls to a few points above the hypothesis-only baseline. So these models connect their languages only in part, and the usual zero-shot evaluation overestimates how well they do. Those that have read parallel text lose less. The rest of the course is about translation, a task that always involves two languages.
#
# ## 8. Check your understanding
#
# Return the letter of your choice, as in `return "a"`.
#
# **Question 1.** An encoder is fine-tuned on English QA, and scores well with Thai questions about Thai texts. What can you conclude?
#
# - (a) It has learned which Thai words are translations of which English words.
# - (b) It will do about as well with English questions about Thai texts.
# - (c) It must have seen Thai–English parallel text in pretraining.
# - (d) Little about its across score, since lexical overlap may be enough.


# %% nbgrader={"grade": false, "grade_id": "good_within", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def good_within() -> str:
    ### BEGIN SOLUTION
    # a: You answered this lesson's first question without knowing any Turkish word. The model could do the same.
    # b: That is an across score. Compare XLM-R's diagonal on XQuAD with the rest of its grid.
    # c: XLM-R was pretrained without parallel text, and its within scores are high.
    # d: Matching identical tokens works in any language. Only an input in two languages prevents it.
    return "d"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_good_within", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(good_within)

# %% [markdown]
# **Question 2.** Model A has a gap of 2 points on NLI, and model B has a gap of 10. Which one connects its languages better?
#
# - (a) A, since it loses less when the languages are mixed.
# - (b) B, since a large gap shows a high within score.
# - (c) We cannot tell without knowing their across scores.
# - (d) Neither, if both were fine-tuned on the same English data.


# %% nbgrader={"grade": false, "grade_id": "small_gap", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def small_gap() -> str:
    ### BEGIN SOLUTION
    # a: What is the gap of a model that always guesses?
    # b: A gap is only a difference. A large gap can also come from a very low across score.
    # c: A model that guesses has no gap at all. A might have 35 and 33, and B 80 and 70. Read the gap together with across.
    # d: The same fine-tuning can give very different grids, as it did for XLM-R and LaBSE.
    return "c"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_small_gap", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(small_gap)

# %% [markdown]
# **Question 3.** On some NLI set, a hypothesis-only model gets 60%. A full model gets 62% with a Swahili premise and an English hypothesis. What does this show about the full model's knowledge of Swahili?
#
# - (a) It shows very little, since a model could get nearly that score without the premise.
# - (b) It is good, since 62% is far above the chance level of one in three.
# - (c) It is as good as its English, since the two parts are handled together.
# - (d) It is harmful, since the Swahili premise adds only two points.


# %% nbgrader={"grade": false, "grade_id": "hypothesis_only", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def hypothesis_only() -> str:
    ### BEGIN SOLUTION
    # a: The fair comparison is with the hypothesis-only baseline, and not with chance level. The same effect raises the English column of a grid.
    # b: One in three is the score of a model that reads nothing. This model can read the English hypothesis.
    # c: We have no score with an English premise to compare it with.
    # d: If the premise did harm, the score would be below that of the hypothesis-only baseline.
    return "a"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_hypothesis_only", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(hypothesis_only)

# %% [markdown]
# ### Reflection
#
# A company's manuals are in English, and its customers ask questions in ten other languages. An engineer proposes XLM-R, because its zero-shot XQuAD scores are nearly as good as InfoXLM's. In 100 to 200 words, advise them.
#
# | Points | For |
# |---|---|
# | 1 | which cells of the grid describe this product, with the two models' published scores in one of them, or their means (see the playground in section 4) |
# | 2 | a recommendation, and an alternative that uses machine translation, with a cost or risk of each |
# | 1 | a test to run before deciding, and why the published grid is not enough |

# %% [markdown] nbgrader={"grade": true, "grade_id": "reflection", "locked": false, "schema_version": 3, "solution": true, "task": false, "points": 4}
# The contexts are English and the questions are not, so the product corresponds to the grid's English row, without its first cell. The zero-shot scores are the diagonal, a case that does not occur in this product. On the diagonal XLM-R and InfoXLM are close, at 72.0 and 73.9 F1. In the English row they are far apart: 49.9 against 75.6.
#
# I would take InfoXLM. The risk is that its parallel data covers few languages, and a customer's may not be among them. The alternative is to translate each question into English and use an English model. That adds the cost and the delay of a second system, and a mistranslated product name loses the answer.
#
# Before deciding, I would collect a few hundred real questions in each language, mark their answers in the manuals, and score all three systems. XQuAD is about Wikipedia, its questions were translated from English ones written with the text in view, and every one has an answer. None of that is true of customers.

# %% [markdown]
# **Your score.** This cell adds up the tests that have passed, and lists what is left.

# %% tags=["skip-execution"]
lesson.score()

# %% [markdown] slides=["Summary ..."]
# ## Summary
#
# - Zero-shot evaluation keeps both parts of the input in one language, so a model can score well by lexical overlap.
# - Mixing the languages of the two parts tests whether the model connects them. In the published grids, the across scores are lower than the within scores, especially for QA.
# - InfoXLM, which was pretrained with parallel text, has the smallest gap of the three published models. Among our models, LaBSE has the smallest. It also read parallel text, but that is not its only difference from the others.
# - A small gap proves nothing alone. Compare the scores with chance level, and with a hypothesis-only baseline.
#
# | Term | What it means |
# |---|---|
# | natural language inference (NLI) | Deciding whether a premise entails a hypothesis, contradicts it, or is neutral. |
# | extractive question answering | Finding the answer to a question as a span of a context. |
# | fine-tuning | Training a pretrained model further, with a task head, on labelled examples. |
# | zero-shot crosslingual transfer | Fine-tuning in one language, and testing in another. |
# | within-language, across-language | With both parts of the input in the same language, or in different languages. |
# | gap | The within score minus the across score. |
# | lexical overlap | The words that two texts have in common. |
# | token F1 | The harmonic mean of the precision and the recall of an answer's tokens. |
# | translate-train, translate-test | Translating the training examples out of English, or the test items into English, by machine. |
# | hypothesis-only baseline | An NLI model that does not see the premise. |
# | annotation artefact | An unintended clue to the label, caused by the way in which the data was written. |
#
# ## Further reading
#
# - Rajaee and Monz (2024), [Analyzing the Evaluation of Cross-Lingual Knowledge Transfer in Multilingual Language Models](https://arxiv.org/abs/2402.02099): within and across.
# - Conneau et al. (2018), [XNLI](https://arxiv.org/abs/1809.05053), and Artetxe et al. (2020), [XQuAD](https://arxiv.org/abs/1910.11856): the test sets.
# - Feng et al. (2022), [Language-agnostic BERT Sentence Embedding](https://arxiv.org/abs/2007.01852): LaBSE.
# - Gururangan et al. (2018), [Annotation Artifacts in Natural Language Inference Data](https://arxiv.org/abs/1803.02324): how much the hypothesis alone reveals about the label.
# - Lewis et al. (2020), [MLQA](https://arxiv.org/abs/1910.07475), which also mixes the languages of question and context.
#
# **Next:** [lesson 07](../07_seq2seq/07_seq2seq.ipynb) builds a translator from two LSTMs. The [glossary](../../docs/glossary.md) has every term and symbol.
