"""The plain feed, in every kind of file and as people save it."""

import csv
import datetime
import gzip
import io
import json
import subprocess
import sys
import warnings

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from steerable_ingest.download import Downloader
from steerable_ingest.errors import IngestError
from steerable_ingest.feeds.row import Row
from steerable_ingest.job import Rejection
from steerable_ingest.values import as_number
from tests.ingest.fakes import read_feed

CLEAN = "id,image,color,available\n007,a.jpg,crème,yes\nB,img/b.jpg,,no\n"
ITEMS = {
    "007": {"image": "a.jpg", "color": "crème", "available": True},
    "B": {"image": "img/b.jpg", "color": None, "available": False},
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="feed.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def items(feed):
    return {row.id: row.fields for row in feed if isinstance(row, Row)}


def causes(feed):
    return [str(row) for row in feed if isinstance(row, Rejection)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\r\n,,,,,\r\n"),
        CLEAN.replace("id,image,color", "ID, Image ,COLOR").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=,\nSpring, 2024\n\n" + CLEAN,
        CLEAN + CLEAN.splitlines()[0],
        gzip.compress(CLEAN.encode()),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(save, content):
    feed = read_feed(save(content))
    assert (items(feed), causes(feed), feed.cut_short) == (ITEMS, [], "")


def test_places_are_spreadsheet_rows_and_images_are_beside_the_feed(save, tmp_path):
    path = save('Title\n\nid,image,text\nA,img\\a.jpg,"two\nlines"\nB,https://x.example/b,\n')
    first, second = read_feed(path)
    assert (first.place, second.place) == (f"{path}, row 4", f"{path}, row 5")
    assert (first.location, second.location) == (f"{tmp_path}/img/a.jpg", "https://x.example/b")
    first, _ = read_feed(path, images="https://cdn.example/photos")
    assert first.location == "https://cdn.example/photos/img/a.jpg"


def test_an_absent_column_is_absent(save):
    assert items(read_feed(save("id,stock\nA,3\nB,\n"))) == {
        "A": {"stock": "3"},
        "B": {"stock": None},
    }


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b",c.jpg,red,yes", "has no id"),
        (b"C,c.jpg,red,perhaps", '"perhaps"'),
        (b"C,c.jpg,red,dark,yes", "5 cells under 4"),
        (b"C,c.jpg,cr\xe8me,yes", "not UTF-8"),
        (b"1.23457E+12,c.jpg,red,yes", "lost its digits"),
        (b'C,c.jpg,"red" hot,yes', "closing quote"),
        (b"C,ftp://x.example/c.jpg,red,yes", "neither a file name"),
    ],
)
def test_a_bad_row_is_rejected_and_the_rest_go_in(save, row, cause):
    feed = read_feed(save(CLEAN.encode().replace(b"\n", b"\n" + row + b"\n", 1)))
    [message] = causes(feed)
    assert "row 2: " in message and cause in message
    assert items(feed) == ITEMS


@pytest.mark.parametrize("ending", ["C,c.j", 'C,c.jpg,red,"ye', 'C,"c.jpg\nD,d.jpg,red,yes\n'])
def test_half_a_row_is_never_an_item(save, ending):
    feed = read_feed(save(CLEAN + ending))
    assert items(feed) == ITEMS
    assert "row 4" in feed.cut_short and len(causes(feed)) == 1


