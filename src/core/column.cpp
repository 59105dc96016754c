#include <kvtool/column.hpp>
#include <kvtool/detail/fail.hpp>

#include <cstring>
#include <limits>
#include <string>

namespace kvtool {

void detail::require_type(dtype wanted, dtype actual) {
  if (wanted == actual) return;
  throw invalid_argument("expected elements of type " + std::string(name_of(wanted)) + ", not " +
                         std::string(name_of(actual)));
}

column_view column_view::slice(std::size_t first, std::size_t size) const {
  if (first > size_ || size > size_ - first) throw invalid_argument("slice is outside its column");
  return {type_, bytes_ + first * size_of(type_), size};
}

column::column(dtype type, std::size_t size) : type_(type) { resize(size); }

column::column(column_view source) : type_(source.type()) { append(source); }

column::column(column&& other) noexcept
    : type_(other.type_), size_(std::exchange(other.size_, 0)), bytes_(std::move(other.bytes_)) {}

column& column::operator=(column&& other) noexcept {
  type_ = other.type_;
  size_ = std::exchange(other.size_, 0);
  bytes_ = std::exchange(other.bytes_, {});
  return *this;
}

column::~column() = default;

void column::resize(std::size_t size) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(size, size_of(type_), &bytes)) {
    detail::fail_allocation(std::numeric_limits<std::size_t>::max(), "host memory");
  }
  bytes_.resize(bytes);
  size_ = size;
}

void column::append(column_view rows) {
  detail::require_type(type_, rows.type());
  if (rows.empty()) return;
  const std::size_t used = size_bytes();
  bytes_.reserve(used + rows.size_bytes());
  std::memcpy(bytes_.data() + used, rows.bytes(), rows.size_bytes());
  size_ += rows.size();
}

}  // namespace kvtool
