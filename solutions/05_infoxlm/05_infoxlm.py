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

# %% [markdown] slides=["Here is a ...", "Eine Frau liest ...", "Training a model", "What does a"]
# # 05 · InfoXLM: contrastive learning with translations
#
# Here is a caption: *Two dogs play in the snow.* Which of these says the same?
#
# 1. *Eine Frau liest im Zug.*
# 2. *Zwei Hunde spielen im Schnee.*
# 3. *Zwei Hunde spielen am Strand.*
#
# Even with no German, you might reject the first. To reject the third, you must know that *Schnee* is snow and *Strand* is a beach. The more wrong candidates there are, the more you must understand. And nobody needs to write the wrong candidates, because any other sentence of the corpus can serve as one.
#
# Training a model to choose the right candidate among wrong ones is called **contrastive learning**. **InfoXLM** (Chi et al. 2021) adds such an objective to the masked language modelling of [lesson 04](../04_xlm/04_xlm.ipynb), and calls it **XLCo**, for crosslingual contrast. **What does a loss on whole sentences add to a loss on tokens?** You will write the contrastive loss, show that BERT's loss is a special case of it, and train an encoder with and without XLCo.
#
# By the end you can write a contrastive loss, supply it cheaply with hundreds of wrong candidates, and say what its temperature does. Allow about 100 minutes, five of them for training.
#
# **Before you start.** You need to know dot products, the softmax and training by gradient descent, and how to index PyTorch tensors. [Lesson 04](../04_xlm/04_xlm.ipynb) explains self-attention and masked language modelling; section 2 below repeats what you need of them. The [glossary](../../docs/glossary.md) lists the course's terms and symbols.
#
# **How to work.** In each exercise, replace `raise NotImplementedError()` with your code, run the cell, then run the folded test cell below it. A failing test shows what it expected, and names your mistake if it
# recognises it. Use Python and PyTorch, but not the functions of the course's packages (`course_lib`, `course_kit`). Grading also tries other inputs, under the same rules.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from course_kit.checks import expect, expect_several, expect_shape, require
from course_kit.lesson import Lesson

lesson = Lesson("05_infoxlm", version=2)

# %% [markdown] slides=["We turn the", "The key of", "The other keys", "The score of ...", "Suppose that our ...", "So at a"]
# ## 1. A contrastive loss: InfoNCE
#
# We turn the English caption into a vector, the **query** $q$, and each candidate into a vector, a **key**. The key of the right candidate, $k_+$, is the **positive**. The other keys are the **negatives**. Together they make one *contrastive example*.
#
# The score of a key is its dot product with the query, divided by a positive number, the **temperature** $\tau$. A softmax turns the scores into probabilities. The loss, called **InfoNCE**, is minus the natural logarithm of the positive's probability:
#
# $$\mathcal L = -\log \frac{\exp(q \cdot k_+ / \tau)}{\sum_{k} \exp(q \cdot k / \tau)}$$
#
# The sum runs over all keys, including the positive. So InfoNCE is the **cross-entropy** loss of a classifier whose classes are the keys. Lowering it moves the query towards the positive, and away from the negatives.
#
# ![The query is pulled towards the positive and pushed from the negatives, most strongly from the hard negative](figures/contrast.svg)
#
# Suppose that our three candidates have the dot products 0.0, 0.8 and 0.6. With $\tau = 1$, the positive has the probability $e^{0.8} / (e^0 + e^{0.8} + e^{0.6}) = 44\%$, and the loss is 0.82. With $\tau = 0.1$, the scores become 0, 8 and 6. The positive then has 88%, and the loss is 0.13.
#
# The gradient pushes the query away from each negative in proportion to that negative's probability. So at a low temperature, the loss is dominated by the **hard negatives**: the wrong candidates that are most similar to the query, such as sentence 3. Easy negatives, such as sentence 1, have almost no effect.
#
# **Where the name comes from.** NCE stands for *noise-contrastive estimation*, and "Info" for **mutual information**, which measures how much one variable tells you about another. A model that gives equal probability to all $N$ keys has a loss of $\log N$. If the negatives come from the same distribution as the positives, a model can do better only by using information that the query has about its positive. On average, $\log N - \mathcal L$ is then a lower bound on the mutual information between the two. Minimising InfoNCE raises this bound.
#
# ### Exercise 1: InfoNCE
#
# We score many queries at once. The positive for query `i` is key `i`, and all other keys are its negatives. There may be more keys than queries. Return the mean loss over the queries. It must stay finite at low temperatures. Use the vectors as they are, without normalising them. Use only tensor operations, so that gradients can flow back to both the queries and the keys.
#
# <details><summary>Hint 1</summary>
#
# One matrix product gives all the scores, `[queries, keys]`. Each row is a classification problem whose classes are the keys.
# </details>
# <details><summary>Hint 2</summary>
#
# Each row of the scores is a classification problem, and PyTorch has a loss for those that does not overflow. Which class is right in row `i`? A tensor that you create must be on the same device as `queries`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "info_nce", "locked": false, "schema_version": 3, "solution": true, "task": false}
def info_nce(queries: Tensor, keys: Tensor, temperature: float) -> Tensor:
    """queries [n, dim], keys [n or more, dim] -> one number.

    Example: one query whose dot product is 0.8 with its positive, and 0.0 and 0.6 with two
    negatives, gives 0.127 at a temperature of 0.1.
    """
    ### BEGIN SOLUTION
    scores = queries @ keys.T / temperature
    return F.cross_entropy(scores, torch.arange(len(queries), device=queries.device))
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_info_nce", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test info_nce.
with lesson.test(
    info_nce, on_error="the scores are [queries, keys], and there is one answer for each query."
):
    queries = torch.tensor([[1.0, 0.0], [0.5, 2.0]], requires_grad=True)
    keys = torch.tensor([[0.8, 0.6], [0.0, 1.5], [-0.6, 0.8]], requires_grad=True)
    products, answers = (queries @ keys.T).detach(), torch.arange(2)
    expected = F.cross_entropy(products / 0.5, answers).item()
    multiplied = F.cross_entropy(products * 0.5, answers).item()
    unscaled = F.cross_entropy(products, answers).item()
    two_keys = F.cross_entropy(products[:, :2] / 0.5, answers).item()
    always_first = F.cross_entropy(products / 0.5, 0 * answers).item()
    by_column = -(products / 0.5).log_softmax(dim=0).diagonal().mean().item()
    unit_queries, unit_keys = F.normalize(queries), F.normalize(keys)
    short_queries = F.cross_entropy(unit_queries @ keys.T / 0.5, answers).item()
    short_keys = F.cross_entropy(queries @ unit_keys.T / 0.5, answers).item()
    cosines = F.cross_entropy(unit_queries @ unit_keys.T / 0.5, answers).item()
    got = info_nce(queries, keys, 0.5)
    expect_shape("the loss", got, ())
    expect(
        "Two queries and three keys, at a temperature of 0.5",
        got,
        expected,
        {
            "the scores are multiplied by the temperature; they should be divided.": multiplied,
            "the temperature is not used; the scores should be divided by it.": unscaled,
            "the extra keys are left out; they are negatives for every query.": two_keys,
            "every query takes key 0 as its positive; query i should take key i.": always_first,
            "the softmax runs over the queries; it should run over the keys.": by_column,
            "the queries are normalised; use them as they are.": short_queries,
            "the keys are normalised; use them as they are.": short_keys,
            "the scores are cosines; they should be plain dot products.": cosines,
            "this is the sum; take the mean.": 2 * expected,
        },
    )
    require(got.requires_grad, "No gradient can flow back: avoid `.item()` and `.detach()`.")
    got.backward()
    require(
        queries.grad is not None and keys.grad is not None,
        "The gradient reaches only one argument. It should reach the queries and the keys.",
    )
    expect(
        "A perfect match at a temperature of 0.001",
        info_nce(torch.eye(3), torch.eye(3), 0.001),
        0.0,
        hint="the scores reach 1,000, where `exp` overflows; `cross_entropy` does not.",
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "Keys that are all the same",
        info_nce(
            torch.randn(4, 5, generator=torch.Generator().manual_seed(0)), torch.ones(9, 5), 0.3
        ),
        2.197225,
    )
    generator = torch.Generator().manual_seed(1)
    for n, count, temperature in [(1, 1, 1.0), (1, 4, 0.01), (3, 3, 2.5), (5, 8, 0.07)]:
        queries = torch.randn(n, 4, generator=generator).requires_grad_()
        keys = torch.randn(count, 4, generator=generator).requires_grad_()
        scores = queries @ keys.T / temperature
        right = (scores.logsumexp(dim=1) - scores.diagonal()).mean()
        got = info_nce(queries, keys, temperature)
        expect(f"{n} random queries and {count} keys", got, right)
        expect(
            "The gradients",
            torch.autograd.grad(temperature * got, [queries, keys]),
            torch.autograd.grad(temperature * right, [queries, keys]),
        )
    ### END HIDDEN TESTS

