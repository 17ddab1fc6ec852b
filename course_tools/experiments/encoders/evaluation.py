"""The two tests of `tlm` and `xlco`, with a result for each test caption.

XLCo trains retrieval directly, so the second test is one that no objective trains. A linear
classifier learns from English captions who is in the picture, and is tested on the German ones.
"""

import re
from collections.abc import Sequence

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from course_kit.data.corpora import Corpus
from course_kit.data.text import Pair
from course_kit.encoders.probes import best_layer, centred_pairs
from course_kit.encoders.text_encoder import TextEncoder
from course_tools.experiments.contrasts import mean

Rows = list[list[int]]  # for each test item: 1 if it was right or else 0, and 1

MEAN_STATE, FIRST_TOKEN = POOLINGS = "mean state", "first token"
ENGLISH, GERMAN, MAJORITY = "English", "German", "always the commonest label"
MATTERS = 2.0  # points of accuracy
# A caption's label is the first of these words in its English. One with none of them is left out.
LABELS = ("man", "men", "woman", "women", "boy", "girl", "child", "children", "people", "dog")
RIDGE = 0.1  # the weight of the classifier's L2 penalty


def percent(total: NDArray) -> float:
    return 100 * mean(total)


def tested(encoder: TextEncoder, corpus: Corpus, size: int) -> dict[str, Rows]:
    """For each of `POOLINGS` and for the classifier, on `size` English–German test pairs.

    Each pooling takes the layer that retrieves best on validation data. The classifier reads the
    mean states of that layer.
    """
    valid, test, items, layers = corpus.valid[:size], corpus.test[:size], {}, {}
    for pooling in POOLINGS:
        first = pooling == FIRST_TOKEN
        layers[pooling] = best_layer(encoder, valid, first=first)
        english, german = centred_pairs(encoder, test, first=first)[:, layers[pooling]]
        items[pooling] = _rows((english @ german.T).argmax(dim=1) == torch.arange(len(test)))
    return items | _classify(encoder, corpus.train[: 5 * size], test, layers[MEAN_STATE])


def labels_of(pairs: Sequence[Pair]) -> Tensor:
    """Positions in `LABELS`, and -1 for a caption without a label."""
    found = (re.search(rf"\b({'|'.join(LABELS)})\b", english.lower()) for english, _ in pairs)
    return torch.tensor([LABELS.index(word[0]) if word else -1 for word in found])


def ridge_classifier(vectors: Tensor, labels: Tensor, tests: Tensor) -> Tensor:
    """The labels of `tests` [..., dim], by ridge regression on one-hot labels."""
    inputs, tests = (F.pad(x, (0, 1), value=1.0) for x in (vectors, tests))  # for the bias
    targets = F.one_hot(labels, len(LABELS)).float()
    penalty = RIDGE * torch.eye(inputs.size(1))
    weights = torch.linalg.solve(inputs.T @ inputs + penalty, inputs.T @ targets)
    return (tests @ weights).argmax(dim=-1)


def _classify(
    encoder: TextEncoder, train: Sequence[Pair], test: Sequence[Pair], layer: int
) -> dict[str, Rows]:
    labels, answers = labels_of(train), labels_of(test)
    vectors, labels = centred_pairs(encoder, train)[0, layer, labels >= 0], labels[labels >= 0]
    english, german = ridge_classifier(vectors, labels, centred_pairs(encoder, test)[:, layer])
    choices = {ENGLISH: english, GERMAN: german, MAJORITY: labels.mode().values}
    return {name: _rows((x == answers)[answers >= 0]) for name, x in choices.items()}


def _rows(right: Tensor) -> Rows:
    return [[int(x), 1] for x in right.tolist()]
