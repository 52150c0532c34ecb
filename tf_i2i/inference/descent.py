"""L-BFGS and Adam on one float32 picture.

Each is a generator that evaluates the objective once for every picture that it yields, so its caller
counts the cost, shows progress and stops at will. SciPy's L-BFGS would work in float64 and keep the loop.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np

Losses = dict[str, float]
Objective = Callable[[np.ndarray], tuple[Losses, np.ndarray]]
"""From a picture to the terms of its loss, and the gradient of their sum."""
Descent = Iterator[tuple[np.ndarray, Losses]]
Prior = Callable[[np.ndarray], np.ndarray]
"""A positive definite linear map: L-BFGS's first guess at the inverse Hessian, up to a factor."""
Pair = tuple[np.ndarray, np.ndarray, float]
"""A step, the change in the gradient over it, and their dot product."""

FIRST_STEP = 0.01  # root mean square, on pixels in [-1, 1]


def lbfgs(objective: Objective, picture: np.ndarray, history: int, prior: Prior) -> Descent:
    """Takes whole steps, as neural-style does, but halves one that is worse than all of the last few."""
    losses, gradient = objective(picture)
    pairs: deque[Pair] = deque(maxlen=history)
    recent = deque([sum(losses.values())], maxlen=5)
    yield picture, losses
    while True:
        step = _direction(gradient, pairs, prior)
        while True:
            moved = picture + step
            new_losses, new_gradient = objective(moved)
            if sum(new_losses.values()) <= max(recent):  # NaN fails this too.
                break
            step *= 0.5
            yield picture, losses
        change = new_gradient - gradient
        if (curvature := _dot(step, change)) > 0:
            pairs.append((step, change, curvature))
        picture, losses, gradient = moved, new_losses, new_gradient
        recent.append(sum(losses.values()))
        yield picture, losses


def _direction(gradient: np.ndarray, pairs: Sequence[Pair], prior: Prior) -> np.ndarray:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
    direction = -gradient
    if not pairs:
        direction = prior(direction)
        return direction * (FIRST_STEP / ((_dot(direction, direction) / direction.size) ** 0.5 or 1))
    shares = []
    for step, change, curvature in reversed(pairs):
        shares.append(_dot(step, direction) / curvature)
        direction -= shares[-1] * change
    _, change, curvature = pairs[-1]
    direction = prior(direction) * (curvature / (_dot(change, prior(change)) or 1))
    for step, change, curvature in pairs:
        direction += (shares.pop() - _dot(change, direction) / curvature) * step
    return direction


def natural_prior(size: tuple[int, int]) -> Prior:
    """Favours the changes that pictures vary by: broad ones over fine ones, and brightness over hue.

    VGG's gradient is the other way round, so without this the colours and the large shapes take
    hundreds of iterations to follow the fine grain. It changes the path, and not the loss.
    """
    from scipy import fft

    rows, columns = (np.arange(side, dtype=np.float32) / (2 * side) for side in size)
    gain = (np.hypot(rows[:, None], columns) + 0.01) ** -1.5

    def prior(change: np.ndarray) -> np.ndarray:
        planes = np.ascontiguousarray(change.transpose(2, 0, 1))
        spectrum = fft.dctn(0.3 * planes + 0.7 * planes.mean(axis=0), axes=(1, 2), norm="ortho")
        return np.stack(list(fft.idctn(spectrum * gain, axes=(1, 2), norm="ortho")), axis=-1)

    return prior


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    # Not BLAS, whose threads would go on spinning while TensorFlow needs the cores.
    return float(np.einsum("i,i", first.ravel(), second.ravel()))


def adam(objective: Objective, picture: np.ndarray, rate: float, steps: int) -> Descent:
    """Keeps pixels in [-1, 1]. The rate falls over the last half of `steps`, which stills their jitter."""
    mean, square = np.zeros_like(picture), np.zeros_like(picture)
    for count in itertools.count(1):
        losses, gradient = objective(picture)
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient * gradient - square)
        size = rate * min(1, 2 * max(steps + 1 - count, 0) / steps) / (1 - 0.9**count)
        picture = (picture - size * mean / (np.sqrt(square / (1 - 0.99**count)) + 1e-12)).clip(-1, 1)
        yield picture, losses
