"""A long file has its decimals parsed as it is split, which must change nothing but the speed."""

import numpy as np
import pytest

from fitline.errors import FitlineError
from fitline.limits import Limits
from fitline.tables.files.formats import splitting
from fitline.tables.files.options import ReadOptions
from fitline.tables.files.reader import read_table
from fitline.tables.line_index import LineIndex

N_ROWS = 4000
ODD_CELLS = [
    *("", " ", "NA", "nan", "inf", "1e999", "abc", "<0.5", "-99.99", "$3.5", "1.2.3", "−2.5"),
    *(" 2.5", "2.5 ", "2,5", "2,5 ", "1.234", "1,234", "1.234,5", '"2.5"', '"1,234.5"', '""'),
    *("+.5", "5.", "0x10", "1_000", "Total", "2.5;2.5", "2.5,2.5", "2.5\n", "2.5\n# note"),
]


def outcome(text):
    try:
        table = read_table(text, ReadOptions(), Limits())
    except FitlineError as error:
        return error.detail
    found = [table.names, table.reading, table.n_rows, table.empty_lines.tolist()]
    for at in range(len(table.names)):
        try:
            found.append(table.column(at, None).values.tobytes())
        except FitlineError as error:
            found.append(error.detail)
        found.append(table.given(at).texts.tolist())
    return found


@pytest.mark.parametrize("seed", range(120))
def test_decimals_parsed_at_once_read_as_their_text_would(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    delimiter, mark = [(",", "."), (";", ","), ("\t", ","), (";", "."), (" ", ".")][seed % 5]
    numbers = rng.normal(0, 20, (N_ROWS, rng.integers(1, 4))).round(rng.choice([1, 3, 9]))
    rows = [[str(number).replace(".", mark) for number in row] for row in numbers.tolist()]
    if rng.random() < 0.5:
        rows = [[f"{13 + at % 15}.01.2024", *row] for at, row in enumerate(rows)]
    names = list("abcd"[: len(rows[0])])
    for odd in rng.choice(ODD_CELLS, rng.integers(3)):
        for at in rng.integers(100, N_ROWS, rng.choice([1, 1, 1000])):
            rows[at][rng.integers(len(names))] = odd
    if rng.random() < 0.1:
        rows[rng.integers(100, N_ROWS)].pop()
    end = str(rng.choice(["\n", "\r\n"]))
    text = end.join(map(delimiter.join, [names, *rows])) + end * int(rng.integers(3))
    text += f"{end}Source: the lab" * (rng.random() < 0.2)
    as_text = outcome(text.encode())
    monkeypatch.setattr(splitting, "_ROWS_WORTH_PARSING", 0)
    assert outcome(text.encode()) == as_text


@pytest.mark.parametrize("longest", [1, 3, 40, 3000])
def test_every_line_is_found(longest):
    rng = np.random.default_rng(longest)
    lines = [b"x" * length for length in rng.integers(longest, size=600_000 // (longest + 30))]
    index = LineIndex(b"\n".join(lines))
    assert index.n_line_ends == len(lines) - 1
    assert [index.line(number) for number in range(1, len(lines) + 1)] == lines
    assert index.start_of(len(lines) + 1) == len(index.text)
    assert index.before(8).text == b"\n".join([*lines[:7], b""])
