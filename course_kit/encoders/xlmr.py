"""XLM-R's weights and vocabulary, as the course's own `TextEncoder`."""

import re
from collections.abc import Sequence
from typing import Any

import torch

from course_kit.encoders.text_encoder import TextEncoder
from course_kit.huggingface import XLMR, PretrainedSubwords, load_pretrained
from course_lib.data.subwords import BOS, PAD
from course_lib.errors import CourseError
from course_lib.models import XLM, XLMConfig

TAG_ROWS = 11  # embeddings added for language tags, as many as our own vocabularies have
_WEIGHT_NAMES = {
    "attention.self.": "self_attention.",
    "attention.output.dense": "self_attention.out",
    "attention.output.LayerNorm": "self_norm",
    "intermediate.dense": "feed_forward.0",
    "output.dense": "feed_forward.2",
    "output.LayerNorm": "feed_forward_norm",
    "encoder.layer.": "stack.layers.",
    "embeddings.LayerNorm": "norm",
}


def load_xlm_roberta(name: str = XLMR) -> TextEncoder:
    return as_text_encoder(*load_pretrained(name))


def as_text_encoder(tokenizer: Any, model: Any) -> TextEncoder:
    xlm = from_xlm_roberta(model)
    return TextEncoder(xlm, _XLMRSubwords(tokenizer, xlm.config.vocab))


@torch.no_grad()
def from_xlm_roberta(model: Any) -> XLM:
    """An XLM with the hidden states of this `XLMRobertaModel`. Its ids 0 and 1 change places."""
    config, tables = model.config, model.embeddings
    activation = getattr(config, "hidden_act", None)
    same_blocks = (config.model_type, activation) == ("xlm-roberta", "gelu")
    if not same_blocks or (config.layer_norm_eps, config.pad_token_id) != (1e-5, 1):
        raise CourseError(f"This {config.model_type} model is not built as {XLMR} is; choose that.")
    # XLM-R's positions count from 2, and every token also gets the embedding of token type 0.
    positions = tables.position_embeddings.weight[2:] + tables.token_type_embeddings.weight[0]
    sizes = XLMConfig(
        config.vocab_size + TAG_ROWS, 0, config.hidden_size, config.num_attention_heads,
        config.intermediate_size, config.num_hidden_layers, len(positions),
    )  # fmt: skip
    # XLM-R has no language tags. Their embeddings are random, but the same on every loading.
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        xlm = XLM(sizes)
    pattern = re.compile("|".join(map(re.escape, _WEIGHT_NAMES)))
    weights = {
        pattern.sub(lambda x: _WEIGHT_NAMES[x[0]], k): v for k, v in model.state_dict().items()
    }
    xlm.load_state_dict(weights | {"positions.weight": positions}, strict=False)
    xlm.tokens.weight[:-TAG_ROWS] = tables.word_embeddings.weight
    xlm.tokens.weight[[PAD, BOS]] = xlm.tokens.weight[[BOS, PAD]]
    xlm.output.bias.zero_()
    return xlm.to(model.device).eval()


class _XLMRSubwords(PretrainedSubwords):
    """With language tags after the tokenizer's own ids."""

    def __init__(self, tokenizer: Any, size: int) -> None:
        super().__init__(tokenizer)
        self._size = size

    def __len__(self) -> int:
        return self._size

    @property
    def tags(self) -> list[int]:
        return list(range(self._size - TAG_ROWS, self._size))

    def decode(self, ids: Sequence[int]) -> str:
        return super().decode([i for i in ids if i < self._size - TAG_ROWS])
