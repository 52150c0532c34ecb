import numpy as np
import pytest


@pytest.fixture
def noise():
    """Makes seeded random samples of a shape and dtype."""
    generator = np.random.default_rng(0)
    return lambda *shape, dtype=np.uint8: generator.integers(0, np.iinfo(dtype).max + 1, shape, dtype)


@pytest.fixture
def ramp():
    """A smooth uint8 [24, 40, 3] picture with no symmetry, which lossy formats keep well."""
    rows, columns = np.indices((24, 40))
    return np.dstack([40 + 4 * columns, 60 + 5 * rows, 200 - 2 * columns - 2 * rows]).astype(np.uint8)
