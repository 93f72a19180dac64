"""Seeded damage to model files. Most of it keeps a file well formed, so that it gets past checksums and syntax."""

import copy
import gzip
import io
import json
import zipfile
from collections import defaultdict

import numpy as np

from spore.formats.foreign import ubjson

NAN, INF = float("nan"), float("inf")
NUMBERS = [-1, 0, 1, 2, 3, 40, 255, 65536, 2**22, 2**24 - 1, 2**28, 2**31 - 1, 2**31, 2**32, 2**63, -(2**31), 10**30]
NUMBERS += [0.5, -0.0, 1e-320, 1e38, 1e308, NAN, INF, -INF]
OTHERS = [None, True, False, "", "x", "\ud800", [], [[]], [None], {}, {"tuple": []}, {"objects": [1]}, {"dict": {}}]
DTYPES = ["?", "i1", "<i4", ">i4", "<i8", "<u8", "<f2", "<f4", "<f8", "<c16", "<U2", "<U0", "V0", "O", "<M8[s]"]


def damage(content, rng):
    """Any of our parsers' files, with one change or a few."""
    if rng.random() < 0.1:
        return damage_bytes(content, rng)
    if content.startswith(b"\x1f\x8b"):
        return gzip.compress(damage(gzip.decompress(content), rng), mtime=0)
    by_start = {b"PK": damage_zip, b"tr": damage_text, b"{L": damage_ubjson}
    return by_start.get(content[:2], damage_json)(content, rng)


def times(rng):
    return range(rng.choice([1, 1, 1, 2, 4]))


def damage_bytes(content, rng):
    content, place = bytearray(content), rng.randrange(len(content))
    if rng.random() < 0.3:
        return bytes(content[:place] + rng.choice([b"", content[place + 1 :], b"[" * 5000 + content[place:]]))
    for _ in times(rng):
        content[rng.randrange(len(content))] = rng.choice([0, 1, 127, 128, 255, rng.randrange(256)])
    return bytes(content)


def places(item, name=""):
    """Every (name, container, key) in a document. The items of a list share its name."""
    for key in item if isinstance(item, dict) else range(len(item)) if isinstance(item, list) else ():
        own = f"{name.rpartition('/')[2]}/{key}" if isinstance(key, str) else f"{name}*"
        yield own, item, key
        yield from places(item[key], own)


def damage_document(document, rng):
    """Each name is as likely as any other, or long lists would take all the damage."""
    by_name = defaultdict(list)
    for name, *place in places(document):
        by_name[name].append(place)
    for _ in times(rng):
        namesakes = rng.choice(list(by_name.values()))
        (container, key), (other, other_key) = rng.choice(namesakes), rng.choice(namesakes)
        if rng.random() < 0.3:
            other, other_key = rng.choice(rng.choice(list(by_name.values())))
        try:
            if rng.random() < 0.12:
                del container[key]
            else:
                container[key] = copy.deepcopy(
                    other[other_key] if rng.random() < 0.25 else changed(container[key], rng)
                )
        except LookupError:  # an earlier change took the place away
            continue
    return document


def changed(value, rng):
    """Most often a value of the same type. Small numbers make cycles and shared children of a tree's indices."""
    if rng.random() < 0.25:
        return rng.choice([*OTHERS, *NUMBERS[:3], NAN, [value], json.loads("[" * 100 + "]" * 100)])
    if isinstance(value, list):
        return rng.choice([value[1:], value[:-1], value[:1], value[::-1], value * 2, value[:3] * 30, []])
    if isinstance(value, str):
        return rng.choice(DTYPES) if value[:1] in ("<", "|") else str(rng.choice(NUMBERS))
    if isinstance(value, int | float):
        return rng.choice([rng.choice(NUMBERS), rng.choice(NUMBERS), rng.randrange(8), value + 1, value - 1, -value])
    return rng.choice(OTHERS)


def damage_json(content, rng):
    return json.dumps(damage_document(json.loads(content), rng)).encode()


def damage_ubjson(content, rng):
    if rng.random() < 0.3:  # a marker, or the count that follows one
        place = rng.choice([place for place, byte in enumerate(content) if byte in b"L$#["])
        count = b"L" + rng.choice([-1, 0, 1, 2**31, 2**62]).to_bytes(8, signed=True)
        marker = bytes([rng.choice(b"[]{}$#ZTSiLdD")])
        return content[:place] + rng.choice([count + content[place + 9 :], marker + content[place + 1 :]])
    document = json.loads(json.dumps(ubjson.parse(content), default=np.ndarray.tolist))
    return as_ubjson(damage_document(document, rng))


