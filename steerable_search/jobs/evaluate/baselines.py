"""What a team would do instead, on the same embeddings. Each yields scores at several settings.

Recommend and discover follow the formulas in Qdrant's documentation, so that they can be ranked
exhaustively like the rest.
"""

from collections.abc import Iterator
from typing import get_args

import numpy as np

from steerable_probes.arrays import RAW, Indices, Mask, Matrix, joined
from steerable_probes.direction import Method
from steerable_probes.fit.queries import Queries
from steerable_search.jobs.evaluate.measures import barred
from steerable_search.jobs.evaluate.split import Split

FORMULA = "normalize(z ± α·u)"
METHODS = (
    *("nearest neighbors", "filter on the stated value", "filter on the predicted value"),
    *("filters on value and category", FORMULA, "Qdrant recommend", "Qdrant discover"),
)
NEAREST, STATED_FILTER, PREDICTED_FILTER, TWO_FILTERS, _, RECOMMEND, DISCOVER = METHODS
SAME_TITLE = "the same title, then filters"
ALPHAS = (0.2, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0)
EXAMPLES = (1, 5, 20)

Scored = Iterator[tuple[str, str, Matrix]]  # a method, its setting, and a row for each query


class Baselines:
    def __init__(self, split: Split) -> None:
        self._split, self._raw = split, joined(split.sample.taps, [RAW])
        self._along_directions = {
            m: split.fit.directions(m) @ self._raw.T for m in get_args(Method)
        }

    def without_labels(self, queries: Queries) -> Scored:
        """Those that do not care whether the held-out products' labels are in the catalog."""
        raw, sign = self._raw, 1 if queries.toward else -1
        similarity = raw[queries.rows] @ raw.T
        yield NEAREST, "", similarity
        numeric = self._split.attribute.kind == "numeric"
        for method, along in self._along_directions.items():
            step = along[0 * queries.columns if numeric else queries.columns]
            for alpha in ALPHAS:
                yield FORMULA, f"α={alpha:g}, {method}", similarity + sign * alpha * step
        for count in EXAMPLES:
            yield from self._by_examples(queries, similarity, count)

    def with_labels(self, queries: Queries, stated: bool) -> Scored:
        split, raw = self._split, self._raw
        similarity, known = raw[queries.rows] @ raw.T, split.known(stated)[:, None]
        meets = split.truth.meets(queries.toward)
        believed = split.truth.or_guessed(split.known(stated), split.predicted)
        filters = [
            (STATED_FILTER, "unlabeled left out", meets & known),
            (STATED_FILTER, "unlabeled kept", meets | ~known),
            (PREDICTED_FILTER, "stated, else predicted", believed.meets(queries.toward)),
        ]
        # A missing category is no reason to bar a hit.
        own, theirs = split.categories[queries.rows, None], split.categories
        in_category = barred((own == theirs) | (own < 0) | (theirs < 0))
        same_title = (split.titles[queries.rows, None] == split.titles) & (split.titles >= 0)
        for method, setting, passing in filters:
            filtered = similarity + barred(passing).T[queries.columns]
            twice = filtered + in_category
            yield SAME_TITLE, setting, twice + np.float32(2) * same_title  # over any similarity
            yield TWO_FILTERS, setting, twice
            yield method, setting, filtered

    def _by_examples(self, queries: Queries, similarity: Matrix, count: int) -> Scored:
        columns, place = np.unique(queries.columns, return_inverse=True)
        raw, meets = self._raw, self._split.truth.meets(queries.toward)[:, columns]
        taught = self._split.known(stated=False)
        # For each value, the similarities of every photo to examples that meet the term, or not.
        good, bad = (
            raw[np.stack([_examples(taught & has, count) for has in side.T])] @ raw.T
            for side in (meets, ~meets)
        )
        name = f"{count} example{'s' * (count > 1)}"
        for share in (0.5, 0.75):  # of the positives, that is the query itself
            scores = average_vector(similarity, share, good.mean(1)[place], bad.mean(1)[place])
            yield RECOMMEND, f"average_vector, {name}, query {share:.0%}", scores
        yield RECOMMEND, f"best_score, {name}", best_score(similarity, bad.max(axis=1)[place])
        votes = ranks(good, bad)[place]
        yield DISCOVER, name.replace("example", "pair"), discover(similarity, votes)


def average_vector(query: Matrix, share: float, positives: Matrix, negatives: Matrix) -> Matrix:
    """Search with avg(positive) + (avg(positive) − avg(negative))."""
    return np.asarray(2 * share * query + (2 * (1 - share) * positives - negatives), np.float32)


def best_score(positive: Matrix, negative: Matrix) -> Matrix:
    """Items nearer to a negative than to any positive come last, the nearest to it last of all.

    The query is the only positive: any other would bring its own neighbors first.
    """
    return np.where(positive > negative, 2 + positive, -2 - negative)


def ranks(positives: Matrix, negatives: Matrix) -> Matrix:
    """Each context pair votes for the items on its positive side, and against the others."""
    return np.asarray(np.sign(positives - negatives).sum(axis=-2))


def discover(target: Matrix, votes: Matrix) -> Matrix:
    """The votes rank first, and the similarity to the target among equals."""
    return np.asarray(votes + target / 4, np.float32)


def _examples(eligible: Mask, count: int) -> Indices:
    rows = np.flatnonzero(eligible) if eligible.any() else np.arange(len(eligible))
    return np.resize(np.random.default_rng(0).permutation(rows), count)
