#include "cuda/runtime/host_call.cuh"

#include "columns/string_layout.hpp"
#include "cuda/runtime/transfer.hpp"

namespace kvtool::detail::gpu {

std::byte* host_call::upload_bytes(std::span<const std::byte> host, std::size_t padding) {
  const stage_timer timer(report_, "upload");
  std::byte* copy = uploads_.emplace_back(ctx, host.size() + padding).data();
  ctx.zero(copy + host.size(), padding);
  ctx.share();
  gpu::upload({copy, host.size()}, host.data());
  return copy;
}

char* host_call::upload_chars(std::string_view text) {
  return reinterpret_cast<char*>(
      upload_bytes(std::as_bytes(std::span(text)), char_buffer::padding));
}

column_view host_call::upload(column_view host) {
  return {host.type(), upload_bytes({host.bytes(), host.size_bytes()}), host.size()};
}

device_strings host_call::upload_strings(column_view host) {
  const char_buffer text{upload_chars(chars_of(host)), host.size_bytes()};
  if (host.empty()) return {text, {}};
  const column_view offsets = upload(column_view(host.offsets(), host.size() + 1));
  return {text, spans_of(ctx, reinterpret_cast<const u64*>(offsets.bytes()), host.size())};
}

device_strings host_call::upload_tokens(std::string_view text, const token_options& options) {
  char* chars = upload_chars(text);
  return {{chars, text.size()}, run(find_tokens, chars, text.size(), options)};
}

column host_call::download(column_view device) {
  const stage_timer timer(report_, "download");
  column host(device.type(), device.size());
  ctx.wait();
  gpu::download({host.bytes(), host.size_bytes()}, device.bytes());
  return host;
}

column host_call::download(char_buffer text, const buffer<string_span>& spans) {
  const stage_timer timer(report_, "download");
  const packed_strings packed = pack_strings(ctx, text, spans);
  string_layout host(spans.size(), packed.chars.size());
  ctx.wait();
  gpu::download(std::as_writable_bytes(std::span(host.offsets(), packed.offsets.size())),
                packed.offsets.bytes());
  gpu::download(std::as_writable_bytes(std::span(host.chars(), packed.chars.size())),
                packed.chars.bytes());
  return std::move(host).finish();
}

}  // namespace kvtool::detail::gpu
