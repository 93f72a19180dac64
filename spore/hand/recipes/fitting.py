"""Fit a recipe to a user's labelled images."""

import itertools
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from spore import metrics
from spore.hand.images import ImageLike, read_image
from spore.hand.io.batches import check_images, map_images
from spore.hand.papers.contours import PaperRecipe
from spore.hand.recipes import DefaultRecipe, PhotoRecipe, Recipe, ShippedRecipe
from spore.hand.recipes.targets import HandTargets
from spore.stored import require

RECIPES = ("default", "paper")


def recipe_for(
    parameters: dict[str, Any], images: Iterable[ImageLike], order: str | None, fitted: Recipe | None = None
) -> tuple[Any, Iterable[ImageLike]]:
    """The recipe of a `HandEstimator` for images like the first of these, and all the images again."""
    check_images(images)
    if fitted is not None and not isinstance(fitted, ShippedRecipe):
        return fitted, images
    rest = iter(images)  # a stream can be read only once, so its first image is put back afterwards
    first = list(itertools.islice(rest, 1))
    is_mask = all(read_image(image, order).ndim == 2 for image in first)
    images = images if isinstance(images, Sequence | np.ndarray) else itertools.chain(first, rest)
    if fitted is not None and is_mask:
        return fitted.masks, images
    kind = PaperRecipe if parameters["recipe"] == "paper" else DefaultRecipe if is_mask else PhotoRecipe
    return kind(**{name: value for name, value in parameters.items() if name != "recipe"}), images


def fit_recipe(
    parameters: dict[str, Any],
    images: Iterable[ImageLike],
    angles: ArrayLike | None,
    poses: ArrayLike | None,
    groups: ArrayLike | None,
    order: str | None,
) -> dict[str, Any]:
    """The fitted attributes of a `HandEstimator` with these parameters."""
    labels = HandTargets.checked(angles, poses, groups)
    n, (recipe, images) = len(labels.groups), recipe_for(parameters, images, order)
    # The matrices are small, so BLAS's own threads gain nothing, and on a busy machine they spin.
    with threadpool_limits(1, "blas"):
        candidates = list(map_images(partial(recipe.examples, n), images, order, recipe.n_jobs, recipe.verbose))
        require(len(candidates) == n, f"there are {len(candidates):,} images, but labels for {n:,}")
        picks = recipe.choose(candidates, labels.poses)
        found = np.array([hand is not None for hand in picks])
        require(found.sum() > 1, f"a hand was found in {found.sum()} of {n:,} images, and training takes at least 2")
        targets = labels.of_rows(found)
        chosen = [hand for hand in picks if hand is not None]
        points, proba = recipe.fit([example.features for example in chosen], targets)

    fitted = {"recipe_": recipe, "missed_": np.flatnonzero(~found), "oob_prediction_": None, "oob_poses_": None}
    fitted["boxes_"] = _on_all_rows(np.array([example.box for example in chosen]), found, 0)
    training = {"images": int(found.sum()), "kind": recipe.learns_from, "groups": len(set(labels.groups[found]))}
    if points is not None and targets.angles is not None:
        fitted["oob_prediction_"] = _on_all_rows(points, found, np.nan)
        training["cmae"] = metrics.cmae(targets.angles, np.nan_to_num(points))
    if proba is not None and targets.poses is not None:
        names = recipe.classes_[proba.argmax(axis=1)]
        fitted["oob_poses_"] = _on_all_rows(names, found, "")
        training["poses"] = np.unique(targets.poses, return_counts=True)[1].tolist()
        training["pose_accuracy"] = float(np.mean(names == targets.poses))
    return fitted | {"training_": training}


def _on_all_rows(values: np.ndarray, found: np.ndarray, blank: object) -> np.ndarray:
    rows = np.full((len(found), *values.shape[1:]), blank, values.dtype)
    rows[found] = values
    return rows
