#include <atomic>
#include <cmath>
#include <vector>

#include <gmock/gmock.h>

#include "base/checked.h"
#include "base/float16.h"
#include "base/thread_pool.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {
namespace {

using ::testing::HasSubstr;

TEST(ThreadPool, RunsEachTaskOnceAndNoThreadTwiceAtATime) {
  ThreadPool pool(4);
  for (int job = 0; job < 2000; ++job) {
    std::vector<int> runs(job % 23);
    std::vector<std::atomic<int>> busy(4);
    std::atomic<int> clashes = 0;
    pool.run(std::ssize(runs), [&](int64_t task, int thread) {
      clashes += busy[thread]++;
      ++runs[task];
      --busy[thread];
    });
    ASSERT_THAT(runs, ::testing::Each(1));
    ASSERT_EQ(clashes, 0);
  }
}

TEST(Float16, EveryValueSurvivesARoundTrip) {
  for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    const float value = std::bit_cast<Float16>(static_cast<uint16_t>(bits));
    if (std::isnan(value)) continue;
    ASSERT_EQ(std::bit_cast<uint16_t>(Float16(value)), bits);
  }
}

TEST(Float16, RoundsTiesToEvenAndOverflowsToInfinity) {
  EXPECT_EQ(static_cast<float>(Float16(2049)), 2048);
  EXPECT_EQ(static_cast<float>(Float16(2051)), 2052);
  EXPECT_EQ(static_cast<float>(Float16(65519)), 65504);
  EXPECT_EQ(static_cast<float>(Float16(-65520)), -INFINITY);
  EXPECT_EQ(static_cast<float>(Float16(0x1.8p-24F)), 0x1p-23F);
}

TEST(Messages, NamesFromFilesStayOnePrintableLine) {
  EXPECT_EQ(printable("caf\xc3\xa9\n\x1b[2J\xff"), "caf\xc3\xa9\\x0a\\x1b[2J\\xff");
  EXPECT_EQ(error_of([] { require(false, "bad '{}'", "a\nb"); }), "bad 'a\\x0ab'");
}

TEST(Checked, OverflowIsAnError) {
  EXPECT_THAT(error_of([] { checked_multiply(INT64_MAX / 2, 3); }), HasSubstr("overflows"));
  EXPECT_THAT(error_of([] { Bytes::copy_of("abcd", 4).slice(2, SIZE_MAX); }), HasSubstr("outside"));
}

}  // namespace
}  // namespace edgewise::testing
