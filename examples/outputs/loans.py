"""A decision tree of 3 rules, compiled by treecompile 0.1.0."""


def classify(row):
    """Return the predicted 'defaulted'.

    The row maps column names to values, which may be text or typed:

    - income: a number
    """
    income = _number(row, "income")
    if income > 98:
        return "No"  # rule 3
    if income <= 80:
        return "No"  # rule 1
    return "Yes"  # rule 2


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
