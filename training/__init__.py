"""The host tools and the `breathprint-lab` command."""
