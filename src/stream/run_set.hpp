// The partial results so far. They stay in memory while they are small or merge to something small,
// and are otherwise spilled.
#pragma once

#include "stream/budget.hpp"
#include "stream/merger.hpp"

namespace kvtool::detail::stream {

class run_set {
 public:
  run_set(fold_rule rule, dtype key_type, budget room, run_report* report)
      : rule_(std::move(rule)), key_type_(key_type), room_(std::move(room)), report_(report) {}

  [[nodiscard]] const fold_rule& rule() const { return rule_; }
  [[nodiscard]] dtype key_type() const { return key_type_; }
  [[nodiscard]] const budget& room() const { return room_; }
  /// A set like this one, without its rows.
  [[nodiscard]] run_set twin() const { return {rule_, key_type_, room_, report_}; }

  void add(batch partial);
  /// Leaves `other` empty.
  void absorb(run_set& other);
  /// Frees the memory that the runs hold, if it is more than their share.
  void make_room();

  /// Evenly spaced keys of the partial results, each with the i64 number of rows it stands for.
  [[nodiscard]] table_view sample() const { return view_of(sample_); }

  /// Leaves this empty.
  merger finish();
  /// The same, handing over the finished rows batch by batch.
  void finish(const std::function<void(batch)>& consume);
  /// All rows as one partial result. They stay here too.
  batch snapshot();

 private:
  void require_whole() const;
  /// Runs a step that takes rows out of the runs, and so loses some if it throws.
  template <class Step>
  auto at_risk(Step step);
  void add_to_sample(column_view keys);
  /// The result is spilled once it passes `most_held_bytes`.
  run merged(std::vector<run> runs, std::size_t most_held_bytes);
  /// Merges the oldest spilled runs until one merge can take all that are left.
  void reduce_spilled();

  fold_rule rule_;
  dtype key_type_;
  budget room_;
  run_report* report_;
  std::vector<run> held_;
  std::size_t held_bytes_ = 0;
  std::vector<run> spilled_;
  std::shared_ptr<byte_spool> file_;

  bool lost_rows_ = false;
  column_table sample_{column(key_type_, 0), column(dtype::i64, 0)};
};

}  // namespace kvtool::detail::stream
