"""What lies under `images`, `video`, `labels` and `gloves`, which are the modules that users import.

batches     many images, on all cores
decoding    an image file's bytes to pixels
pixels      pixels of any type to a BGR photo or a mask; masks says which
playback    a video file or a stream to frames and their times (PyAV); recording is the way back
cameras     a camera's newest frame, timed by the clock
tables      read and write CSV
"""
