"""Random tables with holes in keys and values, from each library of frames, against SQL."""

import math
import pickle

import numpy as np
import pytest

import kvtool

duckdb, pa = pytest.importorskip("duckdb"), pytest.importorskip("pyarrow")

SQL = {
    "sum": "sum(v)",
    "mean": "avg(v)",
    "min": "min(v)",
    "max": "max(v)",
    "count": "count(v)",
    "first": "arg_min(v, row)",
    "last": "arg_max(v, row)",
    "stddev": "stddev_samp(v)",
    "median": "median(v)",
    "distinct": "count(distinct v)",
    "argmin": "first(row order by v, row) filter (v is not null)",
    "argmax": "first(row order by v desc, row) filter (v is not null)",
}
KEYS = [["id"], ["name"], ["kind"], ["name", "id"], ["day", "kind"]]


def random_table(seed, rows, distinct):
    random = np.random.default_rng(seed)

    def holes(elements, share):
        return pa.array(elements, mask=random.random(rows) < share)

    def draw():
        return random.integers(distinct, size=rows)

    amounts = random.integers(-9, 9, rows)
    return pa.table(
        {
            "row": np.arange(rows),
            "id": holes(draw() + 2**53, 0.1),
            "name": holes(np.char.multiply("é", draw() % 3) + draw().astype(str), 0.1),
            "kind": holes(draw().astype(str), 0.1).dictionary_encode(),
            "day": holes(draw().astype("M8[D]").astype("M8[us]"), 0.1),
            "v": holes(amounts / 4 if seed % 2 else amounts, 0.5),
        }
    )


@pytest.fixture(params=["pyarrow", "polars", "pandas", "pandas-arrow"])
def framed(request):
    module = pytest.importorskip(request.param.partition("-")[0])
    return {
        "pyarrow": lambda table: pa.concat_tables([table[:3], table[3:]]),
        "polars": lambda table: module.from_arrow(table),
        "pandas": lambda table: table.to_pandas(types_mapper={pa.int64(): module.Int64Dtype()}.get),
        "pandas-arrow": lambda table: table.to_pandas(types_mapper=module.ArrowDtype),
    }[request.param]


def columns(frame, names):
    return tuple(frame[name] for name in names)


def as_rows(*parts):
    def elements(part):
        array = part.to_arrow() if hasattr(part, "to_arrow") else part
        return (array if isinstance(array, pa.Array) else pa.array(array, from_pandas=True)).to_pylist()

    return list(zip(*map(elements, parts), strict=True))


def query(sql, **tables):
    with duckdb.connect(config={"threads": 1}) as database:
        for name, table in tables.items():
            database.register(name, table.set_column(3, "kind", table["kind"].cast(pa.string())))
        return database.sql(sql).fetchall()


def check(actual, expected):
    """SQL gives null for the deviation of one value, where kvtool gives NaN."""
    assert [row[:-1] for row in actual] == [row[:-1] for row in expected]
    for (*_, ours), (*_, theirs) in zip(actual, expected, strict=True):
        if theirs is None:
            assert ours is None or math.isnan(ours)
        else:
            assert ours == pytest.approx(theirs, rel=1e-12)


@pytest.mark.parametrize("seed", range(len(KEYS)))
def test_aggregates(framed, seed):
    table, names = random_table(seed, 80, 12), KEYS[seed]
    frame, listed = framed(table), ", ".join(names)
    keys, g = columns(frame, names), kvtool.group_by(columns(frame, names))
    expected = query(
        f"select {listed}, {', '.join(SQL.values())}, quantile_cont(v, 0.3), count(*) from t group by all order by {listed}",
        t=table,
    )

    def wanted(i):
        return [(*row[: len(names)], row[len(names) :][i]) for row in expected]

    for i, op in enumerate(SQL):
        result = kvtool.reduce(keys, frame["v"], op)
        check(as_rows(*result.keys, result.values), wanted(i))
        check(as_rows(*g.keys, g.reduce(frame["v"], op)), wanted(i))
    check(as_rows(*g.keys, g.quantile(frame["v"], 0.3)), wanted(-2))
    counted = kvtool.histogram(keys)
    check(as_rows(*counted.keys, counted.counts), wanted(-1))
    window = f"over (partition by {listed} order by"
    assert as_rows(g.rank(frame["v"]), g.cumsum(frame["v"])) == query(
        f"select row_number() {window} v, row) - 1 + 0 * v, sum(v) {window} row) + 0 * v from t order by row",
        t=table,
    )


@pytest.mark.parametrize("seed", range(len(KEYS)))
def test_two_tables(framed, seed):
    a, b, names = random_table(seed, 40, 6), random_table(seed + 10, 30, 8), KEYS[seed]
    left, right, listed = framed(a), framed(b), ", ".join(names)
    ours, theirs = columns(left, names), columns(right, names)
    for how, sql in (("inner", "inner"), ("left", "left"), ("outer", "full")):
        assert as_rows(*kvtool.join(ours, theirs, how)) == query(
            f"select coalesce(a.row, -1), coalesce(b.row, -1) from a {sql} join b using ({listed}) order by a.row, b.row",
            a=a,
            b=b,
        )
        change = kvtool.diff(ours, left["v"], theirs, right["v"], join=how)
        assert as_rows(*change.keys, change.values) == query(
            f"""select {listed}, if(a_rows, a_sum, 0) - if(b_rows, b_sum, 0) from (
                    select {listed}, bool_or(is_a) a_rows, sum(v) filter (is_a) a_sum,
                        bool_or(not is_a) b_rows, sum(v) filter (not is_a) b_sum
                    from (select *, true is_a from a union all select *, false from b) group by all)
                where {dict(inner="a_rows and b_rows", left="a_rows", outer="true")[how]} order by {listed}""",
            a=a,
            b=b,
        )
    expected = query(
        f"""select if(count(b.row) > 0, first(b.v order by b.row), -7), count(b.row) > 0
            from a left join b using ({listed}) group by a.row order by a.row""",
        a=a,
        b=b,
    )
    assert as_rows(*kvtool.lookup(theirs, right["v"], ours, default=-7)) == expected
    assert as_rows(kvtool.isin(ours, theirs)) == [row[1:] for row in expected]
    assert as_rows(kvtool.SortedMap(theirs, right["v"]).contains(ours)) == [row[1:] for row in expected]


@pytest.mark.parametrize(("seed", "op"), list(enumerate(["count", "sum", "min", "max", "mean"])))
def test_an_accumulator_that_spills(framed, seed, op, tmp_path):
    table, names = random_table(seed, 12_000, 3000), KEYS[seed]
    whole = table.drop_null()[:100]
    listed, totals = ", ".join(names), kvtool.Accumulator(op, memory_limit="64K", temp_directory=tmp_path)
    for batch in (whole, table[:5000], table[5000:]):
        totals.add_stream(framed(batch), names, "v")
        totals = pickle.loads(pickle.dumps(totals))
    keys, values = totals.finish()
    expected = query(
        f"select {listed}, {SQL[op]} from (from t union all from u) group by all order by {listed}",
        t=table,
        u=whole,
    )
    check(as_rows(*(keys if len(names) > 1 else [keys]), values), expected)
