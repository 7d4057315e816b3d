"""When two names of a column or a level are the same name."""

import unicodedata
from functools import lru_cache


def name_key(name: str) -> str:
    """What is left of a name without its letter case, spacing and Unicode form."""
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", name).casefold())
    return "".join(c for c in folded if not c.isspace() and unicodedata.category(c) != "Cf")


def level_key(level: str) -> str:
    """A full stop after a word, as hands and autocorrect leave it, makes no new level."""
    key = name_key(level)
    return key.removesuffix(".") if key[-2:-1].isalpha() else key


@lru_cache(maxsize=8)
def default_names(count: int) -> tuple[str, ...]:
    return ("x",) if count == 1 else tuple(f"x{number}" for number in range(1, count + 1))
