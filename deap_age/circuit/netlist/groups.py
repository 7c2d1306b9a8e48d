"""The one search for what is connected, outside the kernels."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

Item = TypeVar("Item", bound=Hashable)


class Groups(Generic[Item]):
    """Nodes or parts, joined into groups. Each of the `links` holds some that belong together."""

    def __init__(self, links: Iterable[Iterable[Item]] = ()) -> None:
        self._above: dict[Item, Item] = {}
        for link in links:
            self.join(link)

    def root(self, item: Item) -> Item:
        above = self._above
        while item in above:
            above[item] = above.get(above[item], above[item])  # A long ladder would make a long chain.
            item = above[item]
        return item

    def join(self, items: Iterable[Item]) -> bool:
        """Put some items into one group; say whether they were in several."""
        above, first, several = self._above, None, False
        for item in items:
            root = self.root(item) if item in above else item
            if first is None:
                first = root
            elif root != first:
                above[root], several = first, True
        return several

    def together(self, one: Item, other: Item) -> bool:
        return self.root(one) == self.root(other)
