#include "plan/shape_class.h"

#include <map>
#include <string_view>

#include "graph/shape_trace.h"
#include "graph/tracing.h"

namespace edgewise {
namespace {

bool lists_values(size_t argument, const TensorType& type, std::span<const size_t> known) {
  return std::ranges::count(known, argument) > 0 && can_trace_values(type);
}

}  // namespace

void read_call_shapes(std::span<const Tensor* const> arguments, std::span<const size_t> known, CallShapes& shapes) {
  shapes.clear();
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Tensor& argument = *arguments[i];
    shapes.push_back(static_cast<int64_t>(argument.element()));
    shapes.push_back(argument.rank());
    for (const int64_t length : argument.shape()) shapes.push_back(length);
    if (!lists_values(i, argument.type(), known)) continue;
    for (int64_t k = 0; k < argument.size(); ++k) shapes.push_back(integer_at(argument, k));
  }
}

void ShapeHistory::add(const CallShapes& shapes) {
  if (shapes.size() != latest_.size()) {
    states_.assign(shapes.size(), State::Unchanged);
  } else {
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (shapes[i] != latest_[i] && states_[i] == State::Unchanged) states_[i] = State::Varies;
    }
  }
  latest_ = shapes;
  const size_t hash =
      std::hash<std::string_view>()({reinterpret_cast<const char*>(shapes.data()), shapes.size() * sizeof(int64_t)});
  recurs_ = std::ranges::count(recent_hashes_, hash) > 1;
  recent_hashes_[count_++ % recent_hashes_.size()] = hash;
}

void ShapeHistory::expect_growth(std::span<const Tensor* const> arguments, std::span<const Shape> declared) {
  const auto is_free = [&](size_t i, size_t axis) { return axis < declared[i].size() && declared[i][axis] < 0; };
  std::vector<size_t> free_positions;
  bool grows = false;
  for (size_t i = 0, position = 0; i < arguments.size(); ++i) {
    const Shape& shape = arguments[i]->shape();
    position += 2;
    for (size_t axis = 0; axis < shape.size(); ++axis, ++position) {
      grows = grows || (is_free(i, axis) && shape[axis] == 0);
      if (is_free(i, axis) && arguments[i]->size() > 0) free_positions.push_back(position);
    }
  }
  if (!grows || count_ > 1) return;
  for (const size_t position : free_positions) states_[position] = State::Varies;
}

ShapeClass::ShapeClass(CallShapes shapes, const ShapeHistory& history, std::span<const size_t> known,
                       std::span<GraphTensor> arguments)
    : shapes_(std::move(shapes)), inputs_(shapes_.size(), kFixed), trace_(std::make_shared<ShapeTrace>()) {
  // Numbers that are equal now are taken to stay so, as the lengths of all a decoder's caches do.
  std::map<int64_t, Extent> by_value;
  const auto extent_at = [&](size_t position, bool may_vary) -> Extent {
    if (!may_vary || !history.may_vary(position)) return shapes_[position];
    Extent& extent = by_value[shapes_[position]];
    if (!extent.varies()) extent = trace_->add_input(shapes_[position]);
    inputs_[position] = extent.term()->index;
    return extent;
  };

  size_t position = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    GraphTensor& argument = arguments[i];
    position += 2;
    for (const int64_t length : argument.type.shape) {
      // A length of 0 or 1 allows a simpler graph, so it gets a class of its own.
      const Extent extent = extent_at(position++, !argument.constant && length > 1);
      if (extent.varies()) trace_->add_guard({1, extent, ShapeTrace::Relation::Less, true});
      argument.extents.push_back(extent);
    }
    for (int64_t k = 0; lists_values(i, argument.type, known) && k < argument.type.size(); ++k) {
      argument.values.push_back(extent_at(position++, true));
    }
    if (!argument.extents.varies()) argument.extents.clear();
    if (argument.values.varies()) {
      argument.constant.reset();
    } else {
      argument.values.clear();
    }
  }
  if (by_value.empty()) trace_ = nullptr;
}

void ShapeClass::report(const Pinned& pinned, ShapeHistory& history) const {
  for (size_t position = 0; position < inputs_.size(); ++position) {
    if (std::ranges::count(pinned.inputs, inputs_[position]) > 0) history.fix(position);
  }
}

bool ShapeClass::contains(const CallShapes& shapes, std::vector<int64_t>& terms) const {
  if (!trace_ || shapes.size() != shapes_.size()) return false;
  terms.resize(trace_->input_count());
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (inputs_[i] != kFixed) terms[inputs_[i]] = shapes[i];
  }
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (shapes[i] != (inputs_[i] == kFixed ? shapes_[i] : terms[inputs_[i]])) return false;
  }
  return trace_->replay(terms);
}

}  // namespace edgewise
