#include "cli/common/parser.h"

#include <ostream>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "base/number_text.h"
#include "base/text.h"

namespace edgewise::cli {
namespace {

CLI::Option* add_option(CLI::App& app, const std::string& name, const std::string& kind, const std::string& help,
                        const Parser::Take& take) {
  const auto take_all = [take](const CLI::results_t& results) {
    std::ranges::for_each(results, take);
    return true;
  };
  return app.add_option(name, take_all, help)->type_name(kind)->take_all();
}

std::string suggested_flag(const CLI::App& app) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  const std::vector<std::string> unknown = app.remaining();
  return unknown.empty() ? "" : suggestion(unknown.front().substr(0, unknown.front().find('=')), flags);
}

}  // namespace

template <typename Number>
Number parse_number(const std::string& flag, const std::string& text, Number lowest, Number highest) {
  const std::optional<Number> value = number_in<Number>(text);
  if (!value || !(*value >= lowest && *value <= highest)) {
    throw UsageError(fmt::format("{} takes a {}number from {} to {}, not '{}'", flag,
                                 std::is_integral_v<Number> ? "whole " : "", lowest, highest, text));
  }
  return *value;
}
template int parse_number(const std::string&, const std::string&, int, int);
template int64_t parse_number(const std::string&, const std::string&, int64_t, int64_t);
template double parse_number(const std::string&, const std::string&, double, double);

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> parts = split(text, ',');
  if (parts.size() > 1 && parts.back().empty()) parts.pop_back();
  for (std::string& part : parts) part = std::string(trimmed(part));
  return parts;
}

Parser::Parser(const std::string& command, const std::string& description, const std::string& examples)
    : app_(std::make_unique<CLI::App>(description, "edgewise " + command)) {
  app_->footer("Examples:\n" + examples);
  app_->get_formatter()->column_width(30);
}

Parser::~Parser() = default;

void Parser::group(const std::string& heading) { app_->option_defaults()->group(heading); }

void Parser::recording(std::vector<std::string>& words, const std::function<void()>& declare) {
  std::vector<std::string>* outer = std::exchange(record_, &words);
  declare();
  record_ = outer;
}

void Parser::flag(const std::string& name, const std::string& help, const std::function<void()>& set) {
  const auto note = [=, record = record_] {
    if (record != nullptr) record->push_back(name);
    set();
  };
  app_->add_flag_callback(name, note, help);
}

void Parser::flag(const std::string& name, const std::string& help, bool& target) {
  flag(name, help, [&target] { target = true; });
}

void Parser::value(const std::string& name, const std::string& kind, const std::string& help, const Take& take) {
  add_option(*app_, name, kind, help, [=, record = record_](const std::string& text) {
    if (record != nullptr && name.starts_with("--") && !text.empty()) record->push_back(name + "=" + text);
    take(text);
  });
}

void Parser::text(const std::string& name, const std::string& kind, const std::string& help, std::string& target) {
  value(name, kind, help, [&target](const std::string& text) { target = text; });
}

void Parser::required(const std::string& name, const std::string& kind, const std::string& help, std::string& target) {
  add_option(*app_, name, kind, help, [&target](const std::string& text) { target = text; })
      ->multi_option_policy(CLI::MultiOptionPolicy::Throw)
      ->required();
}

void Parser::list(const std::string& name, const std::string& kind, const std::string& help,
                  std::vector<std::string>& target) {
  value(name, kind, help, [&target](const std::string& text) {
    for (const std::string& part : split_at_commas(text)) target.push_back(part);
  });
}

void Parser::assignments(const std::string& name, const std::string& form, const std::string& help,
                         std::vector<Assignment>& target) {
  value(name, form, help + "; may be repeated", [=, &target](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos) throw UsageError(fmt::format("{} takes {}, not '{}'", name, form, text));
    target.emplace_back(text.substr(0, equals), text.substr(equals + 1));
  });
}

void Parser::rest(const std::string& name, const std::string& help, std::vector<std::string>& target) {
  add_option(*app_, name, "", help, [&target](const std::string& text) { target.push_back(text); })
      ->expected(1, -1)
      ->allow_extra_args();
}

bool Parser::parse(const std::vector<std::string>& arguments, std::ostream& out) {
  try {
    app_->parse(std::vector(arguments.rbegin(), arguments.rend()));
    return true;
  } catch (const CLI::CallForHelp&) {
    out << app_->help();
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}{}; see '{} --help'", error.what(), suggested_flag(*app_), app_->get_name()));
  }
}

}  // namespace edgewise::cli
