#!/usr/bin/env python3
"""Races firesteel against DuckDB on generated data, and compares their answers. Needs cargo and `pip install duckdb`."""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import duckdb

BENCH = ["cargo", "run", "--quiet", "--release", "-p", "firesteel-bench", "--"]
ROOT = Path(__file__).resolve().parent.parent
RUNS = 5

Rows = list[tuple[Any, ...]]


def translations(workload: str) -> dict[str, str]:
    """By name, the queries that DuckDB's dialect spells differently."""
    file = ROOT / "bench" / "src" / f"{workload}_duckdb.sql"
    return dict(part.split("\n", 1) for part in file.read_text().split("-- ")[1:]) if file.exists() else {}


def time_duckdb(folder: Path, translated: dict[str, str]) -> tuple[dict[str, float], dict[str, Rows]]:
    times, answers = {}, {}
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        for table in (folder / "data").glob("*.parquet"):
            database.read_parquet(str(table / "*.parquet")).create(table.stem)
        for query in (folder / "queries").glob("*.sql"):
            sql, runs = translated.get(query.stem) or query.read_text(), []
            for _ in range(RUNS):
                start = time.perf_counter()
                answers[query.stem] = database.execute(sql).fetchall()
                runs.append((time.perf_counter() - start) * 1000)
            times[query.stem] = statistics.median(runs)
    return times, answers


def same_cell(ours: str, theirs: Any) -> bool:
    """Spark rounds a decimal quotient, where DuckDB gives a double."""
    if isinstance(theirs, float):
        return math.isclose(float(ours), theirs, rel_tol=1e-9, abs_tol=1e-6)
    return ours == ("NULL" if theirs is None else str(theirs))


def same_rows(ours: list[list[str]], theirs: Rows) -> bool:
    return len(ours) == len(theirs) and all(all(map(same_cell, a, b)) for a, b in zip(ours, theirs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", choices=["tpch", "operators", "nested"], default="tpch")
    parser.add_argument("--scale", default="1")
    parser.add_argument("--svg", type=Path, help="write a chart")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([*BENCH, "export", options.workload, name, "--scale", options.scale], cwd=ROOT, check=True)
        times, answers = time_duckdb(folder, translations(options.workload))
        peer, report = folder / "peer.json", folder / "report.json"
        peer.write_text(json.dumps({"name": f"DuckDB {duckdb.__version__}", "milliseconds": times}))
        race = ["folder", folder / "queries", folder / "data", "--peer", peer, "--json", report]
        chart = ["--svg", options.svg.resolve()] if options.svg else []
        subprocess.run([*BENCH, *map(str, race + chart)], cwd=ROOT, check=True)
        queries = json.loads(report.read_text())["queries"]
    if different := [query["name"] for query in queries if not same_rows(query["rows"], answers[query["name"]])]:
        sys.exit(f"The answers differ: {', '.join(different)}")


if __name__ == "__main__":
    main()
