"""A request for each kind of model, with a question that uses all that the model keeps."""

import numpy as np

_X = np.arange(1.0, 17)
_Y = np.round(3 + _X + np.sin(_X * 2), 2)
_OTHER = _X * 7 % 5
_DAYS = [f"2024-02-{day:02}T06:00:00Z" for day in range(1, 17)]
_BAND = {"interval": "prediction", "query_weights": [1, 2]}
_ONE, _TWO = {"x": [2.5, 20]}, {"x": [[2.5, 1], [9, 3]]}

KINDS = {
    "line": ({"x": _X, "name": "ligne à suivre", "diagnostics": True}, _ONE | _BAND),
    "weighted": (
        {"x": _X, "weights": "1/x^2", "degree": "auto"},
        _ONE | {"interval": "prediction"},
    ),
    "high_degree": (
        {"x": _X + 2000, "degree": 12, "fit_intercept": False},
        {"x": [2003.5, 2010]} | _BAND,
    ),
    "covariance": ({"x": _X, "covariance": 0.5 ** np.abs(_X - _X[:, None])}, _ONE | _BAND),
    "absolute": ({"x": _X, "loss": "absolute"}, _ONE),
    "huber": ({"x": _X, "loss": "huber"}, _ONE),
    "named": (
        {
            "x": {"one": np.ones(16), "day": _DAYS, "lot": ["a", "b"] * 8},
            "categorical": ["lot"],
            "standard_errors": "hc3",
        },
        {"x": {"lot": ["B", "a"], "day": ["2024-02-03", "2024-03-01"]}} | _BAND,
    ),
    "lwlr": ({"x": _X, "model": "lwlr", "weights": _OTHER + 1}, _ONE | _BAND | {"slopes": True}),
    "lwlr_in_two": (
        {"x": np.column_stack([_X, _OTHER]), "model": "lwlr", "k": [4, 2]},
        _TWO | _BAND,
    ),
    "loess": ({"x": _X, "model": "loess", "degree": 2, "robust": True}, _ONE | _BAND),
    "loess_in_two": ({"x": np.column_stack([_X, _OTHER]), "model": "loess"}, _TWO | _BAND),
    "quantile": ({"x": _X, "loss": "quantile", "quantile": 0.75}, _ONE),
    "ridge": ({"x": _X, "penalty": "ridge", "degree": 2}, _ONE),
    "lasso": ({"x": np.column_stack([_X, _OTHER]), "penalty": "lasso"}, _TWO),
}
KINDS = {name: (request | {"y": _Y}, question) for name, (request, question) in KINDS.items()}
_DATA = {"x": _X, "other": _OTHER, "day": _DAYS, "lot": ["a", "b"] * 8, "y": _Y}
_NEW = {
    "x": {"x": [2.5, 20], "other": [1, 3], "day": ["2024-02-03", "2024-03-01"], "lot": ["b", "a"]}
}
KINDS |= {
    name: ({"data": _DATA, "formula": formula, "model": model}, _NEW | _BAND)
    for name, model, formula in (
        ("formula", "linear", "log(y) ~ 0 + lot + lot:log(x) + spline(other, 2)"),
        (
            "seasons",
            "linear",
            'sqrt(y) ~ weekday(day) + season(day, "P10D", 1) + I(x / (1 + other))',
        ),
        ("local_formula", "lwlr", "log(y) ~ sqrt(x) + factor(lot, 'b')"),
    )
}
_LONG = np.arange(1.0, 61)
_NOISE = np.random.default_rng(1).normal(size=60)
KINDS |= {
    name: ({"x": _LONG, "y": np.round(_LONG + noise, 2), **options}, _ONE | _BAND)
    for name, noise, options in (
        ("unequal_noise", _NOISE * _LONG**2 / 200, {}),
        ("drift", _NOISE.cumsum(), {}),
        ("local_drift", _NOISE.cumsum(), {"model": "lwlr", "k": 15}),
    )
}
# Group a is plain, b has replicates, and c fails.
_LOTS = {"lot": ["a"] * 8 + ["b"] * 7 + ["c"], "x": np.where(_X > 8, _X // 2, _X), "y": _Y}
KINDS["groups"] = {"data": _LOTS, "by": ["lot"]}, _NEW | _BAND
# In the stack, a has unequal noise and b drifts and drops a row. c is exact, and is fitted alone.
_CURVES = np.round(_LONG**2 / 50 + [_NOISE * _LONG**2 / 200, _NOISE.cumsum(), 0 * _NOISE], 2)
_CURVED = {"lot": np.repeat([*"abc"], 60).tolist(), "x": np.tile(_LONG, 3), "y": _CURVES.ravel()}
_CURVED["y"][70] = np.nan
KINDS["curved_groups"] = (
    {"data": _CURVED, "by": ["lot"], "degree": 2, "missing": "drop"},
    _NEW | _BAND,
)
