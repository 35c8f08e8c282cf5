import csv
import errno

import pytest

from steerable_ingest.errors import IngestError
from steerable_ingest.feeds.rejects import rejects_file
from steerable_ingest.job import Rejection
from tests.ingest.fakes import read_feed


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out" / "rejects.csv"


def write(path, *rejections):
    with rejects_file(path) as reject:
        for rejection in rejections:
            reject(rejection)


def test_no_rejection_makes_no_file(path):
    write(path)
    assert not path.parent.exists()


def test_a_fixed_row_comes_back_with_its_images_folder(path, tmp_path):
    (tmp_path / "feed.csv").write_text("sku,image,available\nA,img/a.jpg,perhaps\n")
    write(path, *read_feed(tmp_path / "feed.csv", mapping={"id": "sku"}))
    path.write_text(path.read_text().replace(',"perhaps"', ',"yes"'))
    [row] = read_feed(path, mapping={"id": "sku"})
    assert (row.id, row.fields) == ("A", {"image": "img/a.jpg", "available": True})
    assert row.location == str(tmp_path / "img/a.jpg")


def test_feeding_back_clears_only_what_the_row_cleared(path):
    fields = [{"color": None, "available": False}, {"stock": "3"}]
    write(path, Rejection("p", "why", "A", fields[0]), Rejection("p", "why", "B", fields[1]))
    assert [row.fields for row in read_feed(path)] == fields


def test_formulas_are_text_in_the_file_and_are_restored(path):
    fields = {"=name": "=1+1", "note": "'@x", "n": "-5"}
    write(path, Rejection("=p", "why", "+A", fields))
    with path.open(encoding="utf-8-sig") as file:
        assert not [
            cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@"))
        ]
    [row] = read_feed(path)
    assert (row.id, row.fields) == ("+A", fields)


def test_the_file_may_be_the_feed_that_is_being_read(path):
    write(path, *(Rejection("p", "why", str(n), {"available": "?"}) for n in range(2000)))
    path.write_text(path.read_text().replace('"?"', '"no"', 1500))
    with rejects_file(path) as reject:
        for row in read_feed(path):
            if isinstance(row, Rejection):
                reject(row)
    assert [row.id for row in read_feed(path)] == [str(n) for n in range(1500, 2000)]
    assert len(list(read_feed(f"{path}.bak"))) == 2000


def test_a_job_that_breaks_off_keeps_the_earlier_file(path):
    write(path, Rejection("p", "why", "A"))
    with pytest.raises(KeyboardInterrupt), rejects_file(path) as reject:
        reject(Rejection("p", "why", "B"))
        raise KeyboardInterrupt
    assert [row.id for row in read_feed(path)] == ["A"]


def test_another_file_is_never_overwritten(tmp_path):
    (tmp_path / "feed.csv").write_text("id\nA\n")
    with pytest.raises(IngestError, match="not a file of rejected rows"):
        write(tmp_path / "feed.csv", Rejection("p", "why", "A"))


def test_lists_numbers_and_booleans_come_back_as_they_were(path):
    typed = {"tags": ["a|b", "é"], "one": ["x"], "price": 19.99, "qty": -5, "new": True}
    texts = {"tags": '["a"]', "one": "a|b", "price": "19.99", "qty": "-5", "new": "true"}
    write(path, Rejection("p", "why", "A", typed), Rejection("p", "why", "B", texts))
    assert [row.fields for row in read_feed(path)] == [typed, texts]


def test_a_typed_cell_may_be_retyped_or_saved_by_a_spreadsheet(path):
    write(path, Rejection("p", "why", "A", {"image": ["bad.jpg"], "new": True}))
    path.write_text(path.read_text().replace('[""bad.jpg""]', "a.jpg").replace("true", "TRUE"))
    assert [row.fields for row in read_feed(path)] == [{"image": "a.jpg", "new": True}]


def test_a_rejected_draft_remembers_why_it_is_off_sale(path, tmp_path):
    (tmp_path / "feed.csv").write_text("Handle,Title,Status,Image Src\ntee,Tee,draft,ftp://a/b\n")
    write(path, *read_feed(tmp_path / "feed.csv"))
    path.write_text(path.read_text().replace("ftp://a/b", "a.jpg"))
    [row] = read_feed(path)
    assert (row.fields["available"], row.fields["unavailable because"]) == (False, "status")


def test_a_write_that_fails_keeps_the_earlier_file_and_leaves_no_draft(path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    write(path, Rejection("p", "why", "A"))
    with monkeypatch.context() as patch, pytest.raises(IngestError, match="No space left"):
        patch.setattr(csv, "writer", full_disk)
        write(path, Rejection("p", "why", "B"))
    assert [row.id for row in read_feed(path)] == ["A"]
    assert not list(path.parent.glob(".*"))
