import os
import random
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def _seed():
    random.seed(0)
    np.random.seed(0)


@pytest.fixture(scope="session")
def shared_data():
    """Reference data that lies beside the checkout. The tests that read it are extras."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the optional reference data is absent")
    return folder


@pytest.fixture(scope="session")
def ngspice():
    """For tests that need ngspice's library. Without it they skip, but in CI they fail."""
    from deap_age.circuit import ngspice_available

    if not ngspice_available():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("libngspice is not installed")
