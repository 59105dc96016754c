#include "io/file/packing.hpp"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY  // For ZSTD_getFrameHeader
#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <new>

#include "io/schema.hpp"

namespace kvtool::io {
namespace {

/// zlib's way to ask for its largest window, inside a gzip frame.
constexpr int gzip_window_bits = 16 + MAX_WBITS;

[[noreturn]] void fail_stream(packing method, std::string_view problem) {
  throw decoding_problem(
      fmt::format("the {} stream {}; copy or pack it again", packing_name(method), problem));
}

std::shared_ptr<z_stream> zlib_stream(int (*end)(z_stream*)) {
  return {new z_stream{}, [end](z_stream* stream) {
            end(stream);
            delete stream;
          }};
}

int zlib_step(int (*call)(z_stream*, int), z_stream& stream, std::string_view& in,
              std::span<char>& out, int flush) {
  stream.next_in = reinterpret_cast<const Bytef*>(in.data());
  stream.avail_in = static_cast<uInt>(in.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
  const int status = call(&stream, flush);
  in.remove_prefix(in.size() - stream.avail_in);
  out = out.last(stream.avail_out);
  return status;
}

template <class Call, class Context, class... Mode>
std::size_t zstd_step(Call call, Context& context, std::string_view& in, std::span<char>& out,
                      Mode... mode) {
  ZSTD_inBuffer from{in.data(), in.size(), 0};
  ZSTD_outBuffer to{out.data(), out.size(), 0};
  const std::size_t status = call(context.get(), &to, &from, mode...);
  in.remove_prefix(from.pos);
  out = out.subspan(to.pos);
  return status;
}

/// One step of unpacking, which returns whether a stream has ended with it.
using unpacking = std::function<bool(std::string_view& in, std::span<char>& out)>;

unpacking gzip_unpacking() {
  const auto stream = zlib_stream(inflateEnd);
  if (inflateInit2(stream.get(), gzip_window_bits) != Z_OK) throw std::bad_alloc();
  return [stream](std::string_view& in, std::span<char>& out) {
    const int status = zlib_step(inflate, *stream, in, out, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_OK || status == Z_BUF_ERROR) return false;
    if (status == Z_STREAM_END) return inflateReset(stream.get()) == Z_OK;
    fail_stream(packing::gzip, fmt::format("cannot be unpacked ({})",
                                           stream->msg != nullptr ? stream->msg : "it is damaged"));
  };
}

unpacking zstd_unpacking(std::size_t memory_bytes) {
  const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  // What zstd unpacks without being asked is allowed under any limit.
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax,
                         std::clamp<int>(std::bit_width(memory_bytes) - 1,
                                         ZSTD_WINDOWLOG_LIMIT_DEFAULT, ZSTD_WINDOWLOG_MAX));
  return [=](std::string_view& in, std::span<char>& out) {
    const std::string_view start = in;
    const std::size_t status = zstd_step(ZSTD_decompressStream, context, in, out);
    if (ZSTD_isError(status) == 0) return status == 0;
    if (ZSTD_frameHeader frame{};
        ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge &&
        ZSTD_getFrameHeader(&frame, start.data(), start.size()) == 0) {
      throw decoding_problem(
          fmt::format("the zstd stream needs a window of {} MiB, and the memory limit is {} MiB; "
                      "give a higher --memory-limit",
                      frame.windowSize >> 20, memory_bytes >> 20));
    }
    fail_stream(packing::zstd, fmt::format("cannot be unpacked ({})", ZSTD_getErrorName(status)));
  };
}

}  // namespace

std::string_view packing_name(packing method) { return method == packing::gzip ? "gzip" : "zstd"; }

std::optional<packing> packing_of_start(std::string_view start) {
  if (start.starts_with("\x1F\x8B\x08")) return packing::gzip;
  // A stream may start with any of the 16 kinds of frame that readers skip, as pzstd's does.
  if (start.starts_with("\x28\xB5\x2F\xFD") ||
      (start.size() >= 4 && (start[0] & 0xF0) == 0x50 && start.substr(1, 3) == "\x2A\x4D\x18"))
    return packing::zstd;
  return std::nullopt;
}

std::optional<packing> packing_of_path(const std::string& path) {
  const std::string name = lower_case(path);
  if (name.ends_with(".gz")) return packing::gzip;
  if (name.ends_with(".zst") || name.ends_with(".zstd")) return packing::zstd;
  return std::nullopt;
}

coder make_unpacker(packing method, std::size_t memory_bytes) {
  const unpacking step = method == packing::gzip ? gzip_unpacking() : zstd_unpacking(memory_bytes);
  return [=, is_whole = false](std::string_view& in, std::span<char>& out, bool is_last) mutable {
    // Zeros pad an archive to the blocks of a tape.
    if (is_whole && method == packing::gzip)
      in.remove_prefix(std::min(in.size(), in.find_first_not_of('\0')));
    if (!is_whole || !in.empty()) is_whole = step(in, out);
    if (is_last && !is_whole && in.empty() && !out.empty()) fail_stream(method, "is cut short");
  };
}

coder make_packer(packing method) {
  if (method == packing::gzip) {
    const auto stream = zlib_stream(deflateEnd);
    if (deflateInit2(stream.get(), Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits,
                     MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc();
    return [stream](std::string_view& in, std::span<char>& out, bool is_last) {
      zlib_step(deflate, *stream, in, out, is_last ? Z_FINISH : Z_NO_FLUSH);
    };
  }
  const std::shared_ptr<ZSTD_CCtx> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  return [context](std::string_view& in, std::span<char>& out, bool is_last) {
    if (ZSTD_isError(zstd_step(ZSTD_compressStream2, context, in, out,
                               is_last ? ZSTD_e_end : ZSTD_e_continue)) != 0)
      throw std::bad_alloc();  // Nothing else can go wrong.
  };
}

}  // namespace kvtool::io
