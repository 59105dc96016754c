// Where a call runs: the CPU, or one stream of one GPU. Calls are made without the GIL. Their
// arguments are in that site's memory, and so are their results.
#pragma once

#include <kvtool/async.hpp>
#include <kvtool/equal_bins.hpp>

#include <optional>

#include "array.hpp"

namespace kvtool::python {

class site;

/// Columns of one length, or one matrix whose rows are the keys.
using key_arrays = arrays;

/// A call with a `size` gives outputs of that many rows, padded with zeros, and a status. Only a
/// GPU takes one.
using fixed_size = std::optional<std::size_t>;

inline constexpr std::size_t status_words = (sizeof(async::status) + 7) / 8;

/// Some of these are missing from the result of each call.
struct outcome {
  key_arrays keys = {};
  std::optional<array> values = std::nullopt;
  std::optional<array> inverse = std::nullopt;
  std::optional<array> first_rows = std::nullopt;
  std::optional<array> found = std::nullopt;
  /// An `async::status`, as i64 words.
  std::optional<array> status = std::nullopt;
};

struct wanted_facts {
  bool counts;
  bool inverse;
  bool first_rows;
};

enum class fact : std::uint8_t { counts, inverse, first_rows, offsets, order };

/// Rows grouped once. Each call may name another stream of the same device.
class grouped {
 public:
  virtual ~grouped() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  // These two give copies, so that nothing the caller writes can reach a later call.
  [[nodiscard]] virtual key_arrays keys(const site& where) const = 0;
  [[nodiscard]] virtual array describe(const site& where, fact which) const = 0;
  [[nodiscard]] virtual array reduce(const site& where, const array& values,
                                     reduce_op op) const = 0;
  /// Only on the CPU. On a GPU the framework's own gather does as well.
  [[nodiscard]] virtual array expand(const array& of_groups) const;
};

class site {
 public:
  virtual ~site() = default;

  /// The counts are the outcome's values.
  [[nodiscard]] virtual outcome unique(const key_arrays& keys, wanted_facts wanted,
                                       fixed_size size) const = 0;
  [[nodiscard]] virtual std::unique_ptr<grouped> group_by(const key_arrays& keys) const = 0;
  [[nodiscard]] virtual outcome top(const key_arrays& keys, std::size_t wanted) const = 0;
  [[nodiscard]] virtual outcome reduce(const key_arrays& keys, const array& values, reduce_op op,
                                       fixed_size size) const = 0;
  [[nodiscard]] virtual outcome diff(const key_arrays& a_keys, const array& a_values,
                                     const key_arrays& b_keys, const array& b_values,
                                     join_kind join, fixed_size size) const = 0;
  [[nodiscard]] virtual outcome expand(const array& values, const array& counts,
                                       fixed_size size) const = 0;
  [[nodiscard]] virtual outcome lookup(const array& keys, const array& values, const array& queries,
                                       fixed_size size) const = 0;
  [[nodiscard]] virtual outcome dense_histogram(const array& keys,
                                                const std::optional<array>& weights,
                                                const dense_options& options,
                                                fixed_size size) const = 0;
  [[nodiscard]] virtual array binned_histogram(const array& values,
                                               const std::optional<array>& weights,
                                               const equal_bins& range) const = 0;

  /// Arrays of one type and width, end to end. Then cut, or padded with zeros, to `size` rows.
  [[nodiscard]] array concatenate(const arrays& parts, fixed_size size) const;
  /// Waits for a status, and throws the error that it holds.
  virtual void check(const array& status) const;

 protected:
  [[nodiscard]] virtual array joined(const arrays& parts, std::size_t rows) const = 0;
};

std::unique_ptr<site> make_cpu_site();
/// `allocate(elements, type name)` gives a flat array of the framework's and its address. If it is
/// None, memory comes from CUDA.
std::unique_ptr<site> make_gpu_site(int device, std::uintptr_t stream, nb::object allocate);

}  // namespace kvtool::python
