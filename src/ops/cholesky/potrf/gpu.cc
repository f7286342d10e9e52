// A block stages its items' triangles in shared memory, where a thread, a team or the whole block factorises each.
// An upper triangle is the lower one of the transpose.
#include "batchlas/device/detail/cholesky.hh"
#include "batchlas/device/detail/tiers.hh"
#include "batchlas/gpu/entries.hh"
#include "device/transfer.hh"
#include "ops/cholesky/potrf/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

/// Writes zeros above the diagonal or, if the item failed, NaN everywhere.
template <class Group, class T>
BATCHLAS_DEVICE void complete(const Group& group, LocalMatrix<T> a, int n, bool failed) {
  BATCHLAS_ROLLED
  for (int col = group.lane(); col < n; col += group.size()) {
    BATCHLAS_ROLLED
    for (int row = 0; row < (failed ? n : col); row += Chunk<T>::size) {
      Chunk<T> chunk = a.chunk_at(row, col);
      BATCHLAS_UNROLL
      for (int i = 0; i < Chunk<T>::size; ++i)
        chunk[i] = failed ? not_a_number<T>() : choose(row + i < col, T{}, chunk[i]);
      a.chunk_at(row, col) = chunk;
    }
  }
}

template <class T, class Group>
struct PotrfKernel {
  static constexpr int max_threads = cholesky_threads<Group>;
  static constexpr int widest_team = gpu::widest_team_of<Group>;
  Packing packing;
  Transfer<T, Region::Lower> in;
  Transfer<T, Region::Lower> out;
  Slot<int> status;
  int n;
  bool fill;
  int32_t* info;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    in.start_load(block, packing);
    block.finish_copies();
    const Group group(block, packing.lanes());
    const LocalMatrix<T> a = packing.local(block, in.slot());
    const int failure = cholesky(group, a, n);
    packing.report(block, info, failure);
    if (fill) complete(group, a, n, share_status(group, failure, packing.local(block, status)) != 0);
    block.sync();
    out.store(block, packing);
  }
};

/// A block for each item, which reads its order.
template <class T>
struct RaggedKernel {
  static constexpr int max_threads = cholesky_threads<gpu::WholeBlock>;
  AnyMatrix in;
  AnyMatrix out;
  bool fill;
  int32_t* info;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    using R = RealOf<T>;
    const auto n = static_cast<int>(in.rows_of(block.index()));
    const LocalMatrix<T> a{block.shared<T>(16), local_ld<T>(n)};
    const auto for_each_part = [&](const AnyMatrix& global, bool whole, const auto& visit) {
      const auto team = block.team<32>();
      const bool by_rows = global.lies_by_rows();
      BATCHLAS_ROLLED
      for (int line = team.index(); line < n; line += block.threads() / 32) {
        const int end = whole || !by_rows ? n : line + 1;
        BATCHLAS_ROLLED
        for (int along = (whole || by_rows ? 0 : line) + team.lane(); along < end; along += 32) {
          const gpu::Place at{by_rows ? line : along, by_rows ? along : line, block.index()};
          BATCHLAS_UNROLL
          for (int part = 0; part < (is_complex_v<T> ? 2 : 1); ++part)
            visit(reinterpret_cast<R*>(gpu::address<T>(global, at)) + part,
                  reinterpret_cast<R*>(&a(at.row, at.col)) + part);
        }
      }
    };
    for_each_part(in, false, [&](const R* global, R* local) { block.start_copy<sizeof(R)>(local, global); });
    block.finish_copies();
    const gpu::WholeBlock group(block, block.threads());
    const int failure = cholesky(group, a, n);
    if (info != nullptr && block.thread() == 0) info[block.index()] = failure;
    if (fill) complete(group, a, n, share_status(group, failure, {block.shared<int>(), 1}) != 0);
    block.sync();
    for_each_part(out, fill, [](R* global, const R* local) { *global = *local; });
  }
};

template <class Group>
Refusal launch(const gpu::Stream& stream, const Potrf& call, int lanes) {
  if (const Refusal refusal = cholesky_refusal<Group>(call.order())) return refusal;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    const auto n = static_cast<int>(call.order());
    const auto lower = [&](const AnyMatrix& a) { return call.uplo == Uplo::Lower ? a : a.transposed(); };
    if (__is_same(Group, gpu::WholeBlock) && call.a.ragged()) {
      const gpu::Grid grid{call.a.batch, lanes, 16 + local_ld<T>(n) * round_up(n, quad) * int{sizeof(T)}};
      return gpu::launch(stream, grid, RaggedKernel<T>{lower(call.a), lower(call.out), call.fill, call.info});
    }
    Packing packing(call.a.batch);
    const Slot<T> a = packing.reserve<T>(n, round_up(n, quad));
    const Slot<int> status = packing.reserve<int>(call.fill ? 1 : 0);
    assign_threads<Group>(packing, stream.limits, lanes);
    const PotrfKernel<T, Group> kernel{.packing = packing,
                                       .in = {packing, lower(call.a), a},
                                       .out = {packing, lower(call.out), a, call.fill},
                                       .status = status,
                                       .n = n,
                                       .fill = call.fill,
                                       .info = call.info};
    return gpu::launch(stream, packing.grid(), kernel);
  });
}

}  // namespace

Refusal potrf_thread(const gpu::Stream& stream, const Potrf& call, const select::Knobs& /*knobs*/) {
  return launch<gpu::Alone>(stream, call, 1);
}

Refusal potrf_team(const gpu::Stream& stream, const Potrf& call, const select::Knobs& knobs) {
  return launch<gpu::Lanes>(stream, call, knobs["lanes"]);
}

Refusal potrf_block(const gpu::Stream& stream, const Potrf& call, const select::Knobs& knobs) {
  return launch<gpu::WholeBlock>(stream, call, knobs["threads"]);
}

}  // namespace batchlas::ops
