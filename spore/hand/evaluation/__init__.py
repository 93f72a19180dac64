"""Judge a model on labelled images.

scores          errors in angles and poses
overlap         of boxes and of masks
comparison      the default recipe beside the paper's methods
contact_sheet   the hands that a model learned from, as one picture
"""

from spore.hand.evaluation.overlap import box_iou, mask_iou
from spore.hand.evaluation.scores import Evaluation

__all__ = ["Evaluation", "box_iou", "mask_iou"]
