// One sweep of Francis's iteration, in which a bulge is chased down an unreduced block. All items of a crew take step k
// together. Outside an item's own block the column has no bulge, and so its reflector is the identity.
#pragma once

#include "batchlas/gpu/shared_base.hh"
#include "ops/general/geev/kernel_crew.hh"
#include "ops/general/hseqr/kernel_blocks.hh"

namespace batchlas::device {

template <class T, class Index>
struct Sweep {
  Index first;  ///< The rows of an item's block. Both are 0 if it has none.
  Index last;
  int bottom;  ///< The largest `last` in the crew.
  int n;
  int z_rows;
  bool whole;
  Shifts<T> shifts;
};

/// The block at row k, with no negative zero. An item that needs no step while another in its crew does may get an
/// identity, which changes only the signs of its zeros, so those must decide nothing.
template <class H, class T = EntryOf<H>>
BATCHLAS_DEVICE Block2<T> plain_block(H& h, int k) {
  return {h(k, k) + T{}, h(k, k + 1) + T{}, h(k + 1, k) + T{}, h(k + 1, k + 1) + T{}};
}

/// A reflector with the products that all its lines share.
template <class T>
struct LineReflector {
  T v1;
  T v2;
  T w0;
  T w1;
  T w2;

  BATCHLAS_DEVICE explicit LineReflector(const ShortReflector<T>& p)
      : v1(p.v1), v2(p.v2), w0(p.tau), w1(p.tau * conj(p.v1)), w2(p.tau * conj(p.v2)) {}

  /// On the entries of a column, or of a row.
  template <bool FromLeft>
  BATCHLAS_DEVICE void apply(T& x, T& y, T& z) const {
    const T sum = add_product(add_product(x, conj_if(FromLeft, v1), y), conj_if(FromLeft, v2), z);
    x = subtract_product(x, conj_if(FromLeft, w0), sum);
    y = subtract_product(y, conj_if(FromLeft, w1), sum);
    z = subtract_product(z, conj_if(FromLeft, w2), sum);
  }
};

/// The rows and the columns of a step, as the crew deals them out. The last step has no third entry. Its reflector
/// ignores the one that stands in, which is therefore stored first.
template <class Crew, class H, class Z>
class DealtLines {
 public:
  using T = EntryOf<H>;

  BATCHLAS_DEVICE DealtLines(const Crew& crew, H& h, Z& z, int /*n*/, int z_rows, int /*top*/)
      : crew_(crew), h_(h), z_(z), z_rows_(z_rows) {}

  BATCHLAS_DEVICE void from_left(const LineReflector<T>& p, int k, int third, int end) {
    crew_.share(k, end, [&](int j) { reflect<true>(p, h_(k, j), h_(k + 1, j), h_(third, j)); });
  }
  BATCHLAS_DEVICE void from_right(const LineReflector<T>& p, int k, int third, int begin, int end) {
    crew_.share(begin, end, [&](int i) { reflect<false>(p, h_(i, k), h_(i, k + 1), h_(i, third)); });
    crew_.share(0, z_rows_, [&](int i) { reflect<false>(p, z_(i, k), z_(i, k + 1), z_(i, third)); });
  }
  BATCHLAS_DEVICE static void finish() {}

 private:
  template <bool FromLeft>
  BATCHLAS_DEVICE static void reflect(const LineReflector<T>& p, T& first, T& second, T& third) {
    T entries[] = {first, second, third};
    p.template apply<FromLeft>(entries[0], entries[1], entries[2]);
    third = entries[2];
    second = entries[1];
    first = entries[0];
  }

  const Crew& crew_;
  H& h_;
  Z& z_;
  int z_rows_;
};

/// The same where each lane keeps `Count` rows and columns of shared memory throughout, of which only the last may be
/// beyond the room. A step is bound by latency, so it loads all its lines at once, even those that it will not store.
///
/// If `z` declares that it `is_far`, a lane streams through its row, with the next entries already in registers.
template <int Count, class Crew, class H, class Z>
class OwnLines {
 public:
  using T = EntryOf<H>;

  BATCHLAS_DEVICE OwnLines(const Crew& crew, H& h, Z& z, int n, int z_rows, int top)
      : n_(n),
        ld_(static_cast<int>(&h(0, 1) - &h(0, 0))),
        z_ld_(z_rows > 0 ? static_cast<int>(&z(0, 1) - &z(0, 0)) : 0),
        has_z_(z_rows > 0) {
    each([&](int l) {
      index_[l] = crew.lane() + l * crew.size();
      columns_[l] = gpu::as_shared_base(&h(0, index_[l]));
      rows_[l] = gpu::as_shared_base(&h(index_[l], 0));
      vectors_[l] = has_z_ ? &z(index_[l], is_far ? top : 0) : rows_[l];
      if constexpr (!is_far) vectors_[l] = gpu::as_shared_base(vectors_[l]);
    });
    if constexpr (is_far) {
      has_z_ = has_z_ && exists(0);
      if (has_z_) held_ = {vectors_[0][0], vectors_[0][z_ld_], vectors_[0][2 * z_ld_]};
    }
  }

  BATCHLAS_DEVICE void from_left(const LineReflector<T>& p, int k, int third, int /*end*/) {
    const Places places{k, k + 1, third};
    Entries entries(*this, columns_, places);
    each([&](int l) { entries.template reflect<true>(p, l, columns_[l], places, exists(l) && index_[l] >= k); });
  }

