// Forms the Q of geqrf, as its product with the first columns of the identity.
#include "batchlas/ops/orgqr.hh"

#include "descriptions/described.hh"
#include "ops/qr/ormqr/call.hh"
#include "ops/qr/ormqr/families.hh"
#include "runtime/text.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

Ormqr checked_q(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& tau, const OrgqrOptions& options) {
  arguments.lead("A", a);
  const bool other_shape = options.out.given() && options.out.cols != a.cols;
  if (other_shape) arguments.input("A", a, {a.rows, a.cols});
  const AnyMatrix q = other_shape
                          ? arguments.with_active_rows(
                                "out", arguments.output("out", options.out, {a.rows, options.out.cols}), a.active_rows)
                          : arguments.updated("A", a, options.out, {a.rows, a.cols});
  const int64_t count = checked_tau(arguments, tau, a).rows;
  if (q.cols < count || q.cols > q.rows) {
    runtime::reject("orgqr: {} has {} columns, but needs from {}, the length of tau, to {}, its rows",
                    options.out.given() ? "out" : "A", q.cols, count, q.rows);
  }
  return {.v = a.block(0, 0, a.rows, count), .tau = tau, .c = {}, .out = q};
}

Op<Ormqr>::Definition forming_op() {
  Op<Ormqr>::Definition op = reflectors_op("orgqr");
  op.families.insert(op.families.begin(), revised(2, gpu_family<Ormqr>("registers", orgqr_registers)));
  return op;
}

const auto& orgqr_op = define_op<Ormqr, Orgqr>(forming_op());

const Described orgqr_description(
    erased::orgqr, orgqr<Complex>, orgqr_op, checked_q,
    {.summary = {.does = "Forms the Q of `geqrf`", .cuda = "A loop of `orgqr`", .cpu = "`orgqr`"},
     .operands = {"a", input("tau")},
     .c = "m n k a[m,n] tau[k]"});

}  // namespace

constinit decltype(erased::orgqr) erased::orgqr{orgqr_description};

}  // namespace batchlas
