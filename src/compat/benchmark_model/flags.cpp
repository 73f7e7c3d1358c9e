#include "compat/benchmark_model/flags.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <stdexcept>

#include "base/error.h"
#include "base/text.h"

namespace edgewise::compat::benchmark {
namespace {

enum class Type { Bool, Int, Float, String };
using enum Type;

struct Flag {
  std::string_view name;
  Type type;
  std::string_view initial;
  std::string_view label;  ///< Blank for one that is accepted, and has no effect.
  std::string_view help;
};

// clang-format off
constexpr Flag kFlags[] = {
    {"num_runs", Int, "50", "Min num runs", "Time at least this many runs"},
    {"min_secs", Float, "1", "Min runs duration (seconds)", "Time runs for at least this long"},
    {"max_secs", Float, "150", "Max runs duration (seconds)", "End each phase after this long"},
    {"run_delay", Float, "-1", "Inter-run delay (seconds)", "Sleep this long after each run"},
    {"run_frequency", Float, "-1", "Number of prorated runs per second", "Start this many runs a second"},
    {"num_threads", Int, "-1", "Num threads", "Threads, counting the caller's; -1 and 0 mean 1"},
    {"benchmark_name", String, "", "Benchmark name", "Echoed, and stored in the result file"},
    {"output_prefix", String, "", "Output prefix", "Echoed"},
    {"warmup_runs", Int, "1", "Min warmup runs", "Warm up for at least this many runs"},
    {"warmup_min_secs", Float, "0.5", "Min warmup runs duration (seconds)", "Warm up for at least this long"},
    {"verbose", Bool, "0", "Log parameter values verbosely", "Echo every flag"},
    {"dry_run", Bool, "0", "Run w/o invoking kernels", "Load and prepare the model, and make no runs"},
    {"report_peak_memory_footprint", Bool, "0", "Report the peak memory footprint", "Print the peak resident memory"},
    {"memory_footprint_check_interval_ms", Int, "50", "Memory footprint check interval (ms)", "Echoed: the peak is the kernel's own record"},
    {"graph", String, "", "Graph", "A .tflite or .onnx file, or fd:FD:OFFSET:SIZE"},
    {"signature_to_run_for", String, "", "Signature to run", "Needed if the model has several"},
    {"list_signatures", Bool, "0", "List signatures from the provided model", "List them, and exit with 1"},
    {"input_layer", String, "", "Input layers", "Names of all the inputs: a,b"},
    {"input_layer_shape", String, "", "Input shapes", "Their shapes: 1,224,224,3:1,20"},
    {"input_layer_value_range", String, "", "Input value ranges", "Ranges of random values: a,1,2:b,0,254"},
    {"input_layer_value_files", String, "", "Input value files", "Files of raw values: a:x.bin,b:y.bin"},
    {"allow_fp16", Bool, "0", "Allow fp16", "Allow float16 arithmetic where the hardware has it"},
    {"require_full_delegation", Bool, "0", "Require full delegation", "Fail unless one requested backend runs every node"},
    {"enable_op_profiling", Bool, "0", "Enable op profiling", "Time each node"},
    {"op_profiling_output_mode", String, "stdout", "Op profiling output mode.", "stdout, csv or proto"},
    {"op_profiling_output_file", String, "", "Op profiling output file.", "Where the profile goes"},
    {"profiling_output_csv_file", String, "", "CSV File to export profiling data to", "Sets the two flags above for CSV"},
    {"output_filepath", String, "", "File path to export outputs layer to", "Write the outputs' raw bytes there"},
    {"output_proto_filepath", String, "", "File path to export outputs layer as tf example to", "Write the outputs there as a tensorflow.Example"},
    {"result_file_path", String, "", "Result file path", "Write a BenchmarkResult message there"},
    {"max_delegated_partitions", Int, "0", "Max number of delegated partitions", "An accelerator keeps only this many"},
    {"min_nodes_per_partition", Int, "0", "Min nodes per partition", "Leave smaller partitions off an accelerator"},
    {"external_delegate_path", String, "", "External delegate path", "An NPU's delegate library"},
    {"external_delegate_options", String, "", "External delegate options", "Its options: key:value;key:value"},
    {"use_gpu", Bool, "0", "Use gpu", "Run on GpuAcc"},
    {"gpu_precision_loss_allowed", Bool, "1", "Allow lower precision in gpu", "Let the GPU use float16"},
    {"gpu_experimental_enable_quant", Bool, "1", "Enable running quant models in gpu", "If false, quantised models stay on the CPU"},
    {"gpu_backend", String, "", "GPU backend", "cl; there is no gl"},
    {"use_xnnpack", Bool, "0", "Use xnnpack", "CpuAcc runs either way; true reports it as a delegate"},
    {"xnnpack_force_fp16", Bool, "0", "Enforce fp16 in xnnpack", "With use_xnnpack, the same as allow_fp16"},
    {"use_npu", Bool, "0", "Use npu", "Run on the Npu backend"},
    {"use_nnapi", Bool, "0", "Use NNAPI", "Not available: warns"},
    {"use_hexagon", Bool, "0", "Use Hexagon", "Not available: warns"},
    {"use_coreml", Bool, "0", "Use CoreML", "Not available: warns"},
    {"use_profiler", Bool, "0", "Use profiler", "The same as enable_op_profiling"},
    {"backends", String, "", "Backends", "Edgewise's own list, such as GpuAcc,CpuAcc or auto"},
    {"exact", Bool, "0", "Exact", "Give CpuRef's bits on integer nodes"},
    {"help", Bool, "0", "Help", "Show this text"},

    {"use_caching", Bool}, {"use_cpu", Bool}, {"xnnpack_weight_cache_file_path", String}, {"xnnpack_runtime_flags", Int},
    {"gpu_inference_for_sustained_speed", Bool}, {"gpu_invoke_loop_times", Int}, {"gpu_wait_type", String},
    {"first_delegate_node_index", Int}, {"last_delegate_node_index", Int}, {"delegate_serialize_dir", String},
    {"delegate_serialize_token", String}, {"disable_delegate_clustering", Bool}, {"nnapi_accelerator_name", String},
    {"nnapi_execution_preference", String}, {"nnapi_execution_priority", String}, {"disable_nnapi_cpu", Bool},
    {"nnapi_allow_fp16", Bool}, {"nnapi_allow_dynamic_dimensions", Bool}, {"nnapi_use_burst_mode", Bool},
    {"nnapi_support_library_path", String}, {"hexagon_lib_path", String}, {"hexagon_profiling", Bool},
    {"coreml_version", Int}, {"use_ynnpack", Bool}, {"ynnpack_static_shape", Bool}, {"ynnpack_fast_math", Bool},
    {"ynnpack_consistent_arithmetic", Bool}, {"ynnpack_no_excess_precision", Bool},
    {"stable_delegate_settings_file", String}, {"max_profiling_buffer_entries", Int},
    {"allow_dynamic_profiling_buffer_increase", Bool}, {"export_model_runtime_info", Bool},
    {"model_runtime_info_output_file", String}, {"print_preinvoke_state", Bool}, {"print_postinvoke_state", Bool},
    {"tensor_name_display_length", Int}, {"tensor_type_display_length", Int}, {"alloc_type_display_length", Int},
    {"release_dynamic_tensors", Bool}, {"optimize_memory_for_large_tensors", Int},
    {"enable_builtin_cast_constant_cache", Bool},
};
// clang-format on

const Flag* find_flag(std::string_view name) {
  const Flag* found = std::ranges::find(kFlags, name, &Flag::name);
  return found != std::end(kFlags) ? found : nullptr;
}

/// The value as it is echoed. Like the original, this ignores whatever follows a number.
std::string canonical(const Flag& flag, const std::string& value, const std::string& argument) {
  char* end = nullptr;
  const double number =
      flag.type == Int ? static_cast<double>(std::strtoll(value.c_str(), &end, 10)) : std::strtod(value.c_str(), &end);
  if (flag.type == String) return value;
  if (flag.type == Bool && (value == "true" || value == "1")) return "1";
  if (flag.type == Bool && (value == "false" || value == "0")) return "0";
  if (flag.type == Bool || end == value.c_str() || !(std::abs(number) <= INT_MAX)) {
    fail(ErrorKind::InvalidArgument, "Failed to parse flag '{}' against argv '{}'", flag.name, argument);
  }
  return flag.type == Int ? std::to_string(static_cast<int>(number)) : fmt::format("{:g}", number);
}

std::string_view name_in(std::string_view argument) {
  return argument.starts_with("--") ? argument.substr(2, argument.find('=') - 2) : "";
}

std::string suggested_flag(std::string_view argument) {
  std::vector<std::string> names;
  for (const Flag& flag : kFlags) names.push_back(fmt::format("--{}", flag.name));
  return suggestion(argument.substr(0, argument.find('=')), names);
}

}  // namespace

Flags::Flags(const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    const size_t equals = argument.find('=');
    const Flag* flag = find_flag(name_in(argument));
    if (flag == nullptr || equals == std::string::npos || given(flag->name)) {
      unconsumed_.push_back(argument);
    } else {
      values_.emplace_back(flag->name, canonical(*flag, argument.substr(equals + 1), argument));
    }
  }
}

