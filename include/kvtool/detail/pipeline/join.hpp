// The Thrust pipeline for two keyed lists: sort them together, keep the keys that the join asks
// for, and total each key's rows on each side.
#pragma once

#include <kvtool/detail/pipeline/folds.hpp>

#include <thrust/merge.h>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Keys, class Values>
struct keyed_list {
  Keys keys;
  Values values;
  std::size_t size;
};

template <class Keys, class Values>
keyed_list<Keys, Values> keyed(Keys keys, Values values, std::size_t size) {
  return {keys, values, size};
}

/// One key's total on each side.
template <class A, class B, class... Outputs>
void keep_apart_from_both(const A& a, const B& b, Outputs&... outputs) {
  keep_apart(a.keys, a.size, outputs...);
  keep_apart(a.values, a.size, outputs...);
  keep_apart(b.keys, b.size, outputs...);
  keep_apart(b.values, b.size, outputs...);
}

template <class Sum>
struct side_totals {
  Sum a{};
  Sum b{};
  bool in_a = false;
  bool in_b = false;
};

template <class Sum>
struct add_sides {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE side_totals<Sum> operator()(const side_totals<Sum>& x,
                                                 const side_totals<Sum>& y) const {
    return {x.a + y.a, x.b + y.b, x.in_a || y.in_a, x.in_b || y.in_b};
  }
};

/// Reads a row of the two sides laid end to end.
template <class Sum, class AValues, class BValues>
struct read_side {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE side_totals<Sum> operator()(std::int64_t row) const {
    if (row < a_rows) return {rounded_to<Sum>(value_t<AValues>(a[row])), Sum{}, true, false};
    return {Sum{}, rounded_to<Sum>(value_t<BValues>(b[row - a_rows])), false, true};
  }

  AValues a;
  BValues b;
  std::int64_t a_rows;
};

/// The sort is stable, so within a segment the rows of a come first.
struct kept_by_join {
  KVTOOL_HOST_DEVICE bool operator()(std::int64_t id) const {
    return join_keeps(join, origins[starts[id]] < a_rows, origins[starts[id + 1] - 1] >= a_rows);
  }

  const std::int64_t* origins;
  const std::int64_t* starts;
  std::int64_t a_rows;
  join_kind join;
};

template <class Policy, class Key>
class joined_keys {
 public:
  template <class A, class B, class Compare>
  joined_keys(Policy& policy, const A& a, const B& b, const diff_options& options, Compare less)
      : policy_(policy),
        key_width_(width_of(a.keys)),
        a_rows_(static_cast<std::int64_t>(a.size)),
        keys_(policy, a.size + b.size),
        origins_(policy, a.size + b.size),
        runs_(policy, arrange(a, b, options.order, less), a.size + b.size, less),
        kept_(policy, runs_.size()) {
    require_countable<Policy>(runs_.size());
    size_ = rows_between(
        raw(kept_),
        thrust::copy_if(policy, row_number(0), row_number(runs_.size()), raw(kept_),
                        kept_by_join{raw(origins_), runs_.starts(), a_rows_, options.join}));
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] auto names() const { return names_of(policy_, keys()); }

  template <class Output>
  void write_keys_to(Output out) const {
    write_keys(policy_, keys(), size_, key_width_, out);
  }

  /// Calls `emit` with an iterator over the `side_totals` of each key that is kept.
  template <class Sum, class AValues, class BValues, class Emit>
  void total(AValues a, BValues b, Emit emit) const {
    temporary<side_totals<Sum>, Policy> totals(policy_, runs_.size());
    runs_.reduce(thrust::make_transform_iterator(raw(origins_),
                                                 read_side<Sum, AValues, BValues>{a, b, a_rows_}),
                 raw(totals), add_sides<Sum>());
    emit(thrust::make_permutation_iterator(raw(totals), raw(kept_)));
  }

 private:
  [[nodiscard]] auto keys() const {
    return thrust::make_permutation_iterator(runs_.firsts(raw(keys_)), raw(kept_));
  }

  template <class A, class B, class Compare>
  const Key* arrange(const A& a, const B& b, input_order order, Compare less) {
    if (order == input_order::sorted) {
      temporary<Key, Policy> sides(policy_, keys_.size());
      Key* middle = raw(sides) + a.size;
      copy_keys(policy_, a.keys, a.size, raw(sides));
      copy_keys(policy_, b.keys, b.size, middle);
      require_sorted(policy_, raw(sides), a.size, less, operand::first);
      require_sorted(policy_, middle, b.size, less, operand::second);
      thrust::merge_by_key(policy_, raw(sides), middle, middle, middle + b.size, row_number(0),
                           row_number(a.size), raw(keys_), raw(origins_), less);
    } else {
      copy_keys(policy_, a.keys, a.size, raw(keys_));
      copy_keys(policy_, b.keys, b.size, raw(keys_) + a.size);
      sort_with_origins(policy_, raw(keys_), keys_.size(), raw(origins_), less);
    }
    return raw(keys_);
  }

  Policy& policy_;
  std::size_t key_width_;
  std::int64_t a_rows_;
  temporary<Key, Policy> keys_;
  temporary<std::int64_t, Policy> origins_;
  segments<Policy> runs_;
  temporary<std::int64_t, Policy> kept_;
  std::size_t size_ = 0;
};

/// Whether the two sides have keys that can be compared.
template <class A, class B>
constexpr bool require_same_keys() {
  constexpr bool same = std::is_same_v<value_t<decltype(A::keys)>, value_t<decltype(B::keys)>>;
  static_assert(same, "both sides must have the same key type");
  return same;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
