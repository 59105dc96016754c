// The distinct keys, and what there is to say of each without any values.
#include <kvtool/detail/fail.hpp>

#include "columns/batch.hpp"
#include "ops/call.hpp"
#include "site/steps.hpp"

namespace kvtool::detail::ops {
namespace {

bool wants_only_counts(const group_sinks& out) {
  return out.keys != nullptr && out.counts.to != nullptr &&
         size_of(out.counts.type) == sizeof(count_type) && out.inverse.to == nullptr &&
         out.first_rows.to == nullptr && out.offsets == nullptr && out.members.to == nullptr;
}

steps::cells cells_in(result* out, std::size_t rows) {
  return out != nullptr ? steps::cells(out->room(rows), out->shape.type) : steps::cells();
}

}  // namespace

std::size_t group(site& on, const key_columns& keys, input_order order, const group_sinks& out) {
  const std::size_t rows = keys.rows();
  if (wants_only_counts(out) && on.serves_host() && keys.is_one_column() &&
      is_text(keys.parts.front().elements.type()) && !has_missing_rows(keys)) {
    // Numbering the rows first would take up to as long again.
    column_table counted = on.count_strings(keys.parts.front().elements, order);
    *out.keys->kept() = batch_of(std::move(counted.keys));
    return (*out.counts.to->kept() = std::move(counted.values)).size();
  }
  const result_ptr counts = open_indexes(on, out.counts, rows, rows);
  const result_ptr inverse = open_indexes(on, out.inverse, rows, rows, true);
  const result_ptr first_rows = open_indexes(on, out.first_rows, rows, rows);
  const result_ptr offsets = open_indexes(on, {out.offsets}, rows, rows + 1);
  const result_ptr members = open_indexes(on, out.members, rows, rows, true);
  call_keys coded(on, keys, out.keys, wants_only_counts(out));
  const auto found = on.start_findings();
  on.group(*coded, order,
           {coded->distinct(), counts.get(), inverse.get(), first_rows.get(), offsets.get(),
            members.get()},
           *found);
  const std::size_t groups =
      conclude(on, *found, &coded, {coded->distinct(), counts.get(), first_rows.get()});
  if (!on.may_wait()) return groups;
  if (offsets) offsets->deliver(groups + 1);
  conclude(on, nullptr, rows, {inverse.get(), members.get()});
  return groups;
}

std::size_t unique(site& on, const key_columns& keys, key_order order, const group_sinks& out) {
  if (order == key_order::ascending) return group(on, keys, input_order::any, out);
  const std::size_t rows = keys.rows();
  const result_ptr counts = open_indexes(on, out.counts, rows, rows);
  const result_ptr inverse = open_indexes(on, out.inverse, rows, rows, true);
  const result_ptr first_rows = open_indexes(on, out.first_rows, rows, rows);
  call_keys coded(on, keys, out.keys);
  const result_ptr sorted_codes = on.open(nullptr, {coded->first.view.type()});
  const result_ptr sorted_counts = counts ? on.open(nullptr, {}) : nullptr;
  const result_ptr sorted_firsts = on.open(nullptr, {});
  const auto found = on.start_findings();
  on.group(*coded, input_order::any,
           {sorted_codes.get(), sorted_counts.get(), inverse.get(), sorted_firsts.get()}, *found);

  const auto* firsts = typed<std::int64_t>(sorted_firsts->written());
  const scratch<std::uint64_t> numbers(on, rows);
  on.each_row(rows, steps::fill{{numbers.bytes(), dtype::u64}, 0});
  on.each_row(found->rows(rows), steps::mark_first_row{firsts, numbers.data()});
  on.scan(numbers.data(), rows);
  if (inverse) {
    on.each_row(
        coded->first.rows(),
        steps::renumber_as_seen{firsts, numbers.data(), {inverse->written(), out.inverse.type}});
  }
  const extent groups = on.may_wait() ? extent(found->wait()) : found->rows(rows);
  on.each_row(groups, steps::move_to_seen{firsts, numbers.data(), out.keys->capacity(),
                                          sorted_codes->view(groups.most),
                                          counts ? sorted_counts->view(groups.most) : column_view(),
                                          cells_in(coded->distinct(), groups.most),
                                          cells_in(counts.get(), groups.most),
                                          cells_in(first_rows.get(), groups.most)});
  if (inverse && on.may_wait()) inverse->deliver(rows);
  return conclude(on, *found, &coded, {coded->distinct(), counts.get(), first_rows.get()});
}

std::size_t top(site& on, const key_columns& keys, std::size_t wanted, input_order order,
                keyed_sink out) {
  wanted = std::min(wanted, keys.rows());
  const result_ptr counts = on.open(&out.values, {dtype::i64, 1, wanted});
  call_keys coded(on, keys, &out.keys, true, wanted);
  const result_ptr all_codes = on.open(nullptr, {coded->first.view.type()});
  const result_ptr all_counts = on.open(nullptr, {});
  const auto counted = on.start_findings();
  on.group(*coded, order, {all_codes.get(), all_counts.get()}, *counted);
  const extent groups = counted->rows(keys.rows());
  const auto found = on.start_findings();
  on.select({all_codes->view(groups.most), groups.used}, all_counts->view(groups.most), keys.rows(),
            wanted, {*coded->distinct(), *counts}, *found);
  return conclude(on, *found, &coded, {counts.get()});
}

std::size_t describe(site& on, const grouped& groups, group_fact fact, index_sink out) {
  const bool by_row = fact == group_fact::inverse || fact == group_fact::stable_order;
  const std::size_t rows =
      by_row ? groups.rows : groups.size + (fact == group_fact::offsets ? 1 : 0);
  const result_ptr numbers = open_indexes(on, out, groups.rows, rows, true);
  on.describe(groups, fact, *numbers);
  return conclude(on, nullptr, rows, {numbers.get()});
}

std::size_t spread(site& on, const grouped& groups, value_rows values, column_sink& out) {
  require_same_size(groups.size, values.rows());
  const call_values source(on, values, false);
  const result_ptr rows =
      on.open(&out, {source.rows.elements.type(), values.width, groups.rows, true});
  on.spread(groups, source.rows, *rows);
  conclude(on, nullptr, groups.rows, {rows.get()});
  source.restore(out);
  return groups.rows;
}

std::size_t rank(site& on, const grouped& groups, const column_view* by, bool descending,
                 column_sink& out) {
  std::optional<call_values> values;
  column present;
  if (by != nullptr) {
    require_same_size(groups.rows, by->size());
    if (descending && has_missing(*by)) {
      // They must not come before the others, so they get the least number and not the greatest.
      host_column numbers;
      group(on, *by, input_order::any, {.inverse = {&numbers}});
      copy_missing(*by, numbers.rows);
      constexpr std::int64_t least = -1;
      present = filled(numbers.rows, {&least, 1});
    }
    values.emplace(on, present.empty() ? *by : present.view(), true);
  }
  const result_ptr ranks = on.open(&out, {dtype::i64, 1, groups.rows, true});
  const held_groups arranged =
      on.arrange(groups, values ? &values->rows.elements : nullptr, descending);
  const indexed_groups indexed(on, arranged);
  on.each_row(groups.rows, steps::rank_member{indexed.rows, descending && !values,
                                              ranks->room_as<std::uint64_t>(groups.rows)});
  conclude(on, nullptr, groups.rows, {ranks.get()});
  if (by != nullptr && has_missing(*by)) copy_missing(*by, *out.kept());
  return groups.rows;
}

}  // namespace kvtool::detail::ops
