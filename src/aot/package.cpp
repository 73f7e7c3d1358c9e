#include "aot/package.h"

#include <algorithm>
#include <span>

#include <fmt/args.h>
#include <fmt/format.h>

#include "aot/c_text.h"
#include "edgewise/edgewise.h"

namespace edgewise::aot {
namespace {

// The examples define print() before these.
constexpr std::string_view kBundleExample = R"({NAME}_DEFINE_ARENA(arena);

static int run_model(void) {{
  if ({name}_self_test(arena, NULL, print) != 0) return 1;
  // Fill each input, as {name}.h describes it. Then:
  {name}_run(arena);
  return {name}_failed_layer(arena) >= 0;
}}
)";

constexpr std::string_view kInterpreterExample = R"({NAME}_DEFINE_ARENA(arena);

static int run_model(void) {{
  ew_interpreter interpreter;
  ew_error error;
  if (ew_interpreter_init(&interpreter, &{name}_model, arena, sizeof(arena), &error) != EW_OK) {{
    print(error.message);
    return 1;
  }}
  for (int32_t i = 0; i < interpreter.input_count; ++i) {{
    const ew_tensor input = ew_interpreter_input(&interpreter, i);
    memset(input.data, 0, input.bytes);
  }}
  const int failed = ew_interpreter_invoke(&interpreter) != EW_OK;
  print(failed ? "{name}: the run failed\n" : "{name}: ran\n");
  return failed;
}}
)";

struct Template {
  std::string_view path;
  std::string_view text;
};

constexpr Template kZephyr[] = {
    {"zephyr/module.yml", "name: {name}\nbuild:\n  cmake: .\n  kconfig: Kconfig\nsamples:\n  - samples\n"},
    {"Kconfig", "config EDGEWISE_{NAME}\n\tbool \"The model {name}\"\n\tselect REQUIRES_FULL_LIBC\n"},
    {"CMakeLists.txt", R"(if(CONFIG_EDGEWISE_{NAME})
  zephyr_include_directories(src)
  zephyr_library_named({name}_model)
  zephyr_library_sources({c_sources})
  zephyr_library_sources_ifdef(CONFIG_CPP{cpp_sources})
  zephyr_library_compile_options(-O2)
endif()
)"},
    {"samples/{name}/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.20)
list(APPEND EXTRA_ZEPHYR_MODULES "${{CMAKE_CURRENT_SOURCE_DIR}}/../..")
find_package(Zephyr REQUIRED HINTS $ENV{{ZEPHYR_BASE}})
project({name}_sample)
target_sources(app PRIVATE src/main.c)
)"},
    {"samples/{name}/prj.conf", "CONFIG_EDGEWISE_{NAME}=y\nCONFIG_MAIN_STACK_SIZE=4096\n"},
    {"samples/{name}/src/main.c", "{printing_example}\nint main(void) {{ return run_model(); }}\n"}};

