// The flags that ops take. Kernels include this file, so it uses no standard header.
#pragma once

namespace batchlas {

enum class Transpose : char { NoTrans = 'N', Trans = 'T', ConjTrans = 'C' };
enum class Uplo : char { Lower = 'L', Upper = 'U' };
enum class Side : char { Left = 'L', Right = 'R' };
enum class Diag : char { NonUnit = 'N', Unit = 'U' };

/// Which vectors are computed beside the values. An eigensolver takes `None` or `Vectors`. `gesvd` takes `None`, `Thin`
/// for as many as there are singular values, or `All` for a square matrix of them.
enum class Job : char { None = 'N', Vectors = 'V', Thin = 'T', All = 'A' };

/// `One` is the largest sum of moduli down a column, `Inf` along a row, `Max` the largest modulus, and
/// `Spectral` the largest singular value.
enum class Norm : char { Frobenius = 'F', One = 'O', Inf = 'I', Max = 'M', Spectral = 'S' };

/// How two matrices are combined, entry by entry.
enum class Combine : char { Add = 'A', Multiply = 'M', Divide = 'D' };

/// All of a matrix, or a triangle with the diagonal.
enum class Portion : char { All = 'A', Lower = 'L', Upper = 'U' };

/// `TF32` permits, and never obliges, a product of floats to round its inputs to 10 bits of mantissa.
enum class Precision : char { Exact = 'E', TF32 = 'T' };

}  // namespace batchlas
