// A map that is searched and changed in batches. It has no capacity to guess and no sentinel key.
#pragma once

#include <kvtool/detail/map/map_batches.hpp>
#include <kvtool/detail/pipeline/containers.hpp>
#include <kvtool/detail/pipeline/unique.hpp>
#include <kvtool/map_view.hpp>

#include <thrust/remove.h>
#include <thrust/set_operations.h>

#include <memory>

namespace kvtool {

/// Which of the rows that share a key a new map keeps.
enum class duplicates : std::uint8_t { keep_first, keep_last };

/// Rows [first, last) of a map's keys and values.
struct row_span {
  std::size_t first;
  std::size_t last;
};

inline namespace KVTOOL_SYSTEM {

/// Elements that a map owns, as a Thrust range.
template <class T, class System>
struct map_range {
  using value_type = T;
  using iterator = thrust::pointer<const T, System>;

  [[nodiscard]] iterator begin() const { return iterator(first); }
  [[nodiscard]] iterator end() const { return iterator(first + rows); }
  [[nodiscard]] std::size_t size() const { return rows; }

  const T* first;
  std::size_t rows;
};

/// All its work runs under the policy it was made with, and all its memory comes from there.
/// A change that throws leaves the map as it was. A map that was moved from is empty.
template <class Key, class Value, class Policy = thrust::device_system_tag,
          class Compare = key_less<Key>>
class sorted_map {
  using storage = detail::map_storage<Key, Value, Policy, Compare>;
  using system = std::conditional_t<detail::is_cuda_v<Policy> ||
                                        std::is_same_v<Policy, thrust::device_system_tag>,
                                    thrust::device_system_tag, thrust::host_system_tag>;
  template <class Container, class T>
  using vector = detail::vector_like<Container, T>;

 public:
  using view_type = map_view<Key, Value, Compare>;

  sorted_map() = default;
  explicit sorted_map(const Policy& policy, Compare less = {}) : policy_(policy), less_(less) {}

  template <class Keys, class Values>
  sorted_map(const Policy& policy, Keys first, Keys last, Values values,
             duplicates rule = duplicates::keep_last, Compare less = {})
      : sorted_map(policy, less) {
    assign(first, last, values, rule == duplicates::keep_last);
  }

  template <class Keys, class Values, class = detail::iterator_t<Keys>>
  sorted_map(const Keys& keys, const Values& values, duplicates rule = duplicates::keep_last) {
    detail::require_reachable<Policy, Keys, Values>();
    detail::require_same_size(keys.size(), values.size());
    assign(keys.begin(), keys.end(), values.begin(), rule == duplicates::keep_last);
  }

  [[nodiscard]] std::size_t size() const { return rows_ ? rows_->map().size : 0; }
  [[nodiscard]] bool empty() const { return size() == 0; }

  // These three are valid until the map changes.
  [[nodiscard]] view_type view() const { return view_type(layout()); }
  [[nodiscard]] map_range<Key, system> keys() const { return {layout().keys, size()}; }
  [[nodiscard]] map_range<Value, system> values() const { return {layout().values, size()}; }

  /// The rows whose keys are in [low, high).
  [[nodiscard]] row_span range(const Key& low, const Key& high) const {
    const auto row_of = [&](const Key& key) {
      return detail::public_call(policy_, "sorted_map::range", [&] {
        return detail::fetch(policy_,
                             detail::by_row(detail::row_of_key<view_type, Key>{view(), key}));
      });
    };
    const std::size_t first = row_of(low);
    return {first, std::max(first, row_of(high))};
  }

  /// Writes each key's value, or `fallback`.
  template <class Keys, class Out>
  Out find(Keys first, Keys last, Out out, const Value& fallback = {}) const {
    return each_key(first, last, out, detail::find_or<view_type, Key, Value>{view(), fallback});
  }

  template <class Keys, class = detail::iterator_t<Keys>>
  [[nodiscard]] vector<Keys, Value> find(const Keys& wanted, const Value& fallback = {}) const {
    auto found = one_for_each<Value>(wanted);
    find(wanted.begin(), wanted.end(), found.begin(), fallback);
    return found;
  }

  /// Writes each key's value, or Value{}, and whether it was found.
  template <class Keys, class Out, class Flags>
  void find_with_flags(Keys first, Keys last, Out out, Flags found) const {
    each_key(first, last, detail::zip(out, found),
             detail::find_and_flag<view_type, Key, Value>{view()});
  }

  template <class Keys>
  [[nodiscard]] lookup_result<vector<Keys, Value>, vector<Keys, std::uint8_t>> find_with_flags(
      const Keys& wanted) const {
    auto found = one_for_each<Value>(wanted);
    auto flags = one_for_each<std::uint8_t>(wanted);
    find_with_flags(wanted.begin(), wanted.end(), found.begin(), flags.begin());
    return {std::move(found), std::move(flags)};
  }

  template <class Keys, class Flags>
  Flags contains(Keys first, Keys last, Flags found) const {
    return each_key(first, last, found, detail::is_in<view_type, Key>{view()});
  }

  template <class Keys>
  [[nodiscard]] vector<Keys, std::uint8_t> contains(const Keys& wanted) const {
    auto flags = one_for_each<std::uint8_t>(wanted);
    contains(wanted.begin(), wanted.end(), flags.begin());
    return flags;
  }

  /// The batch's last row for a key gives its value.
  template <class Keys, class Values>
  void insert_or_assign(Keys first, Keys last, Values values) {
    assign(first, last, values, true);
  }

  template <class Keys, class Values>
  void insert_or_assign(const Keys& keys, const Values& values) {
    detail::require_reachable<Policy, Keys, Values>();
    detail::require_same_size(keys.size(), values.size());
    insert_or_assign(keys.begin(), keys.end(), values.begin());
  }

  /// Folds a key's values in the batch, in order, and then into the value it has already.
  /// `operation` is associative, and works in `Value`: thrust::plus<Value>(), for instance.
  template <class Keys, class Values, class Operation>
  void insert_or_reduce(Keys first, Keys last, Values values, Operation operation) {
    require_key_type<Keys>();
    const std::size_t rows = detail::rows_between(first, last);
    change(rows, [&](storage& batch) {
      const std::size_t size =
          detail::run_reduce(policy_, first, rows,
                             thrust::make_transform_iterator(
                                 values, detail::convert_from<Value, detail::value_t<Values>>()),
                             detail::to_iterator(batch.keys()), detail::to_iterator(batch.values()),
                             operation, input_order::any, less_);
      thrust::transform(
          policy_, batch.keys(), batch.keys() + size, batch.values(), batch.values(),
          detail::fold_into_existing<view_type, Key, Value, Operation>{view(), operation});
      return size;
    });
  }

  template <class Keys, class Values, class Operation>
  void insert_or_reduce(const Keys& keys, const Values& values, Operation operation) {
    detail::require_reachable<Policy, Keys, Values>();
    detail::require_same_size(keys.size(), values.size());
    insert_or_reduce(keys.begin(), keys.end(), values.begin(), operation);
  }

  /// Writes each key's value. New keys are inserted first, with the values `size()`, `size() + 1`
  /// and so on in key order. A batch with no new key changes nothing.
  template <class Keys, class Out>
  Out number(Keys first, Keys last, Out out) {
    static_assert(std::is_integral_v<Value>, "a map numbers keys only if its values are integers");
    require_key_type<Keys>();
    detail::public_call(policy_, "sorted_map::number", [&] {
      detail::temporary<Key, Policy> absent(policy_, detail::rows_between(first, last));
      const std::size_t rows = detail::rows_between(
          detail::raw(absent), thrust::remove_copy_if(policy_, first, last, detail::raw(absent),
                                                      detail::is_in<view_type, Key>{view()}));
      change(rows, [&](storage& batch) {
        const std::size_t added = detail::run_unique(
            policy_, detail::raw(absent), rows, detail::to_iterator(batch.keys()),
            detail::no_output(), detail::no_output(), detail::no_output(), key_order::ascending,
            less_);
        detail::copy_exactly(policy_, detail::names_of(policy_, batch.keys()),
                             detail::row_number(size()), added, batch.values());
        return added;
      });
    });
    return find(first, last, out);
  }

  template <class Keys>
  [[nodiscard]] vector<Keys, Value> number(const Keys& wanted) {
    auto numbers = one_for_each<Value>(wanted);
    number(wanted.begin(), wanted.end(), numbers.begin());
    return numbers;
  }

  /// Returns how many keys went.
  template <class Keys>
  std::size_t erase(Keys first, Keys last) {
    require_key_type<Keys>();
    const std::size_t rows = detail::rows_between(first, last);
    const std::size_t before = size();
    if (rows == 0 || before == 0) return 0;
    detail::public_call(policy_, "sorted_map::erase", [&] {
      detail::temporary<Key, Policy> doomed(policy_, rows);
      detail::copy_keys(policy_, first, rows, detail::raw(doomed));
      detail::sort_keys(policy_, detail::raw(doomed), rows, detail::sort_order<Policy, Key>(less_));
      auto next = std::make_unique<storage>(policy_, before, less_);
      const auto old_rows = detail::zip(layout().keys, layout().values);
      const auto new_rows = detail::zip(next->keys(), next->values());
      next->seal(detail::rows_between(
          new_rows,
          thrust::copy_if(policy_, old_rows, detail::advanced(old_rows, before), layout().keys,
                          new_rows,
                          detail::is_absent_from<Key, Compare>{detail::raw(doomed), rows, less_})));
      rows_ = std::move(next);
    });
    return before - size();
  }

  template <class Keys>
  std::size_t erase(const Keys& keys) {
    detail::require_reachable<Policy, Keys>();
    return erase(keys.begin(), keys.end());
  }

 private:
  template <class Keys>
  static constexpr void require_key_type() {
    static_assert(!detail::is_number_v<Key> || std::is_same_v<Key, detail::value_t<Keys>>,
                  "these keys have another type than the map's, and converting could change them");
  }

  template <class T, class Keys>
  [[nodiscard]] vector<Keys, T> one_for_each(const Keys& wanted) const {
    detail::require_reachable<Policy, Keys>();
    return detail::result_for<vector<Keys, T>>(policy_, "sorted_map::find", wanted.size());
  }

  [[nodiscard]] detail::map_layout<Key, Value, Compare> layout() const {
    return rows_ ? rows_->map()
                 : detail::map_layout<Key, Value, Compare>{nullptr, nullptr, 0,    {},
                                                           nullptr, nullptr, less_};
  }

  template <class Keys, class Out, class Function>
  Out each_key(Keys first, Keys last, Out out, Function function) const {
    require_key_type<Keys>();
    const std::size_t rows = detail::rows_between(first, last);
    auto to = detail::to_iterator(out);
    if (rows != 0 && !to.takes_place_of(first)) detail::keep_apart(first, rows, to);
    return detail::public_call(policy_, "sorted_map::find", [&] {
      return thrust::transform(policy_, first, last, to.reserve(rows), function);
    });
  }

  template <class Keys, class Values>
  void assign(Keys first, Keys last, Values values, bool keep_last) {
    require_key_type<Keys>();
    detail::require_no_matrix<Keys, Values>();
    const std::size_t rows = detail::rows_between(first, last);
    change(rows, [&](storage& batch) {
      const auto keep = [&](auto which) {
        return detail::run_reduce(policy_, first, rows, values, detail::to_iterator(batch.keys()),
                                  detail::to_iterator(batch.values()), which, input_order::any,
                                  less_);
      };
      return keep_last ? keep(kvtool::last) : keep(kvtool::first);
    });
  }

  /// `prepare` fills a batch with at most `rows` distinct keys in order, which then win over the
  /// map's.
  template <class Prepare>
  void change(std::size_t rows, Prepare prepare) {
    if (rows == 0) return;
    detail::public_call(policy_, "sorted_map::insert", [&] {
      auto next = std::make_unique<storage>(policy_, rows, less_);
      std::size_t next_size = prepare(*next);
      if (!empty() || next_size < rows / 2) {
        const auto batch =
            std::exchange(next, std::make_unique<storage>(policy_, next_size + size(), less_));
        const auto old = layout();
        next_size = detail::rows_between(
            next->keys(),
            thrust::set_union_by_key(policy_, batch->map().keys, batch->map().keys + next_size,
                                     old.keys, old.keys + old.size, batch->map().values, old.values,
                                     next->keys(), next->values(), less_)
                .first);
      }
      next->seal(next_size);
      rows_ = std::move(next);
    });
  }

  mutable Policy policy_;
  Compare less_;
  std::unique_ptr<storage> rows_;
};

template <class Keys, class Values, class... Rule, class = detail::iterator_t<Keys>>
sorted_map(const Keys&, const Values&, Rule...)
    -> sorted_map<typename Keys::value_type, typename Values::value_type, detail::system_t<Keys>>;

template <class Policy, class Keys, class Values, class... Rule>
sorted_map(const Policy&, Keys, Keys, Values, Rule...)
    -> sorted_map<detail::value_t<Keys>, detail::value_t<Values>, Policy>;

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
