// The micro-kernel of matrix products (Goto and van de Geijn, 2008), for one item at a time. A few vectors down each of
// a few columns of the result stay in registers. A is read by vectors where it lies, and B by single numbers.
#pragma once

#include "simd/lookahead.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// A batch of matrices, with steps counted in real numbers.
template <class R>
struct Strided {
  R* data;
  int64_t inc;
  int64_t ld;
  int64_t stride;

  BATCHLAS_INLINE Strided from(int64_t row, int64_t col, int64_t item) const {
    return {data + row * inc + col * ld + item * stride, inc, ld, stride};
  }
};

/// out = alpha a b + beta c. The columns of all but `b` are contiguous, and `c` is `out` or apart from it.
template <class T>
struct Product {
  using R = RealOf<T>;
  Strided<R> a;
  Strided<R> b;
  Strided<R> c;
  Strided<R> out;
  int rows;
  int cols;
  int depth;
  int items;
  T alpha;
  T beta;
  bool reads_c;
  bool conjugate_a;
  bool conjugate_b;
};

struct SwapParts {
  static consteval int source(int i) { return i ^ 1; }
};

template <int Length>
struct Alternate {
  static consteval int source(int i) { return i + i % 2 * Length; }
};

/// (re, im, re, im, ...).
template <class V, class R>
BATCHLAS_INLINE V repeated(R re, R im) {
  return shuffle<Alternate<length_of<V>>>(V(re - V{}), V(im - V{}));
}

/// Multiplies a vector of real numbers, or of complex ones with their parts in turn.
template <class V, class T>
BATCHLAS_INLINE V scaled(V x, T factor) {
  if constexpr (is_complex_v<T>) {
    return x * factor.re + shuffle<SwapParts>(x, x) * repeated<V>(-factor.im, factor.im);
  } else {
    return x * factor;
  }
}

/// `Vectors` vectors of `Width` real numbers by `Cols` columns. The last vector ends with the last row, so it may
/// overlap the one before, and no access needs a mask.
template <class T, int Width, int Vectors, int Cols>
class MicroKernel {
 public:
  /// The rows need exactly `Vectors` vectors, and the columns are a multiple of `Cols`.
  static void run(const Product<T>& product, Lookahead& ahead) {
    for_tiles(product, [&] { ahead.advance(Vectors * Cols); });
  }

  /// The same for square items of order `Cols` that are column-major and have no padding.
  static void run_packed(const Product<T>& given, Lookahead&) {
    const auto packed = [](Strided<R> matrix) {
      return Strided<R>{matrix.data, parts<T>, Cols * parts<T>, Cols * Cols * parts<T>};
    };
    Product<T> product = given;
    product.a = packed(given.a);
    product.b = packed(given.b);
    product.c = packed(given.c);
    product.out = packed(given.out);
    product.rows = product.cols = product.depth = Cols;
    for_tiles(product, [] {});
  }

 private:
  using R = RealOf<T>;
  using V = Vector<R, Width>;

  template <class Function>
  BATCHLAS_INLINE static void for_tiles(const Product<T> product, const Function& before_each) {
    for (int item = 0; item < product.items; ++item) {
      for (int col = 0; col < product.cols; col += Cols) {
        before_each();
        MicroKernel kernel(product.rows);
        kernel.accumulate(product.a.from(0, 0, item), product.b.from(0, col, item), product.depth);
        kernel.finish(product, product.c.from(0, col, item), product.out.from(0, col, item));
      }
    }
  }

  BATCHLAS_INLINE explicit MicroKernel(int rows) : last_(rows * parts<T> - Width) {}

  BATCHLAS_INLINE int64_t offset(int vector) const {
    return Vectors > 1 && vector == Vectors - 1 ? last_ : vector * Width;
  }

  BATCHLAS_INLINE void accumulate(Strided<R> a, Strided<R> b, int depth) {
    for (int k = 0; k < depth; ++k) {
      V column[Vectors];
      BATCHLAS_STRAIGHT
      for (int v = 0; v < Vectors; ++v) column[v] = read<V>(a.data + k * a.ld + offset(v));
      BATCHLAS_STRAIGHT
      for (int j = 0; j < Cols * parts<T>; ++j) {
        const R weight = b.data[k * b.inc + j / parts<T> * b.ld + j % parts<T>];
        BATCHLAS_STRAIGHT
        for (int v = 0; v < Vectors; ++v) sums_[j][v] += column[v] * weight;
      }
    }
  }

  BATCHLAS_INLINE V sum(const Product<T>& product, int col, int vector) const {
    if constexpr (is_complex_v<T>) {
      const R sign_a = product.conjugate_a ? -1 : 1;
      const R sign_b = product.conjugate_b ? -1 : 1;
      const V by_imag = sums_[2 * col + 1][vector];
      return sums_[2 * col][vector] * repeated<V>(R(1), sign_a) +
             shuffle<SwapParts>(by_imag, by_imag) * repeated<V>(-sign_a * sign_b, sign_b);
    } else {
      return sums_[col][vector];
    }
  }

  BATCHLAS_INLINE void finish(const Product<T>& product, Strided<R> c, Strided<R> out) const {
    BATCHLAS_STRAIGHT
    for (int j = 0; j < Cols; ++j) {
      V column[Vectors];
      BATCHLAS_STRAIGHT
      for (int v = 0; v < Vectors; ++v) column[v] = scaled(sum(product, j, v), product.alpha);
      if (product.reads_c) {
        BATCHLAS_STRAIGHT
        for (int v = 0; v < Vectors; ++v) column[v] += scaled(read<V>(c.data + j * c.ld + offset(v)), product.beta);
      }
      BATCHLAS_STRAIGHT
      for (int v = 0; v < Vectors; ++v) write(out.data + j * out.ld + offset(v), column[v]);
    }
  }

