import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kvtool

KEYS = np.random.default_rng(1).integers(2**60, size=400_000)


def test_an_import_loads_no_framework_and_no_cuda_driver():
    program = """if True:
        import sys, kvtool
        kvtool.histogram([1, 1])
        assert not {"torch", "cupy", "jax", "pyarrow", "pandas"} & set(sys.modules)
        assert "libcuda" not in open("/proc/self/maps").read()
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_calls_work_in_a_forked_child():
    program = """if True:
        import os, signal, numpy, kvtool
        keys = numpy.random.default_rng(1).integers(2**60, size=400_000)
        size = kvtool.unique(keys).size
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(kvtool.unique(keys, inverse=True).size != size)
        assert os.wait()[1] == 0 and kvtool.unique(keys).size == size
    """
    subprocess.run([sys.executable, "-c", program], check=True, env={**os.environ, "OMP_NUM_THREADS": "3"})


def test_a_call_releases_the_gil():
    """With no forced switches, another thread runs only if a call lets it."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    try:
        other.start()
        go.set()
        assert any(kvtool.unique(KEYS).size and ran for _ in range(500))
    finally:
        other.join()
        sys.setswitchinterval(interval)


def test_threads_share_a_grouping_and_an_accumulator():
    groups, totals = kvtool.group_by(KEYS % 1000), kvtool.Accumulator()

    def work(_):
        totals.add(KEYS % 2)
        return groups.median(KEYS).tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(work, range(8)))) == 1
    assert totals.finish().values.sum() == 8 * len(KEYS)


def test_every_thread_s_change_to_a_map_counts():
    table = kvtool.SortedMap([-1], [0])

    def work(thread):
        for step in range(50):
            table.insert_or_reduce([-1], [1])
            own = np.arange(200) * 200 + step * 4 + thread
            table.insert_or_assign(own, own)
            assert table.find(own).values.tolist() == own.tolist()
            assert table.erase(own[:100]) == 100

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert table.keys.tolist() == [-1, *range(20000, 40000)]
    assert table.values.tolist() == [200, *range(20000, 40000)]


def test_a_call_pickles_for_a_pool_of_processes():
    assert pickle.loads(pickle.dumps(kvtool.histogram)) is kvtool.histogram
    assert pickle.loads(pickle.dumps(kvtool.numpy.unique)) is kvtool.numpy.unique


def test_a_forked_child_may_import_kvtool_first():
    """The parent runs a team as PyTorch would, and so leaves the child a pool without threads."""
    program = """if True:
        import ctypes, os, signal
        ctypes.CDLL("libgomp.so.1").GOMP_parallel(ctypes.CDLL(None).getpid, None, 3, 0)
        for generation in range(2):
            if os.fork() != 0:
                os._exit(os.wait()[1] != 0)
            signal.alarm(60)
            import numpy, kvtool
            assert kvtool.unique(numpy.arange(400_000) * 2**40).size == 400_000
    """
    subprocess.run([sys.executable, "-c", program], check=True, env={**os.environ, "OMP_NUM_THREADS": "3"})


def test_python_exits_while_daemon_threads_are_in_calls():
    program = """if True:
        import threading, numpy, kvtool
        keys, started = numpy.arange(20_000), threading.Semaphore(0)
        def repeat(call):
            while True:
                call(keys)
                started.release()
        for call in (kvtool.histogram, kvtool.group_by, kvtool.Accumulator().add):
            threading.Thread(target=repeat, args=[call], daemon=True).start()
        for _ in range(30):
            started.acquire()
    """
    subprocess.run([sys.executable, "-c", program], check=True)


class Stop(Exception):
    pass


@contextlib.contextmanager
def interrupting(function, handle):
    """Calls `handle` inside the extension, where alone a handler can run twice within one instruction."""

    def handler(number, frame):
        if frame.f_code is function.__code__:
            seen.append(frame.f_lasti)
            if seen.count(frame.f_lasti) == 2:
                handle()

    seen = []
    before = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.001, 0.001)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def stop():
    raise Stop


def test_a_signal_stops_an_accumulator_and_its_handler_cannot_use_it():
    keys = np.tile(KEYS, 40)
    with pytest.raises(Stop), interrupting(kvtool.Accumulator._add, stop):
        kvtool.Accumulator(memory_limit="8M").add(keys)
    counts = kvtool.Accumulator(memory_limit="8M")
    with (
        pytest.raises(kvtool.InvalidArgument, match="that interrupts an accumulator"),
        interrupting(kvtool.Accumulator._add, lambda: pickle.dumps(counts)),
    ):
        counts.add(keys)


def test_a_signal_stops_a_call_between_its_stages():
    keys = np.tile(KEYS, 40)
    with pytest.raises(Stop), interrupting(kvtool.unique.__wrapped__, stop):
        kvtool.unique(keys, inverse=True, first_rows=True)
    assert kvtool.unique(KEYS).size == len(KEYS)
