// A block as the group of one item. Its teams have 32 lanes, which lie down the columns of a matrix.
#pragma once

#include "batchlas/gpu/port.hh"
#include "passes/group_pass.hh"

namespace batchlas::passes {

class BlockGroup {
 public:
  static constexpr int width = 32;

  BATCHLAS_DEVICE BlockGroup(gpu::Block block, char* local_memory)
      : block_(block), team_(block.team<width>()), local_memory_(local_memory) {}

  BATCHLAS_DEVICE int lane() const { return block_.thread(); }
  BATCHLAS_DEVICE int size() const { return block_.threads(); }
  BATCHLAS_DEVICE void sync(int line = __builtin_LINE()) const { block_.sync(line); }

  BATCHLAS_DEVICE int team() const { return team_.index(); }
  BATCHLAS_DEVICE int teams() const { return size() / width; }
  BATCHLAS_DEVICE int team_lane() const { return team_.lane(); }
  template <class T, class Combine>
  BATCHLAS_DEVICE T team_reduce(T value, Combine combine) const {
    return team_.reduce(value, combine);
  }

  template <class T>
  BATCHLAS_DEVICE T* local_memory() const {
    return reinterpret_cast<T*>(local_memory_);
  }

  /// `sum` and `max` reduce over the block, and are barriers too.
  template <class R>
  BATCHLAS_DEVICE R sum(R value) {
    return reduce(value, [](R a, R b) { return a + b; });
  }
  template <class R>
  BATCHLAS_DEVICE R max(R value) {
    return reduce(value, [](R a, R b) { return gpu::max(a, b); });
  }

  /// Calls `finish(i, Σ a(i, j) weight(j))` in the thread whose lane is i modulo the size.
  template <class T, class Weight, class Finish>
  BATCHLAS_DEVICE void times(Packed<T> a, int rows, int cols, const Weight& weight, const Finish& finish) const {
    for (int i = lane(); i < rows; i += size()) {
      const T* entry = &a(i, 0);
      T sum{};
      BATCHLAS_UNROLL_BY(2 * strip_of<T>)
      for (int j = 0; j < cols; ++j, entry += a.ld) sum = gpu::add_product(sum, *entry, weight(j));
      finish(i, sum);
    }
  }

  /// Sets `dots` to aᴴ x, which the group can read after a barrier.
  template <class T>
  BATCHLAS_DEVICE void adjoint_times(Packed<T> a, int rows, int cols, const T* x, T* dots) const {
    constexpr int count = strip_of<T>;
    for (int first = 0; first < cols; first += count * teams()) {
      const int col = first + count * (teams() - 1 - team());
      if (!team_.any_in_subgroup(col < cols)) continue;
      T sums[count] = {};
      BATCHLAS_UNROLL_BY(2)
      for (int i = team_lane(); i < rows; i += width) {
        const T* const entries = &a(i, col);
        BATCHLAS_UNROLL
        for (int c = 0; c < count; ++c) {
          if (col + c < cols) sums[c] = gpu::add_product(sums[c], gpu::conj(entries[c * a.ld]), x[i]);
        }
      }
      store_sums(sums, dots, col, cols);
    }
  }

  /// Multiplies x by the Hermitian matrix in rows and columns `first` to `end` − 1, without its diagonal, and reads
  /// each entry of the lower triangle once. `parts` has `end` elements for the group and as many for each team. After a
  /// barrier `gather` gives the result.
  template <class T>
  BATCHLAS_DEVICE void hermitian_times(Packed<T> a, int first, int end, const T* x, T* parts) const {
    constexpr int count = strip_of<T>;
    T* const own = parts + int64_t{team() + 1} * end;
    for (int i = (first & -width) + team_lane(); i < end; i += width) own[i] = T{};
    bool back = false;
    // The strips get shorter towards the end, so alternate rounds deal them to the teams in reverse order, which
    // balances the work.
    for (int start = first & -count; start < end; start += count * teams(), back = !back) {
      const int col = start + count * (back ? teams() - 1 - team() : team());
      if (!team_.any_in_subgroup(col < end)) continue;
      T weights[count];
      T sums[count] = {};
      BATCHLAS_UNROLL
      for (int c = 0; c < count; ++c) weights[c] = col + c >= first && col + c < end ? x[col + c] : T{};
      const auto below_diagonal = [&](int row) { return row - col; };
      down_strip(a.from(0, col), col & -width, end, below_diagonal, [&](int row, const T* entries) {
        if (row <= col || row < first) return;
        const T factor = x[row];
        T sum = own[row];
        BATCHLAS_UNROLL
        for (int c = 0; c < count; ++c) {
          sum = gpu::add_product(sum, entries[c], weights[c]);
          sums[c] = gpu::add_product(sums[c], gpu::conj(entries[c]), factor);
        }
        own[row] = sum;
      });
      store_sums(sums, parts, col, end);
    }
  }

