// The passes of the derivative rules, with a thread to an item and with a block.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "batchlas/buffer.hh"
#include "linalg/adjoints/program.hh"
#include "passes/cofactors.hh"
#include "select/sequence.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using testing::ElementsAre;

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

/// Row-major items on the host. `view` takes them to the device, and `fetch` brings them back.
template <class T = float>
class Items {
 public:
  Items(int64_t batch, int64_t rows, int64_t cols, T value = 0)
      : batch_(batch), rows_(rows), cols_(cols), values_(batch * rows * cols, value) {}

  T& operator()(int64_t item, int64_t row, int64_t col) { return values_[(item * rows_ + row) * cols_ + col]; }

  AnyMatrix view(Queue& queue) {
    memory_ = Buffer<T>::from_host(queue, values_);
    const DType dtype = std::is_same_v<T, float> ? DType::F32 : DType::I32;
    return AnyMatrix::packed(memory_.data(), dtype, cols_, rows_, batch_).transposed();
  }

  Items& fetch() {
    values_ = memory_.to_host();
    return *this;
  }

  /// How many entries of each item are this value, which may be NaN.
  std::vector<int64_t> counts(T value) const {
    std::vector<int64_t> found(batch_);
    for (int64_t k = 0; k < std::ssize(values_); ++k)
      found[k / (rows_ * cols_)] += values_[k] == value || (std::isnan(values_[k]) && std::isnan(value)) ? 1 : 0;
    return found;
  }

 private:
  int64_t batch_;
  int64_t rows_;
  int64_t cols_;
  std::vector<T> values_;
  Buffer<T> memory_;
};

Items<> identities(int64_t batch, int64_t n) {
  Items<> items(batch, n, n);
  for (int64_t k = 0; k < batch * n; ++k) items(k / n, k % n, k % n) = 1;
  return items;
}

/// Rows of 1 to n.
Items<> ramps(int64_t batch, int64_t n) {
  Items<> items(batch, 1, n);
  for (int64_t k = 0; k < batch * n; ++k) items(k / n, 0, k % n) = static_cast<float>(k % n + 1);
  return items;
}

class DerivativePasses : public DeviceTest {
 protected:
  static constexpr int64_t orders[] = {4, 11, 70};

  template <class Pass>
  void run(const Pass& pass) {
    const select::Sequence::Body body = [&](select::Context& context) { adjoints::Program::launch(context, pass); };
    select::Sequence("a pass", queue(), body).run({});
  }
  template <class T>
  adjoints::View on(Items<T>& items) {
    return {items.view(queue())};
  }
};

TEST_P(DerivativePasses, ClearOnlyUnusedItems) {
  for (const int64_t n : orders) {
    Items<> g(4, n, n), h(4, 1, n), x(4, n, n, nan), y(4, n, 2, nan);
    g(1, n - 1, n - 1) = 1;
    h(2, 0, n - 1) = nan;
    run(adjoints::ClearUnused{on(x), on(y), on(g), on(h), {}});
    EXPECT_THAT(x.fetch().counts(0), ElementsAre(n * n, 0, 0, n * n));
    EXPECT_THAT(y.fetch().counts(0), ElementsAre(2 * n, 0, 0, 2 * n));
  }
}

TEST_P(DerivativePasses, FailOnlyItemsThatUseAMarkedColumn) {
  for (const int64_t n : orders) {
    Items<> g(3, n, n), x(3, n, n);
    g(0, n - 1, n - 1) = g(1, n - 1, n - 1) = g(2, n - 1, n - 2) = 1;
    Items<> places(3, 1, n);
    places(1, 0, n - 1) = places(2, 0, n - 1) = 1;
    run(adjoints::FailUsed{on(x), on(g), on(places)});
    EXPECT_THAT(x.fetch().counts(nan), ElementsAre(0, n * n, 0));
  }
}

TEST_P(DerivativePasses, TellTiesAndZerosFromGradedValues) {
  for (const int64_t n : orders) {
    Items<> w = ramps(4, n), v = identities(4, n), tied(4, 1, n, nan), zero(4, 1, n, nan);
    w(1, 0, n - 2) = std::nextafter(w(1, 0, n - 1), 0.0F);
    for (const int64_t item : {2, 3}) {
      w(item, 0, 0) = 1e-20F;
      w(item, 0, 1) = 2e-20F;
    }
    for (const int64_t j : {0, 1}) {  // Rotations into the large values.
      v(3, j, j) = v(3, j + 2, j + 2) = 0.6F;
      v(3, j, j + 2) = -(v(3, j + 2, j) = 0.8F);
    }
    const AnyMatrix vectors = on(v);
    run(passes::FindTies{on(w), vectors, vectors, on(tied), on(zero)});
    EXPECT_THAT(tied.fetch().counts(0), ElementsAre(n, n - 2, n, n - 2));
    EXPECT_THAT(zero.fetch().counts(0), ElementsAre(n, n, n, n - 2));
    run(passes::FindTies{on(w), {}, {}, on(tied), on(zero)});
    EXPECT_THAT(tied.fetch().counts(1), ElementsAre(0, 2, 2, 2));
  }
}

