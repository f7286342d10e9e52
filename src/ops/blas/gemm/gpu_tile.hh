// The tile engine. A block computes one tile of one item's product, and each of its warps accumulates a part of the
// tile in registers. Slices of the factors are copied to shared memory asynchronously, a few stages ahead of the
// arithmetic. A symmetric or triangular factor is expanded as it is fetched. The sums go out through shared memory, so
// that the stores are coalesced for any shape.
#pragma once

#include "device/slice.hh"
#include "ops/blas/gemm/kernel_phase.hh"

namespace batchlas::ops {

/// `Down` x `Across` warps cover the tile. There are `Splits` such sets of warps, which split each slice's `Depth`.
template <class T, class Sums, int Down, int Across, int Depth, int Stages, int Registers, int Splits = 1>
class TileKernel {
 public:
  static constexpr int max_threads = 32 * Down * Across * Splits;
  static constexpr int max_registers = Registers;

  static Refusal launch(const gpu::Stream& stream, const Product& call) {
    if (call.a.cols / Depth > 0x7FFFFF00) return "the depth has more slices than 32 bits count";
    const TileKernel kernel(call.by_columns());
    const int reals =
        Stages * kernel.stage_reals_ > Splits * result_reals ? Stages * kernel.stage_reals_ : Splits * result_reals;
    return gpu::launch(stream, {call.out.batch * kernel.tiles_, max_threads, reals * int{sizeof(R)}}, kernel);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const Place place = place_of(block.index());
    if (place.rows <= 0 || place.cols <= 0) return;
    if (call_.result != Form::General && place.row + place.rows <= place.col) return;
    prefetch_c(block, place);

    const auto team = block.team<32>();
    const int row = team.index() % Down * Sums::rows;
    const int col = team.index() / Down % Across * Sums::cols;
    const int split = Splits == 1 ? 0 : team.index() / (Down * Across);
    const bool above = call_.result != Form::General && !place.folds && place.row + row + Sums::rows <= place.col + col;
    const bool busy = row < place.rows && col < place.cols && !above;
    const int own = split * device::product_step;
    constexpr int stride = Splits * device::product_step;
    Sums sums(team.lane());
    BATCHLAS_ROLLED
    for (int term = 0; term < (call_.twofold && !place.folds ? 2 : 1); ++term) {
      if constexpr (gpu::is_complex_v<T>) {
        if (term == 1 && call_.result == Form::Hermitian) sums.scale(phase_);
      }
      for_each_slice(block, place, term, [&](auto a, auto b, int depth) {
        if (busy && depth == Depth) {
          BATCHLAS_UNROLL_BY(2)
          for (int k = 0; k < Depth; k += stride) sums.add(a.from(row, own + k), b.from(col, own + k));
          return;
        }
        BATCHLAS_ROLLED
        for (int k = own; k < (busy ? depth : 0); k += stride) {
          sums.add(a.from(row, k), b.from(col, k));
        }
      });
      block.sync();
    }
    if (busy) sums.store(result(block, split).from(row, col));
    block.sync();
    if (call_.result != Form::General && place.row < place.col + place.cols) return store<1, true>(block, place);
    wide_stores_&& place.rows % chunk == 0 ? store<chunk, false>(block, place) : store<1, false>(block, place);
  }

 private:
  using R = gpu::RealOf<T>;
  static constexpr int parts = gpu::is_complex_v<T> ? 2 : 1;
  static constexpr int chunk = device::Chunk<T>::size;
  static constexpr int height = Down * Sums::rows;
  static constexpr int width = Across * Sums::cols;
  using Left = device::Slice<T, Sums, height, Depth, max_threads>;
  using Right = device::Slice<T, Sums, width, Depth, max_threads>;
  static constexpr int result_ld = height + Sums::sum_pad;
  static constexpr int result_reals = parts * result_ld * width;
  using Result = device::Planes<R, 1, result_ld, result_ld * width>;
  /// A limit for a `Band` that excludes nothing: it exceeds the row minus the depth index of any element of a slice.
  static constexpr int unbounded = 1024;

