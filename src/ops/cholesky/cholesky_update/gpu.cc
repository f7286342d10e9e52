// A team or a block sweeps a few vectors at a time over a factor, where it lies. For each strip of columns, one thread
// finds the rotations from the tile on the diagonal, and then each thread applies them to whole rows of the strip in
// registers. The teams of a warp find their rotations at the same time, so small teams waste fewer lanes on that.
#include "device/item_threads.hh"
#include "ops/cholesky/cholesky_update/call.hh"
#include "ops/cholesky/cholesky_update/kernel_rotation.hh"
#include "passes/pivoting.hh"

namespace batchlas::ops {
namespace {

using namespace updating;

/// The columns of a strip.
template <class T>
inline constexpr int strip_width = is_complex_v<T> ? 4 : 8;

constexpr int most_vectors = 8;

BATCHLAS_INLINE int vectors_at_once(const CholeskyUpdate& call) {
  return call.v.cols < most_vectors ? static_cast<int>(call.v.cols) : most_vectors;
}

template <class T, bool WholeBlock>
struct SweepKernel {
  using Group = ItemThreads<WholeBlock>;
  static constexpr int max_threads = Group::max_threads;
  static constexpr int width = strip_width<T>;

  CholeskyUpdate call;
  Packing packing;
  Slot<Rotation<T>> found;
  Slot<int> status;
  Slot<T> vectors;
  T* far_vectors;  ///< If not null, scratch that holds each item's vectors instead.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const Group group(block, packing);
    const int64_t item = group.item();
    const int n = group.has_item() ? static_cast<int>(call.a.rows_of(item)) : -1;
    const int at_once = vectors_at_once(call);
    int& failure = *group.local(status);
    Rotation<T>* const rotations = group.local(found);
    const bool is_far = WholeBlock && far_vectors != nullptr;
    const passes::Packed<T> v{is_far ? far_vectors + item * call.order() * at_once : group.local(vectors),
                              call.order()};
    const auto given = passes::Strided<T>::of(call.v, item);
    const auto out = passes::Strided<T>::of(call.out, item);
    auto from = passes::Strided<T>::of(call.a, item);
    if (group.lane() == 0) failure = 0;
    BATCHLAS_ROLLED
    for (int64_t first = 0; first == 0 || first < call.v.cols; first += most_vectors, from = out) {
      const auto count = static_cast<int>(min<int64_t>(call.v.cols_of(item) - first, at_once));
      for (int c = 0; c < count; ++c) {
        for (int i = group.lane(); i < n; i += group.size()) v(i, c) = conj_if(call.conjugate, given.get(i, first + c));
      }
      group.sync();
      BATCHLAS_ROLLED
      for (int k = 0; k < call.order(); k += width) {
        if (group.lane() == 0 && k < n) finish_tile(from, out, k, n, v, count, rotations, failure);
        group.sync();
        call.downdate ? finish_rows<true>(group, from, out, k, n, v, count, rotations)
                      : finish_rows<false>(group, from, out, k, n, v, count, rotations);
        group.sync();
      }
    }
    if (call.info != nullptr && group.lane() == 0 && n >= 0) call.info[item] = failure;
    if (call.fill) complete(group, out, n, failure != 0);
  }

  BATCHLAS_DEVICE void finish_tile(passes::Strided<T> from, passes::Strided<T> to, int k, int n, passes::Packed<T> v,
                                   int count, Rotation<T>* rotations, int& failure) const {
    using R = RealOf<T>;
    T tile[width][width];
    const auto each_entry = [&](const auto& visit) {
      BATCHLAS_UNROLL
      for (int at = 0; at < width * width; ++at) {
        if (at % width >= at / width) visit(at % width, at / width);
      }
    };
    each_entry([&](int i, int j) { tile[i][j] = k + i < n ? from.get(k + i, k + j) : T{}; });
    BATCHLAS_ROLLED
    for (int c = 0; c < count; ++c) {
      T x[width];
      BATCHLAS_UNROLL
      for (int i = 0; i < width; ++i) x[i] = k + i < n ? v(k + i, c) : T{};
      BATCHLAS_UNROLL
      for (int j = 0; j < width; ++j) {
        if (k + j >= n) break;
        R diagonal = real(tile[j][j]);
        const auto rotation = rotations[c * width + j] = Rotation<T>::taking(diagonal, x[j], call.downdate);
        tile[j][j] = make<T>(diagonal);
        BATCHLAS_UNROLL
        for (int i = j + 1; i < width; ++i)
          call.downdate ? rotation.template apply<true>(tile[i][j], x[i])
                        : rotation.template apply<false>(tile[i][j], x[i]);
      }
    }
    int least = failure;
    each_entry([&](int i, int j) {
      if (k + i >= n) return;
      to.put(k + i, k + j, i == j ? make<T>(real(tile[i][j])) : tile[i][j]);
      if (i == j && !passes::is_finite(real(tile[i][j])) && (least == 0 || k + j < least)) least = k + j + 1;
    });
    failure = least;
  }

