from pathlib import Path

import numpy as np
import openpyxl
import pytest

from deap_age.circuit import Goal, ProblemFile
from deap_age.circuit.goals.curves import Sweep, sample

FILES = Path(__file__).parent / "files"
TRAN, DC, AC = "tran 1m 2m", "dc Vin 0 2 1", "ac dec 1 10 1k"


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "curve.csv").write_text(text, "utf-8")
        return tmp_path / "curve.csv"

    return write


@pytest.mark.parametrize(
    ("name", "analysis", "measure", "keys", "wanted"),
    [
        ("units-row.csv", "dc Vin 0 10 5", "v(out)", {}, [0, 2.5, 5]),
        ("decibels.csv", AC, "vdb(out)", {}, [0, -10, -20]),
        ("decibels.csv", "ac lin 2 10 1k", "v(out)", {}, [1, 0.1]),
        ("keysight.csv", TRAN, "v(out)", {}, [0.01, 0.4, 0.7]),
        ("ltspice-ac.txt", AC, "vdb(out)", {}, [-0.1, -3, -20]),
        ("ltspice-ac.txt", AC, "vp(out)", {}, [-5, -45, -84]),
        ("ltspice-ac.txt", AC, "v(out)", {}, [10**-0.005, 10**-0.15, 0.1]),
        ("named-column.txt", TRAN, "v(out)", {}, [0, 0.4, 0.7]),
        ("named-column.txt", TRAN, "V( in )", {}, [0, 1, 1]),
        ("named-column.txt", TRAN, "v(out)", {"y": "v(in)"}, [0, 1, 1]),
        ("tektronix.csv", TRAN, "v(out)", {"x": 4, "y": 5}, [0, 0.4, 0.7]),
        ("rigol.csv", TRAN, "v(out)", {"x": "X", "y": "CH1"}, [0, 0.4, 0.7]),
        ("rigol.csv", TRAN, "v(out)", {}, [0, 0.4, 0.7]),
        ("windows.csv", DC, "v(out)", {}, [1.5e-6, 2.5e-6, 3.5e-6]),
        ("workbook.xlsx", DC, "v(out)", {}, [1, 2, 3]),
    ],
)
def test_exported_curves(name, analysis, measure, keys, wanted):
    goal = Goal(analysis, measure, {"file": FILES / f"curve-{name}", **keys})
    np.testing.assert_allclose(goal.lower, [wanted], atol=1e-15)


@pytest.mark.parametrize(("name", "cold", "hot"), [("temperature-order", 0, 100), ("long-form", 1, 5)])
def test_temperatures_go_by_their_headings(name, cold, hot):
    path = FILES / f"curve-{name}.csv"
    assert Goal(DC, "v(out)", path, temps=[0, 100]).lower.tolist() == [[cold] * 3, [hot] * 3]
    assert Goal(DC, "v(out)", path, temps=[100]).lower.tolist() == [[hot] * 3]
    with pytest.raises(ValueError, match=r"for 27 °C.*it has 0, 100 °C"):
        Goal(DC, "v(out)", path)


@pytest.mark.parametrize(
    "header",
    [
        "Vin,hot,cold",
        "Vin,T=85,T=-40",
        "Vin,85,-40",
        "Vin,Vout_85,Vout_-40",
        "Vin,Vout (V) @ 85°C,Vout (V) @ −40°C",
        "Vin,v(out) (85 degC),v(out) (-40 degC)",
        "Vin,358.15 K,233 K",
        "Vin,185 °F,-40 °F",
    ],
)
def test_spellings_of_temperature(write, header):
    goal = Goal(DC, "v(out)", write(f"{header}\n0,7,3\n2,7,3\n"), temps=[-40, 85])
    assert goal.lower[:, 0].tolist() == [3, 7]


