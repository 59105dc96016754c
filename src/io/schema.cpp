#include "io/schema.hpp"

#include <filesystem>
#include <map>

#include "io/file/packing.hpp"

namespace kvtool::io {

std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

std::string_view format_name(file_format format) {
  switch (format) {
    case file_format::npy: return "npy";
    case file_format::raw: return "raw";
    case file_format::csv: return "csv";
    case file_format::tsv: return "tsv";
    case file_format::json: return "json";
    case file_format::jsonl: return "jsonl";
    case file_format::lines: return "lines";
    case file_format::parquet: return "parquet";
    case file_format::arrow: return "arrow";
    case file_format::table: break;
  }
  return "table";
}

std::string extension_of(const std::string& path) {
  const std::filesystem::path name(path);
  return lower_case((packing_of_path(path) ? name.stem() : name).extension());
}

std::optional<file_format> format_of_path(const std::string& path) {
  static const std::map<std::string, file_format> known{
      {".npy", file_format::npy},         {".csv", file_format::csv},
      {".tsv", file_format::tsv},         {".json", file_format::json},
      {".jsonl", file_format::jsonl},     {".ndjson", file_format::jsonl},
      {".txt", file_format::lines},       {".log", file_format::lines},
      {".parquet", file_format::parquet}, {".pq", file_format::parquet},
      {".arrow", file_format::arrow},     {".feather", file_format::arrow},
      {".ipc", file_format::arrow}};
  const auto found = known.find(extension_of(path));
  return found != known.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace kvtool::io
