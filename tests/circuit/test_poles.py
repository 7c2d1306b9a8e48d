"""Poles against closed forms, and on circuits that are known to be stable."""

import random

import numpy as np
import pytest

from deap_age.circuit import Circuit


def poles(cards):
    return Circuit.from_spice(f"t\n{cards}").poles()


@pytest.mark.parametrize(
    ("cards", "wanted"),
    [
        ("V1 a 0 1\nR1 a 0 1", []),
        ("V1 a 0 1\nC0 a 0 1u\nR1 a b 1k\nC1 b 0 1n", [-1e6]),
        ("I1 0 a 1\nL0 a b 1m\nR1 b 0 1k\nC1 b 0 1n", [-1e6]),
        ("R1 a 0 1g\nC1 a 0 100u\nR2 b 0 10\nC2 b 0 1p", [-1e-5, -1e11]),
        ("R1 a b 6\nL1 b c 1\nC1 c 0 0.04\nV1 a 0 0", [-3 - 4j, -3 + 4j]),
        ("L1 a 0 1m\nC1 a 0 1n", [-1e6j, 1e6j]),
        ("R1 a 0 1k\nC1 a 0 1u\nG1 0 a a 0 3m", [2e3]),
        ("R1 a 0 1g\nC1 a 0 1u\nG1 0 a a 0 3n", [2e-3]),
        ("R1 a 0 10\nC1 a 0 1p\nG1 0 a a 0 0.3\nR2 a b 1meg\nC2 b 0 1u", [2e11, -1]),
        ("G1 0 a 0 a 1m\nC1 a 0 1n\nE1 b 0 a 0 2\nC2 b 0 1u", [-1e6]),
    ],
)
def test_closed_forms(cards, wanted):
    assert poles(cards) == pytest.approx(np.array(wanted, complex), rel=1e-4)


def test_a_diode_has_the_pole_of_its_transit_time():
    assert poles("I1 0 a 1m\nD1 a 0 d\n.model d d(tt=10n)") == pytest.approx([-1e8], rel=1e-6)


def test_passive_networks_have_no_pole_to_the_right():
    decades = {"R": (0, 9), "C": (-13, -4), "L": (-9, 0)}
    for _ in range(300):
        count = random.randint(3, 9)
        cards = ["V1 1 0 1", *(f"Rg{node} {node} 0 1t" for node in range(count))]
        for number in range(random.randint(count, 3 * count)):
            letter, (a, b) = random.choice("RCCL"), random.sample(range(count), 2)
            cards.append(f"{letter}{number} {a} {b} {10 ** random.uniform(*decades[letter])}")
        found = poles("\n".join(cards))
        assert (found.real <= 0).all(), cards
