// The norms of neighbouring columns, one to each lane, and the gradient of a length. A sum is plain and in double
// precision. The few that may have left its range are found again with care.
#include "linalg/kernel_norms.hh"
#include "simd/group.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

constexpr int64_t columns_at_once = 256;

template <class R>
void measure(const linalg::MeasureParts& pass, passes::Place first, const auto& add) {
  const int64_t count = min(columns_at_once, pass.x.cols - first.col);
  double sums[columns_at_once];
  for (int64_t k = 0; k < count; ++k) sums[k] = 0;
  for (int64_t row = first.row; row < pass.x.rows; row += pass.norms.rows) {
    const R* const entries = gpu::address<R>(pass.x, {row, first.col, first.item});
#pragma omp simd
    for (int64_t k = 0; k < count; ++k) sums[k] = add(sums[k], __builtin_fabs(entries[k]));
  }
  R* const norms = gpu::address<R>(pass.norms, first);
  const bool squares = pass.power == 2;
#pragma omp simd
  for (int64_t k = 0; k < count; ++k) norms[k] = static_cast<R>(squares ? __builtin_sqrt(sums[k]) : sums[k]);
  for (int64_t k = 0; squares && sizeof(R) == sizeof(double) && k < count; ++k) {
    if (!(sums[k] > 0x1p-900 && sums[k] < 0x1p1000)) pass.measure<R>({first.row, first.col + k, first.item});
  }
}

template <class R>
void measure(const linalg::MeasureParts& pass) {
  const int64_t blocks = (pass.x.cols + columns_at_once - 1) / columns_at_once;
  const int64_t parts = pass.norms.rows;
  const Loop loop{pass.x.batch * parts * blocks, pass.x.rows / parts * min(columns_at_once, pass.x.cols) / 4 + 40, 0};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* /*scratch*/) {
    for (int64_t step = begin; step < end; ++step) {
      const passes::Place first{step / blocks % parts, step % blocks * columns_at_once, step / (blocks * parts)};
      if (pass.power == 2) {
        measure<R>(pass, first, [](double sum, double size) { return sum + size * size; });
      } else if (pass.power == 1) {
        measure<R>(pass, first, [](double sum, double size) { return sum + size; });
      } else {
        measure<R>(pass, first, [](double most, double size) { return size > most || size != size ? size : most; });
      }
    }
  });
}

/// A step is a stretch of a column of the gradient, which lies along memory.
template <class R>
void divide(const linalg::SlopeOfNorm& pass) {
  constexpr int64_t stretch = 4096;
  const int64_t stretches = (pass.x.rows + stretch - 1) / stretch;
  const Loop loop{pass.x.batch * pass.x.cols * stretches, 10 + min(stretch, pass.x.rows), 0};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* /*scratch*/) {
    passes::Place at{begin % stretches * stretch, begin / stretches % pass.x.cols, begin / stretches / pass.x.cols};
    for (int64_t step = begin; step < end; ++step) {
      const R norm = passes::get<R>(pass.norms, {0, at.col, at.item});
      const R rate = passes::get<R>(pass.rates, {0, at.col, at.item});
      const R* const x = gpu::address<R>(pass.x, at);
      R* const gradient = gpu::address<R>(pass.gradient, at);
      const int64_t inc = pass.x.inc;
      const int64_t count = min(stretch, pass.x.rows - at.row);
      const R divisor = norm + 0 * norm;
      if (rate == 0 || inc != 1 || count < 8) {
        for (int64_t k = 0; k < count; ++k) gradient[k] = rate == 0 ? 0 : x[k * inc] / divisor * rate;
      } else {
#pragma omp simd
        for (int64_t k = 0; k < count; ++k) gradient[k] = x[k] / divisor * rate;
      }
      at.row += stretch;
      if (at.row >= pass.x.rows) at = {0, at.col + 1, at.item};
      if (at.col == pass.x.cols) at = {0, 0, at.item + 1};
    }
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::linalg::measure_across<batchlas::simd::Isa::BATCHLAS_ISA>(const MeasureParts& pass) {
  using namespace simd::BATCHLAS_ISA;
  pass.x.dtype == DType::F32 ? measure<float>(pass) : measure<double>(pass);
}

template <>
void batchlas::linalg::slope_of_length<batchlas::simd::Isa::BATCHLAS_ISA>(const SlopeOfNorm& pass) {
  using namespace simd::BATCHLAS_ISA;
  pass.x.dtype == DType::F32 ? divide<float>(pass) : divide<double>(pass);
}
