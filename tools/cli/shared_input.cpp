#include "cli/shared_input.hpp"

#include <kvtool/error.hpp>

#include <algorithm>

#include "columns/elements.hpp"

namespace kvtool::cli {
namespace {

/// All of a field but its strings.
struct field_facts {
  dtype type;
  bool inferred;
  bool binary;
  bool vacant;
  bool may_be_missing;
  bool is_key;
  io::spelling as_typed;
  io::cell_survey cells;
};
static_assert(std::is_trivially_copyable_v<field_facts>);

class empty_source final : public io::source {
 public:
  /// `description` is from `described`.
  empty_source(std::string name, const io::batch& description) : source(std::move(name), {}) {
    for (std::size_t i = 0; i < description[0].size(); ++i) {
      const auto facts = detail::load<field_facts>(description[2].view().bytes(), i);
      fields_.push_back({.name = std::string(description[0].string_at(i)),
                         .type = facts.type,
                         .inferred = facts.inferred,
                         .binary = facts.binary,
                         .vacant = facts.vacant,
                         .time_type = std::string(description[1].string_at(i)),
                         .may_be_missing = facts.may_be_missing,
                         .as_typed = facts.as_typed,
                         .cells = facts.cells});
      key_count_ += facts.is_key ? 1 : 0;
    }
  }

  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const override { return 0; }
  io::batch read(std::size_t /*most_bytes*/) override { return no_rows(); }
};

/// Columns of the fields' names, their time types, and their other facts.
io::batch described(const io::source& file) {
  io::batch description =
      detail::batch_of(column(dtype::str, 0), column(dtype::str, 0), column(dtype::u8, 0));
  for (const io::field& each : file.fields()) {
    const field_facts facts{each.type,           each.inferred,
                            each.binary,         each.vacant,
                            each.may_be_missing, description[0].size() < file.key_count(),
                            each.as_typed,       each.cells};
    description[2].append({dtype::u8, reinterpret_cast<const std::byte*>(&facts), sizeof(facts)});
    description[0].push_back(each.name);
    description[1].push_back(each.time_type);
  }
  return description;
}

}  // namespace

std::unique_ptr<io::source> open_share(const io::input_options& options, io::input_opener& opener,
                                       detail::stream::peers& team) {
  if (team.is_alone()) return io::open_source(options, opener);
  const io::share part{team.rank(), team.size()};
  std::unique_ptr<io::source> opened = team.is_first() ? io::open_source(options, opener) : nullptr;
  // Each rank has its own descriptors.
  const bool is_shared = options.path != "-" && !detail::handle_named_by(options.path);
  const bool divides = team.sum(opened && is_shared && opened->take_share(part) ? 1 : 0) != 0;
  auto without_rows = std::make_unique<empty_source>(
      options.path, team.broadcast(io::view_of(opened ? described(*opened) : io::batch())));
  if (!opened) {
    if (!divides) return without_rows;
    opened = io::open_source(options, opener);
    if (!std::ranges::equal(opened->fields(), without_rows->fields(), {}, &io::field::type,
                            &io::field::type) ||
        !opened->take_share(part))
      throw format_error(options.path +
                         ": it is not the same file on every rank; put it on a shared file system");
  }
  opened->rest();
  return opened;
}

}  // namespace kvtool::cli
