"""The ranking: one dot product, which Qdrant takes for a search and `Gallery` takes in memory.

item  = [ identity(x) | −hub(x) | evidence of meeting each term | category(x)     | title(x)     ]
query = [ identity(q) |    h    | τ · strength of each term     | w · category(q) | t · title(q) ]

evidence(p) = log(ε + min(1, p / cap))
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from steerable_probes.arrays import Indices, Mask, Matrix, Vector
from steerable_probes.metrics import NOTHING, best_rows

EPSILON = 0.001
HARD_FROM = 1  # from this strength on, an item that is known to miss a term is no hit
SURE = 0.95  # a prediction from this probability on is known
# A push that fills the page with the wanted value buries a variant whose value is in doubt. So the
# first places are ranked with a gentler one.
LEAD = 2
HOLD = 0.02  # τ of an attribute that is not steered: a stated mismatch costs 0.14


class Doubt(IntEnum):
    """How doubtful it is that an item meets a term, which decides where it may be shown."""

    NONE = 0  # it is stated or predicted to
    SOME = 1  # only in the query's category: elsewhere it has nothing to speak for it
    MUCH = 2  # only in the first places too, where it may be the query's variant
    MISS = 3


@dataclass(frozen=True)
class EvidenceCurve:
    """What a term of strength 1 does to an item, by the chance that the item meets it.

    Evidence saturates at the cap, so that a labeled stranger gains nothing over the right item
    whose value is merely predicted, and a greater strength cannot run off the data.
    """

    tau: float
    cap: float
    lead_tau: float = 0.1
    floor: float = 0.0  # below this chance, held-out items seldom met the term
    lead_floor: float = 0.0  # and below this one almost never
    trust: float = 1.0  # what a predicted chance counts for, beside a stated value

    def evidence(self, chances: Matrix, known: Mask) -> Matrix:
        trusted = np.where(known[:, None], chances, self.trust * chances)
        return np.asarray(np.log(EPSILON + np.minimum(1, trusted / self.cap)), np.float32)

    def doubts(self, chances: Matrix, known: Mask, confidence: Vector, met: Mask) -> Indices:
        """`met` says whose stated value or best guess meets each term, and `confidence` how sure
        each best guess is."""
        is_sure = (known | (confidence >= SURE))[:, None] & (chances < 1 - SURE)
        cases = [met, is_sure | (chances < self.lead_floor), chances < self.floor]
        return np.select(cases, [Doubt.NONE, Doubt.MISS, Doubt.MUCH], Doubt.SOME)


@dataclass(frozen=True)
class Calibration:
    toward: EvidenceCurve = EvidenceCurve(tau=0.3, cap=0.7)
    away: EvidenceCurve = EvidenceCurve(tau=0.6, cap=1)
    varies: bool = True  # among one product's variants; if not, a term leads to other products

    def curve(self, toward: bool) -> EvidenceCurve:
        return self.toward if toward else self.away


def hub_weight(strength: float, is_lead: bool) -> float:
    """The hub term helps to find a variant, but fills the rest of a page with odd items."""
    return 1 if is_lead else 1 - 0.75 * min(1, strength)


def category_weight(is_stated: bool, strength: float, is_patchy: bool = False) -> float:
    """Return w for a query whose strongest term has this strength.

    `is_patchy` is for the first places where many items state no category: a variant that is
    among them must not lose to strangers.
    """
    unsteered, steered = 0.3, (0.1 if is_patchy else 2.0) if is_stated else 0.4
    return unsteered + min(1, strength) * (steered - unsteered)


@dataclass(frozen=True)
class VectorLayout:
    """The two sides of the dot product. A term of the ranking is a block in `items` and `query`.

    HNSW links items by their stored vectors, and must do so by identity or the graph falls apart.
    So the other axes are centered and made small; queries undo the scale, and the center shifts
    all scores alike.
    """

    center: Vector  # of the hub axis, and then of the evidence axes
    category_size: int = 0
    title_size: int = 0
    scales: tuple[float, float, float, float] = (0.1, 0.03, 0.3, 0.5)  # of the blocks, in order

    @property
    def size(self) -> int:
        """The number of axes after the identity."""
        return len(self.center) + self.category_size + self.title_size

    def items(self, head: Matrix, photos: "Gallery") -> Matrix:
        """`head` is the identity, or another embedding of the same photos."""
        extra = np.hstack([-photos.hubs[:, None], *photos.evidence]) - self.center
        blocks = extra[:, :1], extra[:, 1:], photos.category, photos.title
        scaled = (
            s * block for s, block in zip(self.scales, blocks, strict=True) if block is not None
        )
        return np.hstack([head, *scaled], dtype=np.float32)

    def query(
        self,
        head: Vector,
        evidence: Mapping[int, float],
        hub: float = 1,
        category: Vector | None = None,
        title: Vector | None = None,
    ) -> Vector:
        """`evidence` holds weights by axis. `category` and `title` come multiplied by theirs."""
        vector = np.zeros(len(head) + self.size, np.float32)
        vector[: len(head)], vector[len(head)] = head, hub / self.scales[0]
        for axis, weight in evidence.items():
            vector[len(head) + 1 + axis] = weight / self.scales[1]
        codes = vector[len(head) + len(self.center) :]
        if category is not None:
            codes[: self.category_size] = category / self.scales[2]
        if title is not None:
            codes[self.category_size :] = title / self.scales[3]
        return vector

    def shift(self, query: Vector) -> float:
        """Return what the centering takes off all of a query's scores."""
        return float(query[-self.size :][1 : len(self.center)] @ self.center[1:]) * self.scales[1]

    def identity(self, item: Vector) -> Vector:
        return item[: -self.size]

    def hub(self, item: Vector) -> float:
        return -float(item[-self.size] / self.scales[0])

    def codes(self, item: Vector) -> tuple[Vector, Vector]:
        """Return a stored item's category and title."""
        codes = item[-self.size :][len(self.center) :]
        category, title = codes[: self.category_size], codes[self.category_size :]
        return category / self.scales[2], title / self.scales[3]


