"""Ranks and significance tests of a datasets x methods table."""
