"""Does a contrastive loss on sentences add to TLM?

The shipped MLM encoder goes on training, three times on the same English and German pairs, for the
same number of updates. The batches and the loss are those of lesson 05.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

from torch import Tensor
from torch.nn import functional as F

from course_kit.data.corpora import load_parallel
from course_kit.encoders.loading import load_encoder
from course_kit.encoders.pretraining import batches_for, continuing_recipe, pair_examples
from course_kit.encoders.probes import retrieval_by_layer
from course_kit.findings import Finding, condition_name
from course_kit.scale import held_out_size
from course_kit.training import train
from course_kit.training.progress import progress_bar
from course_lib.models import InfoXLM
from course_lib.objectives.contrastive import xlco_loss
from course_lib.objectives.masking import PairBatch
from course_tools.experiments.conditions import Run, run_seeds
from course_tools.experiments.contrasts import Contrast, conclude, scores_of
from course_tools.experiments.encoders.evaluation import (
    GERMAN,
    MATTERS,
    MEAN_STATE,
    POOLINGS,
    percent,
    tested,
)

CLAIM = "XLCo aligns sentences better than MLM and TLM do without it (Chi et al. 2021)."
MLM, TLM, XLCO = CONDITIONS = "MLM", "MLM+TLM", "MLM+TLM+XLCo"
CONTRASTS = [
    Contrast(
        f"{name}: with XLCo − {TLM}",
        [condition_name(XLCO, test)],
        [condition_name(TLM, test)],
        MATTERS,
    )
    for name, test in {"retrieval": MEAN_STATE, "German classification": GERMAN}.items()
]
FULL_UPDATES = 1500


def step_loss(model: InfoXLM, batch: PairBatch, with_xlco: bool) -> tuple[Tensor, int]:
    """As in the paper, MLM and TLM each have a mean of their own."""
    layers = model.encoder(batch.ids, batch.positions, batch.languages, batch.attention_mask)
    logits = model.encoder.output(layers[-1].flatten(0, 1)[batch.loss_positions])
    token_losses = F.cross_entropy(logits, batch.target, reduction="none")
    is_tlm = batch.loss_positions // batch.ids.size(1) >= len(batch.original_ids)
    xlco = xlco_loss(model, batch, layers) if with_xlco else logits.new_zeros(())
    mlm, tlm = (x.sum() / max(1, len(x)) for x in (token_losses[~is_tlm], token_losses[is_tlm]))
    return mlm + tlm + xlco, len(token_losses)


def run(scale: str, seeds: list[int], work: Path) -> Finding:
    corpus, recipe = load_parallel("multi30k", "en", "de"), continuing_recipe(scale)
    size, steps = held_out_size(scale), FULL_UPDATES if scale == "full" else recipe.settings.steps
    settings = replace(recipe.settings, steps=steps)

    def continued(condition: str, seed: int) -> Run:
        encoder = load_encoder("xlm-mlm")
        examples = pair_examples(encoder, corpus, corpus.train)
        batches = batches_for(encoder, examples, condition, recipe, seed)
        model = InfoXLM(encoder.model, temperature=recipe.temperature)
        loss = partial(step_loss, with_xlco=condition == XLCO)
        with progress_bar(condition, steps) as callback:
            train(model, batches, loss, settings, callback=callback)
        items = tested(encoder, corpus, size)
        layers = retrieval_by_layer(encoder, corpus.test[:size])
        return {"updates": steps, "best_update": steps, "items": items, "layers": layers}

    conditions = {x: partial(continued, x) for x in CONDITIONS}
    runs = run_seeds(conditions, (corpus, recipe, steps, size), seeds, work)
    scores = scores_of(runs, percent)
    retrieval = [condition_name(x, pooling) for x in CONDITIONS for pooling in POOLINGS]
    details = {
        "mean state by layer": {x: [run["layers"] for run in runs[x]] for x in runs},
        "candidates": size,
    }
    return conclude(
        "xlco", CLAIM, CONTRASTS, {x: scores[x] for x in retrieval}, runs,
        metric="English sentences that find their German at rank 1 (%)",
        data=corpus.name, scale=scale, seeds=seeds, details=details, other_scores=scores,
    )  # fmt: skip