# %% [markdown] slides=["In masked language", "Let $h$ be ...", "Compare this with ..."]
# ## 2. The MLM loss is InfoNCE
#
# **A reminder.** Our encoder is a Transformer. It turns each token into a vector, the token's **hidden state** (*state* for short). In each of its layers, **self-attention** lets every token take a weighted mean of information from the tokens that it may *attend to*, so a state depends on the whole context. Section 1 of [lesson 04](../04_xlm/04_xlm.ipynb) has the formula and an example. Attention also has queries and keys, but those are inside the layers. In this lesson, *query* and *key* always mean the inputs of InfoNCE.
#
# In **masked language modelling** (MLM), the encoder reads a sentence in which some tokens are hidden, and must predict them. Let $h$ be its state at one such **masked position**, and $x_i$ the original token there. Each token $w$ of the vocabulary (a *subword*: a word or a piece of one) has an embedding $e_w$ and a bias $b_w$. The loss is
#
# $$\mathcal L_\text{MLM} = -\log \frac{\exp(h \cdot e_{x_i} + b_{x_i})}{\sum_{w} \exp(h \cdot e_w + b_w)}$$
#
# Compare this with InfoNCE. The state $h$, which represents the context, is the query. The embedding of the original token is the positive. The embeddings of all other tokens are the negatives, so no negatives need to be sampled.
#
# InfoXLM's paper says **MMLM**, multilingual MLM, when the training text is in many languages. The loss is the same, and our figures label it MLM. **Translation language modelling** (TLM) is MLM on a sentence joined to its translation. It is InfoNCE too, with the translation as a part of the context.
#
# At a temperature of 1, the MLM loss differs from InfoNCE only by the bias, and we can move it into the dot product. Make both vectors one entry longer: $(2, 3) \cdot (1, 1) + 5$ equals $(2, 3, 1) \cdot (1, 1, 5)$.
#
# ### Exercise 2: MLM is InfoNCE
#
# Write one masked position as a contrastive example. `state` is $h$, the rows of `table` are the embeddings, and `answer` is the id of the original token. Return one query, and one key for each token of the vocabulary, such that each dot product is that token's score $h \cdot e_w + b_w$. InfoNCE at a temperature of 1 is then exactly the MLM loss.
#
# As in exercise 1, the positive for query 0 must be key 0. The negatives may come in any order. Do not change the arguments.
#
# <details><summary>Hint 1</summary>
#
# In the example above, which entry was added to the state, and which to the embedding? After you have added them, bring the row `answer` to the front.
# </details>
# <details><summary>Hint 2</summary>
#
# A bias is a weight whose input is always the same number. Which number? Then check that the right key is the first row, and that no row is lost or repeated.
# </details>


# %% nbgrader={"grade": false, "grade_id": "as_quiz", "locked": false, "schema_version": 3, "solution": true, "task": false}
def as_quiz(state: Tensor, table: Tensor, bias: Tensor, answer: int) -> tuple[Tensor, Tensor]:
    """state [dim], table [vocab, dim], bias [vocab] -> queries [1, dim + 1], keys [vocab, dim + 1].

    Example: state [2, 3], table [[0, 4], [1, 1]], bias [7, 5] and answer 1
    give [[2, 3, 1]] and [[1, 1, 5], [0, 4, 7]].
    """
    ### BEGIN SOLUTION
    query = torch.cat([state, state.new_ones(1)])
    keys = torch.cat([table, bias[:, None]], dim=1)
    return query[None], keys.roll(-answer, dims=0)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_as_quiz", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test as_quiz.
with lesson.test(
    as_quiz,
    on_error=(
        "`torch.cat` needs tensors with the same number of dimensions; `bias[:, None]` is a column."
    ),
):
    state = torch.tensor([2.0, 3.0])
    table = torch.tensor([[0.0, 4.0], [1.0, 0.0], [1.0, 1.0], [0.0, 2.0]])
    bias = torch.tensor([7.0, -1.0, 5.0, 0.5])
    copies = [state.clone(), table.clone(), bias.clone()]
    queries, keys = expect_several("as_quiz", as_quiz(state, table, bias, 2), "queries, keys")
    require(
        all(map(torch.equal, [state, table, bias], copies)),
        "Your code changes an argument. It should work on a copy.",
    )
    expect_shape(
        "`queries`",
        queries,
        (1, 3),
        {
            "this is one vector; make it a matrix with one row.": (3,),
            "the query has no extra entry; it needs one, to multiply the bias.": (1, 2),
        },
    )
    expect_shape(
        "`keys`",
        keys,
        (4, 3),
        {"there is one key too many; the positive must not be a negative too.": (5, 3)},
    )
    scores = (queries @ keys.T)[0].tolist()
    expect(
        "All the scores, sorted",
        sorted(scores),
        [1.0, 6.5, 10.0, 19.0],
        {
            "the scores lack the bias; the two extra entries should multiply to it.": [
                2.0,
                5.0,
                6.0,
                12.0,
            ]
        },
        hint="each token must keep its own bias, and occur once.",
    )
    expect(
        "The score of key 0",
        scores[0],
        10.0,
        {"the positive is not at the front; key 0 should be the row `answer`.": 19.0},
        hint="key 0 must be the row `answer`.",
    )
    ### BEGIN HIDDEN TESTS
    numbers = torch.randn(8, 5, generator=torch.Generator().manual_seed(0))
    state, table, bias = numbers[0, :4], numbers[1:, :4], numbers[1:, 4]
    for answer in (0, 1, 6):
        queries, keys = as_quiz(state, table, bias, answer)
        expect(
            "All the scores, sorted",
            (queries @ keys.T)[0].sort().values,
            (table @ state + bias).sort().values,
        )
        expect(
            f"InfoNCE for answer {answer}",
            -(queries @ keys.T).log_softmax(1)[0, 0],
            -(table @ state + bias).log_softmax(0)[answer],
        )
    ### END HIDDEN TESTS

