// The passes on a level of merges, with a value in each SIMD lane. Every lane goes through the same poles.
#include "ops/tridiagonal/stedc_bdsdc/kernel_merge.hh"
#include "passes/cpu_group.hh"

namespace batchlas::simd::BATCHLAS_ISA {

template <class R>
BATCHLAS_INLINE Pack<R> operator/(Pack<R> a, Pack<R> b) {
  return a.lanes / b.lanes;
}

/// On AVX-512, an estimate and Newton's steps are faster than the divider.
template <class R>
BATCHLAS_INLINE Pack<R> inverse_distance(Pack<R> x) {
#ifdef __AVX512F__
  Pack<R> y = [&]() __attribute__((always_inline)) -> Pack<R> { BATCHLAS_RETURN_X86(rcp14, x.lanes); }();
  for (int bytes = 4; bytes <= int{sizeof(R)}; bytes *= 2) y = y + y * (Pack<R>(1) - x * y);
  return y;
#else
  return reciprocal(x);
#endif
}

namespace {

using ops::Entry, ops::Pole, ops::Root;

/// The most values of a merge in a step.
constexpr int step_values = 128;

/// Some values of one merge. They are counted by source, slot or rank, as suits the pass.
template <class R>
class Step {
 public:
  using P = Pack<R>;
  static constexpr int width = P::width;

  BATCHLAS_INLINE Step(const ops::Level& level, int64_t merge, int first, void* scratch)
      : merge_(merge),
        size_(level.size()),
        first_(first),
        end_(min(first + step_values, size_)),
        count_(level.counts[merge]),
        entries_(level.list<Entry<R>>(level.entries, merge)),
        poles_(level.list<Pole<R>>(level.poles, merge)),
        keys_(static_cast<Key*>(scratch)) {}

  static std::size_t scratch_bytes(int size) { return size * sizeof(Key); }

  void run(const ops::SortPoles& pass) const {
    const int active = pass.active(merge_);
    const auto key = pass.keys<R>(merge_);
    for (int i = 0; i < size_; ++i) keys_[i] = {key(i), static_cast<R>(i)};
    for_each_rank(active, end_, [&](int own, int rank) { pass.place({own, 0, merge_}, key, active, rank); });
  }

  template <bool Singular>
  void run(const ops::FindRoots<Singular>& pass) const {
    auto* const roots = pass.template list<Root<R, Singular>>(pass.roots, merge_);
    const int end = min(end_, count_);
    for (int slot = first_; slot < end; slot += width) {
      const Root<P, Singular> found = solve<Singular>(slot);
      for (int lane = 0; lane < min(width, end - slot); ++lane)
        roots[slot + lane] = {found.origin.lanes[lane], found.offset.lanes[lane]};
    }
    for (int i = first_; i < size_ && first_ < end; ++i) {
      if (const int slot = entries_[i].slot; slot >= first_ && slot < end) entries_[i].d = roots[slot].value();
    }
  }

  template <bool Singular>
  void run(const ops::RecomputeZ<Singular>& pass) const {
    const int active = pass.active(merge_);
    const auto key = pass.template keys<R>(merge_);
    for (int i = 0; i < active; ++i) keys_[i] = {key(entries_[i].d), static_cast<R>(entries_[i].source)};
    for_each_rank(active, min(end_, active), [&](int own, int rank) { pass.place(merge_, entries_[own], rank); });

    const auto* const roots = pass.template list<Root<R, Singular>>(pass.roots, merge_);
    const int end = min(end_, count_);
    for (int slot = first_; slot < end; slot += width) {
      const P d = gather(slot, end, [&](int i) { return poles_[i].d; });
      const auto factor = [&](int j) {
        return Root<P, Singular>{P(roots[j].origin), P(roots[j].offset)}.ratio(d, P(poles_[j].d));
      };
      const P own = lane_numbers<R>() + P(slot);
      P product(1);
      P other(0);
      for (int j = 0; j < count_; ++j, other = other + P(1))
        product = select(own == other, product, product * factor(j));
      for (int lane = 0; lane < min(width, end - slot); ++lane)
        pass.template reweigh<R>(merge_, slot + lane, product.lanes[lane]);
    }
  }

