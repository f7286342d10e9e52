// Judges results by LAPACK's test ratios: an error over what rounding alone would explain.
//
// Every function takes batches in host memory, of any layout, and returns one ratio per item. It computes in higher
// precision, by plain loops, so no scale overflows. A ratio is never NaN: an item with NaN in what is read has an
// infinite one. Norms are 1-norms, ε is the unit roundoff of the operands' type, and n is their largest dimension.
// Operands whose shapes, types or batches do not fit throw std::invalid_argument.
#pragma once

#include <cstdint>
#include <vector>

#include "batchlas/any_csr.hh"
#include "batchlas/flags.hh"
#include "batchlas/scalar.hh"
#include "batchlas/span.hh"

namespace batchlas::verify {

using Ratios = std::vector<double>;

/// The one table of tolerances.
struct Tolerance {
  /// Every ratio of a correct result is below this.
  static constexpr double ratio = 30;
  /// ε for a type.
  static constexpr double roundoff(DType type) { return real_type(type) == DType::F32 ? 0x1p-24 : 0x1p-53; }
  /// ε for a product of floats under `Precision::TF32`.
  static constexpr double tf32_roundoff = 0x1p-11;
};

constexpr bool passes(double ratio) { return ratio < Tolerance::ratio; }
/// Whether every item passes.
bool passes(const Ratios& ratios);
/// The largest ratio, or 0 if there are none.
double worst(const Ratios& ratios);
/// The larger of two ratios for each item.
Ratios worst(Ratios first, const Ratios& second);

/// What an operand stands for. Of all but a `General` one, only the `uplo` triangle is read.
struct Form {
  enum Kind : uint8_t { General, Symmetric, Hermitian, Triangular };

