// One host call's context, and the copies of its arguments and results.
#pragma once

#include "base/report.hpp"
#include "cuda/strings/strings.cuh"

namespace kvtool::detail::gpu {

struct device_strings {
  char_buffer text;
  buffer<string_span> spans;
};

class host_call {
 public:
  host_call(run_report* report, const tuning& thresholds)
      : ctx({cudaStreamPerThread, nullptr, &thresholds, report}), report_(report) {}

  // What these upload lasts as long as the call.
  column_view upload(column_view host);
  table_view upload(table_view host) { return {upload(host.keys), upload(host.values)}; }
  device_strings upload_strings(column_view host);
  device_strings upload_tokens(std::string_view text, const token_options& options);

  template <class Operation, class... Arguments>
  auto run(Operation operation, Arguments&&... arguments) {
    const stage_timer timer(report_, "compute");
    return operation(ctx, std::forward<Arguments>(arguments)...);
  }

  column download(column_view device);
  column download(const buffer_sink& result, std::size_t rows) {
    return download(result.view(rows));
  }
  column download(char_buffer text, const buffer<string_span>& spans);

  context ctx;

 private:
  std::byte* upload_bytes(std::span<const std::byte> host, std::size_t padding = 0);
  char* upload_chars(std::string_view text);

  run_report* report_;
  std::vector<buffer<std::byte>> uploads_;
};

}  // namespace kvtool::detail::gpu
