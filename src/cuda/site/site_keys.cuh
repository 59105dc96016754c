// The keys of a call on the GPU: coded there, and for a host call uploaded and downloaded.
#pragma once

#include "cuda/keys/coded_keys.cuh"
#include "cuda/site/gpu_site.cuh"

namespace kvtool::detail::gpu {

class site_keys final : public key_codes, device_result, key_sink {
 public:
  /// With `from_host`, the inputs and `out` are in host memory.
  site_keys(gpu_site& site, const key_columns& keys, const key_columns& more, key_sink* out,
            bool only_counts, bool from_host);

  [[nodiscard]] result* distinct() override { return out_ != nullptr ? this : nullptr; }
  void deliver(findings& found) override;
  [[nodiscard]] key_columns delivered() const override;
  /// If the codes are the keys' ranks, how many there are.
  [[nodiscard]] std::optional<std::size_t> ranks() const { return coded_->ranks(); }

 private:
  // As the result that takes the distinct codes
  [[nodiscard]] result_column& rows() override { return coded_->distinct(); }
  void deliver(std::size_t /*rows*/) override {}

  /// As the sink of a host call's keys, in scratch memory.
  key_places reserve(std::size_t most_rows) override;
  /// Replaces a part of both inputs with its copy on the device, or strings with their ranks.
  void upload(key_part& part, key_part* other);

  gpu_site& site_;
  key_sink* out_;
  bool from_host_;
  key_columns layout_;
  std::size_t size_ = 0;
  /// For each part of a host call: its distinct strings if it has any, and room for its result.
  std::vector<std::optional<column>> dictionaries_;
  std::vector<buffer<std::byte>> rooms_;
  std::vector<buffer<std::int64_t>> string_ranks_;
  std::optional<coded_keys> coded_;
};

}  // namespace kvtool::detail::gpu
