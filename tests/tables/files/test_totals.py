import numpy as np
import pandas as pd
import pytest

from fitline.errors import UnreadableTableError
from tests.tables.files.samples import assert_mentions, read, refusal, xlsx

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
        (ROWS + "Total,42,12.25\nMean,14,4.08\n", 5),
        (ROWS + "Total,42,12.25\nBP,1,1\n", 5),
        (ROWS + "West total,42,12.25\n" + ROWS + "East total,42,12.25\n", 5),
        (ROWS + "Total,30,9\nTotal,72,21.25\n", 6),
        (ROWS + ",Total,12.25\n", 5),
        ("Total,42,12.25\n" + ROWS, 2),
        (ROWS + ROWS + ",84,24.5\n", 8),
        (ROWS + ROWS + "Yhteensä,84,24.5\n", 8),
    ],
)
def test_a_totals_row_is_refused_before_any_column_is_used(rows, line):
    with pytest.raises(UnreadableTableError, match=f"line {line}, .*(totals|summary) row.*Delete"):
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


STANDARDS = "id,conc,abs\nS1,1,1.5\nS2,2,2.5\nS3,4,3.6\nS4,8,7.7\n"


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ("Mean,3.8,3.8\n", 6),
        ("Mean of all,3.8,3.8\n", 6),
        ("Average,4,4\n", 6),
        ("Mean,3.8,3.8\nSD,3.1,2.7\n", 6),
        ("SD,3.1,2.7\n", 6),
        ("SD (n=4),,2.72\n", 6),
        ("Min,1,1.5\nMax,8,7.7\n", 6),
        ("Median,3,3.05\n", 6),
        (",15,15.3\n", 6),
        (",3.75,3.83\n", 6),
        ("\nSlope,0.89,0.05\nIntercept,0.49,0.2\n", 7),
        ("Slope,0.874,0.05\nIntercept,0.55,0.2\nLOD,0.7,\n", 6),
        ("\nSlope,0.89,0.05\n", 7),
        ("\nTotal,99,99\n", 7),
        ("\nResults,,\nSlope,0.89,0.05\n", 7),
    ],
)
def test_summary_rows_are_refused(rows, line):
    with pytest.raises(UnreadableTableError, match=f"line {line}, .*(totals|summary) row.*Delete"):
        read(STANDARDS + rows)


@pytest.mark.parametrize(
    "text",
    [
        STANDARDS + "SD,5,4.9\n",
        STANDARDS + "SD,5,4.9\nSE,6,6.1\n",
        STANDARDS + "Max,5,4.9\n",
        STANDARDS + "Median,9,9\n",
        STANDARDS + "Grand Total,9,9\n",
        STANDARDS + "Slope,5,4.9\n",
        STANDARDS + "S5,15,15.3\n",
        STANDARDS + ",16,15.3\n",
        STANDARDS.replace("\n", "\n\n") + "Total,5,4.9\n",
        "fill,n,error\nmean,1,5\nknn,1,3\nmean,2,4\nknn,2,2\nmean,3,9\n",
        "name,a,b\nMean,1,2\nMedian,3,4\nSD,5,6\n",
        "film,stars\nUp,8\nIt,6\nHer,8\nMean Girls,7\n",
        "conc,abs\n" + "".join(f"{x},{10 * x}\n" for x in (1, 2, 3, 4, 5, 10, 25)),
        "conc,abs,note\n" + "".join(f"{x},{x / 10},\n" for x in (1, 2, 3, 4, 5, 10, 25)),
    ],
)
def test_rows_that_only_resemble_summaries_are_kept(text):
    assert read(text).n_rows == len(text.split("\n")) - text.split("\n").count("") - 1


def test_the_sum_of_many_rows_is_no_coincidence_even_in_proportional_columns():
    rows = "".join(f"{x},{2 * x}\n" for x in [*range(1, 21), 210])
    assert_mentions(refusal("a,b\n" + rows), "line 22", "totals row")


REGIONS = "A,10,120\nB,20,210\nC,30,330\nD,40,410\n"
STATES = REGIONS + "E,5,55\nF,7,71\nG,8,90\n"


@pytest.mark.parametrize(
    ("text", "lines", "n_rows"),
    [
        (HEADER + "United States,120,1286\n" + STATES, "3-", 7),
        (HEADER + "United States,120,1286\n" + STATES + "\nSource: a census\n", "3-9", 7),
        (HEADER + REGIONS + "France,100,1070\n", "2-5", 4),
        (
            (HEADER + "US,120,1286\n" + STATES).replace("\n", ",2020\n").replace("2020", "t", 1),
            "3-",
            7,
        ),
    ],
)
def test_a_total_under_any_name_at_either_end(text, lines, n_rows):
    assert_mentions(refusal(text), "totals row", f"`lines` to {lines} ")
    table = read(text, lines=lines)
    assert (table.names[0], table.n_rows) == ("firm", n_rows)


def test_the_remedy_for_a_subtotal_says_what_else_it_leaves_out():
    text = "id,x,y\na,1,2\nb,2,5\nc,4,6\nSubtotal,7,13\nd,5,8\ne,6,9\n"
    with pytest.raises(
        UnreadableTableError, match=r"2-4 to leave it out, with the 2 row\(s\) below"
    ):
        read(text)


