"""Numerical pieces that several methods need. Plugins may use them too; each module has one subject."""
