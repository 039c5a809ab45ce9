"""One invoice as several systems read it, under rules."""

from tests.support.objects import fuse

SUM, PRODUCT = "sum(lines.amount) == total", "lines.quantity * lines.price == lines.amount"
LINES = [
    {"name": "Desk lamp", "quantity": 2, "price": 39.9, "amount": 79.8},
    {"name": "Office chair", "quantity": 1, "price": 240.0, "amount": 240.0},
    {"name": "Copy paper", "quantity": 4, "price": 6.5, "amount": 26.0},
]
INVOICE = {"lines": LINES, "total": 345.8}


def with_line(number, **cells):
    return INVOICE | {
        "lines": [one | cells if at == number else one for at, one in enumerate(LINES)]
    }


def ruled(*objects, rules=(SUM, PRODUCT), **options):
    outputs = {f"s{number}": one for number, one in enumerate(objects)}
    return fuse(outputs, documents={"rules": list(rules)}, **options)


def output(result):
    return result.documents()[0]["output"]


def broken(result):
    batch = result._batch
    return next(batch.beliefs(batch.settings)).broken
