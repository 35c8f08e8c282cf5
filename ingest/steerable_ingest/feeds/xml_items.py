"""RSS and Atom, as Google Merchant feeds use them."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from steerable_ingest.errors import IngestError
from steerable_ingest.feeds.table import (
    MAX_DEPTH,
    READ_ERRORS,
    Cells,
    Record,
    Table,
    open_bytes,
    option_field,
)
from steerable_ingest.values import field_name

MAX_ITEM = 4_000_000  # bytes
_GOOGLE = "{http://base.google.com/ns/1.0}"


class XmlItems(Table):
    kind = "XML"
    unit = "item"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.columns:
            cause = self.cut_short or "it has no <item> or <entry> elements"
            raise IngestError(f"{self.name} cannot be read as a Google Merchant feed: {cause}.")

    def __iter__(self) -> Iterator[Record]:
        number = 0
        try:
            for number, item in enumerate(self._items(), 1):
                yield Record(self, number, _item_cells(item))
        except DefusedXmlException:
            self.cut_short = "it declares XML entities, which are not read. Remove its DOCTYPE"
        except (ParseError, ValueError, LookupError, *READ_ERRORS) as error:
            self.cut_short = f"the XML breaks off after item {number} ({error})"

    def _items(self) -> Iterator[Element]:
        path: list[Element] = []
        item: Element | None = None
        with open_bytes(self.path) as file:
            metered = _Metered(file)
            for event, element in iterparse(metered, ("start", "end")):
                if event == "start":
                    path.append(element)
                    if len(path) > MAX_DEPTH:
                        raise ValueError(f"nested over {MAX_DEPTH} deep")
                    if item is None and _name(element) in ("item", "entry"):
                        item = element
                    continue
                path.pop()
                if item is not None and element is item:
                    yield item
                    item = None
                if item is None and path:
                    path[-1].remove(element)
                    metered.held = 0


@dataclass
class _Metered:
    """Stops the parser before one element fills the memory."""

    file: BufferedIOBase
    held: int = 0

    def read(self, size: int = -1) -> bytes:
        if self.held > MAX_ITEM:
            raise ValueError(f"an element is over the limit of {MAX_ITEM:,} bytes")
        chunk = self.file.read1(size)
        self.held += len(chunk)
        return chunk


def _name(element: Element) -> str:
    return field_name(element.tag.rpartition("}")[2])


def _item_cells(item: Element) -> Cells:
    # Google's own tags come last, so that <g:id> beats Atom's <id>.
    cells = _cells([child for child in item if not child.tag.startswith(_GOOGLE)])
    cells |= _cells([child for child in item if child.tag.startswith(_GOOGLE)])
    if "image_link" in cells:  # XML has no empty cells: a sale ends by leaving its tags out
        return {"sale_price": None, "sale_price_effective_date": None} | cells
    return cells


def _cells(elements: list[Element]) -> Cells:
    found: dict[str, list[str]] = {}
    for element in elements:
        for name, text in _texts(element):
            found.setdefault(name, []).extend(filter(None, [text.strip()]))
    return {name: texts if texts[1:] else next(iter(texts), None) for name, texts in found.items()}


def _texts(element: Element) -> Iterator[tuple[str, str]]:
    name = _name(element)
    if name == "product_detail":
        detail = _cells(list(element))
        if detail.get("attribute_name"):
            yield option_field(str(detail["attribute_name"])), detail.get("attribute_value") or ""
    elif len(element) and not (element.text or "").strip():
        for child in element:
            yield from ((f"{name}.{inner}", text) for inner, text in _texts(child))
    else:
        named = element.get("name")  # <attribute name="Color">
        text = "".join(element.itertext()) or element.get("href", "")
        yield option_field(named) if named else name, text
