// OpenMP on both sides of a fork, whether that came before the import or after it.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <nanobind/nanobind.h>

#include <fstream>
#include <sstream>
#include <string>

#include "base/parallel.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libgomp's name for the start of a parallel region.
extern "C" void GOMP_parallel_start(void (*work)(void*), void* data, unsigned threads);

namespace kvtool::python {

/// Whether the kernel marks this process as one that forked and has not run another program since.
inline bool is_forked_child() {
  constexpr unsigned long forked_without_exec = 0x40;
  constexpr int fields_between_name_and_flags = 6;
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int i = 0; i < fields_between_name_and_flags; ++i) fields >> line;
  unsigned long flags = 0;
  fields >> flags;
  return (flags & forked_without_exec) != 0;
}

inline const link_map* library_of(void* function) {
  Dl_info unused;
  link_map* library = nullptr;
  dladdr1(function, &unused, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP);
  return library;
}

inline bool was_openmp_loaded_first() {
  const link_map* openmp = library_of(reinterpret_cast<void*>(GOMP_parallel_start));
  const link_map* library = library_of(reinterpret_cast<void*>(detail::most_threads));
  while (library != nullptr && library != openmp) library = library->l_prev;
  return library != nullptr;
}

/// libgomp's record of a pool cannot be dropped without waiting for its threads. But a region
/// inside another does not use the pool, so this thread enters a region of one and stays in it.
inline int leave_inherited_pool(void* /*unused*/) {
  GOMP_parallel_start([](void* /*unused*/) {}, nullptr, 1);
  return 0;
}

inline void prepare_for_forks() {
  // Another library may share libgomp and use it first, so later forks are made safe from now on.
  (void)detail::most_threads();
  // After an earlier one, the main thread may have the record of a pool but none of its threads.
  // Python runs pending calls on that thread.
  if (was_openmp_loaded_first() && is_forked_child())
    Py_AddPendingCall(leave_inherited_pool, nullptr);
}

}  // namespace kvtool::python
