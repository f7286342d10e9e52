// One-sided Jacobi on an item with sides of at most 8, in the registers of one thread. A smaller item is padded with
// zeros, which no rotation touches. In double precision, the sweeps start from the eigenvectors of the Gram matrix in
// single precision, so that one or two of them suffice (Gao, Ma and Shao, 2025). Those vectors are made orthonormal
// first, so no digit of the result depends on them.
#include "batchlas/device/detail/packing.hh"
#include "ops/svd/gesvd/kernel_jacobi.hh"

namespace batchlas::ops {
namespace {

using namespace device;

constexpr int block_threads = 128;

/// Calls `visit(i)` for each i below `Count`, unrolled.
template <int Count, class Visit>
BATCHLAS_DEVICE void each(const Visit& visit) {
  BATCHLAS_UNROLL
  for (int i = 0; i < Count; ++i) visit(i);
}

/// A matrix by columns.
template <class T, int Order>
struct Square {
  using R = RealOf<T>;
  T columns[Order][Order];

  BATCHLAS_DEVICE T (&operator[](int col))[Order] { return columns[col]; }
  BATCHLAS_DEVICE const T (&operator[](int col) const)[Order] { return columns[col]; }

  template <class Entry>
  BATCHLAS_DEVICE static Square of(const Entry& entry) {
    Square made;
    each<Order>([&](int j) { each<Order>([&](int i) { made[j][i] = entry(i, j); }); });
    return made;
  }
  BATCHLAS_DEVICE static Square identity() {
    return of([](int i, int j) { return make<T>(i == j ? 1 : 0); });
  }

  /// Column p, conjugated, times column q.
  BATCHLAS_DEVICE T dot(int p, int q) const {
    T sum = conj(columns[p][0]) * columns[q][0];
    each<Order - 1>([&](int i) { sum = add_product(sum, conj(columns[p][i + 1]), columns[q][i + 1]); });
    return sum;
  }
  BATCHLAS_DEVICE void scale(int col, R factor) {
    each<Order>([&](int i) { columns[col][i] = columns[col][i] * factor; });
  }
  /// Takes the unit column p out of column q.
  BATCHLAS_DEVICE void project(int p, int q) {
    const T along = dot(p, q);
    each<Order>([&](int i) { columns[q][i] = subtract_product(columns[q][i], columns[p][i], along); });
  }
  BATCHLAS_DEVICE void exchange(int p, int q) {
    each<Order>([&](int i) {
      const T held = columns[p][i];
      columns[p][i] = columns[q][i];
      columns[q][i] = held;
    });
  }
  BATCHLAS_DEVICE void rotate(int p, int q, const Rotation<T>& rotation) {
    each<Order>([&](int i) { rotation.apply(columns[p][i], columns[q][i]); });
  }
};

/// The SVD of a tall item: `left` diag(`values`) `right`ᴴ, times `unit` / `SvdLimits::size`. The columns are not
/// sorted.
template <class T, int Order>
struct ThreadSvd {
  using R = RealOf<T>;
  using Matrix = Square<T, Order>;

  Matrix left;
  Matrix right = Matrix::identity();
  R values[Order];
  R unit;
  int code;

  BATCHLAS_DEVICE ThreadSvd(const Matrix& a, int rows, int cols, int left_cols, bool wants_right) : left(a) {
    Magnitude<R> size;
    each<Order>([&](int j) { each<Order>([&](int i) { size.see(left[j][i]); }); });
    const UnitScale<R> scale(size.largest);
    code = size.finite() ? 0 : -1;
    unit = size.finite() ? scale.inverse : Constants<R>::nan;
    each<Order>([&](int j) {
      left.scale(j, scale.factor);
      left.scale(j, SvdLimits<R>::size);
    });
    if constexpr (sizeof(R) == 8 && Order > 2) precondition();
    BATCHLAS_ROLLED
    for (int sweep = 0; code == 0 && rotate_pairs(cols, wants_right); ++sweep) {
      if (sweep == svd_sweep_limit) code = cols;
    }

    bool incomplete = false;
    each<Order>([&](int j) {
      if (Order > 4) restore_length(j);
      const R square = real(left.dot(j, j));
      const bool known = square > SvdLimits<R>::least_square;
      const R inverse = rsqrt(max(square, Constants<R>::smallest));
      const R root = square * inverse;
      values[j] = known ? root + (square - root * root) * (R(0.5) * inverse) : 0;
      left.scale(j, known ? inverse : 0);
      incomplete |= !known && j < left_cols;
    });
    if (incomplete) each<Order>([&](int j) { complete(j < left_cols ? rows : 0, j); });
  }

  /// Where column j belongs.
  BATCHLAS_DEVICE int place(int j) const {
    int larger = 0;
    each<Order>([&](int i) { larger += (i < j ? values[i] >= values[j] : values[i] > values[j]) ? 1 : 0; });
    return code == 0 ? larger : j;
  }

