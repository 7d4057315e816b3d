"""month, weekday and hour are those of the local clock, as pandas gives them."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fitline

FORMULA = "y ~ month(t) + weekday(t) + hour(t)"
FORMS = {
    "pandas": lambda frame: frame,
    "pandas on Arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "Arrow": pa.table,
    "objects": lambda frame: frame.assign(t=frame.t.astype(object)),
    "ISO 8601": lambda frame: frame.assign(t=frame.t.map(pd.Timestamp.isoformat)),
    "compact": lambda frame: frame.assign(t=frame.t.dt.strftime("%Y%m%dT%H%M%S%z")),
}


def readings(zone):
    times = pd.date_range("2023-01-01", periods=1800, freq="5h", tz="UTC").tz_convert(zone)
    y = 50.0 * (times.month == 12) + 20 * (times.day_of_week == 0) + 7 * (times.hour == 9)
    return pd.DataFrame({"t": times, "y": y})


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/St_Johns", "+05:30", "UTC"])
@pytest.mark.parametrize("form", FORMS)
def test_the_calendar_is_local(form, zone):
    frame = readings(zone)
    model = fitline.fit(data=FORMS[form](frame), formula=FORMULA)
    found = {term["name"]: term["estimate"] for term in model.terms if abs(term["estimate"]) > 1e-9}
    assert found["month(t)[Dec]"] == pytest.approx(50)
    assert found["hour(t)[9]"] == pytest.approx(7)
    for query in (frame, FORMS[form](frame), frame.assign(t=frame.t.dt.tz_localize(None))):
        assert model.predict(query).predictions == pytest.approx(frame.y, abs=1e-9)


def test_a_model_of_utc_takes_a_query_to_utc():
    frame = readings("UTC")
    model, query = fitline.fit(data=frame, formula=FORMULA), frame.t.dt.tz_convert("Asia/Tokyo")
    assert model.predict(query).predictions == pytest.approx(frame.y, abs=1e-9)


def test_in_a_format_in_groups_in_pieces_and_once_stored(tmp_path):
    frame, log_form = readings("Europe/London"), "%d/%b/%Y:%H:%M:%S %z"
    (folder := tmp_path / "parts").mkdir()
    for name, part in (("1", frame[:300]), ("2", frame[300:])):
        pl.from_pandas(part).write_parquet(folder / f"{name}.parquet")
    logged = frame.assign(t=frame.t.dt.strftime(log_form))
    hosts = pd.concat([frame.assign(host=name) for name in "abcde"])
    for model in (
        fitline.fit(data=logged, formula=FORMULA, date_format=log_form),
        fitline.fit(data=folder, formula=FORMULA),
        fitline.fit(data=hosts, formula=FORMULA, by="host"),
    ):
        model.save(tmp_path / "model.json")
        found = fitline.load(tmp_path / "model.json").predict(hosts).predictions
        assert found == pytest.approx(hosts.y, abs=1e-9)


def test_londons_winter_is_local_too_and_a_local_time_has_no_z():
    times = pd.date_range("2024-01-01", periods=240, freq="h", tz="Europe/London")
    model = fitline.fit(data=pd.DataFrame({"t": times, "y": times.hour}), formula="y ~ hour(t)")
    noon = pd.Series(pd.to_datetime(["2024-07-01 12:00"]).tz_localize("Europe/London"))
    assert model.predict(noon).predictions == pytest.approx([12])
    assert model.columns[0]["origin"] == "2024-01-01T00:00:00"


@pytest.mark.parametrize("zones", [("UTC", "-05:00"), ("-05:00", "UTC")])
def test_a_group_in_utc_stays_so_beside_local_ones(zones, tmp_path):
    frames = [FORMS["ISO 8601"](readings(zone)[:240]) for zone in zones * 5]
    noise = pd.Series(range(240)) ** 2 % 11 / 10
    frames = [f.assign(host=f"h{at}", y=f.y + noise) for at, f in enumerate(frames)]
    fitline.fit(data=pd.concat(frames), formula="y ~ t + hour(t)", by="host").save(tmp_path / "m")
    one_instant = ["2023-01-09T09:00Z", "2023-01-09T04:00-05:00"]
    query = {"host": [f"h{at // 2}" for at in range(20)], "t": one_instant * 10}
    found = fitline.load(tmp_path / "m").predict(query).predictions
    for at, frame in enumerate(frames):
        alone = fitline.fit(data=frame, formula="y ~ t + hour(t)").predict({"t": one_instant})
        assert found[2 * at : 2 * at + 2] == pytest.approx(alone.predictions, abs=1e-9)