@pytest.mark.parametrize(
    "header",
    [
        "time (msec),out (mv)",
        "Time [mS],Vout [millivolts]",
        "t/ms,U/mV",
        "TIME (MS),VOUT（MV）",
        "time_ms,vout_mV",
        "time in ms,Vout in mV",
        "t(ms),V(mV)",
        "Time (ms),V(out) (mV)",
        "ms,mV",
        "ms,mV\ntime,out",
        "TimeMs,VoutmV",
        "Time..ms.,Vout..mV.",
        "Model,MSO\nFirmware,1.5\nUnits,S\nScale,4e-4\nInterval,3e-8\nLabel,\nTIME (ms),CH1 (mV)",
        "time,Channel A\n(ms),(mV)",
        "time,Channel A\nms,mV\n",
        "time (ms),out\n[ms],[mV]",
        "# time,out\n# ms,mV",
        "Model,MSO64\nRecord Length,2\nSample Interval,2e-3\n\nTIME (ms),CH1 (mV)",
        "x-axis,1\nmillisecond,mVolt",
    ],
)
def test_spellings_of_units(write, header):
    goal = Goal(TRAN, "v(out)", write(f"{header}\n0,0\n2,500\n"))
    np.testing.assert_allclose(goal.lower, [[0, 0.25, 0.5]])


@pytest.mark.parametrize(
    ("text", "measure", "wanted"),
    [
        ("f (KHz),gain_dB\n0.01,0\n1,-20\n", "vdb(out)", [0, -10, -20]),
        ("f (MHz),gain (V/V)\n1e-5,1\n1e-3,0.1\n", "vdb(out)", [0, -10, -20]),
        ("Hz,Gain (dB),Phase (rad)\n10,0,0\n1000,-20,-1\n", "vp(out)", np.degrees([0, -0.5, -1])),
        ("Hz,Gain (dB),Phase (rad)\n10,0,0\n1000,-20,-1\n", "vdb(out)", [0, -10, -20]),
        ("Freq.\tV(out)\n10\t3.0e+00,4.0e+00\n1000\t0.0e+00,-1.0e+00\n", "v(out)", [5, 3, 1]),
    ],
)
def test_responses(write, text, measure, wanted):
    np.testing.assert_allclose(Goal(AC, measure, write(text)).lower, [wanted], atol=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,out (mVpp)\n0,0\n1,1\n", "'mVpp' is not understood.*y_unit"),
        ("time,out mVrms\n0,0\n1,1\n", "'mVrms' is not understood"),
        ("time,V(mVpp)\n0,0\n1,1\n", "'mVpp' is not understood"),
        ("Time (Ms),out\n0,0\n1,1\n", "'Ms' is not understood.*x_unit"),
        ("time,out\ns,divisions\n0,0\n1,1\n", "'divisions' is not understood"),
        ("time,out\nticks,ticks\n0,0\n1,1\n", "'ticks' is not understood"),
        ("time,out (V)\ns,mV\n0,0\n1,1\n", "'V and mV' is not understood"),
        ("time/ticks,out\n0,0\n1,1\n", "'ticks' is not understood"),
        ("time,out\nms,mV\nby,Bob\n0,0\n2,1\n", "line 3.*'by' is not a number"),
        ("time,out (mA)\n0,0\n1,1\n", "in mA, but V is wanted"),
        ("time,out (dB)\n0,0\n1,1\n", "in dB, but V is wanted"),
        ("time,I(R1)\n0,0\n1,1\n", "in A, but V is wanted"),
        ("frequency,out\n0,0\n1,1\n", "in Hz, but s is wanted"),
        ("time,CH1,CH2\n0,0,1\n1,1,2\n", r'Name them, as in \{ file = "curve.csv", x = 1, y = 3 \}'),
        ("a,b,target\n0,0,1\n1,1,2\n", "which column is the sweep"),
        ("load,time,target\n1,0,1\n2,0,5\n1,1,1\n2,1,5\n", "several curves"),
        ("time,target\n0,1\n1,1\n0,5\n1,5\n", "line 4: the sweep value 0 comes again"),
        ("time,out\n0,low\n0.5,1\n1,1\n", "line 2, column 'out': 'low' is not a number"),
        ("time\n0\n1\n", "one column of numbers"),
    ],
)
def test_doubtful_tables_are_refused(write, text, message):
    with pytest.raises(ValueError, match=message):
        Goal(TRAN, "v(out)", write(text), temps=[0, 50])


