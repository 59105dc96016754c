"""Calls under JAX's transformations."""

import numpy as np
import pytest
from support import same

import kvtool

jax = pytest.importorskip("jax")
jnp = jax.numpy

KEYS = np.int32([7, 3, 7, 9, 3, 7])
VALUES = np.arange(12, dtype=np.float32).reshape(6, 2) / 4 - 1
CALLS = {
    "unique": lambda k, v: kvtool.unique((k, k % 2), counts=True, inverse=True, first_rows=True, size=4),
    "histogram": lambda k, v: kvtool.histogram(k.astype(np.int8) - 5, size=3),
    "reduce": lambda k, v: kvtool.reduce(k, v, "median", size=5),
    "halves": lambda k, v: kvtool.reduce(k, v.astype(jnp.bfloat16), "max", size=5),
    "diff": lambda k, v: kvtool.diff(k, v, k[:2] + 2, v[:2], size=6),
    "expand": lambda k, v: kvtool.expand(v, k % 3, size=9),
    "lookup": lambda k, v: kvtool.lookup(k, v, k + 2, default=-1, size=6),
    "isin": lambda k, v: kvtool.isin(queries=k, keys=k[:1], size=6),
    "join": lambda k, v: kvtool.join(k, k + 2, "outer", size=20),
    "dense": lambda k, v: kvtool.dense_reduce(k, v, "argmax", size=10),
    "bins": lambda k, v: kvtool.dense_histogram(k, size=10),
    "empty": lambda k, v: kvtool.reduce(k[:0], v[:0], size=0),
}


@pytest.fixture(params=[False, True], ids=["x32", "x64"], autouse=True)
def x64(request):
    if jax.default_backend() != "cpu" and not kvtool.built_with_cuda():
        pytest.skip("built without CUDA")
    with jax.enable_x64(request.param):
        yield request.param


@pytest.mark.parametrize("name", CALLS)
def test_jit_gives_the_eager_result(name):
    traced = jax.jit(CALLS[name])
    for keys in (KEYS, KEYS[::-1] % 4):
        given = jnp.asarray(keys), jnp.asarray(VALUES)
        actual, expected = traced(*given), CALLS[name](*given)
        actual.check()
        assert (type(actual), int(actual.size)) == (type(expected), int(expected.size))
        jax.tree.map(lambda a, b: same(np.asarray(a), np.asarray(b)), tuple(actual), tuple(expected))


def test_many_rows_between_other_work():
    keys = np.random.default_rng(1).integers(2**31 - 1, size=400_000, dtype=np.int32) % 100_000 * 997

    @jax.jit
    def step(keys):
        found = kvtool.unique(jax.lax.fori_loop(0, 200, lambda _, x: x + 1, keys), inverse=True, size=100_000)
        return found.keys[found.inverse] - 200, found.size

    restored, size = step(jnp.asarray(keys))
    same(np.asarray(restored), keys)
    assert size == len(np.unique(keys))


def test_errors(x64):
    keys = jnp.asarray(KEYS)
    with pytest.raises(kvtool.InvalidArgument, match="room"):
        jax.jit(lambda k: kvtool.histogram(k, size=2))(keys).check()
    with pytest.raises((kvtool.KeyOutOfRange, jax.errors.JaxRuntimeError), match="key 7 has no bin"):
        jax.block_until_ready(jax.jit(lambda k: kvtool.dense_histogram(k, size=4))(keys)).check()
    with pytest.raises(kvtool.UnsupportedType, match="only sums and means"):
        jax.grad(lambda v: kvtool.reduce(keys, v, "max", size=3).values.sum())(jnp.asarray(VALUES))
    large = jax.jit(lambda k: kvtool.reduce(k, k + 2**30, size=3))(keys)
    if x64:
        assert large.values[1] == 3 * (2**30 + 7)
        return
    with pytest.raises(kvtool.Overflow, match="jax_enable_x64"):
        large.check()
    with pytest.raises(kvtool.UnsupportedType, match="keys: .*exactly"):
        jax.jit(lambda k: kvtool.isin(k, [2**40], size=6))(keys)


@pytest.mark.parametrize(
    "call",
    [
        lambda v: kvtool.reduce((KEYS - 7, KEYS * 0), v, "mean", size=4),
        lambda v: kvtool.reduce(KEYS, v, size=2),
        lambda v: kvtool.dense_reduce(KEYS, v, "mean", min=4, drop_outside=True, size=5),
        lambda v: kvtool.dense_reduce((KEYS - 4).astype(np.uint32), v, min=-1, drop_outside=True, size=5),
        lambda v: kvtool.dense_histogram(KEYS, v[:, 0], size=10),
    ],
)
def test_derivatives_of_sums_and_means(call):
    # Each call is linear, so its results for unit vectors are its Jacobian.
    units = jnp.eye(VALUES.size, dtype=np.float32).reshape(-1, *VALUES.shape)
    matrix = np.stack([np.ravel(call(np.asarray(unit)).values) for unit in units], 1)

    def flat(values):
        return call(values.reshape(VALUES.shape)).values.ravel()

    values = jnp.asarray(VALUES.ravel())
    for actual, expected in [
        (jax.jit(jax.vmap(flat))(units).T, matrix),
        (jax.jit(jax.grad(lambda v: (flat(v) ** 2).sum()))(values), 2 * matrix.T @ matrix @ VALUES.ravel()),
        (jax.jit(jax.hessian(lambda v: (flat(v) ** 2).sum()))(values), 2 * matrix.T @ matrix),
    ]:
        np.testing.assert_allclose(actual, expected, atol=1e-6)
