"""The command that comes with the package, and its Parquet and Arrow files."""

import datetime
import gzip
import json
import os
import signal
import subprocess
import sys
import uuid
from decimal import Decimal

import numpy as np
import pytest

import kvtool

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
feather = pytest.importorskip("pyarrow.feather")
pytestmark = pytest.mark.skipif(not hasattr(kvtool._core, "run_command"), reason="built without the command")

COMMAND = [sys.executable, "-m", "_kvtool_command"]
both_formats = pytest.mark.parametrize("suffix", ["parquet", "arrow"])


@pytest.fixture(autouse=True)
def in_own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line, status=0, **options):
    done = subprocess.run([*COMMAND, *line.split()], capture_output=True, **options)
    assert done.returncode == status, done.stderr
    return done


def rows(line, **options):
    return run(line, **options).stdout.decode().splitlines()[1:]


def error(line):
    done = run(line, status=1)
    assert done.stdout == b"" and done.stderr.count(b"\n") == 1, done
    return done.stderr.decode()


def save(path, columns, group_rows=1000, **options):
    if path.endswith("parquet"):
        pq.write_table(pa.table(columns), path, row_group_size=group_rows, **options)
    else:
        feather.write_feather(pa.table(columns), path, chunksize=group_rows, compression="uncompressed")


def load(path):
    return (pq if path.endswith("parquet") else feather).read_table(path)


def write(path, content):
    with open(path, "wb") as file:
        file.write(content)


def read(path):
    with open(path, "rb") as file:
        return file.read()


def test_it_imports_no_numpy_and_pyarrow_only_for_its_files():
    def imports(line):
        log = run(line, env=os.environ | {"PYTHONVERBOSE": "1"}).stderr.decode()
        return {name for name in ("numpy", "pyarrow") if f"import '{name}' #" in log}

    assert imports("generate --rows 9 -o a.csv") == set()
    assert imports("show a.csv -o a.parquet") == imports("histogram a.parquet") == {"pyarrow"}


