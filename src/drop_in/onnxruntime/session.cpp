#include "drop_in/onnxruntime/session.h"

#include <thread>

#include "drop_in/onnxruntime/memory.h"
#include "drop_in/onnxruntime/table.h"

namespace edgewise::ort {
namespace {

/// OrtModelMetadata.
struct Metadata {
  std::map<std::string, std::string> properties;
  std::map<std::string, std::string> entries;

  char* property(const std::string& name, Allocator& allocator) const {
    return allocator.copy_of(properties.contains(name) ? properties.at(name) : "");
  }
};

const Port& port_at(const std::vector<Port>& ports, size_t index) {
  require_argument(index < ports.size(), "the index of the input or output is out of range");
  return ports[index];
}

const Port& port_named(const std::vector<Port>& ports, const char* name, const char* side) {
  const std::string_view wanted = Parameter<std::string_view>::get(name);
  const auto found = std::ranges::find(ports, wanted, &Port::name);
  if (found != ports.end()) return *found;
  throw Error(ErrorKind::InvalidArgument, std::string("Invalid ") + side + " name: " + name);
}

void fill_output(const Value& destination, const Value& result, const char* name) {
  Tensor& tensor = destination.numbers();
  if (tensor.element() != result.numbers().element() || tensor.shape() != result.tensor->shape()) {
    throw Error(ErrorKind::InvalidArgument,
                std::string("the value given for output ") + name + " has another type or shape");
  }
  std::copy_n(result.tensor->data(), tensor.byte_size(), tensor.data());
}

void add_metadata_entries(Table& table) {
  table.set("SessionGetModelMetadata", [](const SharedSession& session) {
    return new Metadata{session.model().properties(), session.model().metadata()};
  });
  table.set_release<Metadata>("ReleaseModelMetadata");
  table.set("ModelMetadataGetProducerName",
            [](const Metadata& data, Allocator& to) { return data.property("producer_name", to); });
  table.set("ModelMetadataGetGraphName",
            [](const Metadata& data, Allocator& to) { return data.property("graph_name", to); });
  table.set("ModelMetadataGetGraphDescription",
            [](const Metadata& data, Allocator& to) { return data.property("graph_description", to); });
  table.set("ModelMetadataGetDomain", [](const Metadata& data, Allocator& to) { return data.property("domain", to); });
  table.set("ModelMetadataGetDescription",
            [](const Metadata& data, Allocator& to) { return data.property("description", to); });
  table.set("ModelMetadataGetVersion", [](const Metadata& data) -> int64_t {
    return data.properties.contains("model_version") ? std::stoll(data.properties.at("model_version")) : INT64_MAX;
  });
  table.set("ModelMetadataLookupCustomMetadataMap", [](const Metadata& data, Allocator& to, std::string_view key) {
    const auto found = data.entries.find(std::string(key));
    return found != data.entries.end() ? to.copy_of(found->second) : nullptr;
  });
  table.set("ModelMetadataGetCustomMetadataMapKeys", [](const Metadata& data, Allocator& to, char**& keys) {
    keys = data.entries.empty() ? nullptr : to.array<char*>(data.entries.size());
    int64_t count = 0;
    for (const auto& entry : data.entries) keys[count++] = to.copy_of(entry.first);
    return count;
  });
}

}  // namespace

/// The use of one of the sessions, for one run.
class SharedSession::Lease {
 public:
  explicit Lease(SharedSession& owner) : owner_(owner) {
    std::unique_lock lock(owner.mutex_);
    if (owner.idle_.empty() && owner.unmade_ > 0) {
      owner.idle_.emplace_back(owner.model_, SessionOptions{.threads = owner.options_.threads});
      --owner.unmade_;
    }
    owner.returned_.wait(lock, [&] { return !owner.idle_.empty(); });
    held_.splice(held_.begin(), owner.idle_, owner.idle_.begin());
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    const std::lock_guard lock(owner_.mutex_);
    owner_.idle_.splice(owner_.idle_.begin(), held_);
    owner_.returned_.notify_one();
  }

  Session& session() { return held_.front(); }

