// Groups rows by key once, for any number of questions and columns of values afterwards.
#pragma once

#include <kvtool/detail/pipeline/groups.hpp>
#include <kvtool/key_order.hpp>
#include <kvtool/reduce_op.hpp>
#include <kvtool/rows.hpp>

#include <memory>

namespace kvtool {
inline namespace KVTOOL_SYSTEM {

/// One of several reductions for `grouping::reduce_all`. `values` and `out` are iterators.
template <class Values, class Out, class Operation>
auto aggregate(Values values, Out out, Operation operation) {
  return detail::fold_job<Values, detail::iterator_output<Out>, Operation>{
      values, {out}, operation};
}

/// Groups are numbered from 0 in the order of their keys. It keeps no reference to the keys. All
/// its work runs under the policy it was made with, and its own memory comes from there.
///
/// Each question has two forms. One returns a vector of the same family as `Family`. The other
/// writes to an iterator and returns the end. A grouping that was moved from may only be assigned
/// to.
template <class Key, class Policy, class Family, class Compare = key_less<Key>>
class grouping {
  template <class T>
  using vector = detail::vector_like<Family, T>;
  using fact = detail::group_fact;

 public:
  template <class Keys>
  grouping(const Policy& policy, Keys first, Keys last, input_order order, Compare less)
      : state_(detail::public_call(detail::policy_of(policy), "group_by", [&] {
          return std::make_unique<state>(policy, first, detail::rows_between(first, last), order,
                                         less);
        })) {}

  /// The number of groups.
  [[nodiscard]] std::size_t size() const { return state_->groups.size(); }
  /// The number of rows that were grouped.
  [[nodiscard]] std::size_t rows() const { return state_->groups.rows(); }

  /// The distinct keys in ascending order.
  [[nodiscard]] vector<Key> keys() const {
    return filled<Key>(size(), state_->groups.key_width(), [&](auto out) { keys(out); });
  }
  template <class Out>
  Out keys(Out out) const {
    run("grouping::keys", [&] { state_->groups.write_keys_to(detail::to_iterator(out)); });
    return detail::advanced(out, size() * state_->groups.key_width());
  }

  /// How many rows each group has.
  [[nodiscard]] vector<count_type> counts() const { return numbers<fact::counts>(size()); }
  template <class Out>
  Out counts(Out out) const {
    return numbers<fact::counts>(out, size());
  }

  /// Each row's group.
  [[nodiscard]] vector<std::int64_t> inverse() const { return numbers<fact::inverse>(rows()); }
  template <class Out>
  Out inverse(Out out) const {
    return numbers<fact::inverse>(out, rows());
  }

  /// Each group's first row.
  [[nodiscard]] vector<std::int64_t> first_rows() const {
    return numbers<fact::first_rows>(size());
  }
  template <class Out>
  Out first_rows(Out out) const {
    return numbers<fact::first_rows>(out, size());
  }

  /// The rows in key order, and within a key as they came.
  [[nodiscard]] vector<std::int64_t> order() const { return numbers<fact::stable_order>(rows()); }
  template <class Out>
  Out order(Out out) const {
    return numbers<fact::stable_order>(out, rows());
  }

  /// Where each group starts in `order()`, and then the number of rows.
  [[nodiscard]] vector<std::int64_t> offsets() const {
    return filled<std::int64_t>(size() + 1, 1, [&](auto out) { offsets(out); });
  }
  template <class Out>
  Out offsets(Out out) const {
    run("grouping::offsets", [&] {
      detail::copy_exactly(state_->policy, detail::row_names(), state_->groups.offsets(),
                           size() + 1, out);
    });
    return detail::advanced(out, size() + 1);
  }

  /// One result for each group, from one value or row of values for each row. `operation` is any
  /// that kvtool::reduce takes.
  template <class Values, class Operation>
  [[nodiscard]] auto reduce(const Values& values, Operation operation) const {
    return answers<detail::reduced_t<Operation, detail::iterator_t<Values>>>(
        values, rows(), size(), [&](auto out) { reduce(values.begin(), out, operation); });
  }
  template <class Values, class Out, class Operation>
  Out reduce(Values values, Out out, Operation operation) const {
    reduce_all(kvtool::aggregate(values, out, operation));
    return detail::past_rows(out, size(), values);
  }

  /// For each group, what numpy.quantile gives for `share`, which is from 0 to 1.
  template <class Values>
  [[nodiscard]] auto quantile(const Values& values, double share) const {
    return reduce(values, detail::quantile_of{share});
  }
  template <class Values, class Out>
  Out quantile(Values values, Out out, double share) const {
    return reduce(values, out, detail::quantile_of{share});
  }

  /// For each row, the sum of its group's values up to and with its own, as by kvtool::sum.
  template <class Values>
  [[nodiscard]] auto cumsum(const Values& values) const {
    return answers<total_t<detail::flat_t<typename Values::value_type>>>(
        values, rows(), rows(), [&](auto out) { cumsum(values.begin(), out); });
  }
  template <class Values, class Out>
  Out cumsum(Values values, Out out) const {
    static_assert(detail::has_dtype_v<detail::cell_t<Values>>, "a running sum needs numbers");
    auto to = detail::to_iterator(out);
    detail::keep_apart(values, rows(), to);
    run("grouping::cumsum", [&] { state_->groups.cumsum(values, to); });
    return detail::past_rows(out, rows(), values);
  }

  /// Each row's place in its group from 0, in input order.
  [[nodiscard]] vector<std::int64_t> rank() const {
    return filled<std::int64_t>(rows(), 1, [&](auto out) { rank(out); });
  }
  template <class Out, class = typename std::iterator_traits<Out>::iterator_category>
  Out rank(Out out) const {
    return rank(detail::input_rank(), out);
  }

  /// The same by a value, and then by row.
  template <class Values, class = detail::iterator_t<Values>>
  [[nodiscard]] vector<std::int64_t> rank(const Values& by, bool descending = false) const {
    detail::require_reachable<Policy, Values>();
    detail::require_same_size(rows(), by.size());
    return filled<std::int64_t>(rows(), 1, [&](auto out) { rank(by.begin(), out, descending); });
  }
  template <class Values, class Out, class = typename std::iterator_traits<Out>::iterator_category>
  Out rank(Values by, Out out, bool descending = false) const {
    auto to = detail::to_iterator(out);
    if constexpr (!std::is_same_v<Values, detail::input_rank>) detail::keep_apart(by, rows(), to);
    run("grouping::rank", [&] { state_->groups.rank(by, descending, to); });
    return detail::advanced(out, rows());
  }

  /// Does each `kvtool::aggregate` with one wait for all. On the GPU, the sum or mean, the minimum
  /// and the maximum of one array take one read of it.
  template <class Aggregate, class... More>
  void reduce_all(Aggregate first, More... more) const {
    const auto avoid = [&](const auto& values) {
      detail::keep_apart(values, rows(), first.out, more.out...);
    };
    avoid(first.values);
    (avoid(more.values), ...);
    run("grouping::reduce", [&] { state_->groups.reduce(first, more...); });
  }

  /// For each row, the value or row of values of its group.
  template <class Values>
  [[nodiscard]] auto expand(const Values& values) const {
    return answers<typename Values::value_type>(values, size(), rows(),
                                                [&](auto out) { expand(values.begin(), out); });
  }
  template <class Values, class Out>
  Out expand(Values values, Out out) const {
    auto to = detail::to_iterator(out);
    detail::keep_apart(values, size(), to);
    run("grouping::expand", [&] {
      detail::temporary<std::int64_t, Policy> group_of(state_->policy, rows());
      inverse(detail::raw(group_of));
      detail::copy_rows(state_->policy, values, detail::raw(group_of), rows(), to);
    });
    return detail::past_rows(out, rows(), values);
  }

 private:
  // The groups refer to the policy, so the two stay at one address.
  struct state {
    template <class Keys>
    state(const Policy& source, Keys first, std::size_t rows, input_order order, Compare less)
        : policy(source), groups(policy, first, rows, order, less) {}

    Policy policy;
    detail::groups_t<Policy, Key, Compare> groups;
  };

  template <class Work>
  void run(const char* name, Work work) const {
    detail::public_call(state_->policy, name, work);
  }

  /// A vector of `length` rows of `width` elements, which `write(iterator)` fills.
  template <class T, class Write>
  [[nodiscard]] vector<T> filled(std::size_t length, std::size_t width, Write write) const {
    auto result = detail::result_for<vector<T>>(state_->policy, "grouping", length, width);
    write(result.begin());
    return result;
  }

  /// The same with rows as wide as those of `values`, which must have `given` of them.
  template <class T, class Values, class Write>
  [[nodiscard]] vector<T> answers(const Values& values, std::size_t given, std::size_t length,
                                  Write write) const {
    detail::require_reachable<Policy, Values>();
    detail::require_same_size(given, values.size());
    return filled<T>(length, detail::width_of(values.begin()), write);
  }

  template <fact Fact>
  [[nodiscard]] vector<std::int64_t> numbers(std::size_t length) const {
    return filled<std::int64_t>(length, 1, [&](auto out) { numbers<Fact>(out, length); });
  }

  template <fact Fact, class Out>
  Out numbers(Out out, std::size_t length) const {
    run("grouping::numbers",
        [&] { state_->groups.template write<Fact>(detail::to_iterator(out)); });
    return detail::advanced(out, length);
  }

  std::unique_ptr<state> state_;
};

/// The vectors that this grouping returns are on the device if the policy or the keys are.
template <class Policy, class Keys, class Compare = key_less<detail::value_t<Keys>>>
auto group_by(const detail::policy_base<Policy>& policy, Keys first, Keys last,
              input_order order = input_order::any, Compare less = {}) {
  return grouping<detail::value_t<Keys>, Policy, detail::family_t<Policy, Keys>, Compare>(
      detail::policy_of(policy), first, last, order, less);
}

template <class Container, class Key = typename Container::value_type,
          class Compare = key_less<Key>>
auto group_by(const Container& keys, input_order order = input_order::any, Compare less = {}) {
  return grouping<Key, detail::system_t<Container>, detail::vector_like<Container, int>, Compare>(
      detail::policy_for(keys), keys.begin(), keys.end(), order, less);
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool
