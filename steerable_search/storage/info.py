"""A catalog at a glance."""

from steerable_ingest.item import RAW
from steerable_search.model.summaries import CatalogInfo
from steerable_search.storage.manifest import FORMAT
from steerable_search.storage.records import Records


def catalog_info(records: Records) -> CatalogInfo:
    manifest = records.refresh()
    version, encoder = records.version(manifest.live), manifest.encoder
    return CatalogInfo(
        store=records.store.location,
        catalog=records.catalog,
        format=FORMAT,
        items=records.items.count(),
        photos=records.photos.collection.count(),
        encoder=encoder.choice.names if encoder else None,
        quality=encoder.choice.quality if encoder else None,
        dimension=manifest.taps[RAW],
        reads_text=bool(version.text_tap),
        version=manifest.live.number,
        previous_version=manifest.previous.number if manifest.previous else None,
        identity=version.identity_summary or "the raw embedding, until the first training",
        probes=list(version.probes),
        fields=sorted(records.fields(fresh=True)),
        indexed_fields=records.names("index"),
    )