def test_a_broken_gzip_gives_whole_rows_and_is_reported(save):
    packed = gzip.compress(("id,n\n" + "".join(f"{n},{n**3}\n" for n in range(3000))).encode())
    feed = read_feed(save(packed[: len(packed) // 2]))
    read = items(feed)
    assert 1000 < len(read) < 3000 and all(f["n"] == str(int(n) ** 3) for n, f in read.items())
    assert "incomplete" in feed.cut_short and "incomplete" in causes(feed)[0]


def test_a_cell_past_the_limit_is_refused(save):
    feed = read_feed(save(f"id,text\nA,{'x' * 1_000_001}\nB,y\n"))
    assert list(items(feed)) == ["B"] and "limit of 1,000,000" in causes(feed)[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("SKU;Photo\nID;a.jpg\n", '"sku", "photo".*--map "id=sku" --map "image=photo"'),
        ("id,color,Color\nA,red,blue\n", '2 columns named "color"'),
        ("<!DOCTYPE html><html>", "web page"),
        ('[{"id": 1}]', "JSON Lines"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "not a feed"),
        (b"PK\3\4 half", "xlsx"),
        (b"PAR1 half", "damaged"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><rss><item><id>&b;</id></item></rss>', "entities"),
        ("<a>" * 100, "nested"),
        pytest.param("<item><id>" + "x" * 5_000_000, "over the limit", id="huge"),
    ],
)
def test_an_unusable_file_fails_on_opening(save, content, message):
    with pytest.raises(IngestError, match=message):
        read_feed(save(content))


def test_mapping(save):
    path = save("SKU,Photo URL,Colour\nA,a.jpg,red\n")
    mapping = {"id": "SKU", "image": "photo url", "Color": "Colour"}
    assert items(read_feed(path, mapping=mapping)) == {"A": {"image": "a.jpg", "color": "red"}}
    with pytest.raises(IngestError, match=r'no column "coluor".*--map "color=colour"'):
        read_feed(path, mapping=mapping | {"Color": "Coluor"})


@pytest.mark.parametrize(
    ("price", "other", "number"),
    [("1.299", "19,99", 1299), ("1.299", "19.99", 1.299), ("1,299", "19.99", 1299)],
)
def test_a_doubtful_price_is_settled_by_the_others(save, price, other, number):
    read = items(read_feed(save(f"id;price\nA;{price} €\nB;{other}\n")))
    assert as_number(read["A"]["price"]) == number


def test_a_price_that_nothing_settles_is_rejected(save):
    [message] = causes(read_feed(save("id;price\nA;1.299\nB;20\n")))
    assert 'Write "1299" or "1.2990"' in message


def test_json_lines(save):
    lines = [
        '{"ID": 7, "group": 2.0, "n": NaN, "tags": ["a", 1], "size": {"eu": 40}, "vector": [1,2]}',
        '{"id": "B", "title": "\\ud800"}',
        '{"id": "C", "vector": [1, null]}',
        '{"id": "D", "deep": ' + "[" * 50 + "]" * 50 + "}",
        '{"id": "E", "ti',
    ]
    feed = read_feed(save("\n".join(lines), "feed.jsonl"))
    row, *rejected = feed
    assert (row.id, row.vector.tolist()) == ("7", [1, 2])
    assert row.fields == {"group": "2", "n": None, "tags": ["a", "1"], "size.eu": 40}
    assert [rejection.id for rejection in rejected] == ["B", "C", "D", ""]
    assert "line 5" in feed.cut_short


def test_parquet(tmp_path):
    columns = {"id": [1, 2], "price": [1.299, None], "embedding": [[1.0, 2.0], None]}
    pq.write_table(pa.table(columns), tmp_path / "feed.parquet")
    first, second = read_feed(tmp_path / "feed.parquet")
    assert (first.id, first.fields, first.vector.tolist()) == ("1", {"price": 1.299}, [1, 2])
    assert (second.fields, second.vector) == ({"price": None}, None)


def test_xlsx(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (["Spring"], [], ["ID", "Price", "Since"], [7, 9.5, datetime.date(2024, 1, 2)]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "feed.xlsx")
    [row] = read_feed(tmp_path / "feed.xlsx")
    assert (row.id, row.fields) == ("007", {"price": 9.5, "since": "2024-01-02"})
    assert row.place.endswith("row 4")


def test_a_warning_filter_set_while_a_workbook_loads_is_kept(tmp_path, monkeypatch):
    def load_workbook(*given, load=openpyxl.load_workbook, **options):
        warnings.simplefilter("error", BytesWarning)  # as another thread might
        return load(*given, **options)

    book = openpyxl.Workbook()
    book.active.append(["id"])
    book.save(tmp_path / "feed.xlsx")
    monkeypatch.setattr(openpyxl, "load_workbook", load_workbook)
    read_feed(tmp_path / "feed.xlsx")
    assert ("error", None, BytesWarning, None, 0) in warnings.filters


def test_a_folder_of_photos(tmp_path):
    (tmp_path / "red").mkdir()
    for name in ("a.JPG", "red/a.png", "red/._a.png", ".DS_Store", "notes.txt"):
        (tmp_path / name).touch()
    assert items(read_feed(tmp_path)) == {
        "a.JPG": {"image": "a.JPG", "folder": None},
        "red/a.png": {"image": "red/a.png", "folder": "red"},
    }


@pytest.mark.parametrize("mode", ["RGBA", "CMYK"])
def test_a_generator_of_mappings(tmp_path, mode):
    photo = Image.new(mode, (3, 2), (9, 8, 7, 6))
    rows = [
        {"image": "no-id.jpg"},
        {"id": np.int64(1), "image": photo, "n": np.float32(2)},
        {"id": "B", "image": tmp_path / "b.jpg", "vector": np.ones(2)},
    ]
    rejection, first, second = read_feed(row for row in rows)
    assert str(rejection) == "items, row 1: has no id"
    assert Image.open(io.BytesIO(first.image)).tobytes() == photo.tobytes()
    assert json.dumps([first.id, first.fields]) == '["1", {"n": 2.0}]'
    assert (second.location, second.vector.dtype) == (str(tmp_path / "b.jpg"), np.float32)


def test_a_feed_at_a_url_names_no_local_file_and_shows_no_key(save, tmp_path):
    path = save("id,image\nA,a.jpg\nB,/b.jpg\nC,../c.jpg\n")
    url = "https://me:secret@shop.example/feeds/all.csv?key=secret"
    rows = list(read_feed(url, fetch={url: path}.get))
    assert [row.location for row in rows] == [
        f"https://shop.example/{name}" for name in ("feeds/a.jpg", "b.jpg", "c.jpg")
    ]
    assert "secret" not in rows[0].place
    assert list(items(read_feed(url, fetch={url: path}.get, images=tmp_path))) == ["A"]


def test_a_feeds_address_that_is_not_valid_is_named():
    downloader = Downloader()
    with downloader, pytest.raises(IngestError, match=r'feed "http://\[shop'):
        read_feed("http://[shop/feed.csv", fetch=downloader.to_file)


def test_vectors_may_be_at_a_url(save, tmp_path):
    url, path = "https://shop.example/vectors.npy?key=secret", tmp_path / "vectors.npy"
    np.save(path, np.eye(2))
    rows = read_feed(save("id\nA\nB\n"), vectors=url, fetch={url: path}.get)
    assert [row.vector.tolist() for row in rows] == [[1, 0], [0, 1]]


def test_vectors_stay_with_their_rows_across_files_and_rejections(save, tmp_path):
    paths = [
        save("id,n\nA,1\n\n,2\nC,3\n"),
        save("Handle,Title,Variant SKU\nd,D,D\n", "shopify.csv"),
        save('{"id": "E"}\n{"id": "F"}\n', "more.jsonl"),
    ]
    np.save(tmp_path / "v.npy", [[1], [2], [3], [4], [np.nan], [6]])
    rows = read_feed(paths, vectors=tmp_path / "v.npy")
    vectors = {row.id: row.vector[0] for row in rows if isinstance(row, Row)}
    assert vectors == {"A": 1, "C": 3, "D": 4, "F": 6}
    with pytest.raises(IngestError, match="5 rows, but the feed has 6"):
        read_feed(paths, vectors=np.ones((5, 2)))


def test_pickled_vectors_are_refused(save, tmp_path):
    np.save(tmp_path / "v.npy", np.array([[{}]]))
    with pytest.raises(IngestError, match="cannot be read"):
        read_feed(save("id\nA\n"), vectors=tmp_path / "v.npy")


def test_a_csv_needs_no_heavy_library(save):
    code = (
        "import sys; from steerable_ingest.feeds.reader import Feed; list(Feed(sys.argv[1], None));"
        "print({'pyarrow', 'openpyxl', 'PIL'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, save(CLEAN)]).strip() == b"set()"


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    texts=st.lists(st.text('aé😀 ,;|\t"\r\n\\='), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    cut=st.integers(0, 30),
)
def test_any_text_survives_and_no_cut_alters_it(tmp_path_factory, texts, separator, cut):
    written = io.StringIO()
    writer = csv.writer(written, delimiter=separator)
    writer.writerows([("id", "text", "end"), *((n, text, "x") for n, text in enumerate(texts))])
    content = written.getvalue().encode()
    path = tmp_path_factory.getbasetemp() / "any_text.csv"
    path.write_bytes(content[: max(13, len(content) - cut)])

    read = {name: fields["text"] for name, fields in items(read_feed(path)).items()}
    assert read == {str(n): text.strip() or None for n, text in enumerate(texts[: len(read)])}
    assert cut or len(read) == len(texts)
