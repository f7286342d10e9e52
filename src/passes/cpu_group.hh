// One thread as the group of an item. gpu_group.hh documents its functions. The products with a large matrix are cut
// into shares of columns, which spare threads may take. The cuts depend on its size alone, and so the bits do too.
#pragma once

#include <type_traits>
#include <utility>

#include "passes/group_pass.hh"
#include "simd/runs.hh"

namespace batchlas::simd::BATCHLAS_ISA {

class SerialGroup {
 public:
  static constexpr int width = 1;
  /// Each share has a vector of partial sums, as each team does on a GPU.
  static constexpr int most_shares = 16;

  explicit SerialGroup(void* local_memory) : local_memory_(local_memory) {}

  static constexpr int lane() { return 0; }
  static constexpr int size() { return 1; }
  static void sync() {}
  static constexpr int team() { return 0; }
  static constexpr int teams() { return 1; }
  static constexpr int team_lane() { return 0; }
  template <class T>
  static T team_reduce(T value, const auto& /*combine*/) {
    return value;
  }
  template <class T>
  T* local_memory() const {
    return static_cast<T*>(local_memory_);
  }
  static auto sum(auto value) { return value; }
  static auto max(auto value) { return value; }

  template <class T>
  static void times(passes::Packed<T> a, int rows, int cols, const auto& weight, const auto& finish) {
    using P = PackOf<T>;
    int i = 0;
    const auto take = [&]<int Runs>(Constant<Runs>, int count) {
      P sums[Runs] = {};
      for (int j = 0; j < cols; ++j) {
        const P factor = in_every_lane<P>(weight(j));
        BATCHLAS_STRAIGHT
        for (int run = 0; run < Runs; ++run)
          sums[run] = add_product(sums[run], load_run<P>(&a(i + run * width_of<P>, j), 1, width_of<P>), factor);
      }
      ScalarOf<P> results[Runs * width_of<P>];
      BATCHLAS_STRAIGHT
      for (int run = 0; run < Runs; ++run) store_run(results + run * width_of<P>, sums[run]);
      const int first = i + Runs * width_of<P> - count;
      for (int done = 0; done < count; ++done) finish(first + done, results[Runs * width_of<P> - count + done]);
      i += Runs * width_of<P>;
    };
    while (i + 4 * width_of<P> <= rows) take(Constant<4>{}, 4 * width_of<P>);
    // The last run overlaps the one before it.
    while (i < rows && rows >= width_of<P>) {
      const int count = min(rows - i, width_of<P>);
      i += count - width_of<P>;
      take(Constant<1>{}, count);
    }
    for (; i < rows; ++i) {
      T sum{};
      for (int j = 0; j < cols; ++j) sum = add_product(sum, a(i, j), weight(j));
      finish(i, sum);
    }
  }

  template <class T>
  static void adjoint_times(passes::Packed<T> a, int rows, int cols, const T* x, T* dots) {
    for_blocks<4>(0, cols, [&]<int Cols>(Constant<Cols>, int col) {
      for (int c = 0; c < Cols; ++c) dots[col + c] = T{};
      sweep<Cols>(a.from(0, col), 0, rows, x, dots + col, [](int /*row*/, const auto& /*entries*/) {});
    });
  }

  template <class T>
  static void hermitian_times(passes::Packed<T> a, int first, int end, const T* x, T* parts) {
    const int64_t entries = int64_t{end - first} * (end - first) / 2;
    const int shares = shares_for<T>(entries, end - first);
    // The shares have equal areas of the triangle.
    int cuts[most_shares + 1] = {first};
    for (int share = 1; share <= shares; ++share)
      cuts[share] =
          end - static_cast<int>((end - first) * __builtin_sqrt(1 - static_cast<double>(share) / shares)) / 4 * 4;
    in_shares(shares, entries, cuts, end, parts, [&](int share, T* sums) {
      for_blocks<4>(cuts[share], cuts[share + 1], [&]<int Cols>(Constant<Cols>, int col) {
        T weights[Cols];
        for (int c = 0; c < Cols; ++c) {
          weights[c] = x[col + c];
          for (int i = col + c + 1; i < col + Cols; ++i) {
            sums[i] = add_product(sums[i], a(i, col + c), weights[c]);
            sums[col + c] = add_product(sums[col + c], conj(a(i, col + c)), x[i]);
          }
        }
        sweep<Cols>(a.from(0, col), col + Cols, end, x, sums + col,
                    [&](int row, const auto& entries) { add_weighted(sums + row, entries, weights); });
      });
    });
  }

