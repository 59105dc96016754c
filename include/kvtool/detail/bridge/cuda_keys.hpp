// Presents keys to the compiled CUDA engine as strided columns. Zipped arrays, arrays of compound
// keys and matrices are read and written where they lie.
#pragma once

#include <kvtool/detail/bridge/cuda_bridge.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Policy, class Key, class Compare>
inline constexpr bool is_tuned_key_v =
    is_tuned_v<Policy> && is_built_in_key_v<Key> && is_default_order_v<Key, Compare>;

/// Whether `Iterator` is an array of `Key`s, or zips such arrays of their fields.
template <class Iterator, class Key, std::size_t Field = 0>
constexpr bool has_key_columns() {
  using members = typename zipped<Iterator>::members;
  if constexpr (std::is_void_v<members>) {
    return is_array_of<Iterator, Key>();
  } else if constexpr (field_count_v<members> != field_count_v<Key>) {
    return false;
  } else if constexpr (Field < field_count_v<Key>) {
    return has_key_columns<field_t<Field, members>, field_t<Field, Key>>() &&
           has_key_columns<Iterator, Key, Field + 1>();
  } else {
    return true;
  }
}

/// Whether the engine can address keys like those of `Keys` where `Cells` points.
template <class Keys, class Cells>
constexpr bool lies_in_place() {
  return is_matrix_v<Keys> ? is_array_of<Cells, cell_t<Keys>>()
                           : has_key_columns<Cells, cell_t<Keys>>();
}

/// Adds the columns of `rows` `Key`s that lie `stride` apart, from `offset` past `bytes` on.
template <class Key, std::size_t Field = 0>
void add_fields(key_columns& to, std::size_t rows, const std::byte* bytes, std::size_t offset,
                std::size_t stride) {
  [[maybe_unused]] const auto add = [&](dtype type, std::size_t place) {
    to.parts.emplace_back(column_view(type, bytes == nullptr ? bytes : bytes + place, rows),
                          stride);
  };
  if constexpr (has_dtype_v<Key>) {
    add(dtype_of<Key>(), offset);
  } else if constexpr (is_wide_v<Key>) {
    add(has_sign_v<Key> ? dtype::i64 : dtype::u64, offset + 8);
    add(dtype::u64, offset);
  } else if constexpr (Field < field_count_v<Key>) {
    const Key model{};
    const auto place =
        static_cast<std::size_t>(reinterpret_cast<const char*>(&field_of<Field>(model)) -
                                 reinterpret_cast<const char*>(&model));
    add_fields<field_t<Field, Key>>(to, rows, bytes, offset + place, stride);
    add_fields<Key, Field + 1>(to, rows, bytes, offset, stride);
  }
}

/// Adds the columns of an iterator that `has_key_columns`. Each key is `width` of its elements.
template <std::size_t Field = 0, class Iterator>
void add_columns(key_columns& to, const Iterator& first, std::size_t rows, std::size_t width) {
  using members = typename zipped<Iterator>::members;
  if constexpr (std::is_void_v<members>) {
    using cell = value_t<Iterator>;
    const auto* bytes = reinterpret_cast<const std::byte*>(address_of(first));
    for (std::size_t column = 0; column < width; ++column)
      add_fields<cell>(to, rows, bytes, column * sizeof(cell), width * sizeof(cell));
  } else if constexpr (Field < field_count_v<members>) {
    add_columns(to, field_of<Field>(first.get_iterator_tuple()), rows, 1);
    add_columns<Field + 1>(to, first, rows, width);
  }
}

template <class Iterator>
key_columns columns_at(const Iterator& first, std::size_t rows, std::size_t width) {
  key_columns columns;
  add_columns(columns, first, rows, width);
  return columns;
}

template <class Policy, class Keys>
class staged_keys {
  using cell = cell_t<Keys>;

 public:
  staged_keys(Policy& policy, Keys first, std::size_t rows) : staging_(policy) {
    const std::size_t width = key_width_of(first);
    const auto cells = cells_of(first);
    if constexpr (lies_in_place<Keys, decltype(cells_of(first))>()) {
      columns_ = columns_at(cells, rows, width);
    } else {
      cell* copy = staging_.renew(rows * width);
      thrust::copy(policy, cells, detail::advanced(cells, rows * width), copy);
      columns_ = columns_at(copy, rows, width);
    }
  }

