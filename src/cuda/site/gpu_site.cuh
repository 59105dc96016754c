// The stages on one stream of one GPU.
#pragma once

#include "base/report.hpp"
#include "cuda/ops/operations.cuh"
#include "cuda/strings/strings.cuh"
#include "site/site.hpp"

namespace kvtool::detail::gpu {

inline row_count count_of(extent rows) { return {rows.most, rows.used}; }
inline counted_column column_of(counted_view rows) { return {rows.view, rows.used}; }

class device_findings final : public findings {
 public:
  explicit device_findings(context& ctx) : record(ctx) {}

  void clear() override { record.clear(); }
  [[nodiscard]] extent rows(std::size_t most) const override {
    const row_count size = record.rows(most);
    return {size.most, size.used};
  }
  std::size_t wait() override { return record.wait(); }
  [[nodiscard]] std::optional<fault_report> fault() const override { return record.fault(); }

  outcome record;
};

inline outcome& outcome_of(findings& found) { return static_cast<device_findings&>(found).record; }
/// Nothing may be reported to that of null.
inline outcome_ref faults_of(findings* found) {
  return found != nullptr ? outcome_of(*found).ref() : outcome_ref{};
}

class device_result : public result {
 public:
  using result::result;

  [[nodiscard]] virtual result_column& rows() = 0;
  std::byte* room(std::size_t size) override { return rows().reserve_exactly(size); }
  [[nodiscard]] std::byte* written() override { return rows().written(); }
};

inline result_column& rows_of(result& out) { return static_cast<device_result&>(out).rows(); }

struct device_strings {
  char_buffer text;
  buffer<string_span> spans;
};

class gpu_site final : public site {
 public:
  gpu_site(const cuda_call& call, bool from_host);

  [[nodiscard]] bool may_wait() const override { return ctx.may_wait(); }
  [[nodiscard]] bool serves_host() const override { return serves_host_; }
  column_view bring(column_view argument) override;
  column read(column_view numbers) override;
  void wait() override { ctx.wait(); }
  [[nodiscard]] bool may_hold(std::uint64_t bytes) const override;

  std::unique_ptr<result> open(column_sink* to, const result_shape& shape) override;
  std::unique_ptr<findings> start_findings() override {
    return std::make_unique<device_findings>(ctx);
  }
  void leave_status(const findings* found, extent rows, std::size_t capacity,
                    const fault_context& names) override;

  std::unique_ptr<key_codes> code(const key_columns& first, const key_columns& second,
                                  key_sink* out, bool only_counts) override;
  std::unique_ptr<key_codes> take_codes(counted_view codes) override;
  void group(key_codes& keys, input_order order, const group_outputs& out,
             findings& found) override;
  [[nodiscard]] dtype row_type(std::size_t most) const override {
    return index_dtype(index_width(most));
  }
  void describe(const grouped& groups, group_fact fact, result& out) override;
  held_groups arrange(const grouped& groups, const column_view* by, bool descending) override;

  void fold(const grouped& groups, std::span<const fold_task> tasks) override;
  void fold_by_key(key_codes& keys, input_order order, value_rows values, const fold_spec& what,
                   result& out, findings& found) override;
  void fold_bins(counted_view numbers, std::size_t bins, const fold_task& task) override {
    fold_by_bin(ctx, column_of(numbers), bins, task, faults_of(task.found));
  }
  void subtract(key_codes& keys, const diff_options& options, value_rows a, value_rows b,
                result& out, findings& found) override;
  bin_reach reach(column_view keys, wide_int min) override;
  bool total_bins(const bin_rule& rule, counted_view keys, const column_view* weights,
                  const fold_spec& what, result& out, findings* found) override;

  void search(const search_job& job) override { gpu::search(ctx, job); }
  void expand(value_rows values, counted_view counts, result& out, findings& found) override;
  void spread(const grouped& groups, value_rows values, result& out) override;
  void scan(std::uint64_t* numbers, std::size_t size) override;
  void select(counted_view keys, column_view counts, std::size_t total, std::size_t wanted,
              table<result&, result&> out, findings& found) override;
  void each_row(extent rows, const step& work, findings* found) override;

  column_table count_strings(column_view strings, input_order order) override;
  column tokenize(std::string_view text, const token_options& options) override;
  column_table count_tokens(std::string_view text, const token_options& options) override;
  void count_stored(const stored_column& keys, std::size_t batch_rows,
                    const batch_consumer& consume) override;

  /// What these upload lasts as long as the site.
  device_strings upload_strings(column_view strings);
  device_strings upload_tokens(std::string_view text, const token_options& options);
  column download(column_view numbers);
  column download(char_buffer text, const buffer<string_span>& spans);

  context ctx;

 private:
  /// Runs `copy` as a stage of the report's, apart from the computing.
  void transfer(std::string_view name, const std::function<void()>& copy);
  std::byte* upload(std::span<const std::byte> host, std::size_t padding = 0);
  column_table count(const device_strings& strings);

  cuda_call call_;
  bool serves_host_;
  std::optional<stage_timer> computing_;
  std::vector<buffer<std::byte>> uploads_;
};

}  // namespace kvtool::detail::gpu
