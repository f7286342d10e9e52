// Least squares in one launch. A block stages its items in shared memory, each with its right-hand sides as further
// columns. A team or the whole block factorises an item, and then a few lanes take each side through the rest.
#include "batchlas/device/detail/tiers.hh"
#include "device/householder.hh"
#include "device/panels.hh"
#include "ops/qr/gels/call.hh"
#include "passes/pass.hh"

namespace batchlas::ops {
namespace {

using namespace device;

/// The steps on a right-hand side that lies beside the factors. Every lane of a subgroup takes them, and a team that
/// has no side leaves memory alone.
template <class T>
class SideSteps {
 public:
  BATCHLAS_DEVICE SideSteps(const ColumnTeams& teams, const LocalColumns<T>& a, int col, bool wanted)
      : teams_(teams), a_(a), col_(wanted ? col : 0), wanted_(wanted) {}

  /// x = R⁻¹ x.
  BATCHLAS_DEVICE void substitute(int n) const {
    BATCHLAS_ROLLED
    for (int k = n - 1; k >= 0; --k) {
      const T x = Divisor<T>(a_.at(k, k)).divide(a_.at(k, col_));
      update(k, x, x, 0, k + 1);
    }
  }

  /// x = R⁻ᴴ x.
  BATCHLAS_DEVICE void substitute_adjoint(int n) const {
    BATCHLAS_ROLLED
    for (int k = 0; k < n; ++k) {
      const T rest = a_.at(k, col_) - dot(k, 0, k);
      update(k, Divisor<T>(conj(a_.at(k, k))).divide(rest), {}, k, k + 1);
    }
  }

  /// x = Q x.
  BATCHLAS_DEVICE void reflect(int m, int n, LocalMatrix<T> taus) const {
    BATCHLAS_ROLLED
    for (int k = n - 1; k >= 0; --k) {
      const T head = a_.at(k, col_);
      const T factor = taus[k] * (head + dot(k, k + 1, m));
      update(k, head - factor, factor, k, m);
    }
  }

  /// Sets each of the first `rows` entries to `value(entry, row)`.
  template <class Value>
  BATCHLAS_DEVICE void rewrite(int rows, const Value& value) const {
    teams_.rewrite(a_, a_, col_, 0, wanted_ ? rows : 0, value);
    teams_.team.sync();
  }

 private:
  using Piece = Chunk<T>;

  /// Calls `visit(row, piece of column k, piece of the side)` for this lane's pieces that meet those rows.
  template <class Visit>
  BATCHLAS_DEVICE void each_piece(int k, int first, int end, const Visit& visit) const {
    teams_.for_pieces<Piece>(first - first % Piece::size, wanted_ ? end : 0,
                             [&](int row) { visit(row, a_.get(row, k), a_.get(row, col_)); });
  }

  BATCHLAS_DEVICE T dot(int k, int first, int end) const {
    T sum{};
    each_piece(k, first, end, [&](int row, const Piece& v, const Piece& x) {
      BATCHLAS_UNROLL
      for (int i = 0; i < Piece::size; ++i)
        sum = choose(row + i >= first && row + i < end, add_product(sum, conj(v[i]), x[i]), sum);
    });
    return teams_.team.sum(sum);
  }

  /// Sets entry k, and subtracts `factor` times column k from the others in those rows.
  BATCHLAS_DEVICE void update(int k, T entry, T factor, int first, int end) const {
    teams_.team.sync();
    each_piece(k, first, end, [&](int row, const Piece& v, Piece x) {
      BATCHLAS_UNROLL
      for (int i = 0; i < Piece::size; ++i) {
        x[i] = choose(row + i >= first && row + i < end, subtract_product(x[i], v[i], factor), x[i]);
        x[i] = choose(row + i == k, entry, x[i]);
      }
      a_.put(row, col_, x);
    });
    teams_.team.sync();
  }

  const ColumnTeams& teams_;
  LocalColumns<T> a_;
  int col_;
  bool wanted_;
};

template <class T, class Group>
struct Kernel {
  static constexpr int max_threads = __is_same(Group, gpu::WholeBlock) ? 256 : Packing::usual_threads;

