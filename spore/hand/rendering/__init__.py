"""Silhouettes and depth of the 3D hand: `views` of the `flesh` on its skeleton."""

from spore.hand.rendering.views import SIZE, iterate_masks, render_depth, render_masks

__all__ = ["SIZE", "iterate_masks", "render_depth", "render_masks"]
