#include "cli/shared_input.hpp"

#include <kvtool/error.hpp>

#include <algorithm>
#include <array>

namespace kvtool::cli {
namespace {

constexpr std::size_t facts_per_field = 5;

class empty_source final : public io::source {
 public:
  /// `description` is from `described`.
  empty_source(std::string name, const io::batch& description) : source(std::move(name), {}) {
    const auto* facts = description[2].as<std::uint8_t>();
    for (std::size_t i = 0; i < description[0].size(); ++i, facts += facts_per_field) {
      fields_.push_back({std::string(description[0].string_at(i)), static_cast<dtype>(facts[0]),
                         facts[1] != 0, facts[2] != 0, facts[3] != 0,
                         std::string(description[1].string_at(i))});
      key_count_ += facts[4];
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
    description[2].append(std::array<std::uint8_t, facts_per_field>{
        static_cast<std::uint8_t>(each.type), each.inferred, each.binary, each.vacant,
        description[0].size() < file.key_count()});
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
