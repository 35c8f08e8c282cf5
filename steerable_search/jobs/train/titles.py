"""What titles say of products, and the groups that they suggest where a catalog has none."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from steerable_ingest.item import Item
from steerable_probes.arrays import RAW, joined
from steerable_probes.codes import Titles, words_of
from steerable_probes.fit.codes import MAX_GUESSED_PHOTOS, fit_titles, guess_groups
from steerable_probes.fit.identity import has_groups
from steerable_search.jobs.train.sample import Sample, draw_sample
from steerable_search.model.families import color_words
from steerable_search.model.recipe import Recipe
from steerable_search.model.version import title_of
from steerable_search.storage.records import Records

_SIZES = ("xxs", "xs", "s", "m", "l", "xl", "xxl", "xxxl", "2xl", "3xl", "size", "light", "dark")


def titles_of(sample: Sample, recipes: Iterable[Recipe]) -> Titles | None:
    """Colors, sizes and the trained attributes' own words tell variants apart, so they go."""
    titles = list(map(title_of, sample.firsts))
    columns = ["size", *(recipe.column for recipe in recipes)]
    cells = {str(i.fields.get(c, "")) for items in sample.items for i in items for c in columns}
    left_out = {word for cell in cells for word in words_of(cell)} | color_words() | {*_SIZES}
    return fit_titles(titles, frozenset(left_out)) if any(titles) else None


def with_guessed_groups(sample: Sample, titles: Titles | None) -> Sample | None:
    """Return None where the catalog has groups, or its photos do not bear its titles out."""
    if titles is None or has_groups(sample.groups):
        return None
    keys = [_product(sample, titles, item) for item in sample.firsts]
    kinds = np.unique([name or "" for name in sample.categories], return_inverse=True)[1]
    groups = guess_groups(keys, kinds, joined(sample.taps, [RAW]))
    return replace(sample, groups=groups) if groups is not None and has_groups(groups) else None


def guessed_groups(records: Records) -> dict[str, list[str]]:
    """Return the ids of each guessed group, under the first of them with "group-" before it."""
    recipes = [probe.recipe for probe in records.version(records.refresh().live).probes.values()]
    sample = draw_sample(records, recipes)
    if not (titles := titles_of(sample, recipes)) or not with_guessed_groups(sample, titles):
        return {}
    products = defaultdict(list)
    for item in records.items.scan():
        if product := _product(sample, titles, item):
            products[product].append((item.id, item.photo))
    groups = [
        sorted(id for id, _ in items)
        for items in products.values()
        if 1 < len({photo for _, photo in items}) <= MAX_GUESSED_PHOTOS
    ]
    return {f"group-{ids[0]}": ids for ids in sorted(groups)}


def _product(sample: Sample, titles: Titles, item: Item) -> tuple[str | None, ...]:
    """Variants have one title but for their own words, and one category and brand."""
    category = sample.category.read(item.fields) if sample.category else None
    brand = str(item.fields.get("brand") or item.fields.get("vendor") or "")
    return (*words, category, brand) if (words := titles.words(title_of(item))) else ()
