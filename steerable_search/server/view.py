"""What one caller may see of the catalog. Whatever shows a field, or names one, passes here."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

from steerable_ingest.availability import is_unpublished
from steerable_ingest.item import Fields, Item
from steerable_search.catalog import Catalog
from steerable_search.errors import NotFoundError
from steerable_search.model.report import ProbeReport, Typical
from steerable_search.model.results import Results, ShownItem
from steerable_search.model.summaries import CatalogInfo
from steerable_search.model.version import TrainedProbe

_ADDRESSES = ("image", "link")
_USER = re.compile(r"^((?:[a-z][a-z0-9+.-]*:)?//)[^/?#]*@", re.IGNORECASE)
_SIGNED = re.compile(
    r"(signature|token|secret|password|credential|apikey|[-_?&](sig|key|auth))=", re.IGNORECASE
)
_LOCAL = re.compile(r"/(?!/)|[\\~]|[a-zA-Z]:[\\/]|\.\.[\\/]")


@dataclass(frozen=True, slots=True)
class View:
    """`visible` is None for the admin key, which sees all. The library takes it as it is."""

    visible: frozenset[str] | None
    catalog: Catalog

    def withholds(self, item: Item | ShownItem) -> bool:
        return self.visible is not None and is_unpublished(item.fields)

    def withheld(self, ids: Iterable[str]) -> set[str]:
        found = {} if self.visible is None else self.catalog.items.find(ids)
        return {id for id, item in found.items() if self.withholds(item)}

    def item(self, item: Item | ShownItem) -> ShownItem:
        if self.visible is None:
            return ShownItem(item.id, item.fields)
        if self.withholds(item):
            raise NotFoundError(f'the item "{item.id}" is unpublished. It takes the admin key.')
        fields = {name: value for name, value in item.fields.items() if name in self.visible}
        return ShownItem(item.id, _clean_addresses(fields))

    def results(self, results: Results, include_unavailable: bool) -> Results:
        """Finish, in place, the results of a search that was given `visible`."""
        if self.visible is not None:
            # The lookup is spared where no hit can be unavailable, as in nearly every search.
            may_be_unavailable = include_unavailable or "available" in self.visible
            withheld = self.withheld(hit.id for hit in results) if may_be_unavailable else ()
            for hit in results:
                hit.fields = {} if hit.id in withheld else _clean_addresses(hit.fields)
        return results

    def info(self, info: CatalogInfo) -> CatalogInfo:
        if self.visible is None:
            return info
        return replace(
            info,
            store="",
            encoder=info.encoder and PureWindowsPath(info.encoder).name,  # it may be a folder
            fields=[name for name in info.fields if name in self.visible],
            indexed_fields=[name for name in info.indexed_fields if name in self.visible],
        )

    def report(self, probe: TrainedProbe) -> ProbeReport:
        report, column = probe.report, probe.recipe.column
        if self.visible is None:
            return report
        entangled = {name: each for name, each in report.entangled.items() if name in self.visible}
        if column and column not in self.visible:  # notes quote that field's cells
            report = replace(report, labels="a field that is not public", notes=())
        examples = [id for each in report.typical for id in (*each.most, *each.least)]
        withheld = self.withheld([*examples, *(each.id for each in report.disputed)])

        def shown(ids: Iterable[str]) -> tuple[str, ...]:
            return tuple(id for id in ids if id not in withheld)

        return replace(
            report,
            entangled=entangled,
            typical=tuple(Typical(t.value, shown(t.most), shown(t.least)) for t in report.typical),
            disputed=tuple(each for each in report.disputed if each.id not in withheld),
        )


def _clean_addresses(fields: Fields) -> Fields:
    for name in _ADDRESSES:
        if isinstance(address := fields.get(name), str):
            fields[name] = _without_credentials(address)
    if isinstance(image := fields.get("image"), str) and _LOCAL.match(image):
        fields["image"] = PureWindowsPath(image).name  # which splits at either slash
    return fields


def _without_credentials(address: str) -> str:
    if "@" in address:
        address = _USER.sub(r"\1", address)
    return address.partition("?")[0] if "?" in address and _SIGNED.search(address) else address