  int64_t last_;
  V sums_[Cols * parts<T>][Vectors] = {};  ///< A complex column has one for each part of B.
};

/// For real items as `MicroKernel::run_packed` takes them, with whole columns in each vector: shuffles repeat a column
/// of A, and spread a row of B over the columns.
template <class R, int Order>
class SquareKernel {
 public:
  static void run(const Product<R>& given, Lookahead&) {
    const Product<R> product = given;
    for (int at = 0; at < product.items * Order * Order; at += Order * Order) {
      V sums[count] = {};
      for_constants<Order>([&]<int K>(Constant<K>) {
        const V columns = read<V>(product.a.data + at + K * Order / width * width);
        const V left = shuffle<Repeat<K * Order % width>>(columns, columns);
        BATCHLAS_STRAIGHT
        for (int v = 0; v < count; ++v) {
          const V right = read<V>(product.b.data + at + v * width);
          sums[v] += left * shuffle<Spread<K>>(right, right);
        }
      });
      BATCHLAS_STRAIGHT
      for (int v = 0; v < count; ++v) {
        V result = sums[v] * product.alpha;
        if (product.reads_c) result += read<V>(product.c.data + at + v * width) * product.beta;
        write(product.out.data + at + v * width, result);
      }
    }
  }

 private:
  using V = Vector<R>;
  static constexpr int width = vector_width<R>;
  static constexpr int count = Order * Order / width;

  template <int First>
  struct Repeat {
    static consteval int source(int i) { return First + i % Order; }
  };
  template <int Row>
  struct Spread {
    static consteval int source(int i) { return i / Order * Order + Row; }
  };
};

/// Covers results of one shape with micro-kernels.
template <class T>
class ProductPlan {
 public:
  /// The most vectors down a micro-kernel.
  static constexpr int most_vectors = vector_registers == 32 ? 4 : 3;

  /// `packed` promises what `MicroKernel::run_packed` needs, but for the order.
  ProductPlan(int rows, int cols, bool packed) {
    if constexpr (!is_complex_v<T> && vector_bytes == 64) {
      if (packed && (rows == 4 || rows == 8))
        pieces_[count_++] = {rows == 4 ? SquareKernel<T, 4>::run : SquareKernel<T, 8>::run, 0, 0, rows, cols};
    }
    if constexpr (!is_complex_v<T>) {
      for_constants<3>([&]<int Index>(Constant<Index>) {
        constexpr int order = 2 + Index;
        constexpr int width = order == 4 && vector_width<T> >= 4 ? 4 : 2;
        if (!packed || rows != order || count_ > 0) return;
        pieces_[count_++] = {MicroKernel<T, width, (order + width - 1) / width, order>::run_packed, 0, 0, rows, cols};
      });
    }
    if (count_ == 0) add_panels<vector_width<RealOf<T>>>(rows * parts<T>, cols);
  }

  /// What an item reports to the `Lookahead`.
  int work() const { return work_; }

  void run(const Product<T>& whole, Lookahead& ahead) const {
    for (const Piece* piece = pieces_; piece < pieces_ + count_; ++piece) {
      Product<T> part = whole;
      part.a = whole.a.from(piece->row, 0, 0);
      part.b = whole.b.from(0, piece->col, 0);
      part.c = whole.c.from(piece->row, piece->col, 0);
      part.out = whole.out.from(piece->row, piece->col, 0);
      part.rows = piece->rows;
      part.cols = piece->cols;
      piece->kernel(part, ahead);
    }
  }

 private:
  using Kernel = void(const Product<T>&, Lookahead&);
  static constexpr int most_cols = 4 / parts<T>;

  struct Piece {
    Kernel* kernel;
    int row;
    int col;
    int rows;
    int cols;
  };

  template <int Width, int Vectors, int Cols = most_cols>
  static Kernel* kernel_for(int vectors, int cols) {
    if constexpr (Vectors > 1) {
      if (vectors < Vectors) return kernel_for<Width, Vectors - 1>(vectors, cols);
    }
    if constexpr (Cols > 1) {
      if (cols < Cols) return kernel_for<Width, Vectors, Cols - 1>(vectors, cols);
    }
    return MicroKernel<T, Width, Vectors, Cols>::run;
  }

  /// Takes the widest vectors that fit in a column, and shares them evenly among the panels, so that a vector that
  /// overlaps another is in the same panel.
  template <int Width>
  void add_panels(int reals, int cols) {
    if constexpr (Width > parts<T>) {
      if (reals < Width) return add_panels<Width / 2>(reals, cols);
    }
    constexpr int limit = Width == vector_width<RealOf<T>> ? most_vectors : (Width == parts<T> ? 1 : 2);
    const int vectors = (reals + Width - 1) / Width;
    const int panels = (vectors + limit - 1) / limit;
    const int rest = cols % most_cols;
    work_ = vectors * cols;
    for (int panel = 0; panel < panels; ++panel) {
      const int begin = vectors * panel / panels;
      const int end = vectors * (panel + 1) / panels;
      const int row = begin * Width / parts<T>;
      const int rows = min(end * Width, reals) / parts<T> - row;
      if (cols > rest) pieces_[count_++] = {kernel_for<Width, limit>(end - begin, cols), row, 0, rows, cols - rest};
      if (rest > 0) pieces_[count_++] = {kernel_for<Width, limit>(end - begin, rest), row, cols - rest, rows, rest};
    }
  }

  Piece pieces_[max_order];
  int count_ = 0;
  int work_ = 0;
};

}  // namespace batchlas::simd::BATCHLAS_ISA
