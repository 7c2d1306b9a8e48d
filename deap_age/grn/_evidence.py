"""How well a wiring explains the data, gene by gene.

A gene's equation is driven by its regulators' measured levels. Its solution is then linear in the basal
level, the links' strengths and the unknown perturbations, so that all of those, and the size of the
noise, are integrated out in closed form. What is left is the evidence for the wiring itself.
"""

import math
from typing import Any

import numpy as np

from deap_common.kernels import helper, inlined, kernel

from ._decode import BASAL, DELAY, HALF_LIFE, STEEPNESS, STRENGTH, THRESHOLD, Wiring
from ._devices import MAX_SITES
from ._hill import LN2, hill
from ._samples import Samples

# Priors, for levels in units of each gene's scale.
_NOISE_VARIANCE, _NOISE_SAMPLES = 0.008, 2.0
_BASAL_VARIANCE, _STRENGTH_VARIANCE, _SHIFT_VARIANCE = 1.0, 0.5, 0.3
_PERTURBED_ODDS = 0.3 / 0.7
_INTRINSIC = 0.5  # the share of noise that arises in the cell, and so decays as the mRNA does
_TRUST = 1 / 1.4  # the power of the likelihood: the model is only near the truth

LINKS_PER_GENE, _HUB_SHAPE = 1.2, 0.8

# Rows of a gene's filter, by sample.
_DECAY, _DRIVE, _CENTRE, _GAIN, _WEIGHT = range(5)


@helper
def _filter(gene: int, half_life: float, samples: Samples, steps: Any) -> Any:
    """Set up the Kalman filter of a gene's mRNA. Returns the samples that count, and their log variance."""
    observed, noise = samples.observed[gene], samples.noise[gene]
    count, log_variance, product = 0, 0.0, 1.0
    elapsed = decay = centre = variance = 0.0
    for experiment in range(len(samples.first) - 1):
        start, stop = samples.first[experiment], samples.first[experiment + 1]
        kept = samples.transcribed[gene, experiment]
        for at in range(start, stop):
            seen = not math.isnan(observed[at])
            if at == start and stop - start > 1:  # A series starts from its measured level.
                steps[_DECAY, at] = steps[_DRIVE, at] = steps[_CENTRE, at] = steps[_WEIGHT, at] = 0.0
                steps[_GAIN, at] = 1.0
                variance = noise[at] * (1 - _INTRINSIC if seen else 10.0)
                continue
            if samples.elapsed[at] != elapsed:
                elapsed = samples.elapsed[at]
                decay = math.exp(-LN2 * elapsed / half_life)
                # Where the transcription that survives the interval is centred: 0 midway, 1 at its end.
                centre = 2 * (1 / (1 - decay) - half_life / (LN2 * elapsed)) - 1
            intrinsic = _INTRINSIC * (noise[at] + noise[max(at - 1, start)]) / 2
            variance = decay**2 * variance + (1 - decay**2) * intrinsic
            steps[_DECAY, at], steps[_DRIVE, at], steps[_CENTRE, at] = decay, kept * (1 - decay), centre
            steps[_GAIN, at] = steps[_WEIGHT, at] = 0.0
            if seen and kept > 0:
                precision = 1 / (variance + (1 - _INTRINSIC) * noise[at])
                steps[_GAIN, at], steps[_WEIGHT, at] = variance * precision, math.sqrt(precision)
                variance *= (1 - _INTRINSIC) * noise[at] * precision
                count, product = count + 1, product * precision
                if count % 64 == 0:
                    log_variance, product = log_variance - math.log(product), 1.0
    return count, log_variance - math.log(product)


@helper
def _occupancy(regulator: int, site: Any, samples: Samples, steps: Any, row: Any) -> None:
    """A site's occupancy in each interval. The protein follows the mRNA exactly, in two linear pieces."""
    levels, halfway = samples.filled[regulator], samples.halfway[regulator]
    elapsed = decay = lag = protein = before = 0.0
    for at in range(len(row)):
        if samples.elapsed[at] != elapsed:
            elapsed = samples.elapsed[at]
            exponent = LN2 * elapsed / 2 / site[DELAY]
            decay = math.exp(-exponent)
            lag = (1 - decay) / exponent
        middle = decay * protein + ((lag - decay) * before + (1 - lag) * halfway[at])
        protein = decay * middle + ((lag - decay) * halfway[at] + (1 - lag) * levels[at])
        before = levels[at]
        row[at] = middle + steps[_CENTRE, at] * (protein - middle)
    if samples.is_inducer[regulator]:  # It acts at once.
        for at in range(len(row)):
            row[at] = levels[at]
    affinity, steepness = 1 / site[THRESHOLD], site[STEEPNESS]
    for at in range(len(row)):
        row[at] = hill(row[at] * affinity, steepness)


