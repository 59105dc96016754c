#include "cpu/cpu_engine.hpp"

#include "cpu/operations.hpp"

namespace kvtool::detail {
namespace {

class cpu_engine final : public engine {
 public:
  explicit cpu_engine(const cpu::context& ctx) : ctx_(ctx) {}

  column_table histogram(column_view keys, input_order order) override {
    return timed(cpu::histogram, keys, order);
  }
  column dense_histogram(column_view keys, const dense_options& options) override {
    return timed(cpu::dense_histogram, keys, options);
  }
  column expand(column_view values, column_view counts) override {
    return timed(cpu::expand, values, counts);
  }
  column expand_by_key(table_view source, column_view rows, column_view fill) override {
    return timed(cpu::expand_by_key, source, rows, fill);
  }
  column_table reduce(table_view rows, reduce_op op, input_order order) override {
    return timed(cpu::reduce, rows, op, order);
  }
  column_table diff(table_view a, table_view b, const diff_options& options) override {
    return timed(cpu::diff, a, b, options);
  }

 private:
  template <class Result, class... Parameters, class... Arguments>
  Result timed(Result (*operation)(const cpu::context&, Parameters...),
               const Arguments&... arguments) {
    const stage_timer timer(ctx_.report, "compute");
    return operation(ctx_, arguments...);
  }

  cpu::context ctx_;
};

}  // namespace

std::unique_ptr<engine> make_cpu_engine(run_report* report, const tuning& thresholds) {
  return std::make_unique<cpu_engine>(cpu::context{thresholds, report});
}

}  // namespace kvtool::detail
