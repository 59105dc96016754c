"""Tracing and gradients."""

from pathlib import Path

import pytest

import kvtool

torch = pytest.importorskip("torch")


@pytest.fixture
def rows(device):
    keys = torch.tensor([7, 3, 7, 9, 3, 7], device=device)
    return keys, torch.linspace(0.1, 1.2, 12, dtype=torch.float64, device=device).reshape(6, 2)


def grouped(keys, values):
    groups = kvtool.group_by(keys)
    return values - groups.expand(groups.mean(values)), groups.counts, groups.offsets, groups.order


def sized(keys, values):
    found = kvtool.unique(keys, counts=True, inverse=True, size=4)
    return found.keys, found.counts, found.inverse, found.size


DIFFERENTIABLE = {
    "sum": lambda keys, values: kvtool.reduce(keys, values, "sum").values,
    "mean": lambda keys, values: kvtool.reduce((keys, keys % 2), values, "mean").values,
    "padded mean": lambda keys, values: kvtool.reduce(keys, values, "mean", size=5).values,
    "cut sum": lambda keys, values: kvtool.reduce(keys, values, "sum", size=2).values,
    "expand": lambda keys, values: kvtool.expand(values, keys % 7),
    "padded expand": lambda keys, values: kvtool.expand(values, keys % 7, size=11).values,
    "cut expand": lambda keys, values: kvtool.expand(values, keys % 7, size=4).values,
    "group_by": lambda keys, values: grouped(keys, values)[0],
}
CALLS = {
    **DIFFERENTIABLE,
    "group_by": grouped,
    "size": sized,
    "unique": lambda keys, values: tuple(kvtool.unique(values, counts=True, inverse=True, first_rows=True)),
    "histogram": lambda keys, values: tuple(kvtool.histogram(keys, size=4)),
    "top": lambda keys, values: tuple(kvtool.top(keys, 2)),
    "median": lambda keys, values: tuple(kvtool.reduce(keys, values.float(), "median")),
    "diff": lambda keys, values: tuple(kvtool.diff(keys, values.half(), keys[:2], values[:2].float())),
    "lookup": lambda keys, values: tuple(kvtool.lookup(keys, values[:, 0], keys + 2)),
    "dense": lambda keys, values: kvtool.dense_histogram(keys, values[:, 0]),
    "binned": lambda keys, values: kvtool.binned_histogram(keys, 3, (0, 9)),
}


def compiled(call, backend="aot_eager"):
    torch.compiler.reset()
    return torch.compile(call, fullgraph=True, backend=backend)


@pytest.mark.parametrize("name", CALLS)
def test_a_full_graph_gives_the_eager_result(rows, name):
    torch.testing.assert_close(compiled(CALLS[name])(*rows), CALLS[name](*rows), rtol=0, atol=0)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradients(rows, name):
    keys, values = rows
    call = DIFFERENTIABLE[name]
    assert torch.autograd.gradcheck(lambda v: call(keys, v), values.requires_grad_())
    eager, traced = (
        torch.autograd.grad(each(keys, values).square().sum(), values) for each in (call, compiled(call))
    )
    torch.testing.assert_close(traced, eager)


def test_inductor_takes_the_operators(torch_cuda):
    keys, values = torch.tensor([7, 3, 7], device="cuda"), torch.ones(3, device="cuda")

    def call(keys, values):
        return (
            kvtool.reduce(keys, values * 2, "sum", size=3).values + kvtool.unique(keys, inverse=True).inverse
        )

    assert compiled(call, "inductor")(keys, values).tolist() == [3, 4, 1]


def test_a_gradient_is_never_dropped_in_silence(rows):
    keys, values = rows
    with pytest.raises(kvtool.UnsupportedType, match="values: max has no gradient"):
        kvtool.reduce(keys, values.requires_grad_(), "max")
    with torch.no_grad():
        assert kvtool.reduce(keys, values, "max").size == 3


def test_bfloat16_and_odd_tensors(device):
    keys, counts = kvtool.histogram(torch.tensor([3, 1, 3], dtype=torch.bfloat16, device=device))
    assert (keys.dtype, keys.tolist(), counts.tolist()) == (torch.bfloat16, [1, 3], [1, 2])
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
