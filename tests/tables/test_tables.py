import numpy as np
import openpyxl
import pytest

from deap_common import tables
from deap_common.tables import read_table

CLEAN = "time,a,b\n0,0.125,1.5\n50,-0.25,1250.75\n"
VALUES = [[0, 0.125, 1.5], [50, -0.25, 1250.75]]


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace("\n", ",\n") + ",,,\n",
        CLEAN.replace("-", "−"),
        CLEAN.replace("0.125", '"1.25E-01"'),
        CLEAN.replace("b\n", "b\n(s),(V),(V)\n"),
        CLEAN.replace("b\n", "b\nmin,a.u.,a.u.\n"),
        "sep=,\n" + CLEAN,
        "Run 7 of 12,,\n\n" + CLEAN,
        "# Exported: 2020-01-02\n# one, two, three\n" + CLEAN + "# end\n",
        "# " + CLEAN,
        "```csv\n" + CLEAN + "```\n",
    ],
)
def test_forms_of_one_table(read, text):
    table = read(text)
    assert table.names == ("time", "a", "b")
    assert table.numbers().tolist() == VALUES


@pytest.mark.parametrize("above", ["", "A curve\n", "# made by a script, today, here, quickly\n"])
def test_no_header(read, above):
    table = read(above + CLEAN.partition("\n")[2])
    assert table.names is None
    assert table.numbers().tolist() == VALUES


def test_text_columns_missing_values_and_breaks(read):
    table = read("Time (min),note,a\n\n0,first,NA\n1,,2\n \n0,n/a,\n# aside\n1,last,4\n")
    assert (table.numeric, table.lines, table.breaks) == ([0, 2], [3, 4, 6, 8], [2])
    assert (table.find("time"), table.find("b")) == (0, None)
    assert table.text(1) == ["first", "", "", "last"]
    np.testing.assert_array_equal(table.numbers([2])[:, 0], [np.nan, 2, np.nan, 4])
    with pytest.raises(ValueError, match="line 3, column 'a': a value is missing"):
        table.numbers(missing=False)


def test_row_names_as_r_writes_them(read):
    table = read('"a" "b"\n"wild type" 1 2\n"mutant" 3 4\n')
    assert table.names == ("", "a", "b")
    assert table.numbers().tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of numbers"),
        ("time,a\n", "no rows of numbers"),
        (CLEAN.replace("0.125", "about 3"), "line 2, column 'a': 'about 3' is not a number"),
        (CLEAN.replace("0.125", "inf"), "'inf' is not a number"),
        (CLEAN.replace("0.125", "1e999"), "too large"),
        (CLEAN.replace("1250.75", '"1,250"'), "line 3.*decimals or thousands"),
        ("x;y\n1,5;1.250\n", "line 2.*has a comma|decimals or thousands"),
        (CLEAN + "100,3\n", "line 4: expected 3 cells, but found 2"),
        ("x,y\n0,1,5\n1,2,5\n", "line 2: expected 2 cells, but found 3"),
        (bytes(range(256)) * 3, "not text in UTF-8"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content).numbers()


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="larger than the limit"):
        read(CLEAN)


@pytest.mark.parametrize("cell", ["#DIV/0!", "#VALUE!", "#NAME?"])
def test_a_spreadsheet_error_is_no_comment(tmp_path, cell):
    path = tmp_path / "curve.csv"
    path.write_text(f"x,y\n0,1\n{cell},2\n2,3\n")
    with pytest.raises(ValueError, match="line 3, column 'x'"):
        read_table(path).numbers()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("text", [CLEAN, "C1 a 0 1µ\n", "t (µs),T (°C)\n0,1\n", "* entrée ±5%\nR1 a b 1k\n"])
def test_text_in_each_encoding(tmp_path, text, encoding):
    (tmp_path / "file").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert tables.read_text(tmp_path / "file") == text


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("t,a\n0,ND\n1,2\n", [np.nan, 2]),
        ("id,t,a\n#1,0,1\n#2,1,2\n", [1, 2]),
        ("id,t,a\nx,0,1\n#2,1,2\n# y,2,3\n", [1, 2]),
        ("t,a\n0,1\n#1,2\n2,3\n", [1, 3]),
        ("t;a\n0;950\n1;1.200,5\n2;2.400\n", [950, 1200.5, 2400]),
        ("t;a\n0;950\n1;1 200\n", [950, 1200]),
        ("t;a\n0;0.5\n1;1.200\n", [0.5, 1.2]),
        ("t\ta\n0\t1.100\n1\t1.200\n", [1.1, 1.2]),
        ("Index t a\n---------\n0 0 1\n1 1 2\n", [1, 2]),
    ],
)
def test_no_row_is_lost_and_no_mark_misread(read, text, values):
    np.testing.assert_array_equal(read(text).numbers()[:, -1], values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t;a\n0;950\n1;1.200\n", "line 3.*decimals or thousands"),
        ("t;a\n0;950\n1;1,200\n", "line 3.*decimals or thousands"),
        ("t\ta\n0\t950\n1\t1.234\n", "line 3.*decimals or thousands"),
        ("t,a,b,c\n0,low,low,low\n1,2,3,4\n2,2,3,4\n", "line 2.*'low' is not a number"),
        ("id,a,b\nx,<1,<1\ny,2,3\nz,2,3\n", "line 2.*'<1' is not a number"),
        ("id,t,a\nx,0,1\n#y,1,2\n", "line 3 could be a comment or a row"),
    ],
)
def test_doubts_are_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text).numbers()


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    for row in [["A title"], [], ["time", "a", "b"], [0, 0.125, 1.5], [50, -0.25, "1250.75"]]:
        book.active.append(row)
    second = book.create_sheet("More")
    book.save(path)
    table = read_table(path)
    assert (table.names, table.lines, table.numbers().tolist()) == (("time", "a", "b"), [4, 5], VALUES)
    second.append([1, "=A1*2"])
    book.save(path)
    assert read_table(path, sheet=1).numbers().tolist() == VALUES
    with pytest.raises(ValueError, match="sheets 'Sheet', 'More'; name one"):
        read_table(path)
    with pytest.raises(ValueError, match=r"line 1: the formula =A1\*2 has no stored value"):
        read_table(path, sheet="More")
    path.write_text(CLEAN)
    with pytest.raises(ValueError, match=r"cannot be read as an \.xlsx workbook"):
        read_table(path)
