#include "aot/interpreter_files.h"

#include <fmt/format.h>

#include "aot/c_text.h"
#include "aot/sources.h"

namespace edgewise::aot {
namespace {

constexpr std::string_view kModelHeaderText = R"(#ifndef {NAME}_H_
#define {NAME}_H_

#include "micro/interpreter/interpreter.h"

#ifdef __cplusplus
extern "C" {{
#endif

#define {NAME}_ARENA_BYTES {arena}
#define {NAME}_DEFINE_ARENA(name) static uint64_t name[{NAME}_ARENA_BYTES / 8]

/// The file and the operators that it uses, for ew_interpreter_init. tflite::GetModel takes its `data`.
extern const ew_model {name}_model;

#ifdef __cplusplus
}}
#endif

#endif  // {NAME}_H_
)";

constexpr std::string_view kModelText = R"(#include "{name}.h"

#ifdef __GNUC__
__attribute__((aligned(16)))
#endif
static const union {{
  uint8_t bytes[{size}];
  uint64_t alignment;
}} kFile = {{{{
{bytes}}}}};

static const ew_operator* const kOperators[] = {{
{operators}    NULL}};

const ew_model {name}_model = {{kFile.bytes, sizeof(kFile.bytes), kOperators, {count}}};
)";

constexpr std::string_view kLibraryText =
    R"(# include() this file, and link {name}_bundle to your firmware, with edgewise_tflm for TFLite Micro's interface.
if(NOT TARGET edgewise_interpreter)
  add_subdirectory("${{CMAKE_CURRENT_LIST_DIR}}/micro" edgewise_micro)
endif()
add_library({name}_bundle STATIC "${{CMAKE_CURRENT_LIST_DIR}}/{name}.c")
target_include_directories({name}_bundle PUBLIC "${{CMAKE_CURRENT_LIST_DIR}}")
target_link_libraries({name}_bundle PUBLIC edgewise_interpreter)
)";

}  // namespace

Files interpreter_files(const LoadedModel& model, const InterpreterNeeds& needs, const std::string& name) {
  std::string operators;
  for (const std::string& op : needs.operators) operators += fmt::format("    &{},\n", op);
  const auto fill = [&](std::string_view text, const std::string& bytes = "") {
    using fmt::arg;
    return fmt::format(fmt::runtime(text), arg("name", name), arg("NAME", upper_case(name)),
                       arg("arena", needs.arena_bytes), arg("size", model.file().size()), arg("bytes", bytes),
                       arg("operators", operators), arg("count", needs.operators.size()));
  };
  Files files = {{name + ".h", fill(kModelHeaderText)},
                 {name + ".c", fill(kModelText, c_values(DataType::UInt8, model.file().span(), 4))}};
  constexpr std::string_view kTflmHeaders = "micro/tflm/tensorflow/";
  for (const auto& [path, text] : micro_sources()) {
    if (path.starts_with("micro/board/") || path == "micro/self_test.h") continue;
    files.emplace(path.starts_with(kTflmHeaders) ? path.substr(kTflmHeaders.find("tensorflow")) : path, text);
  }
  for (auto& [path, text] : files) text = marked(path, text);
  files[name + "_bundle.cmake"] = fill(kLibraryText);
  return files;
}

}  // namespace edgewise::aot
