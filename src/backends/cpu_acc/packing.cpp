#include "backends/cpu_acc/packing.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu_acc/element_op.h"
#include "backends/cpu_acc/weight_facts.h"
#include "backends/weight_cache.h"
#include "base/checked.h"

namespace edgewise::cpu_acc {
namespace {

/// Up to this many rows, reading the weights takes longer than multiplying by them, so they are best kept narrow.
constexpr int64_t kMostRowsForNarrowWeights = 16;

}  // namespace

const GemmKernel& choose_gemm(const KernelTable& kernels, const TensorType& weights, int64_t rows) {
  if (weights.element == DataType::Float32) return kernels.float_gemm;
  if (weights.element != DataType::Int8 || has_zero_points(weights)) return kernels.wide_gemm;
  return rows <= kMostRowsForNarrowWeights ? kernels.narrow_gemm : kernels.wide_gemm;
}

Packer::Packer(const KernelTable& kernels, const GemmKernel& gemm, std::span<const Range> segments)
    : kernels_(kernels), gemm_(gemm) {
  for (const Range& segment : segments) groups_ += gemm.groups_for(segment.size());
}

int64_t Packer::scratch_bytes() const { return 2 * (kernels_.panel_vectors + 1) * kernels_.lanes * groups_ * 4; }

void Packer::gather_column(const MatrixSource& source, int64_t column, std::byte* groups) const {
  const int64_t from = bytes_of(source.type.element);
  const ElementKernel widen = kernels_.widen(source.type.element, is_8_bit(gemm_.a_type) ? gemm_.b_type : gemm_.a_type);
  const ElementParameters parameters{.x = {.zero_point = source.type.quantization.zero_point(column)}};
  for (const Range& segment : source.segments) {
    const std::byte* first = source.data + (column * source.column_stride + segment.begin * source.depth_stride) * from;
    const int64_t padded = gemm_.groups_for(segment.size()) * 4;
    std::fill(groups + segment.size() * bytes_of(gemm_.a_type), groups + padded, std::byte{});
    if (source.depth_stride == 1) {
      apply_flat(widen, parameters, first, groups, segment.size());
    } else {
      widen({first, source.depth_stride, nullptr, 0, groups, 1, segment.size(), 1}, parameters);
    }
    groups += padded;
  }
}

void Packer::pack_panel(const MatrixSource& source, Range columns, std::byte* scratch, std::byte* packed) const {
  if (groups_ == 0) return;
  const int64_t width = round_up(columns.size(), kernels_.lanes);
  const bool narrow = gemm_.group_bytes() < 4;
  std::byte* wide = narrow ? scratch + width * groups_ * 4 : packed;
  if (width > columns.size()) std::memset(wide, 0, width * groups_ * 4);

  const bool in_one_piece = source.type.element == DataType::Float32 && gemm_.a_type == DataType::Float32 &&
                            source.segments.front().size() == groups_;
  const std::byte* first =
      source.data + (columns.begin * source.column_stride + source.segments.front().begin * source.depth_stride) *
                        bytes_of(source.type.element);
  if (in_one_piece && source.depth_stride == 1) {
    kernels_.transpose({first, source.column_stride, nullptr, 0, wide, width, columns.size(), groups_});
  } else if (in_one_piece && source.column_stride == 1) {
    kernels_.widen(DataType::Float32, DataType::Float32)(
        {first, source.depth_stride, nullptr, 0, wide, width, groups_, columns.size()}, {});
  } else {
    for (int64_t i = 0; i < columns.size(); ++i) gather_column(source, columns.begin + i, scratch + i * groups_ * 4);
    kernels_.transpose({scratch, groups_, nullptr, 0, wide, width, columns.size(), groups_});
  }
  if (gemm_.arrange != nullptr) gemm_.arrange(wide, groups_, width / kernels_.lanes);
  if (!narrow) return;
  constexpr int64_t kChunk = 8;  // A fixed count, which compilers vectorise; any panel's row is a multiple of it.
  for (int64_t i = 0; i < width * groups_ * 2; i += kChunk) {
    int16_t values[kChunk];
    int8_t bytes[kChunk];
    std::memcpy(values, wide + 2 * i, sizeof values);
    for (int64_t j = 0; j < kChunk; ++j) bytes[j] = static_cast<int8_t>(values[j]);
    std::memcpy(packed + i, bytes, sizeof bytes);
  }
}

std::byte* Packer::pack(const MatrixSource& source, Range columns, std::byte* scratch, std::byte* packed) const {
  const Panels panels = kernels_.panels(columns.size());
  for (Range panel; panel.end < panels.columns; packed += panels.padded(panel.size()) * column_bytes()) {
    panel = panels.at(panel.end);
    pack_panel(source, {columns.begin + panel.begin, columns.begin + panel.end}, scratch, packed);
  }
  return packed;
}

std::string layout_name(std::string_view kind, const KernelTable& kernels, const TensorType& weights,
                        std::span<const Range> segments) {
  std::string name = fmt::format("{} {} {}", kernels.name, kind, weights);
  for (const Range& segment : segments) name += fmt::format(" {}-{}", segment.begin, segment.end);
  const std::vector<int32_t>& zeros = weights.quantization.zero_points;
  if (has_zero_points(weights))
    name.append(reinterpret_cast<const char*>(zeros.data()), zeros.size() * sizeof(int32_t));
  return name;
}

PackedWeights::PackedWeights(const Context& context, TensorId weights, const GemmKernel& gemm,
                             std::span<const Segment> segments, int64_t length, int64_t parts)
    : gemm_(gemm),
      panels_(context.kernels.panels(context.graph.shape(weights).front() / parts)),
      length_(length),
      groups_(gemm.groups_for(length)) {
  std::vector<Range> pieces;
  for (const Segment& segment : segments) {
    input_offsets_.push_back(segment.input);
    // Segments of whole groups that are neighbours among the weights pack as one piece.
    const bool joins = !pieces.empty() && pieces.back().end == segment.weight && length == groups_ * gemm_.group_size();
    joins ? void(pieces.back().end += length) : pieces.push_back({segment.weight, segment.weight + length});
  }
  const Packer packer(context.kernels, gemm_, pieces);
  column_bytes_ = packer.column_bytes();
  const TensorType& type = context.graph.type(weights);
  const std::string layout = layout_name(fmt::format("{} in {}", gemm_.name, parts), context.kernels, type, pieces);
  packed_ = context.weights.get(context.graph.tensors[weights].constant, layout, [&](const Bytes& values) {
    const size_t size = parts * panels_.padded(panels_.columns) * column_bytes_;
    const std::shared_ptr<std::byte> packed = context.weights.allocate(size);
    const std::shared_ptr<std::byte> scratch = allocate(packer.scratch_bytes());
    const MatrixSource source{values.data(), type, type.size() / type.shape.front(), 1, pieces};
    std::byte* next = packed.get();
    for (int64_t part = 0; part < parts; ++part) {
      next = packer.pack(source, {part * panels_.columns, (part + 1) * panels_.columns}, scratch.get(), next);
    }
    return Bytes(packed, size);
  });
}

std::vector<int32_t> PackedWeights::column_sums(int64_t parts) const {
  const std::shared_ptr<std::byte> row = allocate(groups_ * 4);
  std::fill_n(row.get(), groups_ * 4, std::byte{1});
  PackedWeights unscattered = *this;
  std::ranges::fill(unscattered.input_offsets_, 0);
  std::vector<int32_t> sums(parts * panels_.columns);
  for (int64_t part = 0; part < parts; ++part) {
    unscattered.multiply({.a = row.get(), .rows = 1, .c = &sums[part * panels_.columns]}, {0, panels_.columns}, part);
  }
  return sums;
}

PackedWeights PackedWeights::filled_with(const KernelTable& kernels, int8_t value) const {
  const std::vector<Range> pieces(input_offsets_.size(), {0, length_});
  const Packer packer(kernels, gemm_, pieces);
  const std::shared_ptr<std::byte> values = allocate(length_);
  std::fill_n(values.get(), length_, static_cast<std::byte>(value));
  const size_t size = kernels.lanes * column_bytes_;
  const std::shared_ptr<std::byte> packed = allocate(size);
  packer.pack({values.get(), {DataType::Int8, {}}, 0, 1, pieces}, {0, kernels.lanes},
              allocate(packer.scratch_bytes()).get(), packed.get());
  PackedWeights filled = *this;
  filled.panels_ = kernels.panels(kernels.lanes);
  filled.packed_ = {packed, size};
  return filled;
}

void PackedWeights::read_floats(int64_t column, float* out) const {
  const int64_t panel = std::min(column / (panels_.vectors_each * panels_.lanes), panels_.count() - 1);
  const Range columns = panels_.at(panels_.start(panel));
  const float* first = packed_.data<float>() + columns.begin * groups_ + (column - columns.begin);
  const int64_t stride = panels_.padded(columns.size());
  for (int64_t i = 0; i < length_; ++i) out[i] = first[i * stride];
}

void PackedWeights::multiply(GemmCall call, Range columns, int64_t part) const {
  call.segments = input_offsets_;
  call.groups = groups_;
  call.b = packed_.data() + ((part > 0 ? part * panels_.padded(panels_.columns) : 0) + columns.begin) * column_bytes_;
  call.panels = panels_;
  call.columns = columns;
  gemm_.run(call);
}

}  // namespace edgewise::cpu_acc
