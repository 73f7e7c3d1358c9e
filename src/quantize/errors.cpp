#include "quantize/errors.h"

#include <cmath>

#include "media/values.h"

namespace edgewise {
namespace {

struct SquaredError {
  void add(const Tensor& exact, const Tensor& approximate, Range telling = Range::everything()) {
    const float scale = approximate.quantization().scale();
    const int32_t zero_point = approximate.quantization().zero_point();
    const auto compare = [&](auto wanted_at, auto got_at) {
      for (int64_t i = 0; i < exact.size(); ++i) {
        const double wanted = std::clamp<double>(wanted_at(i), telling.low, telling.high);
        const double difference = std::clamp<double>(got_at(i), telling.low, telling.high) - wanted;
        noise += difference * difference;
        signal += wanted * wanted;
      }
    };
    if (exact.element() == DataType::Float32 && approximate.element() == DataType::Int8) {
      return compare([&](int64_t i) { return exact.data<float>()[i]; },
                     [&](int64_t i) { return static_cast<float>(approximate.data<int8_t>()[i] - zero_point) * scale; });
    }
    compare([values = real_values(exact)](int64_t i) { return values[i]; },
            [values = real_values(approximate)](int64_t i) { return values[i]; });
  }
  double relative() const { return signal > 0 ? std::sqrt(noise / signal) : noise > 0 ? 1 : 0; }

  double noise = 0;
  double signal = 0;
};

struct Agreement {
  void add(const Tensor& exact, const Tensor& approximate) {
    const Shape shape = squeezed(exact.shape());
    if (exact.element() != DataType::Float32 || shape.empty() || (shape.size() > 1 && exact.rank() != 2)) return;
    for (int64_t start = 0; start < exact.size(); start += shape.back(), ++rows) {
      const auto best = [&](const Tensor& scores) {
        const std::span<const float> row = scores.values<float>().subspan(start, shape.back());
        return std::ranges::max_element(row) - row.begin();
      };
      same += best(exact) == best(approximate) ? 1 : 0;
    }
  }
  std::optional<double> share() const { return rows > 0 ? std::optional(same / rows) : std::nullopt; }

  double same = 0;
  double rows = 0;
};

std::vector<QuantizeReport::Layer> layer_rows(const tflite::NamedGraph& floats,
                                              const std::map<TensorId, double>& measured) {
  std::vector<QuantizeReport::Layer> rows;
  std::map<TensorId, double> errors = measured;  // A node that was not measured hands on that of its inputs.
  for (size_t i = 0; i < floats.inputs.size(); ++i) {
    const auto found = measured.find(floats.graph.inputs[i]);
    if (found != measured.end()) rows.push_back({floats.inputs[i].tensor, "input", found->second});
  }
  std::map<const SourceNode*, size_t> row_of;
  for (const Node& node : floats.graph.nodes) {
    double incoming = 0;
    for (const TensorId id : node.inputs) incoming = std::max(incoming, errors.contains(id) ? errors[id] : 0);
    for (const TensorId id : node.outputs) errors.try_emplace(id, incoming);
    if (node.outputs.empty() || node.origins.empty() || !measured.contains(node.output())) continue;
    // One of the model's nodes may have become several. Its row runs from the first one's inputs to the last's output.
    const SourceNode& origin = main_origin(node);
    if (row_of.try_emplace(&origin, rows.size()).second) rows.push_back({origin.name, origin.op, 0, incoming});
    rows[row_of[&origin]].error = errors[node.output()];
  }
  std::ranges::stable_sort(rows, std::greater(), &QuantizeReport::Layer::error);
  return rows;
}

}  // namespace

QuantizeReport measure_errors(const std::shared_ptr<const LoadedModel>& model, const tflite::NamedGraph& floats,
                              const IntegerGraph& integers, std::span<const Arguments> samples,
                              const QuantizeOptions& options) {
  std::vector<TensorId> exact_ids = floats.graph.outputs;
  std::vector<TensorId> rounded_ids = integers.graph.outputs;
  std::vector<Range> telling(exact_ids.size(), Range::everything());
  for (const auto& [id, twin] : integers.twins) {
    exact_ids.push_back(id);
    rounded_ids.push_back(twin.id);
    telling.push_back(twin.telling);
  }
  Probe exact_probe(model, floats.graph, exact_ids, options);
  Probe rounded_probe(model, integers.graph, rounded_ids, options);
  std::vector<SquaredError> errors(exact_ids.size());
  std::vector<Agreement> agreements(floats.outputs.size());
  for_each_sample(samples, "Comparing with float", options, [&](const Arguments& arguments) {
    const std::span<const Tensor* const> exact = exact_probe.run(arguments);
    const std::span<const Tensor* const> rounded = rounded_probe.run(arguments);
    for (size_t i = 0; i < errors.size(); ++i) errors[i].add(*exact[i], *rounded[i], telling[i]);
    for (size_t i = 0; i < agreements.size(); ++i) agreements[i].add(*exact[i], *rounded[i]);
  });

  std::map<TensorId, double> measured;
  for (size_t i = agreements.size(); i < errors.size(); ++i) measured[exact_ids[i]] = errors[i].relative();
  QuantizeReport report{.layers = layer_rows(floats, measured)};
  for (size_t i = 0; i < agreements.size(); ++i) {
    report.outputs.push_back({floats.outputs[i].tensor, errors[i].relative(), agreements[i].share()});
  }
  return report;
}

}  // namespace edgewise