  struct Place {
    int64_t item;
    int64_t row;
    int64_t col;
    int rows;
    int cols;
    int64_t begin;  ///< The range of the depth in which the factors are not zero.
    int64_t end;
    bool folds;  ///< The tile is on the diagonal, so its second term is the transpose of its first.
  };

  explicit TileKernel(const Product& call)
      : call_(call),
        tiles_down_((call.out.rows + height - 1) / height),
        tiles_(tiles_down_ * ((call.out.cols + width - 1) / width)),
        alpha_(call.alpha.as<T>()),
        beta_(call.beta.as<T>()),
        ragged_(call.ragged()) {
    const bool adjoint = call.result == Form::Hermitian;
    const bool plain = call.form == Form::General;
    lefts_[0] = Left::factor(call.a, call.conjugate_a, plain);
    rights_[0] = Right::factor(call.b.transposed(), call.conjugate_b, true);
    lefts_[1] = plain ? Left::factor(call.b.transposed(), call.conjugate_b != adjoint, true)
                      : Left::factor(call.a.transposed(), call.conjugate_a != (call.form == Form::Hermitian), false);
    rights_[1] = Right::factor(call.a, call.conjugate_a != adjoint, true);
    wide_stores_ = moves_in_chunks(call.out) && (call.beta.is_zero() || moves_in_chunks(call.c));
    // An update with two factors never shares slices, even if the factors are the same matrix. If it did, the size of
    // the shared memory, and so `can_run`, would depend on addresses.
    same_slices_ = height == width && call.result != Form::General && !call.twofold && lefts_[0] == rights_[0];
    stage_reals_ = Left::reals + (same_slices_ && tiles_ == 1 ? 0 : Right::reals);
    phase_ = squared_phase(call.alpha).template as<T>();
  }

  static bool moves_in_chunks(const AnyMatrix& matrix) {
    return reinterpret_cast<uintptr_t>(matrix.data) % 16 == 0 && matrix.inc == 1 &&
           (matrix.ld | matrix.stride) % chunk == 0;
  }

  BATCHLAS_DEVICE static int within(int64_t count, int most) {
    return static_cast<int>(gpu::min<int64_t>(count, most));
  }

  BATCHLAS_DEVICE Place place_of(int64_t index) const {
    Place place{};
    place.item = index;
    if (tiles_ > 1) {
      place.item = index / tiles_;
      const int64_t tile = index - place.item * tiles_;
      place.col = tile / tiles_down_ * width;
      place.row = tile % tiles_down_ * height;
    }
    const auto sizes = ragged_ ? call_.sizes(place.item) : Product::Sizes{call_.out.rows, call_.out.cols, call_.a.cols};
    place.rows = within(gpu::max<int64_t>(sizes.rows - place.row, 0), height);
    place.cols = within(gpu::max<int64_t>(sizes.cols - place.col, 0), width);
    place.begin = call_.form == Form::Upper ? place.row : 0;
    place.end = call_.form == Form::Lower ? place.row + place.rows : sizes.depth;
    place.folds = height == width && call_.twofold && place.row == place.col;
    return place;
  }

  BATCHLAS_DEVICE static Result result(gpu::Block block, int split) {
    return {block.shared<R>() + split * result_reals};
  }

  BATCHLAS_DEVICE static R* address(const AnyMatrix& matrix, int64_t item, int64_t row, int64_t col) {
    return static_cast<R*>(matrix.data) + (item * matrix.stride + row * matrix.inc + col * matrix.ld) * parts;
  }

