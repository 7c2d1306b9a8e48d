"""Add runs that express only the first copy of each port: `python first_copy.py RULINGS_FOLDER`.

No setting changes that ruling, so `rulings.toml` cannot list them.
"""

import math
import sys
from pathlib import Path
from unittest.mock import patch

from deap_lab.folder import CHECKPOINT, Folder
from deap_lab.run import Run

for ruled in sorted(Path(sys.argv[1]).glob("*-as-ruled-*")):
    plan, _ = Folder(ruled).checkpoint()
    with Folder(ruled.with_name(ruled.name.replace("as-ruled", "first-port-copy"))) as folder:
        if not folder.has_finished(plan):
            with patch("deap_age._devices.MAX_PORT_COPIES", 1):
                run = Run(plan)
            assert all(port.limit == 1 for port in run.problem.spec.dset.ports)
            folder.write({CHECKPOINT: run.advance(math.inf)})
            folder.write_result(run.deliver(report=False))
