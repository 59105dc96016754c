#include "cpu/cpu_engine.hpp"

#include "cpu/operations.hpp"

namespace kvtool::detail {
namespace {

class cpu_engine final : public tuned_engine {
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

  column_table inverse_index(column_view keys) override { return timed(cpu::inverse_index, keys); }
  column_table exact_sums(table_view rows) override { return timed(cpu::exact_sums, rows); }

  column tokenize(std::string_view text, const token_options& options) override {
    return timed(cpu::tokenize, text, options);
  }
  column_table count_tokens(std::string_view text, const token_options& options) override {
    return timed(cpu::count_tokens, text, options);
  }
  column_table count_strings(column_view strings) override {
    return timed(cpu::count_strings, strings);
  }
  column_table encode_strings(column_view strings) override {
    return timed(cpu::encode_strings, strings);
  }

  void count_stored(const stored_column& keys, std::size_t batch_rows,
                    const batch_consumer& consume) override {
    cpu::count_stored(ctx_, keys, batch_rows, consume);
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

std::unique_ptr<tuned_engine> make_cpu_engine(run_report* report, const tuning& thresholds) {
  return std::make_unique<cpu_engine>(cpu::context{thresholds, report});
}

}  // namespace kvtool::detail
