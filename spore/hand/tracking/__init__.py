"""Hands in a video.

For each of its `frames`, the `tracks` say which hand is which, with the `finders` for photos and for masks.
`filters` then smooth each hand's answers.
"""

from spore.hand.tracking.frames import Frame, track

__all__ = ["Frame", "track"]
