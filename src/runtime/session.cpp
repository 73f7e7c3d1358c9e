#include "edgewise/session.h"

#include <algorithm>

#include "runtime/runner.h"

namespace edgewise {

Session::Session(const Model& model, const SessionOptions& options)
    : Session(std::make_unique<Runner>(model.loaded_, options)) {}

Session::Session(std::unique_ptr<Runner> runner) : runner_(std::move(runner)) {
  const auto is_fixed = [](const TensorInfo& input) {
    return input.has_shape && std::ranges::all_of(input.type.shape, [](int64_t length) { return length >= 0; });
  };
  if (std::ranges::all_of(inputs(), is_fixed)) prepare();
}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

const std::vector<TensorInfo>& Session::inputs() const { return runner_->inputs(); }
const std::vector<TensorInfo>& Session::outputs() const { return runner_->outputs(); }
size_t Session::input_index(std::string_view name) const { return runner_->input_index(name); }
size_t Session::output_index(std::string_view name) const { return runner_->output_index(name); }
Tensor& Session::input(size_t index) { return runner_->input(index); }
void Session::set_input(size_t index, const Tensor& values) { runner_->set_input(index, values); }
void Session::resize_input(size_t index, const Shape& shape) { runner_->resize_input(index, shape); }
void Session::prepare() { runner_->prepare(); }
void Session::run() { runner_->run(); }
void Session::cancel() { runner_->cancel(); }
const Tensor& Session::output(size_t index) const { return runner_->output(index); }
void Session::reset_state() { runner_->reset_state(); }
Session Session::for_signature(std::string_view name) const { return Session(runner_->for_signature(name)); }

}  // namespace edgewise
