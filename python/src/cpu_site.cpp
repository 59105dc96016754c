#include <kvtool/host_group_by.hpp>

#include <cstring>

#include "columns/select_rows.hpp"
#include "ops/host_groups.hpp"
#include "site.hpp"

namespace kvtool::python {
namespace {

constexpr backend on_cpu = backend::cpu;

host::matrix_view matrix_of(const array& values) { return {values.elements, values.width}; }

bool is_one_column(const key_arrays& keys) { return keys.size() == 1 && keys.front().width == 1; }

detail::key_set key_set_of(const key_arrays& keys) {
  detail::key_set source{{}, keys.at(0).width};
  for (const array& part : keys) source.columns.push_back(part.elements);
  return source;
}

key_arrays arrays_of(detail::batch keys, std::size_t width) {
  key_arrays all;
  for (column& part : keys) all.emplace_back(std::move(part), width);
  return all;
}

outcome outcome_of(column_table result) {
  return {{array(std::move(result.keys))}, array(std::move(result.values))};
}

array copy_of(column_view source, std::size_t width = 1) { return array(column(source), width); }

class cpu_grouped final : public grouped {
 public:
  explicit cpu_grouped(const key_arrays& source) : rows_(key_set_of(source), on_cpu) {}

  [[nodiscard]] std::size_t size() const override { return rows_.groups.size(); }

  [[nodiscard]] key_arrays keys(const site& /*where*/) const override {
    key_arrays all;
    for (const column& part : rows_.keys) all.push_back(copy_of(part, rows_.key_width));
    return all;
  }

  [[nodiscard]] array describe(const site& /*where*/, fact which) const override {
    switch (which) {
      case fact::counts: return copy_of(rows_.groups.counts());
      case fact::inverse: return copy_of(rows_.groups.inverse());
      case fact::first_rows: return copy_of(rows_.groups.first_rows());
      case fact::offsets: return copy_of(rows_.groups.offsets());
      case fact::order: break;
    }
    return copy_of(rows_.groups.order());
  }

  [[nodiscard]] array reduce(const site& /*where*/, const array& values,
                             reduce_op op) const override {
    return array(rows_.reduce(matrix_of(values), op), values.width);
  }

  [[nodiscard]] array expand(const array& of_groups) const override {
    return array(rows_.expand(matrix_of(of_groups)), of_groups.width);
  }

 private:
  detail::host_groups rows_;
};

class cpu_site final : public site {
 public:
  [[nodiscard]] outcome unique(const key_arrays& keys, wanted_facts wanted,
                               fixed_size /*size*/) const override {
    if (is_one_column(keys) && !wanted.inverse && !wanted.first_rows) {
      outcome result = outcome_of(host::histogram(keys.front().elements, input_order::any, on_cpu));
      if (!wanted.counts) result.values.reset();
      return result;
    }
    detail::host_groups rows(key_set_of(keys), on_cpu);
    outcome result{arrays_of(std::move(rows.keys), rows.key_width)};
    if (wanted.counts) result.values = copy_of(rows.groups.counts());
    if (wanted.first_rows) result.first_rows = copy_of(rows.groups.first_rows());
    if (wanted.inverse) result.inverse = array(rows.groups.release_inverse());
    return result;
  }

  [[nodiscard]] std::unique_ptr<grouped> group_by(const key_arrays& keys) const override {
    return std::make_unique<cpu_grouped>(keys);
  }

  [[nodiscard]] outcome top(const key_arrays& keys, std::size_t wanted) const override {
    if (is_one_column(keys))
      return outcome_of(host::top(keys.front().elements, wanted, input_order::any, on_cpu));
    const detail::host_groups rows(key_set_of(keys), on_cpu);
    column_table best = detail::most_frequent(
        {detail::row_numbers(rows.groups.size()), rows.groups.counts()}, wanted);
    outcome result{{}, array(std::move(best.values))};
    for (const column& part : rows.keys)
      result.keys.emplace_back(
          detail::gather_rows(part, rows.key_width, detail::as_rows(best.keys)), rows.key_width);
    return result;
  }

  [[nodiscard]] outcome reduce(const key_arrays& keys, const array& values, reduce_op op,
                               fixed_size /*size*/) const override {
    if (is_one_column(keys) && values.width == 1)
      return outcome_of(
          host::reduce({keys.front().elements, values.elements}, op, input_order::any, on_cpu));
    detail::host_groups rows(key_set_of(keys), on_cpu);
    array results(rows.reduce(matrix_of(values), op), values.width);
    return {arrays_of(std::move(rows.keys), rows.key_width), std::move(results)};
  }

  [[nodiscard]] outcome diff(const key_arrays& a_keys, const array& a_values,
                             const key_arrays& b_keys, const array& b_values, join_kind join,
                             fixed_size /*size*/) const override {
    if (is_one_column(a_keys) && is_one_column(b_keys) && a_values.width == 1 &&
        b_values.width == 1) {
      return outcome_of(host::diff({a_keys.front().elements, a_values.elements},
                                   {b_keys.front().elements, b_values.elements}, {join}, on_cpu));
    }
    auto [keys, values] =
        detail::subtract_rows(key_set_of(a_keys), matrix_of(a_values), key_set_of(b_keys),
                              matrix_of(b_values), join, on_cpu);
    return {arrays_of(std::move(keys), a_keys.front().width),
            array(std::move(values), a_values.width)};
  }

  [[nodiscard]] outcome expand(const array& values, const array& counts,
                               fixed_size /*size*/) const override {
    return {{}, array(host::expand(matrix_of(values), counts.elements, on_cpu), values.width)};
  }

  [[nodiscard]] outcome lookup(const array& keys, const array& values, const array& queries,
                               fixed_size /*size*/) const override {
    auto [found_values, found] =
        host::lookup({keys.elements, values.elements}, queries.elements, on_cpu);
    return {.values = array(std::move(found_values)),
            .found = array(detail::retyped(std::move(found), dtype::boolean))};
  }

  [[nodiscard]] outcome dense_histogram(const array& keys, const std::optional<array>& weights,
                                        const dense_options& options,
                                        fixed_size /*size*/) const override {
    return {{},
            array(weights ? host::weighted_histogram({keys.elements, weights->elements}, options,
                                                     on_cpu)
                          : host::dense_histogram(keys.elements, options, on_cpu))};
  }

  [[nodiscard]] array binned_histogram(const array& values, const std::optional<array>& weights,
                                       const equal_bins& range) const override {
    return array(weights
                     ? host::binned_histogram({values.elements, weights->elements}, range, on_cpu)
                     : host::binned_histogram(values.elements, range, on_cpu));
  }

 private:
  [[nodiscard]] array joined(const arrays& parts, std::size_t rows) const override {
    detail::batch_view views;
    for (const array& part : parts) views.push_back(part.elements);
    column all = detail::concatenate(views);
    const std::size_t filled = all.size_bytes();
    all.resize(rows * parts.front().width);
    if (all.size_bytes() > filled) std::memset(all.bytes() + filled, 0, all.size_bytes() - filled);
    return array(std::move(all), parts.front().width);
  }
};

}  // namespace

std::unique_ptr<site> make_cpu_site() { return std::make_unique<cpu_site>(); }

}  // namespace kvtool::python
