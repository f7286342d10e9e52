// Matrices on the host as linear maps, which are added and multiplied without being formed.
#pragma once

#include <complex>
#include <functional>
#include <vector>

#include "batchlas/verify.hh"
#include "cases/case.hh"

namespace batchlas::cases {

struct LinearMap {
  struct Image {
    std::vector<std::complex<double>> values;
    double size;  ///< The norm that it would have if no factor on the way had made it shorter than a random vector.
  };

  int64_t cols;
  std::function<Image(const Image&)> apply;

  /// A part of op(A), where `part` is of A as it is stored.
  static LinearMap of(const AnyMatrix& a, Part part = Part::All, Transpose trans = Transpose::NoTrans);
  static LinearMap adjoint(const AnyMatrix& a, Part part = Part::All) { return of(a, part, Transpose::ConjTrans); }
  static LinearMap hermitian(const AnyMatrix& a, Uplo uplo);
  /// With ones on the diagonal.
  static LinearMap identity(int64_t rows, int64_t cols);
  /// With the real parts of a column on the diagonal that is `below` the main one.
  static LinearMap diagonal(const AnyMatrix& column, int64_t rows, int64_t cols, int64_t below = 0);
  /// The exchanges of rows that `getrf` made, counted from 1, or their inverse.
  static LinearMap exchanges(std::vector<int32_t> pivots, int64_t order, bool inverse);
  /// The unitary factor of this order that a factorisation stores as reflectors.
  static LinearMap reflectors(const AnyMatrix& stored, const AnyMatrix& tau, int64_t order,
                              const verify::Factor& factor = {}, bool adjoint = false);
};

LinearMap operator*(const LinearMap& left, const LinearMap& right);
LinearMap operator*(std::complex<double> factor, const LinearMap& map);
LinearMap operator+(const LinearMap& first, const LinearMap& second);

/// How far apart their images of a random vector are, as a share of the larger size. Infinite if either is not finite.
double difference(const LinearMap& first, const LinearMap& second);

}  // namespace batchlas::cases
