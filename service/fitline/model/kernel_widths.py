"""The Gaussian kernel's k, between a request's form of it and one width for each predictor."""

import re

from fitline.design.encoding import Encoder, Encoding
from fitline.errors import InvalidInputError, excerpt
from fitline.model.options import DURATION

_DAYS_PER_UNIT = 7, 1, 1 / 24, 1 / 1440, 1 / 86400


def write_k(k: tuple[float, ...], encoding: Encoding) -> float | list[float | str]:
    """As `read_k` reads it back: a k for each predictor, and a filler for a column with none."""
    if len(k) == 1:
        return k[0]
    widths = iter(k)
    return [next(widths) if encoder.width else 1.0 for encoder in _places(encoding)]


def _places(encoding: Encoding) -> list[Encoder]:
    return [encoder for encoder in encoding.encoders for _ in range(encoder.width or 1)]


def read_k(k: float | str | list[float | str], encoding: Encoding) -> tuple[float, ...]:
    """One k for each predictor, from one in all, one for each column or one for each predictor."""
    owners, places = encoding.owners, _places(encoding)
    widths = k if isinstance(k, list) else [k] * len(places)
    if len(widths) == len(places):
        widths = [width for width, encoder in zip(widths, places, strict=True) if encoder.width]
    elif len(widths) == len(encoding.encoders):
        pairs = zip(widths, encoding.encoders, strict=True)
        widths = [width for width, encoder in pairs for _ in range(encoder.width)]
    if len(widths) != len(owners):
        raise InvalidInputError(
            f"k has {len(widths)} values and x has {len(encoding.encoders)} column(s). "
            "Send one number, or one for each column.",
            "/k",
        )
    pairs = zip(widths, owners, strict=True)
    return tuple(_days(width, owner) if isinstance(width, str) else width for width, owner in pairs)


def _days(duration: str, owner: Encoder) -> float:
    if owner.type != "time":
        raise InvalidInputError(
            f"k is a duration, and {excerpt(owner.name)} is not a column of times. "
            "Send a number, or a list with one k for each column.",
            "/k",
        )
    amounts = re.findall(DURATION, duration)[0]
    try:
        days = sum(
            float(amount or 0) * unit for amount, unit in zip(amounts, _DAYS_PER_UNIT, strict=True)
        )
    except ValueError:
        days = 0.0
    if days <= 0:
        raise InvalidInputError('k must be a duration above 0, such as "PT6H".', "/k")
    return days