# %% [markdown] slides=["XLCo matches a", "Its sentence embedding", "BERT calls that", "Where do the", "But a batch", "Instead, we keep", "If the encoder", "So all keys"]
# ## 3. XLCo: InfoNCE for sentences
#
# MMLM and TLM both match a context with a *token*. XLCo matches a sentence with a *sentence*: the query is one sentence's embedding, and the positive is the embedding of its translation.
#
# Each sentence is encoded alone. Its **sentence embedding** is the state of the special token at its beginning, which collects information from the whole sentence through self-attention. BERT calls that token `[CLS]`, so this state is the **`[CLS]` vector**. XLCo does not take it from the last layer, because the last layers specialise in predicting tokens. The paper takes layer 8 of 12.
#
# LASER, in [lesson 02](../02_laser/02_laser.ipynb), gets its sentence embeddings indirectly, by learning to translate. XLCo trains them directly, and needs no decoder.
#
# **Where do the negatives come from?** The translations of the batch's other sentences are already encoded, so they cost nothing. They are called **in-batch negatives**. But a batch is small, and encoding hundreds of extra sentences at every step would be expensive. Instead, we keep the keys of earlier steps in a **queue**, and use them again as negatives.
#
# ![The trained encoder makes the queries; the momentum encoder makes the keys, which are then kept in a queue as negatives](figures/queue.svg)
#
# The queue brings a problem. Its keys were computed by earlier versions of the encoder, and the positive by the newest version. If the encoder changes quickly, the model can recognise the positive by that difference alone, and learn nothing about meaning. So all keys come from a **momentum encoder**: a copy of the encoder that changes slowly, and that is not trained by gradients. This method is called **MoCo**, for momentum contrast (He et al. 2020).
#
# ### Exercise 3: XLCo
#
# `queries[0]` and `keys[0]` belong to `n` English sentences, and `queries[1]` and `keys[1]` to their German translations. Compute InfoNCE in both directions, and return the mean of the two losses:
#
# - Score the English queries against the German keys, followed by the queue.
# - Score the German queries against the English keys, followed by the queue.
#
# Compute each loss with `contrast(queries, keys)`, which is InfoNCE with its temperature already set. Gradients must reach the queries of both languages, but neither `keys` nor `queue`.
#
# <details><summary>Hint 1</summary>
#
# `contrast` takes key `i` as the positive for query `i`. So the `n` keys of the translations must come first, and the queue after them.
# </details>
# <details><summary>Hint 2</summary>
#
# `torch.cat` joins the rows of two matrices. `x.detach()` has the same values as `x`, but passes no gradient back to it.
# </details>


# %% nbgrader={"grade": false, "grade_id": "xlco", "locked": false, "schema_version": 3, "solution": true, "task": false}
def xlco(
    queries: Tensor, keys: Tensor, queue: Tensor, contrast: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    """queries and keys [2, n, dim], queue [any number, dim] -> one number.

    Example: with n = 3 and a queue of 5, `contrast` is called twice,
    each time with 3 queries and 8 keys.
    """
    ### BEGIN SOLUTION
    losses = []
    for side in (0, 1):
        candidates = torch.cat([keys[1 - side], queue]).detach()
        losses.append(contrast(queries[side], candidates))
    return sum(losses) / 2
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_xlco", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 3} tags=["raises-exception"]
# Run this cell to test xlco.
with lesson.test(
    xlco,
    on_error="`contrast` takes one side's queries [n, dim] and a matrix of keys; no temperature.",
):

    def contrast(queries, keys):
        return -(queries @ keys.T / 0.5).log_softmax(dim=1).diagonal().mean()

    numbers = torch.randn(17, 4, generator=torch.Generator().manual_seed(0))
    q = numbers[:6].view(2, 3, 4).clone().requires_grad_()
    k = numbers[6:12].view(2, 3, 4).clone().requires_grad_()
    queue = numbers[12:].clone().requires_grad_()
    both = [contrast(q[i], torch.cat([k[1 - i], queue])).item() for i in (0, 1)]
    own_side = sum(contrast(q[i], torch.cat([k[i], queue])).item() for i in (0, 1)) / 2
    no_queue = sum(contrast(q[i], k[1 - i]).item() for i in (0, 1)) / 2
    queue_first = sum(contrast(q[i], torch.cat([queue, k[1 - i]])).item() for i in (0, 1)) / 2
    own_loss = sum(contrast(0.5 * q[i], torch.cat([k[1 - i], queue])).item() for i in (0, 1)) / 2
    got = xlco(q, k, queue, contrast)
    expect_shape("the loss", got, ())
    expect(
        "Three pairs and a queue of five",
        got,
        sum(both) / 2,
        {
            "the keys are in the queries' own language; use the translations' keys.": own_side,
            "the queue is not used; its keys should be negatives too.": no_queue,
            "the queue comes first; it should follow the positives.": queue_first,
            "only the English queries are used; take both directions.": both[0],
            "only the German queries are used; take both directions.": both[1],
            "this is InfoNCE at a temperature of 1; call `contrast` instead.": own_loss,
            "this is the sum of the two losses; take their mean.": sum(both),
        },
    )
    require(got.requires_grad, "No gradient can flow back to the queries.")
    got.backward()
    require(
        k.grad is None and queue.grad is None,
        "A gradient reaches the keys or the queue; `detach` them.",
    )
    for side, language in enumerate(["English", "German"]):
        require(
            q.grad[side].any(),
            f"No gradient reaches the {language} queries. Both languages should get one.",
        )
    ### BEGIN HIDDEN TESTS
    expect(
        "An empty queue",
        xlco(q[:, :2], k[:, :2], queue[:0], contrast),
        (contrast(q[0, :2], k[1, :2]) + contrast(q[1, :2], k[0, :2])).item() / 2,
    )

    def distance(queries, keys):
        """Any other loss, in which the order of the keys counts."""
        return (queries.sum(dim=0) - keys).square().sum(dim=1).cumsum(dim=0).mean()

    for n in (1, 3):
        right = sum(distance(q[i, :n], torch.cat([k[1 - i, :n], queue])) for i in (0, 1)) / 2
        got = xlco(q[:, :n], k[:, :n], queue, distance)
        expect("Another `contrast`", got, right)
        expect("The gradient", torch.autograd.grad(got, q), torch.autograd.grad(right, q))
    ### END HIDDEN TESTS

# %% [markdown] slides=["The momentum encoder's", "With $m =", "This is an"]
# The momentum encoder's parameters $\theta_k$ (for *keys*) follow the trained encoder's parameters $\theta_q$ (for *queries*). At each step, every parameter moves a little towards its counterpart. The **momentum** $m$ is the share of the old value that is kept:
#
# $$\theta_k \leftarrow m\,\theta_k + (1 - m)\,\theta_q$$
#
# With $m = 0.9$, $\theta_k = 1$ and $\theta_q = 3$, the new $\theta_k$ is $0.9 \cdot 1 + 0.1 \cdot 3 = 1.2$. This is an **exponential moving average** of the trained encoder, over roughly the last $1/(1-m)$ steps. The paper has $m = 0.9999$, which means 10,000 steps. Our whole run is shorter than that, so we take 0.99.
#
# ### Exercise 4: the momentum update
#
# Update every parameter of `momentum_encoder` in place, leave `encoder` as it is, and return nothing. The two modules have the same parameters, in the same order. Parameters may be *frozen* (`requires_grad` is `False`), as the momentum encoder's are in the experiment. Update those too, and leave them frozen.
#
# <details><summary>Hint 1</summary>
#
# `module.parameters()` lists a module's parameters, and `zip` pairs two such lists. Assigning to the loop's variable does not change the module.
# </details>
# <details><summary>Hint 2</summary>
#
# Methods that end in an underscore, such as `mul_`, `add_` and `copy_`, work in place. PyTorch allows them on parameters inside `with torch.no_grad():`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "momentum_update", "locked": false, "schema_version": 3, "solution": true, "task": false}
def momentum_update(momentum_encoder: nn.Module, encoder: nn.Module, momentum: float) -> None:
    """Move every parameter of `momentum_encoder` towards the same parameter of `encoder`.

    Example: with a momentum of 0.9, weights of 1 and 3, in that order, become 1.2 and 3.
    """
    ### BEGIN SOLUTION
    with torch.no_grad():
        for old, new in zip(momentum_encoder.parameters(), encoder.parameters(), strict=True):
            old.copy_(momentum * old + (1 - momentum) * new)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_momentum_update", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test momentum_update.
with lesson.test(momentum_update, on_error="change parameters inside `with torch.no_grad():`."):

    def network(value):
        layers = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1))
        layers.load_state_dict(
            {name: torch.full_like(x, value) for name, x in layers.state_dict().items()}
        )
        return layers

    momentum_encoder, encoder = network(1.0), network(3.0)
    momentum_update(momentum_encoder, encoder, 0.9)
    expect(
        "The weights of `encoder` afterwards",
        [x.item() for x in encoder.parameters()],
        [3.0] * 4,
        hint="only `momentum_encoder` may change.",
    )
    expect(
        "The weights of `momentum_encoder`, from 1 towards 3 at a momentum of 0.9",
        [x.item() for x in momentum_encoder.parameters()],
        [1.2] * 4,
        {
            "nothing changed; assigning to a variable does not change the parameter.": [1.0] * 4,
            "the two shares are swapped; the momentum multiplies the old value.": [2.8] * 4,
            "the old weight is not multiplied by the momentum.": [1.3] * 4,
        },
        hint="the formula applies to every parameter, including the biases.",
    )
    frozen = network(1.0).requires_grad_(False)
    momentum_update(frozen, encoder, 0.9)
    expect(
        "The weights of a frozen `momentum_encoder`",
        [x.item() for x in frozen.parameters()],
        [1.2] * 4,
        {"frozen parameters are skipped; they should be updated too.": [1.0] * 4},
    )
    require(
        not any(x.requires_grad for x in frozen.parameters())
        and all(x.requires_grad for x in encoder.parameters()),
        "Your code changes `requires_grad`. It should change only the parameters' values.",
    )
    ### BEGIN HIDDEN TESTS
    momentum_update(momentum_encoder, encoder, 0.5)
    expect("A second step, at 0.5", [x.item() for x in momentum_encoder.parameters()], [2.1] * 4)
    generator = torch.Generator().manual_seed(0)
    for momentum in (0.0, 0.3, 1.0):
        old, new = torch.randn(2, 20, generator=generator)
        pair = [nn.Sequential(nn.Embedding(4, 3), nn.Linear(3, 2)) for _ in range(2)]
        for module, values in zip(pair, [old, new], strict=True):
            nn.utils.vector_to_parameters(values.clone(), module.parameters())
        pair[1][0].requires_grad_(False)
        require(momentum_update(*pair, momentum) is None, "The function should return nothing.")
        expect(
            f"Random weights, at a momentum of {momentum}",
            [nn.utils.parameters_to_vector(module.parameters()) for module in pair],
            [new + momentum * (old - new), new],
        )
    ### END HIDDEN TESTS

