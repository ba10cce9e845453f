"""A decision tree of 3 rules, compiled by treecompile 0.1.0."""


def classify(row):
    """Return the predicted 'buys'.

    The row maps column names to values, which may be text or typed:

    - student: true or false, in any usual spelling
    - credit_rating: excellent, fair, no or yes
    """
    if _boolean(row, "student") is True:
        return "yes"  # rule 1
    if _text(row, "credit_rating") == "excellent":
        return "yes"  # rule 2
    return "no"  # rule 3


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