@pytest.mark.parametrize(
    "text",
    [
        "X,CH1,Start,Increment,\nSequence,Volt,-1.0e-03,1.0e-03\n0,9,\n1,0,\n2,0.4,\n3,0.7,\n",
        "x-axis,1\nsecond,Volt\n-1E-3,\n0,0\n1E-3,0.4\n2E-3,0.7\n3E-3,\n",
        "  title\n-----\nIndex  time  v(out)\n-----\n0\t0\t0\t\n1\t1e-3\t0.4\t\n\f\n"
        "Index  time  v(out)\n-----\n2\t2e-3\t0.7\t\n",
    ],
)
def test_time_bases_blank_ends_and_pages(write, text):
    np.testing.assert_allclose(Goal(TRAN, "v(out)", write(text)).lower, [[0, 0.4, 0.7]], atol=1e-12)


def test_what_the_user_states_settles_it(write):
    path = write("a;b (mVpp);c\n0;1.000;3\n2;2.000;4\n")
    curve = {"file": path, "x": "a", "y": 2, "x_unit": "ms", "y_unit": "mV", "decimal": ","}
    assert Goal(TRAN, "v(out)", curve).lower.tolist() == [[1, 1.5, 2]]
    both = Goal(DC, "v(out)", curve | {"y": ["c", "b"], "x_unit": "V", "y_unit": "V"}, temps=[0, 1])
    assert both.lower[:, 0].tolist() == [3, 1000]
    for change, message in [
        ({"y": "cc"}, "did you mean 'c'"),
        ({"y": 4}, "columns 1 to 3"),
        ({"y": 1}, "both column 'a'"),
        ({"y": 1.5}, "heading or its number"),
        ({"z": 1}, "no key 'z'"),
    ]:
        with pytest.raises(ValueError, match=message):
            Goal(TRAN, "v(out)", curve | change)
    with pytest.raises(ValueError, match=r"x = 4, y = 5 \}"):
        Goal(TRAN, "v(out)", FILES / "curve-tektronix.csv")


@pytest.mark.parametrize(
    ("header", "measure", "wanted"),
    [
        ("f,other,V(in)/I(Vin)", "v(in) / i(Vin)", 2),
        ("f,target (kΩ),other", "v(in) / i(Vin)", 1000),
        ("f,other,target (dB)", "db(v(a)) - db(v(b))", 2),
        ("f,other,target (dB)", "v(a) / v(b)", None),
    ],
)
def test_measures_of_unknown_unit(write, header, measure, wanted):
    arguments = write(f"{header}\n1,1,2\n"), "target", Sweep("ac"), np.ones(1), [27], measure, None
    if wanted is None:
        with pytest.raises(ValueError, match="in dB, but a linear value is wanted"):
            sample(*arguments)
    else:
        assert sample(*arguments).values.tolist() == [[wanted]]


@pytest.mark.parametrize("end", ["1MHz", "1mhz", "1M", "1m"])
def test_megahertz_is_not_read_as_millihertz(end):
    with pytest.raises(ValueError, match=r"within: .*write 1meg"):
        Goal("ac dec 1 1 10meg", "vdb(out)", 0, within=["10k", end])
    assert Goal("ac dec 1 1 10meg", "vdb(out)", 0, within=["10k", "1megHz"]).points == 3


def test_a_problem_file_names_a_sheet_and_says_what_was_read(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for row in [("Vin (mV)", "CH1", "CH2"), (0, 0.001, 0), (2000, 1.125, 0)]:
        (book["Data"] if "Data" in book else book.create_sheet("Data")).append(row)
    book.save(tmp_path / "scope.xlsx")
    (tmp_path / "bench.cir").write_text("bench\nV1 in 0 2\nRL out 0 1k\n")
    (tmp_path / "p.toml").write_text(
        'bench = "bench.cir"\nports = ["in", "out", "0"]\ndevices = ["C"]\n[[goal]]\n'
        'analysis = "dc V1 0 2 1"\n'
        'measure = "v(out)"\ntarget = { file = "scope.xlsx", sheet = "Data", x = 1, y = "CH1" }\n'
    )
    file = ProblemFile.load(tmp_path / "p.toml")
    assert file.inputs[-1].name == "scope.xlsx"
    assert file.spec.goals[0].summary == (
        "dc v(out): target 1 mV to 1.125 V (scope.xlsx, column 'CH1' against column 'Vin (mV)'), "
        "over 0 V to 2 V in 3 points, at 27 °C"
    )
