// Copies slices of a product's factor to shared memory. A slice is the part of a factor that one tile needs for a short
// range of the depth k. The loads are coalesced: a thread copies 16 bytes where the layout allows it, and else one real
// number, so any strides work.
#pragma once

#include "device/team_product.hh"

namespace batchlas::device {

/// A batch of matrices whose second dimension is a product's depth, and how a `Slice` copies it. Steps are in real
/// numbers.
template <class T>
struct Factor {
  const RealOf<T>* data;
  int64_t side_step;
  int64_t depth_step;
  int64_t item_step;
  int64_t copy_step;  ///< Between a thread's copies.
  int local_step;     ///< The same in shared memory.
  bool along_depth;
  bool by_rows;  ///< The slice lies along the depth too.
  bool wide;
  bool conjugate;

  bool operator==(const Factor&) const = default;
};

/// The elements (r, k) of a slice with `least` <= r - k <= `most`. Those beyond `rows` or `depth` are zeros.
struct Band {
  int rows;
  int depth;
  int least;
  int most;

  BATCHLAS_DEVICE bool holds(int r, int k) const {
    return static_cast<unsigned>(r - k - least) <= static_cast<unsigned>(most - least);
  }
};

/// `Side` x `Depth` elements, which `Threads` threads share, for a `Sums` of team_product.hh.
template <class T, class Sums, int Side, int Depth, int Threads>
class Slice {
 public:
  using R = RealOf<T>;
  static constexpr int parts = is_complex_v<T> ? 2 : 1;
  static constexpr int ld = Side + Sums::slice_pad;
  static constexpr int row_ld = Depth + 4;
  static constexpr int plane = Sums::takes_rows && row_ld * Side > ld* Depth ? row_ld* Side : ld* Depth;
  static constexpr int reals = parts * plane;

  /// A thread's source and destination addresses, as it steps through whole slices.
  struct Cursor {
    const R* from;
    int to;
    int copies;  ///< Fewer at the edge of the matrix, whose rows beyond are left as they are.
  };

  /// Describes how to copy `matrix`. A factor that is not `plain` is structured, and some of its bands may be fetched
  /// from its transpose.
  static Factor<T> factor(const AnyMatrix& matrix, bool conjugate, bool plain) {
    const bool along_depth = matrix.lies_by_rows();
    const bool by_rows = along_depth && plain && Sums::takes_rows;
    const AnyMatrix lines = along_depth ? matrix.transposed() : matrix;
    const bool aligned =
        reinterpret_cast<uintptr_t>(matrix.data) % 16 == 0 && (lines.rows | lines.ld | lines.stride) % chunk == 0;
    const bool wide = chunk > 1 && count % chunk == 0 && aligned && lines.inc == 1 && by_rows == along_depth;
    const int apart = Threads / (along_depth ? Depth : Side) * (wide ? chunk : 1);
    return {static_cast<const R*>(matrix.data),
            matrix.inc * parts,
            matrix.ld * parts,
            matrix.stride * parts,
            apart * lines.ld * parts,
            apart * (by_rows ? row_ld : (along_depth ? 1 : ld)),
            along_depth,
            by_rows,
            wide,
            conjugate && is_complex_v<T>};
  }

  /// This thread's cursor for slices of `rows` rows, the first of which has its element (0, 0) at `origin`.
  BATCHLAS_DEVICE static Cursor aim(gpu::Block block, const Factor<T>& factor, const R* origin, int rows) {
    const auto place = static_cast<unsigned>(block.thread()) * (factor.wide ? chunk : 1);
    const unsigned r = factor.along_depth ? place / Depth : place % Side;
    const unsigned k = factor.along_depth ? place % Depth : place / Side;
    const auto below = static_cast<unsigned>(max(rows - static_cast<int>(r), 0));
    constexpr unsigned apart = Threads / Depth;
    const unsigned along = factor.wide ? (below + apart * chunk - 1) / (apart * chunk) : (below + apart - 1) / apart;
    return {origin + r * factor.side_step + k * factor.depth_step, offset_of(factor, r, k),
            static_cast<int>(factor.along_depth ? along : (below > 0 ? count : 0))};
  }

  BATCHLAS_DEVICE Slice(gpu::Block block, R* data) : block_(block), data_(data) {}

  /// Calls `use(planes)` with the view that `factor` is copied to.
  template <class Use>
  BATCHLAS_DEVICE void view(const Factor<T>& factor, const Use& use) const {
    if constexpr (Sums::takes_rows) {
      if (factor.by_rows) return use(Planes<R, row_ld, 1, plane>{data_});
    }
    use(Planes<R, 1, ld, plane>{data_});
  }

  /// Starts the copies of the whole slice at `cursor`.
  BATCHLAS_DEVICE void fetch(const Factor<T>& factor, const Cursor& cursor) const {
    chunk > 1 && factor.wide ? copy<chunk>(factor, cursor) : copy<1>(factor, cursor);
  }

  /// Starts the copies of `band`, whose element (0, 0) is at `origin`.
  BATCHLAS_DEVICE void fetch(const Factor<T>& factor, const R* origin, const Band& band) const {
    if (band.least >= Side || band.most <= -Depth) return;
    factor.along_depth ? fetch<true>(factor, origin, band) : fetch<false>(factor, origin, band);
  }

