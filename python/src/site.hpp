// Where a call from Python runs: the CPU, or one stream of one GPU. Calls are made without the GIL.
// Their arguments are in that place's memory, and so are their results.
#pragma once

#include <kvtool/async.hpp>
#include <kvtool/detail/bridge/operations.hpp>

#include <optional>
#include <tuple>

#include "array.hpp"

namespace kvtool::python {

/// A call with a `size` gives outputs of that many rows, padded with zeros, and a status. Only a
/// GPU takes one.
using fixed_size = std::optional<std::size_t>;

inline constexpr std::size_t status_words = (sizeof(async::status) + 7) / 8;

/// The distinct keys, as columns of one length or as one matrix; the other results, in the order in
/// which their sinks were made; and with a size an `async::status`, as i64 words.
using outcome = std::tuple<arrays, arrays, std::optional<array>>;

/// One operation's site, and sinks that become arrays.
class call {
 public:
  virtual ~call() = default;

  [[nodiscard]] virtual detail::site& site() = 0;
  /// A `whole` result has rows that are known beforehand, and no size cuts it.
  virtual detail::column_sink& output(bool whole = false) = 0;
  virtual detail::key_sink& keys_like(const arrays& source) = 0;
  [[nodiscard]] virtual outcome finish() = 0;
  /// Finishes a call that has one result.
  [[nodiscard]] array result() { return std::get<1>(finish()).at(0); }
};

/// Whether a GPU waits for a call without a size.
enum class waiting : std::uint8_t { always, unless_captured, never };

class place {
 public:
  virtual ~place() = default;

  [[nodiscard]] virtual std::unique_ptr<call> begin(fixed_size size,
                                                    waiting waits = waiting::always) const = 0;
  /// Arrays of one type and width, end to end. Then cut, or padded with zeros, to `rows` rows.
  [[nodiscard]] virtual array joined(const arrays& parts, std::size_t rows) const = 0;
  /// Waits for a status, and throws the error that it holds. Only a GPU gives one.
  virtual void check(const array& /*status*/) const {}
};

std::unique_ptr<place> make_cpu_place();
/// `allocate(elements, type name)` gives a flat array of the framework's and its address. If it is
/// None, memory comes from CUDA.
std::unique_ptr<place> make_gpu_place(int device, std::uintptr_t stream, nb::object allocate);

void bind_calls(nb::module_& module);

}  // namespace kvtool::python
