// The arguments and the key that steqr, stedc, bdsqr and bdsdc share.
#pragma once

#include "ops/tridiagonal/steqr_bdsqr/call.hh"
#include "runtime/text.hh"
#include "select/op.hh"

namespace batchlas::ops {

/// Makes `d` the lead, and checks `e`.
inline void check_diagonals(runtime::Arguments& arguments, const AnyMatrix& d, const AnyMatrix& e) {
  arguments.lead("d", d);
  if (is_complex(d.dtype)) runtime::reject("{}: d is of type {}, but must be real", arguments.op(), to_string(d.dtype));
  if (d.rows > 1 << 30) runtime::reject("{}: d has {} entries, but may have at most 2^30", arguments.op(), d.rows);
  arguments.input("e", e, {std::max<int64_t>(d.rows - 1, 0), 1});
}

/// Real vectors may go to a complex operand, for a complex Q to multiply.
inline DType vector_type(const AnyMatrix& d, const AnyMatrix& vectors) {
  return real_type(vectors.dtype) == d.dtype ? vectors.dtype : d.dtype;
}

template <class Options>
Spectrum checked_tridiagonal(runtime::Arguments& arguments, const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& z,
                             const Options& options) {
  check_diagonals(arguments, d, e);
  const bool vectors = arguments.flag("jobz", options.jobz, {Job::None, Job::Vectors}) == Job::Vectors;
  return {.d = d,
          .e = e,
          .values = arguments.updated("d", d, options.out, {d.rows, 1}),
          .left = vectors ? arguments.output("Z", z, {d.rows, d.rows, vector_type(d, z)}) : AnyMatrix{},
          .info = arguments.info(options.info)};
}

template <class Options>
Spectrum checked_bidiagonal(runtime::Arguments& arguments, const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& u,
                            const AnyMatrix& vh, const Options& options) {
  check_diagonals(arguments, d, e);
  const bool vectors = arguments.flag("jobz", options.jobz, {Job::None, Job::Vectors}) == Job::Vectors;
  const runtime::Shape square{d.rows, d.rows, vector_type(d, u)};
  return {.d = d,
          .e = e,
          .values = arguments.updated("d", d, options.out, {d.rows, 1}),
          .left = vectors ? arguments.output("U", u, square) : AnyMatrix{},
          .right = vectors ? arguments.output("Vh", vh, square).transposed() : AnyMatrix{},
          .info = arguments.info(options.info),
          .singular = true,
          .lower = arguments.flag("uplo", options.uplo) == Uplo::Lower};
}

inline select::Op<Spectrum>::Definition spectrum_op(std::string name,
                                                    std::vector<select::FamilyOf<Spectrum>> families) {
  using namespace select;
  return {.name = std::move(name),
          .fields = {exact_key("type"), exact_key("jobz"), log_key("n", 3), log_key("batch")},
          .key =
              [](const Spectrum& call) {
                return Key{call.dtype(), call.left.given() ? Job::Vectors : Job::None, call.order(), call.d.batch};
              },
          .families = std::move(families)};
}

}  // namespace batchlas::ops
