"""Streams, allocators and graphs."""

import ctypes
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kvtool

SLEEP_CYCLES = 400_000_000


def test_torch_waits_for_a_producer_on_a_side_stream(torch_cuda):
    torch = torch_cuda
    keys = torch.zeros(100_000, dtype=torch.int64, device="cuda")
    fresh = torch.arange(len(keys), device="cuda") % 10
    kvtool.histogram(keys)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(SLEEP_CYCLES)
        keys.copy_(fresh)
        assert kvtool.histogram(keys).counts.tolist() == [10_000] * 10


def test_cupy_waits_for_a_producer_on_a_side_stream(cupy_cuda):
    cupy = cupy_cuda
    slow = cupy.ElementwiseKernel(
        "int64 cycles",
        "int64 key",
        "for (long long t = clock64(); i == 0 && clock64() - t < cycles;); key = i % 10 + 1",
    )
    keys = cupy.zeros(100_000, np.int64)
    kvtool.histogram(keys)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        slow(SLEEP_CYCLES, keys)
        assert kvtool.histogram(keys).counts.tolist() == [10_000] * 10


def test_jax_waits_for_its_producer_and_narrows_with_a_check():
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "cpu" and not kvtool.built_with_cuda():
        pytest.skip("built without CUDA")
    with jax.enable_x64(False):
        count_up = jax.jit(lambda x: jax.lax.fori_loop(0, 2000, lambda _, y: (y + 1) % 3000, x))
        keys, counts = kvtool.histogram(count_up(jax.numpy.arange(100_000) % 2))
        assert (keys.tolist(), counts.tolist(), counts.dtype) == ([2000, 2001], [50_000] * 2, np.int32)
        with pytest.raises(kvtool.Overflow, match="jax_enable_x64"):
            kvtool.reduce(keys * 0, keys + 2**30)
        with pytest.raises(kvtool.UnsupportedType, match="keys: .*given size="):
            jax.jit(kvtool.unique)(keys)


def test_a_call_with_a_size_does_not_wait(torch_cuda):
    torch = torch_cuda
    keys = torch.arange(50_000, device="cuda") % 10
    kvtool.unique(keys, inverse=True, size=16).check()
    torch.cuda._sleep(5 * SLEEP_CYCLES)
    found = kvtool.unique(keys, inverse=True, size=16)
    assert not torch.cuda.current_stream().query()
    assert found.size.item() == 10


def test_a_graph_replays_on_other_data(torch_cuda):
    torch = torch_cuda
    keys = torch.zeros(30_000, dtype=torch.int64, device="cuda")
    values = torch.ones(len(keys), 2, device="cuda")

    def step():
        found = kvtool.unique(keys, counts=True, inverse=True, size=1000)
        return (
            found,
            kvtool.reduce(keys, values, size=1000),
            kvtool.expand(found.keys, found.counts, size=len(keys)),
        )

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found, sums, rows = step()
    for distinct in (1000, 7, 1):
        keys.random_(distinct).mul_(2**40 + 1)
        graph.replay()
        expected, inverse, counts = torch.unique(keys, return_inverse=True, return_counts=True)
        padding = (0, 1000 - len(expected))
        found.check()
        assert found.size.item() == len(expected)
        assert torch.equal(found.keys, torch.nn.functional.pad(expected, padding))
        assert torch.equal(found.inverse, inverse)
        assert torch.equal(sums.values[:, 1].long(), torch.nn.functional.pad(counts, padding))
        assert torch.equal(rows.values, keys.sort().values)
    keys.random_(2000)
    graph.replay()
    with pytest.raises(kvtool.InvalidArgument, match="room"):
        found.check()


def test_a_graph_holds_a_step_of_training(torch_cuda):
    torch = torch_cuda
    keys = torch.randint(500, (20_000,), device="cuda")
    x = torch.randn(len(keys), 4, device="cuda", requires_grad=True)
    g = kvtool.group_by(keys)

    def step():
        shares = g.softmax(x) * g.cumsum(x, dtype=x.dtype) + g.expand(g.mean(x, dtype=x.dtype))
        loss = kvtool.dense_reduce(keys, shares, "max", size=600).values.square().sum()
        loss = loss + kvtool.lookup(keys, x, keys + 1, size=len(keys)).values.square().sum()
        pairs = kvtool.join(keys[:50], keys, size=5000).right_rows
        return *torch.autograd.grad(loss, x), g.rank(x[:, 0]), g.quantile(x.detach(), 0.9), pairs

    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step()
    for _ in range(2):
        x.detach().normal_()
        graph.replay()
        torch.testing.assert_close(captured, step(), rtol=0, atol=0)


def test_rows_of_any_width_are_keys(lib):
    matrix = np.random.default_rng(1).integers(2, size=(40, 70)) << 40
    matrix[20:] = matrix[:20]
    assert np.array_equal(lib.get(kvtool.unique(lib.put(matrix)).keys), np.unique(matrix, axis=0))


def test_bad_data_shows_in_check(torch_cuda):
    counts = torch_cuda.tensor([1, -1], device="cuda")
    with pytest.raises(kvtool.NegativeCount, match="row 2"):
        kvtool.expand(counts, counts, size=4).check()
    with pytest.raises(kvtool.KeyOutOfRange, match="key -1"):
        kvtool.dense_histogram(counts, size=4).check()


def test_scratch_comes_from_torch_and_goes_back(torch_cuda):
    torch = torch_cuda
    keys = torch.randint(2**62, (1_000_000,), device="cuda")
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    assert len(kvtool.top(keys, 1).keys) == 1
    assert torch.cuda.max_memory_allocated() > before + keys.nbytes // 2
    assert torch.cuda.memory_allocated() == before


