"""What host and device share: samples, readers, features, bundles and the one analysis path."""
