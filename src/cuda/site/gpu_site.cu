// The site's results, and its stages as calls of the kernels' own.
#include "cuda/site/gpu_site.cuh"

#include <kvtool/detail/fail.hpp>

#include <algorithm>

#include "cuda/fold/grouped_rows.cuh"
#include "cuda/fold/sort_members.cuh"
#include "cuda/fold/spread.cuh"
#include "cuda/runtime/primitives.cuh"
#include "cuda/site/site_keys.cuh"

namespace kvtool::detail {
namespace gpu {
namespace {

/// A result in its sink's memory, or else in scratch memory from which it may be downloaded.
class sunk_result final : public device_result, column_sink {
 public:
  sunk_result(gpu_site& site, column_sink* to, const result_shape& known)
      : device_result(known, to != nullptr ? to->capacity() : unlimited),
        site_(site),
        to_(to),
        direct_(site.serves_host() ? nullptr : to),
        rows_(site.ctx, {this, known.type}, result::capacity, known.width) {}

  [[nodiscard]] index_result& rows() override { return rows_; }

  std::byte* room(std::size_t size) override {
    fixed_ = rows_.reserve_exactly(size);
    rows_.limit_to(size);
    return *fixed_;
  }

  void deliver(std::size_t size) override {
    rows_.deliver(size);
    if (direct_ != nullptr) return direct_->close(size);
    if (to_ != nullptr) *to_->kept() = site_.download(view(size));
  }

 private:
  std::byte* reserve(std::size_t most_rows) override {
    if (fixed_) return *fixed_;
    if (direct_ != nullptr) return direct_->reserve(most_rows);
    const std::size_t row_bytes = shape.width * size_of(shape.type);
    memory_.reset();
    memory_ = buffer<std::byte>(site_.ctx, smaller(most_rows, unlimited / row_bytes) * row_bytes);
    return memory_.data();
  }
  [[nodiscard]] room_kind room() const override {
    return fixed_ ? room_kind::given : direct_ != nullptr ? direct_->room() : room_kind::bounded;
  }

  gpu_site& site_;
  column_sink* to_;
  column_sink* direct_;
  buffer<std::byte> memory_;
  std::optional<std::byte*> fixed_;
  index_result rows_;
};

/// Whether a call has no work, and says so. One that never waits leaves that to its kernels.
bool ends_empty(const context& ctx, std::size_t rows, findings& found) {
  if (rows != 0 || !ctx.may_wait()) return false;
  outcome_of(found).set_rows(0);
  return true;
}

run_list runs_of(const grouped& groups, std::size_t width = 1) {
  // Nothing writes through the members.
  auto* members = const_cast<std::byte*>(groups.members.bytes());
  return {typed<u64>(groups.offsets.bytes()),
          {groups.size, groups.used},
          groups.rows,
          {members, static_cast<u32>(size_of(groups.members.type()))},
          width};
}

index_column indexes_in(result& out, std::size_t rows) {
  return {out.room(rows), static_cast<u32>(size_of(out.shape.type))};
}

/// Keys in a type that has arithmetic.
class numeric_keys {
 public:
  numeric_keys(context& ctx, column_view keys) : keys_(keys) {
    if (is_half(keys.type())) reals_.emplace(ctx, keys);
  }

  [[nodiscard]] column_view view() const { return reals_ ? reals_->view() : keys_; }

