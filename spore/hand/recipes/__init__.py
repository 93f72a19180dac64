"""The ways to learn angles and poses from an outline's `features`: `paper`, `default`, and the shipped `symmetric`."""

from spore.hand.recipes.base import Reading, Recipe
from spore.hand.recipes.default import DefaultRecipe
from spore.hand.recipes.paper import PaperRecipe
from spore.hand.recipes.symmetric import SymmetricRecipe

__all__ = ["RECIPES", "DefaultRecipe", "PaperRecipe", "Reading", "Recipe", "SymmetricRecipe"]

RECIPES: dict[str, type[DefaultRecipe | PaperRecipe]] = {"default": DefaultRecipe, "paper": PaperRecipe}
