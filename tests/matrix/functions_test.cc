// linalg's `_into` forms, its broadcasting, and the causes that it gives for failed items.
#include <gmock/gmock.h>

#include <span>

#include "batchlas/batchlas.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Numbers = std::vector<double>;

auto near(const Numbers& values) { return testing::Pointwise(testing::NanSensitiveDoubleNear(1e-12), values); }
auto refuses(const char* message) { return testing::ThrowsMessage<std::invalid_argument>(HasSubstr(message)); }

class Functions : public DeviceTest {
 protected:
  /// `values` by columns.
  Matrix<double> matrix(int64_t rows, int64_t cols, const Numbers& values) {
    return Matrix<double>::from_host(queue(), values, rows, cols, std::ssize(values) / (rows * cols));
  }
  Vector<double> vector(int64_t size, const Numbers& values) {
    return Vector<double>::from_host(queue(), values, size, std::ssize(values) / size);
  }

  /// Room with padding after each column and each item.
  MatrixView<double> room(int64_t rows, int64_t cols, int64_t batch = 3) {
    return rooms_.emplace_back(Matrix<double>::Ones(queue(), rows + 2, cols + 1, batch)).slice(1, 0, rows, cols);
  }
  VectorView<double> row(int64_t size, int64_t batch = 3) {
    return {room(2 * size, 1, batch).data(), size, batch, 2, 4 * size + 4};
  }
  Numbers read(MatrixView<double> view) { return Matrix<double>(queue(), view).to_host(); }
  Numbers read(VectorView<double> view) { return Vector<double>(queue(), view).to_host(); }

  void TearDown() override { rooms_.clear(); }

 private:
  std::vector<Matrix<double>> rooms_;
};

TEST_P(Functions, FactorAndSolveIntoPaddedMemory) {
  const auto a = Matrix<double>::Random(queue(), 4, 4, 3, {.positive_definite = true});
  const auto b = Matrix<double>::Random(queue(), 4, 2, 3);
  const auto square = room(4, 4);
  const auto x = room(4, 2);
  const auto solution = near(linalg::solve(queue(), a, b).to_host());

  linalg::inv_into(queue(), a, square);
  linalg::matmul_into(queue(), square, b, x);
  EXPECT_THAT(read(x), solution);

  const auto by_cholesky = room(4, 2);
  const auto by_triangles = room(4, 2);
  linalg::cholesky_into(queue(), a, square);
  linalg::cho_solve_into(queue(), square, b, by_cholesky);
  EXPECT_THAT(read(by_cholesky), solution);
  linalg::solve_triangular_into(queue(), square, b, by_triangles);
  linalg::solve_triangular_into(queue(), square, by_triangles, by_triangles, {.trans = Transpose::Trans});
  EXPECT_THAT(read(by_triangles), solution);

  const auto by_lu = room(4, 2);
  const Buffer<int32_t> pivots(queue(), 12);
  linalg::lu_factor_into(queue(), a, square, pivots);
  linalg::lu_solve_into(queue(), square, pivots, b, by_lu);
  EXPECT_THAT(read(by_lu), solution);

  const auto by_structure = room(4, 2);
  linalg::solve_into(queue(), a, b, by_structure, {.positive_definite = true, .uplo = Uplo::Upper});
  EXPECT_THAT(read(by_structure), solution);

  const auto by_svd = room(4, 2);
  const Buffer<int32_t> rank(queue(), 3);
  linalg::lstsq_into(queue(), a, b, by_svd, rank);
  EXPECT_THAT(read(by_svd), solution);
  EXPECT_THAT(rank.to_host(), Each(4));
}

