// Where results go. An operation calls `reserve` with the number of its result's elements, and
// writes through the iterator it gets. So container forms and iterator forms share one
// implementation.
#pragma once

#include <kvtool/detail/bridge/operands.hpp>
#include <kvtool/detail/pipeline/key_names.hpp>
#include <kvtool/detail/pipeline/overlap.hpp>

#include <thrust/copy.h>
#include <thrust/functional.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <vector>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

inline std::size_t cells_in(std::size_t rows, std::size_t width) {
  if (rows > PTRDIFF_MAX / width) throw std::length_error("the result has over 2^63 elements");
  return rows * width;
}

/// Thrust before 3.1 has no public way to make a vector without filling it.
template <class Vector>
struct unfilled_vector : Vector {
  explicit unfilled_vector(std::size_t size) {
    if (size > this->max_size()) throw std::length_error("the result is too large for a vector");
    this->m_storage.allocate(size);
    this->m_size = size;
  }
};

/// A vector whose elements are all about to be written.
template <class Vector>
Vector unfilled(std::size_t size) {
  using element = typename Vector::value_type;
  if constexpr (std::is_trivially_copy_constructible_v<element> &&
                !std::is_same_v<Vector, std::vector<element>>) {
    Vector result;
    unfilled_vector<Vector>(size).swap(result);
    return result;
  } else {
    return Vector(size);
  }
}

/// The same as a step of the public call `name`, for a result whose rows are known beforehand.
template <class Vector, class Policy>
Vector result_for(Policy& policy, const char* name, std::size_t rows, std::size_t width = 1) {
  return public_call(policy, name, [&] { return unfilled<Vector>(cells_in(rows, width)); });
}

/// An output in memory that no input can share.
struct fresh_output {
  static constexpr bool wanted = true;
  template <class Input>
  void avoid(const Input& /*input*/, std::size_t /*rows*/) {}
  template <class Input>
  [[nodiscard]] bool takes_place_of(const Input& /*input*/) const {
    return false;
  }
};

struct no_output : fresh_output {
  using iterator = std::uint8_t*;
  static constexpr bool wanted = false;
  static constexpr room_kind room = room_kind::given;
  [[nodiscard]] static iterator reserve(std::size_t /*size*/) { return nullptr; }
};

template <class Iterator>
struct iterator_output {
  using iterator = Iterator;
  static constexpr bool wanted = true;
  static constexpr room_kind room = room_kind::given;
  /// Throws invalid_argument if these elements overlap an input that it is to avoid.
  [[nodiscard]] Iterator reserve(std::size_t size) const {
    each_array(first, size, [&](byte_range own) {
      for (const byte_range input : inputs) require_apart(input, own);
    });
    return first;
  }
  template <class Input>
  void avoid(const Input& input, std::size_t rows) {
    each_array(input, rows, [&](byte_range added) {
      for (const byte_range known : inputs) {
        if (known.first == added.first && known.size >= added.size) return;
      }
      // Most calls have this many at most, and a small one would feel more allocations.
      if (inputs.empty()) inputs.reserve(4);
      inputs.push_back(added);
    });
  }
  template <class Input>
  [[nodiscard]] bool takes_place_of(const Input& input) const {
    return is_in_place(input, first);
  }

  Iterator first;
  std::vector<byte_range> inputs = {};
};

/// From now on, these outputs refuse room that overlaps this input.
template <class Input, class... Outputs>
void keep_apart(const Input& input, std::size_t rows, Outputs&... outputs) {
  (outputs.avoid(input, rows), ...);
}

template <class Vector>
struct vector_output : fresh_output {
  using iterator = typename Vector::iterator;
  static constexpr room_kind room = room_kind::exact;
  [[nodiscard]] iterator reserve(std::size_t size) const {
    unfilled<Vector>(size).swap(vector);
    return vector.begin();
  }

  Vector& vector;
};

template <class Iterator>
iterator_output<Iterator> to_iterator(Iterator first) {
  return {first};
}

template <class Vector>
vector_output<Vector> to_vector(Vector& vector) {
  return {{}, vector};
}

/// Scratch that is allocated later, or never, such as the result of one step for the next. One that
/// is kept for long has exact `Room`.
template <class T, class Policy, room_kind Room = room_kind::bounded>
class late_temporary {
 public:
  struct handle : fresh_output {
    using iterator = T*;
    static constexpr room_kind room = Room;
    [[nodiscard]] T* reserve(std::size_t size) const { return owner.renew(size); }

    late_temporary& owner;
  };

  explicit late_temporary(Policy& policy) : policy_(policy) {}