  /// Calls `change(real part, imaginary part, r - k)` for what this thread has fetched of `band`, once it has arrived.
  /// A whole slice of a complex factor counts as a band.
  template <class Change>
  BATCHLAS_DEVICE void amend(const Factor<T>& factor, const Band& band, const Change& change) const {
    if (band.least >= Side || band.most <= -Depth) return;
    const Walk walk = factor.along_depth ? walk_of<true>() : walk_of<false>();
    R* entry = data_ + offset_of(factor, walk.r, walk.k);
    BATCHLAS_UNROLL_BY(4)
    for (int e = 0; e < count; ++e, entry += offset_of(factor, walk.r_step, walk.k_step)) {
      const int r = walk.r + e * walk.r_step;
      const int k = walk.k + e * walk.k_step;
      if (band.holds(r, k)) change(entry[0], entry[(parts - 1) * plane], r - k);
    }
  }

 private:
  static_assert(Threads % Side == 0 && Threads % Depth == 0 && Side * Depth % Threads == 0);
  static constexpr int count = Side * Depth / Threads;
  /// The elements in a wide copy. Real and imaginary parts go to separate planes, so complex numbers have no wide copy.
  static constexpr int chunk = is_complex_v<T> ? 1 : Chunk<T>::size;

  /// The coordinates of a thread's first element in a slice, and the step to its next one.
  struct Walk {
    int r;
    int k;
    int r_step;
    int k_step;
  };

  BATCHLAS_DEVICE static int offset_of(const Factor<T>& factor, int r, int k) {
    return Sums::takes_rows && factor.by_rows ? r * row_ld + k : r + k * ld;
  }

  template <int Width>
  BATCHLAS_DEVICE void copy(const Factor<T>& factor, const Cursor& cursor) const {
    const R* from = cursor.from;
    R* to = data_ + cursor.to;
    const auto step = [&] {
      BATCHLAS_UNROLL
      for (int part = 0; part < parts; ++part) block_.start_copy<Width * sizeof(R)>(to + part * plane, from + part);
      from += factor.copy_step;
      to += factor.local_step;
    };
    if (cursor.copies >= count / Width) {
      BATCHLAS_UNROLL
      for (int e = 0; e < count / Width; ++e) step();
    } else {
      BATCHLAS_ROLLED
      for (int e = 0; e < cursor.copies; ++e) step();
    }
  }

  template <bool AlongDepth>
  BATCHLAS_DEVICE Walk walk_of() const {
    const auto thread = static_cast<unsigned>(block_.thread());
    if constexpr (AlongDepth)
      return {static_cast<int>(thread / Depth), static_cast<int>(thread % Depth), Threads / Depth, 0};
    return {static_cast<int>(thread % Side), static_cast<int>(thread / Side), 0, Threads / Side};
  }

  template <bool AlongDepth>
  BATCHLAS_DEVICE void fetch(const Factor<T>& factor, const R* origin, const Band& band) const {
    const Walk walk = walk_of<AlongDepth>();
    const R* from =
        origin + static_cast<unsigned>(walk.r) * factor.side_step + static_cast<unsigned>(walk.k) * factor.depth_step;
    const int64_t step = walk.r_step * factor.side_step + walk.k_step * factor.depth_step;
    R* const to = data_ + offset_of(factor, walk.r, walk.k);
    const int local_step = AlongDepth ? offset_of(factor, walk.r_step, 0) : walk.k_step * ld;
    // Bit e of a mask stands for this thread's element e, at which r - k has risen or fallen by e `apart`.
    constexpr int apart = Threads / (AlongDepth ? Depth : Side);
    const auto first = [](int reach) {
      return static_cast<uint32_t>(
          (uint64_t{1} << min((static_cast<unsigned>(max(reach, 0)) + apart - 1) / apart, 32U)) - 1);
    };
    const int offset = walk.r - walk.k;
    const uint32_t own = AlongDepth ? first(band.most - offset + 1) & ~first(band.least - offset)
                                    : first(offset - band.least + 1) & ~first(offset - band.most);
    const uint32_t inside = AlongDepth ? first(walk.k < band.depth ? band.rows - walk.r : 0)
                                       : first(walk.r < band.rows ? band.depth - walk.k : 0);
    const uint32_t copied = own & inside;
    const uint32_t cleared = own & ~inside;
    if (copied != 0) {
      BATCHLAS_UNROLL
      for (int e = 0; e < count; ++e, from += step) {
        BATCHLAS_UNROLL
        for (int part = 0; part < parts; ++part)
          block_.start_copy_if<sizeof(R)>((copied >> e & 1) != 0, to + e * local_step + part * plane, from + part);
      }
    }
    if (cleared << (32 - count) == 0) return;
    BATCHLAS_UNROLL
    for (int at = 0; at < count * parts; ++at) {
      if ((cleared >> at / parts & 1) != 0) to[at / parts * local_step + at % parts * plane] = 0;
    }
  }

  gpu::Block block_;
  R* data_;
};

}  // namespace batchlas::device
