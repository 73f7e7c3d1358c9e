#include "base/limits.h"

#include <array>
#include <atomic>
#include <charconv>
#include <cstdlib>

#include "base/os/process.h"
#include "base/text.h"
#include "edgewise/limits.h"

namespace edgewise {
namespace {

struct LimitRange {
  std::string_view name;
  int64_t initial;
  int64_t highest;
};

// In the order of `Limit`.
constexpr std::array<LimitRange, 6> kLimitRanges = {{
    {"tensor_bytes", int64_t{4} << 30, int64_t{16} << 30},
    {"arena_bytes", int64_t{8} << 30, int64_t{1} << 40},
    {"rank", kMaxRank, kMaxRank},
    {"nodes", 1'000'000, 100'000'000},
    {"nesting", 32, 256},                // Each level takes room on the caller's stack.
    {"image_pixels", 1 << 28, 1 << 28},  // More than any camera takes. The decoder counts bytes in an int.
}};

size_t limit_named(std::string_view name) {
  std::vector<std::string> names;
  for (const LimitRange& range : kLimitRanges) {
    if (range.name == name) return names.size();
    names.emplace_back(range.name);
  }
  fail(ErrorKind::InvalidArgument, "there is no limit '{}'{}; choose from {}", name, suggestion(name, names),
       join(names, ", "));
}

/// A whole number, which K, M or G after it multiplies by a power of 1,024.
int64_t parse_amount(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const std::string unit = lower_case(text.substr(end - text.data()));
  const int shift = unit == "k" ? 10 : unit == "m" ? 20 : unit == "g" ? 30 : 0;
  if (error != std::errc() || (shift == 0 && !unit.empty()) ||
      __builtin_mul_overflow(value, int64_t{1} << shift, &value)) {
    fail(ErrorKind::InvalidArgument, "'{}' is not an amount such as 5000 or 64M", text);
  }
  return value;
}

class LimitValues {
 public:
  LimitValues() {
    for (size_t i = 0; i < values_.size(); ++i) values_[i] = kLimitRanges[i].initial;
    const std::string settings = environment_variable("EDGEWISE_LIMITS").value_or("");
    try {
      for (const std::string& setting : split(settings, ',')) {
        if (trimmed(setting).empty()) continue;
        const std::vector<std::string> sides = split(setting, '=');
        if (sides.size() != 2) fail(ErrorKind::InvalidArgument, "'{}' is not of the form NAME=VALUE", setting);
        set(limit_named(trimmed(sides[0])), parse_amount(trimmed(sides[1])));
      }
    } catch (const Error& error) {
      throw with_context(error, "EDGEWISE_LIMITS");
    }
  }

  int64_t get(size_t index) const { return values_[index].load(std::memory_order_relaxed); }

  void set(size_t index, int64_t value) {
    const LimitRange& range = kLimitRanges[index];
    if (value < 1 || value > range.highest) {
      fail(ErrorKind::InvalidArgument, "the limit {} can be from 1 to {}, not {}", range.name, range.highest, value);
    }
    values_[index].store(value, std::memory_order_relaxed);
  }

 private:
  std::array<std::atomic<int64_t>, kLimitRanges.size()> values_;
};

LimitValues& limit_values() {
  static LimitValues values;
  return values;
}

}  // namespace

int64_t limit(Limit which) { return limit_values().get(static_cast<size_t>(which)); }
int64_t limit(std::string_view name) { return limit_values().get(limit_named(name)); }
void set_limit(std::string_view name, int64_t value) { limit_values().set(limit_named(name), value); }

void throw_over_limit(Limit which, fmt::string_view format, fmt::format_args arguments) {
  const LimitRange& range = kLimitRanges[static_cast<size_t>(which)];
  const std::string advice =
      limit(which) < range.highest ? fmt::format(", which EDGEWISE_LIMITS={}=N changes", range.name) : "";
  fail(ErrorKind::Unsupported, "{}; the limit is {}{}", fmt::vformat(format, arguments), limit(which), advice);
}

}  // namespace edgewise
