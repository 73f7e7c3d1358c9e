// Where each of the schema's option tables keeps the fields of Options.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "formats/tflite/options.h"

namespace edgewise::tflite {

/// monostate stands for a field that cannot change the result. One that can, and has no place here, is refused.
using OptionField = std::variant<std::monostate, bool Options::*, uint8_t Options::*, int32_t Options::*,
                                 int64_t Options::*, float Options::*, Padding Options::*, Activation Options::*,
                                 TfliteType Options::*, std::string Options::*, std::vector<int32_t> Options::*,
                                 std::vector<int64_t> Options::*, std::vector<float> Options::*>;

struct OptionLayout {
  /// The schema's name for the table, less "Options".
  std::string_view name;
  /// An operator has two unions of tables, as the first filled up. This is 1 or 2.
  int union_number;
  uint8_t tag;
  std::vector<OptionField> fields;  ///< By slot.
};

/// The tables that have fields of use.
std::span<const OptionLayout> option_layouts();
/// That of the builtin with this name, or null.
const OptionLayout* layout_of(std::string name);

}  // namespace edgewise::tflite
