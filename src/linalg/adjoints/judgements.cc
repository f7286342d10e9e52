// The passes that judge each item on its device, as functions for the rules of higher derivatives, which are in Python.
// Values are sorted rows, no item is empty, and a mask is of real ones and zeros.
#include "linalg/function.hh"
#include "passes/cofactors.hh"
#include "passes/degeneracy.hh"
#include "passes/run_derivatives.hh"

namespace batchlas::linalg {
namespace {

using namespace passes;

void like_values(Plan& plan, const char* name) { plan.matrix(name, 1, plan.in(0).cols, plan.in(0).dtype); }

const Function& find_ties = define({
    .name = "find_ties",
    .title = "backward",
    .inputs = {{"values", Axes::Matrix, Type::Any}, {"left"}, {"right"}},
    .plan =
        [](Plan& plan) {
          like_values(plan, "tied");
          like_values(plan, "zero");
        },
    .run =
        [](Work& work) {
          run_item_pass(work.context, FindTies{work.in[0], work.in[1], work.in[2], work.out[0], work.out[1]});
        },
    .fails = false,
});

/// Flag: whether the values are singular ones.
const Function& find_kinks = define({
    .name = "find_kinks",
    .title = "backward",
    .inputs = {{"values"}, {"rates"}},
    .plan = [](Plan& plan) { like_values(plan, "checked"); },
    .run =
        [](Work& work) {
          run_item_pass(work.context, FindKinks{work.in[0], work.in[1], work.out[0], work.flags[0].as<bool>()});
        },
    .fails = false,
});

/// Flag: whether it spares the last column.
const Function& find_dependent_columns = define({
    .name = "find_dependent_columns",
    .title = "backward",
    .inputs = {{"r"}},
    .plan =
        [](Plan& plan) {
          plan.matrix("lost", 1, plan.order(0), plan.real());
          plan.matrix("divisor", plan.order(0), plan.order(0));
        },
    .run =
        [](Work& work) {
          run_item_pass(work.context,
                        FindDependentColumns{work.in[0], work.out[0], work.out[1], work.flags[0].as<bool>()});
        },
    .fails = false,
});

const Function& find_hard_cofactors = define({
    .name = "find_hard_cofactors",
    .title = "backward",
    .inputs = {{"a"}, {"inverse"}, {"det"}},
    .plan = [](Plan& plan) { plan.matrix("hard", 1, 1, plan.real()); },
    .run =
        [](Work& work) {
          run_item_pass(work.context, FindHardCofactors{work.in[0], work.in[1], work.in[2], work.out[0]});
        },
    .fails = false,
});

}  // namespace
}  // namespace batchlas::linalg