  Packing packing;
  Gels call;
  QrScalarSlots<T> slots;
  Transfer<T> a;
  Transfer<T> b;
  Transfer<T> x;
  int parts;
  int side_parts;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    a.start_load(block, packing);
    b.start_load(block, packing);
    a.prefetch(block, packing);
    block.finish_copies();
    const auto m = static_cast<int>(call.tall.rows);
    const auto n = static_cast<int>(call.tall.cols);
    const auto count = static_cast<int>(call.x.cols);
    const Group group(block, packing.lanes());
    const LocalColumns<T> item{packing.local(block, a.slot())};
    const QrScalars<T> scalars = slots.local(block, packing);
    const ColumnTeams sharers(block, packing.lane(block), packing.lanes(), side_parts);
    const auto each_side = [&](const auto& work) {
      sharers.for_columns(0, count, [&](int side, bool wanted) {
        if (sharers.team.any_in_subgroup(wanted)) work(SideSteps<T>(sharers, item, n + side, wanted), side);
      });
    };
    // The conjugate system has the conjugate solution.
    if (call.adjoint || call.conjugate) {
      each_side([&](const SideSteps<T>& steps, int) {
        steps.rewrite(m, [&](T y, int row) { return choose(row < call.b.rows, conj_if(call.conjugate, y), T{}); });
      });
      group.sync();
    }
    const int carried = call.adjoint ? 0 : count;
    const ColumnTeams teams(block, packing.lane(block), packing.lanes(), parts);
    Householder<Group, LocalColumns<T>>(group, teams, item, m, n + carried, scalars, carried).factorise(item);
    group.sync();

    const int status = first_failure(sharers.team, item, n);
    const bool present = packing.item(block) < packing.count(block);
    each_side([&](const SideSteps<T>& steps, int side) {
      if (call.adjoint) {
        steps.substitute_adjoint(n);
        steps.reflect(m, n, scalars.taus);
      } else {
        steps.substitute(n);
      }
      steps.rewrite(call.conjugate || status != 0 ? m : 0, [&](T y, int row) {
        if (status == 0 || row >= m || !present) return conj(y);
        if (!call.in_place) return make<T>(Constants<RealOf<T>>::nan, Constants<RealOf<T>>::nan);
        return gpu::load(gpu::address<T>(call.x, {row, side, packing.first(block) + packing.item(block)}));
      });
    });
    packing.report(block, call.info, status);
    block.sync();
    if (call.in_place) a.store(block, packing);
    x.store(block, packing);
  }

  /// The first column, from 1, whose entry on the diagonal is zero or not finite; or 0.
  BATCHLAS_DEVICE static int first_failure(const gpu::Lanes& team, const LocalColumns<T>& r, int n) {
    int from_end = 0;
    BATCHLAS_ROLLED
    for (int k = n - 1 - team.lane(); k >= 0; k -= team.size()) {
      if (!passes::is_finite(r.at(k, k)) || size1(r.at(k, k)) == 0) from_end = n - k;
    }
    from_end = team.max(from_end);
    return from_end == 0 ? 0 : n + 1 - from_end;
  }
};

template <class Group>
Refusal launch(const gpu::Stream& stream, const Gels& call, int lanes) {
  const AnyMatrix& tall = call.tall;
  if (tall.cols == 0) return "it has no unknowns or no equations";
  if (tall.rows >= most_positions || call.x.cols >= most_positions ||
      tall.rows * (tall.cols + call.x.cols) >= most_positions)
    return "it has too many entries";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    const auto n = static_cast<int>(tall.cols);
    const int cols = n + static_cast<int>(call.x.cols);
    // The first step's own column needs no team.
    const int parts = column_parts(lanes, call.adjoint ? n : cols - 1);
    Packing packing(call.x.batch);
    const Slot<T> a = reserve_columns<T>(packing, static_cast<int>(tall.rows), cols, parts);
    const Slot<T> sides{a.offset + n * a.ld * int{sizeof(T)}, a.ld};
    const QrScalarSlots<T> slots(packing, cols);
    assign_threads<Group>(packing, stream.limits, lanes);
    const Kernel<T, Group> kernel{.packing = packing,
                                  .call = call,
                                  .slots = slots,
                                  .a = {packing, tall, a},
                                  .b = {packing, call.b, sides},
                                  .x = {packing, call.x, sides},
                                  .parts = parts,
                                  .side_parts = column_parts(lanes, cols - n)};
    return gpu::launch(stream, packing.grid(), kernel);
  });
}

}  // namespace

Refusal gels_team(const gpu::Stream& stream, const Gels& call, const select::Knobs& knobs) {
  return launch<gpu::Lanes>(stream, call, knobs["lanes"]);
}

Refusal gels_block(const gpu::Stream& stream, const Gels& call, const select::Knobs& knobs) {
  return launch<gpu::WholeBlock>(stream, call, knobs["threads"]);
}

}  // namespace batchlas::ops
