// A product of any size and structure (Goto and van de Geijn, 2008). A thread takes a band of one item's columns. It
// packs a panel of A, as tall as a micro-kernel and completed if it is structured, and sweeps the band with it.
#pragma once

#include "ops/blas/gemm/call.hh"
#include "simd/packing.hh"

namespace batchlas::simd::BATCHLAS_ISA {

template <class T>
class BlockedProduct {
 public:
  static void run(const ops::Product& call) {
    const int64_t bands = (call.out.cols + band_width - 1) / band_width;
    const int64_t vectors = (call.out.rows + width - 1) / width * min<int64_t>(call.out.cols, band_width);
    const Loop loop{call.out.batch * bands, 100 + vectors * (call.a.cols + 4) * parts<T>,
                    sizeof(T) * panel_height * (panel_depth + band_width)};
    for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
      Lookahead ahead(1, vectors * ((call.a.cols + panel_depth) / panel_depth));
      if (bands == 1 && !call.ragged())
        ahead.add(call.a).add(call.b).add(call.out).add(call.beta.is_zero() ? call.out : call.c);
      for (int64_t step = begin; step < end; ++step) {
        ahead.start(step);
        BlockedProduct(call, step / bands, static_cast<R*>(scratch), ahead).multiply_band(step % bands * band_width);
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

  /// A factor of one item.
  struct Factor {
    Strided<R> matrix;
    bool conjugate;

    Factor turned(bool adjoint) const { return {{matrix.data, matrix.ld, matrix.inc, 0}, conjugate != adjoint}; }
  };

  struct Block {
    int64_t row;
    int64_t col;
    int rows;
    int cols;
  };

  BATCHLAS_INLINE BlockedProduct(const ops::Product& call, int64_t item, R* scratch, Lookahead& ahead)
      : call_(call), item_(item), sizes_(call.sizes(item)), scratch_(scratch), ahead_(ahead) {}

  BATCHLAS_INLINE Strided<R> of_item(const AnyMatrix& matrix) const { return strided<T>(matrix).from(0, 0, item_); }
  BATCHLAS_INLINE static Strided<R> packed(R* data, int rows) { return {data, parts<T>, rows * parts<T>, 0}; }
  BATCHLAS_INLINE static T get(Strided<R> matrix, int64_t i, int64_t j) { return read<T>(matrix.from(i, j, 0).data); }
  BATCHLAS_INLINE static void set(Strided<R> matrix, int64_t i, int64_t j, T value) {
    write(matrix.from(i, j, 0).data, value);
  }

  [[gnu::noinline]] void multiply_band(int64_t col) const {
    const int64_t vectors = (sizes_.rows + width - 1) / width;
    const int64_t panels = (vectors * width + panel_height - 1) / panel_height;
    for (int64_t panel = 0; panel < panels; ++panel) {
      const int64_t row = vectors * panel / panels * width;
      const int64_t end = min(vectors * (panel + 1) / panels * width, sizes_.rows);
      const int64_t cols = min<int64_t>((call_.result == Form::General ? sizes_.cols : end) - col, band_width);
      if (cols > 0) multiply({row, col, static_cast<int>(end - row), static_cast<int>(cols)});
    }
  }

  void multiply(const Block& block) const {
    const bool direct = call_.result == Form::General && has_contiguous_columns(call_.out) &&
                        (call_.beta.is_zero() || has_contiguous_columns(call_.c));
    const Strided<R> c = of_item(call_.c).from(block.row, block.col, 0);
    const Strided<R> out = of_item(call_.out).from(block.row, block.col, 0);
    const Strided<R> sums = direct ? out : packed(scratch_ + panel_height * panel_depth * parts<T>, block.rows);
    const ProductPlan<T> plan(block.rows, block.cols, false);
    Product<T> piece{.a = packed(scratch_, block.rows),
                     .b = {},
                     .c = c,
                     .out = sums,
                     .rows = block.rows,
                     .cols = block.cols,
                     .depth = 0,
                     .items = 1,
                     .alpha = call_.alpha.as<T>(),
                     .beta = call_.beta.as<T>(),
                     .reads_c = direct && !call_.beta.is_zero(),
                     .conjugate_a = false,
                     .conjugate_b = false};
    const auto add_term = [&](const Factor& a, const Factor& b) {
      const int64_t end = call_.form == Form::Lower ? block.row + block.rows : sizes_.depth;
      int64_t k = call_.form == Form::Upper ? block.row : 0;
      do {
        piece.depth = static_cast<int>(min<int64_t>(end - k, panel_depth));
        piece.b = b.matrix.from(k, block.col, 0);
        piece.conjugate_a = a.conjugate;
        piece.conjugate_b = b.conjugate;
        pack_panel(a.matrix, {block.row, k, block.rows, piece.depth}, piece.a);
        plan.run(piece, ahead_);
        piece.c = sums;
        piece.beta = make<T>(1);
        piece.reads_c = true;
      } while ((k += panel_depth) < end);
    };
    const Factor a{of_item(call_.a), call_.conjugate_a};
    const Factor b{of_item(call_.b), call_.conjugate_b};
    add_term(a, b);
    if (call_.twofold) {
      const bool adjoint = call_.result == Form::Hermitian;
      piece.alpha = conj_if(adjoint, piece.alpha);
      add_term(b.turned(adjoint), a.turned(adjoint));
    }
    if (!direct) store(block, sums, c, out);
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

  [[gnu::noinline]] void store(const Block& block, Strided<R> sums, Strided<R> c, Strided<R> out) const {
    const T beta = call_.beta.as<T>();
    const bool reads_c = !call_.beta.is_zero();
    for (int j = 0; j < block.cols; ++j) {
      const int64_t diagonal = call_.result == Form::General ? -1 : block.col + j - block.row;
      int64_t i = max<int64_t>(diagonal, 0);
      if (call_.result == Form::Hermitian && i == diagonal) {
        set(out, i, j, make<T>(real(get(sums, i, j)) + (reads_c ? real(beta) * real(get(c, i, j)) : 0)));
        ++i;
      }
      for (; i < block.rows; ++i)
        set(out, i, j, reads_c ? add_product(get(sums, i, j), beta, get(c, i, j)) : get(sums, i, j));
    }
  }

  const ops::Product& call_;
  int64_t item_;
  ops::Product::Sizes sizes_;
  R* scratch_;
  Lookahead& ahead_;
};

}  // namespace batchlas::simd::BATCHLAS_ISA
