// Products of bfloat16 matrices in shared memory, which a warpgroup (128 consecutive threads) starts and later waits
// for. Hopper's tensor cores run them beside the threads, in a file that is compiled for sm_90a.
#pragma once

#include "batchlas/gpu/port.hh"

namespace batchlas::gpu {

/// Two floats, rounded to the nearest bfloat16.
struct Bfloat16Pair {
  uint32_t bits;

  BATCHLAS_DEVICE static Bfloat16Pair of(float first, float second) {
    Bfloat16Pair pair{};
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair.bits) : "f"(second), "f"(first));
#else
    const auto rounded = [](float x) {
      const auto word = bit_cast<uint32_t>(x);
      return x == x ? (word + 0x7FFF + (word >> 16 & 1)) >> 16 : 0x7FFF;  // NOLINT(misc-redundant-expression)
    };
    pair.bits = rounded(first) | rounded(second) << 16;
#endif
    return pair;
  }

  BATCHLAS_DEVICE float first() const { return bit_cast<float>(bits << 16); }
  BATCHLAS_DEVICE float second() const { return bit_cast<float>(bits & 0xFFFF0000); }
};

/// Raises or lowers the registers of each thread of a warpgroup. What one gives up, another may take.
template <int Count, bool Raises>
BATCHLAS_DEVICE void set_registers() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  if constexpr (Raises) asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
  if constexpr (!Raises) asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
#endif
}

/// D = A Bᵀ or D += A Bᵀ, for 64 rows of A, 128 of B and a depth of 16. A factor's rows have 32 entries, of which a
/// product takes the first or the second half. The sums are rounded towards zero.
class WarpgroupMma {
 public:
  static constexpr int threads = 128;
  static constexpr int rows = 64;
  static constexpr int cols = 128;
  static constexpr int sums = rows * cols / threads;

  /// Of a factor in shared memory, in bytes.
  static constexpr int alignment = 512;

  float d[sums];

  /// Where a row's pair of entries is in a factor. The order of a row's 16-byte chunks depends on the row.
  BATCHLAS_DEVICE static constexpr int place_of(int row, int pair) { return 16 * row + (pair ^ (row & 6) << 1); }

  /// Whether the current device has the instruction, or is the emulator.
  static bool is_available() {
#if defined(__CUDACC__) && defined(BATCHLAS_SM90A)
    int device = 0;
    int major = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
    return major == 9;
#elif defined(__CUDACC__) || defined(__HIP__) || defined(BATCHLAS_SYCL)
    return false;
#else
    return true;
#endif
  }

  /// The place in D of a thread's first sum, and how far sum number `index` is from that.
  BATCHLAS_DEVICE static int first_row(int thread) { return thread % threads / 32 * 16 + thread % 32 / 4; }
  BATCHLAS_DEVICE static int first_col(int thread) { return thread % 4 * 2; }
  BATCHLAS_DEVICE static constexpr int row_of(int index) { return index / 2 % 2 * 8; }
  BATCHLAS_DEVICE static constexpr int col_of(int index) { return index / 4 * 8 + index % 2; }

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  /// Products are started between `open` and `close`, and `d` may be read only after `wait`. A barrier or a gate must
  /// separate the writing of the factors from `open`.
  BATCHLAS_DEVICE void open(Block /*block*/, int /*wanted_rows*/, int /*wanted_cols*/) {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    pin();
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  }

  BATCHLAS_DEVICE void start(const void* a, const void* b, int half, bool adds) {
    asm volatile(
        "{.reg .pred p; setp.ne.b32 p, %66, 0; wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {"
        "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,"
        "%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,"
        "%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
        "}, %64, %65, p, 1, 1, 0, 0;}"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7]), "+f"(d[8]),
          "+f"(d[9]), "+f"(d[10]), "+f"(d[11]), "+f"(d[12]), "+f"(d[13]), "+f"(d[14]), "+f"(d[15]), "+f"(d[16]),
          "+f"(d[17]), "+f"(d[18]), "+f"(d[19]), "+f"(d[20]), "+f"(d[21]), "+f"(d[22]), "+f"(d[23]), "+f"(d[24]),
          "+f"(d[25]), "+f"(d[26]), "+f"(d[27]), "+f"(d[28]), "+f"(d[29]), "+f"(d[30]), "+f"(d[31]), "+f"(d[32]),
          "+f"(d[33]), "+f"(d[34]), "+f"(d[35]), "+f"(d[36]), "+f"(d[37]), "+f"(d[38]), "+f"(d[39]), "+f"(d[40]),
          "+f"(d[41]), "+f"(d[42]), "+f"(d[43]), "+f"(d[44]), "+f"(d[45]), "+f"(d[46]), "+f"(d[47]), "+f"(d[48]),
          "+f"(d[49]), "+f"(d[50]), "+f"(d[51]), "+f"(d[52]), "+f"(d[53]), "+f"(d[54]), "+f"(d[55]), "+f"(d[56]),
          "+f"(d[57]), "+f"(d[58]), "+f"(d[59]), "+f"(d[60]), "+f"(d[61]), "+f"(d[62]), "+f"(d[63])
        : "l"(descriptor(a, half)), "l"(descriptor(b, half)), "r"(int{adds}));
  }

  BATCHLAS_DEVICE static void close() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

  BATCHLAS_DEVICE void wait() {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    pin();
  }

 private:
  /// The swizzle of 64 bytes and, in units of 16 bytes, the step to the next eight rows and the address.
  BATCHLAS_DEVICE static uint64_t descriptor(const void* factor, int half) {
    const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(factor));
    return uint64_t{2} << 62 | uint64_t{alignment / 16} << 32 | (address / 16 + 2 * half + (1 << 16));
  }

  /// Keeps the compiler from moving a use of the sums past this point.
  BATCHLAS_DEVICE void pin() {
    BATCHLAS_UNROLL
    for (float& sum : d) asm volatile("" : "+f"(sum)::"memory");
  }
#else
  /// The sums beyond the wanted rows and columns are unspecified.
  BATCHLAS_DEVICE void open(Block block, int wanted_rows, int wanted_cols) {
    thread_ = block.thread();
    rows_ = wanted_rows;
    cols_ = wanted_cols;
  }

  BATCHLAS_DEVICE void start(const void* a, const void* b, int half, bool adds) {
    BATCHLAS_ROLLED
    for (int index = 0; index < sums && first_row(thread_) < rows_; ++index) {
      const int row = first_row(thread_) + row_of(index);
      const int col = first_col(thread_) + col_of(index);
      if (col - index % 2 >= cols_) break;
      if (!adds) d[index] = 0;
      BATCHLAS_ROLLED
      for (int pair = 0; pair < 8; ++pair) {
        const Bfloat16Pair x = static_cast<const Bfloat16Pair*>(a)[place_of(row, 8 * half + pair)];
        const Bfloat16Pair y = static_cast<const Bfloat16Pair*>(b)[place_of(col, 8 * half + pair)];
        d[index] += x.first() * y.first() + x.second() * y.second();
      }
    }
  }

  BATCHLAS_DEVICE static void close() {}
  BATCHLAS_DEVICE void wait() {}

 private:
  int thread_;
  int rows_;
  int cols_;
#endif
};

}  // namespace batchlas::gpu
