"""Catalogs of vectors that were computed elsewhere."""

import csv

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from qdrant_client import models

from steerable_search import IngestError, QdrantCollection, UsageError
from tests.writing.shop import clothes, row, stored

COLUMNS = ("id", "group", "color")


def from_npy(rows, folder, _):
    with (folder / "feed.csv").open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *([each[name] for name in COLUMNS] for each in rows)])
    np.save(folder / "vectors.npy", [each["vector"] for each in rows])
    return {"feed": folder / "feed.csv", "vectors": folder / "vectors.npy"}


def from_parquet(rows, folder, _):
    table = pyarrow.Table.from_pylist([each | {"vector": each["vector"].tolist()} for each in rows])
    pyarrow.parquet.write_table(table, folder / "feed.parquet")
    return {"feed": folder / "feed.parquet"}


def from_collection(rows, _, server):
    points = ((n, {k: each[k] for k in COLUMNS}, each["vector"]) for n, each in enumerate(rows))
    return {"feed": collection(server, points)}


def collection(server, points):
    client = server.qdrant.client
    client.create_collection("theirs", {"photo": models.VectorParams(size=48, distance="Cosine")})
    for id, payload, vector in points:
        vectors = {} if vector is None else {"photo": vector.tolist()}
        client.upsert("theirs", [models.PointStruct(id=id, payload=payload, vector=vectors)])
    return QdrantCollection(server.url, "theirs")


@pytest.mark.parametrize("source", [from_npy, from_parquet, from_collection])
def test_supplied_vectors_train_and_steer_with_no_encoder(catalog, tmp_path, server, source):
    result = catalog.ingest(**source(clothes(), tmp_path, server))
    assert (result.added, result.embedded, result.rejected) == (48, 0, 0)
    assert catalog.info().encoder is None
    catalog.train("color")
    [hit] = catalog.search("P0-blue-S", toward="color=green", limit=1)
    assert hit.id == "P0-green-S"
    others = catalog.search("P0-blue-S", toward="color=red", limit=5)
    assert [hit.fields["color"] for hit in others] == ["red"] * 5


def test_a_collection_is_only_read_whatever_its_points_hold(catalog, server):
    points = [(n, {}, None) for n in range(120)]  # more than are looked at for a vector
    points += [
        (500, {"size": {"eu": 40}, "tags": ["a", "b"]}, row("x")["vector"]),
        (501, {"ID": "sku-1"}, row("y")["vector"]),
        (502, {"id": None}, row("z")["vector"]),
    ]
    result = catalog.ingest(collection(server, points))
    assert stored(catalog) == {"500": {"size.eu": 40, "tags": ["a", "b"]}, "sku-1": {}, "502": {}}
    assert result.rejected == 120 and "has no vector" in result.rejections[0].cause
    assert all(r.method == "GET" or r.path.endswith("/scroll") for r in server.requests)


def test_other_vectors_and_photos_are_not_mixed_in(catalog, tmp_path):
    catalog.ingest([row("A")])
    result = catalog.ingest([{"id": "B", "vector": np.ones(47)}, {"id": "C", "image": "c.jpg"}])
    assert (result.rejected, result.items) == (2, 1)
    with pytest.raises(IngestError, match="holds supplied vectors"):
        catalog.ingest([row("B")], encoder="clip")
    with pytest.raises(UsageError, match="no photos to embed"):
        catalog.copy(tmp_path / "new", encoder="clip")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("feed", [None, 5, b"products.csv"])
def test_what_is_no_feed_is_refused(catalog, feed):
    with pytest.raises(UsageError, match="a path, a URL"):
        catalog.ingest(feed)


def test_a_rejects_file_prunes_nothing_in_whatever_files_it_comes(catalog, tmp_path):
    catalog.ingest([row("A"), row("B")])
    (tmp_path / "a.csv").write_text("id,rejected because\nA,why\n")
    (tmp_path / "b.jsonl").write_text('{"id": "A", "rejected because": "why"}\n')
    with pytest.raises(UsageError, match="without --prune"):
        catalog.ingest([tmp_path / "a.csv", tmp_path / "b.jsonl"], prune=True, force=True)


def test_only_a_few_rows_from_python_skip_the_index(catalog, tmp_path, monkeypatch):
    indexed = []
    monkeypatch.setattr("steerable_search.jobs.ingest.job.index_live", indexed.append)
    catalog.ingest([row("A")])
    assert not indexed
    (tmp_path / "stock.csv").write_text("id,stock\nA,1\n")
    catalog.ingest(tmp_path / "stock.csv")
    assert len(indexed) == 1
