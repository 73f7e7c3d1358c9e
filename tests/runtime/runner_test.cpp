#include "runtime/runner.h"

#include <atomic>
#include <cstdlib>
#include <new>

#include <gmock/gmock.h>

#include "edgewise/edgewise.h"
#include "ops/selection.h"
#include "tests/runtime/source_model.h"

namespace {
std::atomic<int64_t> allocations = 0;
}

#if !defined(EDGEWISE_SANITIZED)
// Counts, for the whole test program. The sanitizers have their own, which are worth more.
void* operator new(size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
#endif

namespace edgewise::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST_F(Runtime, AWeightIsPackedOnceForAllShapesAndSessions) {
  build_dense(200);
  const auto model = load();
  Runner reference(model, {.backends = {"cpuref"}});
  for (int session = 0; session < 2; ++session) {
    Runner runner(model, {.backends = {"CpuAcc"}});
    for (int64_t round = 0; round < 300; ++round) {
      runner.resize_input(0, {round % 150 + 1, 200});
      runner.prepare();
    }
    const Tensor x = random_tensor({DataType::Float32, {3, 200}}, random);
    run(runner, {x});
    run(reference, {x});
    EXPECT_LT(max_difference(runner.output(0), reference.output(0)), 1e-4);
  }
  EXPECT_EQ(model->weights().pack_count(), 1U);
}

TEST(WeightCache, AFactSharesItsReadWithThePackingAndLastsAsLong) {
  int reads = 0;
  const ConstantPtr constant = Constant::computed([&] { return Bytes::copy_of(&++reads, sizeof reads); });
  WeightCache cache;
  const auto fact = [&] {
    return cache.fact<int>(constant, "first", [](const Bytes& values) { return *values.data<int>(); });
  };
  EXPECT_EQ(fact(), 1);
  Bytes packed =
      cache.get(constant, "copy", [](const Bytes& values) { return Bytes::copy_of(values.data(), values.size()); });
  cache.drop_unused();
  EXPECT_EQ(fact(), 1);
  EXPECT_EQ(reads, 1);

  packed = {};
  cache.drop_unused();
  EXPECT_EQ(fact(), 2);
}

TEST_F(Runtime, ARunWithFixedShapesAllocatesNothing) {
  build_dense(400);
  scaled("twice", source.graphs.back().outputs.front(), 2);
  for (const char* backend : {"CpuAcc", "CpuRef"}) {
    Runner runner(load(), {.backends = {backend}, .threads = 2});
    const Tensor x = random_tensor({DataType::Float32, {8, 400}}, random);
    run(runner, {x});
    const int64_t before = allocations;
    runner.set_input(0, x);
    runner.run();
    EXPECT_EQ(allocations - before, 0) << backend;
  }
}

TEST_F(Runtime, AShapeThatDependsOnAValueSplitsThePlan) {
  const TensorId x = scaled("before", input("x", {DataType::Float32, {4}}), 10);
  const TensorId head = node("head", {x, input("n", {DataType::Int32, {}})},
                             [](Lowering& l) { return slice(l, l.input(0), 0, 0, l.integer(l.input(1))); });
  scaled("after", head, -1);
  Runner runner(load(), {.backends = {"CpuAcc"}});
  runner.prepare();
  EXPECT_FALSE(runner.report().complete);
  EXPECT_THAT(run(runner, {floats({4}, {1, 2, 3, 4}), integer(1)}), ElementsAre(-10));
  EXPECT_THAT(run(runner, {floats({4}, {1, 2, 3, 4}), integer(3)}), ElementsAre(-10, -20, -30));
  EXPECT_THAT(run(runner, {floats({4}, {5, 6, 7, 8}), integer(1)}), ElementsAre(-50));
  EXPECT_EQ(runner.report().steps.back().backend, "CpuAcc");
  EXPECT_THAT(error_of([&] { run(runner, {floats({4}, {1, 2, 3, 4}), integer(5)}); }), HasSubstr("node 'head'"));
  EXPECT_THAT(run(runner, {floats({4}, {1, 2, 3, 4}), integer(2)}), ElementsAre(-10, -20));
}

TEST_F(Runtime, NodesFollowAnOutputOfUnknownLength) {
  const TensorId found =
      node("find", {input("x", {DataType::Float32, {4}})}, [](Lowering& l) { return l.add(NonZero{}, l.inputs()); });
  scaled("after", found, 2);
  Runner runner(load(), {});
  EXPECT_THAT(run(runner, {floats({4}, {0, 1, 0, 1})}), ElementsAre(2, 6));
  EXPECT_THAT(run(runner, {floats({4}, {0, 0, 0, 0})}), ElementsAre());
  EXPECT_THAT(run(runner, {floats({4}, {0, 1, 1, 0})}), ElementsAre(2, 4));
}

TEST_F(Runtime, ABranchIsLoweredOnlyWhenTaken) {
  node("if", {input("which", {DataType::Int32, {}}), input("x", {DataType::Float32, {2}})});
  source.graphs.back().nodes.back().lower = [](Lowering& l) { l.inline_graph(l.integer(l.input(0)), {l.input(1)}); };
  source.graphs.emplace_back();
  scaled("fine", input("x", {}), 3);
  source.graphs.emplace_back();
  node("broken", {input("x", {})}, [](Lowering& l) { return reshape(l, l.input(0), {7}); });
  Runner runner(load(), {});
  EXPECT_THAT(run(runner, {integer(1), floats({2}, {1, 2})}), ElementsAre(3, 6));
  EXPECT_THAT(error_of([&] { run(runner, {integer(2)}); }), HasSubstr("node 'broken'"));
}

TEST_F(Runtime, AMismatchNamesTheNodeBothShapesAndTheirSources) {
  const TensorId a = scaled("first", input("x", {DataType::Float32, {2}}), 2);
  node("sum", {a, input("y", {DataType::Float32, {3}})}, [](Lowering& l) { return l.add(Binary{}, l.inputs()); });
  EXPECT_EQ(error_of([&] { Runner(load(), {}).run(); }),
            "m: node 'sum' (sum): the shapes [2] and [3] do not broadcast. Its input 'first' is float32 [2], from node "
            "'first' (first); 'y' is float32 [3], an input");
}

TEST_F(Runtime, UnknownOperatorsAreListedTogetherUnlessCutOff) {
  node("Foo", {node("Bar", {node("Foo", {scaled("known", input("x", {DataType::Float32, {1}}), 2)})})});
  EXPECT_EQ(error_of([&] { Runner(load(), {}); }), "m: unsupported operators: Bar, Foo (2 nodes)");
  Runner cut(load(), {.outputs = {"known"}});
  EXPECT_THAT(run(cut, {floats({1}, {4})}), ElementsAre(8));
  EXPECT_EQ(error_of([&] { Runner(load(), {.outputs = {"nothing"}}); }), "m: there is no tensor 'nothing'");
}

TEST_F(Runtime, TheCallerMayImplementAnOperator) {
  scaled("after", node("Count", {input("x", {DataType::Float32, {-1}})}), 10);
  const CustomOperator count{"Count",
                             [](auto, auto) {
                               return std::vector<TensorType>{{DataType::Float32, {1}}};
                             },
                             [](std::span<const Tensor* const> inputs, std::span<Tensor* const> outputs, auto) {
                               *outputs[0]->data<float>() = static_cast<float>(inputs[0]->size());
                             }};
  Runner runner(load(), {.custom_operators = {count}});
  EXPECT_THAT(run(runner, {floats({3}, {0, 0, 0})}), ElementsAre(30));
}

TEST_F(Runtime, AnOutputIsNeverTheInputsOwnMemory) {
  node("view", {input("x", {DataType::Float32, {2}})}, [](Lowering& l) { return reshape(l, l.input(0), {1, 2}); });
  Runner runner(load(), {});
  run(runner, {floats({2}, {1, 2})});
  runner.set_input(0, floats({2}, {3, 4}));
  EXPECT_THAT(values_of(runner.output(0)), ElementsAre(1, 2));
}

TEST_F(Runtime, WrongInputsAndOptionsAreNamed) {
  build_dense(2);
  Runner runner(load(), {});
  EXPECT_EQ(error_of([&] {
              runner.set_input(0, floats({1, 3}, {1, 2, 3}));
            }),
            "m: input 'x' takes float32 [-1, 2], not float32 [1, 3]");
  EXPECT_EQ(error_of([&] {
              runner.set_input(0, Tensor({DataType::Int8, {1, 2}}));
            }),
            "m: input 'x' takes float32 [-1, 2], not int8 [1, 2]");
  EXPECT_THAT(error_of([&] { runner.resize_input(0, {-4, 2}); }), HasSubstr("negative"));
  EXPECT_THAT(error_of([&] { runner.input_index("y"); }), HasSubstr("the model has 'x'"));
  EXPECT_THAT(error_of([&] { Runner(load(), {.backends = {"Tpu"}}); }), AllOf(HasSubstr("'Tpu'"), HasSubstr("CpuAcc")));
  EXPECT_THAT(error_of([&] { Runner(load(), {.threads = -1}); }), HasSubstr("-1 threads"));
}

TEST(Loading, FilesThatAreNoModelAreCalledWhatTheyAre) {
  const auto error_for = [](std::string_view text) {
    return error_of([&] { Model::from_bytes(std::as_bytes(std::span(text))); });
  };
  EXPECT_THAT(error_for(""), HasSubstr("it is empty"));
  EXPECT_THAT(error_for("version https://git-lfs.github.com/spec/v1\noid sha256:0\n"), HasSubstr("Git LFS pointer"));
  EXPECT_THAT(error_for("\n<!DOCTYPE html><html></html>"), HasSubstr("HTML"));
  EXPECT_THAT(error_for("just some text"), HasSubstr("not a TFLite or ONNX model"));
}

}  // namespace
}  // namespace edgewise::testing
