// The extension module, `edgewise._native`. Its types are in edgewise/_native.pyi.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "backends/gpu_acc/gpu_acc.h"
#include "backends/npu/caller_lock.h"
#include "backends/npu/npu.h"
#include "base/os/file.h"
#include "edgewise/edgewise.h"
#include "graph/types.h"
#include "ops/random.h"
#include "python/src/evaluating.h"
#include "python/src/gil.h"
#include "python/src/interpreter.h"
#include "python/src/model_handle.h"
#include "python/src/session.h"
#include "python/src/writing.h"
#include "runtime/option_table.h"
#include "runtime/output_shapes.h"
#include "runtime/settings.h"

namespace edgewise::python {
namespace {

using namespace nb::literals;

const char* name_of(ErrorKind kind) {
  // clang-format off
  switch (kind) {
    case ErrorKind::File: return "file";
    case ErrorKind::InvalidModel: return "invalid_model";
    case ErrorKind::Unsupported: return "unsupported";
    case ErrorKind::InvalidArgument: return "invalid_argument";
    case ErrorKind::Cancelled: return "cancelled";
    case ErrorKind::Runtime: break;
  }
  // clang-format on
  return "runtime";
}

void bind_error(nb::module_& module) {
  PyObject* type = PyErr_NewExceptionWithDoc(
      "edgewise.Error", "Names the file, the node and the cause. `kind` says which sort of fault it is.",
      PyExc_RuntimeError, nullptr);
  module.attr("Error") = nb::handle(type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* error_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error& error) {
          const nb::handle raised = static_cast<PyObject*>(error_type);
          const nb::object instance = raised(printable(error.what()));
          instance.attr("kind") = name_of(error.kind());
          PyErr_SetObject(raised.ptr(), instance.ptr());
        }
      },
      type);
}

template <typename Values>
nb::tuple tuple_of(const Values& values) {
  return nb::tuple(nb::cast(values));
}

nb::tuple dimension_names(const TensorInfo& info) {
  nb::list names;
  for (const std::string& name : info.dimension_names) names.append(text_of(name));
  return nb::tuple(names);
}

void bind_tensor_info(nb::module_& module) {
  using Info = const TensorInfo&;
  nb::class_<TensorInfo>(module, "TensorInfo", "A tensor as the model file declares it.")
      .def_prop_ro("name", [](Info info) { return text_of(info.name); })
      .def_prop_ro("dtype", [](Info info) { return dtype_of(info.type.element); })
      .def_prop_ro("shape",
                   [](Info info) { return info.has_shape ? nb::object(tuple_of(info.type.shape)) : nb::none(); })
      .def_prop_ro("dimension_names", dimension_names)
      .def_prop_ro("scales", [](Info info) { return tuple_of(info.type.quantization.scales); })
      .def_prop_ro("zero_points", [](Info info) { return tuple_of(info.type.quantization.zero_points); })
      .def_prop_ro("quantized_axis", [](Info info) { return info.type.quantization.axis; })
      .def("__repr__", [](Info info) { return fmt::format("<TensorInfo '{}': {}>", printable(info.name), info.type); });
}

nb::dict signatures_of(const ModelHandle& model) {
  const auto indices = [](const std::vector<SourceSignature::Port>& ports) {
    nb::dict result;
    for (const SourceSignature::Port& port : ports) result[text_of(port.name)] = port.tensor;
    return result;
  };
  nb::dict result;
  for (const SourceSignature& signature : model.source().signatures) {
    result[text_of(signature.name)] =
        nb::make_tuple(signature.graph, indices(signature.inputs), indices(signature.outputs));
  }
  return result;
}

nb::dict metadata_of(const ModelHandle& model) {
  nb::dict result;
  for (const auto& [key, value] : model.source().metadata) result[text_of(key)] = nb::bytes(value.data(), value.size());
  return result;
}

nb::dict properties_of(const ModelHandle& model) {
  nb::dict result;
  for (const auto& [key, value] : model.source().properties) result[text_of(key)] = text_of(value);
  return result;
}

