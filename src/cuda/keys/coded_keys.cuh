// Keys of any type and number of columns, as the one column of 4 or 8 bytes that operations take.
//
// Such a column passes as it is. Other keys are packed into one code, by the bits that vary if they
// would not fit otherwise. Keys that are wider still are ranked in rounds, each of which groups the
// rows by their rank so far and the next bits.
#pragma once

#include "cuda/keys/key_fields.cuh"
#include "cuda/runtime/results.cuh"

namespace kvtool::detail::gpu {

struct coding {
  /// The most distinct keys that are delivered.
  std::size_t capacity = unlimited;
  /// Whether the operation takes integers of 8 and 16 bits as they are.
  bool narrow_integers = false;
};

class coded_keys final : column_sink {
 public:
  /// `second` may have no parts. `out`, which takes the distinct keys, may be null.
  coded_keys(context& ctx, const key_columns& first, const key_columns& second, key_sink* out,
             coding how = {});

  [[nodiscard]] column_view first() const { return first_; }
  [[nodiscard]] column_view second() const { return second_; }
  /// If the codes are the keys' ranks, how many there are.
  [[nodiscard]] std::optional<std::size_t> ranks() const { return ranks_; }

  /// Where the operation writes the distinct codes of its result. If it writes none and the codes
  /// are ranks, the result has every key.
  [[nodiscard]] result_column& distinct() { return distinct_; }
  /// Turns them into keys.
  void deliver(outcome& result);
  /// Where they went, if there were any.
  [[nodiscard]] const key_places& places() const { return places_; }

 private:
  std::byte* reserve(std::size_t most_rows) override;
  [[nodiscard]] room_kind room() const override;
  void rank_in_rounds();
  void take_codes(buffer<std::byte> codes, u32 width);

  context& ctx_;
  /// All but the last are full.
  std::vector<key_fields> fields_;
  std::size_t rows_;
  key_sink* out_;
  std::size_t most_distinct_;
  bool plain_;
  column_view first_;
  column_view second_;
  buffer<std::byte> codes_;
  std::optional<std::size_t> ranks_;
  /// A row for each rank.
  buffer<std::byte> examples_;
  result_column distinct_;
  buffer<std::byte> distinct_codes_;
  key_places places_;
};

}  // namespace kvtool::detail::gpu
