// Solves with a Cholesky factor, by the kernels and the driver of getrs.
#include "batchlas/ops/potrs.hh"

#include "descriptions/described.hh"
#include "ops/lu/getrs/call.hh"
#include "ops/lu/getrs/families.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

Solve checked_potrs(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b,
                    const PotrsOptions& options) {
  Solve call = checked_solve(arguments, a, b, options.out);
  call.cholesky = true;
  call.uplo = arguments.flag("uplo", options.uplo);
  return call;
}

const auto& potrs_op = define_op<Solve, Potrs>(solve_op("potrs"));

const Described potrs_description(erased::potrs, potrs<Complex>, potrs_op, checked_potrs,
                                  {.summary = {.does = "Solve with a Cholesky factor",
                                               .cuda = "`potrsBatched`, or two `trsmBatched` for several columns",
                                               .cpu = "`potrs`"},
                                   .operands = {input("a"), "b"},
                                   .c = "uplo n nrhs a[n] b[n,nrhs]"});

}  // namespace

constinit decltype(erased::potrs) erased::potrs{potrs_description};

}  // namespace batchlas
