"""The fleet's server: one endpoint for devices, and the pages."""