  template <bool Downdate>
  BATCHLAS_DEVICE static void finish_rows(const Group& group, passes::Strided<T> from, passes::Strided<T> to, int k,
                                          int n, passes::Packed<T> v, int count, const Rotation<T>* rotations) {
    BATCHLAS_ROLLED
    for (int i = k + width + group.lane(); i < n; i += group.size()) {
      T row[width];
      BATCHLAS_UNROLL
      for (int j = 0; j < width; ++j) row[j] = from.get(i, k + j);
      BATCHLAS_ROLLED
      for (int c = 0; c < count; ++c) {
        T x = v(i, c);
        BATCHLAS_UNROLL
        for (int j = 0; j < width; ++j) Rotation<T>(rotations[c * width + j]).template apply<Downdate>(row[j], x);
        v(i, c) = x;
      }
      BATCHLAS_UNROLL
      for (int j = 0; j < width; ++j) to.put(i, k + j, row[j]);
    }
  }

  /// Writes zeros above the diagonal or, if the item failed, NaN everywhere.
  BATCHLAS_DEVICE void complete(const Group& group, passes::Strided<T> out, int n, bool failed) const {
    const RealOf<T> value = failed ? Constants<RealOf<T>>::nan : 0;
    const bool by_rows = call.out.lies_by_rows();
    for (int line = 0; line < n; ++line) {
      const int end = failed || by_rows ? n : line;
      for (int along = (by_rows && !failed ? line + 1 : 0) + group.lane(); along < end; along += group.size())
        out.put(by_rows ? line : along, by_rows ? along : line, make<T>(value, value));
    }
  }
};

/// Without `scratch`, the vectors must fit in shared memory.
Refusal launch(const gpu::Stream& stream, const CholeskyUpdate& call, int threads, select::Scratch* scratch) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) -> Refusal {
    const int at_once = vectors_at_once(call);
    const int64_t bytes = call.order() * at_once * int64_t{sizeof(T)};
    const bool is_far = 4 * bytes > stream.limits.shared_bytes;
    if (is_far && scratch == nullptr) return "the vectors do not fit in shared memory";
    if (is_far) scratch->bytes = bytes * call.a.batch;
    Seating seating(stream.limits, call.a.batch, threads);
    const auto found = seating.packing.reserve<T>(strip_width<T> * at_once * int{sizeof(Rotation<T>) / sizeof(T)})
                           .template reused<Rotation<T>>();
    const auto status = seating.packing.reserve<int>(1);
    const auto vectors = seating.packing.reserve<T>(is_far ? 0 : static_cast<int>(call.order()) * at_once);
    return seating.launch<SweepKernel<T, false>, SweepKernel<T, true>>(
        stream, call, found, status, vectors, is_far ? static_cast<T*>(scratch->data) : nullptr);
  });
}

}  // namespace

Refusal cholesky_update_team(const gpu::Stream& stream, const CholeskyUpdate& call, const select::Knobs& knobs) {
  return launch(stream, call, knobs["lanes"], nullptr);
}

Refusal cholesky_update_block(const gpu::Stream& stream, const CholeskyUpdate& call, const select::Knobs& /*knobs*/,
                              select::Scratch& scratch) {
  int threads = 64;
  while (2 * threads < call.order() && threads < Seating::most_threads && 2 * threads <= stream.limits.threads)
    threads *= 2;
  return launch(stream, call, threads, &scratch);
}

}  // namespace batchlas::ops
