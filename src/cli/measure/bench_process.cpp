#include "cli/measure/bench_process.h"

#include "base/log.h"
#include "base/os/path.h"
#include "base/os/process.h"
#include "base/os/write_file.h"
#include "base/text.h"
#include "media/array_input.h"
#include "media/preprocessor_config.h"
#include "runtime/loaded_model.h"

namespace edgewise::cli {
namespace {

constexpr std::string_view kErrorPrefix = "edgewise: ";
constexpr std::string_view kWarningPrefix = "edgewise: warning: ";

/// The files beside a model that go with it. Loading it also finds a bad file before it is sent anywhere.
std::vector<std::string> companions_of(const std::string& model) {
  const auto loaded = LoadedModel::load(model);
  const auto found = loaded->source().properties.find("external_data");
  std::vector<std::string> names;
  if (found != loaded->source().properties.end()) names = split(found->second, '\n');
  for (const std::string& config : config_files_of(model)) {
    if (folder_of(config) == folder_of(model)) names.push_back(file_name_of(config));
  }
  return names;
}

}  // namespace

Venue::Venue(std::string address)
    : address_(std::move(address)), board_(address_.empty() ? nullptr : std::make_unique<Board>(address_)) {}

std::vector<std::string> Venue::file_arguments(const BenchOptions& options) {
  const auto input = [&](const std::string& source) {
    return board_ && !parse_numbers(source) ? board_->send(source) : source;
  };
  const std::string& model = options.model.path;
  std::vector<std::string> words;
  for (const auto& [name, source] : options.inputs.named) words.push_back("--input=" + name + "=" + input(source));
  words.insert(words.end(), {"--", board_ ? board_->send(model, companions_of(model)) : model});
  for (const std::string& source : options.inputs.by_position) words.push_back(input(source));
  return words;
}

Json Venue::measure(const BenchOptions& options, std::vector<std::string> flags) {
  const std::vector<std::string> files = file_arguments(options);
  std::erase_if(flags, [](const std::string& flag) { return flag == "--json" || flag.starts_with("--input="); });
  const bool fetches_trace = board_ && !options.trace.empty();
  if (!options.trace.empty()) flags.push_back("--trace=" + (board_ ? board_->scratch_path() : options.trace));
  flags.insert(flags.begin(), {"bench", "--json"});
  flags.insert(flags.end(), files.begin(), files.end());
  if (!board_) flags.insert(flags.begin(), own_executable());
  const ProcessResult run = board_ ? board_->run_edgewise(flags) : run_process(flags);
  if (run.status != 0) {
    const std::string cause = run.failure();
    fail(ErrorKind::Runtime, "{}", cause.substr(cause.starts_with(kErrorPrefix) ? kErrorPrefix.size() : 0));
  }
  for (const std::string& line : split(run.err, '\n')) {
    if (line.starts_with(kWarningPrefix) && line.find(kNoiseWarning) == std::string::npos)
      warn((board_ ? address_ + ": " : "") + line.substr(kWarningPrefix.size()));
  }
  if (fetches_trace) write_text_file(options.trace, board_->take(board_->scratch_path()));

  // A driver may print to standard output before the document does.
  Json result = Json::parse(std::string_view(run.out).substr(std::min(run.out.find("{\n"), run.out.size())));
  result.set("model", options.model.path);
  if (board_) result.set("board", address_);
  return result;
}

std::vector<Venue> venues_at(const std::vector<std::string>& addresses) {
  std::vector<Venue> venues;
  try {
    for (const std::string& address : addresses) venues.emplace_back(address == "local" ? "" : address);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::InvalidArgument) throw UsageError(fmt::format("--on: {}", error.what()));
    throw;
  }
  if (venues.empty()) venues.emplace_back("");
  return venues;
}

void add_board_flag(Parser& parser, std::vector<std::string>& addresses) {
  parser.value("--on", "ssh:HOST|adb:SERIAL|local", "Measure there; may be repeated",
               [&addresses](const std::string& address) { addresses.push_back(address); });
}

}  // namespace edgewise::cli
