// Moves a few consecutive real numbers of each lane's item into packs, or back, by transposing in registers.
//
// Shuffles are cheap within the 16-byte segments of a register. Across segments, loads and stores do the work where
// they can.
#pragma once

#include "simd/pack.hh"

namespace batchlas::simd::BATCHLAS_ISA {

template <class R>
inline constexpr int segment_width = 16 / sizeof(R);

/// In each segment, the even (`Half` = 0) or odd elements of one vector and then of the other.
template <class R, int Half>
struct Unzip {
  static consteval int source(int i) {
    const int size = segment_width<R>;
    const int place = 2 * (i % size) + Half;
    return i / size * size + place % size + place / size * vector_width<R>;
  }
};

/// In each segment, the low (`Half` = 0) or high elements of two vectors in turn.
template <class R, int Half>
struct Zip {
  static consteval int source(int i) {
    const int size = segment_width<R>;
    return i / size * size + Half * size / 2 + i % size / 2 + i % 2 * vector_width<R>;
  }
};

/// The even (`Half` = 0) or odd blocks of `Size` elements, from two vectors in turn.
template <class R, int Size, int Half>
struct Blocks {
  static consteval int source(int i) { return (i & ~Size) + Half * Size + ((i & Size) != 0 ? vector_width<R> : 0); }
};

template <int First>
struct From {
  static consteval int source(int i) { return First + i; }
};

/// Turns each segment of `Count` vectors from item after item into element after element, or back.
template <class R, bool Back, int Count>
BATCHLAS_INLINE void transpose_within_segments(Vector<R>* vectors) {
  BATCHLAS_STRAIGHT
  for (int round = 1; round < Count; round *= 2) {
    Vector<R> old[Count];
    BATCHLAS_STRAIGHT
    for (int i = 0; i < Count; ++i) old[i] = vectors[i];
    BATCHLAS_STRAIGHT
    for (int i = 0; i < Count / 2; ++i) {
      if constexpr (Back) {
        vectors[2 * i] = shuffle<Zip<R, 0>>(old[i], old[i + Count / 2]);
        vectors[2 * i + 1] = shuffle<Zip<R, 1>>(old[i], old[i + Count / 2]);
      } else {
        vectors[i] = shuffle<Unzip<R, 0>>(old[2 * i], old[2 * i + 1]);
        vectors[i + Count / 2] = shuffle<Unzip<R, 1>>(old[2 * i], old[2 * i + 1]);
      }
    }
  }
}

/// Transposes each of the squares that lie side by side in `Count` vectors.
template <class R, int Count, int Size = Count / 2>
BATCHLAS_INLINE void transpose_squares(Vector<R>* vectors) {
  if constexpr (Size >= segment_width<R>) {
    BATCHLAS_STRAIGHT
    for (int i = 0; i < Count; ++i) {
      if ((i & Size) != 0) continue;
      const Vector<R> low = shuffle<Blocks<R, Size, 0>>(vectors[i], vectors[i + Size]);
      vectors[i + Size] = shuffle<Blocks<R, Size, 1>>(vectors[i], vectors[i + Size]);
      vectors[i] = low;
    }
    transpose_squares<R, Count, Size / 2>(vectors);
  } else {
    BATCHLAS_STRAIGHT
    for (int i = 0; i < Count; i += segment_width<R>) {
      transpose_within_segments<R, false, segment_width<R>>(vectors + i);
    }
  }
}

/// `low` followed by `high`. GCC's own way with shuffles takes an instruction more.
template <class V>
BATCHLAS_INLINE auto join(V low, V high) {
  using Both [[maybe_unused]] = decltype(shuffle<From<0>>(low, high, sequence<2 * length_of<V>>()));
#ifdef __AVX2__
  if constexpr (sizeof(V) == 16) {
    return reinterpret_cast<Both>(_mm256_set_m128(reinterpret_cast<__m128>(high), reinterpret_cast<__m128>(low)));
  }
#endif
#ifdef __AVX512F__
  if constexpr (sizeof(V) == 32) {
    const __m512 widened = _mm512_castps256_ps512(reinterpret_cast<__m256>(low));
    return reinterpret_cast<Both>(_mm512_insertf32x8(widened, reinterpret_cast<__m256>(high), 1));
  }
#endif
  return shuffle<From<0>>(low, high, sequence<2 * length_of<V>>());
}

/// Reads `Length` elements in pieces of `Count`, the first from the item of lane `lane`. The pieces of a segment come
/// from consecutive lanes, and a piece that starts at element i from lane `lane` + i.
template <int Count, int Length, class R, class Offsets>
BATCHLAS_INLINE Vector<R, Length> read_pieces(const R* data, const Offsets& offsets, int lane) {
  constexpr int size = segment_width<R>;
  using Segment = Vector<R, size>;
  if constexpr (Length == Count) {
    return read<Vector<R, Length>>(data + offsets[lane]);
  } else if constexpr (Length > size) {
    return join(read_pieces<Count, Length / 2>(data, offsets, lane),
                read_pieces<Count, Length / 2>(data, offsets, lane + Length / 2));
  } else if constexpr (2 * Count == size) {
    const Vector<double, 2> halves{read<double>(data + offsets[lane]), read<double>(data + offsets[lane + 1])};
    return reinterpret_cast<Segment>(halves);
  } else {
    return Segment{data[offsets[lane]], data[offsets[lane + 1]], data[offsets[lane + 2]], data[offsets[lane + 3]]};
  }
}

/// The reverse of `read_pieces`.
template <int Count, class R, class Offsets, class V>
BATCHLAS_INLINE void write_pieces(R* data, const Offsets& offsets, int lane, V vector) {
  constexpr int size = segment_width<R>;
  if constexpr (length_of<V> == Count) {
    write(data + offsets[lane], vector);
  } else if constexpr (constexpr int half = length_of<V> / 2; half >= size) {
    write_pieces<Count>(data, offsets, lane, shuffle<From<0>>(vector, vector, sequence<half>()));
    write_pieces<Count>(data, offsets, lane + half, shuffle<From<half>>(vector, vector, sequence<half>()));

  } else if constexpr (2 * Count == size) {
    const auto halves = reinterpret_cast<Vector<double, 2>>(vector);
    write(data + offsets[lane], halves[0]);
    write(data + offsets[lane + 1], halves[1]);
  } else {
    BATCHLAS_STRAIGHT
    for (int i = 0; i < size; ++i) data[offsets[lane + i]] = vector[i];
  }
}

/// Lane l of `packs[e]` becomes `data[offsets[l] + e]`. `Count` is a power of two up to the width.
template <int Count, class R, class Offsets>
BATCHLAS_INLINE void interleave(const R* data, const Offsets& offsets, Vector<R>* packs) {
  constexpr int per_segment = Count < segment_width<R> ? segment_width<R> / Count : 1;
  BATCHLAS_STRAIGHT
  for (int i = 0; i < Count; ++i) packs[i] = read_pieces<Count, vector_width<R>>(data, offsets, i * per_segment);
  if constexpr (Count > segment_width<R>) {
    transpose_squares<R, Count>(packs);
  } else {
    transpose_within_segments<R, false, Count>(packs);
  }
}

/// The reverse of `interleave`. It spoils `packs`.
template <int Count, class R, class Offsets>
BATCHLAS_INLINE void deinterleave(R* data, const Offsets& offsets, Vector<R>* packs) {
  constexpr int per_segment = Count < segment_width<R> ? segment_width<R> / Count : 1;
  if constexpr (Count > segment_width<R>) {
    transpose_squares<R, Count>(packs);
  } else {
    transpose_within_segments<R, true, Count>(packs);
  }
  BATCHLAS_STRAIGHT
  for (int i = 0; i < Count; ++i) write_pieces<Count>(data, offsets, i * per_segment, packs[i]);
}

/// The elements of a half of one vector and of a half of another, in turn.
template <int Width, int First, int Second>
struct ZipHalves {
  static consteval int source(int i) { return i / 2 + (i % 2 == 0 ? First * Width / 2 : Width + Second * Width / 2); }
};

/// The even (0) or odd (1) elements of one vector, and then those of another.
template <int Width, int First, int Second>
struct UnzipHalves {
  static consteval int source(int i) { return 2 * i + (2 * i < Width ? First : Second); }
};

/// Turns `Count` vectors that hold item after item into one for each element, or back. A perfect shuffle doubles each
/// element's position modulo the last one, and the transposition multiplies it by the width.
template <bool Back, class R, int Count>
BATCHLAS_INLINE void riffle(Pack<R> (&packs)[Count]) {
  constexpr int width = vector_width<R>;
  BATCHLAS_STRAIGHT
  for (int round = 1; round < width; round *= 2) {
    Vector<R> old[Count];
    BATCHLAS_STRAIGHT
    for (int i = 0; i < Count; ++i) old[i] = packs[i].lanes;
    for_constants<Count>([&]<int I>(Constant<I>) __attribute__((always_inline)) {
      if constexpr (Back) {
        using Pattern = UnzipHalves<width, 2 * I / Count, (2 * I + 1) / Count>;
        packs[I].lanes = shuffle<Pattern>(old[2 * I % Count], old[(2 * I + 1) % Count]);
      } else {
        packs[I].lanes = shuffle<ZipHalves<width, I % 2, (I + Count) % 2>>(old[I / 2], old[(I + Count) / 2]);
      }
    });
  }
}

/// `interleave` for items of any length that have no gaps between them. It moves only whole vectors, and suits a
/// processor on which any shuffle of two vectors is one instruction.
template <class R, int Count>
BATCHLAS_INLINE void read_items(const R* data, Pack<R> (&packs)[Count]) {
  BATCHLAS_STRAIGHT
  for (int i = 0; i < Count; ++i) packs[i] = read<Vector<R>>(data + i * vector_width<R>);
  riffle<false>(packs);
}

/// The reverse of `read_items`. It spoils `packs`.
template <class R, int Count>
BATCHLAS_INLINE void write_items(R* data, Pack<R> (&packs)[Count]) {
  riffle<true>(packs);
  BATCHLAS_STRAIGHT
  for (int i = 0; i < Count; ++i) write(data + i * vector_width<R>, packs[i].lanes);
}

}  // namespace batchlas::simd::BATCHLAS_ISA
