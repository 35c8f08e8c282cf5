"""Rows that score rankings on real catalogs. docs/evaluation.md holds their figures."""

import numpy as np

from benchmarks.catalogs import photographed, raw_embeddings, rows_of
from steerable_ingest.encoders import EncoderChoice
from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_probes.fit.labels import learnable
from steerable_probes.fit.queries import GroundTruth
from steerable_probes.metrics import first_hit_ranks
from steerable_search import Catalog
from steerable_search.cli.evaluate import print_evaluation
from steerable_search.jobs.evaluate.baselines import FORMULA
from steerable_search.jobs.train.words import word_vectors
from steerable_search.model.evaluation import CASES

SPLITS = 5


def quality(folder, scale):
    for name, attribute in (("abo", "color"), ("abo", "material"), ("luma", "color")):
        print(f"{name}, {attribute}")
        with Catalog.open(photographed(name)) as catalog:
            evaluation = catalog.evaluate(attribute, splits=SPLITS, through_store=True)
        print_evaluation(evaluation)
        for case in CASES:
            ours, *others = (row.cases[case].hit_at_1.value for row in evaluation.rows)
            print(f"  {case}: hit@1 {ours:.3f}, {ours - max(others):+.3f} on the best baseline")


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