@dataclass(frozen=True)
class Gallery:
    """Photos as the ranking sees them. Training and evaluation rank them in memory."""

    identity: Matrix
    hubs: Vector
    evidence: Sequence[Matrix] = ()  # for each probe, its axes toward and then its axes away
    doubts: Sequence[Indices] = ()  # on the same axes
    category: Matrix | None = None
    has_category: Mask = field(default_factory=lambda: np.zeros(0, bool))  # as stated
    title: Matrix | None = None
    title_weight: float = 0.0
    is_patchy: bool = False

    @property
    def layout(self) -> VectorLayout:
        center = np.concatenate(
            [[0], *(each.sum(axis=0) / max(1, len(each)) for each in self.evidence)]
        )
        category, title = (0 if c is None else c.shape[1] for c in (self.category, self.title))
        return VectorLayout(center.astype(np.float32), category, title)

    def scores(
        self,
        queries: Indices,
        evidence: Sequence[Mapping[int, float]] = (),
        strength: float = 0,
        is_lead: bool = False,
    ) -> Matrix:
        """Return every photo's score for each query photo, which never finds itself."""
        layout, hub, vectors = self.layout, hub_weight(strength, is_lead), []
        for row, weights in zip(queries, evidence or [{}] * len(queries), strict=True):
            category, title = None, None
            if self.category is not None:
                weight = category_weight(
                    self.has_category[row], strength, is_lead and self.is_patchy
                )
                category = weight * self.category[row]
            if self.title is not None:
                title = self.title_weight * self.title[row]
            vectors.append(layout.query(self.identity[row], weights, hub, category, title))
        scores = np.stack(vectors) @ layout.items(self.identity, self).T
        scores[np.arange(len(queries)), queries] = -np.inf
        return scores

    def pages(
        self,
        queries: Indices,
        axes: Indices,
        curve: EvidenceCurve,
        leads: bool,
        strength: float = 1,
        barred: Mask | bool = False,
        count: int = 10,
    ) -> Indices:
        """Return the first hits of each query, which has one term, on its evidence axis."""
        doubts = np.hstack(self.doubts, dtype=np.int8).T[axes] * (strength >= HARD_FROM)
        if self.category is not None:
            both_stated = self.has_category[queries, None] & self.has_category
            elsewhere = both_stated & (self.category[queries] @ self.category.T < 0.999)
            barred = barred | (elsewhere & (doubts > Doubt.NONE))

        def scores(tau: float, is_lead: bool) -> Matrix:
            evidence = [{axis: strength * tau} for axis in axes.tolist()]
            is_out = barred | (doubts >= (Doubt.MISS if is_lead else Doubt.MUCH))
            return np.where(is_out, -np.inf, self.scores(queries, evidence, strength, is_lead))

        ranked = scores(curve.tau, is_lead=False)
        if leads and strength:
            first = best_rows(scores(curve.lead_tau, is_lead=True), LEAD)
            rows, places = np.nonzero(first != NOTHING)
            ranked[rows, first[rows, places]] = 1e4 * (LEAD - places)
        return best_rows(ranked, count)


def stated_or_predicted(stated: Matrix, known: Mask, predicted: Matrix) -> Matrix:
    return np.where(known[:, None], stated, predicted)