  /// The vectors are rows, so those of neighbouring ranks share the cache lines.
  template <bool Singular>
  void run(const ops::FormVectors<Singular>& pass) const {
    using Vectors = ops::MergedVector<P, P, Singular>;
    const bool compact = pass.is_compact(merge_);
    const auto* const roots = pass.template list<Root<R, Singular>>(pass.roots, merge_);
    int owners[step_values];
    for (int i = 0; i < size_; ++i) {
      if (const int rank = entries_[i].rank; rank >= first_ && rank < end_) owners[rank - first_] = i;
    }
    Vectors vectors[step_values / width];
    int ranks[step_values / width];
    int packs = 0;
    for (int rank = first_; rank < end_; rank += width) {
      const auto of_owners = [&](const auto& value) {
        return gather(rank, end_, [&](int i) { return value(entries_[owners[i - first_]]); });
      };
      const P slots = of_owners([](const Entry<R>& entry) { return entry.slot; });
      if (compact && !any(slots != P(Entry<R>::alone))) continue;
      ranks[packs] = rank;
      Vectors& own = vectors[packs++];
      own = {.own = of_owners([&](const Entry<R>& entry) { return &entry - entries_; }), .deflated = slots < P(0)};
      if (!any(!own.deflated)) continue;
      // A deflated lane repeats some root, so that it computes with ordinary numbers.
      own.root = {of_owners([&](const Entry<R>& entry) { return roots[max(entry.slot, 0)].origin; }),
                  of_owners([&](const Entry<R>& entry) { return roots[max(entry.slot, 0)].offset; })};
      if (Singular) own.inverse_value = reciprocal(of_owners([](const Entry<R>& x) { return x.slot < 0 ? 1 : x.d; }));
      normalise(own);
    }
    R* const vs = (Singular ? pass.right : pass.left).template item<R>(merge_);
    R* const us = pass.left.template item<R>(merge_);
    for (int i = size_ - 1; i >= 0; --i) {
      const Entry<R> entry = entries_[i];
      if (compact && entry.slot == Entry<R>::alone) continue;
      const Pole<R> pole = entry.slot < 0 ? Pole<R>{} : poles_[entry.slot];
      const int64_t col = entry.source * pass.left.ld;
      for (int k = 0; k < packs; ++k) {
        const auto [v, u] = vectors[k].next(i, entry, pole);
        store(vs + col, ranks[k], v);
        if (Singular) store(us + col, ranks[k], u);
      }
    }
  }

 private:
  struct Key {
    R value;
    R tie;
  };

  /// `value(i)` from `first` on. The lanes from `end` on repeat the last.
  BATCHLAS_INLINE static P gather(int first, int end, const auto& value) {
    R values[width];
    _Pragma("GCC unroll 1") for (int lane = 0; lane < width; ++lane) values[lane] =
        static_cast<R>(value(min(first + lane, end - 1)));
    return read<Vector<R>>(values);
  }

  BATCHLAS_INLINE void store(R* column, int first, P values) const {
    if (first + width <= size_) return write(column + first, values.lanes);
    _Pragma("GCC unroll 1") for (int i = first; i < size_; ++i) column[i] = values.lanes[i - first];
  }

  /// Calls `place(own, rank)` for the step's keys before `end`, with their ranks among the first `count`.
  BATCHLAS_INLINE void for_each_rank(int count, int end, const auto& place) const {
    for (int own = first_; own < end; own += width) {
      const P value = gather(own, end, [&](int i) { return keys_[i].value; });
      const P tie = gather(own, end, [&](int i) { return keys_[i].tie; });
      typename Mask<R>::Bits ranks{};
      for (int i = 0; i < count; ++i) {
        const P other(keys_[i].value);
        ranks -= ((other < value) | ((other == value) & (P(keys_[i].tie) < tie))).bits;
      }
      for (int lane = 0; lane < min(width, end - own); ++lane) place(own + lane, static_cast<int>(ranks[lane]));
    }
  }