  [[nodiscard]] const key_columns& columns() const { return columns_; }

 private:
  late_temporary<cell, Policy> staging_;
  key_columns columns_;
};

/// Takes the engine's distinct keys, which are like those of `Keys`, on behalf of `Output`.
template <class Keys, class Policy, class Output>
class staged_key_output final : public key_sink {
  using cell = cell_t<Keys>;
  static constexpr bool direct = lies_in_place<Keys, typename Output::iterator>();
  using place = std::conditional_t<direct, typename Output::iterator, cell*>;

 public:
  staged_key_output(Policy& policy, Output output, const Keys& input)
      : policy_(policy), output_(output), width_(width_of(input)), staging_(policy) {}

  key_places reserve(std::size_t most_rows) override {
    if constexpr (direct) {
      first_ = reserve_up_to(output_, most_rows, width_, false);
    } else {
      first_ = staging_.renew(most_rows * width_);
    }
    key_places places;
    for (const key_part& part : columns_at(first_, most_rows, width_).parts)
      places.push_back({const_cast<std::byte*>(part.elements.bytes()), part.stride});
    return places;
  }

  void close([[maybe_unused]] std::size_t rows) override {
    if constexpr (Output::room == room_kind::given) (void)output_.reserve(rows * width_);
  }

  [[nodiscard]] room_kind room() const override {
    return direct ? Output::room : room_kind::bounded;
  }

  /// Of the keys that the engine wrote.
  [[nodiscard]] auto names() const {
    if constexpr (is_matrix_v<Keys>) {
      return names_of(policy_, row_iterator<place>(first_, width_));
    } else {
      return names_of(policy_, first_);
    }
  }

  void finish([[maybe_unused]] std::size_t rows) {
    if constexpr (!direct) write_keys(policy_, first_, rows, width_, output_);
  }

 private:
  Policy& policy_;
  Output output_;
  std::size_t width_;
  late_temporary<cell, Policy> staging_;
  place first_{};
};

/// Gives `call` sinks for keys like `keys` and for rows of `width` `Value`s, and delivers the rows
/// that it reports to the two outputs.
template <class Value, class Policy, class Keys, class KeysOut, class ValuesOut, class Call>
std::size_t collect_table(Policy& policy, const Keys& keys, KeysOut keys_out, ValuesOut values_out,
                          std::size_t width, Call call) {
  staged_key_output<Keys, Policy, KeysOut> key_rows(policy, keys_out, keys);
  staged_output<Value, Policy, ValuesOut> results(policy, values_out, width);
  const std::size_t rows = call(keyed_sink{key_rows, results});
  results.finish(rows, key_rows.names());
  key_rows.finish(rows);
  return rows;
}

/// Finds the distinct keys. Any output of numbers may be `no_output`. A hint needs ascending order.
template <class Policy, class Keys, class KeysOut, class Counts, class Inverse, class FirstRows>
std::size_t tuned_group(Policy& policy, Keys keys, std::size_t rows, KeysOut keys_out,
                        Counts counts_out, Inverse inverse_out, FirstRows first_rows_out,
                        key_order order, input_order hint) {
  const staged_keys<Policy, Keys> input(policy, keys, rows);
  staged_key_output<Keys, Policy, KeysOut> key_rows(policy, keys_out, keys);
  staged_indexes<Policy, Counts> counts(policy, counts_out, rows);
  staged_indexes<Policy, Inverse> inverse(policy, inverse_out, rows);
  staged_indexes<Policy, FirstRows> first_rows(policy, first_rows_out, rows);
  const group_sinks sinks{&key_rows, counts.sink(), inverse.sink(), first_rows.sink()};
  const std::size_t size =
      order == key_order::ascending
          ? ops::group(policy_site<Policy>(policy), input.columns(), hint, sinks)
          : ops::unique(policy_site<Policy>(policy), input.columns(), order, sinks);
  counts.finish(size, key_rows.names());
  inverse.finish(rows, names_of(policy, keys));
  first_rows.finish(size, key_rows.names());
  key_rows.finish(size);
  return size;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
