"""Tracing and derivatives."""

import runpy
from pathlib import Path

import pytest

import kvtool

torch = pytest.importorskip("torch")
forward_ad = torch.autograd.forward_ad
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture
def rows(device):
    keys = torch.tensor([7, 3, 7, 9, 3, 7], device=device)
    return keys, torch.linspace(0.1, 9.2, 12, dtype=torch.float64, device=device).sin().reshape(6, 2)


def centred(keys, values):
    groups = kvtool.group_by(keys)
    return values - groups.expand(groups.mean(values))


def grouped(keys, values):
    g = kvtool.group_by((keys, keys % 2))
    ordered = g.rank(), g.rank(values[:, 0], True), g.argmax(values), g.quantile(values, [0.1, 0.9])
    return (
        *ordered,
        g.sum(keys),
        g.median(values),
        *g.keys,
        g.counts,
        g.inverse,
        g.first_rows,
        g.offsets,
        g.order,
    )


def sized(keys, values):
    found = kvtool.unique(keys, counts=True, inverse=True, size=4)
    return found.keys, found.counts, found.inverse, found.size


def changes(keys, values, **options):
    return kvtool.diff(keys[:4] - 3, values[:4], keys[2:] % 7, values[2:] * 2, **options).values


DIFFERENTIABLE = {
    "sum": lambda keys, values: kvtool.reduce(keys, values, "sum").values,
    "mean": lambda keys, values: kvtool.reduce((keys, keys % 2), values, "mean").values,
    "padded mean": lambda keys, values: kvtool.reduce(keys - 7, values, "mean", size=5).values,
    "cut sum": lambda keys, values: kvtool.reduce(keys, values, "sum", size=2).values,
    "expand": lambda keys, values: kvtool.expand(values, keys % 7),
    "padded expand": lambda keys, values: kvtool.expand(values, keys % 7, size=11).values,
    "cut expand": lambda keys, values: kvtool.expand(values, keys % 7, size=4).values,
    "group_by": centred,
    "diff": changes,
    "padded inner diff": lambda keys, values: changes(
        keys - (keys == 7).long(), values, join="inner", size=4
    ),
    "lookup": lambda keys, values: kvtool.lookup(keys, values[:, 0], keys - keys % 2 * 4).values,
    "padded lookup": lambda keys, values: kvtool.lookup(keys, values[:, 0], keys + 2, size=8).values,
    "max": lambda keys, values: kvtool.reduce(keys, values, "max").values,
    "padded min": lambda keys, values: kvtool.reduce(keys, values, "min", size=5).values,
    "last": lambda keys, values: kvtool.group_by(keys).last(values),
    "dense first": lambda keys, values: kvtool.dense_reduce(keys, values, "first", 11),
    "dense max": lambda keys, values: kvtool.dense_reduce(
        keys, values, "max", drop_outside=True, size=8
    ).values,
    "dense mean": lambda keys, values: kvtool.dense_reduce(keys, values, "mean", min=2),
    "default": lambda keys, values: kvtool.lookup(keys, values, keys + 2, default=0.5).values,
    "cumsum": lambda keys, values: kvtool.group_by(keys).cumsum(values),
    "softmax": lambda keys, values: kvtool.group_by(keys).softmax(values),
    "weights": lambda keys, values: kvtool.dense_histogram(keys, values[:, 0], min=4, drop_outside=True),
}
CALLS = {
    **DIFFERENTIABLE,
    "facts": grouped,
    "size": sized,
    "unique": lambda keys, values: tuple(kvtool.unique(values, counts=True, inverse=True, first_rows=True)),
    "histogram": lambda keys, values: tuple(kvtool.histogram(keys, size=4)),
    "columns": lambda keys, values: (
        *kvtool.expand((keys, values[:, 0]), keys % 2),
        *kvtool.expand((keys, values[:, 0]), keys % 2, size=9).values,
    ),
    "0-d": lambda keys, values: tuple(kvtool.reduce(keys[0], values[0, 0])),
    "top": lambda keys, values: tuple(kvtool.top(keys=keys, n=2)),
    "median": lambda keys, values: tuple(kvtool.reduce(keys, values.float(), "median")),
    "halves": lambda keys, values: tuple(kvtool.diff(keys, values.half(), keys[:2], values[:2].float())),
    "join": lambda keys, values: (*kvtool.join(keys, keys + 2, "outer"), *kvtool.join(keys, keys, size=20)),
    "isin": lambda keys, values: (kvtool.isin(keys, keys + 2), kvtool.isin(keys, keys[:1], size=7).values),
    "first seen": lambda keys, values: kvtool.unique(keys, inverse=True, first_seen=True)[::2],
    "dtype": lambda keys, values: kvtool.dense_reduce(keys, values.bfloat16(), dtype=torch.bfloat16),
    "binned": lambda keys, values: kvtool.binned_histogram(keys, 3, (0, 9)),
    "weighted": lambda keys, values: kvtool.binned_histogram(keys, 3, (0, 9), keys, dtype=torch.float16),
}


