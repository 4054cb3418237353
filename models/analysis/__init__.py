"""The one path from a sample to a record, and the bundle that it runs."""
