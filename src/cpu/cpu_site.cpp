// The stages on the CPU. Each has finished when it returns.
#include <kvtool/detail/fail.hpp>

#include "columns/bin_numbers.hpp"
#include "columns/dense_rows.hpp"
#include "columns/select_rows.hpp"
#include "cpu/coded_keys.hpp"
#include "cpu/cpu_site.hpp"
#include "cpu/fold_tables.hpp"
#include "cpu/operations.hpp"
#include "site/steps.hpp"

namespace kvtool::detail {
namespace cpu {
namespace {

class host_findings final : public findings {
 public:
  void clear() override {}
  [[nodiscard]] extent rows(std::size_t most) const override { return std::min(most, size); }
  std::size_t wait() override { return size; }
  [[nodiscard]] std::optional<fault_report> fault() const override {
    if (const auto row = outside.row()) return fault_report{async::fault::key_out_of_range, *row};
    if (const auto row = overflow.row()) return fault_report{async::fault::overflow, *row};
    return std::nullopt;
  }

  void report(async::fault kind, std::size_t row) {
    (kind == async::fault::overflow ? overflow : outside).report(row);
  }

  std::size_t size = 0;
  lowest_row overflow;
  lowest_row outside;
};

host_findings& own(findings& found) { return static_cast<host_findings&>(found); }
coded_keys& own(key_codes& keys) { return static_cast<coded_keys&>(keys); }

void put(result* out, column rows) {
  if (out != nullptr) column_result::of(*out) = std::move(rows);
}

void put(result* keys, result* values, findings& found, column_table rows) {
  own(found).size = rows.keys.size();
  put(keys, std::move(rows.keys));
  put(values, std::move(rows.values));
}

class cpu_site final : public site {
 public:
  explicit cpu_site(const context& ctx) : ctx_(ctx) {}

  [[nodiscard]] bool may_wait() const override { return true; }
  [[nodiscard]] bool serves_host() const override { return true; }
  column_view bring(column_view argument) override { return argument; }
  column read(column_view numbers) override { return column(numbers); }
  void wait() override {}
  [[nodiscard]] bool may_hold(std::uint64_t bytes) const override { return host_may_hold(bytes); }

  std::unique_ptr<result> open(column_sink* to, const result_shape& shape) override {
    if (to != nullptr) to->open(shape);
    return std::make_unique<column_result>(to != nullptr ? to->kept() : nullptr, shape);
  }
  std::unique_ptr<findings> start_findings() override { return std::make_unique<host_findings>(); }

  std::unique_ptr<key_codes> code(const key_columns& first, const key_columns& second,
                                  key_sink* out, bool /*only_counts*/) override {
    return std::make_unique<coded_keys>(ctx_, first, second,
                                        out != nullptr ? out->kept() : nullptr);
  }
  std::unique_ptr<key_codes> take_codes(counted_view codes) override {
    return code(codes.view, {}, nullptr, false);
  }

  void group(key_codes& keys, input_order order, const group_outputs& out,
             findings& found) override {
    if (out.inverse == nullptr && out.first_rows == nullptr && out.offsets == nullptr &&
        out.members == nullptr) {
      return put(out.keys, out.counts, found, histogram(ctx_, keys.first.view, order));
    }
    const std::shared_ptr<groups> rows = own(keys).number(order, out.keys);
    own(found).size = rows->size();
    if (out.counts != nullptr) put(out.counts, column(rows->counts().view()));
    if (out.first_rows != nullptr) put(out.first_rows, column(rows->first_rows().view()));
    if (out.offsets != nullptr) put(out.offsets, column(rows->offsets().view()));
    if (out.members != nullptr) put(out.members, rows->release_order());
    if (out.inverse != nullptr) put(out.inverse, rows->release_inverse());
  }

  [[nodiscard]] dtype row_type(std::size_t /*most*/) const override { return dtype::i64; }

  void describe(const grouped& rows, group_fact fact, result& out) override {
    const groups& known = *rows.numbered;
    switch (fact) {
      case group_fact::counts: return put(&out, column(known.counts().view()));
      case group_fact::inverse: return put(&out, column(known.inverse()));
      case group_fact::first_rows: return put(&out, column(known.first_rows().view()));
      case group_fact::offsets: return put(&out, column(known.offsets().view()));
      case group_fact::stable_order: return put(&out, column(known.order().view()));
    }
  }

  held_groups arrange(const grouped& rows, const column_view* by, bool descending) override {
    held_groups arranged{rows};
    // Without the numbers, they are what the grouping stage wrote, which is in order here.
    if (!rows.numbered) return arranged;
    arranged.offsets = rows.numbered->offsets();
    arranged.members = rows.numbered->order();
    if (by == nullptr) return arranged;
    result& sorted = *arranged.memory.emplace_back(open(nullptr, {}));
    put(&sorted, order_by(*rows.numbered, *by, descending));
    arranged.members = sorted.view(rows.rows);
    return arranged;
  }

  void fold(const grouped& rows, std::span<const fold_task> tasks) override {
    for (const fold_task& task : tasks) {
      lowest_row none;
      fold_groups(*rows.numbered, rows.size, task,
                  task.found != nullptr ? own(*task.found).overflow : none);
    }
  }

