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

# %% [markdown] slides=["You have 20,000 ...", "Can a crosslingual"]
# # 13 · XLM-T: one translator for many languages
#
# You have 20,000 German–English sentence pairs, 3,000 Spanish ones, and 500 French ones. You could train three translators, and the French one would have almost nothing to learn from. Or you could train *one* model on all the pairs, and hope that what it learns from the large corpora also helps French.
#
# That model is still initialised with random weights. Yet [lesson 04](../04_xlm/04_xlm.ipynb) and [lesson 05](../05_infoxlm/05_infoxlm.ipynb) built encoders that are already pretrained on many languages. **Can a crosslingual encoder, which has never translated and has no decoder, initialise a whole multilingual translator?** XLM-T (Ma et al. 2020) shows that it can, with almost no change to the Transformer. You will write each part of its training method.
#
# By the end you can train one model for several translation directions on corpora of very different sizes, initialise it from a pretrained encoder, and report results for many languages at once. You will also see a translator read languages that it was never trained on; that section downloads an encoder of 470 MB. Allow about two hours, five minutes of them for training.
#
# **Before you start.** You should know the Transformer encoder-decoder ([lesson 08](../08_transformer/08_transformer.ipynb)), the cross-entropy loss and BLEU ([lesson 07](../07_seq2seq/07_seq2seq.ipynb)), and masked language modelling, or MLM ([lesson 04](../04_xlm/04_xlm.ipynb)). You do not need code from those lessons. The [glossary](../../docs/glossary.md) explains every term and symbol.
#
# **How to work.** In each exercise, replace `raise NotImplementedError()` with your code, run the cell, then run the folded test cell below it. A failing test shows what it expected, and names your mistake if it recognises it. Use Python and PyTorch, but not the functions of the course's packages (`course_lib`, `course_kit`). Grading also tries other inputs, under the same rules.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
from collections.abc import Callable

import torch
from torch import Tensor

from course_kit.checks import expect, expect_several, require
from course_kit.lesson import Lesson

lesson = Lesson("13_xlm_t", version=2)
EOS = 2
Example = tuple[list[int], list[int]]  # the ids of a source, and of a target

# %% [markdown] slides=["In multilingual neural ...", "Given Good morning,", "A target-language tag", "The encoder reads"]
# ## 1. One model, many directions
#
# A **translation direction** is a source language with a target language, such as German → English. A **bilingual** model translates in one direction. In **multilingual neural machine translation**, one model translates in many. A **many-to-English** (or many-to-one) model has several source languages, and English as its only target. A **many-to-many** model has several target languages too.
#
# All three are the Transformer of [lesson 08](../08_transformer/08_transformer.ipynb). The encoder turns the source into one vector for each token. The decoder generates the target, and reads those vectors through **cross-attention**. A multilingual model has one vocabulary of subwords ([lesson 00](../00_welcome/00_welcome.ipynb)) for all its languages, and one set of weights $\theta$. Its loss is the usual **cross-entropy** of the target $y$ given the source $x$, summed over the sentence pairs of all directions:
#
# $$\mathcal{L} = -\sum_{\text{directions}}\ \sum_{(x,\, y)} \log p_\theta(y \mid x)$$
#
# Given *Good morning*, should a many-to-many model write French or German? We have to tell it, and the simplest way is in the input. A **target-language tag** is one extra token at the start of the source, with an embedding like any other token (Johnson et al. 2017). The source language needs no tag, because the model can recognise it from the words.
#
# | The encoder reads | The decoder writes |
# |---|---|
# | `<2en> Bonjour </s>` | Good morning |
# | `<2fr> Good morning </s>` | Bonjour |
# | `<2de> Good morning </s>` | Guten Morgen |

# %% [markdown]
# ### Exercise 1: target-language tags
#
# Each pair has the token ids of a sentence in the language `first`, and those of its translation in the language `second`. A pair gives one training example for each of the two directions. Return two lists: the examples from `first` to `second`, and the examples from `second` to `first`. Keep the order of the pairs.
#
# An example is `(source, target)`. The source consists of the target-language tag, the sentence and `EOS`. The target is only the sentence, with no tag and no `EOS`. Do not change the given lists.
#
# <details><summary>Hint 1</summary>
#
# The tag names the language that the decoder must write. `tags` maps the name of a language to the id of its tag.
# </details>
# <details><summary>Hint 2</summary>
#
# `insert` and `append` change a list in place. Joining lists with `+` builds a new one.
# </details>


# %% nbgrader={"grade": false, "grade_id": "tagged", "locked": false, "schema_version": 3, "solution": true, "task": false}
def tagged(
    pairs: list[Example], first: str, second: str, tags: dict[str, int]
) -> tuple[list[Example], list[Example]]:
    """
    >>> tagged([([10, 11], [20])], "fr", "en", {"en": 5, "fr": 6})
    ([([5, 10, 11, 2], [20])], [([6, 20, 2], [10, 11])])
    """
    ### BEGIN SOLUTION
    forward = [([tags[second], *a, EOS], b) for a, b in pairs]
    backward = [([tags[first], *b, EOS], a) for a, b in pairs]
    return forward, backward
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_tagged", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test tagged.
with lesson.test(tagged, on_error="`tags` maps a language's name to its tag's id."):
    pairs = [([10, 11], [20])]
    forward, backward = expect_several(
        "tagged", tagged(pairs, "fr", "en", {"en": 5, "fr": 6}), "forward, backward"
    )
    require(
        pairs == [([10, 11], [20])], "Your code changes the given lists; it should build new ones."
    )
    expect(
        "French to English",
        forward,
        [([5, 10, 11, 2], [20])],
        {
            "the tag names the source language; it should name the target language.": [
                ([6, 10, 11, 2], [20])
            ],
            "the source has no EOS; it should end with one.": [([5, 10, 11], [20])],
            "the tag is in the target; it should be in the source.": [([10, 11, 2], [5, 20])],
        },
    )
    expect(
        "English to French",
        backward,
        [([6, 20, 2], [10, 11])],
        {
            "the source is still French; the sentences should change sides.": [
                ([6, 10, 11, 2], [20])
            ],
            "the tag names English; it should name French, the target language.": [
                ([5, 20, 2], [10, 11])
            ],
        },
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "Two pairs, without English",
        tagged([([7], [8]), ([9], [])], "de", "es", {"es": 4, "de": 5, "en": 6}),
        ([([4, 7, 2], [8]), ([4, 9, 2], [])], [([5, 8, 2], [7]), ([5, 2], [9])]),
    )
    import random

    rng = random.Random(0)
    for count in (0, 1, 6):
        sides = [rng.choices([0, 7, 8], k=rng.randrange(4)) for _ in range(2 * count)]
        sides = [(sides[i], sides[count + i]) for i in range(count)] * 2
        pairs = [(list(a), list(b)) for a, b in sides]
        expect(
            f"English and Turkish: {sides}",
            tagged(pairs, "en", "tr", {"tr": 3, "de": 5, "en": 4}),
            ([([3, *a, EOS], b) for a, b in sides], [([4, *b, EOS], a) for a, b in sides]),
        )
        require(pairs == sides, "Your code changes the given lists; it should build new ones.")
    ### END HIDDEN TESTS

# %% [markdown] slides=["Our corpora have ...", "Let $n_\\ell$ be ...", "Two corpora $T", "Check the column"]
# ## 2. Temperature sampling
#
# Our corpora have very different sizes. If we simply concatenate them, only one training pair in 47 is French, so French has little effect on the loss. If we sample from each corpus equally often, the model sees every French pair forty times as often as a German pair. It then **overfits**: it memorises the French pairs, and does badly on new French sentences.
#
# **Temperature sampling** is a compromise between these two. Let $n_\ell$ be the number of pairs in the corpus of language $\ell$, and $q_\ell$ its share of all pairs. With a **temperature** $T$, a training example is taken from this corpus with the probability
#
# $$p_\ell = \frac{q_\ell^{1/T}}{\sum_{\ell'} q_{\ell'}^{1/T}}, \qquad q_\ell = \frac{n_\ell}{\sum_{\ell'} n_{\ell'}}$$
#
# | Two corpora | $T = 1$ | $T = 2$ | $T = 5$ | $T \to \infty$ |
# |---|---|---|---|---|
# | 900 pairs | 90% | 75% | 61% | 50% |
# | 100 pairs | 10% | 25% | 39% | 50% |
#
# At $T = 1$, each corpus is sampled in proportion to its size. A higher temperature moves the probabilities towards the uniform distribution, so that the small corpora are **upsampled**. Check the column for $T = 2$: $\sqrt{0.9} / \sqrt{0.1} = 3$, so the probabilities become 75% and 25%.
#
# Some papers leave out the denominator, and write $p_\ell \propto q_\ell^{1/T}$. Your code must still divide by the sum, or the numbers are not probabilities. Other papers give the exponent $1/T$ itself: an exponent of 0.2 means $T = 5$.

# %% [markdown]
# ### Exercise 2: temperature sampling
#
# Return the list of the probabilities $p_\ell$, in the order of `sizes`, without rounding. All sizes are above 0, and so is the temperature.
#
# <details><summary>Hint 1</summary>
#
# The exponent is $1/T$. In Python, `**` is evaluated before `/`.
# </details>
# <details><summary>Hint 2</summary>
#
# Work in two steps. First compute the numerator for every corpus. The denominator is the same for all of them.
# </details>


