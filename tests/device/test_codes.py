"""GS1 barcodes, and telling a badge, a subject's code and a pack apart."""

from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import count
from urllib.parse import quote

import pytest
from biip.gs1_messages import GS1Message
from hypothesis import given
from hypothesis import strategies as st

from device.config import CodeSettings, Config
from device.gs1 import read_gs1
from device.identifiers import new_subject_code
from device.scans import CodeKind, identify, recent_operators, require_code, sign_in
from device.store import Store
from device.store.records import amend
from models.errors import InputError
from models.records.stored import Changes
from tests.device.stored import log_json, record_details

PRODUCT = "09506000134352"
BADGE, SUBJECT, PACK = CodeKind
SITE = replace(Config(), codes=CodeSettings(badge=r"N\d{3}", subject=r"BRP-\d+", supervisors=("CHIEF",)))


@pytest.mark.parametrize(
    ("barcode", "lot", "expiry"),
    [
        (f"(01){PRODUCT}(20)01(17)251130(10)VAR1", "VAR1", "2025-11-30"),
        (f"(01){PRODUCT}(10)L5(422)276(17)251130", "L5", "2025-11-30"),
        (f"(01) {PRODUCT} (17) 310215 (10) AB-12", "AB-12", "2031-02-15"),
        (f"]d201{PRODUCT}1732020010AB12\x1d21SERIAL", "AB12", "2032-02-29"),
        (f"01{PRODUCT}10AB12\x1d17310215", "AB12", "2031-02-15"),
        ("1731021510AB12", "AB12", "2031-02-15"),
        (f"(01){PRODUCT}(10)AB12", "AB12", None),
        (f"(01){PRODUCT}(17)991231(10)OLD", "OLD", "1999-12-31"),
        (f"(01){PRODUCT}(17)761231(10)FAR", "FAR", "2076-12-31"),
        (f"01{PRODUCT}70033102152359\x1d10A", "A", "2031-02-15"),
        (f"(01){PRODUCT}(7003)3102150900(10)A", "A", "2031-02-14"),
        (f"https://id.example.org/x/01/{PRODUCT[1:]}/10/A%2F1/21/S1?17=251130&utm=1", "A/1", "2025-11-30"),
    ],
)
def test_a_barcode_gives_its_lot_and_expiry(barcode, lot, expiry):
    assert read_gs1(barcode, 2026) == (lot, expiry and date.fromisoformat(expiry))


@pytest.mark.parametrize("code", ["1042", "1799999910X", "LOT-5", "0123456789012346", "]C0LOT-5"])
def test_a_plain_code_is_not_taken_for_gs1(code):
    assert read_gs1(code, 2026) is None


@pytest.mark.parametrize(
    ("barcode", "complaint"),
    [
        (f"(01){PRODUCT}(17)251130(21)S1", "holds no lot"),
        (f"01{PRODUCT}", "holds no lot"),
        (f"https://id.example.org/01/{PRODUCT}?17=251130", "holds no lot"),
        ("(01)09506000134353(10)A", "product number"),
        (f"(01){PRODUCT}(17)251131(10)A", "not a date"),
        (f"(01){PRODUCT}(17)2511(10)A", "not a date"),
        (f"(01){PRODUCT}(17)251130(10)A(17)351130", "two expiry"),
        (f"01{PRODUCT}10A\x1d172511", "cut short"),
        (f"01{PRODUCT}10L517251130", "separator"),
        (f"]d201{PRODUCT}10L517251130", "separator"),
        (f"(01){PRODUCT}(10){'A' * 21}", "1 to 20"),
    ],
)
def test_a_barcode_that_could_mislead_is_refused(barcode, complaint):
    with pytest.raises(InputError, match=complaint):
        read_gs1(barcode, 2026)


OTHER_FIELDS = [
    ("20", "01"),
    ("422", "276"),
    ("11", "200101"),
    ("21", "S17"),
    ("240", "10A"),
    ("3103", "001710"),
]


@given(
    st.text("ABCXYZabc0123456789-./_%", min_size=1, max_size=20),
    st.dates(date(2000, 1, 1), date(2099, 12, 31)),
    st.lists(st.sampled_from(OTHER_FIELDS), unique=True),
    st.randoms(use_true_random=False),
)
def test_every_form_of_a_barcode_is_read_as_biip_reads_it(lot, day, others, chance):
    fields = [("10", lot), ("17", f"{day:%y%m%d}"), *others]
    chance.shuffle(fields)
    bracketed = f"(01){PRODUCT}" + "".join(f"({name}){value}" for name, value in fields)
    reference = GS1Message.parse_hri(bracketed)
    scanned = "".join(
        f"{field.ai.ai}{field.value}" + "\x1d" * field.ai.separator_required
        for field in reference.element_strings
    ).rstrip("\x1d")
    link = f"https://example.org/01/{PRODUCT}/10/{quote(lot, safe='')}?17={day:%y%m%d}"
    expected = reference.element_strings.get(ai="10").value, reference.element_strings.get(ai="17").date
    for form in (bracketed, scanned, f"]d2{scanned}", link):
        assert read_gs1(form, date.today().year) == expected


@pytest.fixture
def store(state):
    with Store(state) as store:
        yield store


@given(
    st.text() | st.from_regex(r"(\]d2|\(01\)|\(10\)|https://\[?a/01/1234567)[\d()\x1d/?=&²]*", fullmatch=True)
)
def test_no_text_breaks_the_reading(text):
    with suppress(InputError):
        assert require_code(SITE, PACK, text).text.isprintable()


@pytest.mark.parametrize(
    ("config", "raw", "allowed", "known"),
    [
        (Config(), "P-12", {BADGE, SUBJECT, PACK}, set()),
        (Config(), f"(01){PRODUCT}(10)A", {PACK}, {PACK}),
        (Config(), "DOE,JANE", {BADGE, PACK}, set()),
        (Config(), "DOE^JANE^19800101", {BADGE, PACK}, set()),
        (Config(), "KE/NBI/001", {BADGE, SUBJECT, PACK}, set()),
        (Config(), "", set(), set()),
        (SITE, "n007", {BADGE}, {BADGE}),
        (SITE, "chief", {BADGE}, {BADGE}),
        (SITE, "]C0BRP-44", {SUBJECT}, {SUBJECT}),
        (SITE, "L5", {PACK}, set()),
        (SITE, new_subject_code(), {SUBJECT, PACK}, {SUBJECT}),
    ],
    ids=count(),
)
def test_a_code_shows_what_it_may_be(store, config, raw, allowed, known):
    code = identify(store, config, raw)
    assert (code.allowed, code.known) == (allowed, known)


def test_a_code_is_known_by_its_past_unless_that_was_corrected(store):
    def known():
        return [identify(store, Config(), code).known for code in ("p 2", "op", "l1", "n2")]

    record = log_json(store, "record", record_details("P2"))
    sign_in(store, "N2")
    assert known() == [{SUBJECT}, {BADGE}, {PACK}, {BADGE}]
    assert recent_operators(store, 5) == ["N2", "OP"]
    amend(store, record.id, Changes(subject="P3", operator="N2"), by="N2", reason="a slip")
    assert known() == [set(), set(), {PACK}, {BADGE}]
