// Cholesky's factorisation in a sliding window. The lanes take the rows in turn: the one whose row is finished takes
// the row that comes in. What a lane holds beyond its row's diagonal entry is never used.
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/gpu_window.hh"
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/kernel_pivots.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T, int Lanes>
class CholeskyWindow {
 public:
  using R = RealOf<T>;
  using Row = WindowRow<T, Lanes + 2>;
  static constexpr int lanes = Lanes;
  static constexpr int results = 1;

  BATCHLAS_DEVICE explicit CholeskyWindow(int lane) : position_(lane) {}

  BATCHLAS_DEVICE bool step(gpu::Team<Lanes> team, const WindowShape& shape, int k, T* slot) {
    const T* const next = slot + shape.pitch;
    R square = team.broadcast(real(row_.at[1]), owner_);
    T side = team.broadcast(row_.at[0], owner_);
    if (team.lane() == owner_) {
      row_.load(next);
      position_ = shape.below;
    }
    if (shape.below == 0) {
      square = real(next[1]);
      side = next[0];
    }
    owner_ = owner_ + 1 < shape.below ? owner_ + 1 : 0;
    const PositivePivot<R> pivot(k < 0 ? 1 : square);
    const T multiplier = row_.at[1] * pivot.inverse;
    side = side * pivot.inverse;
    if (team.lane() < shape.below) slot[1 + position_] = multiplier;
    if (team.lane() == 0) {
      slot[0] = side;
      slot[1] = make<T>(pivot.root);
    }
    --position_;
    team.sync();
    Row column;
    column.load(slot);
    row_.at[0] = subtract_product(row_.at[0], conj_if(shape.conjugated, multiplier), side);
    row_.template eliminate<2, true>(multiplier, column);
    return pivot.is_sound();
  }

 private:
  Row row_{};
  int position_;
  int owner_ = 0;
};

template <class T, int Lanes>
Refusal launch(const gpu::Stream& stream, const BandSystem& call, select::Scratch& scratch) {
  if (call.a.below <= Lanes) return launch_window<T, CholeskyWindow<T, Lanes>>(stream, call, scratch);
  if constexpr (Lanes < 32) return launch<T, 2 * Lanes>(stream, call, scratch);
  return "the band is too wide for a team";
}

}  // namespace

Refusal band_cholesky_team(const gpu::Stream& stream, const BandSystem& call, const select::Knobs& /*knobs*/,
                           select::Scratch& scratch) {
  if (call.order() > longest_band) return "the order is above its limit";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch<T, 4>(stream, call, scratch); });
}

}  // namespace batchlas::ops
