// Bands whose storage is a skewed view, in which the first row of a column lies outside the array.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

#include "batchlas/ops/pbtrf.hh"
#include "batchlas/settings.hh"

namespace batchlas::test {
namespace {

// That row of some column then has the same address as in the scratch that the band is copied to.
TEST(BandStorage, MayFollowItsWorkspaceInMemory) {
  constexpr int n = 64;
  constexpr int before = 16 * n;
  Queue queue(Device("cpu"));
  const ScopedPin pin("pbtrf", "panels");
  alignas(256) std::array<double, before + 2 * n> memory{};
  double* const diagonal = memory.data() + before;
  std::fill_n(diagonal, n, 4);
  const Span<std::byte> workspace(reinterpret_cast<std::byte*>(memory.data()), before * sizeof(double));
  const AnyMatrix by_rows = AnyMatrix::packed(diagonal, DType::F64, n, 2, 1).transposed();
  erased::pbtrf(queue, by_rows, {}, workspace);
  EXPECT_EQ(std::vector(diagonal, diagonal + n), std::vector<double>(n, 2));
}

}  // namespace
}  // namespace batchlas::test
