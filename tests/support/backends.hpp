// The implementations that the operation tests run against.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/tuning.hpp"
#include "support/engine.hpp"

namespace kvtool::test {

struct backend_case {
  std::string name;
  bool needs_gpu;
  std::function<std::unique_ptr<detail::engine>(run_report*)> make;
};

inline void PrintTo(const backend_case& backend, std::ostream* out) { *out << backend.name; }

std::vector<backend_case> all_backends();

/// Thresholds under which even tiny inputs are probed and may take any route.
detail::tuning eager_thresholds();
/// The same, and every table is too small, so every overflow route runs.
detail::tuning cramped_thresholds();

/// The public Thrust calls, on the OpenMP system and on CUDA.
std::unique_ptr<detail::engine> make_thrust_openmp_engine();
std::unique_ptr<detail::engine> make_thrust_cuda_engine();

bool has_gpu();

#define SKIP_WITHOUT_GPU() \
  if (!kvtool::test::has_gpu()) GTEST_SKIP() << "no GPU"

class on_each_backend : public testing::TestWithParam<backend_case> {
 protected:
  void SetUp() override {
    if (GetParam().needs_gpu) {
      SKIP_WITHOUT_GPU();
    }
    engine = GetParam().make(nullptr);
  }

  std::unique_ptr<detail::engine> engine;
};

/// For the public host calls.
class on_cpu_and_cuda : public testing::TestWithParam<backend> {
 protected:
  void SetUp() override {
    if (GetParam() == backend::cuda) {
      SKIP_WITHOUT_GPU();
    }
  }
};

#define RUN_ON_HOST_BACKENDS(suite)                                  \
  INSTANTIATE_TEST_SUITE_P(                                          \
      Backends, suite, testing::Values(backend::cpu, backend::cuda), \
      [](const auto& test) { return test.param == backend::cpu ? "cpu" : "cuda"; })

/// The backends that have the operations beyond those of the Thrust pipeline.
std::vector<backend_case> tuned_backends();

class on_tuned_backends : public on_each_backend {
 protected:
  detail::tuned_engine& tuned() { return dynamic_cast<detail::tuned_engine&>(*engine); }
};

#define RUN_ON_TUNED_BACKENDS(suite)                                                           \
  INSTANTIATE_TEST_SUITE_P(Backends, suite, testing::ValuesIn(kvtool::test::tuned_backends()), \
                           testing::PrintToStringParamName())

#define RUN_ON_EACH_BACKEND(suite)                                                           \
  INSTANTIATE_TEST_SUITE_P(Backends, suite, testing::ValuesIn(kvtool::test::all_backends()), \
                           testing::PrintToStringParamName())

}  // namespace kvtool::test
