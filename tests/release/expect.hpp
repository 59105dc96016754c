// The checks of the frozen program, which uses nothing but the standard library and kvtool.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <stdexcept>
#include <string>

#define EXPECT(...) release::expect((__VA_ARGS__), __FILE__, __LINE__)
#define EXPECT_THROWS(type, ...) \
  EXPECT(release::throws<type>([&] { static_cast<void>(__VA_ARGS__); }))

namespace release {

inline void expect(bool holds, const char* file, int line) {
  if (!holds) throw std::logic_error(std::string(file) + ":" + std::to_string(line) + " fails");
}

template <class Error, class Call>
bool throws(Call call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

/// Whether `rows` starts with these numbers.
template <class Range>
bool starts(const Range& rows, std::initializer_list<double> expected) {
  return rows.size() >= expected.size() &&
         std::equal(expected.begin(), expected.end(), rows.begin(), [](double wanted, auto found) {
           return static_cast<double>(static_cast<typename Range::value_type>(found)) == wanted;
         });
}

template <class Range>
bool is(const Range& rows, std::initializer_list<double> expected) {
  return rows.size() == expected.size() && starts(rows, expected);
}

}  // namespace release
