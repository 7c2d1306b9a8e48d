import json
import random
import runpy
from pathlib import Path

import numpy as np
import pytest

from deap_common.search import drive
from deap_lab.problem import Options
from deap_lab.problems import build
from lab.observe import result

gymnasium = pytest.importorskip("gymnasium")
Box, Discrete = gymnasium.spaces.Box, gymnasium.spaces.Discrete
SPACES = {
    "Boxes": (Box(900, 1100, (1, 2)), Box(np.float32([[2, -1]]), np.float32([[6, 1]]))),
    "Choices": (Discrete(2, start=5), Discrete(3, start=-1)),
    "Unbounded": (Box(-np.inf, np.inf, (2,)), Box(0, np.inf, (1,))),
    "Named": (gymnasium.spaces.Dict(a=Discrete(2)), Discrete(2)),
}


class Echo(gymnasium.Env):
    """The best action follows from the latest observation."""

    steps = 0

    def __init__(self, kind):
        self.kind = kind
        self.observation_space, self.action_space = SPACES[kind]

    def _observe(self):
        self.sign = 1 if self.np_random.random() < 0.5 else -1
        if self.kind == "Choices":
            return 5 + (self.sign > 0)
        return np.float32([1000 + 10 * self.sign, 1000]).reshape(self.observation_space.shape)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self._observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        Echo.steps += 1
        wanted = self.sign + (0 if self.kind == "Choices" else 4)
        reward = -abs(float(np.ravel(action)[0]) - wanted)
        return self._observe(), reward, self.np_random.random() < 0.3, False, {}


for kind in SPACES:
    gymnasium.register(
        f"Echo{kind}-v0", Echo, max_episode_steps=3, reward_threshold=-1, kwargs={"kind": kind}
    )


@pytest.mark.parametrize(
    ("kind", "encoding"), [("Boxes", "cge"), ("Choices", "cge"), ("Choices", "age"), ("Unbounded", "cge")]
)
def test_the_policy_earns_the_reported_reward_and_every_step_is_counted(lab, kind, encoding):
    Echo.steps = 0
    command = f"run gym --set env=Echo{kind}-v0 --set steps=4e3 --encoding {encoding} --seed 1"
    assert lab(f"{command} --workers 1 --no-report --out r")[0] == 0
    metrics = result("r")["metrics"]
    assert result("r")["solved"] and 3990 < metrics["steps"] == Echo.steps <= 4000

    assert Path("r/policy.py").read_text().count("import ") == 1
    policy, env, total = runpy.run_path("r/policy.py"), gymnasium.make(f"Echo{kind}-v0"), 0.0
    for episode in range(metrics["test_episodes"]):
        policy["reset"]()
        (observation, _), ended, cut = env.reset(seed=2**31 + episode), False, False
        while not (ended or cut):
            observation, reward, ended, cut, _ = env.step(policy["act"](observation))
            total += reward
    assert total / metrics["test_episodes"] == pytest.approx(metrics["reward"], abs=1e-5)


def test_a_resumed_search_is_the_same_search():
    problem = build(Options("gym", settings={"env": "EchoBoxes-v0", "recurrent": True, "lambda_": 4}))
    whole, resumed = problem.search(map), problem.search(map)
    drive(whole, 1)
    resumed.restore(json.loads(json.dumps(whole.state())))
    for search in whole, resumed:
        random.seed(1)
        search.step()
    assert resumed.state() == whole.state()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--set env=CartPoll-v1", "CartPole"),
        ("--set env=EchoNamed-v0", "only Box and Discrete"),
        ("--set steps=100", "at least 10,000"),
        ("--set steps=1e5 --islands 2", "islands cannot share"),
        ("--set step=1e5", "did you mean 'steps'"),
    ],
)
def test_mistakes_are_named(lab, options, cause):
    status, text = lab(f"run gym {options} --out r")
    assert status != 0 and cause in text and not Path("r").exists()