# %% nbgrader={"grade": false, "grade_id": "shares", "locked": false, "schema_version": 3, "solution": true, "task": false}
def shares(sizes: list[int], temperature: float) -> list[float]:
    """The probability of each corpus, in the given order.

    Example: sizes [900, 100] at temperature 2 give [0.75, 0.25].
    """
    ### BEGIN SOLUTION
    weights = [(size / sum(sizes)) ** (1 / temperature) for size in sizes]
    return [weight / sum(weights) for weight in weights]
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_shares", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test shares.
with lesson.test(shares, on_error="`sizes` is a plain list."):
    got = shares([900, 100], 2)
    require(isinstance(got, list), "Return a list; `.tolist()` turns a tensor into one.")
    expect(
        "Sizes 900 and 100, at T = 2",
        got,
        [0.75, 0.25],
        {
            "the exponent is T; it should be 1 / T.": [81 / 82, 1 / 82],
            "these do not add up to 1; they should be divided by their sum.": [0.9**0.5, 0.1**0.5],
            "the temperature has no effect; the exponent should be (1 / T).": [0.9, 0.1],
        },
    )
    ### BEGIN HIDDEN TESTS
    expect("At T = 1", shares([1, 5, 2], 1.0), [0.125, 0.625, 0.25])
    expect(
        "At T = 5, and one corpus",
        [shares([32, 1, 243], 5.0), shares([7], 3.0)],
        [[1 / 3, 1 / 6, 1 / 2], [1.0]],
    )
    import random

    rng = random.Random(0)
    for temperature in (0.5, 1.0, 1.8, 3.4, 100.0):
        counts = [*rng.choices([1, 3, 40, 500, 20000], k=4), 500, 500]
        expect(
            f"Sizes {counts}, at T = {temperature}",
            shares(list(counts), temperature),
            (torch.tensor(counts).double().log() / temperature).softmax(dim=0).tolist(),
        )
    ### END HIDDEN TESTS

# %% [markdown] slides=["With a high", "So XLM-T uses ..."]
# With a high temperature from the first step, the model would overfit the small corpora before it has learned to translate at all. So XLM-T uses a **dynamic temperature**, which follows a schedule. It begins at $T_0 = 1$, and rises linearly to a peak of $T = 5$ during the first $N = 5$ epochs, the warm-up epochs. (With sampling, an **epoch** is a fixed number of training examples, and not one pass over the data.) In epoch $i$, counted from 0, the temperature is
#
# $$T_i = \min\!\left(T,\ T_0 + \frac{i}{N}\,(T - T_0)\right)$$
#
# This gives 1, 1.8, 2.6, 3.4, 4.2, 5, 5, … The model first learns mostly from the large corpora, and later sees more of the small ones. This is similar to training a parent and then a child in [lesson 10](../10_parent_child/10_parent_child.ipynb).

# %% [markdown]
# ### Exercise 3: the temperature schedule
#
# Return $T_i$. In the formula, $i$ is `epoch`, $T_0$ is `start`, $T$ is `peak` and $N$ is `warmup`. `peak` is at least `start`, and `warmup` is at least 1.
#
# <details><summary>Hint 1</summary>
#
# `epoch / warmup` is the fraction of the warm-up that is over.
# </details>
# <details><summary>Hint 2</summary>
#
# The temperature has risen by that fraction of the difference between `peak` and `start`. What must happen when the fraction is above 1?
# </details>


# %% nbgrader={"grade": false, "grade_id": "temperature_at", "locked": false, "schema_version": 3, "solution": true, "task": false}
def temperature_at(epoch: int, start: float, peak: float, warmup: int) -> float:
    """Example: with start=1, peak=5 and warmup=5, epoch 2 has 2.6."""
    ### BEGIN SOLUTION
    return min(peak, start + epoch / warmup * (peak - start))
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_temperature_at", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test temperature_at.
with lesson.test(temperature_at):
    expect(
        "temperature_at(3, start=2.0, peak=9.0, warmup=5)",
        temperature_at(3, 2.0, 9.0, 5),
        6.2,
        {
            "this is the value for the next epoch; epochs should count from 0.": 7.6,
            "this adds a fraction of the peak; it should be a fraction of peak - start.": 7.4,
            "this uses peak - 1; it should use peak - start.": 6.8,
            "this divides by warmup - 1; it should divide by warmup.": 7.25,
            "this is already the peak; it should be reached only in epoch 5.": 9.0,
        },
    )
    expect(
        "Epochs 0, 5 and 9, with start=1, peak=5 and warmup=5",
        [temperature_at(epoch, 1.0, 5.0, 5) for epoch in (0, 5, 9)],
        [1.0, 5.0, 5.0],
        {"the temperature keeps rising; it should stop at the peak.": [1.0, 5.0, 8.2]},
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "Another schedule",
        [temperature_at(epoch, 2.0, 10.0, 4) for epoch in (0, 1, 4, 5)],
        [2.0, 4.0, 10.0, 10.0],
    )
    for start, peak, warmup in [(0.5, 2.25, 3), (1.0, 20.0, 7), (3.0, 3.0, 2), (1.5, 4.0, 1)]:
        expect(
            f"Epochs 0 to {warmup + 2}, with start={start}, peak={peak} and warmup={warmup}",
            [temperature_at(epoch, start, peak, warmup) for epoch in range(warmup + 3)],
            [*torch.linspace(start, peak, warmup + 1).tolist(), peak, peak],
        )
    ### END HIDDEN TESTS

# %% [markdown] slides=["XLM-T initialises the", "For this, the", "The table shows", "Lesson 08's Transformer", "But XLM-R has ...", "Part of the", "So the same"]
# ## 3. Initialising a translator from an encoder
#
# This section has the main idea of XLM-T. Its pretrained encoder is XLM-R ([lesson 05](../05_infoxlm/05_infoxlm.ipynb)), whose base model is a Transformer encoder with twelve layers, a hidden size of 768, twelve attention heads and feed-forward networks of size 3,072. It was pretrained with MLM on over two terabytes of web text in a hundred languages.
#
# To **initialise** a model is to choose its weights before training begins. XLM-T initialises the translator with XLM-R's weights, and then fine-tunes all of them on parallel text. For this, the translator must have exactly XLM-R's architecture. In another architecture the same weights compute a different function, even if their shapes fit. The table shows what we have to change.
#
# | | Lesson 08's Transformer | XLM-R, and so XLM-T |
# |---|---|---|
# | Token embeddings | multiplied by $\sqrt{d}$, where $d$ is the hidden size | not scaled |
# | Positions | a sinusoidal positional encoding is added | learned position embeddings are added, and a layer norm follows |
# | Layer norm of a sublayer | before the sublayer (**pre-norm**) | after the residual sum (**post-norm**) |
# | Activation in the feed-forward network | ReLU | GELU, a smooth version of ReLU |
#
# The translator's encoder is then a copy of XLM-R. But XLM-R has no decoder, so how can it initialise one? Compare the parts of a decoder layer with those of an encoder layer:
#
# | Part of the decoder | Does the encoder have it? | Initialisation |
# |---|---|---|
# | Self-attention | Yes. The decoder adds a causal mask, but a mask has no weights. | copied |
# | Cross-attention | No. An encoder has only one input sequence. | random |
# | Feed-forward network | Yes. | copied |
# | Output layer | Its matrix is **tied** to the token embeddings: both use the same weights. | copied with the embeddings |
#
# So the *same* pretrained layers can initialise the decoder too, except for its cross-attention.
#
# ![The embeddings and all four layers are copied to the encoder; the embeddings and the two lowest layers also to the decoder, whose cross-attention is random](figures/start.svg)
#
# XLM-T's decoder has six layers, so it can use only half of XLM-R's twelve. We take the lowest layers, because they were trained to receive the embeddings as their input. This choice is ours, and the paper's may differ.

# %% [markdown]
# ### Exercise 4: initialise an encoder and a decoder from one encoder
#
# `weights` maps names to tensors, like a PyTorch `state_dict`. The names of the pretrained layers begin with `stack.layers.` and the layer's number, as in `stack.layers.3.self_norm.bias`. Return a new dict, and do not change `weights`.
#
# - Every weight of a layer goes to the encoder: our example gets the name `encoder.layers.3.self_norm.bias`.
# - If the layer's number is below `decoder_layers`, the weight also goes to the decoder, as `decoder.layers.3.self_norm.bias`.
# - Every returned tensor must be a separate copy, so that training one does not change another.
# - Leave out all other names, such as `tokens.weight` or `stack.norm.bias`. The library copies the embeddings itself.
#
# <details><summary>Hint 1</summary>
#
# `name.split(".")` has the layer's number at index 2, as a string. XLM-R has layers 10 and 11 too.
# </details>
# <details><summary>Hint 2</summary>
#
# Storing a tensor under a second name does not copy it. `clone()` does.
# </details>


