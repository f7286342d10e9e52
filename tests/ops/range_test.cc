// Systems whose elimination leaves the range of their type, on every route. Each is a matrix of small integers whose
// rows and columns are scaled by powers of two, so its results are those of the plain matrix, scaled back.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "batchlas/batchlas.hh"
#include "batchlas/verify.hh"
#include "ops/fixture.hh"
#include "select/operation.hh"
#include "verify/elements.hh"

namespace batchlas::test {
namespace {

using Number = std::complex<double>;
using Formula = std::function<Number(int row, int col, int item)>;
using testing::Each;
using testing::ElementsAre;

constexpr int32_t out_of_range = -2;
constexpr int32_t bad_pivot = -3;
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

Number shifted(Number x, int power) { return {std::ldexp(x.real(), power), std::ldexp(x.imag(), power)}; }

/// A batch on a device.
class Stack {
 public:
  Stack(const Queue& queue, DType type, int rows, int cols, int batch, const Formula& entry = {})
      : host_(size_of(type) / 4 * rows * cols * batch),
        view_(AnyMatrix::packed(host_.data(), type, rows, cols, batch)) {
    for (int at = 0; entry && at < rows * cols * batch; ++at)
      verify::store(view_, at % rows, at / rows % cols, at / rows / cols,
                    entry(at % rows, at / rows % cols, at / rows / cols));
    device_ = Buffer<int32_t>::from_host(queue, host_);
  }

  AnyMatrix operand() const {
    return AnyMatrix::packed(device_.data(), view_.dtype, view_.rows, view_.cols, view_.batch);
  }
  Span<int32_t> integers() const { return device_; }
  const std::vector<int32_t>& fetch() {
    std::ranges::copy(device_.to_host(), host_.begin());
    return host_;
  }
  Number operator()(int row, int col, int item) const { return verify::load(view_, row, col, item); }

 private:
  std::vector<int32_t> host_;
  AnyMatrix view_;
  Buffer<int32_t> device_;
};

struct System {
  std::string label;
  int n;
  std::vector<Number> plain;
  std::vector<int> rows;
  std::vector<int> cols;
  bool inverse_overflows = false;

  Number& at(int i, int j) { return plain[i + j * n]; }
  Number at(int i, int j) const { return plain[i + j * n]; }
  Number scaled(int i, int j) const { return shifted(at(i, j), rows[i] + cols[j]); }

  /// Of the plain matrix's determinant.
  Number logarithm() const {
    System u = *this;
    Number sum = 0;
    for (int k = 0; k < n; ++k) {
      int best = k;
      for (int i = k; i < n; ++i) best = std::abs(u.at(i, k)) > std::abs(u.at(best, k)) ? i : best;
      for (int j = 0; j < n; ++j) std::swap(u.at(k, j), u.at(best, j));
      sum += std::log(best == k ? u.at(k, k) : -u.at(k, k));
      sum.imag(std::remainder(sum.imag(), 2 * std::numbers::pi));  // A long angle would lose digits.
      for (int i = k + 1; i < n; ++i) {
        for (int j = n - 1; j >= k; --j) u.at(i, j) -= u.at(i, k) / u.at(k, k) * u.at(k, j);
      }
    }
    return sum;
  }
};

class Range : public OpTest {
 protected:
  int top() const { return real_type(dtype()) == DType::F32 ? 127 : 1023; }
  double tolerance(int n) const { return 30 * (n + 4) * verify::Tolerance::roundoff(dtype()); }
  Number unit() const { return is_complex(dtype()) ? Number(1, 1) : 1; }
  std::vector<int> orders() {
    return by_device<std::vector<int>>({2, 7, 35}, {2, 3, 7, 17, 70}, {2, 3, 7, 17, 35, 70, 130});
  }

  Stack stack(int rows, int cols, int batch, const Formula& entry = {}) {
    return {queue(), dtype(), rows, cols, batch, entry};
  }
  Stack reals(int batch) { return {queue(), real_type(dtype()), 1, 1, batch}; }
  Stack integers(int count, int batch, const Formula& entry = {}) {
    return {queue(), DType::I32, count, 1, batch, entry};
  }
  Stack matrices(const std::vector<System>& list, Transpose trans = Transpose::NoTrans) {
    return stack(list[0].n, list[0].n, static_cast<int>(list.size()), [&](int i, int j, int item) {
      return trans == Transpose::NoTrans ? list[item].scaled(i, j) : std::conj(list[item].scaled(j, i));
    });
  }

