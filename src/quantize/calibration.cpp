#include "quantize/calibration.h"

#include <cmath>
#include <set>

#include "ops/softmax.h"
#include "quantize/roles.h"

namespace edgewise {
namespace {

/// A score this far below the best of its row has a probability of 1e-7, so even thousands of them do not show.
constexpr float kSoftmaxDepth = 16;

bool is_plain_softmax(const Graph& graph, const Node& node) {
  const auto* op = node.op.as<Softmax>();
  return op != nullptr && !op->logarithm && op->beta == 1 && op->axis == graph.type(node.output()).rank() - 1;
}

float lowest_row_peak(const Tensor& scores) {
  const int64_t length = scores.shape().back();
  float lowest = HUGE_VALF;
  for (int64_t start = 0; start < scores.size(); start += length) {
    lowest = std::min(lowest, std::ranges::max(scores.values<float>().subspan(start, length)));
  }
  return lowest;
}

std::vector<TensorId> computed_floats(const Graph& graph) {
  std::vector<TensorId> ids = graph.inputs;
  for (const Node& node : graph.nodes) ids.insert(ids.end(), node.outputs.begin(), node.outputs.end());
  std::erase_if(ids, [&](TensorId id) { return graph.type(id).element != DataType::Float32; });
  return ids;
}

/// How wide a tensor's range is, from sample to sample.
struct Spans {
  void add(double span) {
    ++count;
    sum += span;
    squares += span * span;
  }

  /// By what factor an input that is unlike the samples may exceed them. The more they differ from one another, the
  /// larger it is. A few samples, or many of a few scenes, fall well short of the extremes.
  float growth() const {
    constexpr double kDeviations = 2;
    constexpr double kMostGrowth = 0.5;
    const double variation = sum > 0 ? std::sqrt(std::max(0.0, count * squares / (sum * sum) - 1)) : 0;
    return static_cast<float>(1 + std::min(kDeviations * variation, kMostGrowth));
  }

  double count = 0;
  double sum = 0;
  double squares = 0;
};

class Calibrator {
 public:
  Calibrator(const std::shared_ptr<const LoadedModel>& model, const Graph& graph, const QuantizeOptions& options)
      : graph_(graph), options_(options), watched_(computed_floats(graph)), probe_(model, graph, watched_, options) {
    for (const TensorId id : watched_) observations_[id] = {};
    for (const Node& node : graph.nodes) {
      const Int8Role role = role_of(graph, node);
      if (role == Int8Role::Layer && options.corrects_bias)
        observations_[node.input(0)].means.resize(graph.type(node.input(0)).size());
      if (role == Int8Role::Computes && is_plain_softmax(graph, node)) lowest_peaks_[node.input(0)] = HUGE_VALF;
    }
  }

  Observations calibrate(std::span<const Arguments> samples) && {
    find_extremes(samples);
    find_telling_ranges();
    if (options_.ranges != RangeMethod::MinMax) choose_ranges(samples);
    return std::move(observations_);
  }

 private:
  void observe(std::span<const Arguments> samples, std::string_view pass,
               FunctionRef<void(TensorId, const Tensor&)> visit) {
    for_each_sample(samples, pass, options_, [&](const Arguments& arguments) {
      const std::span<const Tensor* const> values = probe_.run(arguments);
      for (size_t i = 0; i < values.size(); ++i) visit(watched_[i], *values[i]);
    });
  }

