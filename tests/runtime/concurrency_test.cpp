// Sessions on many threads.

#include <atomic>
#include <future>
#include <thread>

#include <gmock/gmock.h>

#include "tests/runtime/batches.h"
#include "tests/support/sample_models.h"
#include "tests/support/tflite_builder.h"

namespace edgewise::testing::onnx {
namespace {

TEST(Concurrency, SessionsOfOneModelPlanAndRunAtOnce) {
  const auto answers_of = [](const Model& model) {
    std::vector<std::vector<double>> answers;
    for (const char* backend : {"CpuAcc", "CpuRef"}) {
      Session session(model, {.backends = {backend}, .threads = 2});
      for (const int64_t batch : {1, 3, 1}) answers.push_back(answer_for_batch(session, batch));
    }
    return answers;
  };
  const Model shared = load(small_network());
  std::vector<std::vector<std::vector<double>>> results(6);
  std::vector<std::thread> threads;
  for (auto& result : results) threads.emplace_back([&] { result = answers_of(shared); });
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(results, ::testing::Each(answers_of(load(small_network()))));
}

TEST(Concurrency, AnotherThreadCancelsAnEndlessLoop) {
  Session session(load(counting_loop()));
  *session.input(0).data<int64_t>() = INT64_MAX;
  std::atomic<bool> ended = false;
  std::thread canceller([&] {
    for (; !ended; std::this_thread::yield()) session.cancel();
  });
  EXPECT_THAT(error_of([&] { session.run(); }), ::testing::HasSubstr("the run was cancelled"));
  ended = true;
  canceller.join();

  session.cancel();  // Between runs, it has no effect.
  *session.input(0).data<int64_t>() = 2;
  session.run();
  EXPECT_EQ(*session.output(0).data<float>(), 2);
}

}  // namespace
}  // namespace edgewise::testing::onnx