  Kind kind = General;
  Uplo uplo = Uplo::Lower;
  Diag diag = Diag::NonUnit;
};

struct ProductOptions {
  Number alpha = 1;
  Number beta = 0;
  Transpose transA = Transpose::NoTrans;
  Transpose transB = Transpose::NoTrans;
  Precision precision = Precision::Exact;
  Form formA{};
  Form formB{};
  Form formC{};          ///< Of C and the result.
  bool twofold = false;  ///< Adds the transpose of alpha op(A) op(B), or its adjoint if C is Hermitian.
  int64_t sample = 0;  ///< If not 0: judges only this many rows by this many columns, and sees that the rest is finite.
};

/// The error in `result` = alpha op(A) op(B) + beta C, entry by entry, over √k ε (|alpha| |A| |B| + |beta| |C|). As in
/// BLAS, a zero alpha or beta keeps its operands from being read.
Ratios product(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c, const AnyMatrix& result,
               const ProductOptions& options = {});

/// The same for a sparse A, where k counts the entries that meet in a row of the result. It takes no forms.
Ratios sparse_product(const AnyCsr& a, const AnyMatrix& b, const AnyMatrix& c, const AnyMatrix& result,
                      const ProductOptions& options = {});

/// For the `lu` of `iluk_factorize`, if nothing was dropped or repaired: the largest entry of A − L U on the factors'
/// pattern, over √k ε times the largest of |A| + |L| |U| in its row of k entries. Infinite if that lacks an entry of A.
Ratios incomplete_lu(const AnyCsr& a, const AnyCsr& factors);
/// The residual of L U X = B for such factors, entry by entry as for `product`.
Ratios incomplete_solve(const AnyCsr& factors, const AnyMatrix& b, const AnyMatrix& x);

struct TriangularOptions {
  Number alpha = 1;
  Side side = Side::Left;
  Uplo uplo = Uplo::Lower;
  Transpose trans = Transpose::NoTrans;
  Diag diag = Diag::NonUnit;
  int64_t sample = 0;
};

/// The residual of op(A) X = alpha B, or of X op(A) = alpha B, entry by entry as for `product`.
Ratios triangular_solve(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x,
                        const TriangularOptions& options = {});

struct EntrywiseOptions {
  Combine combine = Combine::Add;
  Number alpha = 1;
  Number beta = 1;
  double divisor = 1;  ///< Of alpha, which may so be beyond the range of a double.
  Transpose transA = Transpose::NoTrans;
  Portion portion = Portion::All;
};

/// The error in `result` = alpha op(A) combined with beta B, entry by entry, over ε times the size of its terms.
Ratios entrywise(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& result, const EntrywiseOptions& options = {});

/// The relative error in each item's norm, over √n ε, or n ε for the spectral one.
Ratios norms(const AnyMatrix& a, const AnyMatrix& norms, Norm kind = Norm::Frobenius);

/// ‖A − L Lᴴ‖ or ‖A − Uᴴ U‖ over n ε ‖A‖, from the `uplo` triangles. Infinite unless the factor's diagonal is real and
/// positive. Here and below, a `sample` other than 0 judges about that many columns.
Ratios cholesky(const AnyMatrix& a, const AnyMatrix& factor, Uplo uplo = Uplo::Lower, int64_t sample = 0);

/// ‖A − P L U‖ over n ε ‖A‖. Infinite if a pivot is out of range, or L shows that it was not the largest: an entry
/// is above 1, or √2 if complex.
Ratios lu(const AnyMatrix& a, const AnyMatrix& factors, Span<const int32_t> pivots, int64_t sample = 0);

/// ‖b − op(A) x‖ over n ε ‖A‖ ‖x‖, for the worst column.
Ratios solve(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x, Transpose trans = Transpose::NoTrans);
/// The same for a Hermitian A, read from its `uplo` triangle.
Ratios hermitian_solve(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x, Uplo uplo = Uplo::Lower);

/// The same for the A that the factors of `potrf` or `getrf` stand for, with the product of their norms for ‖A‖. An
/// item with a pivot that is out of range fails.
Ratios cholesky_solve(const AnyMatrix& factor, const AnyMatrix& b, const AnyMatrix& x, Uplo uplo = Uplo::Lower);
Ratios lu_solve(const AnyMatrix& factors, Span<const int32_t> pivots, const AnyMatrix& b, const AnyMatrix& x,
                Transpose trans = Transpose::NoTrans);
/// The same for a tridiagonal A.
Ratios tridiagonal_solve(const AnyMatrix& dl, const AnyMatrix& d, const AnyMatrix& du, const AnyMatrix& b,
                         const AnyMatrix& x);

/// The worse of ‖I − A X‖ and ‖I − X A‖, over n ε ‖A‖ ‖X‖.
Ratios inverse(const AnyMatrix& a, const AnyMatrix& x, int64_t sample = 0);
/// The relative error in each item's condition number κ, over n ε κ.
Ratios condition_numbers(const AnyMatrix& a, const AnyMatrix& conditions, Norm kind = Norm::One);
/// The relative error in each determinant over n ε κ. With `logs`, `dets` are the signs, and the logarithm's own
/// rounding counts too.
Ratios determinants(const AnyMatrix& a, const AnyMatrix& dets, const AnyMatrix& logs = {});

/// For the results of `geqrf`: the worse of ‖a − Q r‖ over n ε ‖a‖ in any column, and of how far a reflector is from
/// unitary, over n ε. Infinite unless the diagonal of R is real.
Ratios qr(const AnyMatrix& a, const AnyMatrix& factors, const AnyMatrix& tau, int64_t sample = 0);

/// Which op has stored some reflectors.
struct Factor {
  /// `geqrf`, `sytrd`, `sytrd_sy2sb`, `sytrd_sb2st`, and the two of `gebrd`.
  enum Kind : uint8_t { Qr, Tridiagonal, Band, Chased, BidiagonalQ, BidiagonalP };

