// Products with the Q or the P of gebrd, by the driver of ormtr.
#include "batchlas/ops/ormbr.hh"

#include "descriptions/described.hh"
#include "ops/tridiagonal/ormtr/call.hh"
#include "ops/tridiagonal/ormtr/families.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

Ormtr checked_ormbr(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                    const OrmbrOptions& options) {
  arguments.lead("C", c);
  arguments.input("A", a, {a.rows, a.cols});
  const bool rows = arguments.flag("vect", options.vect, {Vect::Q, Vect::P}) == Vect::P;
  Ormtr call{checked_sides(arguments, rows ? a.cols : a.rows, c, options)};
  call.v = rows ? a.transposed() : a;
  call.shift = rows == (a.rows >= a.cols) ? 1 : 0;
  call.tau = arguments.input("tau", tau, {std::min(a.rows, a.cols), 1});
  call.conjugate_tau = rows && is_complex(a.dtype);
  call.conjugate = call.conjugate != call.conjugate_tau;
  return call;
}

const auto& ormbr_op = define_op<Ormtr>(shifted_op("ormbr"));

const Described ormbr_description(
    erased::ormbr, ormbr<Complex>, ormbr_op, checked_ormbr,
    {.summary = {.does = "Applies the Q or P of `gebrd`"},
     .operands = {input("a"), "c", input("tau")},
     .c =
         "vect side trans m n k a[vect=='Q'?on(side,m,n):k,vect=='Q'?k:on(side,m,n)] tau[min(on(side,m,n),k)] c[m,n]"});

}  // namespace

constinit decltype(erased::ormbr) erased::ormbr{ormbr_description};

}  // namespace batchlas