  void fold_by_key(key_codes& keys, input_order order, value_rows values, const fold_spec& what,
                   result& out, findings& found) override {
    if (kind_of_reduction(what.op) == reduction_kind::fold && values.width == 1 && !what.type &&
        !own(keys).is_numbered()) {
      return put(
          keys.distinct(), &out, found,
          reduce(ctx_, {keys.first.view, values.elements}, what, order, own(found).overflow));
    }
    const std::shared_ptr<groups> rows = own(keys).number(order, keys.distinct());
    own(found).size = rows->size();
    fold_groups(*rows, rows->size(), {values, what, out.room(rows->size()), &found},
                own(found).overflow);
  }

  void subtract(key_codes& keys, const diff_options& options, value_rows a, value_rows b,
                result& out, findings& found) override {
    put(keys.distinct(), &out, found, diff(ctx_, keys, a, b, options, own(found).overflow));
  }

  void fold_bins(counted_view numbers, std::size_t bins, const fold_task& task) override {
    // The rows without a bin are one more group, which no one asks about.
    fold({.size = bins,
          .numbered = std::make_shared<groups>(ctx_.thresholds, numbers.view, bins + 1)},
         {&task, 1});
  }

  bin_reach reach(column_view keys, wide_int min) override {
    return {bins_needed(ctx_, computable(keys), min), true};
  }

  bool total_bins(const bin_rule& rule, counted_view keys, const column_view* weights,
                  const fold_spec& what, result& out, findings* /*found*/) override {
    // Beyond the cache the rows are sorted either way. The general way also tells what is at fault.
    if (weights != nullptr &&
        (what.op != reduce_op::sum || what.type || rule.bins > most_fold_slots(ctx_)))
      return false;
    const column in_range = rule.range ? bin_numbers(keys.view, *rule.range) : column();
    const converted numbers = computable(rule.range ? in_range : keys.view);
    const bool drops = rule.range || rule.drop_outside;
    if (weights == nullptr) {
      put(&out, dense_histogram(ctx_, numbers, {rule.min, rule.bins, drops}));
      return true;
    }
    lowest_row overflow;
    const column_table sums =
        reduce(ctx_, {numbers, *weights}, reduce_op::sum, input_order::any, overflow);
    column dense(out.shape.type, rule.bins);
    clear_totals(dense);
    if (overflow.row() || (spread_totals(view_of(sums), rule.min, dense) && !drops)) return false;
    put(&out, std::move(dense));
    return true;
  }

  void search(const search_job& job) override { cpu::search(ctx_, job); }

  void expand(value_rows values, counted_view counts, result& out, findings& found) override {
    const converted lengths = computable(counts.view);
    if (values.width == 1) {
      put(&out, cpu::expand(ctx_, values.elements, lengths));
    } else {
      const column sources = cpu::expand(ctx_, row_numbers(values.rows()), lengths);
      put(&out, gather_rows(values.elements, values.width, as_rows(sources)));
    }
    own(found).size = column_result::of(out).size() / values.width;
  }

  void spread(const grouped& rows, value_rows values, result& out) override {
    const std::span inverse(rows.numbered->inverse().as<std::int64_t>(), rows.rows);
    put(&out, gather_rows(values.elements, values.width, inverse));
  }

  void scan(std::uint64_t* numbers, std::size_t size) override {
    std::exclusive_scan(numbers, numbers + size, numbers, std::uint64_t{0}, add_rows());
  }

  void select(counted_view keys, column_view counts, std::size_t /*total*/, std::size_t wanted,
              table<result&, result&> out, findings& found) override {
    put(&out.keys, &out.values, found, most_frequent({keys.view, counts}, wanted));
  }

  void each_row(extent rows, const step& work, findings* found) override {
    host_findings none;
    std::visit(
        [&](const auto& one) {
          parallel_rows(rows.most, [one, faults = found != nullptr ? &own(*found) : &none](
                                       std::size_t row) { steps::take(one, row, *faults); });
        },
        work.work);
  }

  column_table count_strings(column_view strings, input_order order) override {
    return cpu::count_strings(ctx_, strings, order);
  }
  column tokenize(std::string_view text, const token_options& options) override {
    return cpu::tokenize(ctx_, text, options);
  }
  column_table count_tokens(std::string_view text, const token_options& options) override {
    return cpu::count_tokens(ctx_, text, options);
  }
  void count_stored(const stored_column& keys, std::size_t batch_rows,
                    const batch_consumer& consume) override {
    column rows(keys.type, 0);
    for (std::uint64_t first = 0; first < keys.rows; first += batch_rows) {
      rows.resize(std::min<std::uint64_t>(batch_rows, keys.rows - first));
      timer_.emplace(ctx_.report, "read");
      keys.read(first * size_of(keys.type), {rows.bytes(), rows.size_bytes()});
      timer_.emplace(ctx_.report, "compute");
      column_table counted = histogram(ctx_, rows, input_order::any);
      timer_.reset();
      consume(std::move(counted), rows.size());
    }
  }

 private:
  context ctx_;
  std::optional<stage_timer> timer_{std::in_place, ctx_.report, "compute"};
};

}  // namespace
}  // namespace cpu

std::unique_ptr<site> make_cpu_site(run_report* report, const tuning& thresholds) {
  return std::make_unique<cpu::cpu_site>(cpu::context{thresholds, report});
}

grouped numbered_rows(column inverse, std::size_t size, const tuning& thresholds) {
  const std::size_t rows = inverse.size();
  return {.size = size,
          .rows = rows,
          .numbered = std::make_shared<cpu::groups>(thresholds, std::move(inverse), size)};
}

grouped numbered_rows(column_view inverse, std::size_t size) {
  return {.size = size,
          .rows = inverse.size(),
          .numbered = std::make_shared<cpu::groups>(tuning(), inverse, size)};
}

}  // namespace kvtool::detail
