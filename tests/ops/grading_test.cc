// Which items the SVD decomposes a second time. That pass gives an item one block or thread, so an ordinary large item
// must not take it.
#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <vector>

#include "batchlas/ops/gesvd.hh"
#include "ops/svd/gesvd/kernel_revisit.hh"
#include "passes/item_pass.hh"

namespace batchlas::test {
namespace {

constexpr int n = 200;

class Grading : public testing::Test {
 protected:
  static bool is_redone(int rows, const std::function<float(int, int)>& entry) {
    std::vector<float> a;
    for (int col = 0; col < n; ++col) {
      for (int row = 0; row < rows; ++row) a.push_back(entry(row, col));
    }
    std::vector<float> s(n);
    const ops::Gesvd call{.a = AnyMatrix::packed(a.data(), DType::F32, rows, n, 1),
                          .s = AnyMatrix::packed(s.data(), DType::F32, n, 1, 1)};
    Queue queue(Device("cpu"));
    erased::gesvd(queue, call.a, call.s, {}, {}, {Job::None, Job::None});
    queue.wait();
    passes::OneThread thread;
    return ops::GradingTest<float, passes::OneThread>(call, thread, 0)
        .needs_graded_svd(ops::AccuracyLimits::of(DType::F32, false));
  }

  float draw() { return normal_(engine_); }

 private:
  std::mt19937 engine_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test is to repeat
  std::normal_distribution<float> normal_;
};

TEST_F(Grading, SparesOrdinaryItems) {
  EXPECT_FALSE(is_redone(n, [&](int, int) { return draw(); }));
  EXPECT_FALSE(is_redone(n, [](int i, int j) { return 1 / static_cast<float>(1 + i + j); }));
  EXPECT_FALSE(is_redone(n, [](int i, int j) { return std::exp(static_cast<float>((i - j) * (j - i)) / 900); }));
}

TEST_F(Grading, SparesLowRankWithAFewSmallLines) {
  std::vector<float> factor(std::size_t{10} * n);
  for (float& entry : factor) entry = draw();
  factor[7] = factor[n + 3] = 1e-5F;
  for (const int rows : {n, 9 * n})
    EXPECT_FALSE(is_redone(rows, [&](int i, int j) { return factor[n + i] * factor[j]; })) << rows;
}

TEST_F(Grading, TakesScaledItems) {
  for (const int small : {1, n / 3, n - 1}) {
    EXPECT_TRUE(is_redone(n, [&](int, int j) { return draw() * (j < small ? 1e-9F : 1); })) << small;
    EXPECT_TRUE(is_redone(n, [&](int i, int) { return draw() * (i < small ? 1e-9F : 1); })) << small;
  }
  EXPECT_TRUE(is_redone(n, [&](int, int j) { return draw() * std::exp2(static_cast<float>(-j) / 3); }));
}

}  // namespace
}  // namespace batchlas::test
