"""Whatever the bytes, the bundle loader gives a model that runs, or a coded error."""

import json
from dataclasses import replace
from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from models.analysis import bundle
from models.analysis.known_answers import check_known_answers
from models.analysis.manifest import Card
from models.analysis.model import Model
from models.assays.table import ASSAYS
from models.demo import demo_bundle
from models.errors import BundleError
from models.records import archive
from tests.models.readers.test_any_bytes import damaged

json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


@cache
def members_of(assay):
    return archive.unpack(demo_bundle(assay).read_bytes(), bundle.MAX_EXPANDED_BYTES)


def sealed(members):
    """With the id that the content calls for, so that the checks behind the id are reached."""
    members = dict(members)
    manifest = json.loads(members.pop("manifest.json"))
    manifest.pop("id", None)
    manifest["id"] = bundle._identify(manifest, members)
    return archive.pack({"manifest.json": json.dumps(manifest).encode(), **members}, level=0)


def check_loading(data):
    """The bundle's id, or None if it is refused. Also the fuzzer's oracle."""
    try:
        model = Model(bundle.decode_bundle(data))
        check_known_answers(model)
    except BundleError as error:
        assert error.code
        return None
    return model.bundle.id


def places(value):
    """Every (container, key) in a manifest, but for the free-form reports."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list) and key not in ("card", "evaluation"):
            yield from places(item)


@given(data=st.binary().map(b"PK".__add__) | damaged([demo_bundle("spectrum").read_bytes()]))
def test_damage_is_refused_or_changes_nothing(data):
    assert check_loading(data) in (None, json.loads(members_of("spectrum")["manifest.json"])["id"])


@settings(max_examples=120)
@given(assay=st.sampled_from(list(ASSAYS)), data=st.data(), value=json_values)
def test_any_value_in_the_manifest(assay, data, value):
    manifest = json.loads(members_of(assay)["manifest.json"])
    found = list(places(manifest))
    container, key = found[data.draw(st.integers(0, len(found) - 1))]
    container[key] = value
    check_loading(sealed(members_of(assay) | {"manifest.json": json.dumps(manifest).encode()}))


@given(assay=st.sampled_from(list(ASSAYS)), data=st.data())
def test_any_damage_to_a_member(assay, data):
    members = members_of(assay)
    name = data.draw(st.sampled_from(sorted(members.keys() - {"manifest.json"})))
    check_loading(sealed(members | {name: data.draw(damaged([members[name]]))}))


@settings(max_examples=15)
@given(
    card=st.builds(Card, limits=st.tuples(st.text())),
    names=st.lists(st.text(), min_size=4, max_size=4, unique=True),
)
def test_written_bundle_reads_back(card, names):
    written = replace(
        bundle.read_bundle(demo_bundle("spectrum")), card=card, classes=tuple(names), healthy=names[0]
    )
    read = bundle.decode_bundle(bundle.encode_bundle(written))
    assert (read.card, read.classes, read.graph, read.policy) == (
        card,
        written.classes,
        written.graph,
        written.policy,
    )


def test_sealing_alone_leaves_a_bundle_that_loads():
    assert all(check_loading(sealed(members_of(assay))) for assay in ASSAYS)
