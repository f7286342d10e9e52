// LU with partial pivoting in a sliding window. The lanes hold the `below` rows that earlier steps have changed, and
// the last candidate for the pivot is the row that comes in. No row moves between lanes: the one that wins goes to its
// slot, its lane takes the new row, and each lane knows the position that LAPACK's exchanges would give its own.
#include "device/overflow.hh"
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/gpu_window.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T, int Lanes, int Size>
class LuWindow {
 public:
  using R = RealOf<T>;
  using Row = WindowRow<T, Size>;
  static constexpr int lanes = Lanes;
  static constexpr int results = 2;

  BATCHLAS_DEVICE explicit LuWindow(int lane) : position_(lane) {}

  BATCHLAS_DEVICE bool step(gpu::Team<Lanes> team, const WindowShape& shape, int k, T* slot) {
    const T* const next = slot + shape.pitch;
    const bool holds_row = team.lane() < shape.below;
    const int rows = shape.n - k;
    const T first = next[1];
    BATCHLAS_UNROLL
    for (int q = 0; q < Row::chunks; q += Lanes) {
      const int own = q + team.lane();
      if (own < Row::chunks) reinterpret_cast<Chunk<T>*>(slot)[own] = reinterpret_cast<const Chunk<T>*>(next)[own];
    }
    const int winner = search(team, {size1(row_.at[1]), position_, holds_row && position_ < rows},
                              {size1(first), shape.below, shape.below < rows});
    team.sync();
    if (holds_row && position_ == winner) {
      row_.store(slot);
      row_.load(next);
      position_ = shape.below;
    } else if (position_ == 0) {
      position_ = winner;
    }
    team.sync();

    Row pivot;
    pivot.load(slot);
    const R size = size1(pivot.at[1]);
    const T multiplier = choose(size == 0 || !holds_row, T{}, Divisor<T>(pivot.at[1]).divide(row_.at[1]));
    --position_;
    row_.at[0] = subtract_product(row_.at[0], conj_if(shape.conjugated, multiplier), pivot.at[0]);
    row_.template eliminate<2, false>(multiplier, pivot);
    row_.at[Size - 1] = T{};
    if (shape.pitch > Row::size + shape.below) {
      if (holds_row) slot[Row::size + position_] = multiplier;
      if (team.lane() == 0) slot[Row::size + shape.below] = make<T>(static_cast<R>(winner));
    }
    return size > 0 && size < Constants<R>::infinity;
  }

 private:
  static constexpr uint32_t last = 63;

  struct Candidate {
    R size;
    int position;
    bool exists;

    /// The leading bits of the size, and then the position in reverse.
    BATCHLAS_DEVICE uint32_t key() const { return exists ? (size_key(size) | last) - position : 0; }
    BATCHLAS_DEVICE bool rivals(uint32_t best) const { return exists && (key() ^ best) - 1 < last; }
    BATCHLAS_DEVICE R whole() const {
      return exists ? (size < Constants<R>::infinity ? size : Constants<R>::infinity) : -1;
    }
  };

  /// The position of the first largest candidate. One reduction finds it unless two sizes nearly agree.
  BATCHLAS_DEVICE static int search(gpu::Team<Lanes> team, Candidate own, Candidate incoming) {
    uint32_t best = max(team.max(own.key()), incoming.key());
    if (__builtin_expect(team.any_in_subgroup(own.rivals(best) || incoming.rivals(best)), 0)) {
      const R largest = team.max(own.whole());
      best = team.max(own.whole() == largest ? own.key() & last : 0U);
      if (incoming.whole() > largest) best = incoming.key();
    }
    return static_cast<int>(last - (best & last));
  }

  Row row_{};
  int position_;
};

template <class T, int Lanes, int Size, int... Larger>
Refusal launch(const gpu::Stream& stream, const BandSystem& call, select::Scratch& scratch) {
  if constexpr (Size * sizeof(T) < 600) {
    if (call.a.below <= Lanes && call.a.diagonals() < Size)
      return launch_window<T, LuWindow<T, Lanes, Size>>(stream, call, scratch);
    if constexpr (sizeof...(Larger) > 0) return launch<T, Larger...>(stream, call, scratch);
  }
  return "the band is too wide for a team's registers";
}

}  // namespace

Refusal band_lu_team(const gpu::Stream& stream, const BandSystem& call, const select::Knobs& /*knobs*/,
                     select::Scratch& scratch) {
  if (call.order() > longest_band) return "the order is above its limit";
  return gpu::with_scalar(
      call.dtype(), [&]<class T>(T) { return launch<T, 4, 6, 4, 10, 8, 18, 16, 34, 32, 66>(stream, call, scratch); });
}

}  // namespace batchlas::ops