# %% nbgrader={"grade": false, "grade_id": "inherited_layers", "locked": false, "schema_version": 3, "solution": true, "task": false}
def inherited_layers(weights: dict[str, Tensor], decoder_layers: int) -> dict[str, Tensor]:
    """Copies of the pretrained layers' weights, under the translator's names.

    Example: with decoder_layers=1, "stack.layers.0.x" gives "encoder.layers.0.x" and
    "decoder.layers.0.x".
    """
    ### BEGIN SOLUTION
    result = {}
    for name, value in weights.items():
        if name.startswith("stack.layers."):
            rest = name.removeprefix("stack.")
            result[f"encoder.{rest}"] = value.clone()
            if int(name.split(".")[2]) < decoder_layers:
                result[f"decoder.{rest}"] = value.clone()
    return result
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_inherited_layers", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test inherited_layers.
with lesson.test(
    inherited_layers,
    on_error=(
        "some names, such as `tokens.weight`, have no layer number; "
        "a layer's number is a string until you convert it."
    ),
):
    weights = {f"stack.layers.{n}.norm.bias": torch.tensor([float(n)]) for n in range(3)}
    weights["tokens.weight"] = torch.ones(1)
    got = inherited_layers(weights, 2)
    encoder = [f"encoder.layers.{n}.norm.bias" for n in range(3)]
    decoder = [f"decoder.layers.{n}.norm.bias" for n in range(3)]
    expect(
        "The names, for a decoder of two layers",
        sorted(got),
        decoder[:2] + encoder,
        {
            "the decoder gets nothing; it should get the lowest layers.": encoder,
            "the decoder gets three layers; it should get layers 0 and 1.": decoder + encoder,
            "the encoder lacks the decoder's layers; it should get all layers.": decoder[:2]
            + encoder[2:],
            "`tokens.weight` is kept; only layers should be.": [
                *decoder[:2],
                *encoder,
                "tokens.weight",
            ],
        },
    )
    expect(
        "The value under each name",
        [float(got[name]) for name in decoder[:2] + encoder],
        [0, 1, 0, 1, 2],
        hint="each layer keeps its number.",
    )
    require(
        len({x.data_ptr() for x in [*got.values(), *weights.values()]}) == 9,
        "Some tensors share their memory; each should be a separate copy.",
    )
    weights = {"stack.layers.0.x": torch.ones(1), "stack.norm.bias": torch.ones(1)}
    expect(
        "The names for `stack.layers.0.x` and `stack.norm.bias`, with no decoder layers",
        sorted(inherited_layers(weights, 0)),
        ["encoder.layers.0.x"],
        {
            "`stack.norm.bias` is kept; only layers should be.": [
                "encoder.layers.0.x",
                "encoder.norm.bias",
            ]
        },
    )
    ### BEGIN HIDDEN TESTS
    weights = {f"stack.layers.{n}.x": torch.ones(2) for n in range(12)}
    expect(
        "Twelve layers, and a decoder of six or of none",
        [len(inherited_layers(weights, n)) for n in (6, 0)],
        [18, 12],
    )
    generator = torch.Generator().manual_seed(0)
    endings = [f"{n}.{x}" for n in (11, 0, 2, 10, 1) for x in ("feed_forward.0.weight", "bias")]
    values = {x: torch.randn(2, 3, generator=generator) for x in endings}
    for depth in (0, 1, 2, 11, 12):
        weights = {f"stack.layers.{x}": value.clone() for x, value in values.items()}
        weights |= {"stack.norm.bias": torch.ones(1), "head.layers.0.weight": torch.ones(1)}
        before = {name: value.clone() for name, value in weights.items()}
        wanted = {f"encoder.layers.{x}": value for x, value in values.items()}
        for n in range(depth):
            wanted |= {f"decoder.layers.{x}": values[x] for x in endings if x.startswith(f"{n}.")}
        got = inherited_layers(weights, depth)
        expect(f"The names, with decoder_layers={depth}", sorted(got), sorted(wanted))
        expect(f"The tensors, with decoder_layers={depth}", got, wanted)
        expect("`weights` after the call", weights, before, hint="it should not change.")
    ### END HIDDEN TESTS

# %% [markdown] slides=["Technique What it", "With gradient accumulation, ...", "For example, take ...", "Label smoothing takes ...", "For example, let ..."]
# ## 4. The other training techniques
#
# The remaining techniques are not special to XLM-T. You will meet them in most papers on translation.
#
# | Technique | What it does | In the paper | Here, on a laptop |
# |---|---|---|---|
# | **Learning-rate warm-up** | The learning rate rises from zero. The first gradients come through the random cross-attention, and large updates with them would damage the pretrained weights. | 4,000 steps | 15% of the steps |
# | **Gradient accumulation** | It gives the update of a large batch, with the memory of a small one. | 16 or 32 batches | 2 batches |
# | **Label smoothing** | It keeps the model from becoming overconfident. | 0.1 | 0.1 |
# | **Checkpoint averaging** | It reduces the noise in the final weights. | the last 5 | the last 5 |
# | **Beam search** | It keeps several partial translations at each step, and not only the most probable one ([lesson 08](../08_transformer/08_transformer.ipynb)). | beam size 5, length penalty $\alpha = 1$ | the same |
#
# The paper's optimiser is Adam, with $\beta_1 = 0.9$, $\beta_2 = 0.98$ and a learning rate between 0.0003 and 0.0005. The dropout rate is 0.1, except inside attention, where it is 0. The batch size is 4,096 or 2,048, and a sentence has at most 256 tokens.
#
# ### Gradient accumulation
#
# A large batch may not fit into memory. With **gradient accumulation**, we compute the gradients of several small batches one after another, add them up, and update the weights only once. Let batch $b$ have $n_b$ target tokens and the mean loss $\mathcal{L}_b$. The mean loss over all the tokens then has the gradient
#
# $$\nabla \mathcal{L} = \sum_b \frac{n_b}{\sum_{b'} n_{b'}}\, \nabla \mathcal{L}_b$$
#
# For example, take a batch of 10 tokens with a mean loss of 2, and a batch of 40 tokens with a mean loss of 1. The loss of all 50 tokens is $0.2 \cdot 2 + 0.8 \cdot 1 = 1.2$, and their gradients are combined with the same factors.
#
# ### Label smoothing
#
# A sentence has many good translations, but cross-entropy treats the reference as the only one. Its target distribution is **one-hot**: the reference's next token $y_t$ has probability 1, and all other tokens have 0. A model that is trained towards this distribution becomes overconfident. **Label smoothing** takes a share $\varepsilon$ of the probability, and spreads it evenly over all $V$ tokens of the vocabulary, including $y_t$. With $p$ as the model's distribution at target position $t$, the **label-smoothed cross-entropy** is
#
# $$\mathcal{L}_t = -(1 - \varepsilon) \log p(y_t) \;-\; \frac{\varepsilon}{V} \sum_{v=1}^{V} \log p(v)$$
#
# For example, let $V = 3$ and $\varepsilon = 0.3$, and let the first token be the reference's. The target distribution changes from (1, 0, 0) to (0.8, 0.1, 0.1). If the model predicts (0.5, 0.25, 0.25), the negative log-probabilities are 0.693, 1.386 and 1.386. So $\mathcal{L}_t = 0.7 \cdot 0.693 + 0.1 \cdot (0.693 + 1.386 + 1.386) = 0.832$.

# %% [markdown]
# ### Exercise 5: label smoothing
#
# This is the loss of [lesson 07](../07_seq2seq/07_seq2seq.ipynb) with a second term. `smoothing` is $\varepsilon$. Return the mean of $\mathcal{L}_t$ over the tokens, as a tensor that gradients can flow through. The loss must stay finite when the logits are very large. There is no padding, so every token counts. Do not use PyTorch's `cross_entropy`.
#
# <details><summary>Hint 1</summary>
#
# `logits.log_softmax(dim=1)` is safe even for huge logits. `.gather(1, target[:, None])` picks each row's right entry.
# </details>
# <details><summary>Hint 2</summary>
#
# The second term is $\varepsilon$ times a mean of log-probabilities. Over which axis is that mean taken?
# </details>


# %% nbgrader={"grade": false, "grade_id": "smoothed_loss", "locked": false, "schema_version": 3, "solution": true, "task": false}
def smoothed_loss(logits: Tensor, target: Tensor, smoothing: float) -> Tensor:
    """logits [tokens, vocabulary], target [tokens] -> a scalar.

    Example: logits = log([[0.5, 0.25, 0.25]]), target = [0] and smoothing = 0.3 give 0.832.
    """
    ### BEGIN SOLUTION
    log_probs = logits.log_softmax(dim=1)
    target_log_probs = log_probs.gather(1, target[:, None])[:, 0]
    return -((1 - smoothing) * target_log_probs + smoothing * log_probs.mean(dim=1)).mean()
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_smoothed_loss", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test smoothed_loss.
with lesson.test(
    smoothed_loss,
    forbid=["cross_entropy"],
    on_error="`gather` needs an index with as many axes as the tensor.",
):
    logits = torch.tensor([[0.5, 0.25, 0.25], [0.25, 0.25, 0.5]]).log().add(1).requires_grad_()
    got = smoothed_loss(logits, torch.tensor([0, 2]), 0.3)
    expect(
        "The example, twice over",
        got,
        0.83178,
        {
            "this is the loss without smoothing; it should have both terms.": 0.69315,
            "the loss is negative; it should be minus the log-probabilities.": -0.83178,
            "this is the sum over the tokens; it should be the mean.": 1.66355,
            "the second term is not divided by V; it should be.": 1.52492,
            "ε is spread over the other tokens only; it should cover all V.": 0.90109,
            "the first term has the factor 1; it should have 1 - smoothing.": 1.03972,
            "this uses the logits; it should use the log-probabilities.": -0.16822,
        },
    )
    require(
        isinstance(got, Tensor) and got.requires_grad,
        "The result has no gradient; it should be a tensor that gradients can flow through.",
    )
    ### BEGIN HIDDEN TESTS
    logits = 80 * torch.randn(5, 7, generator=torch.Generator().manual_seed(0))
    target = torch.tensor([3, 0, 6, 6, 1])
    for smoothing in (0.0, 0.1):
        expect(
            "Large logits",
            smoothed_loss(logits, target, smoothing),
            float(torch.nn.functional.cross_entropy(logits, target, label_smoothing=smoothing)),
        )
    generator = torch.Generator().manual_seed(1)
    for count, size, smoothing in [(1, 2, 0.25), (4, 4, 1.0), (6, 5, 0.1)]:
        logits = torch.randn(count, size, generator=generator).requires_grad_()
        target = torch.arange(count) % size
        wanted = torch.nn.functional.cross_entropy(logits, target, label_smoothing=smoothing)
        got = smoothed_loss(logits, target, smoothing)
        expect(f"Logits of shape {[count, size]}, with smoothing={smoothing}", got, wanted)
        expect(
            "The gradient of the logits",
            torch.autograd.grad(got, logits)[0],
            torch.autograd.grad(wanted, logits)[0],
            hint="gradients should flow through both terms.",
        )
    ### END HIDDEN TESTS

