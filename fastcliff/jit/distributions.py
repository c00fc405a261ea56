"""The draws of NumPy's `Generator`, bit for bit, as methods of the compiled one at any width."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.np.random import _constants as ziggurat

from fastcliff.jit.functions import by_type, inline, outline
from fastcliff.jit.generator import (
    LOW,
    NO_SPARE,
    Generator,
    integers,
    owing,
    random,
    raw,
    raw_where,
    settle,
)
from fastcliff.jit.hints import seldom
from fastcliff.jit.memory import data_of, group_at
from fastcliff.jit.struct import lanes_at
from fastcliff.jit.vector import in_lane, real, where, with_lane
from fastcliff.jit.words import as_real, bits, lowest_bit, signed, unsigned

_INSIDE, _WIDTHS = ziggurat.ki_double.astype(np.int64), ziggurat.wi_double
_LAYERS = np.column_stack([_INSIDE, _WIDTHS]).ravel()
_HEIGHTS, _TAIL = ziggurat.fi_double, ziggurat.ziggurat_nor_r
_INVERSE_TAIL = ziggurat.ziggurat_nor_inv_r
_EXP_INSIDE, _EXP_WIDTHS = ziggurat.ke_double.astype(np.int64), ziggurat.we_double
_EXP_HEIGHTS, _EXP_TAIL = ziggurat.fe_double, ziggurat.ziggurat_exp_r


@outline
def _normal_from(rng: Generator, word: int) -> float:
    """Standard normal, by the ziggurat method (Marsaglia and Tsang, 2000), given its first bits."""
    while True:
        layer, size = word & 0xFF, word >> 9 & 2**52 - 1
        sign = -1.0 if word & 0x100 else 1.0
        x = size * _WIDTHS[layer]
        if size < _INSIDE[layer]:
            return sign * x
        while layer == 0:
            x = -_INVERSE_TAIL * math.log1p(-random(rng))
            if -2 * math.log1p(-random(rng)) > x * x:
                return -(_TAIL + x) if size & 0x100 else _TAIL + x
        height = (_HEIGHTS[layer - 1] - _HEIGHTS[layer]) * random(rng) + _HEIGHTS[layer]
        if _is_under_curve(height, x, layer):
            return sign * x
        word = signed(raw(rng))


@inline
def _is_under_curve(height: float, x: float, layer: int) -> bool:
    """`height < exp(-x² / 2)`. Bounds on exp, from the layer's edge, nearly always settle it."""
    edge = 2.0**52 * _WIDTHS[layer]
    gap, base = 0.5 * (edge * edge - x * x), _HEIGHTS[layer]
    low, high = base * (1 - 1e-9 + gap), base * (1 + 1e-9 + gap + gap * gap)
    if seldom((low <= height) & (height <= high)):
        return height < math.exp(-0.5 * x * x)
    return height < low


@inline
def normal_where(rng: Generator, wanted: Any) -> Any:
    """A standard normal in the lanes that want one. Nearly all lie inside their ziggurat layer."""
    word = rng.upcoming
    raw_where(rng, wanted)
    size = real(signed(word >> 9 & 2**52 - 1))
    limit, width = group_at(data_of(_LAYERS), signed(word & 0xFF), 2)
    drawn = as_real(unsigned(size * width) | word >> 8 << 63)
    outside = bits(wanted & (size >= limit))
    while seldom(outside):
        lane = lowest_bit(outside)
        value = _normal_from(lanes_at(rng, lane, 1), in_lane(signed(word), lane))
        drawn, outside = with_lane(drawn, lane, value), outside & outside - 1
    return drawn


@outline
def exponential(rng: Generator) -> float:
    while True:
        word = signed(raw(rng) >> 3)
        layer, size = word & 0xFF, word >> 8
        x = size * _EXP_WIDTHS[layer]
        if size < _EXP_INSIDE[layer]:
            return x
        if layer == 0:
            return _EXP_TAIL - math.log1p(-random(rng))
        drop = _EXP_HEIGHTS[layer - 1] - _EXP_HEIGHTS[layer]
        if drop * random(rng) + _EXP_HEIGHTS[layer] < math.exp(-x):
            return x


@outline
def _gamma(rng: Generator, shape: float, scale: float) -> float:
    """Marsaglia and Tsang (2000) for a shape above 1."""
    if shape <= 1:
        return scale * _small_gamma(rng, shape)
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        x = normal_where(rng, True)
        v = 1 + c * x
        if not v <= 0:
            v, u = v * v * v, random(rng)
            if u < 1 - 0.0331 * (x * x) * (x * x):
                return scale * (d * v)
            if math.log(u) < 0.5 * x * x + d * (1 - v + math.log(v)):
                return scale * (d * v)


@outline
def _small_gamma(rng: Generator, shape: float) -> float:
    if shape == 0 or shape == 1:
        return exponential(rng) if shape else 0.0
    while True:
        u, limit = random(rng), exponential(rng)
        if u > 1 - shape:
            y = -math.log((1 - u) / shape)
            u, limit = 1 - shape + shape * y, limit + y
        x = u ** (1 / shape)
        if x <= limit:
            return x


