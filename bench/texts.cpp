// Counting the words or lines of a text in pageable host memory, upload and download included.
// Baseline: one std::unordered_map per thread on 16 threads, merged in a parallel tree. Its rows
// stay unsorted, and freeing the maps is not timed.
#include <kvtool/host.hpp>

#include <algorithm>
#include <chrono>
#include <thread>
#include <unordered_map>

#include "base/parallel.hpp"
#include "data/shapes.hpp"
#include "workload.hpp"

namespace kvtool::bench {
namespace {

using count_map = std::unordered_map<std::string_view, count_type>;

constexpr std::size_t baseline_threads = 16;
constexpr std::size_t vocabulary_size = std::size_t{1} << 20;

const data::recipe dice;

void append_letters(std::string& text, std::size_t size, std::uint64_t seed) {
  for (std::size_t i = 0; i < size; ++i)
    text += static_cast<char>('a' + dice.word(seed * 64 + i, 1) % 26);
}

std::string word(std::uint64_t rank) {
  std::string text;
  append_letters(text, 2 + dice.word(rank, 2) % 11, rank);
  return text + ' ';
}

/// 60 bytes, of which all share 39 and many share 52.
std::string url(std::uint64_t rank) {
  std::string text = "https://www.example.com/catalog/items/a";
  append_letters(text, 12, dice.word(rank, 2) % 16);
  text += '/';
  append_letters(text, 8, rank + 16);
  return text + '\n';
}

/// Tokens whose weight is 1 / rank.
std::string zipf_text(std::size_t bytes, std::string (*token_of)(std::uint64_t)) {
  std::vector<std::string> vocabulary(vocabulary_size);
  detail::parallel_rows(vocabulary_size,
                        [&](std::size_t rank) { vocabulary[rank] = token_of(rank); });
  std::vector<std::string> parts(64);
  detail::parallel_for(parts.size(), [&](std::size_t part) {
    for (std::uint64_t row = part << 40; parts[part].size() < bytes / parts.size(); ++row)
      parts[part] +=
          vocabulary[static_cast<std::size_t>(std::pow(vocabulary_size + 1.0, dice.unit(row))) - 1];
  });
  std::string text;
  text.reserve(bytes + bytes / 8);
  for (const std::string& part : parts) text += part;
  return text;
}

/// The first map has the result.
std::vector<count_map> count_by_hashing(std::string_view text, char gap) {
  const auto cut = [&](std::size_t part) {
    if (part == 0 || part == baseline_threads) return part == 0 ? 0 : text.size();
    return text.find(gap, text.size() / baseline_threads * part) + 1;
  };
  std::vector<count_map> maps(baseline_threads);
  {
    std::vector<std::jthread> threads;
    threads.reserve(baseline_threads);
    for (std::size_t part = 0; part < baseline_threads; ++part) {
      threads.emplace_back([&, part] {
        for (std::size_t first = cut(part), last = cut(part + 1); first < last;) {
          const std::size_t end = text.find(gap, first);
          ++maps[part][text.substr(first, end - first)];
          first = end + 1;
        }
      });
    }
  }
  for (std::size_t apart = 1; apart < baseline_threads; apart *= 2) {
    detail::parallel_for(baseline_threads / apart / 2, [&](std::size_t pair) {
      for (const auto& [token, count] : maps[(2 * pair + 1) * apart])
        maps[2 * pair * apart][token] += count;
    });
  }
  return maps;
}

bool agree(const column_table& counted, const count_map& expected) {
  for (std::size_t row = 0; row < counted.keys.size(); ++row) {
    const auto found = expected.find(counted.keys.string_at(row));
    if (found == expected.end() || found->second != counted.values.as<count_type>()[row])
      return false;
    if (row != 0 && counted.keys.string_at(row - 1) >= found->first) return false;
  }
  return counted.keys.size() == expected.size();
}

/// The median by the wall clock, after a run to warm up. Work that takes over a second is timed
/// twice, and gets the better time. `inspect` gets each result, untimed.
template <class Work, class Inspect>
double wall_ms(int repeats, Work work, Inspect inspect) {
  std::vector<double> times;
  for (int run = 0; run <= repeats; ++run) {
    const auto start = std::chrono::steady_clock::now();
    auto result = work();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    times.push_back(time.count());
    inspect(std::move(result));
    if (run == 1 && std::ranges::min(times) > 1000) return std::ranges::min(times);
  }
  times.erase(times.begin());
  std::ranges::sort(times);
  return times[times.size() / 2];
}

measurement run(const settings& options, token_kind kind) {
  const bool words = kind == token_kind::words;
  const std::string text = zipf_text(4 * options.rows, words ? word : url);
  run_report report;
  const auto on = [&](backend where) {
    return [&, where] { return host::count_tokens(text, {kind}, {where, &report}); };
  };
  measurement result{.peer_ms = {}, .input_bytes = text.size(), .verified = true};
  if (options.profile) return (void)on(backend::cuda)(), result;

  count_map expected;
  result.baseline_ms = wall_ms(
      options.repeats, [&] { return count_by_hashing(text, words ? ' ' : '\n'); },
      [&](std::vector<count_map> maps) { expected = std::move(maps.front()); });
  const auto check = [&](const column_table& counted) {
    result.verified = result.verified && agree(counted, expected);
    result.output_bytes = counted.keys.size_bytes() + 2 * counted.values.size_bytes();
  };
  result.kvtool_ms = wall_ms(options.repeats, on(backend::cuda), check);
  result.scratch_bytes = report.peak_device_bytes;
  for (const stage_time& stage : report.stages)
    result.peer_ms["kvtool_mean_" + stage.name] = stage.seconds * 1000 / (options.repeats + 1);
  result.peer_ms["kvtool_cpu"] = wall_ms(std::min(options.repeats, 3), on(backend::cpu), check);
  return result;
}

}  // namespace

void add_texts(catalogue& all) {
  all.headline.push_back(
      {"words-1g", 30, [](const settings& options) { return run(options, token_kind::words); }});
  all.headline.push_back(
      {"urls-1g", 1, [](const settings& options) { return run(options, token_kind::lines); }});
}

}  // namespace kvtool::bench
