"""A model in one short line, for a legend."""

import math

import numpy as np

from fitline.model.equation import term_names
from fitline.model.model import Model
from fitline.model.regressors import LinearRegressor, LocalRegressor
from fitline.plots.text import number, plain
from fitline.solver.linear.raw_powers import raw_powers
from fitline.solver.local import Tricube
from fitline.tables.columns import iso_text

_MOST_TERMS = 4
_NAME_WIDTH = 24
_LONGEST = 100
_DIGITS = range(4, 9)
_TOLERANCE = 0.002  # of the range of y: about a pixel
_LOSSES = {"squared": "", "absolute": "absolute loss", "huber": "Huber loss"}


def formula(model: Model) -> str:
    regressor = model.predictor.regressor
    if isinstance(regressor, LocalRegressor):
        return ", ".join(filter(None, [_bandwidth(model, regressor), _weighting(model)]))
    degree = regressor.curve.basis.degree
    in_words = "Linear model" if degree == 1 else f"Polynomial of degree {degree}"
    how = ", ".join(filter(None, [_weighting(model), _LOSSES[regressor.loss]]))
    return (_equation(model, regressor) or in_words) + (f" ({how})" if how else "")


def _weighting(model: Model) -> str:
    weighting = model.predictor.weighting
    if weighting == "none":
        return ""
    return "weighted" if weighting == "listed" else f"weighted by {weighting.replace('^2', '²')}"


def _bandwidth(model: Model, regressor: LocalRegressor) -> str:
    smoother, owners = regressor.smoother, model.predictor.encoding.owners
    if isinstance(smoother.kernel, Tricube):
        parts = ["LOESS", f"span = {number(smoother.kernel.span)}"]
    else:
        widths = [
            number(k) + " days" * (owner.type == "time")
            for k, owner in zip(smoother.kernel.k, owners, strict=True)
        ]
        shown = widths[:1] if len(set(widths)) == 1 else widths
        parts = [
            "LWLR",
            "k = " + ", ".join(shown[:_MOST_TERMS] + ["…"] * (len(shown) > _MOST_TERMS)),
        ]
    parts += [f"degree {smoother.problem.degree}"] * (smoother.problem.degree != 1)
    return ", ".join(parts + ["robust"] * (smoother.robustness is not None))


def _equation(model: Model, regressor: LinearRegressor) -> str | None:
    """None if it would be long, or would not give the curve once rounded."""
    terms, encoding = regressor.curve.basis.terms, model.predictor.encoding
    if len(terms) > _MOST_TERMS:
        return None
    reach = np.maximum(np.abs(model.predictor.lows), np.abs(model.predictor.highs))
    sizes = np.array([reach[list(term)].prod() for term in terms])
    exact = raw_powers(regressor.curve, None).estimates
    allowed = _TOLERANCE * (np.ptp(model.sample.y) or abs(model.sample.y[0]))
    for digits in _DIGITS:
        rounded = np.array([float(f"{value:.{digits}g}") for value in exact])
        if np.abs(rounded - exact) @ sizes <= allowed < math.inf:
            break
    else:
        return None
    text = ""
    for term, name, value in zip(terms, term_names(terms, encoding), rounded, strict=True):
        lead = f" {'−' if value < 0 else '+'} {number(abs(value), digits)}"
        text += lead if text else number(value, digits)
        text += f"·{_typeset(name, len(term))}" if term else ""
    for encoder in encoding.encoders:
        if encoder.type == "time":
            origin = iso_text(encoder.origin).removesuffix("T00:00:00Z")
            text += f", with {plain(encoder.name, _NAME_WIDTH)} in days from {origin}"
    return f"{plain(model.response, _NAME_WIDTH)} = {text}" if len(text) <= _LONGEST else None


def _typeset(name: str, degree: int) -> str:
    """With so few terms, any above the first degree is a power of one column, or a product."""
    base = name.removesuffix(f"^{degree}") if degree > 1 else name
    return plain(base, _NAME_WIDTH) + ("" if base == name else "⁰¹²³⁴"[degree])
