#include "stream/run_set.hpp"

#include "base/report.hpp"
#include "columns/dtypes.hpp"
#include "columns/key_maps.hpp"

namespace kvtool::detail::stream {
namespace {

/// What each column of a run takes beside its rows, so that tiny batches cannot pile up unseen.
constexpr std::size_t column_overhead_bytes = 160;
/// With this many runs in memory, a merge pays as soon as it would not be mostly of the first.
constexpr std::size_t many_runs = 64;
constexpr std::size_t samples_per_run = 256;
constexpr std::size_t most_samples = 16 * samples_per_run;
/// The start of a string cuts the keys as well as all of it, unless very many share more.
constexpr std::size_t most_sampled_bytes = 256;

void append_sample(column_table& sample, column_view keys, std::size_t row, count_type weight) {
  // The weight goes first, so that no key is left without one if memory runs out.
  sample.values.append({&weight, 1});
  if (is_text(keys.type())) {
    sample.keys.push_back(keys.string_at(row).substr(0, most_sampled_bytes));
  } else {
    sample.keys.append(keys.slice(row, 1));
  }
}

}  // namespace

void run_set::add(batch partial) {
  if (keys_in(partial) == 0) return;
  add_to_sample(partial[key_column]);
  const std::size_t overhead = column_overhead_bytes * partial.size();
  held_bytes_ += held_.emplace_back(std::move(partial)).held_bytes() + overhead;
}

void run_set::absorb(run_set& other) {
  other.require_whole();
  held_.reserve(held_.size() + other.held_.size());
  spilled_.reserve(spilled_.size() + other.spilled_.size());
  std::ranges::move(std::exchange(other.held_, {}), std::back_inserter(held_));
  std::ranges::move(std::exchange(other.spilled_, {}), std::back_inserter(spilled_));
  held_bytes_ += std::exchange(other.held_bytes_, 0);
  other.file_.reset();  // Two sets may be used on two threads.
}

void run_set::require_whole() const {
  if (lost_rows_)
    throw invalid_argument("an earlier error lost rows of this accumulator; start a new one");
}

template <class Step>
auto run_set::at_risk(Step step) {
  try {
    return step();
  } catch (...) {
    lost_rows_ = true;
    throw;
  }
}

void run_set::make_room() {
  require_whole();
  if (held_bytes_ <= room_.held_bytes() &&
      (held_.size() < many_runs || held_bytes_ <= 2 * held_.front().held_bytes()))
    return;
  at_risk([this] {
    held_bytes_ = 0;
    run all = merged(std::exchange(held_, {}), room_.held_bytes() / 2);
    held_bytes_ = all.held_bytes();
    (all.is_spilled() ? spilled_ : held_).push_back(std::move(all));
  });
}

run run_set::merged(std::vector<run> runs, std::size_t most_held_bytes) {
  merger parts(std::move(runs), rule_, key_type_, room_.step_bytes());
  const stage_timer timer(report_, "merge");
  run all(parts.next());
  while (true) {
    const batch more = parts.next();
    if (all.held_bytes() + footprint(view_of(more)) > most_held_bytes) {
      note_path(report_, "spill-runs");
      if (!file_) file_ = std::make_shared<byte_spool>(room_.temp_directory, 0);
      all.spill(file_, room_.block_bytes());
    }
    if (keys_in(more) == 0) return all;
    all.append(view_of(more));
  }
}

void run_set::reduce_spilled() {
  // A merge holds a block of each run, and a long row makes a long block.
  std::size_t block_bytes = room_.block_bytes();
  for (const run& each : spilled_) block_bytes = std::max(block_bytes, each.largest_block());
  const std::size_t most_runs = std::max<std::size_t>(2, room_.step_bytes() / block_bytes);
  while (spilled_.size() > most_runs) {
    const auto last = spilled_.begin() + std::min(most_runs, spilled_.size() - most_runs + 1);
    std::vector<run> oldest(std::make_move_iterator(spilled_.begin()),
                            std::make_move_iterator(last));
    spilled_.erase(spilled_.begin(), last);
    spilled_.push_back(merged(std::move(oldest), 0));
  }
}

merger run_set::finish() {
  require_whole();
  if (held_.size() + spilled_.size() > 1) {
    note_path(report_, "merge-runs");
    make_room();
  }
  return at_risk([this] {
    reduce_spilled();
    std::ranges::move(std::exchange(held_, {}), std::back_inserter(spilled_));
    held_bytes_ = 0;
    file_.reset();
    return merger(std::exchange(spilled_, {}), rule_, key_type_, room_.step_bytes());
  });
}

batch run_set::snapshot() {
  merger rows = finish();
  batch all = rule_.empty(key_type_);
  at_risk([&] {
    while (!rows.empty()) append(all, view_of(rows.next()));
    add(copy_of(view_of(all)));
  });
  make_room();
  return all;
}

void run_set::finish(const std::function<void(batch)>& consume) {
  merger rows = finish();
  at_risk([&] {
    while (!rows.empty()) consume(rows.next_finished());
  });
}

void run_set::add_to_sample(column_view keys) {
  const std::size_t stride = divide_up(keys.size(), samples_per_run);
  for (std::size_t row = stride / 2; row < keys.size(); row += stride)
    append_sample(sample_, keys, row, static_cast<count_type>(stride));
  if (sample_.keys.size() < most_samples) return;
  column_table half{column(key_type_, 0), column(dtype::i64, 0)};
  const auto* weights = sample_.values.as<count_type>();
  for (std::size_t row = 1; row < sample_.keys.size(); row += 2)
    append_sample(half, sample_.keys, row, weights[row - 1] + weights[row]);
  sample_ = std::move(half);
}

}  // namespace kvtool::detail::stream
