"""The field that a product's option or attribute becomes."""

import re
from functools import lru_cache

from steerable_ingest.feeds.table import VECTOR_COLUMNS
from steerable_ingest.values import field_name

_LANGUAGE = r"( (de|en|es|fr|it|nl))?"
_USUAL_NAMES = {
    "color": rf"(colou?rs?|farbe|couleur|colore|cor|kleur|färg|farve|farge|kolor){_LANGUAGE}",
    "size": rf"(sizes?|grö(ß|ss)e|taille|talla|taglia|tamanho|maat|storlek|rozmiar){_LANGUAGE}",
}
_TAKEN = {"id", "image", "group", "available", "title", "price", "link", "sku", *VECTOR_COLUMNS}


@lru_cache(maxsize=1024)
def _option_field(option: str) -> str:
    name = field_name(option).removeprefix("pa_").rstrip(":")  # pa_ is WooCommerce's prefix
    for usual, spellings in _USUAL_NAMES.items():
        if re.fullmatch(spellings, name):
            return usual
    return f"option {name}" if name in _TAKEN else name


def option_field(option: object) -> str:
    """Give `color` for "Colour", and keep an option named "Title" out of the item's title."""
    return _option_field(str(option))
