#include "measure/decoder.h"

#include <algorithm>

#include "graph/types.h"
#include "media/notes.h"
#include "runtime/entry_point.h"

namespace edgewise {
namespace {

constexpr std::string_view kTokensInput = "input_ids";
constexpr std::string_view kMaskInput = "attention_mask";
constexpr std::string_view kPositionsInput = "position_ids";
constexpr std::string_view kPastPrefix = "past_key_values.";

bool is_cache(const TensorInfo& input) { return input.name.starts_with(kPastPrefix) && input.type.rank() == 4; }

bool counts_logits(std::string_view name) { return name == "num_logits_to_keep" || name == "logits_to_keep"; }

/// Its index, if it is a matrix of integers.
std::optional<size_t> find_matrix(std::span<const TensorInfo> inputs, std::string_view name) {
  const auto found = std::ranges::find(inputs, name, &TensorInfo::name);
  const bool fits = found != inputs.end() && found->type.rank() == 2 && is_integer(found->type.element);
  return fits ? std::optional<size_t>(found - inputs.begin()) : std::nullopt;
}

void set_length(Runner& runner, size_t input, size_t axis, int64_t length) {
  Shape shape = runner.input(input).shape();
  shape[axis] = length;
  runner.resize_input(input, shape);
}

/// An empty cache has no rows to be of the wrong size, so the model itself can be asked.
void find_head_sizes(Runner& runner, std::span<const size_t> caches, size_t mask, int64_t tokens) {
  std::vector<Shape> shapes;
  for (const size_t cache : caches) {
    shapes.push_back(runner.input(cache).shape());
    set_length(runner, cache, 2, 0);
  }
  const Shape mask_shape = runner.input(mask).shape();
  set_length(runner, mask, 1, tokens);
  try {
    runner.prepare();
    for (size_t i = 0; i < caches.size(); ++i) {
      const std::string layer = runner.inputs()[caches[i]].name.substr(kPastPrefix.size());
      const Shape& present = runner.output(runner.output_index("present." + layer)).shape();
      if (present.size() == 4) shapes[i].back() = present.back();
    }
  } catch (const Error&) {
    // The command's own run reports the fault, and says which shapes were assumed.
  }
  for (size_t i = 0; i < caches.size(); ++i) runner.resize_input(caches[i], shapes[i]);
  runner.resize_input(mask, mask_shape);
}

int64_t likeliest_last_token(const Tensor& logits) {
  require_input(logits.size() > 0 && logits.rank() > 0 && is_float(logits.element()), "{} are no logits",
                logits.type());
  const int64_t count = logits.shape().back();
  const int64_t first = logits.size() - count;
  if (logits.element() == DataType::Float32) {
    const std::span last = logits.values<float>().subspan(first);
    return std::ranges::max_element(last) - last.begin();
  }
  int64_t best = 0;
  for (int64_t i = 1; i < count; ++i) best = number_at(logits, first + i) > number_at(logits, first + best) ? i : best;
  return best;
}

}  // namespace

bool is_attention_mask(std::string_view name) { return name.ends_with(kMaskInput); }

void settle_decoder_shapes(Runner& runner, std::span<const TensorInfo> chosen) {
  const std::optional<size_t> tokens = find_matrix(chosen, kTokensInput);
  const std::optional<size_t> mask = find_matrix(chosen, kMaskInput);
  const auto cache = std::ranges::find_if(chosen, is_cache);
  if (!tokens || !mask || cache == chosen.end()) return;
  const int64_t token_count = runner.input(*tokens).shape()[1];
  if (chosen[*mask].type.shape[1] < 0)
    set_length(runner, *mask, 1, runner.input(cache - chosen.begin()).shape()[2] + token_count);
  std::vector<size_t> unsized;
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (is_cache(chosen[i]) && chosen[i].type.shape[3] < 0) unsized.push_back(i);
  }
  if (!unsized.empty()) find_head_sizes(runner, unsized, *mask, token_count);
}

SessionOptions Decoding::carrying_caches(const LoadedModel& model, SessionOptions options) {
  const EntryPoint entry = EntryPoint::of_options(model, options);
  const std::vector<TensorInfo> inputs = entry.describe(model, entry.inputs);
  require_input(find_matrix(inputs, kTokensInput) && std::ranges::any_of(inputs, is_cache),
                "{}: --decode needs a language model, with the inputs {} and {}*", model.name(), kTokensInput,
                kPastPrefix);
  for (const TensorInfo& input : inputs) {
    const bool is_known = input.name == kTokensInput || input.name == kMaskInput || input.name == kPositionsInput;
    require_input(is_known || counts_logits(input.name) || input.name.starts_with(kPastPrefix),
                  "{}: --decode cannot make up values for input '{}'", model.name(), input.name);
  }
  options.carry = {{"present.*", std::string(kPastPrefix) + "*"}};
  return options;
}

Decoding::Decoding(Runner& runner) : runner_(runner), logits_(runner.output_index("logits")) {}

void Decoding::start(int64_t prompt_tokens) {
  constexpr int64_t kFewestWords = 32;  // Any vocabulary has these.
  runner_.reset_state();
  length_ = 0;
  std::vector<int64_t> tokens(prompt_tokens);
  for (int64_t i = 0; i < prompt_tokens; ++i) tokens[i] = 7 * i % kFewestWords;
  feed(tokens);
}

void Decoding::step() {
  runner_.run();
  const int64_t token = likeliest_last_token(runner_.output(logits_));
  feed({&token, 1});
}

void Decoding::feed(std::span<const int64_t> tokens) {
  const int64_t past = std::exchange(length_, length_ + std::ssize(tokens));
  for (size_t index = 0; index < runner_.inputs().size(); ++index) {
    const TensorInfo& info = runner_.inputs()[index];
    Tensor& input = runner_.input(index);
    if (!counts_logits(info.name))
      input.reset({info.type.element, {1, info.name == kMaskInput ? length_ : length_ - past}});
    for (int64_t i = 0; i < input.size(); ++i) {
      const int64_t value = info.name == kTokensInput ? tokens[i] : info.name == kPositionsInput ? past + i : 1;
      store_number(input, i, static_cast<double>(value));
    }
  }
}

}  // namespace edgewise
