// batchlas::device, from a kernel that is launched as a user's is.
#include "gpu/routines.hh"

#include <gmock/gmock.h>

#include <cmath>

#include "batchlas/batchlas.hh"
#include "batchlas/verify.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using Entry = std::complex<double>;
using Host = Matrix<Entry>;
using verify::Form;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

Entry& at(const Host& a, int64_t i, int64_t j, int64_t item) { return a.data()[i + j * a.ld() + item * a.stride()]; }

void for_entries(const Host& a, const auto& visit) {
  for (int64_t k = 0; k < a.rows() * a.cols() * a.batch(); ++k) {
    visit(a.data()[k], k % a.rows(), k / a.rows() % a.cols(), k / a.stride());
  }
}

class Routines : public DeviceFixture, public testing::WithParamInterface<std::tuple<TestDevice, int>> {
 protected:
  /// A matrix of the group case's type on the host, and its copy on the device.
  struct Operand {
    erased::Storage host;
    erased::Storage device;
  };

  void SetUp() override { use(std::get<0>(GetParam())); }

  static const GroupCase& group_case() { return group_cases[std::get<1>(GetParam())]; }
  static int64_t batch() { return std::max(2, items_per_block(group_case())); }
  static Entry scalar(double real, double imag) { return {real, is_complex(group_case().dtype) ? imag : 0}; }

  Host random(int64_t rows, int64_t cols, RandomOptions options = {}) {
    options.seed = ++seed_;
    return Host(erased::convert(host_, erased::random(host_, group_case().dtype, rows, cols, batch(), options).view,
                                DType::C128));
  }

  /// With NaN outside the triangle.
  static Host masked(Host a, Uplo uplo) {
    for_entries(a, [&](Entry& x, int64_t i, int64_t j, int64_t) {
      if (uplo == Uplo::Lower ? i < j : i > j) x = {nan, nan};
    });
    return a;
  }

  Operand operand(const Host& a, DType dtype = group_case().dtype) {
    AnyMatrix view = a;
    if (!is_complex(dtype))
      view = {a.data(), DType::F64, a.rows(), a.cols(), a.batch(), 2, 2 * a.ld(), 2 * a.stride(), true, true};
    erased::Storage rounded = erased::convert(host_, view, dtype);
    erased::Storage copied = erased::transfer(host_, rounded.view, queue());
    return {std::move(rounded), std::move(copied)};
  }

  erased::Storage fetch(const Operand& x) { return erased::transfer(queue(), x.device.view, host_); }
  Host widened(const AnyMatrix& x) { return Host(erased::convert(host_, x, DType::C128)); }

  /// Returns `info`.
  std::vector<int32_t> run(RoutineCall call, const Operand& a, const Operand& b, const Operand& c) {
    const Buffer<int32_t> info(queue(), batch());
    call.a = a.device.view;
    call.b = b.device.view;
    call.c = c.device.view;
    call.info = info.data();
    launch_routine(queue(), std::get<1>(GetParam()), call);
    return info.to_host();
  }

  /// Runs the routine, which is to give the product that `options` describes.
  void check_product(RoutineCall call, const Host& a, const Host& b, const Host& c, verify::ProductOptions options) {
    const Operand left = operand(a);
    const Operand right = operand(b);
    const Operand out = operand(c);
    std::tie(call.alpha[0], call.alpha[1]) = std::pair(options.alpha.value().real(), options.alpha.value().imag());
    std::tie(call.beta[0], call.beta[1]) = std::pair(options.beta.value().real(), options.beta.value().imag());
    run(call, left, right, out);
    const erased::Storage result = fetch(out);
    const bool swapped = call.side == Side::Right;
    if (swapped) std::swap(options.formA, options.formB);
    EXPECT_LT(verify::worst(verify::product((swapped ? right : left).host.view, (swapped ? left : right).host.view,
                                            out.host.view, result.view, options)),
              verify::Tolerance::ratio)
        << "routine " << static_cast<int>(call.routine) << ", " << static_cast<char>(call.side)
        << static_cast<char>(call.uplo);
    if (options.formC.kind == Form::General) return;
    for_entries(widened(result.view), [&](Entry x, int64_t i, int64_t j, int64_t) {
      ASSERT_EQ(std::isnan(x.real()), call.uplo == Uplo::Lower ? i < j : i > j);
    });
  }

