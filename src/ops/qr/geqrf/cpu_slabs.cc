// An item in slabs, whose columns are scaled as in cpu.cc. A slab is halved until its rows are single vectors. There
// each lane has a column, so one pass over the rows applies a reflector and finds all the dot products of the next.
#include "batchlas/device/detail/reflector.hh"
#include "ops/blas/gemm/kernel_slabs.hh"
#include "ops/qr/geqrf/call.hh"
#include "ops/qr/ormqr/cpu_block.hh"
#include "simd/column_blocks.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// i x, for complex numbers with their parts in turn.
template <class V>
BATCHLAS_INLINE V times_i(V x) {
  return shuffle<SwapParts>(x, x) * repeated<V>(decltype(+x[0]){-1}, decltype(+x[0]){1});
}

/// Subtracts from each row its entry before column `Next` times `weights`, if there is one. Returns the dot products of
/// column `Next` with all, below the first row.
template <class T, int Next, class V>
V reflect_rows(V* x, int64_t rows, V weights) {
  constexpr int together = 4 / parts<T>;
  constexpr int64_t piece = 64;
  const V turned = is_complex_v<T> ? times_i(weights) : V{};
  const auto reflected = [&](int64_t i) __attribute__((always_inline)) {
    if constexpr (Next > 0) {
      const T entry = read<T>(reinterpret_cast<const T*>(x + i) + Next - 1);
      return x[i] =
                 is_complex_v<T> ? x[i] - weights * real(entry) - turned * imag(entry) : x[i] - weights * real(entry);
    } else {
      return x[i];
    }
  };
  reflected(0);
  V total{};
  for (int64_t first = 1; first < rows; first += piece) {
    V sums[4] = {};
    const auto add = [&](int64_t i, V* own) __attribute__((always_inline)) {
      const V row = reflected(i);
      own[0] += row * shuffle<OneLane<Next * parts<T>>>(row, row);
      if constexpr (is_complex_v<T>) own[1] += row * shuffle<OneLane<2 * Next + 1>>(row, row);
    };
    const int64_t end = min(first + piece, rows);
    int64_t i = first;
    _Pragma("GCC unroll 1") for (; i + together <= end; i += together) {
      BATCHLAS_STRAIGHT
      for (int k = 0; k < together; ++k) add(i + k, sums + k * parts<T>);
    }
    _Pragma("GCC unroll 1") for (; i < end; ++i) add(i, sums);
    total += (sums[0] + sums[2]) + (is_complex_v<T> ? -times_i(sums[1] + sums[3]) : sums[1] + sums[3]);
  }
  return total;
}

/// The factorisation of one slab, from its diagonal down.
template <class T>
class SlabQr {
 public:
  using V = typename Slab<T>::V;

  /// `leaf` has room for a vector of each row.
  SlabQr(const ReflectorBlock<T>& block, const AnyMatrix& taus, const V* units, V* leaf)
      : block_(block), taus_(taus), units_(units), leaf_(leaf) {}

  /// Factorises vectors `first` to `last` − 1. If their block is `applied` later, it completes their Gram matrix.
  void factorise(int first, int last, bool applied) {  // NOLINT(misc-no-recursion): at most five deep
    if (last - first == 1) return finish(first);
    const int middle = (first + last + 1) / 2;
    factorise(first, middle, true);
    if (column(first) < column(middle))
      block_.apply(column(first), column(middle), block_.vectors().part(middle, last));
    factorise(middle, last, applied);
    if (applied && column(middle) < column(last)) block_.multiply_out(column(middle), column(last), first, middle);
  }

  /// The results in the rows of the diagonal, where the slab has ones and zeros in place of R.
  Slab<T> square() { return {square_, block_.vectors().vectors}; }

 private:
  using R = Pack<RealOf<T>>;
  static constexpr int lanes = Slab<T>::lanes;

  /// The reflectors before a vector.
  int column(int vector) const { return min(vector * lanes, block_.count()); }

  template <int... Next>
  static V reflect(int next, V* x, int64_t rows, V weights, Sequence<Next...>) {
    static constexpr V (*passes[])(V*, int64_t, V) = {reflect_rows<T, Next, V>...};
    return passes[next](x, rows, weights);
  }

  void finish(int vector) {
    if (column(vector) < column(vector + 1)) factorise_leaf(vector);
    const R columns = Slab<T>::columns(vector);
    for (int row = 0; row < block_.count(); ++row) {
      const R entries = block_.vectors()(row, vector);
      square()(row, vector) = select(columns < R(row), entries, entries * R(units_[vector])).lanes;
    }
    block_.complete(vector);
  }

