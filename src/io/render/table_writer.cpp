// An aligned table for a person at a terminal.
#include <fmt/format.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "base/text_escape.hpp"
#include "io/writer.hpp"

namespace kvtool::io {
namespace {

/// Widths and the scale of the bars come from this many rows, and later ones follow as they come.
constexpr std::size_t measured_rows = 20000;
constexpr std::size_t measured_bytes = std::size_t{1} << 19;
constexpr std::size_t longest_bar = 50;
/// In a file a longer key is shown whole, and pushes only its own row to the right.
constexpr std::size_t widest_column = 80;
/// On a terminal, text is cut to fit, but no further than this.
constexpr std::size_t narrowest_cut = 8;
constexpr std::size_t shortest_bar = 10;

bool terminal_takes_utf8() {
  for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string_view value = std::getenv(variable) != nullptr ? std::getenv(variable) : "";
    if (!value.empty())
      return value.find("UTF-8") != std::string_view::npos ||
             value.find("utf8") != std::string_view::npos;
  }
  return false;
}

std::size_t terminal_columns(const output_file& file) {
  winsize size{};
  return ioctl(file.file().handle(), TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
}

/// Terminal cells, which fmt counts when it pads.
std::size_t display_width(const std::string& text) {
  if (detail::is_ascii(text)) return text.size();
  const std::size_t field = 2 * text.size();
  return field - (fmt::formatted_size("{:<{}}", text, field) - text.size());
}

/// `text` within `width` terminal cells, ending in `mark` if it had to be cut.
std::string cut_to(const std::string& text, std::size_t width, const std::string& mark) {
  if (text.size() <= width || display_width(text) <= width) return text;
  std::string kept;
  for (std::string_view rest = text;;) {
    const std::string next(rest.substr(0, detail::utf8_length(rest)));
    if (display_width(kept + next + mark) > width) return kept + mark;
    kept += next;
    rest.remove_prefix(next.size());
  }
}

class table_writer final : public writer {
 public:
  table_writer(const output_file& file, const schema& fields, const output_options& options)
      : file_(file), options_(options), widths_(fields.size()) {
    line header;
    for (const field& each : fields) {
      header.cells.push_back(printable(each.name));
      is_text_.push_back(detail::is_text(each.type) && !each.is_numeral);
    }
    waiting_.push_back(std::move(header));
  }

  void write(const batch_view& columns) override {
    for (std::size_t row = 0; row < columns.front().size(); ++row) {
      line next;
      for (const column_view& cells : columns) {
        next.cells.push_back(printable(element_text(cells, row, options_.digits)));
        waiting_bytes_ += next.cells.back().size() + 1;
      }
      if (options_.bars && !columns.at(*options_.bars).is_missing(row))
        next.amount = element_value(columns.at(*options_.bars), row);
      waiting_.push_back(std::move(next));
      if (waiting_.size() == measured_rows || waiting_bytes_ > measured_bytes) finish();
    }
  }

  void finish() override {
    if (!measured_) measure();
    std::string text;
    for (line& each : waiting_) {
      for (std::size_t i = 0; i < widths_.size(); ++i) {
        if (file_.is_terminal() && is_text_[i])
          each.cells[i] = cut_to(each.cells[i], limits_[i], utf8_ ? "…" : "...");
        const std::string padding(widths_[i] - std::min(widths_[i], display_width(each.cells[i])),
                                  ' ');
        const bool is_last = i + 1 == widths_.size();
        text += i == 0 ? "" : "  ";
        text += is_text_[i] ? each.cells[i] + (is_last ? "" : padding) : padding + each.cells[i];
      }
      text += bar(each.amount) + '\n';
    }
    file_.write(text);
    waiting_.clear();
    waiting_bytes_ = 0;
  }

 private:
  struct line {
    std::vector<std::string> cells;
    double amount = 0;
  };

  void measure() {
    measured_ = true;
    for (const line& each : waiting_) {
      for (std::size_t i = 0; i < widths_.size(); ++i)
        widths_[i] = std::clamp(display_width(each.cells[i]), widths_[i], widest_column);
      if (std::isfinite(each.amount)) largest_ = std::max(largest_, each.amount);
    }
    const std::size_t columns = terminal_columns(file_);
    const auto used = [&] {
      return std::reduce(widths_.begin(), widths_.end()) + 2 * widths_.size();
    };
    const std::size_t wanted =
        columns + 2 - std::min(columns, options_.bars ? shortest_bar + 3 : 0);
    for (std::size_t cut = widest_column;
         file_.is_terminal() && cut >= narrowest_cut && used() > wanted; --cut) {
      for (std::size_t i = 0; i < widths_.size(); ++i) {
        if (is_text_[i]) widths_[i] = std::min(widths_[i], cut);
      }
    }
    limits_ = widths_;
    for (std::size_t& limit : limits_) limit = std::max(limit, narrowest_cut);
    // Later rows may be longer than any so far, and can have the room that is left.
    const std::size_t text = std::ranges::find(is_text_, true) - is_text_.begin();
    if (text != widths_.size() && used() < wanted)
      limits_[text] = std::max(limits_[text], widths_[text] + wanted - used());
    const std::size_t room = columns - 1 - std::min(columns - 1, used());
    bar_cells_ = std::min(room, longest_bar);
  }

  /// Any amount above zero shows.
  [[nodiscard]] std::string bar(double amount) const {
    if (!(amount > 0) || bar_cells_ == 0) return {};
    const double cells = std::min(amount / largest_, 1.0) * static_cast<double>(bar_cells_);
    if (!utf8_) return "  " + std::string(std::max<std::size_t>(1, std::lround(cells)), '#');
    constexpr std::array<std::string_view, 8> eighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const std::size_t length = std::max<std::size_t>(1, std::lround(cells * 8));
    return fmt::format("  {:█<{}}{}", "", length / 8, eighths.at(length % 8));
  }

  const output_file& file_;
  output_options options_;
  bool utf8_ = terminal_takes_utf8();
  std::vector<line> waiting_;
  std::size_t waiting_bytes_ = 0;
  bool measured_ = false;
  std::vector<std::size_t> widths_;
  /// On a terminal, where text is cut.
  std::vector<std::size_t> limits_;
  std::vector<bool> is_text_;
  double largest_ = 0;
  std::size_t bar_cells_ = 0;
};

}  // namespace

std::unique_ptr<writer> make_table_writer(const output_file& file, const schema& fields,
                                          const output_options& options) {
  return std::make_unique<table_writer>(file, fields, options);
}

}  // namespace kvtool::io
