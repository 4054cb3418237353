"""The filter assay: from a photo of a mouth filter to features, checks and an explanation."""
