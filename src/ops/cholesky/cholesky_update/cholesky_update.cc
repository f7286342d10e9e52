#include "batchlas/ops/cholesky_update.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/cholesky/cholesky_update/call.hh"
#include "select/scratch_family.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

CholeskyUpdate checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& v,
                       const CholeskyUpdateOptions& options) {
  arguments.lead("A", a);
  const bool upper = arguments.flag("uplo", options.uplo) == Uplo::Upper;
  const auto lower = [&](const AnyMatrix& x) { return upper ? square(x).transposed() : square(x); };
  return {.a = lower(a),
          .out = lower(arguments.updated("A", a, options.out, {a.rows, a.rows})),
          .v = arguments.with_active_rows("V", arguments.input("V", v, {a.rows, v.cols}), square(a).active_rows),
          .conjugate = upper,
          .downdate = options.downdate,
          .fill = options.fill,
          .info = arguments.info(options.info)};
}

const auto& update_op = define_op<CholeskyUpdate>({
    .name = "cholesky_update",
    .fields = {exact_key("type"), log_key("n", 3), log_key("k"), log_key("batch")},
    .key = [](const CholeskyUpdate& call) { return Key{call.dtype(), call.order(), call.v.cols, call.a.batch}; },
    .families = {ragged_too(gpu_family<CholeskyUpdate>("team", cholesky_update_team, {{"lanes", {8, 2, 32}}})),
                 ragged_too(scratch_family<CholeskyUpdate>("block", cholesky_update_block)),
                 cpu_family<CholeskyUpdate>("lanes", order_at_most<64>, BATCHLAS_PER_ISA(cholesky_update_lanes)),
                 ragged_too(
                     cpu_family<CholeskyUpdate>("columns", any_size, BATCHLAS_PER_ISA(cholesky_update_columns)))},
});

const Described update_description(erased::cholesky_update, cholesky_update<Complex>, update_op, checked,
                                   {.summary = {.does = "Update or downdate of a Cholesky factor"},
                                    .operands = {"a", input("v")},
                                    .c = "uplo downdate n k a[n] v[n,k] info"});

}  // namespace

constinit decltype(erased::cholesky_update) erased::cholesky_update{update_description};

}  // namespace batchlas
