from pathlib import Path

import numpy as np
import pytest

from deap_age import grn

FILES = Path(__file__).parent / "files"
MUTANTS = "0,wt,1,2\n1,wt,2,3\n0,a,0,2\n1,a,0,3\n"


@pytest.fixture
def write(tmp_path):
    def write(text, name="data.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "genes", "times", "missing"),
    [
        ("genes-time-heading.csv", "ab", [0, 1, 2, 0, 1, 2], 0),
        ("time-points-heading.txt", "AB", [0, 50, 100], 0),
        ("genes-not-detected.csv", "abc", [0, 1, 2, 3, 4], 3),
        ("genes-first-row.csv", "abc", [0, 1, 2, 3, 4], 3),
        ("genes-hash-names.csv", "ab", [0, 1, 2, 3, 4], 0),
    ],
)
def test_no_gene_or_row_is_lost(name, genes, times, missing):
    data = grn.read_expression(FILES / name)
    assert (data.genes, data.times.tolist(), np.isnan(data.levels).sum()) == (tuple(genes), times, missing)


def test_thousands_marks_need_a_word_from_the_user():
    with pytest.raises(ValueError, match=r"line 3, column 'a'.*'1\.200'.*decimal ="):
        grn.read_expression(FILES / "genes-thousands.csv")
    assert grn.read_expression(FILES / "genes-thousands.csv", decimal=",").levels[:, 0].tolist() == [
        950,
        1200,
        2400,
    ]


def test_heterozygous_strains_keep_half():
    data = grn.read_expression(FILES / "dream3-heterozygous.tsv")
    assert data.transcribed.tolist() == [[1, 1], [0.5, 1], [1, 0.5]]


@pytest.mark.parametrize(
    "heading", ["Time [min]", "time.h", "TimePoint", "Time in hours", "t (h)", "t/min", "Hours", "day", "hpi"]
)
def test_headings_of_time(write, heading):
    data = grn.read_expression(write(f"{heading},ko,a,timeless\n{MUTANTS}"))
    assert data.genes == ("a", "timeless") and data.times.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("heading", ["t", "T", "h", "harvest_time"])
def test_what_may_be_time_is_never_silently_a_gene(write, heading):
    path = write(f"{heading},ko,a,b\n{MUTANTS}")
    with pytest.raises(ValueError, match=f'could be the time or a gene; give time = "{heading}"'):
        grn.read_expression(path)
    assert grn.read_expression(path, time=heading).genes == ("a", "b")
    assert heading in grn.read_expression(path, time="").genes


def test_files_in_different_units_of_time(write):
    hours, minutes = (
        write("Time_h,a,b\n0,1,2\n2,2,3\n"),
        write("time,a,b\nmin,nM,nM\n0,1,2\n30,2,3\n", "more.csv"),
    )
    assert grn.read_expression(hours, minutes).times.tolist() == [0, 2, 0, 0.5]


def test_named_columns_and_what_was_read(write):
    rows = "0,wt,1,0.1,x,1,2\n0,wt,2,0.1,y,1,NA\n5,wt,1,0.2,x,2,3\n5,wt,2,0.3,x,2,3\n,b,,0.2,z,1,0\n"
    path = write(f"when,line,flask,OD600,remark,a,b\n{rows}")
    data = grn.read_expression(path, time=1, knockout="line", series="flask", ignore=["od600"])
    assert data.describe() == [
        "data.csv: 5 rows; time from column 'when'; knockouts from column 'line'; "
        "series told apart by column 'flask'; ignored column 'OD600', column 'remark'",
        "2 genes: a, b",
        "2 time series of 2 samples, from time 0 to 5; 0 of mutants",
        "1 steady states; 1 of mutants",
        "1 of 10 values are missing",
    ]
    with pytest.raises(ValueError, match="no column 'flasc'; did you mean 'flask'"):
        grn.read_expression(path, series="flasc")


def test_a_column_with_any_number_is_a_gene(write):
    with pytest.raises(ValueError, match="line 2, column 'c': 'BDL' is not a number"):
        grn.read_expression(write("time,a,b,c\n0,1,2,BDL\n1,2,3,BDL\n2,3,1,0.4\n"))


@pytest.mark.parametrize(
    ("name", "header", "message"),
    [
        ("Ecoli-1_dualknockouts.tsv", "G0", "holds double knockouts"),
        ("Ecoli-1_knockout_timeseries.tsv", "Time", "holds knockouts.*add a 'knockout' column"),
        ("Ecoli-1_knockdown_timeseries.tsv", "Time", "holds knockdowns"),
        ("Ecoli-1_multifactorial_perturbations.tsv", "G0", "lists perturbations"),
    ],
)
def test_files_that_do_not_name_their_mutants(write, name, header, message):
    with pytest.raises(ValueError, match=message):
        grn.read_expression(write(f"{header}\tG1\tG2\n0\t1\t2\n1\t2\t3\n2\t1\t1\n", name))


@pytest.mark.parametrize(
    "text",
    [
        "a\tb\t+\nb\tc\t-\n",
        "a\tb\t+-\nb\tc\t?\nc\ta\t0\n",
        "TF,target\na,b\nb,c\n",
        "A B\nB C\n",
        "sign,target gene,regulator\n+,b,a\n-,c,b\n",
        "Known links\n\nfrom;to;effect\n# checked\na;b;activation\nb;c;-1\n",
    ],
)
def test_forms_of_known_links(write, text):
    assert np.argwhere(grn.read_links(write(text), ("a", "b", "c"))).tolist() == [[0, 1], [1, 2]]


@pytest.mark.parametrize("text", ["x\ty\t1\na\tb\t1\n", "a\tb\tmaybe\n", "a\tb\nb\ta\t1\n"])
def test_a_doubtful_first_link_is_no_header(write, text):
    with pytest.raises(ValueError, match="line 1"):
        grn.read_links(write(text), ("a", "b"))


@pytest.mark.parametrize("text", ["b\nz\na\n", "b, z, a", "TF\tfamily\nb\tone kind\nz\tanother\na\t\n"])
def test_lists_of_genes(write, text):
    assert grn.read_names(write(text), ("a", "b", "c")) == (["b", "a"], ["z"])
