// One level of a tree of QR factorisations (Demmel and others, 2012), which turns a few tall items into many short
// ones.
#pragma once

#include "ops/qr/geqrf/kernel_leaves.hh"
#include "select/op.hh"

namespace batchlas::ops {

/// Writes A as Z S, where Z has orthonormal columns and the stack S is much shorter than A. The first `head` rows of S
/// are those of A. The other rows of A are cut into leaves, each of which adds its Q to the diagonal of Z and its R to
/// S.
///
/// Z leaves the head alone, so with a head of n rows it commutes with every step of Householder QR: A has the R and the
/// tau of S, and its reflectors are Z times those of S. They are LAPACK's, and need no elimination to rebuild them.
class QrLeaves {
 public:
  /// The height that the leaves aim for.
  static select::Knob knob() { return {"rows", {256, 1024}}; }
  /// There are at least two leaves, and each is at least twice as high as its R.
  static Refusal refusal(int64_t rows, int64_t cols);

  /// With `sizes`, it factorises each item times the `UnitScale` of its size, and has no head.
  QrLeaves(select::Context& context, const AnyMatrix& a, int64_t head, const select::Knobs& knobs,
           const AnyMatrix& sizes = {});

  const AnyMatrix& stack() const { return stack_; }
  /// Scratch with the rows of the stack.
  AnyMatrix new_stack(int64_t cols) const;
  /// Scratch for the leaves of a matrix that has the rows of A, with that matrix's layout.
  AnyMatrix new_leaves(const AnyMatrix& whole) const;
  LeafRows rows_of(const AnyMatrix& whole, const AnyMatrix& leaves) const;

  /// Sets `stack` to Zᴴ c, and leaves the part of c that Z does not span in `leaves`. `conjugate` is of Z.
  void contract(const AnyMatrix& c, const AnyMatrix& leaves, const AnyMatrix& stack, bool conjugate) const;
  /// Sets `leaves` to Z `stack` below its head. If they are `contracted`, it adds what `contract` left in them.
  void expand(const AnyMatrix& stack, const AnyMatrix& leaves, bool conjugate = false, bool contracted = false) const;
  /// Writes `out` from the head of `stack` and from `leaves`.
  void join(const AnyMatrix& stack, const AnyMatrix& leaves, const AnyMatrix& out) const;
  /// Sets `out` to Z `stack`.
  void multiply(const AnyMatrix& stack, const AnyMatrix& out) const;

 private:
  AnyMatrix head_of(const AnyMatrix& a) const { return a.block(0, 0, head_, a.cols); }
  AnyMatrix below_head(const AnyMatrix& a) const { return a.block(head_, 0, a.rows - head_, a.cols); }
  LeafRows tops_of(const AnyMatrix& stack, const AnyMatrix& leaves) const;

  select::Context& context_;
  int64_t head_;
  int64_t count_;  ///< For each item.
  int64_t height_;
  AnyMatrix factors_;
  AnyMatrix taus_;
  AnyMatrix stack_;
};

}  // namespace batchlas::ops