nb::list nodes_of(const ModelHandle& model) {
  nb::list result;
  for (const SourceNode& node : model.source().graphs.front().nodes) {
    result.append(nb::make_tuple(text_of(node.op), node.inputs, node.outputs));
  }
  return result;
}

std::vector<size_t> tensor_counts(const ModelHandle& model) {
  std::vector<size_t> counts;
  for (const SourceGraph& graph : model.source().graphs) counts.push_back(graph.tensors.size());
  return counts;
}

TensorInfo tensor_of(const ModelHandle& model, size_t graph, size_t index, const std::optional<nb::str>& name) {
  TensorInfo info = model.source().graphs.at(graph).tensors.at(index).info;
  if (name) info.name = bytes_of(*name);
  return info;
}

ModelHandle load(const nb::bytes& path) {
  return {without_gil([name = std::string(path.c_str())] { return LoadedModel::load(name); })};
}

ModelHandle from_bytes(const nb::bytes& content, const nb::dict& external_files) {
  LoadedModel::ExternalFiles external;
  for (const auto& [location, value] : external_files) {
    const auto file = nb::cast<nb::bytes>(value);
    external[bytes_of(nb::str(location))] = Bytes::copy_of(file.c_str(), file.size());
  }
  return {without_gil([&external, data = content.c_str(), size = content.size()] {
    return LoadedModel::from_bytes(Bytes::copy_of(data, size), std::move(external));
  })};
}

nb::bytes content_of(const Bytes& file) {
  nb::bytes content(file.data(), file.size());
  release_pages(file);
  return content;
}

nb::dict external_files_of(const ModelHandle& model) {
  nb::dict result;
  for (const auto& [location, file] : model.loaded->external_files()) result[text_of(location)] = content_of(file);
  return result;
}

nb::list encoded_values_of(const ModelHandle& model) {
  constexpr const char* kKinds[] = {"strings", "maps", "sequence"};
  nb::list result;
  for (const EncodedValue& value : model.source().encoded) {
    nb::list labels;
    for (const std::string& text : value.texts) labels.append(text_of(text));
    for (const int64_t integer : value.integers) labels.append(integer);
    const nb::tuple tensors = value.kind == EncodedValue::Kind::Sequence
                                  ? nb::make_tuple(text_of(value.values_name()), text_of(value.shapes_name()))
                                  : nb::make_tuple(text_of(value.name));
    result.append(nb::make_tuple(text_of(value.name), kKinds[static_cast<size_t>(value.kind)], tensors, labels));
  }
  return result;
}

ModelHandle overriding(const ModelHandle& model, const nb::list& fed, const nb::dict& replaced) {
  onnx::Overrides overrides;
  for (const nb::handle name : fed) overrides.fed.push_back(bytes_of(nb::str(name)));
  for (const auto& [name, value] : replaced) overrides.replaced[bytes_of(nb::str(name))] = tensor_from(value);
  return {without_gil([&] { return model.loaded->overriding(overrides); })};
}

void bind_model(nb::module_& module) {
  using Handle = const ModelHandle&;
  nb::class_<ModelHandle>(module, "Model")
      .def_static("load", load)
      .def_static("from_bytes", from_bytes)
      .def_prop_ro("name", [](Handle model) { return text_of(model.loaded->name()); })
      .def_prop_ro("content", [](Handle model) { return content_of(model.loaded->file()); })
      .def_prop_ro("external_files", external_files_of)
      .def_prop_ro("format", [](Handle model) { return model.source().format; })
      .def_prop_ro("inputs", [](Handle model) { return model.source().graphs.front().inputs; })
      .def_prop_ro("outputs", [](Handle model) { return model.source().graphs.front().outputs; })
      .def_prop_ro("nodes", nodes_of)
      .def_prop_ro("tensor_counts", tensor_counts)
      .def_prop_ro("signatures", signatures_of)
      .def_prop_ro("metadata", metadata_of)
      .def_prop_ro("properties", properties_of)
      .def_prop_ro("encoded_values", encoded_values_of)
      .def_prop_ro("overridable", [](Handle model) { return model.source().overridable; })
      .def("overriding", overriding)
      .def("inferred_outputs",
           [](Handle model) { return without_gil([&] { return inferred_outputs(*model.loaded); }); })
      .def("tensor", tensor_of, "graph"_a, "index"_a, "name"_a = nb::none());
}