  const Entry alpha = scalar(0.75, -0.5);
  const Entry beta = scalar(-1.5, 0.25);

 private:
  Queue host_{Device("cpu")};
  uint64_t seed_ = 0;
};

TEST_P(Routines, WorkEntryByEntry) {
  const Host a = random(7, 5);
  const Host c = random(7, 5);
  for (const Routine routine : {Routine::Fill, Routine::Copy, Routine::Scal, Routine::Axpy, Routine::Dot}) {
    const Operand out = operand(c);
    run({.routine = routine, .alpha = {alpha.real(), alpha.imag()}}, operand(a), operand(c), out);
    for_entries(widened(fetch(out).view), [&](Entry found, int64_t i, int64_t j, int64_t item) {
      Entry dot = 0;
      for (int k = 0; k < 35; ++k) dot += std::conj(at(a, k % 7, k / 7, item)) * at(c, k % 7, k / 7, item);
      const Entry x = at(a, i, j, item);
      const Entry y = at(c, i, j, item);
      const Entry wanted = std::array{alpha, x, alpha * y, alpha * x + y, dot}[static_cast<int>(routine)];
      ASSERT_LT(std::abs(found - wanted), 70 * verify::Tolerance::roundoff(group_case().dtype))
          << static_cast<int>(routine);
    });
  }
}

TEST_P(Routines, MultiplyGeneralMatrices) {
  const auto poisoned = [&](int64_t rows, int64_t cols) {
    Host a = random(rows, cols);
    for_entries(a, [](Entry& x, int64_t, int64_t, int64_t) { x = nan; });
    return a;
  };
  check_product({Routine::Gemm}, random(35, 6), random(6, 9), random(35, 9), {alpha, beta});
  check_product({.routine = Routine::Gemm, .adjoint = true}, random(6, 3), random(6, 9), poisoned(3, 9),
                {alpha, 0, Transpose::ConjTrans});
  check_product({Routine::Gemm}, poisoned(3, 2), poisoned(2, 3), random(3, 3), {0, beta});
  check_product({Routine::Gemm}, random(3, 0), random(0, 3), random(3, 3), {alpha, beta});
  check_product({Routine::Gemv}, random(9, 5), random(5, 1), random(9, 1), {alpha, beta});
  check_product({Routine::Ger}, random(9, 1), random(5, 1), random(9, 5),
                {alpha, 1, Transpose::NoTrans, Transpose::Trans});
  check_product({Routine::Gerc}, random(9, 1), random(5, 1), random(9, 5),
                {alpha, 1, Transpose::NoTrans, Transpose::ConjTrans});
}

TEST_P(Routines, ReadOneTriangle) {
  for (const Uplo uplo : {Uplo::Lower, Uplo::Upper}) {
    const Diag diag = uplo == Uplo::Lower ? Diag::Unit : Diag::NonUnit;
    const auto check = [&](Routine routine, Side side, Form::Kind kind, int64_t others, Entry factor) {
      const auto shaped = [&] { return side == Side::Left ? random(7, others) : random(others, 7); };
      check_product({.routine = routine, .side = side, .uplo = uplo, .diag = diag}, masked(random(7, 7), uplo),
                    shaped(), shaped(),
                    {.alpha = factor,
                     .beta = kind == Form::Triangular ? 0 : beta,
                     .formA = {kind, uplo, kind == Form::Triangular ? diag : Diag::NonUnit}});
    };
    for (const Side side : {Side::Left, Side::Right}) {
      check(Routine::Symm, side, Form::Symmetric, 5, alpha);
      check(Routine::Hemm, side, Form::Hermitian, 5, alpha);
      check(Routine::Trmm, side, Form::Triangular, 5, alpha);
    }
    check(Routine::Symv, Side::Left, Form::Symmetric, 1, alpha);
    check(Routine::Hemv, Side::Left, Form::Hermitian, 1, alpha);
    check(Routine::Trmv, Side::Left, Form::Triangular, 1, 1);
  }
}

