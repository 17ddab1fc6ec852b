"""Presets for the translators that are trained from scratch: a `Recipe` for each scale."""

from course_kit.scale import current_scale
from course_kit.training.presets import SMOKE
from course_kit.translation.recipe import Recipe
from course_lib.models import RNNConfig, TransformerConfig
from course_lib.training import Settings

_LSTM = {
    "smoke": Recipe(RNNConfig(600, 600, dim=48), SMOKE, 256),
    "binder": Recipe(RNNConfig(3000, 2000), Settings(1600, 1e-2), 512),
    "laptop": Recipe(RNNConfig(3000, 2000, dim=256), Settings(2400, 8e-3, validate_every=300), 512),
    "full": Recipe(
        RNNConfig(3000, 2000, dim=256, dropout=0.1), Settings(5000, 8e-3, validate_every=500), 1024
    ),
    "gpu": Recipe(
        RNNConfig(8000, 6000, dim=1024, dropout=0.4), Settings(4000, 2e-3, validate_every=400), 4096
    ),
}

# Lesson 08 builds its model without ties.
SMALL_TRANSFORMER = TransformerConfig(3000, 2000, tie="none")
_TRANSFORMER = {
    "smoke": Recipe(TransformerConfig(600, 600, dim=32, feed_forward=64, tie="none"), SMOKE, 256),
    "binder": Recipe(SMALL_TRANSFORMER, Settings(1400, 3e-3, warmup=0.3), 512),
    # Chosen on validation data. This learning rate and weight decay add over 2 BLEU to a short run.
    "laptop": Recipe(SMALL_TRANSFORMER, Settings(1200, 7e-3, warmup=0.3, weight_decay=0.3), 1024),
    "full": Recipe(
        TransformerConfig(3000, 2000, dropout=0.1, tie="none"),
        Settings(5000, 4e-3, validate_every=500),
        1024,
    ),
    "gpu": Recipe(
        TransformerConfig(8000, 6000, 512, 8, 2048, 6, 6, dropout=0.3, tie="none"),
        Settings(4000, 1e-3, warmup=0.25, validate_every=400),
        4096,
    ),
}


def lstm_recipe(scale: str | None = None) -> Recipe:
    """To train an LSTM translator without attention."""
    return _LSTM[current_scale(scale)]


def transformer_recipe(scale: str | None = None) -> Recipe:
    """To train a Transformer translator from scratch."""
    return _TRANSFORMER[current_scale(scale)]


def hunger_budgets(scale: str | None = None) -> list[int]:
    """The sizes of lesson 09's corpora, in English words."""
    small = {"smoke": [300, 600, 1200], "binder": [2500, 5000, 10_000]}
    small["laptop"] = [2500, 10_000, 40_000]
    return small.get(current_scale(scale), [2500 * 2**n for n in range(7)])


def hunger_recipe(words: int, scale: str | None = None) -> Recipe:
    """An LSTM with attention, whose vocabulary and steps grow with the square root of `words`."""
    root, chosen = words**0.5, current_scale(scale)
    dim, steps_factor = {"smoke": (24, 0.4), "full": (128, 8), "gpu": (256, 16)}.get(
        chosen, (96, 7)
    )
    vocab, steps = 350 + round(6 * root), 4 * round(steps_factor * root / 4)
    model = RNNConfig(vocab, vocab, dim, dropout=0.3, attention=True)
    settings = Settings(steps, 1e-2, validate_every=steps // 4, cpu_half=chosen == "full")
    return Recipe(model, settings, 384, early_stopping=True)
