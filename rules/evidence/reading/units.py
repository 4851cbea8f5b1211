"""Scales, and units of measure with their sizes."""

from typing import NamedTuple


class Unit(NamedTuple):
    measures: str
    size: float  # 0 for a currency, which has no fixed rate
    zero: float = 0


SCALES = {
    **dict.fromkeys(["thousand", "k", "千"], 1e3),
    **dict.fromkeys(["million", "mn", "百万"], 1e6),
    **dict.fromkeys(["billion", "bn", "b"], 1e9),
    **dict.fromkeys(["trillion", "万亿"], 1e12),
    "万": 1e4,
    "千万": 1e7,
    "亿": 1e8,
}
# The first spelling is the unit's name.
_SPELLINGS = {
    "%|percent|per cent|percentage point|pp|个百分点": Unit("share", 1),
    "bp|basis point": Unit("share", 0.01),
    "$|usd|dollar|美元": Unit("money", 0),
    "€|eur|euro|欧元": Unit("money", 0),
    "£|gbp|英镑": Unit("money", 0),
    "¥|cny|rmb|yuan|jpy|yen|元|日元": Unit("money", 0),
    "ms|millisecond|毫秒": Unit("time", 0.001),
    "s|sec|second|秒": Unit("time", 1),
    "min|minute|分钟": Unit("time", 60),
    "h|hr|hour|小时|个小时": Unit("time", 3600),
    "day|night|天|晚": Unit("time", 86400),
    "week|周": Unit("time", 604800),
    "month|个月": Unit("time", 2629800),
    "year|yr": Unit("time", 31557600),
    "mm|millimeter|millimetre|毫米": Unit("length", 0.001),
    "cm|centimeter|centimetre|厘米": Unit("length", 0.01),
    "meter|metre|米": Unit("length", 1),
    "km|kilometer|kilometre|公里|千米": Unit("length", 1000),
    "inch|inches|英寸": Unit("length", 0.0254),
    "ft|foot|feet|英尺": Unit("length", 0.3048),
    "mile|mi|英里": Unit("length", 1609.344),
    "km/h|kph": Unit("speed", 1),
    "mph": Unit("speed", 1.609344),
    "m/s": Unit("speed", 3.6),
    "mg|milligram|毫克": Unit("mass", 0.001),
    "g|gram|克": Unit("mass", 1),
    "kg|kilogram|公斤|千克": Unit("mass", 1000),
    "tonne|吨": Unit("mass", 1e6),
    "oz|ounce": Unit("mass", 28.349523),
    "lb|磅": Unit("mass", 453.59237),
    "ml|milliliter|millilitre|毫升": Unit("volume", 0.001),
    "liter|litre|升": Unit("volume", 1),
    "gallon|加仑": Unit("volume", 3.785412),
    "byte|字节": Unit("data", 1),
    "kb|kib|kilobyte": Unit("data", 2**10),
    "mb|mib|megabyte": Unit("data", 2**20),
    "gb|gib|gigabyte": Unit("data", 2**30),
    "tb|tib|terabyte": Unit("data", 2**40),
    "°c|℃|° c|celsius|degrees celsius|degrees c|摄氏度": Unit("temperature", 1),
    "°f|℉|° f|fahrenheit|degrees fahrenheit|degrees f|华氏度": Unit("temperature", 5 / 9, 32),
}
UNITS = {spellings.partition("|")[0]: unit for spellings, unit in _SPELLINGS.items()}
UNIT_NAMES = {word: words.partition("|")[0] for words in _SPELLINGS for word in words.split("|")}


def measures(unit: str) -> str:
    return UNITS[unit].measures if unit else ""


def converted(amount: float, unit: str, into: str) -> list[float]:
    """The amount in another unit. A size of data has two readings, by 1,024 and by 1,000."""
    source, target = UNITS[unit], UNITS[into]
    if source.measures != target.measures or not source.size:
        return []
    factor = source.size / target.size
    if source.measures == "data":
        thousands = (int(source.size).bit_length() - int(target.size).bit_length()) // 10
        return [amount * factor, amount * 1000.0**thousands]
    return [(amount - source.zero) * factor + target.zero]