  T* renew(std::size_t size) {
    array_.reset();
    array_ = std::make_unique<temporary<T, Policy>>(policy_, size);
    return raw(*array_);
  }
  [[nodiscard]] handle output() { return {{}, *this}; }
  [[nodiscard]] const T* data() const { return array_ ? raw(*array_) : nullptr; }

 private:
  Policy& policy_;
  /// In a std::optional, g++ 12 takes it for uninitialised.
  std::unique_ptr<temporary<T, Policy>> array_;
};

template <class Values, class Test>
struct row_if {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE std::int64_t operator()(std::int64_t row) const {
    const value_t<Values> value = values[row];
    return test(value) ? row : none;
  }

  Values values;
  Test test;
  std::int64_t none;
};

using thrust::placeholders::_1;

/// The first of `rows` rows whose element passes `test`, or `rows`. Unlike thrust::find_if, it
/// waits only once.
template <class Policy, class Values, class Test>
std::size_t first_row_where(Policy& policy, Values values, std::size_t rows, Test test) {
  const auto none = static_cast<std::int64_t>(rows);
  return static_cast<std::size_t>(thrust::transform_reduce(policy, row_number(0), row_number(rows),
                                                           row_if<Values, Test>{values, test, none},
                                                           none, thrust::minimum<std::int64_t>()));
}

template <class Target>
struct does_not_fit {
  template <class Value>
  KVTOOL_HOST_DEVICE bool operator()(const Value& value) const {
    return !holds_key<Target>(value);
  }
};

/// Throws unless `Target` holds each of these integers. `names` gives a row's key.
template <class Target, class Policy, class Names, class Values>
void require_fit(Policy& policy, const Names& names, Values values, std::size_t rows) {
  const std::size_t row = first_row_where(policy, values, rows, does_not_fit<Target>());
  if (row != rows) fail_result_overflow(names(row), dtype_of<Target>());
}

template <class Policy, class Values, class Out>
void copy_rounded(Policy& policy, Values values, std::size_t size, Out out) {
  using from = value_t<Values>;
  using to = value_t<Out>;
  if constexpr (is_number_v<from> && is_number_v<to> && (is_half_v<from> || is_half_v<to>)) {
    thrust::transform(policy, values, detail::advanced(values, size), out,
                      convert_from<to, from>());
  } else {
    thrust::copy(policy, values, detail::advanced(values, size), out);
  }
}

/// Copies results to `out`. An integer that `out` cannot hold is an error that names its key.
template <class Policy, class Names, class Values, class Out>
void copy_exactly(Policy& policy, [[maybe_unused]] const Names& names, Values values,
                  std::size_t size, Out out) {
  using from = value_t<Values>;
  using to = value_t<Out>;
  if constexpr (is_whole_v<from> && is_whole_v<to> && has_dtype_v<to> &&
                may_change_key<to, from>()) {
    require_fit<to>(policy, names, values, size);
  }
  copy_rounded(policy, values, size, out);
}

/// Copies those rows of a column or a matrix whose numbers `picked` gives.
template <class Policy, class Values, class Rows, class Output>
void copy_rows(Policy& policy, Values values, Rows picked, std::size_t rows, Output out) {
  const auto cells = detail::picked_cells(values, picked);
  const std::size_t size = cells_in(rows, width_of(values));
  copy_exactly(policy, names_of(policy, cells), cells, size, out.reserve(size));
}

template <class Keys>
struct cell_of_key {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE cell_t<Keys> operator()(std::int64_t cell) const {
    const value_t<Keys> key = keys[cell / width];
    return key.fields[cell % width];
  }

  Keys keys;
  std::int64_t width;
};

/// Copies keys to `out`, flat if they are rows of `width` columns. A key that `out` would change is
/// an error.
template <class Policy, class Keys, class Output>
void write_keys(Policy& policy, Keys keys, std::size_t rows, std::size_t width, Output out) {
  if constexpr (is_matrix_v<Keys>) {
    write_keys(policy, by_row(cell_of_key<Keys>{keys, static_cast<std::int64_t>(width)}),
               rows * width, 1, out);
  } else {
    using to = value_t<typename Output::iterator>;
    const std::size_t size = rows * width;
    if constexpr (may_change_key<to, value_t<Keys>>()) {
      const std::size_t row = first_row_where(policy, keys, size, does_not_fit<to>());
      if (row != size) {
        throw overflow_error("key " + names_of(policy, keys)(row) +
                             " does not fit the type of the keys' output; use the keys' own type");
      }
    }
    copy_rounded(policy, keys, size, out.reserve(size));
  }
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
