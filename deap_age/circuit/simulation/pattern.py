"""Planning a circuit's equations: where each term goes in the sparse matrix, and the order of elimination.

The order is fixed from the structure alone, so that all lanes do the same work. A voltage source first trades
rows with the node at its far end, which makes a supernode. Then each inductor becomes an admittance. The rest
go by Markowitz's rule, and nodes that no conductance touches go last. The plan is one array of integers.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from deap_common.kernels import inlined, inner, kernel

from ..devices import catalogue, terms
from ..devices.lanes import Row, after, items, signed, split
from ..devices.terms import COIL, CONDUCTS, FLAGS, LAW, LEADER, STORES, TIE, VALUES, A, B, C, D

Integers = NDArray[np.uint32]

# A term's record repeats its wiring, with its leader and its device's first value as absolute places. Then
# come its slots for (a, c), (a, d), (b, c) and (b, d), and the end of its device's terms.
FIRST_VALUE, SLOT, END, RECORD = VALUES, terms.COLUMNS, terms.COLUMNS + 4, 16
AMPERES = 64
"""A flag: the control is a current."""

# A step's record. The pivot's row runs from UPPER to UPPER_END, with its voltages before SPLIT. The slot of
# the DIAGONAL is 0 where the pivot is a voltage's.
ROW, COLUMN, DIAGONAL, UPPER, SPLIT, UPPER_END, LOWER, LOWER_END = range(8)
STEP = 8

SIZE, TERMS, SLOTS, LOOP, LINEAR, SOURCES, DEVICES, LEADERS, CONDUCTING, STORING, ENTRIES = range(11)
NONLINEAR, PERTURBATION = 11, 12
_HEADER = 16
_IDLE_SLOTS = 16
"""The first slots, which nothing reads."""


class Plan(NamedTuple):
    """A plan, unpacked. Each of the six lists holds terms, and has its length in `header`."""

    header: Row
    size: int
    """The number of unknowns, ground included."""
    terms: int
    records: Row
    linear: Row
    """Resistors and gains."""
    sources: Row
    devices: Row
    """The first term of each nonlinear device."""
    leaders: Row
    """The nonlinear terms that have controls of their own."""
    conducting: Row
    """The nonlinear terms that have a current."""
    storing: Row
    grounds: Row
    """For each node, the slot of its row's entry for ground; 0 for an unknown that is a current."""
    steps: Row
    entries: Row
    """Pairs of a slot and the column, or in the lower triangle the row, that it lies in."""
    targets: Row
    """The slot that each product of the elimination goes to."""


@inlined
def unpack(packed: Integers) -> Plan:
    header = items(packed)
    size, count = signed(header[SIZE]), signed(header[TERMS])
    records = after(header, _HEADER)
    linear, sources, devices, leaders, conducting, storing, grounds = split(
        after(records, RECORD * count), count, 7
    )
    steps = after(grounds, size)
    entries = after(steps, STEP * size)
    targets = after(entries, 2 * header[ENTRIES])
    return Plan(
        header,
        size,
        count,
        records,
        linear,
        sources,
        devices,
        leaders,
        conducting,
        storing,
        grounds,
        steps,
        entries,
        targets,
    )


@inlined
def record(plan: Plan, term: int) -> Row:
    return after(plan.records, RECORD * term)


@intrinsic
def _ones(typing: Any, word: Any) -> Any:
    return word(word), lambda context, builder, sig, values: builder.ctpop(values[0])


class _Graph(NamedTuple):
    """Sets of unknowns are `words` 64-bit words each. Rows are numbered by the column that they pivot on."""

    size: int
    words: int
    rows: Row
    columns: Row
    alive: Row
    before: Row
    """For each word of each row, the slot of its first entry."""
    partner: Row
    """The row that each column pivots on; it is its own inverse."""
    rank: Row
    """Lower ranks go first."""
    current: Row
    cost: Row
    order: Row
    position: Row


_TIED_NODE, _TIE, _COIL, _NODE, _WEAK_NODE = range(5)
_DONE = 2**62


@inlined
def _mark(graph: _Graph, row: int, column: int) -> None:
    graph.rows[row * graph.words + (column >> 6)] |= 1 << (column & 63)
    graph.columns[column * graph.words + (row >> 6)] |= 1 << (row & 63)


@inlined
def _slot(graph: _Graph, row: int, column: int) -> int:
    """A voltage's diagonal goes to an idle slot, as its pivot comes from the rest of its row."""
    word, bit = row * graph.words + (column >> 6), 1 << (column & 63)
    slot = graph.before[word] + _ones(graph.rows[word] & (bit - 1))
    return slot if graph.rows[word] & bit else row & (_IDLE_SLOTS - 1)


