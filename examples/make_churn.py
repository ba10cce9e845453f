"""Print churn.csv: 2,000 made-up subscribers, with every kind of column, gaps and noisy labels."""

import csv
import io
import random
from datetime import date, timedelta

FEES = {"basic": 19, "plus": 39, "family": 59, "business": 89}
REGIONS = ["Central", "East", "North", "North West", "South", "West"]


def subscriber(rng: random.Random, number: int) -> dict[str, object]:
    plan = rng.choices(list(FEES), [4, 3, 2, 1])[0]
    return {
        "customer_id": f"C{10_000 + number * 7}",
        "joined": date(2021, 1, 1) + timedelta(days=rng.randrange(4 * 365)),
        "region": rng.choice(REGIONS),
        "plan": plan,
        "contract": rng.choices(["monthly", "one year", "two years"], [5, 3, 2])[0],
        "monthly_fee": round(FEES[plan] * rng.uniform(0.8, 1.3), 2),
        "autopay": "yes" if rng.random() < 0.55 else "no",
        "support_calls": int(rng.expovariate(0.45)),
        "satisfaction": rng.choices(range(1, 11), [2, 2, 3, 3, 4, 5, 7, 8, 6, 4])[0]
        if rng.random() < 0.85
        else "",
    }


def risk(row: dict) -> float:
    """The truth that a learner should find."""
    if row["contract"] != "monthly":
        return 0.8 if row["satisfaction"] in (1, 2) else 0.04
    if row["support_calls"] > 3:
        return 0.88
    if row["autopay"] == "no" and row["joined"] >= date(2024, 1, 1):
        return 0.85
    if row["autopay"] == "no" and row["monthly_fee"] > 60:
        return 0.8
    return 0.08


def table(rows: int = 2000, seed: int = 1) -> str:
    rng = random.Random(seed)
    subscribers = [subscriber(rng, number) for number in range(rows)]
    text = io.StringIO()
    writer = csv.DictWriter(text, [*subscribers[0], "churned"], lineterminator="\n")
    writer.writeheader()
    writer.writerows({**row, "churned": "yes" if rng.random() < risk(row) else "no"} for row in subscribers)
    return text.getvalue()


if __name__ == "__main__":
    print(table(), end="")
