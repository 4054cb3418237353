"""The host's side of a fleet: keys, releases, results, review and the server. See docs/fleet.md."""
