// All of kvtool. The Thrust calls appear under nvcc, or when a host compiler is given a Thrust
// device system (-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP, for instance).
#pragma once

#include <kvtool/accumulator.hpp>
#include <kvtool/host.hpp>
#include <kvtool/host_group_by.hpp>
#include <kvtool/host_merge.hpp>
#include <kvtool/version.hpp>

#if defined(__CUDACC__) || defined(THRUST_DEVICE_SYSTEM)
#include <kvtool/binned.hpp>
#include <kvtool/dense_histogram.hpp>
#include <kvtool/diff.hpp>
#include <kvtool/expand.hpp>
#include <kvtool/group_by.hpp>
#include <kvtool/histogram.hpp>
#include <kvtool/join.hpp>
#include <kvtool/merge.hpp>
#include <kvtool/reduce.hpp>
#include <kvtool/rows.hpp>
#include <kvtool/sorted_map.hpp>
#include <kvtool/strings.hpp>
#include <kvtool/unique.hpp>
#endif
