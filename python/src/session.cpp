#include "python/src/session.h"

#include <algorithm>

#include "base/thread_pool.h"
#include "graph/types.h"
#include "python/src/gil.h"
#include "runtime/settings.h"

namespace edgewise::python {
namespace {

void set_input(Runner& runner, size_t index, const Array& array) {
  if (array.matches(runner.input(index).type())) {
    array.copy_to(runner.input(index));
  } else {
    runner.set_input(index, Tensor::borrow({*array.element(), array.shape()}, array.data()));
  }
}

/// Gives the runner a run's arrays. A large one is lent, and so is copied only if some kernel reads past its end.
class Feed {
 public:
  Feed(Runner& runner, const std::vector<Array>& arrays) {
    constexpr size_t kSmallestLent = 8 << 10;
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (arrays[i].byte_size() < kSmallestLent) {
        set_input(runner, i, arrays[i]);
        continue;
      }
      views_.resize(arrays.size());
      lent_.resize(arrays.size());
      views_[i] = Tensor::borrow(ElementType(runner.inputs()[i].type).with_shape(arrays[i].shape()), arrays[i].data());
      runner.check_input(i, views_[i]);
      lent_[i] = &views_[i];
    }
  }

  std::span<const Tensor* const> lent() const { return lent_; }

 private:
  std::vector<Tensor> views_;
  std::vector<const Tensor*> lent_;
};

std::string name_in(nb::handle key) { return bytes_of(nb::str(key)); }

bool wants_to_terminate(nb::handle run_options) {
  const nb::gil_scoped_acquire acquired;
  return static_cast<bool>(nb::bool_(run_options.attr("terminate")));
}

}  // namespace

Session::Session(std::shared_ptr<const LoadedModel> model, SessionOptions options, bool concurrent)
    : model_(std::move(model)), options_(std::move(options)), is_stateless_(concurrent), lanes_(1) {
  lanes_.front().runner = make_runner();
  if (concurrent) lanes_.resize(std::max(1, available_cores() / runner().threads()));
  name_ports();
}

Session::Session(Lane lane) {
  lanes_.push_back(std::move(lane));
  name_ports();
}

std::unique_ptr<Runner> Session::make_runner() const {
  return without_gil([&] { return std::make_unique<Runner>(model_, options_, /*separate_results=*/true); });
}

void Session::name_ports() {
  for (const TensorInfo& input : runner().inputs()) input_names_.push_back(text_of(input.name));
  for (size_t i = 0; i < runner().outputs().size(); ++i) output_indices_[text_of(runner().outputs()[i].name)] = i;
}

void Session::prepare() {
  const auto lock = acquire(*lanes_.front().mutex);
  without_gil([&] { lanes_.front().runner->prepare(); });
}

void Session::cancel() {
  for (const Lane& lane : lanes_) {
    if (lane.runner) lane.runner->cancel();
  }
}

void Session::reset_state() {
  const auto lock = acquire(*lanes_.front().mutex);
  without_gil([&] { lanes_.front().runner->reset_state(); });
}

std::unique_ptr<Session> Session::for_signature(std::string_view name) {
  const auto lock = acquire(*lanes_.front().mutex);
  return std::unique_ptr<Session>(new Session({lanes_.front().mutex, runner().for_signature(name)}));
}

std::vector<Array> Session::arrays_in(const nb::dict& feed) const {
  const auto refuse_unknown_names = [&] {
    for (const auto& entry : feed) runner().input_index(name_in(entry.first));
  };
  if (feed.size() > input_names_.size()) refuse_unknown_names();

  std::vector<Array> arrays;
  arrays.reserve(input_names_.size());
  for (const TensorInfo& input : runner().inputs()) {
    const nb::object value = nb::borrow(PyDict_GetItem(feed.ptr(), input_names_[arrays.size()].ptr()));
    if (!value.is_valid()) {
      refuse_unknown_names();
      fail(ErrorKind::InvalidArgument, "no value was given for input '{}'", printable(input.name));
    }
    const Array& array = arrays.emplace_back(value, input.type.element);
    if (array.element() != input.type.element) {
      fail(ErrorKind::InvalidArgument, "input '{}' takes {} values, not {}", printable(input.name), input.type.element,
           array.type_name());
    }
  }
  return arrays;
}

