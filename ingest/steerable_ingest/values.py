"""What a cell means: a number, a yes or no, or several values."""

import math
import re

# East Asian keyboards type "１２（" for "12(".
FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {ord("￥"): ord("¥")}
_SIGN = r"[$¢£¥₠-⃀฿]"
# Listed, because any three capitals would take the code "SKU 15" for a price.
_CODE = (
    "AED|ARS|AUD|BGN|BHD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|ISK|JOD"
    "|JPY|KRW|KWD|MXN|MYR|NGN|NOK|NZD|OMR|PEN|PHP|PKR|PLN|QAR|RON|RUB|SAR|SEK|SGD|THB|TND|TRY|TWD"
    "|UAH|USD|VND|ZAR"
)
_CURRENCY = rf"(?:[A-Z]{{0,2}}{_SIGN}|{_CODE}|kr\.?|zł|Kč|Ft|lei|Rs\.?|Rp|Fr\.|円|元)"
_UNIT = r"""(?:[mck]?m|[mk]?g|[mcd]?l|in|inch|inches|ft|oz|fl oz|lbs?|%|"|°)"""
_QUANTITY = re.compile(
    rf"(?P<sign>[-+−]?)(?:{_CURRENCY}\s?)?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?[0-9]+(?:[.,'’\s][0-9]+)*)(?P<power>e[-+][0-9]{1,3})?"
    rf"(?:[.,][-–])?(?:\s?(?:{_CURRENCY}|{_UNIT}))?",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
# By decimal mark. Groups of two are Indian: 1,29,900.
_SPELLINGS = {
    point: re.compile(
        rf"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{group}'’\s][0-9]{{3}})+"
        r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})?"
        rf"(?:[{point}][0-9]+)?"
    )
    for point, group in (".,", ",.")
}
_COMMA_GROUPS = re.compile(r"(?<!R)\$|[£¥₹]|USD|GBP")  # "$1,299" has one reading
_FLAGS = dict.fromkeys(("1", "yes", "true", "y"), True) | dict.fromkeys(
    ("0", "no", "false", "n"), False
)
# A comma or slash between digits belongs to a number: "7,5", "1/2".
_SEPARATOR = re.compile(r"[|;\n]|(?<!\d)[,/]|[,/](?!\d)")
_NOT_APPLICABLE = re.compile(r"#?\bn/a\b", re.IGNORECASE)
_FORMULA = re.compile(r"'*(?:\s*[-=+@＝＋－＠]|[\t\r])")
_MAX_NUMBER_LENGTH = 40


def field_name(header: object) -> str:
    """Spell a column's name so that case and stray spaces do not matter."""
    return " ".join(str(header).translate(FULL_WIDTH).replace("\ufeff", "").lower().split())


def readings(text: str) -> dict[str, float]:
    """Return what a price or measure means under each decimal mark that fits it."""
    if len(text) > _MAX_NUMBER_LENGTH:
        return {}
    found = _QUANTITY.fullmatch(text.translate(FULL_WIDTH).strip())
    if not found:
        return {}
    digits = found["digits"]
    sign = "-" if found["late_sign"] or found["sign"] in ("-", "−") else ""
    numbers = {}
    for point, spelling in _SPELLINGS.items():
        if spelling.fullmatch(digits):
            bare = re.sub(f"[^0-9{point}]", "", digits).replace(",", ".")
            if bare.count(".") <= 1:
                numbers[point] = float(sign + bare + (found["power"] or ""))
    if "," in digits and "." in numbers and _COMMA_GROUPS.search(text):
        return {".": numbers["."]}
    return numbers


def as_number(value: object) -> float | None:
    """Read 15, "15.00 USD", "1.299,00" or "7.5 cm". Codes and dates give None.

    "1.299" is read as programs write it, and "1,299" is None. The feed reader respells such prices.
    """
    if isinstance(value, str):
        if _PLAIN.fullmatch(value):
            number = float(value)
        else:
            found = readings(value)
            if not found or ("." not in value and len(set(found.values())) > 1):
                return None
            number = next(iter(found.values()))
    elif isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e308:
        number = float(value)
    else:
        return None
    return number if math.isfinite(number) else None


def as_flag(value: object) -> bool | None:
    """Read 0/1, yes/no, true/false or y/n, in any case."""
    if isinstance(value, str):
        return _FLAGS.get(value.strip().lower())
    return bool(value) if isinstance(value, int | float) and value in (0, 1) else None


def split_values(value: object) -> list[str]:
    """List the distinct values of "Black/White", "a|b", "a, b" or a list. "n/a" is no value."""
    if value is None:
        return []
    if isinstance(value, list | tuple):
        parts = [str(part) for part in value if not _NOT_APPLICABLE.fullmatch(str(part).strip())]
    else:
        parts = _SEPARATOR.split(_NOT_APPLICABLE.sub("", str(value)))
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def spreadsheet_restored(text: str) -> str:
    """Undo `spreadsheet_safe`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
