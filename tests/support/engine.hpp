// One face for the host calls and the Thrust calls, so that one suite tests them all.
#pragma once

#include <kvtool/host_group_by.hpp>

#include <memory>

#include "base/tuning.hpp"

namespace kvtool::detail {

class engine {
 public:
  virtual ~engine() = default;

  virtual column_table histogram(column_view keys, input_order order) = 0;
  virtual column dense_histogram(column_view keys, const dense_options& options) = 0;
  virtual column expand(column_view values, column_view counts) = 0;
  virtual column expand_by_key(table_view source, column_view rows, column_view fill) = 0;
  virtual column_table reduce(table_view rows, reduce_op op, input_order order) = 0;
  virtual column_table diff(table_view a, table_view b, const diff_options& options) = 0;
};

/// The host calls on one backend, with thresholds of its own. `how` serves for any other of them.
class tuned_engine final : public engine {
 public:
  tuned_engine(backend where, run_report* report, const tuning& thresholds)
      : how(where, report), thresholds_(thresholds) {
    how.thresholds = &thresholds_;
  }
  tuned_engine(const tuned_engine&) = delete;
  tuned_engine& operator=(const tuned_engine&) = delete;
  ~tuned_engine() override = default;

  column_table histogram(column_view keys, input_order order) override {
    return host::histogram(keys, order, how);
  }
  column dense_histogram(column_view keys, const dense_options& options) override {
    return host::dense_histogram(keys, options, how);
  }
  column expand(column_view values, column_view counts) override {
    return host::expand(values, counts, how);
  }
  column expand_by_key(table_view source, column_view rows, column_view fill) override {
    return host::expand_by_key(source, rows, fill, how);
  }
  column_table reduce(table_view rows, reduce_op op, input_order order) override {
    return host::reduce(rows, op, order, how);
  }
  column_table diff(table_view a, table_view b, const diff_options& options) override {
    return host::diff(a, b, options, how);
  }
  [[nodiscard]] column_table inverse_index(column_view keys) const {
    return host::inverse_index(keys, how);
  }
  [[nodiscard]] column_table first_occurrence(column_view keys) const {
    return host::first_occurrence(keys, how);
  }

  execution how;

 private:
  tuning thresholds_;
};

inline std::unique_ptr<tuned_engine> make_cpu_engine(run_report* report = nullptr,
                                                     const tuning& thresholds = {}) {
  return std::make_unique<tuned_engine>(backend::cpu, report, thresholds);
}

inline std::unique_ptr<tuned_engine> make_cuda_engine(run_report* report = nullptr,
                                                      const tuning& thresholds = {}) {
  return std::make_unique<tuned_engine>(backend::cuda, report, thresholds);
}

}  // namespace kvtool::detail
