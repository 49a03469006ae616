import csv
import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plumehound.errors import InputError
from plumehound.readings import read_readings, table

HEADER = ["time_s", "sensor", "x_m", "y_m", "z_m", "concentration", "wind_speed_mps", "wind_from_deg"]
ROWS = [
    [str(60 * minute), name, x, y, "2.4", f"{2.088 + minute + index:.3f}", "1.5", "270"]
    for minute in range(4)
    for index, (name, x, y) in enumerate([("A", "-10.5", "3.25"), ("B", "20.5", "-7.75")])
]
FIELDS = ("sensor", "x_m", "y_m", "z_m", "concentration", "wind_east_mps", "wind_north_mps")


def text_of(header=HEADER, rows=ROWS, delimiter=",", **options):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n", **options).writerows([header, *rows])
    return out.getvalue()


def changed(column, change, rows=ROWS):
    index = HEADER.index(column)
    return [[*row[:index], change(row[index]), *row[index + 1 :]] for row in rows]


def stamped(pattern, start=datetime(2024, 5, 14, 23, 58, tzinfo=UTC)):
    rows = changed("time_s", lambda cell: (start + timedelta(seconds=int(cell))).strftime(pattern))
    return text_of(["Time", *HEADER[1:]], rows)


@pytest.fixture
def read(tmp_path):
    def read(text, *arguments):
        path = tmp_path / "log.csv"
        path.write_bytes(text.encode())
        return read_readings(path, *arguments)

    return read


def test_the_clean_file(read):
    readings = read(text_of())
    assert readings.sensors == ("A", "B")
    assert readings.time_s.tolist() == [0, 0, 60, 60, 120, 120, 180, 180]
    assert readings.concentration[:2].tolist() == [2.088, 3.088]
    assert (readings.wind_east_mps[0], readings.wind_north_mps[0]) == pytest.approx((1.5, 0))
    assert not readings.skipped


