// Contiguous arrays whose element type is known at run time.
#pragma once

#include <kvtool/detail/host_memory.hpp>
#include <kvtool/types.hpp>

#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

namespace kvtool {
namespace detail {

template <class Range>
using element_t =
    std::remove_cv_t<std::remove_pointer_t<decltype(std::data(std::declval<const Range&>()))>>;

/// Throws invalid_argument unless the two types are the same.
void require_type(dtype wanted, dtype actual);

}  // namespace detail

/// Elements that someone else owns. A std::vector, std::array or std::span converts to one.
class column_view {
 public:
  column_view() = default;
  column_view(dtype type, const std::byte* bytes, std::size_t size)
      : type_(type), bytes_(bytes), size_(size) {}

  template <class T, std::enable_if_t<is_numeric_v<T>, int> = 0>
  column_view(const T* data, std::size_t size)
      : column_view(dtype_of<T>(), reinterpret_cast<const std::byte*>(data), size) {}

  template <class Range, std::enable_if_t<is_numeric_v<detail::element_t<Range>>, int> = 0>
  column_view(const Range& range) : column_view(std::data(range), std::size(range)) {}

  [[nodiscard]] dtype type() const { return type_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const std::byte* bytes() const { return bytes_; }
  [[nodiscard]] std::size_t size_bytes() const { return size_ * size_of(type_); }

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
  dtype type_ = dtype::u8;
  const std::byte* bytes_ = nullptr;
  std::size_t size_ = 0;
};

/// Elements in host memory that the column owns. It moves, and copies only when told to.
class column {
 public:
  column() = default;
  /// Leaves the elements uninitialised.
  column(dtype type, std::size_t size);
  explicit column(column_view source);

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

  [[nodiscard]] column_view view() const { return {type_, bytes_.data(), size_}; }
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

  /// Keeps the leading elements. New ones are uninitialised.
  void resize(std::size_t size);
  /// Adds rows of the same type, which must not be this column's own.
  void append(column_view rows);

 private:
  dtype type_ = dtype::u8;
  std::size_t size_ = 0;
  detail::host_memory bytes_;
};

using column_table = table<column, column>;
using table_view = table<column_view, column_view>;

inline table_view view_of(const column_table& rows) { return {rows.keys, rows.values}; }

}  // namespace kvtool
