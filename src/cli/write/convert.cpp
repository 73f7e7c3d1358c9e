#include "cli/write/convert.h"

#include <ostream>

#include "base/os/write_file.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/common/feed.h"
#include "cli/common/json.h"
#include "cli/common/model_setup.h"
#include "cli/common/text.h"
#include "diagnose/census.h"
#include "formats/tflite/micro_support.h"

namespace edgewise::cli {
namespace {

Parser::Take port_type_into(const std::string& flag, std::optional<DataType>& target) {
  return [flag, &target](const std::string& text) {
    target = port_type_named(text);
    if (!target) throw UsageError(fmt::format("{} takes float32, int8 or uint8, not '{}'", flag, text));
  };
}

std::string port_table(std::string_view heading, const std::vector<TensorInfo>& ports) {
  Table table;
  for (const TensorInfo& port : ports) {
    const Quantization& quantization = port.type.quantization;
    table.add({port.name, declared_type(port),
               quantization.empty()
                   ? ""
                   : fmt::format("scale {:.7g}, zero point {}", quantization.scale(), quantization.zero_point())});
  }
  return table.section(heading);
}

}  // namespace

void add_writing_flags(Parser& parser, WritingOptions& options, const std::string& usual_types) {
  add_model_flags(parser, options.model, options.json);
  parser.assignments("--input", "NAME=VALUE", "Fix an input to numbers or a file's values; the result lacks that input",
                     options.inputs.named);
  parser.group("Files as inputs");
  add_preprocessing_flags(parser, options.inputs);
  parser.group("The file");
  parser.required("-o,--output", "FILE.tflite", "Where to write it", options.file);
  ConvertOptions& conversion = options.conversion;
  parser.flag("--channels-last", "Give channels-first inputs and outputs that layout too", conversion.channels_last);
  parser.value("--input-type", "TYPE", "float32, int8 or uint8 (default: " + usual_types + ")",
               port_type_into("--input-type", conversion.input_type));
  parser.value("--output-type", "TYPE", "The same for the outputs",
               port_type_into("--output-type", conversion.output_type));
}

OverwriteGuard claim_output(const LoadedModel& model, const WritingOptions& options) {
  OverwriteGuard guard = guard_of_inputs(options.model.path, options.inputs);
  guard.reads(options.model.path, model);
  guard.writes(options.file, Written::Tflite);
  return guard;
}

ConvertOptions conversion_options(const WritingOptions& options) {
  ConvertOptions conversion = options.conversion;
  conversion.signature = options.model.session.signature;
  conversion.outputs = options.model.session.outputs;
  conversion.shapes = options.model.shapes;
  return conversion;
}

std::map<std::string, Tensor> read_fixed_inputs(const std::shared_ptr<const LoadedModel>& model,
                                                const ModelMetadata& metadata, const WritingOptions& options,
                                                KindsRead& kinds, const std::vector<std::string>& carried) {
  std::map<std::string, Tensor> values;
  if (options.inputs.named.empty()) return values;
  const std::unique_ptr<Runner> runner = open_runner(model, options.model);
  InputOptions fixed = options.inputs;
  fixed.window.reset();
  feed_and_record(*runner, metadata, options.model, fixed, {}, kinds);
  for (const auto& [name, source] : options.inputs.named) {
    if (std::ranges::count(carried, name) == 0) values[name] = runner->input(runner->input_index(name));
  }
  return values;
}

FileSummary save_model(const WritingOptions& options, const std::string& content) {
  const std::string& path = options.file;
  const auto model = LoadedModel::from_bytes(Bytes::copy_of(content.data(), content.size()));
  write_text_file(path, content);
  const EntryPoint main = EntryPoint::of_signature(*model, "");
  const std::vector<TensorInfo> inputs = main.describe(*model, main.inputs);
  const std::vector<TensorInfo> outputs = main.describe(*model, main.outputs);
  const Census census = take_census(model->source(), 0, tensors_of(main.outputs));
  Table operators("r");
  for (const Census::Operator& op : census.operators) operators.add({with_commas(op.count), op.name});
  const auto port_json = [](const TensorInfo& port) { return tensor_json(port.name, port.type); };
  const auto operator_json = [](const Census::Operator& op) { return Json{{"op", op.name}, {"count", op.count}}; };
  const std::vector<std::string> lacking = tflite::beyond_tflite_micro(tflite::parse(model->file()));
  const std::string note =
      lacking.empty() ? "" : fmt::format("\nTFLite Micro could not run it: it has no {}.\n", join(lacking, ", no "));
  return {fmt::format("Wrote {} ({})\n", printable(path), byte_count(std::ssize(content))) +
              port_table("Inputs", inputs) + port_table("Outputs", outputs) + operators.section("Operators") + note,
          {{"model", options.model.path},
           {"file", path},
           {"file_bytes", content.size()},
           {"beyond_tflite_micro", lacking},
           {"inputs", array_of(inputs, port_json)},
           {"outputs", array_of(outputs, port_json)},
           {"operators", array_of(census.operators, operator_json)}}};
}

int convert_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  WritingOptions options;
  Parser parser("convert", "Writes a model as a standard .tflite file: builtin operators, and fixed shapes.",
                "  edgewise convert resnet.onnx -o resnet.tflite --channels-last\n"
                "  edgewise convert yolo.onnx -o yolo.tflite --shape images=1,3,416,416 --outputs head_13,head_26");
  add_writing_flags(parser, options, "the model's own");
  if (!parser.parse(arguments, out)) return kSuccess;
  const auto model = LoadedModel::load(options.model.path);
  claim_output(*model, options);
  const size_t graph = EntryPoint::of_options(*model, options.model.session).graph;
  const ModelMetadata metadata =
      options.inputs.named.empty() ? ModelMetadata() : read_metadata_aloud(*model, graph, err);
  KindsRead kinds;
  ConvertOptions conversion = conversion_options(options);
  conversion.fixed_inputs = read_fixed_inputs(model, metadata, options, kinds);
  require_flags_used(options.inputs, kinds);
  const FileSummary summary = save_model(options, convert(*model, conversion));
  out << (options.json ? json_document(summary.fields) : summary.text);
  return kSuccess;
}

}  // namespace edgewise::cli