TEST_P(Functions, WriteWhatTheyWouldReturn) {
  const auto a = Matrix<double>::Random(queue(), 4, 4, 3, {.positive_definite = true});
  const auto tall = Matrix<double>::Random(queue(), 4, 2, 3);
  const auto [v, w, number, other] = std::tuple(room(4, 4), row(4), row(1), row(1));
  const auto [u, small, s] = std::tuple(room(4, 2), room(2, 2), row(2));
  const auto same = [&](const auto& written, const auto& returned) {
    EXPECT_THAT(read(written), near(returned.to_host()));
  };

  linalg::det_into(queue(), a, number);
  same(number, linalg::det(queue(), a));
  linalg::slogdet_into(queue(), a, number, other);
  same(number, linalg::slogdet(queue(), a).sign);
  same(other, linalg::slogdet(queue(), a).logabsdet);
  linalg::matrix_norm_into(queue(), a, number, linalg::Order::Nuclear);
  same(number, linalg::matrix_norm(queue(), a, linalg::Order::Nuclear));
  linalg::cond_into(queue(), a, number);
  same(number, linalg::cond(queue(), a));
  linalg::eigvalsh_into(queue(), a, w);
  same(w, linalg::eigvalsh(queue(), a));
  linalg::eigh_into(queue(), a, w, v);
  same(v, linalg::eigh(queue(), a).eigenvectors);
  linalg::hermitian_function_into(queue(), a, v);
  same(v, linalg::hermitian_function(queue(), a));
  linalg::pinv_into(queue(), a, v);
  same(v, linalg::inv(queue(), a));

  linalg::qr_into(queue(), tall, u, small);
  same(u, linalg::qr(queue(), tall).q);
  same(small, linalg::qr(queue(), tall, {.mode = linalg::QrMode::R}).r);
  linalg::svdvals_into(queue(), tall, s);
  same(s, linalg::svd(queue(), tall).s);
  linalg::svd_into(queue(), tall, u, s, small);
  same(u, linalg::svd(queue(), tall).u);
  same(small, linalg::svd(queue(), tall).vh);
  linalg::polar_into(queue(), tall, u, small);
  same(u, linalg::polar(queue(), tall).u);
  same(small, linalg::polar(queue(), tall).p);
  const Buffer<int32_t> rank(queue(), 3);
  linalg::matrix_rank_into(queue(), tall, rank);
  EXPECT_THAT(rank.to_host(), Each(2));

  const auto d = Vector<double>::Random(queue(), 4, 3);
  const auto e = Vector<double>::Random(queue(), 3, 1);
  linalg::eigvalsh_tridiagonal_into(queue(), d, e, w);
  same(w, linalg::eigh_tridiagonal(queue(), d, e).eigenvalues);
  linalg::eigh_tridiagonal_into(queue(), d, e, w, v);
  same(v, linalg::eigh_tridiagonal(queue(), d, e).eigenvectors);
}

TEST_P(Functions, CombineEntriesInPlace) {
  const auto a = vector(2, {8, 6, 4, 2});
  const auto b = vector(2, {2, 1});
  linalg::add_into(queue(), a, b, a);
  linalg::multiply_into(queue(), b, a, a);
  linalg::subtract_into(queue(), a, b, a);
  linalg::divide_into(queue(), a, b, a);
  EXPECT_THAT(a.to_host(), ElementsAre(9, 6, 5, 2));
  linalg::scale_into(queue(), 2, a, a);
  linalg::axpby_into(queue(), 1, a, -3, b, a);
  EXPECT_THAT(a.to_host(), ElementsAre(12, 9, 4, 1));
}

TEST_P(Functions, BroadcastOverSeveralAxes) {
  const auto a = matrix(2, 2, {2, 0, 0, 4, 0, 1, 1, 0});
  const auto b = matrix(2, 2, {2, 4, 4, 8, 6, 4, 8, 0, 0, 8, 2, 0});
  const linalg::BatchShapes outer{{2, 1}, {3}};
  EXPECT_THAT(linalg::solve(queue(), a, b, {.shapes = outer}).to_host(),
              near({1, 1, 2, 2, 3, 1, 4, 0, 0, 2, 1, 0, 4, 2, 8, 4, 4, 6, 0, 8, 8, 0, 0, 2}));
  EXPECT_THAT(linalg::matmul(queue(), a, b, {.shapes = {{2}, {3, 1}}}).to_host(),
              near({4, 16, 8, 32, 4, 2, 8, 4, 12, 16, 16, 0, 4, 6, 0, 8, 0, 32, 4, 0, 8, 0, 0, 2}));
  EXPECT_THAT(linalg::add(queue(), vector(1, {10, 20}), vector(1, {1, 2, 3}), outer).to_host(),
              ElementsAre(11, 12, 13, 21, 22, 23));
  EXPECT_THAT([&] { linalg::solve(queue(), a, b); }, refuses("(2,), and of b, (3,), do not broadcast"));
  EXPECT_THAT([&] { linalg::solve(queue(), a, b, {.shapes = {{2, 2}, {3}}}); },
              refuses("cannot have the shape (2, 2)"));
}