def compiled(call, **options):
    torch.compiler.reset()
    return torch.compile(call, **{"fullgraph": True, "backend": "aot_eager", **options})


def equal(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("fullgraph", [True, False])
@pytest.mark.parametrize("name", CALLS)
def test_compiled_code_gives_the_eager_result(rows, name, fullgraph):
    equal(compiled(CALLS[name], fullgraph=fullgraph)(*rows), CALLS[name](*rows))


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_derivatives(rows, name):
    keys, values = rows
    plain = DIFFERENTIABLE[name](keys, values)

    def call(values):
        return DIFFERENTIABLE[name](keys, values)

    equal(call(values.requires_grad_()), plain)
    assert torch.autograd.gradcheck(call, values, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(lambda v: call(v).square(), values, check_fwd_over_rev=True)
    expected = torch.autograd.grad(call(values).square().sum(), values)
    for fullgraph in (True, False):
        loss = compiled(call, fullgraph=fullgraph)(values).square().sum()
        torch.testing.assert_close(torch.autograd.grad(loss, values), expected)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_torch_func(rows, name):
    keys, values = rows

    def loss(values):
        return DIFFERENTIABLE[name](keys, values.exp()).pow(3).sum()

    func = torch.func
    torch.testing.assert_close(func.grad(loss)(values), torch.autograd.functional.jacobian(loss, values))
    hessian = torch.autograd.functional.hessian(loss, values)
    assert hessian.any()
    for outer in (func.jacfwd, func.jacrev):
        for inner in (func.jacfwd, func.jacrev):
            torch.testing.assert_close(outer(inner(loss))(values), hessian)


def test_a_hessian_and_a_tangent(rows):
    x = torch.ones(3)
    hessian = torch.autograd.functional.hessian(lambda x: (kvtool.expand(x, [2, 0, 3]) ** 2).sum(), x)
    equal(hessian, torch.tensor([4.0, 0, 6]).diag())
    keys, values = rows
    with forward_ad.dual_level():
        result = centred(keys, forward_ad.make_dual(values, torch.ones_like(values)))
        equal(forward_ad.unpack_dual(result).tangent, torch.zeros_like(values))


def test_an_extreme_s_gradient_goes_to_its_first_row(device):
    import kvtool.torch

    keys, x = (
        torch.tensor([0, 0, 0, 1], device=device),
        torch.tensor([1.0, 5, 5, 2], device=device).requires_grad_(),
    )
    for result in (
        torch.ops.kvtool.fold(x, keys, keys.bincount(), "max"),
        kvtool.group_by(keys).max(x),
        kvtool.dense_reduce(keys, x, "max", 4),
    ):
        assert torch.autograd.grad(result.sum(), x)[0].tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("keys", "dtype", "least"), [([2**64 - 1, 0], torch.uint64, -1), ([-(2**63), 2**63 - 1], None, 2**63 - 1)]
)
def test_a_dropped_key_s_gradient_does_not_wrap_round_into_a_bin(keys, dtype, least):
    x = torch.ones(2, requires_grad=True)
    totals = kvtool.dense_reduce(torch.tensor(keys, dtype=dtype), x, bins=2, min=least, drop_outside=True)
    assert torch.autograd.grad(totals.sum(), x)[0].tolist() == [0, 1]


def test_a_traced_call_refuses_what_the_eager_one_does(rows):
    keys, values = rows[0].cpu(), rows[1].cpu().requires_grad_()
    with pytest.raises(kvtool.InvalidArgument):
        kvtool.dense_reduce((keys, keys), values)
    with pytest.raises(kvtool.InvalidArgument, match="3 groups"):
        kvtool.group_by(keys).expand(values)
    for arguments, options in [((), {"opp": "max"}), (("max",), {"op": "min"}), (("max", None), {})]:
        with pytest.raises(TypeError, match="argument"):
            kvtool.reduce(keys, values, *arguments, **options)


def test_a_sum_in_the_values_type_has_a_gradient_in_it(rows):
    keys, values = rows[0], rows[1].bfloat16().requires_grad_()
    totals = kvtool.dense_reduce(keys, values, dtype="bfloat16")
    equal(totals, kvtool.dense_reduce(keys, values).bfloat16())
    equal(torch.autograd.grad(totals.sum(), values)[0], torch.ones_like(values))


@pytest.mark.parametrize("mode", ["eager", "aot_eager", "default", "reduce-overhead"])
def test_the_example_s_training_repeats_bit_for_bit(device, mode):
    if device == "cpu" and mode not in ("eager", "aot_eager"):
        pytest.skip("on the CPU one compilation is enough")
    train = runpy.run_path(str(Path(__file__).parents[2] / "examples/graph_attention.py"))["train"]
    options = {"backend": mode} if mode == "aot_eager" else {"backend": "inductor", "mode": mode}
    first, second = (
        train(device) if mode == "eager" else train(device, lambda layer: compiled(layer, **options))
        for _ in range(2)
    )
    equal(first, second)
    assert first[19] < first[0] / 4


def test_vmap_batches_values(rows):
    keys, values = rows
    equal(torch.vmap(lambda column: centred(keys, column), 1, 1)(values), centred(keys, values))
    with pytest.raises(kvtool.UnsupportedType, match="keys: vmap"):
        torch.vmap(kvtool.histogram)(values)


def test_a_result_may_be_changed_in_place(rows):
    keys, values = rows
    kvtool.reduce(keys, values.requires_grad_()).values.mul_(3).sum().backward()
    equal(values.grad, torch.full_like(values, 3))


def test_the_gradient_of_a_mean_of_many_halves(device):
    values = torch.ones(2**16 + 2**9, dtype=torch.float16, device=device, requires_grad=True)
    mean = kvtool.reduce(torch.zeros_like(values), values, "mean").values
    equal(torch.autograd.grad(mean * len(values), values)[0], torch.ones_like(values))


def column(values):
    return values.detach()[:, 0].clone().requires_grad_()


def groups(keys):
    return torch.ops.kvtool.group_rows([keys])


# The arguments of each but `size`. Some keys are floats, since opcheck adds up all results in their type.
OPERATORS = {
    "unique": lambda k, v: ([k], True, True, True),
    "histogram": lambda k, v: ([k],),
    "top": lambda k, v: ([k], 2),
    "reduce": lambda k, v: ([k.double()], v, "mean"),
    "diff": lambda k, v: ([k.double()], v, [k.double() + 2], v.detach().clone().requires_grad_(), "left"),
    "expand": lambda k, v: (v, k % 2),
    "lookup": lambda k, v: ([k], column(v), [k + 2]),
    "dense_histogram": lambda k, v: (k, column(v), 3, None, True),
    "binned_histogram": lambda k, v: (k, 3, 0.0, 9.0, None, False),
    "isin": lambda k, v: ([k], [k + 2]),
    "join": lambda k, v: ([k], [k + 2], "left"),
    "dense_reduce": lambda k, v: (k, v, "max", 3, None, True, None),
    "fold": lambda k, v: (v, k % 3, (k % 3).bincount(), "max"),
    "take": lambda k, v: (v, k - 4, 6),
    "group_rows": lambda k, v: ([k],),
    "describe_groups": lambda k, v: (groups(k), "order"),
    "reduce_groups": lambda k, v: (groups(k), v, "mean", torch.float32),
    "expand_groups": lambda k, v: (groups(k), v[: len(k.unique())]),
    "quantile_in_groups": lambda k, v: (groups(k), v.detach(), 0.3),
    "rank_in_groups": lambda k, v: (groups(k), k, True),
    "cumsum_in_groups": lambda k, v: (groups(k), v, None),
}


@pytest.mark.parametrize("size", [None, 4])
@pytest.mark.parametrize("name", OPERATORS)
def test_opcheck(rows, name, size):
    import kvtool.torch  # noqa: F401

    keys, values = rows
    op, arguments = getattr(torch.ops.kvtool, name).default, OPERATORS[name](keys, values.requires_grad_())
    is_sized = any(each.name == "size" for each in op._schema.arguments)
    checks = ["test_schema", "test_autograd_registration", "test_faketensor"]
    # A GPU's status has bytes that no call writes, so two of them need not be equal.
    if not (size and is_sized and keys.is_cuda):
        checks.append("test_aot_dispatch_dynamic")
    if size and name != "fold":
        op = getattr(torch.ops.kvtool, f"{name}_async")
    torch.library.opcheck(op, arguments, {"size": size} if is_sized else {}, test_utils=checks)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("tracer", ["make_fx", "pre_dispatch", "symbolic", "jit", "export", "draft_export"])
@pytest.mark.parametrize("name", ["sum", "padded mean", "group_by", "expand"])
def test_a_trace_runs_on_other_data(rows, name, tracer):
    from torch.fx.experimental.proxy_tensor import make_fx

    call = CALLS[name]

    class Module(torch.nn.Module):
        def forward(self, keys, values):
            return call(keys, values)

    traced = {
        "make_fx": lambda: make_fx(call)(*rows),
        "pre_dispatch": lambda: make_fx(call, pre_dispatch=True)(*rows),
        "symbolic": lambda: make_fx(call, tracing_mode="symbolic")(*rows),
        "jit": lambda: torch.jit.trace(Module(), rows),
        "export": lambda: torch.export.export(Module(), rows).module(),
        "draft_export": lambda: torch.export.draft_export(Module(), rows).module(),
    }[tracer]()
    keys, values = rows[0].flip(0) % 4, rows[1] + 1
    equal(traced(keys, values), call(keys, values))
    equal(torch.func.functionalize(call)(keys, values), call(keys, values))


@pytest.mark.parametrize("fullgraph", [True, False])
def test_a_grouping_passes_into_and_out_of_compiled_code(rows, fullgraph):
    keys, values = rows

    def call(g, values):
        return g.expand(g.sum(values)), g.keys, g.counts

    traced = compiled(call, fullgraph=fullgraph)
    for shift in range(12):
        g = kvtool.group_by(keys % (4 + shift % 3) + shift)
        equal(traced(g, values), call(g, values))
    made = compiled(kvtool.group_by, fullgraph=fullgraph)(keys)
    equal(call(made, values), call(kvtool.group_by(keys), values))


def test_a_sized_result_passes_into_and_out_of_compiled_code(rows):
    found = compiled(lambda keys: kvtool.histogram(keys, size=5))(rows[0])
    assert isinstance(found, kvtool.Histogram)
    assert found.size == compiled(lambda found: found.size + found.counts[-1])(found) == 3


def test_calls_that_are_no_operators_run_between_graphs(rows):
    keys, values = rows
    table = kvtool.SortedMap(keys, values[:, 0])

    def call(keys):
        return table.find(keys + 2).values * kvtool.histogram(["a", "a"]).counts[0], kvtool.numpy.unique(keys)

    equal(compiled(call, fullgraph=False)(keys), call(keys))
    for tracer in (torch.fx.experimental.proxy_tensor.make_fx, torch.func.functionalize):
        with pytest.raises(kvtool.UnsupportedType, match="SortedMap.find is no operator"):
            tracer(call)(keys)


def test_keys_of_another_library_leave_values_their_gradient():
    values = torch.ones(3, requires_grad=True)
    kvtool.group_by(["b", "a", "b"]).mean(values).sum().backward()
    assert values.grad.tolist() == [0.5, 1, 0.5]


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
@pytest.mark.parametrize("fullgraph", [True, False])
def test_inductor(rows, mode, fullgraph):
    keys, values = rows
    if not keys.is_cuda and (mode != "default" or not fullgraph):
        pytest.skip("on the CPU one compilation is enough")

    def call(keys, values):
        fixed = kvtool.reduce(keys, values * 2, "sum", size=6).values
        left, right = kvtool.join(keys, keys + 1, "left")
        pairs = kvtool.unique(left, inverse=True, size=8)
        fixed = fixed + kvtool.dense_reduce(pairs.inverse, values[right], "max").sum(0) * pairs.size
        return fixed * centred(keys, values) + kvtool.unique(keys, inverse=True).inverse[:, None]

    traced = compiled(call, backend="inductor", mode=mode, fullgraph=fullgraph)
    for step in range(5):
        given = keys % (3 + step), (values + step).requires_grad_()
        results = [(y := each(*given), *torch.autograd.grad(y.sum(), given[1])) for each in (traced, call)]
        torch.testing.assert_close(*results)


@pytest.mark.parametrize(
    "call",
    [
        lambda keys, x: kvtool.reduce(keys, x, "median"),
        lambda keys, x: kvtool.group_by(keys).stddev(x),
        lambda keys, x: kvtool.group_by(keys).quantile(x, 0.1),
        lambda keys, x: torch.ops.kvtool.reduce([keys], x, "stddev", None),
        lambda keys, x: kvtool.binned_histogram(keys, 2, (0, 9), x),
        lambda keys, x: kvtool.SortedMap(keys, x),
        lambda keys, x: kvtool.SortedMap(keys, x.detach()).insert_or_reduce(keys, x),
        lambda keys, x: kvtool.Accumulator("sum").add(keys, x),
        lambda keys, x: kvtool.numpy.bincount(keys.numpy(), x),
        lambda keys, x: kvtool.numpy.histogram(keys.numpy(), weights=x),
    ],
)
def test_a_derivative_is_never_dropped_in_silence(call):
    import kvtool.torch

    keys, x = torch.tensor([7, 3, 7]), torch.ones(3, dtype=torch.float64)
    with forward_ad.dual_level(), pytest.raises(kvtool.UnsupportedType, match="has no gradient"):
        call(keys, forward_ad.make_dual(x, x))
    with pytest.raises(kvtool.UnsupportedType, match="has no gradient"):
        call(keys, x.requires_grad_())
    with torch.no_grad():
        call(keys, x)


def test_bincount_s_weights_have_a_gradient(device):
    x = torch.ones(3, device=device, requires_grad=True)
    totals = kvtool.numpy.bincount(torch.tensor([2, 0, 2], device=device), x, minlength=5)
    assert torch.autograd.grad(totals @ torch.arange(5.0, device=device).double(), x)[0].tolist() == [2, 0, 2]


@pytest.mark.filterwarnings("ignore")
def test_tensors_without_memory(tmp_path):
    from torch import distributed
    from torch.distributed import _functional_collectives, tensor

    keys = torch.tensor([2.0, 1, 2])
    distributed.init_process_group(
        "gloo", store=distributed.FileStore(str(tmp_path / "store"), 1), rank=0, world_size=1
    )
    try:
        spread = tensor.distribute_tensor(keys, tensor.init_device_mesh("cpu", (1,)))
        for odd in (spread, torch.masked.masked_tensor(keys, keys > 1)):
            for call in (kvtool.unique, lambda x: kvtool.reduce(keys, x.requires_grad_()), kvtool.group_by):
                with pytest.raises(kvtool.UnsupportedType, match="plain tensor"):
                    call(odd)
        summed = _functional_collectives.all_reduce(keys, "sum", distributed.group.WORLD)
        assert kvtool.histogram(summed).counts.tolist() == [1, 2]
    finally:
        distributed.destroy_process_group()
    with pytest.raises(kvtool.UnsupportedType):
        kvtool.unique(torch._to_functional_tensor(keys))
    assert kvtool.unique(torch.nn.Parameter(keys)).keys.tolist() == [1, 2]


def test_bfloat16_and_odd_tensors(device):
    keys, counts = kvtool.histogram(torch.tensor([3, 1, 3], dtype=torch.bfloat16, device=device))
    assert (keys.dtype, keys.tolist(), counts.tolist()) == (torch.bfloat16, [1, 3], [1, 2])
    with pytest.raises(kvtool.InvalidArgument, match="bfloat16 cannot hold"):
        kvtool.lookup(keys, keys, keys, default=1e39)
    negated = torch.tensor([1j], device=device).conj().imag
    assert kvtool.unique(negated).keys.tolist() == [-1]
    for tensor in (counts.to_sparse(), counts.to("meta")):
        with pytest.raises(kvtool.UnsupportedType, match="keys: "):
            kvtool.unique(tensor)


def test_the_readme_s_example(capsys):
    if torch.cuda.is_available() and not kvtool.built_with_cuda():
        pytest.skip("built without CUDA")
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    exec(readme.split("```python\n")[1].split("```")[0])
    assert "inverse=tensor([1, 0, 0, 1, 0]" in capsys.readouterr().out