  /// A column is scaled into its reflector only at the end, so that a step treats every lane alike.
  void factorise_leaf(int vector) const {
    const int top = column(vector);
    const int steps = column(vector + 1) - top;
    const int64_t rows = block_.rows() - top;
    const Slab<T> own = block_.vectors().part(vector, vector + 1).from(top);
    const Slab<T> gram = block_.gram().part(vector, vector + 1).from(top);
    V* const x = leaf_;
    for (int64_t i = 0; i < rows; ++i) x[i] = own(i, 0);

    const R columns = Slab<T>::columns(0);
    const auto entry = [](const V& entries, int lane) { return read<T>(reinterpret_cast<const T*>(&entries) + lane); };
    const V one = is_complex_v<T> ? repeated<V, RealOf<T>>(1, 0) : R(1).lanes;
    R real_scales{};
    R imag_scales{};
    V weights{};
    for (int k = 0; k < steps; ++k) {
      const V dots = reflect(k, x + k, rows - k, weights, sequence<lanes>());
      const Reflector<T> reflector(entry(x[k], k), real(entry(dots, k)));
      const V products = gram(k, 0) = x[k] + scaled(dots, conj(reflector.scale));
      const V change = select(columns > R(k), R(scaled(products, conj(reflector.tau))), R(0)).lanes;
      weights = scaled(change, reflector.scale);
      const auto is_own = columns == R(k);
      x[k] = select(is_own, R(one * reflector.beta), R(x[k] - change)).lanes;
      real_scales = select(is_own, R(real(reflector.scale)), real_scales);
      imag_scales = select(is_own, R(imag(reflector.scale)), imag_scales);
      passes::put(taus_, {top + k, 0, 0}, reflector.tau);
    }

    const auto finished = [&](V entries) {
      const V product = entries * real_scales.lanes;
      return is_complex_v<T> ? product + times_i(entries) * imag_scales.lanes : product;
    };
    for (int k = 0; k < steps; ++k) {
      gram(k, 0) = finished(gram(k, 0));
      own(k, 0) = select(columns < R(k), R(finished(x[k])), R(x[k])).lanes;
    }
    for (int64_t i = steps; i < rows; ++i) own(i, 0) = finished(x[i]);
  }

  const ReflectorBlock<T>& block_;
  const AnyMatrix& taus_;
  const V* units_;
  V* leaf_;
  V square_[ReflectorBlock<T>::room];
};

/// Scales each column by a power of two, and gives what undoes that. One that is not finite becomes NaN.
template <class T, class V>
void normalise(const Slab<T> slab, int64_t rows, V* units) {
  using R = Pack<RealOf<T>>;
  for (int vector = 0; vector < slab.vectors; ++vector) {
    R sizes[2] = {};
    for (int64_t row = 0; row < rows; row += 2) {
      sizes[0] = max(sizes[0], power_of_two_below(R(slab(row, vector))));
      sizes[1] = max(sizes[1], power_of_two_below(R(slab(min(row + 1, rows - 1), vector))));
    }
    R size = max(sizes[0], sizes[1]);
    if constexpr (is_complex_v<T>) size = max(size, R(shuffle<SwapParts>(size.lanes, size.lanes)));
    const auto extreme = (size < R(0x1p-8)) | (size > R(0x1p16));
    const UnitScale<R> scale(select(extreme, size, R(1)));
    units[vector] = scale.inverse.lanes;
    const R factor = scale.factor + size * R(0);
    for (int64_t row = 0; row < (any(extreme) ? rows : 0); ++row) slab(row, vector) *= factor.lanes;
  }
}

template <class T, class V>
void factor_item(const ops::Geqrf& call, const Slabs<T>& slabs, V* spare) {
  constexpr int64_t width = Slabs<T>::width;
  const int64_t m = call.a.rows;
  V* const units = spare + m;
  V* const grams = units + slabs.count() * slab_vectors;
  const ops::Ormqr reflectors{.v = {}, .tau = call.tau, .c = {}, .out = call.out, .adjoint = true};
  const auto block = [&](int64_t k) { return ReflectorBlock<T>(reflectors, slabs, k, grams); };
  const auto top_of = [&](int64_t j) { return min(j * width, call.tau.rows); };
  const auto store_rows = [&](const Slab<T>& from, int64_t j, int64_t begin, int64_t end) {
    const AnyMatrix to = slabs.part_of(call.out, j);
    if (begin < end) from.store(to.block(begin, 0, end - begin, to.cols));
  };
  const auto store_top = [&](int64_t j) {
    slabs[j].for_each(top_of(j), [&](V& x, int64_t /*row*/, int vector) { x *= units[j * slab_vectors + vector]; });
    store_rows(slabs[j], j, 0, top_of(j));
  };
  const auto load = [&](int64_t j) {
    slabs[j].load(slabs.part_of(call.a, j));
    normalise(slabs[j], m, units + j * slab_vectors);
  };
  const auto factor = [&](int64_t k) {
    const ReflectorBlock<T> own = block(k);
    const AnyMatrix taus = rows_from(call.tau, top_of(k));
    SlabQr<T> qr(own, taus, units + k * slab_vectors, spare);
    store_top(k);
    qr.factorise(0, own.vectors().vectors, k + 1 < slabs.count());
    store_rows(qr.square(), k, top_of(k), top_of(k + 1));
    store_rows(slabs[k].from(top_of(k + 1)), k, top_of(k + 1), m);
  };
  const auto update = [&](int64_t k, int64_t j) { block(k).apply(slabs[j]); };
  const auto store = [&](int64_t j) {
    if (j * width >= call.tau.rows) store_top(j);
  };
  slabs.factorise(load, factor, update, store);
}

template <class T>
void by_slabs(const ops::Geqrf& call) {
  const int64_t vectors = call.a.rows + Slabs<T>::count_for(call.a.cols) * slab_vectors +
                          Slabs<T>::count_for(call.tau.rows) * ReflectorBlock<T>::room;
  const auto each = [&](int64_t item, const Slabs<T>& slabs, auto* spare) {
    factor_item({call.a.active(item), call.out.active(item), call.tau.active(item)}, slabs, spare);
  };
  Slabs<T>::for_each_item(call.a, call.out, call.a.rows * call.a.cols * call.tau.rows * 5 / 8, vectors * vector_bytes,
                          each);
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::geqrf_slabs<batchlas::simd::Isa::BATCHLAS_ISA>(const Geqrf& call, const select::Knobs&) {
  gpu::with_scalar(call.dtype(), [&]<class T>(T) { simd::BATCHLAS_ISA::by_slabs<T>(call); });
}
