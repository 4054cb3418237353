"""Looking at one filter: its mask and box counts, or the picture that CFD particles would leave on it."""
