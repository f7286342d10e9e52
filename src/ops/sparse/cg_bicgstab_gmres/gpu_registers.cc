// CG and BiCGSTAB with a block for each item. A thread keeps a few rows of every vector in its registers, and of A in
// shared memory, where the vector that A multiplies is too. Global memory is read once, but for the true residuals.
#include "ops/sparse/cg_bicgstab_gmres/gpu_rows.hh"

namespace batchlas::ops {
namespace {

template <class T, KrylovMethod Method>
class RegisterEngine {
 public:
  using Lane = T;
  using R = gpu::RealOf<T>;
  static constexpr int rows = sizeof(T) == 16 ? 2 : 4;
  using Strip = RowStrip<T, uint16_t, rows>;

  struct Vector {
    T each[rows];
    BATCHLAS_DEVICE T& operator[](int i) { return each[i]; }
  };

  BATCHLAS_DEVICE RegisterEngine(gpu::Block block, const Krylov& call, int room)
      : block_(block),
        call_(call),
        totals_(block),
        strip_{block,
               {call.a, block.index()},
               block.thread(),
               call.a.rows,
               reinterpret_cast<typename Strip::Piece*>(seen() + rows * block.threads()) + block.thread(),
               reinterpret_cast<typename Strip::Places*>(seen() + rows * (block.threads() * (1 + room) + room)) +
                   block.thread(),
               block.threads() + 1,
               room} {}

  BATCHLAS_DEVICE static constexpr KrylovMethod method() { return Method; }
  BATCHLAS_DEVICE static Vector vector(int /*index*/) { return {}; }
  BATCHLAS_DEVICE static T spread(T number) { return number; }
  BATCHLAS_DEVICE bool leads() const { return block_.thread() == 0; }
  BATCHLAS_DEVICE T weighted(int i, T value) { return value * weights_[i]; }
  BATCHLAS_DEVICE static constexpr bool sweeps() { return false; }
  BATCHLAS_DEVICE static void sweep() {}
  BATCHLAS_DEVICE T exposed(int i) const { return seen()[row(i)]; }

  BATCHLAS_DEVICE T load(const AnyMatrix& operand, int i) const {
    return row(i) < call_.a.rows ? passes::get<T>(operand, {row(i), 0, block_.index()}) : T{};
  }
  BATCHLAS_DEVICE void store(const AnyMatrix& operand, int i, T value) const {
    if (row(i) < call_.a.rows) passes::put(operand, {row(i), 0, block_.index()}, value);
  }

  template <class Body>
  BATCHLAS_DEVICE static void each(const Body& body) {
    BATCHLAS_UNROLL
    for (int i = 0; i < rows; ++i) body(i);
  }

  template <int Count, class Combine, class Body>
  BATCHLAS_DEVICE Reals<R, Count> reduce(Combine combine, const Body& body) {
    Reals<R, Count> mine{};
    each([&](int i) { body(i, mine); });
    return totals_.combined(mine, combine);
  }

  template <class Body>
  BATCHLAS_DEVICE void expose(const Body& body) {
    each([&](int i) { seen()[row(i)] = body(i); });
    block_.sync();
  }

  template <int Count, class Body>
  BATCHLAS_DEVICE Reals<R, Count> multiply(Vector& out, const Body& body) {
    PlainSum<T> sums[rows];
    strip_.multiply(extent_, scale_, seen(), sums);
    each([&](int i) { out[i] = sums[i].sum; });
    return reduce<Count>(Adding{}, body);
  }

  BATCHLAS_DEVICE R subtract_product(Vector& r) {
    TwofoldSum<T> sums[rows];
    strip_.multiply(extent_, scale_, seen(), sums);
    return reduce<1>(Adding{}, [&](int i, Reals<R, 1>& totals) {
      r[i] = sums[i].taken_from(r[i]);
      totals[0] += sums[i].size * sums[i].size;
    })[0];
  }

  BATCHLAS_DEVICE R prepare() {
    RowSurvey<T> surveys[rows];
    extent_ = strip_.copy(surveys);
    const R largest = reduce<1>(TakingLarger{},
                                [&](int i, Reals<R, 1>& most) { most[0] = gpu::max(most[0], surveys[i].largest); })[0];
    scale_ = device::UnitScale<R>(largest).factor;
    each([&](int i) { weights_[i] = surveys[i].diagonal; });
    strip_.rescale(extent_, scale_, weights_.each);
    if (!call_.jacobi) each([&](int i) { weights_[i] = gpu::make<T>(1); });
    return largest;
  }

 private:
  BATCHLAS_DEVICE T* seen() const { return block_.shared<T>(BlockTotals<R>::bytes); }
  BATCHLAS_DEVICE int row(int i) const { return block_.thread() + i * block_.threads(); }

  gpu::Block block_;
  const Krylov& call_;
  BlockTotals<R> totals_;
  Strip strip_;
  typename Strip::Extent extent_{};
  R scale_ = 1;
  Vector weights_{};
};

template <class T, KrylovMethod Method>
struct RegisterKernel {
  static constexpr int max_threads = sizeof(T) == 4 ? 768 : 512;
  static constexpr int max_registers = sizeof(T) == 4 ? 80 : 128;

  Krylov call;
  int room;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const AnyCsr& a = call.a;
    if (block.thread() == 0 && a.values.inc == 1 && a.values.rows < 1 << 16) {
      block.prefetch(a.row_offsets.item<int32_t>(block.index()), static_cast<int>(4 * a.rows));
      block.prefetch(a.column_indices.item<int32_t>(block.index()), static_cast<int>(4 * a.values.rows));
      block.prefetch(a.values.item<T>(block.index()), static_cast<int>(sizeof(T) * a.values.rows));
    }
    RegisterEngine<T, Method> engine(block, call, room);
    Refinement<T, RegisterEngine<T, Method>>(engine, call).solve(block.index());
  }
};

/// As many blocks share a multiprocessor as leave room for average rows. What memory is then left goes to longer ones.
template <class T, KrylovMethod Method>
Refusal launch(const gpu::Stream& stream, const Krylov& call) {
  using Kernel = RegisterKernel<T, Method>;
  constexpr int rows = RegisterEngine<T, Method>::rows;
  const int64_t threads = rounded_up(larger((call.a.rows + rows - 1) / rows, 1), stream.limits.width);
  if (threads > Kernel::max_threads) return "the order is above its limit";
  const int64_t fixed = BlockTotals<gpu::RealOf<T>>::bytes + rows * threads * int64_t{sizeof(T)};
  const int64_t each_entry = rows * (threads + 1) * int64_t{sizeof(T) + sizeof(uint16_t)};
  int64_t blocks = Kernel::max_threads / threads;
  while (blocks > 1 && shared_for_each_of(stream.limits, blocks) < fixed + least_room(call.a, blocks) * each_entry)
    --blocks;
  const int64_t spare = larger(shared_for_each_of(stream.limits, blocks) - fixed, 0);
  const int64_t room = smaller(spare / each_entry, 2 * mean_row_length(call.a));
  return gpu::launch(stream, {call.x.batch, static_cast<int>(threads), static_cast<int>(fixed + room * each_entry)},
                     Kernel{call, static_cast<int>(room)});
}

}  // namespace

Refusal krylov_registers(const gpu::Stream& stream, const Krylov& call, const select::Knobs& /*knobs*/) {
  if (call.factors.given()) return "it takes no incomplete factors";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return call.method == KrylovMethod::Cg ? launch<T, KrylovMethod::Cg>(stream, call)
                                           : launch<T, KrylovMethod::Bicgstab>(stream, call);
  });
}

}  // namespace batchlas::ops
