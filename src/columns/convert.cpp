#include "columns/convert.hpp"

#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/pipeline/numbers.hpp>

#include <array>
#include <string>
#include <utility>

#include "base/parallel.hpp"
#include "columns/elements.hpp"
#include "columns/missing.hpp"

namespace kvtool::detail {
namespace {

bool holds_all_of(dtype wide, dtype narrow) {
  if (wide == narrow) return true;
  if (is_text(narrow)) return false;
  if (narrow == dtype::boolean) return true;
  if (size_of(wide) <= size_of(narrow)) return false;
  if (is_float(wide)) return true;
  return !is_float(narrow) && (is_signed_integer(wide) || !is_signed_integer(narrow));
}

/// Returns the first row that has no exact equal, or the size.
template <class To, class From>
std::size_t convert_rows(const From* source, std::size_t rows, To* out) {
  for (std::size_t row = 0; row < rows; ++row) {
    if (!always_holds<To, From>() && !holds_number<To>(+source[row])) return row;
    out[row] = static_cast<To>(+source[row]);
  }
  return rows;
}

/// Rounds floats to a 16-bit type.
column rounded(column_view source, dtype target) {
  column result(target, source.size());
  parallel_rows(source.size(),
                [values = value_reader(source), target, out = result.bytes()](std::size_t row) {
                  store_real(out, target, row, values.real(row));
                });
  return result;
}

column widened(column_view halves) {
  column result(dtype::f32, halves.size());
  parallel_rows(halves.size(), [in = halves.bytes(), format = format_of(halves.type()),
                                out = result.bytes()](std::size_t row) {
    store(out, row, format.widen(load<std::uint16_t>(in, row)));
  });
  return result;
}

[[noreturn]] void fail_inexact(column_view source, std::size_t row, dtype target) {
  throw invalid_argument("the " + std::string(name_of(source.type())) + " value " +
                         describe(source, row) + " has no exact equal of type " +
                         std::string(name_of(target)) + "; give both inputs one type");
}

}  // namespace

std::optional<dtype> common_type(dtype a, dtype b) {
  if (a == b) return a;
  constexpr std::array narrowest_first{dtype::u8,  dtype::i8,  dtype::u16, dtype::i16, dtype::u32,
                                       dtype::i32, dtype::f32, dtype::u64, dtype::i64, dtype::f64};
  for (const dtype candidate : narrowest_first) {
    if (holds_all_of(candidate, a) && holds_all_of(candidate, b)) return candidate;
  }
  return std::nullopt;
}

dtype common_key_type(dtype a, dtype b) {
  if (const auto common = common_type(a, b)) return *common;
  throw invalid_argument("keys of type " + std::string(name_of(a)) + " and " +
                         std::string(name_of(b)) +
                         " have no type that holds both exactly; give both inputs one key type");
}

void require_numbers(column_view elements, std::string_view role) {
  if (is_text(elements.type()))
    throw invalid_argument(std::string(role) + " must be numbers, not strings");
}

converted::converted(column_view source, dtype target) : view_(source) {
  if (source.type() == target) return;
  if (is_text(source.type()) || is_text(target)) require_type(target, source.type());
  if (source.type() == dtype::boolean && target == dtype::u8) {
    view_ = column_view(target, source.bytes(), source.size())
                .with_validity(source.validity(), source.validity_offset());
    return;
  }
  if (source.validity() != nullptr) {
    // What a missing row holds need have no equal.
    copy_ = std::move(converted(filled(source), target).copy_);
    copy_missing(source, copy_);
  } else if (is_half(source.type())) {
    copy_ = widened(source);
    if (target != dtype::f32) copy_ = std::move(converted(copy_, target).copy_);
  } else if (is_half(target)) {
    const converted wanted(source, dtype::f64);
    copy_ = rounded(wanted, target);
    for (std::size_t row = 0; row < source.size(); ++row) {
      const auto value = load<double>(wanted.view().bytes(), row);
      if (value == value && value != value_reader(copy_).real(row))
        fail_inexact(source, row, target);
    }
  } else {
    copy_ = column(target, source.size());
    const std::size_t inexact = with_type(source.type(), [&](auto from) {
      return with_type(target, [&](auto to) {
        return convert_rows(typed<decltype(from)>(source.bytes()), source.size(),
                            typed<decltype(to)>(copy_.bytes()));
      });
    });
    for (std::size_t row = 0; target == dtype::boolean && row < inexact; ++row) {
      if (load<std::uint8_t>(copy_.bytes(), row) > 1) fail_inexact(source, row, target);
    }
    if (inexact != source.size()) fail_inexact(source, inexact, target);
  }
  view_ = copy_.view();
}

column narrowed(column result, dtype type) {
  if (result.type() == type) return result;
  if (!is_float(result.type())) return retyped(std::move(result), type);
  column narrow = rounded(result, type);
  copy_missing(result, narrow);
  return narrow;
}

}  // namespace kvtool::detail
