"""A CSV that went through a spreadsheet gives the same result, or a message that names the cause."""

import csv
import io
import re

import analysers
import pytest
from analysers import Probe
from support import checked

import traceguard
from traceguard import TraceguardError

ILA = "Sample in Buffer,Sample in Window,TRIGGER,valid,ready,data[15:0]\n"
RADIX = "Radix - UNSIGNED,UNSIGNED,UNSIGNED,HEX,HEX,HEX\n"


def resaved(text, separator=",", quoting=csv.QUOTE_MINIMAL, cell=str, margin=()):
    """As a spreadsheet does it: all rows get one length."""
    rows = list(csv.reader(io.StringIO(text), skipinitialspace=True))
    width, file = max(map(len, rows)), io.StringIO()
    padded = ([*margin, *map(cell, row), *[""] * (width - len(row))] for row in rows)
    csv.writer(file, delimiter=separator, quoting=quoting).writerows(padded)
    return file.getvalue()


FORMS = {
    "semicolons": lambda text: resaved(text, ";", cell=lambda cell: re.sub(r"^(\d+)\.", r"\1,", cell)),
    "tabs": lambda text: resaved(text, "\t"),
    "quotes": lambda text: resaved(text, quoting=csv.QUOTE_ALL),
    "no leading zeros": lambda text: resaved(text, cell=lambda c: str(int(c)) if c.isdigit() else c),
    "an empty column": lambda text: resaved(text, margin=[""]),
    "a byte order mark": lambda text: "\ufeff" + text,
    "carriage returns": lambda text: text.replace("\n", "\r"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n") + ",,,\n  \n",
    "a title": lambda text: "Board 3, run 17\nExported,2024-01-02\n\n" + text,
    "upper case": str.upper,
    "lower case": str.lower,
    "no last newline": lambda text: text.removesuffix("\n"),
}
PROBES = [Probe("a", 1, [0, 1, 1, 0, 1, 1]), Probe("bus", 8, [0, 9, 0xA0, 0x10, 0xFF, 0xFF])]
LAYOUTS = {
    "ila": analysers.ila_csv(PROBES, window=3),
    "old ila": analysers.ila_csv(PROBES, radix_row=False),
    "signaltap": analysers.signaltap_csv(PROBES),
    "gao": analysers.signaltap_csv(PROBES, gowin=True),
    "litescope": analysers.litescope_csv(PROBES),
    "saleae": analysers.saleae_csv(analysers.pins(PROBES)),
    "sigrok": analysers.sigrok_csv(analysers.pins(PROBES)),
    "plain": "cycle,a,bus\n0,1,0x10\n1,0,0xff\n2,1,0x01\n",
}


def contents(folder, text):
    (folder / "capture.csv").write_text(text, newline="")
    trace = traceguard.load(folder / "capture.csv")
    changes = {name.lower(): trace[name]["value"].to_dict() for name in trace}
    return changes, trace.end_time, trace.window_starts


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_same_values_in_any_form(tmp_path, layout, form):
    assert contents(tmp_path, FORMS[form](LAYOUTS[layout])) == contents(tmp_path, LAYOUTS[layout])


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("0,0,1,1,0,0001\n1,1,0,1,0,1E+05\n", ":4: data[15:0] is '1E+05', so a spreadsheet has taken"),
        (
            "0,0,1,1,0,0001\n1,1,0,1,0,100000\n",
            ":4: data[15:0] is '100000', which is no hexadecimal value",
        ),
        ("0,0,1,1,0,0001\n\n1,1,0,2,0,0001\n", ":5: valid is '2', which is no binary"),
        ("0,0,1,1,0,0001\n1,1,0,1,,0001\n", ":4: ready is empty"),
        ("0,0,1,1,0,0001\n1,1,0\n2,2,0,1,1,0001\n", ":4: this row has 3 cells, and the heading has 6"),
        ("1,1,1,1,0,0001\n0,0,0,1,1,0001\n", ":4: Sample in Buffer is '0', no later than the row above"),
        ("0,0,1,1,1,0001\n1,1,0,1,1,0001\n2,2,0", "is truncated: line 5 stops after 3 cells of 6"),
        ("0,0,1,1,1,12a4\n1,1,0,1,0,12a4\n2,2,0,1,0,12", "is truncated: line 5 stops in the middle"),
        ("", "has a heading but no samples"),
    ],
)
def test_damage_is_named(tmp_path, rows, problem):
    assert problem in checked(tmp_path, ILA + RADIX + rows)["error"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("Time [s],req,ack\n1.00E-05,0,0\n1.00E-05,1,0\n", "If a spreadsheet has rounded this column"),
        ("valid,ready,data\n1,0,0x10\n1,1,16\n", ":3: data is '16', while other cells start with 0x"),
        ("0,1,0\n1,1,0\n", "has no heading"),
        ("valid,ready,valid\n0,1,1\n", "two different columns named 'valid'"),
        ("just some words\n", "is not a VCD, FST or GHW file, nor a CSV"),
    ],
)
def test_other_tables_that_cannot_be_read(tmp_path, text, problem):
    assert problem in checked(tmp_path, text)["error"]


