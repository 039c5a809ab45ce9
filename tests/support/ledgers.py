"""Synthetic invoices, as simulated readers misread them: wrong digits, dropped lines, bad IBANs."""

import random

from stdnum import iban

RULES = [
    "sum(lines.amount) == subtotal",
    "lines.quantity * lines.unit_price == lines.amount",
    "subtotal + tax == total",
]
_WORDS = ["steel", "bolt", "copper", "pipe", "oak", "panel", "blue", "cable", "glass", "valve"]


def invoice(draw, lines=None, sloppy=0.0):
    """With the chance `sloppy` it has an unlisted discount, and so really breaks a rule."""
    items = []
    for _ in range(lines or draw.randint(2, 8)):
        quantity, price = draw.randint(1, 12), draw.randint(100, 30_000) / 100
        name = f"{' '.join(draw.sample(_WORDS, 2))} {draw.getrandbits(24):06x}"
        amount = round(quantity * price, 2)
        items.append({"name": name, "quantity": quantity, "unit_price": price, "amount": amount})
    subtotal = round(sum(item["amount"] for item in items), 2)
    if draw.random() < sloppy:
        subtotal = round(subtotal * 0.97, 2)
    tax, account = round(subtotal * 0.19, 2), f"{draw.randrange(10**17, 10**18)}"
    return {
        "iban": f"DE{iban.calc_check_digits(f'DE00{account}')}{account}",
        "lines": items,
        "subtotal": subtotal,
        "tax": tax,
        "total": round(subtotal + tax, 2),
    }


def readings(truth, draw, slips=0.03, smudges=0.02, systems="abc"):
    """Each reader slips by itself. On a smudged cell or line, 60% of them make the same slip."""

    def read(value, wrong):
        shared = wrong(value) if draw.random() < smudges else value
        own = (shared if draw.random() < 0.6 else value for _ in systems)
        return [wrong(value) if draw.random() < slips else one for one in own]

    def misread(value):
        text = f"{value:.2f}" if isinstance(value, float) else str(value)
        at = draw.choice([at for at, digit in enumerate(text) if digit.isdigit()])
        digit = draw.choice([d for d in "123456789" if d != text[at]])
        return type(value)(text[:at] + digit + text[at + 1 :])

    def cells(row):
        columns = {k: read(v, misread) for k, v in row.items() if k not in ("name", "lines")}
        return [row | {k: v[at] for k, v in columns.items()} for at in range(len(systems))]

    outputs = [own | {"lines": []} for own in cells(truth)]
    for line in truth["lines"]:
        for output, own, kept in zip(
            outputs, cells(line), read(True, lambda _: False), strict=True
        ):
            output["lines"] += [own] * kept
    return dict(zip(systems, outputs, strict=True))


def ledger(count, seed=0, lines=None, sloppy=0.0, **errors):
    """The true invoices by id, and the readers' rows."""
    draw = random.Random(seed)
    truths = {f"inv-{number:04}": invoice(draw, lines, sloppy) for number in range(count)}
    rows = [
        {"doc_id": doc_id, "system": system, "output": output}
        for doc_id, truth in truths.items()
        for system, output in readings(truth, draw, **errors).items()
    ]
    return truths, rows


def facts_in(output):
    lines = output.get("lines") or []
    cells = {(line["name"], *cell) for line in lines for cell in line.items()}
    return cells | {cell for cell in output.items() if cell[0] != "lines"}


def right_ones(documents, truths):
    return {
        d["doc_id"] for d in documents if facts_in(d["output"]) == facts_in(truths[d["doc_id"]])
    }


def all_proposed(rows, truths):
    """The invoices of which every true value is in some reading."""
    missing = {doc_id: facts_in(truth) for doc_id, truth in truths.items()}
    for row in rows:
        missing[row["doc_id"]] -= facts_in(row["output"])
    return {doc_id for doc_id, facts in missing.items() if not facts}
