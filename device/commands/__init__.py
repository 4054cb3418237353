"""One module for each `breathprint` command, exposing `command`."""
