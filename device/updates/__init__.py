"""Installing and removing models."""
