"""The stored form of what sets a group of a stack apart: its noise, its errors, its warnings."""

from typing import Any, Literal

from fitline.design.design import Design
from fitline.fields import Strict, to_json
from fitline.methods.noise import StoredNoise, noise_state
from fitline.methods.stacked import Remark
from fitline.notices import Notice
from fitline.stored import read_part, require


class _StoredRemark(Strict):
    standard_errors: Literal["classical", "hc3", "hac", "ar1"]
    noise: StoredNoise | None
    of_terms: dict[str, list[float]]
    metrics: dict[str, float]
    warnings: list[Notice]


def write_remark(remark: Remark) -> bytes:
    return to_json(remark._asdict() | {"noise": remark.noise and noise_state(remark.noise)})


def read_remark(fields: dict[str, Any], design: Design) -> Remark:
    stored = read_part(_StoredRemark, fields, "groups")
    require(all(len(own) == len(design.terms) for own in stored.of_terms.values()), "groups")
    return Remark(
        stored.standard_errors,
        stored.noise.noise(design) if stored.noise else None,
        stored.of_terms,
        stored.metrics,
        stored.warnings,
    )
