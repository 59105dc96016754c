// Rows grouped by key, by a Thrust sort or by the tuned engine. The two classes have the same
// members.
#pragma once

#include <kvtool/detail/bridge/cuda_keys.hpp>
#include <kvtool/detail/pipeline/within.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

/// One reduction of a grouping.
template <class Values, class Output, class Operation>
struct fold_job {
  Values values;
  Output out;
  Operation operation;
};

/// Rows sorted stably by key, and their segments.
template <class Policy, class Key>
class sorted_groups {
 public:
  template <class Keys, class Compare>
  sorted_groups(Policy& policy, Keys input, std::size_t rows, input_order hint, Compare less)
      : policy_(policy),
        key_width_(width_of(input)),
        sorted_(policy, input, rows, hint, less),
        runs_(policy, raw(sorted_.keys), rows, less) {}

  [[nodiscard]] std::size_t size() const { return runs_.size(); }
  [[nodiscard]] std::size_t rows() const { return runs_.rows(); }
  [[nodiscard]] std::size_t key_width() const { return key_width_; }
  [[nodiscard]] const std::int64_t* offsets() const { return runs_.starts(); }
  [[nodiscard]] auto keys() const { return runs_.firsts(raw(sorted_.keys)); }
  [[nodiscard]] auto names() const { return names_of(policy_, keys()); }
  [[nodiscard]] const segments<Policy>& runs() const { return runs_; }
  [[nodiscard]] const std::int64_t* order() const { return raw(sorted_.origins); }

  template <class Output>
  void write_keys_to(Output out) const {
    write_keys(policy_, keys(), size(), key_width_, out);
  }

  template <group_fact Fact, class Output>
  void write(Output out) const {
    if constexpr (Fact == group_fact::counts) {
      copy_exactly(policy_, names(), runs_.lengths(), size(), out.reserve(size()));
    } else if constexpr (Fact == group_fact::first_rows) {
      copy_exactly(policy_, names(), runs_.firsts(order()), size(), out.reserve(size()));
    } else if constexpr (Fact == group_fact::stable_order) {
      copy_exactly(policy_, row_names(), order(), rows(), out.reserve(rows()));
    } else {
      copy_exactly(policy_, names_of(policy_, raw(sorted_.keys)), runs_.ids(), rows(),
                   thrust::make_permutation_iterator(out.reserve(rows()), order()));
    }
  }

  template <class... Jobs>
  void reduce(const Jobs&... jobs) const {
    (fold_columns(policy_, runs_, order(), names(), jobs.values, jobs.out, jobs.operation), ...);
  }

  template <class Values, class Output>
  void rank(Values by, bool descending, Output out) const {
    rank_rows(policy_, runs_, order(), by, descending, out);
  }

  template <class Values, class Output>
  void cumsum(Values values, Output out) const {
    sum_running(policy_, runs_, order(), names(), values, out);
  }

 private:
  Policy& policy_;
  std::size_t key_width_;
  sorted_rows<Policy, Key> sorted_;
  segments<Policy> runs_;
};

