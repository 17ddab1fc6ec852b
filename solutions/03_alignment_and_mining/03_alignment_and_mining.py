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

# %% [markdown] slides=["A German climbing", "In some places", "If you pair", "How do you", "And could you", "The first task"]
# # 03 · Aligning and mining sentences
#
# A German climbing report has 95 sentences, and its French translation has 100. In some places the translator split a sentence, joined two, or left one out. If you pair line $n$ with line $n$, the pairs after the first such place are wrong. **How do you find which sentences belong together?** And could you still find them without any documents, in two **monolingual corpora** (collections of sentences in one language each) that contain only a few translations?
#
# The first task is **sentence alignment**, and the second is **bitext mining**, or *mining* for short. Together they produce most of the *parallel text* (sentences paired with their translations) on which translation models are trained. You will build a tool for each task.
#
# By the end you can:
#
# - align two documents by dynamic programming, using sentence lengths or sentence vectors;
# - make that search run in linear time;
# - mine translations with the ratio margin, and explain which problem the margin solves;
# - evaluate the results with precision, recall and F1.
#
# **Before you start.** Allow about two hours. You need Python, and matrix products and broadcasting in PyTorch. From [lesson 02](../02_laser/02_laser.ipynb) you need one fact: a multilingual *encoder* turns a sentence into a vector (it *embeds* the sentence), and a sentence and its translation get vectors with a high cosine. The [glossary](../../docs/glossary.md) defines the terms and symbols.
#
# **How to work.** In each exercise, replace `raise NotImplementedError()` with your code and run the cell. Then run the folded test cell below it. A failing test shows what it expected, and names your mistake if it recognises it. Use Python and PyTorch, but not the course's packages (`course_lib`, `course_kit`). Grading also tries other inputs, under the same rules.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import math
from collections.abc import Callable
from itertools import pairwise, product

import torch
from torch import Tensor

from course_kit.checks import expect, expect_shape, require
from course_kit.lesson import Lesson

lesson = Lesson("03_alignment_and_mining", version=2)
Cell = tuple[int, int]  # how many source and target sentences have been used
# The numbers of some source sentences, and of the target sentences that translate them.
AlignmentLink = tuple[tuple[int, ...], tuple[int, ...]]
Bead = AlignmentLink  # Gale and Church's name for it

# %% [markdown] slides=["A monotonic alignment", "Each link pairs", "The shape of", "A 1-0 or", "The cell $(i, ...", "Let $x$ be ...", "They model the", "Its variance grows", "For example, with ..."]
# ## 1. Alignment links
#
# We call one document the **source** and its translation the **target**. Translators split and join sentences, and even paragraphs, but they seldom change their order. We therefore assume that the alignment is **monotonic**: it keeps the order of both documents.
#
# A monotonic alignment is a sequence of **alignment links**, or *links* for short. (Gale and Church, whose method is in section 2, call them *beads*.) Each link pairs some consecutive source sentences with the consecutive target sentences that translate them. The **shape** of a link is its number of sentences on each side: a 1-2 link has one source sentence and two target sentences. A 1-0 or 0-1 link is a sentence without a translation. We call both kinds a **deletion**; some papers call the 0-1 link an *insertion*.
#
# ![An alignment as a sequence of links, and as a path through a grid](figures/links.svg)
#
# Sentences are numbered from 0. The grid on the right shows the same alignment. The **cell** $(i, j)$ means that the first $i$ source sentences and the first $j$ target sentences have been aligned. A link of shape $n$-$m$ is a step from cell $(i, j)$ to cell $(i+n, j+m)$. A whole alignment is then a **path** from the top left corner to the bottom right corner.
#
# To find the best alignment we need two things: a cost for each link (sections 2 and 3), and an algorithm that finds the path with the lowest total cost (sections 4 and 5).
#
# ## 2. A cost from sentence lengths
#
# Gale and Church (1993) showed that sentence lengths alone give a good alignment, because long sentences have long translations. Let $|x|$ be the number of characters on the source side of a link, and $|y|$ the number on its target side. Let $c$ be the **length ratio**: the average number of target characters per source character. If the link is correct, we expect $|y|$ to be close to $c\,|x|$.
#
# They model the difference $|y| - c\,|x|$ with a normal distribution. Its variance grows with the length of the text, by 6.8 per character in their data. As the length of the text we take the mean of $c\,|x|$ and $|y|$. Dividing the difference by its standard deviation gives $\delta$:
#
# $$\delta = \frac{|y| - c\,|x|}{\sqrt{6.8 \cdot (c\,|x| + |y|)/2}} \qquad \text{cost} = \frac{\delta^2}{2}$$
#
# Apart from a constant, this cost is the negative logarithm of the normal density at $\delta$. So the path with the lowest sum of costs is the most probable path. (The paper uses the probability of a difference at least as large as $\delta$, which behaves in a similar way.)
#
# For example, with $c = 1$, lengths of 51 and 85 give $\delta = 34/\sqrt{6.8 \cdot 68} = 1.58$ and a cost of 1.25. Lengths of 251 and 285 also differ by 34 characters, but they cost only 0.32, because longer sentences have a larger variance.
#
# ### Exercise 1: the length cost
#
# Return the cost $\delta^2/2$. The argument `ratio` is $c$. If only one length is zero, the formula still applies. If both are zero, return `0.0`.
#
# <details><summary>Hint 1</summary>
#
# First compute the expected length of the target, $c\,|x|$. It appears twice in the formula.
# </details>
# <details><summary>Hint 2</summary>
#
# You need only $\delta^2$, so you need no square root. For which lengths is the denominator zero? Handle that case before you divide.
# </details>


# %% nbgrader={"grade": false, "grade_id": "length_cost", "locked": false, "schema_version": 3, "solution": true, "task": false}
def length_cost(source_length: int, target_length: int, ratio: float) -> float:
    """How unlikely it is that texts of these lengths, in characters, translate each other.

    >>> length_cost(51, 85, 1.0)
    1.25
    """
    ### BEGIN SOLUTION
    expected = ratio * source_length
    variance = 6.8 * (expected + target_length) / 2
    delta = (target_length - expected) / math.sqrt(variance) if variance else 0.0
    return delta**2 / 2
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_length_cost", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test length_cost.
with lesson.test(length_cost, on_error="one of the lengths may be zero, or both."):
    expect(
        "length_cost(51, 85, 1.0)",
        length_cost(51, 85, 1.0),
        1.25,
        {
            "this is δ², so a half is missing; the cost is δ²/2.": 2.5,
            "this is δ; square it and halve it.": 1.58114,
            "this is δ/2; square δ before you halve it.": 0.790569,
            "the variance uses the sum of the lengths; take their mean.": 0.625,
            "the variance uses the source's length alone; take the mean of both.": 5 / 3,
            "the variance is squared too; δ divides by its square root.": 1.25 / 462.4,
        },
    )
    expect(
        "length_cost(17, 85, 3.0)",
        length_cost(17, 85, 3.0),
        1.25,
        {
            "the ratio is ignored; the expected length is ratio * source_length.": 20 / 3,
            "the ratio is missing from the variance; use c·|x| there too.": 5 / 3,
            "the ratio multiplies the target's length; it should multiply the source's.": 30.625,
        },
    )
    for lengths in [(0, 34), (34, 0)]:
        expect(
            f"length_cost{(*lengths, 1.0)}",
            length_cost(*lengths, 1.0),
            5.0,
            {"one empty side costs 0; the formula should apply unless both are empty.": 0.0},
        )
    expect("length_cost(0, 0, 1.0)", length_cost(0, 0, 1.0), 0)
    ### BEGIN HIDDEN TESTS
    expect("A short target", length_cost(170, 51, 0.5), 1.25)
    expect("A perfect fit", length_cost(50, 60, 1.2), 0.0)
    for x, y, c in product((0, 1, 7, 900), (1, 2, 333), (0.37, 1.0, 2.6)):
        right = (y - c * x) ** 2 / (6.8 * (y + c * x))
        expect(f"length_cost({x}, {y}, {c})", length_cost(x, y, c), right)
    expect("An empty target, with a small ratio", length_cost(1, 0, 0.17), 0.025)
    ### END HIDDEN TESTS

