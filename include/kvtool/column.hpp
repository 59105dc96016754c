// Contiguous arrays whose element type is known at run time. Strings are laid out as in Arrow's
// large_binary: all their bytes, and one more 64-bit offset than there are rows. Missing rows are
// marked as in Arrow too.
#pragma once

#include <kvtool/detail/host_memory.hpp>
#include <kvtool/types.hpp>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace kvtool {
class column;

namespace detail {

class string_layout;

/// The same bytes as numbers of another type of their width.
column retyped(column numbers, dtype type);

template <class Range>
using element_t =
    std::remove_cv_t<std::remove_pointer_t<decltype(std::data(std::declval<const Range&>()))>>;

template <class T>
using if_element = std::enable_if_t<has_dtype_v<T>, int>;

template <class Range>
using if_strings = std::enable_if_t<
    std::is_convertible_v<decltype(*std::begin(std::declval<const Range&>())), std::string_view>,
    int>;

/// Throws invalid_argument unless the two types are the same.
void require_type(dtype wanted, dtype actual);

}  // namespace detail

/// Elements that someone else owns. A std::vector, std::array or std::span converts to one.
class column_view {
 public:
  column_view() = default;
  /// Numbers of `type`.
  column_view(dtype type, const std::byte* bytes, std::size_t size)
      : type_(type), bytes_(bytes), size_(size) {}
  /// Strings: row i is `chars` from offsets[i] up to offsets[i + 1]. Throws invalid_argument if the
  /// offsets fall or leave `chars`.
  column_view(std::string_view chars, const std::int64_t* offsets, std::size_t size);

  template <class T, detail::if_element<T> = 0>
  column_view(const T* data, std::size_t size)
      : column_view(dtype_of<T>(), reinterpret_cast<const std::byte*>(data), size) {}

  template <class Range, detail::if_element<detail::element_t<Range>> = 0>
  column_view(const Range& range) : column_view(std::data(range), std::size(range)) {}

  [[nodiscard]] dtype type() const { return type_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const std::byte* bytes() const { return bytes_; }
  /// The bytes of the elements, without any offsets.
  [[nodiscard]] std::size_t size_bytes() const {
    if (type_ != dtype::str) return size_ * size_of(type_);
    return empty() ? 0 : static_cast<std::size_t>(offsets_[size_] - offsets_[0]);
  }

  /// For strings: where each starts in `bytes()`, and then where the last ends.
  [[nodiscard]] const std::int64_t* offsets() const { return offsets_; }
  /// For strings. Neither the type nor the row is checked.
  [[nodiscard]] std::string_view string_at(std::size_t row) const {
    return {reinterpret_cast<const char*>(bytes_) + offsets_[row],
            static_cast<std::size_t>(offsets_[row + 1] - offsets_[row])};
  }
  [[nodiscard]] std::vector<std::string> to_strings() const;

  /// The same elements, of which row i is missing where bit `first_bit + i` of `bits` is 0, counted
  /// from the lowest of each byte. What such a row holds does not matter. Null: none is missing.
  [[nodiscard]] column_view with_validity(const std::uint8_t* bits,
                                          std::size_t first_bit = 0) const {
    column_view marked = *this;
    marked.validity_ = bits;
    marked.first_bit_ = first_bit;
    return marked;
  }
  /// Null unless a row may be missing.
  [[nodiscard]] const std::uint8_t* validity() const { return validity_; }
  /// The bit of `validity()` that stands for row 0.
  [[nodiscard]] std::size_t validity_offset() const { return first_bit_; }
  [[nodiscard]] bool is_missing(std::size_t row) const {
    const std::size_t bit = first_bit_ + row;
    return validity_ != nullptr && (validity_[bit / 8] >> bit % 8 & 1) == 0;
  }

  /// The `size` elements from row `first` on.
  [[nodiscard]] column_view slice(std::size_t first, std::size_t size) const;

  /// The elements as `T`. Throws invalid_argument if that is not their type.
  template <class T>
  [[nodiscard]] const T* as() const {
    detail::require_type(dtype_of<T>(), type_);
    return reinterpret_cast<const T*>(bytes_);
  }

  template <class T>
  [[nodiscard]] std::vector<T> to_vector() const {
    return std::vector<T>(as<T>(), as<T>() + size_);
  }

 private:
  friend class column;

  dtype type_ = dtype::u8;
  const std::byte* bytes_ = nullptr;
  const std::int64_t* offsets_ = nullptr;
  std::size_t size_ = 0;
  const std::uint8_t* validity_ = nullptr;
  std::size_t first_bit_ = 0;
};

/// Elements in host memory that the column owns. It moves, and copies only when told to.
class column {
 public:
  column() = default;
  /// Numbers are uninitialised, and strings empty.
  column(dtype type, std::size_t size);
  explicit column(column_view source);
  /// A copy of any range of std::string, std::string_view or C strings.
  template <class Range, detail::if_strings<Range> = 0>
  explicit column(const Range& strings) : column(dtype::str, 0) {
    for (const auto& string : strings) push_back(string);
  }

  column(column&& other) noexcept;
  column& operator=(column&& other) noexcept;
  column(const column&) = delete;
  column& operator=(const column&) = delete;
  ~column();

  [[nodiscard]] dtype type() const { return type_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::byte* bytes() { return bytes_.data(); }
  [[nodiscard]] std::size_t size_bytes() const { return view().size_bytes(); }

  [[nodiscard]] column_view view() const {
    column_view rows(type_, bytes_.data(), size_);
    rows.offsets_ = reinterpret_cast<const std::int64_t*>(offsets_.data());
    rows.validity_ = reinterpret_cast<const std::uint8_t*>(validity_.data());
    return rows;
  }
  operator column_view() const { return view(); }

  template <class T>
  [[nodiscard]] T* as() {
    detail::require_type(dtype_of<T>(), type_);
    return reinterpret_cast<T*>(bytes_.data());
  }
  template <class T>
  [[nodiscard]] const T* as() const {
    return view().as<T>();
  }
  template <class T>
  [[nodiscard]] std::vector<T> to_vector() const {
    return view().to_vector<T>();
  }

  [[nodiscard]] std::string_view string_at(std::size_t row) const { return view().string_at(row); }
  [[nodiscard]] std::vector<std::string> to_strings() const { return view().to_strings(); }

  [[nodiscard]] bool is_missing(std::size_t row) const { return view().is_missing(row); }
  /// Leaves the element as it is. The row is not checked.
  void set_missing(std::size_t row);

  /// Keeps the leading elements. New numbers are uninitialised, and new strings empty.
  void resize(std::size_t size);
  /// Adds rows of the same type. They may be this column's own, as may `string`.
  void append(column_view rows);
  void push_back(std::string_view string);

 private:
  friend class detail::string_layout;
  friend column detail::retyped(column numbers, dtype type);

  [[nodiscard]] std::int64_t* offsets() { return reinterpret_cast<std::int64_t*>(offsets_.data()); }
  /// Makes room for more strings, and returns the bytes in use.
  std::size_t reserve_strings(std::size_t more_rows, std::size_t more_bytes);
  /// Makes room for validity bits up to `size`, of which those past the last row are 1.
  void reserve_validity(std::size_t size);

  dtype type_ = dtype::u8;
  std::size_t size_ = 0;
  detail::host_memory bytes_;
  detail::host_memory offsets_;
  /// Empty until a row is missing.
  detail::host_memory validity_;
};

using column_table = table<column, column>;
using table_view = table<column_view, column_view>;

inline table_view view_of(const column_table& rows) { return {rows.keys, rows.values}; }

}  // namespace kvtool