  /// Prefetches the tile of C. Otherwise each store at the end would wait for its own load of C.
  BATCHLAS_DEVICE void prefetch_c(gpu::Block block, const Place& place) const {
    if (call_.beta.is_zero() || call_.c.inc != 1 || block.thread() >= place.cols) return;
    block.prefetch(address(call_.c, place.item, place.row, place.col + block.thread()), place.rows * int{sizeof(T)});
  }

  BATCHLAS_DEVICE static const R* origin(const device::Factor<T>& factor, int64_t item, int64_t first, int64_t k) {
    return factor.data + item * factor.item_step + first * factor.side_step + k * factor.depth_step;
  }

  /// Calls `multiply(a, b, depth)` on each pair of slices in turn. A whole slice takes the fast path, through a cursor.
  /// A short last slice, or one that crosses the diagonal of a structured A, is fetched as masked bands.
  template <class Multiply>
  BATCHLAS_DEVICE void for_each_slice(gpu::Block block, const Place& place, int term, const Multiply& multiply) const {
    const device::Factor<T>& b = rights_[term];
    const bool shared = same_slices_ && place.row == place.col;
    const bool structured = call_.form != Form::General;
    const auto left = [&](int stage) { return Left(block, block.shared<R>() + stage * stage_reals_); };
    const auto right = [&](int stage) {
      return Right(block, block.shared<R>() + stage * stage_reals_ + (shared ? 0 : Left::reals));
    };
    const auto depth_at = [&](int slice) { return place.begin + int64_t{slice} * Depth; };
    const auto whole = static_cast<int>((place.end - place.begin) / Depth);
    const auto rest = static_cast<int>((place.end - place.begin) % Depth);
    const int slices = whole + (rest > 0 ? 1 : 0);
    const int first_crossing = structured ? static_cast<int>((place.row - place.begin) / Depth) : slices;
    const int last_crossing = structured ? static_cast<int>((place.row + height - 1 - place.begin) / Depth) : slices;
    const auto crosses = [&](int slice) { return slice >= first_crossing && slice <= last_crossing; };

    int source = term;
    auto from_a =
        Left::aim(block, lefts_[source], origin(lefts_[source], place.item, place.row, place.begin), place.rows);
    auto from_b = Right::aim(block, b, origin(b, place.item, place.col, place.begin), shared ? 0 : place.cols);
    const auto fetch = [&](int slice, int stage) {
      if (slice < whole && !crosses(slice)) {
        left(stage).fetch(lefts_[source], from_a);
        from_a.from += Depth * lefts_[source].depth_step;
      } else {
        const int depth = slice < whole ? Depth : rest;
        BATCHLAS_ROLLED
        for (int side = 0; side < (structured ? 2 : 1); ++side) {
          const device::Factor<T>& a = lefts_[term + side];
          left(stage).fetch(a, origin(a, place.item, place.row, depth_at(slice)),
                            band_of(place, depth_at(slice), depth, side));
        }
        if (slice == last_crossing) {
          source = call_.form == Form::Upper ? 0 : 1;
          from_a = Left::aim(block, lefts_[source], origin(lefts_[source], place.item, place.row, depth_at(slice + 1)),
                             place.rows);
        }
      }
      if (slice < whole) {
        right(stage).fetch(b, from_b);
        from_b.from += Depth * b.depth_step;
      } else if (!shared) {
        right(stage).fetch(b, origin(b, place.item, place.col, depth_at(slice)),
                           {place.cols, rest, -unbounded, unbounded});
      }
    };

    int stage = 0;  // The one to fetch into; the next is the one to multiply.
    BATCHLAS_ROLLED
    for (int slice = 1 - Stages; slice < slices; ++slice) {
      const int next = stage == Stages - 1 ? 0 : stage + 1;
      if (slice >= 0) {
        block.await_copies<Stages - 2>();
        if (gpu::is_complex_v<T> || (call_.unit && crosses(slice)))
          amend_left(left(next), lefts_[term], place, depth_at(slice));
        if (gpu::is_complex_v<T> && b.conjugate && !shared)
          right(next).amend(b, {0, 0, -unbounded, unbounded}, Conjugate{});
        block.sync();
      }
      if (slice + Stages - 1 < slices) fetch(slice + Stages - 1, stage);
      block.close_copies();
      if (slice >= 0) {
        left(next).view(lefts_[term], [&](auto x) {
          right(next).view(b, [&](auto y) { multiply(x, y, slice < whole ? Depth : rest); });
        });
      }
      stage = next;
    }
  }

