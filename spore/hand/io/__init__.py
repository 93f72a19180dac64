"""What lies under `images`, `video`, `labels` and `gloves`, which are the modules that users import.

pixels    tell a mask from a photo, and bring each into one form
tables    read and write CSV
"""
