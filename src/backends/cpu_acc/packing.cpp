#include "backends/cpu_acc/packing.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu_acc/element_op.h"
#include "backends/cpu_acc/weight_facts.h"
#include "backends/weight_cache.h"
#include "base/checked.h"
#include "base/float16.h"
#include "base/thread_pool.h"
#include "ops/stored_matrix.h"
#include "ops/strided.h"

namespace edgewise::cpu_acc {
namespace {

/// Up to this many rows, reading the weights takes longer than multiplying by them, so they are best kept narrow.
constexpr int64_t kMostRowsForNarrowWeights = 16;

/// Nothing unless the weights can be packed from the model's own bytes, which spares a transposed or aligned copy.
std::optional<StoredMatrix> packable_source(const GraphTensor& weights, const GemmKernel& gemm) {
  if (gemm.a_type != DataType::Float32 || weights.type.size() < kLargeMatrix) return std::nullopt;
  std::optional<StoredMatrix> stored = stored_matrix(weights);
  const bool fits = stored && (gemm.b_type == DataType::Float16 ? stored->is_float16() : !stored->decoding);
  return fits ? stored : std::nullopt;
}

/// One panel of floats of either width, from bytes that may lack their alignment.
void pack_stored_panel(const KernelTable& kernels, const StoredMatrix& matrix, const std::byte* values, Range columns,
                       std::byte* scratch, std::byte* packed) {
  const Shape& shape = matrix.source.type.shape;
  const int64_t size = bytes_of(matrix.source.type.element);
  const int64_t depth = shape[matrix.transposed ? 0 : 1];
  const int64_t width = round_up(columns.size(), kernels.lanes);
  if (width > columns.size()) std::memset(packed, 0, width * depth * size);
  if (matrix.transposed) {
    for (int64_t k = 0; k < depth; ++k) {
      std::memcpy(packed + k * width * size, values + (k * shape[1] + columns.begin) * size, columns.size() * size);
    }
    return;
  }
  const std::byte* rows = values + columns.begin * depth * size;
  if (size == 2) {
    return copy_strided(std::array{depth, columns.size()}, size, rows, {1, depth}, packed, {width, 1});
  }
  if (reinterpret_cast<uintptr_t>(rows) % alignof(float) != 0) {
    rows = static_cast<std::byte*>(std::memcpy(scratch, rows, columns.size() * depth * size));
  }
  kernels.transpose({.x = {rows, depth}, .out = {packed, width}, .rows = columns.size(), .columns = depth});
}

}  // namespace

const GemmKernel& choose_gemm(const KernelTable& kernels, const GraphTensor& tensor, int64_t rows) {
  const TensorType& weights = tensor.type;
  if (weights.element == DataType::Float32) {
    const GemmKernel* narrow = kernels.gemm.find(DataType::Float32, DataType::Float16);
    return narrow != nullptr && packable_source(tensor, *narrow) ? *narrow : kernels.gemm.of(DataType::Float32);
  }
  const bool stays_int8 =
      weights.element == DataType::Int8 && !has_zero_points(weights) && rows <= kMostRowsForNarrowWeights;
  return kernels.gemm.of(DataType::Int16, stays_int8 ? DataType::Int8 : DataType::Int16);
}

Packer::Packer(const KernelTable& kernels, const GemmKernel& gemm, std::span<const Range> segments)
    : kernels_(kernels), gemm_(gemm) {
  for (const Range& segment : segments) groups_ += gemm.groups_for(segment.size());
}

int64_t Packer::scratch_bytes() const { return 2 * gemm_.widest_panel() * groups_ * 4; }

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
      widen({.x = {first, source.depth_stride}, .out = {groups, 1}, .rows = segment.size(), .columns = 1}, parameters);
    }
    groups += padded;
  }
}

void Packer::pack_panel(const MatrixSource& source, Range columns, std::byte* scratch, std::byte* packed) const {
  if (groups_ == 0) return;
  const int64_t width = round_up(columns.size(), gemm_.lanes);
  const bool narrow = gemm_.group_bytes() < 4;
  std::byte* wide = narrow ? scratch + width * groups_ * 4 : packed;
  if (width > columns.size()) std::memset(wide, 0, width * groups_ * 4);

  const bool in_one_piece = source.type.element == DataType::Float32 && gemm_.a_type == DataType::Float32 &&
                            source.segments.front().size() == groups_;
  const std::byte* first =
      source.data + (columns.begin * source.column_stride + source.segments.front().begin * source.depth_stride) *
                        bytes_of(source.type.element);
  if (in_one_piece && source.depth_stride == 1) {
    kernels_.transpose(
        {.x = {first, source.column_stride}, .out = {wide, width}, .rows = columns.size(), .columns = groups_});
  } else if (in_one_piece && source.column_stride == 1) {
    kernels_.widen(DataType::Float32, DataType::Float32)(
        {.x = {first, source.depth_stride}, .out = {wide, width}, .rows = groups_, .columns = columns.size()}, {});
  } else {
    for (int64_t i = 0; i < columns.size(); ++i) gather_column(source, columns.begin + i, scratch + i * groups_ * 4);
    kernels_.transpose({.x = {scratch, groups_}, .out = {wide, width}, .rows = columns.size(), .columns = groups_});
  }
  if (gemm_.arrange != nullptr) gemm_.arrange(wide, groups_, width / gemm_.lanes);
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
  const Panels panels = gemm_.panels(columns.size());
  for (Range panel; panel.end < panels.columns; packed += panels.padded(panel.size()) * column_bytes()) {
    panel = panels.at(panel.end);
    pack_panel(source, {columns.begin + panel.begin, columns.begin + panel.end}, scratch, packed);
  }
  return packed;
}

