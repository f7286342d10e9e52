// An item at a time, with vectors down the columns of the result. Operands are used where they lie, and only one whose
// columns are not contiguous goes through a copy in the cache.
#include "ops/blas/gemm/cpu_blocked.hh"
#include "ops/blas/gemv/call.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// The items that are multiplied together have operands of about this many bytes, which stay in the L1 cache.
constexpr int64_t bytes_at_a_time = 2048;

bool is_packed_square(const AnyMatrix& matrix) {
  const int64_t n = matrix.rows;
  return matrix.cols == n && matrix.inc == 1 && matrix.ld == n && matrix.stride == n * n;
}

template <class T>
void multiply(const ops::Product& call) {
  using R = RealOf<T>;
  const int m = static_cast<int>(call.out.rows);
  const int n = static_cast<int>(call.out.cols);
  const int k = static_cast<int>(call.a.cols);
  const bool reads_c = !call.beta.is_zero();
  const bool packs_a = !has_contiguous_columns(call.a);
  const bool packs_c = reads_c && !has_contiguous_columns(call.c);
  const bool packs_out = !has_contiguous_columns(call.out);
  const int64_t item_bytes = (m * k + k * n + m * n) * sizeof(T);
  const int together = static_cast<int>(max<int64_t>(bytes_at_a_time / item_bytes, 1));
  const int64_t cycles = item_bytes / 8 + m * n * k * parts<T> * parts<T> / vector_width<R>;
  const std::size_t scratch_bytes = packs_a || packs_c || packs_out ? together * m * (k + n) * sizeof(T) : 0;
  const ProductPlan<T> plan(m, n,
                            is_packed_square(call.a) && is_packed_square(call.b) && is_packed_square(call.out) &&
                                (!reads_c || is_packed_square(call.c)));

  for_each_range({call.out.batch, cycles, scratch_bytes}, [&](int64_t begin, int64_t end, void* scratch) {
    const auto spare = [&](int col) {
      return Strided<R>{static_cast<R*>(scratch), parts<T>, m * parts<T>, m * (k + n) * parts<T>}.from(0, col, 0);
    };
    Lookahead ahead(together, together * plan.work());
    ahead.add(call.a).add(call.b).add(call.out).add(reads_c ? call.c : call.out);
    for (int64_t first = begin; first < end; first += together) {
      ahead.start(first);
      const int items = static_cast<int>(min<int64_t>(together, end - first));
      const auto at_first = [&](const AnyMatrix& matrix) { return strided<T>(matrix).from(0, 0, first); };
      if (packs_a) pack<T>(at_first(call.a), spare(0), m, k, items);
      if (packs_c) pack<T>(at_first(call.c), spare(k), m, n, items);
      plan.run({.a = packs_a ? spare(0) : at_first(call.a),
                .b = at_first(call.b),
                .c = packs_c ? spare(k) : at_first(call.c),
                .out = packs_out ? spare(k) : at_first(call.out),
                .rows = m,
                .cols = n,
                .depth = k,
                .items = items,
                .alpha = call.alpha.as<T>(),
                .beta = call.beta.as<T>(),
                .reads_c = reads_c,
                .conjugate_a = call.conjugate_a,
                .conjugate_b = call.conjugate_b},
               ahead);
      if (packs_out) copy<T>(spare(k), at_first(call.out), m, n, items);
    }
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::product_micro<batchlas::simd::Isa::BATCHLAS_ISA>(const Product& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  gpu::with_scalar(call.dtype(), [&]<class T>(T) { multiply<T>(call.by_columns()); });
}

// This is defined here, so that the micro-kernels are compiled only once.
template <>
void batchlas::ops::product_blocked<batchlas::simd::Isa::BATCHLAS_ISA>(const Product& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  // A product with one long vector reads the matrix once, so packing it would double the time.
  if (call.is_general() && !call.ragged() && call.a.cols > 32 && (call.out.rows == 1 || call.out.cols == 1)) {
    const Product by_vector = call.out.cols == 1 ? call : call.transposed();
    if (!by_vector.conjugate_b) return gemv_vectors<simd::Isa::BATCHLAS_ISA>({by_vector}, {});
  }
  gpu::with_scalar(call.dtype(), [&]<class T>(T) { BlockedProduct<T>::run(call); });
}
