// What the site does for a host call: its copies, and the stages that start from host memory.
#include <array>
#include <future>

#include "base/background.hpp"
#include "columns/string_layout.hpp"
#include "cpu/cpu_site.hpp"
#include "cuda/runtime/transfer.hpp"
#include "cuda/site/gpu_site.cuh"

namespace kvtool::detail::gpu {

void gpu_site::transfer(std::string_view name, const std::function<void()>& copy) {
  ctx.share();
  computing_.emplace(call_.report, name);
  copy();
  computing_.emplace(call_.report, "compute");
}

std::byte* gpu_site::upload(std::span<const std::byte> host, std::size_t padding) {
  std::byte* copy = uploads_.emplace_back(ctx, host.size() + padding).data();
  ctx.zero(copy + host.size(), padding);
  transfer("upload", [&] { gpu::upload({copy, host.size()}, host.data()); });
  return copy;
}

column_view gpu_site::bring(column_view argument) {
  if (!serves_host_) return argument;
  return {argument.type(), upload({argument.bytes(), argument.size_bytes()}), argument.size()};
}

device_strings gpu_site::upload_strings(column_view strings) {
  const std::byte* chars =
      upload(std::as_bytes(std::span(chars_of(strings))), char_buffer::padding);
  const char_buffer text{typed<char>(chars), strings.size_bytes()};
  if (strings.empty()) return {text, {}};
  const column_view offsets = bring(column_view(strings.offsets(), strings.size() + 1));
  return {text, spans_of(ctx, typed<u64>(offsets.bytes()), strings.size())};
}

device_strings gpu_site::upload_tokens(std::string_view text, const token_options& options) {
  char* chars = typed<char>(upload(std::as_bytes(std::span(text)), char_buffer::padding));
  return {{chars, text.size()}, find_tokens(ctx, chars, text.size(), options)};
}

column gpu_site::read(column_view numbers) {
  column host(numbers.type(), numbers.size());
  for (std::size_t done = 0; done < host.size_bytes(); done += pinned_block::small_bytes) {
    const std::size_t size = smaller(pinned_block::small_bytes, host.size_bytes() - done);
    ctx.read_bytes({host.bytes() + done, size}, numbers.bytes() + done);
  }
  return host;
}

column gpu_site::download(column_view numbers) {
  column host(numbers.type(), numbers.size());
  transfer("download", [&] { gpu::download({host.bytes(), host.size_bytes()}, numbers.bytes()); });
  return host;
}

column gpu_site::download(char_buffer text, const buffer<string_span>& spans) {
  const packed_strings packed = pack_strings(ctx, text, spans);
  string_layout host(spans.size(), packed.size);
  transfer("download", [&] {
    gpu::download(std::as_writable_bytes(std::span(host.offsets(), packed.offsets.size())),
                  packed.offsets.bytes());
    gpu::download(std::as_writable_bytes(std::span(host.chars(), packed.size)),
                  packed.chars.bytes());
  });
  return std::move(host).finish();
}

column_table gpu_site::count(const device_strings& strings) {
  const string_groups groups(ctx, strings.text, strings.spans);
  const buffer<count_type> counts = groups.counts();
  return {download(strings.text, groups.distinct()), download({counts.data(), counts.size()})};
}

column_table gpu_site::count_strings(column_view strings, input_order order) {
  if (order == input_order::sorted) return make_cpu_site()->count_strings(strings, order);
  return count(upload_strings(strings));
}

column gpu_site::tokenize(std::string_view text, const token_options& options) {
  const device_strings tokens = upload_tokens(text, options);
  return download(tokens.text, tokens.spans);
}

column_table gpu_site::count_tokens(std::string_view text, const token_options& options) {
  return count(upload_tokens(text, options));
}

/// The next batch is uploaded while this one is counted and consumed.
void gpu_site::count_stored(const stored_column& keys, std::size_t batch_rows,
                            const batch_consumer& consume) {
  const std::size_t width = size_of(keys.type);
  const auto rows_from = [&](u64 first) {
    return std::min<u64>(batch_rows, keys.rows - std::min(first, keys.rows));
  };
  const std::array<buffer<std::byte>, 2> slots{
      {{ctx, rows_from(0) * width}, {ctx, rows_from(batch_rows) * width}}};
  ctx.share();
  const auto slot_of = [&](u64 first) { return slots.at(first / batch_rows % 2).data(); };
  int device = 0;
  check(cudaGetDevice(&device));
  const auto fetch = [&](u64 first) {
    check(cudaSetDevice(device));
    gpu::upload(
        {slot_of(first), rows_from(first) * width},
        [&](u64 offset, std::span<std::byte> bytes) { keys.read(first * width + offset, bytes); });
  };
  // One thread fetches them all, so that its team of readers lasts.
  background fetcher;
  std::future<void> arrival = fetcher.run([&] { fetch(0); });
  for (u64 first = 0; first < keys.rows; first += batch_rows) {
    transfer("upload", [&] { arrival.get(); });
    arrival = fetcher.run([&fetch, next = first + batch_rows] { fetch(next); });
    column_table counted;
    {
      scratch_table table(ctx, keys.type);
      outcome found(ctx);
      histogram(ctx, column_view(keys.type, slot_of(first), rows_from(first)), input_order::any,
                {table.keys.rows, table.counts.rows}, found);
      const std::size_t size = found.wait();
      counted = {download(table.rows.keys(size)),
                 download({dtype::i64, table.counts.rows.written(), size})};
    }
    computing_.reset();
    consume(std::move(counted), rows_from(first));
  }
}

}  // namespace kvtool::detail::gpu
