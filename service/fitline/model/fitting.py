"""From a table's columns to a plan, and from that to a model or straight to predictions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitline.design.reach import Reach
from fitline.design.reading import read_training
from fitline.design.training import Training
from fitline.errors import InvalidInputError, excerpt
from fitline.fields import DEFAULT_LEVEL, NUMBER_BYTES
from fitline.limits import Limits
from fitline.methods.base import Method, Needs
from fitline.methods.registry import choose_method, given_options
from fitline.methods.report import Report
from fitline.model.model import Model
from fitline.model.options import TrainingOptions
from fitline.model.prediction import Query, answer_cost, predict
from fitline.model.sample import require_no_rows_kept, take_sample
from fitline.notices import Notice, notice, notice_for_rows
from fitline.solver.arrays import Floats
from fitline.tables.roles import Roles


@dataclass(frozen=True)
class Plan:
    """A fit that has passed every check that needs no arithmetic, with its rough cost."""

    training: Training
    method: Method
    needs: Needs
    name: str | None
    seconds: float
    keeps_sample: bool = True
    formula: str | None = None

    @property
    def limits(self) -> Limits:
        return self.training.limits

    @property
    def n_rows(self) -> int:
        return self.training.n_rows


def plan_fit(
    roles: Roles,
    options: TrainingOptions,
    limits: Limits,
    notices: Sequence[Notice] = (),
    query: Query | None = None,
    read: Callable[[], Training] | None = None,
) -> Plan:
    """`notices` are those from reading the table. With a `query`, it is a plan to `smooth`.

    `read` gives the rows, if they are not those of the table.
    """
    method = choose_method(given_options(options), roles.covariance is not None)
    stands_in_for = ["fit_intercept", *["degree"] * method.takes_terms] if options.formula else []
    for option in options.model_fields_set.intersection(stands_in_for):
        raise InvalidInputError(f"The formula stands in for {option}. Leave it out.", f"/{option}")
    n_rows = roles.y.table.n_rows
    limits.check("max_values", roles.x[0].table.n_rows * len(roles.x), "Rows × columns")
    if options.diagnostics:
        limits.check("max_answer_bytes", 5 * NUMBER_BYTES * n_rows, "The size of the diagnostics")
    training = read() if read else read_training(roles, options, limits, method.takes_terms)
    longest = max([training.response, *training.design.names], key=len)
    limits.check("max_name_length", len(longest), f"The length of the name {excerpt(longest)}")
    training.notices[:0] = notices
    needs = Needs(diagnostics=options.diagnostics)
    if query:
        is_judged = bool(query.options.interval or options.diagnostics)
        answer_cost(training.design, query, limits)
        needs = Needs(is_judged, options.diagnostics, query.table.n_rows)
    name, keeps_sample = getattr(options, "name", None), getattr(options, "keep_sample", True)
    if not keeps_sample:
        require_no_rows_kept(method, options.diagnostics)
    return Plan(
        training, method, needs, name, method.cost(training, needs), keeps_sample, options.formula
    )


@np.errstate(all="ignore")  # what is not finite leaves as null, with a warning
def fit(plan: Plan) -> Model:
    training, (model, report) = plan.training, _fit(plan)
    answer = {
        **plan.method.selectors(),
        "n_used": training.n_rows,
        **report.fields,
        "weights": training.weighting if training.covariance is None else "covariance",
        **({"level": model.level} if hasattr(plan.method, "level") else {}),
        "metrics": report.metrics,
        "response": model.response,
        "columns": [factor.describe() for factor in model.design.inputs.factors],
        "warnings": [*training.notices, *report.notices, *_null_notices(report)],
    }
    if plan.formula:
        answer["formula"] = plan.formula
    if knots := {f.name: f.knots_used for f in model.design.factors if f.knots_used}:
        answer["knots"] = knots
    if plan.name is not None:
        answer["name"] = plan.name
    _add_diagnostics(plan, report, answer)
    if not plan.keeps_sample:
        return replace(model, report=answer)
    sample = take_sample(training, report.rows["fitted"], report.rows["residuals"])
    return replace(model, sample=sample, report=answer)


@np.errstate(all="ignore")
def smooth(plan: Plan, query: Query) -> dict[str, Any]:
    """The predictions of a model that is used once, with the options that it chose."""
    model, report = _fit(plan)
    if query.field == "x":  # a dropped row may be the only one of its level
        query = replace(query, options=query.options.model_copy(update={"unknown": "null"}))
    answer = predict(model, query)
    # Training rows that have no fit would here pass for rows of the query that have none.
    of_fit = [found for found in report.notices if found["code"] != "undetermined"]
    answer["warnings"][:0] = plan.training.notices + of_fit
    answer |= {key: value for key, value in report.fields.items() if key != "degree"}
    _add_diagnostics(plan, report, answer)
    return answer


def _fit(plan: Plan) -> tuple[Model, Report]:
    training, level = plan.training, getattr(plan.method, "level", DEFAULT_LEVEL)
    fitted, report = plan.method.fit(training, plan.needs)
    reach = Reach.of(training)
    return Model(fitted, training.response, training.weighting, level, level, reach), report


def _null_notices(report: Report) -> list[Notice]:
    """Reasons for the null metrics that no other warning explains."""
    notices: list[Notice] = []
    values = dict(report.metrics)
    if selection := report.fields.get("selection"):
        values["loo_mse"] = float(selection["loo_mse"].max())
    if too_large := [name for name, value in values.items() if math.isinf(value)]:
        notices += notice(
            "overflow",
            f"Beyond the range of float64, and so null: {', '.join(too_large)}. Rescale y.",
        )
    explained = any(known["code"] in ("constant_y", "exact_fit") for known in report.notices)
    undefined = [name for name, value in values.items() if math.isnan(value)]
    if undefined and not explained:
        notices += notice(
            "undetermined",
            f"Undefined, and so null: {', '.join(undefined)}. Too few rows decide the fit.",
        )
    return notices


def _add_diagnostics(plan: Plan, report: Report, answer: dict[str, Any]) -> None:
    if not plan.needs.diagnostics:
        return
    rows: dict[str, Floats] = {k: plan.training.as_given(v) for k, v in report.rows.items()}
    answer["diagnostics"] = rows
    if "studentized" in rows:
        answer["warnings"] += notice_for_rows(
            "undetermined",
            "Without one of these rows the fit is exact or not determined, so its studentized "
            "residual is null, as its Cook's distance may be.",
            plan.training.used & ~np.isfinite(rows["studentized"] + rows["cooks_distance"]),
        )