  template <class T>
  static void fused_gemv_pair(passes::Packed<T> a, int rows, int cols, const T* x, const auto& weight, T* parts) {
    const int64_t entries = int64_t{rows} * cols;
    const int shares = shares_for<T>(entries, cols);
    const auto cut = [&](int share) { return min(cols, (cols + 3) / 4 * share / shares * 4); };
    constexpr int tops[most_shares] = {};
    in_shares(shares, entries, tops, rows, parts, [&](int share, T* sums) {
      for_blocks<4>(cut(share), cut(share + 1), [&]<int Cols>(Constant<Cols>, int col) {
        T values[Cols];
        adjoint_times(a.from(0, col), rows, Cols, x, values);
        for (int c = 0; c < Cols; ++c) values[c] = weight(col + c, values[c]);
        for_entries<Cols>(a.from(0, col), 0, rows,
                          [&](int row, const auto& entries) { add_weighted(sums + row, entries, values); });
      });
    });
  }

  template <class T>
  static T gather(const T* parts, int /*end*/, int row) {
    return parts[row];
  }

 private:
  template <class T>
  using PackOf = std::conditional_t<is_complex_v<T>, Complex<Pack<RealOf<T>>>, Pack<RealOf<T>>>;

  /// A power of two, so that the threads get equally many, and a share stays in one thread's cache from step to step.
  template <class T>
  static int shares_for(int64_t entries, int cols) {
    constexpr int64_t least_bytes = 96 * 1024;
    int shares = 1;
    while (shares < most_shares && entries * int64_t{sizeof(T)} >= 2 * shares * least_bytes && cols >= 32 * shares)
      shares *= 2;
    return shares;
  }

  /// Calls `add(share, sums)`, which adds to rows `tops[share]` to `end` − 1 of a zero vector, and leaves the total in
  /// the first such vector of `parts`. The tops ascend.
  template <class T>
  static void in_shares(int shares, int64_t entries, const int* tops, int end, T* parts, const auto& add) {
    const auto sums = [&](int share) { return parts + int64_t{share} * end; };
    const auto take = [&](int64_t begin, int64_t stop, void* /*scratch*/) {
      for (int share = static_cast<int>(begin); share < stop; ++share) {
        T* const own = sums(share);
        for (int i = tops[share]; i < end; ++i) own[i] = T{};
        add(share, own);
      }
    };
    constexpr int64_t size = sizeof(T);
    for_each_range({shares, entries * size / 12 / shares, 0}, take);
    if (shares == 1) return;
    constexpr int run = 64;
    const int first = tops[0];
    for_each_range({(end - first + run - 1) / run, shares * run * size / 2, 0},
                   [&](int64_t begin, int64_t stop, void*) {
                     const int64_t last = min<int64_t>(first + stop * run, end);
                     for (int share = 1; share < shares; ++share) {
                       const T* const own = sums(share);
                       for (int64_t i = gpu::max<int64_t>(first + begin * run, tops[share]); i < last; ++i)
                         parts[i] = parts[i] + own[i];
                     }
                   });
  }

  /// `V` is `T` or its pack.
  template <class V, class T>
  static V fetch(const T* from) {
    if constexpr (sizeof(V) == sizeof(T)) {
      return *from;
    } else {
      return load_run<V>(from, 1, width_of<V>);
    }
  }

