#include "formats/tflite/front_end.h"

#include <numeric>
#include <utility>

#include "base/error.h"
#include "formats/tflite/compression.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/tensors.h"

namespace edgewise::tflite {
namespace {

constexpr int64_t kUsualStep = 320;

/// Adds operators to a graph, at a position that moves on past each.
class GraphEditor {
 public:
  explicit GraphEditor(TfliteGraph& graph) : graph_(graph) {}

  void move_to_end() { position_ = std::ssize(graph_.operators); }

  TensorId tensor(std::string name, TfliteType type, Shape shape, Quantization quantization = {}, Bytes data = {}) {
    graph_.tensors.push_back({.name = std::move(name),
                              .type = type,
                              .shape = std::move(shape),
                              .has_rank = true,
                              .quantization = std::move(quantization),
                              .data = std::move(data)});
    return static_cast<TensorId>(graph_.tensors.size() - 1);
  }

  TensorId like(std::string name, const TfliteTensor& model, Shape shape) {
    return tensor(std::move(name), model.type, std::move(shape), model.quantization);
  }

  TensorId integers(const Shape& values) {
    const std::vector<int32_t> narrow(values.begin(), values.end());
    return tensor("", TfliteType::Int32, {std::ssize(values)}, {}, Bytes::copy_of(narrow.data(), 4 * narrow.size()));
  }

  /// Returns the first output.
  TensorId add(std::string_view name, std::vector<TensorId> inputs, const std::vector<TensorId>& outputs,
               Options options = {}) {
    graph_.operators.insert(
        graph_.operators.begin() + position_++,
        {.code = find_row(name)->code, .inputs = std::move(inputs), .outputs = outputs, .options = std::move(options)});
    return outputs.front();
  }

  TensorId reshape(TensorId from, TensorId to) {
    return add("RESHAPE", {from, integers(Shape(graph_.tensors[to].shape))}, {to});
  }

 private:
  TfliteGraph& graph_;
  ptrdiff_t position_ = 0;
};

int64_t element_count(const TfliteTensor& tensor) {
  int64_t count = 1;
  for (const int64_t length : tensor.shape) {
    count *= length;
    require_input(count > 0 && count < 1 << 24 && element_of(tensor), "'{}' cannot hold sound or features",
                  tensor.name);
  }
  return count;
}

/// The loop carries the frame's first block, the features so far, and the sound. That is cut into blocks, such that
/// each frame is a run of them.
class Joiner {
 public:
  Joiner(TfliteGraph& front_end, const TfliteTensor& wanted, int64_t step)
      : frame_(front_end.tensors.at(front_end.inputs[0])),
        row_(front_end.tensors.at(front_end.outputs[0])),
        wanted_(wanted),
        block_(std::gcd(element_count(frame_), step)),
        blocks_per_frame_(element_count(frame_) / block_),
        blocks_per_step_(step / block_),
        width_(element_count(row_)),
        rows_(element_count(wanted) / width_) {
    require_input(rows_ * width_ == element_count(wanted),
                  "the model takes {} values, but the front end gives {} at a time", element_count(wanted), width_);
    require_input(rows_ * step < 1 << 24, "{} frames, {} samples apart, are too many", rows_, step);
    // Features that state no scale are taken to have the classifier's.
    if (row_.type == wanted.type && row_.quantization.empty()) row_.quantization = wanted.quantization;
    require_input(
        (row_.type == wanted.type && row_.quantization == wanted.quantization) || !wanted.quantization.empty(),
        "the model takes {}, but the front end gives {}", element_of(wanted)->element, element_of(row_)->element);
  }

  TfliteGraph test() const {
    TfliteGraph graph{.name = "more frames"};
    GraphEditor editor(graph);
    graph.inputs = state(editor);
    graph.outputs = {editor.add("LESS", {graph.inputs[0], editor.integers({rows_ * blocks_per_step_})},
                                {editor.tensor("more", TfliteType::Bool, {1})})};
    return graph;
  }

