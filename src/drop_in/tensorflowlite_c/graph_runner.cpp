#include "drop_in/tensorflowlite_c/graph_runner.h"

#include <algorithm>

#include "edgewise/error.h"

namespace edgewise::lite {

GraphRunner::GraphRunner(Session session, Reporter reporter)
    : session_(std::move(session)), reporter_(reporter), results_(session_.outputs().size()) {
  for (size_t i = 0; i < session_.inputs().size(); ++i)
    inputs_.emplace_back(session_.inputs()[i]).show(session_.input(i));
  for (const TensorInfo& output : session_.outputs()) outputs_.emplace_back(output);
}

Status GraphRunner::resize_input(size_t index, const int* dimensions, int rank) {
  return reporter_.status_of([&] {
    if (index >= inputs_.size() || rank < 0 || (rank > 0 && dimensions == nullptr)) {
      throw Error(ErrorKind::InvalidArgument, "there is no such input to resize, or no shape for it");
    }
    const Shape shape(dimensions, dimensions + rank);
    if (shape == session_.input(index).shape()) return;
    session_.resize_input(index, shape);
    inputs_[index].show(session_.input(index));
  });
}

Status GraphRunner::allocate() {
  return reporter_.status_of([&] {
    session_.prepare();
    for (size_t i = 0; i < outputs_.size(); ++i) {
      // Preparing computes nothing, so an output keeps its values for as long as its shape.
      const TensorType& type = session_.output(i).type();
      if (type != results_[i].type()) results_[i] = Tensor(type);
      outputs_[i].show(results_[i]);
    }
  });
}

Status GraphRunner::invoke() {
  return reporter_.status_of([&] {
    session_.run();
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const Tensor& result = session_.output(i);
      if (result.shape() != results_[i].shape() || result.element() != results_[i].element()) {
        results_[i].reset(result.type());
        outputs_[i].show(results_[i]);
      }
      std::copy_n(result.data(), result.byte_size(), results_[i].data());
    }
  });
}

}  // namespace edgewise::lite
