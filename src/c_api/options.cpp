#include "c_api/options.h"

#include <algorithm>

#include "base/error.h"
#include "base/number_text.h"
#include "base/text.h"
#include "runtime/option_table.h"

namespace edgewise::c_api {
namespace {

template <typename Number>
void parse(std::string_view text, Number& target) {
  const std::optional<Number> number = number_in<Number>(text);
  if (!number)
    fail(ErrorKind::InvalidArgument, "'{}' is not a {}number", text, std::is_integral_v<Number> ? "whole " : "");
  target = *number;
}

void parse(std::string_view text, bool& target) {
  if (text != "0" && text != "1") fail(ErrorKind::InvalidArgument, "'{}' is neither 0 nor 1", text);
  target = text == "1";
}

void parse(std::string_view text, std::optional<bool>& target) { parse(text, target.emplace()); }
void parse(std::string_view text, std::string& target) { target = text; }

void parse(std::string_view text, std::vector<std::string>& target) {
  target = text.empty() ? std::vector<std::string>() : split(text, ',');
}

void parse(std::string_view text, std::vector<std::pair<std::string, std::string>>& target) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) fail(ErrorKind::InvalidArgument, "'{}' is not of the form KEY=VALUE", text);
  target.emplace_back(text.substr(0, equals), text.substr(equals + 1));
}

/// Each key gives one pair, so that of `npu_options` is singular.
std::string_view key_of(std::string_view name) { return name == "npu_options" ? "npu_option" : name; }

void set_option(std::string_view key, std::string_view value, SessionOptions& options) {
  std::vector<std::string> keys;
  for_each_option([&](const auto& option) {
    if (keys.emplace_back(key_of(option.name)) != key) return;
    try {
      parse(value, options.*option.member);
    } catch (const Error& error) {
      throw with_context(error, key);
    }
  });
  if (std::ranges::count(keys, key) == 0)
    fail(ErrorKind::InvalidArgument, "there is no option '{}'{}", key, suggestion(key, keys));
}

}  // namespace

SessionOptions parse_options(std::span<const edgewise_option> given) {
  SessionOptions options;
  for (const auto& [key, value] : given) {
    if (key == nullptr || value == nullptr) fail(ErrorKind::InvalidArgument, "an option's key or value is null");
    set_option(key, value, options);
  }
  return options;
}

}  // namespace edgewise::c_api
