"""The ranking: one dot product, which Qdrant takes for a search and `Gallery` takes in memory.

item  = [ identity(x) | −hub(x) | evidence of meeting each term | category, title and look of x ]
query = [ identity(q) |    h    | τ · strength of each term     | those of q, each weighted     ]

evidence(p) = log(ε + min(1, p / cap))
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import accumulate

import numpy as np

from steerable_probes.arrays import Indices, Mask, Matrix, Vector
from steerable_probes.metrics import NOTHING, best_rows

EPSILON = 0.001
HARD_FROM = 1  # from this strength on, an item that is known to miss a term is no hit
SURE = 0.95  # a prediction from this probability on is known
# A push that fills the page with the wanted value buries a variant whose value is in doubt. So the
# first places are ranked with a gentler one: the best hit, and those that are nearly as good.
LEAD, LEAD_GAP = 4, 0.15
HOLD = 0.02  # τ of an attribute that is not steered: a stated mismatch costs 0.14

# HNSW links items by their stored vectors, and must do so by identity or the graph falls apart. So
# the other blocks are stored at these scales, which queries undo. A page stays in one category,
# so links within it are wanted: at 0.3, it took twice the ef.
SCALES = {"hub": 0.1, "evidence": 0.015, "category": 0.8, "title": 0.5, "look": 0.3}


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
    toward: EvidenceCurve = EvidenceCurve(tau=0.4, cap=0.7)
    away: EvidenceCurve = EvidenceCurve(tau=0.8, cap=1)
    varies: bool = True  # among one product's variants; if not, a term leads to other products

    def curve(self, toward: bool) -> EvidenceCurve:
        return self.toward if toward else self.away


def block_weights(
    strength: float, is_lead: bool, has_category: bool, is_patchy: bool, title: float
) -> dict[str, float]:
    """Return a query's weight on each block, where its strongest term has this strength.

    The first places seek the query's own product, for which the hub term and the title help. The
    rest of a page is better filled by the category and by how things look.
    """
    unsteered = {"hub": 1, "category": 0.3, "title": title, "look": 0}
    steered = unsteered | {"category": 2 if has_category else 0.4}
    if not is_lead:
        steered |= {"hub": 0.25, "title": min(title, 0.11), "look": 0.2}
    elif has_category and is_patchy:  # a variant that states none must not lose to strangers
        steered["category"] = 0.1
    share = min(1, strength)
    return {name: (1 - share) * unsteered[name] + share * steered[name] for name in steered}


@dataclass(frozen=True)
class VectorLayout:
    """The two sides of the dot product. A term of the ranking is a block in both."""

    center: Vector = field(default_factory=lambda: np.zeros(0, np.float32))  # of the evidence
    codes: dict[str, int] = field(default_factory=dict)  # the size of each further block

    @cached_property
    def size(self) -> int:
        """The number of axes after the identity."""
        return 1 + len(self.center) + sum(self.codes.values())

    @cached_property
    def _places(self) -> dict[str, slice]:
        sizes = {"hub": 1, "evidence": len(self.center), **self.codes}
        ends = zip(sizes.items(), accumulate(sizes.values()), strict=True)
        return {name: slice(end - size, end) for (name, size), end in ends}

    def items(self, head: Matrix, photos: "Gallery") -> Matrix:
        """`head` is the identity, or another embedding of the same photos."""
        evidence = np.hstack([head[:, :0], *photos.evidence]) - self.center
        blocks = {"hub": -photos.hubs[:, None], "evidence": evidence, **photos.codes}
        return np.hstack([head, *(SCALES[n] * blocks[n] for n in self._places)], dtype=np.float32)

    def query(
        self,
        head: Vector,
        evidence: Mapping[int, float] = {},
        codes: Mapping[str, Vector] = {},
        weights: Mapping[str, float] = {},
    ) -> Vector:
        """`evidence` holds weights by axis, and `weights` those of the hub term and the `codes`."""
        vector = np.zeros(len(head) + self.size, np.float32)
        vector[: len(head)], extra = head, vector[len(head) :]
        extra[0] = weights.get("hub", 0) / SCALES["hub"]
        for axis, weight in evidence.items():
            extra[1 + axis] = weight / SCALES["evidence"]
        for name, code in codes.items():
            extra[self._places[name]] = weights[name] / SCALES[name] * code
        return vector

    def shift(self, query: Vector) -> float:
        """Return what the centering takes off all of a query's scores."""
        evidence = query[-self.size :][self._places["evidence"]]
        return float(evidence @ self.center) * SCALES["evidence"]

    def identity(self, item: Vector) -> Vector:
        return item[: -self.size]

    def hub(self, item: Vector) -> float:
        return -float(item[-self.size]) / SCALES["hub"]

    def codes_of(self, item: Vector) -> dict[str, Vector]:
        return {name: item[-self.size :][self._places[name]] / SCALES[name] for name in self.codes}


@dataclass(frozen=True)
class Gallery:
    """Photos as the ranking sees them. Training and evaluation rank them in memory."""

    identity: Matrix
    hubs: Vector
    evidence: Sequence[Matrix] = ()  # for each probe, its axes toward and then its axes away
    doubts: Sequence[Indices] = ()  # on the same axes
    codes: Mapping[str, Matrix] = field(default_factory=dict)
    has_category: Mask | None = None  # as stated
    is_patchy: bool = False
    title_weight: float = 0.0

    @property
    def layout(self) -> VectorLayout:
        evidence = np.hstack([self.identity[:, :0], *self.evidence])
        sizes = {name: codes.shape[1] for name, codes in self.codes.items()}
        return VectorLayout(evidence.sum(axis=0) / max(1, len(evidence)), sizes)

    def scores(
        self,
        queries: Indices,
        evidence: Sequence[Mapping[int, float]] = (),
        strength: float = 0,
        is_lead: bool = False,
    ) -> Matrix:
        """Return every photo's score for each query photo, which never finds itself."""
        layout, vectors = self.layout, []
        for row, axes in zip(queries, evidence or [{}] * len(queries), strict=True):
            is_stated = self.has_category is not None and self.has_category[row]
            weights = block_weights(strength, is_lead, is_stated, self.is_patchy, self.title_weight)
            codes = {name: each[row] for name, each in self.codes.items()}
            vectors.append(layout.query(self.identity[row], axes, codes, weights))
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
        if self.has_category is not None:
            category = self.codes["category"]
            both_stated = self.has_category[queries, None] & self.has_category
            elsewhere = both_stated & (category[queries] @ category.T < 0.999)
            barred = barred | (elsewhere & (doubts > Doubt.NONE))

        def scores(tau: float, is_lead: bool) -> Matrix:
            evidence = [{axis: strength * tau} for axis in axes.tolist()]
            is_out = barred | (doubts >= (Doubt.MISS if is_lead else Doubt.MUCH))
            return np.where(is_out, -np.inf, self.scores(queries, evidence, strength, is_lead))

        ranked = scores(curve.tau, is_lead=False)
        if leads and strength:
            gentle = scores(curve.lead_tau, is_lead=True)
            first, least = best_rows(gentle, LEAD), gentle.max(axis=1, keepdims=True) - LEAD_GAP
            is_near = np.take_along_axis(gentle, first, 1) > least
            rows, places = np.nonzero(is_near & (first != NOTHING))
            ranked[rows, first[rows, places]] = 1e4 * (LEAD - places)
        return best_rows(ranked, count)


def stated_or_predicted(stated: Matrix, known: Mask, predicted: Matrix) -> Matrix:
    return np.where(known[:, None], stated, predicted)
