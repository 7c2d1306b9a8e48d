import numpy as np
import pytest

from deap_age import grn

DREAM = '"Time"\tG2\tG10\n\n0\t1\t2\n50\t3\t4\n\n0\t5\t6\n50\t7\t8\n'


@pytest.fixture
def write(tmp_path):
    def write(text, name="data.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        DREAM,
        "time,G2,G10\n0,1,2\n\n50,3,4\n0,5,6\n50,7,8\n",
        "G10;G2;Time (min);Remarks\n2;1;0;ok\n4;3;50;\n6;5;0;\n8;7;50;see 2\n",
        ",replicate,time,G2,G10\n0,1,50,3,4\n1,2,50,7,8\n2,1,0,1,2\n3,2,0,5,6\n",
        "sample,condition,time,G2,G10\n1,heat,0,1,2\n2,heat,50,3,4\n3,heat,0,5,6\n4,heat,50,7,8\n",
    ],
)
def test_layouts_of_two_series(write, text):
    data = grn.read_expression(write(text))
    assert data.genes == ("G2", "G10") and data.spans == (slice(0, 2), slice(2, 4))
    assert data.levels.ravel().tolist() == list(range(1, 9))
    assert data.times.tolist() == [0, 50, 0, 50] and data.perturbed.tolist() == [0.5, 0.5]


def test_series_and_steady_states_in_one_file(write):
    text = "time,knockout,a,b\n0,,1,2\n1,wt,NA,2\n0,b,1,2\n1,b,1,1\n,a,0,3\n,b + a,0,0\n,b(-/-),1,0\n"
    data = grn.read_expression(write(text))
    assert repr(data) == "<2 genes: 2 time series, 3 steady states>"
    assert data.transcribed.tolist() == [[1, 1], [1, 0], [0, 1], [0, 0], [1, 0]]
    assert np.argwhere(np.isnan(data.levels)).tolist() == [[1, 0]]


def test_dream_steady_states(write):
    kinds = ["knockouts", "knockdowns", "multifactorial"]
    paths = [write("G10\tG2\n0\t1\n2\t0\n", f"net_{kind}.tsv") for kind in kinds]
    data = grn.read_expression(write(DREAM), *paths)
    assert data.transcribed[2:].tolist() == [[1, 0], [0, 1], [1, 0.5], [0.5, 1], [1, 1], [1, 1]]
    assert data.levels[4].tolist() == [1, 0] and (data.perturbed[2:] > 0).tolist() == [0, 0, 0, 0, 1, 1]
    with pytest.raises(ValueError, match="has gene 'G10'"):
        grn.read_expression(write(DREAM), write("ko,G2,G3\nwt,1,2\n", "other.csv"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2\n1,2,3\n", "needs a header"),
        ("gene,t0,t1\na,1,2\nb,3,4\n", "transpose"),
        ("gene,0,10,20\na,1,2,3\nb,3,4,5\n", "transpose"),
        ("time,a,b\n0,1,0\n1,1,0\n2,1,0\n", "no gene's level ever changes"),
        ("dose,a,b\n0,1,2\n1,2,3\n", "no 'time' or 'knockout' column"),
        ("time,a,b\n0,1,2\n0,1,2\n1,2,3\n1,2,3\n", "line 2.*'replicate' column"),
        ("time,a,b\n0,1,2\n1,1,2\n,2,3\n", "line 4: the time is missing"),
        ("time,a,b,c\n0,1,2,<1\n1,1,2,<1\n2,2,3,2\n", "line 2, column 'c': '<1' is not a number"),
        ("time,a,a\n0,1,2\n1,1,2\n2,2,3\n", "'a' is named twice"),
        ("time,a\n0,1\n1,1\n2,2\n", "2 to 200 genes"),
        ("ko,a,b\nwt,1,2\nc,1,2\n", "line 3.*'c' is not one of the genes"),
        ("time,a,b\n0,0,0\n1,-2,1\n2,1,2\n", "logarithms"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(ValueError, match=message):
        grn.read_expression(write(text))


def test_known_links(write):
    assert grn.read_links(write("a\tb\t1\nb\ta\t0\n"), ("a", "b")).tolist() == [[False, True], [False, False]]
    with pytest.raises(ValueError, match="line 2: there is no gene 'c'"):
        grn.read_links(write("a\tb\t1\nb\tc\t0\n"), ("a", "b"))
