"""The order in which bands are computed, and how long they are kept.

A norm needs the moments of its whole input before any of its output exists. So a picture is swept
from top to bottom once for each norm. A map that fits in memory is kept for the later sweeps that
read it; a larger one is computed again in each, a band ahead of its reader.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tf_i2i.inference.crew import Crew
from tf_i2i.inference.maps import Map, Normalized, Stored, overlap
from tf_i2i.inference.strips import Held

# Bytes of maps. Past the first figure, memory is saved while that costs no more than
# `MOST_EXTRA_WORK`; past the second, at any cost, as far as it can be.
SMALL_MEMORY, LARGE_MEMORY = 2.15e9, 8e9
MOST_EXTRA_WORK = 0.9
BAND_VALUES, BAND_TILES = 1 << 22, 16
"""A band has at least so many of either, since the threads wait for each other after it."""


@dataclass(frozen=True)
class Sweep:
    target: Stored
    computed: list[Map]
    """The target, and then what it needs that was not kept, each before its sources."""
    inputs: set[Stored]
    """The kept maps that it reads."""

    @cached_property
    def work(self) -> float:
        return sum(map_.work for map_ in self.stored)

    @cached_property
    def stored(self) -> list[Stored]:
        """Those that are computed, each after its sources."""
        return [map_ for map_ in reversed(self.computed) if isinstance(map_, Stored)]

    @cached_property
    def share(self) -> float:
        """Of the picture, in each band."""
        tiles = math.prod(self.target.size) / math.prod(self.target.tile)
        return max(BAND_VALUES / max(map_.count for map_ in self.stored), BAND_TILES / tiles)

    def next_rows(self) -> dict[Map, range]:
        """The rows of each map that are read on the way to the target's next band."""
        if self.share >= 1:
            return {map_: range(map_.size[0]) for map_ in (*self.computed, *self.inputs)}
        top = self.target.bottom
        needed: dict[Map, range] = {
            self.target: range(top, top + math.ceil(self.share * self.target.size[0]))
        }
        for map_ in self.computed:
            new = needed[map_]
            if isinstance(map_, Stored):
                bottom = min(-(-new.stop // map_.tile[0]) * map_.tile[0], map_.size[0])
                needed[map_], new = range(new.start, bottom), range(map_.bottom, max(bottom, map_.bottom))
            for source in map_.sources:
                reach = overlap(map_.reach(new), range(source.size[0]))
                other = needed.get(source, reach)
                needed[source] = range(min(reach.start, other.start), max(reach.stop, other.stop))
        return needed

    def values_in_passing(self, keeps_target: bool) -> float:
        """Each map that is not kept holds its first band, which runs ahead of its readers, and another."""
        passing = self.stored[: -1 if keeps_target else None]
        first = self.next_rows() if passing else {}
        return sum(
            map_.count * min((first[map_].stop + map_.tile[0]) / map_.size[0] + self.share, 1)
            for map_ in passing
        )


class Load(NamedTuple):
    memory: float
    kept: list[Stored]
    sweep: Sweep


class Plan:
    """The sweeps that compute the last of `maps`."""

    def __init__(self, maps: Sequence[Map], given_up: dict[Map, int]) -> None:
        """A map is computed once, unless it is given up: for the sweeps from that place in `maps` on."""
        self.given_up, self.places = given_up, {map_: place for place, map_ in enumerate(maps)}
        self.norms: defaultdict[Map, list[Normalized]] = defaultdict(list)
        self.last_reader: dict[Stored, Stored] = {}
        """Of each map that is kept."""
        self.sweeps: deque[Sweep] = deque()
        for map_ in reversed(maps):
            if isinstance(map_, Normalized):
                self.norms[map_.source].append(map_)
            elif isinstance(map_, Stored) and (
                map_ in self.norms or map_ in self.last_reader or map_ is maps[-1]
            ):
                self.sweeps.appendleft(self._sweep(map_))
                for source in self.sweeps[0].inputs:
                    self.last_reader.setdefault(source, map_)
        self.work = sum(sweep.work for sweep in self.sweeps)

    @cached_property
    def peak(self) -> Load:
        return max(self._loads(), key=lambda load: load.memory)

    @property
    def memory(self) -> float:
        return self.peak.memory

    @classmethod
    def choose(cls, maps: Sequence[Map]) -> Plan:
        """Gives up one map after another, the cheapest of those held at the peak, until the rest fit."""
        if (plan := cls(maps, {})).memory <= SMALL_MEMORY:
            return plan
        plans = [plan := cls(maps, {maps[0]: 0})]  # The picture itself is at hand.
        while plan.memory > SMALL_MEMORY and plan.peak.kept:
            cheapest = min(plan.peak.kept, key=_worth_keeping)
            plans.append(plan := cls(maps, {**plan.given_up, cheapest: plan.places[plan.peak.sweep.target]}))
        frugal = min(plan.memory for plan in plans if plan.work <= plans[0].work * (1 + MOST_EXTRA_WORK))
        limit = max(SMALL_MEMORY, min(frugal, LARGE_MEMORY), min(plan.memory for plan in plans))
        return next(plan for plan in plans if plan.memory <= limit)._filled(limit)

    def _filled(self, limit: float) -> Plan:
        """Takes back each map for which giving up a later one has made room."""
        plan = self
        for map_ in [map_ for map_ in reversed(self.given_up) if map_.sources]:
            other = Plan(list(self.places), {key: at for key, at in plan.given_up.items() if key is not map_})
            if other.work < plan.work and other.memory <= limit:
                plan = other
        return plan

    def run(self, crew: Crew) -> Iterator[float]:
        """Computes every sweep, and yields the share of the work that is done as it goes."""
        done = 0.0
        for sweep in self.sweeps:
            for share in self._run_sweep(sweep, crew):
                yield (done + share * sweep.work) / self.work
            done += sweep.work

    def _run_sweep(self, sweep: Sweep, crew: Crew) -> Iterator[float]:
        target, height = sweep.target, sweep.target.size[0]
        norms = self.norms.get(target, [])
        passing = [map_ for map_ in sweep.stored if map_ is not target or map_ not in self.last_reader]
        passing += [map_ for map_ in sweep.inputs if self.last_reader[map_] is target]
        sums = np.zeros((2, target.channels))
        target.sums = sums if norms else None
        while target.bottom < height:
            needed = sweep.next_rows()
            for map_ in passing:
                map_.release(needed[map_].start)
            for map_ in sweep.stored:
                if needed[map_].stop > map_.bottom:
                    map_.extend(needed[map_].stop, crew)
            yield target.bottom / height
        target.sums = None
        for map_ in passing:
            map_.release(map_.bottom)
            map_.bottom = 0
        for norm in norms:
            norm.settle(sums)

    def _sweep(self, target: Stored) -> Sweep:
        sweep, wanted = Sweep(target, [target], set()), set(target.sources)
        while wanted:
            wanted.remove(map_ := max(wanted, key=self.places.__getitem__))
            if isinstance(map_, Stored) and self.places[target] < self.given_up.get(map_, math.inf):
                sweep.inputs.add(map_)
            else:
                sweep.computed.append(map_)
                wanted.update(map_.sources)
        return sweep

    def _loads(self) -> Iterator[Load]:
        """At each sweep's start and end. The inputs that it reads last shrink as its target grows."""
        before: list[Stored] = []
        for sweep in self.sweeps:
            keeps_target = sweep.target in self.last_reader
            after = [map_ for map_ in before if self.last_reader[map_] is not sweep.target]
            after += [sweep.target] * keeps_target
            passing = sweep.values_in_passing(keeps_target)
            for kept in before, after:
                yield Load(4 * (passing + sum(map_.count for map_ in kept)), kept, sweep)
            before = after


def _worth_keeping(map_: Stored) -> tuple[bool, bool, float]:
    """One that cannot fit goes first. A sum costs nothing itself, but without it both its terms are kept."""
    return 4 * map_.count < SMALL_MEMORY, isinstance(map_, Held), map_.products
