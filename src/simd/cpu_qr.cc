// The QR iteration on a bidiagonal matrix in each lane. As in cpu_ql.cc, every lane takes the very steps that it would
// take alone, on its own last unsplit block.
#include "device/bidiagonal_step.hh"
#include "simd/sweeps.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// `P` is a real pack.
template <class P>
class QrIteration {
 public:
  using R = Twin<P>;
  using Lanes = TwinMask<P>;

  BATCHLAS_INLINE QrIteration(R* d, R* e, int n, RotatedVectors<P>& left, RotatedVectors<P>& right)
      : d_(d), e_(e), n_(n), left_(left), right_(right) {
    for (int i = 0; i < n; ++i) floor_ = max(floor_, max(abs(d[i]), abs(e[i])));
    floor_ = floor_ * R(Constants<R>::epsilon / 2);
  }

  /// Returns the lanes that have not converged.
  BATCHLAS_INLINE Lanes run() const {
    Attempts<R> attempts;
    for (int last = n_ - 1, sweep = 0;; ++sweep) {
      const Block block = last_block(last);
      const Lanes working = block.top < block.bottom;
      if (!any(working) || sweep == 30 * n_) {
        left_.finish();
        right_.finish();
        return working;
      }
      while (!any(block.bottom == R(last))) --last;
      int first = 0;
      while (!any(working & (block.top == R(first)))) ++first;
      const Lanes regular = working & !block.singular;
      ShiftedQrStep<R> step(block.corner, block.last);
      // Wilkinson's shift is exact for two rows.
      improve(step.shift, block, regular & attempts.next(block.bottom) & (block.top + R(1) < block.bottom), first,
              last);
      chase(step, block, regular, first, last);
      chase(ZeroShiftQrStep<R>(), block, working & block.singular, first, last);
    }
  }

 private:
  /// Each lane's unsplit block. A lane that has none has `top` = `bottom` = 0.
  struct Block {
    R top{};
    R bottom{};
    BidiagonalRow<R> corner{R(1), R(1)};
    R last{1};
    Lanes singular{};  ///< It has a zero on its diagonal.

    BATCHLAS_INLINE Lanes joins(R row) const { return (row >= top) & (row < bottom); }
  };

  /// Finds each lane's last unsplit block, and sets the negligible entries to zero.
  BATCHLAS_INLINE Block last_block(int last) const {
    Block block;
    R row{};
    R start{};
    d_[0] = select(abs(d_[0]) <= floor_, R(0), d_[0]);
    Lanes singular{};
    for (int i = 0; i < last; ++i) {
      d_[i + 1] = select(abs(d_[i + 1]) <= floor_, R(0), d_[i + 1]);
      const auto split = splits_above(floor_, d_[i], e_[i], d_[i + 1]);
      e_[i] = select(split, R(0), e_[i]);
      row = row + R(1);
      singular = (!split) & (singular | (d_[i] == R(0)) | (d_[i + 1] == R(0)));
      block = {select(split, block.top, start),
               select(split, block.bottom, row),
               {select(split, block.corner.d, d_[i]), select(split, block.corner.e, e_[i])},
               select(split, block.last, d_[i + 1]),
               singular | (split & block.singular)};
      start = select(split, row, start);
    }
    return block;
  }

  /// The shift is for B Bᵀ.
  BATCHLAS_INLINE void improve(R& shift, const Block& block, Lanes wanted, int first, int last) const {
    const int steps = (left_.wanted() || right_.wanted()) && any(wanted) ? BetterShift<R>::steps : 0;
    R top{};
    for (int i = first; i < last && steps > 0; ++i) top = select(block.top == R(i), d_[i] * d_[i] + e_[i] * e_[i], top);
    _Pragma("GCC unroll 1") for (int step = 0; step < steps; ++step) {
      BetterShift<R> better(shift, top);
      R row(first);
      for (int i = first; i < last; ++i, row = row + R(1))
        better.see(block.joins(row), d_[i + 1] * d_[i + 1] + e_[i + 1] * e_[i + 1], e_[i] * d_[i + 1]);
      shift = better.shift(wanted, block.corner.e * block.last);
    }
  }

  template <class Step>
  BATCHLAS_INLINE void chase(Step step, const Block& block, Lanes wanted, int first, int last) const {
    if (!any(wanted)) return;
    Rotation<R>* left = left_.add_sweep(first, last);
    Rotation<R>* right = right_.add_sweep(first, last);
    R row(first);
    for (int i = first; i < last; ++i) {
      const auto inside = wanted & block.joins(row);
      const auto begins = row == block.top;
      const auto done = step.advance(inside, begins, {d_[i], e_[i]}, {d_[i + 1], e_[i + 1]});
      d_[i] = select(inside, done.d, d_[i]);
      if (i > first) e_[i - 1] = select(inside & !begins, done.e, e_[i - 1]);
      row = row + R(1);
      const auto ends = inside & (row == block.bottom);
      const auto end = step.finish(d_[i + 1]);
      d_[i + 1] = select(ends, end.d, d_[i + 1]);
      e_[i] = select(ends, end.e, e_[i]);
      *left++ = step.left;
      *right++ = step.right;
    }
  }

  R* d_;
  R* e_;
  int n_;
  RotatedVectors<P>& left_;
  RotatedVectors<P>& right_;
  R floor_{};
};

}  // namespace

template <class P>
[[gnu::flatten]] Twin<P> qr_iteration(Twin<P>* d, Twin<P>* e, int n, RotatedVectors<P>& left,
                                      RotatedVectors<P>& right) {
  return select(QrIteration<P>(d, e, n, left, right).run(), Twin<P>(n), Twin<P>(0));
}

template Twin<Pack<float>> qr_iteration(Twin<Pack<float>>*, Twin<Pack<float>>*, int, RotatedVectors<Pack<float>>&,
                                        RotatedVectors<Pack<float>>&);
template Twin<Pack<double>> qr_iteration(Twin<Pack<double>>*, Twin<Pack<double>>*, int, RotatedVectors<Pack<double>>&,
                                         RotatedVectors<Pack<double>>&);

}  // namespace batchlas::simd::BATCHLAS_ISA