@outline
def _beta(rng: Generator, a: float, b: float) -> float:
    """A ratio of gammas; or Jöhnk's method, in logarithms where its powers underflow."""
    if not (a <= 1 and b <= 1):
        x = _gamma(rng, a, 1.0)
        return x / (x + _gamma(rng, b, 1.0))
    if a < 3e-103 and b < 3e-103:
        return 1.0 if (a + b) * random(rng) < a else 0.0
    while True:
        u, v = random(rng), random(rng)
        x, y = u ** (1 / a), v ** (1 / b)
        if x + y <= 1 and u + v > 0:
            if x > 0 and y > 0:
                return x / (x + y)
            gap = math.log(u) / a - math.log(v) / b
            if gap > 0:
                return math.exp(-math.log1p(math.exp(-gap)))
            return math.exp(gap - math.log1p(math.exp(gap)))


@outline
def _large_integer(rng: Generator, count: int) -> int:
    """Uniform in [0, count) for a count of 2**32 or more, by Lemire's method on 64 bits."""
    if count == 2**32:
        word, rng.spare = rng.spare, NO_SPARE
        if word < 0:
            word = signed(raw(rng))
            rng.spare = signed(unsigned(word) >> 32)
        return word & 2**32 - 1
    bound = unsigned(count)
    while True:
        word = raw(rng)
        if word * bound >= unsigned(-count) % bound:
            middle = (word >> 32) * (bound & LOW) + ((word & LOW) * (bound & LOW) >> 32)
            other = (word & LOW) * (bound >> 32) + (middle & LOW)
            return signed((word >> 32) * (bound >> 32) + (middle >> 32) + (other >> 32))


@inline
def _require(rng: Generator, valid: Any) -> None:
    if seldom(bits((rng.idle == 0) & (not valid))):
        raise ValueError("a parameter of a random draw is out of range")


def _in_each_lane(draw: Callable[..., float]) -> Callable[..., Any]:
    """`draw(rng, a, b)` for a vector of generators. Idle lanes draw nothing."""

    @inline
    def in_each_lane(rng: Generator, a: Any, b: Any) -> Any:
        drawn = real(rng.idle) * 0.0
        for lane in range(rng.width):
            one = lanes_at(rng, lane, 1)
            if not one.idle:
                value = draw(one, float(in_lane(a, lane)), float(in_lane(b, lane)))
                drawn = with_lane(drawn, lane, value)
        return drawn

    return in_each_lane


_gammas, _betas = _in_each_lane(_gamma), _in_each_lane(_beta)


@inline
def integers_now(rng: Generator, count: Any) -> Any:
    """`integers`, after which any other draw may follow."""
    drawn = integers(rng, rng.idle * 0 + count)
    if rng.width > 1:
        owed = owing(rng)
        while owed:
            settle(lanes_at(rng, lowest_bit(owed), 1))
            owed &= owed - 1
    return drawn


def _method(name: str, nrt: bool = False) -> Callable[[Callable[..., Any]], None]:
    def define(function: Callable[..., Any]) -> None:
        function.__name__ = f"rng.{name}"  # As messages show it.
        setattr(Generator, name, inline(function, nrt))

    return define


@_method("random")
def _random_method(rng: Generator) -> Any:
    return random(rng)


@_method("uniform")
def _uniform_method(rng: Generator, low: Any = 0.0, high: Any = 1.0) -> Any:
    return low + (high - low) * random(rng)


@_method("integers")
def _integers_method(rng: Generator, low: Any, high: Any = None) -> Any:
    if high is None:
        first, count = 0, int(low)
    else:
        first, count = int(low), int(high) - int(low)
    if seldom(bits(unsigned(count - 1) >= LOW)):
        _require(rng, count > 0)
        drawn = rng.idle * 0
        for lane in range(rng.width):
            one, size = lanes_at(rng, lane, 1), in_lane(count, lane)
            value = _large_integer(one, size) if size >= 2**32 else integers(one, size)
            drawn = with_lane(drawn, lane, value)
        return first + drawn
    return first + integers_now(rng, count)


@_method("standard_normal")
def _standard_normal_method(rng: Generator) -> Any:
    return normal_where(rng, True)


@_method("normal")
def _normal_method(rng: Generator, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    _require(rng, not scale < 0)
    return loc + scale * normal_where(rng, True)


@_method("gamma")
def _gamma_method(rng: Generator, shape: Any, scale: Any = 1.0) -> Any:
    _require(rng, not (shape < 0) | (scale < 0))
    return _gammas(rng, shape, scale)


@_method("beta")
def _beta_method(rng: Generator, a: Any, b: Any) -> Any:
    _require(rng, not (a <= 0) | (b <= 0))
    return _betas(rng, a, b)


@_method("choice", nrt=True)
def _choice_method(rng: Any, a: Any, p: Any = None) -> Any:
    if p is None:
        return _item(a, rng.integers(_count(a)))
    total = 0.0
    for place in range(len(p)):
        _require(rng, p[place] >= 0)
        total += p[place]
    _require(rng, (len(p) == _count(a)) & (abs(total - 1) <= 2.0**-26))
    drawn, running, chosen = random(rng), 0.0, 0
    for place in range(len(p) - 1):
        running += p[place]
        chosen += where(running / total <= drawn, 1, 0)
    return _item(a, chosen)


def _count(a: Any) -> int:
    """`choice` takes a sequence, or a number that stands for its range."""
    return len(a)


def _item(a: Any, place: int) -> Any:
    return a[place]


@by_type(_count, nrt=True)
def _count_for(a: Any) -> Any:
    return (lambda a: a) if isinstance(a, types.Integer) else _count


@by_type(_item, nrt=True)
def _item_for(a: Any, _: Any) -> Any:
    return (lambda a, place: place) if isinstance(a, types.Integer) else _item