# %% [markdown] slides=["Vecalign (Thompson and", "Each side of", "The other two", "The denominator normalises ...", "For example, a"]
# ## 3. A cost from sentence vectors
#
# The length cost fails when several consecutive sentences have similar lengths, and one wrong link can cause many more after it. **Vecalign** (Thompson and Koehn 2019) compares sentence vectors instead.
#
# Each side of a link is a **block** of consecutive sentences. The sentences of a block are joined into one text, and the encoder turns that text into one vector. For a source block $x$ of $n$ sentences and a target block $y$ of $m$ sentences, the **block cost** is
#
# $$\text{cost}(x, y) = \frac{n\,m\,\big(1 - \cos(x, y)\big)}{\tfrac12\big(\bar d(x) + \bar d(y)\big)}$$
#
# The main term is the **cosine distance** $1 - \cos(x, y)$, which is small for translations. The other two terms each solve a problem.
#
# - **The denominator normalises the distance.** Some vectors are close to almost all others, so a small distance from them means little. We therefore divide by each block's typical distance. $\bar d(x)$ is the mean cosine distance from $x$ to a random sample of *target* sentences. $\bar d(y)$ is the mean cosine distance from $y$ to a random sample of *source* sentences. After this division, a 1-1 link between unrelated sentences costs about 1, with any encoder.
# - **The factor $n\,m$ penalises large links.** Two correct 1-1 links can always be merged into one 2-2 link, whose two sides are also translations. The path would then pay one small cost instead of two, so the search would prefer the merged link. Multiplying that link's cost by $2 \cdot 2 = 4$ removes the advantage.
#
# For example, a 1-2 link with a cosine of 0.8, whose blocks have mean distances of 0.7 and 0.9, costs $2 \cdot 0.2 / 0.8 = 0.5$.
#
# ### Exercise 2: the block cost
#
# Compute the block cost of every source block with every target block. All the vectors already have length 1, so their dot product is their cosine. The two samples may have different sizes.
#
# <details><summary>Hint 1</summary>
#
# One matrix product gives the cosines of all the rows of `x` with all the rows of `y`. For $\bar d(x)$, compare `x` with a sample in the same way, and take the mean distance over the sample.
# </details>
# <details><summary>Hint 2</summary>
#
# $\bar d(x)$ has one value for each row of the result, and $\bar d(y)$ has one for each column. If you add a tensor of shape `[rows, 1]` to one of shape `[1, columns]`, broadcasting gives a matrix.
# </details>


# %% nbgrader={"grade": false, "grade_id": "block_costs", "locked": false, "schema_version": 3, "solution": true, "task": false}
def block_costs(
    x: Tensor, y: Tensor, n: int, m: int, source_sample: Tensor, target_sample: Tensor
) -> Tensor:
    """The cost of each source block with each target block: [rows, columns].

    x [rows, dim] has source blocks of n sentences, and y [columns, dim] target blocks of m.
    The samples are [any number, dim].
    Example: a cosine of 0.8, mean distances of 0.7 and 0.9, n = 1 and m = 2 give 0.5.
    """
    ### BEGIN SOLUTION
    mean_x = (1 - x @ target_sample.T).mean(dim=1)
    mean_y = (1 - y @ source_sample.T).mean(dim=1)
    return n * m * (1 - x @ y.T) / ((mean_x[:, None] + mean_y[None, :]) / 2)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_block_costs", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 3} tags=["raises-exception"]
# Run this cell to test block_costs.
with lesson.test(
    block_costs, on_error="d̄(x) needs the shape [rows, 1], and d̄(y) the shape [1, columns]."
):
    x, y = torch.tensor([[1.0, 0]]), torch.tensor([[0.8, 0.6]])
    source_sample = torch.tensor([[0.0, -1], [1, 0]])
    target_sample = torch.tensor([[0.6, 0.8], [0, 1]])
    got = block_costs(x, y, 1, 1, source_sample, target_sample)
    expect_shape("the costs", got, (1, 1))
    expect(
        "A 1-1 link with a cosine of 0.8 and mean distances of 0.7 and 0.9",
        got[0, 0],
        0.25,
        {
            "the two mean distances are added but not halved; take their mean.": 0.125,
            "the division by the mean distances is missing; divide by their mean.": 0.2,
            "the samples are swapped; x should be compared with the target sample.": 0.2 / 0.36,
            "only d̄(x) is used; take the mean of d̄(x) and d̄(y).": 0.2 / 0.7,
            "only d̄(y) is used; take the mean of d̄(x) and d̄(y).": 0.2 / 0.9,
        },
        hint="the factor is n times m, and every distance in the formula is 1 - cosine.",
    )
    expect(
        "The same vectors as a 2-3 link",
        block_costs(x, y, 2, 3, source_sample, target_sample)[0, 0],
        1.5,
        {"the factor n·m is missing; multiply the cost by it.": 0.25},
        hint="the factor is n times m.",
    )
    generator = torch.Generator().manual_seed(0)

    def got_and_expected(rows, columns, n, m):
        x, y, xs, ys = (
            torch.nn.functional.normalize(torch.randn(size, 4, generator=generator))
            for size in (rows, columns, 5, 3)
        )
        right = [
            [n * m * (1 - a @ b) * 2 / (2 - a @ ys.mean(0) - b @ xs.mean(0)) for b in y] for a in x
        ]
        return block_costs(x, y, n, m, xs, ys), torch.tensor(right)

    expect(
        "Two blocks a side",
        *got_and_expected(2, 2, 1, 1),
        hint="each row has its own d̄(x), and each column its own d̄(y).",
    )
    ### BEGIN HIDDEN TESTS
    expect("Three blocks against six", *got_and_expected(3, 6, 2, 3))
    expect("One block against four", *got_and_expected(1, 4, 3, 1))
    expect("Five blocks against one", *got_and_expected(5, 1, 1, 2))
    x = torch.tensor([[1.0, 0], [-1, 0]])
    expect(
        "Equal and opposite vectors, with samples of one vector",
        block_costs(x, x, 1, 1, torch.tensor([[0.0, 1]]), torch.tensor([[0.0, -1]])),
        torch.tensor([[0.0, 2], [2, 0]]),
    )
    ### END HIDDEN TESTS

# %% [markdown] slides=["Let $\\text{best}(i,j)$ be ...", "In the picture,", "Each cell also"]
# A deletion has only one side, so it has no cosine. Vecalign gives all deletions the same **deletion cost**: the 0.2 **quantile** of the costs of random 1-1 links. This means that 20% of random links cost less than a deletion. You can change the quantile in the playground in section 8.
#
# ## 4. Finding the best path by dynamic programming
#
# The number of paths grows exponentially with the length of the documents, so we cannot try them all. **Dynamic programming** avoids this. Let $\text{best}(i,j)$ be the lowest total cost of any path from $(0,0)$ to $(i,j)$. That path ends with a link of some shape $n$-$m$, and the part before this link must be the best path to $(i-n,\ j-m)$. So we can compute each cell from earlier cells, by trying every shape for the last link:
#
# $$\text{best}(0,0) = 0 \qquad \text{best}(i,j) = \min_{(n,m)} \Big[\text{best}(i-n,\ j-m) + \text{cost of that link}\Big]$$
#
# ![A cell's total is the least of the totals of earlier cells plus the cost of the step from each](figures/dynamic.svg)
#
# In the picture, the 1-1 link has the lowest cost (0.3), but the 1-2 link gives the lowest *total* (1.5), so the 1-2 link is chosen. Each cell also stores a **backpointer**: the cell where its chosen link starts. When all the cells are filled, we follow the backpointers from the last cell to $(0,0)$ to recover the path. The algorithm for edit distance works in the same way.
#
# ### Exercise 3: the best path
#
# Return the path with the lowest total cost. Use dynamic programming: do not try every path.
#
# - `cells` lists the cells that a path may use, in sorted order. The first is `(0, 0)`, and the last is the goal. The list may be the whole grid, or only a part of it, as in section 5.
# - `shapes` lists the link shapes $(n, m)$ that are allowed.
# - `cost(start, end)` returns the cost of the link from cell `start` to cell `end`. It can be any number, including zero or a negative number. Call it only for two listed cells and an allowed shape.
#
# Some listed cells may be unreachable, because no path from `(0, 0)` leads to them. The goal is always reachable.
#
# <details><summary>Hint 1</summary>
#
# Keep two dictionaries with cells as keys: one for the best totals and one for the backpointers. Add a cell only when a path has reached it. Then one membership test excludes the cells that are outside the grid, not listed or unreachable.
# </details>
# <details><summary>Hint 2</summary>
#
# If you go through `cells` in order, every cell where a link can start is finished before you need it. The backpointers give the path from the goal to the start, so think about the order of your result.
# </details>


