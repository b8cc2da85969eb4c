"""The walker for any graph: episodes of tabu search on a core of doubtful variables, and of annealing.

No one setting suits every model, so each episode draws its own. It starts from an elite solution,
shaken or crossed with another, or from the dual's beliefs.
"""

import math
from collections.abc import Generator

import numpy as np

from mapopt.arrays import Floats, Ints, ints
from mapopt.factors.graph import Graph
from mapopt.primal.elite import Elite
from mapopt.primal.layout import Layout
from mapopt.primal.moves import Costs, Loads, Marks, State
from mapopt.primal.steps import DESCEND, FOLLOW, RANK, SCALARS, SWEEP, TABU, Lookout, walk
from mapopt.primal.trail import Trail
from mapopt.primal.walker import Schedule, Walker

FOREVER = 1 << 60
REPAIR_ROUNDS = 200  # sweeps after which a repair is given up
REPAIR_RATE = 1.4  # prices double in two sweeps
SWAP_PATIENCE = 12  # tabu steps that let a polish find swaps
SWAP_CORE = 128
REFRESH = 500  # passes' worth of work after which sums are made anew, to shed rounding errors
PRICE_DRIFT = 100.0  # how far from their first guess prices may start an episode
WIDE_MARGIN = 1e6  # in grains: so wide that a row's penalty is linear

# Ranges from which an episode draws its settings.
MARGIN = 0.3, 4.0  # in grains
RATE = 0.01, 0.1
CORE = 32, 512
TENURE = 3.0, 24.0
PATIENCE = 2.0, 20.0  # tabu steps for each variable of the core
SHAKE = 0.02, 0.4  # the share of the core that starts at random
HEAT = 0.1, 1.0  # the first temperature, as a share of the typical regret
COLD = 0.03  # and the last


