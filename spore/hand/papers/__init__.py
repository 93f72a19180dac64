"""Both papers' own pipelines, as they describe them.

Asad and Slabaugh: fixed skin histograms (`spore.hand.skin.histogram_skin`), then `contours` and a staged forest.
Rosales and others: `faces` seed an `adaptive_skin` model for `following` the hands; their `moments` go to specialized
maps, which `spore.hand.paper_joints` trains.
"""

from spore.hand.papers.following import follow_skin

__all__ = ["follow_skin"]
