"""A pytest plugin that puts kvtool.numpy in NumPy's place while one of NumPy's own tests runs.

Many of those tests loop over all of NumPy's types. So where kvtool refuses an input of a kind that
docs/python.md lists as unsupported, NumPy's function answers and the test goes on.
"""

import collections

import numpy as np
import pytest

import kvtool
import kvtool.numpy

calls = collections.Counter()


def is_listed_as_unsupported(argument):
    if isinstance(argument, np.ma.MaskedArray):
        return True
    dtype = np.asarray(argument).dtype
    fields = [dtype[name] for name in dtype.names] if dtype.names else [dtype]
    return any(each.kind in "cO" or each.char == "g" or hasattr(each, "na_object") for each in fields)


def stand_in(name):
    ours, theirs = getattr(kvtool.numpy, name), getattr(np, name)

    def call(*arguments, **options):
        try:
            result = ours(*arguments, **options)
        except kvtool.UnsupportedType:
            given = [each for each in (*arguments, *options.values()) if each is not None]
            if not any(map(is_listed_as_unsupported, given)):
                raise
            calls["unsupported"] += 1
            return theirs(*arguments, **options)
        calls[name] += 1
        return result

    return call


@pytest.fixture(autouse=True)
def replace_numpys_functions(request, monkeypatch):
    # The class of an error must be NumPy's, but not its wording.
    raises = pytest.raises
    monkeypatch.setattr(pytest, "raises", lambda *arguments, match=None: raises(*arguments))
    for name in kvtool.numpy.__all__:
        call = stand_in(name)
        monkeypatch.setattr(np, name, call)
        monkeypatch.setattr(request.module, name, call, raising=False)


def pytest_sessionfinish(session):
    print(f"\ncalls: {dict(calls)}")
    if not all(calls[name] for name in kvtool.numpy.__all__):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