  BATCHLAS_DEVICE void from_right(const LineReflector<T>& p, int k, int third, int /*begin*/, int end) {
    const Places places{k * ld_, (k + 1) * ld_, third * ld_};
    Entries entries(*this, rows_, places);
    const auto reflect_h = [&](int l) { entries.template reflect<false>(p, l, rows_[l], places, index_[l] < end); };
    if (is_far || !has_z_) {
      each(reflect_h);
      if (has_z_) stream(p, k);
      return;
    }
    const Places z_places{k * z_ld_, (k + 1) * z_ld_, third * z_ld_};
    Entries z_entries(*this, vectors_, z_places);
    each(reflect_h);
    each([&](int l) { z_entries.template reflect<false>(p, l, vectors_[l], z_places, exists(l)); });
  }

  BATCHLAS_DEVICE void finish() const {
    if (is_far && has_z_) *vectors_[0] = held_.x;
  }

 private:
  static constexpr bool is_far = requires { requires Z::is_far; };

  struct Places {
    int x;
    int y;
    int z;
  };

  struct Entries {
    Column3<T> of[Count];

    BATCHLAS_DEVICE Entries(const OwnLines& own, T* const (&lines)[Count], Places at) {
      each([&](int l) {
        const bool exists = own.exists(l);
        of[l] = {exists ? lines[l][at.x] : T{}, exists ? lines[l][at.y] : T{}, exists ? lines[l][at.z] : T{}};
      });
    }

    template <bool FromLeft>
    BATCHLAS_DEVICE void reflect(const LineReflector<T>& p, int l, T* line, Places at, bool wanted) {
      p.template apply<FromLeft>(of[l].x, of[l].y, of[l].z);
      if (!wanted) return;
      line[at.z] = of[l].z;
      line[at.y] = of[l].y;
      line[at.x] = of[l].x;
    }
  };

  template <class Body>
  BATCHLAS_DEVICE static void each(const Body& body) {
    BATCHLAS_UNROLL
    for (int l = 0; l < Count; ++l) body(l);
  }

  BATCHLAS_DEVICE bool exists(int l) const { return l + 1 < Count || index_[l] < n_; }

  /// The load goes straight to the register that the next step reads. A copy of it would wait for memory.
  BATCHLAS_DEVICE void stream(const LineReflector<T>& p, int k) {
    Column3<T> entries = held_;
    p.template apply<false>(entries.x, entries.y, entries.z);
    *vectors_[0] = entries.x;
    held_ = {entries.y, entries.z, vectors_[0][k + 3 < n_ ? 3 * z_ld_ : 0]};
    vectors_[0] += z_ld_;
  }

  int n_;
  int ld_;
  int z_ld_;
  bool has_z_;
  int index_[Count];
  T* columns_[Count];
  T* rows_[Count];
  T* vectors_[Count];
  Column3<T> held_{};
};

template <class Lines, class Crew, class H, class Z, class T, class Index>
BATCHLAS_DEVICE void chase_with(const Crew& crew, H& h, Z& z, const Sweep<T, Index>& sweep) {
  const int n = sweep.n;
  const Index first = select(sweep.last > Index(0), sweep.first, Index(n));
  const int top = crew.least(first, 0);
  Lines lines(crew, h, z, n, sweep.z_rows, top);
  crew.steps(top, sweep.bottom, [&](int k) {
    if (Crew::unrolled && k + 1 >= n) return;
    const int third = min(k + 2, n - 1);
    Column3<T> column{};
    if (k > 0) column = {h(k, k - 1), h(k + 1, k - 1), k + 2 < n ? h(third, k - 1) : T{}};
    const auto starts = first == Index(k);
    if ((!Crew::unrolled || k + 2 < n) && crew.any(starts)) {
      const Column3<T> start = first_column(plain_block(h, k), h(k + 2, k + 1), sweep.shifts);
      column = {choose(starts, start.x, column.x), choose(starts, start.y, column.y),
                choose(starts, start.z, column.z)};
      crew.sync();
    }
    const ShortReflector<T> found(column);
    const LineReflector<T> p(found);
    lines.from_left(p, k, third, sweep.whole ? n : sweep.bottom + 1);
    crew.sync();
    lines.from_right(p, k, third, sweep.whole ? 0 : top, min(k + 4, n));
    crew.once([&] {
      if (k == 0) return;
      h(k, k - 1) = choose(starts, T{}, found.beta);
      h(k + 1, k - 1) = h(third, k - 1) = T{};
    });
    crew.sync();
  });
  lines.finish();
}

/// A crew whose matrices are column-major in shared memory may declare the `most_lines` that fall to a lane, and
/// if that is not 1, how many `lines` its room has for each. `z` then has no rows or as many as `h`.
template <int Count = 1, class Crew, class H, class Z, class T, class Index>
BATCHLAS_DEVICE void chase(const Crew& crew, H& h, Z& z, const Sweep<T, Index>& sweep) {
  if constexpr (!requires { Crew::most_lines; }) {
    chase_with<DealtLines<Crew, H, Z>>(crew, h, z, sweep);
  } else {
    if constexpr (Count < Crew::most_lines) {
      if (crew.lines > Count) return chase<Count + 1>(crew, h, z, sweep);
    }
    chase_with<OwnLines<Count, Crew, H, Z>>(crew, h, z, sweep);
  }
}

}  // namespace batchlas::device
