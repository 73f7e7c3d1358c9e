// Declaring one command's flags. A thin cover over CLI11, which is slow to compile: parser.cpp alone includes it.
#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace CLI {
class App;
}

namespace edgewise::cli {

/// The command line is wrong, whatever the files hold.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The two sides of an '='.
using Assignment = std::pair<std::string, std::string>;

/// For int, int64_t and double. Throws UsageError, naming the flag.
template <typename Number>
Number parse_number(const std::string& flag, const std::string& text, Number lowest, Number highest);
std::vector<std::string> split_at_commas(const std::string& text);

/// Every value reaches us as the text that was typed: CLI11's own conversions would split a bracketed name, and read
/// 010 as octal. Targets must outlive `parse`.
class Parser {
 public:
  using Take = std::function<void(const std::string&)>;

  Parser(const std::string& command, const std::string& description, const std::string& examples);
  ~Parser();

  /// Puts the flags that follow under a heading.
  void group(const std::string& heading);

  /// Flags declared by `declare` are also added to `words` when they are given, to be passed on to another process.
  void recording(std::vector<std::string>& words, const std::function<void()>& declare);

  void flag(const std::string& name, const std::string& help, const std::function<void()>& set);
  void flag(const std::string& name, const std::string& help, bool& target);

  /// `take` is called once for each time that the flag is given. `name` may be a list, such as "-o,--output".
  void value(const std::string& name, const std::string& kind, const std::string& help, const Take& take);
  void text(const std::string& name, const std::string& kind, const std::string& help, std::string& target);
  /// A flag or, if its name has no dashes, a positional argument that must be given exactly once.
  void required(const std::string& name, const std::string& kind, const std::string& help, std::string& target);
  void list(const std::string& name, const std::string& kind, const std::string& help,
            std::vector<std::string>& target);
  void assignments(const std::string& name, const std::string& form, const std::string& help,
                   std::vector<Assignment>& target);
  /// Takes the positional arguments that are left.
  void rest(const std::string& name, const std::string& help, std::vector<std::string>& target);

  template <typename Target, typename Number>
  void number(const std::string& name, const std::string& help, Target& target, Number lowest, Number highest) {
    value(name, std::is_integral_v<Number> ? "N" : "X", help,
          [=, &target](const std::string& text) { target = parse_number(name, text, lowest, highest); });
  }

  /// False if help was asked for, and has been printed.
  bool parse(const std::vector<std::string>& arguments, std::ostream& out);

 private:
  std::unique_ptr<CLI::App> app_;
  std::vector<std::string>* record_ = nullptr;
};

}  // namespace edgewise::cli
