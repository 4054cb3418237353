"""Tables that only help to find events. They hold nothing that the trail does not, so they can be filled again."""

import sqlite3

# A damaged event is left for `verify` to report.
_EVENTS = "(SELECT * FROM events NOT INDEXED WHERE sequence >= ?1 AND json_valid(details))"
# Each table, and its rows for those events.
LOOKUPS = {
    # Every subject that a record has ever had.
    "subjects": f"""
        SELECT code_key(json_extract(details, '$.subject')), sequence FROM {_EVENTS} WHERE kind = 'record'
        UNION SELECT code_key(json_extract(later.details, '$.changes.subject')), record.sequence
        FROM {_EVENTS} later CROSS JOIN events record ON record.id = json_extract(later.details, '$.record')
        WHERE later.kind = 'amendment' AND json_extract(later.details, '$.changes.subject') IS NOT NULL""",
    # The newest event that gives each lot's expiry, if any does, and the newest that names the lot.
    "lots": f"""
        SELECT json_extract(details, '$.assay'), code_key(json_extract(details, '$.lot')),
            max(iif(json_extract(details, '$.expiry') IS NULL, 0, sequence)), max(sequence)
        FROM {_EVENTS} WHERE kind IN ('record', 'lot') GROUP BY 1, 2""",
}
_ON_CONFLICT = {
    "subjects": "NOTHING",
    "lots": "UPDATE SET dated = max(dated, excluded.dated), latest = excluded.latest",
}


def fill_lookups(connection: sqlite3.Connection, first_sequence: int) -> None:
    for table, rows in LOOKUPS.items():
        insert = f"INSERT OR IGNORE INTO {table} {rows} ON CONFLICT DO {_ON_CONFLICT[table]}"
        connection.execute(insert, (first_sequence,))
