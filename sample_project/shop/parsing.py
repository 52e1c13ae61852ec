"""Functions that flows use through `<call>`. `settings.py` lists them in NARY_FUNCTIONS."""

from decimal import Decimal


def grams(weight: str | None) -> int | None:
    if weight is None:
        return None
    amount, unit = weight.split()
    return round(Decimal(amount) * {"g": 1, "kg": 1000}[unit])
