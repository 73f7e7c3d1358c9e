#include "cli/common/micro_setup.h"

#include "cli/common/model_setup.h"
#include "cli/common/text.h"

namespace edgewise::cli {

const aot::Target& parse_target(const std::string& name) {
  const aot::Target* target = aot::find_target(name);
  if (target == nullptr)
    throw UsageError(fmt::format("there is no target '{}'{}; choose from {}", name,
                                 suggestion(name, split_at_commas(aot::target_names())), aot::target_names()));
  return *target;
}

std::unique_ptr<Runner> open_for_target(const ModelOptions& options, const aot::Target& target,
                                        const std::shared_ptr<const LoadedModel>& model) {
  try {
    ModelOptions on_host = options;
    on_host.session.backends = {"CpuRef"};
    return open_runner(model, on_host);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported) throw;
    const EntryPoint entry = EntryPoint::of_options(*model, options.session);
    aot::Subject subject{model, options.session};
    for (const TensorInfo& info : entry.describe(*model, entry.inputs)) {
      for (int64_t& length : subject.inputs.emplace_back(info.type).shape) length = length < 0 ? 1 : length;
    }
    aot::compile(subject, target);
    throw;
  }
}

aot::Subject subject_of(Runner& runner, const ModelOptions& options, std::shared_ptr<const LoadedModel> model) {
  aot::Subject subject{std::move(model), options.session};
  for (size_t i = 0; i < runner.inputs().size(); ++i) subject.inputs.push_back(runner.input(i).type());
  return subject;
}

aot::CompiledModel compile_with_advice(const aot::Subject& subject, const aot::Target& target, Runner& runner,
                                       const ModelOptions& options, int64_t ram_limit) {
  try {
    return aot::compile(subject, target, ram_limit);
  } catch (const Error& error) {
    fail_with_shape_advice(error, runner, options);
  }
}

std::string refusal_of(FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported) throw;
    return error.what();
  }
  return "";
}

bool is_whole_model(const ModelOptions& options) {
  return options.shapes.empty() && options.session.signature.empty() && options.session.outputs.empty();
}

std::vector<std::pair<std::string, std::string>> measurement_rows(const aot::Measurement& measurement) {
  return {{"instructions", with_commas(measurement.instructions)},
          {"start-up instructions", with_commas(measurement.startup_instructions)},
          {"RAM bytes", with_commas(measurement.ram_bytes)},
          {"stack bytes", with_commas(measurement.stack_bytes)},
          {"flash bytes", with_commas(measurement.flash_bytes())},
          {"of which code", with_commas(measurement.code_bytes)},
          {"matches the host", measurement.matches_host ? "yes" : "NO"}};
}

Json measurement_json(const aot::Measurement& measurement) {
  return {{"instructions", measurement.instructions}, {"startup_instructions", measurement.startup_instructions},
          {"ram_bytes", measurement.ram_bytes},       {"stack_bytes", measurement.stack_bytes},
          {"flash_bytes", measurement.flash_bytes()}, {"code_bytes", measurement.code_bytes},
          {"matches_host", measurement.matches_host}};
}

std::string emulation_note(const aot::Target& target) {
  return fmt::format(
      "These are instructions, not cycles: counted by QEMU ({}, {}), which has no caches or wait states.", target.cpu,
      target.board.machine);
}

std::string brief_name(const std::string& name) {
  constexpr size_t kLongest = 56;
  const std::string first = name.substr(0, name.find(';'));
  size_t end = std::min(first.size(), kLongest);
  while (end > 0 && end < first.size() && (first[end] & 0xc0) == 0x80) --end;  // Not inside a character.
  return end < first.size() ? first.substr(0, end) + "..." : first;
}

}  // namespace edgewise::cli
