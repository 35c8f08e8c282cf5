"""Each platform's rules, on small exports."""

from datetime import date
from types import SimpleNamespace

import pytest

from steerable_ingest.feeds import woocommerce
from steerable_ingest.feeds.row import Row
from tests.ingest.fakes import read_feed

SHOPIFY_HEADERS = [
    "Handle,Title,Status,Published,Option1 Name,Option1 Value,Variant SKU,Variant Price,"
    "Variant Inventory Tracker,Variant Inventory Qty,Variant Inventory Policy,Image Src,"
    "Variant Image,Cost per item\n",
    "URL handle,Title,Status,Published on online store,Option1 name,Option1 value,SKU,Price,"
    "Inventory tracker,Inventory quantity,Continue selling when out of stock,Product image URL,"
    "Variant image URL,Cost per item\n",
]
SHOPIFY = """\
tee,Tee,active,true,Colour,Red,'001,10,shopify,0,deny,front.jpg,red.jpg,4
tee,,,,,Blue,,11,shopify,0,continue,red.jpg,,4
tee,,,,,Green,T3,12,,0,deny,,,4
tee,,,,,Gray,T4,13,shopify,,deny,,,4
tee,,,,,,,,,,,back.jpg,,
mug,Mug,active,true,Title,Default Title,,5,shopify,2,deny,mug.jpg,,1
cap,Cap,draft,true,Size,S,C1,7,,,,cap.jpg,,1
cap,,,,,M,C2,7,,,,,,1
"""
WOOCOMMERCE = """\
ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Sale price,Date sale price ends,\
Regular price,Categories,Images,Parent,Attribute 1 name,Attribute 1 value(s)
2,variation,T-R,,1,visible,backorder,8,,10,,red.jpg,id:1,Colour,Red
3,variation,,,1,visible,0,8,2001-01-01 0:00:00,10,,,T,Colour,Blue
1,variable,T,Tee,1,visible,1,,,,Tops,"tee.jpg, red.jpg, back.jpg",,Colour,"Red, Blue"
4,variable,,Cap,'-1,visible,1,,,,Hats,cap.jpg,,Size,S
5,variation,C-S,,1,visible,1,,,5,,,id:4,Size,S
6,simple,M,Mug,1,hidden,1,,,3,Home,mug.jpg,,,
"""
MAGENTO = """\
sku,store_view_code,product_type,name,product_online,visibility,base_image,additional_attributes,\
qty,is_in_stock,configurable_variations
T-R,,simple,Tee Red,1,Not Visible Individually,/r/e/red.jpg,"color=Red,fit=Slim, long",,1,
T-R,de,simple,Hemd,,,,,,,
T-B,,simple,,1,Not Visible Individually,no_selection,,0,0,
C-S,,simple,Cap S,1,Not Visible Individually,/c/a/cap.jpg,,5,1,
X,,simple,Part,1,Not Visible Individually,/x/x/xx.jpg,,5,1,
T,,configurable,Tee,1,"Catalog, Search",/t/e/tee.jpg,fit=Wide,0,1,"sku=T-R|sku=T-B,color=Blue"
C,,configurable,Cap,2,"Catalog, Search",,,0,1,sku=C-S
"""
GOOGLE_ATOM = """\
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:g="http://base.google.com/ns/1.0"><id>shop</id>
<entry><g:id>A</g:id><id>urn:a</id><link href="https://x.example/a"/><g:color>Red</g:color>
<g:image_link>a.jpg</g:image_link><g:item_group_id>G</g:item_group_id>
<g:availability>preorder</g:availability><g:shipping><g:price>5 USD</g:price></g:shipping>
<g:additional_image_link>b.jpg</g:additional_image_link>
<g:additional_image_link>c.jpg</g:additional_image_link></entry>
<entry><g:id>B</g:id><g:availability>out of stock</g:availability></entry></feed>
"""


