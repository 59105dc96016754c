// The wanted cells of some consecutive records. Each kind of text is split into one, and all that
// follows is the same for every kind.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <map>

#include "io/text/records.hpp"

namespace kvtool::io {

/// Which cells of a record are wanted. Each has a slot in the grid.
struct record_shape {
  static constexpr std::uint32_t unwanted = ~std::uint32_t{0};

  text_syntax syntax;
  /// One for each of a record's cells.
  std::vector<std::uint32_t> slot_of = {};
  std::size_t slots = 0;
  /// Whether a quoted cell is an error if it takes in lines that are each as wide as a row.
  bool doubts_quotes = false;
  /// For JSON.
  std::map<std::string, std::uint32_t> slot_named = {};
  /// For lines: the field between blanks that is the cell, and what is done to it.
  std::optional<std::size_t> field = std::nullopt;
  token_options tokens = {};
};

class cell_grid {
 public:
  /// A row of CSV that has fewer cells than the header.
  struct short_row {
    std::size_t row;
    std::size_t cells;
  };

  /// Few enough cells that they and what they become stay in a core's cache.
  explicit cell_grid(std::size_t slots)
      : capacity_(std::clamp<std::size_t>(8192 / slots, 1, 1024)),
        cells_(slots * capacity_),
        starts_(capacity_) {}

  static cell absent() {
    static constexpr std::array<char, text_padding> nothing{};
    return {{nothing.data(), 0}, cell_kind::absent};
  }

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] bool is_full() const { return rows_ == capacity_; }
  [[nodiscard]] const cell* slot(std::size_t index) const { return &cells_[index * capacity_]; }
  /// Where a row's record starts in the text.
  [[nodiscard]] const char* start_of(std::size_t row) const { return starts_[row]; }

  void clear() {
    rows_ = 0;
    kept_.resize(std::min<std::size_t>(kept_.size(), 1));
    if (!kept_.empty()) kept_.front().clear();
    short_rows.clear();
  }
  /// A cell of the row that `end_row` will add. Those of later slots are `capacity` apart.
  cell& next(std::size_t slot) { return cells_[slot * capacity_ + rows_]; }
  void end_row(const char* start) { starts_[rows_++] = start; }
  /// Holds a cell's text until `clear`, for one that differs from its bytes in the file.
  std::string_view keep(std::string_view text) {
    // A store never grows past its first capacity, so its bytes stay where they are.
    if (kept_.empty() || kept_.back().capacity() < kept_.back().size() + text.size() + text_padding)
      kept_.emplace_back().reserve(std::max(store_bytes, text.size() + text_padding));
    std::string& store = kept_.back().append(text);
    return std::string_view(store).substr(store.size() - text.size());
  }

  /// Leaves out the rows that are marked.
  void drop(const std::vector<bool>& marked) {
    std::erase_if(short_rows, [&](const short_row& each) { return marked[each.row]; });
    auto next_short = short_rows.begin();
    std::size_t left = 0;
    for (std::size_t row = 0; row < rows_; ++row) {
      if (marked[row]) continue;
      if (next_short != short_rows.end() && next_short->row == row) next_short++->row = left;
      for (std::size_t first = 0; first < cells_.size(); first += capacity_)
        cells_[first + left] = cells_[first + row];
      starts_[left++] = starts_[row];
    }
    rows_ = left;
  }

  std::vector<short_row> short_rows;

 private:
  static constexpr std::size_t store_bytes = std::size_t{1} << 14;

  std::size_t capacity_;
  std::size_t rows_ = 0;
  std::vector<cell> cells_;
  std::vector<const char*> starts_;
  std::deque<std::string> kept_;
};

/// Refills `grid` with records off the front of `text`, which is whole records and then padding.
/// Throws text_problem.
void split_records(std::string_view& text, const record_shape& shape, cell_grid& grid);

}  // namespace kvtool::io
