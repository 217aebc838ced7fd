"""What the recipes under `zoo/` share: their interface and their training loop."""

from keras_spatial.recipes.recipe import (
    Plan,
    Query,
    Recipe,
    Report,
    Run,
    find_recipe,
    warmup_cosine,
)
from keras_spatial.recipes.training import fit, train

__all__ = [
    "Plan",
    "Query",
    "Recipe",
    "Report",
    "Run",
    "find_recipe",
    "fit",
    "train",
    "warmup_cosine",
]
