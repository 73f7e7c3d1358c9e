#include "python/src/session.h"

#include <algorithm>

#include "base/thread_pool.h"
#include "graph/types.h"
#include "python/src/gil.h"

namespace edgewise::python {
namespace {

void set_input(Runner& runner, size_t index, const Array& array) {
  if (array.matches(runner.input(index).type())) {
    array.copy_to(runner.input(index));
  } else {
    runner.set_input(index, Tensor::borrow({*array.element(), array.shape()}, array.data()));
  }
}

std::string name_in(nb::handle key) { return bytes_of(nb::str(key)); }

bool wants_to_terminate(nb::handle run_options) {
  const nb::gil_scoped_acquire acquired;
  return static_cast<bool>(nb::bool_(run_options.attr("terminate")));
}

}  // namespace

Session::Session(std::shared_ptr<const LoadedModel> model, SessionOptions options, bool concurrent)
    : model_(std::move(model)), options_(std::move(options)), lanes_(1) {
  lanes_.front().runner = without_gil([&] { return std::make_unique<Runner>(model_, options_); });
  if (concurrent) lanes_.resize(std::max(1, available_cores() / runner().threads()));
  name_ports();
}

Session::Session(Lane lane) {
  lanes_.push_back(std::move(lane));
  name_ports();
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

Runner& Session::take_lane(std::unique_lock<ForkSafeMutex>& lock) {
  auto lane = std::ranges::find_if(lanes_, [&](const Lane& candidate) {
    lock = std::unique_lock(*candidate.mutex, std::try_to_lock);
    return lock.owns_lock();
  });
  if (lane == lanes_.end()) {
    next_lane_ = (next_lane_ + 1) % lanes_.size();
    lane = lanes_.begin() + static_cast<ptrdiff_t>(next_lane_);
    lock = acquire(*lane->mutex);
  }
  if (!lane->runner) lane->runner = without_gil([&] { return std::make_unique<Runner>(model_, options_); });
  return *lane->runner;
}

nb::list Session::run(const nb::dict& feed, nb::handle output_names, nb::handle run_options) {
  // Whatever may run the caller's Python code comes before the lock.
  const std::vector<Array> arrays = arrays_in(feed);
  const std::vector<size_t> wanted = outputs_named(output_names);
  nb::list results;

  std::unique_lock<ForkSafeMutex> lock;
  Runner& runner = take_lane(lock);
  for (size_t i = 0; i < arrays.size(); ++i) set_input(runner, i, arrays[i]);
  const auto poll = [&] {
    check_signals();
    if (!run_options.is_none() && wants_to_terminate(run_options)) runner.cancel();
  };
  without_gil([&] {
    const ScopedPoll polling(poll);
    runner.run();
  });
  const size_t count = wanted.empty() ? runner.outputs().size() : wanted.size();
  for (size_t i = 0; i < count; ++i) {
    const Tensor& output = runner.output(wanted.empty() ? i : wanted[i]);
    results.append(copy_of(output.type(), output.data()));
  }
  return results;
}

}  // namespace edgewise::python