def as_ubjson(value):
    def length(items):
        return b"L" + len(items).to_bytes(8)

    if isinstance(value, dict):
        return b"{" + b"".join(as_ubjson(key)[1:] + as_ubjson(item) for key, item in value.items()) + b"}"
    if isinstance(value, list) and value and all(type(item) is float for item in value):
        return b"[$d#" + length(value) + np.array(value, ">f4").tobytes()
    if isinstance(value, list) and all(type(item) is int and abs(item) < 2**31 for item in value):
        return b"[$l#" + length(value) + np.array(value, ">i4").tobytes()
    if isinstance(value, list):
        return b"[#" + length(value) + b"".join(map(as_ubjson, value))
    if isinstance(value, str):
        return b"S" + length(text := value.encode(errors="surrogatepass")) + text
    if value is None or isinstance(value, bool):
        return {None: b"Z", True: b"T", False: b"F"}[value]
    is_long = isinstance(value, int) and abs(value) < 2**63
    return b"L" + value.to_bytes(8, signed=True) if is_long else b"D" + np.array(value, ">f8").tobytes()


def damage_text(content, rng):
    """LightGBM's lines of `name=words`. The report on its training, after the trees, is left out."""
    trees, end, report = content.decode().partition("\nend of trees")
    lines, (*_, labels) = trees.split("\n"), report.partition("pandas_categorical:")
    for _ in times(rng):
        place = rng.randrange(len(lines))
        name, _, value = lines[place].partition("=")
        words = value.split(" ")
        if rng.random() < 0.65:
            word = rng.randrange(len(words))
            prefix = "".join(words[word].rpartition(":")[:2])
            words[word] = prefix + str(rng.choice([rng.choice(NUMBERS), rng.randrange(-5, 12), rng.choice(words)]))
        else:
            words = rng.choice([words[1:], words[::-1], words * 2, words[:1], ["x"]])
        lines[place] = "" if rng.random() < 0.08 else f"{name}={' '.join(words)}"
    if rng.random() < 0.1:
        labels = json.dumps(damage_document([json.loads(labels)], rng))[1:-1]
    return ("\n".join(lines) + f"{end}\n\npandas_categorical:{labels}").encode()


def damage_array(content, rng):
    array, out, roll = np.load(io.BytesIO(content)), io.BytesIO(), rng.random()
    if roll < 0.1:  # a header that its data does not bear out
        shape = rng.choice([(), (-1,), (2**28,), (2**62, 0), (0, 2**62), (2**40, 2**40), (*array.shape, 1)])
        header = {
            "descr": rng.choice([array.dtype.str, rng.choice(DTYPES)]),
            "fortran_order": roll < 0.02,
            "shape": shape,
        }
        np.lib.format.write_array_header_1_0(out, header)
        return out.getvalue() + rng.choice([b"", array.tobytes()])
    if roll < 0.35 or array.size == 0:
        array = np.atleast_1d(array)
        array = rng.choice([array[1:], array[::-1], array[:0], array[..., :1], array[None], array.T, np.tile(array, 2)])
    elif roll < 0.5:
        first, second = rng.randrange(array.size), rng.randrange(array.size)
        array.flat[[first, second]] = array.flat[[second, first]]
    else:
        # A file holds an array in the narrowest type that can, which would cut most of these values short.
        array = (
            array.astype({"u": "i4", "i": "i4", "f": "f4"}.get(array.dtype.kind, array.dtype)) if roll < 0.8 else array
        )
        value = np.array(float(rng.choice(NUMBERS))).astype(array.dtype)
        array.flat[rng.randrange(array.size) if rng.random() < 0.8 else slice(None)] = value
    np.save(out, array)
    return out.getvalue()


def damage_zip(content, rng):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(out, "w") as damaged:
        names = source.namelist()
        victims = rng.choices(names, k=len(times(rng))) if rng.random() < 0.5 else ["model.json"]
        for name in names:
            harm = damage_bytes if rng.random() < 0.08 else damage_json if name == "model.json" else damage_array
            damaged.writestr(name, harm(source.read(name), rng) if name in victims else source.read(name))
    return out.getvalue()
