// Where the groups are written.
#pragma once

#include "cuda/fold/any_fold.cuh"

namespace kvtool::detail::gpu {

template <class Code>
struct group_writer {
  /// Calls `work` with a function `put(group, code)` that tests nothing for each key, if keys are
  /// wanted.
  template <class Work>
  __device__ void with_key_writer(Work work) const {
    if (keys != nullptr && codec.floating) {
      work([this](u64 group, Code code) { store(keys, group, codec.decode(code)); });
    } else if (keys != nullptr) {
      work([this](u64 group, Code code) { store<Code>(keys, group, code ^ codec.flip); });
    }
  }

  /// How many of so many groups from `first` on have room.
  [[nodiscard]] __device__ u32 with_room(u64 first, u32 groups) const {
    return static_cast<u32>(smaller<u64>(groups, capacity - smaller(capacity, first)));
  }

  /// The block writes groups from `first` on. `start_of` gives the rows before each and before
  /// their end, counted from `position` among all the rows in key order.
  template <u32 Threads, class CodeOf, class StartOf>
  __device__ void put(u64 first, u32 groups, u64 position, CodeOf code_of, StartOf start_of) const {
    const auto for_groups = [](u32 count, auto visit) {
#pragma unroll 2
      for (u32 group = threadIdx.x; group < count; group += Threads) visit(group);
    };
    const u32 kept = with_room(first, groups);
    with_key_writer([&](auto put_key) {
      for_groups(kept, [&](u32 group) { put_key(first + group, code_of(group)); });
    });
    if (counts.wanted()) {
      with_width(counts.width, [&]<class Word>(Word) {
        for_groups(kept, [&](u32 group) {
          store(counts.bytes, first + group,
                static_cast<Word>(start_of(group + 1) - start_of(group)));
        });
      });
    }
    if (offsets != nullptr)
      for_groups(groups, [&](u32 group) { offsets[first + group] = position + start_of(group); });
  }

  std::byte* keys;
  key_codec<Code> codec;
  index_column counts;
  /// The rows of `keys`, of `counts` and of a fold's results.
  u64 capacity;
  u64* offsets;
  /// The payloads in key order.
  std::byte* sorted;
};

template <class Code>
struct leaf_outputs : group_writer<Code> {
  any_fold fold;
  outcome_ref outcome;
  row_count lists[2];
};

}  // namespace kvtool::detail::gpu
