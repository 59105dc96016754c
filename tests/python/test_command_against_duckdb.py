"""The command gives DuckDB's rows for seeded tables with holes, in memory and while it spills.

The command is $KVTOOL_COMMAND, or the one that was built beside the package, or the one on the path.
"""

import csv
import json
import math
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kvtool

duckdb = pytest.importorskip("duckdb")

BUILD = Path(kvtool.__file__).parents[2]
COMMAND = os.environ.get("KVTOOL_COMMAND") or shutil.which("kvtool", path=BUILD) or shutil.which("kvtool")
pytestmark = pytest.mark.skipif(COMMAND is None, reason="the command is not built")

MARKS = ["", "NA", "N/A", "#N/A", "null", "NULL", "\\N"]
WORDS = ["NA", "null", "é", "a,b", 'say "hi"', "Z", "two\nlines", "a", "ab"]
COLUMNS = {"id": "BIGINT", "name": "VARCHAR", "n": "BIGINT", "x": "DOUBLE", "t": "VARCHAR"}
AGGREGATES = {
    "sum": "sum({})",
    "mean": "avg({})",
    "stddev": "CASE count({0}) WHEN 1 THEN 'nan'::DOUBLE ELSE stddev_samp({0}) END",
    "median": "median({})",
    "p90": "quantile_cont({}, 0.9)",
    "min": "min({})",
    "max": "max({})",
    "count": "count({})",
    "distinct": "count(DISTINCT {})",
    "first": "first({0} ORDER BY row) FILTER ({0} IS NOT NULL)",
    "last": "last({0} ORDER BY row) FILTER ({0} IS NOT NULL)",
}
FOR_TEXT = ["min", "max", "count", "distinct", "first", "last"]