SPELLINGS = {
    "semicolons and decimal commas": text_of(delimiter=";").replace(".", ","),
    "quoted decimal commas": text_of(quoting=csv.QUOTE_ALL).replace(".", ","),
    "tabs": text_of(delimiter="\t"),
    "spaces": text_of(delimiter=" "),
    "Windows": "\ufeff" + text_of().replace("\n", "\r\n"),
    "title and empty rows": "Site report; May, 2024\n,,,\n\n" + text_of().replace("\n60", "\n,,,,\n\n60"),
    "worded headers": text_of([name.replace("_", " ").title() for name in HEADER]),
    "units row": text_of(rows=[["min", "", "m", "m", "m", "ppm", "m/s", "deg"]])
    + text_of(rows=changed("time_s", lambda cell: str(int(cell) // 60))).split("\n", 1)[1],
    "km/h": text_of([*HEADER[:6], "Wind speed (km/h)", "WD"], changed("wind_speed_mps", lambda _: "5.4")),
    "units in cells": text_of(rows=changed("concentration", lambda cell: cell + " ppm")),
    "compass points": text_of(rows=changed("wind_from_deg", lambda _: "W")),
    "components": text_of(
        [*HEADER[:6], "wind_east_mps", "wind_north_mps"], changed("wind_from_deg", lambda _: "0")
    ),
    "toward": text_of([*HEADER[:7], "wind_to_deg"], changed("wind_from_deg", lambda _: "90")),
    "reversed": text_of(rows=ROWS[::-1]),
    "no names": text_of([HEADER[0], *HEADER[2:]], [[row[0], *row[2:]] for row in ROWS]),
    "one anemometer": text_of(rows=[row if row[1] == "A" else [*row[:6], "", "n/a"] for row in ROWS]),
    "typeset minus": text_of().replace("-", "−"),
    "ISO": stamped("%Y-%m-%dT%H:%M:%SZ"),
    "day first": stamped("%d/%m/%Y %H:%M"),
    "month first": stamped("%m/%d/%Y %I:%M:%S %p"),
    "one day, either order": stamped("%d/%m/%Y %H:%M", datetime(2024, 2, 1, 9, tzinfo=UTC)),
    "month names": stamped("%d %b %Y %H:%M:%S"),
    "clock past midnight": stamped("%H:%M:%S"),
    "date beside time": stamped("%d.%m.%Y,%H:%M:%S").replace('"', "").replace("Time", "Date,Time"),
    "milliseconds": text_of(
        ["timestamp", *HEADER[1:]], changed("time_s", lambda cell: str(1715000000000 + 1000 * int(cell)))
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_other_spellings_give_the_clean_result(read, spelling):
    clean, other = read(text_of()), read(SPELLINGS[spelling])
    assert other.time_s - other.time_s[0] == pytest.approx(clean.time_s)
    for name in FIELDS:
        assert getattr(other, name) == pytest.approx(getattr(clean, name), abs=1e-9)


def test_a_loggers_own_names(read):
    text = text_of(["Zeit", "Nr", "Ost", "Nord", "z_m", "Gas [ppb]", "WG (knots)", "WR"])
    names = {"time_s": "zeit", "x_m": "Ost", "y_m": "Nord", "concentration": "Gas [ppb]"}
    readings = read(text, names | {"wind_speed_mps": "WG (knots)", "wind_from_deg": "WR"})
    assert readings.unit == "ppb"
    assert readings.wind_east_mps[0] == pytest.approx(1.5 * 0.51444, rel=1e-4)


def test_latitude_and_longitude(read):
    rows = [["0", "A", "-105.14", "40.59", *ROWS[0][4:]], ["0", "B", "-105.139", "40.591", *ROWS[0][4:]]]
    rows.append(["0", "C", "0", "0", *ROWS[0][4:]])
    readings = read(text_of(["time", "sensor", "Lon", "Lat", *HEADER[4:]], rows), None, (40.59, -105.14))
    assert readings.x_m == pytest.approx([0, 84.65], abs=0.02)
    assert readings.y_m == pytest.approx([0, 111.05], abs=0.02)
    assert readings.frame.to_degrees(readings.x_m[1], readings.y_m[1]) == pytest.approx((40.591, -105.139))


def test_skipped_rows_are_reported_by_line(read):
    rows = [list(row) for row in ROWS] + [ROWS[7], ["9000", *ROWS[0][1:6], "", ""]]
    rows[1][5], rows[2][5], rows[3][2] = "", "-9999", "#VALUE!"
    readings = read("Title\n" + text_of(rows=rows))
    assert len(readings) == 5
    assert [(one.count, one.lines) for one in readings.skipped] == [
        (1, (6,)),
        (2, (4, 5)),
        (1, (12,)),
        (1, (11,)),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (text_of(rows=[]), "no readings"),
        (text_of(HEADER[:6], [row[:6] for row in ROWS]), "wind is missing"),
        (text_of(rows=changed("wind_from_deg", lambda _: "")), "wind is missing"),
        (text_of([*HEADER[:4], "concentration", *HEADER[5:]]), "could both be"),
        (text_of().replace(".", ",").replace("time,s", "time_s"), "commas mark decimals"),
        (text_of(rows=changed("x_m", lambda cell: f"({cell})")), r"line 2: cannot read '\(-10.5\)'"),
        (text_of(rows=changed("x_m", lambda _: "1,5")).replace("2.088", '"2,5"'), "decimals or thousands"),
        (stamped("%d/%m/%Y %H:%M", datetime(2024, 2, 1, 23, 58, tzinfo=UTC)), "day from the month"),
        (stamped("%Y-%m-%dT%H:%M:%S").replace("23:58:00", "23:58:00Z"), "time zone"),
        (text_of().encode("utf-16").decode("latin-1"), "UTF-8"),
        ("x" * 200_000, "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unusable_file_gets_its_cause(read, text, cause):
    with pytest.raises(InputError, match=rf"log\.csv: .*{cause}"):
        read(text)


def test_too_many_rows_are_refused(read, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 5)
    with pytest.raises(InputError, match="more than 5 rows"):
        read(text_of())


@given(st.integers(0, len(text_of())), st.integers(0, 30), st.text('0123456789.,;:-e"\n/ nif', max_size=8))
def test_damage_gives_finite_readings_or_a_message(tmp_path_factory, at, length, junk):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(text_of()[:at] + junk + text_of()[at + length :])
    try:
        readings = read_readings(path)
    except InputError:
        return
    assert np.isfinite(readings.time_s + readings.x_m + readings.concentration + readings.wind_east_mps).all()
