// Ragged batches through linalg: as views, and as lists of matrices that lie anywhere.
#include <gmock/gmock.h>

#include "batchlas/batchlas.hh"
#include "batchlas/verify.hh"
#include "linalg/invocation.hh"
#include "linalg/lists.hh"
#include "linalg/sized.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using linalg::ListCall;
using testing::DoubleNear;
using testing::Each;
using testing::Pointwise;

class RaggedLinalg : public DeviceTest {
 protected:
  /// Compares each item of `function(slots)` with the function of that item alone, and its padding with zeros.
  void expect_padded(const std::function<Matrix<double>(MatrixView<double>)>& function,
                     const std::vector<int32_t>& rows, const std::vector<int32_t>& cols) {
    const int64_t batch = std::ssize(rows);
    const auto slots = Matrix<double>::Random(queue(), 5, 5, batch, {.positive_definite = true});
    const auto active_rows = Buffer<int32_t>::from_host(queue(), rows);
    const auto active_cols = Buffer<int32_t>::from_host(queue(), cols);
    const auto found = function(slots.ragged(active_rows, active_cols));
    for (int64_t item = 0; item < batch; ++item) {
      const auto alone = function(slots.batch_item(item).slice(0, 0, rows[item], cols[item]));
      auto expected = Matrix<double>::Zeros(queue(), found.rows(), found.cols(), 1);
      copy(queue(), alone, expected.slice(0, 0, alone.rows(), alone.cols()));
      EXPECT_THAT(Matrix<double>(queue(), found.batch_item(item)).to_host(),
                  Pointwise(DoubleNear(1e-11), expected.to_host()))
          << item;
    }
  }

  static linalg::List list_of(const std::vector<Matrix<double>>& items) {
    linalg::List list{.dtype = DType::F64};
    for (const Matrix<double>& a : items)
      list.pieces.push_back({a.data(), static_cast<int32_t>(a.rows()), static_cast<int32_t>(a.cols()), 1, a.ld()});
    return list;
  }

  static const linalg::Function& named(std::string_view name) { return *linalg::functions().find(name)->second; }
};

TEST_P(RaggedLinalg, PadsItsResultsWithZeros) {
  using View = MatrixView<double>;
  Queue& q = queue();
  const std::vector orders{3, 5, 1, 2};
  expect_padded([&](View a) { return linalg::cholesky(q, a); }, orders, orders);
  expect_padded([&](View a) { return linalg::inv(q, a); }, orders, orders);
  expect_padded([&](View a) { return linalg::hermitian_function(q, a, {.function = Weight::Log}); }, orders, orders);
  const std::vector cols{2, 5, 4, 3};
  expect_padded([&](View a) { return linalg::pinv(q, a); }, orders, cols);
  expect_padded([&](View a) { return linalg::polar(q, a).u; }, orders, cols);
  for (const linalg::QrMode mode : {linalg::QrMode::Reduced, linalg::QrMode::Complete}) {
    expect_padded([&](View a) { return linalg::qr(q, a, {mode}).q; }, orders, cols);
    expect_padded([&](View a) { return linalg::qr(q, a, {mode}).r; }, orders, cols);
  }
}

TEST_P(RaggedLinalg, TakesItsSizesAsAnInput) {
  static const linalg::Function& invert = linalg::define_sized(named("invert"));
  static const linalg::Function& pinv = linalg::define_sized(named("pseudo_inverse"));
  const auto by_sizes = [&](const linalg::Function& function, const std::vector<int32_t>& columns) {
    return [&](MatrixView<double> a) {
      if (a.active_rows() == nullptr) return linalg::pinv(queue(), a);
      const auto sizes = Buffer<int32_t>::from_host(queue(), columns);
      const int64_t batch = a.batch();
      const auto column = AnyMatrix::packed(sizes.data(), DType::I32, std::ssize(columns) / batch, 1, batch);
      const AnyMatrix slots = a.ragged({}, {});
      const std::array inputs{linalg::Operand{column, {&batch, 1}, {&column.stride, 1}},
                              linalg::Operand{slots, {&batch, 1}, {&slots.stride, 1}}};
      auto result = Matrix<double>::Ones(queue(), a.rows(), a.cols(), batch);
      const select::Sequence::Body body = [&](select::Context& context) {
        linalg::Invocation(function, {true}, inputs)
            .run(queue(), context, std::array{result.erased()}, nullptr, linalg::Care::Failures);
      };
      select::Sequence("sized", queue(), body).run({});
      return result;
    };
  };
  expect_padded(by_sizes(invert, {3, 5, 1}), {3, 5, 1}, {3, 5, 1});
  expect_padded(by_sizes(pinv, {3, 2, 5, 5, 1, 4}), {3, 5, 1}, {2, 5, 4});
}

TEST_P(RaggedLinalg, SolvesAListInItsOwnOrder) {
  std::vector<Matrix<double>> matrices;
  std::vector<Matrix<double>> sides;
  for (const int64_t order : {3, 20, 7, 3, 130, 1, 12, 20, 0, 9}) {
    matrices.push_back(Matrix<double>::Random(queue(), order, order, 1, {.seed = matrices.size()}));
    sides.push_back(Matrix<double>::Random(queue(), order, 1 + order % 3, 1));
  }
  const std::array inputs{list_of(matrices), list_of(sides)};
  const ListCall call(named("solve_general"), {}, inputs, queue());
  EXPECT_LE(call.groups(), 3);
  const Buffer<double> flat(queue(), call.length(0));
  const Buffer<int32_t> info(queue(), std::ssize(matrices));
  call.run(queue(), std::array<void*, 1>{flat.data()}, info.data(), [&](const auto& body, bool ragged) {
    select::Sequence("solve", queue(), body, {.ragged = ragged}).run({});
  });
  EXPECT_THAT(info.to_host(), Each(0));

  const std::vector<double> found = flat.to_host();
  for (std::size_t item = 0; item < matrices.size(); ++item) {
    const int64_t rank = call.ranks()[item];
    const auto kind =
        std::ranges::find_if(call.kinds(), [&](const auto& each) { return rank < each.first + each.count; });
    const std::vector<double> expected = linalg::solve(queue(), matrices[item], sides[item]).to_host();
    const int64_t rows = sides[item].rows();
    const int64_t cols = sides[item].cols();
    const int64_t start = kind->offsets[0] + (rank - kind->first) * rows * cols;
    for (int64_t k = 0; k < rows * cols; ++k)
      EXPECT_NEAR(found[start + k], expected[k / cols + k % cols * rows], 1e-9) << item;
  }
}

TEST_P(RaggedLinalg, GroupsAListByItsSizes) {
  const auto groups_of = [&](const std::vector<int32_t>& orders) {
    linalg::List list{.dtype = DType::F32};
    for (const int32_t order : orders) list.pieces.push_back({nullptr, order, order, 1, order});
    return ListCall(named("invert"), {}, {&list, 1}, queue()).groups();
  };
  std::vector<int32_t> orders(10'000, 3);
  orders.push_back(2'000);
  EXPECT_EQ(groups_of(orders), 2);
  orders.clear();
  for (int32_t item = 0; item < 2'000; ++item) orders.push_back(33 + item % 96);
  EXPECT_EQ(groups_of(orders), queue().device().is_gpu() ? 1 : 2);
}

INSTANTIATE_TEST_SUITE_P(, RaggedLinalg, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
