// Prints docs/operators.md from the readers' and the backends' own tables.

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "formats/reader.h"
#include "runtime/settings.h"

namespace edgewise {
namespace {

constexpr std::string_view kIntroduction = R"(# Operators

Each reader lowers its format's operators into a small set of Edgewise's own, and backends run those. CpuRef runs them
all. Another backend takes the types that are listed for it, and may still refuse a node over its attributes or its
shapes, which leaves that node to the next backend. The types are those of Edgewise's operator, which is often a family:
a backend that takes Binary need not take every binary function. `edgewise bench MODEL --profile` shows where each node
ran. A row without backends leaves no node to run.

This page is generated from the code's tables by `cmake --build --preset release --target operators_doc`.
)";

constexpr std::string_view kNone = "no";

std::vector<std::string_view> split(std::string_view list) {
  std::vector<std::string_view> names;
  while (!list.empty()) {
    names.push_back(list.substr(0, list.find(", ")));
    list.remove_prefix(std::min(list.size(), names.back().size() + 2));
  }
  return names;
}

/// Tells an operator's name from a remark such as "a constant".
bool is_operator(std::string_view name) { return !name.empty() && name[0] >= 'A' && name[0] <= 'Z'; }

std::string types_of(const std::vector<Capability>& capabilities, std::string_view op) {
  std::vector<std::string_view> types;
  for (const Capability& capability : capabilities) {
    if (capability.op == op) types.push_back(capability.types);
  }
  return types.empty() ? std::string(kNone) : fmt::format("{}", fmt::join(types, ", "));
}

/// The types in which a backend runs a list of operators, naming them only where they differ.
std::string support(const Backend& backend, std::string_view list) {
  if (!is_operator(list)) return "";
  const std::vector<Capability> capabilities = backend.capabilities();
  if (capabilities.empty()) return "all";
  std::set<std::string> distinct;
  std::vector<std::string> named;
  for (const std::string_view op : split(list)) {
    distinct.insert(types_of(capabilities, op));
    named.push_back(fmt::format("{}: {}", op, types_of(capabilities, op)));
  }
  return distinct.size() == 1 ? *distinct.begin() : fmt::format("{}", fmt::join(named, "; "));
}

void print_head(std::string_view title, size_t count, std::vector<std::string_view> columns, const Backends& backends) {
  for (const auto& backend : backends) columns.push_back(backend->name());
  fmt::print("\n## {} ({})\n\n| {} |\n|{}|\n", title, count, fmt::join(columns, " | "),
             fmt::join(std::vector<std::string_view>(columns.size(), "---"), "|"));
}

void print_row(std::vector<std::string> cells, std::string_view operators, const Backends& backends) {
  for (const auto& backend : backends) cells.push_back(support(*backend, operators));
  fmt::print("| {} |\n", fmt::join(cells, " | "));
}

void print_format(std::string_view title, std::vector<SupportedOperator> rows, const Backends& backends) {
  std::ranges::stable_sort(rows, {}, &SupportedOperator::name);
  print_head(title, rows.size(), {"Operator", "Runs mainly as"}, backends);
  for (const SupportedOperator& row : rows) {
    print_row({fmt::format("`{}`", row.name), std::string(row.lowers_to)}, row.lowers_to, backends);
  }
}

void print_page() {
  Backends backends = all_backends();
  std::erase_if(backends, [](const auto& backend) { return backend->name() == "Npu"; });  // That is up to its vendor.
  const std::pair<std::string_view, std::vector<SupportedOperator>> formats[] = {
      {"TFLite", tflite::supported_operators()},
      {"ONNX", onnx::supported_operators()},
  };
  std::set<std::string_view> own;
  for (const auto& [title, rows] : formats) {
    for (const SupportedOperator& row : rows) {
      std::ranges::copy_if(split(row.lowers_to), std::inserter(own, own.end()), is_operator);
    }
  }
  for (const auto& backend : backends) {
    for (const Capability& capability : backend->capabilities()) own.insert(capability.op);
  }

  fmt::print("{}", kIntroduction);
  print_head("Edgewise's own", own.size(), {"Operator"}, backends);
  for (const std::string_view op : own) print_row({std::string(op)}, op, backends);
  for (const auto& [title, rows] : formats) print_format(title, rows, backends);
}

}  // namespace
}  // namespace edgewise

int main() { edgewise::print_page(); }
