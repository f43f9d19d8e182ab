"""Datasets: the catalog, the generators and the file readers."""