# %% nbgrader={"grade": false, "grade_id": "best_path", "locked": false, "schema_version": 3, "solution": true, "task": false}
def best_path(
    cells: list[Cell], shapes: list[tuple[int, int]], cost: Callable[[Cell, Cell], float]
) -> list[Cell]:
    """The cells of the cheapest path from (0, 0) to cells[-1], both included.

    Ties may go either way.
    Example: a 1-1 link followed by a 1-2 link is the path [(0, 0), (1, 1), (2, 3)].
    """
    ### BEGIN SOLUTION
    best, came_from = {(0, 0): 0.0}, {}
    for end in cells[1:]:
        starts = [(end[0] - n, end[1] - m) for n, m in shapes]
        options = [(best[start] + cost(start, end), start) for start in starts if start in best]
        if options:
            best[end], came_from[end] = min(options)
    path = [cells[-1]]
    while path[-1] in came_from:
        path.append(came_from[path[-1]])
    return path[::-1]
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_best_path", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 5} tags=["raises-exception"]
# Run this cell to test best_path.
with lesson.test(
    best_path, on_error="step only from cells that have been reached; some listed cells never are."
):

    def solve(cells, shapes, step_costs):
        """Steps that are not in `step_costs` cost 9."""

        def cost(start, end):
            require(
                tuple(start) in cells and tuple(end) in cells,
                f"`cost` was asked about {start} → {end}, but both must be in `cells`.",
            )
            require(
                (end[0] - start[0], end[1] - start[1]) in shapes,
                f"`cost` was asked about {start} → {end}; call it as cost(start, end), "
                "for the given shapes only.",
            )
            return step_costs.get((tuple(start), tuple(end)), 9.0)

        return best_path(list(cells), list(shapes), cost)

    grid, shapes = list(product(range(3), range(4))), [(1, 1), (1, 2), (2, 1), (1, 0), (0, 1)]
    right = [(0, 0), (1, 1), (2, 3)]
    expect(
        "A cheap 1-1, then a cheap 1-2",
        solve(grid, shapes, {((0, 0), (1, 1)): 1, ((1, 1), (2, 3)): 1}),
        right,
        {
            "the path is backwards; reverse it.": right[::-1],
            "(0, 0) is missing; the path should start with it.": right[1:],
            "the goal is missing; the path should end with it.": right[:-1],
        },
        hint="return the cells of the path with the lowest total cost.",
    )
    step_costs = {
        ((0, 0), (1, 1)): 1,
        ((1, 1), (2, 3)): 8,
        ((0, 0), (1, 2)): 2,
        ((1, 2), (2, 3)): 3,
        ((2, 2), (2, 3)): 1,
    }
    expect(
        "A grid where neither the cheapest first step nor the cheapest last step is right",
        solve(grid, shapes, step_costs),
        [(0, 0), (1, 2), (2, 3)],
        {
            "this path starts with the cheapest link; it should have the lowest total.": right,
        },
        hint="compare totals: the best total at a link's start, plus the link's cost.",
    )
    step_costs = {
        ((0, 0), (0, 1)): 1,
        ((0, 1), (0, 2)): 1,
        ((0, 2), (1, 3)): 1,
        ((1, 3), (2, 3)): 1,
    }
    expect(
        "Deletions along the edges",
        solve(grid, shapes, step_costs),
        [(0, 0), (0, 1), (0, 2), (1, 3), (2, 3)],
        hint="the first row and column are filled like any other cell.",
    )
    expect(
        "Only some cells, of which (1, 0) cannot be reached",
        solve(
            [(0, 0), (1, 0), (1, 2), (2, 1), (3, 2)],
            [(1, 1), (1, 2), (2, 1), (2, 0)],
            {((1, 0), (2, 1)): 0, ((1, 2), (3, 2)): 5},
        ),
        [(0, 0), (1, 2), (3, 2)],
    )
    calls = []

    def counted_cost(start, end):
        calls.append(end)
        require(
            len(calls) < 3000,
            "`cost` was called 3,000 times for a grid with fewer than 300 links. "
            "Store each cell's best total, so that it is computed only once.",
        )
        return 1.0

    best_path(list(product(range(8), range(8))), list(shapes), counted_cost)
    ### BEGIN HIDDEN TESTS
    expect("Two empty documents", solve([(0, 0)], shapes, {}), [(0, 0)])
    expect("An empty source", solve([(0, 0), (0, 1), (0, 2)], shapes, {}), [(0, 0), (0, 1), (0, 2)])
    grid, generator = list(product(range(5), range(5))), torch.Generator().manual_seed(0)
    step_costs = {
        ((i, j), (i + n, j + m)): 1000 * torch.rand(1, generator=generator).item()
        for i, j in grid
        for n, m in shapes
    }

    def all_paths(i, j):
        if i == j == 0:
            return [[(0, 0)]]
        paths = []
        for n, m in shapes:
            if n <= i and m <= j:
                paths += [[*path, (i, j)] for path in all_paths(i - n, j - m)]
        return paths

    expect(
        "Random costs",
        solve(grid, shapes, step_costs),
        min(all_paths(4, 4), key=lambda p: sum(map(step_costs.get, pairwise(p)))),
    )
    import random

    draw = random.Random(0)
    for trial in range(12):
        # These two shapes always reach the goal, along the first row and the last column.
        shapes = [(0, 1), (1, 0), *draw.sample([(1, 1), (2, 2), (1, 3), (3, 1), (0, 2)], 2)]
        cells = [(i, j) for i, j in grid if i == 0 or j == 4 or draw.random() < 0.7]
        values = [-3, -0.5, 0, 0, 0.25, 2] if trial % 2 else [0, 1e10, 3e10]
        step_costs = {
            ((i, j), (i + n, j + m)): draw.choice(values)
            for i, j in cells
            for n, m in shapes
            if (i + n, j + m) in cells
        }
        totals = {
            tuple(path): sum(map(step_costs.get, pairwise(path)))
            for path in all_paths(4, 4)
            if set(path) <= set(cells)
        }
        path = tuple(map(tuple, solve(cells, shapes, step_costs)))
        require(path in totals, f"{path} is not a path through the listed cells to the goal.")
        expect("The total, with ties, zeros and negative costs", totals[path], min(totals.values()))
    ### END HIDDEN TESTS

# %% [markdown] slides=["Dynamic programming fills", "In each document, ...", "The number of ..."]
# ## 5. Searching only a band
#
# Dynamic programming fills every cell, so its time is quadratic in the length of the documents. Two novels of 10,000 sentences each give a hundred million cells. Almost all of them are far from the correct path: they compare, for example, chapter 1 with chapter 30. Vecalign's second idea is a **coarse-to-fine search**, which skips those cells:
#
# 1. In each document, add the vectors of sentences 0 and 1, of sentences 2 and 3, and so on. This gives two documents of half the length.
# 2. Align these shorter documents. The result is the **coarse path**.
# 3. Double the coordinates of the coarse path, so that they refer to the original sentences.
# 4. Run dynamic programming only on the **band**: the cells within a fixed **radius** of the doubled path.
#
# ![The path through half-length documents is doubled, and the cells near it form the band](figures/band.svg)
#
# Step 2 uses the same method recursively, until the documents are short enough to search the whole grid. The number of cells in a band is proportional to the number of sentences, $N$. All the levels together have $N + N/2 + N/4 + \dots < 2N$ sentences, so the total time is linear in $N$.
#
# ### Exercise 4: the band
#
# Double both coordinates of each cell of `coarse_path`. Return every cell $(i, j)$ that meets both of these conditions:
#
# - It is at most `radius` rows *and* at most `radius` columns away from one of the doubled cells.
# - It lies in the grid: $0 \le i \le$ `rows` and $0 \le j \le$ `columns`.
#
# If a document has an odd number of sentences, a doubled cell can lie just outside the grid. Do not move it: measure the radius from where it is. List each cell once, in sorted order. Do not loop over the whole grid, because that would take quadratic time again.
#
# <details><summary>Hint 1</summary>
#
# The cells near one doubled cell form a small square. Loop over the coarse path, and collect the cells of these squares in a set.
# </details>
# <details><summary>Hint 2</summary>
#
# Each side of a square has `2 * radius + 1` cells; remember that `range` excludes its end. Remove the cells that are outside the grid before you sort.
# </details>


# %% nbgrader={"grade": false, "grade_id": "band", "locked": false, "schema_version": 3, "solution": true, "task": false}
def band(coarse_path: list[Cell], rows: int, columns: int, radius: int) -> list[Cell]:
    """The cells to search, for documents of `rows` and `columns` sentences.

    >>> band([(0, 0), (1, 1)], 2, 2, 1)
    [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2), (2, 1), (2, 2)]
    """
    ### BEGIN SOLUTION
    offsets = range(-radius, radius + 1)
    near = {
        (2 * i + down, 2 * j + across)
        for i, j in coarse_path
        for down in offsets
        for across in offsets
    }
    return sorted((i, j) for i, j in near if 0 <= i <= rows and 0 <= j <= columns)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_band", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 3} tags=["raises-exception"]