  Kind kind = Qr;
  Uplo uplo = Uplo::Lower;
  int64_t kd = 1;  ///< Of a `Chased` one, which has no `tau`.
};

struct ReflectionOptions {
  Side side = Side::Left;
  Transpose trans = Transpose::NoTrans;
  int64_t sample = 0;
  Factor factor{};
};

/// The error in `result` = op(Q) C or C op(Q) over n ε ‖C‖, where Q is the product of the reflectors. A `c` that is not
/// given is the identity.
Ratios reflection(const AnyMatrix& reflectors, const AnyMatrix& tau, const AnyMatrix& c, const AnyMatrix& result,
                  const ReflectionOptions& options = {});

/// For a tall M = op(A): ‖Mᴴ (b − M x)‖ over n ε ‖M‖ (‖M‖ ‖x‖ + ‖b‖). For a wide one: the worse of the ratio of
/// `solve`, and of the least ‖x − Mᴴ y‖ over n ε ‖M‖ ‖y‖.
Ratios least_squares(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& x, Transpose trans = Transpose::NoTrans);

/// The worst of the orthogonality of Q, of ‖Bᴴ Q‖ over n ε for a `basis` B, and of the part of any column of A that
/// is outside the span of both, over n ε times its norm.
Ratios orthonormal_basis(const AnyMatrix& a, const AnyMatrix& q, const AnyMatrix& basis = {});

/// ‖I − Qᴴ Q‖ over n ε.
Ratios orthogonality(const AnyMatrix& q);

/// The worse of ‖A V − V diag(w)‖ over n ε ‖A‖ and the orthogonality of V, for a Hermitian A read from its `uplo`
/// triangle and any number of its eigenpairs. Infinite unless `w` ascends.
Ratios eigenpairs(const AnyMatrix& a, const AnyMatrix& w, const AnyMatrix& vectors, Uplo uplo = Uplo::Lower,
                  int64_t sample = 0);
/// The largest distance from an entry of `w` to xᴴ A x / xᴴ x for that column x of `vectors`, over n ε ‖A‖.
Ratios rayleigh_quotients(const AnyMatrix& a, const AnyMatrix& w, const AnyMatrix& vectors, Uplo uplo = Uplo::Lower);
/// The largest distance from an entry of `w` to the eigenvalue of the same rank, counted from `first`, over n ε ‖A‖.
/// Infinite unless `w` ascends. With a `sample`, a whole spectrum of more than 64 values is judged by their sum and the
/// sum of their squares.
Ratios eigenvalues(const AnyMatrix& a, const AnyMatrix& w, Uplo uplo = Uplo::Lower, int64_t sample = 0,
                   int64_t first = 0);
/// For `sygv`: the worse of ‖A X − B X diag(w)‖ over n ε times the size of its terms, and of ‖I − Xᴴ B X‖ likewise.
/// If `vectors` is not given, the error in `w` over n ε ‖B⁻¹‖ (‖A‖ + ‖B‖ ‖w‖).
Ratios generalised_eigenpairs(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& w, const AnyMatrix& vectors,
                              Uplo uplo = Uplo::Lower, int64_t sample = 0);

/// The worst of ‖A V − U diag(s)‖ and ‖Aᴴ U − V diag(s)‖ over n ε ‖A‖, and of the orthogonality of U and V. Unless both
/// are given, it judges `s` as `eigenvalues` does, and a given side as the eigenvectors of A Aᴴ or Aᴴ A. Infinite
/// unless `s` descends and is not negative.
Ratios svd(const AnyMatrix& a, const AnyMatrix& s, const AnyMatrix& u = {}, const AnyMatrix& vh = {},
           int64_t sample = 0);

/// For the results of `sytrd`, `sytrd_sy2sb`, `sytrd_sb2st` and `gebrd`: the worse of ‖A P − Q B‖ over n ε ‖A‖, where B
/// is the reduced matrix, and of how far a reflector is from unitary. `chased_band` compares the eigenvalues if it is
/// given no `reflectors`.
Ratios tridiagonal_form(const AnyMatrix& a, const AnyMatrix& reflectors, const AnyMatrix& d, const AnyMatrix& e,
                        const AnyMatrix& tau, Uplo uplo = Uplo::Lower, int64_t sample = 0);
Ratios band_form(const AnyMatrix& a, const AnyMatrix& reflectors, const AnyMatrix& band, const AnyMatrix& tau,
                 Uplo uplo = Uplo::Lower, int64_t sample = 0);
Ratios chased_band(const AnyMatrix& band, const AnyMatrix& reflectors, const AnyMatrix& d, const AnyMatrix& e,
                   int64_t sample = 0);
Ratios bidiagonal_form(const AnyMatrix& a, const AnyMatrix& reflectors, const AnyMatrix& d, const AnyMatrix& e,
                       const AnyMatrix& tauq, const AnyMatrix& taup, int64_t sample = 0);

}  // namespace batchlas::verify