SHOPS = {"N": [(1, 12), (2, 14), (4, 18)], "S": [(3, 16), (5, 20), (6, 22), (9, 28)]}


def rolled_up(null="", with_grand_total=True):
    def total(rows):
        return ",".join(str(sum(column)) for column in zip(*rows, strict=True))

    lines = []
    for region, rows in SHOPS.items():
        lines += [*(f"{region},s{a},{a},{b}" for a, b in rows), f"{region},{null},{total(rows)}"]
    return lines + [f"{null},{null},{total(SHOPS['N'] + SHOPS['S'])}"] * with_grand_total


@pytest.mark.parametrize("null", ["", "NULL"])
@pytest.mark.parametrize("with_grand_total", [True, False])
@pytest.mark.parametrize("step", [1, -1])
def test_the_subtotals_of_sql_have_no_key(null, with_grand_total, step):
    text = "\n".join(["region,shop,a,b", *rolled_up(null, with_grand_total)[::step]])
    error = refusal(text)
    assert_mentions(error, "totals row", "and the subtotals")
    assert "to leave it out" not in error.detail
    assert read(text, lines="2-").n_rows == 9 + with_grand_total


def test_rows_that_only_lack_a_name_are_kept():
    text = "shop,a,b\nu,1,12\nv,2,14\n,9,1\nw,4,18\nx,3,16\ny,5,20\n,12,50\n"
    assert read(text).n_rows == 7


@pytest.mark.parametrize("count", [2, 8])
def test_lines_is_no_remedy_for_several_subtotals(count):
    error = refusal(HEADER + (ROWS + "Subtotal,42,12.25\n") * count)
    assert "to leave it out" not in error.detail


@pytest.mark.parametrize(
    "last", ["Total,123,1310", "Total,118,1270", "World total,400,4100", "All,17.1,183.7"]
)
def test_a_total_of_more_than_is_shown_or_a_margin_of_means(last):
    assert_mentions(refusal(f"{HEADER}{STATES}{last}\n"), "line 9", "`lines` to 2-8 ")


def test_a_result_noted_beside_the_table_is_no_label():
    text = "a,b,,,\n1,2.1,,,\n2,3.9,,slope,2.0\n3,6.1,,mean,7\n4,8,,,\n5,10.1,,,\n6,12,,,\n"
    assert read(text).n_rows == 6


ROLLUP = ["E,A,10,150,4", "E,B,20,200,3", "E,C,15,170,4", "E,,45,520,6", "W,A,30,250,5"]
ROLLUP += ["W,B,40,400,2", "W,C,25,310,3", "W,,95,960,7", ",,140,1480,9"]


@pytest.mark.parametrize(
    "rows", [ROLLUP, sorted(ROLLUP[:-1], key=lambda row: -int(row.split(",")[3]))]
)
def test_subtotals_in_any_order_and_beside_a_column_that_does_not_add_up(rows):
    assert_mentions(refusal("\n".join(["region,item,units,sales,buyers", *rows])), "the subtotals")


def test_a_pivot_table_names_its_subtotals_as_their_groups():
    rows = (
        "East,30,350\nA,10,150\nB,20,200\nWest,70,650\nA,30,250\nB,40,400\nGrand Total,100,1000\n"
    )
    assert_mentions(refusal(HEADER + rows), "line 8", "the subtotals")


@pytest.mark.parametrize("pair", ["21,48\n3.5,8\n", "\n3.5,8\n21,48\n"])
def test_a_sum_and_a_mean_with_no_labels(pair):
    text = "x,y\n1,3.5\n2,4.1\n3,7.9\n4,8.2\n5,12\n6,12.3\n" + pair
    assert_mentions(refusal(text), "`lines` to 2-7 ")


def test_among_values_that_are_all_alike_only_the_digits_shown_make_a_mean():
    text = "school,lat,lon\nA,51.45,-2.58\nB,51.48,-2.63\nC,51.41,-2.60\nD,51.46,-2.59\n"
    assert read(text + "All Saints,51.52,-2.61\n").n_rows == 5
    assert_mentions(refusal(text + "Mean,51.45,-2.60\n"), "line 6", "mean")


@pytest.mark.parametrize(
    "text",
    [
        "age,smoker,sick\n34,1,0\n51,0,1\n47,0,0\n,1,1\n29,0,0\n,0,0\n",
        "x,y,note\n1,2,\n2,4,\n3,7,total loss\n4,9,\n5,11,\n",
    ],
)
def test_flags_beside_gaps_and_a_note_with_the_word_total_are_data(text):
    assert read(text).n_rows == text.count("\n") - 1


