"""A model as a table of text, laid out as R's `summary` has it."""

import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from operator import add
from typing import Any

import numpy as np

from fitline.model.any_model import AnyModel
from fitline.model.groups.grouped import GroupedModel
from fitline.model.groups.listing import as_columns
from fitline.model.model import Model
from fitline.text import columns_of, plain

_WIDTH = 88
_ROWS_SHOWN = 10
_GROUPS_SHOWN, _ESTIMATES_SHOWN = 20, 6
_HEADINGS = {
    "estimate": "Estimate",
    "std_error": "Std. Error",
    "t": "t value",
    "p_value": "Pr(>|t|)",
}
_STARS = {0.001: "***", 0.01: "**", 0.05: "*", 0.1: "."}
_LINES = (
    "Residual standard error: {residual_std} on {df_residual} degrees of freedom",
    "Multiple R-squared: {r_squared},  Adjusted R-squared: {adj_r_squared}",
    "F-statistic: {f_statistic} on {n_tested} and {df_test} DF,  p-value: {f_p_value}",
)
_OTHERS = {
    "r_squared": "R-squared",
    "rmse": "RMSE",
    "mae": "MAE",
    "loo_rmse": "Leave-one-out RMSE",
    "aic": "AIC",
    "df_model": "Model DF",
    "scale": "Scale",
}


