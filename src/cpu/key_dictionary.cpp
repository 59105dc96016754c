#include "cpu/key_dictionary.hpp"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cstring>

#include "columns/string_layout.hpp"
#include "cpu/codes.hpp"

namespace kvtool::detail::cpu {
namespace {

/// Keys are searched in stages, so many at a time, and the loads of one stage overlap.
constexpr std::size_t staged_keys = 128;

/// Bytes as an integer in their own order.
wide_uint ordered_bits(const std::array<std::uint8_t, 16>& bytes) {
  const auto words = std::bit_cast<std::array<std::uint64_t, 2>>(bytes);
  return wide_uint{__builtin_bswap64(words[0])} << 64 | __builtin_bswap64(words[1]);
}

}  // namespace

key_dictionary::key_dictionary(column keys, std::size_t most_cells) : keys_(std::move(keys)) {
  const bool strings = is_text(keys_.type());
  if (!strings) {
    codes_.assign(size() + 1, ~std::uint64_t{0});
    read_codes(keys_, codes_.data());
    parts_ = {codes_.front(), codes_[size() - 1],
              static_cast<std::uint32_t>(std::min(most_cells, 16 * size()))};
  }
  starts_.resize((strings ? index_strings(most_cells) : parts_.size()) + 1);
  for (std::size_t entry = 0; entry < size(); ++entry)
    ++starts_[strings ? cell_of(heads_[entry]) : parts_(codes_[entry])];
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), 0U);
}

std::size_t key_dictionary::index_strings(std::size_t most_cells) {
  const std::string_view all = chars_of(keys_);
  std::size_t longest = 0;
  for (std::size_t entry = 0; entry < size(); ++entry)
    longest = std::max(longest, keys_.string_at(entry).size());
  if (const std::string_view first = keys_.string_at(0); longest > head_bytes)
    prefix_bytes_ = std::ranges::mismatch(first, keys_.string_at(size() - 1)).in1 - first.begin();
  std::array<std::bitset<256>, head_bytes> seen;
  heads_.reserve(size() + 1);
  for (std::size_t entry = 0; entry < size(); ++entry) {
    heads_.push_back(head_of(keys_.string_at(entry), all.data() + all.size()));
    ties_ += entry != 0 && heads_[entry].bytes == heads_[entry - 1].bytes ? 1 : 0;
    for (std::size_t place = 0; place < head_bytes; ++place)
      seen[place].set(heads_.back().bytes[place]);
  }
  // A search in an empty cell at the end looks at one more entry.
  heads_.push_back(heads_.back());
  std::size_t cells = 1;
  for (std::size_t place = 0; place < head_bytes; ++place) {
    const std::size_t values = seen[place].count();
    if (values == 1) continue;
    const std::size_t base = std::min(values, most_cells / cells);
    if (base < 2) break;
    for (digit& earlier : digits_) {
      for (std::uint32_t& weight : earlier.weights) weight *= base;
    }
    digit& added = digits_.emplace_back(digit{place, {}});
    for (std::size_t byte = 0, rank = 0; byte < added.weights.size(); rank += seen[place][byte++])
      added.weights[byte] = static_cast<std::uint32_t>(std::min(rank, values - 1) * base / values);
    cells *= base;
    // Bytes that share a digit leave the later places in no order.
    if (base < values) break;
  }
  return cells;
}

inline key_dictionary::head key_dictionary::head_of(std::string_view key,
                                                    const char* readable_end) const {
  static constexpr std::array<std::uint8_t, 2 * head_bytes> masks{
      255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};
  head found{{}, key.size()};
  key.remove_prefix(std::min(key.size(), prefix_bytes_));
  const std::size_t kept = std::min(key.size(), head_bytes);
  if (readable_end - key.data() < static_cast<std::ptrdiff_t>(head_bytes)) [[unlikely]] {
    std::copy_n(key.data(), kept, found.bytes.data());
    return found;
  }
  using vector = std::uint8_t __attribute__((vector_size(head_bytes)));
  vector bytes;
  vector mask;
  std::memcpy(&bytes, key.data(), head_bytes);
  std::memcpy(&mask, &masks[head_bytes - kept], head_bytes);
  bytes &= mask;
  std::memcpy(found.bytes.data(), &bytes, head_bytes);
  return found;
}

