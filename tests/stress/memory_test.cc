// When memory runs out, a call throws std::bad_alloc, leaks nothing, and leaves a queue that works.
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <fstream>

#include "batchlas/batchlas.hh"
#include "cases/instance.hh"
#include "select/operation.hh"
#include "stress/failures.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class OutOfMemoryTest : public DeviceTest {
 protected:
  /// Gives `work` a new queue for each allocation that it makes, and fails that one. Then `recover` gets the same
  /// queue.
  void fail_each_allocation(const std::string& name, const std::function<void(Queue&)>& work,
                            const std::function<void(Queue&)>& recover) {
    // No exception can leave one of the emulator's fibres, and a SYCL runtime's allocations are not ours to test.
    const bool on_heap = !GetParam().stands_in();
    Queue first = watched_queue(queue().device());
    work(first);  // What the process keeps, such as its tables, is now loaded.
    recover(first);
    const int64_t before = live_allocations();
    bool failed = true;
    for (int64_t number = 1; failed && !HasFailure(); ++number) {
      {
        Queue fresh = watched_queue(queue().device());
        failed = fails(number, on_heap, [&] { work(fresh); });
        recover(fresh);
      }
      ASSERT_EQ(live_allocations(), before) << name << " leaks when allocation " << number << " fails";
    }
  }

  void fail_each_allocation(const std::string& name, const std::function<std::vector<double>(Queue&)>& compute) {
    const std::vector<double> expected = compute(queue());
    ASSERT_FALSE(expected.empty());
    fail_each_allocation(name, compute, [&](Queue& queue) { EXPECT_TRUE(compute(queue) == expected) << name; });
  }

  /// Whether `work` made so many allocations. It must then throw.
  static bool fails(int64_t number, bool on_heap, const auto& work) {
    bool threw = false;
    bool happened = false;
    {
      const FailingAllocation failing(number, on_heap);
      try {
        work();
      } catch (const std::bad_alloc&) {
        threw = true;
      }
      happened = failing.happened();
    }
    EXPECT_EQ(threw, happened) << "at allocation " << number;
    return happened;
  }
};

TEST_P(OutOfMemoryTest, InEveryFamilyOfEveryOp) {
  for (const cases::Case& op : cases::all()) {
    cases::Instance instance(queue(), cases::Problem(op, DType::F64, 18, 2));
    const cases::BoundCall call = op.bind(instance.problem(), instance.operands());
    const select::Family* last = nullptr;
    for (const auto& candidate : select::find_operation(op.name).candidates(queue().device().is_gpu())) {
      const select::Family* const family = candidate.family;
      if (std::exchange(last, family) == family || family->kind == select::FamilyKind::Vendor) continue;
      const ScopedPin pin(op.name, family->name);
      try {
        instance.buffer_size();
      } catch (const std::invalid_argument&) {
        continue;  // It does not take this order.
      }
      const auto run = [&](Queue& fresh) { call.run(fresh, {}).wait(); };
      fail_each_allocation(op.name + ' ' + family->name, run, [&](Queue& fresh) {
        fresh.wait();
        instance.reset();
        queue().wait();
        run(fresh);
        EXPECT_EQ(instance.check().failure, "") << op.name << ' ' << family->name;
        instance.reset();
        queue().wait();
      });
      ASSERT_FALSE(HasFailure()) << op.name << ' ' << family->name;
    }
  }
}

TEST_P(OutOfMemoryTest, InContainersAndGenerators) {
  fail_each_allocation("dense", [](Queue& queue) {
    const auto a = Matrix<float>::Conditioned(queue, 5, 4, 2, {.condition = 10, .bandwidth = 1});
    return to_row_major(queue, a.clone().astype<double>()).to_host();
  });
  fail_each_allocation("sparse", [](Queue& queue) {
    const auto a = CsrMatrix<double>::RandomHermitian(queue, 6, 2, {.per_row = 3});
    return to_dense(queue, to_csr(queue, to_dense(queue, a.clone()))).to_host();
  });
}

