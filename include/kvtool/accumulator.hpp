// A histogram or reduction of more rows than memory holds, given in batches.
#pragma once

#include <kvtool/host.hpp>

#include <functional>
#include <memory>

namespace kvtool {

struct resources {
  /// Working memory on the host, and on the GPU. Unset: a safe share of what each has free.
  std::optional<std::size_t> memory_limit = std::nullopt;
  /// Where sorted runs are spilled, in files that have no name. Empty: $TMPDIR, or /tmp.
  std::string temp_directory = {};
};

namespace detail {
struct accumulator_access;
}

namespace host {

/// The result has the bits that one call on all the rows would give, however they are batched. All
/// batches must have the same types. An `add` that throws may have added part of its batch. If
/// rows are lost, because a spill or a `finish` throws midway, every later call throws too.
///
/// Missing keys are one group, last. Missing values are passed over, and where a key has no other
/// its result is missing, or for a count 0.
class accumulator {
 public:
  explicit accumulator(reduce_op op = reduce_op::count, const resources& limits = {},
                       execution how = {});
  /// `other` may then only be assigned to or destroyed.
  accumulator(accumulator&& other) noexcept;
  accumulator& operator=(accumulator&& other) noexcept;
  ~accumulator();

  void add(table_view rows);
  /// These two need `op` to be count. A token ends where its text does.
  void add(column_view keys);
  void add_text(std::string_view text, const token_options& options = {});

  /// Takes over the rows of `other`, which must have the same operation, and leaves it empty.
  void merge(accumulator& other);

  /// Gives the result in ascending batches that fit the memory limit, and leaves this empty.
  void finish(const std::function<void(table_view)>& consume);
  /// The same as one table, whatever its size.
  column_table finish();

 private:
  friend struct detail::accumulator_access;

  class state;
  std::unique_ptr<state> state_;
};

}  // namespace host
}  // namespace kvtool