 private:
  column_view keys_;
  std::optional<widened> reals_;
};

}  // namespace

gpu_site::gpu_site(const cuda_call& call, bool from_host)
    : ctx(call),
      call_(call),
      serves_host_(from_host),
      computing_(std::in_place, call.report, "compute") {}

bool gpu_site::may_hold(std::uint64_t bytes) const {
  return gpu_may_hold(bytes) && (!serves_host_ || host_may_hold(bytes));
}

std::unique_ptr<result> gpu_site::open(column_sink* to, const result_shape& shape) {
  if (to != nullptr) to->open(shape);
  return std::make_unique<sunk_result>(*this, to, shape);
}

void gpu_site::group(key_codes& keys, input_order order, const group_outputs& out,
                     findings& found) {
  const std::size_t rows = keys.first.view.size();
  if (ends_empty(ctx, rows, found)) {
    if (out.offsets != nullptr) ctx.zero(out.offsets->room_as<u64>(1), 1);
    return;
  }
  const auto ranks = static_cast<site_keys&>(keys).ranks();
  if (ranks && order == input_order::any && out.keys == keys.distinct() && out.counts == nullptr &&
      out.first_rows == nullptr && out.offsets == nullptr && out.members == nullptr) {
    outcome_of(found).set_rows(*ranks);
    if (out.inverse != nullptr) copy_indexes(ctx, keys.first.view, indexes_in(*out.inverse, rows));
    return;
  }
  index_result unwanted(ctx, {});
  const auto indexes = [&](result* one) -> index_result& {
    return one != nullptr ? static_cast<sunk_result*>(one)->rows() : unwanted;
  };
  describe_groups(
      ctx, column_of(keys.first), order,
      {out.keys != nullptr ? rows_of(*out.keys) : unwanted, indexes(out.counts),
       indexes(out.inverse), indexes(out.first_rows), indexes(out.offsets), indexes(out.members)},
      outcome_of(found));
}

void gpu_site::describe(const grouped& groups, group_fact fact, result& out) {
  const std::size_t rows = out.shape.most_rows;
  if (rows == 0) return;
  const index_column to = indexes_in(out, rows);
  switch (fact) {
    case group_fact::counts: return write_counts(ctx, runs_of(groups), to);
    case group_fact::inverse: return write_inverse(ctx, runs_of(groups), to);
    case group_fact::first_rows: return write_first_rows(ctx, runs_of(groups), to);
    case group_fact::offsets: return copy_indexes(ctx, groups.offsets, to);
    case group_fact::stable_order: return sort_members(ctx, runs_of(groups), std::nullopt, to);
  }
}

held_groups gpu_site::arrange(const grouped& groups, const column_view* by, bool descending) {
  held_groups held{groups};
  result& members = *held.memory.emplace_back(open(nullptr, {row_type(groups.rows)}));
  sort_members(ctx, runs_of(groups),
               by != nullptr ? std::optional(member_order{*by, 0, descending, true}) : std::nullopt,
               indexes_in(members, groups.rows));
  held.members = members.view(groups.rows);
  return held;
}

void gpu_site::fold(const grouped& groups, std::span<const fold_task> tasks) {
  if (groups.size == 0 || groups.rows == 0) return;
  std::vector<fold_task> left(tasks.begin(), tasks.end());
  // A sum or a mean finds the extremes of its column in the same read.
  const auto is_total = [](const fold_task& task) {
    return (task.what.op == reduce_op::sum || task.what.op == reduce_op::mean) && !task.what.type;
  };
  std::ranges::stable_partition(left, is_total);
  const auto zeros = zeroed<u64>(ctx, left.size());
  while (!left.empty()) {
    const fold_task next = left.front();
    left.erase(left.begin());
    const auto take = [&](reduce_op op) -> std::byte* {
      const auto found = std::ranges::find_if(left, [&](const fold_task& other) {
        return other.what.op == op && other.values.width == next.values.width &&
               other.values.elements.bytes() == next.values.elements.bytes() &&
               other.values.elements.type() == next.values.elements.type();
      });
      if (!is_total(next) || found == left.end()) return nullptr;
      std::byte* out = found->out;
      left.erase(found);
      return out;
    };
    run_list runs = runs_of(groups, next.values.width);
    if (kind_of_reduction(next.what.op) == reduction_kind::fold)
      runs.spare_zero = zeros.data() + left.size();
    fold_groups(ctx, runs, next.values.elements, next.what, next.out, faults_of(next.found),
                {take(reduce_op::min), take(reduce_op::max)});
  }
}

void gpu_site::fold_by_key(key_codes& keys, input_order order, value_rows values,
                           const fold_spec& what, result& out, findings& found) {
  if (ends_empty(ctx, keys.first.view.size(), found)) return;
  reduce(ctx, {column_of(keys.first), values}, what, order,
         {rows_of(*keys.distinct()), rows_of(out)}, outcome_of(found));
}

void gpu_site::subtract(key_codes& keys, const diff_options& options, value_rows a, value_rows b,
                        result& out, findings& found) {
  if (ends_empty(ctx, keys.first.view.size() + keys.second.view.size(), found)) return;
  diff(ctx, {column_of(keys.first), a}, {column_of(keys.second), b}, options,
       {rows_of(*keys.distinct()), rows_of(out)}, outcome_of(found));
}

bin_reach gpu_site::reach(column_view keys, wide_int min) {
  const auto [bins, has_strays] = find_reach(ctx, numeric_keys(ctx, keys).view(), min);
  return {bins, has_strays};
}

bool gpu_site::total_bins(const bin_rule& rule, counted_view keys, const column_view* weights,
                          const fold_spec& what, result& out, findings* found) {
  const numeric_keys numbers(ctx, keys.view);
  return total_in_bins(ctx,
                       rule.range ? dense_bins(numbers.view(), *rule.range)
                                  : dense_bins(numbers.view(), rule.min, rule.bins),
                       {numbers.view(), keys.used}, weights, what, rule.drop_outside,
                       out.room(rule.bins), faults_of(found));
}

void gpu_site::expand(value_rows values, counted_view counts, result& out, findings& found) {
  if (ends_empty(ctx, counts.view.size(), found)) return;
  gpu::expand(ctx, values, column_of(counts), rows_of(out), outcome_of(found));
}

void gpu_site::spread(const grouped& groups, value_rows values, result& out) {
  spread_rows(ctx, runs_of(groups), values, out.room(groups.rows));
}

void gpu_site::scan(std::uint64_t* numbers, std::size_t size) {
  running_totals(ctx, numbers, size);
}

void gpu_site::select(counted_view keys, column_view counts, std::size_t total, std::size_t wanted,
                      table<result&, result&> out, findings& found) {
  if (ends_empty(ctx, wanted, found)) return;
  select_top(ctx, column_of(keys), typed<u64>(counts.bytes()), total, wanted,
             {rows_of(out.keys), rows_of(out.values)}, outcome_of(found));
}

}  // namespace gpu

bool gpu_may_hold(std::uint64_t bytes) {
  // Asking takes as long as writing that much. An allocator may hold what is not free, for reuse.
  if (bytes >> 30 == 0) return true;
  std::size_t free = 0;
  std::size_t total = 0;
  gpu::check(cudaMemGetInfo(&free, &total));
  return bytes <= total;
}

cuda_site::cuda_site(const cuda_call& call) : site_(std::make_unique<gpu::gpu_site>(call, false)) {}
cuda_site::~cuda_site() = default;

}  // namespace kvtool::detail