TEST_P(OutOfMemoryTest, InFunctionsThatReturnValues) {
  const auto a = Matrix<double>::Random(queue(), 4, 4, 2, {.positive_definite = true});
  const auto b = Matrix<double>::Random(queue(), 4, 2, 2);
  fail_each_allocation("solve", [&](Queue& queue) { return linalg::solve(queue, a, b).to_host(); });
  fail_each_allocation("lu",
                       [&](Queue& queue) { return linalg::lu_solve(queue, linalg::lu_factor(queue, a), b).to_host(); });
  fail_each_allocation("qr", [&](Queue& queue) { return linalg::qr(queue, b).q.to_host(); });
  fail_each_allocation("lstsq", [&](Queue& queue) { return linalg::lstsq(queue, b, a).x.to_host(); });
  fail_each_allocation("polar", [&](Queue& queue) { return linalg::polar(queue, a).p.to_host(); });
  fail_each_allocation("root", [&](Queue& queue) { return linalg::hermitian_function(queue, a).to_host(); });
}

TEST_P(OutOfMemoryTest, InIncompleteFactors) {
  const auto a = CsrMatrix<double>::RandomHermitian(queue(), 6, 2, {.per_row = 3, .positive_definite = true});
  fail_each_allocation("iluk", [&](Queue& queue) {
    const auto b = Matrix<double>::Ones(queue, 6, 1, 2);
    iluk_apply(queue, iluk_factorize(queue, a, {.levels = 1}), b);
    return b.to_host();
  });
}

TEST_P(OutOfMemoryTest, WhileTablesAreRead) {
  const auto a = Matrix<double>::Identity(queue(), 3, 2);
  for (int64_t number = 1;; number += 1 + number / 4) {
    reload_settings();
    const bool failed = fails(number, !GetParam().stands_in(), [&] { potrf(queue(), a); });
    EXPECT_EQ(linalg::cholesky(queue(), a).to_host().back(), 1);
    if (!failed) break;
  }
}

/// Sizes the call and makes its operands. Returns whether that was refused.
bool is_refused(Queue& queue, const cases::Problem& problem) {
  try {
    queue.workspace(problem.buffer_size(queue));
    const cases::Instance instance(queue, problem);
  } catch (const std::invalid_argument&) {
    return true;
  } catch (const NoRouteError&) {
    return true;
  } catch (const OutOfMemory&) {
    return true;
  }
  return false;
}

TEST_P(OutOfMemoryTest, OrAnAbsurdSizeIsFoundAtOnce) {
  for (const cases::Case& op : cases::all()) {
    for (const auto& [order, batch] : {std::pair{21, 20}, {28, 12}, {31, 9}, {40, 0}, {44, 44}, {1, 48}, {7, 40}}) {
      for (const std::string& variant : op.variants) {
        const cases::Problem absurd(op, DType::F32, int64_t{1} << order, int64_t{1} << batch, variant);
        if (cases::Operands(absurd)["A"].empty()) continue;
        const std::clock_t start = std::clock();
        EXPECT_TRUE(is_refused(queue(), absurd)) << absurd.describe();
        ASSERT_LT(std::clock() - start, 5 * CLOCKS_PER_SEC) << absurd.describe();
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, OutOfMemoryTest, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

/// Lets the process map only so many more bytes, while it lives.
class MemoryCap {
 public:
  explicit MemoryCap(rlim_t spare_bytes) {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &older_);
    const rlimit limit{pages * sysconf(_SC_PAGESIZE) + spare_bytes, older_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() { setrlimit(RLIMIT_AS, &older_); }

 private:
  rlimit older_{};
};

TEST(UnderAMemoryCap, ErrorsGiveTheBytesAndTheQueueGoesOn) {
  Queue queue(Device("cpu"));
  const auto small = Matrix<float>::Random(queue, 20, 20, 500, {.hermitian = true});
  const std::vector<float> expected = linalg::eigvalsh(queue, small).to_host();
  const auto tall = Matrix<float>::Zeros(queue, int64_t{1} << 25, 2, 1);
  const Vector<float> tau(queue, 2, 1);
  const auto gives_the_bytes = ThrowsMessage<OutOfMemory>(HasSubstr(" bytes on cpu"));

  const MemoryCap cap(rlim_t{100} << 20);
  EXPECT_THAT([&] { return tall.clone(); }, gives_the_bytes);
  EXPECT_THAT([&] { return linalg::svd(queue, tall); }, gives_the_bytes);
  const ScopedPin copies_each_item("geqrf", "columns");
  EXPECT_THAT([&] { geqrf(queue, tall, tau); }, gives_the_bytes);
  EXPECT_EQ(linalg::eigvalsh(queue, small).to_host(), expected);
}

}  // namespace
}  // namespace batchlas::test
