"""A Gymnasium environment as a network sees it: scaled observations in, one output for each action out."""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from deap_common.network import Floats

_DEFAULT_HORIZON = 1000
_SURVEY_EPISODES = 10
_UNBOUNDED = 1e30
"""Some environments write the largest float32 where they mean no bound."""


@functools.lru_cache(8)
def _instance(name: str, horizon: int | None, process: int, thread: int) -> Any:
    """An environment has state and may hold handles, so each process and thread makes its own."""
    try:
        import gymnasium
    except ImportError:
        raise ValueError("the gym problem needs Gymnasium: pip install 'deap-age-cge[gym]'") from None
    try:
        return gymnasium.make(name, max_episode_steps=horizon, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError) as error:
        raise ValueError(f"cannot make the environment {name!r}: {error}") from None


class Environment:
    """Observations may be a `Box` or `Discrete` (then one-hot), and so may actions."""

    def __init__(self, name: str, horizon: int | None = None) -> None:
        self.name, self._horizon = name, horizon
        env = self._env()
        self.horizon: int = env.spec.max_episode_steps or _DEFAULT_HORIZON
        """The most steps of an episode."""
        self.threshold: float | None = env.spec.reward_threshold
        self.observations, self.actions = env.observation_space, env.action_space
        for what, space in ("observations", self.observations), ("actions", self.actions):
            if not (is_discrete(space) or hasattr(space, "low")):
                raise ValueError(f"the {what} of {name} are {space}, and only Box and Discrete can be used")
        self.inputs, self.outputs = _width(self.observations), _width(self.actions)
        self.centre, self.scale = np.zeros(self.inputs), np.ones(self.inputs)
        if not is_discrete(self.actions):
            if self.actions.dtype.kind != "f":
                raise ValueError(f"the actions of {name} are whole numbers in a Box, which cannot be used")
            self.low, self.high = _bounds(self.actions)
            self.bounded = bool((self.high - self.low < _UNBOUNDED).all())

    @property
    def output_activation(self) -> str:
        return "linear" if is_discrete(self.actions) or not self.bounded else "tanh"

    def _env(self) -> Any:
        return _instance(self.name, self._horizon, os.getpid(), threading.get_ident())

    def survey(self, steps: int) -> int:
        """Set `centre` and `scale` from random play of at most `steps`, and return the steps taken."""
        if is_discrete(self.observations):
            return 0
        env = self._env()
        seen: list[Floats] = []
        env.action_space.seed(0)
        for seed in range(_SURVEY_EPISODES):
            env.reset(seed=seed)
            for _ in range(min(self.horizon, steps - len(seen))):
                observation, _, ended, cut, _ = env.step(env.action_space.sample())
                seen.append(np.array(observation, float).ravel())
                if ended or cut:
                    break
        if seen:
            low, high = _bounds(self.observations)
            # Random play may hardly move an observation that skilled play moves a lot.
            least = np.where(high - low < _UNBOUNDED, 0.1 * np.minimum((high - low) / 2, 1), 0)
            spread = np.maximum(np.std(seen, axis=0), least)
            self.centre, self.scale = np.mean(seen, axis=0), np.where(spread > 1e-12, spread, 1)
        return len(seen)

    def play(self, activate: Callable[[list[float]], Sequence[float]], seed: int) -> tuple[float, int]:
        """The total reward and the steps of one episode. The reward is NaN if an output ever is."""
        env, total = self._env(), 0.0
        sense = self._one_hot if is_discrete(self.observations) else self._scaled
        choose = self._strongest if is_discrete(self.actions) else self._stretched
        observation, _ = env.reset(seed=seed)
        for step in range(self.horizon):
            outputs = activate(sense(observation))
            if not abs(sum(outputs)) < np.inf:
                return np.nan, step
            observation, reward, ended, cut, _ = env.step(choose(outputs))
            total += float(reward)
            if ended or cut:
                break
        return total, step + 1

    def _scaled(self, observation: Any) -> list[float]:
        return ((np.asarray(observation).ravel() - self.centre) / self.scale).tolist()

    def _one_hot(self, observation: int) -> list[float]:
        inputs = [0.0] * self.inputs
        inputs[observation - self.observations.start] = 1.0
        return inputs

    def _strongest(self, outputs: Sequence[float]) -> int:
        return outputs.index(max(outputs)) + int(self.actions.start)

    def _stretched(self, outputs: Sequence[float]) -> Any:
        if self.bounded:
            action = self.low + (self.high - self.low) * (np.array(outputs) + 1) / 2
        else:
            action = np.clip(outputs, self.low, self.high)
        return action.astype(self.actions.dtype).reshape(self.actions.shape)


def is_discrete(space: Any) -> bool:
    return type(space).__name__ == "Discrete"


def _width(space: Any) -> int:
    return int(space.n if is_discrete(space) else np.prod(space.shape))


def _bounds(space: Any) -> tuple[Floats, Floats]:
    return space.low.astype(float).ravel(), space.high.astype(float).ravel()
