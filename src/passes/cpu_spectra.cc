// `Normalise` and `WriteResults` by strips of a few columns, which pass through `Columns` whatever their layout. Other
// shapes take the passes as they are written.
#include "passes/cpu_group.hh"
#include "passes/spectra.hh"
#include "simd/column_reduction.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

using passes::Normalise, passes::WriteResults;

constexpr int strip_cols = 16;

/// Shorter columns fill no vectors, and a strip of longer ones leaves the cache.
bool suits_strips(int64_t rows) { return rows >= 16 && rows <= 4096; }

template <class Pass>
struct ByEntries : Pass {};

template <class Pass>
void by_entries(const Pass& pass) {
  passes::run_groups_on_cpu<Isa::BATCHLAS_ISA>(ByEntries<Pass>{pass});
}

template <class P>
void normalise_item(const Normalise& pass, int64_t item, P* scratch) {
  using R = RealOf<P>;
  const bool general = pass.shape == Normalise::Shape::Tall;
  const Part part = general ? Part::Whole : Part::Lower;
  const bool turned = general && pass.from.rows_of(item) < pass.from.cols_of(item);
  const AnyMatrix from = turned ? pass.from.active(item).transposed() : pass.from.active(item);
  const auto strip_of = [&](const AnyMatrix& a, int64_t col) {
    const int64_t top = general ? 0 : col;
    return a.block(top, col, from.rows - top, min<int64_t>(strip_cols, from.cols - col));
  };
  const auto each_run = [&](int64_t col, const auto& visit) {
    const Columns<P> strip(strip_of(from, col), part, scratch);
    for (int j = 0; j < strip.cols(); ++j) {
      const int top = general ? 0 : j / strip.width;
      P& head = strip(top, j);
      if (!general) head = choose(strip.below(top, j), head, choose(strip.below(top, j - 1), make<P>(real(head)), P{}));
      for (int run = top; run < strip.runs(); ++run) visit(strip(run, j));
    }
    return strip;
  };
  Magnitude<R> size;
  for (int64_t col = 0; col < from.cols; col += strip_cols) each_run(col, [&](const P& x) { size.see(x); });
  const R largest = select(size.finite(), size.largest, R(Constants<R>::infinity));
  const R factor(pass.scales.record(
      SerialGroup(nullptr), item, fold_lanes(largest.lanes, [](auto a, auto b) { return max(R(a), R(b)).lanes; })[0]));
  const bool conjugate = pass.conjugate != turned;
  for (int64_t col = 0; col < from.cols; col += strip_cols) {
    each_run(col, [&](P& x) {
      x = choose(factor != R(0), conj_if(conjugate, x) * factor, P{});
    }).store(strip_of(pass.to.active(item), col), part);
  }
}

/// A strip of vectors on its way to the results.
template <class P>
class Vectors {
 public:
  using T = ScalarOf<P>;
  using R = RealOf<P>;

  /// `from` may be real.
  Vectors(const AnyMatrix& from, P* scratch) : strip_(loaded(from, scratch)) {}

  /// Turns each column by its phase, which it first finds for those from `known` on.
  void write(T* phases, int known, bool failed, bool conjugate, const AnyMatrix& to) const {
    for (int j = 0; j < strip_.cols(); ++j) {
      const int row = j < known || failed ? -1 : peak_of(j);
      if (row >= 0) phases[j] = aligning_phase(strip_.get(row, j));
      const P phase = failed ? not_a_number<P>() : in_every_lane<P>(phases[j]);
      for (int run = 0; run < strip_.runs(); ++run) strip_(run, j) = conj_if(conjugate, strip_(run, j) * phase);
      if (is_complex_v<P> && row >= 0) strip_.set(row, j, make<T>(real(strip_.get(row, j))));
    }
    strip_.store(to);
  }

 private:
  static Columns<P> loaded(const AnyMatrix& from, P* scratch) {
    if (!is_complex_v<P> || is_complex(from.dtype)) return {from, Part::Whole, scratch};
    const Columns<P> strip = zero_columns(static_cast<int>(from.rows), static_cast<int>(from.cols), scratch);
    const Columns<R> reals(from, Part::Whole, reinterpret_cast<R*>(&strip(0, strip.cols())));
    for (int j = 0; j < strip.cols(); ++j) {
      for (int run = 0; run < strip.runs(); ++run) strip(run, j) = make<P>(reals(run, j));
    }
    return strip;
  }

