"""Everything that kvtool raises."""


class Error(Exception):
    """The base of kvtool's errors. Each also derives from the built-in that fits it."""


class InvalidArgument(Error, ValueError):
    """Arguments do not go together: their lengths, indexes or devices differ."""


class UnsupportedType(Error, TypeError):
    """An argument has a type that the call does not take."""


class TracedByJax(UnsupportedType):
    """An argument has no elements yet. A call that is given a size catches this, and is traced too."""


class NegativeCount(Error, ValueError):
    """A count of an expansion is below zero."""


class Overflow(Error, OverflowError):
    """An exact result does not fit its type."""


class KeyOutOfRange(Error, ValueError):
    """A key has no bin."""


class TooManyBins(Error, ValueError):
    """The bins would not fit memory, or are narrower than the values' precision."""


class OutOfMemory(Error, MemoryError):
    """The host, the GPU or the framework's allocator refused an allocation."""


class DeviceError(Error, RuntimeError):
    """There is no usable GPU, or a CUDA call failed."""


class IoError(Error, OSError):
    """A spill or an Arrow stream failed."""
