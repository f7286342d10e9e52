// What Hopper's two product engines share: the tiles that a block takes in turn, the source of each slice of their
// factors, and the way in which their sums become results. Tiles and slices in which a triangle has nothing are left
// out.
#pragma once

#include "batchlas/gpu/warpgroup.hh"
#include "device/staged_factor.hh"
#include "ops/blas/gemm/kernel_phase.hh"

namespace batchlas::ops {

template <class T, int Side, int Depth>
class Tiling {
 public:
  using Factor = device::FactorBatch<T>;
  using Item = device::Item<T>;
  /// Of the threads that hold sums.
  static constexpr int consumers = 256;

  struct Place {
    int item;
    int row;
    int col;
    int rows;
    int cols;
    int begin;  ///< The range of the depth in which the factors are not zero.
    int end;
    int terms;   ///< 0 if the tile is outside a ragged item.
    bool lower;  ///< The tile is on the diagonal of a triangular result.
  };

  static Refusal refusal(const gpu::Stream& stream, const Product& call) {
    if (stream.limits.width != 32 || !gpu::WarpgroupMma::is_available()) return "it needs Hopper's tensor cores";
    if (!(Item::reaches(call.a) && Item::reaches(call.b) && Item::reaches(call.c) && Item::reaches(call.out)))
      return "an item spans 2^31 entries or more";
    const double slices = 2.0 * call.out.batch * tiles_of(call) * (1.0 * call.a.cols / Depth + 1);
    return slices > 0x1p30 ? "it has more than 2^30 slices" : nullptr;
  }

  Tiling(const gpu::Stream& stream, const Product& given) : call_(given.by_columns()) {
    const Product& call = call_;
    const bool adjoint = call.result == Form::Hermitian;
    lefts_[0] = Factor::of(call.a, call.conjugate_a);
    rights_[0] = Factor::of(call.b.transposed(), call.conjugate_b);
    lefts_[1] = call.twofold ? Factor::of(call.b.transposed(), call.conjugate_b != adjoint)
                             : Factor::of(call.a.transposed(), call.conjugate_a != (call.form == Form::Hermitian));
    rights_[1] = Factor::of(call.a, call.conjugate_a != adjoint);
    same_factors_ = !call.twofold && call.a.data == call.b.data && call.a.stride == call.b.stride &&
                    call.a.inc == call.b.ld && call.a.ld == call.b.inc;
    down_ = static_cast<int>((call.out.rows + Side - 1) / Side);
    tiles_ = static_cast<int>(tiles_of(call));
    tasks_ = static_cast<int>(tiles_ * call.out.batch);
    blocks_ = static_cast<int>(least(tasks_, stream.limits.multiprocessors));
    alpha_ = call.alpha.as<T>();
    beta_ = call.beta.as<T>();
    phase_ = adjoint ? squared_phase(call.alpha).template as<T>() : gpu::make<T>(1);
  }

  BATCHLAS_INLINE int blocks() const { return blocks_; }

  /// Calls `work(place)` for each of the block's tiles.
  template <class Work>
  BATCHLAS_DEVICE void each_tile(gpu::Block block, const Work& work) const {
    BATCHLAS_ROLLED
    for (auto task = static_cast<int>(block.index()); task < tasks_; task += blocks_) {
      const Place place = place_of(task);
      if (place.terms > 0) work(place);
    }
  }

  /// Steps through the slices of those tiles in the same order.
  class Cursor {
   public:
    BATCHLAS_DEVICE Cursor(const Tiling& tiling, gpu::Block block)
        : tiling_(tiling), task_(static_cast<int>(block.index()) - tiling.blocks_) {}

    /// Goes on by `count` slices, from before the first. Returns whether there is one.
    BATCHLAS_DEVICE bool advance(int count) {
      k += count * Depth;
      BATCHLAS_ROLLED
      while (k >= place.end) {
        const int beyond = (k - place.end) / Depth * Depth;
        if (++term >= place.terms) {
          term = 0;
          task_ += tiling_.blocks_;
          if (task_ >= tiling_.tasks_) return false;
          place = tiling_.place_of(task_);
          if (place.terms == 0) place.end = place.begin;
        }
        k = place.begin + beyond;
      }
      return true;
    }

    Place place{};
    int term = 0;
    int k = -Depth;

   private:
    const Tiling& tiling_;
    int task_;
  };

  /// Whether the slice at depth `k` meets the diagonal of a structured A, and so has to be made of `Column`s.
  BATCHLAS_DEVICE bool crosses(const Place& place, int k) const {
    return call_.form != Form::General && k >= place.row && k < place.row + Side;
  }
  /// The end of the run of slices from depth `k` on that have one source.
  BATCHLAS_DEVICE int run_end(const Place& place, int k) const {
    if (call_.form == Form::General || k >= place.row + Side) return place.end;
    return gpu::min(place.end, k < place.row ? place.row : place.row + Side);
  }
  BATCHLAS_DEVICE bool is_triangular() const { return call_.form >= Form::Lower; }
  /// Whether a triangular A is zero in that slice, in the `count` rows of the tile from `first` on.
  BATCHLAS_DEVICE bool vanishes(const Place& place, int k, int first, int count) const {
    const int row = place.row + first;
    return (call_.form == Form::Lower && k >= row + count) || (call_.form == Form::Upper && k + Depth <= row);
  }

