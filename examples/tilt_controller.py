"""Steer by tilting your palm, and click by pinching: python examples/tilt_controller.py [CAMERA INDEX or VIDEO]"""

import math
import sys

import spore

DEAD_ZONE, FULL_TILT = 5, 35  # degrees
PINCHED, RELEASED = 30, 45  # millimetres between the fingertips; the gap keeps one pinch from clicking twice
THUMB_TIP, INDEX_TIP = 4, 8


def stick(degrees: float) -> float:
    """An angle as a joystick's axis, from -1 to 1."""
    return math.copysign(min(max(abs(degrees) - DEAD_ZONE, 0) / (FULL_TILT - DEAD_ZONE), 1), degrees)


source = sys.argv[1] if len(sys.argv) > 1 else "0"
driver, is_pinching = None, False
for frame in spore.track(int(source) if source.isdecimal() else source, joints=True):
    # The first hand keeps control for as long as it is in view.
    hand = min(frame.hands, key=lambda hand: hand.id != driver, default=None)
    if hand is None:
        continue
    driver, gap = hand.id, math.dist(*hand.landmarks_3d[[THUMB_TIP, INDEX_TIP]])
    if not is_pinching and gap < PINCHED:
        print(f"{frame.time:.2f} click", flush=True)
    is_pinching = gap < (RELEASED if is_pinching else PINCHED)
    # The camera faces you, so its right is your left.
    print(f"{frame.time:.2f} steer {stick(-hand.azimuth):+.2f} {stick(hand.elevation):+.2f}", flush=True)
