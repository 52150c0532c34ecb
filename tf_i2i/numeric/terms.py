"""Maps that are rescaled, rectified, joined or added while compiled loops read them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

type Packed = tuple[np.ndarray, np.ndarray]


class Term(NamedTuple):
    """`values * scale + offset`, times `slope` where that is negative."""

    rows: int
    """Where a table lies of the addresses of the map's rows: float32 [W, C], or 0 if not in memory."""
    width: int
    scale: np.ndarray
    offset: np.ndarray
    slope: float = 1
    first: int = 0
    """The channel from which it is written."""
    adds: bool = False
    """To what the terms before it wrote."""


def packed(terms: Sequence[Term]) -> Packed:
    table = [(term.rows, term.width, len(term.scale), term.first, term.adds) for term in terms]
    factors = [values for term in terms for values in (term.scale, term.offset, [term.slope])]
    return np.array(table, np.intp), np.concatenate(factors, dtype=np.float32)