 private:
  SharedSession& owner_;
  std::list<Session> held_;
};

SharedSession::SharedSession(Model model, const Environment& environment, const Options* options)
    : model_(std::move(model)),
      options_(options != nullptr ? *options : Options()),
      inputs_(Port::all_of(model_.inputs(), model_.encoded_values())),
      outputs_(Port::all_of(model_.outputs(), model_.encoded_values())) {
  if (model_.properties()["format"] != "ONNX") throw Error(ErrorKind::InvalidModel, "the model is not ONNX");
  options_.threads = std::max(0, options_.takes_threads_from_environment ? environment.threads : options_.threads);
  if (options_.threads > 0) unmade_ = std::max(1U, std::thread::hardware_concurrency() / options_.threads) - 1;
  idle_.emplace_back(model_, SessionOptions{.threads = options_.threads});
}

TypeInfo SharedSession::with_fixed_dimensions(TypeInfo type) const {
  for (size_t axis = 0; axis < type.dimension_names.size(); ++axis) {
    const auto fixed = options_.fixed_dimensions.find(type.dimension_names[axis]);
    if (fixed == options_.fixed_dimensions.end()) continue;
    type.shape[axis] = fixed->second;
    type.dimension_names[axis].clear();
  }
  return type;
}

TypeInfo SharedSession::input_type(size_t index) const {
  return with_fixed_dimensions(port_at(inputs_, index).type(model_.inputs()));
}

TypeInfo SharedSession::output_type(size_t index) const {
  std::call_once(inferring_, [&] { inferred_outputs_ = model_.inferred_outputs(); });
  return with_fixed_dimensions(port_at(outputs_, index).type(inferred_outputs_));
}

void SharedSession::run(const RunOptions* options, std::span<const char* const> input_names,
                        std::span<const Value* const> inputs, std::span<const char* const> output_names,
                        std::span<Value*> outputs) {
  require_argument(!outputs.empty(), "At least one output should be requested.");
  Lease lease(*this);
  std::vector<bool> is_fed(inputs_.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = port_named(inputs_, input_names[i], "input");
    port.write(lease.session(), Parameter<const Value&>::get(inputs[i]));
    is_fed[&port - inputs_.data()] = true;
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!is_fed[i]) throw Error(ErrorKind::InvalidArgument, "Missing Input: " + inputs_[i].name());
  }
  if (options != nullptr) {
    options->run(lease.session());
  } else {
    lease.session().run();
  }

  std::vector<std::unique_ptr<Value>> results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    results.push_back(std::make_unique<Value>(port_named(outputs_, output_names[i], "output").read(lease.session())));
    if (outputs[i] != nullptr) fill_output(*outputs[i], *results[i], output_names[i]);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] == nullptr) outputs[i] = results[i].release();
  }
}

void add_session_entries(Table& table) {
  add_metadata_entries(table);
  table.set("CreateSession", [](const Environment& environment, std::string_view path, const Options* options) {
    return new SharedSession(Model::load(std::string(path)), environment, options);
  });
  table.set("CreateSessionFromArray",
            [](const Environment& environment, const std::byte* data, size_t size, const Options* options) {
              return new SharedSession(Model::from_bytes(span_of(data, size)), environment, options);
            });
  table.set_release<SharedSession>("ReleaseSession");
  table.set("Run", [](SharedSession& session, const RunOptions* options, const char* const* input_names,
                      const Value* const* inputs, size_t input_count, const char* const* output_names,
                      size_t output_count, Value** outputs) {
    session.run(options, span_of(input_names, input_count), span_of(inputs, input_count),
                span_of(output_names, output_count), span_of(outputs, output_count));
  });

  table.set("SessionGetInputCount", [](const SharedSession& session) { return session.inputs().size(); });
  table.set("SessionGetOutputCount", [](const SharedSession& session) { return session.outputs().size(); });
  table.set("SessionGetOverridableInitializerCount", [](const SharedSession&) { return size_t{0}; });
  table.set("SessionGetInputTypeInfo",
            [](const SharedSession& session, size_t index) { return new TypeInfo(session.input_type(index)); });
  table.set("SessionGetOutputTypeInfo",
            [](const SharedSession& session, size_t index) { return new TypeInfo(session.output_type(index)); });
  table.set("SessionGetInputName", [](const SharedSession& session, size_t index, Allocator& to) {
    return to.copy_of(port_at(session.inputs(), index).name());
  });
  table.set("SessionGetOutputName", [](const SharedSession& session, size_t index, Allocator& to) {
    return to.copy_of(port_at(session.outputs(), index).name());
  });
}

}  // namespace edgewise::ort
