"""CGE as an indirect encoding (section 6): trees of instructions that grow a phenotype."""

from deap_cge.embryogeny._edges import edge_set
from deap_cge.embryogeny._genome import Gene, Genome, develop, dumps, load, save
from deap_cge.embryogeny._images import IMAGES, Picture
from deap_cge.embryogeny._instructions import Choice, Domain, Instruction, InstructionSet, Integer, Real
from deap_cge.embryogeny._operators import (
    cxAligned,
    cxSubtree,
    genTree,
    mutGrow,
    mutInsert,
    mutInstruction,
    mutParameter,
    mutPrune,
    mutTree,
)
from deap_cge.embryogeny._picture_searches import default_search, paper_search
from deap_cge.embryogeny._search import PlusSearch

__all__ = [
    "IMAGES",
    "Choice",
    "Domain",
    "Gene",
    "Genome",
    "Instruction",
    "InstructionSet",
    "Integer",
    "Picture",
    "PlusSearch",
    "Real",
    "cxAligned",
    "cxSubtree",
    "default_search",
    "develop",
    "dumps",
    "edge_set",
    "genTree",
    "load",
    "mutGrow",
    "mutInsert",
    "mutInstruction",
    "mutParameter",
    "mutPrune",
    "mutTree",
    "paper_search",
    "save",
]