  /// `SecularEquation::solve` for the roots from `first` on.
  template <bool Singular>
  BATCHLAS_INLINE Root<P, Singular> solve(int first) const {
    const auto pole = [&](int slot) {
      return Pole<P>{gather(slot, count_, [&](int i) { return poles_[i].d; }),
                     gather(slot, count_, [&](int i) { return poles_[i].z; })};
    };
    R reach = 0;
    for (int i = 0; first + width >= count_ && i < count_; ++i) reach += poles_[i].z * poles_[i].z;
    const auto evaluate = [&](Root<P, Singular> root) {
      ops::SecularSums<P> sums{root.offset, abs(root.offset)};
      for (int i = 0; i < count_; ++i) sums.add(P(poles_[i].z), root.nearness(P(poles_[i].d)));
      return sums;
    };
    const Pole<P> own = pole(first);
    const Pole<P> next = pole(first + 1);
    const auto last = lane_numbers<R>() >= P(count_ - 1 - first);
    Root<P, Singular> root{own.d, select(last, P(reach), Root<P, Singular>::gap(next.d, own.d) * P(0.5))};
    ops::SecularSearch<P> search{.high = abs(root.offset)};
    P weight{};
    Mask<R> open = P(count_) > P(1);
    for (int step = 0; step < ops::secular_step_limit && any(open); ++step) {
      ops::SecularSums<P> sums = evaluate(root);
      if (step == 0) {
        const auto beyond = (!last) & (sums.value < P(0));
        const P sign = select(beyond, P(-1), P(1));
        root = {select(beyond, next.d, own.d), sign * root.offset};
        sums = {sign * sums.value, sums.size, sums.slope, sign * sums.curvature};
        weight = norm(select(beyond, next.z, own.z));
      }
      P offset = root.offset;
      const auto unsettled = search.improve(offset, sums, weight, step);
      root.offset = select(open, offset, root.offset);
      open = open & unsettled;
    }
    return root;
  }

  template <class Vectors>
  BATCHLAS_INLINE void normalise(Vectors& vectors) const {
    constexpr int piece = 32;
    ops::VectorPair<P> squares{};
    for (int first = 0; first < count_; first += piece) {
      ops::VectorPair<P> sums{};
      for (int i = first; i < min(first + piece, count_); ++i) {
        const auto [v, u] = vectors.components(poles_[i], i == 0);
        sums = {sums.v + v * v, sums.u + u * u};
      }
      squares = {squares.v + sums.v, squares.u + sums.u};
    }
    vectors.set_scale(squares);
  }

  int64_t merge_;
  int size_;
  int first_;
  int end_;
  int count_;  ///< Of the poles, once they are deflated.
  Entry<R>* entries_;
  Pole<R>* poles_;
  Key* keys_;
};

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <batchlas::simd::Isa, class Pass>
void batchlas::ops::run_level_on_cpu(const Pass& pass) {
  using namespace simd::BATCHLAS_ISA;
  const int size = pass.size();
  const int64_t steps = (size + step_values - 1) / step_values;
  const auto run = [&]<class R>(R) {
    const simd::Loop loop{pass.values.batch * steps, min(size, step_values) * (20 + 12 * size / vector_width<R>),
                          Step<R>::scratch_bytes(size)};
    for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
      for (int64_t step = begin; step < end; ++step)
        Step<R>(pass, step / steps, static_cast<int>(step % steps) * step_values, scratch).run(pass);
    });
  };
  pass.values.dtype == DType::F32 ? run(float{}) : run(double{});
}

namespace batchlas {

template void passes::run_groups_on_cpu<simd::Isa::BATCHLAS_ISA>(const ops::Deflate&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const SortPoles&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const FindRoots<false>&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const FindRoots<true>&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const RecomputeZ<false>&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const RecomputeZ<true>&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const FormVectors<false>&);
template void ops::run_level_on_cpu<simd::Isa::BATCHLAS_ISA>(const FormVectors<true>&);

}  // namespace batchlas
