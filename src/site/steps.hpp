// What the operations do to each row between two stages, written once for host and device. A step
// is called with a row and, if it has a second parameter, with something to `report` faults to.
#pragma once

#include <variant>

#include "site/join_steps.hpp"
#include "site/running_sums.hpp"

namespace kvtool::detail {
namespace steps {

struct fill {
  KVTOOL_HOST_DEVICE void operator()(std::size_t cell) const { out.put(cell, bits); }

  cells out;
  std::uint64_t bits;
};

/// For each cell of a matrix. A negative row gives `fill`, and without `rows` it copies.
struct gather {
  KVTOOL_HOST_DEVICE void operator()(std::size_t cell) const {
    const std::size_t row = width == 1 ? cell : cell / width;
    const std::int64_t from = rows != nullptr ? rows[row] : static_cast<std::int64_t>(row);
    out.put(cell, from < 0 ? fill : source[cell + (static_cast<std::size_t>(from) - row) * width]);
  }

  read_cells source;
  std::size_t width;
  const std::int64_t* rows;
  std::uint64_t fill;
  cells out;
};

/// A key without a bin gets the number of bins.
struct number_bin {
  template <class Faults>
  KVTOOL_HOST_DEVICE void operator()(std::size_t row, Faults& faults) const {
    const auto bin_of = [&](auto key) -> std::uint64_t {
      if (by_range) return range.bin_of(key);
      const std::uint64_t bin = bins_to_reach(key, min) - 1;
      return bin < bins ? bin : bins;
    };
    const std::uint64_t bin = is_half(keys.type)
                                  ? bin_of(static_cast<float>(keys.real(row)))
                                  : with_type(keys.type, [&](auto zero) {
                                      return bin_of(load<decltype(zero)>(keys.bytes, row));
                                    });
    const std::uint8_t lack = missing != nullptr ? missing[row] : 0;
    out.put(row, lack != 0 ? bins : bin);
    if ((bin == bins || lack > 1) && !drop_outside)
      faults.report(async::fault::key_out_of_range, row);
  }

  value_reader keys;
  wide_int min;
  std::uint64_t bins;
  equal_bins range;
  bool by_range;
  bool drop_outside;
  /// If not null, 1 for a row that is passed over, and 2 for one whose key is missing.
  const std::uint8_t* missing;
  cells out;
};

/// For each group. Once the marks are scanned, that of its first row is its number as seen.
struct mark_first_row {
  KVTOOL_HOST_DEVICE void operator()(std::size_t group) const { marks[first_rows[group]] = 1; }

  const std::int64_t* first_rows;
  std::uint64_t* marks;
};

struct move_to_seen {
  KVTOOL_HOST_DEVICE void operator()(std::size_t group) const {
    const std::uint64_t place = numbers[first_rows[group]];
    if (place >= capacity) return;
    codes_out.put(place, codes[group]);
    if (counts_out.bytes != nullptr) counts_out.put(place, counts[group]);
    first_rows_out.put(place, static_cast<std::uint64_t>(first_rows[group]));
  }

  const std::int64_t* first_rows;
  const std::uint64_t* numbers;
  std::size_t capacity;
  read_cells codes;
  read_cells counts;
  cells codes_out;
  cells counts_out;
  cells first_rows_out;
};

struct renumber_as_seen {
  KVTOOL_HOST_DEVICE void operator()(std::size_t row) const {
    inverse.put(row, numbers[first_rows[inverse[row]]]);
  }

  const std::int64_t* first_rows;
  const std::uint64_t* numbers;
  cells inverse;
};

/// For each mark of the index.
struct note_group {
  KVTOOL_HOST_DEVICE void operator()(std::size_t mark) const {
    groups.index[mark] = groups.group_among(0, groups.size, mark << groups.mark_bits);
  }

  arranged_rows groups;
};

/// For each place among the members.
struct rank_member {
  KVTOOL_HOST_DEVICE void operator()(std::size_t place) const {
    const std::uint64_t* bounds = groups.offsets + groups.group_at(place);
    out[groups.members[place]] = from_back ? bounds[1] - 1 - place : place - bounds[0];
  }

  arranged_rows groups;
  bool from_back;
  std::uint64_t* out;
};

using any =
    std::variant<fill, gather, number_bin, mark_first_row, move_to_seen, renumber_as_seen,
                 note_group, rank_member, find_row, code_partners, count_partners, count_unmatched,
                 pair_rows, sum_stretch<fold_floats>, sum_stretch<fold_integers>,
                 stretch_level<float_sum>, stretch_level<wide_int>>;

/// Calls a step of either form.
template <class Step, class Faults>
KVTOOL_HOST_DEVICE void take(const Step& work, std::size_t row, [[maybe_unused]] Faults& faults) {
  if constexpr (std::is_invocable_v<const Step&, std::size_t>) {
    work(row);
  } else {
    work(row, faults);
  }
}

}  // namespace steps

struct step {
  template <class Step>
  step(const Step& one) : work(one) {}

  steps::any work;
};

}  // namespace kvtool::detail
