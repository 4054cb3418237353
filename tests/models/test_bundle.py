import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from models.analysis.bundle import MAX_FILE_BYTES, decode_bundle, encode_bundle, read_bundle
from models.analysis.known_answers import check_known_answers
from models.analysis.model import Model, load_model
from models.assays.table import ASSAYS
from models.demo import FOLDER, demo_bundle, demo_samples
from models.errors import BundleError, InputError
from models.records import archive
from models.records.raw_sample import decode_sample, encode_sample
from models.records.samples import Photo, Spectrum, TileDimensions


def edited(change):
    members = archive.unpack(demo_bundle("spectrum").read_bytes(), 1 << 30)
    manifest = json.loads(members["manifest.json"])
    change(manifest, members)
    return archive.pack(members | {"manifest.json": json.dumps(manifest).encode()})


def write_bomb(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb,
        bomb.open("x", "w") as member,
    ):
        for _ in range(300):
            member.write(bytes(1 << 20))


def write_huge(path):
    with path.open("wb") as stream:
        stream.truncate(MAX_FILE_BYTES + 1)


def writing(content):
    return lambda path: path.write_bytes(content())


BAD_BUNDLES = {
    "missing": (lambda path: None, "No such file"),
    "folder": (lambda path: path.mkdir(), "directory"),
    "empty": (lambda path: path.touch(), "empty"),
    "cut": (writing(lambda: demo_bundle("spectrum").read_bytes()[:-500]), "cut short"),
    "photo": (writing(lambda: demo_samples("filter")[0].read_bytes()), "not a model bundle"),
    "other_zip": (writing(lambda: archive.pack({"notes.txt": b"x"})), "not a model bundle"),
    "relabelled": (writing(lambda: edited(lambda manifest, _: manifest["classes"].reverse())), "damaged"),
    "new_graph": (
        writing(lambda: edited(lambda _, members: members.update({"model.onnx": b"x"}))),
        "damaged",
    ),
    "newer": (writing(lambda: edited(lambda manifest, _: manifest.update(format=99))), "newer"),
    "bomb": (write_bomb, "limit"),
    "huge": (write_huge, "limit"),
}


@pytest.mark.parametrize("name", BAD_BUNDLES)
def test_a_bad_bundle_gets_one_line_with_its_name_and_the_cause(name, breathprint, tmp_path):
    write, cause = BAD_BUNDLES[name]
    write(path := tmp_path / "m.bundle")
    done = breathprint("analyze", "--model", path, "--json", demo_samples("spectrum")[0], status=2)
    (line,) = done.stderr.splitlines()
    assert cause in line.partition(str(path))[2]
    assert not done.stdout


@pytest.mark.parametrize("assay", ASSAYS)
def test_demo_bundles_are_marked_reproduce_their_answers_and_keep_their_id(assay):
    model = load_model(demo_bundle(assay))
    check_known_answers(model)
    assert model.bundle.simulated
    saved = decode_bundle(encode_bundle(model.bundle))
    assert decode_bundle(encode_bundle(saved)).id == saved.id


def test_the_demo_data_stays_small():
    assert sum(path.stat().st_size for path in FOLDER.rglob("*") if path.is_file()) < 3_000_000


@pytest.mark.parametrize("assay", ASSAYS)
def test_slightly_different_features_fail_the_known_answer_check(assay, monkeypatch):
    bundle = read_bundle(demo_bundle(assay))
    extract = type(bundle.recipe).extract

    def drifted(recipe, samples):
        return [replace(item, rows=item.rows * 1.002) for item in extract(recipe, samples)]

    monkeypatch.setattr(type(bundle.recipe), "extract", drifted)
    with pytest.raises(BundleError, match="features differ"):
        check_known_answers(Model(bundle))


def test_a_bundle_without_known_answers_fails_the_check():
    with pytest.raises(BundleError, match="known-answer"):
        check_known_answers(Model(replace(read_bundle(demo_bundle("spectrum")), known_answers={})))


@pytest.mark.parametrize(
    "sample",
    [
        Spectrum(np.array([1.0, 2, 3]), np.array([[0.1, np.nan, -3], [4, 5, 6]]), saturated=True),
        Photo(np.arange(6, dtype=np.uint16).reshape(2, 3).T * 9999, flow_l_min=30.5, simulated=True),
        TileDimensions(np.linspace(0, 2, 32)),
    ],
)
def test_raw_samples_read_back_exactly_and_damage_is_noticed(sample):
    data = encode_sample(sample)
    np.testing.assert_equal(vars(decode_sample(data)), vars(sample))
    with pytest.raises(InputError):
        decode_sample(data[:-30])
