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

# %% [markdown] slides=["Think of an ...", "Can a model"]
# # 10 · Parent and child: transfer learning for translation
#
# Think of an interpreter who has worked from French into English for years, and now learns Spanish. Many of the skills are already there: writing English, remembering a sentence, and finding the word that comes next. What is new is mostly vocabulary.
#
# In [lesson 09](../09_data_hunger/09_data_hunger.ipynb), a neural system with little data lost to a statistical one, because it had to learn all of these skills from that data. **Can a model for one language pair transfer what it has learned to another pair, and which of its parts are worth transferring?** You will train a Spanish → English model on two thousand sentence pairs: once starting from a French → English model, and once from random weights.
#
# By the end you can copy, remap and freeze a model's weights, share a vocabulary between languages, and design control experiments that show *what* was transferred. Allow about 100 minutes, five of them for training.
#
# **Before you start.** You need PyTorch modules and their parameters, subwords ([lesson 00](../00_welcome/00_welcome.ipynb)), the encoder-decoder and BLEU ([lesson 07](../07_seq2seq/07_seq2seq.ipynb)), and the LSTM with attention ([lesson 08](../08_transformer/08_transformer.ipynb)). The [glossary](../../docs/glossary.md) defines the terms and symbols.
#
# **How to work.** In each exercise, replace `raise NotImplementedError()` with your code, run the cell, then run the folded test cell below it. A failing test shows what it expected, and names your mistake if it recognises it. Use Python and PyTorch, but not the course's packages (`course_lib`, `course_kit`). Grading also tries other inputs, under the same rules.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import Tensor, nn

from course_kit.checks import expect, expect_shape, require
from course_kit.lesson import Lesson

lesson = Lesson("10_parent_child", version=2)


