"""Find the fields that the photos show, and train them all into one version."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from steerable_probes.arrays import Indices
from steerable_probes.fit.gate import MIN_AUC
from steerable_probes.fit.labels import MAX_VALUES, MIN_PHOTOS
from steerable_probes.metrics import association, auc_within
from steerable_search.errors import TrainingError
from steerable_search.jobs.train.definition import color_field, is_probe_name, with_kind
from steerable_search.jobs.train.job import fit_one, version_of
from steerable_search.jobs.train.probe_fit import SYNONYM_FROM, ProbeFit
from steerable_search.jobs.train.sample import Sample, draw_sample
from steerable_search.jobs.train.titles import titles_of, with_guessed_groups
from steerable_search.model.recipe import Recipe
from steerable_search.model.report import ProbeReport
from steerable_search.model.summaries import OnStep
from steerable_search.model.version import Version
from steerable_search.storage.connection import Connection
from steerable_search.storage.switch import changing_version, install

MAX_PROBES = 8  # each widens every search vector
MAX_TRIED = 16  # fields that are fitted
MAX_LENGTH = 80  # of a cell, on average
NAMED = 8  # fields, for each reason to skip them

_NO_ATTRIBUTE = "not an attribute"
# Words in the names of such fields. A probe's values are public, so costs must never become one.
_BOOKKEEPING = re.compile(
    r"\b(id|sku|handle|slug|barcode|gtin|ean|upc|mpn|isbn|code|hex|key|group|parent|position"
    r"|title|description|body|seo|keyword|tag|label|note|url|link|image|photo|path|file|source"
    r"|price|cost|margin|msrp|discount|sale|currency|tax|taxable|stock|inventory|qty|quantity"
    r"|backorder|(un)?availab\w+|status|published|visibility|online|featured|condition|website"
    r"|size|weight|gram|shipping|fulfillment|unit|date|created|updated|rating|review"
    r"|brand|vendor|manufacturer?|supplier|country|collection|upsell|sell)s?\b"
    r"|^(product )?name$"
)
_MEASURE = re.compile(r"length|width|height|depth")  # of the parcel if a number, but not if "maxi"
_URL_OR_DATE = re.compile(r"https?://|\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d\d")

Skipped = dict[str, list[str]]  # fields, by the reason
Fit = Callable[[str, Recipe], ProbeFit]


def run_train_all(connection: Connection, refit: bool, on_step: OnStep) -> dict[str, ProbeReport]:
    records, skipped = connection.records(), defaultdict[str, list[str]](list)
    with changing_version(records) as live:
        base = records.version(live)
        recipes = {n: p.recipe for n, p in base.probes.items() if not p.recipe.imported}
        new = _new_recipes(records.fields(fresh=True), base, skipped)
        on_step("Reading the catalog")
        sample = draw_sample(records, [*recipes.values(), *new.values()])
        # Held out without its variants, a photo gives away all that merely follows its product.
        grouped = with_guessed_groups(sample, titles_of(sample, recipes.values())) or sample

        def fit(name: str, recipe: Recipe) -> ProbeFit:
            return fit_one(records, connection.encoder, grouped, name, recipe, on_step)

        fits = {}
        for name, recipe in recipes.items():
            if again := _passing(fit, name, recipe, forced=not base.probes[name].report.passed):
                fits[name] = again
            else:
                skipped["no longer learnable, so its probe stays as it was"].append(name)
        room = MAX_PROBES - len(base.probes)
        fits |= _discover(sample, new, fits, room, fit, skipped)

        reasons = " ".join(f"Skipped {_some(names)}: {why}." for why, names in skipped.items())
        if not fits:
            raise TrainingError(
                f"the photos show none of the catalog's fields, so nothing was changed. {reasons}"
                " Name a field to try it anyway, or use --words: steer probe train --help"
            )
        version = version_of(records, connection.encoder, base, sample, fits, refit, on_step)
        for why, names in skipped.items():
            on_step(f"Skipped {_some(names)}: {why}")
        install(records, live, version, on_step)
    return {name: version.probes[name].report for name in fits}


def _new_recipes(fields: frozenset[str], base: Version, skipped: Skipped) -> dict[str, Recipe]:
    """Name a probe for each field that has none, unless the field's name rules it out."""
    taken = {*base.probes, *(probe.recipe.column for probe in base.probes.values())}
    color = None if "color" in taken else color_field(fields)
    recipes = {}
    for column in sorted(fields - taken - {"id", "image", "group", "available"}):
        words = " ".join(re.findall(r"[^\W_]+", column))
        if column == color:
            recipes["color"] = Recipe(column)
        elif _BOOKKEEPING.search(words) or not is_probe_name(column):
            skipped[_NO_ATTRIBUTE].append(column)
        else:
            recipes[column] = Recipe(column)
    return recipes