  /// The value of r − k, in the coordinates of the slice that starts at depth `k`, along which A's diagonal runs.
  BATCHLAS_DEVICE static int diagonal_of(const Place& place, int64_t k) {
    return within(gpu::max<int64_t>(k - place.row, 2 - unbounded), unbounded - 2);
  }

  /// The band of a slice that lies on one side of A's diagonal. Side 0 is the stored triangle, and side 1 is its mirror
  /// image or zeros.
  BATCHLAS_DEVICE device::Band band_of(const Place& place, int64_t k, int depth, int side) const {
    if (call_.form == Form::General) return {place.rows, depth, -unbounded, unbounded};
    const int diagonal = diagonal_of(place, k);
    const int rows = side == 1 && call_.form >= Form::Lower ? 0 : place.rows;
    if ((call_.form == Form::Upper) == (side == 0)) return {rows, depth, -unbounded, diagonal - side};
    return {rows, depth, diagonal + side, unbounded};
  }

  struct Conjugate {
    BATCHLAS_DEVICE void operator()(R& /*re*/, R& im, int /*offset*/) const { im = -im; }
  };

  BATCHLAS_DEVICE void amend_left(const Left& slice, const device::Factor<T>& a, const Place& place, int64_t k) const {
    if (call_.form == Form::General && !a.conjugate) return;
    const bool real_diagonal = gpu::is_complex_v<T> && call_.form == Form::Hermitian;
    const int diagonal = diagonal_of(place, k);
    const bool sets_diagonal = (call_.unit || real_diagonal) && diagonal > -Depth && diagonal < height;
    const bool conjugates = gpu::is_complex_v<T> && a.conjugate;
    if (sets_diagonal || conjugates) {
      slice.amend(a, band_of(place, k, 0, 0), [&](R& re, R& im, int offset) {
        if (conjugates) im = -im;
        if (!sets_diagonal || offset != diagonal) return;
        im = 0;
        if (call_.unit) re = 1;
      });
    }
    const bool mirrors = call_.form == Form::Symmetric || call_.form == Form::Hermitian;
    if (gpu::is_complex_v<T> && mirrors && lefts_[1].conjugate)
      slice.amend(lefts_[1], band_of(place, k, 0, 1), Conjugate{});
  }

