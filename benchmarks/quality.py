"""Rows that score rankings on real catalogs. docs/evaluation.md holds their figures."""

import csv
from collections import Counter
from unittest.mock import patch

import numpy as np

from benchmarks.catalogs import data, photographed, raw_embeddings, rows_of
from steerable_ingest.encoders import EncoderChoice
from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_ingest.item import Edit
from steerable_probes.fit.labels import learnable
from steerable_probes.fit.queries import GroundTruth
from steerable_probes.metrics import first_hit_ranks
from steerable_search import Catalog
from steerable_search.jobs.evaluate.baselines import FORMULA
from steerable_search.jobs.evaluate.job import sample_for, shortfalls
from steerable_search.jobs.evaluate.measures import COMPARED
from steerable_search.jobs.evaluate.steering import compare_steering
from steerable_search.jobs.train.words import word_vectors
from steerable_search.model.evaluation import CASES
from steerable_search.storage import changes
from steerable_search.storage.paging import pages

SPLITS = 3
SMALL_SHOPS = 3


def quality(folder, scale):
    """`steer evaluate --through-store`, without its curve and its other views."""
    splits = max(1, round(SPLITS * scale))
    for name, attribute in (("abo", "color"), ("abo", "material"), ("luma", "color")):
        with Catalog.open(photographed(name)) as catalog:
            records = catalog.connection.records()
            sample, recipe = sample_for(records, attribute)
            found = compare_steering(
                records, attribute, sample, recipe, splits, True, lambda _: None, strengths=[1]
            )
        print(f"\n{name}, {attribute}: hit@1 / hit@10 / page / +kept, over {splits} splits")
        print(f"queries for variants {found.queries}, and for pages {found.page_queries}")
        print(" " * 30, *(f"{case:>29}" for case in CASES), sep=" |")
        for row in found.rows:
            print(f"{row.method:<30}", *(_cell(row.cases[case]) for case in CASES), sep=" |")
        for each in shortfalls(found):
            print(
                f"  below: {each.measure}: {each.ours.value:.1%} ±{100 * each.ours.margin:.1f}"
                f" against {each.best.value:.1%} ({each.alternative})",
                flush=True,
            )


def _cell(scores):
    estimates = (getattr(scores, measure) for measure in COMPARED)
    return " / ".join(f"{100 * each.value:5.1f}" if each else "    -" for each in estimates)


def outside(folder, scale):
    """`steer evaluate --photos`: phone photos, on each catalog before and after its training."""
    shops = [("luma", "luma", rows_of("luma")), ("abo", "abo", rows_of("abo"))]
    for seed in range(max(1, round(SMALL_SHOPS * scale))):
        shops.append((f"small shop {seed}", "luma", _small_shop(seed)))
    print(
        f"{'first hit is right':<36}photos   ours  plain  not-sold note: unsold, sold", flush=True
    )
    with patch.object(ImageEncoder, "embed", _remembering(ImageEncoder.embed)):
        tests = {}
        for title, name, rows in shops:
            with _untrained(folder / title, name, rows) as catalog:
                table = _snapshots(folder / f"{title}.csv", name, rows)
                tests[title] = _before_and_after(title, catalog, "color", table, "category")
        for state in ("untrained", "trained"):
            _show(f"pooled, {state}", [tests[name][state] for name in ("luma", "abo")], "category")
        with _untrained(folder / "grocery", "grocery", rows_of("grocery")) as catalog:
            table = data("grocery") / "queries.csv"
            _before_and_after("grocery", catalog, "category", table, "product")


def _before_and_after(title, catalog, attribute, table, measure):
    tests = {}
    for state in ("untrained", "trained"):
        if state == "trained":
            catalog.train(attribute, force=True)
        (tests[state],) = catalog.evaluate(photos=table).outside
        _show(f"{title}, {state}", [tests[state]], measure)
    return tests


def _show(title, tests, measure):
    photos = [test.photos for test in tests]
    shares = [[getattr(row, measure).value for row in test.rows] for test in tests]
    ours, plain = np.average(shares, axis=0, weights=photos)
    unsold, noted, mistaken = np.sum([(t.unsold, t.unsold_noted, t.sold_noted) for t in tests], 0)
    figures = f"{sum(photos):6}  {ours:.3f}  {plain:.3f}  {noted} of {unsold}, {mistaken}"
    print(f"{f'{title}: {measure}':<36}{figures}", flush=True)