# %% [markdown]
# After each step, the new keys are added to the queue. The oldest keys are removed, because the encoder that computed them differs most from the present one.
#
# ### Exercise 5: the queue
#
# The queue is ordered from the newest key to the oldest. Return a new queue of the same size, with `keys` at the front in their own order. If there are more new keys than the queue can hold, keep the first ones. The result must not require a gradient, even if `keys` does. Do not change `queue`.
#
# <details><summary>Hint 1</summary>
#
# Think of the new keys and the old queue as one long list. Which end of it is too old to keep?
# </details>
# <details><summary>Hint 2</summary>
#
# A tensor that requires a gradient keeps the whole computation that produced it in memory. `.detach()` gives the same values without it.
# </details>


# %% nbgrader={"grade": false, "grade_id": "enqueue", "locked": false, "schema_version": 3, "solution": true, "task": false}
def enqueue(queue: Tensor, keys: Tensor) -> Tensor:
    """queue [size, dim], keys [any number, dim] -> [size, dim].

    Example: the queue [[3], [2], [1]] and the keys [[4], [5]] give [[4], [5], [3]].
    """
    ### BEGIN SOLUTION
    return torch.cat([keys, queue])[: len(queue)].detach()
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_enqueue", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test enqueue.
with lesson.test(enqueue, on_error="join the tensors along dimension 0."):
    queue = torch.tensor([[4.0], [3.0], [2.0], [1.0]])
    keys = torch.tensor([[5.0], [6.0]], requires_grad=True)
    got = enqueue(queue, keys)
    require(queue.flatten().tolist() == [4, 3, 2, 1], "`queue` was changed; return a new tensor.")
    expect_shape("the new queue", got, (4, 1), {"the queue grows; drop the oldest keys.": (6, 1)})
    expect(
        "Keys 5 and 6 join the queue 4, 3, 2, 1",
        got.flatten().tolist(),
        [5.0, 6.0, 4.0, 3.0],
        {
            "the new keys are dropped; the oldest keys should be.": [4.0, 3.0, 2.0, 1.0],
            "the newest old keys were dropped; the oldest are at the end.": [5.0, 6.0, 2.0, 1.0],
            "the new keys are at the end; they should be at the front.": [2.0, 1.0, 5.0, 6.0],
        },
    )
    require(not got.requires_grad, "The result requires a gradient; `detach` it.")
    ### BEGIN HIDDEN TESTS
    many = torch.arange(10.0).view(5, 2)
    expect("More keys than places", enqueue(torch.zeros(3, 2), many), many[:3])
    expect("No keys", enqueue(many, many[:0]), many)
    numbers = torch.randn(8, 3, generator=torch.Generator().manual_seed(0))
    for size, count in [(1, 1), (4, 4), (5, 1), (1, 3)]:
        got = enqueue(numbers[count : count + size].clone(), numbers[:count])
        expect(f"{count} keys and a queue of {size}", got, numbers[:size])
    ### END HIDDEN TESTS

