"""Spark SQL, compiled. Start with `from firesteel.sql import SparkSession`."""

from firesteel._native import VERSION as __version__

__all__ = ["__version__"]
