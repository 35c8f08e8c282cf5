"""What one caller may see of the catalog. Whatever shows a field, or names one, passes here."""

import re
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

from steerable_ingest.item import Fields, Item
from steerable_search.finder import ShownItem
from steerable_search.info import CatalogInfo
from steerable_search.query.results import Results
from steerable_search.records.fields import only
from steerable_search.report import ProbeReport
from steerable_search.version import TrainedProbe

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

    def item(self, item: Item | ShownItem) -> ShownItem:
        fields = only(item.fields, self.visible)
        return ShownItem(item.id, fields if self.visible is None else _clean_addresses(fields))

    def results(self, results: Results) -> Results:
        """Finish, in place, the results of a search that was given `visible`."""
        if self.visible is not None:
            for hit in results:
                _clean_addresses(hit.fields)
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
        return replace(report, entangled=entangled)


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
