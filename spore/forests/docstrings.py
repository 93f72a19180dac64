"""Docstrings that list inherited parameters too, so that `help()` on an estimator shows them all."""

from __future__ import annotations

import inspect
import re
from typing import TypeVar

Kind = TypeVar("Kind", bound=type)


def lists_inherited(kind: Kind) -> Kind:
    """Add its bases' entries to a class's `Parameters` and `Attributes`, where it has none of that name."""
    if kind.__doc__ is None:  # under python -OO
        return kind
    text = inspect.cleandoc(kind.__doc__)
    for title in ("Parameters", "Attributes"):
        section = re.compile(rf"^{title}\n-+\n(.*?)(?=\n\n|\Z)", re.MULTILINE | re.DOTALL)
        entries: dict[str, str] = {}
        for base in reversed(kind.__mro__):
            if found := section.search(inspect.cleandoc(base.__doc__ or "")):
                entries |= {entry.split()[0]: entry for entry in re.split(r"\n(?=\S)", found[1])}
        if entries:
            merged = "\n".join([title, "-" * len(title), *entries.values()])
            if own := section.search(text):
                text = text[: own.start()] + merged + text[own.end() :]
            else:
                text = text.replace("Examples\n-", f"{merged}\n\nExamples\n-")
    kind.__doc__ = text
    return kind
