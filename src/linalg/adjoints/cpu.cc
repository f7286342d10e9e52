// Sums and scalings of real items, as runs of entries that all have the same weight. A run goes along a line of an
// item, or, if lines are short, through the same entry of several items.
#include "linalg/adjoints/kernel_steps.hh"
#include "simd/group.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

using adjoints::Add, adjoints::Place, adjoints::Scale, adjoints::View;

/// Lines that are shorter do not fill a vector, nor pay for starting a run.
constexpr int64_t least_line = 12;
/// The entries of an operand that a step of the loop takes, which stay in the L1 cache.
constexpr int64_t step_entries = 1024;

template <class R>
struct Run {
  R* data;
  int64_t step;

  Run(const View& x, Place at, bool across)
      : data(x.given() ? gpu::address<R>(x, at) : nullptr), step(across ? x.stride : x.inc) {}
};

/// out = function(x, y). `out` may be the very entries of either.
template <class R>
void apply(int64_t count, Run<R> out, Run<R> x, Run<R> y, const auto& function) {
  if (out.step == 1 && x.step == 1 && y.step == 0) {
    const R fixed = *y.data;
#pragma omp simd
    for (int64_t k = 0; k < count; ++k) out.data[k] = function(x.data[k], fixed);
  } else if (out.step == 1 && x.step == 1 && y.step == 1) {
#pragma omp simd
    for (int64_t k = 0; k < count; ++k) out.data[k] = function(x.data[k], y.data[k]);
  } else {
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < count; ++k) {
      out.data[k * out.step] = function(x.data[k * x.step], y.data[k * y.step]);
    }
  }
}

template <class R>
void run(const Add& step, Place at, int64_t count, bool across) {
  const auto& [second, weights] = step.terms;
  const bool even = across || (weights.lower == weights.diagonal && weights.upper == weights.diagonal);
  for (const int64_t end = at.row + (across ? 1 : count); at.row < end; at.row += count) {
    const R weight = at.row > at.col ? weights.lower : (at.row == at.col ? weights.diagonal : weights.upper);
    if (!even) count = (at.row > at.col ? end : min(max(at.col, at.row + 1), end)) - at.row;
    const Run<R> out(step.out, at, across);
    const Run<R> x(step.x, at, across);
    if (weight == 0 || !step.x.given()) {
      apply(count, out, out, out, [=](R, R) { return weight; });
    } else if (step.y.given()) {
      const R factor = second;
      apply(count, out, x, {step.y, at, across}, [=](R a, R b) { return (a + b * factor) * weight; });
    } else if (weight != 1 || x.data != out.data) {
      apply(count, out, x, x, [=](R a, R) { return a * weight; });
    }
  }
}

template <class R>
void run(const Scale& step, Place at, int64_t count, bool across) {
  const Run<R> out(step.out, at, across);
  if (step.divides) {
    apply<R>(count, out, {step.x, at, across}, {step.y, at, across}, [](R a, R b) { return a / b; });
  } else {
    apply<R>(count, out, {step.x, at, across}, {step.y, at, across}, [](R a, R b) { return a * b; });
  }
  if (step.z.given()) apply(count, out, out, {step.z, at, across}, [](R a, R b) { return a * b; });
}

/// Turns the operands so that the columns of `out` lie along memory. Where the place of an entry does not matter and
/// the strides allow it, the columns of an item become one. Returns whether it turned them.
template <int Count>
bool line_up(View* const (&operands)[Count], bool may_join) {
  const bool turns = operands[0]->lies_by_rows();
  for (View* x : operands) {
    if (turns) static_cast<AnyMatrix&>(*x) = x->transposed();
    may_join &= gpu::columns_adjoin(*x) || !x->given();
  }
  for (View* x : operands) {
    if (may_join) x->rows *= x->cols, x->cols = 1;
  }
  return turns;
}

template <class Step>
void for_each_run(const Step& step) {
  const View& out = step.out;
  const bool across = out.rows < least_line;
  const int64_t height = min(out.rows, step_entries);
  const int64_t width = min(max<int64_t>(step_entries / height, 16), out.cols);
  const int64_t items = min(max<int64_t>(step_entries / (height * width), 1), out.batch);
  const int64_t down = (out.rows + height - 1) / height;
  const int64_t tiles = down * ((out.cols + width - 1) / width);
  const Loop loop{tiles * ((out.batch + items - 1) / items), height * width * items, 0};
  const auto with_type = [&]<class R>(R) {
    for_each_range(loop, [&](int64_t begin, int64_t end, void* /*scratch*/) {
      for (; begin < end; ++begin) {
        const Place first{begin % down * height, begin % tiles / down * width, begin / tiles * items};
        const int64_t rows = min(height, out.rows - first.row);
        const int64_t count = min(items, out.batch - first.item);
        for (int64_t outer = 0; outer < (across ? rows : count); ++outer) {
          for (int64_t col = first.col; col < min(first.col + width, out.cols); ++col) {
            const Place at{first.row + (across ? outer : 0), col, first.item + (across ? 0 : outer)};
            run<R>(step, at, across ? count : rows, across);
          }
        }
      }
    });
  };
  out.dtype == DType::F32 ? with_type(float{}) : with_type(double{});
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <batchlas::simd::Isa>
void batchlas::adjoints::run_on_reals(const Add& given) {
  Add step = given;
  Weights& weights = step.terms.weights;
  const bool even = weights.lower == weights.diagonal && weights.upper == weights.diagonal;
  if (simd::BATCHLAS_ISA::line_up({&step.out, &step.x, &step.y}, even))
    weights = {weights.upper, weights.diagonal, weights.lower};
  simd::BATCHLAS_ISA::for_each_run(step);
}

template <batchlas::simd::Isa>
void batchlas::adjoints::run_on_reals(const Scale& given) {
  Scale step = given;
  simd::BATCHLAS_ISA::line_up({&step.out, &step.x, &step.y, &step.z}, true);
  simd::BATCHLAS_ISA::for_each_run(step);
}

template void batchlas::adjoints::run_on_reals<batchlas::simd::Isa::BATCHLAS_ISA>(const Add&);
template void batchlas::adjoints::run_on_reals<batchlas::simd::Isa::BATCHLAS_ISA>(const Scale&);
