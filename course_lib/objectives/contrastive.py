"""InfoXLM's crosslingual contrastive loss, XLCo (Chi et al. 2021)."""

import torch
from torch import Tensor
from torch.nn import functional as F

from course_lib.models.infoxlm import InfoXLM, enqueue, momentum_update
from course_lib.objectives.cross_entropy import output_cross_entropy
from course_lib.objectives.masking import PairBatch

CENTERING_STEPS = 1200


def info_nce(queries: Tensor, keys: Tensor, temperature: float) -> Tensor:
    """Mean loss of queries [n, dim] and keys [n or more, dim]. Key i is query i's positive."""
    scores = (queries @ keys.T).float() / temperature
    return F.cross_entropy(scores, torch.arange(len(queries), device=queries.device))


def xlco_loss(
    model: InfoXLM, batch: PairBatch, states: list[Tensor], centring: float | Tensor = 1.0
) -> Tensor:
    """XLCo on the rows that are not TLM rows. Training updates the momentum encoder and queue."""
    momentum_encoder, rows = model.momentum_encoder, len(batch.original_ids)
    if model.training:
        momentum_update(momentum_encoder, model.encoder, model.momentum)

    # The queries are the encoder's [CLS] vectors, and the keys those of the translations.
    with torch.no_grad():
        positions, languages = batch.positions[:rows], batch.languages[:rows]
        x = momentum_encoder.embed(batch.original_ids, positions, languages)
        key_states = momentum_encoder.hidden_states(x, batch.attention_mask[:rows], model.layer)
    queries = _centred(states[model.layer].flatten(0, 1)[batch.cls_positions], centring)
    keys = _centred(key_states[-1].flatten(0, 1)[batch.cls_positions.flip(1)], centring)

    # A query's own sentence must not be one of its negatives. So the first sentences are compared
    # with the second ones and the queue, and then the other way round.
    first, second = (
        info_nce(queries[:, side], torch.cat([keys[:, side], model.queue]), model.temperature)
        for side in (0, 1)
    )
    if model.training:
        model.queue = enqueue(model.queue, keys.flatten(0, 1))
    return (first + second) / 2


def infoxlm_loss(model: InfoXLM, batch: PairBatch) -> tuple[Tensor, int]:
    """The mean loss of all the masked tokens, plus XLCo; and the number of those tokens."""
    states = model.encoder(batch.ids, batch.positions, batch.languages, batch.attention_mask)
    # A batch's sentences are similar in length, so centring hides from the loss how much a vector
    # depends on length. In a long run it therefore fades out.
    xlco = xlco_loss(model, batch, states, (1 - model.steps_trained / CENTERING_STEPS).clamp(min=0))
    if model.training:
        model.steps_trained = model.steps_trained + 1

    masked_states = states[-1].flatten(0, 1).index_select(0, batch.loss_positions)
    masked_loss = output_cross_entropy(model.encoder.output, masked_states, batch.target)
    return masked_loss + xlco, len(batch.target)


def _centred(vectors: Tensor, share: float | Tensor) -> Tensor:
    """Unit vectors [rows, 2, dim], after subtracting this `share` of each side's mean.

    At first all [CLS] vectors are nearly the same. Without centring, a key in the queue would
    differ from a new one more by its age than by its meaning.
    """
    return F.normalize(vectors - share * vectors.mean(dim=0), dim=2)