 private:
  BATCHLAS_DEVICE void precondition() {
    using Low = decltype(lowered(T{}));
    constexpr R headroom = 0x1p16 / SvdLimits<R>::size;
    const auto a = Square<Low, Order>::of([&](int i, int j) { return lowered(left[j][i] * headroom); });
    auto gram = Square<Low, Order>::of([&](int i, int j) { return a.dot(i, j); });
    auto vectors = Square<Low, Order>::identity();
    float diagonal[Order];
    each<Order>([&](int j) { diagonal[j] = real(gram[j][j]); });
    BATCHLAS_ROLLED
    for (int sweep = 0; sweep < min(Order, 5); ++sweep) {
      jacobi_sweep<Low>(
          Order, diagonal, [&](int i, int j) -> Low& { return gram[j][i]; },
          [&](int p, int q, const Rotation<Low>& rotation) { vectors.rotate(p, q, rotation); });
    }
    right = Matrix::of([&](int i, int j) { return make<T>(real(vectors[j][i]), imag(vectors[j][i])); });
    each<Order>([&](int q) {
      each<Order>([&](int p) { p < q ? right.project(p, q) : void(); });
      right.scale(q, rsqrt(real(right.dot(q, q))));
    });
    left = Matrix::of([&](int i, int j) {
      T sum = left[0][i] * right[j][0];
      each<Order - 1>([&](int k) { sum = add_product(sum, left[k + 1][i], right[j][k + 1]); });
      return sum;
    });
  }

  BATCHLAS_DEVICE static auto lowered(T x) {
    if constexpr (is_complex_v<T>) {
      return Complex<float>{static_cast<float>(x.re), static_cast<float>(x.im)};
    } else {
      return static_cast<float>(x);
    }
  }

  /// A sweep. Returns whether another is needed.
  BATCHLAS_DEVICE bool rotate_pairs(int cols, bool wants_right) {
    bool noticed = false;
    if (Order > 4 && cols > 4) {
      // An odd-even transposition sort meets every pair in a short loop, and reverses the columns.
      BATCHLAS_ROLLED
      for (int round = 0; round < Order; round += 2) {
        each<Order - 1>([&](int at) {
          const int p = at < Order / 2 ? 2 * at : 2 * at - Order + 1;
          noticed |= rotate<false>(p, p + 1, true);
          exchange(p, p + 1);
        });
      }
      each<Order / 2>([&](int p) { exchange(p, Order - 1 - p); });
      return noticed;
    }
    each<12>([&](int at) {
      const int p = at % 4;
      const int q = p ^ (at / 4 + 1);
      if (p < q && q < Order) noticed |= rotate<true>(p, q, wants_right);
    });
    return noticed;
  }

  /// Returns whether the rotation was noticeable. Without a branch that `Skips` it, disjoint pairs overlap.
  template <bool Skips>
  BATCHLAS_DEVICE bool rotate(int p, int q, bool wants_right) {
    const SvdLimits<R> limits(Order, Order);
    const ColumnPair<T> pair{real(left.dot(p, p)), real(left.dot(q, q)), left.dot(q, p)};
    const bool needed = pair.template needs_rotation<R>(limits.orthogonal);
    if (Skips && !needed) return false;
    const Rotation<T> rotation = JacobiRotation<T>(needed, pair.xx, pair.yx, pair.yy).rotation;
    left.rotate(p, q, rotation);
    if (wants_right) right.rotate(p, q, rotation);
    return needed & pair.is_noticeable(limits.noticeable, rotation);
  }

  BATCHLAS_DEVICE void exchange(int p, int q) {
    left.exchange(p, q);
    right.exchange(p, q);
  }

  /// The roundings of many rotations lengthen a column of both matrices alike.
  BATCHLAS_DEVICE void restore_length(int j) {
    const R factor = R(1.5) - R(0.5) * real(right.dot(j, j));
    left.scale(j, factor);
    right.scale(j, factor);
  }

  /// If left vector j is missing, makes it from the one of `rows` axes that lies farthest from the others.
  BATCHLAS_DEVICE void complete(int rows, int j) {
    if (rows == 0 || real(left.dot(j, j)) > 0) return;
    int axis = 0;
    R least = 2;
    each<Order>([&](int i) {
      R covered = 0;
      each<Order>([&](int k) { covered += norm(left[k][i]); });
      axis = i < rows && covered < least ? i : axis;
      least = min(least, covered);
    });
    each<Order>([&](int i) { left[j][i] = make<T>(i == axis ? 1 : 0); });
    each<Order>([&](int k) { k != j ? left.project(k, j) : void(); });
    left.scale(j, rsqrt(real(left.dot(j, j))));
  }
};

/// The way of one result from a team's threads to global memory. They put their items in shared memory in the order of
/// the result's entries, and then copy them out together.
template <class T>
class Outlet {
 public:
  /// The bytes that a team needs for items of that order.
  BATCHLAS_INLINE static constexpr int bytes(int order) {
    return 32 * (order * order + Chunk<T>::size) * int{sizeof(T)};
  }

