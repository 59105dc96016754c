// Calls on the CPU, whose results are columns that the arrays take over.
#include <cstring>
#include <deque>

#include "base/parallel.hpp"
#include "columns/select_rows.hpp"
#include "cpu/cpu_site.hpp"
#include "ops/host_sinks.hpp"
#include "site.hpp"

namespace kvtool::python {
namespace {

void raise_pending_signal() {
  const gil_held gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

class cpu_call final : public call {
 public:
  [[nodiscard]] detail::site& site() override { return *site_; }

  detail::column_sink& output(bool /*whole*/) override { return columns_.emplace_back(); }
  detail::key_sink& keys_like(const arrays& source) override {
    source_ = &source;
    return keys_;
  }

  [[nodiscard]] outcome finish() override {
    arrays keys, results;
    for (column& part : keys_.rows)
      keys.emplace_back(std::move(part), source_->at(keys.size()).width);
    for (detail::host_column& sink : columns_)
      results.emplace_back(std::move(sink.rows), sink.width);
    return {std::move(keys), std::move(results), std::nullopt};
  }

 private:
  detail::interruption_point interrupts_{raise_pending_signal};
  std::unique_ptr<detail::site> site_ = detail::make_cpu_site();
  const arrays* source_ = nullptr;
  detail::host_keys keys_;
  std::deque<detail::host_column> columns_;
};

class cpu_place final : public place {
 public:
  [[nodiscard]] std::unique_ptr<call> begin(fixed_size /*size*/, waiting /*waits*/) const override {
    return std::make_unique<cpu_call>();
  }

  [[nodiscard]] array joined(const arrays& parts, std::size_t rows) const override {
    detail::batch_view views;
    for (const array& part : parts) views.push_back(part.elements);
    column all = detail::concatenate(views);
    const std::size_t filled = all.size_bytes();
    all.resize(rows * parts.front().width);
    if (all.size_bytes() > filled) std::memset(all.bytes() + filled, 0, all.size_bytes() - filled);
    return array(std::move(all), parts.front().width);
  }
};

}  // namespace

std::unique_ptr<place> make_cpu_place() { return std::make_unique<cpu_place>(); }

}  // namespace kvtool::python
