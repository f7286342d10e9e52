// An item at a time, as one panel that stays in the cache for the solves.
#include "ops/indefinite/hetrf_hetrs_hesv_sytrf_sytrs_sysv/kernel_panel.hh"
#include "passes/cpu_pivoting.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

using namespace ops::ldl;

/// Overwrites x with A⁻¹ x.
template <class T>
void substitute(passes::Packed<T> a, const Step* steps, int n, bool hermitian, T* __restrict x) {
  for (int k = 0, last = 0; k < n; k = last + 1) {
    last = steps[k].is(Step::First) ? k + 1 : k;
    for (int col = k; col <= last; ++col) passes::exchange(x[col], x[steps[col].partner()]);
    for (int col = k; col <= last; ++col) {
      const T factor = x[col];
      for (int i = last + 1; i < n; ++i) x[i] = subtract_product(x[i], a(i, col), factor);
    }
    divide_by_block(a, steps[k], k, hermitian, x);
  }
  for (int last = n - 1, k = 0; last >= 0; last = k - 1) {
    k = steps[last].is(Step::Second) ? last - 1 : last;
    for (int col = k; col <= last; ++col) {
      constexpr int ways = 32 / sizeof(T);
      T sums[ways] = {};
      int i = last + 1;
      for (; i + ways <= n; i += ways) {
        for (int w = 0; w < ways; ++w) sums[w] = add_product(sums[w], conj_if(hermitian, a(i + w, col)), x[i + w]);
      }
      for (; i < n; ++i) x[col] = subtract_product(x[col], conj_if(hermitian, a(i, col)), x[i]);
      for (const T sum : sums) x[col] = x[col] - sum;
    }
    for (int col = last; col >= k; --col) passes::exchange(x[col], x[steps[col].partner()]);
  }
}

template <class T>
void take_item(const ops::Ldl& call, int64_t index, passes::Packed<T> copy) {
  const Item<T> item = Item<T>::of(call, index);
  T* const vectors = &copy(0, call.order() + 1);
  SerialGroup group(vectors);
  Panel<T, SerialGroup> panel(group, item, copy, vectors);
  panel.load();
  int32_t code = 0;
  if (call.factorises) {
    panel.factorise(0, item.n);
    panel.undo_exchanges();
    panel.store();
    code = panel.tally().failure;
  } else {
    code = item.decode(panel.steps(), [&](int k) { return item.pivot(k); });
  }
  OverflowCheck<RealOf<T>> watch;
  for (int64_t col = 0; col < call.x.cols; ++col) {
    solve_column(
        group, item, code, col, watch, [&](int i) -> T& { return vectors[i]; },
        [&](int rows) { substitute(copy, panel.steps(), rows, call.hermitian, vectors); });
  }
  if (call.info != nullptr && watch.overflowed()) call.info[index] = out_of_range;
}

template <class T>
void by_columns(const ops::Ldl& call) {
  const int64_t n = call.order();
  const int64_t ld = rows_of_copy(call);
  const int64_t cycles = n * ((call.factorises ? 200 + n * (8 + n / 32) : n) + (n + 50) * call.x.cols);
  for_each_range({call.a.batch, cycles * parts<T>, ld * (n + 3) * sizeof(T)},
                 [&](int64_t begin, int64_t end, void* scratch) {
                   for (int64_t index = begin; index < end; ++index)
                     take_item<T>(call, index, {static_cast<T*>(scratch), ld});
                 });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::ldl_columns<batchlas::simd::Isa::BATCHLAS_ISA>(const Ldl& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { by_columns<ScalarOf<P>>(call); });
}

template void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const ops::ldl::FactorPanel&);