  explicit Outlet(const AnyMatrix& result) : result_(result.lies_by_rows() ? result.transposed() : result) {
    if (result.empty()) return;
    const auto count = static_cast<int>(result.rows * result.cols);
    const auto length = static_cast<int>(result_.rows);
    rows_ = static_cast<int>(result.rows);
    cols_ = static_cast<int>(result.cols);
    down_ = result.lies_by_rows() ? length : 1;
    across_ = result.lies_by_rows() ? 1 : length;
    padding_ = count % (2 * Chunk<T>::size) == 0 ? Chunk<T>::size : 0;
    count_ = Divider(count);
    length_ = Divider(length);
    in_chunks_ = result.fills_stride() && reinterpret_cast<uintptr_t>(result.data) % 16 == 0;
  }

  BATCHLAS_DEVICE bool given() const { return rows_ > 0; }

  /// Column j of this thread's item comes from `entry(i, j)`, and goes to column `place(j)`. The team has `items`, from
  /// `first` on.
  template <int Order, int Rows, class Entry, class Place>
  BATCHLAS_DEVICE void write(gpu::Team<32> team, char* memory, int64_t first, int items, const Entry& entry,
                             const Place& place) const {
    T* const staged = reinterpret_cast<T*>(memory);
    T* const own = staged + team.lane() * (count_.divisor() + padding_);
    each<Order>([&](int j) {
      T* const column = own + place(j) * across_;
      each<Rows>([&](int i) {
        if (i < rows_ && j < cols_) column[i * down_] = entry(i, j);
      });
    });
    team.sync();
    T* const global = result_.item<T>(first);
    if (in_chunks_ && items == 32) {
      BATCHLAS_UNROLL
      for (int round = 0; round < (Order * Rows + Chunk<T>::size - 1) / Chunk<T>::size; ++round) {
        const int at = (32 * round + team.lane()) * Chunk<T>::size;
        if (at >= 32 * count_.divisor()) break;
        reinterpret_cast<Chunk<T>&>(global[at]) =
            reinterpret_cast<Chunk<T>&>(staged[at + count_.quotient(at) * padding_]);
      }
    } else {
      BATCHLAS_ROLLED
      for (int at = team.lane(); at < items * count_.divisor(); at += 32) {
        const int item = count_.quotient(at);
        const int within = at - item * count_.divisor();
        const int line = length_.quotient(within);
        gpu::store(gpu::address<T>(result_, {within - line * length_.divisor(), line, first + item}),
                   staged[at + item * padding_]);
      }
    }
    team.sync();
  }

 private:
  AnyMatrix result_;  ///< Transposed if it lies by rows.
  int rows_ = 0;
  int cols_ = 0;
  int down_ = 0;
  int across_ = 0;
  int padding_ = 0;  ///< Of each item, so that the lanes use different banks.
  Divider count_;
  Divider length_;
  bool in_chunks_ = false;
};

template <class T, int Order>
struct ThreadKernel {
  using R = RealOf<T>;
  using Matrix = Square<T, Order>;
  static constexpr int max_threads = block_threads;

  AnyMatrix tall;  ///< The transpose of a wide item, as are the results that follow.
  Outlet<R> values;
  Outlet<T> left;
  Outlet<T> right;
  Outlet<T> unitary;
  Outlet<T> positive;
  int32_t* info;
  int left_cols;
  bool wants_right;
  bool leads_with_left;   ///< The left vectors set the phases.
  bool positive_on_left;  ///< Of the tall item.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Team<32> team = block.team<32>();
    const int64_t first = block.index() * block.threads() + team.index() * 32;
    const auto items = static_cast<int>(max<int64_t>(min<int64_t>(tall.batch - first, 32), 0));
    const int64_t item = min(first + team.lane(), tall.batch - 1);
    const auto rows = static_cast<int>(tall.rows);
    const auto cols = static_cast<int>(tall.cols);
    const T* const source = tall.item<T>(item);
    const Matrix a = Matrix::of(
        [&](int i, int j) { return i < rows && j < cols ? gpu::load(source + (i * tall.inc + j * tall.ld)) : T{}; });
    const ThreadSvd<T, Order> svd(a, rows, cols, left_cols, wants_right);
    if (info != nullptr && team.lane() < items) info[item] = svd.code;

