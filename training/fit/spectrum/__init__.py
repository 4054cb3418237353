"""Matrix product state classifiers for the spectrum assay."""
