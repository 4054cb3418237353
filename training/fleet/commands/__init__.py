"""The subcommands of `breathprint-lab fleet`, by topic. They import what is heavy only when they run."""
