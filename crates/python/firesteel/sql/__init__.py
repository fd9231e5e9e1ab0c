"""The part of `pyspark.sql` that firesteel has."""

from firesteel.sql.column import Column
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.session import SparkSession
from firesteel.sql.types import Row
from firesteel.sql.window import Window

__all__ = ["Column", "DataFrame", "Row", "SparkSession", "Window"]
