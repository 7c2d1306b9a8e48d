"""Evaluation of a genome (equation 7), one step or many rows at a time.

Every value that a link can read has a slot in the state:

    the inputs | the constant 1 | each vertex, in order of evaluation | each remembered vertex, a step ago

`weights` holds one for each link, grouped by target in order of evaluation, then one for each output.
`code` holds each link's source slot and each output's slot, in that same order; then (end of its links,
activation, aggregation) for each vertex; the slot of each remembered vertex; and the number of vertices.
"""

import functools
import math

import numpy as np
from numba import uint64 as unsigned  # An unsigned index spares the test for a negative one.

from deap_cge._genes import ACTIVATIONS, AGGREGATIONS, known
from deap_common.kernels import helper, inlined, kernel
from deap_common.network import Code, Floats


@functools.cache
def activation_code(name: str) -> int:
    return ACTIVATIONS.index(known(name, ACTIVATIONS, "activation"))


_LINEAR, _SIGMOID, _TANH, _RELU, _UNITSTEP, _SIGN, _SOFTSIGN, _BENT, _GAUSSIAN, _SINE, _ABS, _SQUARE, _ = (
    range(len(ACTIVATIONS))
)
_SUM, _PRODUCT, _MAX, _MIN, _MEAN = range(len(AGGREGATIONS))
_BLOCK = 64


@helper
def _rare_transfer(activation: int, x: float) -> float:
    if math.isnan(x):
        return x
    if activation == _UNITSTEP:
        return 1.0 if x > 0 else 0.0
    if activation == _SIGN:
        return np.sign(x)
    if activation == _SOFTSIGN:
        return x / (1 + abs(x))
    if activation == _BENT:
        return (math.sqrt(x * x + 1) - 1) / 2 + x
    if activation == _GAUSSIAN:
        return math.exp(-x * x)
    if activation == _SINE:
        return np.sin(x)
    if activation == _ABS:
        return abs(x)
    if activation == _SQUARE:
        return x * x
    return min(max(x, -1.0), 1.0)


@inlined
def _transfer(activation: int, x: float) -> float:
    if activation == _SIGMOID:
        return 1 / (1 + np.exp(-x))
    if activation == _TANH:  # exp takes a third of the time of tanh, but would lose digits near 0.
        return math.tanh(x) if abs(x) < 0.01 else 1 - 2 / (np.exp(2 * x) + 1)
    if activation == _LINEAR:
        return x
    if activation == _RELU:
        return 0.0 if x < 0 else x
    return _rare_transfer(activation, x)


@helper
def _aggregate(aggregation: int, code: Code, weights: Floats, values: Floats, start: int, end: int) -> float:
    total = weights[start] * values[code[start]]
    for link in range(start + 1, end):
        term = weights[link] * values[code[link]]
        if aggregation == _PRODUCT:
            total *= term
        elif aggregation == _MAX:
            total = np.maximum(total, term)
        elif aggregation == _MIN:
            total = np.minimum(total, term)
        else:
            total += term
    return total / (end - start) if aggregation == _MEAN else total


@kernel
def step(code: Code, weights: Floats, state: Floats, inputs: Floats, outputs: Floats) -> None:
    vertices, table, first = code[-1], len(weights), len(inputs) + 1
    for index in range(len(inputs)):
        state[index] = inputs[index]
    state[len(inputs)] = 1.0
    for index in range(len(state) - first - vertices):
        state[first + vertices + index] = state[code[table + 3 * vertices + index]]

    start = 0
    for vertex in range(vertices):
        row = table + 3 * vertex
        end, activation, aggregation = code[unsigned(row)], code[unsigned(row + 1)], code[unsigned(row + 2)]
        total = 0.0
        if aggregation == _SUM:
            for link in range(unsigned(start), unsigned(end)):
                total += weights[link] * state[unsigned(code[link])]
        else:
            total = _aggregate(aggregation, code, weights, state, start, end)
        state[unsigned(first + vertex)] = _transfer(activation, total)
        start = end
    for index in range(len(outputs)):
        outputs[index] = weights[start + index] * state[code[start + index]]


@kernel
def predict(code: Code, weights: Floats, slots: int, rows: Floats, results: Floats) -> None:
    """`step` from rest for each row. A block of rows goes through each link together, in vector lanes."""
    vertices, table, first = code[-1], len(weights), rows.shape[1] + 1
    values = np.zeros((slots, min(_BLOCK, len(rows))))
    totals = np.empty(_BLOCK)
    for top in range(0, len(rows), _BLOCK):
        lanes = min(_BLOCK, len(rows) - top)
        for lane in range(lanes):
            for index in range(first - 1):
                values[index, lane] = rows[unsigned(top + lane), index]
            values[first - 1, lane] = 1.0

        start = 0
        for vertex in range(vertices):
            row = table + 3 * vertex
            end, activation, aggregation = code[row], code[row + 1], code[row + 2]
            if aggregation == _SUM:
                for lane in range(lanes):
                    totals[lane] = 0.0
                for link in range(start, end):
                    weight, source = weights[link], unsigned(code[link])
                    for lane in range(lanes):
                        totals[lane] += weight * values[source, lane]
            else:
                for lane in range(lanes):
                    totals[lane] = _aggregate(aggregation, code, weights, values[:, lane], start, end)
            for lane in range(lanes):
                values[unsigned(first + vertex), lane] = _transfer(activation, totals[lane])
            start = end
        for index in range(results.shape[1]):
            weight, source = weights[start + index], unsigned(code[start + index])
            for lane in range(lanes):
                results[unsigned(top + lane), index] = weight * values[source, lane]
