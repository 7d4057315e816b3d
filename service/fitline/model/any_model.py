"""The way in for callers, to whom a lone model and one with groups are alike."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fitline.errors import InvalidInputError, MalformedJsonError
from fitline.limits import NO_LIMITS, Limits
from fitline.model import fitting, inverse, prediction
from fitline.model.documents import read, write
from fitline.model.documents.schema import VERSION
from fitline.model.groups import documents as group_documents
from fitline.model.groups import prediction as group_prediction
from fitline.model.groups.fitting import GroupedPlan, fit_groups, plan_groups
from fitline.model.groups.grouped import GroupedModel
from fitline.model.groups.inverse import invert_each
from fitline.model.groups.keys import GroupName
from fitline.model.model import Model
from fitline.model.options import FitOptions, InverseOptions
from fitline.model.prediction import Query
from fitline.notices import Notice
from fitline.tables.json_text import parse_json
from fitline.tables.roles import Roles, Series

AnyModel = Model | GroupedModel
AnyPlan = fitting.Plan | GroupedPlan


def plan_fit(
    roles: Roles, options: FitOptions, limits: Limits, notices: Sequence[Notice] = ()
) -> AnyPlan:
    return (plan_groups if options.by else fitting.plan_fit)(roles, options, limits, notices)


def fit(plan: AnyPlan) -> AnyModel:
    return fit_groups(plan) if isinstance(plan, GroupedPlan) else fitting.fit(plan)


def prediction_cost(model: AnyModel, query: Query, limits: Limits) -> float:
    if isinstance(model, Model):
        return prediction.prediction_cost(model, query, limits)
    return group_prediction.prediction_cost(model, query, limits)


def predict(model: AnyModel, query: Query) -> dict[str, Any]:
    if isinstance(model, Model):
        return prediction.predict(model, query)
    return group_prediction.predict(model, query)


def inverse_cost(model: AnyModel, y: Series, options: InverseOptions) -> float:
    n_curves = len(model.keys) if isinstance(model, GroupedModel) and options.group is None else 1
    return n_curves * (inverse.inverse_cost(costliest(model), y) + opening_cost(model))


def invert(
    model: AnyModel, y: Series, weights: Series | None, options: InverseOptions
) -> dict[str, Any]:
    if isinstance(model, GroupedModel) and options.group is None:
        return invert_each(model, y, weights, options)
    return dict(inverse.predict_inverse(lone(model, options.group), y, weights, options))


def opening_cost(model: AnyModel) -> float:
    """Rough seconds until one of its groups can be used."""
    return model.longest * 3e-8 if isinstance(model, GroupedModel) else 0.0


def lone(model: AnyModel, group: GroupName | None) -> Model:
    """For what only one curve can answer."""
    if isinstance(model, Model) and group is None:
        return model
    return with_groups(model).named(group)


def costliest(model: AnyModel) -> Model:
    """To guess the cost of work on any one of its groups, before that is opened."""
    return model if isinstance(model, Model) else model.costliest


def with_groups(model: AnyModel) -> GroupedModel:
    if isinstance(model, Model):
        raise InvalidInputError(
            "This model has no groups. They come from fitting with by.", "/group"
        )
    return model


def to_document(model: AnyModel) -> bytes:
    return (
        write.to_document(model) if isinstance(model, Model) else group_documents.to_document(model)
    )


def from_document(fields: Any, limits: Limits) -> AnyModel:
    is_grouped = (
        isinstance(fields, dict) and fields.get("version") == VERSION and "groups" in fields
    )
    return (group_documents if is_grouped else read).from_document(fields, limits)  # type: ignore[no-any-return]


def from_file(path: Path) -> AnyModel:
    try:
        return from_text(path.expanduser().read_bytes(), NO_LIMITS)
    except MalformedJsonError:
        raise MalformedJsonError(f"{path} is no saved model: it is not JSON.") from None


def from_text(text: bytes, limits: Limits) -> AnyModel:
    return from_document(parse_json(text, limits, long_arrays="lists"), limits)
