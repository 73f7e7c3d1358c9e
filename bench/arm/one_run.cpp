// Runs a model twice on random inputs, and marks the second run for block_counts.cpp.

#include <iostream>
#include <random>

#include <unistd.h>

#include "edgewise/edgewise.h"

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("usage: one_run MODEL [fp16]");
  edgewise::Session session(edgewise::Model::load(argv[1]), {.fp16 = argc > 2});
  std::minstd_rand random;
  for (size_t i = 0; i < session.inputs().size(); ++i) {
    edgewise::Tensor& input = session.input(i);
    if (input.element() == edgewise::DataType::Float32) {
      for (float& value : input.values<float>()) value = std::generate_canonical<float, 24>(random);
    } else if (edgewise::size_of(input.element()) == 1) {
      for (std::byte& value : input.values<std::byte>()) value = static_cast<std::byte>(random());
    }
  }
  session.run();
  getppid();
  session.run();
  getppid();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
