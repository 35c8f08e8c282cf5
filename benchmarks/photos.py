"""Rows that run the encoder: ingest, what is measured against ingest, and search by photo."""

import time
from itertools import islice
from statistics import median

import numpy as np
from PIL import Image

from benchmarks.catalogs import data, photographed, rows_of
from benchmarks.harness import in_new_process, race, show, timed
from steerable_search import Catalog, SearchRequest

PLAIN_LOOP_PHOTOS = 480


def plain_model():
    import timm
    from torchvision import transforms

    model = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=224)
    normalize = transforms.Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    steps = [transforms.Resize((224, 224)), transforms.ToTensor(), normalize]
    return model.eval().requires_grad_(False), transforms.Compose(steps)


def plain_loop(paths, folder):
    """Return the photos a second of what a team would write itself, its model already loaded."""
    import qdrant_edge as edge
    import torch

    model, prepare = plain_model()
    folder.mkdir()
    config = edge.EdgeConfig(edge.EdgeVectorParams(384, edge.Distance.Cosine))
    shard, rest = edge.EdgeShard.create(str(folder), config), enumerate(paths)
    model(torch.zeros(32, 3, 224, 224))
    start = time.perf_counter()
    while batch := list(islice(rest, 32)):
        vectors = model(torch.stack([prepare(Image.open(p).convert("RGB")) for _, p in batch]))
        rows = zip(batch, vectors.tolist(), strict=True)
        points = [edge.Point(n, vector, {"image": str(path)}) for (n, path), vector in rows]
        shard.update(edge.UpdateOperation.upsert_points(points))
    return len(paths) / (time.perf_counter() - start)


def ingest_seconds(store, feed):
    with Catalog.open(store) as catalog:
        return timed(catalog.ingest, feed)


def job_seconds(store, job):
    with Catalog.open(store) as catalog:
        return timed(getattr(catalog, job), "color")


def sweep_seconds(store, item):
    from steerable_search.pictures.sheets import sweep_sheet

    with Catalog.open(store) as catalog:
        request = SearchRequest(item, toward="color=blue")
        return timed(
            lambda: sweep_sheet(catalog, catalog.sweep(request)).save(store.parent / "s.png")
        )


def ingest(folder, scale):
    photographed()  # exports the model, which happens once on a machine
    rows, store = rows_of("abo"), folder / "store"
    paths = [data("abo") / row["image"] for row in rows]
    plain = in_new_process(plain_loop, paths[:PLAIN_LOOP_PHOTOS], folder / "plain")
    seconds = in_new_process(ingest_seconds, store, data("abo") / "catalog.csv")
    show("ingest, 256 px / plain loop", len(rows) / seconds, plain, "> 3", "photos/s")
    for job in ("train", "evaluate"):
        show(f"{job} / ingest", in_new_process(job_seconds, store, job), seconds, "< 0.2")
    show("sweep / ingest", in_new_process(sweep_seconds, store, rows[0]["id"]), seconds, "< 0.01")


def ingest_large(folder, scale):
    (folder / "photos").mkdir()
    grain = np.random.default_rng(0).normal(0, 4, (2000, 2000, 1))  # as a camera would add
    for row in rows_of("abo")[: int(PLAIN_LOOP_PHOTOS * scale)]:
        image = Image.open(data("abo") / row["image"]).convert("RGB")
        pixels = np.asarray(image.resize([side * 2000 // max(image.size) for side in image.size]))
        pixels = (pixels + grain[: len(pixels), : pixels.shape[1]]).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / "photos" / f"{row['id']}.jpg", quality=90)
    paths = sorted((folder / "photos").iterdir())
    plain = in_new_process(plain_loop, paths, folder / "plain")
    seconds = in_new_process(ingest_seconds, folder / "store", folder / "photos")
    show("ingest, 2,000 px / plain loop", len(paths) / seconds, plain, "> 3", "photos/s")


def photo_search(folder, scale):
    import torch

    model, _ = plain_model()
    paths = [data("abo") / row["image"] for row in rows_of("abo")[:20]]
    with Catalog.open(photographed()) as catalog:
        actions = {
            "ours": lambda path: catalog.search(image=path, away="color"),
            "pass": lambda _: model(torch.zeros(1, 3, 224, 224)),
        }
        times = race(actions, paths)
    show(
        "one torch pass / search by photo",
        median(times["pass"]),
        median(times["ours"]),
        "> 2",
        "ms",
    )