# %% [markdown] slides=["A checkpoint is", "Late in training,", "Checkpoint averaging reduces ...", "If a weight"]
# ### Checkpoint averaging
#
# A **checkpoint** is a copy of the model's weights at one step of training. Late in training, the weights stay in a region of low loss, but every batch moves them a little in a random direction. **Checkpoint averaging** reduces this noise. It takes the mean of the last $K$ checkpoints, separately for each weight:
#
# $$\bar\theta = \frac{1}{K} \sum_{k=1}^{K} \theta_k$$
#
# If a weight has the values 0.9, 1.2 and 0.9 in three checkpoints, the averaged model has 1.0. An **ensemble** would run all $K$ models and average their predictions. Here the result is a single model, so translation is no slower than before.

# %% [markdown]
# ### Exercise 6: checkpoint averaging
#
# Return the average, with the same names and shapes as a checkpoint. There is at least one checkpoint. All of them have the same names, perhaps in different orders, and their tensors hold floats. Do not change the checkpoints.
#
# <details><summary>Hint 1</summary>
#
# Treat each name by itself, and collect its tensor from every checkpoint.
# </details>
# <details><summary>Hint 2</summary>
#
# The result for each name must have the shape that it has in one checkpoint. If you add in place, whose tensor do you change?
# </details>


