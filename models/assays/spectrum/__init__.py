"""The spectrum assay's checks, preprocessing and explanation. Widths are in cm⁻¹, so any axis serves."""
