"""One split of a catalog: what may be learned from, and the queries of the held-out products."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from steerable_ingest.item import Fields, Item
from steerable_ingest.values import split_values
from steerable_probes.arrays import Indices, Mask
from steerable_probes.attribute import Stated
from steerable_probes.fit.groups import at_most
from steerable_probes.fit.queries import GroundTruth, Queries
from steerable_search.jobs.train.probe_fit import ProbeFit
from steerable_search.jobs.train.sample import Sample, stable_hash
from steerable_search.model.families import families_of
from steerable_search.model.recipe import Recipe

MAX_QUERIES = 8000
MAX_OPEN_QUERIES = 500
_BLOCK = 2**23  # scores held at once
_WORD = re.compile(r"\w+")


class Split:
    def __init__(
        self, number: int, sample: Sample, recipe: Recipe, labels: Sequence[Stated]
    ) -> None:
        keys = (f"{number}:{items[0].group or items[0].id}" for items in sample.items)
        self.held_out: Mask = np.array([stable_hash(key) % 2 == 1 for key in keys])
        seen = [None if held else label for held, label in zip(self.held_out, labels, strict=True)]
        self.fit = ProbeFit(sample.without_groups(np.flatnonzero(self.held_out)), recipe, seen)
        self.sample, self.labels, self.attribute = sample, labels, self.fit.attribute
        targets, known = self.attribute.encode(list(map(self._as_learned, labels)))
        self.truth = GroundTruth(self.attribute, targets, known, sample.groups)
        self.predicted = self.fit.model.probabilities(sample.taps)
        category = sample.category
        self.category = None if category and category.column in self.label_fields else category
        # Without a category, or if the attribute is the category, all photos are of one.
        self.categories = _codes(sample.categories if self.category else ["all"] * len(sample))
        # The page is ranked among these, since any other hit is neither right nor wrong.
        self.judged: Mask = self.truth.known & (self.categories >= 0)

    def _as_learned(self, label: Stated) -> Stated:
        """A shade that is too rare to be a value counts as its family."""
        if not isinstance(label, tuple):
            return label
        rare = set(label).difference(self.attribute.values)
        return (*label, *self.fit.recipe.families_in(rare))

    def known(self, stated: bool) -> Mask:
        """Return which photos have their label in the catalog."""
        return self.truth.known if stated else self.truth.known & ~self.held_out

    def catalog(self, stated: bool, titles: bool) -> Sample:
        """Return the sample as a catalog holds it. The held-out products have no groups.

        Unless their labels are `stated`, neither their fields nor their titles give those away.
        """

        def shown(item: Item, held_out: bool) -> Item:
            fields, hidden = dict(item.fields), {"group"} if held_out else set[str]()
            if held_out and not stated:
                fields["title"] = self.bare_title(fields)
                hidden |= self.label_fields
            if not (titles and fields.get("title")):
                hidden.add("title")
            return replace(item, fields={n: v for n, v in fields.items() if n not in hidden})

        rows = zip(self.sample.items, self.held_out, strict=True)
        items = [[shown(item, held_out) for item in each] for each, held_out in rows]
        return replace(self.fit.sample, items=items)

    @cached_property
    def label_fields(self) -> set[str]:
        """The attribute's own field, and those that follow it or mostly spell its value out."""
        filled, spelling = Counter[str](), Counter[str]()
        for item, label in zip(self.sample.firsts, self.labels, strict=True):
            if isinstance(label, tuple) and self.attribute.kind != "yes-no":
                cells = {name: _words(cell) for name, cell in item.fields.items()}
                filled.update(cells.keys())
                spelling.update(n for n in cells if any(_words(v) in cells[n] for v in label))
        spelled = {name for name, count in spelling.items() if 2 * count > filled[name]}
        synonyms = self.fit.other_fields.keys() - self.fit.kept_fields.keys()
        return ({self.fit.recipe.column} | spelled | synonyms) - {"title", "group"}

    def bare_title(self, fields: Fields) -> str:
        """Return an item's title without its label, nor any other value or shade."""
        title, recipe = _words(fields.get("title", "")), self.fit.recipe
        names = [name for field in self.label_fields for name in split_values(fields.get(field))]
        if recipe.kind == "yes-no":
            names.append(recipe.column)  # "wireless: yes" reads "wireless" in a title
        for name in sorted(names, key=lambda name: (-len(name), name)):
            title = title.replace(_words(name), " ")
        return " ".join(word for word in title.split() if word not in self._value_words)

    @cached_property
    def titles(self) -> Indices:
        """A code that photos share if their bare titles are equal, or -1."""
        return _codes([self.bare_title(item.fields) for item in self.sample.firsts])

    @cached_property
    def _value_words(self) -> set[str]:
        families = dict.fromkeys(self.attribute.values, ()) | self.fit.recipe.families
        titles = (item.fields.get("title", "") for items in self.sample.items for item in items)
        words = {word for title in titles for word in _words(title).split()}
        return {word for word in words if families_of(word, families)}

    def variant_queries(self, toward: bool) -> list[Queries]:
        rows = np.flatnonzero(self.held_out)
        return self._in_blocks(self.truth.variant_queries(rows, toward, MAX_QUERIES))

    def open_queries(self, toward: bool) -> list[Queries]:
        """Any labeled held-out photo, with a term that some photo of its category meets."""
        rows = np.flatnonzero(self.held_out & self.judged)
        queries = self.truth.open_queries(rows, toward, MAX_QUERIES)
        offered = np.zeros((self.categories.max() + 1, len(self.attribute.values)), bool)
        meets = self.truth.meets(toward)
        photos, columns = np.nonzero(meets & self.judged[:, None])
        offered[self.categories[photos], columns] = True
        # A navy photo is blue already.
        is_change = ~meets[queries.rows, queries.columns]
        asked = np.flatnonzero(offered[self.categories[queries.rows], queries.columns] & is_change)
        return self._in_blocks(queries.pick(at_most(asked, MAX_OPEN_QUERIES)))

    def _in_blocks(self, queries: Queries) -> list[Queries]:
        """Each block's scores fit in memory."""
        blocks = np.array_split(range(len(queries)), 1 + len(queries) * len(self.sample) // _BLOCK)
        return [queries.pick(block) for block in blocks if len(block)]

    def term(self, name: str, column: int) -> str:
        numeric = self.attribute.kind == "numeric"
        return name if numeric else f"{name}={self.attribute.values[column]}"


def _codes(names: Sequence[str | None]) -> Indices:
    codes = {name: code for code, name in enumerate(dict.fromkeys(filter(None, names)))}
    return np.array([codes[name] if name else -1 for name in names], np.intp)


def _words(text: object) -> str:
    """Spell text with a space around each word, so that `in` and `replace` match whole words."""
    return f" {' '.join(_WORD.findall(str(text).casefold()))} "
