// The general steps that gradients are made of. A step is a pass, an item pass, or entrywise: then it has an `out`, and
// an `entry<T>(place)` that gives what belongs there. `T` is the type of the call, and any operand may be real.
#pragma once

#include "device/exponent.hh"
#include "device/norms.hh"
#include "passes/item_pass.hh"

namespace batchlas::adjoints {

using passes::GroupNeeds, passes::Place, passes::strip;

/// A matrix, or its conjugate. A temporary has no memory until its program runs, and is named by `buffer` until then.
struct View : AnyMatrix {
  bool conjugate = false;
  int buffer = -1;
  int64_t offset = 0;  ///< In elements, from the start of its buffer.
};

template <class T>
BATCHLAS_DEVICE T read(const View& x, Place at) {
  if constexpr (gpu::is_complex_v<T>) {
    if (!is_complex(x.dtype)) return gpu::make<T>(passes::get<gpu::RealOf<T>>(x, at));
  }
  return gpu::conj_if(x.conjugate, passes::get<T>(x, at));
}

/// A real operand takes the real part.
template <class T>
BATCHLAS_DEVICE void write(const View& x, Place at, T value) {
  if constexpr (gpu::is_complex_v<T>) {
    if (!is_complex(x.dtype)) return passes::put(x, at, gpu::real(value));
  }
  passes::put(x, at, gpu::conj_if(x.conjugate, value));
}

/// x y, which is cheaper and keeps infinities if y is real.
template <class T>
BATCHLAS_DEVICE T times_entry(T x, const View& y, Place at) {
  if constexpr (gpu::is_complex_v<T>) {
    if (!is_complex(y.dtype)) return x * passes::get<gpu::RealOf<T>>(y, at);
  }
  return x * read<T>(y, at);
}

template <class T>
BATCHLAS_DEVICE bool is_nonzero(T x) {
  return gpu::real(x) != 0 || gpu::imag(x) != 0;
}

template <class R>
BATCHLAS_DEVICE bool is_nan(R x) {
  return !(gpu::abs(x) >= 0);
}

template <class Step>
concept IsEntrywise = requires(Step step) { step.template entry<float>(Place{}); };
template <class Step>
concept IsItemPass = requires(Step step) { step.needs(); };

/// An entrywise step as a pass, whose neighbouring threads write neighbouring entries.
template <class Step>
struct EntryPass {
  Step step;

  BATCHLAS_INLINE AnyMatrix extent() const {
    return step.out.lies_by_rows() ? step.out.transposed() : static_cast<const AnyMatrix&>(step.out);
  }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const bool by_rows = step.out.lies_by_rows();
    const int64_t end = gpu::min(at.col + strip, by_rows ? step.out.rows : step.out.cols);
    const auto place = [&](int64_t line) { return Place{by_rows ? line : at.row, by_rows ? at.row : line, at.item}; };
    // Several entries are read before the first is written, so that their loads overlap.
    constexpr int ahead = requires { Step::reads_ahead; } ? strip / 2 : 1;
    BATCHLAS_ROLLED
    for (int64_t first = at.col; first < end; first += ahead) {
      T values[ahead];
      BATCHLAS_UNROLL
      for (int k = 0; k < ahead; ++k) values[k] = step.template entry<T>(place(gpu::min(first + k, end - 1)));
      BATCHLAS_UNROLL
      for (int k = 0; k < ahead; ++k) {
        if (first + k < end) write(step.out, place(first + k), values[k]);
      }
    }
  }
};

/// out = alpha a b + c, for small items on chip. `c` need not be given, and may be `out`.
struct Multiply {
  View out;
  View a;
  View b;
  View c;
  float alpha;

  BATCHLAS_INLINE AnyMatrix extent() const { return out; }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    constexpr int width = strip / 2;
    const auto end = static_cast<int>(gpu::min(at.col + strip, out.cols));
    BATCHLAS_ROLLED
    for (auto first = static_cast<int>(at.col); first < end; first += width) {
      const T* left = gpu::address<T>(a, {at.row, 0, at.item});
      const T* right[width];
      T sums[width] = {};
      BATCHLAS_UNROLL
      for (int j = 0; j < width; ++j) right[j] = gpu::address<T>(b, {0, gpu::min(first + j, end - 1), at.item});
      BATCHLAS_UNROLL_BY(2)
      for (int k = 0; k < static_cast<int>(a.cols); ++k, left += a.ld) {
        const T factor = gpu::conj_if(a.conjugate, gpu::load(left));
        BATCHLAS_UNROLL
        for (int j = 0; j < width; ++j) {
          sums[j] = gpu::add_product(sums[j], factor, gpu::conj_if(b.conjugate, gpu::load(right[j])));
          right[j] += b.inc;
        }
      }
      BATCHLAS_UNROLL
      for (int j = 0; j < width; ++j) {
        const Place to{at.row, first + j, at.item};
        const T product = sums[j] * static_cast<gpu::RealOf<T>>(alpha);
        if (to.col < end) write(out, to, c.given() ? product + read<T>(c, to) : product);
      }
    }
  }
};

