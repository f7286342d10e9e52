// A product of any size and structure (Goto and van de Geijn, 2008). A thread takes a tile of one item: some panels of
// rows, each as tall as a micro-kernel, in a band of columns. For a slab of B that stays in the L2 cache, it packs each
// panel of A, completed if it is structured, and sweeps the band with it. No sum depends on how the tiles are cut.
#pragma once

#include "ops/blas/gemm/call.hh"
#include "simd/packing.hh"

namespace batchlas::simd::BATCHLAS_ISA {

template <class T>
class BlockedProduct {
 public:
  static void run(const ops::Product& given) {
    // The lower triangle of a row-major result is the upper one of its transpose.
    const bool upper = given.result != Form::General && given.out.lies_by_rows();
    ops::Product call = upper ? given.transposed() : given.by_columns();
    call.result = given.result;
    call.twofold = given.twofold;
    const Tiling tiling(call);
    const int64_t tiles = tiling.bands * tiling.groups;
    const int64_t vectors = (call.out.rows + width - 1) / width * min(call.out.cols, tiling.band) / tiling.groups;
    const Loop loop{
        call.out.batch * tiles, 100 + vectors * (call.a.cols + 4) * parts<T>,
        sizeof(T) * (panel_height * (panel_depth + widest_band) + (packs_b(call) ? slab_depth * slab_width : 0))};
    for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
      Lookahead ahead(1, vectors * ((call.a.cols + panel_depth) / panel_depth));
      if (tiles == 1 && !call.ragged())
        ahead.add(call.a).add(call.b).add(call.out).add(call.beta.is_zero() ? call.out : call.c);
      for (int64_t step = begin; step < end; ++step) {
        ahead.start(step);
        const int64_t tile = tiles == 1 ? 0 : step % tiles;
        BlockedProduct(call, upper, step / tiles, static_cast<R*>(scratch), ahead).multiply_tile(tiling, tile);
      }
    });
  }

 private:
  using R = RealOf<T>;
  using Form = ops::Form;
  static constexpr int width = vector_width<R> / parts<T>;
  static constexpr int panel_height = ProductPlan<T>::most_vectors * width;
  /// The depth of a panel of A, chosen so that the panel stays in the L1 cache.
  static constexpr int panel_depth = ops::least(256, (vector_bytes == 64 ? 32768 : 16384) / (panel_height * sizeof(T)));
  static constexpr int band_width = 128;
  /// A result of up to so many columns is one band, so that A is packed once and the next item can be prefetched.
  static constexpr int widest_band = 2 * band_width;
  static constexpr int slab_depth = (2560 / sizeof(T) + panel_depth - 1) / panel_depth * panel_depth;
  /// A packed slab's rows are padded, so that they fall into different cache sets.
  static constexpr int slab_width = band_width + 64 / sizeof(T);

  /// Whether rows of B that are so many entries apart are worth packing.
  BATCHLAS_INLINE static bool is_scattered(int64_t step) { return max(step, -step) > band_width; }

  BATCHLAS_INLINE static bool packs_b(const ops::Product& call) {
    return is_scattered(call.b.inc) || (call.twofold && is_scattered(call.a.ld));
  }

  /// Whether A is used too little to be worth packing. Its panels are then much taller.
  BATCHLAS_INLINE static bool is_thin(const ops::Product& call) {
    return call.out.cols <= 16 && call.a.cols <= 32 && call.is_general() && has_contiguous_columns(call.a) &&
           has_contiguous_columns(call.out) && (call.beta.is_zero() || has_contiguous_columns(call.c));
  }
  BATCHLAS_INLINE static int64_t panels_of(int64_t rows, bool thin) {
    const int64_t panels = (rows + panel_height - 1) / panel_height;
    return thin ? (panels + 15) / 16 : panels;
  }

  /// Tiles are as large as leaves a few for each thread. Rows are cut first, as each band packs A anew.
  struct Tiling {
    int64_t band;
    int64_t bands = 0;
    int64_t groups = 1;

    explicit Tiling(const ops::Product& call)
        : band(call.out.cols <= widest_band && !packs_b(call) ? widest_band : band_width) {
      const int64_t threads = thread_count();
      const int64_t panels = max<int64_t>(panels_of(call.out.rows, is_thin(call)), 1);
      const auto columns = [&] {
        return max<int64_t>(call.out.batch * (bands = (call.out.cols + band - 1) / band), 1);
      };
      // Narrow bands would change which micro-kernel takes a column of a triangle.
      while (columns() * panels < threads && band > 16 && call.result == Form::General) band /= 2;
      if (threads > 1) groups = min((4 * threads + columns() - 1) / columns(), panels);
    }
  };

  /// A factor of one item.
  struct Factor {
    Strided<R> matrix;
    bool conjugate;

    Factor turned(bool adjoint) const { return {{matrix.data, matrix.ld, matrix.inc, 0}, conjugate != adjoint}; }
  };

  /// Rows `begin` to `end` − 1 of a band of B, and what they are multiplied by.
  struct Slab {
    Factor a;
    Factor b;  ///< From the slab's first row and the band's first column on.
    T alpha;
    int64_t begin;
    int64_t end;
    int64_t col;
    int64_t end_col;
    bool first_term;
  };

  struct Block {
    int64_t row;
    int64_t col;
    int rows;
    int cols;
  };

  BATCHLAS_INLINE BlockedProduct(const ops::Product& call, bool upper, int64_t item, R* scratch, Lookahead& ahead)
      : call_(call),
        upper_(upper),
        thin_(is_thin(call)),
        item_(item),
        sizes_(call.sizes(item)),
        scratch_(scratch),
        ahead_(ahead) {}

  BATCHLAS_INLINE Strided<R> of_item(const AnyMatrix& matrix) const { return strided<T>(matrix).from(0, 0, item_); }
  BATCHLAS_INLINE static Strided<R> packed(R* data, int rows) { return {data, parts<T>, rows * parts<T>, 0}; }
  BATCHLAS_INLINE static T get(Strided<R> matrix, int64_t i, int64_t j) { return read<T>(matrix.from(i, j, 0).data); }
  BATCHLAS_INLINE static void set(Strided<R> matrix, int64_t i, int64_t j, T value) {
    write(matrix.from(i, j, 0).data, value);
  }

  [[gnu::noinline]] void multiply_tile(const Tiling& tiling, int64_t tile) const {
    const int64_t vectors = (sizes_.rows + width - 1) / width;
    const int64_t panels = panels_of(sizes_.rows, thin_);
    const int64_t group = tile % tiling.groups;
    const int64_t first = panels * group / tiling.groups;
    const int64_t last = panels * (group + 1) / tiling.groups;
    if (first == last) return;
    const auto top = [&](int64_t panel) { return min(vectors * panel / panels * width, sizes_.rows); };
    const int64_t col = tile / tiling.groups * tiling.band;
    const int64_t end_col = min(col + tiling.band, sizes_.cols);
    if (col >= end_col || is_outside(top(first), top(last), col, end_col)) return;

    const auto add_term = [&](const Factor& a, const Factor& b, T alpha, bool first_term) {
      for (int64_t k = 0; k == 0 || k < sizes_.depth; k += slab_depth) {
        const int64_t end = min(k + slab_depth, sizes_.depth);
        const Slab slab{a,       {near(b.matrix.from(k, col, 0), end - k, end_col - col), b.conjugate},
                        alpha,   k,
                        end,     col,
                        end_col, first_term};
        for (int64_t panel = first; panel < last; ++panel) {
          if (!is_outside(top(panel), top(panel + 1), col, end_col)) multiply_panel(slab, top(panel), top(panel + 1));
        }
      }
    };
    const Factor a{of_item(call_.a), call_.conjugate_a};
    const Factor b{of_item(call_.b), call_.conjugate_b};
    const bool adjoint = call_.result == Form::Hermitian;
    add_term(a, b, call_.alpha.as<T>(), true);
    if (call_.twofold) add_term(b.turned(adjoint), a.turned(adjoint), conj_if(adjoint, call_.alpha.as<T>()), false);
  }

  /// Whether a block lies wholly in the triangle of the result that is left alone.
  BATCHLAS_INLINE bool is_outside(int64_t row, int64_t end_row, int64_t col, int64_t end_col) const {
    return call_.result != Form::General && (upper_ ? end_col <= row : end_row <= col);
  }

  /// A slab of B, or a copy if its rows are far apart.
  BATCHLAS_INLINE Strided<R> near(Strided<R> b, int64_t rows, int64_t cols) const {
    if (!is_scattered(b.inc / parts<T>) || b.ld != parts<T> || cols < width) return b;
    const Strided<R> copy = packed(scratch_ + panel_height * (panel_depth + widest_band) * parts<T>, slab_width);
    pack<T>({b.data, b.ld, b.inc, 0}, copy, static_cast<int>(cols), static_cast<int>(rows), 1);
    return {copy.data, copy.ld, copy.inc, 0};
  }

  /// Columns that are contiguous and miss the diagonal are summed where they lie, and the others in scratch.
  void multiply_panel(const Slab& slab, int64_t row, int64_t end_row) const {
    const int64_t start = call_.form == Form::Upper ? row : 0;
    const int64_t begin = max(start, slab.begin);
    const int64_t end = call_.form == Form::Lower ? min(end_row, slab.end) : slab.end;
    if (begin >= end && sizes_.depth > 0) return;
    const bool opens = slab.first_term && begin == start;
    const T beta = opens ? call_.beta.as<T>() : make<T>(1);
    const bool reads_c = !opens || !call_.beta.is_zero();
    const AnyMatrix& c = opens ? call_.c : call_.out;
    const bool contiguous = has_contiguous_columns(call_.out) && (!reads_c || has_contiguous_columns(c));

    const int rows = static_cast<int>(end_row - row);
    const auto columns = [&](int64_t from, int64_t to) {
      from = max(from, slab.col);
      return Block{row, from, rows, static_cast<int>(max<int64_t>(min(to, slab.end_col) - from, 0))};
    };
    const bool general = call_.result == Form::General;
    const Block all = general ? columns(0, slab.end_col) : (upper_ ? columns(row, slab.end_col) : columns(0, end_row));
    const Block direct =
        !contiguous ? columns(0, 0) : (general ? all : (upper_ ? columns(end_row, slab.end_col) : columns(0, row)));
    const Block staged = !contiguous ? all : (general ? columns(0, 0) : columns(row, end_row));
    const auto place = [&](const AnyMatrix& x, const Block& block) { return of_item(x).from(row, block.col, 0); };
    const Strided<R> sums = packed(scratch_ + panel_height * panel_depth * parts<T>, rows);

    for (int64_t k = begin; k == begin || k < end; k += panel_depth) {
      const int depth = static_cast<int>(min<int64_t>(end - k, panel_depth));
      const Strided<R> a = thin_ ? slab.a.matrix.from(row, k, 0) : packed(scratch_, rows);
      if (!thin_) pack_panel(slab.a.matrix, {row, k, rows, depth}, a);
      const auto sweep = [&](const Block& block, Strided<R> from, Strided<R> to, bool reads) {
        if (block.cols == 0) return;
        ProductPlan<T>(rows, block.cols, false)
            .run({.a = a,
                  .b = slab.b.matrix.from(k - slab.begin, block.col - slab.col, 0),
                  .c = k == begin ? from : to,
                  .out = to,
                  .rows = rows,
                  .cols = block.cols,
                  .depth = depth,
                  .items = 1,
                  .alpha = slab.alpha,
                  .beta = k == begin ? beta : make<T>(1),
                  .reads_c = reads || k > begin,
                  .conjugate_a = slab.a.conjugate,
                  .conjugate_b = slab.b.conjugate},
                 ahead_);
      };
      sweep(direct, place(c, direct), place(call_.out, direct), reads_c);
      sweep(staged, sums, sums, false);
    }
    if (staged.cols > 0) store(staged, sums, beta, reads_c, place(c, staged), place(call_.out, staged));
  }

  void pack_panel(Strided<R> a, const Block& panel, Strided<R> to) const {
    if (call_.form == Form::General) return pack<T>(a.from(panel.row, panel.col, 0), to, panel.rows, panel.cols, 1);
    const auto within = [&](int64_t col) {
      return static_cast<int>(min<int64_t>(max<int64_t>(col - panel.col, 0), panel.cols));
    };
    const int left = within(panel.row);
    const int right = within(panel.row + panel.rows);
    const bool upper = call_.form == Form::Upper;
    const bool adjoint = call_.form == Form::Hermitian;
    // The panels of a triangular A cover none of its zeros, except those next to the diagonal.
    pack<T>(a.from(panel.row, panel.col, 0), to, panel.rows, right, 1);
    const Strided<R> beyond = upper ? a : Factor{a, false}.turned(false).matrix;
    pack<T>(beyond.from(panel.row, panel.col + right, 0), to.from(0, right, 0), panel.rows, panel.cols - right, 1);
    for (int at = right * panel.rows; is_complex_v<T> && adjoint && at < panel.cols * panel.rows; ++at) {
      set(to, at, 0, conj(get(to, at, 0)));
    }
    for (int j = left; j < right; ++j) {
      const auto diagonal = static_cast<int>(panel.col + j - panel.row);
      for (int i = upper ? diagonal + 1 : 0; i < (upper ? panel.rows : diagonal); ++i) {
        set(to, i, j, call_.form >= Form::Lower ? T{} : conj_if(adjoint, get(a, panel.col + j, panel.row + i)));
      }
      if (call_.unit || adjoint) set(to, diagonal, j, make<T>(call_.unit ? 1 : real(get(to, diagonal, j))));
    }
  }

  [[gnu::noinline]] void store(const Block& block, Strided<R> sums, T beta, bool reads_c, Strided<R> c,
                               Strided<R> out) const {
    const bool general = call_.result == Form::General;
    const int64_t hermitian = call_.result == Form::Hermitian ? 1 : 0;
    for (int j = 0; j < block.cols; ++j) {
      const int64_t diagonal = block.col + j - block.row;
      if (hermitian && diagonal >= 0 && diagonal < block.rows) {
        const R old = reads_c ? real(beta) * real(get(c, diagonal, j)) : 0;
        set(out, diagonal, j, make<T>(real(get(sums, diagonal, j)) + old));
      }
      const int64_t begin = general || upper_ ? 0 : max<int64_t>(diagonal + hermitian, 0);
      const int64_t end = upper_ ? min<int64_t>(diagonal + 1 - hermitian, block.rows) : block.rows;
      for (int64_t i = begin; i < end; ++i)
        set(out, i, j, reads_c ? add_product(get(sums, i, j), beta, get(c, i, j)) : get(sums, i, j));
    }
  }

  const ops::Product& call_;
  bool upper_;
  bool thin_;
  int64_t item_;
  ops::Product::Sizes sizes_;
  R* scratch_;
  Lookahead& ahead_;
};

}  // namespace batchlas::simd::BATCHLAS_ISA
