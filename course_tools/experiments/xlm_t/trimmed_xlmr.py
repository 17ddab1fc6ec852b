"""XLM-R made small enough to fine-tune on a CPU: its lowest layers, and a corpus's subwords."""

import json
from collections.abc import Sequence
from typing import Any

from torch import nn

from course_kit.encoders.text_encoder import TextEncoder
from course_kit.encoders.xlmr import as_text_encoder
from course_lib.data.subwords import UNK
from course_lib.data.text import normalise


def trimmed(tokenizer: Any, model: Any, sentences: Sequence[str], layers: int) -> TextEncoder:
    """Keeps the subwords of `sentences` and their characters, and changes `model` to fit.

    The sentences are cut into the same subwords as before. Other text gets shorter ones.
    """
    import tokenizers
    import transformers

    state = json.loads(tokenizer.backend_tokenizer.to_str())
    vocabulary, text = state["model"]["vocab"], list(map(normalise, sentences))
    used = {x for row in tokenizer(text, add_special_tokens=False)["input_ids"] for x in row}
    characters = {character for x in used for character in vocabulary[x][0]}
    kept = [
        x for x, (piece, _) in enumerate(vocabulary) if x <= UNK or x in used or piece in characters
    ]
    state["model"]["vocab"] = [vocabulary[x] for x in kept]
    state["added_tokens"] = [token for token in state["added_tokens"] if token["id"] <= UNK]
    smaller = tokenizers.Tokenizer.from_str(json.dumps(state))

    rows = model.get_input_embeddings().weight[kept]
    model.set_input_embeddings(nn.Embedding.from_pretrained(rows))
    model.encoder.layer = model.encoder.layer[:layers]
    model.config.vocab_size, model.config.num_hidden_layers = len(kept), layers
    return as_text_encoder(transformers.PreTrainedTokenizerFast(tokenizer_object=smaller), model)
