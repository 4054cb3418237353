"""Results and samples for other programs."""
