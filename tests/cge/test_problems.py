import json
import random

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from PIL import Image

import deap_cge as cge
from deap_lab.problem import Options
from deap_lab.problems import arm, build
from deap_lab.problems.arm_dynamics import TIMES, sample, simulate
from deap_lab.problems.image import KI
from deap_lab.problems.image_files import read_picture

FROM_REST = np.array([[0.05, 0.05, 0, 0, 0, 0], [0.05, 0, 0, 0, 0, 0]])


def run(options, budget):
    problem = build(options)
    search = problem.search(map)
    search.step()
    while search.evaluations < budget and not problem.finished(search):
        search.step(budget - search.evaluations)
    return problem, search, problem.deliver(search)


@pytest.mark.parametrize("name", ["xor", "xor-exact", "parity", "double-pole", "double-pole-no-velocity"])
def test_the_saved_winner_solves_its_task(name, tmp_path):
    problem, _, outcome = run(Options(name), 10_000)
    (tmp_path / "best.cge").write_text(outcome.files["best.cge"])
    assert outcome.solved and problem.task.solved(cge.compile(*cge.load(tmp_path / "best.cge")))


def test_unknown_settings_are_refused():
    with pytest.raises(ValueError, match="unknown key 'bits'"):
        build(Options("xor", settings={"bits": 3}))
    with pytest.raises(ValueError, match="degree: must be"):
        build(Options("robot-arm", settings={"degree": 0}))


def test_the_arm_moves_as_in_figure_4():
    assert_allclose(simulate(FROM_REST)[:, [25, 50], 0], [[-1.724, -1.917], [-1.973, -1.437]], atol=1e-3)


def test_the_arm_follows_the_figures_curves(shared_data):
    figure = np.genfromtxt(shared_data / "arm-figure4.csv", delimiter=",", names=True)
    for ours, name in zip(simulate(FROM_REST)[:, :, 0], ("a_actual", "b_actual"), strict=True):
        assert_allclose(ours, np.interp(TIMES, figure["t"], figure[name]), atol=0.01)


@pytest.mark.parametrize("degree", [1, 4, 9])
def test_the_composed_model_has_its_modules_error_and_its_own_derivative(degree):
    _, search, _ = run(Options("robot-arm", settings={"degree": degree}), 1500)
    (model,) = search.population
    conditions, motion = sample(500, 1)
    predicted = arm.predict(cge.compile(model, arm.MODEL_NODES), conditions)
    assert np.sqrt(np.mean((predicted - motion)[:, :, :2] ** 2)) == pytest.approx(model.fitness.values[0])
    for joint in range(2):
        polynomial = np.polynomial.Polynomial.fit(TIMES, predicted[0, :, joint], degree)
        assert_allclose(polynomial(TIMES), predicted[0, :, joint], atol=1e-7)
        assert_allclose(polynomial.deriv()(TIMES), predicted[0, :, 2 + joint], atol=1e-5)


def test_the_arm_beats_a_linear_model():
    _, _, outcome = run(Options("robot-arm"), 25_000)
    assert 1 < outcome.metrics["ratio"] < 1.6
    assert len(next(iter(outcome.plots.values()))(Figure().subplots()).lines) == 4


@pytest.mark.parametrize("name", ["robot-arm", "image"])
@pytest.mark.parametrize("form", ["default", "paper"])
def test_a_search_resumes_exactly(name, form):
    problem = build(Options(name, search=form))
    whole, resumed = problem.search(map), problem.search(map)
    for _ in range(13):
        whole.step()
    resumed.restore(json.loads(json.dumps(whole.state())))
    for search in (whole, resumed):
        random.seed(1)
        for _ in range(3):
            search.step()
    assert resumed.state() == whole.state() and resumed.population == whole.population


@pytest.mark.parametrize("form", ["default", "paper"])
def test_ki_is_grown_exactly(form, tmp_path):
    _, _, outcome = run(Options("image", search=form), 50_000)
    (tmp_path / "best.png").write_bytes(outcome.files["best.png"])
    picture = read_picture(tmp_path / "best.png")
    assert outcome.solved and picture[:3, :7].tolist() == KI and picture.sum() == 9


def test_a_users_picture_far_from_the_origin(tmp_path):
    y, x = np.mgrid[:128, :128]
    ring = abs(np.hypot(x - 70, y - 60) - 9) < 1
    ring[5, 100] = True
    Image.fromarray(~ring).save(tmp_path / "ring.pbm")
    _, search, outcome = run(Options("image", data=tmp_path / "ring.pbm"), 10_000)
    assert (
        outcome.solved and (cge.embryogeny.develop(search.population[0], cge.embryogeny.IMAGES) == ring).all()
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "010\n110\n"),
        ("a.txt", "\ufeff.#.\r\n##.\r\n\r\n"),
        ("a.txt", "0 1 0\n1 1 0"),
        ("a.csv", "0;1;0\n1;1;0\n"),
        ("a.pbm", "P1\n3 2\n0 1 0\n1 1 0\n"),
    ],
)
def test_pictures_as_text(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_picture(tmp_path / name).tolist() == [[0, 1, 0], [1, 1, 0]]


@pytest.mark.parametrize(
    "pixels",
    [np.uint8([[[0, 0, 0, 0], [20, 0, 90, 255]]]), np.uint16([[60000, 9000]]), np.uint8([[200, 100]])],
)
def test_transparent_and_grey_pictures(tmp_path, pixels):
    Image.fromarray(pixels).save(tmp_path / "a.png")
    assert read_picture(tmp_path / "a.png").tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "010\n11\n", "line 2: 2 pixels"),
        ("a.txt", "012\n", "'2' is no pixel"),
        ("a.txt", "", "no picture"),
        ("a.txt", "1" * 129, "129×1"),
        ("a.csv", "0,255\n0,0\n", "only 0"),
        ("a.csv", "#REF!,1\n0,0\n", "line 1, column 1: .#REF!. is not a number"),
        ("a.csv", "x,y,1\n0,0,0\n", "first row"),
        ("a.png", "010", "no usable image"),
    ],
)
def test_a_bad_picture_names_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_picture(tmp_path / name)
