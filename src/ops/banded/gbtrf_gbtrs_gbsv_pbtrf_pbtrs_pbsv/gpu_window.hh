// The factorisation of a narrow band. A team slides a window down its item: each lane keeps one of the rows below the
// pivot in registers, with the entry of one right-hand side before it, and shifts the row left at every step. A block
// is one subgroup, and takes its items' rows through a tile of slots in shared memory. Each step takes in the row in
// one slot, and leaves a finished row of the factors in the slot before.
//
// The first steps have negative numbers and a window of zeros, so they only fill it.
#pragma once

#include "batchlas/gpu/opaque.hh"
#include "batchlas/gpu/shared_base.hh"
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/gpu_lines.hh"

namespace batchlas::ops {

/// What a step needs of the plan, which the kernel keeps in registers.
struct WindowShape {
  int n;
  int below;
  int pitch;
  bool conjugated;
};

struct WindowPlan {
  Lines rows;
  Lines results[2];  ///< The rows of U and the columns of L. For Cholesky's factor, the first has its columns.
  bool packed;       ///< The first of those are scratch, with no gaps between them.
  AnyMatrix b;       ///< One right-hand side, and where it goes after the forward substitution. Need not be given.
  AnyMatrix y;
  int32_t* pivots;
  int32_t* info;
  int64_t batch;
  int below;
  int pitch;
  int item_pitch;
  bool conjugated;
};

/// `Window` has the lane's state, and `step(team, shape, k, slot)`, which says whether the pivot was sound.
template <class T, class Window>
struct WindowKernel {
  static constexpr int lanes = Window::lanes;
  static constexpr int max_threads = 64;
  /// In a slot, the multipliers of LU start here, and the pivot follows them.
  static constexpr int tail = Window::Row::size;

  WindowPlan plan;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const auto team = block.team<lanes>();
    const int n = plan.rows.n;
    const int height = plan.rows.height;
    const auto items = BlockItems::of(block.index(), block.threads() / lanes, plan.batch);
    const int64_t item = items.first + team.index();
    const bool present = team.index() < items.count;
    T* const slots = gpu::as_shared_base(block.shared<T>() + team.index() * plan.item_pitch);
    const auto tile = [&](int place) {
      return LocalLines<T>{block.shared<T>() + place, plan.pitch, 1, plan.item_pitch};
    };
    const WindowShape shape{gpu::opaque(n), gpu::opaque(plan.below), gpu::opaque(plan.pitch), plan.conjugated};
    Window window(team.lane());
    uint32_t failure = UINT32_MAX;
    BATCHLAS_ROLLED
    for (int top = -plan.below; top < n; top += height) {
      block.sync();
      if (top == -plan.below || !plan.rows.is_full(top + plan.below)) {
        BATCHLAS_ROLLED
        for (int q = team.lane(); q < plan.item_pitch / Chunk<T>::size; q += lanes)
          reinterpret_cast<Chunk<T>*>(slots)[q] = {};
        block.sync();
      }
      plan.rows.start_load(block, items, top + plan.below, tile(plan.pitch + 1));
      if (present && plan.b.given()) start_side(block, team.lane(), item, top + plan.below, slots + plan.pitch);
      block.finish_copies();
      const int count = gpu::min(height, n - top);
      T* slot = slots;
      BATCHLAS_ROLLED
      for (int k = top; k < top + count; ++k, slot += shape.pitch) {
        const bool sound = window.step(team, shape, k, slot);
        failure = gpu::min(failure, sound ? UINT32_MAX : static_cast<uint32_t>(k) | (k < 0 ? UINT32_MAX : 0));
      }
      block.sync();
      if (top + count <= 0) continue;
      if (plan.packed) store_packed(block, items, top, count);
      BATCHLAS_ROLLED
      for (int part = plan.packed ? 1 : 0; part < Window::results; ++part)
        plan.results[part].store(block, items, top, tile(part == 0 ? 1 : tail));
      if (present) store_vectors(team.lane() + gpu::max(-top, 0), item, top, count, slots);
    }
    if (present && team.lane() == 0 && plan.info != nullptr) plan.info[item] = static_cast<int32_t>(failure + 1);
  }

 private:
  BATCHLAS_DEVICE void start_side(gpu::Block block, int lane, int64_t item, int top, T* slots) const {
    const T* from = gpu::address<T>(plan.b, {top + lane, 0, item});
    const int count = gpu::min(plan.rows.height, plan.rows.n - top);
    BATCHLAS_UNROLL_BY(2)
    for (int r = 0; r < plan.rows.height; r += lanes, from += lanes * plan.b.inc)
      start_entry(block, r + lane < count, slots + (r + lane) * plan.pitch, from);
  }

  /// The right-hand side and the pivots, from step `first` of the tile on.
  BATCHLAS_DEVICE void store_vectors(int first, int64_t item, int top, int count, const T* slots) const {
    const bool has_side = plan.y.given();
    const bool has_pivots = Window::results > 1 && plan.pivots != nullptr;
    T* side = gpu::address<T>(plan.y, {top + first, 0, item});
    int32_t* const pivots = plan.pivots + item * plan.rows.n + top;
    BATCHLAS_ROLLED
    for (int r = first; r < count; r += lanes, side += lanes * plan.y.inc) {
      const T* const slot = slots + r * plan.pitch;
      if (has_side) gpu::store(side, slot[0]);
      if (has_pivots) pivots[r] = top + r + 1 + static_cast<int>(gpu::real(slot[tail + plan.below]));
    }
  }

