// Language models, known by the names that Optimum and ONNX Runtime GenAI give their inputs and outputs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/runner.h"

namespace edgewise {

/// Whether an input tells a transformer which tokens are padding.
bool is_attention_mask(std::string_view name);

/// If the runner is a decoder's, gives what its dimensions' names leave open: the size of a head, and the length of the
/// mask. `chosen` are its inputs with -1 wherever the user has set no length.
void settle_decoder_shapes(Runner& runner, std::span<const TensorInfo> chosen);

/// The loop that writes text: a prompt, and then the likeliest token again and again.
class Decoding {
 public:
  /// The options with which its runner must be made. Throws if the model is no decoder that such a loop can run.
  static SessionOptions carrying_caches(const LoadedModel& model, SessionOptions options);

  explicit Decoding(Runner& runner);

  /// Forgets all earlier tokens, and sets the inputs for a made-up prompt.
  void start(int64_t prompt_tokens);
  /// Runs the model on its inputs, and sets them for the token that it chose.
  void step();

 private:
  void feed(std::span<const int64_t> tokens);

  Runner& runner_;
  size_t logits_;
  int64_t length_ = 0;
};

}  // namespace edgewise
