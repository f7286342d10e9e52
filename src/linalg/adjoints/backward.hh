// What a backward pass is defined with: a rule, which records the steps that give the gradients of some items.
#pragma once

#include <optional>

#include "linalg/adjoints/layout.hh"
#include "linalg/adjoints/program.hh"
#include "linalg/stacks.hh"

namespace batchlas::adjoints {

using linalg::Flag;

/// The operands of some items, each with one stride.
class Call {
 public:
  Call() = default;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  virtual ~Call() = default;

  virtual Flag flag(std::size_t index) const = 0;
  /// Whether items that share a matrix have become the columns of one. Only the first output is then given.
  virtual bool is_folded() const = 0;
  View input(std::size_t index) { return operand(index); }
  View output(std::size_t index) { return operand(first_output + index); }
  View cotangent(std::size_t index) { return operand(first_cotangent + index); }
  /// Not given if it is not wanted.
  virtual View gradient(std::size_t index) = 0;

 private:
  virtual View operand(std::size_t place) = 0;
};

/// Writes every gradient that is wanted. At least one is, and at least one cotangent is given.
using Rule = void(Program&, Call&);

/// What the items that share their first input have in common.
enum class Sharing : uint8_t {
  Nothing,
  Columns,  ///< They are one item with all their columns of the second input, the first output and the cotangents.
  Factors,  ///< The same holds for the rows of the first input and of the output, if they share the second.
};

/// Runs a rule over the batch, and sums the gradient of an input over the items that share it.
void run_backward(const linalg::Stacks& stacks, Rule* rule, Sharing sharing);

const linalg::Function& define_backward(const char* name, void (*run)(linalg::Stacks&));

template <Rule* Of, Sharing Shares = Sharing::Nothing>
const linalg::Function& define_backward(const char* name) {
  return define_backward(name, [](linalg::Stacks& stacks) { run_backward(stacks, Of, Shares); });
}

// What the rules of several subjects use.

/// −Xᴴ G Xᴴ, even if the first product is out of range.
View inverse_cotangent(Program& program, const View& x, const View& g, const View& into = {});

/// For each item, the power of two that brings its largest entry near 1.
View moderating_factor(Program& program, const View& a);

/// A = U diag(s) Vᴴ, with min(m, n) values.
struct Svd {
  View s;
  View u;
  View v;
};

/// If `marks` is given, the results of the items that it does not mark may be anything.
Svd thin_svd(Program& program, const View& a, const View& marks = {});
/// The cotangent of A from that of its singular values.
View through_values(Program& program, const Svd& svd, const View& gs, const Product& options = {});
/// Masks of the values that are equal to another, and of those that are zero.
std::pair<View, View> ties_and_zeros(Program& program, const View& values, const View& left, const View& right);
/// The cotangent of A from the cotangent `g` of U f(s) Vᴴ. `couple` finds it in the bases of the vectors from Uᴴ g V,
/// and treats the adjoint alike. `beyond` multiplies each column by f(s) / s.
View through_function(Program& program, const Svd& svd, const View& g, const std::function<View(View)>& couple,
                      const std::function<View(View)>& beyond, const Product& options = {});

/// The thin factors of QR. `q` is not given unless it is wanted, and `r` has anything below its diagonal.
std::pair<View, View> thin_qr(Program& program, const View& a, bool wants_q);

}  // namespace batchlas::adjoints
