"""Make a recipe from what the user says an attribute is."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from steerable_ingest.feeds.sources import Folder
from steerable_ingest.images import THUMBNAIL_SIDE, open_image, thumbnail
from steerable_ingest.item import Value
from steerable_ingest.originals import photo_key
from steerable_ingest.values import as_flag, as_number, field_name, split_values
from steerable_probes.attribute import Kind
from steerable_probes.direction import Method
from steerable_search.errors import NotFoundError, UsageError
from steerable_search.jobs.train.sample import Sample
from steerable_search.model.families import parse_families
from steerable_search.model.recipe import Example, Recipe
from steerable_search.search.suggestions import unknown_item
from steerable_search.search.where import known_field
from steerable_search.storage.records import Records

MAX_EXAMPLES = 2000  # on each side
MOSTLY = 0.9  # of a field's cells decide its kind, whatever the odd "unknown" or "red/blue" says

# "Colour", "fashion_color" or "attribute_pa_color", but not "frame color" or "color code".
_COLOR = re.compile(
    r"(?:fashion|attributes?|attr|pa|product|variant|option|custom|field|meta|base|main|primary)*"
    r"(?:colou?rs?|farbe|couleur|colore|kleur)(name|family|way)?"
)

ExampleSource = str | os.PathLike[str] | bytes  # an item's id, a file, a folder or a file's content
Examples = ExampleSource | Iterable[ExampleSource]


@dataclass(frozen=True)
class Definition:
    """The arguments of `Catalog.train` that say what to learn."""

    field: str | None = None
    values: str | Sequence[str] | None = None
    words: str | Sequence[str] | None = None
    positive: Examples | None = None
    negative: Examples | None = None
    method: Method | None = None
    local_files: bool = True


def is_probe_name(name: str) -> bool:
    return 0 < len(name) <= 100 and set(name).isdisjoint("=@")


def checked_name(name: str) -> str:
    spelled = field_name(name)
    if not is_probe_name(spelled):
        raise UsageError(
            f'"{name}" cannot name a probe: use up to 100 characters, without "=" or "@". To learn'
            " from a field of that name, give the probe another, and name the field with --field."
        )
    return spelled


def make_recipe(records: Records, name: str, given: Definition, earlier: Recipe | None) -> Recipe:
    """With nothing said, a probe that exists is trained again as it was."""
    method = given.method or (earlier.method if earlier else "logistic")
    by_examples = given.positive is not None or given.negative is not None
    if by_examples + bool(given.words) + bool(given.values) > 1 or (by_examples and given.field):
        raise UsageError("define a probe in one way: by a field, by words, or by examples.")
    if by_examples:
        return replace(_from_examples(records, given), method=method)
    if earlier and not (earlier.imported or given.field or given.values or given.words):
        return replace(earlier, method=method)
    own = (color_field(records.fields(fresh=True)) if name == "color" else None) or name
    if given.words:
        column = known_field(given.field, records.fields) if given.field else own
        return Recipe(column, families=parse_families(given.words), words=True, method=method)
    try:
        column = known_field(given.field or own, records.fields)
    except NotFoundError as error:
        hint = "Without labels, use --words, or --positive and --negative."
        raise NotFoundError(f"{error} {hint}") from None
    families = parse_families(given.values) if given.values else {}
    return Recipe(column, families=families, method=method)


def color_field(fields: Collection[str]) -> str | None:
    """Return the one field that plainly is the color: "colour" rather than "colour_name"."""
    if "color" in fields:
        return "color"
    found = {f: _COLOR.fullmatch(re.sub(r"\(.*|[\W_]", "", f)) for f in fields}
    plain = [field for field, match in found.items() if match and not match[1]]
    likely = plain or [field for field, match in found.items() if match]
    return likely[0] if len(likely) == 1 else None


def with_kind(recipe: Recipe, sample: Sample) -> Recipe:
    """Let the field's cells decide what kind of attribute it is."""
    if not recipe.column:
        return recipe
    found = (items[0].fields.get(recipe.column) for items in sample.items)
    cells: list[Value] = [cell for cell in found if cell is not None and split_values(cell)]
    kind: Kind = "one-of"
    if not recipe.families and cells:
        flags = [flag for flag in map(as_flag, cells) if flag is not None]
        numbers = [number for number in map(as_number, cells) if number is not None]
        numeric = len(numbers) >= MOSTLY * len(cells)
        if len(flags) >= MOSTLY * len(cells) and not (numeric and set(numbers) - {0, 1}):
            kind = "yes-no"
        elif numeric:
            kind = "numeric"
    recipe = replace(recipe, kind=kind)
    several = [label for label in map(recipe.read, cells) if isinstance(label, tuple) and label[1:]]
    if len(several) > (1 - MOSTLY) * len(cells) and not recipe.words:
        return replace(recipe, kind="several")
    return recipe


def _from_examples(records: Records, given: Definition) -> Recipe:
    if given.positive is None or given.negative is None:
        raise UsageError(
            "give both positive and negative examples: five of each are enough to try."
        )
    examples: dict[str, bool] = {}
    outside: dict[str, Example] = {}
    for positive, sources in ((True, given.positive), (False, given.negative)):
        for count, (label, key, small) in enumerate(_photos(records, sources, given.local_files)):
            if count == MAX_EXAMPLES:
                raise UsageError(f"give at most {MAX_EXAMPLES:,} examples a side, or use a field.")
            if examples.setdefault(key, positive) != positive:
                raise UsageError(f"the photo of {label} is both a positive and a negative example.")
            if small:
                outside[key] = Example(small, positive)
    return Recipe(kind="yes-no", examples=examples, outside=tuple(outside.values()))


def _photos(records: Records, sources: Examples, files: bool) -> Iterator[tuple[str, str, bytes]]:
    """Yield each example's name and photo key, and its thumbnail unless the catalog has it."""

    def outside(image: Path | bytes) -> tuple[str, str, bytes]:
        small = thumbnail(open_image(image, THUMBNAIL_SIDE))
        key = photo_key(image if isinstance(image, bytes) else image.read_bytes())
        name = "an upload" if isinstance(image, bytes) else f'"{image}"'
        return name, key, b"" if records.photos.known([key]) else small

    if isinstance(sources, str | bytes) or not isinstance(sources, Iterable):
        sources = [sources]
    for source in sources:
        if isinstance(source, bytes):
            yield outside(source)
            continue
        if not isinstance(source, str | os.PathLike):
            raise UsageError(f'ids are text: pass "{source!s:.100}", in quotes.')
        path = Path(os.path.expanduser(source))
        if isinstance(source, str) and (item := records.items.get([source]).get(source)):
            yield f'"{source}"', item.photo, b""
        elif files and source and os.path.isdir(path):
            yield from (outside(path / r.cells["image"]) for r in Folder(str(source), path))
        elif files and os.path.isfile(path):
            yield outside(path)
        else:
            unknown = unknown_item(records, os.fspath(source))
            raise NotFoundError(f"{unknown} Nor is it a file or a folder.") if files else unknown
