// The pass `Move` for a result with long contiguous lines, which are its columns or its rows. A step is a tile of a few
// lines. A source that lies the other way is transposed in registers, or read a few whole cache lines at a time.
#include "passes/move_lines.hh"
#include "simd/packing.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

constexpr int tile_lines = 16;
constexpr int tile_length = 1024;

/// The entries from `begin` to before `end`, in the lines from `first` to before `last`.
struct Patch {
  int64_t first;
  int64_t last;
  int64_t begin;
  int64_t end;
};

/// One item, seen so that the result's lines are columns.
template <class T>
class LineMover {
 public:
  BATCHLAS_INLINE LineMover(const passes::Move& pass, bool by_rows, int64_t item)
      : pass_(pass),
        by_rows_(by_rows),
        item_(item),
        from_(by_rows ? pass.from.transposed() : pass.from),
        to_(by_rows ? pass.to.transposed() : pass.to),
        origins_(pass.origins == nullptr ? nullptr : pass.origins + item * pass.to.rows) {}

  void move(int64_t first, int64_t begin) const {
    const Patch tile{first, min(first + tile_lines, to_.cols_of(item_)), begin,
                     min(begin + tile_length, to_.rows_of(item_))};
    if (tile.first >= tile.last || tile.begin >= tile.end) return;
    if (pass_.has_failed(item_) || to_.inc != 1 || (!from_.given() && origins_ != nullptr)) return by_entries(tile);
    // Only the entries of the square on the diagonal need a look each.
    const int64_t top = min(max(tile.first, tile.begin), tile.end);
    const int64_t bottom = min(max(tile.last, tile.begin), tile.end);
    if (pass_.portion == Portion::All && from_.given()) return copy(tile);
    const bool keeps_below = (pass_.portion == Portion::Lower) != by_rows_;
    const Patch above{tile.first, tile.last, tile.begin, top};
    const Patch below{tile.first, tile.last, bottom, tile.end};
    from_.given() && !keeps_below ? copy(above) : clear(above);
    by_entries({tile.first, tile.last, top, bottom});
    from_.given() && keeps_below ? copy(below) : clear(below);
  }

 private:
  BATCHLAS_INLINE T* line(int64_t index) const { return to_.item<T>(item_) + index * to_.ld; }

  void by_entries(const Patch& patch) const {
    const bool failed = pass_.has_failed(item_);
    for (int64_t j = patch.first; j < patch.last; ++j) {
      for (int64_t i = patch.begin; i < patch.end; ++i) {
        const passes::Place at = by_rows_ ? passes::Place{j, i, item_} : passes::Place{i, j, item_};
        if (pass_.writes(at, failed)) gpu::store(line(j) + i * to_.inc, pass_.entry<T>(at, failed));
      }
    }
  }

  void clear(const Patch& patch) const {
    for (int64_t j = patch.first; j < patch.last; ++j)
      __builtin_memset(static_cast<void*>(line(j) + patch.begin), 0, (patch.end - patch.begin) * sizeof(T));
  }

  void copy(const Patch& patch) const {
    const auto length = static_cast<int>(patch.end - patch.begin);
    if (from_.data == to_.data || length == 0) return;
    if (origins_ == nullptr && sizeof(T) <= sizeof(double)) {
      const auto corner = [&](const AnyMatrix& a) { return strided<T>(a).from(patch.begin, patch.first, item_); };
      return pack<T>(corner(from_), corner(to_), length, static_cast<int>(patch.last - patch.first), 1);
    }
    const int32_t* const gathered = by_rows_ ? nullptr : origins_;
    if (gathered != nullptr && from_.ld == 1 && patch.last - patch.first == tile_lines) return gather_rows(patch);
    const int64_t inc = from_.inc;
    const int64_t run = from_.lies_by_rows() ? 8 : length;
    for (int64_t top = patch.begin; top < patch.end; top += run) {
      const int64_t bottom = min(top + run, patch.end);
      for (int64_t j = patch.first; j < patch.last; ++j) {
        const T* const source = from_.item<T>(item_) + (by_rows_ && origins_ != nullptr ? origins_[j] : j) * from_.ld;
        T* const target = line(j);
        if (gathered != nullptr) {
          for (int64_t i = top; i < bottom; ++i) gpu::store(target + i, gpu::load(source + gathered[i] * inc));
        } else if (inc == 1) {
          __builtin_memcpy(static_cast<void*>(target + top), source + top, (bottom - top) * sizeof(T));
        } else {
          for (int64_t i = top; i < bottom; ++i) gpu::store(target + i, gpu::load(source + i * inc));
        }
      }
    }
  }

  /// Collects a few rows of a row-major source at a time, and transposes them.
  void gather_rows(const Patch& patch) const {
    RealOf<T> rows[tile_lines][tile_lines * parts<T>];
    for (int64_t top = patch.begin; top < patch.end; top += tile_lines) {
      const auto count = static_cast<int>(min<int64_t>(patch.end - top, tile_lines));
      for (int i = 0; i < count; ++i)
        __builtin_memcpy(rows[i], from_.item<T>(item_) + origins_[top + i] * from_.inc + patch.first, sizeof(rows[i]));
      pack<T>({rows[0], tile_lines * parts<T>, parts<T>, 0}, strided<T>(to_).from(top, patch.first, item_), count,
              tile_lines, 1);
    }
  }

  const passes::Move& pass_;
  bool by_rows_;
  int64_t item_;
  AnyMatrix from_;
  AnyMatrix to_;
  const int32_t* origins_;
};

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::passes::move_lines<batchlas::simd::Isa::BATCHLAS_ISA>(const Move& pass) {
  using namespace simd::BATCHLAS_ISA;
  const bool by_rows = pass.to.lies_by_rows();
  const AnyMatrix to = by_rows ? pass.to.transposed() : pass.to;
  const int64_t down = (to.rows + tile_length - 1) / tile_length;
  const int64_t tiles = down * ((to.cols + tile_lines - 1) / tile_lines);
  gpu::with_scalar(to.dtype, [&]<class T>(T) {
    const simd::Loop loop{to.batch * tiles, 50 + to.rows * to.cols * int64_t{sizeof(T)} / 6 / tiles, 0};
    for_each_range(loop, [&](int64_t begin, int64_t end, void* /*scratch*/) {
      for (int64_t step = begin; step < end; ++step)
        LineMover<T>(pass, by_rows, step / tiles).move(step % tiles / down * tile_lines, step % down * tile_length);
    });
  });
}