@pytest.mark.parametrize("name", ["All", "Grand Total", "(all)"])
@pytest.mark.parametrize("figure", ["mean", "median", "max"])
def test_the_margin_of_a_pivot_table_whose_groups_differ_in_size(figure, name):
    rng = np.random.default_rng(0)
    firm = rng.choice(list("abcde"), 300, p=[0.7, 0.1, 0.1, 0.05, 0.05])
    staff, sales = rng.lognormal(size=(2, 300)) + 9 * (firm == "a")
    rows = pd.DataFrame({"firm": firm, "staff": staff, "sales": sales})
    pivot = rows.pivot_table(index="firm", aggfunc=figure, margins=True, margins_name=name)
    text = pivot.to_csv()
    assert_mentions(refusal(text), "line 7", "summary row", "`lines` to 2-6 ")
    assert read(text, lines="2-").n_rows == 6


def test_all_is_a_level_like_any_other_where_it_recurs_or_is_not_last():
    assert read(HEADER + (ROWS + "All,9,3\n") * 2).n_rows == 8
    assert read(HEADER + "All,9,3\n" + ROWS).n_rows == 4


@pytest.mark.parametrize("last", ["All,61,230", "Grand Total,150,2100", "All,,-4000"])
def test_a_margin_that_counts_distinct_or_hidden_rows(last):
    assert_mentions(refusal(f"{HEADER}{REGIONS}{last}\n"), "line 6", "`lines` to 2-5 ")


def measured(n_rows=30):
    x = np.random.default_rng(0).normal(100, 10, n_rows)
    return pd.DataFrame({"x": x, "y": 500 + 2 * x + np.sin(x)})


@pytest.mark.parametrize(
    "figures",
    [
        lambda frame: frame.describe(),
        lambda frame: frame.agg(["count"]),
        lambda frame: frame.agg(["count", "sum"]).rename({"count": "N"}),
        lambda frame: frame.agg(["min", "max", "mean"]),
        lambda frame: frame.agg(["skew", "kurt", "mean", "std"]),
    ],
)
def test_a_block_of_figures_is_refused_from_its_first_row(figures):
    text = pd.concat([measured(), figures(measured())]).to_csv()
    assert_mentions(refusal(text), "line 32,", "`lines` to 2-31 ")


@pytest.mark.parametrize("labels", [["M", "Desvio padrão"], ["", ""], ["17", "18"]])
@pytest.mark.parametrize("figures", [["mean", "std"], ["sem", "sum"], ["var", "mean"]])
def test_two_figures_at_either_end_are_refused_whatever_they_are_called(labels, figures):
    rows = measured(8).round(1)
    block = rows.agg(figures).round(2).set_axis(labels)
    assert_mentions(refusal(pd.concat([rows, block]).to_csv()), "line 10,", "`lines` to 2-9 ")
    assert_mentions(refusal(pd.concat([block, rows]).to_csv()), "line 2,", "`lines` to 4- ")


@pytest.mark.parametrize("figures", [["min", "max", "mean"], ["count", "mean", "std", "max"]])
def test_the_remedy_for_a_block_on_top_leaves_out_all_of_it(figures):
    text = pd.concat([measured(8).agg(figures), measured(8)]).rename_axis("run").to_csv()
    assert_mentions(refusal(text), f"`lines` to {len(figures) + 2}- ")


def test_a_bare_sum_below_five_rows_is_refused():
    assert_mentions(refusal("a,b\n1,7\n2,3\n4,9\n6,1\n8,5\n21,25\n"), "line 7,", "totals row")


def test_a_row_called_n_that_is_no_count_is_data():
    assert read("side,x,y\nE,1,3\nS,2,3\nW,4,8\nN,3,5\n").n_rows == 4


def ledger(label, sizes, columns):
    rng, lines = np.random.default_rng(0), ["item," + ",".join(columns)]
    for size in sizes:
        rows = rng.uniform(5, 90, (size, len(columns))).round(2)
        lines += [f"i{at}," + ",".join(map(str, row)) for at, row in enumerate(rows)]
        lines.append(f"{label}," + ",".join(f"{total:.2f}" for total in rows.sum(axis=0)))
    return "\n".join([*lines, "i0" + ",7" * len(columns)])


@pytest.mark.parametrize("label", ["", "Sous-total", "A Ergebnis", "Välisumma", "i9"])
@pytest.mark.parametrize(
    ("sizes", "columns"), [([3, 4], "ab"), ([6, 5, 4], "a"), ([900] * 3, "ab")]
)
def test_subtotals_are_refused_whatever_they_are_called(label, sizes, columns):
    assert_mentions(refusal(ledger(label, sizes, columns)), f"line {sizes[0] + 2},", "subtotals")
    names, *rows, _ = ledger(label, sizes, columns).splitlines()
    assert_mentions(refusal("\n".join([names, *rows[::-1]])), "line 2,", "subtotals")


@pytest.mark.parametrize("draw", ["geometric", "poisson", "lognormal", "standard_cauchy", "normal"])
def test_honest_rows_do_not_pass_for_subtotals_or_statistics(draw):
    rng = np.random.default_rng(0)
    given = {"geometric": [0.3], "poisson": [1.5], "lognormal": [0, 2]}.get(draw, [])
    for n_rows in range(7, 67):
        frame = pd.DataFrame(getattr(rng, draw)(*given, size=(n_rows, 3)), columns=[*"abc"])
        assert read(frame.to_csv(index=False)).n_rows == n_rows
