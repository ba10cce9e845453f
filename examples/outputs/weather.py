"""A decision tree of 5 rules, compiled by treecompile 0.1.0."""


def classify(row):
    """Return the predicted 'play'.

    The row maps column names to values, which may be text or typed:

    - outlook: overcast, rainy or sunny
    - humidity: high or normal
    - windy: true or false, in any usual spelling
    """
    outlook = _text(row, "outlook")
    if outlook == "overcast":
        return "yes"  # rule 1
    if outlook == "sunny":
        if _text(row, "humidity") == "normal":
            return "yes"  # rule 2
        return "no"  # rule 3
    if _boolean(row, "windy") is True:
        return "no"  # rule 4
    return "yes"  # rule 5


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
