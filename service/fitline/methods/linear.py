"""What the methods share that fit one coefficient to each term of the design."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from fitline.design.design import Design
from fitline.design.equation import NAME_WIDTH, term_names, typeset, write_equation
from fitline.design.factors.flag import Flag
from fitline.design.powers import design_of_degree, highest_powers
from fitline.design.training import Training
from fitline.errors import InvalidInputError, SingularError, listing
from fitline.fields import WholeNumber, expecting
from fitline.limits import Limits
from fitline.methods.base import Band, Evaluation, Fitted, Legend, Method, Needs, Tuning
from fitline.methods.linear_report import LinearFit
from fitline.methods.noise import StoredNoise, noise_state
from fitline.solver.arrays import Floats
from fitline.solver.double_double import Wide
from fitline.solver.linear.basis import Basis
from fitline.solver.linear.coded import Predictors
from fitline.solver.linear.curve import Curve
from fitline.solver.linear.factorisation import DependentTermsError
from fitline.solver.linear.raw_terms import RawTerms
from fitline.solver.linear.resistant import Optimum, fit_resistant
from fitline.solver.linear.solution import Solution
from fitline.solver.linear.terms import is_stem
from fitline.stored import (
    Count,
    Packed,
    State,
    pack,
    read_part,
    require,
    shaped,
)
from fitline.text import plain

_CAPTION_TERMS, _CAPTION_LENGTH, _CAPTION_DIGITS = 4, 100, range(4, 9)
_Exponent = Annotated[int, Field(ge=-1000, le=1100), WholeNumber]


class _State(StoredNoise):
    stems: list[list[Count]]
    centre: Packed
    exponent: list[_Exponent]
    y_exponent: _Exponent
    needs_wide_sums: bool
    coefficients: Packed
    covariance_root: Packed | None


class LinearMethod(Method):
    answer = LinearFit
    instead: ClassVar = {"robust": 'set loss to "huber" to resist outliers'}
    why_no_interval: ClassVar[str | None] = None

    model: Literal["linear"] = Field(
        default="linear", description="linear by default; with a degree, it is a polynomial."
    )
    degree: Annotated[
        Annotated[int, Field(ge=0, le=20), WholeNumber] | Literal["auto"],
        expecting('a whole number up to 20, or "auto"'),
        Field(description='1 by default. linear: 1 to 20, or "auto". Local: 0, 1 or 2.'),
    ] = 1

    @property
    def in_words(self) -> str:
        """For a caption."""
        return ""

    def given_degree(self) -> int:
        if self.degree == "auto":
            raise InvalidInputError(
                'degree "auto" needs the squared loss, with no penalty. Give a degree.', "/degree"
            )
        if self.degree == 0:
            raise InvalidInputError('A linear model has degree 1 to 20, or "auto".', "/degree")
        return self.degree

    def tuning(self, design: Design) -> Tuning:
        return Tuning("degree", design.degree)

    def restore(self, state: State, design: Design, limits: Limits) -> "FittedCurve":
        stored = read_part(_State, state, "state")
        size, width = len(design.terms), design.n_predictors
        stems, held = tuple(map(tuple, stored.stems)), set(design.terms)
        pairs = zip(stems, design.terms, strict=False)
        require(len(stems) == size and all(is_stem(*pair, held) for pair in pairs), "state/stems")
        require(len(stored.exponent) == width, "state/exponent")
        centre = shaped(stored.centre, (width,), "state/centre")
        basis = Basis(design.terms, stems, centre, np.array(stored.exponent, np.intp))
        coefficients = Wide(*shaped(stored.coefficients, (2, size), "state/coefficients"))
        packed = stored.covariance_root
        return FittedCurve(
            self,
            design,
            stored.noise(design),
            Curve(basis, coefficients, stored.y_exponent, stored.needs_wide_sums),
            None if packed is None else Wide(*shaped(packed, (2, size, size), "state")),
        )


def count_terms(training: Training, degree: int, sparing: bool = False) -> int:
    if training.design.formula_inputs:
        return len(training.design.terms)
    return training.design.count_terms(degree, highest_powers(training, degree, sparing))


def solve_cost(training: Training, degree: int, sparing: bool = False) -> float:
    """Of one least squares fit, which it refuses if it has too many terms."""
    n_rows, n_terms = training.n_rows, count_terms(training, degree, sparing)
    training.limits.check("max_terms", n_terms, f"The number of terms at degree {degree}")
    if n_rows < n_terms:
        raise InvalidInputError(
            f"Too few rows: the model has {n_terms} terms, and x has {n_rows} usable row(s). "
            f"Send at least {n_terms} rows, ask for fewer terms, or set a penalty.",
            "/x",
        )
    return 1e-3 + n_terms * 3e-5 + n_rows * n_terms * (6e-8 + n_terms * 1e-9)


class IterativeMethod(LinearMethod):
    """It starts from least squares, and holds the whole design in memory."""

    def cost(self, training: Training, needs: Needs) -> float:
        seconds = 20 * solve_cost(training, self.given_degree())
        n_cells = len(training.y) * count_terms(training, self.given_degree())
        training.limits.check("max_design_cells", n_cells, "Rows × terms")
        return seconds

    def optimise(
        self, training: Training, minimise: Callable[[Solution], Optimum]
    ) -> tuple[Design, Solution, Optimum]:
        design = design_of_degree(training, self.given_degree())
        with naming_dependent_terms(design):
            found = fit_resistant(minimise, training.x, training.y, design.terms, training.weights)
        return design, *found


@contextmanager
def naming_dependent_terms(design: Design) -> Iterator[None]:
    try:
        yield
    except DependentTermsError as error:
        names, term = term_names(design), design.terms[error.term]
        others = [names[index] for index in error.others if design.terms[index]]
        cause = f"is a linear combination of {listing(others)}" if others else "does not vary"
        remedy = "Remove it, or one of those." if others else "Remove it."
        if design.formula_inputs and len(term) > 1:
            cause = "follows from the terms before it"
            remedy = "A level may have too few rows, or a column too few values. Drop the product."
        elif len(term) > 1:  # `others` is then true only of centred terms
            cause = "follows from the terms before it"
            remedy = "x has too few distinct values, or is too skewed. Lower the degree."
        elif not others and any(isinstance(design.factor_of_predictor[at], Flag) for at in term):
            remedy = "Remove it, or list it in `categorical`, where one level is allowed."
        raise SingularError(
            f"The coefficients are not determined: {listing([names[error.term]])} {cause}, to "
            f"within rounding. {remedy}",
            "/x",
        ) from None


@dataclass(frozen=True)
class FittedCurve(Fitted):
    method: LinearMethod
    curve: Curve
    covariance_root: Wide | None  # of the coefficients

    @property
    def why_no_interval(self) -> str | None:
        return self.method.why_no_interval

    @property
    def nbytes(self) -> int:
        return 16 * len(self.design.terms) ** 2 + 256 * len(self.design.terms)

    def cost(self, n_rows: int, has_band: bool, limits: Limits) -> float:
        n_terms, is_wide = len(self.design.terms), self.curve.needs_wide_sums
        flops = (n_rows + 10 * is_wide) * n_terms * (40 + n_terms * has_band)
        return flops * (1e-9 if is_wide else 1e-10)

    def evaluate(self, x: Predictors, band: Band | None = None, slopes: bool = False) -> Evaluation:
        if slopes:
            raise InvalidInputError(
                "slopes does not apply to a linear model: its coefficients give them.", "/slopes"
            )
        values = self.curve.predict(x)
        if band is None:
            return Evaluation(values)
        root = self.covariance_root
        std_error = self.curve.std_error(root, x) if root else np.full(len(x), np.nan)
        return Evaluation(values, self.bounds(x, values, std_error, band))

    def landmarks(self) -> Floats | None:
        if not self.design.axis:
            return super().landmarks()
        return self.curve.landmarks() if self.design.is_polynomial else None

    def state(self) -> State:
        curve, basis = self.curve, self.curve.basis
        return {
            **noise_state(self.noise),
            "stems": basis.stems,
            "centre": pack(basis.centre),
            "exponent": basis.exponent.tolist(),
            "y_exponent": curve.y_exponent,
            "needs_wide_sums": curve.needs_wide_sums,
            "coefficients": pack(curve.coefficients),
            "covariance_root": pack(self.covariance_root),
        }

    def tuning(self) -> Tuning:
        return self.method.tuning(self.design)

    def caption(self, legend: Legend) -> str:
        degree = self.design.degree
        in_words = "Linear model" if degree == 1 else f"Polynomial of degree {degree}"
        how = ", ".join(filter(None, [legend.weights_in_words, self.method.in_words]))
        return (self._short_equation(legend) or legend.formula or in_words) + (
            f" ({how})" if how else ""
        )

    def _short_equation(self, legend: Legend) -> str | None:
        """None if it would be long, or would not give the curve once rounded."""
        if len(self.design.terms) > _CAPTION_TERMS:
            return None
        sizes = np.array([legend.reach[list(term)].prod() for term in self.design.terms])
        exact = RawTerms(self.curve.basis, self.design.merges).estimates(self.curve)
        for digits in _CAPTION_DIGITS:
            rounded = [float(f"{value:.{digits}g}") for value in exact]
            if np.abs(rounded - exact) @ sizes <= legend.tolerance < np.inf:
                break
        else:
            return None
        text = write_equation(legend.response, self.design, rounded, typeset(digits))
        for factor in self.design.inputs.factors:
            if factor.day_zero is not None:
                origin = factor.time_text(factor.day_zero)
                origin = origin.removesuffix("T00:00:00Z").removesuffix("T00:00:00")
                text += f", with {plain(factor.name, NAME_WIDTH)} in days from {origin}"
        return text if len(text.partition(" = ")[2]) <= _CAPTION_LENGTH else None
