import pytest

from fitline.errors import UnreadableTableError
from tests.data.files.samples import assert_mentions, read, refusal, xlsx

HEADER = "firm,staff,sales\n"
ROWS = "Shell,10,1.5\nEni,25,2.5\nOMV,7,8.25\n"


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        (ROWS + "Total,42,12.25\n", 5),
        (ROWS + "TOTAL (3 firms),,12.3\n", 5),
        (ROWS + "Summe,14,12.25\n", 5),
        (ROWS + "合计,42,12.25\n", 5),
        (ROWS + "Average,14,4.08\n", 5),
        (ROWS + "Grand Total,900,900\n", 5),
        (ROWS + "Total,42,12.25\nMean,14,4.08\n", 5),
        (ROWS + "Total,42,12.25\nBP,1,1\n", 5),
        (ROWS + "West total,42,12.25\n" + ROWS + "East total,42,12.25\n", 5),
        (ROWS + "Total,30,9\nTotal,72,21.25\n", 6),
        (ROWS + ",Total,99\n", 5),
        ("Total,42,12.25\n" + ROWS, 2),
        (ROWS + ROWS + ",84,24.5\n", 8),
        (ROWS + ROWS + "Yhteensä,84,24.5\n", 8),
    ],
)
def test_a_totals_row_is_refused_before_any_column_is_used(rows, line):
    with pytest.raises(UnreadableTableError, match=f"line {line}, .*totals row.*Delete"):
        read(HEADER + rows)


def test_totals_in_other_forms():
    assert_mentions(refusal("a;y\nb;1,5\nc;2,5\nd;3\nGesamt;7\n"), "line 5", "totals row")
    rows = [["a", "y"], ["b", 1], ["c", 2], ["d", 4], ["Total", 7]]
    assert_mentions(refusal(xlsx(data=rows)), "row 5", "totals row")


@pytest.mark.parametrize(
    "rows",
    [
        ROWS + "Total,30,9\n",
        ROWS + "Total,300,900\n",
        "Total,30,9\n" + ROWS,
        "Shell,1,5\nEni,2,6\nTotal,3,7\n",
        ROWS + "Total Energies,30,9\n",
        (ROWS + "Total,30,9\n") * 3 + ROWS + "Total,42,9\n",
        "a,1,2\nb,2,4\nc,3,6\nd,4,8\ne,10,20\n",
        "".join(f"a,{x},{2 * x}\n" for x in (-3, -2, -1, 1, 2, 3, 0)),
        "a,1e308,1\n" * 8 + "Total,1,1\n",
    ],
)
def test_honest_rows_are_kept(rows):
    assert read(HEADER + rows).n_rows == rows.count("\n")
