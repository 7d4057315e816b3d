import csv
import io
from datetime import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fitline.tables.files.writer import append_columns
from tests.tables.files.samples import CLEAN, CONTENT, content, parquet, read, xlsx


def appended(*arguments):
    return b"".join(append_columns(*arguments))


def written(data, **answers):
    return appended(read(data), {name: np.array(x, float) for name, x in answers.items()})


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        "Title\n" + CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ",").encode("cp1252"),
        xlsx(data=[list(CONTENT), *zip(*CONTENT.values(), strict=True)]),
        parquet(CONTENT),
    ],
    ids=["commas", "tabs", "semicolons", "xlsx", "parquet"],
)
def test_the_table_reads_back_with_its_answers(data):
    output = written(data, prediction=[0.1 + 0.2, np.nan, -1e-300])
    assert output.startswith(b"\xef\xbb\xbf")
    assert content(output) == CONTENT | {"prediction": [0.1 + 0.2, None, -1e-300]}


def test_a_semicolon_file_gets_decimal_commas_with_one_reading():
    output = written("a;b\n1;2\n", prediction=[1.234])
    assert output == b"a;b;prediction\r\n1;2;1,2340\r\n"
    assert content(output)["prediction"] == [1.234]


def test_stored_numbers_and_text_share_one_decimal_mark():
    output = written(xlsx(data=[["x"], [1.234], ["2,5"]]), prediction=[1, 2.5])
    assert content(output) == {"x": [1.234, 2.5], "prediction": [1, 2.5]}


def test_names_do_not_clash():
    output = written("Prediction,prediction_2\n1,2\n", prediction=[3])
    assert list(content(output)) == ["Prediction", "prediction_2", "prediction_3"]


def test_a_headerless_table_gets_names():
    assert written("1\t2\n", prediction=[3]) == b"x1\tx2\tprediction\r\n1\t2\t3.0\r\n"


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "\uff1d1"])
def test_text_never_becomes_a_formula(text):
    data = f'"{text}",x\n"{text}",-1.5\nb,-2e-3\n'
    output = written(data, prediction=[-1, 2])
    rows = list(csv.reader(io.StringIO(output.decode("utf-8-sig"))))
    assert rows[0][0] == rows[1][0] == f"'{text.strip()}"
    assert [row[1:] for row in rows[1:]] == [["-1.5", "-1.0"], ["-2e-3", "2.0"]]
    assert content(output) == content(data) | {"prediction": [-1, 2]}


@pytest.mark.parametrize("text", ["a,=1+1", "a;@b", "a\t+b", 'a,""-b'])
def test_no_other_delimiter_uncovers_a_formula(text):
    data = f'note;x\n"{text}";1\n'
    output = written(data, prediction=[2]).decode()
    for delimiter in ",;\t":
        for row in csv.reader(io.StringIO(output), delimiter=delimiter):
            assert not any(cell.startswith(tuple("=+-@")) for cell in row)
    assert content(output)["note"] == content(data)["note"]


def test_typed_columns_are_written_so_that_they_read_back():
    columns = {
        "t": np.array(["2024-01-31T09:30", "NaT"], "M8[us]"),
        "took": np.array([-90, 3000], "m8[m]").astype("m8[s]"),
        "v": [np.nan, 1.234],
        "n": [2**40, None],
    }
    output = written(parquet(columns), prediction=[np.inf, 2])
    assert content(output) == content(parquet(columns)) | {"prediction": [None, 2]}


def test_arrow_keeps_types_and_gives_them_to_text():
    answers = {"prediction": np.array([1, np.nan, 3])}
    typed = pa.table({"n": pa.array([1, 2, None], pa.int8()), "tags": [[1], [], [2]]})
    output = pa.ipc.open_stream(appended(read(parquet(typed)), answers, "arrow")).read_all()
    assert output.to_pydict() == typed.to_pydict() | {"prediction": [1, None, 3]}
    assert output["n"].type == pa.int8()
    output = appended(read(CLEAN), answers, "arrow")
    assert content(output) == CONTENT | {"prediction": [1, None, 3]}
    assert pa.ipc.open_stream(output).schema.types[:3] == [
        pa.timestamp("us"),
        pa.large_string(),
        pa.float64(),
    ]


def as_arrow(data):
    output = appended(table := read(data), {"p": np.zeros(table.n_rows)}, "arrow")
    return pa.ipc.open_stream(output).read_all()


