// What only C++ can watch: failures of the driver, GL objects, allocations and
// the sanitizers. A stand-in plays the interpreter; delegate_test.py has the
// real one.

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <new>
#include <thread>

#include "absl/strings/match.h"
#include "delegate/delegate.h"
#include "delegate/host_graph.h"
#include "delegate/tflite_abi.h"
#include "gl/test_util.h"
#include "runtime/device.h"

namespace {
thread_local int heap_allocations = 0;
}  // namespace

// NOLINTBEGIN: counts this thread's allocations.
[[gnu::noinline]] void* operator new(size_t size) {
  ++heap_allocations;
  return std::malloc(size);
}
void* operator new(size_t size, const std::nothrow_t&) noexcept {
  return operator new(size);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}
void operator delete(void* memory, size_t) noexcept { operator delete(memory); }
// NOLINTEND

namespace glinfer {
namespace {

using gl::Must;

// An interpreter of the model y = -x.
class Interpreter : abi::Context {
 public:
  explicit Interpreter(Delegate& delegate, bool open_axis = false)
      : abi::Context{},
        delegate_(*reinterpret_cast<abi::Delegate*>(delegate.get())) {
    tensor_count = 2;
    tensors = ends_;
    get_plan = [](abi::Context* self, abi::Ints** nodes) {
      *nodes = Of(self).zero_.get();
      return abi::kOk;
    };
    get_node = [](abi::Context* self, int, abi::Node** node, abi::Kernel** op) {
      *node = &Of(self).node_;
      *op = &Of(self).neg_;
      return abi::kOk;
    };
    preview_partitions = [](abi::Context* self, const abi::Ints* nodes,
                            abi::Partition** partitions, int* count) {
      *partitions = &Of(self).partition_;
      *count = nodes->size;
      return abi::kOk;
    };
    replace_nodes = [](abi::Context* self, abi::Kernel kernel, const abi::Ints*,
                       abi::Delegate* by) {
      Interpreter& me = Of(self);
      me.kernel_ = kernel;
      me.ends_[1].producer = by;
      me.node_.kernel_state =
          kernel.init(self, reinterpret_cast<const char*>(&me.partition_), 0);
      return abi::kOk;
    };
    resize = [](abi::Context* self, abi::Tensor* tensor, abi::Ints* dims) {
      Of(self).dims_[tensor - self->tensors].reset(tensor->dims = dims);
      return abi::kOk;
    };
    report_error = Ignore;
    neg_.builtin_code = 59;
    neg_.version = 1;
    neg_.prepare = [](abi::Context* self, abi::Node*) {
      return self->resize(
          self, &self->tensors[1],
          MakeInts(abi::Items(self->tensors[0].dims)).release());
    };
    neg_.invoke = [](abi::Context* self, abi::Node*) {
      const auto* x = static_cast<float*>(self->tensors[0].data);
      std::transform(x, x + abi::Items(self->tensors[0].dims)[0],
                     static_cast<float*>(self->tensors[1].data),
                     std::negate<>());
      return abi::kOk;
    };
    if (open_axis) ends_[0].dims_signature = open_.get();
    for (int i = 0; i < 2; ++i) {
      ends_[i].type = 1;  // float32
      ends_[i].data = values_[i];
      ends_[i].bytes = 8 * sizeof(float);
      ends_[i].dims = dims_[i].get();
    }
  }
  ~Interpreter() { DropKernel(); }

  bool delegated() const { return node_.kernel_state != nullptr; }

  bool Apply() {
    return delegate_.prepare(this, &delegate_) == abi::kOk &&
           (!delegated() || kernel_.prepare(this, &node_) == abi::kOk);
  }

  // As where another delegate has made the graph immutable.
  bool Resize(int size) {
    DropKernel();
    resize(this, ends_, MakeInts({size}).release());
    return Apply();
  }

  // Whether the run succeeds. If it does, it has to be right.
  bool Invoke(float x) {
    values_[0][0] = x;
    if (kernel_.invoke(this, &node_) != abi::kOk) return false;
    EXPECT_EQ(values_[1][0], -x);
    return true;
  }

 private:
  static void Ignore(abi::Context*, const char*, ...) {}
  static Interpreter& Of(abi::Context* self) {
    return *static_cast<Interpreter*>(self);
  }

  void DropKernel() {
    if (delegated())
      kernel_.free(this, std::exchange(node_.kernel_state, nullptr));
  }

