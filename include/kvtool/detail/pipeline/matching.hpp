// Look-up and join: on the tuned engine where it applies, otherwise as searches in sorted keys.
#pragma once

#include <kvtool/detail/bridge/cuda_keys.hpp>
#include <kvtool/detail/pipeline/expand.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

/// Searches in `sorted_rows`.
template <class Key, class Compare>
struct sorted_table {
  template <class Policy>
  sorted_table(const sorted_rows<Policy, Key>& sorted, Compare order)
      : keys(raw(sorted.keys)),
        origins(raw(sorted.origins)),
        rows(static_cast<std::int64_t>(sorted.keys.size())),
        less(order) {}

  /// The first place whose key is not below `key`, or with `past` above it.
  KVTOOL_ANY_SPACE
  [[nodiscard]] KVTOOL_HOST_DEVICE std::int64_t place_of(const Key& key, bool past) const {
    return (past ? thrust::upper_bound(thrust::seq, keys, keys + rows, key, less)
                 : thrust::lower_bound(thrust::seq, keys, keys + rows, key, less)) -
           keys;
  }

  /// The first row with this key, or -1.
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE std::int64_t operator()(const Key& key) const {
    const std::int64_t place = place_of(key, false);
    return place == rows || less(key, keys[place]) ? -1 : origins[place];
  }

  const Key* keys;
  const std::int64_t* origins;
  std::int64_t rows;
  mutable Compare less;
};

template <class Cells>
struct cell_or_fill {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE value_t<Cells> operator()(std::int64_t cell) const {
    const std::int64_t row = rows[cell / width];
    return row < 0 ? fill : value_t<Cells>(cells[row * width + cell % width]);
  }

  Cells cells;
  std::int64_t width;
  const std::int64_t* rows;
  value_t<Cells> fill;
};

template <class A, class B>
void require_like_keys(const A& a, const B& b) {
  static_assert(!is_number_v<value_t<A>> || std::is_same_v<value_t<A>, value_t<B>>,
                "both sides must have the same key type");
  require_same_width(key_width_of(a), key_width_of(b));
}

/// Either output may be `no_output`. The values may take the very place of the queries.
template <class Policy, class Keys, class Values, class Queries, class Out, class Flags,
          class Compare>
void run_lookup(Policy& policy, Keys keys, std::size_t table_rows, Values values, Queries queries,
                std::size_t rows, Out out, Flags found, const cell_t<Values>& fill,
                [[maybe_unused]] Compare less) {
  using key = value_t<Keys>;
  require_like_keys(keys, queries);
  keep_apart(keys, table_rows, out, found);
  keep_apart(values, table_rows, out, found);
  keep_apart(queries, rows, found);
  if (width_of(values) != 1 || !out.takes_place_of(queries)) keep_apart(queries, rows, out);
  public_call(policy, "lookup", [&] {
    if constexpr (is_tuned_key_v<Policy, key, Compare> && is_tuned_v<Policy, cell_t<Values>> &&
                  std::is_same_v<key, value_t<Queries>>) {
      const staged_keys<Policy, Keys> table(policy, keys, table_rows);
      const staged_input<Policy, Values> answers(policy, values, Out::wanted ? table_rows : 0);
      const staged_keys<Policy, Queries> asked(policy, queries, rows);
      staged_output<cell_t<Values>, Policy, Out> given(policy, out, width_of(values));
      staged_output<flag_for_t<Flags>, Policy, Flags> flags(policy, found);
      ops::lookup(policy_site<Policy>(policy), {table.columns(), answers.matrix()}, asked.columns(),
                  {column_view(&fill, 1)}, Out::wanted ? &given : nullptr,
                  Flags::wanted ? &flags : nullptr);
      if constexpr (Out::wanted) given.finish(rows, names_of(policy, queries));
      if constexpr (Flags::wanted) flags.finish(rows);
    } else {
      const sorted_rows<Policy, key> sorted(policy, keys, table_rows, input_order::any, less);
      temporary<std::int64_t, Policy> sources(policy, rows);
      thrust::transform(policy, queries, detail::advanced(queries, rows), raw(sources),
                        sorted_table<key, Compare>(sorted, less));
      if constexpr (Flags::wanted)
        thrust::transform(policy, raw(sources), raw(sources) + rows, found.reserve(rows), _1 >= 0);
      if constexpr (Out::wanted) {
        const std::size_t width = width_of(values);
        const cell_or_fill<decltype(cells_of(values))> cell{
            cells_of(values), static_cast<std::int64_t>(width), raw(sources), fill};
        copy_exactly(policy, cell_names(names_of(policy, queries), width), by_row(cell),
                     rows * width, out.reserve(cells_in(rows, width)));
      }
    }
  });
}

