#include "ops/host_groups.hpp"

#include <kvtool/detail/fail.hpp>

#include "base/key_overflow.hpp"
#include "columns/convert.hpp"
#include "columns/elements.hpp"
#include "columns/select_rows.hpp"
#include "cpu/key_packing.hpp"

namespace kvtool::detail {
namespace {

bool is_plain(const key_set& source) { return source.columns.size() == 1 && source.width == 1; }

column column_of(column_view elements, std::size_t width, std::size_t part) {
  column result(elements.type(), elements.size() / width);
  with_bits(elements.type(), [&]<class Bits>(Bits) {
    parallel_rows(result.size(),
                  [=, in = typed<Bits>(elements.bytes()), out = typed<Bits>(result.bytes())](
                      std::size_t row) { out[row] = in[row * width + part]; });
  });
  return result;
}

/// Packs the columns into one integer and numbers that. When the integer is full, its ranks take
/// its place, which leaves room for more. The result's keys tell only how many groups there are.
column_table number_compound(const key_set& source, execution how) {
  const std::size_t rows = source.rows();
  for (const column_view& part : source.columns) {
    if (part.size() != rows * source.width)
      throw invalid_argument("the columns of a key have " + std::to_string(rows) + " and " +
                             std::to_string(part.size()) + " rows; they must have one length");
  }
  if (rows == 0) return {column(), column(dtype::i64, 0)};
  cpu::packed_keys packed(rows);
  for (std::size_t i = 0; i < source.columns.size() * source.width; ++i) {
    column own;
    column_view part = source.columns[i / source.width];
    if (source.width > 1) part = own = column_of(part, source.width, i);
    if (is_text(part.type())) part = own = host::inverse_index(part, how).values;
    const converted numbers = computable(part);
    cpu::key_field field({}, numbers);
    for (packed.take(field); field.bits != 0; packed.take(field)) {
      column_table ranked = host::inverse_index(packed.codes(), how);
      if (ranked.keys.size() == rows) return ranked;
      packed = {std::move(ranked.values), ranked.keys.size()};
    }
  }
  return host::inverse_index(packed.codes(), how);
}

/// Gives zeros and NaNs the one spelling that results use.
column canonical(column keys) {
  if (!is_float(keys.type())) return keys;
  parallel_rows(keys.size(), [codes = key_reader(keys), out = keys.bytes()](std::size_t row) {
    store_key(out, codes.type, row, codes[row]);
  });
  return keys;
}

}  // namespace

host_groups::host_groups(const key_set& source, execution how, const tuning& thresholds)
    : host_groups(source,
                  is_plain(source) ? host::inverse_index(source.columns.front(), how)
                                   : number_compound(source, how),
                  thresholds) {}

host_groups::host_groups(const key_set& source, column_table numbered, const tuning& thresholds)
    : key_width(source.width),
      groups(thresholds, std::move(numbered.values), numbered.keys.size()) {
  if (is_plain(source)) {
    keys.push_back(std::move(numbered.keys));
    return;
  }
  for (const column_view& part : source.columns)
    keys.push_back(canonical(gather_rows(part, key_width, as_rows(groups.first_rows()))));
}

void host_groups::fail_overflow(std::size_t group, dtype result) const {
  if (keys.size() == 1 && key_width == 1) fail_overflow_at(keys.front(), group, result);
  std::string name;
  for (const column& part : keys) {
    for (std::size_t i = 0; i < key_width; ++i)
      name += (name.empty() ? "(" : ", ") + describe(part, group * key_width + i);
  }
  fail_result_overflow(name + ")", result);
}

column host_groups::reduce(host::matrix_view values, reduce_op op) const {
  require_same_size(groups.rows(), values.rows());
  require_numbers(values.elements(), "values");
  cpu::group_results result = cpu::reduce_groups(groups, values, op);
  if (result.overflow) fail_overflow(*result.overflow / values.width(), result.values.type());
  return std::move(result.values);
}

column host_groups::expand(host::matrix_view of_groups) const {
  require_same_size(groups.size(), of_groups.rows());
  return gather_rows(of_groups.elements(), of_groups.width(), as_rows(groups.inverse()));
}

keyed_result subtract_rows(const key_set& a_keys, host::matrix_view a, const key_set& b_keys,
                           host::matrix_view b, join_kind join, execution how) {
  if (a_keys.columns.size() != b_keys.columns.size() || a_keys.width != b_keys.width)
    throw invalid_argument("the keys of both sides must have the same number of columns");
  if (a.width() != b.width())
    throw invalid_argument("rows of " + std::to_string(a.width()) + " and " +
                           std::to_string(b.width()) +
                           " values cannot be subtracted; give both sides one width");
  require_numbers(a.elements(), "values");
  require_numbers(b.elements(), "values");
  batch both;
  for (std::size_t i = 0; i < a_keys.columns.size(); ++i) {
    require_same_size(a_keys.columns[i].size() / a_keys.width, a.rows());
    require_same_size(b_keys.columns[i].size() / b_keys.width, b.rows());
    const dtype type = common_key_type(a_keys.columns[i].type(), b_keys.columns[i].type());
    both.push_back(
        concatenate({converted(a_keys.columns[i], type), converted(b_keys.columns[i], type)}));
  }
  const host_groups grouped({view_of(both), a_keys.width}, how);
  both.clear();
  std::vector<std::int64_t> kept;
  cpu::group_results differences = cpu::subtract_groups(
      grouped.groups, {subtractable(a.elements(), b.elements().type()), a.width()},
      {subtractable(b.elements(), a.elements().type()), b.width()}, join, kept);
  if (differences.overflow)
    grouped.fail_overflow(kept[*differences.overflow / a.width()], differences.values.type());
  keyed_result result{{}, std::move(differences.values)};
  for (const column& part : grouped.keys)
    result.keys.push_back(gather_rows(part, a_keys.width, kept));
  return result;
}

}  // namespace kvtool::detail
