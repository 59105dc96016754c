// Merges runs a step at a time. A step looks at the next rows of each run, finds the highest key up
// to which it has seen every run, and combines the rows up to that key.
#pragma once

#include <vector>

#include "stream/fold_rule.hpp"
#include "stream/run.hpp"

namespace kvtool::detail::stream {

class merger {
 public:
  merger(std::vector<run> runs, fold_rule rule, dtype key_type, std::size_t step_bytes);

  [[nodiscard]] const fold_rule& rule() const { return rule_; }
  [[nodiscard]] bool empty() const { return runs_.empty(); }

  /// The next rows as a partial result. None at the end.
  batch next();
  /// The next keys and their results. No columns at the end.
  batch next_finished() { return empty() ? batch() : rule_.finish(next()); }

 private:
  batch merge_step();

  std::vector<run> runs_;
  fold_rule rule_;
  dtype key_type_;
  std::size_t step_bytes_;
};

}  // namespace kvtool::detail::stream