size_t Flags::position(std::string_view name) const {
  if (find_flag(name) == nullptr) throw std::logic_error("no such flag");
  return std::ranges::find_if(values_, [&](const auto& entry) { return entry.first == name; }) - values_.begin();
}

std::string Flags::text(std::string_view name) const {
  return given(name) ? values_[position(name)].second : std::string(find_flag(name)->initial);
}

double Flags::number(std::string_view name) const { return std::strtod(text(name).c_str(), nullptr); }
int Flags::integer(std::string_view name) const { return static_cast<int>(number(name)); }

bool Flags::wants_help() const {
  return on("help") || std::ranges::count(unconsumed_, "--help") + std::ranges::count(unconsumed_, "-h") > 0;
}

std::vector<std::string> Flags::echo() const {
  const auto line = [&](const Flag& flag) { return fmt::format("{}: [{}]", flag.label, text(flag.name)); };
  std::vector<std::string> lines = {line(*find_flag("verbose"))};
  for (const Flag& flag : kFlags) {
    if (flag.label.empty() || flag.name == "verbose" || flag.name == "help") continue;
    if (on("verbose") || given(flag.name) || flag.name == "graph" || flag.name == "signature_to_run_for")
      lines.push_back(line(flag));
  }
  if (on("verbose") || given("num_threads"))
    lines.push_back("#threads used for CPU inference: [" + text("num_threads") + "]");
  return lines;
}

