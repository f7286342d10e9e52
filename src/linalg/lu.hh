// What the LU factorisations share with their gradients.
#pragma once

#include "linalg/function.hh"

namespace batchlas::linalg {

/// How `lu` gives the exchanges of rows.
enum class Exchanges : char { Matrix = 'M', Indices = 'I', InLower = 'L' };

void plan_lu(Plan& plan);

/// Makes the exchanges that pivots from 0 name, or undoes them.
void exchange_rows(const Scene& scene, const AnyMatrix& from, const AnyMatrix& pivots, bool undo, const AnyMatrix& to);

}  // namespace batchlas::linalg
