import pytest

from steerable_ingest.availability import CAUSES, Cause, is_unpublished, with_availability


@pytest.mark.parametrize(
    ("stored", "unpublished"),
    [
        (None, False),
        ("stock", False),
        ("product stock, stock", False),
        ("status, stock", True),
        ("product published", True),
        ("out of stock", True),  # a shop's own words: hidden, since nobody knows what they mean
    ],
)
def test_only_causes_of_stock_leave_an_item_published(stored, unpublished):
    assert is_unpublished({CAUSES: stored} if stored else {}) is unpublished


def test_causes_are_stored_as_plain_text():
    fields = with_availability({}, dict.fromkeys(Cause, False), {})
    assert fields == {
        "available": False,
        CAUSES: "product published, product status, product stock, published, status, stock, "
        "visibility",
    }


def test_a_row_lifts_only_the_causes_that_it_covers():
    fields = with_availability({}, {Cause.STOCK: True}, {CAUSES: "recall, status, stock"})
    assert fields == {"available": False, CAUSES: "recall, status"}
