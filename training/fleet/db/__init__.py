"""The fleet's database."""
