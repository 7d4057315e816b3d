import subprocess
import sys

import pytest
from pydantic import ValidationError

from fitline.errors import InvalidInputError
from fitline.tables.files.options import ReadOptions
from tests.tables.files.samples import CLEAN, parquet, read, xlsx


def test_options_come_from_query_strings():
    assert ReadOptions(header="true").header is True
    assert ReadOptions(header="False").header is False
    assert type(ReadOptions(header="1").header) is int
    assert ReadOptions(delimiter="tab").delimiter == "\t"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("header", "0"),
        ("header", "maybe"),
        ("lines", "0-5"),
        ("lines", "9-5"),
        ("lines", "5"),
        ("delimiter", ""),
        ("delimiter", ";;"),
        ("delimiter", '"'),
        ("decimal", ";"),
        ("date_format", "dd/mm/yyyy"),
        ("date_format", "%d/%m"),
        ("date_format", "%Y %Y"),
        ("date_format", "%Y %Z"),
        ("encoding", "klingon"),
        ("encoding", "zlib"),
        ("separator", ","),
    ],
)
def test_bad_values_are_refused_by_name(name, value):
    with pytest.raises(ValidationError) as caught:
        ReadOptions(**{name: value})
    assert [error["loc"] for error in caught.value.errors()] == [(name,)]


def test_options_of_another_format_are_refused_by_name():
    for data, name, value in [
        (CLEAN, "sheet", "1"),
        (xlsx(data=[[1]]), "delimiter", ";"),
        (parquet({"x": [1]}), "header", False),
    ]:
        with pytest.raises(InvalidInputError, match=f"`{name}` does not apply"):
            read(data, **{name: value})


def test_libraries_load_when_first_needed():
    script = """
import sys
from fitline.tables.files.options import ReadOptions
assert not {"polars", "bs4", "fastexcel"} & set(sys.modules)
from fitline.tables.files.reader import read_table
from fitline.limits import Limits
assert "bs4" not in sys.modules
read_table(b"x,y\\n1,2", ReadOptions(), Limits())
assert "fastexcel" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
