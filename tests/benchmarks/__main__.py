"""Runs the named benchmarks, or all that are not slow studies. Exits with 1 if a target is missed."""

import importlib
import os
import sys
from pathlib import Path

os.environ.update(
    ORT_DISABLE_TELEMETRY="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1"
)

from tests.benchmarks import timing

sources = {path.stem: path.read_text() for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))}
rows = [name for name, source in sources.items() if "\ndef main(" in source]
studies = [name for name in rows if "\nSTUDY = True" in sources[name]]
if unknown := set(sys.argv[1:]) - set(rows):
    sys.exit(f"No benchmark {', '.join(unknown)}. There are: {', '.join(rows)}")

every_core = os.sched_getaffinity(0)
for name in sys.argv[1:] or [name for name in rows if name not in studies]:
    print(f"\n== {name}", flush=True)
    # Speed is compared on one core, which child processes inherit.
    os.sched_setaffinity(0, every_core if name in studies else {max(every_core)})
    importlib.import_module(f"tests.benchmarks.{name}").main()
if timing.missed:
    sys.exit(f"\nMissed: {'; '.join(timing.missed)}")
