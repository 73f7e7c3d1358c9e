#include "ops/suppression.h"

#include <cmath>

namespace edgewise {
namespace {

float intersection_over_union(const float* a, const float* b) {
  float shared = 1;
  float area_a = 1;
  float area_b = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [low_a, high_a] = std::minmax(a[axis], a[axis + 2]);
    const auto [low_b, high_b] = std::minmax(b[axis], b[axis + 2]);
    shared *= std::max(std::min(high_a, high_b) - std::max(low_a, low_b), 0.0F);
    area_a *= high_a - low_a;
    area_b *= high_b - low_b;
  }
  return shared > 0 ? shared / (area_a + area_b - shared) : 0;
}

bool is_worse(const ScoredBox& a, const ScoredBox& b) {
  return a.score != b.score ? a.score < b.score : a.index > b.index;
}

void check_operands(Inference& inference, int boxes_rank, int scores_rank) {
  const TensorType& boxes = inference.input(0);
  const TensorType& scores = inference.input(1);
  require_supported(boxes.element == DataType::Float32 && scores.element == DataType::Float32,
                    "boxes and scores must be float32, not {} and {}", boxes.element, scores.element);
  require(boxes.rank() == boxes_rank && scores.rank() == scores_rank && boxes.shape.back() == 4 &&
              boxes.shape[0] == scores.shape[0] && boxes.shape[boxes_rank - 2] == scores.shape.back(),
          "boxes of shape {} do not fit scores of shape {}", Dims{boxes.shape}, Dims{scores.shape});
  inference.scratch_bytes = scores.shape.back() * sizeof(ScoredBox);
}

std::span<ScoredBox> workspace_of(const Operands& operands) {
  return {reinterpret_cast<ScoredBox*>(operands.scratch), static_cast<size_t>(operands.input(1).shape().back())};
}

}  // namespace

std::span<const ScoredBox> Suppression::select(const float* boxes, const float* scores, int64_t score_stride,
                                               std::span<ScoredBox> workspace,
                                               FunctionRef<void(int32_t)> prepare) const {
  // The kept boxes grow from the front of the workspace, and a heap of the waiting ones shrinks towards its back.
  const auto heap = workspace.rbegin();
  int64_t waiting = 0;
  for (int32_t i = 0; i < std::ssize(workspace); ++i) {
    if (const float score = scores[i * score_stride]; score > score_threshold) heap[waiting++] = {i, score, 0};
  }
  std::make_heap(heap, heap + waiting, is_worse);

  int32_t kept = 0;
  while (waiting > 0 && kept < limit) {
    std::pop_heap(heap, heap + waiting, is_worse);
    ScoredBox box = heap[--waiting];
    prepare(box.index);
    const float score_before = box.score;
    bool alive = true;
    for (int32_t other = kept - 1; alive && other >= box.compared; --other) {
      const float overlap =
          intersection_over_union(boxes + int64_t{4} * box.index, boxes + int64_t{4} * workspace[other].index);
      if (soft_sigma > 0) box.score *= std::exp(-0.5F / soft_sigma * overlap * overlap);
      alive = !(overlap > overlap_threshold) && box.score > score_threshold;
    }
    if (!alive) continue;
    box.compared = kept;
    if (box.score == score_before) {
      workspace[kept++] = box;
    } else {
      heap[waiting++] = box;
      std::push_heap(heap, heap + waiting, is_worse);
    }
  }
  return workspace.first(kept);
}

void NonMaxSuppression::infer(Inference& inference) const {
  check_operands(inference, 3, 3);
  inference.add_dynamic_outputs(1);
}

void NonMaxSuppression::run(const Operands& operands) const {
  const Tensor& scores = operands.input(1);
  const int64_t classes = scores.shape()[1];
  const int64_t count = scores.shape()[2];
  std::vector<int64_t> rows;
  for (int64_t row = 0; row * count < scores.size(); ++row) {
    const float* boxes = operands.input(0).data<float>() + row / classes * count * 4;
    for (const ScoredBox& box : rule.select(boxes, scores.data<float>() + row * count, 1, workspace_of(operands))) {
      rows.insert(rows.end(), {row / classes, row % classes, box.index});
    }
  }
  operands.output().reset({DataType::Int64, {std::ssize(rows) / 3, 3}});
  std::ranges::copy(rows, operands.output().data<int64_t>());
}

void PaddedNonMaxSuppression::infer(Inference& inference) const {
  check_operands(inference, 2, 1);
  inference.add_output({rule.limit}, DataType::Int32);
  inference.add_output({rule.limit}, DataType::Float32);
  inference.add_output({}, DataType::Int32);
}

void PaddedNonMaxSuppression::run(const Operands& operands) const {
  const auto kept =
      rule.select(operands.input(0).data<float>(), operands.input(1).data<float>(), 1, workspace_of(operands));
  for (int64_t i = 0; i < rule.limit; ++i) {
    const ScoredBox box = i < std::ssize(kept) ? kept[i] : ScoredBox{};
    operands.output(0).data<int32_t>()[i] = box.index;
    operands.output(1).data<float>()[i] = box.score;
  }
  *operands.output(2).data<int32_t>() = static_cast<int32_t>(kept.size());
}

}  // namespace edgewise
