#include <kvtool/async.hpp>
#include <kvtool/detail/fail.hpp>

#include <string>

#include "columns/folds.hpp"
#include "gpu_memory.hpp"
#include "site.hpp"

namespace kvtool::python {
namespace {

using detail::reduced_type;

detail::key_columns columns_of(const key_arrays& keys) {
  detail::key_columns all;
  all.rows = keys.at(0).rows();
  for (const array& part : keys) {
    if (all.count + part.width > detail::most_key_columns)
      throw invalid_argument("keys: a GPU takes at most " +
                             std::to_string(detail::most_key_columns) + " columns");
    const std::size_t size = size_of(part.type());
    for (std::size_t i = 0; i < part.width; ++i)
      all.add(part.type(), part.elements.bytes() + i * size, part.width * size);
  }
  return all;
}

detail::value_rows rows_in(const array& values) { return {values.elements, values.width}; }

const array& only_column(const key_arrays& keys) {
  if (keys.size() != 1 || keys.front().width != 1)
    throw invalid_argument("keys: with size=, a GPU takes keys of one column");
  return keys.front();
}

async::output output_of(const std::optional<array>& room) {
  return room ? async::output(room->type(), writable(*room), room->elements.size())
              : async::output();
}

dtype total_type(const std::optional<array>& weights) {
  return weights ? reduced_type(reduce_op::sum, weights->type()) : dtype::i64;
}

/// The workspace and the status of a call that does not wait.
class enqueued {
 public:
  enqueued(const gpu_memory& memory, async::operation which, const async::limits& most)
      : memory_(memory),
        workspace_(memory.allocate(dtype::u8, async::workspace_bytes(which, most))),
        status_(memory.allocate(dtype::i64, status_words)) {}

  operator async::call() const {
    return {memory_.stream(), writable(workspace_), workspace_.rows(),
            reinterpret_cast<async::status*>(writable(status_))};
  }

  [[nodiscard]] outcome finish(outcome result) const {
    memory_.wait_unless_lent();
    result.status = status_;
    return result;
  }

 private:
  const gpu_memory& memory_;
  array workspace_;
  array status_;
};

class gpu_site final : public site {
 public:
  explicit gpu_site(gpu_memory lent) : memory(std::move(lent)) {}

  [[nodiscard]] outcome unique(const key_arrays& keys, wanted_facts wanted,
                               fixed_size size) const override {
    const gpu_call call(memory);
    const std::size_t rows = keys.at(0).rows();
    if (size) {
      const array& part = only_column(keys);
      outcome result{{memory.zeros(part.type(), *size)}};
      if (wanted.counts) result.values = memory.zeros(dtype::i64, *size);
      if (wanted.inverse) result.inverse = memory.allocate(dtype::i64, rows);
      if (wanted.first_rows) result.first_rows = memory.zeros(dtype::i64, *size);
      const enqueued on(memory, async::operation::unique, {.rows = rows, .keys = part.type()});
      async::unique(on, part.elements,
                    {output_of(result.keys.front()), output_of(result.values),
                     output_of(result.inverse), output_of(result.first_rows)});
      return on.finish(std::move(result));
    }
    keys_sink found(memory, keys, rows);
    array_sink counts(memory, dtype::i64, 1, wanted.counts ? at_most(rows) : row_bound{});
    array_sink inverse(memory, dtype::i64, 1, wanted.inverse ? exactly(rows) : row_bound{});
    array_sink first_rows(memory, dtype::i64, 1, wanted.first_rows ? at_most(rows) : row_bound{});
    const std::size_t groups = detail::cuda_group(call, columns_of(keys), input_order::any,
                                                  {&found,
                                                   {wanted.counts ? &counts : nullptr},
                                                   {wanted.inverse ? &inverse : nullptr},
                                                   {wanted.first_rows ? &first_rows : nullptr}});
    outcome result{found.take(groups)};
    if (wanted.counts) result.values = counts.take(groups);
    if (wanted.inverse) result.inverse = inverse.take(rows);
    if (wanted.first_rows) result.first_rows = first_rows.take(groups);
    return result;
  }

  [[nodiscard]] std::unique_ptr<grouped> group_by(const key_arrays& keys) const override;

  [[nodiscard]] outcome top(const key_arrays& keys, std::size_t wanted) const override {
    const gpu_call call(memory);
    const std::size_t most = std::min(wanted, keys.at(0).rows());
    keys_sink found(memory, keys, most);
    array_sink counts(memory, dtype::i64, 1, at_most(most));
    const std::size_t rows =
        detail::cuda_top(call, columns_of(keys), wanted, input_order::any, {found, counts});
    return {found.take(rows), counts.take(rows)};
  }

