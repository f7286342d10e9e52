// Exponentials on a CPU: an item in each SIMD lane, or an item at a time with the products of gemm.
#include <type_traits>

#include "ops/blas/gemm/call.hh"
#include "ops/general/expm/call.hh"
#include "ops/general/expm/kernel_exponential.hh"
#include "ops/general/expm/kernel_scalar.hh"
#include "simd/runs.hh"

namespace batchlas::simd::BATCHLAS_ISA {

template <class R>
BATCHLAS_INLINE Pack<R> into_exponent(Pack<R> x) {
  using Bits = Vector<std::conditional_t<sizeof(R) == 4, uint32_t, uint64_t>>;
  return reinterpret_cast<Vector<R>>(reinterpret_cast<Bits>(x.lanes) << (sizeof(R) == 4 ? 23 : 52));
}

namespace {

/// Packed matrices of scalars or packs, `step` apart, and then the ones of the diagonal.
template <class T>
class Matrices {
 public:
  using R = RealOf<T>;

  Matrices(T* data, int64_t n, int64_t step) : n(n), sum(data), left(data + step), right(data + 2 * step), step_(step) {
    for (int64_t k = 0; k < n; ++k) ones()[k] = R{};
  }

  void each(const auto& visit) {
    for (int64_t at = 0; at < n * n; ++at) visit(sum[at]);
  }

  void each_diagonal(const auto& visit) {
    for (int64_t k = 0; k < n; ++k) visit(sum[k * (n + 1)], ones()[k]);
  }

 protected:
  void prepare_all(const auto prepare) {
    const R* const one = ones();
    for (int64_t j = 0; j < n; ++j) {
      T* const column = sum + j * n;
      const R in_column = one[j];
      _Pragma("GCC ivdep") for (int64_t i = 0; i < n; ++i) {
        prepare(ExponentialEntry<T>{column[i], column[3 * step_ + i], column[4 * step_ + i], column[step_ + i],
                                    column[2 * step_ + i], one[i] + in_column});
      }
    }
  }

  const int64_t n;
  T* const sum;
  T* const left;
  T* const right;

 private:
  R* ones() const { return reinterpret_cast<R*>(sum + ops::expm_matrices * step_); }

  const int64_t step_;
};

template <class P>
[[gnu::noinline]] void subtract_tiles(Tile<P> sum, Tile<P> left, Tile<P> right, int n) {
  for_blocks<2>(0, n, [&]<int Cols>(Constant<Cols>, int j) {
    for_blocks<block_side<P>>(0, n, [&]<int Rows>(Constant<Rows>, int i) {
      Block<P, Rows, Cols> block(sum.from(i, j));
      block.subtract(left.from(i, 0), right.from(0, j), n);
      block.store(sum.from(i, j));
    });
  });
}

template <class P>
class LaneWork : public Matrices<P> {
 public:
  using R = RealOf<P>;
  using Matrices<P>::Matrices, Matrices<P>::each;

  static bool any(MaskOf<P> condition) { return BATCHLAS_ISA::any(condition); }

  R largest() {
    Magnitude<R> seen;
    each([&](P entry) { seen.see(entry); });
    return largest_or_infinity(seen);
  }

  R squares() {
    R total{};
    each([&](P entry) { total = total + norm(entry); });
    return total;
  }

  void multiply(bool wanted, const auto& prepare) {
    this->prepare_all(prepare);
    const int64_t order = this->n;
    if (wanted)
      subtract_tiles<P>({this->sum, 1, order}, {this->left, 1, order}, {this->right, 1, order},
                        static_cast<int>(order));
  }
};

template <class P>
void in_lanes(const ops::Expm& call) {
  const int64_t n = call.order();
  // An odd step keeps the same entry of the five matrices in different sets of the cache.
  const int64_t step = n * n | 1;
  const Lookahead ahead = Lookahead(width_of<P>, 0).add(call.a).add(call.x);
  for_each_group<P>(call.a.batch, 100 + n * n * (40 + 5 * n), ops::expm_matrices * step + n, ahead,
                    [&](Group group, P* scratch) {
                      LaneWork<P> work(scratch, n, step);
                      move_strided<Direction::Load>(call.a, group, Tile<P>{scratch, 1, n}, Part::Whole);
                      report(call.info, group, exponentiate<P, ElementOf<P>>(work, n));
                      move_strided<Direction::Store>(call.x, group, Tile<P>{scratch, 1, n}, Part::Whole);
                    });
}

template <class P>
void of_numbers(const ops::Expm& call) {
  using T = ScalarOf<P>;
  for_each_group<P>(call.a.batch, 20, 0, Lookahead(width_of<P>, 0), [&](Group group, P* /*scratch*/) {
    P numbers = load_run<P>(call.a.item<T>(group.first), call.a.stride, group.count);
    report(call.info, group, exponentiate_number<P, ElementOf<P>>(numbers));
    if (group.count == width_of<P> && call.x.stride == 1) return store_run(call.x.item<T>(group.first), numbers);
    for (int lane = 0; lane < group.count; ++lane)
      gpu::store(call.x.item<T>(group.first + lane), in_lane(numbers, lane));
  });
}

template <class T>
class ItemWork : public Matrices<T> {
 public:
  using R = RealOf<T>;

