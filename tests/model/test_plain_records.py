"""One record that needs no reading takes a short cut, which must change nothing."""

import numpy as np
import pytest

import fitline

_rng = np.random.default_rng(0)
DATA = {
    "area": _rng.uniform(30, 200, 90),
    "town": _rng.choice(["east", "West", "'=1", "7"], 90),
    "lot": _rng.integers(3, size=90),
    "y": _rng.uniform(1, 9, 90),
}
CHANGES = [
    *({"area": cell} for cell in (90, 90.5, "90,5", True, None, 10**400, 1e308, -1, [1])),
    *({"town": cell} for cell in ("West", "west", " east", "'=1", "=1", 7, 7.0, "north", "", None)),
    *({"lot": cell} for cell in (2, 2.0, "2", 9, False, 2**70)),
    {"Area": 3},
    {" area": 3},
    {"other": {"a": 1}},
]


@pytest.fixture(
    scope="module",
    params=[
        {"categorical": ["town", "lot"]},
        {"formula": "log(y) ~ log(area) * town + lot"},
        {"x": ["area"], "y": "y", "by": ["town", "lot"]},
    ],
    ids=str,
)
def model(request):
    return fitline.fit(data=DATA, **request.param)


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: str(change)[:20])
def test_a_lone_record_is_answered_as_it_is_among_others(model, change):
    def first_answer(n_copies):
        try:
            found = model.predict([{"area": 50.0, "town": "east", "lot": 1} | change] * n_copies)
        except fitline.FitlineError as error:
            return error.faults[0].pointer
        return found.to_dict()["predictions"][:1], [w["code"] for w in found.warnings]

    alone, among = first_answer(1), first_answer(2)
    assert alone == (among if isinstance(among, str) else (pytest.approx(among[0]), among[1]))
