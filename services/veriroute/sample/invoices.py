"""Synthetic invoices, as three simulated LLMs read them. Each has its own spelling and slips."""

import json
import random
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

Invoice = dict[str, Any]

_VENDORS = {
    "Arbel Office Supply": "14 Mill Lane, Corfen",
    "Dunhol Print Works": "203 Harbour Road, Tevmor",
    "Galis & Daughters": "7 Old Market Square, Elkel",
    "Morfen Hardware Ltd.": "88 Station Street, Holbel",
}
_CUSTOMERS = ("Kelmor School", "Fenar Dental Clinic", "Isdun Rowing Club")
_PRICES = {
    "Copy paper A4": 6.5,
    "Toner cartridge, black": 84.0,
    "Desk lamp": 39.9,
    "Whiteboard markers": 12.25,
    "Office chair": 240.0,
    "Extension cable 5 m": 17.8,
    "Shelving unit": 156.0,
    "Label printer": 129.0,
}
_TAX = 0.08


class Reader(NamedTuple):
    """A simulated LLM: how it writes money, dates and "none", and how often it slips."""

    money: Callable[[float], object]
    day: Callable[[date], str]
    nothing: str | None
    slips: float


_READERS = {
    "alder": Reader(lambda amount: amount, date.isoformat, None, 0.04),
    "birch": Reader("${:,.2f}".format, lambda day: f"{day:%B} {day.day}, {day.year}", "N/A", 0.07),
    "cedar": Reader("{:.2f}".format, "{:%m/%d/%Y}".format, "not mentioned", 0.1),
}
_FAULTLESS = _READERS["alder"]._replace(slips=0.0)


def write_invoices(folder: Path, documents: int = 40, seed: int = 0) -> None:
    """A data folder with no labels. `truth.jsonl`, which veriroute does not read, has them."""
    rng = random.Random(seed)
    invoices = {f"inv-{number:03}": _invoice(rng) for number in range(1, documents + 1)}
    files: dict[str, list[dict[str, object]]] = {
        "documents": [{"doc_id": key, "text": _text(one)} for key, one in invoices.items()]
    }
    readers = {f"extractions/{name}": reader for name, reader in _READERS.items()}
    for name, reader in (readers | {"truth": _FAULTLESS}).items():
        files[name] = [{"doc_id": k, "output": _read(v, reader, rng)} for k, v in invoices.items()]
    (folder / "extractions").mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        (folder / f"{name}.jsonl").write_text(lines, encoding="utf-8")


def _invoice(rng: random.Random) -> Invoice:
    items = [(name, rng.randint(1, 9)) for name in rng.sample(sorted(_PRICES), rng.randint(2, 4))]
    subtotal = sum(_PRICES[name] * quantity for name, quantity in items)
    issued = date(2026, 1, 5) + timedelta(rng.randrange(300))
    return {
        "number": f"INV-{rng.randrange(10_000, 100_000)}",
        "issued": issued,
        "due": issued + timedelta(30),
        "vendor": rng.choice(sorted(_VENDORS)),
        "customer": rng.choice(_CUSTOMERS),
        "order": f"PO-{rng.randrange(1000, 10_000)}" if rng.random() < 0.5 else None,
        "items": items,
        "subtotal": round(subtotal, 2),
        "total": round(subtotal * (1 + _TAX), 2),
    }


def _text(invoice: Invoice) -> str:
    lines = [
        f"{invoice['vendor']}, {_VENDORS[invoice['vendor']]}",
        f"Invoice {invoice['number']} for {invoice['customer']}",
        f"Issued {invoice['issued']:%m/%d/%Y}, due {invoice['due']:%m/%d/%Y}",
        *([f"Your order: {invoice['order']}"] if invoice["order"] else []),
        "",
        *(
            f"{name}: {quantity} at ${_PRICES[name]:,.2f} = ${_PRICES[name] * quantity:,.2f}"
            for name, quantity in invoice["items"]
        ),
        "",
        f"Subtotal ${invoice['subtotal']:,.2f}",
        f"Total with {_TAX:.0%} tax ${invoice['total']:,.2f}",
    ]
    return "\n".join(lines)


def _read(invoice: Invoice, reader: Reader, rng: random.Random) -> dict[str, object]:
    def seen(right: Any, wrong: Any) -> Any:
        return wrong if rng.random() < reader.slips else right

    items = [
        {
            "description": name,
            "quantity": seen(quantity, quantity + rng.randint(1, 2)),
            "amount": reader.money(seen(round(_PRICES[name] * quantity, 2), _PRICES[name])),
        }
        for name, quantity in invoice["items"]
        if seen(True, False)
    ]
    if seen(False, True):
        tax = round(invoice["total"] - invoice["subtotal"], 2)
        items.append({"description": "Tax", "quantity": 1, "amount": reader.money(tax)})
    invented = None if invoice["order"] else f"PO-{rng.randrange(1000, 10_000)}"
    return {
        "number": seen(invoice["number"], f"{invoice['number'][:-1]}{rng.randrange(10)}"),
        "date": reader.day(seen(invoice["issued"], invoice["due"])),
        "vendor": {
            "name": seen(invoice["vendor"], invoice["customer"]),
            "address": _VENDORS[invoice["vendor"]],
        },
        "order": seen(invoice["order"], invented) or reader.nothing,
        "items": seen(items, items[::-1]),
        "total": reader.money(seen(invoice["total"], invoice["subtotal"])),
    }
