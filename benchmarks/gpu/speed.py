"""Times steps that `lower` wrote against eager PyTorch on the same GPU, and prints a Markdown table.

python -m benchmarks.gpu.speed FOLDER...

The folders hold one preset in several precisions, float32 first. Each is compared with that one from equal
weights: the largest relative gap between losses, and the least cosine between an optimiser's gradients.
PyTorch gets the fastest of float32 and autocast, in either memory layout, with cuDNN's tuning on.
"""

import importlib
import itertools
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.gpu.replay import Replay
from benchmarks.peers.shared import DEVICE

STEPS = 20 if DEVICE == "cuda" else 1
SETTLING_STEPS = 30
"""Enough for a loss scale to come down, and for Adam's first moment to become the gradient."""


def seconds(step: Callable[[], Any]) -> float:
    """`step` returns a loss. As in training, only the last of a run is waited for."""
    durations = []
    for _ in range(4):
        start = time.perf_counter()
        float([step() for _ in range(STEPS)][-1])
        durations.append((time.perf_counter() - start) / STEPS)
    return statistics.median(durations[1:])


def batch(replay: Replay) -> dict[str, np.ndarray]:
    return {name: replay.arrays[f"batch/{name}"] for name in replay.plan["batch"]}


def peer_seconds(replay: Replay, autocast: bool, layout: torch.memory_format) -> float:
    trainer = importlib.import_module(f"benchmarks.peers.{replay.config['method']}").Trainer(
        replay.config, DEVICE
    )
    a, b = (
        torch.tensor(batch(replay)[d], device=DEVICE)
        .flatten(0, -4)
        .permute(0, 3, 1, 2)
        .contiguous(memory_format=layout)
        for d in "ab"
    )

    def step() -> torch.Tensor:
        with torch.autocast(DEVICE, torch.bfloat16, autocast):
            return trainer.step(a, b)["adversarial"]

    return seconds(step)


def measure(replay: Replay) -> tuple[float, np.ndarray, list[np.ndarray]]:
    """A step's time, its losses and each optimiser's gradient. At a rate of zero the weights stay."""
    inputs = [replay.put(value) for value in (*batch(replay).values(), 0, 0)]
    losses = [replay.step(inputs) for _ in range(SETTLING_STEPS)][-1]
    moments: dict[str, list[np.ndarray]] = {}
    for entry, value in sorted(
        zip(replay.plan["state"], replay.state, strict=True), key=lambda x: x[0]["name"]
    ):
        match entry["name"].split("/"):
            case ["optimizer", group, "first", *_]:
                moments.setdefault(group, []).append(np.asarray(value, float).ravel())
    gradients = [np.concatenate(parts) for parts in moments.values()]
    return seconds(lambda: replay.step(inputs)[0]), np.array(losses, float), gradients


def main() -> None:
    torch.backends.cudnn.benchmark = True
    with ThreadPoolExecutor() as pool:
        replays = list(pool.map(Replay, map(Path, sys.argv[1:])))
    results = list(map(measure, replays))
    ways = itertools.product((False, True), (torch.contiguous_format, torch.channels_last))
    peer = min(peer_seconds(replays[0], *way) for way in ways)
    _, exact_losses, exact_gradients = results[0]
    print("| Step | Our time, ms | PyTorch, ms | Speed-up | Gap in losses | Cosine |\n" + "|---" * 6 + "|")
    for folder, (ours, losses, gradients) in zip(sys.argv[1:], results, strict=True):
        gap = np.max(np.abs(losses - exact_losses) / np.maximum(np.abs(exact_losses), 0.01))
        cosine = min(
            x @ y / np.linalg.norm(x) / np.linalg.norm(y)
            for x, y in zip(gradients, exact_gradients, strict=True)
        )
        print(
            f"| {Path(folder).name} | {1e3 * ours:.1f} | {1e3 * peer:.1f} | {peer / ours:.1f}× "
            f"| {gap:.1%} | {cosine:.4f} |"
        )


if __name__ == "__main__":
    main()