def _remembering(embed):
    """The same photos are asked of several catalogs, which share one encoder."""
    taps = {}

    def remembered(encoder, images):
        keys = [hash(image.tobytes()) for image in images]
        if new := {key: image for key, image in zip(keys, images, strict=True) if key not in taps}:
            taps.update(zip(new, embed(encoder, list(new.values())), strict=True))
        return [taps[key] for key in keys]

    return remembered


def _small_shop(seed):
    """60 of luma's products with variants, and all its watches and bags."""
    rows = rows_of("luma")
    accessories = [row for row in rows if row["category"] in ("watches", "bags")]
    sizes = Counter(row["group"] for row in rows if row not in accessories)
    with_variants = sorted(group for group, size in sizes.items() if group and size > 1)
    chosen = set(np.random.default_rng(seed).choice(with_variants, 60, replace=False))
    return [row for row in rows if row["group"] in chosen or row in accessories]


def _untrained(store, name, rows):
    """Return a new catalog of these rows, with the embeddings of the kept store."""
    catalog = Catalog.open(store)
    with Catalog.open(photographed(name)) as kept:
        source = kept.connection.records()
        records = catalog.connection.create(source.manifest.encoder, source.manifest.taps)
        for page in pages(rows):
            items = source.items.get([row["id"] for row in page]).values()
            source.photos.copy([item.photo for item in items], records.photos)
            changes.write(records, list(map(Edit, items)), [])
    return catalog


def _snapshots(path, name, rows):
    """Write the table of phone photos, with those of their categories that this shop has."""
    sold = {row["category"] for row in rows}
    with (data("snapshots") / "queries.csv").open() as given, path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "category"])
        for row in csv.DictReader(given):
            right = sold.intersection(row[name].split("|"))
            table.writerow([(data("snapshots") / row["image"]).absolute(), "|".join(right)])
    return path


def words(folder, scale):
    """Nothing is learned from labels or groups here, so every product's queries count."""
    rows = rows_of("abo")
    ids, labels = [row["id"] for row in rows], [(r["color"],) if r["color"] else None for r in rows]
    colors = learnable("one-of", labels)
    _, groups = np.unique([row["group"] or row["id"] for row in rows], return_inverse=True)
    truth = GroundTruth(colors, *colors.encode(labels), groups)
    queries = truth.variant_queries(np.arange(len(rows)), toward=True, most=len(rows) ** 2)

    with Catalog.open(photographed()) as labeled:
        formula = next(
            r for r in labeled.evaluate("color", splits=SPLITS).rows if r.method == FORMULA
        )
        labeled.copy(folder / "store")
    with Catalog.open(folder / "store") as catalog:
        catalog.ingest({"id": id, "color": None, "color_name": None, "group": None} for id in ids)
        catalog.train("color", words=colors.values, refit=True)
        right = {(place, ids[row]) for place, row in zip(*queries.hits, strict=True)}
        found = [
            (place, catalog.search(ids[row], toward=f"color={colors.values[column]}")[0].id)
            in right
            for place, (row, column) in enumerate(zip(queries.rows, queries.columns, strict=True))
        ]

    images = raw_embeddings(photographed(encoder="clip"), ids)
    texts = word_vectors(ImageEncoder(EncoderChoice.parse("clip")), "color", colors.values)
    wanted, own = texts[queries.columns], texts[truth.targets[queries.rows].argmax(axis=1)]
    arithmetic = 0
    for step in (wanted, wanted - own):
        for alpha in (0.25, 0.5, 1, 1.5, 2, 3, 4):
            scores = (images[queries.rows] + alpha * step) @ images.T
            scores[np.arange(len(queries)), queries.rows] = -np.inf
            arithmetic = max(arithmetic, (first_hit_ranks(scores, queries.hits) == 1).mean())
    print(f"toward hit@1 on abo with no color labels and no groups, {len(queries):,} queries")
    print(f"  --words                                {np.mean(found):.3f}")
    print(f"  CLIP text arithmetic, at its best      {arithmetic:.3f}")
    print(f"  {FORMULA}, from true labels   {formula.cases['hidden toward'].hit_at_1.value:.3f}")
