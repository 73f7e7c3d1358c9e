#include "c_api/options.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace edgewise::c_api {
namespace {

template <typename Number>
void parse(std::string_view text, Number& target) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), target);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail(ErrorKind::InvalidArgument, "'{}' is not a {}number", text, std::is_integral_v<Number> ? "whole " : "");
  }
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

template <auto Field>
void set(std::string_view text, SessionOptions& options) {
  parse(text, options.*Field);
}

struct Setting {
  std::string_view key;
  void (*set)(std::string_view text, SessionOptions& options);
};

constexpr Setting kSettings[] = {
    {"backends", set<&SessionOptions::backends>},
    {"threads", set<&SessionOptions::threads>},
    {"exact", set<&SessionOptions::exact>},
    {"strict", set<&SessionOptions::strict>},
    {"fp16", set<&SessionOptions::fp16>},
    {"timeout_seconds", set<&SessionOptions::timeout_seconds>},
    {"max_delegated_partitions", set<&SessionOptions::max_delegated_partitions>},
    {"min_nodes_per_partition", set<&SessionOptions::min_nodes_per_partition>},
    {"opencl_library", set<&SessionOptions::opencl_library>},
    {"npu_delegate", set<&SessionOptions::npu_delegate>},
    {"npu_option", set<&SessionOptions::npu_options>},
    {"signature", set<&SessionOptions::signature>},
    {"outputs", set<&SessionOptions::outputs>},
    {"carry", set<&SessionOptions::carry>},
};

const Setting& setting_named(std::string_view key) {
  const Setting* found = std::ranges::find(kSettings, key, &Setting::key);
  if (found != std::end(kSettings)) return *found;
  std::vector<std::string> keys;
  for (const Setting& setting : kSettings) keys.emplace_back(setting.key);
  fail(ErrorKind::InvalidArgument, "there is no option '{}'{}", key, suggestion(key, keys));
}

}  // namespace

SessionOptions parse_options(std::span<const edgewise_option> given) {
  SessionOptions options;
  for (const auto& [key, value] : given) {
    if (key == nullptr || value == nullptr) fail(ErrorKind::InvalidArgument, "an option's key or value is null");
    const Setting& setting = setting_named(key);
    try {
      setting.set(value, options);
    } catch (const Error& error) {
      throw with_context(error, key);
    }
  }
  return options;
}

}  // namespace edgewise::c_api
