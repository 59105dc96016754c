#include "cli/shared_input.hpp"

#include <algorithm>
#include <cstring>

#include "cli/arguments.hpp"

namespace kvtool::cli {
namespace {

/// Gives each of `facts` the first rank's value.
template <class... Facts>
void take_from_first(stream::peers& team, Facts&... facts) {
  static_assert((std::is_trivially_copyable_v<Facts> && ...));
  const io::batch theirs = team.broadcast(
      {column_view(dtype::u8, reinterpret_cast<const std::byte*>(&facts), sizeof(facts))...});
  auto next = theirs.begin();
  (std::memcpy(reinterpret_cast<std::byte*>(&facts), next++->view().bytes(), sizeof(facts)), ...);
}

class empty_source final : public io::source {
 public:
  /// Every rank makes one, with the columns of `model`, which only the first rank has.
  empty_source(std::string name, const io::source* model, stream::peers& team)
      : source(std::move(name), {}) {
    if (model != nullptr) fields_ = model->fields();
    key_count_ = team.sum(model != nullptr ? model->key_count() : 0);
    fields_.resize(team.sum(fields_.size()));
    for (io::field& each : fields_) {
      take_from_first(team, each.type, each.inferred, each.binary, each.vacant, each.may_be_missing,
                      each.as_typed, each.cells);
      const io::batch texts = team.broadcast({column(std::array{each.name, each.time_type})});
      each.name = texts[0].string_at(0);
      each.time_type = texts[0].string_at(1);
    }
  }

  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const override { return 0; }
  io::batch read(std::size_t /*most_bytes*/) override { return no_rows(); }
};

}  // namespace

std::unique_ptr<io::source> open_share(const io::input_options& options, io::input_opener& opener,
                                       stream::peers& team) {
  if (team.is_alone()) return io::open_source(options, opener);
  const io::share part{team.rank(), team.size()};
  std::unique_ptr<io::source> opened = team.is_first() ? io::open_source(options, opener) : nullptr;
  // Each rank has its own descriptors.
  const bool is_shared = options.path != "-" && !detail::handle_named_by(options.path);
  const bool divides = team.sum(opened && is_shared && opened->take_share(part) ? 1 : 0) != 0;
  auto without_rows = std::make_unique<empty_source>(options.path, opened.get(), team);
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
