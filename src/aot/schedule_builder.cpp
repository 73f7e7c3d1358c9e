#include "aot/schedule_builder.h"

#include <climits>
#include <utility>

#include "aot/c_text.h"
#include "aot/kernel_arguments.h"
#include "base/checked.h"
#include "graph/source.h"

namespace edgewise::aot {
namespace {

/// Keeps every index and offset within the kernels' 32 bits.
constexpr int64_t kLargestBuffer = int64_t{1} << 28;

}  // namespace

TensorType signed_form(TensorType type) {
  if (type.element != DataType::UInt8) return type;
  type.element = DataType::Int8;
  if (type.quantization.empty()) type.quantization = {{1}, {0}};
  for (int32_t& zero_point : type.quantization.zero_points) zero_point -= 128;
  return type;
}

ScheduleBuilder::Scope::Scope(const Graph& graph)
    : graph(&graph), producers(graph.tensors.size()), readers(graph.tensors.size()) {
  for (const Node& node : graph.nodes) {
    for (const TensorId id : node.inputs) {
      if (id != kNoTensor) readers[id].push_back(&node);
    }
    for (const TensorId id : node.outputs) producers[id] = &node;
  }
  for (const TensorId id : graph.outputs) readers[id].push_back(nullptr);
}

ScheduleBuilder::ScheduleBuilder(const Graph& graph, const Target& target) : scope_(graph), target_(target) {
  for (const TensorId id : graph.inputs) {
    scope_.places[{id, false}] = inputs_[id] =
        add_buffer(fmt::format("kInput{}", schedule_.buffers.size()), static_cast<int64_t>(type(id).byte_size()));
  }
}

const Node* ScheduleBuilder::sole_reader(TensorId id) const {
  return readers(id).size() == 1 ? readers(id)[0] : nullptr;
}

void ScheduleBuilder::begin(std::string op) {
  if (!schedule_.layers.empty() && schedule_.layers.back().statements.empty()) schedule_.layers.pop_back();
  schedule_.layers.push_back({.op = std::move(op), .continues = scope_.is_nested});
  leads_.clear();
}

void ScheduleBuilder::begin(const Node& node) {
  begin("");
  absorb(node);
}

void ScheduleBuilder::begin_part() {
  if (schedule_.layers.back().statements.empty()) return leads_.clear();
  begin("");
  schedule_.layers.back().continues = true;
}

void ScheduleBuilder::nest(const Graph& nested, const std::vector<Address>& inputs,
                           const std::function<void()>& schedule) {
  Scope outer = std::exchange(scope_, Scope(nested));
  scope_.is_nested = true;
  for (size_t i = 0; i < inputs.size(); ++i) scope_.places[{nested.inputs[i], false}] = inputs[i].index;
  try {
    schedule();
  } catch (const Error&) {
    scope_ = std::move(outer);
    throw;
  }
  scope_ = std::move(outer);
}

void ScheduleBuilder::absorb(const Node& node) {
  ScheduledLayer& layer = schedule_.layers.back();
  layer.op.append(layer.op.empty() ? "" : "+").append(node.op.name());
  for (const SourceNode* origin : node.origins) layer.names.push_back(origin->name);
  absorbed_.insert(&node);
}

void ScheduleBuilder::insert_layer(std::string op, const std::function<void()>& write) {
  ScheduledLayer latest = std::move(schedule_.layers.back());
  schedule_.layers.back() = {.op = std::move(op), .continues = scope_.is_nested};
  write();
  begin("");
  schedule_.layers.back() = std::move(latest);
}

size_t ScheduleBuilder::add_buffer(std::string name, int64_t size) {
  require_supported(size <= kLargestBuffer, "a tensor of {} bytes", size);
  schedule_.buffers.push_back({std::move(name), size, layer_number(), layer_number()});
  return schedule_.buffers.size() - 1;
}

ScheduleBuilder::Form ScheduleBuilder::form_of(TensorId id, bool as_signed) const {
  return {id, as_signed && type(id).element == DataType::UInt8};
}

void ScheduleBuilder::require_form(TensorId id, bool as_signed) {
  const Form form = form_of(id, as_signed);
  const Form other(id, !form.second);
  if (scope_.places.contains(form) || !scope_.places.contains(other)) return;
  insert_layer("FlipSigns", [&] {
    Address input = read_form(other, 0);
    Address output = write_form(form);
    allow_rows(rows_of(type(id)), input, output);
    call("unary.h", "ew_flip_signs", {input, output, TurnCount{type(id).size()}});
  });
}

Address ScheduleBuilder::read_form(Form form, int64_t lead) {
  const TensorId id = form.first;
  if (graph().is_constant(id)) {
    const ConstantValues values(graph().tensors[id]);
    std::string bytes(values->data<char>(), values->byte_size());
    for (char& byte : bytes) byte = static_cast<char>(byte ^ (form.second ? 0x80 : 0));
    return constant("values", form.second ? DataType::Int8 : values->element(), bytes);
  }
  if (!scope_.places.contains(form)) fail(ErrorKind::Runtime, "a tensor is read before it is written");
  const size_t index = scope_.places.at(form);
  keep({.index = index});
  leads_[index] = std::max(leads_[index], lead);
  return {.index = index};
}

Address ScheduleBuilder::write_form(Form form) {
  const size_t index = scope_.places[form] = add_buffer(fmt::format("kTensor{}", schedule_.buffers.size()),
                                                        static_cast<int64_t>(type(form.first).byte_size()));
  for (const auto& [input, lead] : leads_) schedule_.buffers[index].overlaps.push_back({input, lead});
  return {.index = index};
}

Address ScheduleBuilder::read(TensorId id, int64_t lead) { return read_form({id, false}, lead); }
Address ScheduleBuilder::write(TensorId id) { return write_form({id, false}); }
Address ScheduleBuilder::read_signed(TensorId id, int64_t lead) { return read_form(form_of(id, true), lead); }
Address ScheduleBuilder::write_signed(TensorId id) { return write_form(form_of(id, true)); }

void ScheduleBuilder::skip(const Node& node) {
  for (const TensorId id : node.outputs) {
    if (!scope_.places.contains({id, false}))
      scope_.places[{id, false}] = add_buffer(fmt::format("kEmpty{}", schedule_.buffers.size()), 0);
  }
  absorbed_.insert(&node);
}

void ScheduleBuilder::alias(TensorId output, TensorId input) {
  if (type(output).element != type(input).element) require_form(input, false);
  for (const bool flipped : {false, true}) {
    const auto place = scope_.places.find({input, flipped});
    if (place != scope_.places.end() && form_of(output, flipped).second == flipped)
      scope_.places[{output, flipped}] = place->second;
  }
}

Address ScheduleBuilder::scratch(int64_t size) {
  return {.index = add_buffer(fmt::format("kScratch{}", schedule_.buffers.size()), size)};
}

void ScheduleBuilder::keep(const Address& address) {
  int& last_layer = schedule_.buffers[address.index].last_layer;
  last_layer = std::max(last_layer, layer_number());
}

void ScheduleBuilder::keep_from(int layer) {
  for (size_t i = 0; i < schedule_.buffers.size(); ++i) {
    if (schedule_.buffers[i].first_layer <= layer && schedule_.buffers[i].last_layer >= layer) keep({.index = i});
  }
}

Address ScheduleBuilder::state(int64_t variable, const TensorType& type) {
  if (!states_.contains(variable)) {
    const size_t index = add_buffer(fmt::format("kState{}", states_.size()), static_cast<int64_t>(type.byte_size()));
    schedule_.buffers[index].first_layer = -1;
    schedule_.buffers[index].last_layer = INT_MAX;
    states_[variable] = {index, type};
  }
  const State& known = states_[variable];
  require_supported(known.type.element == type.element && known.type.size() == type.size(),
                    "a variable that holds both {} and {}", known.type, type);
  return {.index = known.buffer};
}

size_t ScheduleBuilder::output_buffer(TensorId id) {
  begin("Constant");
  require_form(id, false);
  if (!scope_.places.contains({id, false})) {
    const Address values = read(id);
    copy(write(id), values, type(id).byte_size());
  }
  const size_t index = scope_.places.at({id, false});
  schedule_.buffers[index].last_layer = INT_MAX;
  return index;
}

Address ScheduleBuilder::constant(std::string_view role, DataType type, std::string_view bytes) {
  require_c_type(type);
  require_supported(std::ssize(bytes) <= kLargestBuffer, "a constant of {} bytes", bytes.size());
  std::string padded(bytes);
  padded.resize(round_up(std::max<int64_t>(std::ssize(bytes), 1), std::max<int64_t>(4, size_of(type))));
  const size_t hash = std::hash<std::string>()(padded);
  for (auto [known, end] = constants_by_hash_.equal_range(hash); known != end; ++known) {
    const ConstantArray& array = schedule_.constants[known->second];
    if (array.type == type && array.bytes == padded) return {Address::Space::Weights, known->second};
  }
  constants_by_hash_.emplace(hash, schedule_.constants.size());
  std::string name = role == "state" ? "initial_state" : fmt::format("layer{}_{}", layer_number(), role);
  if (std::ranges::count(schedule_.constants, name, &ConstantArray::name) > 0)
    name += std::to_string(schedule_.constants.size());
  schedule_.constants.push_back({name, type, std::move(padded)});
  return {Address::Space::Weights, schedule_.constants.size() - 1};
}

void ScheduleBuilder::add(Statement statement) {
  if (statement.kind == Statement::Kind::CheckedCall && !schedule_.failure) {
    schedule_.failure = schedule_.buffers.size();
    schedule_.buffers.push_back({"kFailure", 4, -1, INT_MAX});
  }
  schedule_.layers.back().statements.push_back(std::move(statement));
}

void ScheduleBuilder::call(std::string_view header, std::string_view kernel, std::vector<Argument> arguments) {
  add({Statement::Kind::Call, header.empty() ? "" : fmt::format("kernels/{}", header), kernel, std::move(arguments)});
}

void ScheduleBuilder::checked_call(std::string_view header, std::string_view kernel, std::vector<Argument> arguments) {
  add({Statement::Kind::CheckedCall, fmt::format("kernels/{}", header), kernel, std::move(arguments)});
}

void ScheduleBuilder::allow_rows(RowForm form, Address& input, Address& output, Address* other) {
  const auto is_constant = [](const Address* address) { return address && address->space == Address::Space::Weights; };
  if (scope_.is_nested || form.y.output < 2 || is_constant(&input) || is_constant(other)) return;
  form.input = input.index;
  form.output = output.index;
  input.part = Address::Part::Input;
  output.part = Address::Part::Output;
  if (other != nullptr) {
    form.other = other->index;
    other->part = Address::Part::Other;
  }
  schedule_.layers.back().rows = form;
}

Schedule ScheduleBuilder::finish() && {
  schedule_.reset = std::move(schedule_.layers.back().statements);
  schedule_.layers.pop_back();
  return std::move(schedule_);
}

}  // namespace edgewise::aot
