"""Control a Gymnasium environment, with either encoding. An evaluation is one episode."""

import copy
import functools
import math
import statistics
import sys
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

import deap_cge as cge
from deap_common.network import Network
from deap_common.neuroevolution.scoring import SEEDS, Episode
from deap_common.search import rationed
from deap_common.settings import Settings, Whole
from deap_lab.problem import Map, Options, Outcome
from deap_lab.problems import cge_setup
from deap_lab.problems.gym_environment import Environment
from deap_lab.problems.gym_policy import policy_source

_EPISODES = 5000
"""The budget where no `steps` are given."""
_LEAST_EPISODES = 20
_TEST_EPISODES, _MOST_TEST_STEPS = 100, 50_000


class _Settings(Settings):
    env: str = "CartPole-v1"
    steps: Whole | None = Field(None, ge=1, le=10**15)
    horizon: Whole | None = Field(None, ge=1, le=10**9)
    recurrent: bool = False
    activation: Literal["abs", "relu", "tanh"] | None = None
    lambda_: Whole | None = Field(None, ge=4, le=10_000)


def _episode(environment: Environment, network: Network, seed: int) -> Episode:
    return Episode.of(*environment.play(network.activate, seed))


def _genome_episode(environment: Environment, nset: cge.NodeSet, genome: Any, seed: int) -> Episode:
    return _episode(environment, cge.compile(genome, nset), seed)


class GymSearch:
    """The default search, after some random play that scales the observations, and within `steps`."""

    def __init__(self, problem: "GymProblem", map: Map) -> None:
        self.environment = copy.copy(problem.environment)
        self._search = problem.evolve(self.environment, map)
        self._allowed = problem.steps - problem.test_steps
        self._surveyed = 0

    evaluations = property(lambda self: self._search.evaluations)
    population = property(lambda self: self._search.population)

    @property
    def steps(self) -> int:
        return self._surveyed + self._search.steps

    @property
    def share(self) -> float:
        return self.steps / self._allowed

    def episodes_left(self, _: float = 0.0) -> int:
        """As many as are sure to fit."""
        return (self._allowed - self.steps) // self.environment.horizon

    def step(self, limit: int = sys.maxsize) -> None:
        if not self.evaluations:
            self._surveyed = self.environment.survey(self._allowed // 20)
        if self.episodes_left() > 0:
            with rationed(self.episodes_left):
                self._search.step(limit)
        else:  # The user has asked to keep going.
            self._search.step(limit)

    def state(self) -> dict[str, Any]:
        scaling = [self.environment.centre.tolist(), self.environment.scale.tolist()]
        return {"search": self._search.state(), "surveyed": self._surveyed, "scaling": scaling}

    def restore(self, state: dict[str, Any]) -> None:
        self._search.restore(state["search"])
        self._surveyed = state["surveyed"]
        self.environment.centre, self.environment.scale = map(np.array, state["scaling"])


class GymProblem:
    stops_when_solved = False

    def __init__(self, encoding: str, settings: _Settings) -> None:
        self.encoding, self._lambda = encoding, settings.lambda_
        self.inputs: list[Path] = []
        self.environment = environment = Environment(settings.env, settings.horizon)
        self.steps, self.budget = settings.steps or sys.maxsize, settings.steps or _EPISODES
        if self.steps < (least := _LEAST_EPISODES * environment.horizon):
            raise ValueError(f"steps must be at least {least:,}, which is {_LEAST_EPISODES} whole episodes")
        self.test_steps = max(min(self.steps // 30, _MOST_TEST_STEPS), environment.horizon)
        self.unit = "steps" if settings.steps else "evaluations"
        self.no_islands = "islands cannot share `steps`: give --evaluations instead" if settings.steps else ""

        inputs = [f"x{index}" for index in range(environment.inputs)]
        outputs = [f"y{index}" for index in range(environment.outputs)]
        # The inputs already reach the outputs directly, and abs adds what such links lack most: an even part.
        activation = settings.activation or ("tanh" if settings.recurrent else "abs")
        choices: dict[str, Any] = {
            "output_activation": environment.output_activation,
            "recurrent": settings.recurrent,
        }
        self.networks: Any
        if encoding == "cge":
            self.networks = cge_setup.Networks(cge.NodeSet(inputs, outputs, activation, **choices))
        else:
            from deap_age.neural import Neuron, NeuronSet
            from deap_lab.problems.age_control import Networks

            neuron = Neuron("bipolar", "BIPN", outputs=(1, -1), activation=activation)
            self.networks = Networks(NeuronSet.tunable(inputs, outputs, neurons=[neuron], **choices))

    def evolve(self, environment: Environment, map: Map) -> Any:
        """The encoding's default search."""
        if self.encoding == "age":
            score = functools.partial(_episode, environment)
            return self.networks.default_search(score, 1.0, map, lambda_=self._lambda)
        nset = self.networks.nset
        toolbox = cge_setup.toolbox(functools.partial(_genome_episode, environment, nset), map)
        return cge_setup.eant("default", nset, 1.0, toolbox, lambda_=self._lambda)

    def search(self, map: Map, /) -> GymSearch:
        return GymSearch(self, map)

    def finished(self, search: Any) -> bool:
        return search.episodes_left() <= 0

    def describe(self, individual: Any) -> dict[str, float]:
        return self.networks.describe(individual)

    def _test(self, environment: Environment, network: Network) -> tuple[list[float], int]:
        """The rewards of episodes whose seeds no search draws, and their steps."""
        rewards: list[float] = []
        steps = 0
        while len(rewards) < _TEST_EPISODES and steps + environment.horizon <= self.test_steps:
            network.reset()
            reward, taken = environment.play(network.activate, SEEDS + len(rewards))
            rewards.append(reward)
            steps += taken
        return rewards, steps

    def deliver(self, search: Any) -> Outcome:
        winner, environment = search.population[0], search.environment
        network = self.networks.network(winner)
        rewards, steps = self._test(environment, network)
        sound = all(map(math.isfinite, rewards))
        mean, threshold = statistics.fmean(rewards), environment.threshold
        remark = "" if threshold is not None else "the environment names no reward that counts as solved"
        return Outcome(
            solved=sound and threshold is not None and mean >= threshold,
            remark=remark if sound else "an output or a reward was not a finite number",
            metrics={
                "reward": mean if sound else None,
                "worst_reward": min(rewards) if sound else None,
                "test_episodes": len(rewards),
                "steps": search.steps + steps,
            },
            files=self.networks.files(winner) | {"policy.py": policy_source(network, environment)},
            details=self.networks.details(winner)
            | {"centre": environment.centre.tolist(), "scale": environment.scale.tolist()},
            plots={"New episodes": functools.partial(plot, rewards, threshold), "The network": network.draw},
        )


def plot(rewards: list[float], threshold: float | None, ax: Any) -> Any:
    """Draw the rewards of the test episodes, from the worst to the best."""
    ax.plot(range(1, len(rewards) + 1), np.sort(rewards), ".", label="an episode")
    ax.axhline(statistics.fmean(rewards), color="k", label="mean")
    if threshold is not None:
        ax.axhline(threshold, color="k", linestyle=":", label="solved")
    ax.set(xlabel="episodes, from the worst to the best", ylabel="total reward")
    ax.legend()
    return ax


def build(options: Options) -> GymProblem:
    if options.encoding not in (None, "cge", "age"):
        raise ValueError(f"the encoding must be cge or age, not {options.encoding!r}")
    if options.search != "default" or options.data is not None:
        raise ValueError("gym has the default search only, and takes no data file")
    return GymProblem(options.encoding or "cge", _Settings.read(options.settings))
