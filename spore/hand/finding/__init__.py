"""From an image to located hands.

In `photos`, the `detector` proposes and the reader confirms; `outlining` then draws each hand's edge.
In `masks`, a search for `palms` goes through the `regions`, and `cutting` takes the forearm off.
Either way the result is a `silhouette`.
"""

from spore.hand.finding.search import find_hands
from spore.hand.finding.silhouette import Silhouette

__all__ = ["Silhouette", "find_hands"]
