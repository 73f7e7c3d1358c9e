#include "cli/common/sample_inputs.h"

#include "cli/common/model_setup.h"
#include "graph/types.h"
#include "measure/decoder.h"
#include "measure/random_input.h"

namespace edgewise::cli {

std::vector<FedInput> fill_sample_inputs(Runner& runner, const ModelOptions& model, InputOptions options,
                                         std::ostream& err) {
  constexpr int kUsualSampleRate = 16000;
  const size_t graph = EntryPoint::of_options(runner.model(), model.session).graph;
  const bool any_given = !options.by_position.empty() || !options.named.empty();
  const ModelMetadata metadata = any_given ? read_metadata_aloud(runner.model(), graph, err) : ModelMetadata();
  options.image.scaling.any_will_do = true;
  std::vector<FedInput> inputs = feed_inputs(runner, metadata, model, options).inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].source) continue;
    if (takes_sample_rate(inputs[i]) && runner.input(i).size() == 1) {
      store_number(runner.input(i), 0, kUsualSampleRate);
      inputs[i].notes.push_back(fmt::format("{} assumed", kUsualSampleRate));
    } else if (is_attention_mask(inputs[i].name) && !is_float(runner.input(i).element())) {
      for (int64_t k = 0; k < runner.input(i).size(); ++k) store_number(runner.input(i), k, 1);
      inputs[i].notes.emplace_back("all ones");
    } else {
      fill_with_random_values(runner.input(i), static_cast<uint32_t>(i));
      inputs[i].notes.emplace_back("random values");
    }
  }
  return inputs;
}

std::unique_ptr<Runner> twin_on(const std::string& backend, Runner& runner, const ModelOptions& model) {
  SessionOptions options = model.session;
  options.backends = {backend};
  options.strict = false;
  auto twin = std::make_unique<Runner>(runner.shared_model(), options);
  for (size_t i = 0; i < runner.inputs().size(); ++i) twin->input(i) = runner.input(i);
  return twin;
}

}  // namespace edgewise::cli
