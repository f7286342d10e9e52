// A checked product, and the kernels that take it. They serve gemm and every op that is a product with some structure.
#pragma once

#include "batchlas/flags.hh"
#include "batchlas/gpu/complex.hh"
#include "batchlas/gpu/parameter.hh"
#include "select/kernel.hh"

namespace batchlas::ops {

/// A scalar option, already rounded to the type of the call.
struct Coefficient {
  gpu::Parameter real{};
  gpu::Parameter imag{};

  BATCHLAS_INLINE bool is_zero() const { return real.is_zero() && imag.is_zero(); }
  template <class T>
  BATCHLAS_INLINE T as() const {
    return gpu::make<T>(real.as<gpu::RealOf<T>>(), imag.as<gpu::RealOf<T>>());
  }
};

/// The structure of a square matrix. Only the lower triangle of a `Symmetric` or `Hermitian` one is used.
enum class Form : uint8_t { General, Symmetric, Hermitian, Lower, Upper };

BATCHLAS_INLINE constexpr int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/// out = alpha a b + beta c. Transposes are in the operands' strides.
struct Product {
  struct Sizes {
    int64_t rows;
    int64_t cols;
    int64_t depth;
  };

  AnyMatrix a;    ///< m x k, and k is 0 if alpha is.
  AnyMatrix b;    ///< k x n.
  AnyMatrix c;    ///< Not read if beta is 0.
  AnyMatrix out;  ///< May be `c`.
  Coefficient alpha;
  Coefficient beta{};
  bool conjugate_a = false;
  bool conjugate_b = false;
  Precision precision = Precision::Exact;
  Form form = Form::General;    ///< Of `a`.
  bool unit = false;            ///< A triangular `a` has ones on its diagonal.
  Form result = Form::General;  ///< Of `c` and `out`; never triangular.
  bool twofold = false;  ///< A `Symmetric` result adds the transpose of alpha a b too, a `Hermitian` one the adjoint.

  BATCHLAS_INLINE DType dtype() const { return out.dtype; }
  BATCHLAS_INLINE bool is_general() const { return form == Form::General && result == Form::General; }
  BATCHLAS_INLINE bool ragged() const { return a.ragged() || b.ragged() || out.ragged(); }
  BATCHLAS_INLINE int64_t side() const { return out.rows > out.cols ? out.rows : out.cols; }
  BATCHLAS_INLINE int64_t order() const { return side() > a.cols ? side() : a.cols; }

  BATCHLAS_INLINE Sizes sizes(int64_t item) const {
    Sizes sizes{least(a.rows_of(item), out.rows_of(item)), least(b.cols_of(item), out.cols_of(item)),
                least(a.cols_of(item), b.rows_of(item))};
    if (form != Form::General) sizes.rows = sizes.depth = least(sizes.rows, sizes.depth);
    if (result != Form::General) sizes.rows = sizes.cols = least(sizes.rows, sizes.cols);
    return sizes;
  }

  /// The transpose of the whole product, which must be a general one.
  BATCHLAS_INLINE Product transposed() const {
    return {.a = b.transposed(),
            .b = a.transposed(),
            .c = c.transposed(),
            .out = out.transposed(),
            .alpha = alpha,
            .beta = beta,
            .conjugate_a = conjugate_b,
            .conjugate_b = conjugate_a,
            .precision = precision};
  }
  /// The same product with a result whose columns lie along memory, if a transpose gives that.
  BATCHLAS_INLINE Product by_columns() const { return is_general() && out.lies_by_rows() ? transposed() : *this; }
};

struct Gemm : Product {};

/// A call of symm, hemm, trmm or a rank-k update. `terms` keeps the arguments in BLAS's own form.
struct StructuredProduct : Product {
  struct Terms {
    AnyMatrix a;
    AnyMatrix b;  ///< Not given in a rank-k update with one factor.
    AnyMatrix c;
    AnyMatrix out;
    Coefficient alpha;
    Side side = Side::Left;
    Uplo uplo = Uplo::Lower;
    Transpose trans = Transpose::NoTrans;
  };

  Terms terms;
};

select::GpuKernel<Product> product_packed, product_tiled, product_tall, product_tf32, product_gram, product_warpgroup;

template <simd::Isa>
void product_lanes(const Product& call, const select::Knobs& knobs);
template <simd::Isa>
void product_micro(const Product& call, const select::Knobs& knobs);
template <simd::Isa>
void product_blocked(const Product& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
