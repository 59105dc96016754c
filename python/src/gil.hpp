// Guards for the GIL. Python ends a daemon thread that asks for it at exit by unwinding its stack,
// which aborts the process at the first destructor or noexcept function. With these guards, unlike
// nanobind's, such a thread sleeps until the process is gone.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace kvtool::python {

/// Not inlined, since the cleanup need not run inside a noexcept function.
template <class Take>
[[gnu::noinline]] void take_gil_or_sleep(Take take) {
  struct sleeper {
    ~sleeper() {
      while (!has_gil) pause();
    }
    volatile bool has_gil = false;
  } unless_taken;
  take();
  unless_taken.has_gil = true;
}

class gil_released {
 public:
  gil_released() : thread_(PyEval_SaveThread()) {}
  gil_released(const gil_released&) = delete;
  gil_released& operator=(const gil_released&) = delete;
  ~gil_released() {
    take_gil_or_sleep([this] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* thread_;
};

class gil_held {
 public:
  gil_held() {
    take_gil_or_sleep([this] { before_ = PyGILState_Ensure(); });
  }
  gil_held(const gil_held&) = delete;
  gil_held& operator=(const gil_held&) = delete;
  ~gil_held() { PyGILState_Release(before_); }

 private:
  PyGILState_STATE before_ = PyGILState_UNLOCKED;
};

}  // namespace kvtool::python
