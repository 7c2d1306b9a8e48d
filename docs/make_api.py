"""Write api.md from the packages' public names and signatures: `python docs/make_api.py`."""

import importlib
import inspect
from pathlib import Path
from typing import Any

HEAD = """# API

This page lists every public name by its job, with its required arguments. `help(name)` describes it, and
gives the optional ones.

As in DEAP, `gen…` makes a genome, `mut…` and `cx…` edit in place and return tuples, and `sel…` selects. All
draw from the global random generators.

An `ea…` loop returns `(population, logbook)`, and takes DEAP's `stats`, `halloffame` and `verbose`. It ends
at `ngen`, `max_evaluations` or `stop(population)`, and turns a fitness of NaN or infinity into 1e150 on the
bad side. The class beside each loop is the same search as an object, with `step()`, `state()` and
`restore()`.

The individuals are tested with DEAP's `eaSimple`, `eaMuPlusLambda`, `eaMuCommaLambda`, `selNSGA2`
([an example](../examples/nsga2.py)), `selNSGA3`, `selSPEA2`, `selLexicase`, `HallOfFame`, `ParetoFront`,
`History`, `MultiStatistics` and `migRing`. An AGE genome's `len` counts chromosomes, so `selDoubleTournament`
does not see its letters, and `staticLimit` needs a key such as `lambda genome: sum(map(len, genome))`.
"""
# For each package: its guide, and its names by job. A name that is not placed here is listed under "Other".
PACKAGES = {
    "deap_age": (
        "age.md",
        {
            "Define a kind of network": "DeviceSet Device Parameter Scoring LogMap",
            "Make a genome": "Genome genRandom encode CannotEncode",
            "Read a genome": "express Expression extract Gene annotate score_matrix",
            "Vary it as the paper does": "mutGenome cxHomologous",
            "Mutate letters": "mutCharSubstitute mutCharInsert mutCharDelete",
            "Mutate fragments": "mutFragmentDuplicate mutFragmentDelete mutFragmentTranspose",
            "Mutate chromosomes": "mutChromosomeDuplicate mutChromosomeDelete mutGenomeDuplicate",
            "Mutate genes": "mutDeviceInsert mutDeviceDelete mutTrim",
            "Search": "eaElitist ElitistSearch",
        },
    ),
    "deap_age.circuit": (
        "circuits.md#from-python",
        {
            "State a problem": "ProblemFile Specification Testbench Goal Rules",
            "Choose devices": "device_set CircuitSet Part fixed_topology BC846B BC856B",
            "Read a deck": "Circuit Netlist Element Model Subcircuit DeckWarning",
            "Simulate": "Analysis Result Unsupported Ngspice ngspice_available NgspiceMissing",
            "Convert genomes": "decode encode Individual",
            "Score": "cost Prices objectives Score",
            "Mutate": "mutDesign mutStructure mutSize mutRestart Annealing MOVES Draft",
            "Search": "eaDesign DesignSearch design_toolbox Lineages ParetoSearch Front PaperSearch",
            "Search as the command does": "default_search paper_search may_end",
            "Deliver and verify": "deliver Delivery confirm Verdict",
            "Take one step of delivery": "choose prune snap finish finish_front",
            "Vary the passive parts": "spread Spread",
            "Plot": "plot_goal plot_front",
        },
    ),
    "deap_age.neural": (
        "age.md#neural-networks",
        {
            "Define networks": "NeuronSet Neuron EXCITATORY INHIBITORY BIPOLAR PAPER_WEIGHTS FINE_WEIGHTS",
            "Convert genomes": "decode encode Network",
            "Mutate": "mutNeurons mutTune",
            "Search": "eaLamarck LamarckSearch NeuroSettings Episode",
            "Store": "save load dumps",
        },
    ),
    "deap_age.grn": (
        "gene-networks.md#from-python",
        {
            "Get data": "read_expression read_links read_names ExpressionData Experiment generate Generated",
            "Infer a network": "infer Inference EVALUATIONS RUNS",
            "Step the search": "default_search paper_search VotingSearch Voting conclude",
            "Use DEAP's loops": "device_set GeneSet Individual genUnlinked mutSites evaluate decode encode",
            "Read the result": "Fit GeneNetwork Link vote Votes RankedEdge",
            "Score it against known links": "aupr precision_recall",
        },
    ),
    "deap_cge": (
        "cge.md",
        {
            "Define networks": "NodeSet ACTIVATIONS AGGREGATIONS",
            "Make a genome": "Genome genMinimal genGrow Gene Vertex Input Bias Forward Recurrent",
            "Convert it": "compile Network graph encode Graph Node Edge",
            "Vary it": "mutGenome cxAligned mutTransfer",
            "Change weights": "mutWeights mutSelfAdaptive mutTune",
            "Add a link": "mutAddLink mutAddInput mutAddBias mutAddForward mutAddRecurrent",
            "Add one neuron, or a layer": "mutAddSubgenome mutWiden",
            "Remove": "mutRemoveLink mutRemoveSubgenome",
            "Compare and select": "selSpecies speciate distance equivalent unique",
            "Search": "eaEANT EANT PaperEANT NeuroSettings Episode",
            "Build from modules": "module compose polynomial join ModularSearch",
            "Store": "save load dumps read Document",
        },
    ),
    "deap_cge.embryogeny": (
        "cge.md#embryogeny",
        {
            "Define instructions": "InstructionSet Instruction IMAGES edge_set",
            "Define their parameters": "Choice Integer Real Domain",
            "Make and grow a tree": "Genome Gene genTree develop",
            "Vary it as the paper does": "mutGrow mutParameter cxAligned",
            "Vary it further": "mutTree mutInsert mutPrune mutInstruction cxSubtree",
            "Search": "PlusSearch Picture",
            "Store": "save load dumps",
            "Search for a picture": "default_search paper_search",
        },
    ),
    "deap_lab": (
        "running.md",
        {
            "Keep a run": "Checkpoint",
            "Work in parallel": "Workers chunked eaIslands Islands",
            "Plot a history": "read_history plot_fitness plot_genome_length plot_devices",
        },
    ),
}


def call(name: str, value: Any) -> str:
    """The name with its required arguments. Constants and exceptions stand bare."""
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    if is_error or not (inspect.isfunction(value) or inspect.isclass(value)):
        return f"`{name}`"
    required = [
        "*" * (p.kind == p.VAR_POSITIONAL) + p.name
        for p in inspect.signature(value).parameters.values()
        if p.default is p.empty and p.kind != p.VAR_KEYWORD
    ]
    return f"`{name}({', '.join(required)})`"


def page() -> str:
    lines = [HEAD]
    for package, (guide, jobs) in PACKAGES.items():
        module = importlib.import_module(package)
        rows = {job: names.split() for job, names in jobs.items()}
        if others := set(module.__all__).difference(*rows.values()):
            rows["Other"] = sorted(others)
        lines += [f"## {package}\n", f"See [the guide]({guide}).\n", "| To | Use |", "|---|---|"]
        for job, names in rows.items():
            lines.append(f"| {job} | {', '.join(call(name, getattr(module, name)) for name in names)} |")
        lines.append("")
    return "\n".join([*lines, "[make_api.py](make_api.py) writes this page.\n"])


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