# Run this cell to test band.
with lesson.test(band):
    got = band([(0, 0), (1, 1)], 2, 2, 1)
    right = [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2), (2, 1), (2, 2)]
    require(isinstance(got, list), f"Return a sorted list, not a {type(got).__name__}.")
    require(
        all(0 <= i <= 2 and 0 <= j <= 2 for i, j in got),
        f"Some of these cells lie outside the grid, which runs from (0, 0) to (2, 2): {got}",
    )
    require(
        len(set(map(tuple, got))) == len(got), "Some cells are listed twice; collect them in a set."
    )
    expect(
        "The docstring's example",
        sorted(got),
        right,
        {
            "this is the whole grid; keep only the cells near a doubled cell.": list(
                product(range(3), range(3))
            ),
            "the last row and column are missing; the goal is the cell (rows, columns).": right[:4],
            (
                "the corners of each square are missing; "
                "the radius holds for rows and columns separately."
            ): right[:3] + right[4:],
            "the square stops one short; `range` leaves out its end.": [(0, 0), *right[3:]],
        },
    )
    expect("The order of the cells", got, right, hint="sort them, as `best_path` expects.")
    expect(
        "A document of 1 sentence against one of 5",
        band([(0, 0), (1, 3)], 1, 5, 1),
        [(0, 0), (0, 1), (1, 0), (1, 1), (1, 5)],
        hint=(
            "`rows` limits the first coordinate, and `columns` the second. "
            "Do not move a doubled cell that lies outside the grid."
        ),
    )
    import sys

    # Count the lines of Python that run. A loop over the grid needs at least one for each cell.
    lines_run = 0

    def count_lines(frame, event, argument):
        global lines_run
        lines_run += 1
        require(
            lines_run < 300 * 300,
            "This takes as many steps as the whole grid has cells. "
            "It should visit only the cells near the coarse path.",
        )
        return count_lines

    diagonal, previous_tracer = [(i, i) for i in range(151)], sys.gettrace()
    sys.settrace(count_lines)
    try:
        got = band(diagonal, 300, 300, 1)
    finally:
        sys.settrace(previous_tracer)
    expect("The number of cells around the diagonal of a large grid", len(got), 1199)
    ### BEGIN HIDDEN TESTS
    path = [(0, 0), (1, 1), (1, 2), (2, 3), (3, 3), (4, 4), (4, 5)]
    for radius in (0, 2, 3):
        right = [
            (i, j)
            for i, j in product(range(8), range(11))
            if any(max(abs(i - 2 * a), abs(j - 2 * b)) <= radius for a, b in path)
        ]
        expect(f"A radius of {radius}", band(path, 7, 10, radius), right)
    expect("Two empty documents", band([(0, 0)], 0, 0, 2), [(0, 0)])
    expect(
        "A doubled cell outside the grid, with a radius of 0",
        band([(0, 0), (1, 0), (2, 1)], 3, 1, 0),
        [(0, 0), (2, 0)],
    )
    ### END HIDDEN TESTS

# %% [markdown] slides=["We compare the", "In strict scoring,", "As in lesson", "$$P = \\frac{\\text{found", "Precision counts all", "In the table,", "links (bold if", "Three of the ..."]
# ## 6. Scoring an alignment
#
# We compare the links that we found with the **gold** links, which people made. In **strict** scoring, a link is correct only if it has exactly the same source and target sentences as a gold link. As in [lesson 01](../01_parallel_data/01_parallel_data.ipynb), we compute the **precision** $P$ and the **recall** $R$. Their harmonic mean, $F_1$, is high only if both are high.
#
# $$P = \frac{\text{found links that are in gold}}{\text{all found links}} \qquad R = \frac{\text{gold links that were found}}{\text{all gold links}} \qquad F_1 = \frac{2PR}{P+R}$$
#
# The published results follow a convention that we also follow, so that our results are comparable. **Precision counts all links, including deletions (1-0 and 0-1). Recall ignores deletions, both in its numerator and in its denominator.**
#
# In the table, "2 : 1, 2" links source sentence 2 with target sentences 1 and 2, and "1 : –" is a deletion.
#
# | | links (bold if they are in both rows) |
# |---|---|
# | gold | **0 : 0** &emsp; **1 : –** &emsp; 2 : 1, 2 &emsp; **3 : 3** |
# | found | **0 : 0** &emsp; **1 : –** &emsp; 2 : 1 &emsp; – : 2 &emsp; **3 : 3** |
#
# Three of the five found links are in gold, so $P = 3/5$. Three gold links are not deletions, and we found two of them, so $R = 2/3$. This gives $F_1 = 12/19$.
#
# ### Exercise 5: strict F1
#
# A link is a pair of tuples of sentence numbers, such as `((2,), (1, 2))`, or `((1,), ())` for a deletion. No link occurs twice in a list. If $P$ or $R$ is zero, or has a denominator of zero, return `0.0`.
#
# <details><summary>Hint 1</summary>
#
# The same link can be at different positions in the two lists. Tuples can be members of a set, and `&` gives the intersection of two sets.
# </details>
# <details><summary>Hint 2</summary>
#
# For recall, first remove the gold links that have an empty side. In Python, an empty tuple counts as false.
# </details>


# %% nbgrader={"grade": false, "grade_id": "strict_f1", "locked": false, "schema_version": 3, "solution": true, "task": false}
def strict_f1(found: list[AlignmentLink], gold: list[AlignmentLink]) -> float:
    """From 0 to 1.

    Example: the links in the table give 0.6315...
    """
    ### BEGIN SOLUTION
    matches = {link for link in gold if all(link)}
    recalled = len(matches & set(found))
    if not recalled:
        return 0.0
    precision, recall = len(set(found) & set(gold)) / len(found), recalled / len(matches)
    return 2 * precision * recall / (precision + recall)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_strict_f1", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test strict_f1.
with lesson.test(strict_f1, on_error="there may be no right link, or no link at all."):
    gold = [((0, 1), (0, 1)), ((2,), (2,)), ((3,), (3,))]
    expect(
        "Four 1-1 links, against a gold 2-2 link followed by the last two of them",
        strict_f1([((i,), (i,)) for i in range(4)], gold),
        4 / 7,
        {
            "this is the plain mean of P and R; F1 is 2PR / (P + R).": 7 / 12,
            "the factor 2 is missing; F1 is 2PR / (P + R).": 2 / 7,
        },
        hint="P is 2/4 and R is 2/3. A link is correct if it is anywhere in the gold list.",
    )
    gold = [((0,), (0,)), ((1,), ()), ((2,), (1, 2)), ((3,), (3,))]
    found = [((0,), (0,)), ((1,), ()), ((2,), (1,)), ((), (2,)), ((3,), (3,))]
    expect(
        "The table's links",
        strict_f1(found, gold),
        12 / 19,
        {
            "deletions are counted in recall; they should count for precision only.": 2 / 3,
            "the correct deletion is counted as wrong; it should count for precision.": 1 / 2,
            "the correct deletion is in recall's numerator; recall should ignore it.": 3 / 4,
        },
        hint="P is 3/5 and R is 2/3.",
    )
    expect(
        "One correct 1-1 link, against a gold list that also has a 0-1 link",
        strict_f1([((0,), (0,))], [((0,), (0,)), ((), (1,))]),
        1.0,
        {"the 0-1 link is counted in recall; it is a deletion too, so leave it out.": 2 / 3},
    )
    expect("No right link", strict_f1([((0,), ()), ((), (0,))], [((0,), (0,))]), 0.0)
    ### BEGIN HIDDEN TESTS
    expect("The two swapped", strict_f1(gold, found), 12 / 17)
    expect("All right", strict_f1(found, found), 1.0)
    expect("Only deletions", strict_f1([((0,), ())], [((0,), ())]), 0.0)
    expect("No links", strict_f1([], []), 0.0)
    expect("Nothing found", strict_f1([], gold), 0.0)
    expect("No gold links", strict_f1(found, []), 0.0)
    import random

    draw = random.Random(0)
    sides = [(), (0,), (1,), (0, 1)]
    links = list(product(sides, sides))[1:]
    for _ in range(20):
        found, gold = draw.sample(links, draw.randint(1, 12)), draw.sample(links, 8)
        p = sum(link in gold for link in found) / len(found)
        recalled = [link in found for link in gold if () not in link]
        r = sum(recalled) / len(recalled)
        expect(f"strict_f1({found}, {gold})", strict_f1(found, gold), r and 2 / (1 / p + 1 / r))
    ### END HIDDEN TESTS