  /// Writes the tile. A thread has `Width` consecutive entries at a fixed place in the contiguous dimension, and
  /// strides through the other dimension. With `Diagonal`, the tile crosses the diagonal, and only the result's
  /// triangle is written.
  template <int Width, bool Diagonal>
  BATCHLAS_DEVICE void store(gpu::Block block, const Place& place) const {
    const bool by_rows = Width == 1 && call_.out.lies_by_rows();
    const auto thread = static_cast<unsigned>(block.thread()) * Width;
    const auto along = static_cast<int>(by_rows ? thread % width : thread % height);
    const auto first = static_cast<int>(by_rows ? thread / width : thread / height);
    const int step = by_rows ? max_threads / width : max_threads * Width / height;
    if (along >= (by_rows ? place.cols : place.rows)) return;
    const int diagonal = along + static_cast<int>(place.row - place.col) * (by_rows ? -1 : 1);
    const int begin = Diagonal && by_rows ? diagonal : 0;
    const int end = by_rows ? place.rows : (Diagonal ? gpu::min(place.cols, diagonal + 1) : place.cols);

    const int row = by_rows ? first : along;
    const int col = by_rows ? along : first;
    const R* c = address(call_.c, place.item, place.row + row, place.col + col);
    R* out = address(call_.out, place.item, place.row + row, place.col + col);
    const int64_t c_step = step * parts * (by_rows ? call_.c.inc : call_.c.ld);
    const int64_t out_step = step * parts * (by_rows ? call_.out.inc : call_.out.ld);
    const R* sum = result(block, 0).at(row, col);
    const R* mirror = result(block, 0).at(col, row);
    const int sum_step = by_rows ? step : step * result_ld;
    const int mirror_step = by_rows ? step * result_ld : step;
    const bool adjoint = gpu::is_complex_v<T> && call_.result == Form::Hermitian;
    const T alpha = gpu::conj_if(adjoint && call_.twofold && !place.folds, alpha_);

    using Entries = Reals<Width * parts, Width == 1 ? 1 : Width * parts>;
    constexpr int lines = (height * width / Width + max_threads - 1) / max_threads;
    constexpr int most = Width > 1 ? 4 : 8 / parts;
    constexpr int together = lines < most ? lines : most;
    BATCHLAS_ROLLED
    for (int line = first; line < end; line += together * step) {
      const auto wanted = [&](int e) { return line + e * step < end && (!Diagonal || line + e * step >= begin); };
      Entries old[together] = {};
      if (!call_.beta.is_zero()) {
        BATCHLAS_UNROLL
        for (int e = 0; e < together; ++e, c += c_step) {
          if (wanted(e)) old[e] = *reinterpret_cast<const Entries*>(c);
        }
      }
      BATCHLAS_UNROLL
      for (int e = 0; e < together; ++e, out += out_step, sum += sum_step, mirror += mirror_step) {
        if (!wanted(e)) continue;
        const bool real = Diagonal && adjoint && line + e * step == diagonal;
        T values[Width];
        total(values, sum);
        BATCHLAS_UNROLL
        for (int i = 0; i < Width; ++i) {
          R* const entry = old[e].each + i * parts;
          T value = gpu::add_product(alpha * values[i], beta_, gpu::make<T>(entry[0], real ? 0 : entry[parts - 1]));
          if (Diagonal && place.folds) {
            total(values, mirror);
            value = value + gpu::conj_if(adjoint, alpha * values[0]);
          }
          entry[parts - 1] = real ? 0 : gpu::imag(value);
          entry[0] = gpu::real(value);
        }
        *reinterpret_cast<Entries*>(out) = old[e];
      }
    }
  }

  template <int Count, int Aligned>
  struct alignas(Aligned * sizeof(R)) Reals {
    R each[Count];
  };

  /// Adds up the splits' sums, from `sums` on down a column.
  template <int Width>
  BATCHLAS_DEVICE static void total(T (&values)[Width], const R* sums) {
    BATCHLAS_UNROLL
    for (int split = 0; split < Splits; ++split, sums += result_reals) {
      const auto re = *reinterpret_cast<const Reals<Width, Width>*>(sums);
      const auto im = *reinterpret_cast<const Reals<Width, Width>*>(sums + (parts - 1) * result_ld * width);
      BATCHLAS_UNROLL
      for (int i = 0; i < Width; ++i) {
        const T value = gpu::make<T>(re.each[i], im.each[i]);
        values[i] = split == 0 ? value : values[i] + value;
      }
    }
  }

  Product call_;
  device::Factor<T> lefts_[2];   ///< For each term. With a structured A, the second is its mirror image.
  device::Factor<T> rights_[2];  ///< Transposed.
  int64_t tiles_down_;
  int64_t tiles_;
  int stage_reals_;
  T alpha_;
  T beta_;
  T phase_;
  bool ragged_;
  bool wide_stores_;
  bool same_slices_;  ///< On the diagonal, the two factors' slices are the same.
};

}  // namespace batchlas::ops
