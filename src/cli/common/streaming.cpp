#include "cli/common/streaming.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "graph/types.h"
#include "media/values.h"

namespace edgewise::cli {
namespace {

/// By real value, since the two ends of a state may be quantised differently.
void set_state(Runner& runner, size_t input, const Tensor& state) {
  const TensorType type = ElementType(runner.inputs()[input].type).with_shape(state.shape());
  Notes unused;
  runner.set_input(input, state.type() == type ? state : from_real_values(type, real_values(state), unused));
}

}  // namespace

void start_carrying(Runner& runner, const Feed& feed, std::span<const Carry> carries) {
  for (const Carry& carry : carries) {
    if (feed.inputs[carry.input].source) continue;
    set_state(runner, carry.input, Tensor({DataType::Float32, runner.input(carry.input).shape()}));
  }
}

void carry_over(Runner& runner, std::span<const Carry> carries) {
  std::vector<Tensor> states;  // Copied first, since an output may be another input passed through.
  for (const Carry& carry : carries) states.push_back(runner.output(carry.output));
  for (size_t i = 0; i < states.size(); ++i) {
    try {
      set_state(runner, carries[i].input, states[i]);
    } catch (const Error& error) {
      throw with_context(error, fmt::format("carrying '{}'", runner.outputs()[carries[i].output].name));
    }
  }
}

void run_windows(Runner& runner, const Feed& feed, std::span<const Carry> carries, FunctionRef<void(int64_t)> visit) {
  const auto& [input, windows] = *feed.stream;
  if (std::ranges::count(carries, input, &Carry::input) > 0)
    throw UsageError("--carry cannot write to the sound's input");
  start_carrying(runner, feed, carries);
  for (int64_t window = 0; window < windows.count(); ++window) {
    if (window > 0) carry_over(runner, carries);
    runner.set_input(input, windows.at(window));
    runner.run();
    visit(window);
  }
}

void stack(const Tensor& output, int64_t window, int64_t windows, Tensor& stacked) {
  Shape shape = output.shape();
  shape.insert(shape.begin(), windows);
  if (window == 0) stacked = Tensor({output.element(), shape});
  require_input(stacked.shape() == shape, "--output-dir cannot stack an output whose shape changes between windows");
  if (output.size() > 0) std::memcpy(stacked.data() + window * output.byte_size(), output.data(), output.byte_size());
}

std::vector<Activity> activities_in(const std::vector<WindowFindings>& windows, double threshold) {
  std::vector<Activity> activities;
  for (const WindowFindings& window : windows) {
    for (const Finding& finding : window.findings) {
      const auto* summary = std::get_if<Summary>(&finding.content);
      if (summary == nullptr || summary->values.size() != 1 || summary->finite == 0) continue;
      const auto known = std::ranges::find(activities, finding.output, &Activity::output);
      Activity& activity = known != activities.end()
                               ? *known
                               : activities.emplace_back(Activity{finding.output, -HUGE_VAL, 0, threshold});
      if (summary->max > activity.highest) {
        activity.highest = summary->max;
        activity.highest_at_seconds = window.start_seconds;
      }
      if (summary->max > threshold) ++activity.windows_above;
    }
  }
  return activities;
}

}  // namespace edgewise::cli
