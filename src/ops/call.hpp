// What the operations share: taking in keys and values, scratch memory, and a call's end.
#pragma once

#include <kvtool/detail/bridge/operations.hpp>

#include "columns/convert.hpp"
#include "ops/missing_rows.hpp"
#include "site/step_parts.hpp"

namespace kvtool::detail::ops {

using result_ptr = std::unique_ptr<result>;

/// Throws invalid_argument with `message` unless it holds.
void require(bool holds, const char* message);
void require_host_for_strings(const site& on, bool has_strings);
/// Throws unless the parts have one length, and a site that cannot take strings gets none.
void require_keys(const site& on, const key_columns& keys);

/// The keys of one or two inputs, checked and coded.
class call_keys {
 public:
  call_keys(site& on, key_columns keys, key_sink* out, bool only_counts = false,
            std::size_t most_distinct = SIZE_MAX);
  /// Each column is compared in a type that holds both sides' exactly. Missing keys match each
  /// other only if the distinct keys are wanted.
  call_keys(site& on, key_columns first, key_columns second, key_sink* out);

  key_codes& operator*() const { return *codes_; }
  key_codes* operator->() const { return codes_.get(); }

  /// Ends the keys' part of a call, and returns them as its result has them.
  key_columns deliver(findings& found);

 private:
  void code(site& on, key_columns& first, key_columns& second, bool only_counts);

  key_sink* out_;
  std::vector<converted> copies_;
  std::optional<flagged_keys> flagged_;
  std::unique_ptr<key_codes> codes_;
};

/// Throws unless the two have the same layout, and types that can be compared on this site.
void require_comparable(const site& on, const key_columns& first, const key_columns& second);

/// Values in a site's memory. Strings, and columns with missing rows, stay on the host, and i64
/// numbers stand in for their rows.
class call_values {
 public:
  /// With `in_order`, those numbers compare as the rows do, and a missing row is last.
  call_values(site& on, value_rows values, bool in_order);

  /// Turns any such numbers in `out` back into rows.
  void restore(column_sink& out) const;

  value_rows rows;

 private:
  column_table numbered_;
  std::optional<column_view> originals_;
};

/// Null without a sink. The type must hold numbers up to `input_rows`.
result_ptr open_indexes(site& on, index_sink to, std::size_t input_rows, std::size_t most_rows,
                        bool is_exact = false);

/// Uninitialised scratch memory.
template <class T>
class scratch {
 public:
  scratch(site& on, std::size_t size)
      : memory_(on.open(nullptr, {dtype::u8, sizeof(T)})), data_(memory_->room_as<T>(size)) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::byte* bytes() const { return reinterpret_cast<std::byte*>(data_); }

 private:
  result_ptr memory_;
  T* data_;
};

/// What `site::arrange` gave, made ready for the steps that ask for the group at a place.
class indexed_groups {
 public:
  indexed_groups(site& on, const grouped& arranged);

  steps::arranged_rows rows;

 private:
  result_ptr index_;
};

/// Ends an operation with a result of `rows` rows, which each of `results` has unless it is null.
/// `found` is null if there can be no fault.
std::size_t conclude(site& on, const findings* found, extent rows,
                     std::initializer_list<result*> results, const fault_context& names = {});
/// The same for a result whose rows were found by a stage, and which has `keys` unless that is
/// null.
std::size_t conclude(site& on, findings& found, call_keys* keys,
                     std::initializer_list<result*> results, dtype type = dtype::i64);

/// `key` gives the name of the key that the fault's row stands for.
[[noreturn]] void fail_with(fault_report fault, const std::function<std::string()>& key,
                            dtype result, const bin_rule* bins);

}  // namespace kvtool::detail::ops
