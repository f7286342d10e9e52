#pragma once

#include <complex>

namespace batchlas::tools {

/// Makes complex columns of LAPACK's real eigenvectors, as NumPy does. `packed` has no padding.
template <class R>
void unpack_pairs(int n, const std::complex<R>* w, const R* packed, std::complex<R>* vectors, int64_t ld) {
  for (int64_t j = 0; j < n; ++j) {
    const R side = w[j].imag();
    const R* const own = packed + j * n;
    for (int i = 0; i < n; ++i)
      vectors[i + j * ld] =
          side < 0 ? std::complex(own[i - n], -own[i]) : std::complex(own[i], side > 0 ? own[i + n] : 0);
  }
}

}  // namespace batchlas::tools
