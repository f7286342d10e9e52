// D += A B for a 16 x 8 tile D, which a team of 32 lanes holds, and a depth of 8. It uses the tensor cores where the
// device has them; there, floats are rounded to TF32.
#pragma once

#include "batchlas/gpu/port.hh"

namespace batchlas::gpu {

/// A lane takes what it needs of A(i, k) from `a(i, k)`, and of B(k, j) from `b(j, k)`.
template <class R>
struct Mma {
  static constexpr int rows = 16;
  static constexpr int cols = 8;
  static constexpr int depth = 8;

  /// The place in D of a lane's sum number `index`, from 0 to 3.
  BATCHLAS_DEVICE static int row(int lane, int index) { return lane / 4 + index / 2 * 8; }
  BATCHLAS_DEVICE static int col(int lane, int index) { return lane % 4 * 2 + index % 2; }

#if __CUDA_ARCH__ >= 800
  struct Left {
    R x[4];
    template <class Entries>
    BATCHLAS_DEVICE Left(int lane, const Entries& a) {
      BATCHLAS_UNROLL
      for (int i = 0; i < 4; ++i) x[i] = rounded(a(lane / 4 + i % 2 * 8, lane % 4 + i / 2 * 4));
    }
  };

  struct Right {
    R x[2];
    Right() = default;
    template <class Entries>
    BATCHLAS_DEVICE Right(int lane, const Entries& b, R sign = 1) {
      BATCHLAS_UNROLL
      for (int i = 0; i < 2; ++i) x[i] = sign * rounded(b(lane / 4, lane % 4 + i * 4));
    }
  };

  BATCHLAS_DEVICE static void add(R (&d)[4], const Left& a, const Right& b) {
    if constexpr (sizeof(R) == 4) {
      const auto bits = [](R x) { return __float_as_uint(x); };
      asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
          : "r"(bits(a.x[0])), "r"(bits(a.x[1])), "r"(bits(a.x[2])), "r"(bits(a.x[3])), "r"(bits(b.x[0])),
            "r"(bits(b.x[1])));
    } else if constexpr (__CUDA_ARCH__ >= 900) {
      asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
          : "d"(a.x[0]), "d"(a.x[1]), "d"(a.x[2]), "d"(a.x[3]), "d"(b.x[0]), "d"(b.x[1]));
    } else {
      BATCHLAS_UNROLL
      for (int i = 0; i < 4; ++i) {
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
            : "+d"(d[i % 2 * 2]), "+d"(d[i % 2 * 2 + 1])
            : "d"(a.x[i]), "d"(b.x[i / 2]));
      }
    }
  }

 private:
  BATCHLAS_DEVICE static R rounded(R x) {
    if constexpr (sizeof(R) == 4) {
      uint32_t bits;
      asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
      return __uint_as_float(bits);
    } else {
      return x;
    }
  }
#else
  /// A lane's two rows.
  struct Left {
    R x[2][depth];
    template <class Entries>
    BATCHLAS_DEVICE Left(int lane, const Entries& a) {
      for (int at = 0; at < 2 * depth; ++at) x[at % 2][at / 2] = a(row(lane, at % 2 * 2), at / 2);
    }
  };

  /// A lane's two columns.
  struct Right {
    R x[2][depth];
    Right() = default;
    template <class Entries>
    BATCHLAS_DEVICE Right(int lane, const Entries& b, R sign = 1) {
      for (int at = 0; at < 2 * depth; ++at) x[at % 2][at / 2] = sign * b(col(lane, at % 2), at / 2);
    }
  };

  BATCHLAS_DEVICE static void add(R (&d)[4], const Left& a, const Right& b) {
    for (int k = 0; k < depth; ++k) {
      for (int i = 0; i < 4; ++i) d[i] += a.x[i / 2][k] * b.x[i % 2][k];
    }
  }
#endif
};

}  // namespace batchlas::gpu
