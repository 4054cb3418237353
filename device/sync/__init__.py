"""Sending results to the fleet and taking its receipts, decisions and updates. Safe to kill at any point."""
