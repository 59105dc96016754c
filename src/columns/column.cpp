#include <kvtool/column.hpp>
#include <kvtool/detail/fail.hpp>

#include <algorithm>
#include <cstring>
#include <limits>
#include <string>

#include "columns/missing.hpp"

namespace kvtool {
namespace {

/// Whether growing `memory` could free what `element` points to.
template <class T>
bool lies_in(const detail::host_memory& memory, const T* element) {
  return reinterpret_cast<std::uintptr_t>(element) -
             reinterpret_cast<std::uintptr_t>(memory.data()) <
         memory.capacity();
}

}  // namespace

void detail::require_type(dtype wanted, dtype actual) {
  if (wanted == actual) return;
  throw invalid_argument("expected elements of type " + std::string(name_of(wanted)) + ", not " +
                         std::string(name_of(actual)));
}

column detail::retyped(column numbers, dtype type) {
  numbers.type_ = type;
  return numbers;
}

column_view::column_view(std::string_view chars, const std::int64_t* offsets, std::size_t size)
    : type_(dtype::str),
      bytes_(reinterpret_cast<const std::byte*>(chars.data())),
      offsets_(offsets),
      size_(size) {
  if (size == 0) return;
  if (offsets[0] < 0 || std::cmp_greater(offsets[size], chars.size()) ||
      !std::is_sorted(offsets, offsets + size + 1)) {
    throw invalid_argument("string offsets must not fall, and must lie within the characters");
  }
}

column_view column_view::slice(std::size_t first, std::size_t size) const {
  if (first > size_ || size > size_ - first) throw invalid_argument("slice is outside its column");
  column_view part = *this;
  part.size_ = size;
  part.first_bit_ += first;
  if (type_ == dtype::str) {
    part.offsets_ += first;
  } else {
    part.bytes_ += first * size_of(type_);
  }
  return part;
}

std::vector<std::string> column_view::to_strings() const {
  detail::require_type(dtype::str, type_);
  std::vector<std::string> strings;
  strings.reserve(size_);
  for (std::size_t row = 0; row < size_; ++row) strings.emplace_back(string_at(row));
  return strings;
}

column::column(dtype type, std::size_t size) : type_(type) { resize(size); }

column::column(column_view source) : type_(source.type()) { append(source); }

column::column(column&& other) noexcept
    : type_(other.type_),
      size_(std::exchange(other.size_, 0)),
      bytes_(std::move(other.bytes_)),
      offsets_(std::move(other.offsets_)),
      validity_(std::move(other.validity_)) {}

column& column::operator=(column&& other) noexcept {
  type_ = other.type_;
  size_ = std::exchange(other.size_, 0);
  bytes_ = std::exchange(other.bytes_, {});
  offsets_ = std::exchange(other.offsets_, {});
  validity_ = std::exchange(other.validity_, {});
  return *this;
}

column::~column() = default;

void column::resize(std::size_t size) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(size, type_ == dtype::str ? 2 * sizeof(std::int64_t) : size_of(type_),
                             &bytes)) {
    detail::fail_allocation(std::numeric_limits<std::size_t>::max(), "host memory");
  }
  if (validity_.data() != nullptr) reserve_validity(size);
  if (type_ != dtype::str) {
    bytes_.resize(bytes);
  } else if (size > size_) {
    const std::size_t used = reserve_strings(size - size_, 0);
    std::fill(offsets() + size_, offsets() + size + 1, used);
  }
  size_ = size;
}

void column::append(column_view rows) {
  detail::require_type(type_, rows.type());
  if (rows.empty()) return;
  if (lies_in(bytes_, rows.bytes()) || lies_in(offsets_, rows.offsets()) ||
      lies_in(validity_, rows.validity()))
    return append(column(rows));
  if (validity_.data() != nullptr || rows.validity() != nullptr)
    reserve_validity(size_ + rows.size());
  if (type_ == dtype::str) {
    const std::size_t used = reserve_strings(rows.size(), rows.size_bytes());
    std::copy_n(rows.bytes() + rows.offsets()[0], rows.size_bytes(), bytes() + used);
    const auto shift = static_cast<std::int64_t>(used) - rows.offsets()[0];
    std::transform(rows.offsets(), rows.offsets() + rows.size() + 1, offsets() + size_,
                   [shift](std::int64_t offset) { return offset + shift; });
  } else {
    const std::size_t used = size_bytes();
    bytes_.reserve(used + rows.size_bytes());
    std::memcpy(bytes() + used, rows.bytes(), rows.size_bytes());
  }
  detail::copy_missing(rows, *this, size_);
  size_ += rows.size();
}

void column::set_missing(std::size_t row) {
  if (validity_.data() == nullptr) reserve_validity(size_);
  validity_.data()[row / 8] &= ~(std::byte{1} << row % 8);
}

void column::reserve_validity(std::size_t size) {
  const bool is_new = validity_.data() == nullptr;
  const std::size_t bytes = std::max(size, size_) / 8 + 1;
  validity_.reserve(bytes);
  // Rows that were cut off may have left their bits behind.
  if (!is_new) validity_.data()[size_ / 8] |= std::byte{0xFF} << size_ % 8;
  std::fill(validity_.data() + (is_new ? 0 : size_ / 8 + 1), validity_.data() + bytes,
            std::byte{0xFF});
}

void column::push_back(std::string_view string) {
  detail::require_type(type_, dtype::str);
  if (lies_in(bytes_, string.data())) return push_back(std::string(string));
  if (validity_.data() != nullptr) reserve_validity(size_ + 1);
  const std::size_t used = reserve_strings(1, string.size());
  std::ranges::copy(string, reinterpret_cast<char*>(bytes()) + used);
  offsets()[++size_] = static_cast<std::int64_t>(used + string.size());
}

std::size_t column::reserve_strings(std::size_t more_rows, std::size_t more_bytes) {
  offsets_.reserve((size_ + more_rows + 1) * sizeof(std::int64_t));
  offsets()[0] = 0;
  const auto used = static_cast<std::size_t>(offsets()[size_]);
  bytes_.reserve(used + more_bytes);
  return used;
}

}  // namespace kvtool
