// One-sided Jacobi with an item in each SIMD lane, until the slowest has converged. The steps around the sweeps take
// one item at a time.
#include "ops/svd/gesvd/kernel_jacobi.hh"
#include "simd/group.hh"
#include "simd/runs.hh"
#include "simd/tile.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

struct OneThread {
  static constexpr int lane() { return 0; }
  static constexpr int size() { return 1; }
  static void sync() {}
  static bool any(bool vote) { return vote; }
};

/// Rotates the columns of `g`, and the `v_rows` rows below them. Returns the lanes that have not converged.
template <class P>
MaskOf<P> iterate(Tile<P> g, int rows, int cols, int v_rows, RealOf<P> orthogonal, RealOf<P> noticeable) {
  MaskOf<P> working = !MaskOf<P>{};
  for (int sweep = 0; sweep < ops::svd_sweep_limit && any(working); ++sweep) {
    MaskOf<P> noticed{};
    // Successive pairs are disjoint, so the processor overlaps them.
    for (int round = 1; round < 2 * cols; ++round) {
      for (int p = 0; p < cols; ++p) {
        const int q = p ^ round;
        if (q < p || q >= cols) continue;
        ops::ColumnPair<P> pair;
        for (int i = 0; i < rows; ++i) pair.see(g(i, p), g(i, q));
        const MaskOf<P> needed = working & pair.template needs_rotation<ElementOf<P>>(orthogonal);
        if (!any(needed)) continue;
        const Rotation<P> rotation = JacobiRotation<P>(needed, pair.xx, pair.yx, pair.yy).rotation;
        noticed = noticed | (needed & pair.is_noticeable(noticeable, rotation));
        const device::SteadyRotation<P> steady(rotation);
        for (int i = 0; i < rows + v_rows; ++i) {
          P x = g(i, p);
          P y = g(i, q);
          steady.apply(x, y);
          g(i, p) = x;
          g(i, q) = y;
        }
      }
    }
    working = noticed;
  }
  return working;
}

template <class P>
void decompose(const ops::Gesvd& call) {
  using T = ScalarOf<P>;
  using E = ElementOf<P>;
  const auto rows = static_cast<int>(call.long_side());
  const auto cols = static_cast<int>(call.short_side());
  const int v_rows = call.wants_right() ? cols : 0;
  const ops::SvdLayout layout(call, round_up(rows, quad), round_up(cols, quad));
  const int64_t packs = Tile<P>::size(rows + v_rows, cols);
  const auto decompose_group = [&](Group group, P* scratch) {
    const auto tile = Tile<P>::column_major(scratch, rows + v_rows);
    char* const memory = reinterpret_cast<char*>(scratch + packs);
    const auto each_entry = [&](const ops::SvdItem<T>& item, const auto& visit) {
      for (int j = 0; j < item.cols(); ++j) {
        for (int i = 0; i < item.rows(); ++i) visit(tile(i, j), item.g()(i, j));
        for (int i = 0; i < min(v_rows, item.cols()); ++i) visit(tile(rows + i, j), item.v()(i, j));
      }
    };
    const auto each_of = [](const AnyMatrix& a, const auto& visit) {
      for (int j = 0; j < a.cols; ++j) {
        for (int i = 0; i < a.rows; ++i) visit(i, j);
      }
    };
    OneThread thread;
    E units[width_of<P>];
    RealOf<P> orthogonal{};
    RealOf<P> noticeable{};
    __builtin_memset(static_cast<void*>(scratch), 0, packs * sizeof(P));
    for (int lane = 0; lane < group.count; ++lane) {
      const ops::SvdItem<T> item(call, layout, group.first + lane, memory);
      __builtin_memset(memory, 0, layout.notes_offset);
      each_of(call.a, [&](int i, int j) { item.load(i, j); });
      units[lane] = item.start(thread);
      each_entry(item, [&](P& pack, T value) {
        part_of(pack, parts<P> - 1).lanes[lane] = imag(value);
        part_of(pack, 0).lanes[lane] = real(value);
      });
      const ops::SvdLimits<E> limits(item.rows(), item.cols());
      orthogonal.lanes[lane] = limits.orthogonal;
      noticeable.lanes[lane] = limits.noticeable;
    }
    const MaskOf<P> working = iterate(tile, rows, cols, v_rows, orthogonal, noticeable);
    for (int lane = 0; lane < group.count; ++lane) {
      const ops::SvdItem<T> item(call, layout, group.first + lane, memory);
      if (call.a.ragged()) __builtin_memset(memory, 0, layout.notes_offset);
      each_entry(item, [&](const P& pack, T& value) { value = in_lane(pack, lane); });
      item.finish(thread, units[lane], working.bits[lane] == 0);
      each_of(call.u, [&](int i, int j) { item.store(false, i, j); });
      each_of(call.v, [&](int i, int j) { item.store(true, i, j); });
    }
  };
  for_each_group<P>(call.a.batch, 10 * cols * cols * (rows + cols + 30), packs + layout.bytes / int{sizeof(P)} + 1,
                    Lookahead(0, 0), decompose_group);
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::gesvd_lanes_jacobi<batchlas::simd::Isa::BATCHLAS_ISA>(const Gesvd& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { decompose<P>(call); });
}