class GeneralWalker(Walker):
    def __init__(self, graph: Graph, rng: np.random.Generator, layout: Layout | None = None) -> None:
        super().__init__(rng, SCALARS)
        self._graph, self._layout = graph, layout or Layout.of(graph)
        nodes, layout = graph.nodes, self._layout
        size, sides = len(nodes.cost), layout.sides
        self._cheapest, self._size = nodes.cheapest(), graph.size
        self._free = self._core = ints(np.flatnonzero(nodes.sizes > 1))
        counts = len(layout.tables.offset), len(layout.cliques.start) - 1, len(layout.choices.fallback)
        self._state = State(
            Trail.at(self._cheapest),
            Costs(
                np.empty(size), np.empty(size, np.int64), np.empty(size, np.bool_), np.zeros(size, np.int64)
            ),
            Loads(np.empty(len(sides.slots.weight)), *np.ones((3, len(sides.limit)))),
            Marks(
                np.empty(counts[0], np.int64),
                np.empty(counts[2], np.int64),
                *(np.empty(count, np.int32) for count in counts),
            ),
            np.empty(counts[2], np.int32),
        )
        self._lookout = Lookout(
            self._cheapest.copy(), np.zeros(graph.variable_count), np.zeros(size, np.int64), self.scalars
        )
        self._refreshed = -FOREVER
        self.now["unit"] = self._unit = _typical_change(graph)
        crowding = max(1.0, len(sides.slots.weight) / max(1, size - graph.variable_count))
        self._first_prices = self._unit / sides.grain / crowding
        self._episodes = 0
        self._spent = {SWEEP: 0.0, TABU: 0.0}
        self._wins = {SWEEP: 1.0, TABU: 1.0}

    def twin(self) -> "GeneralWalker":
        return GeneralWalker(self._graph, self.rng, self._layout)

    def best(self) -> Ints | None:
        return self._state.trail.best.copy() if self.now["best"] < math.inf else None

    def polish(self, labels: Ints) -> Schedule:
        yield from self._place(np.where(self._graph.nodes.cost[labels] < np.inf, labels, self._cheapest))
        self._set_prices(self._guessed_prices(), 1.0)
        self.now["price"] = self._unit
        yield from self._rounds(SWEEP, self._free, REPAIR_ROUNDS, rate=REPAIR_RATE)
        if self._graph.rows or self._graph.choices or self.now["best"] == math.inf:
            core = yield from self._doubtful(SWAP_CORE)
            yield from self._rounds(TABU, core, SWAP_PATIENCE, patience=SWAP_PATIENCE, tenure=4, rate=1.1)
        yield from self._descend()

    def explore(self, elite: Elite) -> Schedule:
        self._episodes += 1
        if self._episodes == 1:
            yield from self.polish(elite.solutions[0] if elite.solutions else self._decoded())
            return
        mode = min((TABU, SWEEP), key=lambda each: self._spent[each] / self._wins[each])
        work, cost = self.work, elite.cost
        yield from self._place(self._start(elite))
        guess = self._guessed_prices()
        self._set_prices(
            self._prices().clip(guess / PRICE_DRIFT, guess * PRICE_DRIFT), self._between(*MARGIN)
        )
        self.now["price"] = min(max(self.now["price"], self._unit / PRICE_DRIFT), self._unit * PRICE_DRIFT)
        yield from self._tabu_search() if mode == TABU else self._anneal()
        yield from self._descend()
        self._spent[mode] += self.work - work
        best = self.best()
        if best is not None and elite.add(best) < cost:
            self._wins = {each: 1 + 0.8 * (wins - 1) + (each == mode) for each, wins in self._wins.items()}

    def _start(self, elite: Elite) -> Ints:
        if not elite.solutions:
            return self._state.trail.current.copy()
        draw = self.rng.random()
        if draw < 0.1 and self.belief is not None:
            return self._decoded()
        labels = elite.pick(self.rng)
        if draw < 0.5:
            labels = np.where(self.rng.random(len(labels)) < 0.5, labels, elite.pick(self.rng))
        return labels

    def _decoded(self) -> Ints:
        if self.belief is None:
            return self._cheapest
        nodes = self._graph.nodes
        labels = nodes._replace(cost=self.belief).cheapest()
        return np.where(nodes.cost[labels] < np.inf, labels, self._cheapest)

    def _tabu_search(self) -> Schedule:
        # Where a move costs more than a look at every variable, a small core saves nothing.
        move_work = (self._size - len(self._layout.sides.slots.weight)) / len(self._free)
        core = yield from self._doubtful(int(max(self._between(*CORE), move_work)))
        nodes, labels = self._graph.nodes, self._state.trail.current.copy()
        shaken = core[self.rng.random(len(core)) < self._between(*SHAKE)]
        labels[shaken] = nodes.start[shaken] + self.rng.integers(
            nodes.start[shaken + 1] - nodes.start[shaken]
        )
        yield from self._place(np.where(nodes.cost[labels] < np.inf, labels, self._state.trail.current))
        patience = int(self._between(*PATIENCE) * len(core) * min(1.0, self._episodes / 30)) + SWAP_PATIENCE
        tenure = min(self._between(*TENURE), len(core) / 2)
        yield from self._rounds(
            TABU, core, patience, patience=patience, tenure=tenure, rate=1 + self._between(*RATE)
        )

    def _anneal(self) -> Schedule:
        yield from self._rank()
        regret = np.abs(self._lookout.regret[self._free[:: 1 + len(self._free) // 1024]])
        regret = np.sort(regret[(regret > 0) & (regret < np.inf)])
        typical = regret[len(regret) // 2] if len(regret) else self._unit
        heat = self._between(*HEAT)
        sweeps = int(
            20 + self._spent[SWEEP] / (60 * len(self._graph.nodes.cost) + self._size) * self.rng.random()
        )
        sweeps = min(sweeps, 20000)
        self.now["best"] = math.inf
        cooling = (COLD / heat) ** (1 / sweeps)
        yield from self._rounds(
            SWEEP,
            self._free,
            sweeps,
            temperature=heat * typical,
            cooling=cooling,
            rate=1 + self._between(*RATE),
        )
        if self.now["best"] == math.inf:
            yield from self._rounds(SWEEP, self._free, REPAIR_ROUNDS, rate=REPAIR_RATE)

    def _rank(self) -> Schedule:
        """Note each variable's regret: the least reduced cost of a change."""
        loads = self._state.loads
        margin, stiffness = loads.margin.copy(), loads.stiffness.copy()
        self._set_prices(self._prices(), WIDE_MARGIN)
        yield from self._rounds(RANK, self._free, 1)
        loads.margin[:], loads.stiffness[:] = margin, stiffness

    def _doubtful(self, count: int) -> Generator[None, None, Ints]:
        """The variables of least regret."""
        if count >= len(self._free):
            return self._free
        yield from self._rank()
        self.charge(15 * len(self._free))
        regret = self._lookout.regret[self._free] * (1 + self.rng.random(len(self._free)))
        return np.sort(self._free[np.argpartition(regret, count)[:count]])

    def _descend(self) -> Schedule:
        if self.now["best"] < math.inf:
            yield from self._follow(self._state.trail.best)
            self.now["cost"] = self.now["best"]
            if self.now["strain"] == self.now["broken"] == 0:
                yield from self._rounds(DESCEND, self._free, FOREVER)

    def _guessed_prices(self) -> Floats:
        sides = self._layout.sides
        if self.multipliers is None:
            return self._first_prices
        return np.maximum(sides.sign * self.multipliers[sides.row], self._first_prices / PRICE_DRIFT)

    def _prices(self) -> Floats:
        """The slope of each side's penalty at its limit."""
        return 2 * self._state.loads.stiffness * self._state.loads.margin

    def _set_prices(self, prices: Floats, margin: float) -> None:
        loads = self._state.loads
        loads.margin[:] = margin * self._layout.sides.grain
        loads.stiffness[:] = prices / (2 * loads.margin)

    def _place(self, labels: Ints) -> Schedule:
        """Start anew from these live labels."""
        trail, costs, loads, marks, _ = self._state
        now, sides = self.now, self._layout.sides
        far = 4 * np.count_nonzero(labels != trail.current) > len(labels)
        stale = self.work - self._refreshed > REFRESH * self._size or now["weighed"] > self._refreshed
        if far or stale:
            trail.current[:], trail.best[:], trail.listed[:] = labels, labels, False
            costs.field[:], costs.strain[:], costs.taken[:] = self._graph.nodes.cost, 0, False
            loads.load[:], loads.excess[:] = sides.slots.weight, -sides.limit
            marks.entry[:] = self._layout.tables.offset
            marks.table_weight[:] = marks.clique_weight[:] = marks.choice_weight[:] = 0
            now["broken"], now["strain"], now["changes"], now["fresh"] = (
                np.count_nonzero(sides.limit < 0),
                0,
                0,
                1,
            )
        else:
            yield from self._follow(labels)
        now["cost"], now["best"] = 0.0, math.inf
        self.charge(5 * len(costs.field))
        yield from self._rounds(FOLLOW, self._free, 0)
        if far or stale:
            self._refreshed = self.work

    def _follow(self, labels: Ints) -> Schedule:
        self._lookout.target[:] = labels
        differing = ints(np.flatnonzero(labels != self._state.trail.current))
        if len(differing):
            best, self.now["best"] = self.now["best"], -math.inf
            self.until, until = FOREVER, self.until
            yield from self._rounds(FOLLOW, differing, 1)
            self.now["best"], self.until = best, until

    def _rounds(self, mode: int, core: Ints, rounds: int, **settings: float) -> Schedule:
        self._core = core
        self.now["step"] += 1000
        defaults = {"cursor": 0, "moved": 0, "patience": 0, "temperature": 0.0, "cooling": 1.0}
        return self._run(mode=mode, rounds=rounds if len(core) else 0, **defaults | settings)

    def _call(self, until: int) -> None:
        walk(self._layout, self._graph.nodes, self._state, self._lookout, self._core, until)


def _typical_change(graph: Graph) -> float:
    """A first guess at what a move costs."""
    nodes, choices = graph.nodes, graph.choices
    parts = [
        nodes.cost - nodes.minima()[nodes.owner],
        graph.products.reward,
        graph.pairs.values,
        graph.tables.values,
    ]
    parts.append(choices.price[choices.start[:-1] + 1] - choices.price[choices.start[:-1]])
    weights = [1.0, max(1.0, len(graph.products.reward) / len(nodes.start)), 1.0, 1.0, 1.0]
    total = 0.0
    for part, weight in zip(parts, weights, strict=True):
        if len(part):
            sample = np.abs(part[:: 1 + 2 * (len(part) // 512)])
            sample = np.sort(sample[(sample > 0) & (sample < np.inf)])
            total += weight * sample[len(sample) // 2] if len(sample) else 0.0
    return float(total) or 1.0
