#include "ops/call.hpp"

#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/rules/arithmetic.hpp>

#include "base/key_overflow.hpp"
#include "columns/select_rows.hpp"
#include "site/steps.hpp"

namespace kvtool::detail::ops {
namespace {

std::string name_of_key(site& on, const key_columns& keys, std::size_t row) {
  if (keys.parts.empty()) return "number " + std::to_string(row + 1);
  std::string name;
  for (const key_part& part : keys.parts) {
    const dtype type = part.elements.type();
    const column copy =
        on.serves_host() ? column(part.elements.slice(row * part.width, part.width))
                         : on.read({type, part.elements.bytes() + row * part.stride, part.width});
    for (std::size_t i = 0; i < part.width; ++i)
      name += (name.empty() ? "" : ", ") + detail::describe(copy, i);
  }
  return keys.is_one_column() ? name : "(" + name + ")";
}

}  // namespace

void require(bool holds, const char* message) {
  if (!holds) throw invalid_argument(message);
}

void require_host_for_strings(const site& on, bool has_strings) {
  require(on.serves_host() || !has_strings, "calls on device memory take no strings");
}

void require_keys(const site& on, const key_columns& keys) {
  require(!keys.parts.empty(), "a key needs at least one column");
  for (const key_part& part : keys.parts) {
    require_host_for_strings(on, is_text(part.elements.type()));
    if (part.rows() != keys.rows())
      throw invalid_argument("the columns of a key have " + std::to_string(keys.rows()) + " and " +
                             std::to_string(part.rows()) + " rows; they must have one length");
  }
}

void require_comparable(const site& on, const key_columns& first, const key_columns& second) {
  require_keys(on, first);
  require_keys(on, second);
  require(std::ranges::equal(first.parts, second.parts, {}, &key_part::width, &key_part::width),
          "the keys of both sides must have the same number of columns");
  for (std::size_t i = 0; i < first.parts.size(); ++i) {
    const dtype a = first.parts[i].elements.type();
    const dtype b = second.parts[i].elements.type();
    require(on.serves_host() || a == b, "on a GPU, both sides' keys must have one type");
    common_key_type(a, b);
  }
}

call_keys::call_keys(site& on, key_columns keys, key_sink* out, bool only_counts,
                     std::size_t most_distinct)
    : out_(out) {
  require_keys(on, keys);
  if (out != nullptr) out->open({.most_rows = std::min(keys.rows(), most_distinct)});
  key_columns none;
  code(on, keys, none, only_counts);
}

call_keys::call_keys(site& on, key_columns first, key_columns second, key_sink* out) : out_(out) {
  require_comparable(on, first, second);
  for (std::size_t i = 0; i < first.parts.size(); ++i) {
    const dtype type =
        common_key_type(first.parts[i].elements.type(), second.parts[i].elements.type());
    for (key_part* part : {&first.parts[i], &second.parts[i]}) {
      if (part->elements.type() != type)
        *part = value_rows(copies_.emplace_back(part->elements, type), part->width);
    }
  }
  if (out != nullptr) out->open({.most_rows = first.rows() + second.rows()});
  code(on, first, second, false);
}

void call_keys::code(site& on, key_columns& first, key_columns& second, bool only_counts) {
  key_sink* out = out_;
  if (has_missing_rows(first) || has_missing_rows(second)) {
    flagged_.emplace(first, second, out != nullptr);
    if (out != nullptr) out = &flagged_->sink;
  }
  codes_ = on.code(first, second, out, only_counts);
}

key_columns call_keys::deliver(findings& found) {
  codes_->deliver(found);
  if (!flagged_ || out_ == nullptr) return codes_->delivered();
  flagged_->restore(*out_->kept());
  key_columns keys;
  const std::size_t rows = std::max<std::size_t>(found.wait(), 1);
  for (const column& part : *out_->kept())
    keys.parts.emplace_back(value_rows(part, std::max<std::size_t>(part.size() / rows, 1)));
  return keys;
}

call_values::call_values(site& on, value_rows values, bool in_order) {
  if (is_text(values.elements.type()) || has_missing_rows(values)) {
    require_host_for_strings(on, true);
    originals_ = values.elements;
    if (in_order) {
      host_table coded;
      group(on, values.elements, input_order::any,
            {.keys = &coded.keys, .inverse = {&coded.values}});
      numbered_ = coded.take();
      originals_ = numbered_.keys;
    } else {
      numbered_.values = row_numbers(values.rows());
    }
    values = numbered_.values.view();
  }
  rows = {on.bring(values.elements), values.width};
}

void call_values::restore(column_sink& out) const {
  if (originals_) *out.kept() = gather(*originals_, as_rows(*out.kept()));
}

result_ptr open_indexes(site& on, index_sink to, std::size_t input_rows, std::size_t most_rows,
                        bool is_exact) {
  if (to.to == nullptr) return nullptr;
  if (to.type != dtype::i64 && to.type != dtype::u64 &&
      !(to.type == dtype::i32 && input_rows >> 31 == 0) &&
      !(to.type == dtype::u32 && input_rows >> 32 == 0)) {
    throw invalid_argument("counts and row numbers of " + std::to_string(input_rows) +
                           " rows cannot be " + std::string(name_of(to.type)) +
                           "; use a 64-bit integer");
  }
  return on.open(to.to, {to.type, 1, most_rows, is_exact});
}

indexed_groups::indexed_groups(site& on, const grouped& arranged)
    : rows{typed<std::uint64_t>(arranged.offsets.bytes()), arranged.members, arranged.size} {
  // Fewer places are all searched at once, so an index would only double that time.
  constexpr std::size_t least_rows = std::size_t{1} << 19;
  if (arranged.rows < least_rows) return;
  index_ = on.open(nullptr, {});
  // A mark for each warp's places is enough, and so is one for each group.
  rows.mark_bits = std::clamp(bit_width(arranged.rows / (arranged.size + 1)), 5, 62);
  const std::size_t marks = (arranged.rows >> rows.mark_bits) + 2;
  rows.index = index_->room_as<std::size_t>(marks);
  on.each_row(marks, steps::note_group{rows});
}

std::size_t conclude(site& on, const findings* found, extent rows,
                     std::initializer_list<result*> results, const fault_context& names) {
  if (!on.may_wait()) {
    std::size_t capacity = SIZE_MAX;
    for (const result* each : results) {
      if (each != nullptr) capacity = std::min(capacity, each->capacity);
    }
    on.leave_status(found, rows, capacity, names);
    return 0;
  }
  for (result* each : results) {
    if (each != nullptr) each->deliver(rows.most);
  }
  on.wait();
  const auto fault = found != nullptr ? found->fault() : std::nullopt;
  if (!fault) return rows.most;
  // A caller who made the keys by encoding others needs the key itself.
  if (fault->kind == async::fault::overflow && names.bins == nullptr && on.serves_host() &&
      names.keys.is_one_column()) {
    fail_overflow_at(names.keys.parts.front().elements, fault->row, names.result);
  }
  fail_with(
      *fault, [&] { return name_of_key(on, names.keys, fault->row); }, names.result, names.bins);
}

std::size_t conclude(site& on, findings& found, call_keys* keys,
                     std::initializer_list<result*> results, dtype type) {
  key_columns names = keys != nullptr ? keys->deliver(found) : key_columns();
  return conclude(on, &found, on.may_wait() ? extent(found.wait()) : found.rows(max_rows), results,
                  {std::move(names), type});
}

void fail_with(fault_report fault, const std::function<std::string()>& key, dtype result,
               const bin_rule* bins) {
  switch (fault.kind) {
    case async::fault::negative_count: fail_negative_count(fault.row);
    case async::fault::too_many_rows: fail_too_many_rows(fault.row);
    case async::fault::overflow:
      fail_result_overflow(bins != nullptr ? detail::describe(bins->min + fault.row) : key(),
                           result);
    case async::fault::key_out_of_range:
      if (bins == nullptr) break;
      if (bins->range) fail_outside_range(key(), *bins->range);
      fail_outside_bins(key(), bins->min, bins->bins);
    case async::fault::too_little_room:
    case async::fault::none: break;
  }
  throw invalid_argument("this is not the status of a call");
}

}  // namespace kvtool::detail::ops
