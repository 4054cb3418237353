"""The store's schema, as the steps that build it. Add a step at the end, and never edit one that was released.

A step may not change a stored event, whose text is hashed.
"""

# A store of version N has had the first N steps. `verify` compares a store's statements with these, to the letter.
MIGRATIONS: list[tuple[str, ...]] = [
    (
        """CREATE TABLE events (
    sequence INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, time TEXT NOT NULL,
    clock_trusted INTEGER NOT NULL, details TEXT NOT NULL, previous BLOB NOT NULL, hash BLOB NOT NULL
)""",
        "CREATE INDEX by_kind ON events (kind)",
        "CREATE INDEX by_subject ON events (json_extract(details, '$.subject')) WHERE kind = 'record'",
        """CREATE INDEX by_lot ON events (json_extract(details, '$.lot'))
    WHERE kind = 'record' AND json_extract(details, '$.expiry') IS NOT NULL""",
        "CREATE INDEX by_amended ON events (json_extract(details, '$.record')) WHERE kind = 'amendment'",
        "CREATE TABLE unsent (sequence INTEGER PRIMARY KEY, is_record INTEGER NOT NULL)",
        """CREATE TABLE clock (
    only INTEGER PRIMARY KEY, latest REAL NOT NULL, monotonic REAL NOT NULL, latest_trusted REAL NOT NULL,
    CHECK (only = 1 AND min(latest, latest_trusted, monotonic) >= 0
        AND max(latest, latest_trusted, monotonic) < 1e11)
)""",
    ),
    (  # Subjects and lots are found by `code_key`, which SQLite cannot index by itself.
        "DROP INDEX by_subject",
        "DROP INDEX by_lot",
        "CREATE TABLE subjects (key TEXT, record INTEGER, PRIMARY KEY (key, record)) WITHOUT ROWID",
        "CREATE TABLE lots (assay TEXT, key TEXT, dated INTEGER, latest INTEGER, PRIMARY KEY (assay, key))",
    ),
]
