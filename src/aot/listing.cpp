#include "aot/listing.h"

#include <climits>

#include "aot/c_text.h"
#include "base/checked.h"
#include "base/text.h"
#include "graph/source.h"

namespace edgewise::aot {
namespace {

/// Keeps every index and offset within the kernels' 32 bits.
constexpr int64_t kLargestBuffer = int64_t{1} << 28;

/// A call or a list, wrapped between its items.
std::string wrapped(std::string text, const std::vector<std::string>& items, size_t margin, size_t indent) {
  constexpr size_t kWidth = 118;
  size_t column = margin + text.size();
  for (size_t i = 0; i < items.size(); ++i) {
    const std::string_view item = items[i];
    const bool breaks = i > 0 && column + 2 + std::min(item.find('\n'), item.size()) > kWidth;
    if (i > 0) text += breaks ? ",\n" + std::string(indent, ' ') : ", ";
    text += item;
    column = item.find('\n') != std::string_view::npos ? kWidth : (breaks ? indent : column + 2) + item.size();
  }
  return text;
}

}  // namespace

std::string address_of(const Buffer& buffer) { return fmt::format("AT({})", buffer.name); }

TensorType signed_form(TensorType type) {
  if (type.element != DataType::UInt8) return type;
  type.element = DataType::Int8;
  if (type.quantization.empty()) type.quantization = {{1}, {0}};
  for (int32_t& zero_point : type.quantization.zero_points) zero_point -= 128;
  return type;
}

Listing::Listing(const Graph& graph, const Target& target)
    : graph_(graph), target_(target), producers_(graph.tensors.size()), readers_(graph.tensors.size()) {
  for (const Node& node : graph.nodes) {
    for (const TensorId id : node.inputs) {
      if (id != kNoTensor) readers_[id].push_back(&node);
    }
    for (const TensorId id : node.outputs) producers_[id] = &node;
  }
  for (const TensorId id : graph.outputs) readers_[id].push_back(nullptr);
  for (const TensorId id : graph.inputs) {
    places_[{id, false}] = inputs_[id] =
        add_buffer(fmt::format("kInput{}", buffers.size()), static_cast<int64_t>(type(id).byte_size()));
  }
}

const Node* Listing::sole_reader(TensorId id) const { return readers_[id].size() == 1 ? readers_[id][0] : nullptr; }

void Listing::begin(std::string op) {
  if (!layers.empty() && layers.back().statements.empty()) layers.pop_back();
  layers.push_back({std::move(op)});
  leads_.clear();
  definitions_ = 0;
}

void Listing::begin(const Node& node) {
  begin("");
  absorb(node);
}

void Listing::absorb(const Node& node) {
  LayerSource& layer = layers.back();
  layer.op.append(layer.op.empty() ? "" : "+").append(node.op.name());
  for (const SourceNode* origin : node.origins) layer.names.push_back(origin->name);
  absorbed_.insert(&node);
}

void Listing::insert_layer(std::string op, const std::function<void()>& write) {
  LayerSource latest = std::move(layers.back());
  layers.back() = {std::move(op)};
  write();
  begin("");
  layers.back() = std::move(latest);
}

size_t Listing::add_buffer(std::string name, int64_t size) {
  require_supported(size <= kLargestBuffer, "a tensor of {} bytes", size);
  buffers.push_back({std::move(name), size, layer_number(), layer_number()});
  return buffers.size() - 1;
}

Listing::Form Listing::form_of(TensorId id, bool as_signed) const {
  return {id, as_signed && type(id).element == DataType::UInt8};
}

void Listing::require_form(TensorId id, bool as_signed) {
  const Form form = form_of(id, as_signed);
  const Form other(id, !form.second);
  if (places_.contains(form) || !places_.contains(other)) return;
  insert_layer("FlipSigns", [&] {
    const std::string input = read_form(other, 0);
    call("unary.h", "ew_flip_signs", {input, write_form(form), std::to_string(type(id).size())});
  });
}

std::string Listing::read_form(Form form, int64_t lead) {
  const TensorId id = form.first;
  if (graph_.is_constant(id)) {
    const ConstantValues values(graph_.tensors[id]);
    std::string bytes(values->data<char>(), values->byte_size());
    for (char& byte : bytes) byte = static_cast<char>(byte ^ (form.second ? 0x80 : 0));
    return constant("values", form.second ? DataType::Int8 : values->element(), bytes);
  }
  if (!places_.contains(form)) fail(ErrorKind::Runtime, "a tensor is read before it is written");
  const size_t index = places_.at(form);
  buffers[index].last_layer = std::max(buffers[index].last_layer, layer_number());
  leads_[index] = std::max(leads_[index], lead);
  return address_of(buffers[index]);
}

std::string Listing::write_form(Form form) {
  const size_t index = places_[form] =
      add_buffer(fmt::format("kTensor{}", buffers.size()), static_cast<int64_t>(type(form.first).byte_size()));
  for (const auto& [input, lead] : leads_) buffers[index].overlaps.push_back({input, lead});
  return address_of(buffers[index]);
}

std::string Listing::read(TensorId id, int64_t lead) { return read_form({id, false}, lead); }
std::string Listing::write(TensorId id) { return write_form({id, false}); }
std::string Listing::read_signed(TensorId id, int64_t lead) { return read_form(form_of(id, true), lead); }
std::string Listing::write_signed(TensorId id) { return write_form(form_of(id, true)); }

void Listing::skip(const Node& node) {
  for (const TensorId id : node.outputs) {
    if (!places_.contains({id, false})) places_[{id, false}] = add_buffer(fmt::format("kEmpty{}", buffers.size()), 0);
  }
  absorbed_.insert(&node);
}

void Listing::alias(TensorId output, TensorId input) {
  if (type(output).element != type(input).element) require_form(input, false);
  for (const bool flipped : {false, true}) {
    const auto place = places_.find({input, flipped});
    if (place != places_.end() && form_of(output, flipped).second == flipped)
      places_[{output, flipped}] = place->second;
  }
}

std::string Listing::scratch(int64_t size) {
  return address_of(buffers[add_buffer(fmt::format("kScratch{}", buffers.size()), size)]);
}

std::string Listing::state(int64_t variable, const TensorType& type) {
  if (!states.contains(variable)) {
    const size_t index = add_buffer(fmt::format("kState{}", states.size()), static_cast<int64_t>(type.byte_size()));
    buffers[index].first_layer = -1;
    buffers[index].last_layer = INT_MAX;
    states[variable] = {index, type};
  }
  const State& known = states[variable];
  require_supported(known.type.element == type.element && known.type.size() == type.size(),
                    "a variable that holds both {} and {}", known.type, type);
  return address_of(buffers[known.buffer]);
}

size_t Listing::output_buffer(TensorId id) {
  begin("Constant");
  require_form(id, false);
  if (!places_.contains({id, false})) {
    const std::string values = read(id);
    statement(fmt::format("memcpy({}, {}, {});", write(id), values, type(id).byte_size()));
  }
  const size_t index = places_.at({id, false});
  buffers[index].last_layer = INT_MAX;
  return index;
}

std::string Listing::constant(std::string_view role, DataType type, std::string_view bytes) {
  c_type(type);
  require_supported(std::ssize(bytes) <= kLargestBuffer, "a constant of {} bytes", bytes.size());
  std::string padded(bytes);
  padded.resize(round_up(std::max<int64_t>(std::ssize(bytes), 1), std::max<int64_t>(4, size_of(type))));
  const size_t hash = std::hash<std::string>()(padded);
  for (auto [known, end] = constants_by_hash_.equal_range(hash); known != end; ++known) {
    const ConstantArray& array = constants[known->second];
    if (array.type == type && array.bytes == padded) return "weights->" + array.name;
  }
  constants_by_hash_.emplace(hash, constants.size());
  std::string name = role == "state" ? "initial_state" : fmt::format("layer{}_{}", layer_number(), role);
  if (std::ranges::count(constants, name, &ConstantArray::name) > 0) name += std::to_string(constants.size());
  constants.push_back({name, type, std::move(padded)});
  return "weights->" + name;
}

std::string Listing::parameters(std::string_view type, const std::vector<std::string>& fields) {
  const std::string name =
      fmt::format("kLayer{}{}", layer_number(), definitions_ > 0 ? fmt::format("_{}", definitions_) : "");
  ++definitions_;
  layers.back().definitions +=
      fmt::format("static const {} {} = {{\n    {}}};\n", type, name, wrapped("", fields, 4, 4));
  return "&" + name;
}

std::string Listing::function(std::string_view type, std::string_view arguments, std::string_view expression) {
  std::string name = fmt::format("ew_layer{}_function{}", layer_number(), definitions_++);
  layers.back().definitions += fmt::format("EW_KERNEL {} {}({}) {{ return {}; }}\n", type, name, arguments, expression);
  return name;
}

void Listing::call(std::string_view header, std::string_view kernel, const std::vector<std::string>& arguments) {
  const std::string path = fmt::format("micro/kernels/{}", header);
  if (std::ranges::count(headers, path) == 0) headers.push_back(path);
  statement(wrapped(fmt::format("{}(", kernel), arguments, 6, 10) + ");");
}

}  // namespace edgewise::aot
