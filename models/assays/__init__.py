"""The steps that differ by assay."""
