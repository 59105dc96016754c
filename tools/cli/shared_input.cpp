#include "cli/shared_input.hpp"

#include <kvtool/error.hpp>

#include <algorithm>
#include <cstring>

namespace kvtool::cli {
namespace {

/// Calls `visit` with the bytes of each member of a field but its strings.
template <class Visit>
void each_fact(io::field& of, Visit visit) {
  const auto each = [&](auto&... fact) {
    (visit(std::as_writable_bytes(std::span(&fact, 1))), ...);
  };
  each(of.type, of.inferred, of.binary, of.vacant, of.may_be_missing, of.as_typed, of.cells);
}
static_assert(std::is_trivially_copyable_v<io::cell_survey>);

class empty_source final : public io::source {
 public:
  /// `description` is from `described`.
  empty_source(std::string name, const io::batch& description) : source(std::move(name), {}) {
    key_count_ = *description[0].as<std::uint64_t>();
    const std::byte* facts = description[3].view().bytes();
    for (std::size_t i = 0; i < description[1].size(); ++i) {
      io::field& added = fields_.emplace_back(std::string(description[1].string_at(i)));
      added.time_type = description[2].string_at(i);
      each_fact(added, [&](std::span<std::byte> fact) {
        std::memcpy(fact.data(), std::exchange(facts, facts + fact.size()), fact.size());
      });
    }
  }

  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const override { return 0; }
  io::batch read(std::size_t /*most_bytes*/) override { return no_rows(); }
};

/// The number of keys, and columns of the fields' names, their time types, and their other facts.
io::batch described(const io::source& file) {
  io::batch description = detail::batch_of(column(column_view(std::array{file.key_count()})),
                                           column(dtype::str, 0), column(dtype::str, 0), column());
  for (io::field each : file.fields()) {
    description[1].push_back(each.name);
    description[2].push_back(each.time_type);
    each_fact(each, [&](std::span<std::byte> fact) {
      description[3].append({dtype::u8, fact.data(), fact.size()});
    });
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
