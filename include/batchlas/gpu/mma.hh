// D += A B for a 16 x 8 tile D, which a team of 32 lanes holds, and a depth of 8. It uses the tensor cores where the
// device has them.
#pragma once

#include "batchlas/gpu/port.hh"

namespace batchlas::gpu {

#if __CUDA_ARCH__ >= 800
namespace native {

/// The instruction, which ignores the last 13 bits of a float.
template <class R>
BATCHLAS_DEVICE void mma(R (&d)[4], const R (&a)[4], const R (&b)[2]) {
  if constexpr (sizeof(R) == 4) {
    const auto bits = [](R x) { return __float_as_uint(x); };
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(bits(a[0])), "r"(bits(a[1])), "r"(bits(a[2])), "r"(bits(a[3])), "r"(bits(b[0])), "r"(bits(b[1])));
  } else if constexpr (__CUDA_ARCH__ >= 900) {
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
  } else {
    BATCHLAS_UNROLL
    for (int i = 0; i < 4; ++i) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(d[i % 2 * 2]), "+d"(d[i % 2 * 2 + 1])
          : "d"(a[i]), "d"(b[i / 2]));
    }
  }
}

}  // namespace native
#else
namespace native {
/// The emulator has one for each thread of the block.
const void** mailboxes();
}  // namespace native
#endif

/// A lane takes what it needs of A(i, k) from `a(i, k)`, and of B(k, j) from `b(j, k)`. Tensor cores round
/// floats to TF32.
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

  BATCHLAS_DEVICE static void add(R (&d)[4], const Left& a, const Right& b) { native::mma(d, a.x, b.x); }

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
    Left() = default;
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

/// The sizes of the floats that a `BlockMma` multiplies.
enum class Range : uint8_t {
  Moderate,  ///< Below 2^127, and an error of 2^-136 in one does no harm.
  Any,
};

/// D −= A Bᵀ at the full accuracy of the type, with every operand in registers. Of each 8 x 8 block, lane l holds the
/// entries 2 (l % 4) and 2 (l % 4) + 1 of row l / 4. A and D are two blocks, one above the other, and B is one. So a
/// result is the operand of the next product as it lies.
template <class R, Range Sizes>
struct BlockMma {
#if __CUDA_ARCH__ >= 800
  static constexpr R low_scale = Sizes == Range::Any ? 0x1p10 : 1;

  /// The nearest float that does not round to infinity.
  BATCHLAS_DEVICE static float bounded(float value) {
    constexpr float most = 0x1.ffcp127F;
    if constexpr (__CUDA_ARCH__ < 860) return copysign(fminf(abs(value), most), value);
    asm("min.xorsign.abs.f32 %0, %0, %1;" : "+f"(value) : "f"(most));
    return value;
  }

  /// A float is the sum of two TF32 numbers, but for its last bit. Scaling the low one keeps it from underflowing.
  template <int Count>
  struct Split {
    R high[Count];
    R low[Count];

    BATCHLAS_DEVICE void set(int at, R value) {
      high[at] = value;
      if constexpr (sizeof(R) == 4) {
        // An infinity is all in the low part, so that it never meets the other factor's low part, which may be 0.
        const uint32_t kept = Sizes == Range::Any && abs(value) == Constants<R>::infinity ? 0xBF800000 : 0xFFFFE000;
        high[at] = bit_cast<R>((bit_cast<uint32_t>(Sizes == Range::Any ? bounded(value) : value) + 0x1000) & kept);
        low[at] = (value - high[at]) * low_scale;
      }
    }
  };

  struct Left : Split<4> {
    Left() = default;
    BATCHLAS_DEVICE Left(Team<32> /*team*/, const R (&x)[4]) {
      BATCHLAS_UNROLL
      for (int i = 0; i < 4; ++i) this->set(i % 2 * 2 + i / 2, sizeof(R) == 4 ? x[i] : -x[i]);
    }
  };

  struct Right : Split<2> {
    Right() = default;
    BATCHLAS_DEVICE Right(Team<32> /*team*/, const R (&x)[2]) {
      this->set(0, x[0]);
      this->set(1, x[1]);
    }
  };

  /// Subtracts one or two products. The tensor cores round their sums towards zero, so those of floats are kept this
  /// short, and are subtracted outside them.
  template <int Terms>
  BATCHLAS_DEVICE static void subtract(R (&d)[4], const Left (&a)[Terms], const Right (&b)[Terms]) {
    static_assert(Terms <= 2);
    R small[4] = {};
    R large[4] = {};
    R(&sums)[4] = sizeof(R) == 8 ? d : (Sizes == Range::Any ? large : small);
    BATCHLAS_UNROLL
    for (int term = 0; term < (sizeof(R) == 4 ? Terms : 0); ++term) {
      native::mma(small, a[term].low, b[term].high);
      native::mma(small, a[term].high, b[term].low);
    }
    BATCHLAS_UNROLL
    for (int term = 0; term < Terms; ++term) native::mma(sums, a[term].high, b[term].high);
    BATCHLAS_UNROLL
    for (int i = 0; i < (sizeof(R) == 4 ? 4 : 0); ++i)
      d[i] -= Sizes == Range::Any ? large[i] + small[i] * (1 / low_scale) : small[i];
  }
#else
  /// Makes an operand of `Mma` from the lanes' pairs.
  template <class Operand, int Count>
  BATCHLAS_DEVICE static Operand gathered(Team<32> team, const R (&x)[Count], R sign) {
#if defined(__CUDACC__) || defined(__HIP__) || defined(BATCHLAS_SYCL)
    const auto of_lane = [&](int lane, int at) { return team.broadcast(x[at], lane); };
#else
    // Each shuffle costs the emulator a switch to every lane.
    const void** const posted = native::mailboxes() + int64_t{team.index()} * 32;
    const auto of_lane = [&](int lane, int at) { return static_cast<const R*>(posted[lane])[at]; };
    posted[team.lane()] = x;
#endif
    team.sync();
    const Operand operand(team.lane(),
                          [&](int row, int k) { return sign * of_lane(row % 8 * 4 + k / 2, row / 8 * 2 + k % 2); });
    team.sync();
    return operand;
  }

  struct Left : Mma<R>::Left {
    Left() = default;
    BATCHLAS_DEVICE Left(Team<32> team, const R (&x)[4]) : Mma<R>::Left(gathered<typename Mma<R>::Left>(team, x, -1)) {}
  };

  struct Right : Mma<R>::Right {
    Right() = default;
    BATCHLAS_DEVICE Right(Team<32> team, const R (&x)[2])
        : Mma<R>::Right(gathered<typename Mma<R>::Right>(team, x, 1)) {}
  };

  template <int Terms>
  BATCHLAS_DEVICE static void subtract(R (&d)[4], const Left (&a)[Terms], const Right (&b)[Terms]) {
    for (int term = 0; term < Terms; ++term) Mma<R>::add(d, a[term], b[term]);
  }
#endif
};

}  // namespace batchlas::gpu
