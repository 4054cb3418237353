import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from models.io.spreadsheet import unguard, write_rows


@given(st.text("=+-@' \t\r\n\",a1"))
def test_text_never_starts_a_formula_and_reads_back(text):
    stream = io.StringIO(newline="")
    write_rows(stream, [[text, -1.5]])
    [[cell, number]] = csv.reader(io.StringIO(stream.getvalue(), newline=""))
    assert not cell.lstrip(" ").startswith(tuple("=+-@\t\r"))
    assert (unguard(cell), number) == (text, "-1.5")
