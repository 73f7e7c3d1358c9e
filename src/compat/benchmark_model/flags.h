// The tool's flags, parsed by its own rules: only --name=value, and the first of a repeated flag wins.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace edgewise::compat::benchmark {

class Flags {
 public:
  /// Throws InvalidArgument for a value of the wrong type.
  explicit Flags(const std::vector<std::string>& arguments);

  /// A name that is not in the table is a programming error.
  bool given(std::string_view name) const { return position(name) < values_.size(); }
  /// Among the flags that were given; past them all if it was not.
  size_t position(std::string_view name) const;
  std::string text(std::string_view name) const;
  double number(std::string_view name) const;
  int integer(std::string_view name) const;
  bool on(std::string_view name) const { return text(name) == "1"; }

  const std::vector<std::string>& unconsumed() const { return unconsumed_; }
  bool wants_help() const;
  /// "Label: [value]" for each flag that is to be echoed.
  std::vector<std::string> echo() const;
  /// About flags that were given, and do nothing here.
  std::vector<std::string> warnings() const;

 private:
  std::vector<std::pair<std::string, std::string>> values_;
  std::vector<std::string> unconsumed_;
};

std::string usage();

}  // namespace edgewise::compat::benchmark