# %% nbgrader={"grade": false, "grade_id": "average", "locked": false, "schema_version": 3, "solution": true, "task": false}
def average(checkpoints: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    """Example: {"w": [1, 2]} and {"w": [3, 6]} give {"w": [2, 4]}."""
    ### BEGIN SOLUTION
    averaged = {}
    for name in checkpoints[0]:
        values = [checkpoint[name] for checkpoint in checkpoints]
        averaged[name] = torch.stack(values).mean(dim=0)
    return averaged
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_average", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test average.
with lesson.test(average, on_error="`checkpoints` is a list of dicts."):
    checkpoints = [
        {"w": torch.tensor([x, 2 * x]), "b": torch.tensor([[x]])} for x in (1.0, 2.0, 6.0)
    ]
    got = average(checkpoints)
    require(
        checkpoints[0]["w"].tolist() == [1, 2],
        "Your code changes the first checkpoint; it should build new tensors.",
    )
    require(isinstance(got, dict) and set(got) == {"w", "b"}, "Return a dict with the same names.")
    expect(
        "The average of w",
        got["w"],
        torch.tensor([3.0, 6.0]),
        {
            "this is the sum; it should be the mean.": torch.tensor([9.0, 18.0]),
            "this is one mean of all entries; it should keep the shape.": torch.tensor(4.5),
            "later checkpoints count more; all should count equally.": torch.tensor([3.75, 7.5]),
            "this is just the last checkpoint; it should be the mean.": torch.tensor([6.0, 12.0]),
        },
    )
    ### BEGIN HIDDEN TESTS
    expect("A matrix", got["b"], torch.tensor([[3.0]]))
    expect("One checkpoint", average(checkpoints[1:2]), checkpoints[1])
    generator = torch.Generator().manual_seed(0)
    for count in (2, 4, 7):
        shapes = {"u": (2, 3), "v": (2, 3), "scale": ()}
        values = {x: torch.randn(count, *shapes[x], generator=generator) for x in shapes}
        orders = [sorted(values, reverse=i % 2 == 1) for i in range(count)]
        checkpoints = [{x: values[x][i].clone() for x in orders[i]} for i in range(count)]
        expect(
            f"{count} checkpoints, with their names in different orders",
            average(checkpoints),
            {x: values[x].sum(dim=0) / count for x in values},
        )
        expect(
            "The checkpoints after the call",
            checkpoints,
            [{x: values[x][i] for x in values} for i in range(count)],
            hint="they should not change.",
        )
    ### END HIDDEN TESTS

# %% [markdown] slides=["To improve German", "Train a backward ...", "All the errors ..."]
# ## 5. Back-translation
#
# **Monolingual data** is text in one language, without translations. Pretraining is one way to use it. **Back-translation** (Sennrich et al. 2016) is another, and XLM-T combines the two. To improve German → English:
#
# 1. Train a **backward model**, which translates in the opposite direction, English → German.
# 2. Let it translate monolingual *English* text into German.
# 3. Make **synthetic pairs**, with the model's German as the source and the original English as the target.
# 4. Train German → English on the real and the synthetic pairs together.
#
# ![Monolingual English goes through an English to German model; its output is the source, and the English the target, for training German to English](figures/back.svg)
#
# The direction matters. All the errors of the backward model are in the *source*, where they act as input noise, as in [lesson 11](../11_bart_noising/11_bart_noising.ipynb). The target, which the model learns to produce, is always text that a person wrote.

# %% [markdown]
# ### Exercise 7: back-translated pairs
#
# `sentences` are in the target language, and `translate` is the backward model. Call it once, on the whole list; it returns one translation for each sentence. Return the (source, target) pairs in the order of `sentences`, with any repeats.
#
# Leave out a pair if the translation is the empty string, because it would teach the model to invent text. Also leave it out if the translation is exactly the same as its own sentence, because it would teach the model to copy.
#
# <details><summary>Hint 1</summary>
#
# `zip` the translations with the sentences.
# </details>
# <details><summary>Hint 2</summary>
#
# Make the pairs first, and filter them afterwards. Otherwise the later translations are paired with the wrong sentences.
# </details>


# %% nbgrader={"grade": false, "grade_id": "back_translated", "locked": false, "schema_version": 3, "solution": true, "task": false}
def back_translated(
    sentences: list[str], translate: Callable[[list[str]], list[str]]
) -> list[tuple[str, str]]:
    """Synthetic (source, target) pairs, whose targets are the given sentences.

    Example: if ["Hello", "Tom", "Yes"] is translated as ["Hallo", "Tom", ""], the result is
    [("Hallo", "Hello")].
    """
    ### BEGIN SOLUTION
    translations = translate(sentences)
    return [
        (source, target)
        for source, target in zip(translations, sentences, strict=False)
        if source and source != target
    ]
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_back_translated", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test back_translated.
with lesson.test(
    back_translated, on_error="`translate` takes a list of sentences, and returns a list."
):
    calls = []

    def translate(sentences):
        require(isinstance(sentences, list), "`translate` takes the whole list, not one sentence.")
        calls.append(sentences)
        return [{"Hello": "Hallo", "Yes": "", "No": "Nein"}.get(x, x) for x in sentences]

    expect(
        "The pairs",
        back_translated(["Hello", "Yes", "Tom", "No"], translate),
        [("Hallo", "Hello"), ("Nein", "No")],
        {
            "the translation comes second; as the source, it should come first.": [
                ("Hello", "Hallo"),
                ("No", "Nein"),
            ],
            "an empty translation is kept; it should be left out.": [
                ("Hallo", "Hello"),
                ("", "Yes"),
                ("Nein", "No"),
            ],
            "a copy is kept; it should be left out.": [
                ("Hallo", "Hello"),
                ("Tom", "Tom"),
                ("Nein", "No"),
            ],
            "the pairs have shifted; they should be made before filtering.": [
                ("Hallo", "Hello"),
                ("Tom", "Yes"),
                ("Nein", "Tom"),
            ],
        },
    )
    require(
        len(calls) == 1, f"Your code calls `translate` {len(calls)} times; it should call it once."
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "A sentence that occurs twice",
        back_translated(["No", "No"], translate),
        [("Nein", "No")] * 2,
    )
    expect("No sentences", back_translated([], translate), [])
    expect(
        "Translations that repeat, equal another sentence, or differ only in case",
        back_translated(["z", "b", "c", "Tom", "e"], lambda _: ["b", "x", "x", "tom", "e"]),
        [("b", "z"), ("x", "b"), ("x", "c"), ("tom", "Tom")],
    )
    ### END HIDDEN TESTS

# %% [markdown] slides=["First, it groups", "Suppose that a", "Its mean gain"]
# ## 6. Evaluating many directions at once
#
# The paper's larger test set has 94 language pairs, which are too many to discuss one by one. It summarises their BLEU scores ([lesson 07](../07_seq2seq/07_seq2seq.ipynb)) in two ways.
#
# First, it groups the languages by their amount of parallel text, into **high-resource**, **medium-resource** and **low-resource** languages, and reports each group's mean BLEU. In one overall mean, a gain for the first group could hide a loss for the last.
#
# Second, it reports the **win ratio**, the percentage of directions in which a system beats a baseline:
#
# $$\text{win ratio} = 100 \cdot \frac{\text{directions with a higher BLEU than the baseline}}{\text{all directions}}$$
#
# Suppose that a system gains 9 BLEU in one direction, and loses 1 in each of three others. Its mean gain is 1.5, but its win ratio is only 25%. One large gain can raise the mean, but it counts as just one win. On the other hand, the win ratio ignores the size of the gains, so we report both.

# %% [markdown]
# ### Exercise 8: the win ratio
#
# Both dicts map the same directions to BLEU, perhaps in different orders. There is at least one direction. Any higher score is a win, and a tie is not. Do not round the result.
#
# <details><summary>Hint 1</summary>
#
# Look each direction up by its name.
# </details>
# <details><summary>Hint 2</summary>
#
# `sum` counts `True` as 1.
# </details>


# %% nbgrader={"grade": false, "grade_id": "win_ratio", "locked": false, "schema_version": 3, "solution": true, "task": false}
def win_ratio(scores: dict[str, float], baseline: dict[str, float]) -> float:
    """From 0 to 100.

    Example: two wins, one tie and two losses give 40.0.
    """
    ### BEGIN SOLUTION
    wins = sum(scores[name] > baseline[name] for name in scores)
    return 100 * wins / len(scores)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_win_ratio", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test win_ratio.
with lesson.test(win_ratio, on_error="both arguments are dicts with the same keys."):
    scores = {"a": 9.0, "b": 8.0, "c": 7.0, "d": 5.0, "e": 1.0, "f": 2.0}
    baseline = dict.fromkeys("abcdef", 5.0)
    expect(
        "Three wins, a tie and two losses",
        win_ratio(scores, baseline),
        50.0,
        {
            "a tie counts as a win; only a higher score should.": 400 / 6,
            "this is a fraction; it should be a percentage.": 0.5,
            "these are the baseline's wins; count those of `scores`.": 200 / 6,
            "ties are left out; divide by the number of all directions.": 60.0,
        },
    )
    expect(
        "One win in three directions",
        win_ratio({"a": 6.0, "b": 1.0, "c": 2.0}, dict.fromkeys("abc", 5.0)),
        100 / 3,
        {"this is a whole number; the result should not be rounded.": 33.0},
    )
    ### BEGIN HIDDEN TESTS
    expect("Another order", win_ratio({"a": 2.0, "b": 9.0}, {"b": 8.0, "a": 1.0}), 100.0)
    import random

    rng = random.Random(0)
    for wins, ties, losses in [(0, 1, 0), (1, 0, 0), (0, 0, 2), (2, 3, 2), (7, 1, 3)]:
        gains = [rng.choice([0.001, 0.4, 9.0]) for _ in range(wins)] + [0.0] * ties
        baseline = {f"d{i}": rng.choice([0.0, 2.25, 30.5]) for i in range(wins + ties)}
        scores = {name: baseline[name] + gain for name, gain in zip(baseline, gains, strict=True)}
        for i in range(losses):
            scores[f"e{i}"], baseline[f"e{i}"] = 0.0, rng.choice([0.001, 20.0])
        baseline = dict(rng.sample(list(baseline.items()), len(baseline)))
        expect(
            f"{scores} against {baseline}", win_ratio(scores, baseline), 100 * wins / len(scores)
        )
    ### END HIDDEN TESTS

# %% [markdown]
# ## 7. The experiment: random or pretrained initialisation
#
# Your functions now run the experiment. Where one has not passed its test, the course's own version is used instead; to use yours anyway, list it in `insist`.
#
# The German and French corpora are image captions from **Multi30k**. The Spanish corpus has everyday sentences from **Tatoeba**, which are much harder to translate. (Offline, synthetic text is used instead, and the remarks below may not fit it.)
#
# With a large GPU, the code loads all twelve layers of XLM-R. On a laptop, the pretrained encoder is the small four-layer one of lesson 04, which was trained with MLM and translation language modelling (TLM). It has never generated a translation. But TLM uses parallel text, which XLM-R never saw, and it used many more French pairs than our 500. So a part of this encoder's benefit comes indirectly from parallel text. When we tried the same encoder without TLM, it was no better than random initialisation.
#
# The experiment uses these files of the library:
#
# - [XLM-T](../../course_lib/models/xlm_t.py): `xlm_t` builds a Transformer, and loads the weights that your `inherited_layers` returns.
# - [Temperature sampling](../../course_lib/data/sampling.py): `SampledBatches.draw` turns your shares into the examples of one epoch.
# - [The training loop](../../course_lib/training.py): `train` runs `training_loop`. Find the warm-up and the gradient accumulation.
# - [Weight snapshots](../../course_lib/snapshots.py): `WeightSnapshots` keeps the checkpoints that you average.
# - [Beam search](../../course_lib/decoding.py): `beam_search` writes the translations that are scored.

# %% tags=["skip-execution"]
from dataclasses import replace
from functools import partial

from course_kit.data.corpora import load_parallel
from course_kit.encoders import LANGUAGES, load_encoder
from course_kit.findings import load_finding
from course_kit.training import train
from course_kit.translation import Translator, live_many_en, score, trace_translation
from course_kit.widgets import (
    LiveCurve,
    bar_chart,
    heatmap,
    interval_chart,
    sampling_playground,
    show_table,
    translation_playground,
)
from course_kit.xlm_t import (
    RESOURCES,
    direction,
    load_unbalanced,
    score_all,
    with_target_language,
    xlm_t_recipe,
)
from course_lib.data.batching import Batch, Batches
from course_lib.data.sampling import EPOCHS, SampledBatches
from course_lib.models import Transformer
from course_lib.models.xlm_t import xlm_t
from course_lib.objectives.translation import translation_loss
from course_lib.snapshots import WeightSnapshots
from course_lib.training import evaluate

student = lesson.your_code(globals(), insist=[])  # for example, insist=["shares"]

# %% [markdown]
# Load the corpora and the pretrained encoder. The translator will use the encoder's vocabulary, and your `tagged` makes its examples.

# %% tags=["skip-execution"]
recipe = xlm_t_recipe()  # the sizes of the corpora, and the training settings
corpora = load_unbalanced(recipe)  # three languages, each paired with English
sizes = {corpus.source: len(corpus.train) for corpus in corpora}

# The caption names each data set once.
labels = dict.fromkeys(corpus.label for corpus in corpora)
live = "Live, on " + ", ".join(labels)

# The encoder's vocabulary has one tag for each language.
pretrained_encoder = load_encoder(recipe.encoder)
subwords = pretrained_encoder.subwords
tags = {language: subwords.tags[index] for language, index in LANGUAGES.items()}


def into_english(pairs: list[tuple[str, str]], language: str) -> list[Example]:
    """Tagged examples from `language` to English."""
    encoded = [(subwords.encode(source), subwords.encode(target)) for source, target in pairs]
    both_directions = student.tagged(encoded, language, "en", tags)
    return both_directions[0]


# %% [markdown]
# ### Playground: the sampling probabilities
#
# First look at the probabilities that your functions give. We call a tenth of the training run an epoch. Set the peak temperature to 1, and then to 20. How much more often is French sampled, and which corpus is sampled less?


# %% tags=["skip-execution"]
def shares_at(epoch: int, peak: float = recipe.peak_temperature, warmup: int = 5) -> list[float]:
    """The probability of each corpus in this epoch."""
    temperature = student.temperature_at(epoch, 1.0, peak, warmup)
    return student.shares(list(sizes.values()), temperature)


# One list of examples for each corpus.
train_examples = [into_english(corpus.train, corpus.source) for corpus in corpora]

# With gradient accumulation, each step takes several batches.
batch_count = recipe.settings.steps * recipe.settings.accumulate
batches = SampledBatches(train_examples, shares_at, batch_count, recipe.max_tokens)

sampling_playground(shares_at, sizes, EPOCHS, batches.epoch_size, live)

# %% [markdown]
# ### Training
#
# We train two many-to-English models on the same batches. They have the same architecture and vocabulary, and differ only in their initialisation. A checkpoint is saved at each of the twenty validations.
#
# In both models, the random cross-attention is initialised so that a query at first attends to the keys that are similar to it. This is called **mimetic initialisation**. Without it, neither model learns to use the source in such a short run.
#
# The training loss is your `smoothed_loss`. The validation loss is not smoothed.


# %% tags=["skip-execution"]
def training_loss(model: Transformer, batch: Batch) -> tuple[Tensor, int]:
    """The mean label-smoothed loss, and the number of tokens that it is the mean of."""
    memory = model.encode(batch.source)
    states = model.decode(batch.decoder_input, memory)[0]  # [batch, time, dim]
    # Keep the positions that are not padding: [tokens, dim] and [tokens].
    states = states.flatten(0, 1)[batch.loss_positions]
    target = batch.target.flatten()[batch.loss_positions]
    logits = model.output(states).float()  # [tokens, vocabulary]
    loss = student.smoothed_loss(logits, target, recipe.smoothing)
    return loss, len(target)


# One validation set, from all three corpora.
valid_examples = []
for corpus in corpora:
    valid_examples += into_english(corpus.valid, corpus.source)
valid_batches = Batches(valid_examples, recipe.max_tokens)

# %% [markdown]
# Now train both models. `start` says which parts get the pretrained weights: `"none"`, or `"both"` the encoder and the decoder.


# %% tags=["skip-execution"]
def validate() -> float:
    """Keep a checkpoint of the model in training, and return its validation loss."""
    snapshots.update()
    return evaluate(model, valid_batches, translation_loss)


translators = {}
losses = {}
for name, start in [("random", "none"), ("XLM-T", "both")]:
    torch.manual_seed(1)
    model = xlm_t(pretrained_encoder.model, recipe.decoder_layers, start, student.inherited_layers)
    snapshots = WeightSnapshots(model, count=5)  # the five most recent checkpoints
    snapshots.update()
    callback = LiveCurve(f"Initialisation: {name}", live, small=True)
    history = train(
        model, batches, training_loss, recipe.settings, validate=validate, callback=callback
    )
    last_loss = evaluate(model, valid_batches, translation_loss)

    # Load your average. Not strict, because a tied matrix is kept under only one of its names.
    averaged_weights = student.average(list(snapshots.checkpoints))
    model.load_state_dict(averaged_weights, strict=False)
    averaged_loss = evaluate(model, valid_batches, translation_loss)

    losses[name] = {"the last checkpoint": last_loss, "the average of five": averaged_loss}
    translators[name] = Translator(model, subwords, subwords)

# %% [markdown]
# What did averaging the checkpoints do to the validation loss?

# %% tags=["skip-execution"]
rows = []
for name, model_losses in losses.items():
    row = {"initialisation": name}
    for weights_name, loss in model_losses.items():
        row[f"validation loss of {weights_name}"] = f"{loss:.3f}"
    rows.append(row)
show_table(rows, live)

# %% [markdown]
# Both models now translate the test sets, and your `win_ratio` compares their BLEU.

# %% tags=["skip-execution"]
# For each model: direction -> test BLEU.
scores = {name: score_all(translator, corpora) for name, translator in translators.items()}
wins = student.win_ratio(scores["XLM-T"], scores["random"])

# Label each direction with the size of its corpus.
bars = {}
for name, bleu_by_direction in scores.items():
    bars[name] = {}
    for corpus in corpora:
        resource_level = RESOURCES[corpus.source]
        label = f"{direction(corpus)}: {resource_level} resource"
        bars[name][label] = bleu_by_direction[direction(corpus)]

bar_chart(
    bars,
    title=f"Pretrained initialisation has a win ratio of {wins:.0f}%",
    caption=f"{live}: {len(corpora[0].test)} test sentences each, one seed",
    y_title="BLEU",
)

# %% [markdown]
# Read some of their translations too.

# %% tags=["skip-execution"]
# From each corpus, the first two test pairs whose English has 5 to 9 words.
examples = []
for corpus in corpora:
    short_pairs = [pair for pair in corpus.test if 4 < len(pair[1].split()) < 10]
    examples += short_pairs[:2]

rows = []
for source, reference in examples:
    row = {"source": source}
    for name, translator in translators.items():
        to_english = with_target_language(translator, "en")  # adds the tag to every source
        row[name] = to_english.translate([source])[0]
    row["reference"] = reference
    rows.append(row)
show_table(rows, live)

# %% [markdown] slides=["Suppose that you ..."]
# With the same batches, the pretrained model reaches a clearly higher BLEU, especially on the captions. French has a fortieth of German's pairs, but scores about as well. One likely reason is **transfer** between languages: both corpora are captions, so the shared decoder can learn to write English captions from the German pairs.
#
# Spanish has more pairs than French, but no other corpus shares its domain, and its BLEU stays near zero. Its translations even contain words from the captions. So "high-resource" and "low-resource" describe the number of pairs, and say nothing about how hard the text is.
#
# Checkpoint averaging changes the loss only a little. In a short run the model is still improving, so the older checkpoints are worse, and this cancels much of the gain from averaging.
#
# ### Back-translation for the smallest corpus
#
# Suppose that you now need English → French. You have few real pairs, but monolingual French is easy to find. And you have a backward model that is much better than those pairs alone could make it: the French → English direction of your multilingual model. Let it translate more French captions. Which of the synthetic pairs would you want to train on?

# %% tags=["skip-execution"]
# Monolingual text in the target language: the French side of the corpus's last pairs.
french = corpora[-1]
all_french = [sentence for sentence, _ in load_parallel("multi30k", "fr", "en").train]
monolingual = all_french[-6 * len(french.train) :]

# Greedy decoding, with a beam of 1, is the fastest.
backward_model = with_target_language(translators["XLM-T"], "en")
synthetic = student.back_translated(monolingual, partial(backward_model.translate, beam=1))

rows = []
for source, target in synthetic[:6]:
    rows.append({"source, by the model": source, "target, from the corpus": target})
show_table(rows, f"Live, on {french.label}: the first of {len(synthetic):,} synthetic pairs")

# %% [markdown]
# Train two English → French models from the pretrained encoder, for the same number of steps: one on the real pairs, and one on the real and the synthetic pairs together. **Guess first:** the synthetic sources are full of errors. Will they help or harm?


# %% tags=["skip-execution"]
def into_french(pairs: list[tuple[str, str]]) -> list[Example]:
    """Tagged examples from (English, French) pairs."""
    encoded = [(subwords.encode(source), subwords.encode(target)) for source, target in pairs]
    return student.tagged(encoded, "en", "fr", tags)[0]


real = french.reversed()  # English → French
training_sets = {"real pairs": real.train, "+ back-translated": real.train + synthetic}
half_run = replace(recipe.settings, steps=recipe.settings.steps // 2)

forward_bleu = {}
for name, pairs in training_sets.items():
    torch.manual_seed(1)
    forward = xlm_t(
        pretrained_encoder.model, recipe.decoder_layers, "both", student.inherited_layers
    )
    callback = LiveCurve(f"English → French: {name}", f"Live, on {real.label}", small=True)
    forward_batches = Batches(into_french(pairs), recipe.max_tokens)
    train(forward, forward_batches, training_loss, half_run, callback=callback)
    forward_bleu[name] = score_all(Translator(forward, subwords, subwords), [real])

bar_chart(
    forward_bleu,
    title="The same number of steps, with and without back-translated pairs",
    caption=f"Live, on {real.label}: {len(real.train):,} real pairs, one seed",
    y_title="BLEU",
)

# %% [markdown] slides=["Back-translation helps when"]
# Do not be surprised if the synthetic pairs *lower* BLEU: they did in our short run. Look at the table again. Many of the sources have little to do with their targets, and these pairs take most of the updates. Back-translation helps when the backward model is good, and when training is so long that the model would otherwise overfit its real pairs. To test that, train the backward model for longer, or change the amount of `monolingual` text. With one seed and a small test set, a difference of about one point may be chance. Section 8 has a recorded comparison on German, with three seeds and much longer training.

# %% [markdown]
# ## 8. The paper's claims beside our results
#
# We give the paper's claims without its numbers. It tested on 10 language pairs from WMT, a yearly competition, and on 94 from the OPUS-100 corpus. Its baselines were bilingual and multilingual Transformers with six encoder and six decoder layers, a hidden size of 1,024 and 64,000 subwords. On OPUS-100 it also compared with the best model of Zhang et al. (2020).
#
# XLM-T beat the randomly initialised multilingual models for high-, medium- and low-resource languages, both with and without back-translation.
#
# ### Does the encoder or the decoder need the pretraining?
#
# An **ablation** removes one part of a method, to measure what that part contributes. The paper first removes the decoder's pretrained initialisation, and then the encoder's too. It finds that initialising the encoder mainly helps translation *into* English, and initialising the decoder mainly helps translation *out of* English. The encoder matters more.
#
# Our recorded ablation starts from **XLM-R's own weights**, as the paper does. To train it on a CPU, we keep only its lowest three layers, and only the subwords that our training pairs need. The decoder has one layer. Each model is many-to-many, and gets the same 1,500 German, 1,500 Spanish and 500 French pairs, in both directions. It trains until its validation BLEU stops improving, and the three models of XLM-R's width get at least 4,000 updates. The models differ in what they have read *before* these pairs:
#
# | Initialisation | Pretrained weights | Text that these weights have read |
# |---|---|---|
# | none | None. Only the list of subwords is XLM-R's. | Nothing. |
# | encoder | The encoder's layers, and the embeddings. The decoder uses the same embeddings. | Web pages in 100 languages, with MLM. XLM-R was given no sentence pairs. |
# | both | The same as *encoder*, plus the decoder's layer, except its cross-attention. | The same web pages. |
# | small, from scratch | None. It learns its own 2,000 subwords from the pairs. | Nothing. |
#
# Why the last row? XLM-R's layers are very wide, and a wide model with random weights may simply be a bad choice for so few pairs. It would then be too easy to beat. So we also train a small Transformer, which is what you would choose if you had no pretrained encoder. We cannot rule out that XLM-R's web pages include some test sentences.

# %% slides=true tags=["skip-execution"]
finding = load_finding("xlm_t_init")
recorded = finding.details["directions"]  # condition -> direction -> the BLEU of each seed

# One row for each condition. This experiment has only one seed.
bleu_rows = []
for by_direction in recorded.values():
    bleu_rows.append([round(seed_scores[0], 1) for seed_scores in by_direction.values()])

conditions = list(recorded)
directions = list(recorded["none"])
heatmap(
    bleu_rows,
    conditions,
    directions,
    title="Ours: BLEU by direction, and by which parts are pretrained",
    caption=finding.caption,
    row_title="initialisation",
    column_title="",
    value="BLEU",
)

# %% [markdown]
# The next two charts summarise the same runs. The first has the mean BLEU into English, and out of English. The second has three differences, each with its 95% **confidence interval**, which shows how much the difference could change with other test sentences. They test two simple forms of the paper's claims. A claim holds if its intervals lie above zero.
#
# 1. A pretrained encoder helps into English: *encoder* beats *none*, and also the small model.
# 2. A pretrained decoder helps further out of English: *both* beats *encoder*.

# %% slides=true tags=["skip-execution"]
bar_chart(
    finding.lines(),
    title="The same, as means over the three languages",
    caption=finding.caption,
    y_title="BLEU",
).show()
interval_chart(finding, title="Ours: what the pretrained weights add")

# %% [markdown]
# **Claim 1 holds.** Into English, the pretrained encoder adds about ten BLEU. It beats the random model of the same size, and also the small model, which has a thirtieth of the weights. So size does not explain the gain. Pretraining without any sentence pairs helped here. In section 7, pretraining with MLM alone did not help, perhaps because that small encoder had read far less text.
#
# Now compare the languages. Spanish has three times as many pairs as French, but without pretraining it scores far lower. Its everyday sentences have a much larger vocabulary than the German and French captions. With the pretrained encoder, the Spanish scores are more than three times as high.
#
# **Claim 2 is not confirmed, so our verdict on the two claims together is inconclusive.** The pretrained decoder adds less than half a BLEU point out of English, and that interval includes zero. Into English, the difference is about one point. These runs cannot show which direction gains more. Our test is also a narrow one: in *encoder*, the decoder already uses the pretrained embeddings, so *both* adds only one layer.
#
# The charts show one run of each model, so the intervals leave out the random differences between training runs. The rule for stopping matters too. In a run of *both* without the minimum of 4,000 updates, the validation score did not improve for a while, and training stopped after 1,800 updates. That model was far better than *none* into English, but no better out of English. **Before you trust a difference, check that training has finished, and train more than once.**
#
# ### Do multilingual training and the temperature help?
#
# This experiment uses corpora of the same kinds and sizes as in section 7. It compares three bilingual models with one many-to-English model, at two temperatures: $T = 1$, and one that rises from 1 to 5 (T → 5 in the charts). Every model trains until its validation BLEU stops improving, and has three seeds.
#
# The models cannot start from our small encoder, because it has already read Multi30k's French captions with their translations. So they start from random weights. They are LSTMs with attention, as in [lesson 08](../08_transformer/08_transformer.ipynb), because those train fastest. The claim is that the higher temperature helps French, which has the smallest corpus.

# %% slides=true tags=["skip-execution"]
finding = load_finding("temperature")
recorded = finding.lines()  # condition -> direction -> the BLEU of each seed
bar_chart(
    recorded,
    title="Ours: a higher temperature helps French, and costs German",
    caption=finding.caption,
    y_title="BLEU",
).show()
interval_chart(finding, title="Ours: what the higher temperature adds for French")

# %% [markdown]
# The paper would report these runs by resource level, with a win ratio. Your function computes it.

# %% tags=["skip-execution"]
# The mean over the seeds, for each condition and direction.
means = {}
for condition, by_direction in recorded.items():
    means[condition] = {}
    for name, seed_scores in by_direction.items():
        means[condition][name] = sum(seed_scores) / len(seed_scores)

rows = []
for condition, by_direction in means.items():
    row = {"system": condition}
    for name, bleu in by_direction.items():
        source_language = name[:2]  # a direction's name starts with this code
        row[f"{RESOURCES[source_language]} resource"] = bleu
    ratio = student.win_ratio(by_direction, means["bilingual"])
    row["win ratio over bilingual (%)"] = float(ratio)
    rows.append(row)
show_table(rows, "Recorded: the means of the same runs")

# %% [markdown]
# The claim **holds**. **Compared with $T = 1$, the higher temperature gives French about four points more, and German four less.** You saw the cause in the playground: French is sampled more often, and German less. (These runs also used less dropout and stopped earlier, which may explain part of German's loss.) Spanish's mean rises too, but its seeds vary widely.
#
# Now compare with the bilingual models. French gains from sharing a model even at $T = 1$. A likely reason is that the German pairs are captions too, and teach the same kind of English. Spanish has everyday sentences, and the shared model does not beat the bilingual one on it, at either temperature. So one shared model is not better for every language.
#
# The win ratio prefers $T = 1$, because it counts German's tiny lead as a whole win, and Spanish's tiny loss at the higher temperature as a whole loss. Both differences are smaller than those between seeds. With so few directions, always read the scores beside the ratio.
#
# ### Does back-translation help?
#
# These German → English models are again LSTMs with attention. They start from random weights, and train until their validation BLEU stops improving.
#
# We keep a sixth of Multi30k as real pairs, and treat the English of the rest as monolingual text. The third condition gets the *real* German of that text. It is an **upper bound**: it shows what a perfect backward model would give.

# %% slides=true tags=["skip-execution"]
finding = load_finding("back_translation")
pair_count = finding.details["pairs"]
monolingual_count = finding.details["plain sentences"]
label = f"{pair_count:,} real pairs, and {monolingual_count:,} monolingual English sentences"

# One bar for each condition, from the BLEU of each seed.
bars = {}
for condition, seed_scores in finding.arms.items():
    bars[condition] = {label: seed_scores}

bar_chart(
    bars,
    title="Real translations help far more than our back-translations do",
    caption=finding.caption,
    y_title="BLEU",
).show()
interval_chart(finding, title="Ours: what back-translation adds")

# %% [markdown]
# Back-translation adds a little over a point with two seeds, and loses a little with the third. The interval includes zero, so our result is **inconclusive**. We see neither a clear gain nor clear harm.
#
# Now look at the upper bound. With real sources, the same English sentences add about nine BLEU. So the text is useful. The likely problem is that the synthetic sources are poor, and that they far outnumber the real pairs. Our backward models learned from the same few real pairs, and score only about 21 BLEU. Their output then makes up five sixths of the training data. Two common remedies, which we have not tested, are to repeat the real pairs, and to back-translate again with an improved backward model (**iterative back-translation**).

# %% [markdown] slides=["Can a model translate", "It begins with the encoder", "If translations get ..."]
# ## 9. Translating languages without any pairs
#
# Can a model translate Turkish, although it was never trained on a Turkish sentence pair? This is **zero-shot translation**. XLM-T trains all its weights on the pairs, so its encoder may forget other languages. SixT (Chen et al. 2021) prevents this.
#
# It begins with the encoder **frozen**, which means that its weights do not change, and trains only a new decoder. The decoder never sees the source's subwords. It sees only the encoder's states $h$, one vector for each subword:
#
# $$h = \operatorname{encoder}(x), \qquad \mathcal{L} = -\log p(y \mid h;\, \theta_\text{dec})$$
#
# Here $\theta_\text{dec}$ stands for the decoder's weights, the only ones that are trained. If translations get similar states, then the decoder does not need to know which language it reads. Suppose that it has learned to write *dog* when it attends to the state of the German *Hund*. The state of the Turkish *köpek* is close to that one, so it writes *dog* again.
#
# ![German and French sentences in training, and Turkish and Finnish ones in the test, go through one frozen encoder. Their states lie close together, so the trained decoder writes the same English for all](figures/frozen.svg)

# %% [markdown]
# The course ships such a decoder, `many-en`. Its encoder is the lowest eight layers of **MiniLM**, a pretrained sentence encoder for about fifty languages. The decoder has two layers, and was trained on German and French pairs, and on some English → English pairs. In training, a little random noise was added to $h$, so that the decoder would accept states that are near the ones it knows. The whole method is [one short file of the library](../../course_lib/models/frozen_encoder.py).
#
# The next cell downloads MiniLM (470 MB, once), and tests `many-en` on three languages that its decoder never saw. The Spanish test set is that of section 7. On Binder or without a network, a note appears instead, and you can go on to the recorded result below. **Guess first:** your XLM-T model had thousands of Spanish pairs, and `many-en` had none. Which has the higher BLEU?

# %% tags=["skip-execution"]
spanish = corpora[1]
many_en = live_many_en(spanish)  # None if it cannot be used here

if many_en:
    zero_shot_bleu = {}
    for language in ("es", "tr", "fi"):
        corpus = load_parallel("tatoeba-challenge", language, "en")
        zero_shot_bleu[direction(corpus)] = score(many_en.translate, corpus.test[: recipe.test])

    spanish_direction = direction(spanish)
    bar_chart(
        {
            "many-en": zero_shot_bleu,
            "XLM-T": {spanish_direction: scores["XLM-T"][spanish_direction]},
        },
        title="many-en was trained on no pair in these languages",
        caption=f"Live, on {spanish.label}: up to {recipe.test} test sentences each",
        y_title="BLEU",
    ).show()

# %% [markdown]
# In our run, `many-en` is far ahead in Spanish. Its Turkish and Finnish scores are similar to its Spanish one. This is not a fair contest between two methods. Its decoder had many more pairs than your model, and its encoder learned these languages from far more text. What it shows is that a language needs no pairs for *the translator*, if the encoder already knows it.
#
# Do not expect such scores on other text. These sentences are short and simple, and MiniLM has probably read some of them. On news it scores less than 10 BLEU.
#
# ### Playground: type in any language
#
# Type a short everyday sentence in a language that you know. [Your own language pair](../../docs/own-pair.md) lists the encoder's languages. Here are some to try:
#
# | Try | Look for |
# |---|---|
# | `Kardeşim dün yeni bir araba aldı.` (Turkish: *My brother bought a new car yesterday.*) | The verb *aldı* comes last. Where does the decoder attend when it writes the English verb? |
# | `我的狗喜欢喝水。` (Chinese: *My dog likes to drink water.*) | The decoder has never seen this script. Why does that not matter? |
# | `Mbwa wangu anapenda kunywa maji.` (Swahili: the same) | Swahili is not among MiniLM's languages. |
# | A sentence with a rare name, or with a year | The decoder must rebuild every word from the states. What does it write when it fails? |


# %% tags=["skip-execution"]
def trace(name: str, sentence: str, beam: int, alpha: float):
    """The translation, with its attention weights and the steps of the search."""
    return trace_translation(many_en, sentence, beam, alpha)


if many_en:
    translation_playground(trace, ["many-en"], "Kardeşim dün yeni bir araba aldı.", language="")

# %% [markdown] slides=["Our recorded experiment ..."]
# ### What must the encoder have read?
#
# Our recorded experiment trains a new small decoder over each of two frozen encoders, and also a whole Transformer from scratch. All three get the same few thousand German and French pairs, far fewer than `many-en` had.
#
# | Condition | What its encoder has read before |
# |---|---|
# | from scratch | Nothing. |
# | frozen XLM-R | Web pages in 100 languages, with MLM. It was given no sentence pairs. |
# | frozen MiniLM | Parallel text in about fifty languages, on which it learned to give translations the same vector. That text probably includes Tatoeba, and so some of our test sentences. |

# %% slides=true tags=["skip-execution"]
finding = load_finding("zero_shot_translation")
bar_chart(
    finding.lines(),
    title="Ours: trained on German and French, and tested on three more languages",
    caption=finding.caption,
    y_title="BLEU into English",
)

# %% [markdown]
# The next chart takes the three unseen languages as one test set. It shows how far each frozen encoder is above the model from scratch, with a 95% confidence interval. The claim is that a frozen encoder helps in unseen languages. It holds if both intervals lie above zero.

# %% slides=true tags=["skip-execution"]
interval_chart(finding, title="Ours: what a frozen encoder adds in the unseen languages")

# %% [markdown]
# The claim **holds**. The model from scratch is useless in the three unseen languages, as it must be: it has never met their words. The decoder over XLM-R translates part of the meaning, although neither it nor its encoder was given a single pair in those languages. So MLM alone makes the languages' states similar enough for some transfer.
#
# But compare German and French with the three unseen languages in the bar chart. With XLM-R, the score falls steeply from German and French to the unseen languages, and most for Turkish. With MiniLM it falls much less. This is the course's main argument again: a *multilingual* encoder becomes far more *crosslingual* when it is trained on parallel text. Be careful with the size of this difference. MiniLM may have read some test sentences, the two encoders also differ in other ways, and each language has its own test set.
#
# The SixT paper goes further. It trains in two stages, and it changes the encoder so that its states depend less on word order. Trained on one language pair, SixT beats mBART, a pretrained multilingual encoder-decoder, by 7.1 BLEU on average over 14 unseen source languages. We have tested only the basic idea.
#
# ## 10. Check your understanding
#
# Return the letter of your choice, as in `return "a"`.

# %% [markdown]
# **Question 1.** XLM-T initialises both its encoder and its decoder from XLM-R. Which part must still be initialised at random?
#
# - (a) The decoder's self-attention, because it has a causal mask.
# - (b) The output layer, because XLM-R never generated text.
# - (c) The cross-attention, because XLM-R has only one input.
# - (d) The decoder's feed-forward networks, because they are wider.


# %% nbgrader={"grade": false, "grade_id": "starts_random", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def starts_random() -> str:
    ### BEGIN SOLUTION
    # a: It has the same weights as an encoder's self-attention. Only the mask differs, and a mask is not learned.
    # b: The output layer is tied to the token embeddings, and those are copied.
    # c: An encoder has no second sequence to attend to, so it has no cross-attention to copy.
    # d: They have the same size as the encoder's, and are copied with the rest of their layers.
    return "c"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_starts_random", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(starts_random)

# %% [markdown]
# **Question 2.** You accumulate the gradients of a batch with 100 target tokens and a batch with 300, and then update. Which factors should their mean losses get, so that the update equals that of one batch with all 400 tokens?
#
# - (a) 1/2 and 1/2, because each loss is already a mean.
# - (b) 1/4 and 3/4, so that every token counts the same.
# - (c) 3/4 and 1/4, to make up for the first batch's small size.
# - (d) 1 and 1, because gradients simply add up.


# %% nbgrader={"grade": false, "grade_id": "accumulating", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def accumulating() -> str:
    ### BEGIN SOLUTION
    # a: Each token of the small batch would then count three times as much as a token of the large batch.
    # b: Each factor is the batch's share of the tokens. The course's training loop does this.
    # c: Each token of the small batch would then count nine times as much as a token of the large batch.
    # d: This doubles the scale of the gradient, and a token of the small batch counts three times as much as the others.
    return "b"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_accumulating", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(accumulating)

# %% [markdown]
# **Question 3.** You want to improve English → Spanish by back-translation. Which monolingual data and which model make the synthetic pairs?
#
# - (a) English text, translated by an English → Spanish model.
# - (b) English text, translated by a Spanish → English model.
# - (c) Spanish text, translated by an English → Spanish model.
# - (d) Spanish text, translated by a Spanish → English model.


# %% nbgrader={"grade": false, "grade_id": "which_text", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def which_text() -> str:
    ### BEGIN SOLUTION
    # a: This is forward translation. The model's Spanish becomes the target, so the model learns to repeat its own errors.
    # b: That model takes Spanish as its input, so it cannot translate English text.
    # c: That model takes English as its input, so it cannot translate Spanish text.
    # d: The real Spanish text is the target, and the backward model writes the English source.
    return "d"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_which_text", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(which_text)

# %% [markdown]
# ### Reflection
#
# You must add Basque → English, with 500 pairs, to this lesson's model. The encoder's pretraining data contains no Basque. In 100 to 200 words, give your plan.
#
# | Points | For |
# |---|---|
# | 1 | how much of XLM-T's gain you expect Basque to get, and why |
# | 2 | a temperature, and a use of monolingual data, each argued from this lesson's figures |
# | 1 | what you would report, so that a lower score for another language would be noticed |

# %% [markdown] nbgrader={"grade": true, "grade_id": "reflection", "locked": false, "schema_version": 3, "solution": true, "task": false, "points": 4}
# I expect Basque to get little of XLM-T's gain. Most of that gain came from initialising the encoder, which knows neither Basque's subwords nor a related language. Basque can still profit from the shared English decoder, as French did, but only if its domain is similar: in my run, Spanish had six times as many pairs and stayed near zero.
#
# I would let the temperature rise to 5. Compared with T = 1, French gained four points. German lost as many, which I accept because it had the highest score. I would not use back-translation yet. Even a backward model with 21 BLEU gave no clear gain, and an English → Basque model would be far worse. I would rather use monolingual Basque to continue the encoder's MLM pretraining.
#
# I would report BLEU and chrF for every direction, before and after adding Basque, with three seeds. Beside the mean I would give the win ratio and the largest loss.

# %% [markdown]
# **Your score.** This cell adds up the tests that have passed, and lists what is left.

# %% tags=["skip-execution"]
lesson.score()

# %% [markdown] slides=["Summary ..."]
# ## Summary
#
# - One Transformer with a shared vocabulary can translate in many directions. A target-language tag tells it which language to write.
# - Temperature sampling upsamples the small corpora. This helps their languages, at some cost to the large ones.
# - XLM-T initialises both the encoder and the decoder from a pretrained crosslingual encoder. Only the cross-attention has no pretrained weights.
# - Back-translation turns monolingual text in the target language into training pairs. It needs a good enough backward model.
# - A decoder that is trained over a frozen multilingual encoder can translate languages for which it had no pairs.
# - Report results by resource level and with a win ratio, because one mean can hide losses.
#
# | Term in the papers | What it means |
# |---|---|
# | Multilingual NMT | Neural machine translation with one model for many directions. |
# | Many-to-one, many-to-many | Several source languages with one target language, or with several. |
# | Target-language tag | A token in the source that names the language to write. |
# | Temperature sampling | Choosing a corpus with a probability proportional to its size to the power $1/T$. |
# | Initialisation | The weights with which training begins. |
# | Pre-norm, post-norm | Layer norm before a sublayer, or after its residual sum. |
# | Tied embeddings | One matrix for both the token embeddings and the output layer. |
# | Warm-up | A first phase in which the learning rate, or the temperature, rises. |
# | Gradient accumulation | Adding up the gradients of several batches before one update. |
# | Label smoothing | Spreading a share of the target probability over the whole vocabulary. |
# | Checkpoint averaging | Using the mean of the weights from several steps of training. |
# | Back-translation | Making synthetic sources for monolingual target text, with a backward model. |
# | Zero-shot translation | Translating in a direction for which the model had no training pairs. |
# | Win ratio | The percentage of directions in which a system beats a baseline. |
# | Ablation | An experiment that removes one part of a method. |
#
# ## Further reading
#
# - Ma et al. (2020), [XLM-T: Scaling up Multilingual Machine Translation with Pretrained Cross-lingual Transformer Encoders](https://arxiv.org/abs/2012.15547).
# - Johnson et al. (2017), [Google's Multilingual Neural Machine Translation System](https://arxiv.org/abs/1611.04558), for the tags.
# - Arivazhagan et al. (2019), [Massively Multilingual Neural Machine Translation in the Wild](https://arxiv.org/abs/1907.05019), on temperature.
# - Sennrich, Haddow and Birch (2016), [Improving Neural Machine Translation Models with Monolingual Data](https://arxiv.org/abs/1511.06709).
# - Chen et al. (2021), [Zero-shot Cross-lingual Transfer of Neural Machine Translation with Multilingual Pretrained Encoders](https://arxiv.org/abs/2104.08757): SixT.
# - Reimers and Gurevych (2020), [Making Monolingual Sentence Embeddings Multilingual using Knowledge Distillation](https://arxiv.org/abs/2004.09813): how MiniLM was made.
# - The data: [Tatoeba](https://tatoeba.org), [the Tatoeba Translation Challenge](https://arxiv.org/abs/2010.06354) and [Multi30k](https://arxiv.org/abs/1605.00459).
#
# **Next:** [lesson 14](../14_project/14_project.ipynb) applies the course to a language pair of your own.
