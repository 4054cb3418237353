"""The fleet's tables. Times are ISO 8601 text in UTC, as the devices keep them."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    case,
    exists,
    func,
    select,
)

VERSION = 3  # see migrations
tables = MetaData()
_Number = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers rows only in an INTEGER

# One row. `serial` goes up with every change that devices must hear of, and is the TUF version that tells them.
settings = Table(
    "settings",
    tables,
    Column("schema_version", Integer, nullable=False),
    Column("fleet", Text, primary_key=True),
    Column("serial", BigInteger, nullable=False),
    Column("url", Text, nullable=False),
    Column("built_by", Text),  # the release that last rebuilt `results`
)

devices = Table(
    "devices",
    tables,
    Column("number", _Number, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("name_key", Text, nullable=False, unique=True),
    Column("group_name", Text),
    Column("site", Text),  # null if release 0.2.0 enrolled it: it is then a site of its own, under its name
    Column("join_key", LargeBinary, nullable=False),  # the public half of its enrolment file's
    Column("public_key", LargeBinary),  # its own, from its first sync request
    Column("key_number", Integer, nullable=False),  # the newest of the fleet's keys that it has used
    Column("enrolled", Text),  # release 0.2.0 did not note when
    Column("revoked", Text),
    # From its newest packet.
    Column("heard", BigInteger, nullable=False, default=0),
    Column("unsent_from", BigInteger),
    Column("last_contact", Text),
    Column("route", Text),
    Column("status", JSON),
    Column("tip", LargeBinary),  # the hash that it last added to `links`
    Column("unchecked_through", BigInteger),  # events up to this sequence came without hashes
    # The oldest sequence that any copy of its card has lately sent by stick, and so may lack a receipt for.
    Column("receipts_from", BigInteger),
    Column("receipts_until", Text),
)
DEVICE_SITE = func.coalesce(devices.c.site, devices.c.name)

releases = Table(
    "releases",
    tables,
    Column("number", _Number, primary_key=True),
    Column("assay", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("classes", JSON, nullable=False),
    Column("simulated", Boolean, nullable=False),
    Column("group_name", Text),  # null for every device
    Column("published", Text, nullable=False),
    Column("withdrawn", Text),
    Column("sealed", LargeBinary, nullable=False),  # its key and digests, which only the passphrase opens
    Column("promise", JSON(none_as_null=True)),  # see training.fleet.performance
    Column("overrides", JSON(none_as_null=True)),  # the objections to it that `publish` was told to ignore
)

software_releases = Table(
    "software_releases",
    tables,
    Column("number", _Number, primary_key=True),
    Column("version", Text, nullable=False),
    Column("group_name", Text),
    Column("published", Text, nullable=False),
    Column("withdrawn", Text),
    Column("sealed", LargeBinary, nullable=False),
)

# Each device's audit trail, as it was sent. Events are never changed or removed.
events = Table(
    "events",
    tables,
    Column("number", _Number, primary_key=True),
    Column("device", ForeignKey(devices.c.number), nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("id", Text, nullable=False),
    Column("sequence", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("time", Text, nullable=False),
    Column("clock_trusted", Boolean, nullable=False),
    Column("record", Text),  # the id of the record that it is, or amends
    Column("details", Text, nullable=False),
    Column("received", Text),  # release 0.2.0 noted this for records only
    Column("unknown", JSON(none_as_null=True)),  # fields beside the details that this release does not know
    Column("site", Text),  # its device's, when it arrived
    Column("forked", Boolean),  # another event with its sequence had already arrived
    UniqueConstraint("device", "digest"),
    Index("events_by_sequence", "device", "sequence"),
    Index("events_by_kind", "kind", "device", "number"),
    Index("events_by_record", "record"),
)

# Each device's hash chain. It branches if the device was restored from a backup, or its card was copied.
links = Table(
    "links",
    tables,
    Column("device", ForeignKey(devices.c.number), primary_key=True),
    Column("hash", LargeBinary, primary_key=True),
    Column("sequence", BigInteger, nullable=False),
    Column("previous", LargeBinary, nullable=False),
    Index("links_by_sequence", "device", "sequence"),
)

# Hashes that a device has named, of events that the fleet does not have.
gaps = Table(
    "gaps",
    tables,
    Column("device", ForeignKey(devices.c.number), primary_key=True),
    Column("hash", LargeBinary, primary_key=True),
    Column("sequence", BigInteger, nullable=False),
)

# What the chains have shown, until someone dismisses it.
notices = Table(
    "notices",
    tables,
    Column("device", ForeignKey(devices.c.number), primary_key=True),
    Column("kind", Text, primary_key=True),  # a training.fleet.sync.chain.Notice
    Column("time", Text, nullable=False),
    Column("dismissed_by", Text),
)

# A code at one site that a user has said is the same person as another code.
same_subjects = Table(
    "same_subjects",
    tables,
    Column("site", Text, primary_key=True),
    Column("subject_key", Text, primary_key=True),
    Column("first_site", Text, nullable=False),
    Column("first_subject", Text, nullable=False),
    Column("linked_by", Text, nullable=False),
    Column("time", Text, nullable=False),
)

samples = Table(
    "samples",
    tables,
    Column("digest", Text, primary_key=True),
    Column("outline", LargeBinary),  # see training.fleet.review.similar_cases
    Column("data", LargeBinary, nullable=False),
)

# The records that a drift alarm has put in doubt. Like `results`, it is rebuilt from the events.
doubts = Table(
    "doubts",
    tables,
    Column("record", Text, primary_key=True),
    Column("device", ForeignKey(devices.c.number), primary_key=True),
)

# The records among the events, with their amendments and the latest reviews applied. Narrow, so quick to scan.
# Only db/results.py writes it. A column that is named after a field of the record is filled from that field.
results = Table(
    "results",
    tables,
    Column("number", ForeignKey(events.c.number), primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False, unique=True),
    Column("device", ForeignKey(devices.c.number), nullable=False),
    Column("time", Text, nullable=False),
    Column("clock_trusted", Boolean, nullable=False),
    Column("site", Text, nullable=False),
    Column("received", Text, nullable=False),
    Column("changed", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("subject_key", Text, nullable=False),
    Column("person", Text, nullable=False),  # the same for codes that a user has linked
    Column("former_keys", Text),  # of the subjects that it had before a correction, each between tabs
    Column("operator", Text, nullable=False),
    Column("operator_key", Text, nullable=False),
    Column("lot", Text, nullable=False),
    Column("lot_key", Text, nullable=False),
    Column("assay", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("finding", Text),
    Column("label", Text),
    Column("code", Text),
    Column("model", Text),
    Column("simulated", Boolean, nullable=False),
    Column("sample", Text),
    Column("amended", Boolean, nullable=False),
    Column("void", Boolean, nullable=False),
    Column("in_doubt", Boolean, nullable=False),
    Column("decision", Text),
    Column("decided_by", Text),
    Column("decision_time", Text),
    Column("delivery", Text),  # of a reviewer's decision
    Column("diagnosis", Text),
    Column("diagnosed_by", Text),
    Column("sheet_row", Text),  # the diagnosis's, in `reviews`
    Index("results_by_subject", "subject_key"),
    Index("results_by_person", "person"),
    Index("results_by_site", "site"),
    Index("results_by_device", "device", "number"),
    Index("results_by_outcome", "outcome", "number"),
    Index("results_by_diagnosis", "diagnosis", "assay"),
    # All that the Performance page counts, in the order of its slowest grouping.
    Index(
        "results_by_model",
        "model",
        "lot_key",
        "simulated",
        "void",
        "outcome",
        "finding",
        "assay",
        "lot",
        "site",
        "diagnosis",
        "sheet_row",
    ),
)

UNREADABLE = "unreadable"  # stands in for the outcome of a record that this release cannot read
# A sample taken with no model has the outcome "refer" too, but nobody is waiting on it.
IS_COLLECTED = (results.c.outcome == "refer") & (results.c.code == "collected")
IS_REFERRAL = (results.c.outcome == "refer") & (results.c.code != "collected")

# What people have said of a result. Never changed, but for the mark of delivery.
reviews = Table(
    "reviews",
    tables,
    Column("number", _Number, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("record", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),  # a training.fleet.db.history.Kind
    Column("text", Text),  # null takes a decision or a diagnosis back
    Column("note", Text, nullable=False),  # for a diagnosis, how it was confirmed
    Column("subject", Text, nullable=False),
    Column("reviewer", Text, nullable=False),
    Column("time", Text, nullable=False),
    Column("awaited_by", ForeignKey(devices.c.number), index=True),  # until the device has the decision
    Column("automatic", Boolean),  # a decision that only tells the device of a diagnosis, or takes that back
    # The same for the diagnoses that one row of a sheet gave to several codes or devices.
    Column("sheet_row", Text),
)

UNSITED = "unsited"  # starts the `sheet_row` of all that release 0.2.0 imported, which knew no sites
_tests, _others = results.alias(), results.alias()
_rows_of_several_people = (
    select(reviews.c.sheet_row)
    .join(_others, _others.c.id == reviews.c.record)
    .where(reviews.c.sheet_row != UNSITED)
    .group_by(reviews.c.sheet_row)
    .having(func.count(_others.c.person.distinct()) > 1)
)
_has_namesake = exists().where(
    _others.c.subject_key == _tests.c.subject_key, _others.c.person != _tests.c.person
)
_doubtful = (
    select(_tests.c.number)
    .where(_tests.c.sheet_row.is_not(None))
    .where(
        _tests.c.sheet_row.in_(_rows_of_several_people)
        | _tests.c.sheet_row.startswith(UNSITED) & _has_namesake
    )
    .cte("doubtful")
)
# The sheet's row may have meant another person. Such a diagnosis is kept and shown, but nothing is built on it.
# CASE, unlike AND, spares the database the search where no sheet is in question.
IS_DOUBTFUL = case((results.c.sheet_row.is_(None), False), else_=results.c.number.in_(select(_doubtful)))
IS_CONFIRMED = results.c.diagnosis.is_not(None) & ~IS_DOUBTFUL

users = Table(
    "users",
    tables,
    Column("name", Text, primary_key=True),
    Column("password_hash", Text, nullable=False),
    Column("sites", JSON(none_as_null=True)),  # null for all
)

sessions = Table(
    "sessions",
    tables,
    Column("token_hash", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("expires", Text, nullable=False),
)