@pytest.fixture
def read(tmp_path):
    def read(*texts, **options):
        paths = [tmp_path / f"export{number}" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return read_feed(paths, **options)

    return read


def table(feed, *names):
    rows = (row for row in feed if isinstance(row, Row))
    return {row.id: tuple(row.fields.get(name) for name in names) for row in rows}


def test_a_shopify_metafield_goes_by_its_label_unless_that_name_is_taken(read):
    export = (
        "Handle,Title,Option1 Name,Option1 Value,Variant SKU,"
        "Material (product.metafields.custom.material),Costume (product.metafields.custom.costume),"
        "Color (product.metafields.shopify.color-pattern),Link (product.metafields.custom.link)\n"
        "tee,Tee,Colour,Red,T1,linen,pirate,red; blue,supplier\n"
        "tee,,,Blue,T2,,,,\n"
        "mug,Mug,Size,S,M1,,,white,\n"
    )
    assert table(read(export), "material", "costume", "color", "link") == {
        "T1": ("linen", "pirate", "Red", "/products/tee"),
        "T2": ("linen", "pirate", "Blue", "/products/tee"),
        "M1": (None, None, "white", "/products/mug"),
    }
    assert not any("metafields" in name for row in read(export) for name in row.fields)
    mapped = read(export, mapping={"colors": "Color (product.metafields.shopify.color-pattern)"})
    assert table(mapped, "colors")["T2"] == ("red; blue",)


@pytest.mark.parametrize("header", ["Handle,Variant SKU,Tags", "Regular price,SKU,Tags"])
def test_a_shops_tags_are_a_list(read, header):
    feed = read(f'{header}\n1,A,"sale, new in"\n2,B,\n')
    assert table(feed, "tags") == {"A": (["sale", "new in"],), "B": (None,)}


@pytest.mark.parametrize("header", SHOPIFY_HEADERS)
def test_shopify(read, header):
    feed = read(header + SHOPIFY)
    assert feed.format == "Shopify export (CSV)"
    assert table(feed, "group", "title", "color", "price", "image", "available") == {
        "001": ("tee", "Tee", "Red", "10", "red.jpg", False),
        "tee:Blue": ("tee", "Tee", "Blue", "11", "front.jpg", True),
        "T3": ("tee", "Tee", "Green", "12", "front.jpg", True),
        "T4": ("tee", "Tee", "Gray", "13", "front.jpg", True),
        "mug": ("mug", "Mug", None, "5", "mug.jpg", True),
        "C1": ("cap", "Cap", None, "7", "cap.jpg", False),
        "C2": ("cap", "Cap", None, "7", "cap.jpg", False),
    }
    assert feed.unused_photos == 1


def test_a_shopify_variant_may_come_before_its_product(read):
    *_, product, variant = SHOPIFY.splitlines(keepends=True)
    feed = read(SHOPIFY_HEADERS[0] + variant, SHOPIFY_HEADERS[0] + product)
    assert table(feed, "title", "size", "available")["C2"] == ("Cap", "M", False)


def test_variants_of_an_unreadable_draft_do_not_go_on_sale(read):
    feed = read(SHOPIFY_HEADERS[0] + SHOPIFY.replace("cap,Cap,", "cap,Cap, wool,"))
    assert list(table(feed)) == ["001", "tee:Blue", "T3", "T4", "mug"]


def test_costs_and_notes_are_fields_but_paid_files_are_not(read):
    export = "SKU,Regular price,Cost of goods,Purchase note,Download 1 URL\nA,9,4,Thanks,a.zip\n"
    [row] = read(export)
    assert (row.fields["cost of goods"], row.fields["purchase note"]) == ("4", "Thanks")
    assert "a.zip" not in row.fields.values()


def test_a_shops_columns_and_options_can_be_mapped(read):
    export = SHOPIFY_HEADERS[0] + SHOPIFY
    assert table(read(export), "cost per item")["T3"] == ("4",)
    feed = read(export, mapping={"cost": "Cost per item", "shade": "color", "n": "Variant Price"})
    assert table(feed, "cost", "shade", "n")["T3"] == ("4", "Green", "12")


@pytest.mark.parametrize(
    "update",
    [
        "Handle,Variant SKU,Variant Price\ntee,A,9\n",
        "SKU,Regular price\nA,9\n",
        "sku,attribute_set_code,price\nA,Top,9\n",
    ],
)
def test_a_price_update_leaves_the_rest_alone(read, update):
    [row] = read(update)
    assert (row.id, row.fields["price"]) == ("A", "9")
    assert not {"image", "available", "title", "color"} & row.fields.keys()


def test_woocommerce(read):
    feed = read(WOOCOMMERCE)
    assert table(feed, "group", "title", "category", "color", "price", "image", "available") == {
        "T-R": ("T", "Tee", "Tops", "Red", "8", "red.jpg", True),
        "id:3": ("T", "Tee", "Tops", "Blue", "10", "tee.jpg", False),
        "C-S": ("id:4", "Cap", "Hats", None, "5", "cap.jpg", False),
        "M": (None, "Mug", "Home", None, "3", "mug.jpg", False),
    }


def test_magento(read, tmp_path):
    feed = read(MAGENTO)
    assert table(feed, "group", "title", "color", "fit", "image", "available") == {
        "T-R": ("T", "Tee Red", "Red", "Slim, long", "/r/e/red.jpg", True),
        "T-B": ("T", "Tee", "Blue", "Wide", "/t/e/tee.jpg", False),
        "C-S": ("C", "Cap S", None, None, "/c/a/cap.jpg", False),
        "X": (None, "Part", None, None, "/x/x/xx.jpg", False),
    }
    assert next(iter(feed)).location == f"{tmp_path}/r/e/red.jpg"


def test_magento_children_are_not_hidden_because_the_file_was_cut(read):
    assert table(read(MAGENTO[: MAGENTO.index("T,,configurable") + 9])) == {}


def test_google_xml(read):
    feed = read(GOOGLE_ATOM)
    assert table(feed, "group", "color", "link", "shipping.price", "image", "available") == {
        "A": ("G", "Red", "https://x.example/a", "5 USD", "a.jpg", True),
        "B": (None, None, None, None, None, False),
    }
    assert feed.unused_photos == 2
    assert not feed.cut_short


def test_google_xml_that_breaks_off(read):
    feed = read(GOOGLE_ATOM[:-30])
    assert list(table(feed)) == ["A"] and "after item 1" in feed.cut_short


def test_google_tsv_needs_no_quotes_and_has_a_decimal_point(read):
    feed = read(
        'id\ttitle\timage link\tprice\tavailability\nA\t"Al" mug\ta.jpg\t1,299 CHF\tin_stock\n'
    )
    assert table(feed, "title", "image", "price", "available") == {
        "A": ('"Al" mug', "a.jpg", "1299 CHF", True)
    }


@pytest.mark.parametrize(
    ("start", "end", "price"),
    [
        ("2001/01/02", "2999/01/02", "8"),
        ("1/2/2001 0:00", "12/31/2999 23:59", "8"),
        ("31.12.01", "", "8"),
        ("", "31/12/2001", "10"),
        ("1/2/2999", "soon", "10"),
    ],
)
def test_sale_dates_as_a_spreadsheet_saves_them(read, start, end, price):
    header = "SKU,Regular price,Sale price,Date sale price starts,Date sale price ends"
    assert table(read(f"{header}\nA,10,8,{start},{end}\n"), "price") == {"A": (price,)}


@pytest.mark.parametrize("end", ["03/09/2030", "47551"])
def test_a_sale_date_that_leaves_the_price_in_doubt_is_named(read, monkeypatch, end):
    monkeypatch.setattr(woocommerce, "date", SimpleNamespace(today=lambda: date(2030, 6, 1)))
    [rejection] = read(f"SKU,Regular price,Sale price,Date sale price ends\nA,10,8,{end}\n")
    assert f'"{end}" whether the sale runs' in rejection.cause


def test_flags_saved_as_floats(read):
    feed = read("SKU,Published,In stock?\nA,1.0,1.0\nB,-1.0,1.0\nC,1.0,0.0\n")
    assert table(feed, "available") == {"A": (True,), "B": (False,), "C": (False,)}


def test_an_option_named_type_is_not_the_category(read):
    feed = read("Handle,Title,Type,Option1 Name,Option1 Value\nart,Art,Posters,Type,Framed\n")
    assert table(feed, "category", "type") == {"art:Framed": ("Posters", "Framed")}
