#include "backends/cpu_acc/layers/input.h"

#include <algorithm>
#include <cstring>

#include "base/checked.h"

namespace edgewise::cpu_acc {

DynamicQuantizer::DynamicQuantizer(StepBuilder& builder, int64_t size, int64_t parts, InputQuantization mode,
                                   DataType stored)
    : element(stored),
      kernels_(builder.kernels),
      parts_(parts),
      part_size_(size / parts),
      mode_(mode),
      tasks_(builder.task_count(static_cast<double>(size) / 2, parts > 1 ? parts : size)),
      stored_(builder.shared_scratch(size * bytes_of(stored))),
      meanings_(builder.shared_scratch(parts * int64_t{sizeof(DynamicRange)})),
      ranges_(builder.shared_scratch(tasks_ * int64_t{sizeof(Clamp)})) {}

Clamp DynamicQuantizer::range_of(const float* values, int64_t count) const {
  Clamp range{0, 0};
  kernels_.value_range({.x = {values}, .out = {&range}, .columns = count}, {});
  return range;
}

DynamicRange DynamicQuantizer::quantize(const Worker& worker, const float* values, Range piece, Clamp range) const {
  const DynamicRange chosen = DynamicRange::of(range.min, range.max, mode_);
  const bool whole = mode_ == InputQuantization::AsymmetricTensor;
  const int32_t lowest = whole ? 0 : (mode_ == InputQuantization::SymmetricRows ? -127 : -128);
  const int32_t move =
      is_8_bit(element) ? move_between(whole ? DataType::UInt8 : DataType::Int8, element) : -chosen.zero_point;
  const ElementParameters parameters{.out = {chosen.scale, chosen.zero_point + move},
                                     .clamp = clamp_of({lowest + move, (whole ? 255 : 127) + move})};
  apply_flat(kernels_.quantize(element, whole), parameters, values + piece.begin,
             worker.shared<std::byte>(stored_) + piece.begin * bytes_of(element), piece.size());
  return {chosen.scale, parameters.out.zero_point};
}

void DynamicQuantizer::run(const Worker& caller, const float* values) const {
  auto* meanings = caller.shared<DynamicRange>(meanings_);
  if (parts_ > 1 || tasks_ == 1) {
    return caller.in_parallel(tasks_, [&](const Worker&, int64_t task) {
      const Range parts = part_of(parts_, tasks_, task);
      for (int64_t part = parts.begin, at = part * part_size_; part < parts.end; ++part, at += part_size_) {
        meanings[part] = quantize(caller, values, {at, at + part_size_}, range_of(values + at, part_size_));
      }
    });
  }
  auto* ranges = caller.shared<Clamp>(ranges_);
  caller.in_parallel(tasks_, [&](const Worker&, int64_t task) {
    const Range piece = part_of(part_size_, tasks_, task);
    ranges[task] = range_of(values + piece.begin, piece.size());
  });
  const Clamp range = range_of(&ranges->min, 2 * tasks_);
  caller.in_parallel(tasks_, [&](const Worker&, int64_t task) {
    const DynamicRange meaning = quantize(caller, values, part_of(part_size_, tasks_, task), range);
    if (task == 0) meanings[0] = meaning;
  });
}

LayerInput::LayerInput(StepBuilder& builder, TensorId tensor, ImageShape extent, Layer* upstream, DataType working,
                       std::optional<DynamicQuantizer> quantizer)
    : extent(extent),
      upstream(upstream),
      quantizer(quantizer),
      source_size(bytes_of(quantizer ? quantizer->element : builder.context.stored_type(tensor))),
      working_size(bytes_of(working)) {
  if (upstream == nullptr) operand_ = builder.operand(tensor);
  const TensorType& type = builder.graph.type(tensor);
  const DataType source = quantizer ? quantizer->element : builder.context.stored_type(tensor);
  parameters_.x.zero_point = type.quantization.zero_point();
  if (is_8_bit(working)) zero_point = parameters_.x.zero_point + move_between(source, working);
  if (source != working && upstream != nullptr && upstream->write_steps_as(builder.context, working)) {
    source_size = working_size;
  } else if (source != working || (source == DataType::Int16 && parameters_.x.zero_point != 0)) {
    convert_ = builder.kernels.widen(source, working);
  }
}

void LayerInput::prepare(const Worker& caller) const {
  if (quantizer) quantizer->run(caller, caller.input<float>(operand_));
}

const std::byte* LayerInput::row(const Worker& worker, int64_t image, int64_t row) const {
  const std::byte* all = quantizer ? quantizer->stored(worker) : worker.input(operand_);
  return all + extent.first_pixel(image, row) * extent.channels * source_size;
}

void LayerInput::convert(const std::byte* from, std::byte* to, int64_t to_stride, int64_t pixels) const {
  const int64_t rows = to_stride == extent.channels ? 1 : pixels;
  const int64_t columns = pixels / rows * extent.channels;
  if (convert_ != nullptr)
    return convert_({.x = {from, extent.channels}, .out = {to, to_stride}, .rows = rows, .columns = columns},
                    parameters_);
  for (int64_t i = 0; i < rows; ++i) {
    std::memcpy(to + i * to_stride * working_size, from + i * columns * working_size, columns * working_size);
  }
}

PaddedBand::PaddedBand(StepBuilder& builder, const LayerInput& input, Range columns, int64_t most_rows, bool inside)
    : input_(input),
      columns_(columns),
      in_place_(inside && input.is_ready() && columns.begin == 0 && columns.end <= input.extent.width) {
  if (!in_place_) band_ = builder.own_scratch(most_rows * row_stride());
  if (input.upstream != nullptr) {
    pulled_ = builder.own_scratch(most_rows * input.extent.width * input.extent.channels * input.source_size);
  }
}

const std::byte* PaddedBand::load(const Worker& worker, int64_t image, Range rows) const {
  const ImageShape& extent = input_.extent;
  const Range real{std::max<int64_t>(rows.begin, 0), std::min(rows.end, extent.height)};
  const std::byte* source = nullptr;
  if (real.size() > 0 && input_.upstream != nullptr) {
    source = worker.own(pulled_);
    input_.upstream->compute(worker, {image, real, {0, extent.channels}},
                             {worker.own(pulled_), extent.width * extent.channels, extent.channels});
  } else if (real.size() > 0) {
    source = input_.row(worker, image, real.begin);
  }
  if (in_place_) return source;

  std::byte* band = worker.own(band_);
  if (real.size() == rows.size() && columns_.begin == 0 && columns_.end == extent.width) {
    if (input_.is_ready()) return source;
    input_.convert(source, band, extent.channels, rows.size() * extent.width);
    return band;
  }
  const Range kept{std::max<int64_t>(columns_.begin, 0), std::min(columns_.end, extent.width)};
  const std::byte padding = input_.padding(worker, image);
  std::byte* written = band;  // Everything between one row's values and the next is padding.
  for (int64_t row = real.begin; row < real.end && kept.size() > 0; ++row) {
    std::byte* values = band + (row - rows.begin) * row_stride() + (kept.begin - columns_.begin) * pixel_stride();
    std::fill(written, values, padding);
    const int64_t pixel = (row - real.begin) * extent.width + kept.begin;
    input_.convert(source + pixel * extent.channels * input_.source_size, values, extent.channels, kept.size());
    written = values + kept.size() * pixel_stride();
  }
  std::fill(written, band + rows.size() * row_stride(), padding);
  return band;
}

RowRing::RowRing(StepBuilder& builder, const LayerInput& input, const WindowAxis& vertical, Range columns,
                 Outside outside)
    : input_(input),
      vertical_(vertical),
      lead_(-columns.begin),
      trail_(std::max<int64_t>(columns.end - input.extent.width, 0)),
      pixel_stride_(input.extent.channels),
      granule_(input.upstream != nullptr ? input.upstream->row_granule : 1),
      capacity_(round_up(std::min(vertical.extent(), input.extent.height) + granule_ - 1, granule_)),
      in_place_(input.upstream == nullptr && input.is_ready() && lead_ == 0 && trail_ == 0) {
  if (lead_ + trail_ > 0) pixel_stride_ = staggered(pixel_stride_ * input.working_size) / input.working_size;
  row_bytes_ = round_up((lead_ + input.extent.width + trail_) * pixel_stride_ * input.working_size, kAlignment);
  pointers_ = builder.own_scratch(vertical.size * int64_t{sizeof(void*)});
  if (outside == Outside::Padding) padding_row_ = builder.own_scratch(row_bytes_);
  if (in_place_) return;
  state_ = builder.own_scratch(sizeof(State));
  rows_ = builder.own_scratch(capacity_ * row_bytes_);
  if (input.upstream != nullptr && !input.is_ready()) {
    pulled_ = builder.own_scratch(granule_ * input.extent.width * input.extent.channels * input.source_size);
  }
}

void RowRing::start(const Worker& worker) const {
  if (padding_row_) std::memset(worker.own(*padding_row_), input_.zero_point, row_bytes_);
  if (in_place_) return;
  *worker.own<State>(state_) = {-1, 0, 0};
  const int64_t pixel_bytes = pixel_stride_ * input_.working_size;
  for (int64_t i = 0; i < capacity_; ++i) {
    std::byte* row = worker.own(rows_) + i * row_bytes_;
    std::memset(row, input_.zero_point, lead_ * pixel_bytes);
    std::memset(row + (lead_ + input_.extent.width) * pixel_bytes, input_.zero_point, trail_ * pixel_bytes);
  }
}

std::byte* RowRing::place(const Worker& worker, const State& state, int64_t row) const {
  return worker.own(rows_) + static_cast<uint32_t>(row - state.first) % static_cast<uint32_t>(capacity_) * row_bytes_;
}

void RowRing::load_next(const Worker& worker, State& state) const {
  const ImageShape& extent = input_.extent;
  const Region region{state.image, {state.next, std::min(state.next + granule_, extent.height)}, {0, extent.channels}};
  std::byte* first = place(worker, state, state.next) + lead_ * pixel_stride_ * input_.working_size;
  state.next = region.rows.end;
  if (input_.upstream != nullptr && input_.is_ready()) {
    return input_.upstream->compute(worker, region, {first, row_bytes_ / input_.working_size, pixel_stride_});
  }
  const int64_t row_length = extent.width * extent.channels;
  if (input_.upstream != nullptr)
    input_.upstream->compute(worker, region, {worker.own(pulled_), row_length, extent.channels});
  const std::byte* source =
      input_.upstream != nullptr ? worker.own(pulled_) : input_.row(worker, state.image, region.rows.begin);
  for (int64_t i = 0; i < region.rows.size(); ++i) {
    input_.convert(source + i * row_length * input_.source_size, first + i * row_bytes_, pixel_stride_, extent.width);
  }
}

const std::byte* const* RowRing::window(const Worker& worker, int64_t image, int64_t output_row) const {
  const int64_t height = input_.extent.height;
  State* state = worker.own<State>(state_);
  if (!in_place_) {
    const int64_t top = std::max<int64_t>(vertical_.source(output_row, 0), 0);
    const int64_t end = std::min(vertical_.source(output_row, vertical_.size - 1) + 1, height);
    if (state->image != image || top > state->next ||
        top < std::max(state->first, round_up(state->next - state->first, granule_) + state->first - capacity_)) {
      *state = {image, top, top};
    }
    while (state->next < end) load_next(worker, *state);
  }
  auto* pointers = worker.own<const std::byte*>(pointers_);
  for (int64_t tap = 0; tap < vertical_.size; ++tap) {
    const int64_t row = vertical_.source(output_row, tap);
    if (row < 0 || row >= height) {
      pointers[tap] = padding_row_ ? worker.own(*padding_row_) : nullptr;
    } else {
      pointers[tap] = in_place_ ? input_.row(worker, image, row) : place(worker, *state, row);
    }
  }
  return pointers;
}

Refusal check_window(const Window& window, const Shape& input) {
  if (window.size() != 2) return fmt::format("the window has {} axes", window.size());
  double bytes = 4 * static_cast<double>(input.back());
  for (size_t i = 0; i < 2; ++i) {
    const WindowAxis& axis = window[i];
    bytes *= static_cast<double>(input[i + 1] + std::abs(axis.pad_before) + std::abs(axis.pad_after) + axis.extent());
  }
  return bytes < 0x1p31 ? Refusal() : "the padded image is too large";
}

}  // namespace edgewise::cpu_acc