  TfliteGraph body(TfliteGraph graph) const {
    GraphEditor editor(graph);
    const std::vector<TensorId> before = state(editor);
    Shape offsets(blocks_per_frame_);
    std::iota(offsets.begin(), offsets.end(), 0);
    const TensorId indices = editor.add("ADD", {before[0], editor.integers(offsets)},
                                        {editor.tensor("blocks of the frame", TfliteType::Int32, {blocks_per_frame_})});
    editor.reshape(
        editor.add("GATHER", {before[2], indices}, {editor.like("frame", frame_, {blocks_per_frame_, block_})}),
        graph.inputs[0]);
    editor.move_to_end();
    TensorId features = editor.reshape(graph.outputs[0], editor.like("row", row_, {1, width_}));
    if (rows_ > 1) {
      const TensorId older =
          editor.add("SLICE", {before[1], editor.integers({1, 0}), editor.integers({rows_ - 1, width_})},
                     {editor.like("older rows", row_, {rows_ - 1, width_})});
      features = editor.add("CONCATENATION", {older, features}, {editor.like("rows", row_, {rows_, width_})});
    }
    const TensorId next = editor.add("ADD", {before[0], editor.integers({blocks_per_step_})},
                                     {editor.tensor("next block", TfliteType::Int32, {1})});
    graph.inputs = before;
    graph.outputs = {next, features, before[2]};
    return graph;
  }

  /// Puts the loop, whose test is the graph `first`, before the classifier.
  void prepend(TfliteGraph& graph, int32_t first) const {
    GraphEditor editor(graph);
    const TensorId sound = editor.like("audio", frame_, {1, block_count() * block_});
    const std::vector<std::byte> zeros(rows_ * width_ * size_of(element_of(row_)->element));
    const TensorId empty =
        editor.tensor("", row_.type, {rows_, width_}, row_.quantization, Bytes::copy_of(zeros.data(), zeros.size()));
    const TensorId blocks = editor.reshape(sound, editor.like("blocks", frame_, {block_count(), block_}));
    const std::vector<TensorId> after = state(editor);
    editor.add("WHILE", {editor.integers({0}), empty, blocks}, after,
               {.subgraph = first, .second_subgraph = first + 1});
    TensorId features = after[1];
    if (row_.type != wanted_.type || row_.quantization != wanted_.quantization)
      features = editor.add("QUANTIZE", {features}, {editor.like("quantised features", wanted_, {rows_, width_})});
    editor.reshape(features, std::exchange(graph.inputs[0], sound));
  }

 private:
  int64_t block_count() const { return (rows_ - 1) * blocks_per_step_ + blocks_per_frame_; }

  std::vector<TensorId> state(GraphEditor& editor) const {
    return {editor.tensor("front end", TfliteType::Int32, {1}), editor.like("features", row_, {rows_, width_}),
            editor.like("sound", frame_, {block_count(), block_})};
  }

  TfliteTensor frame_, row_, wanted_;
  int64_t block_, blocks_per_frame_, blocks_per_step_, width_, rows_;
};

}  // namespace

TfliteModel join_front_end(TfliteModel front_end, TfliteModel classifier, std::optional<int64_t> step) {
  expand_decoded_constants(front_end);
  TfliteGraph& front = front_end.graphs.front();
  require_input(front_end.graphs.size() == 1 && front.inputs.size() == 1 && front.outputs.size() == 1,
                "a front end needs one graph, with one input and one output");
  TfliteGraph& main = classifier.graphs.front();
  require_input(main.inputs.size() == 1, "a model behind a front end needs one input, not {}", main.inputs.size());
  const int64_t frame = element_count(front.tensors.at(front.inputs[0]));
  const bool frames = std::ranges::count(front.operators, "SignalFramer", &TfliteOperator::custom_code) > 0;
  const Joiner joiner(front, main.tensors.at(main.inputs[0]),
                      step.value_or(frames ? frame : std::min(frame, kUsualStep)));
  joiner.prepend(main, static_cast<int32_t>(classifier.graphs.size()));
  for (SourceSignature& signature : classifier.signatures) {
    if (signature.graph == 0) signature.inputs = {{"audio", main.inputs[0]}};
  }
  classifier.graphs.push_back(joiner.test());
  classifier.graphs.push_back(joiner.body(std::move(front)));
  classifier.metadata.erase("OfflineMemoryAllocation");
  return classifier;
}

}  // namespace edgewise::tflite