def test_a_small_result_keeps_little_room(torch_cuda):
    keys, counts = kvtool.histogram(torch_cuda.arange(1_000_000, device="cuda") % 3)
    assert (keys.untyped_storage().nbytes(), counts.untyped_storage().nbytes()) == (24, 24)


def test_mixed_devices_and_libraries_are_named(torch_cuda, cupy_cuda):
    keys = torch_cuda.arange(3, device="cuda")
    for values in (keys.cpu(), np.arange(3), cupy_cuda.arange(3)):
        with pytest.raises(kvtool.InvalidArgument, match="values is from .* but keys from PyTorch on GPU 0"):
            kvtool.reduce(keys, values)
    with pytest.raises(kvtool.InvalidArgument, match="keys: an accumulator works in host memory"):
        kvtool.Accumulator().add(keys)
    with pytest.raises(kvtool.UnsupportedType, match="queries holds i32"):
        kvtool.lookup(keys, keys, keys.int())


@pytest.fixture(params=["torch", "cupy"])
def streams(request):
    """A library, a new stream as a context, and a way to keep the current stream busy."""
    module = request.getfixturevalue(f"{request.param}_cuda")
    if request.param == "torch":
        return (
            lambda array: module.tensor(array, device="cuda"),
            lambda: module.cuda.stream(module.cuda.Stream()),
            lambda: module.cuda._sleep(SLEEP_CYCLES),
            module.cuda.synchronize,
        )
    spin = module.ElementwiseKernel(
        "int64 cycles", "int64 out", "for (long long t = clock64(); clock64() - t < cycles;); out = 0"
    )
    out = module.zeros(1, np.int64)
    return (
        module.asarray,
        lambda: module.cuda.Stream(non_blocking=True),
        lambda: spin(SLEEP_CYCLES, out),
        module.cuda.Device().synchronize,
    )


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (kvtool.group_by, lambda g, keys: g.keys),
        (kvtool.group_by, lambda g, keys: g.order),
        (kvtool.group_by, lambda g, keys: g.max(keys)),
        (lambda keys: kvtool.SortedMap(keys, keys), lambda table, keys: table.keys),
        (lambda keys: kvtool.SortedMap(keys, keys), lambda table, keys: table.values),
        (lambda keys: kvtool.SortedMap(keys, keys), lambda table, keys: table.find(keys).values),
    ],
)
def test_an_object_may_be_freed_while_a_side_stream_reads_it(streams, make, read):
    put, side_stream, keep_busy, wait = streams
    keys = put(np.arange(100_000))
    with side_stream():
        read(make(keys), keys)
        wait()
    made = make(keys)
    with side_stream():
        keep_busy()
        result = read(made, keys)
    del made
    filler = [keys[: 100_000 // (1 + i % 2)] * 0 - 1 for i in range(20)]
    wait()
    assert len(filler) == 20 and result.tolist() == keys.tolist()


def test_check_waits_for_the_call_s_own_stream(streams):
    put, side_stream, keep_busy, wait = streams
    counts = put(np.array([1, -1]))
    kvtool.expand(counts, counts * 0, size=4).check()
    wait()
    with side_stream():
        keep_busy()
        rows = kvtool.expand(counts, counts, size=4)
    with pytest.raises(kvtool.NegativeCount):
        rows.check()
    assert len(pickle.loads(pickle.dumps(rows)).values) == 4


def test_check_waits_for_an_operator_s_stream(torch_cuda):
    torch = torch_cuda
    counts, values = torch.tensor([1, -1], device="cuda"), torch.ones(2, device="cuda", requires_grad=True)
    kvtool.expand(values, counts * 0, size=4).check()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(SLEEP_CYCLES)
        rows = kvtool.expand(values, counts, size=4)
    with pytest.raises(kvtool.NegativeCount):
        rows.check()


@pytest.fixture
def jax_gpu(cupy_cuda):
    jax = pytest.importorskip("jax")
    if jax.default_backend() == "cpu":
        pytest.skip("JAX has no GPU")
    return jax


def test_a_column_major_jax_array(jax_gpu):
    from jax.experimental.layout import Format, Layout

    rows = np.int32([[2, 1, 0], [1, 5, 7], [2, 1, 0], [0, 0, 9]])
    array = jax_gpu.numpy.asarray(rows)
    columns = jax_gpu.device_put(array, Format(Layout(major_to_minor=(1, 0)), array.sharding))
    assert kvtool.unique(columns).keys.tolist() == np.unique(rows, axis=0).tolist()


def test_dropping_a_jax_result_does_not_wait_for_the_gpu(jax_gpu, torch_cuda):
    keys = kvtool.unique(jax_gpu.numpy.arange(1000, dtype=np.int32)).keys.block_until_ready()
    torch_cuda.cuda._sleep(5 * SLEEP_CYCLES)
    del keys
    gc.collect()
    assert not torch_cuda.cuda.current_stream().query()


def test_a_thread_without_a_context_is_left_without_one(torch_cuda):
    driver, keys = ctypes.CDLL("libcuda.so.1"), torch_cuda.arange(3, device="cuda")
    column = kvtool._arguments.read(keys, "keys").columns[0]
    site = kvtool._core.gpu_site(0, 1, None)

    def context_after_a_call():
        assert site.unique([column], False, False, False, None)[0][0].rows == 3
        context = ctypes.c_void_p()
        assert driver.cuCtxGetCurrent(ctypes.byref(context)) == 0
        return context.value

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(context_after_a_call).result() is None
    assert context_after_a_call() is not None