/// The sources of a join's pairs are the left rows and, in an outer join, the right ones after
/// them.
template <class Left, class Right, class Table>
struct pair_maker {
  /// How many pairs a source has.
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE std::int64_t operator()(std::int64_t source) const {
    if (source >= left_rows) return of_left(value_t<Right>(right[source - left_rows])) < 0 ? 1 : 0;
    const value_t<Left> key = left[source];
    const std::int64_t partners = of_right.place_of(key, true) - of_right.place_of(key, false);
    return partners == 0 && kind != join_kind::inner ? 1 : partners;
  }

  KVTOOL_ANY_SPACE
  [[nodiscard]] KVTOOL_HOST_DEVICE std::int64_t right_row(std::int64_t source,
                                                          std::int64_t place) const {
    if (source >= left_rows) return source - left_rows;
    const value_t<Left> key = left[source];
    return of_right(key) < 0 ? -1 : of_right.origins[of_right.place_of(key, false) + place];
  }

  Left left;
  Right right;
  std::int64_t left_rows;
  Table of_left;
  Table of_right;
  join_kind kind;
};

template <class Maker>
struct row_of_pair {
  KVTOOL_HOST_DEVICE std::int64_t operator()(std::int64_t pair) const {
    const std::int64_t source = source_of(pair);
    if (is_left) return source < maker.left_rows ? source : -1;
    const auto first = static_cast<std::int64_t>(source == 0 ? 0 : source_of.ends[source - 1]);
    return maker.right_row(source, pair - first);
  }

  Maker maker;
  source_row source_of;
  bool is_left;
};

template <class Policy, class Left, class Right, class LeftOut, class RightOut, class Compare>
std::size_t run_join(Policy& policy, Left left, std::size_t left_rows, Right right,
                     std::size_t right_rows, LeftOut left_out, RightOut right_out, join_kind kind,
                     [[maybe_unused]] Compare less) {
  using key = value_t<Left>;
  require_like_keys(left, right);
  keep_apart(left, left_rows, left_out, right_out);
  keep_apart(right, right_rows, left_out, right_out);
  return public_call(policy, "join", [&] {
    if constexpr (is_tuned_key_v<Policy, key, Compare> && std::is_same_v<key, value_t<Right>>) {
      const staged_keys<Policy, Left> left_keys(policy, left, left_rows);
      const staged_keys<Policy, Right> right_keys(policy, right, right_rows);
      staged_output<std::int64_t, Policy, LeftOut> of_left(policy, left_out);
      staged_output<std::int64_t, Policy, RightOut> of_right(policy, right_out);
      const std::size_t pairs = ops::join(policy_site<Policy>(policy), left_keys.columns(),
                                          right_keys.columns(), kind, of_left, of_right);
      of_left.finish(pairs, row_names());
      of_right.finish(pairs, row_names());
      return pairs;
    } else {
      const bool is_outer = kind == join_kind::outer;
      const sorted_rows<Policy, key> of_left(policy, left, is_outer ? left_rows : 0,
                                             input_order::any, less);
      const sorted_rows<Policy, key> of_right(policy, right, right_rows, input_order::any, less);
      using maker = pair_maker<Left, Right, sorted_table<key, Compare>>;
      const maker pairs_of{
          left, right, static_cast<std::int64_t>(left_rows), {of_left, less}, {of_right, less},
          kind};
      const std::size_t sources = left_rows + (is_outer ? right_rows : 0);
      temporary<std::uint64_t, Policy> ends(policy, sources);
      const std::size_t pairs = scan_counts(policy, by_row(pairs_of), sources, raw(ends));
      if (LeftOut::room != room_kind::given)
        require_room_for_pairs(pairs, is_cuda_v<Policy> ? gpu_may_hold : host_may_hold);
      const source_row source_of{raw(ends), sources};
      copy_exactly(policy, row_names(), by_row(row_of_pair<maker>{pairs_of, source_of, true}),
                   pairs, left_out.reserve(pairs));
      copy_exactly(policy, row_names(), by_row(row_of_pair<maker>{pairs_of, source_of, false}),
                   pairs, right_out.reserve(pairs));
      return pairs;
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
