"""Telling by its content which library saved a file."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import os
import re
import zlib
from itertools import islice
from pathlib import Path

from spore.formats.files import describe_damage
from spore.formats.foreign import catboost, lightgbm, ubjson, xgboost
from spore.formats.foreign.model import ConvertedModel
from spore.stored import require

_BLOCK = 1 << 20  # bytes
# What a reader raises where a field is missing, or is not what it should be.
_DAMAGE = (
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    EOFError,
    zlib.error,
    gzip.BadGzipFile,
)

# What a file begins with, and why it is not read.
_REFUSED = {
    rb"\x80[\x02-\x05]|x[\x01\x5e\x9c\xda]": "it is a pickle, which can run code. If you trust it, load it with "
    "joblib or pickle, and convert the object",
    rb"PK": "it is a zip file. spore.load reads spore's own",
    rb"binf|CONFIG-offset|(?s:.{136,152})(reg|binary|multi|rank|count|survival):": "it has XGBoost's old binary "
    "format. Save it again as JSON or UBJSON",
    rb"booster\[0\]|\[\s*\{\s*\"nodeid\"": "it is XGBoost's dump, which lacks the base score. Use save_model",
    rb"\{\s*\"name\":\s*\"tree\"": "it is LightGBM's dump. Use save_model",
}


def read_file(path: str | os.PathLike[str]) -> ConvertedModel:
    """A model that XGBoost, LightGBM or CatBoost saved, under any name, and gzipped or not."""
    content = Path(path).read_bytes()
    try:
        return _read(_unpack(content) if content.startswith(b"\x1f\x8b") else content)
    except _DAMAGE as error:
        raise ValueError(f"cannot convert {path}: it is damaged: {describe_damage(error)}") from error
    except ValueError as error:
        raise ValueError(f"cannot convert {path}: {error}") from error


def _unpack(content: bytes) -> bytes:
    """Models shrink about fivefold, and a gzip bomb a thousandfold."""
    limit = (16 << 20) + 100 * len(content)
    with gzip.open(io.BytesIO(content)) as stream:
        unpacked = b"".join(islice(iter(lambda: stream.read(_BLOCK), b""), limit // _BLOCK + 1))
    require(len(unpacked) <= limit, "it unpacks to over 100 times its size. If you trust it, unpack it first")
    return unpacked


def _read(content: bytes) -> ConvertedModel:
    if content.startswith(b"CBM1"):
        return catboost.read_binary(content)
    if re.match(rb"\{[iUIlL]", content):
        return xgboost.read_saved(ubjson.parse(content))
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    content = (content.decode("utf-16").encode() if is_wide else content.removeprefix(codecs.BOM_UTF8)).lstrip()
    if re.match(rb"tree\r?\n", content):
        return lightgbm.read_text(content.decode())
    if content.startswith(b"{"):
        document = json.loads(content)
        if "learner" in document:
            return xgboost.read_saved(document)
        if "features_info" in document:
            return catboost.read_document(document)
    reasons = (reason for start, reason in _REFUSED.items() if re.match(start, content))
    raise ValueError(next(reasons, "it is no model of XGBoost, LightGBM or CatBoost"))