inline std::uint32_t key_dictionary::cell_of(const head& key) const {
  std::uint32_t cell = 0;
  for (const digit& each : digits_) cell += each.weights[key.bytes[each.place]];
  return cell;
}

void key_dictionary::find(column_view keys, std::uint32_t* places) const {
  std::array<std::uint64_t, staged_keys> codes;
  for (std::size_t first = 0; first < keys.size(); first += staged_keys) {
    const column_view part = keys.slice(first, std::min(staged_keys, keys.size() - first));
    if (is_text(keys.type())) {
      find_strings(part, places + first);
    } else {
      read_codes(part, codes.data());
      for (std::size_t row = 0; row < part.size(); ++row)
        __builtin_prefetch(&starts_[parts_(codes[row])]);
      find_codes({codes.data(), part.size()}, places + first);
    }
  }
}

void key_dictionary::find_codes(std::span<const std::uint64_t> codes, std::uint32_t* places) const {
  const auto missing = static_cast<std::uint32_t>(size());
  const equal_parts<std::uint64_t> part_of = parts_;
  const std::uint32_t* const starts = starts_.data();
  const std::uint64_t* const known = codes_.data();
  for (std::size_t i = 0; i < codes.size(); ++i)
    __builtin_prefetch(known + (places[i] = starts[part_of(codes[i])]));
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const std::uint64_t code = codes[i];
    std::uint32_t entry = places[i];
    entry += known[entry] < code ? 1 : 0;
    entry += known[entry] < code ? 1 : 0;
    if (known[entry] < code) [[unlikely]] {
      for (std::uint32_t left = starts[part_of(code) + 1] - entry; left > 1; left -= left / 2)
        entry += left / 2 & -static_cast<std::uint32_t>(known[entry + left / 2] < code);
      ++entry;
    }
    places[i] = entry + ((missing - entry) & -static_cast<std::uint32_t>(known[entry] != code));
  }
}

[[gnu::flatten]] void key_dictionary::find_strings(column_view keys, std::uint32_t* places) const {
  const std::string_view all = chars_of(keys);
  const auto missing = static_cast<std::uint32_t>(size());
  std::array<head, staged_keys> wanted;
  std::array<std::uint32_t, staged_keys> sizes;
  for (std::size_t row = 0; row < keys.size(); ++row)
    wanted[row] = head_of(keys.string_at(row), all.data() + all.size());
  for (std::size_t row = 0; row < keys.size(); ++row) {
    const std::uint32_t* cell = &starts_[cell_of(wanted[row])];
    places[row] = cell[0];
    sizes[row] = cell[1] - cell[0];
    __builtin_prefetch(&heads_[cell[0]]);
  }
  for (std::size_t row = 0; row < keys.size(); ++row) {
    const head& key = wanted[row];
    const wide_uint bits = ordered_bits(key.bytes);
    const bool is_all_in_head = prefix_bytes_ == 0 && key.size <= head_bytes;
    const auto is_above = [&](std::uint32_t i) {
      const wide_uint other = ordered_bits(heads_[i].bytes);
      if (is_all_in_head) return (other > bits) | ((other == bits) & (heads_[i].size > key.size));
      return static_cast<int>(other != bits ? other > bits
                                            : keys_.string_at(i) > keys.string_at(row));
    };
    // The cell's last entry that is not above the key, or else its first.
    std::uint32_t entry = places[row];
    for (std::uint32_t left = sizes[row]; left > 1; left -= left / 2)
      entry += is_above(entry + left / 2) ? 0 : left / 2;
    const bool matches = sizes[row] != 0 && ordered_bits(heads_[entry].bytes) == bits &&
                         heads_[entry].size == key.size &&
                         (is_all_in_head || keys_.string_at(entry) == keys.string_at(row));
    places[row] = matches ? entry : missing;
  }
}

}  // namespace kvtool::detail::cpu