def summarise(model: AnyModel) -> str:
    if isinstance(model, GroupedModel):
        return "\n".join(_groups(model))
    report = model.report
    name = f"{plain(report['name'])}: " if report.get("name") else ""
    parts = [
        [
            f"{name}{model.caption()}",
            f"Response: {plain(model.response)},  rows: {report['n_used']:,}",
            *_units(model),
        ],
        _residuals(model),
        _coefficients(report.get("terms", []), report.get("standard_errors", "classical")),
        _effects(report.get("effects", [])),
        list(_metrics(model)),
        warning_lines(report["warnings"]),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def warning_lines(warnings: Sequence[Mapping[str, Any]]) -> list[str]:
    lines = []
    for warning in warnings:
        text = f"Warning ({warning['code']}): {warning['message']}"
        if len(rows := warning.get("rows", [])):
            rest = f" and {len(rows) - _ROWS_SHOWN:,} more" * (len(rows) > _ROWS_SHOWN)
            text += f" Rows, counted from 0: {', '.join(map(str, rows[:_ROWS_SHOWN]))}{rest}."
        lines += textwrap.wrap(plain(text, 10_000), _WIDTH, subsequent_indent="  ")
    return lines


def _groups(model: GroupedModel) -> list[str]:
    n_groups, by = len(model.keys), [factor.name for factor in model.keys.factors]
    columns = as_columns(model, _GROUPS_SHOWN)
    estimates = [name for name in columns if name.endswith(".estimate")][:_ESTIMATES_SHOWN]
    names = [
        *by,
        "n_used",
        *estimates,
        *filter(columns.__contains__, ["r_squared", "rmse"]),
        "warnings",
    ]

    def cell(value: Any) -> str:
        return (
            _number(value)
            if isinstance(value, float)
            else plain(str("" if value is None else value))
        )

    rows = [list(map(cell, row)) for row in zip(*(columns[name] for name in names), strict=True)]
    count = f"{n_groups:,} group{'s' * (n_groups != 1)}"
    head = f"{count} by {plain(', '.join(by))},  rows: {model.report['n_used']:,}"
    rest = [f"… and {n_groups - len(rows):,} more."] * (n_groups > len(rows))
    table = _aligned([[plain(name.removesuffix(".estimate")) for name in names], *rows])
    return [head, "", *map(str.rstrip, table), *rest, *warning_lines(model.report["warnings"])]


def _residuals(model: Model) -> list[str]:
    """Only where the model kept them all."""
    residuals = model.sample.residuals
    if len(residuals) < model.report["n_used"] or not np.isfinite(residuals).all():
        return []
    values = np.quantile(residuals, [0, 0.25, 0.5, 0.75, 1]).tolist()
    title = "Residuals:" if model.weighting == "none" else "Weighted residuals:"
    rows = [["", "Min", "1Q", "Median", "3Q", "Max"], ["", *map(_number, values)]]
    return [title, *_aligned(rows)]


def _coefficients(terms: Sequence[Mapping[str, Any]], errors: str) -> list[str]:
    if not terms:
        return []
    if n_zeros := sum(term["estimate"] == 0 and len(term) == 2 for term in terms):
        used = [term for term in terms if term["estimate"] != 0]
        return [*_coefficients(used, errors), f"{n_zeros:,} other term(s) are 0."]
    keys = [key for key in _HEADINGS if key in terms[0]]
    rows = [["", *(_HEADINGS[key] for key in keys)]]
    for term in terms:
        name = "(Intercept)" if term["name"] == "intercept" else plain(term["name"])
        rows.append([name, *(_cell(key, term[key]) for key in keys)])
    head, *lines = _aligned(rows)
    if "p_value" in keys:
        pairs = zip(lines, terms, strict=True)
        lines = [f"{line} {_stars(term['p_value'])}".rstrip() for line, term in pairs]
        lines += ["---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"]
    return [
        "Coefficients" + f" ({errors} standard errors)" * (errors != "classical") + ":",
        head,
        *lines,
    ]


def _effects(effects: Sequence[Mapping[str, Any]]) -> list[str]:
    """Only where they say more than the t tests."""
    if len(effects) < 2 or all(effect["df"] == 1 for effect in effects):
        return []
    rows = [
        [plain(e["name"]), str(e["df"]), _number(e["f"]), _cell("p_value", e["p_value"])]
        for e in effects
    ]
    return ["Effects (type II tests):", *_aligned([["", "Df", "F value", "Pr(>F)"], *rows])]


def _units(model: Model) -> Iterator[str]:
    for column in model.report.get("columns", []):
        if column["type"] in ("time", "duration"):
            origin = f" from {column['origin']}" if "origin" in column else ""
            yield f"{plain(column['name'])} is in days{origin}."
    if link := model.design.link:
        yield f"The table is on the scale of {link}({plain(model.response)})."


def _metrics(model: Model) -> Iterator[str]:
    texts = {name: _cell(name, value) for name, value in model.report["metrics"].items()}
    design = model.design
    texts["n_tested"] = str(len(design.terms) - design.reports_intercept)
    tested = [
        term["df"]
        for term in model.report.get("terms", [])
        if term.get("df") and term["name"] != "intercept"
    ]
    texts["df_test"] = _number(min(tested)) if tested else texts.get("df_residual", "")
    shown = ""
    for line in _LINES:
        try:
            yield line.format_map(texts)
            shown += line
        except KeyError:  # not a statistic of this model
            continue
    rest = [name for name in _OTHERS if name in texts and f"{{{name}}}" not in shown]
    yield ",  ".join(f"{_OTHERS[name]}: {texts[name]}" for name in rest)


def _cell(key: str, value: float | None) -> str:
    if key.endswith("p_value"):
        return "< 2e-16" if value is not None and value < 2e-16 else _number(value, 3)
    if key.startswith("df_") and value is not None and value > 1000:
        return f"{value:.0f}"
    return _number(value, 6 if key in ("estimate", "aic") else 4)


def _number(value: float | None, digits: int = 4) -> str:
    return "NA" if value is None or not math.isfinite(value) else f"{value + 0.0:.{digits}g}"


def _stars(p_value: float | None) -> str:
    return next(
        (stars for limit, stars in _STARS.items() if p_value is not None and p_value < limit), ""
    )


def _aligned(rows: list[list[str]]) -> list[str]:
    """The first column to the left, and the others to the right."""
    first, *widths = (max(map(columns_of, column)) for column in zip(*rows, strict=True))

    def padding(cell: str, width: int) -> str:
        return " " * (width - columns_of(cell))

    return [
        "  ".join([name + padding(name, first), *map(add, map(padding, cells, widths), cells)])
        for name, *cells in rows
    ]
