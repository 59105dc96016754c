"""Times questions on CSV and Parquet files beside DuckDB and Polars, and compares the rows.

Usage: python3 bench/files.py KVTOOL DIRECTORY [--rows N] [--repeats N] [--only PATTERN]

The group-by questions are 1 to 5 and 10 of the H2O db-benchmark, and that of the One Billion Row
Challenge on four times the rows. Each is asked again with a twentieth of its values blank, and of the
same table as DuckDB saves it in Parquet, which needs the command of the Python package. `sides`
compares two snapshots, and `join` pairs each order with one of a tenth as many customers. Each reads
cached files and writes CSV in kvtool's order. kvtool is timed as a whole process and told no type. The
peers are timed inside this one. Without Polars, only DuckDB runs.
"""

import argparse
import importlib
import importlib.util
import re
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

duckdb = importlib.import_module("duckdb")
polars = importlib.import_module("polars") if importlib.util.find_spec("polars") else None

STATIONS = 413


class Question(Protocol):
    """One job, as each tool is asked it. `paths` are those of its `files`."""

    @property
    def files(self) -> list[str]: ...

    def arguments(self, paths: list[Path]) -> list[str | Path]: ...

    def sql(self, paths: list[Path]) -> str: ...

    def frame(self, tables: list[Any]) -> Any: ...


@dataclass(frozen=True)
class GroupBy:
    files: list[str]
    keys: list[str]
    results: list[tuple[str, str]]
    """Operations, each with its column. A count has none."""

    def arguments(self, paths: list[Path]) -> list[str | Path]:
        keys = [f"--key={key}" for key in self.keys]
        results = [f"--agg={op}:{column}" if column else f"--agg={op}" for op, column in self.results]
        return ["reduce", *paths, *keys, *results]

    def sql(self, paths: list[Path]) -> str:
        keys = ", ".join(self.keys)
        results = ", ".join(f"{op}({column or '*'})" for op, column in self.results)
        return f"SELECT {keys}, {results} FROM '{paths[0]}' GROUP BY {keys} ORDER BY {keys}"

    def frame(self, tables: list[Any]) -> Any:
        assert polars is not None
        results = [
            (getattr(polars.col(column), op)() if column else polars.len()).alias(f"{column}_{op}")
            for op, column in self.results
        ]
        return tables[0].group_by(self.keys).agg(results).sort(self.keys)


class Sides:
    """The peers are told that no id comes twice, which kvtool has to allow for."""

    files = ["new.csv", "old.csv"]

    def arguments(self, paths: list[Path]) -> list[str | Path]:
        return ["diff", *paths, "--key=id", "--sides"]

    def sql(self, paths: list[Path]) -> str:
        sides = ", ".join(
            f"coalesce(a.{name}, 0) - coalesce(b.{name}, 0), coalesce(a.{name}, 0), coalesce(b.{name}, 0)"
            for name in ("stock", "price")
        )
        return f"""SELECT coalesce(a.id, b.id), {sides}, a.shelf, b.shelf,
            CASE WHEN b.id IS NULL THEN 'added' WHEN a.id IS NULL THEN 'removed'
            WHEN a.stock = b.stock AND a.price = b.price AND a.shelf = b.shelf THEN 'same' ELSE 'changed' END
            FROM '{paths[0]}' a FULL JOIN '{paths[1]}' b ON a.id = b.id ORDER BY 1"""

    def frame(self, tables: list[Any]) -> Any:
        assert polars is not None
        col, text = polars.col, polars.lit
        sides = []
        for name in ("stock", "price"):
            a, b = col(name).fill_null(0), col(f"{name}_right").fill_null(0)
            sides += [a - b, a.alias(f"{name}_a"), b.alias(f"{name}_b")]
        same = polars.all_horizontal(
            col(name) == col(f"{name}_right") for name in ("stock", "price", "shelf")
        )
        status = (
            polars.when(col("shelf_right").is_null())
            .then(text("added"))
            .when(col("shelf").is_null())
            .then(text("removed"))
            .when(same)
            .then(text("same"))
            .otherwise(text("changed"))
        )
        both = tables[0].join(tables[1], on="id", how="full", coalesce=True).sort("id")
        return both.select("id", *sides, "shelf", "shelf_right", status)


class Join:
    files = ["orders.csv", "customers.csv"]

    def arguments(self, paths: list[Path]) -> list[str | Path]:
        return ["join", *paths, "--key=customer"]

    def sql(self, paths: list[Path]) -> str:
        return f"""SELECT a.*, b.* EXCLUDE (customer)
            FROM '{paths[0]}' a JOIN '{paths[1]}' b ON a.customer = b.customer ORDER BY a.id"""

    def frame(self, tables: list[Any]) -> Any:
        return tables[0].join(tables[1], on="customer", maintain_order="left")