def test_it_behaves_as_a_command():
    assert run("--version").stdout.decode() == f"kvtool {kvtool.__version__}\n"
    assert b"--nothing" in run("histogram --nothing", status=2).stderr
    save("a.parquet", {"k": [4, 4]})
    os.rename("a.parquet", b"\xff.parquet")
    assert rows("histogram \udcff.parquet") == ["4,2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    for ending in (signal.SIGPIPE, signal.SIGINT):
        with subprocess.Popen([*COMMAND, "generate", "--rows=1M"], **pipes) as child:
            child.stdout.read(1)
            child.stdout.close() if ending == signal.SIGPIPE else child.send_signal(ending)
            assert child.stderr.read() == b"" and child.wait() == -ending


def test_without_pyarrow_it_says_what_to_install(tmp_path):
    write("pyarrow.py", b"raise ImportError")
    assert "pip install -U pyarrow" in error("generate -o a.parquet")
    assert not os.path.exists("a.parquet")


@both_formats
@pytest.mark.parametrize(
    "line",
    [
        "histogram t.X --key k --percent",
        "histogram t.X --key k --value v --dense",
        "histogram t.X --key v --bins 3 --range 0,9",
        "expand t.X",
        "diff t.X u.X --sides",
        "diff t.X u.csv",
        "reduce t.X u.X --op median",
        "lookup t.X u.X --key k --value v",
        "join t.X u.X --key k --join outer",
        "show t.X",
        "generate --rows 5",
    ],
)
def test_each_command_reads_and_writes_what_it_would_as_csv(suffix, line):
    write("t.csv", b"k,v\n3,1\n1,2\n3,4\n")
    write("u.csv", b"k,v\n1,7\n2,5\n")
    save(f"t.{suffix}", {"k": [3, 1, 3], "v": [1, 2, 4]}, 2)
    save(f"u.{suffix}", {"k": pa.array([1, 2], pa.int8()), "v": [7, 5]})
    run(f"{line.replace('X', suffix)} -o out.{suffix}")
    expected = [
        json.loads(row) for row in run(f"{line.replace('X', 'csv')} --format jsonl").stdout.splitlines()
    ]
    assert load(f"out.{suffix}").to_pylist() == expected


MOMENT = datetime.datetime(2024, 2, 29, 12, 30)
TYPES = {
    "bool": (True, pa.bool_(), "1"),
    "u64": (2**64 - 1, pa.uint64(), str(2**64 - 1)),
    "half": (np.float16(1.5), pa.float16(), "1.5"),
    "text": ("é", pa.string(), "é"),
    "bytes": (b"ab", pa.binary(), "ab"),
    "day": (MOMENT.date(), pa.date32(), "2024-02-29"),
    "moment": (MOMENT, pa.timestamp("ms"), "2024-02-29T12:30:00.000"),
    "zoned": (MOMENT, pa.timestamp("ms", "Asia/Tokyo"), "2024-02-29T12:30:00.000Z"),
    "clock": (MOMENT.time(), pa.time32("ms"), "12:30:00.000"),
    "fine": (MOMENT.time(), pa.time64("us"), "12:30:00.000000"),
    "span": (datetime.timedelta(seconds=65), pa.duration("s"), "65 s"),
    "money": (Decimal("12345678901234567890.10"), pa.decimal128(30, 2), "12345678901234567890.10"),
}


@both_formats
def test_columns_that_are_passed_on_keep_their_types_and_nulls(suffix):
    table = pa.table(
        {"k": [1, 2]} | {name: pa.array([one, None], kind) for name, (one, kind, _) in TYPES.items()}
    )
    save(f"a.{suffix}", table)
    for line in (f"show a.{suffix}", f"join a.{suffix} a.{suffix} --key k --join semi"):
        run(f"{line} -o b.{suffix}")
        assert load(f"b.{suffix}").equals(table)
    assert rows(f"show a.{suffix}") == [
        ",".join(["1", *(text for *_, text in TYPES.values())]),
        "2" + "," * len(TYPES),
    ]
    run(f"histogram a.{suffix} --key zoned --key day -o b.npy")
    assert np.load("b.npy")["zoned"].tolist() == [MOMENT, None]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (pa.array(["b", "a", None, "b"]).dictionary_encode(), ["a,1", "b,2", '"",1']),
        (pa.DictionaryArray.from_arrays([0, 0], pa.array(["b"], pa.string_view())), ["b,2"]),
        (pa.array(["a long string of a view"], pa.string_view()), ["a long string of a view,1"]),
        (pa.array([b"ab"], pa.binary(2)), ["ab,1"]),
        (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), [f"{uuid.UUID(int=1)},1"]),
        (pa.array([Decimal("10.0"), Decimal("0.3")], pa.decimal128(18, 3)), ["0.3,1", "10,1"]),
        (pa.array([Decimal(2**62 + 1)], pa.decimal128(38)), [f"{2**62 + 1},1"]),
        (pa.nulls(2), ['"",2']),
        (pa.array([], pa.string()), []),
    ],
)
def test_other_kinds_of_key(keys, expected):
    save("a.arrow", {"k": keys})
    assert rows("histogram a.arrow") == expected


def test_types_that_are_given_and_those_that_do_not_fit():
    wide = [Decimal("12345678901234567.1"), Decimal("12345678901234567.2")]
    save("a.parquet", {"list": [[1], []], "a.b": ["1", "2"], "a": [{"b": 1, "c": 2}] * 2, "wide": wide})
    assert "'list' is of type list" in error("histogram a.parquet --key list")
    assert "holds strings" in error("reduce a.parquet --key a.b --value a.b")
    assert rows("reduce a.parquet --key a.b --value a.b --value-type i8") == ["1,1", "2,2"]
    assert "--key-type" in error("histogram a.parquet --key wide")
    assert rows("histogram a.parquet --key wide --key-type wide=str") == [f"{each},1" for each in wide]
    save("b.parquet", {"k": [1], "s": ["a"], "v": ["07"]})
    assert rows("show b.parquet --value-type i8") == ["1,a,7"]
    save("b.parquet", pa.table([[1], [2]], ["x", "x"]))
    assert rows("histogram b.parquet --key 2") == ["2,1"]