/// The distinct keys, and the rows of each in no particular order.
template <class Policy, class Key>
class tuned_groups {
 public:
  template <class Keys, class Compare>
  tuned_groups(Policy& policy, Keys keys, std::size_t rows, input_order order, Compare /*less*/)
      : policy_(policy),
        key_width_(key_width_of(keys)),
        rows_(rows),
        keys_(policy),
        offsets_(policy),
        members_(policy, rows * size_of(member_type())) {
    if (rows == 0) {
      thrust::fill_n(policy, offsets_.output().reserve(1), 1, 0);
      return;
    }
    const staged_keys<Policy, Keys> input(policy, keys, rows);
    staged_key_output<Keys, Policy, decltype(keys_.output())> key_rows(policy, keys_.output(),
                                                                       keys);
    staged_output<std::int64_t, Policy, decltype(offsets_.output())> starts(policy,
                                                                            offsets_.output());
    staged_output<char, Policy, iterator_output<char*>> members(policy, {raw(members_)});
    group_sinks sinks{&key_rows};
    sinks.offsets = &starts;
    sinks.members = {&members, member_type()};
    size_ = ops::group(policy_site<Policy>(policy), input.columns(), order, sinks);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t key_width() const { return key_width_; }
  [[nodiscard]] const std::int64_t* offsets() const { return offsets_.data(); }
  [[nodiscard]] auto names() const {
    if constexpr (is_row_v<Key>) {
      return names_of(policy_, row_iterator<const flat_t<Key>*>(keys_.data(), key_width_));
    } else {
      return names_of(policy_, keys_.data());
    }
  }

  template <class Output>
  void write_keys_to(Output out) const {
    write_keys(policy_, keys_.data(), size_, key_width_, out);
  }

  template <group_fact Fact, class Output>
  void write(Output out) const {
    if (rows_ == 0) return;
    staged_indexes<Policy, Output> numbers(policy_, out, rows_);
    ops::describe(policy_site<Policy>(policy_), view(), Fact, numbers.sink());
    if constexpr (Fact == group_fact::counts || Fact == group_fact::first_rows) {
      numbers.finish(size_, names());
    } else {
      numbers.finish(rows_, row_names());
    }
  }

  template <class... Jobs>
  void reduce(const Jobs&... jobs) const {
    if (rows_ == 0) return;
    if constexpr ((is_tuned_job<Jobs> && ...)) {
      fold(staged_job<Jobs>(policy_, jobs, rows_)...);
    } else {
      as_segments([&](const segments<Policy>& runs, const std::int64_t* order) {
        (fold_columns(policy_, runs, order, names(), jobs.values, jobs.out, jobs.operation), ...);
      });
    }
  }

  template <class Values, class Output>
  void rank([[maybe_unused]] Values by, bool descending, Output out) const {
    [[maybe_unused]] const auto tuned = [&](const column_view* values) {
      staged_output<count_for_t<Output>, Policy, Output> ranks(policy_, out);
      ops::rank(policy_site<Policy>(policy_), view(), values, descending, ranks);
      ranks.finish(rows_, row_names());
    };
    if constexpr (std::is_same_v<Values, input_rank>) {
      tuned(nullptr);
    } else if constexpr (is_tuned_v<Policy, value_t<Values>>) {
      const staged_input<Policy, Values> input(policy_, by, rows_);
      const column_view values = input.cells();
      tuned(&values);
    } else {
      as_segments([&](const segments<Policy>& runs, const std::int64_t* order) {
        rank_rows(policy_, runs, order, by, descending, out);
      });
    }
  }

  template <class Values, class Output>
  void cumsum(Values values, Output out) const {
    const staged_input<Policy, Values> input(policy_, values, rows_);
    staged_output<total_t<cell_t<Values>>, Policy, Output> sums(policy_, out, width_of(values));
    ops::cumsum(policy_site<Policy>(policy_), view(), key_view(), input.matrix(), std::nullopt,
                sums);
    sums.finish(rows_, row_names());
  }

 private:
  /// Gives `work` what the Thrust pipelines take.
  template <class Work>
  void as_segments(Work work) const {
    temporary<std::int64_t, Policy> order(policy_, rows_);
    write<group_fact::stable_order>(to_iterator(raw(order)));
    work(segments<Policy>(policy_, offsets(), size_, rows_), raw(order));
  }

  template <class Job, class Cell = cell_t<decltype(Job::values)>>
  static constexpr bool is_tuned_job =
      reduce_traits<decltype(Job::operation), Cell>::built_in && is_tuned_v<Policy, Cell>;

  template <class Job>
  struct staged_job {
    using values = decltype(Job::values);

    staged_job(Policy& policy, const Job& job, std::size_t rows)
        : input(policy, job.values, rows),
          results(policy, job.out, width_of(job.values)),
          what(spec_of(job.operation)) {}

    staged_input<Policy, values> input;
    staged_output<reduced_t<decltype(Job::operation), values>, Policy, decltype(Job::out)> results;
    fold_spec what;
  };

  template <class... Staged>
  void fold(Staged&&... jobs) const {
    ops::fold(policy_site<Policy>(policy_), view(), key_view(),
              {{jobs.input.matrix(), jobs.what, &jobs.results}...});
    (jobs.results.finish(size_, names()), ...);
  }

  [[nodiscard]] dtype member_type() const { return rows_ >> 32 == 0 ? dtype::u32 : dtype::i64; }

  [[nodiscard]] key_columns key_view() const { return columns_at(keys_.data(), size_, key_width_); }
  [[nodiscard]] grouped view() const {
    return {size_,
            rows_,
            nullptr,
            {offsets(), size_ + 1},
            {member_type(), reinterpret_cast<const std::byte*>(raw(members_)), rows_}};
  }

  Policy& policy_;
  std::size_t key_width_;
  std::size_t rows_;
  std::size_t size_ = 0;
  late_temporary<flat_t<Key>, Policy, room_kind::exact> keys_;
  late_temporary<std::int64_t, Policy, room_kind::exact> offsets_;
  temporary<char, Policy> members_;
};

template <class Policy, class Key, class Compare>
using groups_t = std::conditional_t<is_tuned_key_v<Policy, Key, Compare>, tuned_groups<Policy, Key>,
                                    sorted_groups<Policy, Key>>;

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