void bind_session(nb::module_& module) {
  auto option_class = nb::class_<SessionOptions>(module, "Options").def(nb::init<>());
  for_each_option([&]<typename Value>(const Option<Value>& option) {
    option_class.def_rw(option.name, option.member, nb::for_setter(nb::arg().none()));
  });

  nb::class_<Session>(module, "Session")
      .def(
          "__init__",
          [](Session* self, const ModelHandle& model, const SessionOptions& options, bool concurrent) {
            new (self) Session(model.loaded, options, concurrent);
          },
          "model"_a, "options"_a, "concurrent"_a)
      .def_prop_ro("inputs", [](const Session& session) { return session.runner().inputs(); })
      .def_prop_ro("outputs", [](const Session& session) { return session.runner().outputs(); })
      .def_prop_ro("backends", [](const Session& session) { return session.runner().backend_names(); })
      .def("prepare", &Session::prepare)
      .def("run", &Session::run, nb::arg(), nb::arg().none(), nb::arg().none())
      .def("cancel", &Session::cancel)
      .def("reset_state", &Session::reset_state)
      .def("for_signature", &Session::for_signature);
}

void bind_interpreter(nb::module_& module) {
  nb::class_<Interpreter>(module, "Interpreter")
      .def("__init__", [](Interpreter* self, const ModelHandle& model, const SessionOptions& options,
                          bool preserve) { new (self) Interpreter(model.loaded, options, preserve); })
      .def("allocate_tensors", &Interpreter::allocate_tensors, "Plans for the inputs' shapes.")
      .def("set_tensor", &Interpreter::set_tensor, "tensor_index"_a, "value"_a.none(),
           "Copies values into an input or a variable. The type and shape must match.")
      .def("invoke", &Interpreter::invoke, "Runs the model, while other Python threads go on.")
      .def("get_tensor", &Interpreter::get_tensor, "tensor_index"_a, "subgraph_index"_a = 0, "A copy of the values.")
      .def("reset_all_variables", &Interpreter::reset_all_variables, "Returns variable tensors to zero.")
      .def("_resize", &Interpreter::resize_input)
      .def("_shape", &Interpreter::shape)
      .def("_view", &Interpreter::view)
      .def("_call", &Interpreter::call);
}

std::vector<std::string> backend_names() {
  std::vector<std::string> names;
  for (const auto& backend : all_backends()) names.emplace_back(backend->name());
  return names;
}

}  // namespace
}  // namespace edgewise::python

NB_MODULE(_native, module) {
  using namespace edgewise::python;
  import_numpy();
  edgewise::npu::CallerLock::install([] { return static_cast<int>(PyGILState_Ensure()); },
                                     [](int state) { PyGILState_Release(static_cast<PyGILState_STATE>(state)); });
  // A session that a script still holds as it exits is no leak.
  nb::set_leak_warnings(false);
  module.attr("__version__") = edgewise::version();
  module.def("backend_names", backend_names);
  module.def("limit", nb::overload_cast<std::string_view>(edgewise::limit), "name"_a);
  module.def("set_limit", edgewise::set_limit, "name"_a, "value"_a);
  module.def("set_default_seed", edgewise::set_default_seed);
  module.def("has_gpu", [] { return edgewise::GpuAcc().has_gpu(); });
  module.def("npu_absence", [](const edgewise::SessionOptions& options) {
    return edgewise::Npu({options.npu_delegate, options.npu_options}).absence();
  });
  bind_error(module);
  bind_tensor_info(module);
  bind_model(module);
  bind_session(module);
  bind_interpreter(module);
  bind_writing(module);
  bind_evaluating(module);
}
