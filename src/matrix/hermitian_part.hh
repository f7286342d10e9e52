// The check, entry by entry, that sparse matrices from outside are Hermitian.
#pragma once

#include <optional>

#include "batchlas/csr.hh"

namespace batchlas::matrix {

/// `a` is square, valid and in host memory. Returns nothing if each item is Hermitian exactly, and (A + Aᴴ) / 2 if each
/// is but for rounding. Else it throws std::invalid_argument, which begins with `function` and names an item and an
/// entry. What is not finite passes. It takes linear time.
std::optional<erased::CsrStorage> hermitian_part(const char* function, const AnyCsr& a);

}  // namespace batchlas::matrix
