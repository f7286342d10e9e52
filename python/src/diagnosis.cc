// _core.diagnose, which follows an op inside a step.
#include <nanobind/stl/string_view.h>

#include "call.hh"
#include "passes/run_diagnosis.hh"
#include "runtime/text.hh"

namespace batchlas::python {
namespace {

using passes::Diagnosis;
using Role = Diagnosis::Role;

Role role_of(std::string_view op, std::string_view flags) {
  if (op == "trsm") return flags.ends_with('U') ? Role::UnitTriangle : Role::Triangle;
  if (op == "getrs") return flags == "N" ? Role::Lu : Role::TransposedLu;
  if (op == "getrf") return Role::Factorised;
  if (op == "potrs") return Role::Triangle;
  if (op == "sygv") return Role::Pencil;
  return op == "potrf" || op == "posv" ? Role::Hermitian : Role::General;
}

void run(Queue& queue, const Diagnosis& diagnosis, Workspace /*workspace*/) { passes::diagnose(queue, diagnosis); }

std::size_t buffer_size(Queue& /*queue*/, const Diagnosis& /*diagnosis*/) { return 0; }

void diagnose(const nb::tuple& site, const char* op, std::string_view flags, nb::handle codes, nb::handle info,
              nb::handle a, nb::handle b, nb::handle x, nb::handle pivots) {
  if (!x.is_none() && !Tensor::of(x).is_row_major()) runtime::reject("{}: the solution must be contiguous", op);
  Call call(op, site);
  Diagnosis diagnosis{.role = role_of(op, flags),
                      .a = call.matrix("a", a),
                      .b = call.matrix("b", b),
                      .x = call.matrix("x", x),
                      .pivots = call.given_pivots("pivots", pivots).data(),
                      .codes = call.info("info", codes).data(),
                      .info = call.info("info", info).data()};
  if (flags.starts_with('U')) diagnosis.a = diagnosis.a.transposed();
  if (flags.starts_with('U') && diagnosis.role == Role::Pencil) diagnosis.b = diagnosis.b.transposed();
  call.run(run, buffer_size, diagnosis);
}

}  // namespace

void bind_diagnosis(nb::module_& module) {
  using namespace nb::literals;
  module.def("diagnose", &diagnose, "site"_a, "op"_a, "flags"_a, "codes"_a.none(), "info"_a, "a"_a, "b"_a = nb::none(),
             "x"_a = nb::none(), "pivots"_a = nb::none());
}

}  // namespace batchlas::python