  [[nodiscard]] outcome reduce(const key_arrays& keys, const array& values, reduce_op op,
                               fixed_size size) const override {
    const gpu_call call(memory);
    const dtype type = reduced_type(op, values.type());
    if (size) {
      const array& part = only_column(keys);
      outcome result{{memory.zeros(part.type(), *size)}, memory.zeros(type, *size, values.width)};
      const enqueued on(memory, async::operation::reduce,
                        {part.rows(), 0, part.type(), values.type(), values.width});
      async::reduce(on, part.elements, values.elements, op, output_of(result.keys.front()),
                    output_of(result.values), values.width);
      return on.finish(std::move(result));
    }
    keys_sink found(memory, keys, values.rows());
    array_sink results(memory, type, values.width, at_most(values.rows()));
    const std::size_t rows = detail::cuda_reduce(call, {columns_of(keys), rows_in(values)}, op,
                                                 input_order::any, {found, results});
    return {found.take(rows), results.take(rows)};
  }

  [[nodiscard]] outcome diff(const key_arrays& a_keys, const array& a_values,
                             const key_arrays& b_keys, const array& b_values, join_kind join,
                             fixed_size size) const override {
    if (detail::is_float(a_values.type()) != detail::is_float(b_values.type()))
      throw unsupported_type(
          "b_values: on a GPU, both sides' values must be integers or both floats");
    const gpu_call call(memory);
    const dtype type = detail::difference_type(a_values.type(), b_values.type());
    const std::size_t width = a_values.width;
    if (size) {
      const array& a = only_column(a_keys);
      const array& b = only_column(b_keys);
      outcome result{{memory.zeros(a.type(), *size)}, memory.zeros(type, *size, width)};
      const dtype widest =
          size_of(a_values.type()) < size_of(b_values.type()) ? b_values.type() : a_values.type();
      const enqueued on(memory, async::operation::diff,
                        {a.rows() + b.rows(), 0, a.type(), widest, width});
      async::diff(on, {a.elements, a_values.elements}, {b.elements, b_values.elements},
                  output_of(result.keys.front()), output_of(result.values), join, width);
      return on.finish(std::move(result));
    }
    const std::size_t most = a_values.rows() + b_values.rows();
    keys_sink found(memory, a_keys, most);
    array_sink results(memory, type, width, at_most(most));
    const std::size_t rows = detail::cuda_diff(
        call, detail::keyed_rows{columns_of(a_keys), rows_in(a_values)},
        detail::keyed_rows{columns_of(b_keys), rows_in(b_values)}, {join}, {found, results});
    return {found.take(rows), results.take(rows)};
  }

  [[nodiscard]] outcome expand(const array& values, const array& counts,
                               fixed_size size) const override {
    const gpu_call call(memory);
    if (size) {
      outcome result{{}, memory.zeros(values.type(), *size, values.width)};
      const enqueued on(memory, async::operation::expand,
                        {counts.rows(), 0, counts.type(), values.type(), values.width});
      async::expand(on, values.elements, counts.elements, output_of(result.values), values.width);
      return on.finish(std::move(result));
    }
    array_sink rows(memory, values.type(), values.width);
    return {{}, rows.take(detail::cuda_expand_rows(call, rows_in(values), counts.elements, rows))};
  }

  [[nodiscard]] outcome lookup(const array& keys, const array& values, const array& queries,
                               fixed_size size) const override {
    const gpu_call call(memory);
    if (size) {
      outcome result{.values = memory.zeros(values.type(), *size),
                     .found = memory.zeros(dtype::boolean, *size)};
      const enqueued on(memory, async::operation::lookup,
                        {std::max(keys.rows(), queries.rows()), 0, keys.type(), values.type()});
      async::lookup(on, {keys.elements, values.elements}, queries.elements,
                    output_of(result.values), output_of(result.found));
      return on.finish(std::move(result));
    }
    array_sink results(memory, values.type(), 1, exactly(queries.rows()));
    array_sink found(memory, dtype::boolean, 1, exactly(queries.rows()));
    constexpr std::uint64_t zero = 0;
    detail::cuda_lookup(call, {keys.elements, values.elements}, queries.elements,
                        {values.type(), reinterpret_cast<const std::byte*>(&zero), 1}, results,
                        &found);
    return {.values = results.take(queries.rows()), .found = found.take(queries.rows())};
  }

  [[nodiscard]] outcome dense_histogram(const array& keys, const std::optional<array>& weights,
                                        const dense_options& options,
                                        fixed_size size) const override {
    const gpu_call call(memory);
    if (size) {
      outcome result{{}, memory.allocate(total_type(weights), detail::checked_bins(options, 0))};
      const enqueued on(memory, async::operation::dense_histogram,
                        {keys.rows(), *size, keys.type(), weights ? weights->type() : dtype::i64});
      if (weights) {
        async::dense_histogram(on, keys.elements, weights->elements, output_of(result.values),
                               options);
      } else {
        async::dense_histogram(on, keys.elements, output_of(result.values), options);
      }
      return on.finish(std::move(result));
    }
    array_sink totals(memory, total_type(weights), 1,
                      options.bins ? exactly(detail::checked_bins(options, 0)) : row_bound{});
    const std::size_t bins =
        weights ? detail::cuda_weighted_histogram(call, {keys.elements, weights->elements}, options,
                                                  totals)
                : detail::cuda_dense_histogram(call, keys.elements, options, totals);
    return {{}, totals.take(bins)};
  }

