// The passes of the derivative rules, which give them operands of the right shapes and types.
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "call.hh"
#include "passes/run_derivatives.hh"

namespace batchlas::python {
namespace {

using View = nb::handle;

template <class Pass>
std::size_t launch(Call& call, const Pass& pass) {
  return call.run([&](Queue& queue, select::Context& context) {
    if (!context.dry()) passes::run_derivative_pass(queue, pass);
  });
}

/// Whether each has one stride, all axes of the batch, and the precision of the first.
bool are_walkable(const nb::tuple& site, const std::vector<View>& views) {
  const std::vector<int64_t> batch = extents_of(site[0]);
  const DType precision = real_type(Tensor::of(views.front()).dtype);
  return std::ranges::all_of(views, [&](View view) {
    const Tensor tensor = Tensor::of(view);
    return real_type(tensor.dtype) == precision && tensor.shape.size() == batch.size() + 2 &&
           std::ranges::equal(tensor.shape.first(batch.size()), batch) && tensor.batch_stride(2, batch);
  });
}

bool clear_unused(const nb::tuple& site, const std::vector<View>& cotangents, const std::vector<View>& gradients) {
  using passes::ClearUnused;
  std::vector<View> all = gradients;
  all.insert(all.end(), cotangents.begin(), cotangents.end());
  if (gradients.empty() || gradients.size() > ClearUnused::most_gradients ||
      cotangents.size() > ClearUnused::most_cotangents || !are_walkable(site, all))
    return false;
  Call call("gemm", site);
  ClearUnused pass;
  for (std::size_t k = 0; k < cotangents.size(); ++k) pass.cotangents[k] = call.matrix("cotangent", cotangents[k]);
  for (std::size_t k = 0; k < gradients.size(); ++k) pass.gradients[k] = call.matrix("gradient", gradients[k]);
  launch(call, pass);
  return true;
}

bool fail_used(const nb::tuple& site, View cotangent, View places, View gradient) {
  const Tensor mask = Tensor::of(places);
  const std::optional<int64_t> stride = mask.batch_stride(2, extents_of(site[0]));
  if (!stride || mask.element_bytes != 1 || !are_walkable(site, {gradient, cotangent})) return false;
  Call call("gemm", site);
  const AnyMatrix g = call.matrix("cotangent", cotangent);
  const std::size_t row = mask.shape.size() - 2;
  const AnyMatrix bytes{.data = mask.data,
                        .rows = mask.shape[row],
                        .cols = mask.shape[row + 1],
                        .inc = mask.stride(row),
                        .ld = mask.stride(row + 1),
                        .stride = *stride};
  if ((bytes.rows != 1 && bytes.rows != g.rows) || (bytes.cols != 1 && bytes.cols != g.cols)) return false;
  launch(call, passes::FailUsed{g, bytes, call.matrix("gradient", gradient)});
  return true;
}

/// For a pass whose fields are matrices and then perhaps a switch. `op` is the one whose derivative it serves.
template <class Pass, class... Arguments>
auto binding(const char* op) {
  return [op](const nb::tuple& site, Arguments... arguments) {
    Call call(op, site);
    const auto field = [&]<class Argument>(Argument argument) {
      if constexpr (std::is_same_v<Argument, View>) {
        return call.matrix("an operand of a derivative", argument);
      } else {
        return argument;
      }
    };
    return launch(call, Pass{field(arguments)...});
  };
}

}  // namespace

void bind_derivatives(nb::module_& module) {
  using namespace nb::literals;
  using namespace passes;
  module.def("clear_unused", &clear_unused);
  module.def("fail_used", &fail_used);
  module.def("find_ties", binding<FindTies, View, View, View, View, View>("syev"), "site"_a, "values"_a,
             "left"_a.none(), "right"_a.none(), "tied"_a, "zero"_a);
  module.def("find_kinks", binding<FindKinks, View, View, View, bool>("syev"));
  module.def("couple_vectors", binding<CoupleVectors, View, View, View, View, View, View>("syev"), "site"_a, "values"_a,
             "tied"_a, "zero"_a.none(), "left"_a.none(), "right"_a.none(), "inner"_a);
  module.def("find_dependent_columns", binding<FindDependentColumns, View, View, View, bool>("geqrf"));
  module.def("find_hard_cofactors", binding<FindHardCofactors, View, View, View, View, View, View>("det"), "site"_a,
             "a"_a, "inverse"_a, "det"_a, "g"_a.none(), "hard"_a, "gradient"_a.none());
  module.def("stage_conjugation", binding<StageConjugation, View, View, View, View>("inv"));
  module.def("scale_conjugation", binding<ScaleConjugation, View, View, View>("inv"));
  module.def("unscale_conjugation", binding<UnscaleConjugation, View, View>("inv"));
}

}  // namespace batchlas::python