@helper
def _respond(steps: Any, row: Any) -> None:
    """Replace a course of transcription by the mRNA that it gives, as the filter's weighted innovations."""
    level = 0.0
    for at in range(len(row)):
        level = steps[_DECAY, at] * level + steps[_DRIVE, at] * row[at]
        row[at] = steps[_WEIGHT, at] * level
        level *= 1 - steps[_GAIN, at]


@helper
def _innovate(steps: Any, levels: Any, row: Any) -> None:
    """The weighted innovations of the measurements, were nothing transcribed."""
    level = 0.0
    for at in range(len(row)):
        level *= steps[_DECAY, at]
        row[at] = steps[_WEIGHT, at] * (levels[at] - level)
        level += steps[_GAIN, at] * (levels[at] - level)


@inlined
def _dot(rows: Any, a: int, b: int, start: int, stop: int) -> float:
    total = 0.0
    for at in range(np.uint64(start), np.uint64(stop)):
        total += rows[a, at] * rows[b, at]
    return total


@inlined
def _toggle(gram: Any, cross: Any, size: int, experiment: int, sign: float) -> None:
    """Integrate an experiment's shift out of the normal equations (sign 1), or undo that (sign −1)."""
    for a in range(size + 1):
        factor = sign * cross[experiment, a] / cross[experiment, size + 1]
        for b in range(a + 1):
            gram[a, b] -= factor * cross[experiment, b]


@helper
def _eliminate(gram: Any, size: int, count: int, factors: Any) -> float:
    """Factorise the normal equations, whose last row is the data; return the log evidence in them."""
    for a in range(size + 1):
        for b in range(a + 1):
            factors[a, b] = gram[a, b]
    determinant = 1.0
    for pivot in range(size):
        determinant *= factors[pivot, pivot]
        for a in range(pivot + 1, size + 1):
            factor = factors[a, pivot] / factors[pivot, pivot]
            for b in range(pivot + 1, a + 1):
                factors[a, b] -= factor * factors[b, pivot]
    squares = factors[size, size] + _NOISE_SAMPLES * _NOISE_VARIANCE
    return -0.5 * (math.log(determinant) + (count + _NOISE_SAMPLES) * math.log(squares))


@helper
def _choose_perturbed(gram: Any, cross: Any, size: int, count: int, factors: Any, hit: Any) -> float:
    """Find the likeliest set of experiments whose perturbation hits the gene, starting from all of them.

    Returns the log evidence, summed over that set and, as if independent, its neighbours.
    """
    ridge = _NOISE_VARIANCE / _SHIFT_VARIANCE
    prior = 0.0
    for experiment in range(len(hit)):
        hit[experiment] = cross[experiment, size + 1] > ridge
        if hit[experiment]:
            cross[experiment, -1] = math.log(_PERTURBED_ODDS * math.sqrt(ridge / cross[experiment, size + 1]))
            prior += cross[experiment, -1]
            _toggle(gram, cross, size, experiment, 1.0)
    best = prior + _eliminate(gram, size, count, factors)
    neighbours, unchanged, experiment = 0.0, 0, 0
    while unchanged < len(hit):
        unchanged += 1
        if cross[experiment, size + 1] > ridge:
            sign = -1.0 if hit[experiment] else 1.0
            _toggle(gram, cross, size, experiment, sign)
            gain = prior + sign * cross[experiment, -1] + _eliminate(gram, size, count, factors) - best
            if gain > 1e-6:
                hit[experiment] = not hit[experiment]
                prior += sign * cross[experiment, -1]
                best, neighbours, unchanged = best + gain, 0.0, 1
            else:
                _toggle(gram, cross, size, experiment, -sign)
            if abs(gain) < 20:
                neighbours += math.log1p(math.exp(-abs(gain)))
        experiment = (experiment + 1) % len(hit)
    _eliminate(gram, size, count, factors)
    return best + neighbours


