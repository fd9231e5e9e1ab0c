#!/usr/bin/env python3
"""Races firesteel against Spark SQL on one cluster. Needs the firesteel package, pyspark and Java."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import firesteel.sql
import pyspark.sql
from firesteel.testing import assertDataFrameEqual


def timed(local: Any, spark: Any, sql: str) -> tuple[float, float, list[Any]]:
    """Each engine's seconds from SQL text to the last row, and firesteel's rows."""
    start = time.perf_counter()
    rows = local.sql(sql).on(spark).collect()
    between = time.perf_counter()
    spark.sql(sql).collect()
    return between - start, time.perf_counter() - between, rows


def race(spark: Any, queries: Path, data: Path) -> None:
    local = firesteel.sql.SparkSession.builder.getOrCreate()
    for table in data.resolve().glob("*.parquet"):
        for session in (spark, local):
            session.read.parquet(str(table)).createOrReplaceTempView(table.stem)
    files = sorted(queries.glob("*.sql"))
    # Starts the executors and their Python workers, and warms the JVM.
    spark.sql(files[0].read_text()).collect()
    local.sql(files[0].read_text()).on(spark).collect()
    times = []
    print(f"{'query':<10}{'firesteel':>10}{'Spark SQL':>10}   seconds")
    for file in files:
        ours, theirs, rows = timed(local, spark, file.read_text())
        assertDataFrameEqual(rows, local.sql(file.read_text()))
        times.append((ours, theirs))
        print(f"{file.stem:<10}{ours:>10.2f}{theirs:>10.2f}", flush=True)
    print(f"{'total':<10}{sum(ours for ours, _ in times):>10.2f}{sum(theirs for _, theirs in times):>10.2f}")
    print(f"Speed over Spark SQL: {statistics.geometric_mean(theirs / ours for ours, theirs in times):.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", type=Path, help="a folder of .sql files")
    parser.add_argument("data", type=Path, help="a folder of .parquet tables")
    parser.add_argument("--master", default="local-cluster[2,1,2048]")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as workers:
        os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_WORKER_DIR=workers, SPARK_SCALA_VERSION="2.13")
        os.environ.setdefault("SPARK_HOME", os.path.dirname(pyspark.__file__))
        builder = pyspark.sql.SparkSession.builder.master(options.master).config("spark.ui.enabled", False)
        builder = builder.config("spark.executor.memory", "2g").config("spark.driver.memory", "2g")
        with builder.config("spark.ui.showConsoleProgress", False).getOrCreate() as spark:
            race(spark, options.queries, options.data)


if __name__ == "__main__":
    main()
