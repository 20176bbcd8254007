"""The form in which samplers are pickled, which every later release must open.

A pickle holds `restore`, the sampler's public name, a version and its attributes as built-in
types. It names no other module, of ours or of NumPy's, so those are free to move. To change what a
sampler stores, raise VERSION and convert the older form in its `_upgrade`.
"""

from importlib import import_module
from typing import Any

import numpy as np

from pgsample.errors import UsageError

VERSION = 3
FIRST_RELEASED = 2


def reduce(sampler: object) -> tuple[Any, ...]:
    kind = type(sampler)
    name = kind.__name__ if kind.__module__.startswith("pgsample.") else kind
    attributes = {name: _encode(value) for name, value in vars(sampler).items()}
    return restore, (name, VERSION, attributes)


def restore(name: str | type, version: int, attributes: dict[str, tuple[Any, ...]]) -> Any:
    """The sampler that `reduce` described.

    Stored pickles refer to this function: it must keep its name and its module.
    """
    if version > VERSION:
        raise UsageError(
            f"This sampler was saved in format {version} by a later pgsample, and this one reads "
            f"up to format {VERSION}. Upgrade pgsample to open it."
        )
    if version < FIRST_RELEASED:
        raise UsageError(
            f"This sampler was saved in format {version}, which no release of pgsample wrote or "
            "reads. Sample its items again."
        )
    kind = getattr(import_module("pgsample.sampling"), name) if isinstance(name, str) else name
    sampler = object.__new__(kind)
    for attribute, encoded in attributes.items():
        setattr(sampler, attribute, _decode(*encoded))
    if version < VERSION and hasattr(sampler, "_upgrade"):
        sampler._upgrade(version)
    return sampler


def _encode(value: Any) -> tuple[Any, ...]:
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        portable = value.astype(value.dtype.newbyteorder("<"))
        return "array", (portable.dtype.str, value.shape, portable.tobytes())
    if isinstance(value, np.random.Generator):
        return "generator", value.bit_generator.state
    # copy.copy comes this way too, and must share the items but not what holds them.
    return "plain", value.copy() if isinstance(value, list | dict) else value


def _decode(form: str, value: Any) -> Any:
    if form == "array":
        dtype, shape, data = value
        return np.frombuffer(data, dtype).astype(dtype[1:]).reshape(shape)
    if form == "generator":
        bits = getattr(np.random, value["bit_generator"])(0)
        bits.state = value
        return np.random.Generator(bits)
    return value