def test_text_stays_text_where_a_number_would_lose_some_of_it():
    codes = {
        "zip": ["01234", "99999"],
        "id": ["9007199254740993", "9007199254740992"],
        "country": ["NA", "NA"],
        "phone": ["+4917612345", "+4917612346"],
        "well": ["1E01", "1E02"],
        "version": ["1.9", "1.10"],
        "part": ["4010-01", "5020-11"],
        "epoch": ["1700000000.123456789", "1700000001.123456789"],
        "stamp": ["2024-01-01T10:00:00.123456789Z", "2024-01-01T10:00:01Z"],
        "host": ["192.168.100.200", "172.116.100.101"],
        "sizes": ['"1,2"', '"3,4"'],
        "marked": ["1", "***"],
        "local": ["2024-01-01T00:30:00+01:00", "2024-07-01T00:30:00+02:00"],
    }
    rows = zip(["0.50", "0"], *codes.values(), strict=True)
    found = as_arrow("\n".join(map(",".join, [["a", *codes], *rows])))
    assert found.to_pydict() == {"a": [0.5, 0], **codes, "sizes": ["1,2", "3,4"], "p": [0, 0]}


@pytest.mark.parametrize("repeats", [1, 2000])
def test_versions_are_told_from_prices_and_readings(repeats):
    rows = "1.9,1.90,1.9\n1.10,1.10,1.15\n2.0,2.25,2.0\n" * repeats
    found = as_arrow("version,price,reading\n" + rows).slice(0, 3).to_pydict()
    assert as_arrow("fy\n2005-06\n2006-07\n2007-08\n")["fy"].to_pylist()[0] == "2005-06"
    assert found["version"] == ["1.9", "1.10", "2.0"]
    assert (found["price"], found["reading"]) == ([1.9, 1.1, 2.25], [1.9, 1.15, 2.0])


def test_the_text_of_a_workbook_stays_text():
    found = as_arrow(xlsx(data=[["code", "x"], ["123", 1.5], ["1.10", 2.5]])).to_pydict()
    assert (found["code"], found["x"]) == (["123", "1.10"], [1.5, 2.5])


def test_typed_columns_and_row_numbers_come_back_as_they_came():
    frame = pd.DataFrame(
        {
            "t": pd.date_range("2024-01-01", periods=3, tz="Europe/Berlin"),
            "india": pd.date_range("2024-01-01", periods=3, tz="+05:30"),
            "week": pd.period_range("2024-01", periods=3, freq="W"),
            "clock": [time(9, 30)] * 3,
        },
        index=[10, 20, 35],
    )
    found = as_arrow(frame.to_parquet()).to_pandas()
    assert found.pop("__index_level_0__").tolist() == [10, 20, 35]
    pd.testing.assert_frame_equal(found.drop(columns="p"), frame.reset_index(drop=True))


def test_in_csv_a_list_or_a_structure_is_json_and_bytes_are_hexadecimal():
    columns = {
        "tags": [["é", "b"], None],
        "place": [{"n": 1}, {"n": 2}],
        "raw": [b"\x01\xff", b""],
    }
    rows = csv.reader(written(parquet(columns), p=[1, 2]).decode("utf-8-sig").splitlines())
    assert [row[:3] for row in rows][1:] == [
        ['["é", "b"]', '{"n": 1}', "01ff"],
        ["", '{"n": 2}', ""],
    ]


def test_in_csv_a_time_keeps_its_offset_and_a_workbooks_text_its_characters():
    times = pd.to_datetime(["2024-01-05 12:00", None, "2024-07-05 12:00"]).tz_localize(
        "America/St_Johns"
    )
    output = written(parquet({"t": times}), p=[1, 2, 3]).decode().splitlines()
    assert output[1:] == ["2024-01-05 12:00:00-03:30,1.0", ",2.0", "2024-07-05 12:00:00-02:30,3.0"]
    sheet = xlsx(data=[["x", "code"], [1.5, "007"], [2.5, "1.10"]])
    assert written(sheet, p=[1, 2]) == b"x,code,p\r\n1.5,007,1.0\r\n2.5,1.10,2.0\r\n"


def test_an_id_is_no_date_and_a_row_is_no_comment():
    assert as_arrow("id,x\n200101,1\n200102,2\n")["id"].to_pylist() == [200101, 200102]
    assert content(written('id,x\n"# 1",1\nB,2\nC,3\n', p=[1, 2, 3]))["id"] == ["# 1", "B", "C"]