std::string layout_name(std::string_view kind, const KernelTable& kernels, const TensorType& weights,
                        std::span<const Range> segments) {
  // The numbers go in as bytes, since a stage that is resized looks up all its weights again.
  std::string name = std::string(kernels.name).append(1, ' ').append(kind).append(1, ' ');
  const auto add = [&](int64_t number) { name.append(reinterpret_cast<const char*>(&number), sizeof number); };
  add(static_cast<int64_t>(weights.element));
  add(weights.rank());
  std::ranges::for_each(weights.shape, add);
  add(std::ssize(segments));
  for (const Range& segment : segments) {
    add(segment.begin);
    add(segment.end);
  }
  const std::vector<int32_t>& zeros = weights.quantization.zero_points;
  if (has_zero_points(weights))
    name.append(reinterpret_cast<const char*>(zeros.data()), zeros.size() * sizeof(int32_t));
  return name;
}

PackedWeights::PackedWeights(const Context& context, TensorId weights, const GemmKernel& gemm,
                             std::span<const Segment> segments, int64_t length, int64_t parts)
    : gemm_(gemm),
      panels_(gemm.panels(context.graph.shape(weights).front() / parts)),
      length_(length),
      groups_(gemm.groups_for(length)) {
  std::vector<Range> pieces;
  for (const Segment& segment : segments) {
    input_offsets_.push_back(segment.input);
    // Segments of whole groups that are neighbours among the weights pack as one piece.
    const bool joins = !pieces.empty() && pieces.back().end == segment.weight && length == groups_ * gemm_.group_size();
    if (joins) {
      pieces.back().end += length;
    } else {
      pieces.push_back({segment.weight, segment.weight + length});
    }
  }
  const Packer packer(context.kernels, gemm_, pieces);
  column_bytes_ = packer.column_bytes();
  const TensorType& type = context.graph.type(weights);
  const std::string layout = layout_name(fmt::format("{} in {}", gemm_.name, parts), context.kernels, type, pieces);
  const GraphTensor& tensor = context.graph.tensors[weights];
  packed_ = context.weights.get(tensor.constant, layout, [&] {
    const bool is_whole = parts == 1 && pieces.size() == 1 && pieces.front().size() == type.shape.back();
    const std::optional<StoredMatrix> stored = is_whole ? packable_source(tensor, gemm_) : std::nullopt;
    const Constant& constant = stored ? *stored->source.constant : *tensor.constant;
    const Bytes values = stored && constant.stored_bytes().size() > 0 ? constant.stored_bytes() : constant.bytes();
    const MatrixSource source{.data = values.data(),
                              .type = type,
                              .column_stride = type.size() / type.shape.front(),
                              .depth_stride = 1,
                              .segments = pieces};

    const int64_t part_bytes = panels_.padded(panels_.columns) * column_bytes_;
    const std::shared_ptr<std::byte> packed = context.weights.allocate(parts * part_bytes);
    const int64_t count = parts * panels_.count();
    const int64_t tasks = type.size() >= kLargeMatrix ? std::min<int64_t>(context.threads.size(), count) : 1;
    const int64_t scratch_bytes = round_up(packer.scratch_bytes(), kAlignment);
    const std::shared_ptr<std::byte> scratch = allocate(tasks * scratch_bytes);
    context.threads.run(tasks, [&](int64_t task, int) {
      const Range mine = part_of(count, tasks, task);
      std::byte* own = scratch.get() + task * scratch_bytes;
      for (int64_t index = mine.begin; index < mine.end; ++index) {
        const int64_t part = index / panels_.count();
        const Range panel = panels_.at(panels_.start(index % panels_.count()));
        const Range columns{part * panels_.columns + panel.begin, part * panels_.columns + panel.end};
        std::byte* out = packed.get() + part * part_bytes + panel.begin * column_bytes_;
        if (stored) {
          pack_stored_panel(context.kernels, *stored, values.data(), columns, own, out);
        } else {
          packer.pack_panel(source, columns, own, out);
        }
      }
    });
    constant.release_pages();
    return Bytes(packed, parts * part_bytes);
  });
}

std::vector<int32_t> PackedWeights::column_sums(int64_t parts) const {
  const std::shared_ptr<std::byte> row = allocate(groups_ * 4);
  std::fill_n(row.get(), groups_ * 4, std::byte{1});
  PackedWeights unscattered = *this;
  std::ranges::fill(unscattered.input_offsets_, 0);
  std::vector<int32_t> sums(parts * panels_.columns);
  for (int64_t part = 0; part < parts; ++part) {
    unscattered.multiply({.a = row.get(), .rows = 1, .c = reinterpret_cast<std::byte*>(&sums[part * panels_.columns])},
                         {0, panels_.columns}, part);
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
  packer.pack(
      {.data = values.get(), .type = {DataType::Int8, {}}, .column_stride = 0, .depth_stride = 1, .segments = pieces},
      {0, kernels.lanes}, allocate(packer.scratch_bytes()).get(), packed.get());
  PackedWeights filled = *this;
  filled.panels_ = gemm_.panels(gemm_.lanes);
  filled.packed_ = {packed, size};
  return filled;
}

void PackedWeights::read_floats(int64_t column, float* out) const {
  const int64_t panel = std::min(column / (panels_.vectors_each * panels_.lanes), panels_.count() - 1);
  const Range columns = panels_.at(panels_.start(panel));
  const int64_t first = columns.begin * groups_ + (column - columns.begin);
  const int64_t stride = panels_.padded(columns.size());
  for (int64_t i = 0; i < length_; ++i) {
    const int64_t at = first + i * stride;
    out[i] = gemm_.b_type == DataType::Float16 ? float{packed_.data<Float16>()[at]} : packed_.data<float>()[at];
  }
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