def make_rows(draw, size, null_keys):
    """Quarters add up exactly in any order. Holes may start only far down a column."""
    ids = draw.choice([size // 12, size // 4, 2 * size])
    holes = {name: (draw.choice([0, 0.1, 0.7]), draw.choice([0, 0, size * 3 // 4])) for name in "nxt"}
    rows = []
    for place in range(size):
        row = {
            "id": draw.randrange(ids) - 3,
            "name": draw.choice(WORDS[:4]),
            "n": draw.randrange(-3, 4),
            "x": draw.randrange(-9, 9) / 4,
            "t": draw.choice(WORDS),
        }
        for name, (share, start) in holes.items():
            if place >= start and draw.random() < share:
                row[name] = None
        for name in ("id", "name"):
            if null_keys and draw.random() < 0.02:
                row[name] = None
        rows.append(row)
    return rows


def save(draw, rows, path):
    if path.suffix in (".parquet", ".arrow"):
        table = pytest.importorskip("pyarrow").Table.from_pylist(rows)
        if path.suffix == ".parquet":
            return pytest.importorskip("pyarrow.parquet").write_table(table, path, row_group_size=700)
        return pytest.importorskip("pyarrow.feather").write_feather(table, path, chunksize=700)
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
            return
        writer = csv.DictWriter(file, list(COLUMNS), delimiter="\t" if path.suffix == ".tsv" else ",")
        writer.writeheader()
        for row in rows:
            writer.writerow(row | {name: draw.choice(MARKS) for name in "nx" if row[name] is None})


class Tables:
    """A and B, as files for the command and as tables of DuckDB that know each row's place."""

    def __init__(self, seed, directory):
        draw = random.Random(seed)
        suffix = [*2 * [".csv", ".jsonl", ".tsv"], ".parquet", ".arrow"][seed]
        self.command = [COMMAND] if seed < 6 else [sys.executable, "-m", "_kvtool_command"]
        self.keys = [["id"], ["name", "id"]][seed % 2]
        self.database = duckdb.connect()
        self.paths = []
        for name, size in (("a", 4000), ("b", 900)):
            rows = make_rows(draw, size, null_keys=suffix not in (".csv", ".tsv"))
            self.paths.append(directory / (name + suffix))
            save(draw, rows, self.paths[-1])
            plain = directory / f"{name}-plain.jsonl"
            save(draw, [row | {"row": place} for place, row in enumerate(rows)], plain)
            columns = COLUMNS | {"row": "BIGINT"}
            self.database.sql(f"CREATE TABLE {name} AS FROM read_json('{plain}', columns = {columns})")

    def check(self, command, options, query):
        expected = self.database.sql(query).fetchall()
        keys = [f"--key={key}" for key in self.keys]
        words = [*self.command, command, *self.paths, *keys, *options, "--format=jsonl", "--stats"]
        outputs = [
            subprocess.run([*words, f"--memory-limit={limit}"], capture_output=True, check=True)
            for limit in ("512M", "2M", "128K")
        ]
        assert outputs[0].stdout == outputs[1].stdout == outputs[2].stdout
        rows = [tuple(json.loads(line).values()) for line in outputs[0].stdout.splitlines()]
        assert len(rows) == len(expected)
        for ours, theirs in zip(rows, expected, strict=True):
            assert all(map(agree, ours, theirs)) and len(ours) == len(theirs), (ours, theirs)
        return json.loads(outputs[2].stderr)


def agree(ours, theirs):
    if not isinstance(theirs, float) or ours is None:
        return ours == theirs
    return ours == "nan" if math.isnan(theirs) else math.isclose(ours, theirs, abs_tol=1e-12)


@pytest.fixture(scope="module", params=range(8))
def tables(request, tmp_path_factory):
    return Tables(request.param, tmp_path_factory.mktemp("tables"))


@pytest.mark.parametrize(
    "wanted",
    [
        [(op, name) for op in AGGREGATES for name in "nx"] + [(op, "t") for op in FOR_TEXT],
        [("sum", "n"), ("mean", "x"), ("min", "x"), ("count", "t")],
    ],
    ids=["all", "those that are folded while parsing"],
)
def test_aggregates(tables, wanted):
    keys = ", ".join(tables.keys)
    results = ", ".join(AGGREGATES[op].format(name) for op, name in wanted)
    stats = tables.check(
        "reduce",
        ["--agg=count", *(f"--agg={op}:{name}" for op, name in wanted)],
        f"""SELECT {keys}, count(*), {results}
        FROM (FROM a UNION ALL SELECT * REPLACE (row + 10000 AS row) FROM b)
        GROUP BY {keys} ORDER BY {keys}""",
    )
    assert "spill-runs" in stats["path"]


@pytest.mark.parametrize(("join", "tolerance"), [("outer", 0), ("left", 1), ("inner", 0.25)])
def test_differences(tables, join, tolerance):
    keys = ", ".join(tables.keys)
    sums = f"SELECT {keys}, sum(n) n, sum(x) x, true AS has FROM {{}} GROUP BY {keys}"
    same_key = " AND ".join(f"a.{key} IS NOT DISTINCT FROM b.{key}" for key in tables.keys)
    shown_keys = ", ".join(f"CASE WHEN a.has THEN a.{key} ELSE b.{key} END" for key in tables.keys)
    sides = [[f"CASE WHEN {side}.has THEN {side}.{name} ELSE 0 END" for side in "ab"] for name in "nx"]
    differs = " OR ".join(
        f"coalesce(abs({a} - {b}) > {tolerance}, ({a} IS NULL) != ({b} IS NULL))" for a, b in sides
    )
    status = f"""CASE WHEN b.has IS NULL THEN 'added' WHEN a.has IS NULL THEN 'removed'
        WHEN {differs} THEN 'changed' ELSE 'same' END"""
    kind = "FULL" if join == "outer" else join
    source = f"FROM ({sums.format('a')}) a {kind} JOIN ({sums.format('b')}) b ON {same_key}"
    options = ["--value=n", "--value=x", f"--join={join}", f"--tolerance={tolerance}"]
    values = ", ".join(f"{a} - {b}, {a}, {b}" for a, b in sides)
    tables.check(
        "diff", [*options, "--sides"], f"SELECT {shown_keys}, {values}, {status} {source} ORDER BY ALL"
    )
    values = ", ".join(f"{a} - {b}" for a, b in sides)
    tables.check(
        "diff",
        [*options, "--changed"],
        f"SELECT {shown_keys}, {values} {source} WHERE {differs} ORDER BY ALL",
    )


@pytest.mark.parametrize("join", ["inner", "left", "outer", "semi", "anti"])
def test_joins(tables, join):
    on = " AND ".join(f"a.{key} = b.{key}" for key in tables.keys)
    if join in ("semi", "anti"):
        query = f"SELECT * EXCLUDE (row) FROM a {join} JOIN b ON {on} ORDER BY row"
    else:
        shown = [f"coalesce(a.{name}, b.{name})" if name in tables.keys else f"a.{name}" for name in COLUMNS]
        shown += [f"b.{name}" for name in COLUMNS if name not in tables.keys]
        kind = "FULL" if join == "outer" else join
        query = f"SELECT {', '.join(shown)} FROM a {kind} JOIN b ON {on} ORDER BY a.row, b.row"
    assert "spill-runs" in tables.check("join", [f"--join={join}"], query)["path"]
