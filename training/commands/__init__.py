"""One module for each `breathprint-lab` command, exposing `command`."""