TEST_P(Functions, MultiplyManyItemsByOneMatrix) {
  const auto one = Matrix<double>::Random(queue(), 3, 3, 1);
  const auto many = Matrix<double>::Random(queue(), 3, 3, 50, {.seed = 1});
  const Matrix<double> copies(queue(), one.broadcast(50));
  for (const Transpose trans : {Transpose::NoTrans, Transpose::Trans}) {
    const linalg::MatmulOptions options{.transA = trans};
    EXPECT_THAT(linalg::matmul(queue(), one, many, options).to_host(),
                near(linalg::matmul(queue(), copies, many, options).to_host()));
    EXPECT_THAT(linalg::matmul(queue(), many, one, options).to_host(),
                near(linalg::matmul(queue(), many, copies, options).to_host()));
  }
  const auto [folded, apart] = std::pair(many.clone(), many.clone());
  gemm(queue(), one.broadcast(50), many, folded, {.beta = 2});
  gemm(queue(), copies, many, apart, {.beta = 2});
  EXPECT_THAT(folded.to_host(), near(apart.to_host()));
}

TEST_P(Functions, KeepItemsApartThatShareAMatrix) {
  const auto a = matrix(2, 2, {0.5, 0, 0, 4});
  const auto b = vector(2, {1, 4, NAN, 1, 1.7e308, 0, 2, 8});
  const auto expected = near({2, 1, NAN, NAN, NAN, NAN, 4, 2});
  const auto check = [&](const auto& solve) {
    const Buffer<int32_t> info(queue(), 4);
    EXPECT_THAT(solve(info).to_host(), expected);
    EXPECT_THAT(info.to_host(), ElementsAre(0, -1, -2, 0));
    EXPECT_THAT(solve(Span<int32_t>()).to_host(), expected);
  };
  using Info = Span<int32_t>;
  check([&](Info info) { return linalg::solve(queue(), a, b, {.info = info}); });
  check([&](Info info) { return linalg::solve(queue(), a, b, {.info = info, .positive_definite = true}); });
  check([&](Info info) { return linalg::solve_triangular(queue(), a, b, {.info = info}); });
  check([&](Info info) { return linalg::lu_solve(queue(), linalg::lu_factor(queue(), a), b, {.info = info}); });
  check([&](Info info) { return linalg::lstsq(queue(), a, b, {.info = info}).x; });
}

TEST_P(Functions, RescueASharedMatrixThatIsBadlyScaled) {
  const auto a = matrix(2, 2, {1e300, 1e-300, 1e300, 2e-300});
  const auto b = vector(2, {3e300, 5e-300, 1e300, 1e-300, 0, 0});
  const auto x = b.clone();
  linalg::solve_into(queue(), a, x, x);
  EXPECT_THAT(x.to_host(), near({1, 2, 1, 0, 0, 0}));
}

TEST_P(Functions, LendAnOpTheirSharedFactorsUnlessItIsPinned) {
  const auto a = matrix(2, 2, {4, 0, 0, 1});
  const auto b = matrix(2, 1, {4, 1, 8, 2, 12, 3});
  const auto chooses_for_posv = [&] {
    const auto x = room(2, 1);
    const Route route = route_of([&] { posv(queue(), a.broadcast(3), b, {.out = x}); });
    EXPECT_THAT(read(x), near({1, 1, 2, 2, 3, 3}));
    return route.op == "posv";
  };
  EXPECT_FALSE(chooses_for_posv());
  const ScopedPin native("posv", "native");
  EXPECT_TRUE(chooses_for_posv());
  const ScopedPin none("posv", "auto");
  EXPECT_FALSE(chooses_for_posv());
}

TEST_P(Functions, NameTheCauseEvenInPlace) {
  const auto a = matrix(2, 2, {4, 0, 0, 1, 1, 1, 1, 1, 1, NAN, 0, 1});
  const Buffer<int32_t> info(queue(), 3);
  linalg::cholesky_into(queue(), a, a, {.info = info});
  EXPECT_THAT(info.to_host(), ElementsAre(0, 2, -1));
  EXPECT_THAT(a.to_host(), near({2, 0, 0, 1, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN}));
}

