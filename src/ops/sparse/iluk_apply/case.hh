// What the cases that take incomplete factors share.
#pragma once

#include "batchlas/ops/iluk_factorize.hh"

namespace batchlas::cases {

/// Writes the ILU(0) factors of one item on the host, which may be `wanted.lu` itself. They take no more room than it.
inline void store_factors(const AnyCsr& a, const AnyIlu& wanted) {
  Queue host(Device("cpu"));
  const IluFactors found = erased::iluk_factorize(host, a);
  const auto take = [&](const AnyMatrix& to, const AnyMatrix& from) {
    host.copy_bytes(to.data, from.data, from.rows * from.cols * size_of(from.dtype));
  };
  take(wanted.lu.values, found.lu.values);
  take(wanted.lu.row_offsets, found.lu.row_offsets);
  take(wanted.lu.column_indices, found.lu.column_indices);
  take(wanted.schedule, found.schedule);
}

}  // namespace batchlas::cases