constexpr Template kArduino[] = {{"library.properties", R"(name={name}
version={version}
author=Edgewise
maintainer=Edgewise
sentence=The model {name}.
paragraph=It needs no heap.
category=Data Processing
url=
architectures=*
includes={name}.h
)"},
                                 {"examples/{name}_example/{name}_example.ino", R"(#include <{name}.h>
#include <string.h>

static void print(const char* text) {{ Serial.print(text); }}

{example}
void setup() {{ Serial.begin(115200); }}

void loop() {{
  run_model();
  delay(5000);
}}
)"}};

constexpr Template kEspIdf[] = {
    {"idf_component.yml",
     "version: \"{version}\"\ndescription: \"The model {name}\"\ndependencies:\n  idf: \">=5.0\"\n"},
    {"CMakeLists.txt", R"(idf_component_register(INCLUDE_DIRS src SRCS{c_sources}{cpp_sources})
target_compile_options(${{COMPONENT_LIB}} PRIVATE -O2)
)"},
    {"examples/{name}/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.16)
get_filename_component(EXTRA_COMPONENT_DIRS "${{CMAKE_CURRENT_LIST_DIR}}/../.." ABSOLUTE)
include($ENV{{IDF_PATH}}/tools/cmake/project.cmake)
project({name}_example)
)"},
    {"examples/{name}/sdkconfig.defaults", "CONFIG_ESP_MAIN_TASK_STACK_SIZE=8192\n"},
    {"examples/{name}/main/CMakeLists.txt", "idf_component_register(SRCS main.c)\n"},
    {"examples/{name}/main/main.c", "{printing_example}\nvoid app_main(void) {{ run_model(); }}\n"}};

constexpr Template kCmsisPack[] = {
    {"Edgewise.{name}.pdsc", R"(<package schemaVersion="1.7.27">
  <vendor>Edgewise</vendor>
  <name>{name}</name>
  <description>The model {name}</description>
  <url></url>
  <releases>
    <release version="{version}">Written by edgewise compile.</release>
  </releases>
  <components>
    <component Cclass="Machine Learning" Cgroup="Edgewise" Csub="Model {short_name}" Cversion="{version}">
      <description>The model {name}</description>
      <files>
        <file category="include" name="src/"/>
{pack_files}        <file category="sourceC" name="example/main.c" attr="template" select="Run {name}"/>
      </files>
    </component>
  </components>
</package>
)"},
    {"example/main.c", "{printing_example}\nint main(void) {{ return run_model(); }}\n"}};

constexpr Template kPico[] = {
    {"CMakeLists.txt", R"(# add_subdirectory() this folder after pico_sdk_init(), and link {name}_model.
add_library({name}_model STATIC{c_sources}{cpp_sources})
target_include_directories({name}_model PUBLIC src)
target_compile_options({name}_model PRIVATE -O2 -ffunction-sections -fdata-sections)
)"},
    {"example/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.13)
include($ENV{{PICO_SDK_PATH}}/external/pico_sdk_import.cmake)
project({name}_example C CXX ASM)
pico_sdk_init()
add_subdirectory(.. {name}_model)
add_executable({name}_example main.c)
target_link_libraries({name}_example pico_stdlib {name}_model)
pico_add_extra_outputs({name}_example)
)"},
    {"example/main.c", R"(#include <pico/stdlib.h>
{printing_example}
int main(void) {{
  stdio_init_all();
  return run_model();
}}
)"}};

struct PackageKind {
  std::string_view name;
  std::span<const Template> templates;
};

constexpr PackageKind kPackageKinds[] = {
    {"zephyr", kZephyr}, {"arduino", kArduino}, {"esp-idf", kEspIdf}, {"cmsis-pack", kCmsisPack}, {"pico", kPico}};

}  // namespace

std::vector<std::string> package_kinds() {
  std::vector<std::string> names;
  for (const PackageKind& kind : kPackageKinds) names.emplace_back(kind.name);
  return names;
}

Files package_files(std::string_view kind, const Files& library, const std::string& name, bool interprets) {
  Files files;
  std::string c_sources;
  std::string cpp_sources;
  std::string pack_files;
  for (const auto& [path, text] : library) {
    const bool is_c = path.ends_with(".c");
    if (is_c || path.ends_with(".h") || path.ends_with(".cpp")) files["src/" + path] = text;
    if (!is_c && !path.ends_with(".cpp")) continue;
    (is_c ? c_sources : cpp_sources) += "\n    src/" + path;
    pack_files +=
        fmt::format("        <file category=\"{}\" name=\"src/{}\"/>\n", is_c ? "sourceC" : "sourceCpp", path);
  }
  fmt::dynamic_format_arg_store<fmt::format_context> values;
  const auto define = [&](const char* key, const std::string& value) { values.push_back(fmt::arg(key, value)); };
  const auto fill = [&](std::string_view text) { return fmt::vformat(text, values); };
  define("name", name);
  define("short_name", name.substr(0, 24));
  define("NAME", upper_case(name));
  define("version", std::string(version()));
  define("c_sources", c_sources);
  define("cpp_sources", cpp_sources);
  define("pack_files", pack_files);
  define("example", fill(interprets ? kInterpreterExample : kBundleExample));
  define("printing_example", fill("#include <stdio.h>\n#include <string.h>\n\n#include \"{name}.h\"\n\n"
                                  "static void print(const char* text) {{ printf(\"%s\", text); }}\n\n{example}"));
  for (const Template& file : std::ranges::find(kPackageKinds, kind, &PackageKind::name)->templates)
    files[fill(file.path)] = marked(file.path, fill(file.text));
  return files;
}

}  // namespace edgewise::aot