struct Triangle {
  bool upper = false;
  bool unit = false;
};

/// Solves a x = b for small items on chip, a column to a thread. `x` may be `b`.
struct Substitute {
  View x;
  View a;
  View b;
  Triangle triangle;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(x, x.cols); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const auto n = static_cast<int>(a.rows);
    const int way = triangle.upper ? -1 : 1;
    const int start = triangle.upper ? n - 1 : 0;
    BATCHLAS_ROLLED
    for (int done = 0, i = start; done < n; ++done, i += way) {
      T rest = read<T>(b, {i, at.row, at.item});
      const T* entry = gpu::address<T>(a, {i, start, at.item});
      const T* known = gpu::address<T>(x, {start, at.row, at.item});
      BATCHLAS_UNROLL_BY(2)
      for (int k = 0; k < done; ++k, entry += way * a.ld, known += way * x.inc) {
        rest = gpu::subtract_product(rest, gpu::conj_if(a.conjugate, gpu::load(entry)),
                                     gpu::conj_if(x.conjugate, gpu::load(known)));
      }
      if (!triangle.unit) rest = device::Divisor<T>(gpu::conj_if(a.conjugate, gpu::load(entry))).divide(rest);
      write(x, {i, at.row, at.item}, rest);
    }
  }
};

/// What multiplies the entries below, on and above the diagonal. Where it is 0 they become 0, whatever they were.
struct Weights {
  float lower = 1;
  float diagonal = 1;
  float upper = 1;
};

struct Terms {
  float second = 1;  ///< The factor of the second term.
  Weights weights{};
};

/// x + second y, weighted. A `y` that is not given is 0. Such an `x` is 1, and has no `y`.
struct Add {
  static constexpr const char* name = "add";
  static constexpr bool reads_ahead = true;

  View out;
  View x;
  View y;
  Terms terms;

  template <class T>
  BATCHLAS_DEVICE T entry(Place at) const {
    using R = gpu::RealOf<T>;
    const Weights& weights = terms.weights;
    const R weight = at.row > at.col ? weights.lower : (at.row == at.col ? weights.diagonal : weights.upper);
    const T first = x.given() ? read<T>(x, at) : gpu::make<T>(1);
    const T sum = y.given() ? first + read<T>(y, at) * static_cast<R>(terms.second) : first;
    return weight == 0 ? T{} : sum * weight;
  }
};

/// x times y, or over a real y, and then times z if that is given.
struct Scale {
  static constexpr const char* name = "scale";
  static constexpr bool reads_ahead = true;

  View out;
  View x;
  View y;
  View z;
  bool divides;

  template <class T>
  BATCHLAS_DEVICE T entry(Place at) const {
    const T first = read<T>(x, at);
    const T found = divides ? device::quotient(first, passes::get<gpu::RealOf<T>>(y, at)) : times_entry(first, y, at);
    return z.given() ? times_entry(found, z, at) : found;
  }
};

/// The same as their entries, in vectors, for items that are real and not empty.
template <simd::Isa>
void run_on_reals(const Add& given);
template <simd::Isa>
void run_on_reals(const Scale& given);

/// `marked` where the real mask is not zero, and else `other`. A `marked` that is not given is 0.
struct Choose {
  static constexpr const char* name = "choose";

  View out;
  View mask;
  View marked;
  View other;

  template <class T>
  BATCHLAS_DEVICE T entry(Place at) const {
    if (passes::get<gpu::RealOf<T>>(mask, at) == 0) return read<T>(other, at);
    return marked.given() ? read<T>(marked, at) : T{};
  }
};

/// A row with the inner product of each column of x and the same of y. If x is not given, the sums of y's columns.
struct Dots {
  static constexpr const char* name = "dots";

  View out;
  View x;
  View y;