std::vector<std::string> Flags::warnings() const {
  std::vector<std::string> lines;
  for (const std::string& argument : unconsumed_) {
    const Flag* flag = find_flag(name_in(argument));
    if (const std::string advice = flag == nullptr ? suggested_flag(argument) : ""; !advice.empty()) {
      lines.push_back(argument + " is unknown" + advice);
    }
    if (flag == nullptr || argument.find('=') != std::string::npos) continue;
    lines.push_back(fmt::format("{0} was ignored, because it has no value: write {0}={1}", argument,
                                flag->type == Bool ? "true" : "VALUE"));
  }
  for (const auto& [name, value] : values_) {
    if (find_flag(name)->label.empty() && value != "0" && !value.empty())
      lines.push_back("--" + name + " has no effect in Edgewise.");
  }
  return lines;
}

std::string usage() {
  constexpr std::string_view kTypeNames[] = {"bool", "int32", "float", "string"};
  std::string text = "usage: benchmark_model <flags>\nFlags:\n";
  for (const Flag& flag : kFlags) {
    if (flag.label.empty()) continue;
    const std::string_view initial = flag.type != Bool ? flag.initial : flag.initial == "1" ? "true" : "false";
    text += fmt::format("\t--{}={}\t{}\toptional\t{}\n", flag.name, initial, kTypeNames[static_cast<int>(flag.type)],
                        flag.help);
  }
  return text + "Example:\n\tbenchmark_model --graph=mobilenet.tflite --num_threads=4 --enable_op_profiling=true\n";
}

}  // namespace edgewise::compat::benchmark
