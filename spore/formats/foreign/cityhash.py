"""CityHash64, version 1.0, by Pike and Alakuijala: the hash by which CatBoost knows a category."""

from __future__ import annotations

_MASK = 2**64 - 1
_K0, _K1, _K2, _K3 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F, 0xC949D7C7509E6557


def city_hash(data: bytes) -> int:
    """All sums and products are modulo 2**64, so they are cut only where high bits could come down."""
    n = len(data)

    def word(start: int, size: int = 8) -> int:
        return int.from_bytes(data[start : start + size], "little")

    def absorb(start: int, a: int, b: int) -> tuple[int, int]:
        a += word(start)
        last, middle = word(start + 24), a + word(start + 8) + word(start + 16)
        return middle + last, _rotate(b + a + last, 21) + _rotate(middle, 44) + a

    def half(a: int, start: int, z: int) -> tuple[int, int]:
        second = a + word(start)
        third = second + word(start + 8)
        return third + z, _rotate(a + z, 52) + _rotate(third, 31) + _rotate(a, 37) + _rotate(second, 7)

    if n == 0:
        return _K2
    if n < 4:
        return _mix((data[0] + (data[n // 2] << 8)) * _K2 ^ (n + (data[-1] << 2)) * _K3) * _K2 & _MASK
    if n <= 8:
        return _pair(n + (word(0, 4) << 3), word(n - 4, 4))
    if n <= 16:
        return _pair(word(0), _rotate(word(n - 8) + n, n)) ^ word(n - 8)
    if n <= 32:
        a, b, c, d = word(0) * _K1, word(8), word(n - 8) * _K2, word(n - 16) * _K0
        return _pair(_rotate(a - b, 43) + _rotate(c, 30) + d, a + _rotate(b ^ _K3, 20) - c + n)
    if n <= 64:
        v = half(word(0) + (n + word(n - 16)) * _K0, 8, word(24))
        w = half(word(16) + word(n - 32), n - 24, word(n - 8))
        return _mix(_mix((v[0] + w[1]) * _K2 + (w[0] + v[1]) * _K0) * _K0 + v[1]) * _K2 & _MASK

    x, y, z = word(0), word(n - 16) ^ _K1, word(n - 56) ^ _K0
    v, w = absorb(n - 64, n, y), absorb(n - 32, n * _K1, _K0)
    z += _mix(v[1]) * _K1
    x, y = _rotate(z + x, 39) * _K1, _rotate(y, 33) * _K1
    for start in range(0, (n - 1) // 64 * 64, 64):
        x = _rotate(x + y + v[0] + word(start + 16), 37) * _K1 ^ w[1]
        y = _rotate(y + v[1] + word(start + 48), 42) * _K1 ^ v[0]
        z = _rotate(z ^ w[0], 33)
        v, w = absorb(start, v[1] * _K1, x + w[0]), absorb(start + 32, z + w[1], y)
        x, z = z, x
    return _pair(_pair(v[0], w[0]) + _mix(y) * _K1 + z, _pair(v[1], w[1]) + x)


def _rotate(value: int, bits: int) -> int:
    value &= _MASK
    return (value >> bits | value << 64 - bits) & _MASK


def _mix(value: int) -> int:
    value &= _MASK
    return value ^ value >> 47


def _pair(low: int, high: int) -> int:
    factor = 0x9DDFEA08EB382D69
    return _mix((high ^ _mix((low ^ high) * factor)) * factor) * factor & _MASK