  ItemWork(DType dtype, T* data, int64_t n, int64_t step) : Matrices<T>(data, n, step), dtype_(dtype) {}

  static bool any(bool condition) { return condition; }

  [[gnu::noinline]] R largest() {
    Magnitude<Pack<R>> seen;
    each_pack([&](Pack<R> entries) { seen.see(entries); });
    const Pack<R> lanes = largest_or_infinity(seen);
    R most = 0;
    for (int lane = 0; lane < Pack<R>::width; ++lane) most = max(most, lanes.lanes[lane]);
    return most;
  }

  [[gnu::noinline]] R squares() {
    Pack<R> total{};
    each_pack([&](Pack<R> entries) { total = total + entries * entries; });
    return sum_of_lanes(total);
  }

  void multiply(bool wanted, const auto& prepare) {
    this->prepare_all(prepare);
    if (wanted) subtract();
  }

 private:
  /// The real numbers of `sum`, and zeros after the last.
  void each_pack(const auto& visit) const {
    const R* const reals = reinterpret_cast<const R*>(this->sum);
    const int64_t count = this->n * this->n * parts<T>;
    int64_t at = 0;
    for (; at + Pack<R>::width <= count; at += Pack<R>::width) visit(read<Pack<R>>(reals + at));
    Pack<R> rest{};
    for (int lane = 0; at + lane < count; ++lane) rest.lanes[lane] = reals[at + lane];
    visit(rest);
  }

  [[gnu::noinline]] void subtract() const {
    const auto view = [&](T* data) { return AnyMatrix{data, dtype_, this->n, this->n, 1, 1, this->n, 0}; };
    const ops::Product product{.a = view(this->left),
                               .b = view(this->right),
                               .c = view(this->sum),
                               .out = view(this->sum),
                               .alpha = {-1},
                               .beta = {1}};
    if (this->n <= max_order) return ops::product_micro<Isa::BATCHLAS_ISA>(product, {});
    ops::product_blocked<Isa::BATCHLAS_ISA>(product, {});
  }

  DType dtype_;
};

template <class T>
void one_item(const ops::Expm& call, int64_t item, T* room, int64_t step) {
  const int64_t n = call.a.rows_of(item);
  int32_t info = 0;
  if (n > 0) {
    ItemWork<T> work(call.dtype(), room, n, step);
    for (int64_t j = 0; j < n; ++j) {
      const T* const from = gpu::address<T>(call.a, {0, j, item});
      for (int64_t i = 0; i < n; ++i) room[i + j * n] = gpu::load(from + i * call.a.inc);
    }
    info = static_cast<int32_t>(exponentiate<T, RealOf<T>>(work, n));
    for (int64_t j = 0; j < n; ++j) {
      T* const to = gpu::address<T>(call.x, {0, j, item});
      for (int64_t i = 0; i < n; ++i) gpu::store(to + i * call.x.inc, room[i + j * n]);
    }
  }
  if (call.info != nullptr) call.info[item] = info;
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::expm_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Expm& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(),
            [&]<class P>(P) { call.order() == 1 ? of_numbers<P>(call) : in_lanes<P>(call.by_columns()); });
}

template <>
void batchlas::ops::expm_in_room<batchlas::simd::Isa::BATCHLAS_ISA>(const Expm& call, void* room) {
  using namespace simd::BATCHLAS_ISA;
  const Expm turned = call.by_columns();
  const int64_t n = call.order();
  const int64_t bytes = expm_room(call);
  const simd::Loop loop{call.a.batch, 2000 + n * n * (10 + n / 2),
                        room == nullptr ? static_cast<std::size_t>(bytes) : 0};
  gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
      void* const own = room == nullptr ? scratch : static_cast<char*>(room) + begin * bytes;
      for (int64_t item = begin; item < end; ++item) one_item(turned, item, static_cast<T*>(own), expm_step(call));
    });
  });
}

template <>
void batchlas::ops::expm_items<batchlas::simd::Isa::BATCHLAS_ISA>(const Expm& call, const select::Knobs&) {
  expm_in_room<simd::Isa::BATCHLAS_ISA>(call, nullptr);
}