# %% [markdown] slides=["The simplest rule", "This works badly,", "A related effect", "Artetxe and Schwenk ...", "A margin near ..."]
# ## 7. Mining translations from monolingual corpora
#
# In mining there are no documents and no order. We have, for example, all the German sentences and all the English sentences of some websites, and most of them have no translation in the other corpus. For each German sentence we can find its **nearest neighbour**, the English sentence with the highest cosine. Such a pair is a **candidate**. Every sentence has a nearest neighbour, even if it has no translation, so we must decide which candidates to keep.
#
# The simplest rule keeps a candidate if its cosine is above a fixed **threshold**. This works badly, because cosines are not comparable between different regions of the vector space. In a dense region, a sentence has a high cosine with many sentences that are similar but are not its translation. In a sparse region, even a true translation may have a rather low cosine.
#
# A related effect is called **hubness**: in a space with many dimensions, a few vectors, the **hubs**, are among the nearest neighbours of very many others. Each hub produces many wrong candidates with high cosines.
#
# ![A cosine of 0.88 in a dense region has a lower margin than a cosine of 0.75 in a sparse region](figures/margin.svg)
#
# Artetxe and Schwenk (2019) therefore compare the cosine of a pair with the cosines of its neighbours. Let $a(x)$ be the mean cosine of the source sentence $x$ with its $k$ nearest target sentences. Let $a(y)$ be the mean cosine of the target sentence $y$ with its $k$ nearest source sentences. The **ratio margin** is
#
# $$\text{margin}(x, y) = \frac{\cos(x, y)}{\tfrac12\big(a(x) + a(y)\big)}$$
#
# If $y$ is one of the $k$ nearest neighbours of $x$, it is included in $a(x)$; the same holds for $x$ in $a(y)$. The paper uses $k = 4$.
#
# A margin near 1 means that the pair is no more similar than its neighbours are. On the left of the picture, the cosine is 0.88, but the neighbours' mean is 0.86, so the margin is only 1.02. On the right, a cosine of 0.75 gives a margin of 1.50. This is how the margin corrects for hubness: a hub $y$ has a high $a(y)$, which lowers the score of every pair that contains it.
#
# With billions of sentences, it is too slow to compare every pair, so an index finds the nearest neighbours approximately. In this way CCMatrix (Schwenk et al. 2021) mined billions of pairs from **Common Crawl**, a public archive of web pages.
#
# ### Exercise 6: the ratio margin
#
# `cosines[i, j]` is the cosine of source sentence `i` with target sentence `j`. Return the ratio margin of every pair. Each language has at least `k` sentences. Do not change `cosines`.
#
# <details><summary>Hint 1</summary>
#
# The neighbours of a source sentence are the largest entries of its row. Those of a target sentence are the largest entries of its column. Look up `torch.topk` and its argument `dim`.
# </details>
# <details><summary>Hint 2</summary>
#
# $a(x)$ needs the shape `[rows, 1]`, and $a(y)$ the shape `[1, columns]`, so that their sum is a matrix. `keepdim=True` keeps a dimension of size 1 when you take a mean.
# </details>


# %% nbgrader={"grade": false, "grade_id": "ratio_margin", "locked": false, "schema_version": 3, "solution": true, "task": false}
def ratio_margin(cosines: Tensor, k: int) -> Tensor:
    """cosines [rows, columns] -> margins [rows, columns].

    Example: with k = 2, entry [0, 0] of [[0.9, 0.7, 0.1], [0.5, 0.2, 0.4], [0.3, 0.1, 0.6]] has
    a(x) = 0.8 and a(y) = 0.7, so its margin is 0.9 / 0.75 = 1.2.
    """
    ### BEGIN SOLUTION
    source_means = cosines.topk(k, dim=1).values.mean(dim=1, keepdim=True)
    target_means = cosines.topk(k, dim=0).values.mean(dim=0, keepdim=True)
    return cosines / ((source_means + target_means) / 2)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_ratio_margin", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 3} tags=["raises-exception"]
# Run this cell to test ratio_margin.
with lesson.test(
    ratio_margin,
    on_error=(
        "`topk` returns values and indices; a(x) needs the shape [rows, 1], "
        "and a(y) the shape [1, columns]."
    ),
):
    numbers = torch.tensor([[0.9, 0.7, 0.1], [0.5, 0.2, 0.4], [0.3, 0.1, 0.6]])
    cosines = numbers.clone()
    got = ratio_margin(cosines, 2)
    expect("`cosines` afterwards", cosines, numbers, hint="do not change the matrix.")
    expect_shape("the margins", got, (3, 3))
    cosines = torch.zeros(5, 5)
    cosines[0] = torch.tensor([0.9, 0.7, 0.5, 0.2, 0.1])
    cosines[:, 0] = torch.tensor([0.9, 0.6, 0.3, 0.1, 0.0])
    expect(
        "With k = 3, entry [0, 0] for the row [0.9, 0.7, 0.5, 0.2, 0.1] "
        "and the column [0.9, 0.6, 0.3, 0.1, 0.0]",
        ratio_margin(cosines, 3)[0, 0],
        0.9 / 0.65,
        {
            "only a(x) is used; take the mean of a(x) and a(y).": 0.9 / 0.7,
            "only a(y) is used; take the mean of a(x) and a(y).": 0.9 / 0.6,
            "a(x) and a(y) are added but not halved; take their mean.": 0.9 / 1.3,
            "a(x) and a(y) are sums over the neighbours; they should be means.": 0.9 / 1.95,
            "the means are over all the sentences; use only the k nearest.": 0.9 / 0.43,
            "this is the difference; the ratio margin divides.": 0.25,
            "the k lowest cosines are used; use the k highest.": 4.5,
            "the pair itself is left out of the neighbours; it should be included.": 2.25,
        },
        hint="a(x) is 0.7 and a(y) is 0.6.",
    )
    x, y = torch.tensor([[0.8], [0.45], [0.45]]), torch.tensor([[0.7, 0.45, 0.5]])
    swapped = 2 * numbers / (x.T + y.T)
    expect(
        "The margins of the docstring's example",
        got,
        2 * numbers / (x + y),
        {
            "a(x) runs along the columns; give it the shape [rows, 1].": 2 * numbers / (x.T + y),
            "rows and columns are swapped; a(x) should come from x's row.": swapped,
        },
    )
    ### BEGIN HIDDEN TESTS
    cosines = torch.rand(4, 7, generator=torch.Generator().manual_seed(0))
    for k in (1, 4):
        right = [
            [
                2 * k * c / sum(sorted(row)[-k:] + sorted(cosines[:, j])[-k:])
                for j, c in enumerate(row)
            ]
            for row in cosines
        ]
        expect(f"Four rows, seven columns, k = {k}", ratio_margin(cosines, k), torch.tensor(right))
    expect(
        "Negative, zero and repeated cosines",
        ratio_margin(torch.tensor([[0.6, 0.6, -0.9], [0.0, -0.2, 0.5]]), 2),
        torch.tensor([[0.6 / 0.45, 0.6 / 0.4, -0.9 / 0.2], [0.0, -0.2 / 0.225, 0.5 / 0.025]]),
    )
    expect("One sentence a side", ratio_margin(torch.tensor([[0.3]]), 1), torch.ones(1, 1))
    ### END HIDDEN TESTS

# %% [markdown]
# ## 8. The experiment: align a real document
#
# The experiment runs your functions. `student.band` is your `band` if it has passed its test; otherwise it is the course's own version. To use a function of yours that fails its test, and see the effect of the mistake, put its name in `insist`.
#
# The document is from **Text+Berg**, a corpus of the yearbooks of the Swiss Alpine Club. Its text was scanned, contains many names, and is freely translated. We compare the length cost with the block costs of two encoders:
#
# - *Our LASER* has the design of lesson 02, and was trained on captions and everyday sentences.
# - The second encoder was pretrained on far more text, and is downloaded on first use. It is a multilingual **MiniLM** (0.5 GB) or, if you have a GPU, the larger **LaBSE** (1.8 GB).
#
# If the data or a model cannot be downloaded, a note says so and the lesson continues. The synthetic corpus that replaces the real text is much easier to align.
#
# The experiment uses two library files:
#
# - [Sentence alignment](../../course_lib/alignment/sentences.py): `links_of` turns a path into alignment links. The file also has the length cost and the search for the best path, so try exercises 1 and 3 first.
# - [The LASER model](../../course_lib/models/laser.py): `LaserEncoder` turns a sentence into its vector.

# %% tags=["skip-execution"]
import time
from dataclasses import replace

from course_kit.alignment import mining_sizes
from course_kit.data.corpora import load_parallel
from course_kit.data.documents import load_textberg, regroup
from course_kit.data.mining import load_bucc, load_tatoeba_mining
from course_kit.embeddings import live_pretrained, load_embedder
from course_kit.findings import load_finding
from course_kit.published import published
from course_kit.widgets import (
    alignment_playground,
    bar_chart,
    histogram,
    interval_chart,
    line_chart,
    show_table,
)
from course_lib.alignment.mining import Mined, best_threshold, mining_f1
from course_lib.alignment.sentences import links_of

# To use a function that failed its test, list its name: insist=["best_path"].
student = lesson.your_code(globals(), insist=[])

