#include "formats/tflite/parse_options.h"

#include <algorithm>

#include "formats/tflite/operators.h"
#include "formats/tflite/option_layouts.h"
#include "formats/tflite/schema.h"

namespace edgewise::tflite {
namespace {

/// Reads one field into Options, which already holds its default.
struct OptionReader {
  void operator()(std::monostate) const {}
  void operator()(bool Options::*field) const { options.*field = table.flag(slot, options.*field); }
  void operator()(std::string Options::*field) const { options.*field = table.text(slot); }
  template <typename T>
  void operator()(std::vector<T> Options::*field) const {
    options.*field = table.numbers<T>(slot);
  }
  template <typename T>
  void operator()(T Options::*field) const {
    options.*field = table.scalar<T>(slot, options.*field);
  }

  const FlatTable& table;
  int slot;
  Options& options;
};

/// Tables that only repeat the tensors' types or give a hint. The writer leaves them out, so option_layouts.cpp does.
const OptionLayout* redundant_layout_of(std::string_view name) {
  static const std::map<std::string_view, OptionLayout> layouts = {
      {"CAST", {"Cast", 1, 37, {{}, {}}}},                             // TFLite goes by the tensors' types too.
      {"SPARSE_TO_DENSE", {"SparseToDense", 1, 50, {OptionField()}}},  // Indices are always checked.
      {"SHAPE", {"Shape", 1, 55, {&Options::mode}}},
      {"UNIQUE", {"Unique", 1, 80, {&Options::mode}}},
  };
  const auto found = layouts.find(name);
  return found != layouts.end() ? &found->second : nullptr;
}

/// These two return what is left unread, or blank.
std::string read_own_table(const FlatTable& table, const OptionLayout& layout, Options& options) {
  auto slot = 0;
  for (const OptionField& field : layout.fields) std::visit(OptionReader{table, slot++, options}, field);
  if (layout.name == "FullyConnected" && table.bytes(slot++).size() > 0) return "the option quant_spec";
  const std::optional<int> unknown = table.first_present(slot);
  return unknown ? fmt::format("field {} of {}Options", *unknown, layout.name) : "";
}

/// TFLite passes over a table that is not the operator's own, but whoever wrote it meant something by it.
std::string describe_foreign_table(const FlatTable& table, int union_number, uint8_t tag) {
  const std::optional<int> slot = table.first_present(0);
  if (!slot) return "";
  for (const OptionLayout& layout : option_layouts()) {
    if (layout.union_number != union_number || layout.tag != tag) continue;
    return fmt::format("field {} of {}Options, which is another operator's table,", *slot, layout.name);
  }
  return fmt::format("field {} of table {} of BuiltinOptions{}", *slot, tag, union_number == 1 ? "" : "2");
}

}  // namespace

void parse_options(const FlatTable& table, TfliteOperator& op) {
  using namespace schema::operation;
  const auto note = [&](const std::string& unread) {
    if (op.unread.empty()) op.unread = unread;
  };
  const std::string name = op.code == kCustom ? "" : name_of(op);
  const OptionLayout* own = layout_of(name);
  if (own == nullptr) own = redundant_layout_of(name);
  for (const int union_number : {1, 2}) {
    const auto tag = table.scalar<uint8_t>(union_number == 1 ? kOptionsTag : kOptions2Tag);
    if (tag == 0) continue;
    const FlatTable options = table.table(union_number == 1 ? kOptions : kOptions2);
    const bool is_own = own != nullptr && own->union_number == union_number && own->tag == tag;
    note(is_own ? read_own_table(options, *own, op.options) : describe_foreign_table(options, union_number, tag));
  }
  if (op.code != kCustom && op.custom_options.size() > 0) note("custom_options on a builtin operator");
  if (const auto format = table.scalar<uint8_t>(kCustomOptionsFormat))
    note(fmt::format("custom_options_format {}", format));
  if (const auto unknown = table.first_present(kSlotCount)) note(fmt::format("field {} of Operator", *unknown));
}

}  // namespace edgewise::tflite
