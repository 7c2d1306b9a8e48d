"""The device set of a gene network: genes, and the binding sites that follow them."""

import random
import string
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .._devices import Device, DeviceSet
from .._maps import Parameter
from ._data import ExpressionData, marked
from ._knockouts import knockout_support
from ._samples import prepare, scales

GENE_PREFIX, SITE_TOKEN = "GENE", "BIND"
MAX_SITES = 8
"""The sites of one gene that are expressed."""

MATCH = 5
"""The paper's score for a letter that matches."""
SHORTEST_SITE, PRODUCT_LENGTH = 6, 17
"""A site with this many letters of a product binds it most weakly; with all of them, most tightly."""

_STRONGEST = 4.0
_MOST_COPIES = 12


class GeneSet(DeviceSet):
    """One kind of device for each measured gene, then the binding site; with the data that sets the units.

    Levels in a genome are multiples of `scale[gene]`. A site's threshold lies within `ranges[regulator]`,
    the regulator's lowest and highest level on that scale. New genomes give the genes `products`.
    Links [regulator, target] exist only where `allowed`, and `support` is their log odds from knockouts.
    """

    def __init__(self, data: ExpressionData, regulators: Iterable[str] | None = None) -> None:
        self.data, self.genes, self.scale = data, data.genes, scales(data)
        self.samples = prepare(data, self.scale)
        low, high = self.samples.filled.min(axis=1), self.samples.filled.max(axis=1)
        self.ranges = np.column_stack([low, np.maximum(high, low + 0.01)])
        self.allowed = _allowed(data, regulators)
        self.support = knockout_support(data) * self.allowed

        # The data can show only half-lives between its sampling interval and its duration.
        series = [data.times[span] for span in data.spans if span.stop - span.start > 1] or [np.arange(2.0)]
        interval = float(np.median(np.concatenate([np.diff(times) for times in series])))
        duration = max(float(np.ptp(times)) for times in series)
        half_life = Parameter("half-life", interval / 5, max(3 * interval, duration / 6), "digits")
        delay = Parameter("delay", interval / 4, max(interval, duration / 20), "digits")
        steepness = Parameter("steepness", 1.0, 6.0, "digits")
        basal, strength = (
            Parameter(name, -_STRONGEST, _STRONGEST, "digits", log=False) for name in ("basal", "strength")
        )
        letters = string.ascii_uppercase
        tokens = (GENE_PREFIX + first + second for first in letters for second in letters)
        kinds = [
            Device(f"gene {name}", token, ("product",), (half_life, basal), limit=1)
            for name, token in zip(self.genes, tokens, strict=False)
        ]
        self.site = Device("site", SITE_TOKEN, ("motif",), (steepness, delay, strength))
        super().__init__(
            [*kinds, self.site],
            max_length=600 * len(kinds),
            max_devices=(1 + MAX_SITES) * len(kinds),
            initial_devices=0,
        )
        self.products = self._products()
        self.gene_of = {product[:SHORTEST_SITE]: gene for gene, product in enumerate(self.products)}
        # A mutation copies a site from a target's `donors`, among which a supported regulator stands often.
        copies = np.clip(np.exp(self.support).round(), 1, _MOST_COPIES).astype(int) * self.allowed
        self.copies: list[list[int]] = copies.T.tolist()
        self.donors = [
            [
                donor % len(kinds)
                for donor in range(gene + 1, gene + len(kinds))
                for _ in range(own[donor % len(kinds)])
            ]
            for gene, own in enumerate(self.copies)
        ]

    def _products(self) -> tuple[str, ...]:
        """Sequences that hold no token, and whose first letters tell them apart."""
        stream = random.Random(0)
        tokens = GENE_PREFIX, SITE_TOKEN, self.terminal_token, self.parameter_token
        products: list[str] = []
        while len(products) < len(self.genes):
            text = "".join(stream.choices(self.alphabet, k=PRODUCT_LENGTH))
            alike = any(text[:SHORTEST_SITE] in other or other[:SHORTEST_SITE] in text for other in products)
            spelt = self.kinds[len(products)].token.removeprefix(GENE_PREFIX) + text
            if not alike and not any(token in spelt for token in tokens):
                products.append(text)
        return tuple(products)


def _allowed(data: ExpressionData, regulators: Iterable[str] | None) -> NDArray[np.bool_]:
    candidates = marked(data.genes if regulators is None else regulators, data.genes)
    allowed = np.outer(candidates, np.ones_like(candidates))
    allowed[data.is_inducer] = np.reshape(list(data.inducers.values()), (-1, len(data.genes)))
    allowed &= ~data.is_inducer & ~np.eye(len(data.genes), dtype=bool)
    if not allowed.any():
        raise ValueError("no link is possible: name at least one regulator")
    return allowed


def device_set(data: ExpressionData, regulators: Iterable[str] | None = None) -> GeneSet:
    """The device set for networks that explain `data`, with links from `regulators` or any gene."""
    return GeneSet(data, regulators)