  abi::Delegate& delegate_;
  float values_[2][16] = {};
  OwnedInts dims_[2] = {MakeInts({8}), MakeInts({8})};
  abi::Tensor ends_[2] = {};
  OwnedInts zero_ = MakeInts({0});
  OwnedInts open_ = MakeInts({-1});
  OwnedInts one_ = MakeInts({1});
  abi::Node node_ = {zero_.get(), one_.get()};
  abi::Partition partition_ = {&delegate_, zero_.get(), zero_.get(),
                               one_.get()};
  abi::Kernel neg_ = {};
  abi::Kernel kernel_ = {};
};

std::unique_ptr<Delegate> MakeDelegate() {
  return Must(
      Delegate::Create(Must(ParseOptions({"quiet=1", "cache_dir=off"}))));
}

using DelegateTest = gl::LeakCheckedTest;

TEST_F(DelegateTest, WhereverAFaultStrikesTheCpuGivesTheAnswer) {
  for (const bool open_axis : {false, true}) {
    for (const gl::Fault fault : {gl::Fault::kCompile, gl::Fault::kAllocation,
                                  gl::Fault::kLostContext}) {
      const int failures = gl::SweepFaults(fault, [&] {
        const auto delegate = MakeDelegate();
        absl::Status said;
        delegate->SetLog([&](absl::string_view line) {
          if (absl::StrContains(line, "CPU")) said = absl::AbortedError(line);
        });
        Interpreter interpreter(*delegate, open_axis);
        EXPECT_TRUE(interpreter.Apply());
        EXPECT_TRUE(interpreter.delegated() ? interpreter.Invoke(3)
                                            : !said.ok());
        return said;
      });
      EXPECT_GT(failures, 0);
    }
  }
}

TEST_F(DelegateTest, AResetNeverGivesStaleOutputs) {
  const auto device = Must(Device::Create());
  if (!device->context().capabilities().reset_status_function) GTEST_SKIP();
  const auto delegate =
      Must(Delegate::Create(Must(ParseOptions({"strict=1"})), device));
  Interpreter interpreter(*delegate);
  ASSERT_TRUE(interpreter.Apply() && interpreter.Invoke(1));
  spy_.reset = true;
  EXPECT_FALSE(interpreter.Invoke(2));
}

TEST_F(DelegateTest, AnInterpreterOutlivesTheDelegate) {
  auto delegate = MakeDelegate();
  Interpreter interpreter(*delegate);
  ASSERT_TRUE(interpreter.Apply());
  delegate.reset();
  EXPECT_TRUE(interpreter.Invoke(1) && interpreter.Resize(5));
  EXPECT_FALSE(interpreter.delegated());
}

TEST_F(DelegateTest, PlansOutliveTheKernelsThatAResizeDrops) {
  const auto delegate = MakeDelegate();
  Interpreter interpreter(*delegate);
  ASSERT_TRUE(interpreter.Apply() && interpreter.Resize(13));
  const int compiles = spy_.compiles;
  for (const int size : {8, 13}) {
    EXPECT_TRUE(interpreter.Resize(size) && interpreter.Invoke(1));
  }
  EXPECT_EQ(spy_.compiles, compiles);
  EXPECT_TRUE(interpreter.Resize(5));
  EXPECT_GT(spy_.compiles, compiles);
}

TEST_F(DelegateTest, ASteadyRunAllocatesNothing) {
  const auto delegate = MakeDelegate();
  Interpreter interpreter(*delegate);
  ASSERT_TRUE(interpreter.Apply() && interpreter.Invoke(1));
  const int on_host = heap_allocations;
  const int objects = spy_.live_objects;
  for (int i = 0; i < 100; ++i) interpreter.Invoke(static_cast<float>(i));
  // ANGLE is written in C++, so its own allocations are counted too.
  if (std::getenv("ANGLE_DEFAULT_PLATFORM") == nullptr) {
    EXPECT_EQ(heap_allocations, on_host);
  }
  EXPECT_EQ(spy_.live_objects, objects);
}

TEST_F(DelegateTest, InterpretersComeAndGoOnSeveralThreads) {
  const auto shared = MakeDelegate();
  std::vector<std::thread> threads;
  for (const bool shares : {true, true, false}) {
    threads.emplace_back([&, shares] {
      const auto own = shares ? nullptr : MakeDelegate();
      for (int i = 0; i < 10; ++i) {
        Interpreter interpreter(shares ? *shared : *own);
        EXPECT_TRUE(interpreter.Apply() && interpreter.Invoke(1) &&
                    interpreter.Invoke(2));
        EXPECT_LE(shared->node_count(), 2);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace glinfer
