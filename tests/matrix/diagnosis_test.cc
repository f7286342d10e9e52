// The passes that find why an item failed, in each of the ways that they share out an item.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "batchlas/buffer.hh"
#include "passes/run_diagnosis.hh"
#include "select/sequence.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using passes::Diagnosis;
using Role = Diagnosis::Role;
using testing::ElementsAre;

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float infinity = std::numeric_limits<float>::infinity();

/// Row-major items that begin as ones.
struct Stack {
  int64_t rows;
  int64_t cols;
  int64_t batch;
  std::vector<float> values = std::vector<float>(rows * cols * batch, 1);

  float& operator()(int64_t item, int64_t row, int64_t col) { return values[(item * rows + row) * cols + col]; }
  AnyMatrix in(const Buffer<float>& memory) const {
    return AnyMatrix::packed(memory.data(), DType::F32, cols, rows, batch).transposed();
  }
};

class Diagnoses : public DeviceTest {
 protected:
  /// Orders and columns for a thread, a block of one team, a block of several, and many blocks.
  static constexpr std::pair<int64_t, int64_t> shapes[] = {{3, 2}, {70, 1}, {9, 70}, {3, 11'000}};

  /// Also expects that just the failed items have become NaN.
  std::vector<int32_t> diagnose(Role role, const Stack& a, const Stack& b, const Stack& x,
                                const std::vector<int32_t>& codes = {}, const std::vector<int32_t>& pivots = {}) {
    const auto matrices = Buffer<float>::from_host(queue(), a.values);
    const auto sides = Buffer<float>::from_host(queue(), b.values);
    const auto solutions = Buffer<float>::from_host(queue(), x.values);
    const auto rows = Buffer<int32_t>::from_host(queue(), pivots);
    const auto info = Buffer<int32_t>::from_host(queue(), codes.empty() ? std::vector<int32_t>(a.batch, 7) : codes);
    const auto stack = [](const AnyMatrix& items) { return passes::Stack{items, {items.stride}}; };
    const AnyMatrix exchanges = AnyMatrix::packed(rows.data(), DType::I32, a.rows, 1, a.batch);
    const select::Sequence::Body body = [&](select::Context& context) {
      passes::diagnose(context, {.role = role,
                                 .batch = {1, {a.batch}},
                                 .a = stack(a.in(matrices)),
                                 .b = stack(b.in(sides)),
                                 .x = x.in(solutions),
                                 .pivots = stack(pivots.empty() ? AnyMatrix{} : exchanges),
                                 .codes = codes.empty() ? nullptr : info.data(),
                                 .info = info.data()});
    };
    select::Sequence("diagnose", queue(), body).run({});
    std::vector<int32_t> found = info.to_host();
    const std::vector<float> after = solutions.to_host();
    int64_t wrong = 0;
    for (int64_t k = 0; k < std::ssize(after); ++k)
      wrong += (found[k / (x.rows * x.cols)] == 0 ? after[k] == x.values[k] : std::isnan(after[k])) ? 0 : 1;
    EXPECT_EQ(wrong, 0);
    return found;
  }
};

TEST_P(Diagnoses, TellTheCausesOfATriangularSolve) {
  for (const auto& [n, k] : shapes) {
    Stack a{n, n, 6};
    Stack b{n, k, 6};
    Stack x = b;
    a(0, 0, 1) = a(4, 0, n - 1) = nan;  // These are not read.
    x(0, 1, 0) = 0;
    a(1, n - 1, 1) = x(1, n - 1, 0) = nan;
    a(2, n - 1, n - 1) = infinity;
    x(2, n - 1, 0) = 0;
    a(3, 1, 1) = a(3, n - 1, n - 1) = 0;
    x(3, 1, 0) = x(4, n - 1, k - 1) = x(5, 0, 0) = b(5, n - 1, k - 1) = -infinity;
    EXPECT_THAT(diagnose(Role::Triangle, a, b, x), ElementsAre(0, -1, -1, 2, -2, -1)) << n << "x" << k;
    EXPECT_THAT(diagnose(Role::UnitTriangle, a, b, x), ElementsAre(0, -1, 0, -2, -2, -1)) << n << "x" << k;
  }
}

TEST_P(Diagnoses, KeepTheCodeOfAFiniteItem) {
  for (const auto& [n, k] : shapes) {
    Stack a{n, n, 4};
    const Stack b{n, k, 4};
    Stack x = b;
    a(2, 0, n - 1) = x(1, 0, 0) = x(3, n - 1, 0) = nan;
    EXPECT_THAT(diagnose(Role::General, a, b, x, {0, 3, 2, 0}), ElementsAre(0, 3, -1, -2)) << n << "x" << k;
    EXPECT_THAT(diagnose(Role::Hermitian, a, b, x, {0, 3, 2, 0}), ElementsAre(0, 3, 2, -2)) << n << "x" << k;
  }
}

TEST_P(Diagnoses, TellAZeroPivotFromOneThatOverflowed) {
  for (const int64_t n : {3, 70}) {
    Stack a{n, n, 4};
    Stack factors = a;
    factors(1, 1, 1) = 0;
    factors(2, 1, 1) = factors(3, 1, 1) = a(3, 0, 1) = infinity;
    EXPECT_THAT(diagnose(Role::Factorised, a, {n, 1, 4}, factors, {0, 2, 2, 2}), ElementsAre(0, 2, -2, -1)) << n;
  }
}

TEST_P(Diagnoses, SeePivotsAndTheDivisorsOfATransposedSolve) {
  for (const auto& [n, k] : shapes) {
    Stack a{n, n, 3};
    const Stack b{n, k, 3};
    Stack x = b;
    std::vector pivots(3 * n, static_cast<int32_t>(n - 1));
    ++pivots.back();
    x(2, 0, 0) = nan;
    a(1, n - 1, n - 1) = infinity;
    EXPECT_THAT(diagnose(Role::TransposedLu, a, b, x, {}, pivots), ElementsAre(0, -1, -3)) << n << "x" << k;
  }
}

INSTANTIATE_TEST_SUITE_P(, Diagnoses, testing::ValuesIn(test_devices()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
