// The three records of Arrow's C data interface. Their layout is fixed by its specification.
#pragma once

#include <cstdint>
#include <utility>

namespace kvtool::python {

struct arrow_schema {
  static constexpr const char* capsule_name = "arrow_schema";

  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t child_count;
  arrow_schema** children;
  arrow_schema* dictionary;
  void (*release)(arrow_schema*);
  void* private_data;
};

struct arrow_array {
  static constexpr const char* capsule_name = "arrow_array";

  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t buffer_count;
  std::int64_t child_count;
  const void** buffers;
  arrow_array** children;
  arrow_array* dictionary;
  void (*release)(arrow_array*);
  void* private_data;
};

struct arrow_stream {
  static constexpr const char* capsule_name = "arrow_array_stream";

  int (*get_schema)(arrow_stream*, arrow_schema*);
  int (*get_next)(arrow_stream*, arrow_array*);
  const char* (*get_last_error)(arrow_stream*);
  void (*release)(arrow_stream*);
  void* private_data;
};

/// Releases a record, unless it was moved elsewhere, which clears its `release`.
template <class Record>
struct released {
  released() = default;
  explicit released(Record& source) : record(source) { source.release = nullptr; }
  released(const released&) = delete;
  released& operator=(const released&) = delete;
  ~released() {
    if (record.release != nullptr) record.release(&record);
  }

  Record record{};
};

}  // namespace kvtool::python
