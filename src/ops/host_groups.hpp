// A grouping of keys in host memory: the distinct keys, and each row's number among them.
#pragma once

#include <kvtool/host_group_by.hpp>

#include "columns/batch.hpp"
#include "cpu/groups.hpp"

namespace kvtool::detail {

/// The keys of one call.
struct key_set {
  [[nodiscard]] std::size_t rows() const { return columns.front().size() / width; }

  /// One or more of one length, or else the elements of a matrix whose rows are the keys.
  batch_view columns;
  std::size_t width = 1;
};

class host_groups {
 public:
  /// Throws invalid_argument if the columns differ in length.
  host_groups(const key_set& source, execution how, const tuning& thresholds = {});

  /// These throw overflow_error, naming the key.
  [[nodiscard]] column reduce(host::matrix_view values, reduce_op op) const;
  [[noreturn]] void fail_overflow(std::size_t group, dtype result) const;

  [[nodiscard]] column expand(host::matrix_view of_groups) const;

  /// Laid out as the source was.
  batch keys;
  std::size_t key_width;
  cpu::groups groups;

 private:
  host_groups(const key_set& source, column_table numbered, const tuning& thresholds);
};

/// The result of a call on any keys.
struct keyed_result {
  batch keys;
  column values;
};

/// a minus b. The keys of both have one layout, and each column is compared by exact value.
keyed_result subtract_rows(const key_set& a_keys, host::matrix_view a, const key_set& b_keys,
                           host::matrix_view b, join_kind join, execution how);

}  // namespace kvtool::detail