@both_formats
def test_nulls_far_down_and_what_lies_under_them(suffix):
    values = pa.array(np.array([2**62] * 2999 + [5]), mask=np.arange(3000) < 2999)
    save(f"a.{suffix}", {"k": [1] * 2998 + [None, 1], "v": values})
    done = run(f"reduce a.{suffix}")
    assert done.stdout == b'key,value\n1,5\n"",\n' and b"missing cells: 2999 in" in done.stderr
    done = run(f"reduce a.{suffix} --skip-missing")
    assert done.stdout == b"key,value\n1,5\n" and b"skipped 2999 rows" in done.stderr
    assert "has a null" in error(f"expand a.{suffix}")
    assert "has no bin" in error(f"histogram a.{suffix} --key k --dense")
    assert rows(f"histogram a.{suffix} --key k --dense --skip-missing") == ["0,0", "1,2999"]


def test_a_null_time_is_no_nat_whatever_it_holds():
    save("a.arrow", {"k": [1, 1], "t": pa.array(np.array(["NaT", "2024-02-29"], "M8[s]"))})
    assert rows("reduce a.arrow --op min") == ["1,2024-02-29T00:00:00"]


def test_parquets_own_uuid_and_json():
    one = uuid.UUID(int=1)
    save(
        "a.parquet",
        {"k": pa.array([one.bytes], pa.uuid()), "j": pa.array(["{}"], pa.json_())},
        store_schema=False,
    )
    assert rows("show a.parquet") == [f"{one},{{}}"]


@both_formats
def test_pipes_and_packed_files(suffix):
    piped = run(f"generate --rows 7 --format {suffix}").stdout
    run(f"show - -o a.{suffix}.gz", input=piped)
    assert gzip.decompress(read(f"a.{suffix}.gz")) == piped
    assert rows(f"show a.{suffix}.gz") == rows("generate --rows 7")


def test_an_arrow_stream_must_have_its_end():
    with pa.ipc.new_stream("a.arrow", pa.schema({"k": pa.int64()})) as writer:
        writer.write_table(pa.table({"k": [5, 5, 5]}), 2)
    assert rows("histogram a.arrow") == ["5,3"]
    write("a.arrow", read("a.arrow")[:-8])
    assert "cut short" in error("histogram a.arrow")


def test_damage_gives_no_rows_unless_its_column_is_not_read():
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    columns = {"k": np.arange(5000) % 2, "s": ["fine"] * 4999 + ["last"]}
    save("a.parquet", columns, write_page_checksum=True, **options)
    save("a.arrow", columns)
    write("old.parquet", b"old")
    for name, damaged in (("a.parquet", b"lost"), ("a.arrow", b"\xff\xff\xff\xff")):
        write(f"cut-{name}", read(name)[:-20])
        write(name, read(name).replace(b"last", damaged))
        assert rows(f"histogram {name} --key k") == ["0,2500", "1,2500"]
        for line in (f"show {name}", f"histogram {name} --key s", f"histogram cut-{name} --key k"):
            assert "cannot read it as" in error(f"{line} --memory-limit 64K")
            error(f"{line} -o old.parquet")
    assert read("old.parquet") == b"old"


def test_what_arrow_cannot_hold_leaves_no_file():
    write("a.csv", b"k\ncaf\xe9\n")
    np.save("a.npy", np.array(["2024"], "M8[Y]"))
    assert "not UTF-8" in error("histogram a.csv -o b.parquet")
    assert "no type for times" in error("histogram a.npy -o b.parquet")
    assert sorted(os.listdir()) == ["a.csv", "a.npy"]
    np.save("a.npy", np.array(["NaT", "2024-02-29T12"], "M8[h]"))
    run("histogram a.npy -o b.parquet")
    assert load("b.parquet")["key"].to_pylist() == [MOMENT.replace(minute=0), None]


def test_a_result_beyond_the_limit_is_written_in_groups():
    save("a.parquet", {"k": np.arange(200_000)[::-1]}, 200_000)
    assert b"spill-runs" in run("histogram a.parquet --memory-limit 2M --stats -o b.parquet").stderr
    assert pq.ParquetFile("b.parquet").num_row_groups > 2
    assert load("b.parquet").equals(pa.table({"key": np.arange(200_000), "count": np.ones(200_000, int)}))