@pytest.mark.parametrize("layout", ["ila", "signaltap", "gao", "saleae"])
def test_columns_may_be_moved_and_remarks_added(tmp_path, layout):
    above, table = re.match(r"(.*Data:\n|)(.*)", LAYOUTS[layout], re.DOTALL).groups()
    rows = [line.rstrip(", ").split(",")[::-1] for line in table.splitlines()]
    text = above + "".join(",".join([*row, f"note {n}"]) + "\n" for n, row in enumerate(rows))
    changes, *extent = contents(tmp_path, text)
    del changes["note 0"]
    assert (changes, *extent) == contents(tmp_path, LAYOUTS[layout])


def test_a_mangled_column_that_nothing_reads_does_no_harm(tmp_path):
    text = (ILA + RADIX).replace("data", "counter") + "0,0,1,1,1,1E+05\n"
    assert checked(tmp_path, text)["status"] == "pass"


def test_an_unknown_radix_is_an_error_only_where_it_matters(tmp_path):
    text = ILA + "0,0,1,1,0,1000\n1,1,0,1,1,1234\n"
    result = checked(tmp_path, text)
    assert (result["status"], "does not tell the radix of data" in result["warnings"][0]) == ("fail", True)
    (tmp_path / "own.sv").write_text("assert property (@(posedge clk) data < 2000);")
    ambiguity = "data[15:0] is '1000', which may be hexadecimal or decimal"
    assert ambiguity in checked(tmp_path, text, rules=tmp_path / "own.sv")["error"]
    with pytest.raises(TraceguardError, match=re.escape(ambiguity)):
        traceguard.load(tmp_path / "trace.vcd").value_at("data", 0)


def test_padding_elsewhere_shows_that_an_unpadded_column_is_decimal(tmp_path):
    changes, *_ = contents(tmp_path, ILA.replace("ready", "b[7:0]") + "0,0,1,1,07,9\n1,1,0,1,0a,10\n")
    assert changes["data"] == {0: 9, 1: 10}


@pytest.mark.parametrize("cells", ["0 0x10 0x3", "0 16 3", "0b00000 0b10000 0b00011", "00000 10000 00011"])
def test_numbers_as_people_type_them(tmp_path, cells):
    changes, *_ = contents(tmp_path, "a,bus" + "".join(f"\n1,{cell}" for cell in cells.split()))
    assert changes["bus"] == {0: 0, 1: 16, 2: 3}


def test_unknown_digits(tmp_path):
    contents(tmp_path, ILA + RADIX + "0,0,1,1,0,1X0z\n1,1,0,1,Z,X\n")
    trace = traceguard.load(tmp_path / "capture.csv")
    values = [trace.value_at("data", 0), trace.value_at("data", 1), trace.value_at("ready", 1)]
    assert values == ["0001xxxx0000zzzz", "x" * 16, "z"]


@pytest.mark.parametrize(
    ("last", "status"), [("31", "error"), ("315", "pass"), ("32", "fail"), ("31\n", "fail")]
)
def test_a_last_value_that_may_be_cut_is_no_violation(tmp_path, last, status):
    (tmp_path / "capture.csv").write_text(f"cycle,valid,ready,data\n0,1,1,7\n1,1,0,315\n2,1,1,{last}")
    assert traceguard.check(tmp_path / "capture.csv").status == status
