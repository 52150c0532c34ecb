"""Losses. Each is a float32 mean, whatever the networks compute in."""
