// An overdetermined system around a vendor's routine, which sees columns of a size near 1.
#pragma once

#include "ops/qr/gels/call.hh"
#include "passes/run.hh"
#include "vendor/columns.hh"
#include "vendor/staging.hh"

namespace batchlas::vendor {

using ops::Gels;

/// `solve(context, a, b)` overwrites packed items as LAPACK's gels does.
template <class Library>
void gels(Context& context, const Gels& call, const auto& solve) {
  const int64_t chunk = Library::chunk_size(context, item_bytes(call.tall) + item_bytes(call.x));
  for_each_chunk(context, call.x.batch, chunk, [&](int64_t first, int64_t count) {
    const AnyMatrix tall = call.tall.items(first, count);
    const AnyMatrix x = call.x.items(first, count);
    const AnyMatrix a = scratch_like(context, tall);
    const AnyMatrix b = scratch_like(context, x);
    void* const units = context.scratch(real_type(a.dtype), a.cols, 1, count).data;
    int32_t* const info = integers_or_scratch(context, call.info, first, count);
    Library::run(context, ScaleColumns{.from = tall, .to = a, .units = units});
    transfer<Library>(context, {.from = call.b.items(first, count), .to = b, .conjugate = call.conjugate});
    void* const side_units = context.scratch(real_type(a.dtype), b.cols, 1, count).data;
    const AnyMatrix sides = AnyMatrix::packed(b.data, b.dtype, b.rows, 1, b.cols * count);
    Library::run(context, ScaleColumns{.from = b, .to = b, .units = side_units});
    solve(context, a, b);
    transfer<Library>(context, {.from = sides, .to = sides, .scales = side_units});
    Library::run(context, UnscaleColumns{.factors = a, .units = units, .x = b});
    passes::run_pass(context, passes::CheckDiagonal{.factor = a, .info = info});
    if (call.in_place) transfer<Library>(context, {.from = a, .to = tall});
    transfer<Library>(context, {.from = b,
                                .to = x,
                                .conjugate = call.conjugate,
                                .info = info,
                                .failed = call.in_place ? Transfer::Failed::Nothing : Transfer::Failed::Nan});
  });
}

inline Refusal least_squares_refusal(const Gels& call) {
  if (call.tall.empty() || call.x.empty()) return "the system is empty";
  return call.adjoint ? "it takes overdetermined systems, and square ones that are not transposed" : nullptr;
}

}  // namespace batchlas::vendor
