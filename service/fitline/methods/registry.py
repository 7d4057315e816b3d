"""Every method, the options that they have between them, and which of them a request means."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

from pydantic import Field, create_model

from fitline.errors import InvalidInputError
from fitline.fields import Strict, expecting
from fitline.methods.absolute import Absolute
from fitline.methods.base import Method
from fitline.methods.huber import Huber
from fitline.methods.lasso import Lasso
from fitline.methods.least_squares import LeastSquares
from fitline.methods.loess import Loess
from fitline.methods.lwlr import Lwlr
from fitline.methods.quantile import Quantile
from fitline.methods.ridge import Ridge
from fitline.validation import validate

METHODS: tuple[type[Method], ...] = (
    LeastSquares,  # the first is the default
    Absolute,
    Huber,
    Quantile,
    Ridge,
    Lasso,
    Lwlr,
    Loess,
)
_SELECTORS = {method: method.selectors() for method in METHODS}
_DEFAULTS = _SELECTORS[METHODS[0]]


def _merged(name: str) -> Any:
    """An option as its first method declares it, with the words that any method allows."""
    fields = [method.model_fields[name] for method in METHODS if name in method.model_fields]
    first = fields[0]
    if get_origin(first.annotation) is not Literal:
        return first.annotation, first
    words = tuple(dict.fromkeys(word for field in fields for word in get_args(field.annotation)))
    allowed = expecting(" or ".join(f'"{word}"' for word in words))
    return Annotated[Literal[words], allowed], Field(first.default, description=first.description)


_OPTIONS = {name: _merged(name) for method in METHODS for name in method.model_fields}
if TYPE_CHECKING:
    MethodOptions = Strict
else:
    MethodOptions = create_model("MethodOptions", __base__=Strict, **_OPTIONS)


def given_options(request: Strict) -> dict[str, Any]:
    """Those that a method may take. A request that is for one method alone also selects it."""
    given = request.model_fields_set & _OPTIONS.keys()
    selectors = request.selectors() if isinstance(request, Method) else {}
    return {name: getattr(request, name) for name in _OPTIONS if name in given} | selectors


def choose_method(given: dict[str, Any], has_covariance: bool = False) -> Method:
    asked = _DEFAULTS | given
    matches = [method for method in METHODS if _SELECTORS[method].items() <= asked.items()]
    if not matches:
        raise InvalidInputError("No method has these options.", "/model")
    method = max(matches, key=lambda match: len(_SELECTORS[match]))
    for name in [*given, *["covariance"] * has_covariance]:
        if not _takes(method, name):
            raise _not_applicable(name, method)
    return validate(method, given)


def _takes(method: type[Method], name: str) -> bool:
    return name in method.model_fields or (name == "covariance" and method.takes_covariance)


def _not_applicable(name: str, method: type[Method]) -> InvalidInputError:
    takers, ours = [other for other in METHODS if _takes(other, name)], _SELECTORS[method]
    # The first choice that rules out every method that takes it.
    for selector in dict.fromkeys([*ours, *_SELECTORS[takers[0]]]):
        value = ours.get(selector)
        left = [other for other in takers if _SELECTORS[other].get(selector) == value]
        if not left:
            break
        takers = left
    remedies = sorted({_SELECTORS[other].get(selector, "") for other in takers} - {""})
    instead = method.instead.get(name)
    if not instead and 0 < len(remedies) <= 1 + (value is None):
        instead = f"set {selector} to " + " or ".join(f'"{remedy}"' for remedy in remedies)
    choice = f'{selector} "{value}"' if value else f"a fit with no {selector}"
    advice = f", or {instead}" if instead else ""
    return InvalidInputError(
        f"{name} does not apply to {choice}. Leave it out{advice}.", f"/{name}"
    )