  /// Runs `test` under a pin of each route of the op that takes its calls. Of a family with knobs, it takes one.
  void on_each_route(const std::function<void()>& test) {
    std::string done;
    for (const Route route : wanted(candidates())) {
      if (route->family->name == done ||
          (route->family->linked != nullptr && !route->family->linked(queue().backend())))
        continue;
      const ScopedPin pin(op().name, route->spelling);
      SCOPED_TRACE(route->spelling);
      try {
        test();
        done = route->family->name;
      } catch (const std::invalid_argument& refusal) {
        ASSERT_THAT(refusal.what(), testing::HasSubstr("pin"));
      }
    }
    EXPECT_NE(done, "");
  }

  /// Well conditioned, with the zeros of `pattern`, and with its rows rotated by `turn`.
  System plain(std::string label, int n, const std::function<bool(int, int)>& pattern, int turn) {
    System system{std::move(label), n, std::vector<Number>(std::size_t{1} * n * n), std::vector<int>(n),
                  std::vector<int>(n)};
    const auto draw = [&] { return static_cast<double>(draws_() % 3 + 1) * (draws_() % 2 == 0 ? 1 : -1); };
    for (int at = 0; at < n * n; ++at) {
      const int i = at % n;
      const int j = at / n;
      const Number beside(draw(), is_complex(dtype()) ? draw() : 0);
      system.at((i + turn) % n, j) = i == j ? (n + 4.0) * unit() : (pattern(i, j) ? beside : 0);
    }
    return system;
  }

  /// The exponents of the rows span ±`rows` of the type's range in no order, and those of the columns ±`cols`.
  System spread(System system, const std::string& label, double rows, double cols) const {
    system.label += ", " + label;
    for (int k = 0; k < system.n; ++k) {
      const double place = (k % 2 == 0 ? 1 : -1) * (1 - static_cast<double>(k - k % 2) / system.n);
      system.rows[k] = static_cast<int>(place * rows * (top() - 14));
      system.cols[k] = static_cast<int>(place * cols * (top() - 14));
    }
    return system;
  }

  /// Its largest entry gets the exponent `power`.
  System uniform(System system, const std::string& label, int power) const {
    system.label += ", " + label;
    double largest = 0;
    for (const Number entry : system.plain) largest = std::max(largest, std::abs(entry.real()));
    std::ranges::fill(system.rows, power - std::ilogb(largest));
    system.inverse_overflows = power < -top();
    return system;
  }

  std::vector<System> systems(int n) {
    const System dense = plain("dense", n, [](int, int) { return true; }, 1);
    std::vector list{dense, uniform(dense, "huge", top()), uniform(dense, "subnormal", -top() - 8)};
    std::vector shapes{dense, plain("lower", n, std::greater{}, 0)};
    if (!emulated() || n < 30) {
      shapes.push_back(plain("upper", n, std::less{}, n / 2));
      shapes.push_back(plain("a ring", n, [&](int i, int j) { return (i + 1) % n == j; }, 0));
    }
    for (const System& shape : shapes) {
      list.push_back(spread(shape, "scaled rows", 1, 0));
      list.push_back(spread(shape, "scaled columns", 0, 1));
      if (emulated() && n > 30) continue;
      list.push_back(spread(shape, "both scaled", 0.6, 0.4));
      list.push_back(spread(shape, "scaled against each other", 0.6, -0.4));
    }
    System growing = dense;
    growing.label = "Wilkinson's";
    for (int at = 0; at < n * n; ++at)
      growing.plain[at] = at % n == at / n || at / n == n - 1 ? 1 : (at % n > at / n ? -1 : 0);
    if (n < 50) list.push_back(uniform(growing, "huge", top()));
    return list;
  }

  /// A solution of the plain system, which keeps the right-hand side of a huge one in range.
  static double unknown(int row, int col) { return (row + col) % 3 == 0 ? 0x1p-3 : -0x1p-4; }
  Stack sides(const std::vector<System>& list, int count) {
    return stack(list[0].n, count, static_cast<int>(list.size()), [&](int i, int col, int item) {
      Number sum = 0;
      for (int j = 0; j < list[0].n; ++j) sum += list[item].at(i, j) * unknown(j, col);
      return shifted(sum, list[item].rows[i]);
    });
  }

