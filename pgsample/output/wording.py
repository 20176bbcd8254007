"""Figures and names as people read them."""

import shlex
import unicodedata
from collections.abc import Collection, Sequence

from pgsample.estimation.distinct.counts import DistinctCount

_UNITS = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
# Controls, line and paragraph separators, surrogates, and format characters such as overrides.
_INVISIBLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def visible(text: str) -> str:
    """Spell out what a terminal would obey rather than show."""
    if text.isprintable():
        return text
    return "".join(
        ascii(character)[1:-1] if unicodedata.category(character) in _INVISIBLE else character
        for character in text
    )


def shell_word(name: str) -> str:
    """One word for a shell, on one line."""
    if visible(name) == name:
        return shlex.quote(name)
    # $'...' is how bash, zsh and POSIX 2024 spell bytes.
    kept = (
        chr(b) if 32 <= b < 127 and chr(b) not in "'\\" else f"\\{b:03o}" for b in name.encode()
    )
    return f"$'{''.join(kept)}'"


def count(figure: float | None) -> str:
    """In full below 10,000, and to three digits from there."""
    if figure is None:
        return "-"
    if abs(figure) < 9_999.5:
        return f"{figure:,.0f}"
    rounded = float(f"{figure:.3g}")
    size, unit = next((size, unit) for size, unit in _UNITS if abs(rounded) >= size)
    return f"{rounded / size:#.3g}".rstrip(".") + unit


def count_range(middle: float, low: float, high: float) -> str:
    if count(low) == count(high):
        return count(middle)
    return f"{count(middle)} ({count(low)}-{count(high)})"


def real_count(real: DistinctCount) -> str:
    """Only a count that is certain stands alone."""
    shown = count_range(real.estimate, real.low, real.high)
    return f"~{shown}" if real.low < real.high and "(" not in shown else shown


def times(factor: float) -> str:
    return f"{factor:,.0f}x" if factor >= 9.95 else f"{factor:.1f}x"


def percent(part: float, whole: float) -> str:
    share = 100 * part / whole if whole else 100
    if share >= 1 or share == 0:
        return f"{share:.0f}%"
    return f"{share:.1g}%" if share >= 0.001 else "under 0.001%"


def chance(probability: float) -> str:
    if 0.005 <= probability < 0.995:
        return f"{probability:.0%}"
    return "under 1%" if probability < 0.5 else "over 99%"


def listing(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def pages_read(read: int, pages: int, seed: int) -> str:
    return f"Read {read:,} of {plural(pages, 'page')}. Seed {seed}."


def table_label(table: str, inherited: bool, parents: Collection[str]) -> str:
    """A table's name, with ONLY where a parent's own rows are meant."""
    return f"ONLY {table}" if table in parents and not inherited else table
