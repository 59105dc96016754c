#include "os/batch_spool.hpp"

#include "columns/dtypes.hpp"
#include "columns/missing.hpp"
#include "columns/string_layout.hpp"

namespace kvtool::detail {
namespace {

/// The columns of a batch up to this size share one system call.
constexpr std::size_t small_batch_bytes = std::size_t{1} << 17;

/// It comes before each column's bytes. Strings have their offsets first, and any `missing_flags`
/// follow.
struct column_header {
  std::uint32_t type;
  std::uint32_t has_flags;
  std::uint64_t rows;
  std::uint64_t bytes;
  std::uint64_t columns_after;
};

column elements_after(const column_header& header,
                      const std::function<void(std::span<std::byte>)>& get) {
  if (const auto type = static_cast<dtype>(header.type); !is_text(type)) {
    column numbers(type, header.rows);
    get({numbers.bytes(), header.bytes});
    return numbers;
  }
  string_layout strings(header.rows, header.bytes);
  const std::span offsets(strings.offsets(), header.rows);
  get(std::as_writable_bytes(offsets));
  const std::int64_t first = strings.offsets()[0];
  for (std::int64_t& offset : offsets) offset -= first;
  get(std::as_writable_bytes(std::span(strings.chars(), header.bytes)));
  return std::move(strings).finish();
}

}  // namespace

void serialize(const batch_view& columns,
               const std::function<void(std::span<const std::byte>)>& put) {
  std::size_t left = columns.size();
  for (const column_view& each : columns) {
    const column_header header{static_cast<std::uint32_t>(each.type()), has_missing(each) ? 1U : 0U,
                               each.size(), each.size_bytes(), --left};
    put(std::as_bytes(std::span(&header, 1)));
    if (is_text(each.type())) put(std::as_bytes(std::span(each.offsets(), each.size())));
    put(std::as_bytes(std::span(chars_of(each))));
    if (header.has_flags != 0) put(std::as_bytes(std::span(chars_of(missing_flags(each)))));
  }
}

batch deserialize(const std::function<void(std::span<std::byte>)>& get) {
  batch columns;
  column_header header{};
  do {
    get(std::as_writable_bytes(std::span(&header, 1)));
    column& read = columns.emplace_back(elements_after(header, get));
    if (header.has_flags == 0) continue;
    std::vector<std::byte> flags(header.rows);
    get(flags);
    mark_missing(read, [&](std::size_t row) { return flags[row] != std::byte{}; });
  } while (header.columns_after != 0);
  return columns;
}

void batch_spool::push(const batch_view& columns) {
  const std::uint64_t start = bytes_->size();
  std::vector<std::byte> waiting;
  const auto flush = [&] { bytes_->append(std::exchange(waiting, {})); };
  serialize(columns, [&](std::span<const std::byte> bytes) {
    if (waiting.size() + bytes.size() > small_batch_bytes) flush();
    if (bytes.size() > small_batch_bytes) return bytes_->append(bytes);
    waiting.insert(waiting.end(), bytes.begin(), bytes.end());
  });
  flush();
  extents_.emplace_back(start, bytes_->size());
}

batch batch_spool::pop() {
  const auto [start, end] = extents_.front();
  std::vector<std::byte> whole(end - start <= small_batch_bytes ? end - start : 0);
  bytes_->read_at(start, whole);
  std::uint64_t offset = start;
  batch columns = deserialize([&, first = start](std::span<std::byte> bytes) {
    if (whole.empty()) {
      bytes_->read_at(offset, bytes);
    } else {
      std::copy_n(whole.data() + (offset - first), bytes.size(), bytes.data());
    }
    offset += bytes.size();
  });
  constexpr std::uint64_t least_discarded_bytes = std::uint64_t{8} << 20;
  if (std::exchange(spent_end_, offset) != start) spent_start_ = start;
  if (spent_end_ - spent_start_ >= least_discarded_bytes) {
    bytes_->discard(spent_start_, spent_end_ - spent_start_);
    spent_start_ = spent_end_;
  }
  extents_.pop_front();
  return columns;
}

}  // namespace kvtool::detail
