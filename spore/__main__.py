"""`python -m spore` is the `spore` command."""

import sys

from spore.cli import main

if __name__ == "__main__":
    sys.exit(main())
