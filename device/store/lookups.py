"""Tables that only help to find events. They hold nothing that the trail does not, so they can be filled again."""

import sqlite3

# A damaged event is left for `verify` to report.
_EVENTS = "(SELECT * FROM events NOT INDEXED WHERE sequence >= ?1 AND json_valid(details))"
# Each table, and its rows for those events. A later row replaces one with the same key.
LOOKUPS = {
    # Every subject that a record has ever had.
    "subjects": f"""
        SELECT code_key(json_extract(details, '$.subject')), sequence FROM {_EVENTS} WHERE kind = 'record'
        UNION SELECT code_key(json_extract(later.details, '$.changes.subject')), record.sequence
        FROM {_EVENTS} later CROSS JOIN events record ON record.id = json_extract(later.details, '$.record')
        WHERE later.kind = 'amendment' AND json_extract(later.details, '$.changes.subject') IS NOT NULL""",
    # The newest event that gives each lot's expiry.
    "lots": f"""
        SELECT json_extract(details, '$.assay'), code_key(json_extract(details, '$.lot')), max(sequence)
        FROM {_EVENTS} WHERE kind = 'record' AND json_extract(details, '$.expiry') IS NOT NULL GROUP BY 1, 2""",
}


def fill_lookups(connection: sqlite3.Connection, first_sequence: int) -> None:
    for table, rows in LOOKUPS.items():
        connection.execute(f"INSERT OR REPLACE INTO {table} {rows}", (first_sequence,))
