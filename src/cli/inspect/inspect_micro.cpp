#include "cli/inspect/inspect_micro.h"

#include "cli/common/micro_setup.h"
#include "cli/common/text.h"

namespace edgewise::cli {

MicroInspection::MicroInspection(const std::shared_ptr<const LoadedModel>& model, const ModelOptions& options,
                                 const std::string& target)
    : target_(parse_target(target)) {
  why_not_compiled_ = refusal_of([&] {
    const auto runner = open_for_target(options, target_, model);
    const aot::CompiledModel compiled =
        compile_with_advice(subject_of(*runner, options, model), target_, *runner, options);
    arena_bytes_ = compiled.arena_bytes;
    weight_bytes_ = compiled.weight_bytes();
  });
  why_not_interpreted_ = refusal_of([&] {
    require_supported(model->source().format == "TFLite" && is_whole_model(options),
                      "the interpreter takes a .tflite file as it is: 'edgewise convert' writes one");
    needs_ = aot::interpreter_needs(*model);
  });
}

std::string MicroInspection::text() const {
  Table compiled;
  if (why_not_compiled_.empty()) {
    compiled.add({"arena", fmt::format("{} bytes", arena_bytes_)});
    compiled.add({"weights", fmt::format("{} bytes", weight_bytes_)});
  } else {
    compiled.add({why_not_compiled_});
  }
  Table interpreted;
  if (why_not_interpreted_.empty()) {
    interpreted.add({"arena", fmt::format("{} bytes", needs_.arena_bytes)});
    for (const std::string& name : needs_.operators) {
      interpreted.add({&name == needs_.operators.data() ? "operators" : "", "&" + name + ","});
    }
  } else {
    interpreted.add({why_not_interpreted_});
  }
  return compiled.section(fmt::format("Compiled for {}", target_.name)) +
         interpreted.section(fmt::format("Interpreted on {}", target_.name));
}

Json MicroInspection::json() const {
  const auto either = [](const std::string& refusal, const Json& facts) {
    return refusal.empty() ? facts : Json{{"refusal", refusal}};
  };
  return {{"target", target_.name},
          {"compiled", either(why_not_compiled_, {{"arena_bytes", arena_bytes_}, {"weight_bytes", weight_bytes_}})},
          {"interpreted",
           either(why_not_interpreted_, {{"arena_bytes", needs_.arena_bytes}, {"operators", needs_.operators}})}};
}

void MicroInspection::require_runnable() const {
  require_supported(why_not_compiled_.empty() || why_not_interpreted_.empty(), "{}", why_not_compiled_);
}

}  // namespace edgewise::cli
