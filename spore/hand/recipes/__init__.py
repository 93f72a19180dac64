"""The ways to learn angles and poses from a found hand.

On the reader's view of a photo: `shipped`, and `photos` for a user's own.
On the `features` of an outline: `symmetric` is shipped, and `default` is for a user's own.
The SPORE paper's is in `spore.hand.papers`. `base` says what a recipe does, and `fitting` picks one and trains it.
"""

from spore.hand.recipes.base import Reading, Recipe
from spore.hand.recipes.default import DefaultRecipe
from spore.hand.recipes.photos import PhotoRecipe
from spore.hand.recipes.shipped import ShippedRecipe
from spore.hand.recipes.symmetric import SymmetricRecipe

__all__ = ["DefaultRecipe", "PhotoRecipe", "Reading", "Recipe", "ShippedRecipe", "SymmetricRecipe"]