textberg = load_textberg("test")
source, target, gold = textberg.items[2]  # German sentences, French sentences and gold links
laser = load_embedder("laser")
pretrained = live_pretrained(textberg)  # name -> encoder; empty if none can be had
live = f"Live, on {textberg.label}"
print(f"{len(source)} German and {len(target)} French sentences")

# %% [markdown]
# For each method we compute one table of costs for each link shape: `tables[n, m][i, j]` is the cost of the $n$-$m$ link that starts in cell $(i, j)$.
#
# The length cost alone would merge sentences too often. Like Gale and Church, we therefore add the negative logarithm of the **prior probability** of the link's shape. Each additional sentence makes a link about ten times less probable, which adds $\ln 10 = 2.3$ to its cost.

# %% tags=["skip-execution"]
SHAPES = [(1, 1), (1, 2), (2, 1), (2, 2), (1, 3), (3, 1)]


def blocks(sentences: list[str], n: int) -> list[str]:
    """Every run of n sentences, joined into one text."""
    return [" ".join(sentences[i : i + n]) for i in range(len(sentences) - n + 1)]


def length_tables() -> dict[tuple[int, int], Tensor]:
    """For each shape, the length costs [source blocks, target blocks]."""
    ratio = len(" ".join(target)) / len(" ".join(source))
    tables = {}
    for n, m in SHAPES:
        source_lengths = [len(block) for block in blocks(source, n)]
        target_lengths = [len(block) for block in blocks(target, m)]
        costs = []
        for source_length in source_lengths:
            row = [student.length_cost(source_length, length, ratio) for length in target_lengths]
            costs.append(row)
        shape_penalty = 2.3 * (n + m - 2)
        tables[n, m] = torch.tensor(costs) + shape_penalty
    return tables


# %% [markdown]
# With an encoder, we embed every block of one, two and three sentences, and your `block_costs` fills the tables.


# %% tags=["skip-execution"]
def embedding_tables(embed: Callable) -> dict[tuple[int, int], Tensor]:
    """For each shape, the block costs [source blocks, target blocks]."""
    x = {n: embed(blocks(source, n)) for n in (1, 2, 3)}
    y = {m: embed(blocks(target, m)) for m in (1, 2, 3)}
    # The document is short, so all its single sentences are the sample.
    source_sample, target_sample = x[1], y[1]
    tables = {}
    for n, m in SHAPES:
        tables[n, m] = student.block_costs(x[n], y[m], n, m, source_sample, target_sample)
    return tables


# For each method, its cost tables.
methods = {"lengths": length_tables(), "our LASER": embedding_tables(laser)}
for name, embed in pretrained.items():
    methods[name] = embedding_tables(embed)

# %% [markdown]
# Your `best_path` finds the alignment, and your `strict_f1` scores it. The deletion cost is a quantile of the 1-1 costs. With the length cost we add $\ln 100 = 4.6$ to it, because about one link in a hundred is a deletion. The **merge penalty** is an extra cost for large links: a 1-2 link pays it once, and a 2-2 link twice. It is zero until you change it in the playground.


# %% tags=["skip-execution"]
def align(
    method: str, quantile: float = 0.2, merge_penalty: float = 0.0
) -> tuple[list[AlignmentLink], float]:
    """The links of the cheapest path, and their strict F1."""
    # Lists are faster than tensors for reading one number at a time.
    tables = {shape: table.tolist() for shape, table in methods[method].items()}
    deletion_cost = methods[method][1, 1].quantile(quantile).item()
    if method == "lengths":
        deletion_cost += 4.6

    def cost(start: Cell, end: Cell) -> float:
        i, j = start
        n, m = end[0] - i, end[1] - j  # the link's shape
        if n == 0 or m == 0:
            return deletion_cost
        return tables[n, m][i][j] + merge_penalty * (n + m - 2)

    # Search the whole grid, with the two deletions as further shapes.
    cells = list(product(range(len(source) + 1), range(len(target) + 1)))
    path = student.best_path(cells, [*SHAPES, (1, 0), (0, 1)], cost)
    links = links_of(path)
    return links, student.strict_f1(links, gold)


# %% [markdown]
# We align the document with each method. The baseline does no search, and pairs line $n$ with line $n$.

# %% tags=["skip-execution"]
line_by_line = [((i,), (i,)) for i in range(len(source))]
f1_scores = {"line n with line n": student.strict_f1(line_by_line, gold)}

alignments = {}  # method -> its links
for method in methods:
    links, f1 = align(method)
    alignments[method] = links
    f1_scores[method] = f1

bar_chart(
    {"strict F1": f1_scores},
    title="A search with any of these costs beats pairing line by line",
    caption=f"{live}, one document",
    y_title="strict F1",
    digits=2,
)

# %% [markdown]
# The largest encoder does not always have the highest F1. The factor $n\,m$ was chosen for LASER. For MiniLM it is too small: the search still merges links that should stay separate, and strict scoring counts such a merged link as wrong. The next table shows how often each method uses each link shape.

# %% tags=["skip-execution"]
compared = {"gold": gold}
compared.update(alignments)

rows = []
for name, links in compared.items():
    link_shapes = [(len(source_ids), len(target_ids)) for source_ids, target_ids in links]
    # One column for each shape, with the number of links that have it.
    row = {"links by": name}
    for n, m in SHAPES:
        row[f"{n}-{m}"] = link_shapes.count((n, m))
    rows.append(row)
show_table(rows, live)

# %% [markdown]
# Here are some of the larger links that the last method found. The sign ‖ separates the sentences of a block.

# %% tags=["skip-execution"]
last_method = list(methods)[-1]

rows = []
for source_ids, target_ids in alignments[last_method]:
    if len(source_ids) + len(target_ids) > 2:  # larger than 1-1
        row = {
            "shape": f"{len(source_ids)}-{len(target_ids)}",
            "in gold": "yes" if (source_ids, target_ids) in gold else "no",
            "German": " ‖ ".join(source[i] for i in source_ids),
            "French": " ‖ ".join(target[j] for j in target_ids),
        }
        rows.append(row)
show_table(rows[-12::3], live)  # every third of the last twelve

# %% [markdown]
# ### Playground: the deletion cost and the merge penalty
#
# The heatmap shows the cost of every 1-1 link. Dark cells have low costs.
#
# 1. Hide the paths and switch between the methods. With which method can you see the correct path in the costs alone?
# 2. Show the paths again. Lower the deletion cost until the path has many horizontal and vertical steps, which are deletions.
# 3. Restore the deletion cost, and raise the merge penalty. Is the same penalty best for every encoder?
#
# If you choose a setting on this document, you must evaluate it on a different document.

# %% tags=["skip-execution"]
# The playground draws the 1-1 costs, and calls `align` whenever a control changes.
one_to_one_costs = {method: tables[1, 1] for method, tables in methods.items()}
alignment_playground(one_to_one_costs, align, gold, live)

# %% [markdown]
# ### How much time does the band save?
#
# We compare a search in your `band` with a search of the whole grid. To get documents of any length, we concatenate translated captions of photographs (**Multi30k**) and delete a few sentences from each side.
#
# As Vecalign does at its coarse levels, we **centre** each document's vectors by subtracting their mean, and we allow only 1-1 links and deletions. The deletion cost is 0.6, which is more than the cost of a typical correct link and less than that of an unrelated pair.


# %% tags=["skip-execution"]
def centre_and_normalise(vectors: Tensor) -> list:
    """Subtract the document's mean vector, and scale each vector to length 1."""
    centred = vectors - vectors.mean(dim=0)
    # NumPy is faster than PyTorch for one small dot product at a time.
    return list(torch.nn.functional.normalize(centred).numpy())


def search_cells(x: Tensor, y: Tensor, cells: list[Cell]) -> list[Cell]:
    """The best path through `cells`, for sentence vectors x [rows, dim] and y [columns, dim]."""
    source_vectors = centre_and_normalise(x)
    target_vectors = centre_and_normalise(y)

    def cost(start: Cell, end: Cell) -> float:
        i, j = start
        if end[0] == i or end[1] == j:  # a deletion
            return 0.6
        return 1 - float(source_vectors[i] @ target_vectors[j])

    return student.best_path(cells, [(1, 1), (1, 0), (0, 1)], cost)


# %% [markdown]
# The two searches differ only in their cells. The band search calls itself on documents of half the length, until they are short enough for the whole grid.


# %% tags=["skip-execution"]
def halve(vectors: Tensor) -> Tensor:
    """Add up neighbouring vectors in pairs."""
    return torch.stack([pair.sum(dim=0) for pair in vectors.split(2)])


def full_search(x: Tensor, y: Tensor) -> tuple[list[Cell], int]:
    """The best path through the whole grid, and how many cells were filled."""
    cells = list(product(range(len(x) + 1), range(len(y) + 1)))
    return search_cells(x, y, cells), len(cells)