  BATCHLAS_DEVICE void store_packed(gpu::Block block, BlockItems items, int top, int count) const {
    const Lines& to = plan.results[0];
    const auto pitch = static_cast<int>(to.row_step);
    // A product with this, shifted, is the quotient by the pitch of any place in a tile.
    const int inverse = (1 << 20) / pitch + 1;
    T* global = static_cast<T*>(to.data) + items.first * to.stride + int64_t{top} * pitch;
    const T* shared = block.shared<T>() + 1;
    BATCHLAS_ROLLED
    for (int item = 0; item < items.count; ++item, global += to.stride, shared += plan.item_pitch) {
      BATCHLAS_UNROLL_BY(4)
      for (int first = gpu::max(-top, 0) * pitch; first < count * pitch; first += block.threads()) {
        const int at = first + block.thread();
        T value{};
        if (at < count * pitch) value = shared[at + (at * inverse >> 20) * (plan.pitch - pitch)];
        if (at < count * pitch) gpu::as_base(global)[at] = value;
      }
    }
  }
};

/// Deals out the scratch of a kernel that factorises and then solves. The size may not depend on whether a pointer is
/// null, as a call may be sized with null pointers.
class ScratchParts {
 public:
  explicit ScratchParts(select::Scratch& scratch) : scratch_(scratch) { scratch.bytes = 0; }

  /// An upper triangle of the order of `like`. `band_solve_team` reads its rows by whole chunks.
  Band rows(const AnyMatrix& like, int64_t above) {
    const int64_t n = like.rows;
    const int64_t pitch = line_pitch(above + 1);
    const int64_t stride = (n * pitch + 3) / 4 * 4;
    void* const data = take(stride * like.batch * size_of(like.dtype));
    return {{data, like.dtype, n, n, like.batch, pitch - 1, 1, stride, false, true}, 0, above};
  }

  int32_t* integers(const AnyMatrix& like, int64_t each, int32_t* given) {
    void* const own = take(4 * each * like.batch);
    return given != nullptr ? given : static_cast<int32_t*>(own);
  }

  /// Where one right-hand side goes after the forward substitution.
  AnyMatrix halfway(const BandSystem& call) {
    if (!call.keeps_failed) return call.x;
    void* const data = take(call.order() * call.batch() * size_of(call.dtype()));
    return AnyMatrix::packed(data, call.dtype(), call.order(), 1, call.batch());
  }

 private:
  void* take(int64_t bytes) {
    const uintptr_t place = reinterpret_cast<uintptr_t>(scratch_.data) + scratch_.bytes;
    scratch_.bytes += (bytes + 15) / 16 * 16;
    return reinterpret_cast<void*>(place);  // NOLINT(performance-no-int-to-ptr): a probe has no memory to point into
  }

  select::Scratch& scratch_;
};

/// The substitutions, of which the first has been made if `halfway` is given.
inline Refusal finish_solve(const gpu::Stream& stream, BandSolve solve, const AnyMatrix& halfway) {
  if (halfway.given()) {
    solve.sweeps[0] = {};
    solve.b = halfway;
  }
  return band_solve_team(stream, solve, {});
}

/// Factorises, and then solves. With one right-hand side the forward substitution rides along, so L is stored only if
/// it is wanted.
template <class T, class Window>
Refusal launch_window(const gpu::Stream& stream, BandSystem call, select::Scratch& scratch) {
  using Kernel = WindowKernel<T, Window>;
  const int64_t n = call.order();
  const AnyMatrix& like = call.a.a;
  const bool solves = call.x.cols > 0;
  const bool rides = call.x.cols == 1 && !call.transposed;
  const bool has_lower = !call.definite && (call.factors.a.given() || !rides);

  ScratchParts parts(scratch);
  Band upper = call.definite ? call.factors.transposed() : call.factors.upper();
  Band lower = call.factors.lower();
  if (!call.factors.a.given()) {
    upper = parts.rows(like, call.definite ? call.a.below : call.fill());
    lower = (has_lower ? parts.rows(like, call.a.below) : upper).transposed();
  }
  if (solves) call.info = parts.integers(like, 1, call.info);
  if (solves && !rides && !call.definite) call.pivots = parts.integers(like, n, call.pivots);
  const AnyMatrix y = rides ? parts.halfway(call) : AnyMatrix{};

  const auto below = static_cast<int>(call.a.below);
  const int teams = stream.limits.width / Window::lanes;
  const int64_t blocks = (call.batch() + teams - 1) / teams;
  const int pitch = Chunk<T>::pitch_for(Kernel::tail + (has_lower ? below + 1 : 0));
  const auto bytes = [&](int height) { return teams * (height + 1) * pitch * int{sizeof(T)}; };
  // Short runs of stores leave sectors partly written, and the cache then fetches the rest. Blocks may rather wait.
  const int height = height_for(stream.limits, call.factors.a.given() && below > 4 ? 1 : blocks, n + below, 8, bytes);
  const Kernel kernel{{.rows = Lines::rows_of(call.a, height),
                       .results = {Lines::outwards(upper, false, height),
                                   Lines::outwards(has_lower ? lower.transposed() : Band{}, false, height, 1)},
                       .packed = !call.factors.a.given(),
                       .b = rides ? call.b : AnyMatrix{},
                       .y = y,
                       .pivots = call.pivots,
                       .info = call.info,
                       .batch = call.batch(),
                       .below = below,
                       .pitch = pitch,
                       .item_pitch = (height + 1) * pitch,
                       .conjugated = call.conjugated}};
  if (!kernel.plan.rows.is_near() || !kernel.plan.results[0].is_near()) return too_far_apart;
  const Refusal refusal = gpu::launch(stream, {blocks, stream.limits.width, bytes(height)}, kernel);
  return refusal != nullptr || !solves ? refusal : finish_solve(stream, call.solve_with(lower, upper), y);
}

}  // namespace batchlas::ops
