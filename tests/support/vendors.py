"""Synthetic invoices from eight vendors with 22 spellings. Two vendors have near names."""

import random

VENDORS = [
    ["Helios Energie GmbH", "Helios Energie", "Helios Energy GmbH"],
    ["Helios Energie Nord GmbH", "Helios Energie Nord"],
    ["Alder Tools Limited", "Alder Tools Ltd", "Alder Tools"],
    ["Brightwater Logistics Inc.", "Brightwater Logistics", "Brightwater"],
    ["Kestrel Office Supplies", "Kestrel Office", "Kestrel Supplies"],
    ["Marlow & Finch LLP", "Marlow and Finch LLP", "Marlow & Finch"],
    ["Okada Seiki Co., Ltd.", "Okada Seiki", "Okada Seiki Company"],
    ["Verdana Catering S.L.", "Verdana Catering"],
]
VENDOR_OF = {spelling: own[0] for own in VENDORS for spelling in own}


def invoices(count=240, seed=0):
    """Documents, extractions, and each document's truth.

    A system mostly copies the printed spelling. Now and then one misreads the total, or takes one
    Helios for the other.
    """
    draw, documents, extractions, truth = random.Random(seed), [], [], {}
    for number in range(count):
        doc_id, spellings = f"inv-{number:03}", VENDORS[number % len(VENDORS)]
        printed, total = draw.choice(spellings), draw.randrange(1000, 99999) / 100
        documents.append(
            {"doc_id": doc_id, "text": f"{printed}\nInvoice {number}\nTotal {total:.2f}"}
        )
        truth[doc_id] = {"vendor": spellings[0], "total": f"{total:.2f}"}
        confused = number % len(VENDORS) < 2 and draw.random() < 0.15 and draw.choice("abc")
        for system in "abc":
            vendor = printed if draw.random() < 0.65 else draw.choice(spellings)
            if system == confused:
                vendor = VENDORS[1 - number % len(VENDORS)][0]
            output = {"vendor": vendor, "total": f"{total + (draw.random() < 0.03):.2f}"}
            extractions.append({"doc_id": doc_id, "system": system, "output": output})
    return documents, extractions, truth
