"""The `kvtool` command. It lies outside the package, whose import would bring NumPy."""

import importlib
import os
import signal
import sys


def main() -> None:
    # As in any other command, these two signals end the process at once and in silence.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # pyarrow would import NumPy too, and its own allocator keeps what is freed beyond --memory-limit.
    sys.modules["numpy"] = None  # type: ignore[assignment]
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # A package that has only its path lends its modules without running its __init__.py.
    package = sys.modules["kvtool"] = type(sys)("kvtool")
    package.__path__ = [os.path.join(os.path.dirname(__file__), "kvtool")]
    core = importlib.import_module("kvtool._core")
    if not hasattr(core, "run_command"):
        sys.exit(
            "kvtool: this package was built without the command; install the headers of CLI11, fmt, "
            "nlohmann_json, zlib and zstd, and then the package again"
        )
    # The command has closed its files, and taking Python down would only cost time.
    os._exit(core.run_command([os.fsencode(word) for word in sys.argv]))


if __name__ == "__main__":
    main()
