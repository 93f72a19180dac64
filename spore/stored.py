"""The base of everything that a model file can hold."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any, ClassVar, Self


class Stored:
    """A frozen dataclass, or an estimator, that model files hold by its kind and its fields.

    `class Grid(Stored, kind="grid")` gives the name in files, which outlives the class's own name and place. The kinds
    and their fields are the schema in docs/reference/model-format.md. A user's subclass names no kind, and goes by its
    own name. Caches, such as compiled layouts, are left out of files and pickles, and rebuilt on first use.
    """

    kinds: ClassVar[dict[str, type[Stored]]] = {}
    _kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        cls._kind = kind or cls.__name__
        if kind or not cls.__module__.startswith("spore."):
            Stored.kinds.setdefault(cls._kind, cls)

    @classmethod
    def _fields(cls) -> list[str]:
        """What a file may hold: the dataclass's fields, but for those with `metadata={"stored": False}`."""
        return [field.name for field in dataclasses.fields(cls) if field.metadata.get("stored", True)]  # type: ignore[arg-type]

    def _state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields()}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        loaded = cls(**state)
        loaded._check_loaded()
        return loaded

    def _check_loaded(self) -> None:
        """Raise ValueError if a file's values do not make a working object."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not self._is_cache(name)}

    def _is_cache(self, name: str) -> bool:
        return isinstance(getattr(type(self), name, None), functools.cached_property)


def require(condition: Any, message: str) -> None:
    """Raise ValueError with `message` unless `condition` holds."""
    if not condition:
        raise ValueError(message)
