"""The daemon and the `breathprint` command."""