def seeded(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(seed)


# %% [markdown] slides=["In transfer learning", "Train a parent ...", "Our parent is", "Its weights form"]
# ## 1. Transfer learning
#
# A translation model has millions of weights, and a few thousand sentences are not enough to determine them. Many different settings of the weights fit such a small corpus perfectly, and most of them translate new sentences badly. This is **overfitting**. Training usually ends at a setting near the one where it started, so the **initialisation** matters. A model with random initial weights is said to be trained **from scratch**.
#
# In **transfer learning** (Zoph et al. 2016), the initial weights come from another translation model:
#
# 1. Train a **parent model** on a high-resource language pair, such as French → English. Call its weights $\theta_\text{parent}$.
# 2. Initialise the **child model** with these weights: $\theta \leftarrow \theta_\text{parent}$.
# 3. **Fine-tune** the child: continue training on the low-resource corpus $D$, with strong dropout. The loss is the usual cross-entropy, $-\sum_{(x, y) \in D} \log p_\theta(y \mid x)$.
#
# This is like pretraining and fine-tuning BERT, except that both tasks are translation. The parent does not appear in the loss, so it helps only through the initialisation. The usual advice is to give parent and child the same target language, to choose related source languages, to share a vocabulary, and to freeze the target side. We will examine the evidence for each piece of advice.
#
# Our parent is the LSTM with attention from [lesson 08](../08_transformer/08_transformer.ipynb). Its weights form six **parts**, one for each of its modules. A parameter's name starts with the name of its part, followed by a dot. Examples are `source_embedding.weight`, `encoder.weight_ih_l0`, `attention.out.bias` and `output.bias`.
#
# ![The six parts: source embeddings are remapped, the encoder, attention and decoder are copied and trained, and both target embeddings are frozen](figures/groups.svg)
#
# Three of the parts are **embedding matrices**, or *tables*, with one row for each subword. The output layer is one of them, because it has one row for each English subword. Papers call it the **target output embeddings**.

# %% [markdown]
# ### Exercise 1: copy a parent
#
# `weights` maps some of `child`'s parameter names to tensors. Write those values into the child's own parameters, in place, and leave its other parameters alone. Training the child afterwards must not change the parent.
#
# If any shape differs from the child's, raise a `ValueError` whose message has that parameter's name, and copy nothing at all.
#
# <details><summary>Hint 1</summary>
#
# `dict(child.named_parameters())` finds a parameter by its name. `a.copy_(b)` overwrites the numbers of `a`, and PyTorch allows it on a parameter only under `torch.no_grad()`.
# </details>
# <details><summary>Hint 2</summary>
#
# If the last shape is wrong, the first parameter must still be unchanged. When must the checks therefore happen? Do not rely on `copy_` to raise an error: it broadcasts, so it accepts one row in place of many.
# </details>


# %% nbgrader={"grade": false, "grade_id": "copy_weights", "locked": false, "schema_version": 3, "solution": true, "task": false}
def copy_weights(weights: dict[str, Tensor], child: nn.Module) -> None:
    """Overwrite the parameters of `child` that `weights` names.

    Example: with child = nn.Linear(3, 2) and weights = {"bias": torch.ones(2)}, its bias becomes
    [1, 1] and its weight stays.
    """
    ### BEGIN SOLUTION
    own = dict(child.named_parameters())
    for name, value in weights.items():
        if value.shape != own[name].shape:
            raise ValueError(
                f"{name} is {list(value.shape)} in the parent and {list(own[name].shape)} in "
                "the child."
            )
    with torch.no_grad():
        for name, value in weights.items():
            own[name].copy_(value)
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_copy_weights", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test copy_weights.
with lesson.test(
    copy_weights,
    on_error=(
        "a parameter may be changed in place only under `torch.no_grad()`, "
        "and `weights` may name only some parameters."
    ),
):

    def error_message(weights, child):
        try:
            copy_weights(weights, child)
        except ValueError as error:
            return str(error)

    child = nn.Sequential(nn.Embedding(4, 2), nn.Linear(2, 3))
    table = child[0].weight
    before = child[1].weight.detach().clone()
    given = {"0.weight": torch.ones(4, 2), "1.bias": torch.arange(3.0)}
    copy_weights(given, child)
    expect(
        "The child's 1.bias after copying",
        child[1].bias.detach(),
        torch.arange(3.0),
        hint=(
            "write into the parameter's own tensor; "
            "assigning to a variable or to a dict changes nothing in the model."
        ),
    )
    expect("The child's 0.weight after copying", child[0].weight.detach(), torch.ones(4, 2))
    expect("1.weight, which was not named", child[1].weight.detach(), before)
    require(
        child[0].weight is table and table.requires_grad,
        "The child's parameter was replaced or frozen; overwrite its numbers in place.",
    )
    table.data += 1
    require(
        given["0.weight"].max() == 1,
        "Changing the child has changed the parent: the two share memory. Copy the numbers.",
    )
    message = error_message({"0.weight": torch.zeros(1, 2)}, child)
    require(
        message is not None,
        "A [1, 2] tensor was accepted for a [4, 2] parameter; raise a ValueError.",
    )
    require("0.weight" in message, "The error's message must name the parameter that does not fit.")
    ### BEGIN HIDDEN TESTS
    require(
        error_message({"1.bias": torch.zeros(3), "1.weight": torch.zeros(2, 3)}, child),
        "A [2, 3] tensor was accepted for a [3, 2] parameter; raise a ValueError.",
    )
    expect(
        "A parameter that fits, when another does not", child[1].bias.detach(), torch.arange(3.0)
    )
    message = error_message({"0.weight": torch.zeros(4, 2), "1.bias": torch.zeros(1, 3)}, child)
    require(
        message and "1.bias" in message, "Raise a ValueError that names 1.bias, which is [1, 3]."
    )
    child = nn.ModuleDict({"encoder": nn.LSTM(2, 2), "output": nn.Linear(2, 3)})
    child["output"].requires_grad_(False)
    generator = seeded(0)
    right = {n: torch.randn(x.shape, generator=generator) for n, x in child.named_parameters()}
    given = {name: nn.Parameter(right[name].clone()) for name in reversed(right)}
    copy_weights(given, child)
    copy_weights({}, child)
    expect("A child with a frozen part, after copying", dict(child.named_parameters()), right)
    expect("The parent's weights after copying", given, right)
    ### END HIDDEN TESTS

# %% [markdown] slides=["The parent's table ...", "For example, perro ...", "Some pieces occur ..."]
# ## 2. Remapping the source embeddings
#
# The source embeddings cannot simply be copied. The parent's table has one row for each French subword, but the child has a vocabulary of Spanish subwords. Zoph et al. assign an arbitrary row of the parent to each of the child's words. We call this **remapping**.
#
# For example, *perro* (dog) might start with the vector of French *de* (of). That vector has the wrong meaning, but it is the kind of vector that the encoder was trained to read. Fine-tuning then adapts it to its new word.
#
# Our vocabularies consist of subwords, which SentencePiece calls **pieces** ([lesson 00](../00_welcome/00_welcome.ipynb); `▁` marks the start of a word). Some pieces occur in both vocabularies, such as punctuation, names and *▁de*. We let these shared pieces keep their rows.
#
# ![The child's ▁Tom and full stop keep rows 4 and 3; ▁el and ▁perro take the free rows 0 and 1](figures/remap.svg)

# %% [markdown]
# ### Exercise 2: remap the source embeddings
#
# Return the child's table as a new tensor, and do not change `table`. A piece that is also in the parent's list gets the parent's row for that piece. A row is **free** if its piece does not occur anywhere in the child's list. The child's other pieces, in their order, get the free rows, starting from the lowest row number. Neither list has duplicates, and the child's list is not longer than the parent's.
#
# <details><summary>Hint 1</summary>
#
# Make a dict from each parent piece to its row, and a list of the free rows, before you walk through the child's pieces.
# </details>
# <details><summary>Hint 2</summary>
#
# Decide on a row number for each child piece before you touch the table. Can you know that a row is free before you have looked at all the child's pieces?
# </details>


# %% nbgrader={"grade": false, "grade_id": "remap", "locked": false, "schema_version": 3, "solution": true, "task": false}
def remap(table: Tensor, parent_pieces: list[str], child_pieces: list[str]) -> Tensor:
    """table [parent pieces, dim] -> a new table [child pieces, dim].

    Example: in the picture, the result is table[[0, 4, 1, 3]].
    """
    ### BEGIN SOLUTION
    row_of = {piece: row for row, piece in enumerate(parent_pieces)}
    wanted = set(child_pieces)
    free = [row for piece, row in row_of.items() if piece not in wanted]
    rows = [row_of[piece] if piece in row_of else free.pop(0) for piece in child_pieces]
    return table[rows]
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_remap", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test remap.
with lesson.test(remap, on_error="`table` has one row for each of `parent_pieces`, in that order."):
    table = torch.arange(5.0)[:, None].repeat(1, 2)  # each row holds its own number
    french = ["▁le", "▁de", "▁chien", ".", "▁Tom"]
    got = remap(table, french, ["▁el", "▁Tom", "▁perro", "."])
    expect_shape(
        "the child's table",
        got,
        (4, 2),
        {"there is a row for each parent piece; there should be one for each child piece.": (5, 2)},
    )
    expect(
        "The rows chosen in the picture",
        got[:, 0].tolist(),
        [0, 4, 1, 3],
        {
            "these are the first four rows; shared pieces must keep their own rows.": [0, 1, 2, 3],
            "the highest free row is used first; take the free rows from the lowest up.": [
                2,
                4,
                1,
                3,
            ],
            "a free row is given out twice.": [0, 4, 0, 3],
            "▁perro gets row 2; it should get the lowest free row that is left, row 1.": [
                0,
                4,
                2,
                3,
            ],
        },
    )
    taken_twice = [0, 1, 1]
    expect(
        "The rows for ▁el, ▁perro, ▁de",
        remap(table, french, ["▁el", "▁perro", "▁de"])[:, 0].tolist(),
        [0, 2, 1],
        {"▁perro gets row 1, which is not free: ▁de, later in the list, needs it.": taken_twice},
    )
    ### BEGIN HIDDEN TESTS
    table = torch.rand(4, 3, generator=seeded(0))
    expect("Only shared pieces", remap(table, list("abcd"), list("dcba")), table.flip(0))
    got = remap(table, list("abcd"), list("xy"))
    expect("No shared pieces", got, table[:2].clone())
    got += 1
    require(table.max() < 1, "The child's table must be new, not a view of the parent's.")
    generator = seeded(1)
    pieces = ["a", "A", "▁a", "b", "▁b", "ab", ".", "c", "d", "e", "f", "g"]
    for size in (1, 3, 5, 7, 9, 9):
        parent, child = (
            [pieces[i] for i in torch.randperm(12, generator=generator)[:count]]
            for count in (9, size)
        )
        original = torch.randn(9, 2, generator=generator)
        table = original.clone()
        got = remap(table, list(parent), list(child))
        expect("The parent's table afterwards", table, original)
        expect_shape("the child's table", got, (size, 2))
        free = [row for row in range(9) if parent[row] not in child]
        for i, piece in enumerate(child):
            new_before = len(set(child[:i]) - set(parent))
            row = parent.index(piece) if piece in parent else free[new_before]
            expect(f"The row of {piece}, for {parent} and {child}", got[i], original[row])
    ### END HIDDEN TESTS

# %% [markdown] slides=["Most English words ...", "To prevent that,", "A frozen parameter", "All other parts"]
# ## 3. Freezing parameters
#
# Parent and child both generate English. Our parent was trained on over sixty times as much English as the child will be, and Zoph et al.'s on over a hundred and sixty times as much. Most English words never occur in the child's corpus. Such a word is never the correct output, so every training step lowers its probability. The child can thus lose what the parent had learned, which is called **catastrophic forgetting**.
#
# To prevent that, we **freeze** the target input embeddings and the target output embeddings. A frozen parameter is used in the forward pass, but training does not update it. All other parts are fine-tuned. They include the decoder, which must adapt to a source language with another word order. The advice is sometimes shortened to "freeze the decoder", but the experiments support freezing only the target embeddings.

# %% [markdown]
# ### Exercise 3: freeze parts of a model
#
# A parameter's part is the text before the first dot of its name. Freeze the parameters whose part is in `parts`. Make all other parameters trainable, even if they were frozen before. Do not change the values of any parameter.
#
# <details><summary>Hint 1</summary>
#
# A parameter with `requires_grad = False` gets no gradient, and an optimiser skips it. `model.eval()` is something else: it turns dropout off.
# </details>
# <details><summary>Hint 2</summary>
#
# `str.split` can give you the text before the first dot. Compare that whole text: `encoder` must not match `encoder_norm`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "freeze", "locked": false, "schema_version": 3, "solution": true, "task": false}
def freeze(model: nn.Module, parts: list[str]) -> None:
    """Afterwards, exactly the parameters outside `parts` require gradients.

    Example: freeze(model, ["output"]) freezes output.weight and output.bias, but not
    attention.output.weight.
    """
    ### BEGIN SOLUTION
    for name, weight in model.named_parameters():
        weight.requires_grad = name.split(".")[0] not in parts
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_freeze", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test freeze.
with lesson.test(
    freeze, on_error="`model.named_parameters()` gives pairs of a name and a parameter."
):

    def frozen_by(parts):
        freeze(model, parts)
        return [name for name, weight in model.named_parameters() if not weight.requires_grad]

    model = nn.ModuleDict(
        {
            "encoder": nn.Embedding(2, 2),
            "encoder_norm": nn.Embedding(2, 2),
            "attention": nn.ModuleDict({"output": nn.Embedding(2, 2)}),
            "output": nn.Linear(2, 2),
        }
    )
    expect(
        "Frozen by ['output']",
        frozen_by(["output"]),
        ["output.weight", "output.bias"],
        {
            "nothing is frozen; set `requires_grad` on each parameter.": [],
            "the opposite parameters are frozen; these are the ones that should learn.": [
                "encoder.weight",
                "encoder_norm.weight",
                "attention.output.weight",
            ],
            "the part is matched anywhere in a name; compare only the text before the first dot.": [
                "attention.output.weight",
                "output.weight",
                "output.bias",
            ],
            "the bias is not frozen; it belongs to the part too.": ["output.weight"],
        },
    )
    expect(
        "Frozen by ['encoder'] after that",
        frozen_by(["encoder"]),
        ["encoder.weight"],
        {
            "what was frozen before stays frozen; it should be unfrozen.": [
                "encoder.weight",
                "output.weight",
                "output.bias",
            ],
            "a part that only starts with `encoder` is frozen too; compare the whole part.": [
                "encoder.weight",
                "encoder_norm.weight",
            ],
        },
    )
    ### BEGIN HIDDEN TESTS
    expect(
        "Two parts, one of them nested",
        frozen_by(["encoder_norm", "attention"]),
        ["encoder_norm.weight", "attention.output.weight"],
    )
    expect("No parts", frozen_by([]), [])
    model["decoder"] = nn.LSTM(1, 1, bias=False)
    before = {name: weight.detach().clone() for name, weight in model.named_parameters()}
    expect("An LSTM", frozen_by(["decoder"]), ["decoder.weight_ih_l0", "decoder.weight_hh_l0"])
    expect("The parameters' values after freezing", dict(model.named_parameters()), before)
    ### END HIDDEN TESTS

# %% [markdown] slides=["Spanish resembles French ...", "To remove the", "It is French", "French le chien", "French′ has exactly ..."]
# ## 4. Shared words, or shared grammar?
#
# Spanish resembles French in two ways. For example, *la casa* and *la maison* share a word, and they also have the same word order. If a French parent helps a Spanish child, which similarity is the cause?
#
# A **control experiment** removes one possible cause, and keeps the rest. To remove the shared words, Zoph et al. invented a language called **French′** ("French prime"). It is French in which every word is replaced by another French word, always the same one. Such a replacement is a **substitution cipher**.
#
# | French | le | chien | voit | le | chat |
# |---|---|---|---|---|---|
# | **French′** | voit | chat | le | voit | chien |
#
# French′ has exactly the grammar of French, but none of its words has the meaning that the parent learned. So if the parent still helps a French′ child, the help does not come from shared words.

# %% [markdown]
# ### Exercise 4: scramble a vocabulary
#
# `words` is a text, so words may be repeated. It has at least two distinct words. Return a random one-to-one map from the distinct words to the same set of words. No word may be mapped to itself. Compare words exactly as they are, and take all random numbers from `generator`. The same `words` and seed must give the same map, even after Python is restarted.
#
# <details><summary>Hint 1</summary>
#
# A plain shuffle leaves one word in its place, on average. Imagine the shuffled words standing in a circle. Which word could each one be mapped to?
# </details>
# <details><summary>Hint 2</summary>
#
# The order of a `set` of strings changes when Python is restarted. Put the distinct words in a fixed order before you shuffle them with `torch.randperm`.
# </details>


# %% nbgrader={"grade": false, "grade_id": "scramble", "locked": false, "schema_version": 3, "solution": true, "task": false}
def scramble(words: list[str], generator: torch.Generator) -> dict[str, str]:
    """A one-to-one map of the different words, in which every word changes.

    Example: for the table's sentence, one right answer is
    {"le": "voit", "voit": "le", "chien": "chat", "chat": "chien"}.
    """
    ### BEGIN SOLUTION
    vocab = sorted(set(words))
    order = torch.randperm(len(vocab), generator=generator).tolist()
    cycle = [vocab[i] for i in order]
    return {word: cycle[(i + 1) % len(cycle)] for i, word in enumerate(cycle)}
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_scramble", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 2} tags=["raises-exception"]
# Run this cell to test scramble.
with lesson.test(scramble, on_error="the last word of a cycle is followed by the first."):
    words = ["le", "chien", "voit", "le", "chat", "et", "le", "chat", "dort"]
    maps = [scramble(list(words), seeded(seed)) for seed in range(30)]
    for got in maps:
        require(
            isinstance(got, dict) and set(got) == set(words),
            "Return a dict with every different word as a key.",
        )
        require(
            set(got.values()) == set(words),
            "The map's values are not exactly the distinct words. Remove the repeats first, "
            "and use each word once.",
        )
        require(
            all(a != b for a, b in got.items()),
            "A word is mapped to itself, so the parent would still know it.",
        )
    require(
        len({got["le"] for got in maps}) > 2,
        "The map hardly changes with the seed: shuffle with `generator`.",
    )
    require(
        maps[:5] == [scramble(list(words), seeded(seed)) for seed in range(5)],
        "The same seed gives another map: pass `generator` to whatever draws.",
    )

    def after_restart(salt):
        """The map for words whose hashes have changed, as they do when Python is restarted."""

        class Word(str):
            def __hash__(self):
                return hash((salt, str(self)))

        got = scramble([Word(word) for word in words], seeded(1))
        return {str(word): str(other) for word, other in got.items()}

    require(
        all(after_restart(salt) == after_restart(0) for salt in range(1, 6)),
        "The map depends on the order of a `set`, which changes when Python is restarted. "
        "Put the distinct words in a fixed order before you shuffle them.",
    )
    ### BEGIN HIDDEN TESTS
    expect("Two words", scramble(["a", "b", "a"], seeded(1)), {"a": "b", "b": "a"})
    require(
        set(scramble(["Le", "le", "la"], seeded(1))) == {"Le", "le", "la"},
        "Words are taken exactly as they are.",
    )
    pairs = {pair for n in range(100) for pair in scramble(list("abcde"), seeded(n)).items()}
    expect(
        "The pairs (word, new word) that occur for five words, over 100 seeds",
        sorted(pairs),
        [(a, b) for a in "abcde" for b in "abcde" if a != b],
    )
    ### END HIDDEN TESTS

# %% [markdown] slides=["If you know ...", "If you simply ..."]
# ## 5. A shared vocabulary
#
# Remapping is needed when the parent already exists. If you know the child's language before you train the parent, there is a simpler method (Kocmi and Bojar 2018). Learn one **shared vocabulary** of subwords from the text of both parent and child. Train the parent, and then continue training on the child's corpus. Nothing is remapped or frozen.
#
# Subwords are learned from frequencies. If you simply concatenate the two corpora, the larger one determines nearly all of the vocabulary. The child's words are then split into many very short subwords. To avoid this, **balance** the text: learn the subwords from the same number of sentences of each corpus.

# %% [markdown]
# ### Exercise 5: text for a shared vocabulary
#
# Return one list with all the sentences of the smaller corpus, and the same number of sentences from the larger corpus. Draw those at random with `generator`, without replacement, so that every choice of sentences is equally likely. Either corpus may be the larger. The order of the result does not matter. Do not change the given lists.
#
# <details><summary>Hint 1</summary>
#
# The first sentences of a corpus are often its shortest, so a slice is not a fair sample.
# </details>
# <details><summary>Hint 2</summary>
#
# Drawing without replacement is the same as shuffling the positions, and then keeping the first few. `torch.randperm` shuffles positions.
# </details>


# %% nbgrader={"grade": false, "grade_id": "shared_text", "locked": false, "schema_version": 3, "solution": true, "task": false}
def shared_text(parent: list[str], child: list[str], generator: torch.Generator) -> list[str]:
    """Equally many sentences from each corpus.

    Example: 1,000 French and 30 Turkish sentences give 60: all the Turkish, and 30 of the French.
    """
    ### BEGIN SOLUTION
    count = min(len(parent), len(child))
    text = []
    for corpus in (parent, child):
        positions = torch.randperm(len(corpus), generator=generator)[:count].tolist()
        text += [corpus[i] for i in positions]
    return text
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_shared_text", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test shared_text.
with lesson.test(
    shared_text, on_error="draw positions with PyTorch, and turn them into a list with `.tolist()`."
):
    french, turkish = [f"fr {n}" for n in range(60)], [f"tr {n}" for n in range(30)]
    given = list(french), list(turkish)
    got = shared_text(*given, seeded(1))
    require(given == (french, turkish), "A list that was passed in has changed; build a new one.")
    expect(
        "French and Turkish sentences, from 60 and 30",
        [sum(x in corpus for x in got) for corpus in (french, turkish)],
        [30, 30],
        {
            "this is both corpora whole, so the larger still dominates.": [60, 30],
            "the child's sentences are missing.": [30, 0],
            "the smaller corpus is repeated; take a sample of the larger one instead.": [60, 60],
        },
    )
    require(len(set(got)) == 60, "A sentence occurs twice: draw without replacement.")
    require(
        set(got) != set(shared_text(french, turkish, seeded(2))),
        "Two seeds give the same sentences: draw them with `generator`.",
    )
    require(
        set(got) == set(shared_text(french, turkish, seeded(1))),
        "The same seed gives other sentences: pass `generator` to whatever draws.",
    )
    ### BEGIN HIDDEN TESTS
    got = shared_text(french[:4], turkish, seeded(3))
    require(
        len(set(got)) == len(got) == 8 and set(french[:4]) <= set(got),
        "With 4 parent and 30 child sentences, the result should have 4 of each.",
    )
    expect(
        "Equally large corpora, with repeated sentences",
        sorted(shared_text(["a", "a", "b"], ["b", "c", "c"], seeded(1))),
        ["a", "a", "b", "b", "c", "c"],
    )
    generator = seeded(4)
    for corpora in [(list("abcd"), list("xy")), (list("xy"), list("abcd"))]:
        samples = ["".join(sorted(shared_text(*corpora, generator))) for _ in range(400)]
        for sample in ("ab", "ac", "ad", "bc", "bd", "cd"):
            share = samples.count(sample + "xy") / 400
            require(
                abs(share - 1 / 6) < 0.09,
                f"From the sentences a, b, c and d, the pair {sample} is drawn in {share:.0%} of "
                "the calls. All six pairs should be equally likely.",
            )
    ### END HIDDEN TESTS

# %% [markdown] slides=["Aji et al.", "The embeddings are", "The inner layers", "Each half is", "Inner layers random", "Guess first: which"]
# ## 6. Which parts should be transferred?
#
# Aji et al. (2020) divide a model's weights into two groups, which we call halves although their sizes differ. The **embeddings** are the three tables, which belong to particular languages. The **inner layers** are all the other parts. Each half is either copied from the parent or initialised at random, and then all weights are trained. This gives four conditions. Such an experiment, which removes components to measure their effect, is an **ablation**.
#
# | | Inner layers random | Inner layers copied |
# |---|---|---|
# | **Embeddings random** | from scratch | inner layers only |
# | **Embeddings copied** | embeddings only | everything |
#
# In our parent, the embeddings are about 70% of the weights, and they are the only weights that belong to single subwords. **Guess first:** which half helps more when it is copied alone?

# %% [markdown]
# ### Exercise 6: embeddings, inner layers, both or neither
#
# Return a new dict with the entries of `weights` that should be copied: the embeddings if `embeddings` is true, and the inner layers if `inner` is true. The embeddings are the parts `source_embedding`, `target_embedding` and `output`. Every other part is an inner layer. Do not change `weights`.
#
# <details><summary>Hint 1</summary>
#
# As before, a name's part is what comes before its first dot.
# </details>
# <details><summary>Hint 2</summary>
#
# Decide for each name whether it belongs to the embeddings. Which of the two flags applies to it? Check your rule on all four combinations of the flags.
# </details>


# %% nbgrader={"grade": false, "grade_id": "select", "locked": false, "schema_version": 3, "solution": true, "task": false}
def select(weights: dict[str, Tensor], embeddings: bool, inner: bool) -> dict[str, Tensor]:
    """The entries of `weights` in the chosen halves.

    Example: with embeddings=False and inner=True, "encoder.bias" is kept and "output.bias" is not.
    """
    ### BEGIN SOLUTION
    tables = ("source_embedding", "target_embedding", "output")
    return {
        name: value
        for name, value in weights.items()
        if (embeddings if name.split(".")[0] in tables else inner)
    }
    ### END SOLUTION


# %% jupyter={"source_hidden": true} nbgrader={"grade": true, "grade_id": "test_select", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
# Run this cell to test select.
with lesson.test(select, on_error="`weights.items()` gives names and tensors."):
    tables = ["output.bias", "output.weight", "source_embedding.weight", "target_embedding.weight"]
    rest = ["attention.output.weight", "decoder.bias", "encoder.bias"]
    weights = {name: torch.tensor([float(n)]) for n, name in enumerate(tables + rest)}
    got = select(weights, True, False)
    require(
        isinstance(got, dict) and len(weights) == 7,
        "Return a new dict, and leave `weights` as it is.",
    )
    expect(
        "Embeddings only",
        sorted(got),
        tables,
        {
            "these are the inner layers.": rest,
            "`output` is left out, but the output layer is a table of embeddings too.": tables[2:],
            (
                "the part is matched anywhere in a name; "
                "compare only the text before the first dot."
            ): rest[:1] + tables,
        },
    )
    expect("Inner layers only", sorted(select(weights, False, True)), rest)
    expect("Both", select(weights, True, True), weights)
    require(
        select(weights, True, True) is not weights, "This is `weights` itself; return a new dict."
    )
    ### BEGIN HIDDEN TESTS
    expect("Neither", select(weights, False, False), {})
    expect(
        "A part with another name",
        list(select({"embedding_norm.bias": torch.ones(1)}, False, True)),
        ["embedding_norm.bias"],
    )
    weights = {
        name: torch.tensor([n - 1.5])
        for n, name in enumerate(["output.0.weight", "output_norm.bias", "bridge_embedding.weight"])
    }
    entries = list(weights.items())
    expect("Embeddings among similar names", select(weights, True, False), dict(entries[:1]))
    expect("Inner layers among similar names", select(weights, False, True), dict(entries[1:]))
    ### END HIDDEN TESTS

# %% [markdown]
# ## 7. The experiment: a child with and without a parent
#
# Your functions now run the experiment. Where one has not passed its test, the course's own version is used instead; to use yours anyway, list it in `insist`.
#
# The parent comes with the course. It was trained on 130,000 everyday sentence pairs from **Tatoeba**, a collection that volunteers write. The child's Spanish is from Tatoeba too, and the same English sentence often has both a French and a Spanish translation there. If the parent had been trained on the child's English test sentences, transfer would look better than it is. This is called **data leakage**. To prevent it, the course splits all of Tatoeba by the English sentence, so that a test sentence in one language is never a training sentence in another.
#
# The experiment uses these files of the library:
#
# - [The LSTM translator](../../course_lib/models/rnn.py): find the six parts among the layers of `RNN`.
# - [Subwords](../../course_lib/data/subwords.py): `Subwords.learn` makes a vocabulary, and `pieces` gives the subwords of some ids.
# - [The translation loss](../../course_lib/objectives/translation.py) and [the training loop](../../course_lib/training.py): `fit` runs `training_loop` on `translation_loss`. Parent and child are trained by the same code.

# %% tags=["skip-execution"]
from collections import Counter
from dataclasses import replace

from course_kit.data.corpora import Corpus, load_parallel
from course_kit.findings import load_finding
from course_kit.published import published
from course_kit.training import History
from course_kit.transfer import child_corpus, child_recipe, cipher_source, unseen_french
from course_kit.translation import Translator, fit, load_translator, score
from course_kit.widgets import (
    LiveCurve,
    bar_chart,
    interval_chart,
    line_chart,
    show_table,
    transfer_playground,
)
from course_lib.data.subwords import Subwords
from course_lib.devices import best_device
from course_lib.models import RNN

# %% tags=["skip-execution"]
student = lesson.your_code(globals(), insist=[])  # for example, insist=["remap"]

parent = load_translator("parent-fr-en")
data = child_corpus("es")
recipe = child_recipe()  # the child's vocabulary size, dropout and training settings
live = f"Live, on {data.label}: {len(data.train):,} pairs, one seed"  # the caption of our results

# The child gets source subwords of its own.
spanish_text = [sentence for sentence, _ in data.train]
spanish = Subwords.learn(spanish_text, recipe.model.source_vocab)
data

# %% [markdown]
# Your `remap` gives out the free rows in the order of the child's list, so that order matters. BPE gives the first rows to common subwords. The parent saw those most often, so the first free rows are probably the best trained. We put the child's most common subwords first, to give them those rows.
#
# We leave out the child's subwords that never occur in its text, so that they do not take good rows. (BPE keeps every piece that it merged, even one that now occurs only inside longer subwords.)

# %% tags=["skip-execution"]
french_pieces = parent.source.pieces(range(len(parent.source)))
french_table = parent.model.state_dict()["source_embedding.weight"]


def remapped_weights(subwords: Subwords, sentences: list[str]) -> dict[str, Tensor]:
    """The parent's weights, with source embeddings for a child's subwords."""
    counts = Counter(i for sentence in sentences for i in subwords.encode(sentence))
    pieces = subwords.pieces(range(len(subwords)))
    # List the subwords that occur, and the special tokens, such as <s>, which keep their rows.
    ids = [i for i, piece in enumerate(pieces) if counts[i] > 0 or piece.startswith("<")]
    ids.sort(key=lambda i: -counts[i])  # the most common first
    table = french_table[: len(pieces)].clone()  # any row will do for a subword that never occurs
    # Put each remapped row at its subword's id.
    table[ids] = student.remap(french_table, french_pieces, subwords.pieces(ids))
    # All of the parent's weights, with this one table replaced.
    return parent.model.state_dict() | {"source_embedding.weight": table}


parent_weights = remapped_weights(spanish, spanish_text)

# %% [markdown]
# The next cell copies, freezes and trains. Every child has the parent's architecture and its English subwords, so the children differ only in their initial weights and in what is frozen. During training, each child's BLEU is measured four times on the validation set. We keep the weights with the best score.


# %% tags=["skip-execution"]
def train_child(
    weights: dict[str, Tensor],
    frozen: list[str],
    callback: object,
    corpus: Corpus = data,
    source: Subwords = spanish,
) -> tuple[Translator, History]:
    """Train a child that starts from `weights`, with the parts in `frozen` held fixed."""
    # Start from a random model of the parent's shape, with the child's vocabulary and dropout.
    torch.manual_seed(1)
    config = replace(parent.model.config, source_vocab=len(source), dropout=recipe.model.dropout)
    model = RNN(config).to(best_device())
    # Copy, freeze, and train on the small corpus.
    student.copy_weights(weights, model)
    student.freeze(model, frozen)
    child = Translator(model, source, parent.target)
    history = fit(child, recipe, corpus.train, corpus.valid, callback=callback)
    return child, history


# %% [markdown]
# Train two children. The first copies nothing. The second copies everything, and freezes the target input and output embeddings.

# %% tags=["skip-execution"]
# Each condition has the weights to copy and the parts to freeze.
conditions = {
    "from scratch": ({}, []),
    "with a parent": (parent_weights, ["target_embedding", "output"]),
}
children, histories = {}, {}
for name, (weights, frozen) in conditions.items():
    callback = LiveCurve(f"The child learns {name}", live, small=True)
    children[name], histories[name] = train_child(weights, frozen, callback)

# The child with a parent, for you to inspect.
model = children["with a parent"].model
history = histories["with a parent"]

# %% [markdown]
# Score both on the test set, and read some of their translations.

# %% tags=["skip-execution"]
bars = {}
for name, child in children.items():
    bars[name] = {"Spanish → English": score(child.translate, data.test)}
bar_chart(
    bars,
    title="The same model and the same text, from two starting points",
    caption=live,
    y_title="test BLEU",
).show()

# Let each child translate six test sentences whose English has five to eight words.
examples = [pair for pair in data.test if 5 <= len(pair[1].split()) <= 8]
rows = []
for source, reference in examples[:6]:
    row = {"Spanish": source}
    for name, child in children.items():
        row[name] = child.translate([source])[0]
    row["reference"] = reference
    rows.append(row)
show_table(rows, live)

# %% [markdown]
# Read the translations. The model trained from scratch generates common English phrases that have little to do with the Spanish. The child with a parent is not a good model yet, but its output depends on the source, and some easy sentences are nearly right. So short a run is unfair to the model from scratch, which learns more slowly. Section 9 shows the gap after longer training. (Offline, a synthetic corpus with a small vocabulary is used instead. It is easy to learn from scratch, so the differences here and below may be smaller, or even reversed.)
#
# Next come Aji et al.'s other two conditions, with nothing frozen.

# %% tags=["skip-execution"]
# Each of these children copies one half of the parent.
halves = {
    "embeddings only": student.select(parent_weights, True, False),
    "inner layers only": student.select(parent_weights, False, True),
}
for name, weights in halves.items():
    callback = LiveCurve(f"The child learns with the parent's {name}", live, small=True)
    children[name], histories[name] = train_child(weights, [], callback)

# Draw the validation scores of all four children.
curves = {name: histories[name].scores for name in histories}
line_chart(
    curves,
    title="Copying both halves helps more than copying either half",
    caption=live,
    x_title="training step",
    y_title="validation BLEU",
)

# %% [markdown] slides=["First check your"]
# In our runs, only the child with both halves does well. (It is your earlier child, so its target embeddings are also frozen. The recorded comparison below freezes nothing.) In so short a run, the inner layers alone help more than the embeddings alone, although they have fewer weights. Section 9 tests whether that order lasts with longer training.
#
# ### Transfer without shared words
#
# First check your cipher: can the parent translate your French′?

# %% tags=["skip-execution"]
# French that the parent has never seen, and the same text under your word map (with seed 1).
french = unseen_french()
french_prime_corpus = cipher_source(french, 1, student.scramble)

# The parent translates both.
languages = {"French": french, "French′": french_prime_corpus}
parent_scores = []
for name, corpus in languages.items():
    sentence, _ = corpus.test[0]
    row = {
        "language": name,
        "a sentence": sentence,
        "the parent writes": parent.translate([sentence])[0],
        "its BLEU": score(parent.translate, corpus.test[:200]),
    }
    parent_scores.append(row)
show_table(parent_scores, f"Live, on {french.label}")

# %% [markdown] slides=["The parent cannot", "Now train two"]
# The parent cannot translate French′, so the cipher works. Now train two children on your French′, one from scratch and one from the parent. **Guess first:** does the parent still help?

# %% tags=["skip-execution"]
# French′ gets its own subwords, and your `remap` gives each one a row of the parent's table.
cipher_text = [sentence for sentence, _ in french_prime_corpus.train]
cipher_subwords = Subwords.learn(cipher_text, recipe.model.source_vocab)
cipher_weights = remapped_weights(cipher_subwords, cipher_text)

cipher_bleu = {}
for name, weights in [("from scratch", {}), ("with a parent", cipher_weights)]:
    callback = LiveCurve(f"French′ → English {name}", f"Live, on {french.label}", small=True)
    child, _ = train_child(weights, [], callback, french_prime_corpus, cipher_subwords)
    cipher_bleu[name] = {"French′ → English": score(child.translate, french_prime_corpus.test)}

bar_chart(
    cipher_bleu,
    title="A child that shares its parent's grammar, but the meaning of no word",
    caption=f"Live, on {french.label} under a cipher: {len(french.train):,} pairs, one seed",
    y_title="test BLEU",
)

# %% [markdown] slides=["In our runs, ...", "Kocmi and Bojar's"]
# In our runs, the parent helps French′ greatly. That help cannot come from the meanings of French words. It comes from knowing English, and from knowing how to translate.
#
# ### Transfer with a shared vocabulary
#
# Kocmi and Bojar's method needs a vocabulary that is learned before the parent is trained, so we cannot use the course's parent. You will train your own. First, into how many subwords does a shared vocabulary split each language, with and without your balancing?

# %% tags=["skip-execution"]
# The parent's corpus has ten times as many pairs as the Spanish child's.
large = load_parallel("tatoeba", "fr", "en", train=10 * len(data.train))
french_text = [sentence for sentence, _ in large.train]
texts = {
    "both corpora whole": french_text + spanish_text,
    "the balanced text": student.shared_text(french_text, spanish_text, seeded(1)),
}

vocabularies, subword_counts = {}, []
for name, text in texts.items():
    # Learn one vocabulary for both source languages.
    vocabularies[name] = Subwords.learn(text, recipe.model.source_vocab)
    # Measure the mean length of each language's test sentences, in those subwords.
    row = {"subwords learned from": name}
    for language, corpus in [("French", large), ("Spanish", data)]:
        lengths = [len(vocabularies[name].encode(sentence)) for sentence, _ in corpus.test]
        row[f"subwords in a {language} sentence"] = sum(lengths) / len(lengths)
    subword_counts.append(row)

sizes = f"{len(french_text):,} French and {len(spanish_text):,} Spanish sentences"
shared_caption = f"Live, on {sizes} of {large.label} and {data.label}"
show_table(subword_counts, shared_caption)

# %% [markdown] slides=["Balancing gives ..."]
# Balancing gives Spanish sentences fewer subwords, and French sentences more. That is a good exchange, because the parent has enough data to learn from shorter subwords.
#
# Now train one model with the balanced vocabulary: on French, and then on Spanish. Nothing is remapped or frozen.

# %% tags=["skip-execution"]
shared = vocabularies["the balanced text"]

# The parent starts from random weights, and is trained for twice as many steps as a child.
torch.manual_seed(1)
config = replace(parent.model.config, source_vocab=len(shared), dropout=0.0)
own_parent = Translator(RNN(config).to(best_device()), shared, parent.target)
callback = LiveCurve("First on French → English", shared_caption, small=True)
fit(own_parent, recipe.longer(2), large.train, large.valid[: len(data.valid)], callback=callback)

# The child takes all of its weights as they are.
callback = LiveCurve("Then on Spanish → English", shared_caption, small=True)
shared_child, _ = train_child(own_parent.model.state_dict(), [], callback, data, shared)

systems = {
    "from scratch": children["from scratch"],
    "the new parent alone": own_parent,
    "the new parent, shared vocabulary": shared_child,
    "the course's parent, remapped": children["with a parent"],
}
shared_bleu = {}
for name, system in systems.items():
    shared_bleu[name] = {"Spanish → English": score(system.translate, data.test)}
bar_chart(
    shared_bleu,
    title="Two methods of transfer, with two different parents",
    caption=f"{shared_caption}, one seed",
    y_title="test BLEU",
)

# %% [markdown]
# The new parent cannot translate Spanish, although it has Spanish subwords in its vocabulary. But it is a better start than random weights. Do not conclude from the last two bars that remapping is the better method: the course's parent had far more text and training than yours.
#
# ## 8. Playground: what to copy, and what to freeze
#
# Tick the parts to copy and the parts to freeze, and press **Train**. A run takes less than a minute, and its curve is drawn beside the earlier ones. A blue box is copied, an orange box is initialised at random, and a box with a double frame is frozen. Some things to try:
#
# - Freeze everything except the source embeddings. How good is a child that learns only new embeddings?
# - Freeze the decoder as well as the target embeddings, as the shortened advice says.
# - Freeze a part that you did *not* copy, so that it stays random. For which part can the others compensate?

# %% tags=["skip-execution"]
# The playground's label for each part -> its name in the model.
PARTS = {
    "source embeddings": "source_embedding",
    "encoder": "encoder",
    "decoder": "decoder",
    "attention": "attention",
    "target input embeddings": "target_embedding",
    "target output embeddings": "output",
}


def train_with_choices(copied: list[str], frozen: list[str], callback: object) -> None:
    """Train one child, with the parts that are ticked."""
    copied_parts = [PARTS[group] for group in copied]
    frozen_parts = [PARTS[group] for group in frozen]
    # Keep the parent's weights in the copied parts only.
    weights = {}
    for name, value in parent_weights.items():
        if name.split(".")[0] in copied_parts:
            weights[name] = value
    train_child(weights, frozen_parts, callback)


baselines = {"from scratch": curves["from scratch"], "with a parent": curves["with a parent"]}
transfer_playground(train_with_choices, baselines, live)

# %% [markdown]
# ## 9. The papers' results beside ours
#
# Our recorded runs use this lesson's sizes, with at least three seeds, and remap as you did. The papers' children had over ten times as much text, so compare the order of the bars, and not their heights.
#
# ### Does a parent help?
#
# Zoph et al. gave a French parent of 300 million English words to the four languages of lesson 09. *From scratch* is that lesson's neural system. Their *final* system also averages several models, and translates out-of-vocabulary words with a dictionary. It beats the statistical system only for Hausa.
#
# In our own comparison, each child is trained to **convergence**: until its validation BLEU stops improving. That takes several thousand steps. Each kind of child also gets the better of two training settings. The last chart shows the parent's gain with its 95% **confidence interval**, the range of gains that fit our seeds and test sentences.


# %% slides=true tags=["skip-execution"]
def show_recorded(name: str, title: str) -> None:
    """Draw one of our recorded experiments as bars."""
    finding = load_finding(name)
    # A condition with a name such as "from scratch @ Spanish" belongs to a group of bars.
    grouped = any(" @ " in condition for condition in finding.arms)
    bars = finding.lines() if grouped else {"ours": finding.arms}
    bar_chart(bars, title=title, caption=finding.caption, y_title="test BLEU").show()
    # The differences between conditions, with their confidence intervals.
    interval_chart(finding, title="The differences between these conditions").show()


# Our name for each system -> its column in the paper's table.
columns = {
    "from scratch": "neural",
    "with a parent": "with transfer",
    "final": "final",
    "statistical": "statistical",
}
rows, citation = published("zoph2016")
bars = {}
for name, column in columns.items():
    bars[name] = {row["language"]: float(row[column]) for row in rows}

title = "A parent adds 5.6 BLEU on average, and most for the smallest corpus, Urdu"
bar_chart(bars, title=title, caption=citation, y_title="BLEU").show()
show_recorded("transfer", "Ours: a parent helps both children")

# %% [markdown]
# The claim **holds**: both of our children gain, by about the same amount, and both intervals are far above zero. But compare the Spanish bars with your own. Trained to convergence, the model from scratch scores several times as much as in your live run, while the child improves much less. So your short run made the parent's effect look about twice as large as it is. Half of its help was that the child learns *sooner*. This is a common mistake in research: **a baseline that is trained too briefly makes any method look good.**
#
# ### What should be frozen?
#
# In each bar of the paper's chart, one more part is trainable than in the bar before it. We compare two of these conditions: only the English (target) embeddings are frozen, or nothing is. Our child is Turkish, a relative of their Uzbek. It is trained to convergence, with ten seeds.

# %% slides=true tags=["skip-execution"]
# One bar for each set of parts that may learn.
rows, citation = published("zoph2016_freezing")
scores = {row["may learn"]: float(row["BLEU"]) for row in rows}
bar_chart(
    {"published": scores},
    title="Unfreezing helps until it reaches the English embeddings",
    caption=citation,
    y_title="BLEU",
).show()
show_recorded("freezing", "Ours: the child is better with its English embeddings frozen")

# %% [markdown]
# In the paper, a child in which nothing may learn is useless. The source embeddings and the encoder bring most of the gain, and the score falls again when the English embeddings may learn.
#
# That last part **holds** for our child too: freezing the English embeddings is worth about three BLEU, and wins with every seed. A likely reason is that the parent learned these embeddings from sixty times as much English, and the child's few pairs make them worse. But both of our training settings have high learning rates. With a lower one, a child with nothing frozen might lose less. We have not tested the paper's other bars; you can try them in the playground.
#
# ### Does the parent's language matter?
#
# Like Zoph et al., we give a Spanish child a French parent or a German one, and train it to convergence. But our French parent is also the better translator, which could explain any advantage. So we add a **control**: a *weaker French parent*, whose training was stopped when it reached the German parent's validation BLEU.

# %% slides=true tags=["skip-execution"]
# One bar for each starting point and child.
rows, citation = published("zoph2016_parents")
bars = {"from scratch": {}, "German parent": {}, "French parent": {}}
for row in rows:
    if row["start"] in bars:
        bars[row["start"]][row["child"]] = float(row["BLEU"])
bar_chart(
    bars,
    title="Any parent helps a lot, and a related one a little more",
    caption=citation,
    y_title="BLEU",
).show()
show_recorded("relatedness", "Ours: three parents for Spanish, and one for French′")

# %% [markdown]
# The order is the same as in the paper. Any parent helps: even the German one adds about four BLEU. The French′ child gains most, about seven BLEU. None of its words means what it meant to the parent, but it has exactly the parent's grammar.
#
# Which parent we choose matters much less than having one. Both French parents score about a point above the German one. But for the weaker one, the interval includes zero. So we cannot yet separate relatedness from the parent's quality, and our verdict is **inconclusive**. More seeds would narrow that interval. Our remapping also lets shared subwords keep their rows, which may favour a French parent.
#
# ### Must the parent's corpus be the larger one?
#
# Kocmi and Bojar used a shared vocabulary, and tried parents that were larger and smaller than their child. Their languages are English, Finnish, Estonian, Czech, Russian and Slovak. The column *significant* says whether the gain or loss is statistically significant.
#
# We also try both directions: 20,000 French pairs and 2,000 Spanish pairs are each the other's parent. The model is narrower than the shipped parents, so its scores differ from those above. Every parent and every child is trained to convergence.

# %% slides=true tags=["skip-execution"]
# Add a column to the paper's table: what the parent gains.
rows, citation = published("kocmi2018")
for row in rows:
    gain = float(row["with a parent"]) - float(row["from scratch"])
    row["gain"] = f"{gain:+.2f}"
show_table(rows, citation)
show_recorded("direction", "Ours: each corpus as the other's parent")

# %% [markdown]
# With a larger parent, every child gains. English → Estonian gains as much from an unrelated Czech or Russian parent as from a Finnish one, although Finnish is a close relative. So a large parent can help even if its language is unrelated. With a smaller parent, the gain is slight or negative. The parent alone is useless, except between Czech and Slovak, whose speakers understand each other.
#
# In our runs, the small corpus gains about five BLEU, and the large one about half as much. The first interval is for the small corpus's gain, and the second is for the *difference* between the two gains. Both lie above zero, although the second starts very close to it. So this part of the claim **holds**: the small corpus gains more. The corpora also differ in language, so size may not be the only cause.
#
# We do not see the other part. In the paper, a smaller parent lowers BLEU in three of four cases. Ours raises it with every seed. Perhaps our large corpus is not large enough: a model of 20,000 pairs still has much to learn about English. We have not tested this explanation.
#
# ### Embeddings or inner layers?
#
# Aji et al. had three children and two parents, which are named in brackets. Ours is a Spanish child of the German parent, and is again trained to convergence.

# %% slides=true tags=["skip-execution"]
# Add a column to the paper's table: the mean of the six scores that follow a row's name.
rows, citation = published("aji2020")
for row in rows:
    cells = list(row.values())
    scores = [float(cell) for cell in cells[1:7]]
    row["our mean of the six"] = sum(scores) / 6
show_table(rows, citation)
show_recorded("inner_layers", "Ours: what is copied")

# %% [markdown]
# On average, the inner layers give most of their gain, and the embeddings alone are slightly worse than training from scratch. Added to the inner layers, the embeddings do help. Burmese, which has the least text, gains most. (Some printed means differ from the mean of their row, most for the inner layers, so we show both.) Look at the two parents as well. An English → German parent helps about as much as a German → English one, although it never wrote a word of English. So even the shared target language matters less than one would think.
#
# Our result is **inconclusive**. Copying everything is clearly best, as in the paper. But either half alone ends only about a point or less above training from scratch, and the interval between the two halves includes zero. In your live run, the inner layers were far ahead of the embeddings. So for our small LSTM, they mainly make learning faster, and the lasting gain needs both halves together. An inconclusive result does not show that the paper is wrong: our experiment cannot tell which half matters more.
#
# ## 10. Check your understanding
#
# Return the letter of your choice, as in `return "a"`.

# %% [markdown]
# **Question 1.** A Turkish child copies everything from a French parent, on remapped rows, and is not trained at all. What does it write?
#
# - (a) A rough translation, because the decoder already knows English.
# - (b) French words, because the rows come from the French table.
# - (c) English words that have almost nothing to do with the source.
# - (d) Only the unknown token, because all Turkish subwords are out-of-vocabulary.


# %% nbgrader={"grade": false, "grade_id": "all_frozen", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def all_frozen() -> str:
    ### BEGIN SOLUTION
    # a: The decoder knows English, but the source embeddings do not represent the meanings of the Turkish subwords.
    # b: French was only the parent's input. Its output layer has English subwords.
    # c: Each Turkish subword has the embedding of an unrelated French subword, and the model translates those. This is the first bar of the freezing experiment.
    # d: Remapping gave every Turkish subword a row, so none is out-of-vocabulary. The rows just have the wrong meanings.
    return "c"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_all_frozen", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(all_frozen)

# %% [markdown]
# **Question 2.** A French parent helps a French′ child. What does that show?
#
# - (a) The parent has memorised the child's test sentences.
# - (b) Something other than shared words is transferred.
# - (c) Shared words add nothing to the transfer.
# - (d) The gain comes entirely from the French word order.


# %% nbgrader={"grade": false, "grade_id": "french_prime", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def french_prime() -> str:
    ### BEGIN SOLUTION
    # a: The child's sentences were kept out of the parent's training data, and the cipher changes their words as well.
    # b: The cipher removes the shared words and nothing else. Word order, the attention weights and the knowledge of English can still transfer.
    # c: It shows that transfer works without them. They may still add to it.
    # d: The cipher also keeps the parent's knowledge of English and its attention. To isolate word order, you would compare with a parent whose language has another order.
    return "b"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_french_prime", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(french_prime)

# %% [markdown]
# **Question 3.** Some Transformers have **tied embeddings**: one tensor serves as the source embeddings, the target input embeddings and the target output embeddings. What happens if you follow Zoph et al.'s advice with such a parent, and freeze the target embeddings?
#
# - (a) The source embeddings are frozen too, so the child cannot adapt them.
# - (b) The rows of English subwords are frozen, and the other rows still learn.
# - (c) Nothing is frozen, because the encoder still sends gradients to the table.
# - (d) PyTorch makes a frozen copy, and the source table still learns.


# %% nbgrader={"grade": false, "grade_id": "tied_tables", "locked": false, "schema_version": 3, "solution": true, "task": false} slides=true
def tied_tables() -> str:
    ### BEGIN SOLUTION
    # a: All three tables are one tensor, which is frozen as a whole. The advice needs separate tables. With tied embeddings, share the vocabulary and freeze nothing.
    # b: `requires_grad` belongs to a whole tensor, and not to some of its rows.
    # c: A frozen tensor receives no gradient from any part of the model.
    # d: Freezing copies nothing. You would have to untie the tables yourself.
    return "a"
    ### END SOLUTION


# %% nbgrader={"grade": true, "grade_id": "test_tied_tables", "locked": true, "schema_version": 3, "solution": false, "task": false, "points": 1} tags=["raises-exception"]
lesson.ask(tied_tables)

# %% [markdown]
# ### Reflection
#
# You have 2,000 Galician–English pairs. You may use a Portuguese → English parent that learned from 20,000 pairs, or a German → English one that learned from two million. In 100 to 200 words, say how you would build the translator.
#
# | Points | For |
# |---|---|
# | 1 | a choice of parent, argued from the results on relatedness and on size |
# | 2 | what you would copy, remap and freeze, with figures from two of your own runs |
# | 1 | one way in which your evaluation could overestimate the child, and how you would prevent it |

# %% [markdown] nbgrader={"grade": true, "grade_id": "reflection", "locked": false, "schema_version": 3, "solution": true, "task": false, "points": 4}
# I would start with the German parent. Relatedness helps, but only a little: French beat German as a parent for Spanish by about one point, while the German parent beat a well-trained model from scratch by about four. Kocmi and Bojar found that a large unrelated parent does as well as a related one, and this one has a hundred times as much text. Since a child trains in a minute, I would also try the Portuguese parent, and choose on validation data.
#
# I would copy everything, remap the source embeddings so that shared subwords keep their rows, and freeze only the target embeddings. In my runs that gave a validation BLEU of 10.1. The inner layers alone gave 4.7, and the embeddings alone 2.7, so I would transfer both.
#
# Data leakage could inflate the child's score: the parent's corpus may contain my English test sentences, especially if both come from one collection. I would remove every test pair whose English, ignoring case and punctuation, occurs in the parent's training data. I would also train the baseline from scratch for longer before I claimed a gain.

# %% [markdown]
# **Your score.** This cell adds up the tests that have passed, and lists what is left.

# %% tags=["skip-execution"]
lesson.score()

# %% [markdown] slides=["Summary ..."]
# ## Summary
#
# - Transfer learning initialises a low-resource child model with the weights of a high-resource parent, and then fine-tunes it.
# - The child's source vocabulary needs either remapped embeddings, or a shared vocabulary that was learned from balanced text.
# - Shared words are not the only thing that transfers. Unrelated parents help too. Aji et al. found that the inner layers carry more than the embeddings, and copying both is best.
# - A fair evaluation prevents data leakage, and trains the baseline for long enough.
#
# | Term | What it means |
# |---|---|
# | transfer learning | Using a model that was trained on one task as the starting point for another. |
# | parent model, child model | The model trained on the high-resource pair, and the model initialised from it. |
# | from scratch | Starting from random weights. |
# | fine-tuning | Continuing to train a trained model on new data. |
# | freezing | Keeping some parameters fixed during training. |
# | catastrophic forgetting | Losing earlier knowledge while training on new data. |
# | shared vocabulary | One subword vocabulary for several languages; also called a joint vocabulary. |
# | tied embeddings | One matrix that is used as two or all three of the embedding tables. |
# | inner layers | All the weights that are not embeddings. |
# | ablation | An experiment that removes or changes one component to measure its effect. |
# | data leakage | Test data that also occurs in the training data, including the parent's. |
#
# ## Further reading
#
# - Zoph, Yuret, May and Knight (2016), [Transfer Learning for Low-Resource Neural Machine Translation](https://arxiv.org/abs/1604.02201).
# - Kocmi and Bojar (2018), [Trivial Transfer Learning for Low-Resource Neural Machine Translation](https://arxiv.org/abs/1809.00357).
# - Aji, Bogoychev, Heafield and Sennrich (2020), [In Neural Machine Translation, What Does Transfer Learning Transfer?](https://aclanthology.org/2020.acl-main.688/)
# - The data: [Tatoeba](https://tatoeba.org), and Tiedemann (2020), [The Tatoeba Translation Challenge](https://arxiv.org/abs/2010.06354).
#
# **Next:** [lesson 11](../11_bart_noising/11_bart_noising.ipynb) pretrains a whole encoder-decoder on monolingual text.