@inlined
def _living(graph: _Graph, sets: Row, index: int) -> int:
    count = 0
    for word in range(graph.words):
        count += _ones(sets[index * graph.words + word] & graph.alive[word])
    return count


@inlined
def _price(graph: _Graph, pivot: int, touched: int) -> None:
    """Among equals, the one `touched` longest ago goes first, so that the processor can overlap the steps."""
    fill = (_living(graph, graph.rows, pivot) - 1) * (_living(graph, graph.columns, pivot) - 1)
    graph.cost[pivot] = (graph.rank[pivot] << 56) + (fill << 16) + touched


@inlined
def root(parent: Row, node: int) -> int:
    """The lowest node of a group, in a forest of groups."""
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@inlined
def join(parent: Row, a: int, b: int) -> bool:
    """Put two nodes into one group; say whether they were in two."""
    a, b = root(parent, a), root(parent, b)
    parent[max(a, b)] = min(a, b)
    return a != b


@inner
def _pair_ties(graph: _Graph, wiring: Integers) -> bool:
    """Rank the unknowns, and give each tie a node. Returns whether ties and coils close a loop."""
    parent, ties, reached, count, loop = graph.cost, graph.order, graph.position, 0, False
    for unknown in range(graph.size):
        parent[unknown], graph.partner[unknown], graph.rank[unknown] = unknown, unknown, _WEAK_NODE
    for term in range(len(wiring)):
        a, b, c, d = wiring[term, A], wiring[term, B], wiring[term, C], wiring[term, D]
        if wiring[term, FLAGS] & (TIE | COIL):
            graph.current[a], graph.rank[a] = 1, _COIL
            loop |= not join(parent, signed(c), signed(d))
            ties[count] = term
            count += wiring[term, FLAGS] & TIE != 0
        elif wiring[term, FLAGS] & CONDUCTS:
            for end in (a, b):
                graph.rank[end] = min(graph.rank[end], _NODE if (end == c) | (end == d) else _WEAK_NODE)
    reached[0] = 1
    while count:
        waiting = 0
        for index in range(count):
            tie, c, d = wiring[ties[index], A], wiring[ties[index], C], wiring[ties[index], D]
            if reached[c] != reached[d]:
                far = c if reached[d] else d
                reached[far], graph.partner[far], graph.partner[tie] = 1, tie, far
                graph.rank[far], graph.rank[tie] = _TIED_NODE, _TIE
            elif not reached[c]:
                ties[waiting] = ties[index]
                waiting += 1
        if waiting == count:  # What is left floats, and starts a tree of its own.
            reached[wiring[ties[0], D]] = 1
        count = waiting
    return loop


@inner
def _eliminate(graph: _Graph) -> tuple[int, int]:
    """Choose the order and add the fill. Returns the numbers of entries and of products."""
    words, entries, products = graph.words, 0, 0
    for unknown in range(1, graph.size):
        _price(graph, unknown, 0)
    graph.cost[0], graph.position[0] = _DONE, graph.size
    for step in range(graph.size - 1):
        least = _DONE
        for candidate in range(graph.size):
            least = min(least, graph.cost[candidate])
        pivot = 1
        while graph.cost[pivot] != least:
            pivot += 1
        graph.order[step], graph.position[pivot], graph.cost[pivot] = pivot, step, _DONE
        graph.alive[pivot >> 6] &= ~(1 << (pivot & 63))
        across, down = _living(graph, graph.rows, pivot), _living(graph, graph.columns, pivot)
        entries, products = entries + across + down, products + across * down
        for sets, others in ((graph.rows, graph.columns), (graph.columns, graph.rows)):
            for word in range(words):
                bits = others[pivot * words + word] & graph.alive[word]
                while bits:
                    other, bits = 64 * word + trailing_zeros(bits), bits & (bits - 1)
                    if other:
                        for at in range(words):
                            sets[other * words + at] |= sets[pivot * words + at] & graph.alive[at]
                        _price(graph, other, step + 1)
    return entries, products


