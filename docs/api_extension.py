"""A Griffe extension that corrects what it reads from the package for the API pages."""

import re
from typing import Any

import griffe


class CorrectDocstrings(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.name == "__init__" or (obj.is_attribute and "property" not in obj.labels):
            # At run time these have Python's own docstrings: a default of True has that of bool.
            obj.docstring = None
        elif obj.docstring:
            # Griffe would show the first of {"left", "right"} as the default, whatever the signature says.
            choices = re.compile(r"(?<= : )\{(.*?)\}")
            obj.docstring.value = choices.sub(lambda match: match[1].replace(", ", " or "), obj.docstring.value)
