"""HTML pages that hold their own pictures, run no script and load nothing."""

from base64 import b64encode
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from steerable_search.catalog import Catalog
from steerable_search.model.evaluation import HEADINGS, PRODUCT, Evaluation
from steerable_search.model.request import SearchRequest
from steerable_search.model.results import Results
from steerable_search.pictures.chart import trade_offs
from steerable_search.pictures.sheets import query_tile, spelled

_QUERY = ("item", "image", "text", "vector")  # shown as a tile, not among the options

_templates = Environment(
    loader=PackageLoader("steerable_search.pictures"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["base64"] = lambda data: b64encode(data).decode()
_templates.filters["percent"] = "{:.0%}".format
_templates.filters["spelled"] = spelled


def results_page(catalog: Catalog, request: SearchRequest, results: Results) -> str:
    """Show a query, its options and its hits."""
    options = {
        name.replace("_", " "): _in_words(value)
        for name, field in SearchRequest.__dataclass_fields__.items()
        if name not in _QUERY
        and (value := getattr(request, name)) not in (field.default, (), [], {})
    }
    return _templates.get_template("results.html").render(
        query=query_tile(catalog, request, results),
        options=options,
        photos=catalog.items.thumbnails(hit.id for hit in results),
        first=request.offset + 1,
        results=results,
    )


def evaluation_page(catalog: Catalog, evaluation: Evaluation) -> str:
    """Show the table, the trade-off curve, and the best and worst queries."""
    examples = (*evaluation.best, *evaluation.worst)
    ids = {id for each in examples for id in (each.item, *each.hits, *each.right[:1])}
    return _templates.get_template("evaluation.html").render(
        evaluation=evaluation,
        headings=HEADINGS,
        product=PRODUCT,
        charts=trade_offs(evaluation.curve),
        photos=catalog.items.thumbnails(ids),
    )


def _in_words(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {_in_words(each)}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if isinstance(value, float):
        return f"{value:g}"
    return "yes" if value is True else str(value)