# %% [markdown] slides=["Each loss is ...", "For example, suppose ..."]
# ## 4. The three objectives together
#
# InfoXLM gives its three objectives equal weight:
#
# $$\mathcal L = \mathcal L_\text{MMLM} + \mathcal L_\text{TLM} + \mathcal L_\text{XLCo}$$
#
# Each loss is averaged separately. A batch has many more masked tokens than sentences, so one sum over both would give XLCo almost no weight.
#
# For example, suppose that three MMLM tokens have the losses 1, 2 and 3, one TLM token has the loss 4, and the XLCo loss is 0.5. The MMLM mean is 2, so the total is $2 + 4 + 0.5 = 6.5$.
#
# ### Exercise 6: the sum of three losses
#
# Return the total. `token_losses` has one loss for each masked position. `is_tlm` is `True` for the positions that belong to TLM, and `False` for those that belong to MMLM. If a batch has no masked position of one kind, that term is 0. Gradients must flow back through all three terms. Do not change the arguments: `+=` changes a tensor in place.
#
# <details><summary>Hint 1</summary>
#
# Indexing with a tensor of booleans selects the entries where it is `True`. The operator `~` negates the booleans.
# </details>
# <details><summary>Hint 2</summary>
#
# The mean of an empty tensor is NaN ("not a number"), and so is any sum that includes it. Check how many entries there are before you divide.
# </details>


# %% nbgrader={"grade": false, "grade_id": "infoxlm_loss", "locked": false, "schema_version": 3, "solution": true, "task": false}
def infoxlm_loss(token_losses: Tensor, is_tlm: Tensor, xlco_loss: Tensor) -> Tensor:
    """token_losses [masked positions], is_tlm (as many booleans), one number -> one number.

    Example: [1, 2, 3, 4], [False, False, False, True] and 0.5 give 6.5.
    """

    ### BEGIN SOLUTION
    def mean_or_zero(losses: Tensor) -> Tensor:
        return losses.sum() / max(1, len(losses))

    mmlm = mean_or_zero(token_losses[~is_tlm])
    tlm = mean_or_zero(token_losses[is_tlm])
    return mmlm + tlm + xlco_loss
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_infoxlm_loss", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test infoxlm_loss.
with lesson.test(
    infoxlm_loss,
    on_error="add with `+`, not with `+=`. Negate a tensor of booleans with `~`, not with `not`.",
):
    token_losses = torch.tensor([1.0, 4.0, 2.0, 3.0], requires_grad=True)
    xlco_loss = torch.tensor(0.5, requires_grad=True)
    got = infoxlm_loss(token_losses, torch.tensor([False, True, False, False]), xlco_loss)
    expect_shape("the loss", got, ())
    expect(
        "MMLM losses of 1, 2 and 3, a TLM loss of 4, and XLCo at 0.5",
        got,
        6.5,
        {
            "XLCo is left out; it should be added.": 6.0,
            "all tokens share one mean; MMLM and TLM should each have their own.": 3.0,
            "the tokens' losses are summed; take each kind's mean.": 10.5,
            "the three terms are averaged; add them.": 6.5 / 3,
        },
    )
    cut_off = "A gradient is cut off: avoid `.item()` and `.detach()`."
    require(got.requires_grad, cut_off)
    gradients = torch.autograd.grad(got, [token_losses, xlco_loss], allow_unused=True)
    require(all(gradient is not None and gradient.all() for gradient in gradients), cut_off)
    expect(
        "A batch with no TLM token",
        infoxlm_loss(token_losses, torch.zeros(4, dtype=torch.bool), xlco_loss),
        3.0,
        hint="a term without tokens should be 0, but the mean of an empty tensor is NaN.",
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "A batch with no MMLM token",
        infoxlm_loss(token_losses[:2], torch.ones(2, dtype=torch.bool), 2 * xlco_loss),
        3.5,
    )
    expect("No masked position", infoxlm_loss(token_losses[:0], torch.ones(0) > 0, xlco_loss), 0.5)
    token_losses = torch.tensor([0.0, 0.3, 2.5, 0.3, 0.0, 7.1, 0.9], requires_grad=True)
    is_tlm = torch.tensor([True, False, True, False, False, True, False])
    got = infoxlm_loss(token_losses, is_tlm, xlco_loss)
    expect("Losses with zeros and repeats", got, 9.6 / 3 + 1.5 / 4 + 0.5)
    expect(
        "The gradients",
        torch.autograd.grad(got, [token_losses, xlco_loss]),
        [torch.where(is_tlm, 1 / 3, 1 / 4), 1.0],
    )
    ### END HIDDEN TESTS

# %% [markdown]
# ## 5. The experiment: with and without XLCo
#
# InfoXLM does not start from random weights. It continues the training of **XLM-R**, a large encoder that was pretrained with MMLM alone, in a hundred languages. We do the same with the course's small MLM encoder. Our data is **Multi30k**, a parallel corpus of English and German captions of photographs.
#
# The experiment uses these files of the library:
#
# - [The XLM encoder](../../course_lib/models/xlm.py): `hidden_states` returns the states of every layer, and XLCo uses the layer before the last.
# - [The masking objectives](../../course_lib/objectives/masking.py): `Collator` builds each batch, and `PairBatch` lists its fields with their shapes.
# - [The training loop](../../course_lib/training.py): `train` runs its `training_loop`. Find where it calls our loss function.
# - [The contrastive loss](../../course_lib/objectives/contrastive.py) and [the momentum encoder with its queue](../../course_lib/models/infoxlm.py), which trained the XLCo encoder that comes with the course: compare `xlco_loss` with `xlco_step` below. The library's `infoxlm_loss` is simpler than yours, because it takes one mean over all the masked positions.
#
# Your functions now run the experiment. If one has not passed its test, the course's own version is used instead of yours. To use yours anyway, put its name in `insist`.

# %% tags=["skip-execution"]
import copy
from functools import partial
from statistics import fmean

from course_kit.data.corpora import load_parallel
from course_kit.encoders import continuing_recipe, load_encoder, pair_examples, retrieval_by_layer
from course_kit.findings import load_finding
from course_kit.published import published_grids
from course_kit.scale import held_out_size
from course_kit.training import History, train
from course_kit.widgets import (
    LiveCurve,
    LiveFigure,
    bar_chart,
    contrast_playground,
    interval_chart,
    line_chart,
    show_table,
)
from course_lib.data.batching import Batches
from course_lib.devices import device_of, to_device
from course_lib.objectives.masking import Collator, PairBatch

student = lesson.your_code(globals(), insist=[])  # for example, insist=["xlco"]

# %% [markdown]
# We load the captions and the starting encoder. An encoder that `load_encoder` returns holds the network, `model`, and its vocabulary, `subwords`.

# %% tags=["skip-execution"]
data = load_parallel("multi30k", "en", "de")
recipe = continuing_recipe()  # the number of steps, the learning rate and the batch size
start = load_encoder("xlm-mlm")

# An example is a caption joined to its translation. `collate` pads and masks a list of them.
examples = pair_examples(start, data, data.train)
collate = Collator(
    len(start.subwords), tlm_share=0.5, mask_rate=recipe.mask_rate, mask_second_only=True
)
batches = Batches(examples, recipe.max_tokens, collate)

live = f"Live, on {data.label}"  # the caption of the figures
data

# %% [markdown]
# Each row of a batch holds a caption and its translation, with some subwords masked. In the first half of the rows, the two sentences cannot attend to each other. These rows are used for MMLM and XLCo. In the second half they can, and these rows are used for TLM. As in lesson 04, a TLM row is masked only in its second sentence, so that TLM works sooner.
#
# First, we check exercise 2 on the real encoder. At four masked positions, the MLM loss and your InfoNCE should be equal.

# %% tags=["skip-execution"]
torch.manual_seed(0)
batch = to_device(next(batches.epoch(0)), device_of(start.model))
output = start.model.output  # its weight is the table of embeddings