    char* const memory = block.shared<char>(team.index() * Outlet<T>::bytes(Order));
    const auto write = [&](const Outlet<T>& outlet, const auto& entry, const auto& place) {
      if (outlet.given()) outlet.template write<Order, Order>(team, memory, first, items, entry, place);
    };
    int places[Order];
    each<Order>([&](int j) { places[j] = svd.place(j); });
    const auto sorted = [&](int j) { return places[j]; };
    const R failure = svd.code == 0 ? 1 : Constants<R>::nan;
    const R shrink = failure * (1 / SvdLimits<R>::size);
    values.template write<Order, 1>(
        team, memory, first, items, [&](int /*row*/, int j) { return svd.values[j] * shrink * svd.unit; }, sorted);

    if (left.given() || right.given()) {
      T phases[Order];
      int peaks[Order];
      each<Order>([&](int j) {
        const bool from_left = leads_with_left || j >= cols;
        T peak{};
        peaks[j] = -1;
        each<Order>([&](int i) {
          const T entry = choose(from_left, svd.left[j][i], svd.right[j][i]);
          peaks[j] = exceeds(entry, peak) && svd.code == 0 ? i : peaks[j];
          peak = choose(exceeds(entry, peak), entry, peak);
        });
        phases[j] = aligning_phase(peak) * failure;
      });
      const auto turned = [&](const Matrix& vectors, bool is_left, int i, int j) {
        const T value = conj_if(!is_left, vectors[j][i] * phases[j]) + T{};
        return is_left == (leads_with_left || j >= cols) && i == peaks[j] ? make<T>(real(value)) : value;
      };
      write(left, [&](int i, int j) { return turned(svd.left, true, i, j); }, sorted);
      write(right, [&](int i, int j) { return turned(svd.right, false, i, j); }, sorted);
    }
    if (!unitary.given()) return;
    // A padded column is a unit vector beyond the item on the right, and has the value 0.
    const auto product = [&](const Matrix& x, const Matrix& y, int i, int j) {
      T sum{};
      each<Order>([&](int k) { sum = add_product(sum, x[k][i], conj(y[k][j])); });
      return sum;
    };
    const auto same = [](int j) { return j; };
    write(unitary, [&](int i, int j) { return product(svd.left, svd.right, i, j) * failure; }, same);
    const Matrix side =
        Matrix::of([&](int i, int j) { return choose(positive_on_left, svd.left[j][i], svd.right[j][i]); });
    const Matrix weighted = Matrix::of([&](int i, int j) { return side[j][i] * svd.values[j]; });
    write(
        positive,
        [&](int i, int j) {
          const T lower = product(weighted, side, max(i, j), min(i, j)) * shrink * svd.unit;
          return i == j ? make<T>(real(lower)) : conj_if(i < j, lower);
        },
        same);
  }
};

/// A wide item is decomposed as its transpose, whose U is the transpose of its Vh.
template <class T, int Order>
Refusal launch(const gpu::Stream& stream, const Gesvd& call) {
  const bool wide = call.wide();
  const auto turned = [&](const AnyMatrix& a) { return wide ? a.transposed() : a; };
  const ThreadKernel<T, Order> kernel{.tall = turned(call.a),
                                      .values = Outlet<RealOf<T>>(call.s.transposed()),
                                      .left = Outlet<T>(wide ? call.v : call.u),
                                      .right = Outlet<T>(wide ? call.u : call.v),
                                      .unitary = Outlet<T>(turned(call.polar.unitary)),
                                      .positive = Outlet<T>(turned(call.polar.positive)),
                                      .info = call.info,
                                      .left_cols = call.wants_left() ? static_cast<int>(call.left_cols()) : 0,
                                      .wants_right = call.wants_right(),
                                      .leads_with_left = call.u.given() != wide,
                                      .positive_on_left = call.polar.on_left != wide};
  const int threads = stream.limits.threads < block_threads ? stream.limits.threads : block_threads;
  return gpu::launch(stream, {(call.a.batch + threads - 1) / threads, threads, threads / 32 * Outlet<T>::bytes(Order)},
                     kernel);
}

}  // namespace

Refusal gesvd_thread(const gpu::Stream& stream, const Gesvd& call, const select::Knobs& /*knobs*/) {
  if (call.a.empty() || call.inverse.x.given()) return "it is empty, or asks for a pseudoinverse";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) -> Refusal {
    const int64_t side = call.long_side();
    if (side <= 2) return launch<T, 2>(stream, call);
    if (side <= 4) return side == 3 ? launch<T, 3>(stream, call) : launch<T, 4>(stream, call);
    if constexpr (!is_complex_v<T>) {
      if (side <= 6) return launch<T, 6>(stream, call);
    }
    if constexpr (sizeof(T) == 4) {
      if (side <= 8) return launch<T, 8>(stream, call);
    }
    return "the item does not fit in the registers of a thread";
  });
}

}  // namespace batchlas::ops
