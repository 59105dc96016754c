// Expansion, the inverse of a histogram: by counts, lazily, or by key.
#pragma once

#include <kvtool/detail/pipeline/matching.hpp>
#include <kvtool/key_order.hpp>
#include <kvtool/rows.hpp>

#include <memory>

namespace kvtool {
inline namespace KVTOOL_SYSTEM {

/// Writes each value as many times as its count says, and returns the end of the output.
/// Nothing is written if a count is negative or the total overflows.
template <class Policy, class Values, class Counts, class Out>
Out expand(const detail::policy_base<Policy>& policy, Values first, Values last, Counts counts,
           Out out) {
  const std::size_t rows =
      detail::run_expand(detail::policy_of(policy), first, detail::rows_between(first, last),
                         counts, detail::to_iterator(out));
  return detail::past_rows(out, rows, first);
}

template <class Values, class Counts>
detail::vector_like<Values, typename Values::value_type> expand(const Values& values,
                                                                const Counts& counts) {
  detail::require_same_size(values.size(), counts.size());
  detail::vector_like<Values, typename Values::value_type> result;
  detail::run_expand(detail::policy_for(values, counts), values.begin(), values.size(),
                     counts.begin(), detail::to_vector(result));
  return result;
}

/// An expansion that is never written out: each access searches the running totals of the counts.
/// It owns those totals, 8 bytes per input row. It and the values must outlive its iterators.
template <class Policy, class Values>
class expansion {
 public:
  using value_type = detail::value_t<Values>;
  using iterator = thrust::permutation_iterator<
      Values,
      thrust::transform_iterator<detail::source_row, thrust::counting_iterator<std::int64_t>>>;

  template <class Counts>
  expansion(const Policy& policy, Values values, std::size_t rows, Counts counts)
      : values_(values) {
    detail::require_no_matrix<Values>();
    detail::public_call(detail::policy_of(policy), "lazy_expand", [&] {
      totals_ = std::make_unique<totals>(policy, rows);
      size_ = detail::scan_counts(totals_->policy, counts, rows, detail::raw(totals_->ends));
    });
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] iterator begin() const {
    const detail::source_row source{detail::raw(totals_->ends), totals_->ends.size()};
    return iterator(values_, detail::by_row(source));
  }
  [[nodiscard]] iterator end() const { return detail::advanced(begin(), size_); }

 private:
  // The array refers to the policy, so the two stay at one address.
  struct totals {
    totals(const Policy& source, std::size_t rows) : policy(source), ends(policy, rows) {}

    Policy policy;
    detail::temporary<std::uint64_t, Policy> ends;
  };

  Values values_;
  std::unique_ptr<totals> totals_;
  std::size_t size_ = 0;
};

template <class Policy, class Values, class Counts>
expansion<Policy, Values> lazy_expand(const detail::policy_base<Policy>& policy, Values first,
                                      Values last, Counts counts) {
  return {detail::policy_of(policy), first, detail::rows_between(first, last), counts};
}

template <class Values, class Counts>
auto lazy_expand(const Values& values, const Counts& counts) {
  detail::require_same_size(values.size(), counts.size());
  return kvtool::lazy_expand(detail::policy_for(values, counts), values.begin(), values.end(),
                             counts.begin());
}

/// The values would be gone before the first access.
template <class Values, class Counts>
void lazy_expand(const Values&& values, const Counts& counts) = delete;

/// For each key in [rows_first, rows_last), writes the value of the first table row with that key,
/// or `fill`. Neither the table nor the rows need be sorted, and `out` may be `rows_first`.
template <class Policy, class Keys, class Values, class Rows, class Out,
          class Compare = key_less<detail::value_t<Keys>>>
Out expand_by_key(const detail::policy_base<Policy>& policy, Keys keys_first, Keys keys_last,
                  Values values, Rows rows_first, Rows rows_last, Out out,
                  const detail::cell_t<Values>& fill = {}, Compare less = {}) {
  const std::size_t rows = detail::rows_between(rows_first, rows_last);
  detail::run_lookup(detail::policy_of(policy), keys_first,
                     detail::rows_between(keys_first, keys_last), values, rows_first, rows,
                     detail::to_iterator(out), detail::no_output(), fill, less);
  return detail::past_rows(out, rows, values);
}

template <class Keys, class Values, class Rows, class Compare = key_less<typename Keys::value_type>>
detail::vector_like<Keys, typename Values::value_type> expand_by_key(
    const Keys& keys, const Values& values, const Rows& rows,
    const detail::flat_t<typename Values::value_type>& fill = {}, Compare less = {}) {
  detail::require_same_size(keys.size(), values.size());
  detail::vector_like<Keys, typename Values::value_type> result;
  detail::run_lookup(detail::policy_for(keys, values, rows), keys.begin(), keys.size(),
                     values.begin(), rows.begin(), rows.size(), detail::to_vector(result),
                     detail::no_output(), fill, less);
  return result;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