def band_search(x: Tensor, y: Tensor) -> tuple[list[Cell], int]:
    """The best path through the band, and how many cells were filled at all levels together."""
    if len(x) <= 16:
        return full_search(x, y)
    coarse_path, coarse_cell_count = band_search(halve(x), halve(y))
    cells = student.band(coarse_path, len(x), len(y), 4)
    return search_cells(x, y, cells), coarse_cell_count + len(cells)


# %% [markdown]
# We time both searches on four documents, each twice as long as the one before.

# %% tags=["skip-execution"]
captions = load_parallel("multi30k", "de", "en")
corpus_size, sample_size = mining_sizes()
longest = min(sample_size, 800)
searches = {"whole grid": full_search, "band": band_search}

seconds = {"whole grid": {}, "band": {}}  # each: sentences -> seconds
search_rows = []
for size in (longest // 8, longest // 4, longest // 2, longest):
    # Of every 20 links, about 18 are 1-1 and two are deletions.
    document = regroup(captions.test[:size], {(1, 1): 18, (1, 0): 1, (0, 1): 1})
    x = laser(document.source)
    y = laser(document.target)
    row = {"sentences": size}
    for name, search in searches.items():
        started = time.perf_counter()
        path, cell_count = search(x, y)
        seconds[name][size] = time.perf_counter() - started
        f1 = student.strict_f1(links_of(path), document.gold)
        row[f"cells, {name}"] = cell_count
        row[f"F1, {name}"] = f"{f1:.2f}"
    search_rows.append(row)
show_table(search_rows, f"Live, on {captions.label}, with artificial deletions")

# %% [markdown]
# The time should be proportional to the number of cells.

# %% tags=["skip-execution"]
line_chart(
    seconds,
    title="Time grows quadratically for the whole grid, and linearly for the band",
    caption=f"Live, on {captions.label}",
    x_title="sentences",
    y_title="seconds",
)

# %% [markdown]
# This text is easy to align, so the two F1 columns should agree. In general, however, the band search is approximate. If the coarse path is further than the radius from the best path, the band does not contain the best path. A better encoder makes this less likely.
#
# ## 9. The experiment: mine two monolingual corpora
#
# We build a German and an English corpus from **Tatoeba**, a collection of everyday sentences. One sentence in ten has its translation in the other corpus. For each German sentence we take the best English sentence as its candidate, once by cosine and once by your margin. Which score separates the correct candidates from the wrong ones better?
#
# This experiment uses [the library's mining code](../../course_lib/alignment/mining.py). Look there for `Mined`, which holds one candidate; `mining_f1`, which scores the candidates above a threshold; and `best_threshold`, which finds the threshold with the highest F1.


# %% tags=["skip-execution"]
def propose(corpora, embed: Callable) -> dict[str, list[Mined]]:
    """For each score: every source sentence's best target, best first."""
    cosines = embed(corpora.source) @ embed(corpora.target).T  # the vectors have length 1
    margins = student.ratio_margin(cosines, 4)

    proposals = {}
    for score_name, scores in [("cosine", cosines), ("margin", margins)]:
        best_scores, best_targets = scores.max(dim=1)
        pairs = []
        for i in range(len(scores)):
            pair = Mined(score=best_scores[i].item(), source=i, target=best_targets[i].item())
            pairs.append(pair)
        proposals[score_name] = sorted(pairs, reverse=True)  # the highest score first
    return proposals


# %% [markdown]
# We know which pairs are translations: they are listed in `tatoeba.gold`. So we can plot the scores of the correct and the wrong candidates separately.

# %% tags=["skip-execution"]
tatoeba = load_tatoeba_mining(corpus_size)
proposals = propose(tatoeba, laser)

for score_name, pairs in proposals.items():
    true_scores, false_scores = [], []
    for pair in pairs:
        if (pair.source, pair.target) in tatoeba.gold:
            true_scores.append(pair.score)
        else:
            false_scores.append(pair.score)
    histogram(
        {"translation": true_scores, "not a translation": false_scores},
        title=f"Our LASER's candidates, by {score_name}",
        caption=f"Live, on {tatoeba}",
        x_title=score_name,
    ).show()

# %% [markdown]
# A wrong candidate that scores above the threshold is a **false positive**. Wrong candidates far outnumber correct ones, so even a small false-positive rate gives many errors. These are the wrong candidates with the highest scores:

# %% tags=["skip-execution"]
rows = []
for score_name, pairs in proposals.items():
    # The pairs are sorted, so the first false ones have the highest scores.
    false_pairs = [pair for pair in pairs if (pair.source, pair.target) not in tatoeba.gold]
    for pair in false_pairs[:4]:
        row = {
            "by": score_name,
            "score": f"{pair.score:.2f}",
            "German": tatoeba.source[pair.source],
            "English": tatoeba.target[pair.target],
        }
        rows.append(row)
show_table(rows, f"Live, on {tatoeba.label}")

# %% [markdown]
# On Tatoeba, the cosine's false positives tend to come from dense regions, such as the many sentences about Tom. The margin's false positives tend to be pairs with similar meanings in sparse regions. Some of them may even be good translations that are not in our gold list, because Tatoeba often has several sentences with the same meaning. In any mining benchmark, such pairs make the measured precision lower than the true precision.
#
# To compare the two scores, we keep the candidates above a threshold and compute F1. Here precision is the fraction of the kept pairs that are gold pairs, and recall is the fraction of the gold pairs that are kept. For each score we use the threshold that gives the highest F1. If the pretrained encoder is available, it also mines a Chinese–English sample of **BUCC**. In this benchmark, translated news sentences are inserted among sentences from Wikipedia.

# %% tags=["skip-execution"]
# Each run is an encoder's name, the corpora that it mined, and its candidates.
runs = [("our LASER", tatoeba, proposals)]
for name, embed in pretrained.items():
    bucc = load_bucc(sample_size)
    runs.append((name, bucc, propose(bucc, embed)))

mining_scores = {"cosine": {}, "margin": {}}  # each: run -> F1 (%)
labels = []
for name, corpora, run_proposals in runs:
    labels.append(corpora.label)
    for score_name, pairs in run_proposals.items():
        threshold = best_threshold(pairs, corpora.gold)
        f1 = mining_f1(pairs, corpora.gold, threshold)
        mining_scores[score_name][f"{name} on {corpora.label}"] = 100 * f1

bar_chart(
    mining_scores,
    title="Cosine and margin, each at its best threshold",
    caption=f"Live, on {' and '.join(labels)}; thresholds chosen on the same pairs",
    y_title="F1 (%)",
)

# %% [markdown]
# On real text, the margin should raise our LASER's F1 clearly. The pretrained encoder already finds nearly all the pairs of this small sample with the cosine, so the margin has little to add.
#
# ## 10. The papers' results beside ours
#
# One document and one sample are weak evidence. The recorded results below use all seven test documents and the course's own aligner, `course align`. It uses the same methods as yours, with three differences. Its cost combines sentence vectors, lengths and final punctuation; it has a merge penalty; and it allows larger links. Its weights were tuned on a separate document.

# %% slides=true tags=["skip-execution"]
# The published results.
rows, caption = published("textberg")
show_table(rows, caption)

# Our recorded results.
finding = load_finding("embedding_alignment")
bar_chart(
    {"strict F1": finding.arms},
    title="A strong encoder halves the error (1 − F1) of the length cost",
    caption=finding.caption,
    y_title="strict F1",
    digits=2,
).show()
interval_chart(finding, title="What each pretrained encoder adds to the length cost")

# %% [markdown]
# The error bars of the first chart show the range over three *resamples*: sets of documents drawn at random from the seven. The second chart uses many resamples, to give each difference a 95% **confidence interval**. Both intervals lie above zero, so Vecalign's claim holds: a cost with sentence vectors gives better alignments than one with lengths alone, provided that the encoder represents the text well. Our small LASER was not trained on the vocabulary of mountain climbing, and it improves little on lengths. With either pretrained encoder, our result is close to Vecalign's, and below those of the two newer aligners, SentAlign and Bertalign.
#
# Our length-based result is much better than the published one for Gale–Church, but the two programs differ. Ours allows more link shapes, penalises large differences in length less, and was tuned on this kind of text. No aligner of this type can reach an F1 of 1 here, because a few gold links join sentences that are not consecutive.
#
# For mining, the recorded run tests our LASER on Tatoeba. The two pretrained encoders have two tests: our whole BUCC sample, and ten small corpora from Tatoeba, one for each of ten languages. The run splits the sentences into two halves. Each half is scored with the threshold that is best for the other half. So no threshold is tuned on the pairs on which it is evaluated. We repeat this with three different splits.

# %% slides=true tags=["skip-execution"]
# The published results.
rows, caption = published("bucc")
show_table(rows, caption)

# Our recorded results.
finding = load_finding("margin")
bar_chart(
    finding.lines(),
    title="The margin helps our weak encoder most",
    caption=finding.caption,
    y_title="F1 (%)",
).show()

# The differences that decide the verdict, and then those on BUCC.
contrasts = finding.contrasts + finding.details["other contrasts"]
interval_chart(replace(finding, contrasts=contrasts), title="What the margin adds to the cosine")

# %% [markdown]
# Artetxe and Schwenk claim that the margin finds translations better than the cosine does. Before this run, we decided that the claim holds only if the three intervals on Tatoeba are all above zero. (We left BUCC out of that decision, because our sample has few gold pairs. Its two intervals are therefore wide.) The margin improves our weak LASER a great deal. But on the ten languages, it changes neither pretrained encoder by as much as a point. So our result is **inconclusive**.
#
# The size of the corpora may be one reason. Each of the ten has at most 500 sentences in its language, and as many in English. So a sentence has few close neighbours, and there may be little hubness to correct. BUCC is about twenty times as large, and there the margin adds about two points for LaBSE. But for MiniLM, the interval on BUCC includes both a gain and a loss, so size may not be the whole explanation.
#
# A loss is possible, because the margin has a disadvantage too. The correction for hubness also lowers the score of a correct pair in a dense region, and it raises the score of a wrong but similar pair in a sparse region.
#
# Our BUCC scores are not comparable with the paper's. Our corpora are a small sample, and in a larger corpus every additional sentence is another possible false positive. The published systems also differ from each other in their encoders, and not only in how they score a pair.
#
# Both tools work on your own files, with one sentence on each line: `course align A.txt B.txt` and `course mine A.txt B.txt`. For paragraphs, add `--split`.
#
# ## 11. Check your understanding
#
# Return the letter of your choice, as in `return "a"`.
#
# **Question 1.** A translator swapped two long paragraphs. What does your aligner do with them, given a perfect encoder?
#
# - (a) It aligns both correctly, with links that cross each other.
# - (b) It aligns at most one of the two with its translation.
# - (c) It aligns both correctly, if the band is wide enough.
# - (d) It misaligns both, and all the text after them.


# %% nbgrader={"grade": false, "grade_id": "swapped_paragraphs", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def swapped_paragraphs() -> str:
    ### BEGIN SOLUTION
    # a: Every step of a path moves down or to the right, so two links can never cross.
    # b: The alignment is monotonic. Once the path has aligned one paragraph, it has passed the translation of the other. Mining ignores order, so it could find both.
    # c: Even the whole grid contains only paths that keep both documents in order.
    # d: After the swap the correct links have low costs again, and deletions lead the path back to them.
    return "b"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_swapped_paragraphs", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(swapped_paragraphs)

# %% [markdown]
# **Question 2.** You drop the factor $n\,m$ from the block cost. What changes?
#
# - (a) Nothing, because all the paths are scaled by the same amount.
# - (b) Deletions replace many links that were correct.
# - (c) Only 1-1 links are chosen, as they now cost least.
# - (d) Correct small links are merged into larger links.


# %% nbgrader={"grade": false, "grade_id": "without_the_factor", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def without_the_factor() -> str:
    ### BEGIN SOLUTION
    # a: The factor depends on the shape of each link, so it changes which path has the lowest cost.
    # b: Links with two sides cost less than before, or the same, so deletions become less attractive.
    # c: The factor is 1 for a 1-1 link, so its cost does not change. Which links cost less without the factor?
    # d: One 2-2 link then costs about as much as one of the two 1-1 links that it replaces, so merging lowers the total.
    return "d"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_without_the_factor", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(without_the_factor)

# %% [markdown]
# **Question 3.** The English corpus holds the same sentence four times, and its translation is in the German corpus. With $k = 4$, what happens to that pair?
#
# - (a) Its margin falls, because the copies raise $a(x)$.
# - (b) Its margin rises, because four neighbours now support it.
# - (c) Its cosine falls, because the four copies share it.
# - (d) Its margin stays the same, as its cosine does.


# %% nbgrader={"grade": false, "grade_id": "copies_in_the_heap", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def copies_in_the_heap() -> str:
    ### BEGIN SOLUTION
    # a: All four neighbours of the German sentence are now its translation, so a(x) equals the pair's cosine. This is why duplicates are removed before mining.
    # b: Look at where the neighbours appear in the formula: in the numerator or in the denominator?
    # c: A cosine depends on two vectors only, and neither of them has changed.
    # d: The cosine does not change, but the margin also depends on the neighbours. Which are the four nearest neighbours of the German sentence now?
    return "a"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_copies_in_the_heap", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(copies_in_the_heap)

# %% [markdown]
# ### Reflection
#
# You have a thousand scanned books with their translations, in a language that no large encoder has seen. In 100 to 200 words, plan how to get good sentence pairs from them.
#
# | Points | For |
# |---|---|
# | 1 | a first method, justified by a result from this lesson |
# | 2 | how its output could improve a second round, and what could go wrong in that loop |
# | 1 | how you would measure the quality, with little or no gold alignment |

# %% [markdown] nbgrader={"grade": true, "grade_id": "reflection", "locked": false, "schema_version": 3, "solution": true, "task": false, "points": 4}
# A model answer. I would begin with the length cost. It needs no training, and in the recorded results it is almost as good as an encoder that was trained on a different domain. I would use alignment and not mining, because the order of the sentences in a book is strong evidence.
#
# From this first round I would keep only the 1-1 links that have a low cost and whose neighbours are also 1-1, because errors tend to occur together. With those pairs I would train a small LASER. A second round can then add its block costs to the length costs. There are two risks: the encoder may learn the errors of the first round, and it may see only literal translations and later reject free ones. So I would train it on half of the books and align the other half.
#
# To measure quality, I would ask a speaker to align two chapters: one for tuning, and one for computing strict F1. Without a speaker, I could count how often names and numbers agree within a link, because neither round uses them directly.

# %% [markdown]
# **Your score.** This cell adds up the tests that have passed, and lists what is left.

# %% tags=["skip-execution"]
lesson.score()

# %% [markdown] slides=["Summary ..."]
# ## Summary
#
# - Sentence alignment finds the monotonic path with the lowest total cost, by dynamic programming.
# - The cost of a link can come from sentence lengths (Gale–Church) or from sentence vectors (Vecalign). Vectors are better if the encoder suits the text.
# - A coarse-to-fine search takes linear time instead of quadratic time, but it can miss the best path.
# - Mining cannot use order. It compares each cosine with those of the nearest neighbours, because one threshold on the cosine does not suit all regions of the space.
#
# | Term | What it means |
# |---|---|
# | sentence alignment | Matching the sentences of a document with those of its translation. |
# | alignment link, bead | Consecutive source sentences, paired with the target sentences that translate them. |
# | monotonic | Keeping the order of both documents. |
# | deletion, insertion | A link with one empty side: a sentence without a translation. |
# | dynamic programming | Computing the best total of each cell from those of earlier cells. |
# | backpointer | The stored start of the best last link of a cell. |
# | coarse-to-fine search | Aligning shortened documents first, then searching only a band around their path. |
# | strict F1 | The harmonic mean of precision and recall, where only exact links are correct. |
# | bitext mining | Finding translation pairs in two monolingual corpora. |
# | hubness | The tendency of a few vectors to be near neighbours of very many others. |
# | ratio margin | A pair's cosine, divided by the mean cosine of both sentences' $k$ nearest neighbours. |
# | false positive | A wrong candidate that is kept. |
#
# ## Further reading
#
# - Gale and Church (1993), [A Program for Aligning Sentences in Bilingual Corpora](https://aclanthology.org/J93-1004/).
# - Thompson and Koehn (2019), [Vecalign: Improved Sentence Alignment in Linear Time and Space](https://aclanthology.org/D19-1136/).
# - Artetxe and Schwenk (2019), [Margin-based Parallel Corpus Mining with Multilingual Sentence Embeddings](https://arxiv.org/abs/1811.01136), and two corpora that were mined with it: Schwenk et al. (2019), [WikiMatrix](https://arxiv.org/abs/1907.05791), and Schwenk et al. (2021), [CCMatrix](https://aclanthology.org/2021.acl-long.507/).
# - The encoders: Reimers and Gurevych (2020), [multilingual MiniLM's training method](https://arxiv.org/abs/2004.09813), and Feng et al. (2022), [LaBSE](https://arxiv.org/abs/2007.01852).
# - The data: Text+Berg (Sennrich and Volk 2010), BUCC (Zweigenbaum et al. 2018), [Multi30k](https://arxiv.org/abs/1605.00459) and [Tatoeba](https://tatoeba.org).
#
# **Next:** [lesson 04](../04_xlm/04_xlm.ipynb) pretrains an encoder that reads a sentence together with its translation. The [glossary](../../docs/glossary.md) has every term and symbol.
