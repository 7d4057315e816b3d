"""Which form of answer a request prefers."""

import re

from fitline.tables.files.options import WrittenFormat

TABLE_TYPES: dict[str, WrittenFormat] = {
    "text/csv": "csv",
    "application/vnd.apache.arrow.stream": "arrow",
}


def preferred_type(accept: str) -> str:
    """The first of the types with the highest q that we can answer in."""
    best, highest = "application/json", 0.0
    for offer in accept.lower().split(","):
        media, given = offer.partition(";")[0].strip(), re.search(r";\s*q=([01](\.[0-9]*)?)", offer)
        weight = float(given[1]) if given else 1.0
        if media in (*TABLE_TYPES, "application/json") and weight > highest:
            best, highest = media, weight
    return best