  BATCHLAS_DEVICE const Factor& left(const Place& place, int term, int k) const {
    return lefts_[mirrors() && k > place.row ? 1 : term];
  }
  /// Transposed.
  BATCHLAS_DEVICE const Factor& right(int term) const { return rights_[term]; }

  /// Whether a tile's two factors are the same but for conjugation, so that one slice can serve as both.
  BATCHLAS_DEVICE bool shares_slices(const Place& place) const { return place.lower && same_factors_; }
  BATCHLAS_DEVICE bool is_hermitian() const { return gpu::is_complex_v<T> && call_.form == Form::Hermitian; }

  /// The column at depth `k` of a term's left factor, with its structure, from one of the tile's rows down.
  class Column {
   public:
    BATCHLAS_DEVICE Column(const Tiling& tiling, const Place& place, int term, int tile_row, int k)
        : item_(tiling.lefts_[term].item(place.item)),
          conjugate_(tiling.lefts_[term].conjugate),
          hermitian_(tiling.is_hermitian()),
          diagonal_(k - place.row - tile_row) {
      const Product& call = tiling.call_;
      const int row = place.row + tile_row;
      const int rows = k < place.end ? place.rows - tile_row : 0;
      begin_ = call.form == Form::Lower ? diagonal_ + int{call.unit} : 0;
      end_ = call.form == Form::Upper ? gpu::min(rows, diagonal_ + 1 - int{call.unit}) : rows;
      mirrored_ = tiling.mirrors() ? diagonal_ : 0;
      one_ = call.unit ? diagonal_ : -1;
      stored_at_ = row * item_.inc + k * item_.ld;
      mirror_at_ = tiling.mirrors() ? k * item_.inc + row * item_.ld : 0;
    }

    /// Whether entry `i` is in memory. The others are zeros, or the one of a unit diagonal.
    BATCHLAS_DEVICE bool is_read(int i) const { return i >= begin_ && i < end_; }
    BATCHLAS_DEVICE bool is_one(int i) const { return i == one_; }
    BATCHLAS_DEVICE bool is_real(int i) const { return hermitian_ && i == diagonal_; }
    BATCHLAS_DEVICE const T* address(int i) const {
      return item_.data + (i < mirrored_ ? mirror_at_ + i * item_.ld : stored_at_ + i * item_.inc);
    }

    /// The load alone, which `amended` completes. So a thread can have many under way.
    BATCHLAS_DEVICE T loaded(int i) const {
      return is_read(i) ? gpu::load(address(i)) : gpu::make<T>(is_one(i) ? 1 : 0);
    }
    BATCHLAS_DEVICE T amended(T value, int i) const {
      if (is_real(i)) return gpu::make<T>(gpu::real(value));
      return gpu::conj_if(conjugate_ != (hermitian_ && i < diagonal_), value);
    }

   private:
    Item item_;
    bool conjugate_;
    bool hermitian_;
    int diagonal_;
    int begin_;
    int end_;
    int mirrored_;  ///< The entries before this come from the other side of the diagonal.
    int one_;
    int stored_at_;
    int mirror_at_;
  };

  /// By which the sum of the first of two terms is multiplied before the second is added.
  BATCHLAS_DEVICE T phase() const { return phase_; }

  BATCHLAS_DEVICE void prefetch_c(gpu::Block block, const Place& place) const {
    if (call_.beta.is_zero() || (call_.c.inc != 1 && call_.c.ld != 1)) return;
    const bool by_rows = call_.c.inc != 1;
    const int line = block.thread() / 2;
    if (block.thread() % 2 != 0 || line >= (by_rows ? place.rows : place.cols)) return;
    const Item c = Item::of(call_.c, place.item).from(place.row, place.col);
    block.prefetch(c.address(by_rows ? line : 0, by_rows ? 0 : line),
                   (by_rows ? place.cols : place.rows) * int{sizeof(T)});
  }