@kernel
def misfits(wiring: Wiring, samples: Samples) -> Any:
    """Each gene's negative log evidence, and the likeliest shifts [experiment, gene].

    The likeliest basal levels and strengths replace those in `wiring`.
    """
    genes, experiments, length = len(wiring.genes), len(samples.first) - 1, len(samples.elapsed)
    costs, shifts = np.empty(genes), np.zeros((experiments, genes))
    # The regression's rows: basal level, each site, the data, the perturbation.
    steps, rows = np.empty((5, length)), np.empty((MAX_SITES + 3, length))
    gram, factors = np.empty((MAX_SITES + 2, MAX_SITES + 2)), np.empty((MAX_SITES + 2, MAX_SITES + 2))
    cross, hit = np.empty((experiments, MAX_SITES + 4)), np.empty(experiments, np.bool_)
    solution = np.empty(MAX_SITES + 1)
    for gene in range(genes):
        size = 1 + wiring.counts[gene]
        count, log_variance = _filter(gene, wiring.genes[gene, HALF_LIFE], samples, steps)
        for at in range(length):
            rows[0, at], rows[size + 1, at] = 1.0, samples.exposure[at]
        for site in range(size - 1):
            _occupancy(
                wiring.regulators[gene, site], wiring.sites[gene, site], samples, steps, rows[1 + site]
            )
        for a in range(size + 2):
            if a == size:
                _innovate(steps, samples.filled[gene], rows[a])
            else:
                _respond(steps, rows[a])

        for a in range(size + 1):
            for b in range(a + 1):
                gram[a, b] = _dot(rows, a, b, 0, length)
        for a in range(size):
            gram[a, a] += _NOISE_VARIANCE / (_STRENGTH_VARIANCE if a else _BASAL_VARIANCE)
        for experiment in range(experiments):
            start, stop = samples.first[experiment], samples.first[experiment + 1]
            for a in range(size + 2):
                cross[experiment, a] = _dot(rows, a, size + 1, start, stop)
            cross[experiment, size + 1] += _NOISE_VARIANCE / _SHIFT_VARIANCE

        evidence = _choose_perturbed(gram, cross, size, count, factors, hit) - log_variance / 2
        evidence += (size - 1) / 2 * math.log(_NOISE_VARIANCE / _STRENGTH_VARIANCE)
        costs[gene] = -_TRUST * evidence

        for a in range(size - 1, -1, -1):
            solution[a] = factors[size, a]
            for b in range(a + 1, size):
                solution[a] -= factors[b, a] * solution[b]
            solution[a] /= factors[a, a]
        wiring.genes[gene, BASAL] = solution[0]
        for site in range(size - 1):
            wiring.sites[gene, site, STRENGTH] = solution[1 + site]
        for experiment in range(experiments):
            if hit[experiment]:
                unexplained = cross[experiment, size]
                for a in range(size):
                    unexplained -= cross[experiment, a] * solution[a]
                shifts[experiment, gene] = unexplained / cross[experiment, size + 1]
    return costs, shifts


@inlined
def link_price(outgoing: int, genes: int) -> float:
    """The negative log prior of one more link from a gene that has `outgoing`.

    Each gene's number of targets is Poisson with a gamma-distributed mean, so hubs get links cheaply.
    """
    return math.log((genes - 1) * (1 + _HUB_SHAPE / LINKS_PER_GENE) / (_HUB_SHAPE + outgoing))


@kernel
def credit_knockouts(costs: Any, counts: Any, regulators: Any, support: Any) -> Any:
    """The genes' misfits, less the support that knockouts give to each of their regulators."""
    for gene in range(len(costs)):
        for site in range(counts[gene]):
            regulator, first = regulators[gene, site], True
            for earlier in range(site):
                first &= regulators[gene, earlier] != regulator
            if first:
                costs[gene] -= support[regulator, gene]
    return costs


@kernel
def total_cost(costs: Any, counts: Any, regulators: Any) -> Any:
    """The genes' misfits plus the price of the links; and each gene's number of outgoing links."""
    total, outgoing = 0.0, np.zeros(len(costs), np.int64)
    for gene in range(len(costs)):
        total += costs[gene]
        for regulator in regulators[gene, : counts[gene]]:
            # A hub's price falls without end, and in a small network a pile of idle sites would be best.
            total += link_price(min(outgoing[regulator], len(costs) - 2), len(costs))
            outgoing[regulator] += 1
    return total, outgoing
