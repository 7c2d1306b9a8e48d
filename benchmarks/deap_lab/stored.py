"""The runner's kinds of stored file, and the state of the random generators that they carry."""

import random
from typing import Any

from deap_common.stored import Format

CHECKPOINT_SECONDS = 5.0

# Version 1 of these two held the user's files within each plan.
RUN = Format("deap-lab run", 2)
SUITE = Format("deap-lab suite", 2)
INPUTS = Format("deap-lab set of inputs")
RESULT = Format("deap-lab result")
INDIVIDUALS = Format("deap-lab list of individuals")
CHECKPOINT = Format("deap-lab checkpoint")


def random_state() -> dict[str, Any]:
    """The state of the two global generators, from which all of DEAP draws."""
    import numpy as np

    return {"python": random.getstate(), "numpy": np.random.get_state()}


def set_random_state(state: dict[str, Any]) -> None:
    """Reverse `random_state`, after its trip through JSON."""
    import numpy as np

    version, words, gauss = state["python"]
    random.setstate((version, tuple(words), gauss))
    np.random.set_state(tuple(state["numpy"]))
