"""Rebuild a model from its document, trusting none of it."""

from typing import Any

import numpy as np

from fitline.design.design import Design
from fitline.design.factors.ones import Ones
from fitline.design.reach import Reach
from fitline.design.transforms import LINKS
from fitline.errors import InvalidInputError
from fitline.limits import Limits
from fitline.methods.registry import choose_method
from fitline.model.documents import version_1
from fitline.model.documents.checksum import checksum
from fitline.model.documents.schema import FORMAT, VERSION, ModelDocument, StoredDesign
from fitline.model.model import Model
from fitline.model.sample import SAMPLE_SIZE, Sample
from fitline.stored import damaged, read_part, require, shaped
from fitline.tables.roles import FilePositions


@np.errstate(all="ignore")
def from_document(fields: Any, limits: Limits) -> Model:
    """Check a parsed document of any version, as any input."""
    current = _migrated(fields, limits)
    document = read_part(ModelDocument, current)
    try:
        require(document.checksum == checksum(fields), "checksum")
    except OverflowError:
        raise damaged("report") from None
    design = _design(document.design, limits)
    require(document.weighting in ("none", "listed") or design.axis, "weighting")
    try:
        method = choose_method(document.method)
    except InvalidInputError:
        raise damaged("method") from None
    require(document.report.model == method.selectors()["model"], "report")
    if selection := document.report.selection:
        require(len(selection.candidates) == len(selection.loo_mse), "report/selection")
    sample = Sample(**dict(document.sample))
    size = len(sample.y)
    has_levels = bool(len(sample.level) and design.axis_and_category)
    require(size <= SAMPLE_SIZE and len(sample.level) == size * has_levels, "sample")
    require(len(sample.x) == size * bool(design.axis or has_levels), "sample")
    require(size == len(sample.fitted) == len(sample.residuals) == len(sample.quantiles), "sample")
    return Model(
        method.restore(document.state, design, limits),
        document.response,
        document.weighting,
        document.level,
        document.default_level,
        _reach(document, design.inputs.n_predictors),
        sample,
        current["report"] | ({"diagnostics": document.diagnostics} if document.diagnostics else {}),
    )


def _migrated(fields: Any, limits: Limits) -> Any:
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise InvalidInputError(
            "This is not a model document. Those come from GET /models/{id}/export, from "
            "`fitline fit -o`, and from `save` in Python.",
            "/format",
        )
    version = fields.get("version")
    if type(version) is int and VERSION < version < 10**6:
        raise InvalidInputError(
            f"The document has version {version}, and this fitline reads up to version {VERSION}. "
            "Upgrade fitline.",
            "/version",
        )
    try:
        return version_1.migrate(fields, limits) if version == 1 else fields
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise damaged("version") from None


def _reach(document: ModelDocument, width: int) -> Reach:
    thin = document.thin
    return Reach(
        shaped(document.lows, (width,), "lows"),
        shaped(document.highs, (width,), "highs"),
        None if thin is None else shaped(thin, (width + 1, len(thin) // (width + 1)), "thin"),
        None if document.typical is None else shaped(document.typical, (width,), "typical"),
    )


def _design(stored: StoredDesign, limits: Limits) -> Design:
    kept, columns = stored.file_positions, tuple(stored.inputs or stored.factors)
    positions = FilePositions(kept.width, tuple(kept.positions)) if kept else None
    inputs = Design(columns, ((),), positions)
    absorbed = tuple((tuple(term), at) for at, *term in stored.absorbed)
    terms, formula_inputs = tuple(map(tuple, stored.terms)), inputs if stored.inputs else None
    design = Design(tuple(stored.factors), terms, positions, absorbed, formula_inputs, stored.link)
    width = design.n_predictors
    limits.check(
        "max_terms", max(width, inputs.n_predictors, len(terms) - 1), "The number of terms"
    )
    require(sum(isinstance(factor, Ones) for factor in columns) <= (not stored.inputs), "design")
    require(stored.link in (None, *LINKS) and inputs.n_predictors, "design")
    try:
        sources = {key for factor in design.factors for key in factor.sources}
        require(sources <= {factor.key for factor in columns}, "design/factors")
    except InvalidInputError:
        raise damaged("design/factors") from None
    require(all(factor.sources == [factor.key] for factor in columns), "design/factors")
    are_sound = all(
        term == tuple(sorted(term)) and term[-1] < width for term in filter(None, terms)
    )
    require(are_sound and len(set(terms)) == len(terms) and any(terms), "design/terms")
    require(all(terms[1:]), "design/terms")
    require(
        all(at < len(design.factors) for _, at in absorbed) and len(absorbed) <= 8 * len(terms),
        "design/absorbed",
    )
    needed = {
        tuple(sorted((*term, *level)))
        for term, levels in design.merges
        for level in [(), *zip(levels)]
    }
    require(needed <= set(terms), "design/absorbed")
    if kept:
        is_whole = len(kept.positions) == len(columns)
        require(is_whole and max(kept.positions) < kept.width, "design/file_positions")
    return design
