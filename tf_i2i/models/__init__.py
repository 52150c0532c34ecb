"""Stored and built-in models."""
