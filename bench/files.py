"""Times group-by questions on CSV files beside DuckDB and Polars, and compares the rows.

Usage: python3 bench/files.py KVTOOL DIRECTORY [--rows N] [--repeats N] [--only PATTERN]

The questions are 1 to 5 and 10 of the H2O db-benchmark, and that of the One Billion Row Challenge on
four times the rows. Each reads a cached file and writes CSV in key order. kvtool is timed as a whole
process and told no type. The peers are timed inside this one. Without Polars, only DuckDB runs.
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

duckdb = importlib.import_module("duckdb")
polars = importlib.import_module("polars") if importlib.util.find_spec("polars") else None

STATIONS = 413


@dataclass(frozen=True)
class Question:
    file: str
    keys: list[str]
    results: list[tuple[str, str]]
    """Operations, each with its column. A count has none."""

    @property
    def names(self) -> list[str]:
        return [f"{column}_{op}" if column else op for op, column in self.results]


QUESTIONS = {
    "q1": Question("h2o.csv", ["id1"], [("sum", "v1")]),
    "q2": Question("h2o.csv", ["id1", "id2"], [("sum", "v1")]),
    "q3": Question("h2o.csv", ["id3"], [("sum", "v1"), ("mean", "v3")]),
    "q4": Question("h2o.csv", ["id4"], [("mean", "v1"), ("mean", "v2"), ("mean", "v3")]),
    "q5": Question("h2o.csv", ["id6"], [("sum", "v1"), ("sum", "v2"), ("sum", "v3")]),
    "q10": Question("h2o.csv", [f"id{i}" for i in range(1, 7)], [("sum", "v3"), ("count", "")]),
    "stations": Question("stations.csv", ["station"], [("min", "t"), ("mean", "t"), ("max", "t")]),
}


def draw(stream: int, size: int, of: str = "range") -> str:
    """SQL for a seeded, uniform number from 1 to `size`."""
    return f"(hash(hash({of} * 16 + {stream})) % {size} + 1)::BIGINT"


def make_file(path: Path, rows: int) -> None:
    if path.name == "h2o.csv":
        many = max(rows // 100, 1)
        query = f"""SELECT printf('id%03d', {draw(0, 100)}) id1, printf('id%03d', {draw(1, 100)}) id2,
            printf('id%010d', {draw(2, many)}) id3, {draw(3, 100)} id4, {draw(4, 100)} id5,
            {draw(5, many)} id6, {draw(6, 5)} v1, {draw(7, 15)} v2, {draw(8, 10**8)} / 1e6 v3
            FROM range({rows})"""
    else:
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
        query = f"""SELECT {[name for name, _ in names]}[{draw(0, STATIONS)}] station,
            (({draw(0, STATIONS)} + {draw(1, 300)} + {draw(2, 300)} - 350) / 10)::DECIMAL(4, 1) t
            FROM range({4 * rows})"""
    duckdb.sql(f"COPY ({query}) TO '{path}' (DELIMITER '{separator_of(path)}')")


def separator_of(path: Path) -> str:
    return ";" if path.name == "stations.csv" else ","


def with_kvtool(kvtool: Path, question: Question, path: Path, out: Path) -> None:
    keys = [f"--key={key}" for key in question.keys]
    results = [f"--agg={op}:{column}" if column else f"--agg={op}" for op, column in question.results]
    subprocess.run([kvtool, "reduce", path, *keys, *results, "--backend=cpu", "-o", out], check=True)


def with_duckdb(question: Question, path: Path, out: Path) -> None:
    keys = ", ".join(question.keys)
    results = ", ".join(
        f'{op}({column or "*"}) AS "{name}"'
        for (op, column), name in zip(question.results, question.names, strict=True)
    )
    duckdb.sql(f"COPY (SELECT {keys}, {results} FROM '{path}' GROUP BY {keys} ORDER BY {keys}) TO '{out}'")


def with_polars(question: Question, path: Path, out: Path) -> None:
    assert polars is not None
    results = [
        (getattr(polars.col(column), op)() if column else polars.len()).alias(name)
        for (op, column), name in zip(question.results, question.names, strict=True)
    ]
    table = polars.scan_csv(path, separator=separator_of(path))
    table.group_by(question.keys).agg(results).sort(question.keys).sink_csv(out)


def require_same_rows(question: Question, ours: Path, theirs: Path) -> None:
    """Row by row. The peers' float sums depend on their order, so those may differ by 1 in 10^9."""
    same = [f"a.{key} = b.{key}" for key in question.keys]
    same += [f'abs(a."{name}" - b."{name}") <= 1e-9 * (1 + abs(a."{name}"))' for name in question.names]
    rows, agreeing = duckdb.sql(
        f"SELECT count(*), count_if({' AND '.join(same)}) FROM '{ours}' a POSITIONAL JOIN '{theirs}' b"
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


def ask(kvtool: Path, question: Question, path: Path, repeats: int) -> tuple[dict[str, float], float]:
    """Each tool's median time, and kvtool's mean processor time. The tools take turns."""
    tools: dict[str, Callable[[Path], None]] = {
        "kvtool": lambda out: with_kvtool(kvtool, question, path, out),
        "DuckDB": lambda out: with_duckdb(question, path, out),
    }
    if polars is not None:
        tools["Polars"] = lambda out: with_polars(question, path, out)
    outputs = {name: path.with_name(f"{name}.csv") for name in tools}
    before = children_seconds()
    rounds = [{name: seconds_of(work, outputs[name]) for name, work in tools.items()} for _ in range(repeats)]
    processor = (children_seconds() - before) / repeats
    ours = outputs.pop("kvtool")
    for theirs in outputs.values():
        require_same_rows(question, ours, theirs)
        theirs.unlink()
    ours.unlink()
    return {name: statistics.median(each[name] for each in rounds) for name in tools}, processor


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
    ratios = []
    for name, question in QUESTIONS.items():
        if not re.search(given.only, name):
            continue
        path = directory / question.file
        if not path.exists():
            make_file(path, given.rows)
        times, processor = ask(given.kvtool.resolve(), question, path, given.repeats)
        ours = times.pop("kvtool")
        ratios.append(min(times.values()) / ours)
        peers = " | ".join(f"{times[peer]:.2f}" if peer in times else "" for peer in ("DuckDB", "Polars"))
        print(
            f"| {name} | {ours:.3f} | {peers} | {times['DuckDB'] / ours:.1f} | {ratios[-1]:.1f} | {processor:.2f} |",
            flush=True,
        )
    print(f"Geometric mean against the faster peer: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
