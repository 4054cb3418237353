import json

import numpy as np
import pytest

from models.errors import InputError
from models.io.readers import read_entries
from training.filter_tools.particle_files import plane_axes, read_particles

POINTS = [[0.5, -1.25], [2.5, 3.5]]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n0.5,2.5\n-1.25,3.5\n",
        "0.5 2.5\n-1.25 3.5",
        "\ufeffid;Y [m];X [m]\r\n1;2,5;0,5\r\n\r\n2;3,5;-1,25\r\n",
        '"name","Particle X Position","Particle Y Position"\n"a, b",0.5,2.5\nc,-1.25,3.5\n',
        "# from a solver\n# x y\n5e-1 2.5\n-1.25 3.5\n",
        "(outlet 2)\n( x y name)\n(( 5.0e-01 2.5e+00) in:0)\n((-1.25e+00 3.5e+00) in:1)\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_particles(tmp_path / "a.txt").tolist() == POINTS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n", "no particles"),
        ("x,y\n1,2\n3,oops\n", "row 3"),
        ("x,y\n1,2\n3,nan\n", "row 3: a coordinate is missing"),
        ("x,y\n1,2\n#DIV/0!,4\n", "row 3: a coordinate is missing"),
        ("x,y\n1,2\n3\n", "row 3 has too few"),
        ("x,y,x\n1,2,3\n", "twice"),
        ("1,2,3\n4,5,6\n", "columns x and y"),
        ("(outlet 2)\n( x y name)\n(( 5.0e-01 2.5e+00) in:0)\n((-1.25e+00 3.", "cut short"),
    ],
)
def test_bad_files_are_named_with_the_cause(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=f"a.txt: .*{cause}"):
        read_particles(tmp_path / "a.txt")


def test_a_tilted_plane_is_seen_face_on_and_a_volume_is_refused():
    flat = np.random.default_rng(0).normal(size=(2, 200))
    tilted = np.array([[1, 0], [0, np.sin(0.3)], [0, np.cos(0.3)]]) @ flat
    assert plane_axes(tilted) @ tilted == pytest.approx(flat)
    with pytest.raises(InputError, match="one plane"):
        plane_axes(np.random.default_rng(0).normal(size=(3, 200)))


@pytest.mark.parametrize("options", [(), ("--cropped",)])
def test_particles_land_in_the_right_tile_of_a_simulated_photo(lab, tmp_path, options):
    points = np.random.default_rng(0).uniform((11.1, 21.1), (11.9, 21.9), (500, 2))
    np.savetxt(tmp_path / "run.1.csv", points, delimiter=",", header="x,y", comments="")
    lab("render", tmp_path / "run.1.csv", "--out", tmp_path, "--centre", 10, 20, "--radius", 3, *options)
    dimensions = json.loads(lab("fractal", tmp_path / "run.1.png", "--json", *options).stdout)["dimensions"]
    assert np.argwhere(dimensions).tolist() == [[1, 4]]
    assert read_entries(tmp_path / "run.1.png")[0].load().simulated
    assert (tmp_path / "concentration" / "run.1.png").stat().st_size


def test_a_real_fluent_sample_is_read_whole_and_drawn(lab, real_data, tmp_path):
    sample = real_data / "particles" / "outlet.dpm"
    points = read_particles(sample)
    assert points.shape == (3, 19_982)
    assert points[:, 0].tolist() == [6.8648, 3.5358, 12.475]
    assert "of 19,982 particles" in lab("render", sample, "--out", tmp_path).stdout
    dimensions = json.loads(lab("fractal", tmp_path / "outlet.png", "--json").stdout)["dimensions"]
    assert np.count_nonzero(dimensions) > 6
