// An item in each SIMD lane. The lanes chase their bulges in step, and each has its own block and shifts.
#include "ops/general/geev/kernel_solve.hh"
#include "simd/sorted_groups.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// As `OneItem`, for the items of a pack. Each lane may have its own row and column.
template <class R>
class LaneItems {
 public:
  R order{};

  void add(const AnyMatrix& a, int64_t item) {
    items_[count_] = item;
    order.lanes[count_++] = static_cast<ElementOf<R>>(a.rows_of(item));
  }

  template <class P, class Index>
  P get(const AnyMatrix& a, Index row, Index col) const {
    P value{};
    for_each_lane<P>(!MaskOf<R>{}, a, R(row), R(col), [&](int lane, const ElementOf<R>* entry) {
      for (int part = 0; part < parts<P>; ++part) part_of(value, part).lanes[lane] = entry[part];
    });
    return value;
  }

  template <class P, class Index>
  void put(MaskOf<R> wanted, const AnyMatrix& a, Index row, int col, P value) const {
    for_each_lane<P>(wanted, a, R(row), R(col), [&](int lane, ElementOf<R>* entry) {
      for (int part = 0; part < parts<P>; ++part) entry[part] = part_of(value, part).lanes[lane];
    });
  }

  void report(int32_t* list, R value) const {
    for (int lane = 0; list != nullptr && lane < count_; ++lane)
      list[items_[lane]] = static_cast<int32_t>(value.lanes[lane]);
  }

 private:
  template <class P>
  void for_each_lane(MaskOf<R> wanted, const AnyMatrix& a, R row, R col, const auto& move) const {
    wanted = wanted & (max(row, col) < order);
    const auto rows = to_integers(row);
    const auto cols = to_integers(col);
    auto* const data = static_cast<ElementOf<R>*>(a.data);
    const int64_t inc = a.inc * parts<P>;
    const int64_t ld = a.ld * parts<P>;
    const int64_t stride = a.stride * parts<P>;
    // Which lanes are wanted cannot be predicted, so the others use a dummy in place of a branch.
    ElementOf<R> dummy[2] = {};
    _Pragma("GCC unroll 1") for (int lane = 0; lane < width_of<R>; ++lane) {
      const auto address = reinterpret_cast<uintptr_t>(data) +
                           (items_[lane] * stride + rows[lane] * inc + cols[lane] * ld) * sizeof *data;
      const auto own = static_cast<uintptr_t>(wanted.bits[lane]);
      // NOLINTNEXTLINE(performance-no-int-to-ptr): a choice between pointers would become a branch
      move(lane, reinterpret_cast<ElementOf<R>*>((address & own) | (reinterpret_cast<uintptr_t>(dummy) & ~own)));
    }
  }

  int64_t items_[width_of<R>]{};
  int count_ = 0;
};

template <class P>
struct PackRoom {
  using R = RealOf<P>;

  Tile<P> h;
  Tile<P> z;
  R* scale;
  R* source;
  R* place;
  R* in_row;
  R* in_column;
  Complex<R>* x;

  PackRoom(P* memory, int n)
      : h(Tile<P>::column_major(memory, n)),
        z(Tile<P>::column_major(memory + Tile<P>::size(n, n), n)),
        scale(reinterpret_cast<R*>(memory + 2 * Tile<P>::size(n, n))),
        source(scale + n),
        place(source + n),
        in_row(place + n),
        in_column(in_row + n),
        x(reinterpret_cast<Complex<R>*>(in_column + n)) {}

  static int64_t size(int n) { return 2 * Tile<P>::size(n, n) + int64_t{balancing_lists + 3} * n; }

  PlainVector<Complex<R>> vector(int /*j*/, MaskOf<P> /*paired*/) const { return {x}; }
};

template <class P>
[[gnu::noinline, gnu::flatten]] void solve(const ops::OnChip& call, const LaneItems<RealOf<P>>& items, P* scratch) {
  const SoleLane<RolledLoops, RealOf<P>> crew;
  const int n = crew.most(items.order, static_cast<int>(call.order()));
  PackRoom<P> room(scratch, n);
  solve_general<P>(crew, items, room, call, n);
}

template <class P>
void solve_all(const ops::OnChip& call) {
  const auto n = static_cast<int>(call.order());
  const int64_t cycles = int64_t{n} * n * (300 + (call.accumulates() ? 20 : 8) * n) + 200;
  const auto solve_group = [&](int count, const auto& item, P* scratch) {
    LaneItems<RealOf<P>> items;
    for (int lane = 0; lane < count; ++lane) items.add(call.a, item(lane));
    solve(call, items, scratch);
  };
  if (call.a.ragged()) {
    // The compiler copies the last turn of some loops and fuses other products there, so padding would change bits.
    const auto order = [&](int64_t item) { return call.a.rows_of(item); };
    return for_each_sorted_group<P>(call.a, cycles, PackRoom<P>::size(n), order, [&](auto& group) {
      solve_group(group.count(), [&](int lane) { return group.item(lane); }, group.scratch());
    });
  }
  for_each_group<P>(call.a.batch, cycles, PackRoom<P>::size(n), Lookahead(0, 0), [&](Group group, P* scratch) {
    solve_group(group.count, [&](int lane) { return group.first + lane; }, scratch);
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::general_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const OnChip& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { solve_all<P>(call); });
}
