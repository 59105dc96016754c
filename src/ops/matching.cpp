// Expansion, look-up and join.
#include <kvtool/detail/fail.hpp>

#include <algorithm>

#include "columns/select_rows.hpp"
#include "ops/call.hpp"
#include "site/steps.hpp"

namespace kvtool::detail::ops {
namespace {

constexpr std::uint64_t no_row = ~std::uint64_t{0};

key_columns leading(key_columns keys, std::size_t rows) {
  for (key_part& part : keys.parts) part.elements = part.elements.slice(0, rows * part.width);
  return keys;
}

/// Whether a site searches these keys where they lie.
bool need_no_codes(const key_columns& table, const key_columns& queries) {
  const dtype type = table.parts.front().elements.type();
  return table.is_one_column() && type == queries.parts.front().elements.type() &&
         size_of(type) >= sizeof(std::uint32_t);
}

/// Completes `job` with the keys, and does it.
void search(site& on, const key_columns& table, const key_columns& queries, search_job job) {
  if (job.is_sorted && !need_no_codes(table, queries) &&
      table.parts.size() <= steps::find_row::most_parts) {
    steps::find_row find{{table.rows(), table.used},
                         {job.out, dtype::i64},
                         {reinterpret_cast<std::byte*>(job.found), dtype::u8},
                         table.parts.size()};
    for (std::size_t i = 0; i < find.parts; ++i) {
      find.table[i] = steps::compared_part(table.parts[i]);
      find.queries[i] = steps::compared_part(queries.parts[i]);
      find.widths[i] = table.parts[i].width;
    }
    return on.each_row({queries.rows(), queries.used}, find);
  }
  const call_keys coded(on, queries, table, nullptr);
  job.table = coded->second;
  job.queries = coded->first;
  result_ptr copy;
  if (on.may_wait() && job.out != nullptr && job.out == job.queries.view.bytes()) {
    // A search that can wait may answer the queries twice.
    const dtype type = job.queries.view.type();
    copy = on.open(nullptr, {type});
    on.each_row(queries.rows(),
                steps::gather{job.queries.view, 1, nullptr, 0, {copy->room(queries.rows()), type}});
    job.queries.view = copy->view(queries.rows());
  }
  on.search(job);
}

}  // namespace

std::size_t expand(site& on, value_rows values, const key_columns& counts, column_sink& out) {
  require_same_size(values.rows(), counts.rows());
  const column_view lengths = counts.parts.front().elements;
  if (!is_integer(lengths.type()))
    throw invalid_argument("counts must be integers, not " + std::string(name_of(lengths.type())));
  require(!has_missing(lengths), "a count is missing; every row needs one");
  const call_values source(on, values, false);
  const result_ptr repeated = on.open(&out, {source.rows.elements.type(), values.width});
  const auto found = on.start_findings();
  on.expand(source.rows, {on.bring(lengths), counts.used}, *repeated, *found);
  const std::size_t rows = conclude(on, *found, nullptr, {repeated.get()});
  source.restore(out);
  return rows;
}

std::size_t lookup(site& on, const keyed_rows& table, const key_columns& queries,
                   const lookup_options& options, column_sink* values, column_sink* found) {
  require_comparable(on, table.keys, queries);
  require(options.fill.size() <= 1, "the fill value must be a single element");
  const dtype type = table.values.elements.type();
  // Such values stay there, and are fetched by their row.
  const bool on_host = values != nullptr && (is_text(type) || has_missing_rows(table.values));
  const std::size_t width = table.values.width;
  result_ptr answers;
  if (values != nullptr) {
    require_same_size(table.keys.rows(), table.values.rows());
    require_host_for_strings(on, on_host);
    answers = on.open(values, {on_host ? dtype::i64 : type, width, queries.rows(), true});
  }
  const result_ptr flags =
      found != nullptr ? on.open(found, {dtype::boolean, 1, queries.rows(), true}) : nullptr;
  const std::size_t rows = std::min(queries.rows(), (answers ? answers : flags)->capacity);
  const converted fill(options.fill, options.fill.empty() ? options.fill.type() : type);
  const std::uint64_t fill_bits = fill.view().empty() || on_host ? 0 : steps::read_cells(fill)[0];

  const bool is_sorted =
      options.is_sorted && !has_missing_rows(table.keys) && !has_missing_rows(queries);
  search_job job{{},
                 is_sorted,
                 std::nullopt,
                 {},
                 no_row,
                 nullptr,
                 flags ? flags->room_as<std::uint8_t>(rows) : nullptr};
  if (answers) job.out = answers->room(rows);
  // The search carries one number along. Other values are fetched by their row.
  const bool gathers =
      answers && !on_host && (width != 1 || (is_sorted && !need_no_codes(table.keys, queries)));
  const scratch<std::int64_t> sources(on, gathers ? rows : 0);
  if (gathers) {
    job.out = sources.bytes();
  } else if (answers && !on_host) {
    job.values = on.bring(table.values.elements);
    job.fill = fill_bits;
  }
  search(on, table.keys, rows == queries.rows() ? queries : leading(queries, rows), job);
  if (gathers) {
    // The rows that do not count have no source.
    require(queries.used == nullptr, "rows of values need a number of queries that the host knows");
    on.each_row(rows * width, steps::gather{on.bring(table.values.elements),
                                            width,
                                            sources.data(),
                                            fill_bits,
                                            {answers->written(), type}});
  }
  conclude(on, nullptr, {queries.rows(), queries.used}, {answers.get(), flags.get()});
  if (on_host) *values->kept() = gather(table.values.elements, as_rows(*values->kept()), fill);
  return rows;
}

std::size_t join(site& on, const key_columns& left, const key_columns& right, join_kind kind,
                 column_sink& left_rows, column_sink& right_rows) {
  const result_ptr left_out = on.open(&left_rows, {});
  const result_ptr right_out = on.open(&right_rows, {});
  const call_keys coded(on, left, right, nullptr);
  const bool is_outer = kind == join_kind::outer;

  const result_ptr codes = on.open(nullptr, {coded->second.view.type()});
  const result_ptr inverse = is_outer ? on.open(nullptr, {on.row_type(right.rows())}) : nullptr;
  const result_ptr offsets = on.open(nullptr, {});
  const result_ptr members = on.open(nullptr, {on.row_type(right.rows())});
  const auto grouping = on.start_findings();
  on.group(*on.take_codes(coded->second), input_order::any,
           {codes.get(), nullptr, inverse.get(), nullptr, offsets.get(), members.get()}, *grouping);
  const extent groups = grouping->rows(right.rows());
  const auto* bounds = typed<std::uint64_t>(offsets->written());
  const column_view rows = members->view(right.rows());
  const scratch<std::int64_t> of_groups(on, groups.most);
  on.each_row(groups, steps::code_partners{bounds, rows, of_groups.data()});
  const scratch<std::int64_t> partners(on, left.rows());
  on.search({{codes->view(groups.most), groups.used},
             true,
             column_view(of_groups.data(), groups.most),
             coded->first,
             no_row,
             partners.bytes(),
             nullptr});

  const std::size_t size = left.rows() + (is_outer ? right.rows() : 0);
  const scratch<std::uint64_t> starts(on, size + 1);
  const scratch<std::uint8_t> flags(on, is_outer ? right.rows() : 0);
  const steps::cells matched(is_outer ? flags.bytes() : nullptr, dtype::u8);
  if (is_outer) on.each_row(right.rows(), steps::fill{matched, 0});
  on.each_row(left.rows(), steps::count_partners{coded->first.rows(), partners.data(), bounds, rows,
                                                 kind != join_kind::inner, matched, starts.data()});
  if (is_outer) {
    on.each_row(right.rows(),
                steps::count_unmatched{coded->second.rows(), inverse->view(right.rows()), bounds,
                                       rows, matched, starts.data() + left.rows()});
  }
  on.scan(starts.data(), size + 1);

  extent pairs(max_rows, typed<std::int64_t>(starts.bytes()) + size);
  if (on.may_wait()) {
    pairs = *on.read({starts.data() + size, 1}).as<std::uint64_t>();
  } else {
    require(wide_int{size} * right.rows() < max_rows,
            "these may be more pairs than can be counted");
  }
  const std::size_t most = on.may_wait() ? pairs.most : left_out->capacity;
  if (left_rows.room() != room_kind::given)
    require_room_for_pairs(most, [&](std::uint64_t bytes) { return on.may_hold(bytes); });
  held_groups in_order{
      {groups.most, right.rows(), groups.used, offsets->view(groups.most + 1), rows}};
  if (!on.may_wait() || grouping->wait() != right.rows())
    in_order = on.arrange(in_order, nullptr, false);
  const indexed_groups sources(on,
                               {size, most, nullptr, {starts.data(), size + 1}, in_order.members});
  on.each_row({most, pairs.used}, steps::pair_rows{left.rows(), partners.data(), sources.rows,
                                                   left_out->room_as<std::int64_t>(most),
                                                   right_out->room_as<std::int64_t>(most)});
  return conclude(on, nullptr, pairs, {left_out.get(), right_out.get()});
}

}  // namespace kvtool::detail::ops
