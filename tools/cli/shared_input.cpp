#include "cli/shared_input.hpp"

#include <kvtool/error.hpp>

#include <algorithm>
#include <array>

namespace kvtool::cli {
namespace {

class empty_source final : public io::source {
 public:
  empty_source(std::string name, io::schema fields)
      : name_(std::move(name)), fields_(std::move(fields)) {}

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] const io::schema& fields() const override { return fields_; }
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const override { return 0; }
  void read_as(std::size_t index, dtype type) override { fields_.at(index).type = type; }

  io::batch read(std::size_t /*most_bytes*/) override {
    io::batch none;
    for (const io::field& each : fields_) none.emplace_back(each.type, 0);
    return none;
  }

 private:
  std::string name_;
  io::schema fields_;
};

/// A column of names, and one of three bytes for each field.
io::batch described(const io::schema& fields) {
  io::batch description = detail::batch_of(column(dtype::str, 0), column(dtype::u8, 0));
  for (const io::field& each : fields) {
    description[0].push_back(each.name);
    description[1].append(std::array<std::uint8_t, 3>{static_cast<std::uint8_t>(each.type),
                                                      each.inferred, each.binary});
  }
  return description;
}

io::schema fields_of(const io::batch& description) {
  io::schema fields;
  const auto* facts = description[1].as<std::uint8_t>();
  for (const std::string& name : description[0].to_strings()) {
    fields.push_back({name, static_cast<dtype>(facts[0]), facts[1] != 0, facts[2] != 0});
    facts += 3;
  }
  return fields;
}

}  // namespace

std::unique_ptr<io::source> open_share(const io::input_options& options,
                                       detail::stream::peers& team) {
  if (team.is_alone()) return io::open_source(options);
  const io::share part{team.rank(), team.size()};
  std::unique_ptr<io::source> opened = team.is_first() ? io::open_source(options) : nullptr;
  const bool divides =
      team.sum(opened && options.path != "-" && opened->take_share(part) ? 1 : 0) != 0;
  const io::schema fields =
      fields_of(team.broadcast(io::view_of(described(opened ? opened->fields() : io::schema()))));
  if (opened) return opened;
  if (!divides) return std::make_unique<empty_source>(options.path, fields);
  opened = io::open_source(options);
  if (!std::ranges::equal(opened->fields(), fields, {}, &io::field::type, &io::field::type) ||
      !opened->take_share(part))
    throw format_error(options.path +
                       ": it is not the same file on every rank; put it on a shared file system");
  return opened;
}

}  // namespace kvtool::cli