  void expect_solution(const System& system, const Stack& x, int count, int item) {
    for (int at = 0; at < system.n * count; ++at) {
      const int i = at % system.n;
      const Number found = shifted(x(i, at / system.n, item), system.cols[i]);
      ASSERT_LE(std::abs(found - unknown(i, at / system.n)), tolerance(system.n))
          << system.label << ", order " << system.n;
    }
  }

  /// 2^`power` times the identity.
  Stack multiples(int n, const std::vector<int>& powers) {
    return stack(n, n, static_cast<int>(powers.size()),
                 [&](int i, int j, int item) { return shifted(i == j ? 1 : 0, powers[item]); });
  }

 private:
  std::mt19937 draws_{5};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same items in every run
};

class RangeOfInv : public Range {};
class RangeOfGesv : public Range {};
class RangeOfGetrf : public Range {};
class RangeOfGtsv : public Range {};
class RangeOfMeasures : public Range {};
class RangeOfSolutions : public Range {};
class GivenFactors : public Range {};
class GivenPivots : public Range {};

TEST_P(RangeOfInv, IsRightOrOverflows) {
  for (const int n : orders()) {
    const std::vector list = systems(n);
    const auto batch = static_cast<int>(list.size());
    const Stack a = matrices(list);
    on_each_route([&] {
      Stack x = stack(n, n, batch);
      Stack info = integers(1, batch);
      erased::inv(queue(), a.operand(), x.operand(), {info.integers()});
      x.fetch();
      const std::vector codes = info.fetch();
      for (int item = 0; item < batch; ++item) {
        const System& system = list[item];
        SCOPED_TRACE(fmt::format("{}, order {}", system.label, n));
        ASSERT_EQ(codes[item], system.inverse_overflows ? out_of_range : 0);
        for (int at = 0; at < n * n; ++at) {
          const int i = at % n;
          Number sum = i == at / n ? -1 : 0;
          for (int k = 0; k < n; ++k)
            sum += shifted(x(i, k, item), system.cols[i] + system.rows[k]) * system.at(k, at / n);
          ASSERT_TRUE(system.inverse_overflows ? std::isnan(sum.real()) : std::abs(sum) < tolerance(n)) << sum;
        }
      }
    });
  }
}

TEST_P(RangeOfInv, KeepsTheStepOfAnItemThatIsSingularAtAnyScale) {
  std::vector list(2, spread(plain("dense", 4, [](int, int) { return true; }, 0), "scaled rows", 1, 0));
  for (int i = 0; i < 4; ++i) list[0].at(i, 1) = 0;
  list[1].at(0, 0) = std::numeric_limits<double>::infinity();
  on_each_route([&] {
    Stack x = stack(4, 4, 2);
    Stack info = integers(1, 2);
    erased::inv(queue(), matrices(list).operand(), x.operand(), {info.integers()});
    x.fetch();
    EXPECT_THAT(info.fetch(), ElementsAre(2, 1));
    EXPECT_TRUE(std::isnan(x(0, 0, 0).real()) && std::isnan(x(3, 3, 1).real()));
  });
}

TEST_P(RangeOfGesv, IsRight) {
  for (const int n : orders()) {
    const std::vector list = systems(n);
    const auto batch = static_cast<int>(list.size());
    for (const auto& [trans, count] : {std::pair{Transpose::NoTrans, 1}, {Transpose::ConjTrans, n < 30 ? 26 : 2}}) {
      const Stack a = matrices(list, trans);
      const Stack b = sides(list, count);
      on_each_route([&, trans = trans, count = count] {
        Stack x = stack(n, count, batch);
        Stack info = integers(1, batch);
        erased::gesv(queue(), a.operand(), b.operand(), {}, {trans, info.integers(), x.operand()});
        x.fetch();
        EXPECT_THAT(info.fetch(), Each(0));
        for (int item = 0; item < batch; ++item) expect_solution(list[item], x, count, item);
      });
    }
  }
}

/// Items 0 and 2 lose a multiplier. The others are as badly scaled, but their factors hold them.
std::vector<System> pairs(int top, Number unit) {
  const int far = 2 * top / 3;
  const auto system = [&](double below, double above, int rows, int cols) {
    return System{"a pair", 2, {unit, below, above, 4}, {rows, -rows}, {cols, -cols}};
  };
  return {system(3, 2, far, 0), system(0, 2, far, 0), system(3, 0, far, 0), system(3, 2, 0, far)};
}

TEST_P(RangeOfGesv, FailsInPlaceIfTheFactorsLoseEntries) {
  for (const int n : {2, emulated() ? 20 : 300}) {
    const System dense = plain("dense", n, [](int, int) { return true; }, 0);
    const System diagonal = plain("diagonal", n, [](int, int) { return false; }, 0);
    const std::vector list{spread(dense, "scaled rows", 1, 0), spread(dense, "scaled columns", 0, 0.9),
                           spread(diagonal, "scaled rows", 1, 0)};
    on_each_route([&] {
      Stack x = sides(list, 1);
      Stack info = integers(1, 3);
      erased::gesv(queue(), matrices(list).operand(), x.operand(), {}, {.info = info.integers()});
      x.fetch();
      EXPECT_THAT(info.fetch(), ElementsAre(out_of_range, 0, 0));
      for (const int item : {1, 2}) expect_solution(list[item], x, 1, item);
    });
  }
}

TEST_P(RangeOfGetrf, FailsIfTheFactorsLoseEntries) {
  const std::vector list = pairs(top(), unit());
  for (const int n : {2, 20}) {
    const Stack a = stack(n, n, 4, [&](int i, int j, int item) {
      return i < n - 2 || j < n - 2 ? Number(i + j == n - 3 ? 1 : 0) : list[item].scaled(n - 1 - i, j - n + 2);
    });
    on_each_route([&] {
      Stack factors = stack(n, n, 4);
      Stack info = integers(1, 4);
      const Stack pivots = integers(n, 4);
      erased::getrf(queue(), a.operand(), pivots.integers(), {info.integers(), factors.operand(), true, n > 2});
      factors.fetch();
      EXPECT_THAT(info.fetch(), ElementsAre(out_of_range, 0, out_of_range, 0));
      for (int item = 0; item < 4; ++item) EXPECT_EQ(std::isnan(factors(0, 0, item).real()), item % 2 == 0);
    });
  }
}

TEST_P(RangeOfGtsv, IsRightWithScaledRows) {
  for (const int n : {2, 41}) {
    const System band = plain("tridiagonal", n, [](int i, int j) { return std::abs(i - j) == 1; }, 0);
    std::vector list{band, band, spread(band, "scaled columns", 0, 0.8)};
    for (int k = 0; k < n; ++k) list[1].rows[k] = (2 * k < n ? 3 : -3) * top() / 4;
    const auto diagonal = [&](int down, int across) {
      return stack(n - down - across, 1, 3,
                   [&](int k, int, int item) { return list[item].scaled(k + down, k + across); });
    };
    const Stack below = diagonal(1, 0);
    const Stack on = diagonal(0, 0);
    const Stack above = diagonal(0, 1);
    on_each_route([&] {
      Stack x = sides(list, 2);
      Stack info = integers(1, 3);
      erased::gtsv(queue(), below.operand(), on.operand(), above.operand(), x.operand(), {info.integers()});
      x.fetch();
      EXPECT_THAT(info.fetch(), Each(0));
      for (int item = 0; item < 3; ++item) expect_solution(list[item], x, 2, item);
    });
  }
}

TEST_P(RangeOfMeasures, DeterminantsAreRight) {
  for (const int n : orders()) {
    const std::vector list = systems(n);
    const auto batch = static_cast<int>(list.size());
    const Stack a = matrices(list);
    Stack dets = stack(1, 1, batch);
    Stack signs = stack(1, 1, batch);
    Stack logs = reals(batch);
    erased::det(queue(), a.operand(), dets.operand());
    erased::det(queue(), a.operand(), signs.operand(), {logs.operand()});
    for (Stack* result : {&dets, &signs, &logs}) result->fetch();
    for (int item = 0; item < batch; ++item) {
      SCOPED_TRACE(fmt::format("{}, order {}", list[item].label, n));
      int power = 0;
      for (int k = 0; k < n; ++k) power += list[item].rows[k] + list[item].cols[k];
      const Number wanted = list[item].logarithm() + power * std::numbers::ln2;
      const double bits = wanted.real() / std::numbers::ln2;
      const double slack = tolerance(n) * (1 + std::abs(wanted.real()) / n);
      EXPECT_NEAR(logs(0, 0, item).real(), wanted.real(), slack);
      EXPECT_LE(std::abs(signs(0, 0, item) - std::polar(1.0, wanted.imag())), tolerance(n));
      const Number found = dets(0, 0, item);
      if (std::abs(bits) < top() - 2) {
        EXPECT_LE(std::abs(found / std::exp(wanted) - 1.0), slack);
      } else if (std::abs(bits) > top() + 60) {
        EXPECT_EQ(std::abs(found), bits > 0 ? INFINITY : 0);
      }
    }
  }
}

TEST_P(RangeOfMeasures, APivotThatDwindlesIsNoZero) {
  const int n = 24;
  const int power = -top() / 12;
  const Stack a = stack(n, n, 1, [&](int i, int j, int) { return i == j ? shifted(1, power) : (i == j + 1 ? 1 : 0); });
  Stack sign = stack(1, 1, 1);
  Stack logarithm = reals(1);
  erased::det(queue(), a.operand(), sign.operand(), {logarithm.operand()});
  sign.fetch();
  logarithm.fetch();
  EXPECT_EQ(sign(0, 0, 0), Number(1));
  EXPECT_NEAR(logarithm(0, 0, 0).real() / (n * power * std::numbers::ln2), 1, tolerance(1));
}

TEST_P(RangeOfMeasures, ConditionNumbersDoNotDependOnTheScale) {
  for (const int n : {2, 17}) {
    std::vector list = systems(n);
    list.resize(3);
    for (const Norm kind : {Norm::One, Norm::Inf, Norm::Frobenius}) {
      Stack found = reals(3);
      erased::cond(queue(), matrices(list).operand(), found.operand(), {kind});
      found.fetch();
      for (const int item : {1, 2})
        EXPECT_NEAR(found(0, 0, item).real() / found(0, 0, 0).real(), 1, tolerance(n)) << list[item].label;
    }
  }
}

// Only the last column of item 1 overflows. Item 2 has NaN there, which is no overflow.
TEST_P(RangeOfSolutions, ThatOverflowFail) {
  const int far = 2 * top() / 3;
  const std::string& name = op().name;
  for (const auto& [n, count, in_place] : {std::tuple{3, 1, true}, {3, 3, false}, {18, 1, false}, {18, 150, true}}) {
    on_each_route([&, n = n, count = count, in_place = in_place] {
      const Stack a = multiples(n, {0, -far, -far});
      const Stack b = stack(n, count, 3, [&](int i, int j, int item) {
        return i != 1 || j != count - 1 ? 1 : (item == 2 ? nan : std::ldexp(1, far));
      });
      const Stack x = stack(n, count, 3);
      const AnyMatrix out = in_place ? AnyMatrix{} : x.operand();
      Stack info = integers(1, 3, [](int, int, int) { return 7; });
      const Stack zeros = stack(n - 1, 1, 3);
      const Stack diagonal = stack(n, 1, 3, [&](int, int, int item) { return a(0, 0, item); });
      if (name == "gesv") erased::gesv(queue(), a.operand(), b.operand(), {}, {.info = info.integers(), .out = out});
      if (name == "posv") erased::posv(queue(), a.operand(), b.operand(), {.info = info.integers(), .out = out});
      if (name == "gtsv")
        erased::gtsv(queue(), zeros.operand(), diagonal.operand(), zeros.operand(), b.operand(),
                     {info.integers(), out});
      EXPECT_THAT(info.fetch(), ElementsAre(0, out_of_range, 0)) << n << " by " << count;
    });
  }
}

/// The upper triangle of `a` serves as the op's factor.
void solve_with(Queue& queue, const std::string& op, const Stack& a, const Stack& b, const Stack& pivots,
                Transpose trans) {
  if (op == "trsm") erased::trsm(queue, a.operand(), b.operand(), {.uplo = Uplo::Upper, .trans = trans});
  if (op == "potrs") erased::potrs(queue, a.operand(), b.operand(), {Uplo::Upper});
  if (op == "getrs") erased::getrs(queue, a.operand(), b.operand(), pivots.integers(), {trans});
}

TEST_P(GivenFactors, MayHaveAnyDiagonal) {
  const bool twice = op().name == "potrs";
  // A Cholesky factor divides twice, so only a zero can stay in range beside a subnormal entry.
  const std::vector powers{0, -top() - 8, top()};
  for (const auto& [n, count] : {std::pair{2, 1}, {5, 3}, {70, 1}, {70, 2}}) {
    const auto wanted = [&](int i, int item) { return twice && item > 0 && i == 1 ? 0.0 : 1.0; };
    const Stack a = stack(n, n, 3, [&](int i, int j, int item) {
      return i != j ? 0 : (i == 1 ? shifted(twice ? 1 : unit(), powers[item]) : 1);
    });
    const Stack pivots = integers(n, 3, [](int k, int, int) { return k + 1; });
    for (const Transpose trans : {Transpose::NoTrans, Transpose::Trans}) {
      on_each_route([&, n = n, count = count] {
        Stack x = stack(n, count, 3, [&](int i, int, int item) { return a(i, i, item) * wanted(i, item); });
        solve_with(queue(), op().name, a, x, pivots, trans);
        x.fetch();
        for (int at = 0; at < 3 * n; ++at)
          ASSERT_LE(std::abs(x(at % n, count - 1, at / n) - wanted(at % n, at / n)), tolerance(1)) << "item " << at / n;
      });
    }
  }
}

TEST_P(GivenFactors, PassOnNanBesideAZeroUnknown) {
  for (const int n : {3, 70}) {
    const Stack a = stack(n, n, 1, [&](int i, int j, int) { return i == 1 && j == n - 1 ? nan : (i == j ? 1 : 0); });
    const Stack pivots = integers(n, 1, [](int k, int, int) { return k + 1; });
    for (const Transpose trans : {Transpose::NoTrans, Transpose::Trans}) {
      on_each_route([&] {
        Stack x = stack(n, 1, 1, [](int i, int, int) { return i == 0 ? 1 : 0; });
        solve_with(queue(), op().name, a, x, pivots, trans);
        x.fetch();
        EXPECT_TRUE(std::isnan(x(1, 0, 0).real()) || std::isnan(x(n - 1, 0, 0).real()));
      });
    }
  }
}

// Item 0 is sound, and item 1 counts from the other first row. Item 4 has an inverse that overflows.
TEST_P(GivenPivots, ThatAreOutOfRangeGiveNan) {
  for (const auto& [n, from_zero] : {std::pair{3, false}, {4, true}, {70, false}}) {
    const Stack a = multiples(n, {0, 0, 0, 0, -top() - 8});
    const Stack pivots = integers(n, 5, [first = from_zero ? 0 : 1](int k, int, int item) {
      if (item == 1) return k + 1 - first;
      return k == 1 && (item == 2 || item == 3) ? (item == 2 ? INT32_MIN : INT32_MAX) : k + first;
    });
    on_each_route([&, n = n, from_zero = from_zero] {
      Stack x = stack(n, n, 5, [](int i, int j, int) { return i == j ? 1 : 0; });
      Stack info = integers(1, 5);
      if (op().name == "getrs") {
        erased::getrs(queue(), a.operand(), x.operand(), pivots.integers(), {.from_zero = from_zero});
      } else {
        erased::getri(queue(), a.operand(), x.operand(), pivots.integers(), {info.integers(), from_zero});
        EXPECT_THAT(info.fetch(), ElementsAre(0, bad_pivot, bad_pivot, bad_pivot, out_of_range));
      }
      x.fetch();
      for (int at = 0; at < 4 * n * n; ++at) {
        const Number found = x(at % n, at / n % n, at / n / n);
        ASSERT_TRUE(at < n * n ? found == Number(at % n == at / n ? 1 : 0) : std::isnan(found.real())) << at;
      }
    });
  }
}

/// Each emulator profile meets one of the types.
auto dealt(const std::vector<std::string>& ops) {
  std::vector list = targets_of(ops, test_devices());
  std::erase_if(list, [](const Target& target) {
    return target.device.name.starts_with("emulator") && (static_cast<int>(target.dtype) + target.rank) % 4 != 0;
  });
  return testing::ValuesIn(list);
}

INSTANTIATE_TEST_SUITE_P(, RangeOfInv, dealt({"inv"}), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, RangeOfGesv, dealt({"gesv"}), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, RangeOfGetrf, dealt({"getrf"}), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, RangeOfGtsv, dealt({"gtsv"}), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, RangeOfMeasures, dealt({"det"}), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, RangeOfSolutions, dealt({"gesv", "posv", "gtsv"}), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, GivenFactors, dealt({"trsm", "potrs", "getrs"}), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, GivenPivots, dealt({"getrs", "getri"}), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