  void find_extremes(std::span<const Arguments> samples) {
    const float share = 1 / static_cast<float>(samples.size());
    std::multimap<TensorId, InputCovariance*> covariances;  // By the layers' inputs.
    for (const Node& node : graph_.nodes) {
      // Those roundings count on the bias to take up their mean.
      if (!options_.corrects_bias || role_of(graph_, node) != Int8Role::Layer) continue;
      auto& covariance = observations_[node.output()].covariance;
      covariance = std::make_shared<InputCovariance>(graph_, node, std::ssize(samples));
      covariances.emplace(node.input(0), covariance.get());
    }
    observe(samples, "Measuring ranges", [&](TensorId id, const Tensor& values) {
      for (auto [entry, end] = covariances.equal_range(id); entry != end; ++entry) entry->second->add(values);
      Observation& observation = observations_[id];
      const Range range = Range::of(values.values<float>());
      observation.seen = observation.seen.joined(range);
      spans_[id].add(range.high - range.low);
      for (const float value : values.values<float>())
        observation.least_magnitude = std::min(observation.least_magnitude, std::abs(value));
      for (size_t i = 0; i < observation.means.size(); ++i) observation.means[i] += share * values.data<float>()[i];
      if (lowest_peaks_.contains(id)) lowest_peaks_[id] = std::min(lowest_peaks_[id], lowest_row_peak(values));
    });
  }

  /// Also notes the tensors whose largest values decide the answer, and so are never clipped.
  void find_telling_ranges() {
    std::map<TensorId, Range> telling;
    for (const TensorId id : graph_.outputs) telling[id] = Range::everything();
    unclipped_.insert(graph_.inputs.begin(), graph_.inputs.end());
    unclipped_.insert(graph_.outputs.begin(), graph_.outputs.end());
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      const bool passes = passes_values_on(graph_, *node);
      Range range = passes ? telling[node->output()] : telling_inputs(*node);
      if (is_plain_softmax(graph_, *node) && lowest_peaks_.contains(node->input(0))) {
        range.low = std::min(lowest_peaks_[node->input(0)] - kSoftmaxDepth, 0.0F);
      }
      const bool ranks = node->op.as<Softmax>() || role_of(graph_, *node) == Int8Role::Ranks;
      for (const TensorId id : node->inputs) {
        telling[id] = telling[id].joined(range);
        if (ranks || (passes && unclipped_.contains(node->output()))) unclipped_.insert(id);
      }
    }
    for (auto& [id, observation] : observations_) {
      if (telling.contains(id)) observation.telling = telling[id];
      observation.chosen = observation.seen.within(observation.telling);
    }
  }

  void choose_ranges(std::span<const Arguments> samples) {
    std::map<TensorId, Histogram> histograms;
    for (const auto& [id, observation] : observations_) {
      if (observation.seen.can_be_quantized() && !unclipped_.contains(id)) histograms.emplace(id, observation.chosen);
    }
    observe(samples, "Counting values", [&](TensorId id, const Tensor& values) {
      if (const auto found = histograms.find(id); found != histograms.end()) found->second.add(values.values<float>());
    });
    if (options_.ranges == RangeMethod::Percentile) {
      for (const auto& [id, histogram] : histograms) {
        observations_[id].chosen = histogram.without_tails(1 - options_.percentile / 100);
      }
      return;
    }
    const std::vector<Range> possible = possible_ranges(graph_);
    for (auto& [id, observation] : observations_) {
      if (!observation.seen.can_be_quantized() || std::ranges::count(graph_.inputs, id) > 0) continue;
      const float growth = spans_[id].growth();
      const Range widest = observation.seen.times(growth).within(observation.telling).within(possible[id]);
      observation.chosen = histograms.contains(id) ? histograms.at(id).least_squares(widest, growth) : widest;
    }
  }

  const Graph& graph_;
  const QuantizeOptions& options_;
  std::vector<TensorId> watched_;
  Probe probe_;
  Observations observations_;
  std::map<TensorId, float> lowest_peaks_;  ///< Of the rows that go into a softmax.
  std::map<TensorId, Spans> spans_;
  std::set<TensorId> unclipped_;
};

}  // namespace

Observations calibrate(const std::shared_ptr<const LoadedModel>& model, const Graph& graph,
                       std::span<const Arguments> samples, const QuantizeOptions& options) {
  return Calibrator(model, graph, options).calibrate(samples);
}

}  // namespace edgewise
