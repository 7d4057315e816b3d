"""When two names of a column or a level are the same name."""

import unicodedata
from functools import lru_cache


def name_key(name: str) -> str:
    """What is left of a name without its letter case, spacing and Unicode form."""
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", name).casefold())
    return "".join(c for c in folded if not c.isspace() and unicodedata.category(c) != "Cf")


@lru_cache(maxsize=8)
def default_names(count: int) -> tuple[str, ...]:
    return ("x",) if count == 1 else tuple(f"x{number}" for number in range(1, count + 1))
