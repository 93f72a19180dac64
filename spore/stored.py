"""The base of everything that a model file can hold."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any, ClassVar, Self


class Stored:
    """A frozen dataclass, or an estimator, that model files and pickles hold by its fields.

    Caches, such as compiled layouts, are left out and rebuilt on first use.
    """

    kinds: ClassVar[dict[str, type[Stored]]] = {}

    def __init_subclass__(cls) -> None:
        Stored.kinds.setdefault(cls.__name__, cls)

    def _state(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self) if field.init}  # type: ignore[arg-type]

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