@inner
def _write_steps(graph: _Graph, plan: Plan) -> None:
    entry = target = 0
    for step in range(graph.size - 1):
        pivot, out = graph.order[step], after(plan.steps, STEP * step)
        out[ROW], out[COLUMN] = graph.partner[pivot], pivot
        out[DIAGONAL] = _slot(graph, pivot, pivot) * graph.current[pivot]
        for part in range(3):  # the voltages of the pivot's row, its currents, and its column
            out[UPPER + part] = out[LOWER] = entry
            for word in range(graph.words):
                bits = (graph.columns if part == 2 else graph.rows)[pivot * graph.words + word]
                while bits:
                    other, bits = 64 * word + trailing_zeros(bits), bits & (bits - 1)
                    if graph.position[other] > step and part == 2:
                        plan.entries[2 * entry] = _slot(graph, other, pivot)
                        plan.entries[2 * entry + 1] = graph.partner[other]
                        entry += 1
                        for upper in range(out[UPPER], out[UPPER_END]):
                            plan.targets[target] = _slot(graph, other, plan.entries[2 * upper + 1])
                            target += 1
                    elif graph.position[other] > step and graph.current[other] == part:
                        plan.entries[2 * entry], plan.entries[2 * entry + 1] = (
                            _slot(graph, pivot, other),
                            other,
                        )
                        entry += 1
        out[LOWER_END] = entry


@inlined
def _list(plan: Plan, which: int, term: int) -> None:
    plan.linear[(which - LINEAR) * plan.terms + plan.header[which]] = term
    plan.header[which] += 1


@inner
def _write_terms(graph: _Graph, plan: Plan, wiring: Integers) -> None:
    value = following = 0
    for term in range(plan.terms):
        out = record(plan, term)
        for column in range(terms.COLUMNS):
            out[column] = wiring[term, column]
        first = wiring[term, VALUES] > 0
        value, following = (following, following + wiring[term, VALUES]) if first else (value, following)
        out[FIRST_VALUE], out[LEADER] = value, term - out[LEADER]
        out[FLAGS] |= AMPERES * graph.current[out[C]]
        for corner in range(4):
            row, column = out[A + corner // 2], out[C + corner % 2]
            # Ground's row, and terms that cancel, go to the first slots, which nothing reads.
            idle = row == 0 or out[A] == out[B] or out[C] == out[D]
            idle |= column == 0 and out[FLAGS] & AMPERES != 0  # A current is no difference of voltages.
            out[SLOT + corner] = 4 * (term & 3) + corner if idle else _slot(graph, graph.partner[row], column)
        out[END] = term + 1
        while first and out[END] < plan.terms and not wiring[out[END], VALUES]:
            out[END] += 1
        if out[FLAGS] & STORES:
            _list(plan, STORING, term)
        if out[LAW] <= catalogue.AMPLIFYING:
            _list(plan, LINEAR, term)
        elif out[LAW] == catalogue.DRIVING:
            _list(plan, SOURCES, term)
        elif out[LAW] > catalogue.DRIVING:
            plan.header[NONLINEAR] |= out[LAW] != catalogue.PASSIVE
            if first:
                _list(plan, DEVICES, term)
            if out[LEADER] == term:
                _list(plan, LEADERS, term)
            if out[FLAGS] & CONDUCTS:
                _list(plan, CONDUCTING, term)
    for node in range(1, graph.size):
        plan.grounds[node] = 0 if graph.current[node] else _slot(graph, graph.partner[node], 0)


@kernel
def analyse(size: int, wiring: Integers) -> Integers:
    """The plan for equations of so many unknowns."""
    words = (size + 63) // 64
    memory = np.zeros(3 * size * words + words + 6 * size, np.int64)
    rows, columns, before, alive = split(items(memory), size * words, 4)
    graph = _Graph(size, words, rows, columns, alive, before, *split(after(alive, words), size, 6))
    loop = _pair_ties(graph, wiring)
    for word in range(words):
        graph.alive[word] = -1
    for unknown in range(1, size):
        _mark(graph, unknown, unknown)
        _mark(graph, unknown, 0)
    for term in range(len(wiring)):
        for row in (wiring[term, A], wiring[term, B]):
            if row and wiring[term, A] != wiring[term, B] and wiring[term, C] != wiring[term, D]:
                _mark(graph, graph.partner[row], signed(wiring[term, C]))
                _mark(graph, graph.partner[row], signed(wiring[term, D]))
    entries, products = _eliminate(graph)
    for unknown in range(size):
        graph.rows[unknown * words + (unknown >> 6)] &= ~((1 - graph.current[unknown]) << (unknown & 63))
    slots = _IDLE_SLOTS
    for word in range(size * words):
        graph.before[word], slots = slots, slots + _ones(graph.rows[word])

    count = len(wiring)
    packed = np.zeros(_HEADER + (RECORD + 6) * count + (STEP + 1) * size + 2 * entries + products, np.uint32)
    packed[SIZE], packed[TERMS], packed[SLOTS], packed[LOOP], packed[ENTRIES] = (
        size,
        count,
        slots,
        loop,
        entries,
    )
    plan = unpack(packed)
    _write_terms(graph, plan, wiring)
    _write_steps(graph, plan)
    memory[0] = 0  # The rows point into it, and do not keep it alive.
    return packed
