"""What a test measures and what is stored of it."""