TEST_P(Functions, JudgeOnlyTheActivePartOfRaggedItems) {
  const auto sizes = Buffer<int32_t>::from_host(queue(), std::vector{1, 2, 1});
  const auto a = matrix(2, 2, {2, NAN, NAN, 0, 1, 0, 0, 4, 0, 7, 7, 7});
  const auto x = vector(2, {7, NAN, 7, 7, 7, 7});
  const Buffer<int32_t> info(queue(), 3);
  linalg::solve_into(queue(), a.ragged(sizes, sizes), vector(2, {4, NAN, 1, 8, 1, 1}), x, {.info = info});
  EXPECT_THAT(x.to_host(), near({2, NAN, 1, 2, NAN, 7}));
  EXPECT_THAT(info.to_host(), ElementsAre(0, 0, 1));
}

TEST_P(Functions, HaveTheOptionsOfPython) {
  const auto a = matrix(3, 3, {3, 0, 0, 0, 1, 0, 0, 0, 2});
  const auto [w, v] = linalg::eigh(queue(), a, {.subset = linalg::IndexRange{1, 2}});
  EXPECT_THAT(w.to_host(), near({2, 3}));
  EXPECT_THAT(v.to_host(), near({0, 0, 1, 1, 0, 0}));
  EXPECT_THAT(linalg::eigvalsh(queue(), a, {.b = matrix(3, 3, {6, 0, 0, 0, 1, 0, 0, 0, 1})}).to_host(),
              near({0.5, 1, 2}));
  EXPECT_THAT(
      linalg::eigvalsh_tridiagonal(queue(), vector(2, {2, 2}), vector(1, {1}), {.subset = linalg::IndexRange{1, 1}})
          .to_host(),
      near({3}));
  EXPECT_THAT(linalg::matrix_rank(queue(), a, {.rcond = 1.5, .absolute = true}).to_host(), ElementsAre(2));
  const auto residuals = vector(1, {0});
  linalg::lstsq(queue(), matrix(2, 1, {1, 0}), vector(2, {5, 3}), {.residuals = residuals});
  EXPECT_THAT(residuals.to_host(), near({9}));

  using enum linalg::Order;
  const auto b = matrix(2, 2, {1, 3, -2, 4});
  for (const auto& [order, norm, condition] : {std::tuple(One, 6.0, 4.2), {MinusOne, 4, 1.2}, {MinusInf, 3, 1.2}}) {
    EXPECT_THAT(linalg::matrix_norm(queue(), b, order).to_host(), near({norm}));
    EXPECT_THAT(linalg::cond(queue(), b, order).to_host(), near({condition}));
  }
  EXPECT_THAT(linalg::matrix_norm(queue(), a, Nuclear).to_host(), near({6}));
  EXPECT_THAT(linalg::cond(queue(), a, MinusTwo).to_host(), near({1.0 / 3}));
}

TEST_P(Functions, RefuseBadMemoryBeforeAnyWrite) {
  const auto a = matrix(2, 2, {1, 0, 0, 1, 1, 0, 0, 1});
  const auto x = matrix(2, 2, Numbers(8, 7));
  const Buffer<int32_t> info(queue(), 1);
  EXPECT_THAT([&] { linalg::matmul_into(queue(), a, x, x); }, refuses("x2 and the product share memory"));
  EXPECT_THAT([&] { linalg::polar_into(queue(), a, x, x); }, refuses("U and P share memory"));
  EXPECT_THAT([&] { linalg::inv_into(queue(), a, x, {.info = info}); }, refuses("info has 1 entries, but needs 2"));
  EXPECT_THAT([&] { linalg::cho_solve_into(queue(), a, a.astype<float>(), x); }, refuses("b is of type f32"));
  EXPECT_THAT([&] { linalg::hermitian_function_into(queue(), a, x, {.power = NAN}); }, refuses("power is nan"));
  EXPECT_THAT(x.to_host(), Each(7));
}

INSTANTIATE_TEST_SUITE_P(, Functions, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
