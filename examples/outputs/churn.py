"""A decision tree of 7 rules, compiled by treecompile 0.1.0."""


def classify(row):
    """Return the predicted 'churned'.

    The row maps column names to values, which may be text or typed:

    - contract: monthly, one year or two years
    - satisfaction: a number
    - support_calls: a number
    - autopay: true or false, in any usual spelling
    - monthly_fee: a number
    - joined: a date, as YYYY-MM-DD
    """
    if _text(row, "contract") in {"one year", "two years"}:
        if _number(row, "satisfaction") <= 2:
            return "yes"  # rule 1
        return "no"  # rule 2
    if _number(row, "support_calls") > 3:
        return "yes"  # rule 7
    if _boolean(row, "autopay") is not False:
        return "no"  # rule 6
    if _number(row, "monthly_fee") > 59.4:
        return "yes"  # rule 5
    if _date(row, "joined") >= 2024_01_05:
        return "yes"  # rule 4
    return "no"  # rule 3


MISSING = float("nan")  # fails every comparison
GAPS = {"", "#N/A", "?", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"}


def _number(row, name):
    """A cell as a float, or MISSING."""
    try:
        value = row[name]
        if not value and value in (None, ""):  # spares the commonest gaps an exception
            return MISSING
        number = float(value)
        if number >= -1e999:  # only NaN is not above minus infinity
            return number
    except (LookupError, TypeError, ValueError, OverflowError):
        if _text(row, name) not in GAPS:
            message = f"Column {name!r} needs a number, not {row[name]!r}."
            raise ValueError(message) from None
    return MISSING


def _date(row, name):
    """A cell's calendar day as the number YYYYMMDD, or MISSING."""
    text = _text(row, name)
    if text in GAPS:
        return MISSING
    digits = text[:10].replace("-", "")
    shaped = text[4:11:3] in {"--", "--T", "-- "} and len(digits) == 8
    if shaped and digits.isascii() and digits.isdigit():
        number = int(digits)
        year, month, day = number // 10000, number // 100 % 100, number % 100
        leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
        days = 28 + leap if month == 2 else 30 if month in {4, 6, 9, 11} else 31
        if year and 1 <= month <= 12 and 1 <= day <= days:
            return number
    raise ValueError(f"Column {name!r} needs a date as YYYY-MM-DD, not {text!r}.")


def _boolean(row, name):
    """A cell as True or False, or None if it is neither."""
    word = _text(row, name).lower()
    if word in {"true", "t", "yes", "y", "1", "1.0"}:
        return True
    if word in {"false", "f", "no", "n", "0", "0.0"}:
        return False
    return None


def _text(row, name):
    """A cell as text without outer spaces. A gap, such as None or NaN, is empty."""
    try:
        value = row[name]
    except LookupError:
        raise KeyError(f"The row has no column {name!r}.") from None
    if isinstance(value, str):
        return value.strip(" ")
    text = str(value).strip(" ")
    return "" if text in {"None", "nan", "NaN", "<NA>", "NaT"} else text