proof = []
with torch.no_grad():
    # The last layer's states at the masked positions: [masked positions, dim].
    layers = start.model(batch.ids, batch.positions, batch.languages, batch.attention_mask)
    states = layers[-1].flatten(0, 1)[batch.loss_positions]

    for state, target in zip(states[:4], batch.target[:4], strict=True):
        # The same loss in two ways: as a cross-entropy, and as InfoNCE.
        mlm_loss = F.cross_entropy(output(state), target)
        queries, keys = student.as_quiz(state, output.weight, output.bias, int(target))
        contrastive_loss = student.info_nce(queries, keys, 1.0)

        row = {"the masked subword": start.subwords.pieces([int(target)])[0]}
        row["MLM loss"] = f"{mlm_loss:.4f}"
        row["InfoNCE"] = f"{contrastive_loss:.4f}"
        proof.append(row)
show_table(proof, live)

# %% [markdown]
# We write the training step in three parts. The first part computes the sentence embeddings. Before it is trained with XLCo, an encoder gives nearly the same `[CLS]` vector to every sentence. So `cls_vectors` *centres* the vectors by subtracting their mean, and then scales them to length 1. Their dot products are then cosine similarities. (The paper uses a learned linear map here instead, a *projection head*.)

# %% tags=["skip-execution"]
LAYER = 3  # XLCo uses the states of layer 3, of 4
TEMPERATURE = 0.1
MOMENTUM = 0.99
QUEUE_SIZE = 512


def cls_vectors(states: Tensor, batch: PairBatch) -> Tensor:
    """States [batch, time, dim] -> unit vectors [2 sentences, MMLM rows, dim]."""
    vectors = states.flatten(0, 1)[batch.cls_positions.T]
    centred = vectors - vectors.mean(dim=1, keepdim=True)
    return F.normalize(centred, dim=2)


def contrast(queries: Tensor, keys: Tensor) -> Tensor:
    """Your InfoNCE, with its temperature set."""
    return student.info_nce(queries, keys, TEMPERATURE)


# %% [markdown]
# The second part is XLCo. The queries come from the masked sentences, which the encoder has already read for MMLM. The keys come from the same sentences without masking. Both languages share one queue, which is filled with zeros at the start.


# %% tags=["skip-execution"]
def xlco_step(model: nn.Module, states: Tensor, batch: PairBatch) -> Tensor:
    """The XLCo loss, from the model's states at LAYER. Updates the momentum encoder and queue."""
    global queue  # it lasts from one step to the next
    student.momentum_update(momentum_encoder, model, MOMENTUM)

    # The momentum encoder reads the MMLM rows, with their original tokens, up to LAYER.
    rows = len(batch.original_ids)
    x = momentum_encoder.embed(batch.original_ids, batch.positions[:rows], batch.languages[:rows])
    key_states = momentum_encoder.hidden_states(x, batch.attention_mask[:rows], LAYER)[-1]

    # The positive for each query is the key of its translation.
    keys = cls_vectors(key_states, batch)
    queries = cls_vectors(states, batch)
    loss = student.xlco(queries, keys, queue, contrast)

    # This step's keys are negatives for the next steps.
    queue = student.enqueue(queue, keys.flatten(0, 1))
    return loss


# %% [markdown]
# The third part adds up the three losses. Without XLCo, its term is zero.


# %% tags=["skip-execution"]
def step_loss(model: nn.Module, batch: PairBatch, with_xlco: bool) -> tuple[Tensor, int]:
    """What `train` needs: the loss of one batch, and the number of its masked positions."""
    layers = model(batch.ids, batch.positions, batch.languages, batch.attention_mask)

    # MMLM and TLM: one cross-entropy for each masked position.
    logits = model.output(layers[-1].flatten(0, 1)[batch.loss_positions])
    token_losses = F.cross_entropy(logits, batch.target, reduction="none")

    # Find each masked position's row. The TLM rows come after the MMLM rows.
    row_numbers = batch.loss_positions // batch.ids.size(1)
    is_tlm = row_numbers >= len(batch.original_ids)

    xlco_loss = logits.new_zeros(())
    if with_xlco:
        xlco_loss = xlco_step(model, layers[LAYER], batch)
    return student.infoxlm_loss(token_losses, is_tlm, xlco_loss), len(token_losses)


# %% [markdown]
# We compare two **conditions**, or ways to train: with XLCo, and without. We measure the **retrieval accuracy**: the share of English validation captions whose nearest German caption is their translation.
#
# XLCo trains the `[CLS]` vector, so a comparison that used this vector would favour XLCo. Instead we use **mean pooling**: the embedding of a sentence is the mean of its states, which neither condition trains directly. We report the best layer.
#
# A **callback** is a function that `train` calls during training. Ours is `report`.

