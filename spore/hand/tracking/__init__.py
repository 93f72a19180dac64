"""Hands in a video.

For each of its `frames`, `following` says which hand is which. It keeps `tracks`, a `face` and a model of the `skin`.
`filtering` then steadies each hand's orientation.
"""

from spore.hand.tracking.frames import Frame, track

__all__ = ["Frame", "track"]
