"""The names by which each model can be trained."""

from kinflow_training.errors import UnknownRecipeError
from kinflow_training.registry import DEMOGRAPHICS, HASHTAGS

RECIPES = {
    DEMOGRAPHICS: ("default", "propagation", "beta", "gamma", "logistic", "mlp", "cnn", "cnn+mlp"),
    HASHTAGS: ("default", "pairs", "bag"),
}


def check_recipe(model: str, recipe: str) -> None:
    if recipe not in RECIPES[model]:
        raise UnknownRecipeError(f"{model} has no recipe {recipe!r}. Choose from {', '.join(RECIPES[model])}.")