TEST_P(DerivativePasses, FindKinksOfTheLoss) {
  for (const int64_t n : orders) {
    Items<> w = ramps(4, n), g(4, 1, n, 2), checked(4, 1, n);
    for (const int64_t item : {1, 2}) w(item, 0, n - 1) = w(item, 0, n - 2);
    g(0, 0, n - 1) = g(2, 0, n - 1) = 3;
    w(3, 0, n - 1) = 0;
    run(passes::FindKinks{on(w), on(g), on(checked), true});
    EXPECT_THAT(checked.fetch().counts(nan), ElementsAre(0, 0, n, n));
    EXPECT_THAT(checked.counts(2), ElementsAre(n - 1, n, 0, 0));
  }
}

TEST_P(DerivativePasses, FindTheFirstDependentColumn) {
  for (const int64_t n : orders) {
    Items<> r = identities(4, n), lost(4, 1, n, nan), divisor(4, n, n, nan);
    r(1, 1, 1) = 0;
    for (const int64_t item : {2, 3}) {
      r(item, n - 3, n - 2) = 1;
      r(item, n - 2, n - 2) = 1e-4F;
    }
    r(3, n - 2, n - 1) = 1;  // This small pivot holds the errors of the one before it.
    r(3, n - 1, n - 1) = 1e-4F;
    run(passes::FindDependentColumns{on(r), on(lost), on(divisor), false});
    EXPECT_THAT(lost.fetch().counts(0), ElementsAre(n, 1, n, n - 1));
    EXPECT_THAT(divisor.fetch().counts(1), ElementsAre(n, n, n, n + 1));
    EXPECT_THAT(divisor.counts(0), ElementsAre(n * n - n, n * n - n, n * n - n - 1, n * n - n - 2));
  }
}

TEST_P(DerivativePasses, FindHardCofactorsButNotThoseOfNan) {
  for (const int64_t n : orders) {
    Items<> a = identities(5, n), inverse = identities(5, n), det(5, 1, 1, 1), hard(5, 1, 1, nan);
    inverse(1, n - 1, 1) = 2000;
    inverse(2, n - 1, 1) = inverse(4, 0, 0) = det(4, 0, 0) = nan;
    det(3, 0, 0) = 0;
    run(passes::FindHardCofactors{on(a), on(inverse), on(det), on(hard)});
    EXPECT_THAT(hard.fetch().counts(0), ElementsAre(1, 0, 0, 0, 1));
  }
}

TEST_P(DerivativePasses, CoupleVectorsThatAreNotTied) {
  for (const int64_t n : orders) {
    Items<> w = ramps(2, n), tied(2, 1, n), zero(2, 1, n), left(2, n, n), inner(2, n, n, nan);
    left(0, 0, n - 1) = left(1, 0, n - 1) = tied(1, 0, n - 1) = 1;
    const float over_gap = 1.0F / static_cast<float>(n - 1);
    const float over_sum = 1.0F / static_cast<float>(n + 1);
    run(adjoints::CoupleVectors{on(inner), on(w), on(tied), {}, on(left), {}});
    EXPECT_THAT(inner.fetch().counts(0), ElementsAre(n * n - 1, n * n));
    EXPECT_FLOAT_EQ(inner(0, 0, n - 1), over_gap);
    run(adjoints::CoupleVectors{on(inner), on(w), on(tied), on(zero), on(left), {}});
    EXPECT_THAT(inner.fetch().counts(0), ElementsAre(n * n - 2, n * n));
    EXPECT_NEAR(inner(0, 0, n - 1), (over_gap + over_sum) / 2, 1e-7);
    EXPECT_NEAR(inner(0, n - 1, 0), (over_gap - over_sum) / 2, 1e-7);
  }
}

TEST_P(DerivativePasses, ScaleOnlyALargeInverse) {
  for (const int64_t n : orders) {
    Items<> x(2, n, n, 1), g(2, n, n, 1);
    Items<int32_t> shifts(2, 1, 2 * n + 2, 7);
    for (int64_t k = 0; k < n; ++k) {
      x(1, n - 1, k) = 0x1p60F;
      g(1, n - 1, k) = 0x1p-60F;
    }
    run(adjoints::ScaleConjugation{on(x), on(g), on(shifts)});
    EXPECT_THAT(x.fetch().counts(1), ElementsAre(n * n, n * n));
    EXPECT_THAT(g.fetch().counts(1), ElementsAre(n * n, n * n));
    run(adjoints::UnscaleConjugation{on(x), on(shifts.fetch())});
    EXPECT_THAT(x.fetch().counts(0x1p60F), ElementsAre(0, n));
    EXPECT_EQ(x(1, 0, n - 1), 0x1p60F);
  }
}

INSTANTIATE_TEST_SUITE_P(, DerivativePasses, testing::ValuesIn(test_devices()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
