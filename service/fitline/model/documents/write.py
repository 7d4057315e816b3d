"""Write a model as its document."""

from dataclasses import asdict

import orjson

from fitline.fields import to_json
from fitline.model.documents.checksum import sealed
from fitline.model.documents.schema import FORMAT, VERSION
from fitline.model.model import Model
from fitline.stored import pack


def to_document(model: Model) -> bytes:
    design, method, report = model.design, model.fitted.method, dict(model.report)
    diagnostics = report.pop("diagnostics", None)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "report": orjson.loads(to_json(report)),
        "diagnostics": diagnostics and {name: pack(rows) for name, rows in diagnostics.items()},
        "response": model.response,
        "level": model.level,
        "default_level": model.default_level,
        "weighting": model.weighting,
        "design": {
            "factors": [factor.model_dump() for factor in design.factors],
            "terms": design.terms,
            "file_positions": design.inputs.file_positions and asdict(design.inputs.file_positions),
            "absorbed": [(at, *term) for term, at in design.absorbed],
            "inputs": design.formula_inputs
            and [factor.model_dump() for factor in design.inputs.factors],
            "link": design.link,
        },
        "lows": pack(model.reach.lows),
        "highs": pack(model.reach.highs),
        "thin": pack(model.reach.thin),
        "typical": pack(model.reach.typical),
        "method": method.selectors()
        | {name: getattr(method, name) for name in method.stored_options},
        "state": model.fitted.state(),
        "sample": {name: pack(values) for name, values in vars(model.sample).items()},
        "warnings": [],
    }
    return sealed(document)
