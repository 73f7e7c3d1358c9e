// Sessions in a long-lived process: across a fork, and over many runs.

#include <atomic>
#include <filesystem>
#include <future>
#include <thread>

#include <gmock/gmock.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/os/write_file.h"
#include "tests/runtime/batches.h"
#include "tests/support/sample_models.h"
#include "tests/support/tflite_builder.h"

namespace edgewise::testing::onnx {
namespace {

TEST(Fork, AChildUsesItsParentsSession) {
  auto session = std::make_unique<Session>(load(small_network()), SessionOptions{.threads = 2});
  const std::vector<double> expected = answer_for_batch(*session, 4);
  const pid_t child = fork();
  if (child == 0) {
    const bool same = answer_for_batch(*session, 4) == expected;
    session.reset();
    _exit(same ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

/// Forks while another thread is held up in a custom operator, as it plans or as it runs.
void expect_refusal_in_child(bool while_planning, const char* refusal) {
  TfliteBuilder builder;
  builder.output(builder.add("Pause", {builder.input("x", {DataType::Float32, {-1}})}));
  const Model model = builder.load();
  std::atomic<bool> has_paused = false;
  std::promise<void> arrived;
  std::promise<void> forked;
  const auto pause_if = [&](bool now) {
    if (!now || has_paused.exchange(true)) return;
    arrived.set_value();
    forked.get_future().wait();
  };
  const auto infer = [&](auto, auto) {
    pause_if(while_planning);
    return std::vector<TensorType>{{DataType::Float32, {1}}};
  };
  const SessionOptions options{.custom_operators = {{"Pause", infer, [&](auto, auto, auto) { pause_if(true); }}}};
  Session session(model, options);
  std::thread other([&] { session.run(); });
  arrived.get_future().wait();
  const pid_t child = fork();
  if (child == 0) {
    const auto use = [&] {
      if (while_planning) {
        Session(model, options).run();
      } else {
        session.run();
      }
    };
    _exit(error_of(use).find(refusal) != std::string::npos ? 0 : 1);
  }
  forked.set_value();
  other.join();
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Fork, AChildCannotUseASessionThatWasRunning) { expect_refusal_in_child(false, "was using this session"); }
TEST(Fork, AChildCannotPlanAModelThatWasBeingPlanned) { expect_refusal_in_child(true, "was planning this model"); }

struct Holdings {
  int64_t heap_bytes = static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd);
  int64_t descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
};

TEST(Leaks, NoneInManyRuns) {
  Session session(load(counting_loop()));
  *session.input(0).data<int64_t>() = 1;
  session.run();
  const Holdings before;
  for (int round = 0; round < 100'000; ++round) session.run();
  EXPECT_LT(Holdings().heap_bytes - before.heap_bytes, 10'000);
}

TEST(Leaks, NoneInManyLoads) {
  const std::string path = fmt::format("{}edgewise-leaks-{}.onnx", ::testing::TempDir(), getpid());
  write_text_file(path, counting_loop().bytes);
  const auto load_and_run = [&](int times) {
    for (int round = 0; round < times; ++round) Session(Model::load(path), {.threads = 2}).run();
  };
  load_and_run(50);
  const Holdings before;
  load_and_run(1000);
  const Holdings after;
  EXPECT_LT(after.heap_bytes - before.heap_bytes, 16'000);  // The smallest leak would be 16 bytes each time.
  EXPECT_EQ(after.descriptors, before.descriptors);
  EXPECT_THAT(*try_to_read("/proc/self/maps"), ::testing::Not(::testing::HasSubstr(path)));
  unlink(path.c_str());
}

}  // namespace
}  // namespace edgewise::testing::onnx