# %% tags=["skip-execution"]
valid_pairs = data.valid[: held_out_size() // 2]


def measure(condition: str, step: int) -> None:
    """Record one condition's retrieval accuracy, and redraw the chart."""
    accuracies[condition][step] = max(retrieval_by_layer(encoders[condition], valid_pairs))
    chart = line_chart(
        accuracies,
        title="How often the nearest German sentence is the translation",
        caption=f"{live}, among {len(valid_pairs)} validation captions",
        x_title="training step",
        y_title="retrieval accuracy (%)",
    )
    figure.show(chart)


def report(condition: str, curve: LiveCurve, history: History) -> None:
    """Draw the loss, and measure every so often."""
    curve(history)
    if history.step % recipe.settings.validate_every == 0 or history.stopped:
        measure(condition, history.step)


# %% [markdown]
# **Guess first:** how many steps does XLCo need to beat the other run's final score? The stop button (■) ends the whole cell. The results below are then marked as incomplete, until you run it again.

# %% tags=["skip-execution"]
encoders, accuracies = {}, {}  # each has one entry for each condition
figure = LiveFigure()

for condition, with_xlco in [("MLM+TLM", False), ("MLM+TLM+XLCo", True)]:
    # Both conditions start from the same weights.
    encoder = load_encoder("xlm-mlm")
    encoders[condition] = encoder
    curve = LiveCurve(f"{condition}: the sum of its losses", live, small=True)

    # The momentum encoder starts as a copy that gets no gradient, and the queue as zeros.
    momentum_encoder = copy.deepcopy(encoder.model).requires_grad_(False)
    queue = torch.zeros(QUEUE_SIZE, encoder.model.config.dim, device=device_of(encoder.model))

    # Measure once before training.
    accuracies[condition] = {}
    measure(condition, step=0)

    # `partial` fixes some of a function's arguments in advance; `train` passes the others.
    loss_function = partial(step_loss, with_xlco=with_xlco)
    callback = partial(report, condition, curve)
    train(encoder.model, batches, loss_function, recipe.settings, callback=callback)

# %% [markdown]
# Both runs had the same batches. Their losses cannot be compared, because the second loss has a third term.
#
# Which layers did the training change? The next charts show the retrieval accuracy of every layer on the test set, first with mean pooling and then with the `[CLS]` vector. Layer 0 is the input embeddings, before any self-attention.

# %% tags=["skip-execution"]
test_pairs = data.test[: held_out_size()]
compared = {"MLM": start}  # the starting point, and then your two encoders
compared.update(encoders)

for pooling, use_cls in [("mean pooling", False), ("the [CLS] vector", True)]:
    # One line for each encoder, with one point for each layer.
    lines = {}
    for name, encoder in compared.items():
        by_layer = retrieval_by_layer(encoder, test_pairs, first=use_cls)
        lines[name] = {str(layer): accuracy for layer, accuracy in enumerate(by_layer)}

    chart = line_chart(
        lines,
        title=f"Retrieval with {pooling}, layer by layer",
        caption=f"{live}, among {len(test_pairs):,} test captions; MLM is the starting point",
        x_title="layer",
        y_title="retrieval accuracy (%)",
    )
    chart.update_yaxes(range=[0, 100])  # the same scale in both charts
    chart.show()

# %% [markdown]
# Start with the second chart, for the `[CLS]` vector. At layer 0, this vector is the same for every sentence, so retrieval is no better than guessing. With XLCo, the accuracy is highest at layer 3, exactly where the loss is applied. It falls again in the last layer, which predicts the masked tokens.
#
# The chart for mean pooling shows that XLCo changes more than one vector. The accuracy improves at *every* layer, even at layer 0, because the gradient flows back through self-attention to every token of the sentence. TLM also helps at every layer, but less.
#
# ## 6. Playground: temperature and negatives
#
# Each row of the heatmap shows the probabilities that one query gives to the keys. Its positive is on the diagonal. The last column is the total probability of all the keys that are not shown. The *shipped* encoder comes with the course, and was trained with XLCo for far longer than yours.
#
# 1. Set the temperature to 1. Even the best encoder now gives its positives a low probability. Cosines lie between −1 and 1, so no key can be more than $e^2$ times as probable as another.
# 2. Try a temperature of 0.01 with each encoder. For which encoder does the loss get worse, and why?
# 3. Return to 0.1, and reduce the number of negatives. When is the loss so close to 0 that the encoder would learn nothing from it?

# %% tags=["skip-execution"]
choices = {
    "XLCo, trained here": encoders["MLM+TLM+XLCo"],
    "MLM+TLM, trained here": encoders["MLM+TLM"],
    "shipped XLCo": load_encoder("xlm-xlco"),
}
english_sentences = [english for english, german in test_pairs]
german_sentences = [german for english, german in test_pairs]

vectors = {}  # for each encoder: the English vectors, and then the German ones
for name, encoder in choices.items():
    vectors[name] = []
    for sentences in (english_sentences, german_sentences):
        # As in training: take the [CLS] vectors at LAYER, centre them, and scale to length 1.
        states = encoder.vectors(sentences, first=True)[LAYER]
        centred = states - states.mean(dim=0)
        vectors[name].append(F.normalize(centred))
contrast_playground(vectors, test_pairs, student.info_nce, live)

# %% [markdown]
# ## 7. The paper's result beside ours
#
# The recorded experiment repeats yours with three random seeds, and for 1,500 steps. It adds a condition that continues with MMLM alone, to check whether the encoder only needed more training.

# %% slides=true tags=["skip-execution"]
finding = load_finding("xlco")
bar_chart(
    finding.lines(),
    title="TLM improves retrieval, and XLCo improves it much further",
    caption=finding.caption,
    y_title="retrieval accuracy among 1,000 (%)",
)

# %% [markdown]
# With more MMLM alone, retrieval stays poor. TLM triples the score with mean pooling, and XLCo adds about thirty points more. (In the chart, *mean state* is mean pooling, and *first token* is the `[CLS]` vector.)
#
# But XLCo is trained on retrieval, so it is no surprise that it wins there. A fairer test is a task that no objective has trained. We ask who a caption is about. We list ten words for people and dogs, such as *man*, *women* and *dog*. A caption's label is the first of these words in its English text, and captions without one are left out.
#
# A **linear classifier** gives each label a weighted sum of a vector's entries, and chooses the label with the highest sum. Ours learns its weights from the mean-pooled vectors of *English* captions, while the encoder stays fixed. Then we test it on *German* captions. This is **zero-shot transfer**, because the classifier has seen no German.

# %% slides=true tags=["skip-execution"]
# The classifier's accuracy with each seed, under names such as "MLM @ German".
scores = finding.details["other scores"]
bars = {}
for condition in finding.lines():
    bars[condition] = {}
    for language in ["English", "German"]:
        bars[condition][f"tested in {language}"] = scores[f"{condition} @ {language}"]

chart = bar_chart(
    bars,
    title="With XLCo, a classifier trained in English also works in German",
    caption=finding.caption,
    y_title="classification accuracy (%)",
)
# The dotted line: the accuracy of always answering with the commonest label.
chart.add_hline(y=scores["MLM @ always the commonest label"][0], line_dash="dot")
chart.show()
interval_chart(finding, title="What XLCo adds to MLM+TLM", unit="accuracy (%)")

# %% [markdown]
# In English, all three encoders are good. In German, the MLM encoder is no better than always answering with the commonest label (the dotted line). TLM transfers a part of what the classifier learned, and XLCo transfers most of it. The last chart gives XLCo's gain on each test with a 95% **confidence interval**, the range of gains that fit our seeds and test sentences. Both are far above zero, so the claim **holds**.
#
# All three conditions had the same number of steps, and longer training might narrow the gap. Our task is also an easy one, because a single word decides the label.
#
# The paper also makes XLCo harder, by joining an unrelated sentence pair to each pair. We leave that out. InfoXLM also differs from XLM in more than its loss:
#
# | | XLM | InfoXLM | Yours |
# |---|---|---|---|
# | Starts from | random weights | XLM-R, for 150,000 more steps (200,000 for the large model) | our MLM encoder |
# | Monolingual text | Wikipedia | CC-100, a web crawl, in 94 languages | the two sides of the pairs, separately |
# | Parallel text | for 15 languages | 42 GB, always with English on one side, and one of 14 languages on the other | English–German captions |
# | Vocabulary | shared subwords | XLM-R's 250,000 subwords | 8,000 subwords |
# | Lesson 04's language embeddings and restarted positions | yes | no, as in XLM-R | yes |
# | Crosslingual signal | tokens | tokens and sentences | tokens and sentences |
# | Queue | none | 131,072 keys | 512 keys |
#
# InfoXLM keeps XLM-R's vocabulary and architecture, because it could not start from XLM-R's weights otherwise. So in TLM, it has no language embedding to say which language a token is in. Its parallel text comes from the United Nations, IIT Bombay, OPUS and WikiMatrix. WikiMatrix was mined with LASER, as in [lesson 03](../03_alignment_and_mining/03_alignment_and_mining.ipynb), so one crosslingual model supplied training data for the next.
#
# The tasks for which we finally want an encoder are called **downstream tasks**. Here are two that are much harder than our classification. In both, the input has two parts. In *natural language inference*, the model decides whether one sentence follows from another. In *question answering*, it finds the answer to a question in a text, and the F1 score measures how many words its answer shares with the right one. Multilingual BERT (mBERT), XLM-R and InfoXLM were each *fine-tuned*, or trained further, on English examples of the task.

# %% slides=true tags=["skip-execution"]
rows = []
for task, name in [("xnli", "inference (accuracy)"), ("xquad", "question answering (F1)")]:
    for model_name, grid in published_grids(task).items():
        # grid[first][second] is the score with the input's two parts in those languages.
        one_language, two_languages = [], []
        for first in grid:
            for second in grid:
                if first == second:
                    one_language.append(grid[first][second])
                else:
                    two_languages.append(grid[first][second])

        row = {"task": name, "model": model_name}
        row["both parts in one language"] = fmean(one_language)
        row["in two languages"] = fmean(two_languages)
        rows.append(row)
show_table(
    rows,
    "Published: means of the grids in Christof Monz's lecture Cross-Lingual NLP, "
    "after Rajaee and Monz (2024)",
)

# %% [markdown]
# When both parts are in one language, InfoXLM is a point or two better than XLM-R, from which it started. When they are in two languages, it is far better. These scores cannot tell us how much of that is due to XLCo, to TLM, or to the longer training. [Lesson 06](../06_within_across/06_within_across.ipynb) explains this test, and repeats it with three pretrained encoders.
#
# ## 8. Check your understanding
#
# Return the letter of your choice, as in `return "a"`.
#
# **Question 1.** You drop the negatives, and simply maximise the cosine between translations. What is the easiest way for the encoder to succeed?
#
# - (a) To give the same vector to every sentence, in both languages.
# - (b) To give the same embedding to each word and its translation.
# - (c) To move each language into its own region of the vector space.
# - (d) To make all of its vectors longer, so that the dot products grow.


# %% nbgrader={"grade": false, "grade_id": "without_negatives", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def without_negatives() -> str:
    ### BEGIN SOLUTION
    # a: Then every cosine is 1, and the vectors carry no information. This is called representation collapse, and the negatives prevent it.
    # b: That would raise the cosine, but it is hard to learn. Is there a solution that ignores the input?
    # c: That would lower the cosine between translations.
    # d: The cosine does not depend on the lengths of the vectors.
    return "a"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_without_negatives", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(without_negatives)

# %% [markdown]
# **Question 2.** You enlarge the queue from 64 keys to 4,096, and the XLCo loss rises. What follows?
#
# - (a) The encoder has become worse, so its retrieval accuracy has fallen too.
# - (b) The temperature is too low, since a suitable one keeps the loss the same.
# - (c) Nothing yet, since more negatives raise the loss of any encoder.
# - (d) The queue has a bug, since more data cannot raise the loss.


# %% nbgrader={"grade": false, "grade_id": "longer_queue", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def longer_queue() -> str:
    ### BEGIN SOLUTION
    # a: In the playground, adding negatives raised the loss of an encoder that did not change at all.
    # b: The loss would rise at any temperature.
    # c: Every negative adds a term to the denominator, and even guessing has a loss of log N. Compare losses only for the same number of keys, or compare retrieval accuracy.
    # d: The extra keys are not more training examples. They are more negatives for the same examples.
    return "c"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_longer_queue", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(longer_queue)

# %% [markdown]
# **Question 3.** Your corpus has the pair *Thank you. / Danke.* thousands of times. What does that do to XLCo?
#
# - (a) Nothing changes, since all the copies have the same embedding.
# - (b) The loss on that pair stays high, even for an encoder that is perfect.
# - (c) The loss on that pair falls to zero, since the encoder memorises it.
# - (d) The momentum encoder stops changing, since its keys repeat.


# %% nbgrader={"grade": false, "grade_id": "repeated_pairs", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def repeated_pairs() -> str:
    ### BEGIN SOLUTION
    # a: The copies do have the same embedding. How many of them does the loss count as the positive?
    # b: The copies in the queue count as negatives although they are right: they are false negatives. With c equal keys, the positive gets at most 1/c of the probability. So remove duplicates before contrastive training.
    # c: Can the positive get a higher score than a key that is identical to it?
    # d: It follows the trained encoder, whatever the data.
    return "b"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_repeated_pairs", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(repeated_pairs)

# %% [markdown]
# ### Reflection
#
# A colleague says: "XLCo wins by so much that we should drop MMLM and TLM." In 100 to 200 words, reply.
#
# | Points | For |
# |---|---|
# | 1 | what this lesson's results do show, with a number from your run |
# | 2 | two things that they do not show, and why XLCo alone might fail at each |
# | 1 | a fair experiment that would settle it |

# %% [markdown] nbgrader={"grade": true, "grade_id": "reflection", "locked": false, "schema_version": 3, "solution": true, "task": false, "points": 4}
# In my run, XLCo took retrieval among 500 captions from 11% to 61%, where MLM+TLM reached 31% on the same batches. So adding XLCo aligns sentences quickly. But no run here had XLCo alone, and all started from an encoder that MMLM had trained.
#
# The results also say little about single tokens. The XLCo loss is low as soon as one vector distinguishes a sentence from a few hundred others, and two or three nouns are enough for that. Word order and negation could be lost, and question answering needs them. Secondly, XLCo needs translations. Most languages have far more monolingual text than parallel text, and only MMLM can use it.
#
# I would continue one checkpoint with all three losses, and with XLCo alone, on the same batches and with three seeds. Then I would fine-tune both on English question answering, and test them in German and in a language that had no parallel text. If XLCo alone is as good there, my colleague is right.

# %% [markdown]
# **Your score.** This cell adds up the tests that have passed, and lists what is left.

# %% tags=["skip-execution"]
lesson.score()

# %% [markdown] slides=["Summary ..."]
# ## Summary
#
# - InfoNCE is the cross-entropy of choosing the positive among all keys. A low temperature concentrates its gradient on the hard negatives.
# - MMLM and TLM are InfoNCE between a context and a token. XLCo is InfoNCE between a sentence and its translation.
# - A queue supplies many negatives cheaply, and a momentum encoder keeps its old and new keys comparable.
# - For the same number of steps, XLCo adds much to TLM, both in retrieval and in the zero-shot transfer of a classifier. Retrieval is close to its objective, so downstream tasks must be tested too.
#
# | Term | What it means |
# |---|---|
# | contrastive learning | Training a model to score a matching pair higher than pairs that do not match. |
# | InfoNCE | Minus the log-probability of the positive, under a softmax over all keys. |
# | positive, negative | The key that matches the query, and a key that does not. |
# | hard negative | A negative that is very similar to the query. |
# | in-batch negative | A negative that comes from another example of the same batch. |
# | false negative | A key that counts as a negative although it matches the query. |
# | temperature | The number by which the scores are divided before the softmax. |
# | mutual information | How much one variable tells you about another. |
# | `[CLS]` vector | The state of the first token, used as a sentence embedding. |
# | momentum encoder | An exponential moving average of the trained encoder, which computes the keys. |
# | MoCo | Momentum contrast: InfoNCE with a queue of keys and a momentum encoder. |
# | MMLM, XLCo | Multilingual masked language modelling, and crosslingual contrast. |
# | representation collapse | The failure in which every input gets the same vector. |
#
# ## Further reading
#
# - Chi et al. (2021), [InfoXLM: An Information-Theoretic Framework for Cross-Lingual Language Model Pre-Training](https://arxiv.org/abs/2007.07834).
# - van den Oord et al. (2018), [Representation Learning with Contrastive Predictive Coding](https://arxiv.org/abs/1807.03748), for InfoNCE and its bound.
# - He et al. (2020), [Momentum Contrast for Unsupervised Visual Representation Learning](https://arxiv.org/abs/1911.05722), for the queue and the momentum encoder.
# - Elliott et al. (2016), [Multi30k](https://arxiv.org/abs/1605.00459): the data.
#
# **Next:** [lesson 06](../06_within_across/06_within_across.ipynb) tests whether large pretrained encoders really connect their languages. The [glossary](../../docs/glossary.md) has every term and symbol.
