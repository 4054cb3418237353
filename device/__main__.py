"""`python -m device` is the `breathprint` command; the daemon starts its children this way."""

from device.cli import main

main(prog_name="breathprint")
