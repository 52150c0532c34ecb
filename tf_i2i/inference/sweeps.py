"""The order in which tiles are computed, and how long they are kept.

A norm needs the moments of its whole input before any of its output exists. So a picture is swept
from top to bottom once for each norm. A map that fits in memory is kept for the later sweeps that
read it; a larger one is computed again in each, a few rows of tiles ahead of its reader.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from tf_i2i.inference.maps import Held, Map, Normalized, Place, Tiled, overlap
from tf_i2i.inference.samples import Sample, measured, pooled

# Bytes of maps. Past the first figure, memory is saved while that costs no more than
# `MOST_EXTRA_WORK`; past the second, at any cost.
SMALL_MEMORY, LARGE_MEMORY = 2.15e9, 8e9
MOST_EXTRA_WORK = 0.9
TILES_AT_ONCE = 16
ROWS_OF_TILES_HELD = 3

Parallel = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Sweep:
    target: Tiled
    computed: list[Map]
    """The target, and then what it needs that was not kept, each before its sources."""
    inputs: set[Tiled]
    """The kept maps that it reads."""

    @property
    def work(self) -> float:
        return sum(map_.work for map_ in self.computed if isinstance(map_, Tiled))


class Plan:
    """The sweeps that compute the last of `maps`, if the maps in `kept` are computed only once."""

    def __init__(self, maps: Sequence[Map], kept: set[Tiled]) -> None:
        self.kept = kept
        self.norms = [map_ for map_ in maps if isinstance(map_, Normalized)]
        targets = {*kept, *(norm.source for norm in self.norms), maps[-1]}
        self.sweeps = [
            self._sweep(maps, map_) for map_ in maps if isinstance(map_, Tiled) and map_ in targets
        ]
        self.last_reader = {source: sweep.target for sweep in self.sweeps for source in sweep.inputs}
        self.work = sum(sweep.work for sweep in self.sweeps)
        self.memory, self.fullest = max(self._loads(), key=lambda load: load[0])

    @classmethod
    def choose(cls, maps: Sequence[Map]) -> Plan:
        """Gives up one map after another, the cheapest of those held at the peak, until the rest fit."""
        plans = [cls(maps, {map_ for map_ in maps[:-1] if isinstance(map_, Tiled)})]
        while plans[-1].memory > SMALL_MEMORY and plans[-1].fullest:
            # A sum costs nothing itself, but giving it up means keeping both its terms.
            cheapest = min(plans[-1].fullest, key=lambda map_: (isinstance(map_, Held), map_.products))
            plans.append(cls(maps, plans[-1].kept - {cheapest}))
        frugal = min(plan.memory for plan in plans if plan.work <= plans[0].work * (1 + MOST_EXTRA_WORK))
        limit = max(SMALL_MEMORY, min(frugal, LARGE_MEMORY), min(plan.memory for plan in plans))
        return next(plan for plan in plans if plan.memory <= limit)

    def run(self, parallel: Parallel) -> Iterator[float]:
        """Computes every sweep, and yields the share of the work that is done as it goes."""
        done = 0.0
        for sweep in self.sweeps:
            for share in self._run_sweep(sweep, parallel):
                yield (done + share * sweep.work) / self.work
            done += sweep.work

    def _run_sweep(self, sweep: Sweep, parallel: Parallel) -> Iterator[float]:
        target = sweep.target
        norms = [norm for norm in self.norms if norm.source is target]
        tiled = [map_ for map_ in reversed(sweep.computed) if isinstance(map_, Tiled)]
        passing = [map_ for map_ in tiled if map_ not in self.kept]
        passing += [map_ for map_ in sweep.inputs if self.last_reader[map_] is target]
        finished = dict.fromkeys(tiled, 0)
        samples: list[Sample] = []
        rows_at_once = target.tile_size[0] * -(-TILES_AT_ONCE * target.tile_size[1] // target.size[1])
        for top in range(0, target.size[0], rows_at_once):
            needed = _needed_rows(sweep, range(top, top + rows_at_once), finished)
            for map_ in passing:
                map_.release(needed[map_].start)
            for map_ in tiled:
                if rows := range(finished[map_], needed[map_].stop):
                    compute = partial(_compute, map_, map_ is target and bool(norms))
                    samples += filter(None, parallel(compute, map_.places(rows)))
                    finished[map_] = rows.stop
            # Small arrays that stayed would settle in the gaps of released tiles, and keep new ones out.
            samples = [pooled(samples)] if samples else []
            yield finished[target] / target.size[0]
        for map_ in passing:
            map_.tiles.clear()
        for norm in norms:
            norm.settle(samples[0].mean, samples[0].variance)

    def _sweep(self, maps: Sequence[Map], target: Tiled) -> Sweep:
        wanted: set[Map] = {target}
        computed = []
        for map_ in reversed(maps):
            if map_ in wanted and (map_ is target or map_ not in self.kept):
                computed.append(map_)
                wanted.update(map_.sources)
        return Sweep(target, computed, (self.kept & wanted) - {target})

    def _loads(self) -> Iterator[tuple[int, list[Tiled]]]:
        """Each sweep's bytes and kept maps. The inputs that it reads last shrink as its target grows."""
        before: list[Tiled] = []
        for sweep in self.sweeps:
            after = [map_ for map_ in before if self.last_reader.get(map_) is not sweep.target]
            after += [sweep.target] * (sweep.target in self.kept)
            passing = sum(
                map_.count * min(ROWS_OF_TILES_HELD * map_.tile_size[0], map_.size[0]) // map_.size[0]
                for map_ in sweep.computed
                if isinstance(map_, Tiled) and map_ not in self.kept
            )
            for live in before, after:
                yield 4 * (passing + sum(map_.count for map_ in live)), live
            before = after


def _needed_rows(sweep: Sweep, rows: range, finished: dict[Tiled, int]) -> dict[Map, range]:
    """The rows of each map that are read on the way to these rows of the target."""
    needed: dict[Map, range] = {sweep.target: rows}
    for map_ in sweep.computed:
        new = needed[map_]
        if isinstance(map_, Tiled):
            bottom = min(-(-new.stop // map_.tile_size[0]) * map_.tile_size[0], map_.size[0])
            needed[map_], new = range(new.start, bottom), range(finished[map_], max(bottom, finished[map_]))
        for source in map_.sources:
            reach = overlap(map_.reach(new), range(source.size[0]))
            other = needed.get(source, reach)
            needed[source] = range(min(reach.start, other.start), max(reach.stop, other.stop))
    return needed


def _compute(map_: Tiled, measure: bool, place: Place) -> Sample | None:
    tile = map_.tiles[place] = map_.compute(*map_.extent(place))
    return measured(tile) if measure else None
