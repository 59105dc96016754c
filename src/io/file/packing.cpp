#include "io/file/packing.hpp"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY  // For ZSTD_getFrameHeader
#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <bit>
#include <new>

#include "io/schema.hpp"

namespace kvtool::io {
namespace {

/// zlib's way to ask for its largest window, inside a gzip frame.
constexpr int gzip_window_bits = 16 + MAX_WBITS;
constexpr std::size_t packed_step_bytes = std::size_t{1} << 17;

[[noreturn]] void fail_damaged(packing method, std::string_view cause) {
  throw decoding_problem(fmt::format("the {} stream cannot be unpacked ({}); copy or pack it again",
                                     packing_name(method), cause));
}

[[noreturn]] void fail_cut_short(packing method) {
  throw decoding_problem(
      fmt::format("the {} stream is cut short; copy or pack it again", packing_name(method)));
}

/// zlib keeps the address of its z_stream, so these never move.
struct zlib_stream : z_stream {
  zlib_stream() : z_stream{} {}
  zlib_stream(const zlib_stream&) = delete;
  zlib_stream& operator=(const zlib_stream&) = delete;

  template <class Call>
  int advance(std::string_view& in, std::span<char>& out, Call call) {
    next_in = reinterpret_cast<const Bytef*>(in.data());
    avail_in = static_cast<uInt>(in.size());
    next_out = reinterpret_cast<Bytef*>(out.data());
    avail_out = static_cast<uInt>(out.size());
    const int status = call();
    in.remove_prefix(in.size() - avail_in);
    out = out.last(avail_out);
    return status;
  }
};

class gzip_unpacker final : public decoder {
 public:
  gzip_unpacker() {
    if (inflateInit2(&stream_, gzip_window_bits) != Z_OK) throw std::bad_alloc();
  }
  ~gzip_unpacker() override { inflateEnd(&stream_); }

  void step(std::string_view& in, std::span<char>& out) override {
    if (is_whole_) {
      // Zeros pad an archive to the blocks of a tape.
      in.remove_prefix(std::min(in.size(), in.find_first_not_of('\0')));
      if (in.empty()) return;
      inflateReset(&stream_);
    }
    const int status = stream_.advance(in, out, [&] { return inflate(&stream_, Z_NO_FLUSH); });
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    is_whole_ = status == Z_STREAM_END;
    if (!is_whole_ && status != Z_OK && status != Z_BUF_ERROR)
      fail_damaged(packing::gzip, stream_.msg != nullptr ? stream_.msg : "it is damaged");
  }

  void end(std::string_view /*unused*/, std::span<char>& /*out*/) override {
    if (!is_whole_) fail_cut_short(packing::gzip);
  }

 private:
  zlib_stream stream_;
  bool is_whole_ = false;
};

class zstd_unpacker final : public decoder {
 public:
  explicit zstd_unpacker(std::size_t memory_bytes) : memory_bytes_(memory_bytes) {
    if (!context_) throw std::bad_alloc();
    // What zstd unpacks without being asked is allowed under any limit.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax,
                           std::clamp<int>(std::bit_width(memory_bytes) - 1,
                                           ZSTD_WINDOWLOG_LIMIT_DEFAULT, ZSTD_WINDOWLOG_MAX));
  }

  void step(std::string_view& in, std::span<char>& out) override {
    if (is_whole_ && in.empty()) return;
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_frameHeader frame{};
        ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge &&
        ZSTD_getFrameHeader(&frame, in.data(), in.size()) == 0) {
      throw decoding_problem(
          fmt::format("the zstd stream needs a window of {} MiB, and the memory limit is {} MiB; "
                      "give a higher --memory-limit",
                      frame.windowSize >> 20, memory_bytes_ >> 20));
    }
    if (ZSTD_isError(status) != 0) fail_damaged(packing::zstd, ZSTD_getErrorName(status));
    is_whole_ = status == 0;
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
  }

  void end(std::string_view /*unused*/, std::span<char>& /*out*/) override {
    if (!is_whole_) fail_cut_short(packing::zstd);
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::size_t memory_bytes_;
  bool is_whole_ = false;
};

class gzip_packer final : public packer {
 public:
  gzip_packer() {
    if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc();
  }
  ~gzip_packer() override { deflateEnd(&stream_); }

  void pack(std::string_view bytes, bool is_last, const sink& put) override {
    for (std::span<char> out; out.empty(); put({packed_.data(), out.data()})) {
      out = packed_;
      stream_.advance(bytes, out,
                      [&] { return deflate(&stream_, is_last ? Z_FINISH : Z_NO_FLUSH); });
    }
  }

 private:
  zlib_stream stream_;
  std::string packed_ = std::string(packed_step_bytes, '\0');
};

class zstd_packer final : public packer {
 public:
  zstd_packer() {
    if (!context_) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  void pack(std::string_view bytes, bool is_last, const sink& put) override {
    ZSTD_inBuffer from{bytes.data(), bytes.size(), 0};
    for (std::size_t unwritten = 1; from.pos < from.size || (is_last && unwritten != 0);) {
      ZSTD_outBuffer to{packed_.data(), packed_.size(), 0};
      unwritten =
          ZSTD_compressStream2(context_.get(), &to, &from, is_last ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(unwritten) != 0) throw std::bad_alloc();  // Nothing else can go wrong.
      put({packed_.data(), to.pos});
    }
  }

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string packed_ = std::string(packed_step_bytes, '\0');
};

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

std::unique_ptr<decoder> make_unpacker(packing method, std::size_t memory_bytes) {
  if (method == packing::gzip) return std::make_unique<gzip_unpacker>();
  return std::make_unique<zstd_unpacker>(memory_bytes);
}

std::unique_ptr<packer> make_packer(packing method) {
  if (method == packing::gzip) return std::make_unique<gzip_packer>();
  return std::make_unique<zstd_packer>();
}

}  // namespace kvtool::io
