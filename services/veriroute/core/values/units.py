"""The units that documents use. A library of physics would read `pcs` as parsecs."""

import re
from collections import defaultdict
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple


class Unit(NamedTuple):
    """A unit. `factor` converts it within its `dimension`, and facts' ids depend on its `name`."""

    name: str
    symbol: str
    dimension: str
    factor: Decimal

    @property
    def is_standard(self) -> bool:
        """Whether its symbol is the standard way to write it, as "yr" is not of an age."""
        return self.dimension not in ("month", "time", "piece")


# For each dimension, its units: the factor, the symbol, the name, and any other spellings.
_TABLE = {
    "mass": [
        "1e-9 ng nanogram", "1e-6 μg microgram mcg ug", "1e-3 mg milligram",
        "1 g gram gm gramme", "1e3 kg kilogram kgs kilo", "1e6 t metric_ton tonne",
        "28.349523125 oz ounce", "453.59237 lb pound lbs",
    ],
    "length": [
        "1e-9 nm nanometer", "1e-6 μm micrometer um micron", "1e-3 mm millimeter",
        "1e-2 cm centimeter", "1 m meter メートル", "1e3 km kilometer kms キロメートル",
        "0.0254 in inch inches", "0.3048 ft foot feet", "0.9144 yd yard", "1609.344 mi mile",
    ],
    "length²": ["1e4 ha hectare", "4046.8564224 ac acre"],
    "length³": [
        "1e-9 μl microliter μL uL", "1e-6 ml milliliter mL ML", "1e-5 cl centiliter cL",
        "1e-4 dl deciliter dL", "1e-3 l liter L ltr",
    ],
    # Gallons and fluid ounces differ by country, and months by length, so they convert to nothing.
    "gallon": ["1 gal gallon"],
    "fluid ounce": ["1 fl_oz fluid_ounce floz"],
    "month": ["1 mo month mos", "12 yr year yrs"],
    "time": [
        "1e-3 ms millisecond", "1 s second sec secs", "60 min minute mins", "3600 h hour hr hrs",
        "86400 d day", "604800 wk week wks",
    ],
    "speed": ["1 mph mile_per_hour"],
    "power": [
        "1e-3 mW milliwatt", "1 W watt", "1e3 kW kilowatt", "1e6 MW megawatt", "1e9 GW gigawatt",
    ],
    "energy": [
        "1 J joule", "1e3 kJ kilojoule", "4184 kcal kilocalorie", "3600 Wh watt_hour",
        "36e5 kWh kilowatt_hour", "36e8 MWh megawatt_hour",
    ],
    "voltage": ["1e-3 mV millivolt", "1 V volt", "1e3 kV kilovolt"],
    "current": ["1e-3 mA milliampere", "1 A ampere amp"],
    "charge": ["1 mAh milliampere_hour", "1e3 Ah ampere_hour"],
    "frequency": ["1 Hz hertz", "1e3 kHz kilohertz", "1e6 MHz megahertz", "1e9 GHz gigahertz"],
    "pressure": [
        "1e-3 mPa millipascal", "1 Pa pascal", "1e3 kPa kilopascal", "1e6 MPa megapascal",
        "1e5 bar bar", "6894.757 psi psi", "133.322 mmHg millimeter_Hg",
    ],
    "substance": ["1e-6 μmol micromole umol", "1e-3 mmol millimole", "1 mol mole"],
    "data": [
        "1e3 kB kilobyte KB", "1e6 MB megabyte", "1e9 GB gigabyte", "1e12 TB terabyte",
        "125e3 Mb megabit Mbit", "125e6 Gb gigabit Gbit",
    ],
    "Celsius": ["1 °C degree_Celsius"],
    "Fahrenheit": ["1 °F degree_Fahrenheit"],
    "decibel": ["1 dB decibel"],
    "piece": ["1 pcs piece pc ea each unit stk 個"],
    "percent": ["1 % percent per_cent pct"],
}  # fmt: skip
_POWER = re.compile(r"(?i:(sq|square|cu|cubic))\.? ?(\w+)|(\w+?)\^?([23])")


def _spellings() -> tuple[dict[str, Unit], dict[str, Unit]]:
    """Units by their spellings, and by those in lower case that fit only one: mw fits two."""
    exact, folded = {}, defaultdict(set)
    for dimension, rows in _TABLE.items():
        for factor, symbol, name, *others in map(str.split, rows):
            unit = Unit(name, symbol.replace("_", " "), dimension, Decimal(factor))
            british = name.replace("meter", "metre").replace("liter", "litre")
            words = [word for word in (name, british, *others) if len(word) > 2 and word.islower()]
            for spelled in (symbol, name, *others, *words, *(f"{word}s" for word in words)):
                exact[spelled] = unit
                folded[spelled.lower()].add(unit)
    return exact, {word: units.pop() for word, units in folded.items() if len(units) == 1}


_EXACT, _FOLDED = _spellings()
PERCENT = _EXACT["%"]


@lru_cache(maxsize=1024)
def unit_of(word: str) -> Unit | None:
    """A unit of the table, a length squared or cubed, or one of those per another."""
    if word.count("/") == 1:
        above, below = map(unit_of, word.split("/"))
        return above and below and _per(above, below)
    if unit := _simple(word):
        return unit
    match = _POWER.fullmatch(word.strip(" ."))
    length = _simple(match[2] or match[3]) if match else None
    if not (match and length and length.dimension == "length"):
        return None
    power = int(match[4] or (2 if match[1].lower().startswith("s") else 3))
    raised = "²³"[power - 2]
    name, symbol = f"{length.name} ** {power}", length.symbol + raised
    return Unit(name, symbol, f"length{raised}", length.factor**power)


def _simple(word: str) -> Unit | None:
    word = "_".join(word.replace(".", " ").split())
    return _EXACT.get(word) or _FOLDED.get(word.lower())


def _per(above: Unit, below: Unit) -> Unit:
    return Unit(
        f"{above.name} / {below.name}",
        f"{above.symbol}/{below.symbol}",
        f"{above.dimension}/{below.dimension}",
        above.factor / below.factor,
    )