  /// Every consumer writes its results. `sum(index)` is the sum for the entry that lies `Layout::row_of(index)` and
  /// `Layout::col_of(index)` from (`row`, `col`) of the tile. On the diagonal the second term is the transpose of the
  /// first, so a second pass adds the sums from above the diagonal, once `meet()` has waited for all consumers.
  template <class Layout, class Sum, class Meet>
  BATCHLAS_DEVICE void store(const Place& place, int row, int col, const Sum& sum, const Meet& meet) const {
    const bool adjoint = gpu::is_complex_v<T> && call_.result == Form::Hermitian;
    const T alpha = gpu::conj_if(adjoint && place.terms == 2, alpha_);
    const int rows = place.rows - row;
    const int cols = place.cols - col;
    if (call_.beta.is_zero() && !place.lower) {
      const Item out = Item::of(call_.out, place.item).from(place.row + row, place.col + col);
      BATCHLAS_UNROLL
      for (int index = 0; index < Layout::count; ++index) {
        const int i = Layout::row_of(index);
        const int j = Layout::col_of(index);
        gpu::store_if(i < rows && j < cols, out.from(i, 0).address(0, j), alpha * sum(index));
      }
      return;
    }
    BATCHLAS_ROLLED
    for (int pass = 0; pass < (place.lower && call_.twofold ? 2 : 1); ++pass) {
      const auto corner = [&](const AnyMatrix& x) {
        const Item item = Item::of(x, place.item);
        return (pass == 0 ? item : item.transposed()).from(place.row + row, place.col + col);
      };
      if (pass == 1) meet();
      const Item c = corner(pass == 0 ? call_.c : call_.out);
      const Item out = corner(call_.out);
      const T beta = pass == 0 ? beta_ : gpu::make<T>(1);
      const bool reads = pass == 1 || !call_.beta.is_zero();
      const auto wanted = [&](int i, int j) {
        const int last = place.lower && pass == 0 ? gpu::min(cols - 1, row - col + i) : cols - 1;
        const int first = pass == 1 ? row - col + i : 0;
        return j >= first && j <= (i < rows ? last : -1);
      };
      BATCHLAS_UNROLL
      for (int first = 0; first < Layout::count; first += Layout::together) {
        T old[Layout::together] = {};
        if (reads) {
          BATCHLAS_UNROLL
          for (int e = 0; e < Layout::together; ++e) {
            const int i = Layout::row_of(first + e);
            const int j = Layout::col_of(first + e);
            if (wanted(i, j)) old[e] = c.get(i, j);
          }
        }
        BATCHLAS_UNROLL
        for (int e = 0; e < Layout::together; ++e) {
          const int i = Layout::row_of(first + e);
          const int j = Layout::col_of(first + e);
          const auto real_on_diagonal = [&](T x) {
            return adjoint && place.lower && row + i == col + j ? gpu::make<T>(gpu::real(x)) : x;
          };
          const T term = gpu::conj_if(adjoint && pass == 1, alpha * sum(first + e));
          gpu::store_if(wanted(i, j), out.address(i, j),
                        real_on_diagonal(gpu::add_product(term, beta, real_on_diagonal(old[e]))));
        }
      }
    }
  }

  /// Whether only the sums on and below the tile's diagonal are needed.
  BATCHLAS_DEVICE bool needs_half(const Place& place) const { return place.lower && !call_.twofold; }

 private:
  /// A general result is taken in bands of so many tiles down, so that the blocks share slices in the cache.
  static constexpr int band = 12;

  static int64_t tiles_of(const Product& call) {
    const int64_t down = (call.out.rows + Side - 1) / Side;
    return call.result == Form::General ? down * ((call.out.cols + Side - 1) / Side) : down * (down + 1) / 2;
  }

  BATCHLAS_DEVICE bool mirrors() const { return call_.form == Form::Symmetric || call_.form == Form::Hermitian; }

  BATCHLAS_DEVICE Place place_of(int task) const {
    const int item = task / tiles_;
    int down = task - item * tiles_;
    int across = 0;
    if (call_.result != Form::General) {
      // The tiles differ in their work, so those of each item are rotated by the round in which it starts.
      down = (down + item * tiles_ / blocks_) % tiles_;
      for (; down >= down_; down -= down_ - across) ++across;
    } else if (tiles_ > 1) {
      const int per_band = band * (tiles_ / down_);
      const int top = down / per_band * band;
      const int height = gpu::min(down_ - top, int{band});
      const int within = down % per_band;
      across = within / height;
      const int rotation = is_triangular() ? (task - within % height) / blocks_ : 0;
      down = top + (within + rotation) % height;
    }
    const Product::Sizes sizes = call_.sizes(item);
    Place place{};
    place.item = item;
    place.row = down * Side;
    place.col = across * Side;
    place.rows = gpu::min(static_cast<int>(sizes.rows) - place.row, Side);
    place.cols = gpu::min(static_cast<int>(sizes.cols) - place.col, Side);
    place.begin = call_.form == Form::Upper ? place.row : 0;
    place.end = call_.form == Form::Lower ? place.row + place.rows : static_cast<int>(sizes.depth);
    place.lower = call_.result != Form::General && down == across;
    place.terms = place.rows <= 0 || place.cols <= 0 ? 0 : (call_.twofold && !place.lower ? 2 : 1);
    return place;
  }

  Product call_;
  Factor lefts_[2];  ///< For each term. With a symmetric A, the second is its mirror image.
  Factor rights_[2];
  int down_;
  int tiles_;  ///< Of an item.
  int tasks_;
  int blocks_;
  T alpha_;
  T beta_;
  T phase_;
  bool same_factors_;
};

Refusal double_product_warpgroup(const gpu::Stream& stream, const Product& call);

}  // namespace batchlas::ops
