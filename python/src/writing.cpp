#include "python/src/writing.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/os/write_file.h"
#include "media/overwrite_guard.h"
#include "python/src/convert.h"
#include "python/src/gil.h"
#include "python/src/model_handle.h"
#include "quantize/quantize.h"

namespace edgewise::python {
namespace {

std::optional<DataType> port_type(const std::optional<std::string>& name) {
  if (!name) return std::nullopt;
  const std::optional<DataType> type = port_type_named(*name);
  require_input(type.has_value(), "an input or output can be float32, int8 or uint8, not '{}'", *name);
  return type;
}

void make_convert_options(ConvertOptions* self, std::string signature, std::vector<std::string> outputs,
                          std::vector<std::pair<std::string, Shape>> shapes, const nb::dict& fixed_inputs,
                          bool channels_last, const std::optional<std::string>& input_type,
                          const std::optional<std::string>& output_type) {
  ConvertOptions options{std::move(signature), std::move(outputs),    std::move(shapes),     {},
                         channels_last,        port_type(input_type), port_type(output_type)};
  for (const auto& [name, value] : fixed_inputs) options.fixed_inputs[bytes_of(nb::str(name))] = tensor_from(value);
  new (self) ConvertOptions(std::move(options));
}

nb::bytes convert_model(const ModelHandle& model, const ConvertOptions& options) {
  const std::string file = without_gil([&] { return convert(*model.loaded, options); });
  return nb::bytes(file.data(), file.size());
}

/// Each group is a list of pairs of a name, which may be blank, and an array.
std::vector<Sample> samples_in(nb::handle groups, std::vector<TensorInfo> inputs) {
  std::vector<Sample> samples;
  for (const nb::handle group : groups) {
    std::vector<NamedArray> arrays;
    for (const nb::handle pair : group) arrays.emplace_back(bytes_of(nb::str(pair[0])), tensor_from(pair[1]));
    Notes unused;
    std::vector<std::string> misfits;
    for (Sample& sample : samples_from(arrays, inputs, unused, misfits)) samples.push_back(std::move(sample));
    if (!misfits.empty()) fail(ErrorKind::InvalidArgument, "{}", misfits.front());
  }
  return samples;
}

nb::tuple quantize_model(const ModelHandle& model, nb::handle groups, const ConvertOptions& conversion,
                         const std::string& ranges, double percentile, bool corrects_bias,
                         std::vector<std::string> float_nodes, std::vector<std::pair<std::string, std::string>> carried,
                         int threads, nb::handle progress) {
  const std::optional<RangeMethod> method = range_method_named(ranges);
  require_input(method.has_value(), "ranges can be 'minmax', 'percentile' or 'mse', not '{}'", ranges);
  QuantizeOptions options{conversion, *method, percentile, corrects_bias, std::move(float_nodes), std::move(carried)};
  options.threads = threads;
  options.progress = [&](std::string_view pass, size_t done, size_t total) {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(text_of(pass), done, total);
  };
  std::vector<TensorInfo> inputs = needed_inputs(*model.loaded, conversion);
  for (const auto& carry : options.carried)
    std::erase_if(inputs, [&](const TensorInfo& input) { return input.name == carry.second; });
  const std::vector<Sample> samples = samples_in(groups, std::move(inputs));
  const auto [file, report] = without_gil([&] { return quantize(*model.loaded, samples, options); });

  nb::list layers;
  nb::list outputs;
  nb::list floats;
  for (const auto& [name, op, error, input_error] : report.layers)
    layers.append(nb::make_tuple(text_of(name), text_of(op), error, input_error));
  for (const auto& [name, error, agreement] : report.outputs)
    outputs.append(nb::make_tuple(text_of(name), error, agreement));
  for (const auto& [name, op, reason] : report.float_nodes)
    floats.append(nb::make_tuple(text_of(name), text_of(op), reason));
  return nb::make_tuple(nb::bytes(file.data(), file.size()), layers, outputs, floats, report.held_back);
}

void check_destination(const nb::bytes& path, const ModelHandle& model, const nb::bytes& model_path) {
  OverwriteGuard guard;
  guard.reads(model_path.c_str(), *model.loaded);
  guard.writes(path.c_str(), Written::Tflite);
}

void write_content(const nb::bytes& path, const nb::bytes& content) {
  without_gil([name = std::string(path.c_str()), text = std::string_view(content.c_str(), content.size())] {
    write_text_file(name, text);
  });
}

}  // namespace

void bind_writing(nb::module_& module) {
  const auto any = nb::arg();
  const auto optional = nb::arg().none();
  nb::class_<ConvertOptions>(module, "ConvertOptions")
      .def("__init__", make_convert_options, any, any, any, any, any, optional, optional);
  module.def("convert", convert_model);
  module.def("quantize", quantize_model, any, any, any, any, any, any, any, any, any, optional);
  module.def("check_destination", check_destination);
  module.def("write_file", write_content);
}

}  // namespace edgewise::python
