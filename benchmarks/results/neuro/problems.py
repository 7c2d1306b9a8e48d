"""The tasks of the comparison, in one form for all methods. A seed also chooses a table's held-out rows."""

import itertools
from typing import Any

import numpy as np

from deap_lab.problems.gym_environment import Environment

STEPS = {
    "LunarLander-v3": 2_000_000,
    "Pendulum-v1": 1_000_000,
    "MountainCarContinuous-v0": 1_000_000,
    "BipedalWalker-v3": 20_000_000,
}
NEW_EPISODES = range(2**31, 2**31 + 100)  # Searches draw their seeds below these.


def mean_reward(environment: Environment, activate: Any) -> float:
    return float(np.mean([environment.play(activate, seed)[0] for seed in NEW_EPISODES]))


class Table:
    """A quarter of the rows is held out, and a fifth of the rest validates. Columns are standardised."""

    def __init__(self, name: str, seed: int) -> None:
        from sklearn import datasets

        self.classes = name == "digits"
        self.budget = 60_000 if self.classes else 15_000
        rows, wanted = getattr(datasets, f"load_{name}")(return_X_y=True)
        order = np.random.default_rng(seed).permutation(len(rows))
        test, known = np.split(order, [len(rows) // 4])
        validation, training = np.split(known, [len(known) // 5])
        rows = (rows - rows[known].mean(axis=0)) / (16 if self.classes else rows[known].std(axis=0))
        if not self.classes:
            wanted = (wanted - wanted[known].mean()) / wanted[known].std()
        self.inputs, self.outputs = rows.shape[1], 10 if self.classes else 1
        parts = {"training": training, "validation": validation, "known": known, "test": test}
        self.parts = {part: (rows[chosen], wanted[chosen]) for part, chosen in parts.items()}

    def loss(self, predict: Any, part: str = "training") -> float:
        """Cross-entropy, or the mean squared error."""
        rows, wanted = self.parts[part]
        outputs = predict(rows)
        if not self.classes:
            return float(np.mean((outputs[:, 0] - wanted) ** 2))
        margins = np.minimum(outputs - outputs[np.arange(len(rows)), wanted][:, None], 80)
        return float(np.mean(np.log(np.exp(margins) @ np.ones(self.outputs))))

    def score(self, predict: Any) -> float:
        """Accuracy, or R², on the held-out rows."""
        rows, wanted = self.parts["test"]
        if self.classes:
            return float(np.mean(predict(rows).argmax(axis=1) == wanted))
        return 1 - self.loss(predict, "test") / float(wanted.var())


def parity(bits: int) -> tuple[Any, Any]:
    """Rows and wanted outputs. It is solved at a summed squared error of 0.1, within 100,000 evaluations."""
    rows = np.array(list(itertools.product((0.0, 1.0), repeat=bits)))
    return rows, rows.sum(axis=1) % 2