TEST_P(Routines, UpdateOneTriangle) {
  for (const Uplo uplo : {Uplo::Lower, Uplo::Upper}) {
    for (const Routine routine : {Routine::Syrk, Routine::Herk, Routine::Syr2k, Routine::Her2k}) {
      const bool hermitian = routine == Routine::Herk || routine == Routine::Her2k;
      const bool twofold = routine == Routine::Syr2k || routine == Routine::Her2k;
      const Host a = random(7, 3);
      check_product({.routine = routine, .uplo = uplo}, a, twofold ? random(7, 3) : a.clone(),
                    masked(random(7, 7), uplo),
                    {.alpha = routine == Routine::Herk ? alpha.real() : alpha,
                     .beta = hermitian ? beta.real() : beta,
                     .transB = hermitian ? Transpose::ConjTrans : Transpose::Trans,
                     .formC = {hermitian ? Form::Hermitian : Form::Symmetric, uplo},
                     .twofold = twofold});
    }
  }
}

TEST_P(Routines, FactoriseSolveAndDiagonalise) {
  const std::vector<int32_t> clean(batch());
  for (const int n : {0, 1, 2, 3, 4, 5, group_case().order - 3, group_case().order}) {
    SCOPED_TRACE(n);
    const Uplo uplo = n % 2 == 0 ? Uplo::Lower : Uplo::Upper;
    const auto call = [&](Routine routine) {
      return RoutineCall{.routine = routine, .uplo = uplo, .in_room = n % 3 != 1};
    };
    const Operand definite = operand(masked(random(n, n, {.positive_definite = true}), uplo));
    const Operand general = operand(random(n, n));
    const Operand x = operand(random(n, 3));
    const Operand y = operand(random(n, 3));
    EXPECT_EQ(run(call(Routine::Posv), definite, x, x), clean);
    EXPECT_TRUE(verify::passes(verify::hermitian_solve(definite.host.view, x.host.view, fetch(x).view, uplo)));
    EXPECT_EQ(run(call(Routine::Potrf), definite, x, definite), clean);
    EXPECT_TRUE(verify::passes(verify::cholesky(definite.host.view, fetch(definite).view, uplo)));
    EXPECT_EQ(run(call(Routine::Gesv), general, y, y), clean);
    EXPECT_TRUE(verify::passes(verify::solve(general.host.view, y.host.view, fetch(y).view)));

    Host scaled = masked(random(n, n), uplo);
    for_entries(scaled, [](Entry& entry, int64_t, int64_t, int64_t item) { entry *= item % 2 == 0 ? 1e-30 : 1e30; });
    const Operand a = operand(scaled);
    const Operand w = operand(random(n, 1), real_type(group_case().dtype));
    EXPECT_EQ(run(call(Routine::SyevValues), a, w, general), clean);
    EXPECT_TRUE(verify::passes(verify::eigenvalues(a.host.view, fetch(w).view, uplo)));
    EXPECT_EQ(run(call(Routine::Syev), a, w, general), clean);
    EXPECT_TRUE(verify::passes(verify::eigenpairs(a.host.view, fetch(w).view, fetch(general).view, uplo)));
  }
}

TEST_P(Routines, ReportABadItemAlone) {
  for (const auto& [routine, code] : {std::pair{Routine::Posv, 2}, {Routine::Gesv, 2}, {Routine::Syev, -1}}) {
    const Host a = random(5, 5, {.positive_definite = true});
    const double bad = routine == Routine::Syev ? nan : 1;
    for_entries(a, [&](Entry& x, int64_t, int64_t, int64_t item) { x = item == 1 ? bad : x; });
    const Operand out = operand(random(5, 5));
    std::vector<int32_t> wanted(batch());
    wanted[1] = code;
    EXPECT_EQ(run({routine}, operand(a), operand(random(5, 1), real_type(group_case().dtype)), out), wanted);
    for_entries(widened(fetch(out).view),
                [](Entry x, int64_t, int64_t, int64_t item) { ASSERT_EQ(std::isnan(x.real()), item == 1); });
  }
}

INSTANTIATE_TEST_SUITE_P(
    , Routines, testing::Combine(testing::ValuesIn(kernel_devices()), testing::Range<int>(0, std::size(group_cases))),
    [](const auto& info) {
      const GroupCase& group_case = group_cases[std::get<1>(info.param)];
      return std::get<0>(info.param).name + "_" + to_string(group_case.dtype) + "_" + std::to_string(group_case.order);
    });

TEST(UsersKernels, NeedAQueueThatRunsThem) {
  EXPECT_THAT([] { launch_routine(Queue(Device("cpu")), 0, {Routine::Fill}); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("runs no GPU kernels")));
}

}  // namespace
}  // namespace batchlas::test
