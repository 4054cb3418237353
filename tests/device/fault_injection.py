"""Environments that change what a real Breathprint process meets, through Python's sitecustomize hook."""

import textwrap

_KILL_AT_WRITE = """
import os, signal, sqlite3, sys
countdown = [{count}]

def about_to_write():
    if os.path.exists({armed!r}):
        countdown[0] -= 1
        if countdown[0] == 0:
            os.kill(os.getpid(), signal.SIGKILL)

def audit(event, args):
    opens = event == "open" and args[2] & os.O_WRONLY
    if (opens or event == "os.rename") and str(args[0]).startswith({folder!r}):
        about_to_write()

def connect(*args, real=sqlite3.connect, **options):
    connection = real(*args, **options)
    connection.set_trace_callback(lambda sql: sql.startswith(("INSERT", "COMMIT")) and about_to_write())
    return connection

sys.addaudithook(audit)
sqlite3.connect = connect
os.fsync = lambda descriptor, real=os.fsync: (about_to_write(), real(descriptor))[1]
"""


def running_first(folder, code):
    """The environment of a process, and its children, that run `code` as they start."""
    hook = folder / "meddling"
    hook.mkdir(exist_ok=True)
    (hook / "sitecustomize.py").write_text(textwrap.dedent(code))
    # Without bytecode, as a hook may be rewritten within the second.
    return {"PYTHONPATH": str(hook), "PYTHONDONTWRITEBYTECODE": "1"}


def clock_at(folder, seconds):
    return running_first(
        folder,
        f"import time; time.time = lambda start=time.monotonic(): {seconds} + time.monotonic() - start",
    )


def killed_at_write(folder, count, armed, then=""):
    """Once the file `armed` exists, the process dies just before its `count`th write under `folder`."""
    return running_first(
        folder, _KILL_AT_WRITE.format(count=count, armed=str(armed), folder=str(folder)) + then
    )