def group_by_questions(h2o: list[str], stations: list[str]) -> dict[str, Question]:
    return {
        "q1": GroupBy(h2o, ["id1"], [("sum", "v1")]),
        "q2": GroupBy(h2o, ["id1", "id2"], [("sum", "v1")]),
        "q3": GroupBy(h2o, ["id3"], [("sum", "v1"), ("mean", "v3")]),
        "q4": GroupBy(h2o, ["id4"], [("mean", "v1"), ("mean", "v2"), ("mean", "v3")]),
        "q5": GroupBy(h2o, ["id6"], [("sum", "v1"), ("sum", "v2"), ("sum", "v3")]),
        "q10": GroupBy(h2o, [f"id{i}" for i in range(1, 7)], [("sum", "v3"), ("count", "")]),
        "stations": GroupBy(stations, ["station"], [("min", "t"), ("mean", "t"), ("max", "t")]),
    }


WITH_BLANKS = group_by_questions(["h2o-blanks.csv"], ["stations-blanks.csv"])
IN_PARQUET = group_by_questions(["h2o.parquet"], ["stations.parquet"])
FAMILIES: dict[str, dict[str, Question]] = {
    "whole tables": group_by_questions(["h2o.csv"], ["stations.csv"]),
    "tables with blanks": {f"{name}-blanks": question for name, question in WITH_BLANKS.items()},
    "two tables": {"sides": Sides(), "join": Join()},
    "Parquet": {f"{name}-parquet": question for name, question in IN_PARQUET.items()},
}


def draw(stream: int, size: int, of: str = "range") -> str:
    """SQL for a seeded, uniform number from 1 to `size`."""
    return f"(hash(hash({of} * 16 + {stream})) % {size} + 1)::BIGINT"


