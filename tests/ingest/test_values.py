import pytest

from steerable_ingest.values import (
    as_flag,
    as_number,
    split_values,
    spreadsheet_restored,
    spreadsheet_safe,
)

NUMBERS = {
    "15.00 USD": 15,
    "$1,299.00": 1299,
    "1.299,00": 1299,
    "$1,299": 1299,
    "19,99 €": 19.99,
    "1 299": 1299,
    "1\u202f299,50 zł": 1299.5,
    "CHF 1'299.50": 1299.5,
    "₹1,29,900": 129900,
    "1.299.000": 1299000,
    "7.5 cm": 7.5,
    "0,125": 0.125,
    "1.299": 1.299,
    "-$5": -5,
    "49,-": 49,
    ".5": 0.5,
    "１９．５": 19.5,
    "1e-05": 1e-5,
    3: 3,
}
CODES = ["007", "SKU-1", "SKU 15", "2XL", "12E4", "2024-01-02", "1.2.2024", "1/2", "10-12", "1,299"]


@pytest.mark.parametrize(("cell", "number"), NUMBERS.items())
def test_prices_and_measures_are_numbers(cell, number):
    assert as_number(cell) == number


@pytest.mark.parametrize(
    "cell", [*CODES, "", "nan", "inf", "9" * 400, 10**400, True, float("nan"), None, ["1"]]
)
def test_codes_dates_and_flags_are_not_numbers(cell):
    assert as_number(cell) is None


def test_flags():
    assert {as_flag(cell) for cell in ("1", " YES", "True", "y", 1, True)} == {True}
    assert {as_flag(cell) for cell in ("0", "No", "FALSE", "n", 0.0, False)} == {False}
    assert {as_flag(cell) for cell in ("", "maybe", 2, None, ["yes"])} == {None}


@pytest.mark.parametrize(
    ("cell", "values"),
    [
        ("Black/White", ["Black", "White"]),
        ("a|b|a", ["a", "b"]),
        ("a, b", ["a", "b"]),
        (["a/b", " c", "n/a"], ["a/b", "c"]),
        ("N/A", []),
        ("green/amber", ["green", "amber"]),
        ("7,5", ["7,5"]),
        (None, []),
    ],
)
def test_several_values_in_a_cell(cell, values):
    assert split_values(cell) == values


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@a", "\tx", " =1", "'=1"])
def test_a_formula_is_made_text_and_restored(text):
    assert spreadsheet_safe(text) == "'" + text
    assert spreadsheet_restored(spreadsheet_safe(text)) == text


def test_other_text_is_left_alone():
    assert spreadsheet_safe("'tis a-b") == spreadsheet_restored("'tis a-b") == "'tis a-b"
