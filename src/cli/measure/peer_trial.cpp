#include "cli/measure/peer_trial.h"

#include <algorithm>
#include <sstream>

#include "base/os/conventions.h"
#include "base/os/cores.h"
#include "base/os/file.h"
#include "base/os/write_file.h"
#include "base/text.h"
#include "cli/common/model_setup.h"
#include "cli/common/profile_json.h"
#include "cli/common/sample_inputs.h"
#include "media/npy.h"

namespace edgewise::cli {
namespace {

constexpr std::string_view kPeerScript =
#include <peer_runtime.py.inc>
    ;

}  // namespace

std::vector<std::string> peer_names(const std::string& list) {
  std::vector<std::string> names = split_at_commas(lower_case(list));
  for (const std::string& name : names) {
    if (name != "onnxruntime" && name != "litert") {
      throw UsageError(fmt::format("--with takes onnxruntime and litert, not '{}'", name));
    }
  }
  return names;
}

PeerTrial::PeerTrial(const BenchOptions& options, const std::vector<std::string>& runtimes) {
  const std::shared_ptr<const LoadedModel> model = LoadedModel::load(options.model.path);
  runtime_ = model->source().format == "ONNX" ? "onnxruntime" : "litert";
  require_input(std::ranges::count(runtimes, runtime_) > 0, "only {} can run {}", runtime_, options.model.path);
  // As a file, so that Python does not look for modules in the user's working folder.
  write_text_file(folder_ / "peer_runtime.py", kPeerScript);
  require_input(find_program(kConventions.python) && run_script({{"runtime", runtime_}}).status == 0,
                "{} is not installed for {}", runtime_, kConventions.python);

  ModelOptions reference = options.model;
  reference.session = {.backends = {"CpuRef"}};
  const std::unique_ptr<Runner> runner = open_runner(model, reference);
  std::ostringstream notes;  // Edgewise's own rows give them.
  fill_sample_inputs(*runner, reference, options.inputs, notes);
  for (size_t i = 0; i < runner->inputs().size(); ++i) {
    write_text_file(folder_ / fmt::format("input_{}.npy", i), encode_npy(runner->input(i)));
  }
  runner->run();
  for (size_t i = 0; i < runner->outputs().size() && model->source().encoded.empty(); ++i) {
    expected_.push_back(runner->output(i));
  }
  const Json conditions = conditions_json(*runner);
  conditions_ = {{"model", options.model.path},
                 {"model_sha256", conditions["model_sha256"]},
                 {"machine", conditions["machine"]},
                 {"runtime", runtime_}};
  job_ = {{"runtime", runtime_},
          {"model", options.model.path},
          {"folder", folder_.path()},
          {"inputs", runner->inputs().size()},
          {"warmup", options.warmup},
          {"runs", options.runs.value_or(1)},
          {"seconds", options.seconds.value_or(0)}};
}

ProcessResult PeerTrial::run_script(const Json& job) const {
  return run_process({kConventions.python, folder_ / "peer_runtime.py"}, {.input = job.dump()});
}

Json PeerTrial::error_of_outputs() const {
  OutputError error;
  for (size_t i = 0; i < expected_.size(); ++i) {
    Tensor stored = decode_npy(map_file(folder_ / fmt::format("output_{}.npy", i)).text());
    const Tensor output =
        Tensor::borrow({stored.element(), stored.shape(), expected_[i].quantization()}, stored.data());
    error.add(output, expected_[i]);
  }
  return expected_.empty() ? Json() : error.json();
}

Json PeerTrial::measure(int threads) const {
  Json job = job_;
  job.set("threads", threads > 0 ? threads : default_thread_count());
  const ProcessResult run = run_script(job);
  if (run.status != 0) fail(ErrorKind::Runtime, "{}", run.failure());
  Json result = conditions_;
  result.update(Json::parse(map_file(folder_ / "figures.json").text()));
  result.update({{"threads", job["threads"]}, {"error", error_of_outputs()}});
  return result;
}

}  // namespace edgewise::cli
