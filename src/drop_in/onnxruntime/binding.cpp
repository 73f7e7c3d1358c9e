// I/O binding, for values in ordinary memory.
#include <optional>

#include "drop_in/onnxruntime/memory.h"
#include "drop_in/onnxruntime/session.h"
#include "drop_in/onnxruntime/table.h"

namespace edgewise::ort {
namespace {

/// OrtIoBinding. Inputs are read when the run starts.
struct Binding {
  struct Entry {
    std::string name;
    std::optional<Value> value;
    bool is_callers = true;  ///< Otherwise each run makes the value.
  };

  static void bind(std::vector<Entry>& entries, Entry entry) {
    const auto found = std::ranges::find(entries, entry.name, &Entry::name);
    (found != entries.end() ? *found : entries.emplace_back()) = std::move(entry);
  }

  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
};

/// The arrays that a run takes.
struct RunArguments {
  explicit RunArguments(std::vector<Binding::Entry>& entries) {
    for (Binding::Entry& entry : entries) {
      names.push_back(entry.name.c_str());
      values.push_back(entry.is_callers && entry.value ? &*entry.value : nullptr);
    }
  }

  std::vector<const char*> names;
  std::vector<Value*> values;
};

void run_with_binding(SharedSession& session, const RunOptions* options, Binding& binding) {
  const RunArguments inputs(binding.inputs);
  RunArguments outputs(binding.outputs);
  session.run(options, inputs.names, inputs.values, outputs.names, outputs.values);
  for (size_t i = 0; i < binding.outputs.size(); ++i) {
    if (!binding.outputs[i].is_callers) binding.outputs[i].value = *std::unique_ptr<Value>(outputs.values[i]);
  }
}

/// The names end to end, without terminators.
size_t bound_output_names(const Binding& binding, Allocator& to, char*& text, size_t*& lengths) {
  const size_t count = binding.outputs.size();
  std::string joined;
  lengths = count > 0 ? to.array<size_t>(count) : nullptr;
  for (size_t i = 0; i < count; ++i) {
    joined += binding.outputs[i].name;
    lengths[i] = binding.outputs[i].name.size();
  }
  text = count > 0 ? to.copy_of(joined) : nullptr;
  return count;
}

size_t bound_output_values(const Binding& binding, Allocator& to, Value**& values) {
  std::vector<Value> made;
  for (const Binding::Entry& entry : binding.outputs) {
    if (!entry.value) throw Error(ErrorKind::InvalidArgument, "output " + entry.name + " has no value before a run");
    made.push_back(*entry.value);
  }
  values = made.empty() ? nullptr : to.array<Value*>(made.size());
  for (size_t i = 0; i < made.size(); ++i) values[i] = new Value(std::move(made[i]));
  return made.size();
}

}  // namespace

void add_binding_entries(Table& table) {
  table.set("CreateIoBinding", [](SharedSession&) { return new Binding; });
  table.set_release<Binding>("ReleaseIoBinding");
  table.set("BindInput", [](Binding& binding, std::string_view name, const Value& value) {
    Binding::bind(binding.inputs, {std::string(name), value});
  });
  table.set("BindOutput", [](Binding& binding, std::string_view name, const Value& value) {
    Binding::bind(binding.outputs, {std::string(name), value});
  });
  table.set("BindOutputToDevice", [](Binding& binding, std::string_view name, const MemoryInfo&) {
    Binding::bind(binding.outputs, {.name = std::string(name), .is_callers = false});
  });
  table.set_plain(
      "ClearBoundInputs", +[](Binding* binding) { binding->inputs.clear(); });
  table.set_plain(
      "ClearBoundOutputs", +[](Binding* binding) { binding->outputs.clear(); });
  table.accept({"SynchronizeBoundInputs", "SynchronizeBoundOutputs"});
  table.set("RunWithBinding", [](SharedSession& session, const RunOptions* options, Binding& binding) {
    run_with_binding(session, options, binding);
  });
  table.set("GetBoundOutputNames", [](const Binding& binding, Allocator& to, char*& text, size_t*& lengths) {
    return bound_output_names(binding, to, text, lengths);
  });
  table.set("GetBoundOutputValues", [](const Binding& binding, Allocator& to, Value**& values) {
    return bound_output_values(binding, to, values);
  });
}

}  // namespace edgewise::ort
