"""Train named vectors for language models, and write with them."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from steerable_probes.activation.vector import FOLDS, SteeringVector, fit_vector, shared_scale
from steerable_probes.errors import ProbeError
from steerable_search import errors
from steerable_search.errors import NotFoundError, StoreError, UsageError
from steerable_search.lm.model import RUNNING, TEMPERATURE, LanguageModel, calibrate
from steerable_search.model.arguments import checked
from steerable_search.model.request import MAX_STRENGTH, SearchOptions, Terms, parse_terms
from steerable_search.storage.codec import point_id, reader, to_text
from steerable_search.storage.manifest import LM, LM_KIND, collection_name
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.interface import CheckedCollection, Point, Store

FORMAT = 1
MAX_EXAMPLES = 1000
Examples = str | os.PathLike[str] | Iterable[str]
Model = str | Path | LanguageModel
SWEEP = (-2, -1, -0.5, -0.25, 0, 0.25, 0.5, 1, 2)


@dataclass(frozen=True)
class TrainedVector:
    name: str
    model: str  # a name on the Hub, or a folder
    fingerprint: str  # of the model's weights
    vector: SteeringVector
    toward: float  # the calibrated α in each direction
    away: float


@dataclass(frozen=True)
class Generation:
    prompt: str
    text: str  # what follows the prompt, or a chat model's reply
    alphas: dict[str, float]  # signed, for each vector
    perplexity: float  # of the text, under the unsteered model


class Vectors:
    """The steering vectors of a store. It is open only while they are read or written."""

    def __init__(
        self,
        store: str | os.PathLike[str] = "steer-data",
        catalog: str = "default",
        *,
        api_key: str | None = None,
    ) -> None:
        self._location = store if isinstance(store, str) else Path(store)
        self._collection, self._api_key = collection_name(catalog.lower(), LM), api_key
        self._loaded: dict[str | Path, LanguageModel] = {}

    def train(
        self,
        name: str,
        positive: Examples,
        negative: Examples,
        model: Model,
        *,
        layer: int | None = None,
        on_step: Callable[[str], None] = lambda _: None,
    ) -> TrainedVector:
        """Learn a vector from sentences (lists or files), calibrate it and store it."""
        if not re.fullmatch(r"\w[\w-]{0,63}", name := name.casefold()):
            raise UsageError(f'"{name}" cannot name a vector. Use up to 64 letters, digits, _, -.')
        examples = _read_examples(positive, "positive"), _read_examples(negative, "negative")
        model = self._model(model)
        if (old := self._load(create=True).get(name)) and old.fingerprint != model.fingerprint:
            raise UsageError(
                f'"{name}" is a vector for other weights ({old.model}). Choose another name, or'
                f" first run: steer lm delete {name}"
            )
        try:
            positives, negatives = map(model.read, examples)
            vector = fit_vector(positives, negatives, None if layer is None else [layer])
            on_step(f"Layer {vector.layer}, held-out AUC {vector.auc:.2f}. Calibrating.")
            toward, away = calibrate(model, vector, on_step)
        except ProbeError as error:
            raise errors.TrainingError(str(error)) from error
        trained = TrainedVector(name, model.name, model.fingerprint, vector, toward, away)
        # In the payload, since a collection's vectors have one size and models have many.
        point = Point(
            point_id(LM_KIND, name), {"kind": LM_KIND, "format": FORMAT, "json": to_text(trained)}
        )
        with self._open() as store:
            if self._collection not in store.names():
                store.create(self._collection, {}, {})
            self._points(store).upsert([point])
        return trained

    @checked
    def generate(
        self,
        prompt: str,
        *,
        toward: Terms | None = None,
        away: Terms | None = None,
        strength: float = 1.0,
        alpha: Annotated[float, Meta(ge=-MAX_STRENGTH, le=MAX_STRENGTH)] | None = None,
        model: Model | None = None,
        tokens: Annotated[int, Meta(ge=1)] = 40,
        temperature: float = TEMPERATURE,
        seed: int = 0,
    ) -> Generation:
        """Continue a prompt, or with a chat model reply to it.

        toward, away: a vector's name, "name@2", a list of those, or a dict of their strengths.
        strength: scales all terms. 1 is calibrated, and 0 is the same as no term.
        alpha: the α of each term, in place of the calibrated one.
        model: defaults to the one that the vectors were trained on, and must have its weights.
        """
        if not (temperature == 0 or 0.01 <= temperature <= 10):
            raise UsageError("temperature must be 0, or from 0.01 to 10.")
        terms = self._terms(SearchOptions(toward=toward, away=away, strength=strength))
        if model is None and not terms:
            raise UsageError("name a vector with --toward or --away, or a model with --model.")
        model = self._model(model or terms[0][0].model)
        for trained, _ in terms:
            if trained.fingerprint != model.fingerprint:
                raise UsageError(
                    f'"{trained.name}" was trained on other weights ({trained.model}) than those'
                    f" now at {model.name}. Name that model with --model, or train a new vector."
                )
        if alpha is None:
            alone = [(t.vector, abs(s) * (t.toward if s >= 0 else t.away)) for t, s in terms]
            pushes = [(vector, shared_scale(alone) * each) for vector, each in alone]
        else:
            pushes = [(t.vector, s * alpha) for t, s in terms]
        alphas = {t.name: each for (t, _), (_, each) in zip(terms, pushes, strict=True)}
        with RUNNING, model.stream.steer(*pushes):
            (completion,) = model.complete([prompt], tokens, temperature, seed)
        return Generation(prompt, completion.text, alphas, model.perplexity([completion]))

    def sweep(
        self, prompt: str, *, alphas: Sequence[float] = SWEEP, tokens: int = 20, **options: Any
    ) -> list[Generation]:
        """Generate at each α, with the same seed. The other options are those of `generate`."""
        if not (options.get("toward") or options.get("away")):
            raise UsageError("name the vector to sweep with --toward or --away.")
        return [self.generate(prompt, alpha=alpha, tokens=tokens, **options) for alpha in alphas]

    def all(self) -> list[TrainedVector]:
        return sorted(self._load().values(), key=lambda trained: trained.name)

    def get(self, name: str) -> TrainedVector:
        known = {trained.name: trained for trained in self.all()}
        if name.casefold() not in known:
            hint = errors.did_you_mean(name, known)
            raise NotFoundError(f'there is no vector "{name}".{hint} See: steer lm list')
        return known[name.casefold()]

    def delete(self, name: str) -> None:
        trained = self.get(name)
        with self._open() as store:
            self._points(store).delete([point_id(LM_KIND, trained.name)])

    def _terms(self, options: SearchOptions) -> list[tuple[TrainedVector, float]]:
        """Return each vector with its signed strength."""
        terms: dict[str, tuple[TrainedVector, float]] = {}
        for toward, name, value, strength in parse_terms(options):
            trained = self.get(f"{name}={value}" if value else name)
            if trained.name in terms:
                raise UsageError(f'"{name}" is named twice. For more of it, write {name}@2.')
            terms[trained.name] = trained, strength if toward else -strength
        return list(terms.values())

    def _model(self, model: Model) -> LanguageModel:
        if isinstance(model, LanguageModel):
            return model
        if model not in self._loaded:
            self._loaded = {model: LanguageModel.load(model)}  # one at a time: they are large
        return self._loaded[model]

    def _open(self, create: bool = False) -> closing[Store]:
        try:
            return closing(open_store(self._location, create=create, api_key=self._api_key))
        except NotFoundError:
            raise NotFoundError(
                f"there is no store at {self._location}. Make one with steer lm train, or name"
                " another with --store."
            ) from None

    def _points(self, store: Store) -> CheckedCollection:
        return CheckedCollection(store.collection(self._collection))

    def _load(self, create: bool = False) -> dict[str, TrainedVector]:
        payloads = []
        with self._open(create) as store, suppress(errors.MissingCollectionError):
            payloads = [point.payload for point in self._points(store).scroll()]
        if any(each.get("kind") != LM_KIND or each["format"] > FORMAT for each in payloads):
            raise StoreError(
                f'the collection "{self._collection}" holds other data or a newer format, so it is'
                " left alone. Upgrade steerable-search, or choose another name with --catalog."
            )
        vectors = [reader(TrainedVector)(payload["json"]) for payload in payloads]
        return {trained.name: trained for trained in vectors}


def _read_examples(source: Examples, label: str) -> list[str]:
    """Return the lines that are not empty. Text in place of a list is a file's path."""
    if isinstance(source, str | os.PathLike):
        try:
            with Path(source).open(encoding="utf-8-sig") as lines:
                return _read_examples(lines, str(source))
        except UnicodeDecodeError as error:
            raise UsageError(f"{source} is not UTF-8 text. Save it as UTF-8.") from error
        except OSError as error:
            raise UsageError(f"cannot read {source}: {error.strerror}.") from error
    examples = list(islice(filter(None, map(str.strip, source)), MAX_EXAMPLES + 1))
    if not FOLDS <= len(examples) <= MAX_EXAMPLES:
        amount = "few" if len(examples) < FOLDS else "many"
        raise UsageError(
            f"{label} has too {amount} examples. Give {FOLDS} to {MAX_EXAMPLES:,}, one to a line."
        )
    return examples