  [[nodiscard]] array binned_histogram(const array& values, const std::optional<array>& weights,
                                       const equal_bins& range) const override {
    detail::require_valid(range, detail::arithmetic_type(values.type()) == dtype::f32);
    const gpu_call call(memory);
    array_sink totals(memory, total_type(weights), 1, exactly(range.bins));
    detail::cuda_binned_histogram(call, values.elements, weights ? &weights->elements : nullptr,
                                  range, totals);
    return totals.take(range.bins);
  }

  void check(const array& status) const override {
    if (status.elements.size_bytes() < sizeof(async::status))
      throw invalid_argument("this is not the status of a call");
    const gpu_call call(memory);
    async::status copy{};
    check_cuda(cudaMemcpyAsync(&copy, status.elements.bytes(), sizeof copy, cudaMemcpyDeviceToHost,
                               memory.stream()));
    check_cuda(cudaStreamSynchronize(memory.stream()));
    async::check(copy);
  }

  const gpu_memory memory;

 private:
  [[nodiscard]] array joined(const arrays& parts, std::size_t rows) const override {
    const gpu_call call(memory);
    array all = memory.allocate(parts.front().type(), rows, parts.front().width);
    std::byte* next = writable(all);
    std::size_t left = all.elements.size_bytes();
    for (const array& part : parts) {
      const std::size_t bytes = std::min(left, part.elements.size_bytes());
      if (bytes != 0)
        check_cuda(cudaMemcpyAsync(next, part.elements.bytes(), bytes, cudaMemcpyDeviceToDevice,
                                   memory.stream()));
      next += bytes;
      left -= bytes;
    }
    if (left != 0) check_cuda(cudaMemsetAsync(next, 0, left, memory.stream()));
    memory.wait_unless_lent();
    return all;
  }
};

class gpu_grouped final : public grouped {
 public:
  gpu_grouped(const gpu_memory& memory, const key_arrays& source) {
    const gpu_call call(memory);
    const std::size_t rows = source.at(0).rows();
    keys_sink found(memory, source, rows);
    if (rows == 0) {
      keys_ = found.take(0);
      offsets_ = memory.zeros(dtype::i64, 1);
      members_ = memory.allocate(dtype::u32, 0);
      return;
    }
    const dtype member_type = rows <= UINT32_MAX ? dtype::u32 : dtype::i64;
    array_sink offsets(memory, dtype::i64, 1, at_most(rows + 1));
    array_sink members(memory, member_type, 1, exactly(rows));
    const std::size_t groups = detail::cuda_group(
        call, columns_of(source), input_order::any,
        {.keys = &found, .offsets = &offsets, .members = {&members, member_type}});
    keys_ = found.take(groups);
    offsets_ = offsets.take(groups + 1);
    members_ = members.take(rows);
  }

  [[nodiscard]] std::size_t size() const override { return offsets_.rows() - 1; }

  [[nodiscard]] key_arrays keys(const site& where) const override {
    key_arrays copies;
    for (const array& part : keys_) copies.push_back(where.concatenate({part}, std::nullopt));
    return copies;
  }

  [[nodiscard]] array describe(const site& where, fact which) const override {
    using detail::group_fact;
    const auto found = [&](group_fact asked, std::size_t rows) {
      const gpu_call call(memory_of(where));
      array_sink out(memory_of(where), dtype::i64, 1, exactly(rows));
      detail::cuda_describe(call, {offsets_.elements, members_.elements}, asked, {&out});
      return out.take(rows);
    };
    switch (which) {
      case fact::counts: return found(group_fact::counts, size());
      case fact::inverse: return found(group_fact::inverse, members_.rows());
      case fact::first_rows: return found(group_fact::first_rows, size());
      case fact::order: return found(group_fact::stable_order, members_.rows());
      case fact::offsets: break;
    }
    return where.concatenate({offsets_}, std::nullopt);
  }

  [[nodiscard]] array reduce(const site& where, const array& values, reduce_op op) const override {
    detail::require_same_size(members_.rows(), values.rows());
    const gpu_call call(memory_of(where));
    array_sink results(memory_of(where), reduced_type(op, values.type()), values.width,
                       exactly(size()));
    detail::cuda_fold(call, {offsets_.elements, members_.elements}, columns_of(keys_),
                      {{rows_in(values), op, &results}});
    return results.take(size());
  }

 private:
  static const gpu_memory& memory_of(const site& where) {
    return dynamic_cast<const gpu_site&>(where).memory;
  }

  key_arrays keys_;
  array offsets_;
  array members_;
};

std::unique_ptr<grouped> gpu_site::group_by(const key_arrays& keys) const {
  return std::make_unique<gpu_grouped>(memory, keys);
}

}  // namespace

std::unique_ptr<site> make_gpu_site(int device, std::uintptr_t stream, nb::object allocate) {
  return std::make_unique<gpu_site>(gpu_memory(device, stream, std::move(allocate)));
}

}  // namespace kvtool::python