def query_for(file: str, rows: int) -> str:
    def value(stream: int, number: str) -> str:
        return f"CASE WHEN {draw(stream, 20)} > 1 THEN {number} END" if "blanks" in file else number

    if file.startswith("h2o"):
        many = max(rows // 100, 1)
        return f"""SELECT printf('id%03d', {draw(0, 100)}) id1, printf('id%03d', {draw(1, 100)}) id2,
            printf('id%010d', {draw(2, many)}) id3, {draw(3, 100)} id4, {draw(4, 100)} id5,
            {draw(5, many)} id6, {value(9, draw(6, 5))} v1, {value(10, draw(7, 15))} v2,
            {value(11, f"{draw(8, 10**8)} / 1e6")} v3 FROM range({rows})"""
    if file in Sides.files:
        # In no order. Each lacks a fiftieth of the ids, and a tenth of the prices have changed.
        own = Sides.files.index(file)
        return f"""SELECT range * 7 id, {draw(0, 500)} stock,
            (({draw(1, 10**5)} + ({draw(2, 10)} = 1)::INT * {own}) / 100)::DECIMAL(9, 2) price,
            printf('shelf-%d', {draw(3, 1000)}) shelf
            FROM range({rows}) WHERE {draw(4 + own, 50)} > 1 ORDER BY {draw(6 + own, 2**40)}"""
    if file == "orders.csv":
        return f"""SELECT range id, {draw(0, rows // 10)} * 7 customer,
            ({draw(1, 10**5)} / 100)::DECIMAL(9, 2) amount FROM range({rows})"""
    if file == "customers.csv":
        return f"""SELECT (range + 1) * 7 customer, printf('name-%d', {draw(0, 10**7)}) AS name,
            printf('town-%d', {draw(1, 1000)}) town FROM range({rows // 10}) ORDER BY {draw(2, 2**40)}"""
    # Names of 4 to 26 letters, from syllables that many of them start with.
    syllables = "San San Port Ba Be Bu Ca Cha Da Ha Ka Ko La Ma Mo Na Pa Sa Ta To Va Wa Zü".split()
    rest = "n ra li ko sta ber ton go du mi que ville é burg ya ne".split()
    tail = " || ".join(
        f"CASE WHEN {draw(i, 3 * i, 'id')} <= 6 THEN {rest}[{draw(8 + i, len(rest), 'id')}] ELSE '' END"
        for i in range(1, 8)
    )
    names = duckdb.sql(
        f"""SELECT {syllables}[{draw(0, len(syllables), "id")}] || {tail} AS name, min(id)
        FROM range({4 * STATIONS}) AS ids(id) GROUP BY name ORDER BY 2 LIMIT {STATIONS}"""
    ).fetchall()
    temperature = f"(({draw(0, STATIONS)} + {draw(1, 300)} + {draw(2, 300)} - 350) / 10)::DECIMAL(4, 1)"
    return f"""SELECT {[name for name, _ in names]}[{draw(0, STATIONS)}] station, {value(3, temperature)} t
        FROM range({4 * rows})"""


def separator_of(path: Path) -> str:
    return ";" if path.name.startswith("stations") else ","


def with_kvtool(kvtool: Path, question: Question, paths: list[Path], out: Path) -> None:
    words = [kvtool, *question.arguments(paths), "--backend=cpu", "-o", out]
    if (result := subprocess.run(words, stderr=subprocess.PIPE, text=True)).returncode != 0:
        sys.exit(result.stderr)


def with_duckdb(question: Question, paths: list[Path], out: Path) -> None:
    duckdb.sql(f"COPY ({question.sql(paths)}) TO '{out}'")


def with_polars(question: Question, paths: list[Path], out: Path) -> None:
    assert polars is not None
    tables = [
        polars.scan_parquet(path)
        if path.suffix == ".parquet"
        else polars.scan_csv(path, separator=separator_of(path))
        for path in paths
    ]
    question.frame(tables).sink_csv(out)


def require_same_rows(ours: Path, theirs: Path) -> None:
    """Cell by cell. The peers' float sums depend on their order, so those may differ by 1 in 10^9.

    Polars gives 0 for a sum of no values, so an empty cell counts as that.
    """
    columns = duckdb.sql(f"DESCRIBE FROM '{ours}'").fetchall()
    names = [f"c{i}" for i in range(len(columns))]
    same = [
        f"coalesce(a.{name}, '') = coalesce(b.{name}, '')"
        if column[1] == "VARCHAR"
        else f"abs(coalesce(a.{name}, 0) - coalesce(b.{name}, 0)) <= 1e-9 * (1 + abs(coalesce(a.{name}, 0)))"
        for name, column in zip(names, columns, strict=True)
    ]
    a, b = (f"read_csv('{path}', header = true, names = {names})" for path in (ours, theirs))
    rows, agreeing = duckdb.sql(
        f"SELECT count(*), count_if({' AND '.join(same)}) FROM {a} a POSITIONAL JOIN {b} b"
    ).fetchall()[0]
    if rows == 0 or agreeing != rows:
        sys.exit(f"{theirs.name}: {agreeing} of {rows} rows agree with kvtool's")


def seconds_of(work: Callable[[Path], None], out: Path) -> float:
    out.unlink(missing_ok=True)
    start = time.perf_counter()
    work(out)
    return time.perf_counter() - start


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def ask(kvtool: Path, question: Question, paths: list[Path], repeats: int) -> tuple[dict[str, float], float]:
    """Each tool's median time, and kvtool's mean processor time. The tools take turns."""
    tools: dict[str, Callable[[Path], None]] = {
        "kvtool": lambda out: with_kvtool(kvtool, question, paths, out),
        "DuckDB": lambda out: with_duckdb(question, paths, out),
    }
    if polars is not None:
        tools["Polars"] = lambda out: with_polars(question, paths, out)
    outputs = {name: paths[0].with_name(f"{name}.csv") for name in tools}
    before = children_seconds()
    rounds = [{name: seconds_of(work, outputs[name]) for name, work in tools.items()} for _ in range(repeats)]
    processor = (children_seconds() - before) / repeats
    ours = outputs.pop("kvtool")
    for theirs in outputs.values():
        require_same_rows(ours, theirs)
        theirs.unlink()
    ours.unlink()
    return {name: statistics.median(each[name] for each in rounds) for name in tools}, processor


def report(kvtool: Path, name: str, question: Question, directory: Path, rows: int, repeats: int) -> float:
    """Prints one row, and returns the faster peer's time over kvtool's."""
    paths = [directory / file for file in question.files]
    for path in paths:
        text = path.with_suffix(".csv")
        if not text.exists():
            duckdb.sql(f"COPY ({query_for(text.name, rows)}) TO '{text}' (DELIMITER '{separator_of(text)}')")
        if not path.exists():
            duckdb.sql(f"COPY (FROM '{text}') TO '{path}'")
    times, processor = ask(kvtool, question, paths, repeats)
    ours = times.pop("kvtool")
    ratio = min(times.values()) / ours
    peers = " | ".join(f"{times[peer]:.2f}" if peer in times else "" for peer in ("DuckDB", "Polars"))
    print(
        f"| {name} | {ours:.3f} | {peers} | {times['DuckDB'] / ours:.1f} | {ratio:.1f} | {processor:.2f} |",
        flush=True,
    )
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kvtool", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", default="")
    given = parser.parse_args()
    directory = given.directory.resolve() / f"rows-{given.rows}"
    directory.mkdir(exist_ok=True)
    duckdb.sql("SET enable_progress_bar = false")
    print(f"DuckDB {duckdb.__version__}, Polars {polars.__version__ if polars else 'absent'}")
    print("| Question | kvtool | DuckDB | Polars | × DuckDB | × faster peer | kvtool's processor time |")
    for family, questions in FAMILIES.items():
        ratios = [
            report(given.kvtool.resolve(), name, question, directory, given.rows, given.repeats)
            for name, question in questions.items()
            if re.search(given.only, name)
        ]
        if ratios:
            print(
                f"Geometric mean against the faster peer, {family}: {statistics.geometric_mean(ratios):.2f}"
            )


if __name__ == "__main__":
    main()
