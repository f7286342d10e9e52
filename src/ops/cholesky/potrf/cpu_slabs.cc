// The threads share each item by slabs of columns.
#include "ops/blas/gemm/cpu_slabs.hh"

#include "ops/cholesky/potrf/call.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// `a` and `out` are one item's, with the triangle below the diagonal. Returns `info`.
template <class T>
int32_t factor_item(const AnyMatrix& a, const AnyMatrix& out, bool fill, const Slabs<T>& slabs) {
  constexpr int64_t width = Slabs<T>::width;
  const auto lower = [&](const AnyMatrix& x, int64_t j) { return rows_from(slabs.part_of(x, j), j * width); };
  const auto square = [](const AnyMatrix& x) { return x.block(0, 0, x.cols, x.cols); };
  int32_t failure = 0;
  const auto load = [&](int64_t j) {
    const AnyMatrix own = rows_from(slabs[j], j * width);
    move({.from = lower(a, j), .to = own, .portion = Portion::Lower});
    for (int64_t i = 0; i < own.cols; ++i) {
      T* const entry = gpu::address<T>(own, {i, i, 0});
      *entry = make<T>(real(*entry));
    }
  };
  const auto factor = [&](int64_t k) {
    const AnyMatrix own = rows_from(slabs[k], k * width);
    int32_t info = 0;
    ops::potrf_columns<this_isa>({.a = square(own), .out = square(own), .info = &info}, {});
    if (failure == 0 && info != 0) failure = static_cast<int32_t>(k * width + info);
    const AnyMatrix rest = rows_from(own, own.cols).transposed();
    if (!rest.empty()) solve({.a = square(own), .b = rest, .x = rest, .alpha = {1}, .conjugate = is_complex_v<T>});
  };
  const auto update = [&](int64_t k, int64_t j) {
    const AnyMatrix left = rows_from(slabs[k], j * width);
    const AnyMatrix own = rows_from(slabs[j], j * width);
    multiply({.a = left,
              .b = left.block(0, 0, own.cols, width).transposed(),
              .c = own,
              .out = own,
              .alpha = {-1},
              .beta = {1},
              .conjugate_b = is_complex_v<T>});
  };
  const auto store = [&](int64_t j) {
    const AnyMatrix own = rows_from(slabs[j], j * width);
    const AnyMatrix to = lower(out, j);
    if (fill) {
      move({.to = out.block(0, j * width, j * width, own.cols), .diagonal = 0, .info = &failure});
      return move({.from = own, .to = to, .portion = Portion::Lower, .info = &failure});
    }
    for (int64_t row = 0; row < own.cols; ++row) {
      for (int64_t col = 0; col <= row; ++col) passes::put(to, {row, col, 0}, passes::get<T>(own, {row, col, 0}));
    }
    move({.from = rows_from(own, own.cols), .to = rows_from(to, own.cols)});
  };
  slabs.factorise(load, factor, update, store);
  return failure;
}

template <class T>
void by_slabs(const ops::Potrf& call) {
  Slabs<T>::for_each_item(call.a, 0, [&](int64_t item, const Slabs<T>& slabs, T* /*spare*/) {
    const auto lower = [&](const AnyMatrix& x) { return (call.uplo == Uplo::Lower ? x : x.transposed()).active(item); };
    const int32_t info = factor_item(lower(call.a), lower(call.out), call.fill, slabs);
    if (call.info != nullptr) call.info[item] = info;
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::potrf_slabs<batchlas::simd::Isa::BATCHLAS_ISA>(const Potrf& call, const select::Knobs&) {
  gpu::with_scalar(call.dtype(), [&]<class T>(T) { simd::BATCHLAS_ISA::by_slabs<T>(call); });
}
