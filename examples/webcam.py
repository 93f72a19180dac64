"""Watch hands live: python examples/webcam.py [CAMERA INDEX or VIDEO]. Escape or Q ends it."""

import sys

import spore
from spore.hand.window import Window

source = sys.argv[1] if len(sys.argv) > 1 else "0"

with Window("spore") as window:
    for frame in spore.track(int(source) if source.isdecimal() else source, fov=60):
        if not window.show(spore.draw(frame.image, frame.hands, mirror=source.isdecimal())):
            break
