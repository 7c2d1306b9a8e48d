"""The `deap-lab` command, and the parts of it that your own DEAP script can use."""

from deap_common.islands import Islands, eaIslands
from deap_lab.checkpoint import Checkpoint
from deap_lab.chunks import chunked
from deap_lab.plots import plot_devices, plot_fitness, plot_genome_length, read_history
from deap_lab.workers import Workers

__all__ = [
    "Checkpoint",
    "Islands",
    "Workers",
    "chunked",
    "eaIslands",
    "plot_devices",
    "plot_fitness",
    "plot_genome_length",
    "read_history",
]
