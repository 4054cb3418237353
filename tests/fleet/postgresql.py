"""A PostgreSQL server of one's own, in a temporary folder, on a Unix socket only."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path


def find_programs():
    """The folder of initdb and pg_ctl, or None."""
    found = [
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")),
        *filter(None, [shutil.which("initdb")]),
    ]
    return Path(found[-1]).resolve().parent if found else None


@contextmanager
def postgresql(programs):
    """Yields a URL, and a function that kills the server as a crash would and starts it again."""
    user = {"user": "postgres"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, "postgres")

        def run(program, *args):
            command = [programs / program, "-D", f"{folder}/data", *args]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=folder, **user)

        def crash_and_restart():
            run("pg_ctl", "stop", "-m", "immediate")
            start()

        def start():
            # A lax server, which would lose its last commits in a crash unless the client asks otherwise.
            settings = f"-k {folder} -c listen_addresses= -c synchronous_commit=off -c wal_writer_delay=10s"
            run("pg_ctl", "start", "-w", "-t", "180", "-l", f"{folder}/log", "-o", settings)

        run("initdb", "-U", "fleet", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync")
        start()
        try:
            yield f"postgresql://fleet@/postgres?host={folder}", crash_and_restart
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
