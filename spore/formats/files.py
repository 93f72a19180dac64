"""Model files: a zip of NumPy arrays and one JSON document. docs/reference/model-format.md is the specification."""

from __future__ import annotations

import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from spore.atomic import replacing
from spore.criteria import Criterion, Unavailable
from spore.formats.migration import from_version_1
from spore.parallel import count_threads, run_each
from spore.stored import Stored, require

FORMAT_VERSION = 2
MAX_BYTES = 16 << 30  # of all arrays, in memory
MAX_JSON_BYTES = 256 << 20
_SMALL_JSON = 4 << 20  # bytes. A longer description must also be in proportion to its file, so it is not deflated.
_LARGE_FILE = 32 << 20  # bytes. Its arrays are inflated side by side.
_CHUNK = 1 << 16  # items
_MOST_INFLATED = 1032  # bytes that one deflated byte can stand for
_NARROW = {"f": ("u1", "u2", "f2", "f4"), "i": ("u1", "i1", "u2", "i2", "i4")}


class _TooNew(Exception):
    """A file may be sound, but is from a later release."""


def save(model: Stored, path: str | os.PathLike[str]) -> None:
    """Write `model` to `path`, atomically. The same model always gives the same bytes."""
    arrays: list[np.ndarray] = []
    text = json.dumps({"format": "spore", "version": FORMAT_VERSION, "model": _describe(model, arrays)})
    require(len(text) <= MAX_JSON_BYTES, f"a model file holds at most {MAX_JSON_BYTES >> 20} MB of names and labels")
    require(sum(array.nbytes for array in arrays) <= MAX_BYTES, f"a model file holds at most {MAX_BYTES >> 30} GB")
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        method = zipfile.ZIP_DEFLATED if len(text) <= _SMALL_JSON else zipfile.ZIP_STORED
        archive.writestr(zipfile.ZipInfo("model.json"), text, method)
        for number, array in enumerate(arrays):
            content = io.BytesIO()
            np.save(content, _narrowest(array), allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{number}.npy"), content.getvalue(), *_compression(content.getvalue()))


def load(path: str | os.PathLike[str], find_kind: Callable[[str], type[Stored] | None] = Stored.kinds.get) -> Any:
    """Read a model file, and check it before compiled code sees it. No code from the file is run."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _check_sizes(archive, os.fstat(file.fileno()).st_size)
                model = _Reader(archive, find_kind).build(_read_description(archive))
                require(isinstance(model, Stored), "it holds no model")
                require(getattr(model, "__sklearn_is_fitted__", bool)(), "it holds no fitted model")
                return model
        except _TooNew as error:
            raise ValueError(f"{path} {error} upgrade spore") from None
        except MemoryError:  # which says nothing against the file
            raise
        except Exception as error:  # A damaged file can fail anywhere, from zlib to an estimator's own checks.
            raise ValueError(f"{path} is damaged, or is not a spore model: {describe_damage(error)}") from error


def describe_damage(error: Exception) -> str:
    """What an error in reading a file says of the file."""
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if isinstance(error, KeyError) and " " not in str(error):  # zipfile's own is a sentence
        return f"it lacks the entry {error}"
    return str(error) or type(error).__name__


def _check_sizes(archive: zipfile.ZipFile, size: int) -> None:
    """Refuse a zip bomb before any of it is inflated."""
    members = archive.infolist()
    require(sum(member.compress_size for member in members) <= size, "it is cut short, or its members overlap")
    methods = {member.compress_type for member in members}
    require(methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}, "it is compressed by a method other than deflate")
    limit = min(_SMALL_JSON + 100 * size, MAX_JSON_BYTES)
    require(archive.getinfo("model.json").file_size <= limit, f"its description is over {limit:,} bytes")


def _read_description(archive: zipfile.ZipFile) -> Any:
    """The model in `model.json`, in the current version."""
    with archive.open("model.json") as member:  # `archive.read` would inflate past the size that was checked
        document = json.loads(member.read(archive.getinfo("model.json").file_size))
    require(isinstance(document, dict) and document.get("format") == "spore", "it is another program's file")
    version = document["version"]
    require(type(version) is int and version > 0, f"its version is {version!r:.20}")
    if version > FORMAT_VERSION:
        raise _TooNew(f"has model format {version}, and this spore reads up to {FORMAT_VERSION}:")
    return from_version_1(document["model"]) if version == 1 else document["model"]


def _describe(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_describe(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _describe(list(value), arrays)}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _describe(item, arrays) for key, item in value.items()}}
    if isinstance(value, Mapping):
        return {"pairs": _describe(list(value.items()), arrays)}
    if isinstance(value, np.ndarray) and value.dtype.kind == "T":
        return {"strings": value.tolist()}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": _describe(list(value), arrays)}
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1, "dtype": value.dtype.str}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    if isinstance(value, FunctionType | partial):  # an oob_score
        return True
    if isinstance(value, Criterion) and not type(value).__module__.startswith("spore."):
        value = Unavailable(type(value).__name__)
    if isinstance(value, Stored):
        state = value._state()
        if undeclared := _undeclared(type(value), state):
            raise TypeError(f"{type(value).__name__} must declare {undeclared} in its class to save them")
        return {"kind": value._kind, "state": _describe(state, arrays)["dict"]}
    raise TypeError(f"a model file cannot hold a {type(value).__name__}: pickle this model instead")


def _undeclared(kind: type[Stored], state: dict[str, Any]) -> list[str]:
    """The fields that are not in the schema. A user's subclass has none, and may hold what it likes."""
    return sorted(state.keys() - kind._fields()) if kind.__module__.startswith("spore.") else []


def _compression(content: bytes) -> tuple[int, int | None]:
    """The method and its level. A large array is deflated lightly, and only if a sample of it shrinks by a third."""
    if len(content) < 4 << 20:
        return zipfile.ZIP_DEFLATED, 6
    sample = content[len(content) // 2 : len(content) // 2 + (1 << 16)]
    is_worthwhile = len(zlib.compress(sample, 1)) < 2 / 3 * len(sample)
    return (zipfile.ZIP_DEFLATED, 1) if is_worthwhile else (zipfile.ZIP_STORED, None)


def _narrowest(array: np.ndarray) -> np.ndarray:
    """The same values in the smallest type that holds them exactly."""
    for dtype in _NARROW.get(array.dtype.kind, ()):
        with np.errstate(all="ignore"):
            if np.dtype(dtype).itemsize < array.itemsize and all(
                np.array_equal(part.astype(dtype), part) for part in (array.flat[:64], array)
            ):
                return array.astype(dtype, order="C")
    return array.astype(array.dtype, order="C", copy=False)


class _Reader:
    def __init__(self, archive: zipfile.ZipFile, find_kind: Callable[[str], type[Stored] | None]) -> None:
        self.archive, self.find_kind, self.n_bytes = archive, find_kind, 0
        self.unread = set(archive.namelist())
        is_large = sum(member.compress_size for member in archive.infolist()) > _LARGE_FILE
        self.n_threads = count_threads(-1) if is_large else 1

    def build(self, item: Any) -> Any:
        match item:
            case list():
                return [self.build(part) for part in item]
            case {"tuple": list(parts)}:
                return tuple(self.build(parts))
            case {"dict": dict(parts)}:
                built: dict[str, Any] = {}
                arrays = [key for key, part in parts.items() if isinstance(part, dict) and "array" in part]
                run_each(lambda key: built.update({key: self.build(parts[key])}), arrays, self.n_threads)
                return {key: built[key] if key in built else self.build(part) for key, part in parts.items()}
            case {"pairs": list(parts)}:
                return dict(self.build(parts))
            case {"strings": list(parts)}:
                return np.array(parts, "T")
            case {"objects": list(parts)}:
                return np.fromiter(self.build(parts), object)
            case {"array": int(number), "dtype": str(dtype)}:
                return self.read_array(f"{number}.npy", np.dtype(dtype))
            case {"kind": str(name), "state": dict(state)}:
                kind = self.find_kind(name)
                if kind is None:
                    raise _TooNew(f"holds a {name}, a kind that is not defined here. Import it if it is yours, or else")
                if unknown := _undeclared(kind, state):
                    raise _TooNew(f"holds a {name} with the unknown fields {unknown}:")
                return kind._from_state(self.build({"dict": state}))
            case dict():
                raise ValueError(f"it has an entry with the keys {sorted(item)}")
        return item

    def read_array(self, name: str, dtype: np.dtype) -> np.ndarray:
        """Memory is taken only for bytes that the file can hold, whatever its headers claim."""
        require(name in self.unread, f"{name} is missing, or is used twice")
        self.unread.remove(name)
        with self.archive.open(name) as member:
            np.lib.format.read_magic(member)
            shape, is_fortran, stored = np.lib.format.read_array_header_1_0(member)
            is_type = stored == dtype or stored.str[1:] in _NARROW.get(dtype.kind, ())
            require(is_type and dtype.kind in "biufSUmM" and dtype.itemsize, f"{name} has the wrong type")
            # An empty array has no bytes to bear its other axes out, and code may size its results by those.
            is_shape = min(shape, default=0) >= 0 and (all(shape) or max(shape) <= _CHUNK)
            require(is_shape and not is_fortran, f"{name} has an impossible shape, or is not in C order")
            self.n_bytes += math.prod(shape) * dtype.itemsize
            require(self.n_bytes <= MAX_BYTES, f"it is over {MAX_BYTES >> 30} GB")
            entry = self.archive.getinfo(name)
            n_stored = math.prod(shape) * stored.itemsize
            require(n_stored <= min(entry.file_size, _MOST_INFLATED * entry.compress_size), f"{name} is cut short")
            stored = np.dtype("u1") if stored.kind == "b" else stored  # so that any byte but 0 becomes 1
            array = np.empty(shape, dtype.newbyteorder("="))
            for start in range(0, array.size, _CHUNK):  # in pieces that stay in the cache, so no array is held twice
                piece = array.reshape(-1)[start : start + _CHUNK]
                piece[:] = np.frombuffer(member.read(piece.size * stored.itemsize), stored, piece.size)
            require(not member.read(1), f"{name} is longer than its shape")
        return array
