"""Training the filter assay's support vector machine."""
