// What base/os promises on every system.
#include <gmock/gmock.h>

#include "base/error.h"
#include "base/os/cores.h"
#include "base/os/file.h"
#include "base/os/native_path.h"
#include "base/os/path.h"
#include "base/os/process.h"
#include "base/os/snapshot.h"
#include "base/os/subprocess.h"
#include "base/os/write_file.h"
#include "tests/support/scoped_variable.h"
#include "tests/support/test_graph.h"

namespace edgewise::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// No code page has all of these.
const std::string kForeignName = "modèle 模型 ж";

TEST(Paths, AreTakenApartAndJoined) {
  EXPECT_EQ(file_name_of("a/b.c/" + kForeignName + ".onnx"), kForeignName + ".onnx");
  EXPECT_EQ(folder_of("a/b/c"), "a/b");
  EXPECT_EQ(folder_of("c"), "");
  EXPECT_EQ(extension_of("a.b/c.tar.gz"), ".gz");
  EXPECT_EQ(extension_of("a.b/c"), "");
  EXPECT_EQ(path_in("a", "b"), "a/b");
  EXPECT_EQ(path_in("a/", "b"), "a/b");
  EXPECT_EQ(path_in("", "b"), "b");
  EXPECT_EQ(normal_path("a/./b/../../../c"), "../c");
  EXPECT_THAT(parts_of("/a/b"), ElementsAre("/", "a", "b"));
  EXPECT_FALSE(is_relative("/a"));
}

TEST(Files, MayHaveAnyLettersAndLongPaths) {
  const TemporaryFolder top;
  const std::string folder = top / (kForeignName + "/" + std::string(200, 'a') + "/" + std::string(200, 'b'));
  const std::string path = path_in(folder, kForeignName);
  make_folder(folder);
  write_text_file(path, "old");
  write_text_file(path, "one\r\ntwo\n\x1a!");
  EXPECT_EQ(map_file(path).text(), "one\r\ntwo\n\x1a!");
  EXPECT_THAT(files_under(top.path()), ElementsAre(path));
  EXPECT_THAT(names_in_folder(top.path()), ElementsAre(kForeignName));
  EXPECT_TRUE(is_same_file(top / kForeignName, real_path(top / kForeignName)));
}

TEST(Files, FailWithTheSameCauses) {
  const TemporaryFolder folder;
  EXPECT_EQ(error_of([] { map_file("/no/such/file"); }), "/no/such/file: cannot open it: No such file or directory");
  EXPECT_THAT(error_of([&] { map_file(folder.path()); }), HasSubstr("Is a directory"));
  EXPECT_THAT(error_of([&] { write_text_file(folder.path(), ""); }), HasSubstr("Is a directory"));
  EXPECT_THAT(error_of([&] { write_text_file(folder / "absent/file", ""); }), HasSubstr("No such file or directory"));
}

TEST(Files, HaveSlackWhereverTheyEnd) {
  const TemporaryFolder folder;
  for (const size_t size : {1, 4096 - 256, 4096 - 255, 4096, 65536, 1 << 20}) {
    write_text_file(folder / "file", std::string(size, 'x'));
    for (const Bytes& file : {map_file(folder / "file"), snapshot_file(folder / "file")}) {
      const std::string_view with_slack(file.text().data(), file.size() + kReadSlack);
      EXPECT_EQ(with_slack, std::string(size, 'x') + std::string(kReadSlack, '\0'));
    }
  }
}

TEST(Files, KeepTheirOtherNames) {
  const TemporaryFolder folder;
  write_text_file(folder / "one", "a long old text");
  std::filesystem::create_hard_link(system_path(folder / "one"), system_path(folder / "other"));
  write_text_file(folder / "one", "new");
  EXPECT_EQ(try_to_read(folder / "other"), "new");
}

TEST(Snapshot, LeavesItsFileFreeToChangeOrGo) {
  const TemporaryFolder folder;
  const std::string content(1 << 20, 'x');
  write_text_file(folder / "file", content);
  const Bytes snapshot = snapshot_file(folder / "file");
  write_text_file(folder / "file", "changed");
  EXPECT_TRUE(std::filesystem::remove(system_path(folder / "file")));
  release_pages(snapshot);
  EXPECT_EQ(snapshot.text(), content);
}

TEST(Environment, HoldsAnyLetters) {
  EXPECT_EQ(environment_variable("EDGEWISE_TEST_TEXT"), std::nullopt);
  const ScopedVariable variable("EDGEWISE_TEST_TEXT", kForeignName);
  EXPECT_EQ(environment_variable("EDGEWISE_TEST_TEXT"), kForeignName);
}

std::string child() { return path_in(folder_of(own_executable()), "edgewise_child"); }

TEST(Subprocess, PassesLargeInputAndReportsHowItEnded) {
  const std::string input = std::string(3'000'000, 'x') + "\r\n\x1a\n";
  EXPECT_EQ(run_process({child(), "copy"}, {.input = input}).out, input);
  const ProcessResult failed = run_process({child(), "fail"}, {.input = input});
  EXPECT_EQ(failed.status, 3);
  EXPECT_EQ(failed.failure(), "two");
  EXPECT_TRUE(run_process({child(), "sleep"}, {.timeout_seconds = 0.01}).timed_out);
  EXPECT_THROW(run_process({"/no/such/program"}), Error);
}

TEST(Subprocess, GetsEachArgumentAsItWas) {
  const std::string awkward = "it's \"a\" \\\" b\\\\\" %PATH% & * \n";
  EXPECT_EQ(run_process({child(), "echo", "", awkward, "ends in \\", kForeignName}).out,
            "[][" + awkward + "][ends in \\][" + kForeignName + "]");
}

TEST(Cores, AreFound) {
  EXPECT_FALSE(worthwhile_cores(allowed_cores()).empty());
  EXPECT_GT(resident_memory().peak_bytes, 1 << 20);
  EXPECT_TRUE(is_main_thread());
}

}  // namespace
}  // namespace edgewise::testing