  /// Computes a w, where w(j) = `weight(j, a(:, j)ᴴ x)`. The two matrix-vector products are fused, so that each strip
  /// of `a` is read the second time while it is still in the cache. One thread calls `weight` for each column. `parts`
  /// and the result are as for `hermitian_times`, with `rows` for `end`.
  template <class T, class Weight>
  BATCHLAS_DEVICE void fused_gemv_pair(Packed<T> a, int rows, int cols, const T* x, const Weight& weight,
                                       T* parts) const {
    constexpr int count = strip_of<T>;
    constexpr int lanes = width / count;
    T* const own = parts + int64_t{team() + 1} * rows;
    for (int i = team_lane(); i < rows; i += width) own[i] = T{};
    for (int i = lane(); i < rows; i += size()) parts[i] = T{};
    for (int first = 0; first < cols; first += count * teams()) {
      const int col = first + count * team();
      if (!team_.any_in_subgroup(col < cols)) continue;
      const auto within = [&](int /*row*/) { return cols - col; };
      T values[count] = {};
      down_strip(a.from(0, col), 0, rows, within, [&](int row, const T* entries) {
        const T factor = x[row];
        BATCHLAS_UNROLL
        for (int c = 0; c < count; ++c) values[c] = gpu::add_product(values[c], gpu::conj(entries[c]), factor);
      });
      const T dot = total(values);
      const int mine = col + team_lane() / lanes;
      const T found = team_lane() % lanes == 0 && mine < cols ? weight(mine, dot) : T{};
      BATCHLAS_UNROLL
      for (int c = 0; c < count; ++c) values[c] = team_.broadcast(found, c * lanes);
      down_strip(a.from(0, col), 0, rows, within, [&](int row, const T* entries) {
        T sum = own[row];
        BATCHLAS_UNROLL
        for (int c = 0; c < count; ++c) sum = gpu::add_product(sum, entries[c], values[c]);
        own[row] = sum;
      });
    }
  }

  template <class T>
  BATCHLAS_DEVICE T gather(const T* parts, int end, int row) const {
    T sum = parts[row];
    BATCHLAS_UNROLL_BY(4)
    for (int64_t part = 1; part <= teams(); ++part) sum = sum + parts[part * end + row];
    return sum;
  }

 private:
  /// The columns that a team walks down together.
  template <class T>
  static constexpr int strip_of = sizeof(T) == 4 ? 8 : 4;

  /// Calls `use(row, entries)` for this lane's rows of a strip from `first` on. A row has `cols_in(row)` entries, and
  /// then zeros. Memory latency dominates, so it loads several rows before it uses the first.
  template <class T, class Cols, class Use>
  BATCHLAS_DEVICE void down_strip(Packed<T> a, int first, int end, const Cols& cols_in, const Use& use) const {
    constexpr int depth = sizeof(T) == 4 ? 2 : 4;
    BATCHLAS_ROLLED
    for (int top = first + team_lane(); top < end; top += depth * width) {
      T entries[depth][strip_of<T>];
      BATCHLAS_UNROLL
      for (int c = 0; c < strip_of<T>; ++c) {
        const T* const from = &a(top, c);
        BATCHLAS_UNROLL
        for (int r = 0; r < depth; ++r)
          entries[r][c] = top + r * width < end && c < cols_in(top + r * width) ? from[r * width] : T{};
      }
      BATCHLAS_UNROLL
      for (int r = 0; r < depth; ++r) {
        if (top + r * width < end) use(top + r * width, entries[r]);
      }
    }
  }

  /// Successive reductions alternate between two buffers in shared memory, so that each needs only one barrier.
  template <class R, class Combine>
  BATCHLAS_DEVICE R reduce(R value, Combine combine) {
    R* const cells = block_.shared<R>(turn_);
    turn_ = reduction_bytes / 2 - turn_;
    value = team_.reduce(value, combine);
    if (team_lane() == 0) cells[team()] = value;
    sync();
    value = cells[0];
    for (int other = 1; other < teams(); ++other) value = combine(value, cells[other]);
    return value;
  }

  /// A reduce-scatter: adds up each sum over the team, and leaves sum c in the c-th of `Count` equal parts of its
  /// lanes. Every shuffle halves the sums that a lane holds.
  template <class T, int Count>
  BATCHLAS_DEVICE T total(T (&sums)[Count]) const {
    BATCHLAS_UNROLL
    for (int half = Count / 2; half > 0; half /= 2) {
      const int mask = half * width / Count;
      const bool upper = (team_lane() & mask) != 0;
      BATCHLAS_UNROLL
      for (int c = 0; c < Count / 2; ++c) {
        if (c >= half) break;
        sums[c] = device::choose(upper, sums[c + half], sums[c]) +
                  team_.exchange(device::choose(upper, sums[c], sums[c + half]), mask);
      }
    }
    return block_.team<width / Count>().sum(sums[0]);
  }

  template <class T, int Count>
  BATCHLAS_DEVICE void store_sums(T (&sums)[Count], T* to, int col, int end) const {
    constexpr int lanes = width / Count;
    const T sum = total(sums);
    col += team_lane() / lanes;
    if (team_lane() % lanes == 0 && col < end) to[col] = sum;
  }

  gpu::Block block_;
  [[no_unique_address]] gpu::Team<width> team_;
  char* local_memory_;
  int turn_ = 0;
};

template <class T, class Pass>
struct GroupKernel {
  static constexpr int max_threads = most_group_threads;
  static constexpr int max_registers = sizeof(T) >= (requires { Pass::reads_ahead; } ? 8 : 16) ? 128 : 64;

  Pass pass;
  GroupLaunch blocks;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    BlockGroup group(block, blocks.local_memory == nullptr ? block.shared<char>(reduction_bytes)
                                                           : blocks.local_memory + block.index() * blocks.bytes);
    pass.template run<T>(group, block.index());
  }
};

template <class Pass>
void run_groups_on_gpu(const gpu::Stream& stream, const Pass& pass, const GroupLaunch& blocks) {
  const GroupNeeds needs = pass.needs();
  const int shared = reduction_bytes + (blocks.local_memory == nullptr ? static_cast<int>(blocks.bytes) : 0);
  gpu::with_scalar(needs.dtype, [&]<class T>(T) {
    if constexpr (!Pass::real_only || !gpu::is_complex_v<T>)
      gpu::launch(stream, {needs.items, blocks.threads, shared}, GroupKernel<T, Pass>{pass, blocks});
  });
}

}  // namespace batchlas::passes