def _discover(
    sample: Sample,
    recipes: Mapping[str, Recipe],
    existing: Mapping[str, ProbeFit],
    room: int,
    fit: Fit,
    skipped: Skipped,
) -> dict[str, ProbeFit]:
    """Try the color, and then the fields that label the most photos."""
    labels = {}
    for name, recipe in recipes.items():
        if why := _unfit(sample, recipe := with_kind(recipe, sample)):
            skipped[why].append(recipe.column)
        else:
            labels[name] = _teaching(sample, recipe)
    order = sorted(labels, key=lambda n: (n != "color", -(labels[n] >= 0).sum(), labels[n].max()))

    categories, found, tried = _codes(sample.categories), dict[str, ProbeFit](), 0
    for name in order:
        recipe, kept = recipes[name], {**existing, **found}
        if same := next((n for n in kept if _restates(recipe, labels[name], kept[n])), None):
            skipped[f"restates {same}"].append(recipe.column)
            continue
        if len(found) >= room or tried == MAX_TRIED:
            skipped["there are enough probes, so train it by name"].append(recipe.column)
            continue
        both = (labels[name] >= 0) & (categories >= 0)
        if association(labels[name][both], categories[both]) >= SYNONYM_FROM:
            skipped["follows the category"].append(recipe.column)
            continue
        tried += 1
        if not (fitted := _passing(fit, name, recipe)):
            skipped["the photos do not show it, or are too few"].append(recipe.column)
        elif _auc_within_categories(fitted, categories) < MIN_AUC:
            skipped["follows the category"].append(recipe.column)
        else:
            found[name] = fitted
    return found


def _passing(fit: Fit, name: str, recipe: Recipe, forced: bool = False) -> ProbeFit | None:
    try:
        fitted = fit(name, recipe)
    except TrainingError:
        return None
    return fitted if forced or fitted.grade.passed else None


def _unfit(sample: Sample, recipe: Recipe) -> str:
    """Say why a field's cells are not worth a fit, if they are not."""
    if sample.category and recipe.column == sample.category.column:
        return "the category, which searches hold anyway"
    cells = [str(i.fields[recipe.column]) for i in sample.firsts if recipe.column in i.fields]
    is_prose = sum(map(len, cells)) > MAX_LENGTH * len(cells)
    is_url_or_date = 2 * sum(bool(_URL_OR_DATE.match(cell)) for cell in cells) > len(cells)
    if is_prose or is_url_or_date or (recipe.kind == "numeric" and _MEASURE.match(recipe.column)):
        return _NO_ATTRIBUTE
    if 2 * sum(label is not None for label in sample.labels(recipe)) < len(cells):
        return "items that share a photo differ in it"
    codes = _teaching(sample, recipe)
    if codes.max() < 1 or 2 * (codes >= 0).sum() < len(cells):
        return "too few photos for each value, or only one value"
    return ""


def _teaching(sample: Sample, recipe: Recipe) -> Indices:
    """Code each photo's commonest value. It is -1 if none has enough photos to be learned."""
    labels = sample.labels(recipe)
    if recipe.kind == "numeric":
        return _codes(labels)
    names = [label if isinstance(label, tuple) else () for label in labels]
    counts = Counter(name for each in names for name in each).most_common(MAX_VALUES)
    rank = {name: place for place, (name, count) in enumerate(counts) if count >= MIN_PHOTOS}
    return np.array([min((rank[n] for n in each if n in rank), default=-1) for each in names])


def _codes(values: Iterable[object]) -> Indices:
    codes: dict[object, int] = {None: -1}
    return np.array([codes.setdefault(value, len(codes) - 1) for value in values], np.intp)


def _restates(recipe: Recipe, codes: Indices, other: ProbeFit) -> bool:
    # Names of shades can be too many and too loose for their table to show it.
    if other.recipe.column and color_field([recipe.column]) and color_field([other.recipe.column]):
        return True
    return association(*other.pairs_with(codes)[1:]) >= SYNONYM_FROM


def _auc_within_categories(fit: ProbeFit, categories: Indices) -> float:
    """A probe that only knows shoes from sofas cannot tell one sofa from another."""
    rows = fit.truth.targets.any(axis=1) & (categories >= 0)
    chances = fit.attribute.meets(fit.held_out[rows])[0]
    truths = fit.attribute.meets(fit.truth.targets[rows])[0] > 0.5
    within = auc_within(chances, truths, categories[rows])
    return fit.grade.auc if within is None else within


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - NAMED} more" if names[NAMED:] else ""
    return ", ".join(names[:NAMED]) + more