std::vector<size_t> Session::outputs_named(nb::handle names) const {
  std::vector<size_t> indices;
  if (names.is_none()) return indices;
  if (nb::isinstance<nb::str>(names)) throw nb::type_error("the outputs' names must come in a list");
  for (const nb::handle name : names) {
    PyObject* index = PyDict_GetItem(output_indices_.ptr(), name.ptr());
    indices.push_back(index != nullptr ? PyLong_AsSize_t(index) : runner().output_index(name_in(name)));
  }
  return indices;
}

Session::Lane& Session::take_lane(std::unique_lock<ForkSafeMutex>& lock) {
  auto lane = std::ranges::find_if(lanes_, [&](const Lane& candidate) {
    lock = std::unique_lock(*candidate.mutex, std::try_to_lock);
    return lock.owns_lock();
  });
  if (lane == lanes_.end()) {
    next_lane_ = (next_lane_ + 1) % lanes_.size();
    lane = lanes_.begin() + static_cast<ptrdiff_t>(next_lane_);
    lock = acquire(*lane->mutex);
  }
  if (!lane->runner) lane->runner = make_runner();
  return *lane;
}

Runner& Session::runner_for(Lane& lane, std::vector<size_t>& wanted) const {
  constexpr size_t kMostPartialRunners = 4;  // Each has working memory of its own.
  const std::vector<TensorInfo>& all = lane.runner->outputs();
  // An accelerator would compile the model again.
  if (!is_stateless_ || wanted.empty() || wanted.size() >= all.size() ||
      !lane.runner->settings().accelerators().empty()) {
    return *lane.runner;
  }
  std::vector<size_t> outputs = wanted;
  std::ranges::sort(outputs);
  outputs.erase(std::unique(outputs.begin(), outputs.end()), outputs.end());
  auto found = lane.partial_runners.find(outputs);
  if (found == lane.partial_runners.end()) {
    if (lane.partial_runners.size() == kMostPartialRunners) return *lane.runner;
    SessionOptions options;
    for (const size_t index : outputs) options.outputs.push_back(all[index].name);
    found = lane.partial_runners.emplace(outputs, without_gil([&] { return lane.runner->for_options(options); })).first;
  }
  for (size_t& index : wanted) index = std::ranges::lower_bound(outputs, index) - outputs.begin();
  return *found->second;
}

nb::list Session::run(const nb::dict& feed, nb::handle output_names, nb::handle run_options) {
  // Whatever may run the caller's Python code comes before the lock.
  const std::vector<Array> arrays = arrays_in(feed);
  std::vector<size_t> wanted = outputs_named(output_names);
  nb::list results;

  std::unique_lock<ForkSafeMutex> lock;
  Runner& runner = runner_for(take_lane(lock), wanted);
  const Feed given(runner, arrays);
  const auto poll = [&] {
    check_signals();
    if (!run_options.is_none() && wants_to_terminate(run_options)) runner.cancel();
  };
  without_gil([&] {
    const ScopedPoll polling(poll);
    runner.run(given.lent());
  });
  const size_t count = wanted.empty() ? runner.outputs().size() : wanted.size();
  for (size_t i = 0; i < count; ++i) {
    const size_t index = wanted.empty() ? i : wanted[i];
    const Tensor& output = runner.output(index);
    const std::shared_ptr<std::byte>& memory = runner.output_memory(index);
    // An output that is asked for twice gives two arrays, which must not share their values.
    const bool is_free = memory && memory.use_count() == 1 && output.size() > 0;
    results.append(is_free ? adopt(output.type(), memory) : copy_of(output.type(), output.data()));
  }
  return results;
}

}  // namespace edgewise::python