  template <class V, class T>
  static void put_back(T* to, V value) {
    if constexpr (sizeof(V) == sizeof(T)) {
      *to = value;
    } else {
      store_run(to, value);
    }
  }

  /// The products are summed first, so that a large entry of `to` is rounded once for all of them.
  template <class V, class T, int Cols>
  static void add_weighted(T* to, const V (&entries)[Cols], const T (&weights)[Cols]) {
    V sum{};
    BATCHLAS_STRAIGHT
    for (int c = 0; c < Cols; ++c)
      sum = add_product(sum, entries[c], make<V>(RealOf<V>(real(weights[c])), RealOf<V>(imag(weights[c]))));
    put_back(to, fetch<V>(to) + sum);
  }

  /// Calls `visit(row, entries)` over rows `first` to `end` − 1 of `Cols` columns: with scalars, and then with packs.
  template <int Cols, class T>
  BATCHLAS_INLINE static void for_entries(passes::Packed<T> a, int first, int end, const auto& visit) {
    using P = PackOf<T>;
    const auto take = [&]<class V>(V, int row) __attribute__((always_inline)) {
      V entries[Cols];
      BATCHLAS_STRAIGHT
      for (int c = 0; c < Cols; ++c) entries[c] = fetch<V>(&a(row, c));
      visit(row, entries);
    };
    int row = first;
    for (; (end - row) % width_of<P> != 0; ++row) take(T{}, row);
    for (; row < end; row += width_of<P>) take(P{}, row);
  }

  /// Adds to `dots` the products of x with the entries that `for_entries` visits, and passes those entries to `also`. A
  /// pack may have as few as two lanes, so long sums are made in pieces to limit their rounding error.
  template <int Cols, class T>
  static void sweep(passes::Packed<T> a, int first, int end, const T* x, T* dots, const auto& also) {
    constexpr int piece = 16 * width_of<PackOf<T>>;
    T singles[Cols] = {};
    PackOf<T> packs[Cols] = {};
    PackOf<T> totals[Cols] = {};
    const auto add_rows = [&]<class V>(int row, const V(&entries)[Cols]) __attribute__((always_inline)) {
      const V factor = fetch<V>(x + row);
      BATCHLAS_STRAIGHT
      for (int c = 0; c < Cols; ++c) {
        if constexpr (std::is_same_v<V, T>) {
          singles[c] = add_product(singles[c], conj(entries[c]), factor);
        } else {
          packs[c] = add_product(packs[c], conj(entries[c]), factor);
        }
      }
      also(row, entries);
    };
    for (int left = end - first; left > 0;) {
      const int top = end - left;
      left = (left - 1) / piece * piece;
      for_entries<Cols>(a, top, end - left, add_rows);
      BATCHLAS_STRAIGHT
      for (int c = 0; c < Cols; ++c) totals[c] = totals[c] + std::exchange(packs[c], {});
    }
    BATCHLAS_STRAIGHT
    for (int c = 0; c < Cols; ++c) dots[c] = dots[c] + singles[c] + sum_of_lanes(totals[c]);
  }

  void* local_memory_;
};

}  // namespace batchlas::simd::BATCHLAS_ISA

/// Each file instantiates this for its own instruction set alone.
template <batchlas::simd::Isa, class Pass>
void batchlas::passes::run_groups_on_cpu(const Pass& pass) {
  using namespace simd::BATCHLAS_ISA;
  const GroupNeeds needs = pass.needs();
  const simd::Loop loop{needs.items, needs.cycles + 100,
                        static_cast<std::size_t>(needs.bytes + SerialGroup::most_shares * needs.team_bytes)};
  with_pack(needs.dtype, [&]<class P>(P) {
    if constexpr (!Pass::real_only || !is_complex_v<P>) {
      for_each_range(loop, [&](int64_t begin, int64_t end, void* local_memory) {
        SerialGroup group(local_memory);
        for (int64_t item = begin; item < end; ++item) pass.template run<ScalarOf<P>>(group, item);
      });
    }
  });
}