  /// The row of the first largest component.
  int peak_of(int col) const {
    R largest{};
    R rows{};
    R next = lane_numbers<ElementOf<P>>();
    for (int run = 0; run < strip_.runs(); ++run, next = next + R(strip_.width)) {
      const R size = is_complex_v<P> ? norm(strip_(run, col)) : abs(real(strip_(run, col)));
      rows = select(size > largest, next, rows);
      largest = max(size, largest);
    }
    const R most = fold_lanes(largest.lanes, [](auto a, auto b) { return max(R(a), R(b)).lanes; });
    rows = select(largest == most, rows, next);
    return static_cast<int>(fold_lanes(rows.lanes, [](auto a, auto b) { return min(R(a), R(b)).lanes; })[0]);
  }

  Columns<P> strip_;
};

template <class P>
void write_strip(const WriteResults& pass, int64_t item, int64_t first, P* scratch) {
  bool failed = pass.scales.status[item] != 0;
  for (int64_t k = 0; pass.failures != nullptr && k < pass.solvers; ++k)
    failed |= pass.failures[item * pass.solvers + k] != 0;
  const int64_t rows = pass.shape.rows_of(item);
  const int64_t cols = pass.shape.cols_of(item);
  ScalarOf<P> phases[strip_cols] = {};
  int known = 0;
  for (int side = 0; side < 2; ++side) {
    const bool right = side == 1;
    const passes::ResultCopy& copy = right ? pass.right : pass.left;
    const int64_t length = right ? cols : rows;
    const int64_t count = min<int64_t>((copy.square ? length : min(rows, cols)) - first, strip_cols);
    if (!copy.to.given() || count <= 0) continue;
    const auto strip_of = [&](const AnyMatrix& a) { return a.active(item).block(0, first, length, count); };
    Vectors<P>(strip_of(right != (rows < cols) ? pass.right.from : pass.left.from), scratch)
        .write(phases, known, failed, right, strip_of(copy.to));
    known = static_cast<int>(min(count, min(rows, cols) - first));
  }
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const Normalise& pass) {
  using namespace simd::BATCHLAS_ISA;
  const bool banded = min(pass.from_below, pass.to_below) < all_diagonals;
  if (banded || pass.shape == Normalise::Shape::Hermitian || !suits_strips(pass.to.rows)) return by_entries(pass);
  with_pack(pass.to.dtype, [&]<class P>(P) {
    const simd::Loop loop{pass.to.batch, 200 + 8 * packs_for<P>(pass.to.rows, pass.to.cols) * parts<P>,
                          packs_for<P>(pass.to.rows, strip_cols) * sizeof(P)};
    for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
      for (int64_t item = begin; item < end; ++item) normalise_item(pass, item, static_cast<P*>(scratch));
    });
  });
}

template <>
void batchlas::passes::run_groups_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const WriteResults& pass) {
  using namespace simd::BATCHLAS_ISA;
  const int64_t rows = max(pass.left.to.rows, pass.right.to.rows);
  if (!pass.values.to.given() || !suits_strips(rows)) return by_entries(pass);
  WriteResults values = pass;
  values.left.to = values.right.to = {};
  by_entries(values);
  const int64_t strips = (max(pass.left.to.cols, pass.right.to.cols) + strip_cols - 1) / strip_cols;
  with_pack((pass.left.to.given() ? pass.left : pass.right).to.dtype, [&]<class P>(P) {
    const int64_t packs = packs_for<P>(rows, 2 * strip_cols);
    const simd::Loop loop{pass.values.to.batch * strips, 800 + 6 * packs * parts<P>, packs * sizeof(P)};
    for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
      for (int64_t step = begin; step < end; ++step)
        write_strip(pass, step / strips, step % strips * strip_cols, static_cast<P*>(scratch));
    });
  });
}
