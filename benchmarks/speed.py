"""Times tf_i2i and eager PyTorch, in fresh processes that take turns, and prints a Markdown table.

    python -m benchmarks.speed --only=step/cyclegan,translate/*/256

Time is the median in the steady state; for a command, that of the whole process. Start-up is what the first
result costs beyond that: imports, loading and compilation, or for a repeated command its empty caches.
"Ahead from" is the number of steps, pictures or runs from which tf_i2i is done first, start-up included.
"""

import argparse
import json
import math
import sys
import tempfile
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.timing.bench import Bench
from benchmarks.timing.cases import CASES
from benchmarks.timing.clock import Failed, Timing
from tf_i2i.errors import UserError
from tf_i2i.files import check_writable
from tf_i2i.media import list_pictures

SIDE = ("time, s", "start-up, s", "peak, GB")
COLUMNS = (
    "Case",
    *(f"{side} {name}" for side in ("Our", "PyTorch") for name in SIDE),
    "Speed-up",
    "Ahead from",
)


def row(name: str, ours: Timing, peer: Timing | None = None) -> str:
    cells = [name]
    for timing in filter(None, (ours, peer)):
        startup = "–" if timing.startup is None else f"{timing.startup:.1f}"
        cells += [f"{timing.seconds:.3g}", startup, f"{timing.peak_bytes / 1e9:.2f}"]
    if peer:
        cells.append(f"{peer.seconds / ours.seconds:.2f}×")
        if ours.startup is not None:
            cells.append("never" if math.isinf(count := ours.overtakes(peer)) else f"{count:,}")
    return _line(cells + ["–"] * (len(COLUMNS) - len(cells)))


def select(patterns: list[str]) -> list[str]:
    """A pattern is a case's name, its first parts, or a glob."""
    chosen = []
    for pattern in patterns:
        if not (found := [name for name in CASES if fnmatch(name, pattern) or fnmatch(name, f"{pattern}/*")]):
            raise UserError(f"no case matches '{pattern}'; --help lists them")
        chosen += found
    return list(dict.fromkeys(chosen))


def run(names: list[str], bench: Bench, json_file: Path | None) -> int:
    print(_line(COLUMNS), _line(["---"] * len(COLUMNS)), sep="\n", flush=True)
    results = {}
    for name in names:
        try:
            timings = CASES[name](bench)
        except (Failed, UserError) as problem:
            print(f"{name} failed: {problem}", file=sys.stderr)
            continue
        print(row(name, *timings), flush=True)
        results[name] = dict(zip(("tf_i2i", "pytorch"), map(asdict, timings), strict=False))
        if json_file:
            json_file.parent.mkdir(parents=True, exist_ok=True)
            json_file.write_text(json.dumps(results, indent=2))
    return int(len(results) < len(names))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n  ".join(["cases:", *CASES]),
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("--only", default="*", help="names, their first parts or globs, with commas between")
    parser.add_argument("--data", help="a folder of photos to use in place of synthetic pictures")
    parser.add_argument("--json", type=Path, help="a file to write the timings to")
    parser.add_argument("--repeats", type=int, default=6, help="the turns that each side takes")
    parser.add_argument(
        "--api",
        action="store_true",
        help="leave the allocator and the threads alone, as a library import does",
    )
    parser.add_argument(
        "--tiny", action="store_true", help="tiny networks and pictures, to check that all runs"
    )
    flags = parser.parse_args()
    try:
        names, photos = select(flags.only.split(",")), list_pictures(flags.data) if flags.data else ()
        if flags.json:
            check_writable(flags.json)
    except UserError as problem:
        parser.error(str(problem))
    repeats = 1 if flags.tiny else max(flags.repeats, 1)
    with tempfile.TemporaryDirectory() as folder:
        return run(names, Bench(Path(folder), repeats, photos, flags.tiny, flags.api), flags.json)


def _line(cells: list[str] | tuple[str, ...]) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    sys.exit(main())
