// Reads a digit that is drawn in text, with the model in examples/digits.
//
//     read_digit examples/digits/digits_int8.tflite

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string_view>

#include <edgewise/edgewise.h>

namespace {

constexpr int kSide = 28;
constexpr int kPixelsPerCharacter = 2;

// clang-format off
constexpr std::string_view kDrawing[] = {
    "              ",
    "              ",
    "    #####     ",
    "         #    ",
    "         #    ",
    "        #     ",
    "     ###      ",
    "        ##    ",
    "         #    ",
    "         #    ",
    "   #    ##    ",
    "    ####      ",
    "              ",
    "              ",
};
// clang-format on

/// The model takes brightness from 0 to 1, quantised to int8.
edgewise::Tensor draw(const edgewise::Quantization& quantization) {
  edgewise::Tensor image({edgewise::DataType::Int8, {1, kSide, kSide, 1}, quantization});
  for (int i = 0; i < kSide * kSide; ++i) {
    const bool ink = kDrawing[i / kSide / kPixelsPerCharacter][i % kSide / kPixelsPerCharacter] == '#';
    const long stored = std::lround((ink ? 1.0F : 0.0F) / quantization.scale()) + quantization.zero_point();
    image.data<int8_t>()[i] = static_cast<int8_t>(std::clamp(stored, -128L, 127L));
  }
  return image;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("Usage: read_digit MODEL\n", stderr);
    return 2;
  }
  try {
    const edgewise::Model model = edgewise::Model::load(argv[1]);
    edgewise::Session session(model, {.threads = 1});
    // This checks the type and the shape. Writing to session.input(0) in place would save the copy.
    session.set_input(0, draw(session.input(0).quantization()));
    session.run();

    const std::span<const int8_t> scores = session.output(0).values<int8_t>();
    std::printf("That is a %td.\n", std::ranges::max_element(scores) - scores.begin());
    return 0;
  } catch (const edgewise::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
