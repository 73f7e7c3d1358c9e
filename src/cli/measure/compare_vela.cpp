#include "cli/measure/compare_vela.h"

#include <map>
#include <ostream>

#include "cli/common/json.h"
#include "cli/common/text.h"
#include "cli/write/convert.h"
#include "convert/vela.h"
#include "formats/reader.h"

namespace edgewise::cli {
namespace {

int64_t npu_operator_count(const VelaReport& report) {
  return std::ranges::count(report.operators, true, &VelaReport::Operator::on_npu);
}

std::string vela_text(const std::string& path, const std::string& target, const VelaReport& report) {
  const int64_t on_npu = npu_operator_count(report);
  const int64_t total = std::ssize(report.operators);
  std::map<std::string, int> kinds;
  Table cpu;
  for (const VelaReport::Operator& op : report.operators) {
    if (op.on_npu) {
      ++kinds[op.op];
    } else {
      cpu.add({op.op, op.reason, op.name});
    }
  }
  Table npu("r");
  for (const auto& [op, count] : kinds) npu.add({with_commas(count), op});
  Table cost;
  cost.add({"SRAM", byte_count(report.sram_bytes)});
  if (report.dram_bytes > 0) cost.add({"DRAM", byte_count(report.dram_bytes)});
  cost.add({"flash", byte_count(report.flash_bytes)});
  cost.add({"compiled file", byte_count(report.compiled_bytes)});
  if (on_npu > 0) {
    cost.add({"estimated time", duration(1000 * report.estimated_seconds),
              fmt::format("Vela's estimate at {:g} MHz, not a measurement{}", report.clock_hertz / 1e6,
                          on_npu < total ? "; it leaves out the CPU's operators" : "")});
  }
  const bool has_floats = std::ranges::any_of(
      report.operators, [](const auto& op) { return op.reason.find("float32") != std::string::npos; });
  return fmt::format("{} on {}, by Vela {} ({}, {})\n{} of {} operators go to the NPU, in {} partition{}\n",
                     printable(path), target, printable(report.version), printable(report.system),
                     printable(report.memory_mode), on_npu, total, report.npu_partitions,
                     report.npu_partitions == 1 ? "" : "s") +
         npu.section("On the NPU") + cpu.section("On the CPU") + cost.section("Cost") +
         (has_floats ? "\nThe NPU takes only integers: see 'edgewise quantize', and --input-type and --output-type.\n"
                     : "");
}

Json vela_json(const std::string& path, const std::string& target, const VelaReport& report) {
  const auto operator_json = [](const VelaReport::Operator& op) {
    return Json{{"name", op.name},
                {"op", op.op},
                {"placement", op.on_npu ? "NPU" : "CPU"},
                {"reason", op.on_npu ? Json() : Json(op.reason)}};
  };
  const int64_t on_npu = npu_operator_count(report);
  return {{"model", path},
          {"target", target},
          {"vela",
           {{"version", report.version},
            {"system", report.system},
            {"memory_mode", report.memory_mode},
            {"clock_hz", report.clock_hertz}}},
          {"npu_operators", on_npu},
          {"cpu_operators", std::ssize(report.operators) - on_npu},
          {"npu_partitions", report.npu_partitions},
          {"sram_bytes", report.sram_bytes},
          {"dram_bytes", report.dram_bytes},
          {"flash_bytes", report.flash_bytes},
          {"compiled_bytes", report.compiled_bytes},
          {"estimated_npu_ms", 1000 * report.estimated_seconds},
          {"operators", array_of(report.operators, operator_json)}};
}

}  // namespace

void compare_on_ethos_u(const ModelOptions& model, const std::string& target, bool json, std::ostream& out,
                        std::ostream& err) {
  const std::span<const std::string_view> known = ethos_u_targets();
  if (std::ranges::count(known, target) == 0) {
    throw UsageError(fmt::format("there is no target '{}'; the Ethos-U ones are {}", target,
                                 join({known.begin(), known.end()}, ", ")));
  }
  const auto loaded = LoadedModel::load(model.path);
  Bytes file = loaded->file();
  if (!tflite::recognises(file) || !model.shapes.empty() || !model.session.outputs.empty() ||
      !model.session.signature.empty()) {
    err << "Vela is given what 'edgewise convert --channels-last' writes.\n";
    const std::string written =
        convert(*loaded, conversion_options({.model = model, .conversion = {.channels_last = true}}));
    file = Bytes::copy_of(written.data(), written.size());
  }
  const VelaReport report = naming_the_model(*loaded, [&] { return run_vela(file, target); });
  out << (json ? json_document(vela_json(model.path, target, report)) : vela_text(model.path, target, report));
}

}  // namespace edgewise::cli