  template <class T>
  BATCHLAS_DEVICE T entry(Place at) const {
    T sum{};
    BATCHLAS_UNROLL_BY(4)
    for (at.row = 0; at.row < y.rows; ++at.row)
      sum = gpu::add_product(sum, x.given() ? gpu::conj(read<T>(x, at)) : gpu::make<T>(1), read<T>(y, at));
    return sum;
  }
};

/// The power of two that brings a real number other than 0 near 1. It and its reciprocal are in range.
struct UnitFactor {
  static constexpr const char* name = "unit factor";

  View out;
  View size;

  template <class T>
  BATCHLAS_DEVICE T entry(Place at) const {
    using R = gpu::RealOf<T>;
    const R value = passes::get<R>(size, at);
    return gpu::make<T>(value == 0 ? 1 : device::UnitScale<R>(value).factor);
  }
};

/// Each column of `to` is the sum of `terms` columns of `from`, or of those that are left.
struct SumColumns {
  static constexpr const char* name = "sum columns";
  static constexpr int terms = 32;

  AnyMatrix from;
  AnyMatrix to;

  /// A call for each entry.
  BATCHLAS_INLINE AnyMatrix extent() const {
    return AnyMatrix::packed(nullptr, to.dtype, to.rows, to.cols * strip, to.batch);
  }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const int64_t col = at.col / strip;
    const int64_t end = gpu::min(from.cols, (col + 1) * terms);
    T sum{};
    BATCHLAS_UNROLL_BY(4)
    for (int64_t j = col * terms; j < end; ++j) sum = sum + passes::get<T>(from, {at.row, j, at.item});
    passes::put(to, {at.row, col, at.item}, sum);
  }
};

/// Whether a cotangent, which need not be given, has an entry that is not zero.
template <class T, class Group>
BATCHLAS_DEVICE bool is_used(Group& group, const View& g, int64_t item) {
  return passes::any_entry(group, g, [&](int64_t i, int64_t j) { return is_nonzero(read<T>(g, {i, j, item})); });
}

/// Where all cotangents of an item are zero, puts zero for whatever is not finite in its gradients. All but the first
/// gradient need not be given.
struct ClearUnused {
  static constexpr const char* name = "clear unused";
  static constexpr bool real_only = false;

  View gradient;
  View second_gradient;
  View cotangent;
  View second_cotangent;
  View third_cotangent;

  /// Most items are done with after one entry, so a thread takes a larger one than usual.
  BATCHLAS_INLINE GroupNeeds needs() const {
    const int64_t entries = gradient.rows * gradient.cols + cotangent.rows * cotangent.cols;
    return {gradient.dtype, gradient.batch, passes::threads_for(entries / 16), 8};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    if (is_used<T>(group, cotangent, item) || is_used<T>(group, second_cotangent, item) ||
        is_used<T>(group, third_cotangent, item))
      return;
    clear<T>(group, gradient, item);
    clear<T>(group, second_gradient, item);
  }

 private:
  template <class T, class Group>
  BATCHLAS_DEVICE static void clear(Group& group, const View& x, int64_t item) {
    if (x.empty()) return;
    passes::along_rows(group, x, [&](int64_t i, int64_t j) {
      if (!passes::is_finite(read<T>(x, {i, j, item}))) write(x, {i, j, item}, T{});
    });
  }
};

/// Makes the gradient of an item NaN if its cotangent is not zero at one of `places`.
struct FailUsed {
  static constexpr const char* name = "fail used";
  static constexpr bool real_only = false;

  View gradient;
  View cotangent;
  View places;  ///< A real mask, of which an axis of length 1 serves that whole axis. If not given, all places.

  BATCHLAS_INLINE GroupNeeds needs() const {
    const int64_t entries = cotangent.rows * cotangent.cols + gradient.rows * gradient.cols;
    return {gradient.dtype, gradient.batch, passes::threads_for(entries / 16), 8 + places.rows * places.cols};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const auto is_marked = [&](int64_t i, int64_t j) {
      return !places.given() || passes::get<R>(places, {places.rows == 1 ? 0 : i, places.cols == 1 ? 0 : j, item}) != 0;
    };
    const auto fails = [&](int64_t i, int64_t j) {
      return is_marked(i, j) && is_nonzero(read<T>(cotangent, {i, j, item}));
    };
    if (places.given() && !passes::any_entry(group, places, is_marked)) return;
    if (!passes::any_entry(group, cotangent, fails)) return;
    passes::along_rows(group, gradient, [&](int64_t i, int64_t j) {
      write(gradient, {i, j, item}, gpu::make<T>(gpu::Constants<R>::nan));
    });
  }
};

}  // namespace batchlas::adjoints
