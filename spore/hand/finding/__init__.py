"""From skin to located hands.

`search` goes through a picture's `regions`, finds `palms` in them, and by `cutting` at the wrist gets a `silhouette`.
`faces` rules out heads. `taught` is more lenient, for a user's own model.
"""

from spore.hand.finding.search import find_hands
from spore.hand.finding.silhouette import Silhouette

__all__ = ["Silhouette", "find_hands"]
